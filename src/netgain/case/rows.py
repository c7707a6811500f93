"""A case bound to a table: the checked arrays that every figure is worked out from."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from netgain.arrays import Array, Floats, Ints, total
from netgain.case.case import MAX_CHOICES, Case
from netgain.case.labels import encode, label, mapped, refuse_blanks
from netgain.case.splits import Layout, thinned
from netgain.errors import InputError, in_rows

CALENDAR = {"hour": "1h", "day": "1d", "week": "1w", "month": "1mo", "quarter": "1q", "year": "1y"}

Selection = Ints | slice


@dataclass(frozen=True)
class Rows:
    case: Case
    size: int
    position: Ints | range  # where each row stands in the table
    columns: Mapping[str, Array]  # those that formulas read
    outcome: Array  # an outcome's index or a quantity; empty while outcomes are unknown
    weights: Floats | None = None
    today: Array | None = None  # the baseline's actions, where a column holds them
    periods: Mapping[str, Ints] = field(default_factory=dict)  # by the `per` of a capacity limit
    groups: Ints | None = None
    time: Array | None = None
    # Amounts known only later, by column and outcome: a few equally likely values for each row.
    estimates: Mapping[tuple[str, int], Floats] = field(default_factory=dict)

    @property
    def weight(self) -> Floats:
        return np.broadcast_to(1.0, self.size) if self.weights is None else self.weights

    @cached_property
    def total_weight(self) -> float:
        return float(self.size if self.weights is None else self.weights.sum())

    @property
    def layout(self) -> Layout:
        return Layout(self.size, self.outcome if self.case.outcome_names else None, self.groups, self.time)

    def weighted(self, values: Floats) -> Floats:
        return values if self.weights is None else (values.T * self.weights).T

    def take(self, rows: Selection) -> "Rows":
        def pick(values: Any) -> Any:
            return None if values is None else values[rows]

        position: Any = self.position
        if isinstance(position, range) and not isinstance(rows, slice):
            position = rows + position.start
        else:
            position = position[rows]
        return Rows(
            self.case,
            len(position),
            position,
            {name: values[rows] for name, values in self.columns.items()},
            self.outcome[rows] if len(self.outcome) else self.outcome,
            pick(self.weights),
            pick(self.today),
            {name: values[rows] for name, values in self.periods.items()},
            pick(self.groups),
            pick(self.time),
            {key: values[rows] for key, values in self.estimates.items()},
        )

    def sample(self, most: int, seed: int) -> tuple[Selection, "Rows"]:
        """About `most` rows that stand for them all: rare outcomes are kept, common ones weighted up."""
        if self.size <= most:
            return slice(None), self
        kept, factor = thinned(self.layout, most, seed)
        rows = self.take(kept)
        return kept, replace(rows, weights=rows.weight * factor)

    def under(self, case: Case) -> "Rows":
        return replace(self, case=case)

    def where(self, flags: Array) -> str:
        return in_rows(np.unique(np.asarray(self.position)[flags]).tolist())


def bind(table: pl.DataFrame, case: Case, *, outcomes: bool = True, start: int = 0) -> Rows:
    """Check and convert the columns that `case` names. Roles whose column isn't in `table` stay empty."""
    roles, present = case.columns, set(table.columns)
    if outcomes and table.is_empty():
        raise InputError("The table has no rows.")
    outcome: Array = np.empty(0, np.int8)
    if outcomes and predicts_number(case):
        outcome = numbers(table[case.outcome], start)
    elif outcomes:
        outcome = encode(table[case.outcome], case.outcome_index, "outcomes")
    columns = {
        name: _floats(table[name]) if name in roles.known_later else _payoff_column(table[name], kind, start)
        for name, kind in case.payoff_columns.items()
        if outcomes or name not in roles.known_later
    }
    today = case.baseline_column
    pers = [limit.per for limits in case.capacity.values() for limit in limits if limit.per]
    rows = Rows(
        case,
        table.height,
        range(start, start + table.height),
        columns,
        outcome,
        weights=_weights(table[roles.weight], start) if roles.weight in present else None,
        today=actions_in(table[today], case, start) if today in present else None,
        periods={per: codes(period_column(table, per, case), start) for per in pers},
        groups=codes(table[roles.group]) if roles.group in present else None,
        time=_moments(table[roles.time]) if roles.time in present and outcomes else None,
    )
    if outcomes:
        for name, index in later_amounts(case):
            if (unknown := ~np.isfinite(columns[name]) & rows_with(rows, index)).any():
                raise InputError(
                    f"The column {name!r} is blank or infinite in {rows.where(unknown)}, "
                    "where the gain depends on it. Fill those cells, or remove the rows."
                )
    return rows


def predicts_number(case: Case) -> bool:
    """Whether the outcome is a quantity. For an effect, scikit-learn's names for its scorers tell."""
    measures = ("error", "deviance", "r2", "explained_variance", "pinball")
    return bool(case.quantity) or any(word in (case.effect or "").lower() for word in measures)


def later_amounts(case: Case) -> list[tuple[str, int]]:
    """Each column known only later, with each outcome under which the payoff needs it."""
    by_outcome = [[case.formulas["quantity.gain"]]] if case.quantity else list(zip(*case.cells, strict=True))
    return [
        (name, index)
        for name in case.columns.known_later
        for index, formulas in enumerate(by_outcome)
        if any(name in formula.names for formula in formulas)
    ]


def rows_with(rows: Rows, outcome: int) -> Array:
    return np.ones(rows.size, bool) if rows.case.quantity else np.asarray(rows.outcome == outcome)


def numbers(column: pl.Series, start: int = 0) -> Floats:
    values = _floats(column)
    # One quick pass; the cells are searched only if it fails.
    if not math.isfinite(total(values)) and len(bad := np.flatnonzero(~np.isfinite(values))):
        raise InputError(
            f"The column {column.name!r} is blank or infinite in {in_rows((bad + start).tolist())}. "
            "Fill those cells, or remove the rows."
        )
    return values


def actions_in(column: pl.Series, case: Case, start: int = 0) -> Array:
    """Saved actions, by name. An action that is named after an outcome may be written as that outcome is."""
    if case.quantity:
        return numbers(column, start)
    return encode(column, action_labels(case), "actions", start)


def action_labels(case: Case) -> dict[str, int]:
    outcomes = {text: label(case.outcome_names[index]) for text, index in case.outcome_index.items()}
    alike = {text: case.action_index[name] for text, name in outcomes.items() if name in case.action_index}
    return alike | case.action_index


def codes(column: pl.Series, start: int = 0) -> Ints:
    refuse_blanks(column, start)
    if column.dtype == pl.String:
        column = column.str.strip_chars().str.to_lowercase()
    return np.asarray(column.rank("dense").to_numpy(), np.int64) - 1


def _floats(column: pl.Series) -> Floats:
    return (column if column.dtype == pl.Float64 else column.cast(pl.Float64)).to_numpy()


def _payoff_column(column: pl.Series, kind: type, start: int) -> Array:
    if kind is float or (kind is object and (column.dtype.is_numeric() or column.dtype == pl.Boolean)):
        return numbers(column, start)
    return mapped(column, str, object)


def _weights(column: pl.Series, start: int) -> Floats:
    weights = numbers(column, start)
    if len(negative := np.flatnonzero(weights < 0)):
        raise InputError(f"The weight {column.name!r} is negative in {in_rows((negative + start).tolist())}.")
    if len(weights) > 1 and not weights.any():
        raise InputError(f"The weight {column.name!r} is zero in every row.")
    return weights


def _moments(column: pl.Series) -> Floats:
    refuse_blanks(column)
    return numbers(
        column.cast(pl.Datetime("us")).dt.epoch("us") / 86_400e6 if column.dtype.is_temporal() else column
    )


def period_column(table: pl.DataFrame, per: str, case: Case) -> pl.Series:
    if per in table.columns:
        return table[per]
    time = table[case.columns.time] if case.columns.time else None
    if time is None or not time.dtype.is_temporal():
        raise InputError(
            f"A limit per {per!r} needs a column of that name, or dates in the column that `columns.time` names."
        )
    return (time.cast(pl.Datetime) if time.dtype == pl.Date else time).dt.truncate(CALENDAR[per])


def outcomes_in(column: pl.Series) -> list[str]:
    """The outcomes of a case that names none."""
    if column.is_empty():
        raise InputError("The table has no rows.")
    refuse_blanks(column)
    found = column.unique().sort()
    if len(found) > 10 * MAX_CHOICES:
        raise InputError(
            f"The outcome {column.name!r} has {len(found):,} values. For a number, use [quantity]."
        )
    spellings = {label(value): str(value).strip().removesuffix(".0") for value in found}
    return list(spellings.values())
