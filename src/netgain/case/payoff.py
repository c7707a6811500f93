"""The one place that turns a payoff into numbers. All values are for one row of weight 1."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from typing import Any

import numpy as np

from netgain.arrays import Array, Floats, PerRow, blockwise, materialize, pick, select, total
from netgain.case import messages
from netgain.case.formula import Formula
from netgain.case.rows import RowIndex, Rows

Cells = Sequence[Sequence[PerRow]]  # by action and then by outcome


def known(rows: Rows, part: RowIndex = slice(None)) -> dict[str, Any]:
    """The names that a formula may use, for some of the rows."""
    return rows.case.assumed | {name: values[part] for name, values in rows.columns.items()}


def evaluate_formula(formula: Formula, rows: Rows) -> Floats:
    return _finite(np.broadcast_to(formula(known(rows)), rows.size), rows, [formula])


def earned_by(rows: Rows, part: RowIndex) -> Callable[[int], Any]:
    """For a block of rows: from an action to what it earned under the outcomes that came about."""
    values, outcome = known(rows, part), rows.outcome[part]

    def earned(action: int) -> Any:
        cells = rows.case.cells[action]
        gain = cells[0](values)
        for index, formula in enumerate(cells):
            if formula is cells[0]:
                continue
            flags = outcome == index
            if 16 * np.count_nonzero(flags) > len(flags):
                gain = select(flags, formula(values), gain)
                continue
            few = np.flatnonzero(flags)  # a rare outcome's formula is worked out for its own rows alone
            if not np.ndim(gain) or any(gain is column for column in values.values()):
                gain = np.full(len(flags), gain)
            gain[few] = formula({name: v[few] if np.ndim(v) else v for name, v in values.items()})
        return gain

    return earned


def by_action(rows: Rows) -> Floats:
    """Rows by actions: what each action would have earned."""
    gains = np.empty((rows.size, len(rows.case.actions)), order="F")

    def fill(part: slice) -> None:
        earned = earned_by(rows, part)
        for action in range(gains.shape[1]):
            gains[part, action] = earned(action)

    blockwise(fill, rows.size)
    return _finite(gains, rows)


def advantage(rows: Rows, action: int, other: int, part: RowIndex = slice(None)) -> tuple[Floats, float]:
    """What `action` earned beyond `other` in each row, and all that `other` earned. Both are weighted."""
    earned, weights = earned_by(rows, part), rows.weight[part]
    floor = earned(other)
    extra = np.subtract(earned(action), floor, out=np.empty(len(weights)))
    if rows.weights is not None:
        extra *= weights
        floor = floor * weights
    return extra, total(floor) if np.ndim(floor) else float(floor) * len(extra)


def realised(rows: Rows, actions: Array) -> Floats:
    """What each row earned from its action, which is an action's index or a quantity."""
    gain = np.empty(rows.size)

    def fill(part: slice) -> None:
        taken = actions[part]
        if rows.case.quantity:
            values = known(rows, part) | {
                rows.case.quantity.name: taken,
                rows.case.outcome: rows.outcome[part],
            }
            gain[part] = rows.case.formulas["quantity.gain"](values)
            return
        earned = earned_by(rows, part)
        first, last = int(taken.min()), int(taken.max())
        gain[part] = earned(first)
        for action in range(first + 1, last + 1):
            gain[part] = select(taken == action, earned(action), gain[part])

    blockwise(fill, rows.size)
    return _finite(gain, rows)


def foreseen(rows: Rows, part: slice = slice(None)) -> Iterator[list[PerRow]]:
    """For each action, its gain under each outcome as that can be known when deciding."""
    later = rows.case.columns.known_later
    values = {name: value for name, value in known(rows, part).items() if name not in later}
    for cells in rows.case.cells:
        sure = {formula: formula(values) for formula in {*cells} if formula.names.isdisjoint(later)}
        yield [sure[f] if f in sure else _estimated(f, values, rows, k, part) for k, f in enumerate(cells)]


def _estimated(formula: Formula, values: dict[str, Any], rows: Rows, outcome: int, part: slice) -> Floats:
    """A formula need not be linear in the amount (a capped claim), so it is averaged, not the amount."""
    later = {name: each[part].T for (name, under), each in rows.delayed_forecasts.items() if under == outcome}
    return np.asarray(formula(values | later).mean(axis=0))


def table(rows: Rows) -> Floats:
    """Rows by actions by outcomes, as known when deciding."""
    gains = np.empty((rows.size, len(rows.case.actions), len(rows.case.outcome_names)), order="F")
    for action, cells in enumerate(foreseen(rows)):
        for outcome, cell in enumerate(cells):
            gains[:, action, outcome] = cell
    return _finite(gains, rows)


def totals(rows: Rows) -> Floats:
    """Actions by outcomes: the weighted sum of `table` over the rows."""

    def summed(part: slice) -> list[list[float]]:
        return [[total(cell * rows.weight[part]) for cell in cells] for cells in foreseen(rows, part)]

    return np.asarray(np.sum(blockwise(summed, rows.size), axis=0))


def expected(rows: Rows, probabilities: Floats) -> Floats:
    """Rows by actions: the expected gain, given a probability for each outcome."""
    gains = np.empty((rows.size, len(rows.case.actions)), order="F")

    def fill(part: slice) -> None:
        for action, cells in enumerate(foreseen(rows, part)):
            gains[part, action] = expectation(cells, probabilities[part].T)

    blockwise(fill, rows.size)
    return _finite(gains, rows)


def expectation(cells: Sequence[PerRow], chances: Iterable[PerRow]) -> PerRow:
    """Of one action. As differences, so that an action which earns the same throughout gets exactly that."""
    first = cells[0]
    return sum(
        (p * (cell - first) for p, cell in zip(chances, cells, strict=True) if cell is not first), first
    )


def stakes(cells: Cells, action: PerRow, other: PerRow) -> tuple[PerRow, PerRow]:
    """By taking `action` in place of `other`: what the worst outcome would lose, and what the best would win."""
    swings = [materialize(pick(action, under) - pick(other, under)) for under in zip(*cells, strict=True)]
    return materialize(np.abs(reduce(np.minimum, swings, 0.0))), materialize(reduce(np.maximum, swings, 0.0))


def quantity_gain(rows: Rows, *, hindsight: bool = False) -> Callable[[slice, Floats, Floats], Floats]:
    """The gain of quantities shaped (rows, choices, 1) under outcomes shaped (rows, 1, values)."""
    case = rows.case
    assert case.quantity
    name, formula = case.quantity.name, case.formulas["quantity.gain"]
    later = {} if hindsight else {column: v.mean(axis=1) for (column, _), v in rows.delayed_forecasts.items()}

    def gain(part: slice, quantity: Floats, outcome: Floats) -> Floats:
        values = known(rows, part) | {column: values[part] for column, values in later.items()}
        shaped = {key: value[:, None, None] if np.ndim(value) else value for key, value in values.items()}
        return np.asarray(formula(shaped | {name: quantity, case.outcome: outcome}))

    return gain


def _finite(gains: Floats, rows: Rows, formulas: list[Formula] | None = None) -> Floats:
    if abs(total(gains)) < messages.LARGEST:
        return gains
    bad = np.asarray(~np.isfinite(gains.reshape(rows.size, -1)).all(axis=1))
    if not bad.any():
        raise messages.too_large()
    values = known(rows, np.flatnonzero(bad))
    usable = (f for f in formulas or rows.case.formulas.values() if f.names <= values.keys())
    raise messages.undefined(
        next((f.text for f in usable if not np.isfinite(f(values)).all()), None), rows.where(bad)
    )
