"""Cutting rows into the runs and periods of a workload, on each of which a limit binds."""

from typing import NamedTuple

import numpy as np

from netgain.arrays import Array, Floats, Ints, renumber
from netgain.case.rows import Rows

SAME_VOLUME = 0.05  # a table's own periods stand if they are this close to the workload's in size


class Periods(NamedTuple):
    """Sets of rows that each have an allowance of their own."""

    of_row: Ints
    sizes: Array  # the total weight of each
    lengths: Floats  # how many of the workload's runs or periods each stands for


def list_own_periods(rows: Rows, per: str | None) -> Periods:
    """The rows as one batch, divided only by `per`."""
    period = renumber(rows.periods[per]) if per else np.zeros(rows.size, np.intp)
    sizes = np.bincount(period, rows.weight, minlength=1)
    return Periods(period, sizes, np.ones(len(sizes)))


def count_workload_periods(rows: Rows, per: str) -> float:
    """How many calendar periods it takes the workload to bring this many rows."""
    workload = rows.case.workload
    assert workload is not None
    years = rows.total_weight / (workload.rows_per_run.value * workload.runs_per_year.value)
    return years * rows.periods_a_year[per]


def keeps_own_periods(rows: Rows, per: str | None) -> bool:
    """Whether a limit binds on these rows just as it would on one batch."""
    if rows.case.workload is None or rows.scope == "batch" or not rows.total_weight:
        return True
    if per is None or per not in rows.periods_a_year:
        return False
    own = np.count_nonzero(np.bincount(rows.periods[per]))
    return rows.scope == "runs" or abs(count_workload_periods(rows, per) / int(own) - 1) <= SAME_VOLUME


def cut_into_runs(rows: Rows, per: str | None, pooled: int) -> Periods:
    """Consecutive rows, `pooled` runs at a time, divided further by `per`."""
    assert rows.case.workload is not None
    runs = _cut(rows, rows.arrival_order, rows.weight / rows.case.workload.rows_per_run.value, pooled)
    if per is None:
        return runs
    values = int(rows.periods[per].max()) + 1
    pairs, period = np.unique(runs.of_row * values + rows.periods[per], return_inverse=True)
    return Periods(period, np.bincount(period, rows.weight), runs.lengths[pairs // values])


def cut_into_periods(rows: Rows, per: str, pooled: int) -> Periods:
    """Calendar periods at the workload's volume, `pooled` at a time.

    Each of the table's own periods is stretched over the same number of the workload's, so busy ones stay busy.
    """
    own, sizes, lengths = list_own_periods(rows, per)
    usual = np.median(sizes[1:-1]) if len(sizes) > 2 else sizes.max()
    lengths[[0, -1]] = np.minimum(sizes[[0, -1]] / (usual or 1), 1)  # a table starts and ends part-way
    lengths *= sizes > 0
    lengths *= count_workload_periods(rows, per) / lengths.sum()
    order = rows.arrival_order
    order = order[np.argsort(own[order], kind="stable")]
    return _cut(rows, order, rows.weight * (lengths / np.where(sizes > 0, sizes, 1))[own], pooled)


def _cut(rows: Rows, order: Ints, duration: Floats, length: int) -> Periods:
    """Lay the rows' durations end to end in this `order`, and cut at each multiple of `length`.

    The remainder joins the last part, since a few rows on their own may have no way to meet the limits.
    """
    duration = duration[order]
    ends = np.cumsum(duration)
    last = max(int(ends[-1] / length + 1e-6) - 1, 0)
    part = np.minimum(((ends - duration / 2) / length).astype(np.intp), last)
    period = np.empty(rows.size, np.intp)
    period[order] = np.cumsum(np.diff(part, prepend=part[0]) > 0)  # without the parts that no row fell in
    sizes = np.bincount(period, rows.weight)
    lengths = np.full(len(sizes), float(length))
    lengths[-1] = ends[-1] - last * length
    return Periods(period, sizes, lengths)
