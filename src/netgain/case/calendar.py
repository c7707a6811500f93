"""How often a limit per calendar period is renewed."""

import numpy as np
import polars as pl

from netgain.case.columns import to_time

PERIODS_A_YEAR = {"hour": 8_760, "day": 365, "week": 365 / 7, "month": 12, "quarter": 4, "year": 1}


def count_periods_a_year(column: pl.Series, per: str) -> float | None:
    """How many periods of a year have rows, given each row's period. None if they aren't spans of the calendar.

    Nights and weekends without rows don't count. Periods that a thin table misses by chance do, by Chao's
    estimator of unseen classes.
    """
    most = PERIODS_A_YEAR.get(per)
    if column.dtype not in (pl.Date, pl.Datetime):
        return most
    days, sizes = np.unique(to_time(column), return_counts=True)
    if len(days) < 2:
        return most
    most = most or 365 / np.diff(days).min()
    spanned = round((days[-1] - days[0]) * most / 365) + 1
    once, twice = (sizes == 1).sum(), (sizes == 2).sum()
    return float(most * min(1, (len(days) + once * (once - 1) / (2 * twice + 2)) / spanned))
