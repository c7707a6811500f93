"""From the columns of a table to the checked arrays of `Rows`."""

import math

import numpy as np
import polars as pl

from netgain.arrays import Array, Floats, Ints, total
from netgain.case import messages
from netgain.case.case import MAX_CHOICES, Case
from netgain.case.labels import encode, label, mapped, refuse_blanks
from netgain.case.rows import Rows, delayed_amounts, has_numeric_outcome, rows_with
from netgain.errors import InputError, in_rows

CALENDAR = {"hour": "1h", "day": "1d", "week": "1w", "month": "1mo", "quarter": "1q", "year": "1y"}


def bind(table: pl.DataFrame, case: Case, *, outcomes: bool = True, start: int = 0) -> Rows:
    """Check and convert the columns that `case` names. Roles whose column isn't in `table` stay empty."""
    roles, present = case.columns, set(table.columns)
    if outcomes and table.is_empty():
        raise messages.no_rows()
    outcome: Array = np.empty(0, np.int8)
    if outcomes and has_numeric_outcome(case):
        outcome = numbers(table[case.outcome], start)
    elif outcomes:
        outcome = encode(table[case.outcome], case.outcome_choices, start)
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
        baseline_actions=encode_actions(table[today], case, start) if today in present else None,
        periods={per: codes(period_column(table, per, case), start) for per in pers},
        groups=codes(table[roles.group]) if roles.group in present else None,
        time=_timestamps(table[roles.time]) if roles.time in present and outcomes else None,
    )
    if outcomes:
        for name, index in delayed_amounts(case):
            if (unknown := ~np.isfinite(columns[name]) & rows_with(rows, index)).any():
                where = f"{rows.where(unknown)}, where the gain depends on it"
                raise messages.blank(name, where, "blank or infinite")
    return rows


def numbers(column: pl.Series, start: int = 0) -> Floats:
    values = _floats(column)
    # One quick pass; the cells are searched only if it fails.
    if not math.isfinite(total(values)) and len(bad := np.flatnonzero(~np.isfinite(values))):
        raise messages.blank(column.name, in_rows((bad + start).tolist()), "blank or infinite")
    return values


def encode_actions(column: pl.Series, case: Case, start: int = 0) -> Array:
    return numbers(column, start) if case.quantity else encode(column, case.action_choices, start)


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
        raise messages.negative_weight(column.name, in_rows((negative + start).tolist()))
    if len(weights) > 1 and not weights.any():
        raise messages.no_weight(column.name)
    return weights


def _timestamps(column: pl.Series) -> Floats:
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


def list_outcomes(column: pl.Series) -> list[str]:
    """The outcomes of a case that names none."""
    if column.is_empty():
        raise messages.no_rows()
    refuse_blanks(column)
    found = column.unique().sort()
    if len(found) > 10 * MAX_CHOICES:
        raise InputError(
            f"The outcome {column.name!r} has {len(found):,} values. For a number, use [quantity]."
        )
    spellings = {label(value): str(value).strip().removesuffix(".0") for value in found}
    return list(spellings.values())
