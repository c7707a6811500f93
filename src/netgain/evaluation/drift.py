"""A date or counter with no role, from which a model would learn the outcomes of the very weeks it is judged on."""

from typing import NoReturn

import numpy as np
import polars as pl

from netgain.arrays import Ints, renumber
from netgain.case.rows import Rows
from netgain.errors import Check, InputError, find
from netgain.evaluation import column_names
from netgain.evaluation.association import (
    SCREENED_ROWS,
    pick_independent,
    rank_values,
    standardise_outcome,
    to_z_score,
)
from netgain.files import dates
from netgain.inputs.binding import bind

BLOCKS = (4, 16, 64, 256)  # drift may be slow or quick
FEWEST_MOMENTS, ROWS_TO_A_BLOCK = 5, 5
SIGNIFICANT = 3.5
LIFETIME_DAYS = 15 * 365  # dates in no order that span more than this describe people, whatever their name
CURVE_DEGREE, ROUGH = 5, 0.4  # the share of the differences between blocks that a smooth curve must miss


def infer_time(table: pl.DataFrame, names: list[str], rows: Rows) -> tuple[Rows, list[Check]]:
    """If the outcome drifts along one of the features `names`, the rows with that column as their case's `time`.

    It has to be plain that the column says when each row arose. Otherwise the table is refused.
    """
    case, drifting = rows.case, dict[str, bool]()
    if rows.time is not None:
        return rows, []
    kept, sample = rows.sample(SCREENED_ROWS, seed=0)
    for name in names:
        if not (find(name, case.columns.trusted) or name in case.payoff_columns):
            drifting |= _examine(table[name][kept], sample)
    if not drifting:
        return rows, []
    name = max(drifting, key=drifting.__getitem__)
    if sum(drifting.values()) != 1 or table[name].null_count() or rows.groups is not None:
        refuse_drift(name)
    timed = case.changed(columns=case.columns.model_dump() | {"time": name})
    cause = (
        f"The outcome drifts with {name!r}, so that was taken as `time`: models learn only from earlier rows."
    )
    return bind(table, timed), [Check("drifting-outcome", cause, _suggest_trust(name))]


def refuse_drift(name: str) -> NoReturn:
    raise InputError(
        f"The outcome drifts with {name!r}, so a model would learn from the very days that it is judged on "
        f'(drifting-outcome). Add time = "{name}" under [columns], and judge on later rows. {_suggest_trust(name)}'
    )


def _suggest_trust(name: str) -> str:
    return f'If it doesn\'t say when the row arose, add trusted = ["{name}"] under [columns].'


def _examine(column: pl.Series, rows: Rows) -> dict[str, bool]:
    """Nothing, unless the outcome drifts along the column. Then its name, and whether it is plainly the time."""
    name, is_text = column.name, column.dtype == pl.String
    if column_names.names_a_birth(name) or column_names.names_a_kind(name):
        return {}
    known = column.drop_nulls()
    if is_text and len(known) and all(map(dates.is_date, known.head(20))):
        column = dates.parse_dates(column).values
        known = column.drop_nulls()
    is_date, is_clock = column.dtype in (pl.Date, pl.Datetime), column_names.names_a_clock(name)
    is_in_order = column.dtype != pl.String and (known.is_sorted() or known.is_sorted(descending=True))
    if not (is_date or is_clock or is_in_order) or (moments := known.n_unique()) < FEWEST_MOMENTS:
        return {}
    if is_date:
        is_brief = np.ptp(known.cast(pl.Date).to_physical().to_numpy()) < LIFETIME_DAYS
        is_event = not column_names.names_a_personal_date(name) and (is_brief or is_clock or is_in_order)
    elif moments <= column_names.cycle_length(name) and not is_in_order:
        return {}
    else:
        is_event = is_clock
    # A trend along any other column, such as age, will hold for new rows too.
    if not _drifts(rank_values(column), _number_weekdays(column), rows, ignore_trend=not is_event):
        return {}
    return {name: bool(is_event and not is_text and (is_date or is_in_order))}


def _number_weekdays(column: pl.Series) -> Ints:
    """The weekday of each date or day number. All are 0 unless there are enough weeks to tell it from drift."""
    days = column.cast(pl.Date).to_physical() if column.dtype in (pl.Date, pl.Datetime) else column
    has_weeks = days.dtype.is_integer() and days.n_unique() >= 4 * 7
    return (
        np.asarray((days % 7).fill_null(0).to_numpy(), np.intp) if has_weeks else np.zeros(len(days), np.intp)
    )


def _drifts(ranks: Ints, weekdays: Ints, rows: Rows, *, ignore_trend: bool) -> bool:
    """Whether the outcome differs between consecutive blocks of rows, or from a smooth curve through them.

    A weekly pattern will hold for new rows too, so it is taken out first.
    """
    index = np.arange(rows.size)[pick_independent(ranks, rows.groups)]
    index = index[ranks[index] > 0]
    weekday = renumber(weekdays[index])
    counts = np.bincount(ranks := ranks[index])
    share_before = (np.cumsum(counts) - counts)[ranks] / max(len(index), 1)
    for line in standardise_outcome(rows.take(index)) if len(index) else ():
        line -= (np.bincount(weekday, line) / np.bincount(weekday))[weekday]
        for blocks in (count for count in BLOCKS if count * ROWS_TO_A_BLOCK <= len(index)):
            root = np.sqrt(np.bincount(block := renumber((share_before * blocks).astype(np.intp))))
            sums = np.bincount(block, line) / root
            degree = CURVE_DEGREE + len(root) // 16 if ignore_trend else 0
            curve = root[:, None] * np.polynomial.chebyshev.chebvander(np.linspace(-1, 1, len(root)), degree)
            missed = np.sum(np.square(sums - curve @ np.linalg.lstsq(curve, sums)[0]))
            degrees = len(root) - degree - 1
            is_rough = missed - degrees >= ROUGH * (sums @ sums - len(root))
            if is_rough and to_z_score(missed, degrees, line) > SIGNIFICANT:
                return True
    return False
