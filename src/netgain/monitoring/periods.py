"""From the column that a monitor goes by to periods in order of time."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from netgain.arrays import Floats, Ints
from netgain.case.columns import CALENDAR, to_codes, to_numbers
from netgain.case.labels import refuse_blanks
from netgain.economics.break_even import DAYS_A_YEAR
from netgain.errors import InputError, plain, suggest
from netgain.evaluation.segments import to_bands
from netgain.files.readers import Needs, Reading, read_table

MOST_PERIODS = 1_000
READABLE = 60  # periods; unless told how, dates are grouped to give no more
BANDS = 12  # for a number with too many values, such as a count of seconds
FORMS = {"day": "%Y-%m-%d", "week": "%Y-%m-%d", "month": "%Y-%m", "quarter": "%Y-Q%q", "year": "%Y"}


@dataclass(frozen=True)
class Periods:
    of_row: Ints
    names: list[Any]
    years: Floats | None = None  # each one's length, where they are of the calendar


def read_period_column(source: Any, by: str, reading: Reading) -> pl.Series:
    """The column as dates if every cell is one, and otherwise as numbers or labels."""
    column = read_table(source, Needs(labels=frozenset([by]), others=False), reading).frame[by]
    refuse_blanks(column)
    if column.dtype != pl.String:
        return column
    dates = read_table(source, Needs(lenient_timestamps=frozenset([by]), others=False), reading).frame[by]
    return column if dates.has_nulls() else dates


def to_periods(column: pl.Series, every: str | float | None) -> Periods:
    if column.dtype.is_temporal():
        found = _group_dates(column.cast(pl.Date), every)
    elif column.dtype.is_numeric():
        found = _group_numbers(column, every)
    elif every is None:
        found = _order_labels(column.cast(pl.String))
    else:
        raise InputError(
            f"--every groups dates or numbers, and {column.name!r} holds labels. Drop the option."
        )
    if len(found.names) > MOST_PERIODS:
        raise InputError(
            f"{column.name!r} makes {len(found.names):,} periods, and the limit is {MOST_PERIODS:,}. "
            "Group them with a longer --every, or go by another column."
        )
    return found


def _group_dates(dates: pl.Series, every: str | float | None) -> Periods:
    if every is None:
        days = dates.unique()
        counts = {span: days.dt.truncate(CALENDAR[span]).n_unique() for span in FORMS}
        wanted = max(min(counts.values()), *(count for count in (1, *counts.values()) if count <= READABLE))
        # Dates that are a month apart stand for months, though each is also a day of its own.
        fitting = [span for span, count in counts.items() if count == wanted]
        every = fitting[-1] if wanted > 2 else fitting[0]
    if (span := plain(every)) not in FORMS:
        raise InputError(f"Can't group dates by {every!r}. {suggest(span, FORMS)}")
    truncated = dates.dt.truncate(CALENDAR[span])
    starts = truncated.unique().sort()
    lengths = (starts.dt.offset_by(CALENDAR[span]) - starts).dt.total_days().to_numpy()
    return Periods(to_codes(truncated), starts.dt.strftime(FORMS[span]).to_list(), lengths / DAYS_A_YEAR)


def parse_step(by: str, every: str | float | None) -> float:
    try:
        step = float(every or 0)
    except ValueError:
        step = math.nan
    if not 0 < step < math.inf:
        raise InputError(f"{by!r} holds numbers, so --every must be a step above zero, not {every!r}.")
    return step


def _group_numbers(column: pl.Series, every: str | float | None) -> Periods:
    values = to_numbers(column)
    if every is not None:
        step = parse_step(column.name, every)
        values = np.floor(values / step) * step
    distinct, of_row = np.unique(values, return_inverse=True)
    if every is None and len(distinct) > MOST_PERIODS:
        return Periods(*to_bands(values, BANDS, lambda value: f"{value:,.10g}"))
    names = [int(value) if value.is_integer() else float(f"{value:.15g}") for value in distinct.tolist()]
    return Periods(of_row, names)


def _order_labels(column: pl.Series) -> Periods:
    """Labels of one pattern, such as 'Q4 2024' and 'Q1 2025', go by their numbers. Others go as the table has them."""
    code = to_codes(column)
    firsts = np.sort(np.unique(code, return_index=True)[1])
    names = column.gather(firsts).to_list()
    order = list(range(len(names)))
    if len({re.sub(r"\d+", "0", plain(name)) for name in names}) == 1:
        numbers = (re.findall(r"\d{1,18}", name) for name in names)
        years_first = [sorted(own, key=lambda digits: len(digits) != 4) for own in numbers]
        order.sort(key=lambda place: list(map(int, years_first[place])))
    return Periods(np.argsort(code[firsts[order]])[code], [names[place] for place in order])
