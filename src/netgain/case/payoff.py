"""A payoff's formulas on rows, as they can be known when deciding. All values are for one row of weight 1."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from netgain.arrays import Array, Floats, PerRow, blockwise, materialize, pick, total
from netgain.case import messages
from netgain.case.case import Case
from netgain.case.formula import Formula, parse
from netgain.case.rows import RowIndex, Rows
from netgain.errors import InputError, find

Cells = Sequence[Sequence[PerRow]]  # by action and then by outcome
Formulas = Sequence[Sequence[Formula]]  # likewise


def formula_values(rows: Rows, part: RowIndex = slice(None)) -> dict[str, Any]:
    """The assumptions and columns that a formula may name, for some of the rows."""
    return rows.case.assumed | {name: values[part] for name, values in rows.columns.items()}


def evaluate_formula(formula: Formula, rows: Rows) -> Floats:
    return check_finite(np.broadcast_to(formula(formula_values(rows)), rows.size), rows, [formula])


def evaluate_cells(
    rows: Rows, part: slice = slice(None), formulas: Formulas | None = None
) -> Iterator[list[PerRow]]:
    """For each action, its gain under each outcome, with forecasts in place of the amounts known only later."""
    later = rows.case.columns.known_later
    values = {name: value for name, value in formula_values(rows, part).items() if name not in later}

    def average(formula: Formula, outcome: int) -> Floats:
        """A formula need not be linear in the amount (a capped claim), so it is averaged, not the amount."""
        draws = {name: each[part].T for (name, k), each in rows.delayed_forecasts.items() if k == outcome}
        return np.asarray(formula(values | draws).mean(axis=0))

    for cells in formulas or rows.case.cells:
        known = {formula: formula(values) for formula in {*cells} if formula.names.isdisjoint(later)}
        yield [known[f] if f in known else average(f, outcome) for outcome, f in enumerate(cells)]


def matrix(rows: Rows, formulas: Formulas | None = None) -> Floats:
    """`evaluate_cells` as an array of rows by actions by outcomes."""
    gains = np.empty(
        (rows.size, len(rows.case.actions), max(map(len, rows.case.cells), default=0)), order="F"
    )
    for action, cells in enumerate(evaluate_cells(rows, formulas=formulas)):
        for outcome, cell in enumerate(cells):
            gains[:, action, outcome] = cell
    return check_finite(gains, rows)


def under_outcome(rows: Rows, formulas: Formulas) -> Floats:
    """What each action earns under each row's own outcome and amounts: rows by actions."""
    values, gains = formula_values(rows), np.empty((rows.size, len(formulas)), order="F")
    for action, cells in enumerate(formulas):
        found = [cell(values) for cell in cells]
        if rows.case.has_numeric_outcome:
            gains[:, action] = found[0] + rows.outcome * (found[1] - found[0])
        else:
            gains[:, action] = pick(rows.outcome, found)
    return check_finite(gains, rows)


def totals(rows: Rows) -> Floats:
    """The weighted sum of `matrix` over the rows: actions by outcomes."""

    def sum_block(part: slice) -> list[list[float]]:
        return [[total(cell * rows.weight[part]) for cell in cells] for cells in evaluate_cells(rows, part)]

    return np.asarray(np.sum(blockwise(sum_block, rows.size), axis=0))


def expected(rows: Rows, probabilities: Floats) -> Floats:
    """The expected gain (rows by actions), given `probabilities`: rows by outcomes, or by actions by outcomes."""
    gains = np.empty((rows.size, len(rows.case.actions)), order="F")

    def fill(part: slice) -> None:
        for action, cells in enumerate(evaluate_cells(rows, part)):
            own = probabilities[part] if probabilities.ndim == 2 else probabilities[part, action]
            gains[part, action] = expectation(cells, own.T)

    blockwise(fill, rows.size)
    return check_finite(gains, rows)


def expectation(cells: Sequence[PerRow], chances: Iterable[PerRow]) -> PerRow:
    """One action's expected gain. It sums differences, so that an action with equal cells gets exactly that."""
    first = cells[0]
    differences = (p * (cell - first) for p, cell in zip(chances, cells, strict=True) if cell is not first)
    return sum(differences, first)


def stakes(cells: Cells, action: PerRow, other: PerRow) -> tuple[PerRow, PerRow]:
    """By taking `action` in place of `other`: what the worst outcome would lose, and what the best would win."""
    swings = [materialize(pick(action, under) - pick(other, under)) for under in zip(*cells, strict=True)]
    return materialize(np.abs(reduce(np.minimum, swings, 0.0))), materialize(reduce(np.maximum, swings, 0.0))


def find_largest_stakes(gains: Floats) -> Floats:
    """For each row of a `matrix`, the most that the choice of action can change its gain."""
    return np.asarray(np.ptp(gains, axis=1).max(axis=1))


def quantity_gain(rows: Rows, *, hindsight: bool = False) -> Callable[[slice, Floats, Floats], Floats]:
    """The gain of quantities shaped (rows, choices, 1) under outcomes shaped (rows, 1, values)."""
    case = rows.case
    assert case.quantity
    name, formula = case.quantity.name, case.formulas["quantity.gain"]
    later = {} if hindsight else {column: v.mean(axis=1) for (column, _), v in rows.delayed_forecasts.items()}

    def gain(part: slice, quantity: Floats, outcome: Floats) -> Floats:
        values = formula_values(rows, part) | {column: values[part] for column, values in later.items()}
        shaped = {key: value[:, None, None] if np.ndim(value) else value for key, value in values.items()}
        return np.asarray(formula(shaped | {name: quantity, case.outcome: outcome}))

    return gain


def price_purchases(rows: Rows, purchases: Array) -> Floats:
    """What each row is billed for the sources that are not 0 in `purchases`: rows by sources, or one line for all."""
    bill, values = np.zeros(rows.size), formula_values(rows)
    for (name, source), bought in zip(rows.case.sources.items(), np.transpose(purchases) > 0, strict=True):
        formula = parse(source.price)
        price = np.where(bought, formula(values) if formula.names <= values.keys() else np.nan, 0.0)
        if (bad := np.broadcast_to(~(np.isfinite(price) & (price >= 0)), rows.size)).any():
            raise InputError(
                f"The price of {name!r}, {source.price[:80]}, is blank or negative in {rows.describe(bad)}. "
                "Give an amount of 0 or more wherever it was consulted."
            )
        bill += price
    return bill


def flag_sources(case: Case, columns: Iterable[str | None]) -> Array | None:
    """For each source, whether it has any of these columns. None if they are all free."""
    read = [name for name in columns if name]
    flags = np.array([any(find(name, own) for name in read) for own in case.source_columns.values()])
    return flags if flags.any() else None


def check_finite(gains: Floats, rows: Rows, formulas: list[Formula] | None = None) -> Floats:
    """`gains`, unless one is undefined. The error then names the formula and the rows."""
    if abs(total(gains)) < messages.LARGEST:
        return gains
    bad = np.asarray(~np.isfinite(gains.reshape(rows.size, -1)).all(axis=1))
    if not bad.any():
        raise messages.too_large()
    values = formula_values(rows, np.flatnonzero(bad))
    usable = (f for f in formulas or rows.case.formulas.values() if f.names <= values.keys())
    culprit = next((f.text for f in usable if not np.isfinite(f(values)).all()), None)
    raise messages.undefined(culprit, rows.describe(bad))


def linear_coefficients(case: Case) -> Floats | None:
    """Actions by outcomes by terms: the intercept, then each payoff column. None if the payoff isn't linear."""
    return _coefficients(case.cells, tuple(case.assumed.items()), tuple(case.payoff_columns))


@lru_cache(maxsize=16)
def _coefficients(
    cells: tuple[tuple[Formula, ...], ...], assumed: tuple[tuple[str, float], ...], columns: tuple[str, ...]
) -> Floats | None:
    one, *others = map(_LinearForm, np.eye(1 + len(columns)))
    values = dict([*assumed, *zip(columns, others, strict=True)])
    try:
        with np.errstate(all="ignore"):
            return np.array([[(0 * one + cell(values)).coefficients for cell in row] for row in cells])
    except TypeError:
        return None


class _LinearForm:
    """Stands in for a column in a formula, and refuses every operation that is not linear."""

    __array_ufunc__ = None

    def __init__(self, coefficients: Floats) -> None:
        self.coefficients = coefficients

    def __add__(self, other: Any) -> "_LinearForm":
        if isinstance(other, _LinearForm):
            return _LinearForm(self.coefficients + other.coefficients)
        return _LinearForm(self.coefficients + float(other) * np.eye(len(self.coefficients))[0])

    def __mul__(self, other: Any) -> "_LinearForm":
        return _LinearForm(self.coefficients * float(other))

    def __truediv__(self, other: Any) -> "_LinearForm":
        return _LinearForm(self.coefficients / float(other))

    def __neg__(self) -> "_LinearForm":
        return self * -1

    def __sub__(self, other: Any) -> "_LinearForm":
        return self.__add__(other * -1)

    def __rsub__(self, other: Any) -> "_LinearForm":
        return (-self).__add__(other)

    def __eq__(self, other: object) -> bool:
        raise TypeError

    __radd__, __rmul__ = __add__, __mul__
