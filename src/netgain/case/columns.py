"""From one column of a table to a checked array. `start` is the first row's place in its table, for messages."""

import math

import numpy as np
import polars as pl

from netgain.arrays import Floats, Ints, total
from netgain.case import messages
from netgain.case.case import Case
from netgain.case.labels import refuse_blanks
from netgain.errors import InputError, in_rows

CALENDAR = {"hour": "1h", "day": "1d", "week": "1w", "month": "1mo", "quarter": "1q", "year": "1y"}


def to_floats(column: pl.Series) -> Floats:
    return (column if column.dtype == pl.Float64 else column.cast(pl.Float64)).to_numpy()


def to_numbers(column: pl.Series, start: int = 0) -> Floats:
    """Floats, of which none is blank or infinite."""
    values = to_floats(column)
    # One quick pass; the cells are searched only if it fails.
    if not math.isfinite(total(values)) and len(bad := np.flatnonzero(~np.isfinite(values))):
        raise messages.blank(column.name, in_rows((bad + start).tolist()), "blank or infinite")
    return values


def to_codes(column: pl.Series, start: int = 0) -> Ints:
    """The rank of each value among the distinct ones, from 0. Letter case and stray spaces don't count."""
    refuse_blanks(column, start)
    if column.dtype == pl.String:
        column = column.str.strip_chars().str.to_lowercase()
    return np.asarray(column.rank("dense").to_numpy(), np.int64) - 1


def to_time(column: pl.Series) -> Floats:
    """Dates as days since 1970, and numbers as they are."""
    refuse_blanks(column)
    is_date = column.dtype.is_temporal()
    return to_numbers(column.cast(pl.Datetime("us")).dt.epoch("us") / 86_400e6 if is_date else column)


def period_column(table: pl.DataFrame, per: str, case: Case) -> pl.Series:
    """Each row's period, for a limit `per` a column or a span of the calendar."""
    if per in table.columns:
        return table[per]
    time = table[case.columns.time] if case.columns.time else None
    if time is None or not time.dtype.is_temporal():
        raise InputError(
            f"A limit per {per!r} needs a column of that name, or dates in the column that `columns.time` names."
        )
    return (time.cast(pl.Datetime) if time.dtype == pl.Date else time).dt.truncate(CALENDAR[per])
