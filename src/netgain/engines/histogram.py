"""Adaptive histograms, which are fine only where it matters. Each pass splits the cells that are still too coarse."""

from collections.abc import Callable
from itertools import pairwise

import narwhals as nw
import numpy as np
import polars as pl

from netgain.arrays import Flags, Floats, Ints
from netgain.engines.query import Named, Query, count_edges_below, float_literal, floor_to_int, pick_number

BINS = 8_192  # in one pass
SPANS = 8  # the stretches of values that one pass looks at
VALUE_BY_VALUE = 50_000  # rows; so few need no bins
LARGEST_SHARE = 0.001  # of the rows, in a cell that holds several values
SKETCH_ROWS = 200_000

# From a histogram and its cells, in rising order, to the cells that must be split.
NeedsSplit = Callable[[pl.DataFrame, pl.DataFrame], Flags]


def histogram(
    query: Query, value: nw.Expr, bounds: Floats, size: int, needs_split: NeedsSplit, by: Named, sums: Named
) -> pl.DataFrame:
    """A line for each cell and each value of `by`, with its `low` and `high`. A `cell` is named by its lowest."""
    spans, bins, most, rows = bounds[None], BINS, SPANS, size
    found: pl.DataFrame | None = None
    while True:
        finer = _sum_bins(query, value, spans, bins // len(spans) if rows > VALUE_BY_VALUE else 0, by, sums)
        if found is not None:
            inside = pl.any_horizontal(pl.col("cell").is_between(low, high) for low, high in spans)
            finer = pl.concat([found.filter(~inside), finer])
        found = finer.sort("cell", maintain_order=True)
        cells = found.group_by("cell", maintain_order=True).agg(pl.col("high").max(), pl.col("rows").sum())
        unsettled = np.flatnonzero(needs_split(found, cells) & (cells["cell"] < cells["high"]).to_numpy())
        if not len(unsettled):
            return found
        before = np.r_[0, cells["rows"].cum_sum()]
        gaps = before[unsettled[1:]] - before[unsettled[:-1] + 1]
        widest = np.argsort(-gaps, kind="stable")[: most - 1]
        breaks = [0, *np.sort(widest[gaps[widest] > 0]) + 1, len(unsettled)]
        first, last = np.array([(unsettled[a], unsettled[b - 1]) for a, b in pairwise(breaks)]).T
        spans = np.c_[cells["cell"].to_numpy()[first], cells["high"].to_numpy()[last]]
        rows, earlier = int((before[last + 1] - before[first]).sum()), rows
        if 2 * rows > earlier:  # little was settled, so the next pass is finer
            bins, most = 2 * bins, 2 * most


def _sum_bins(query: Query, value: nw.Expr, spans: Floats, bins: int, by: Named, sums: Named) -> pl.DataFrame:
    inside = [(value >= float_literal(low)) & (value <= float_literal(high)) for low, high in spans]
    query, key = query.filter(nw.any_horizontal(inside, ignore_nulls=False)), value
    if bins:
        span = query.add_column(count_edges_below(value, spans[1:, 0]))
        # Halves can't overflow. Roots, which keep the order exactly, spread out the scores of a rare event.
        width = np.maximum(spans[:, 1] / 2 - spans[:, 0] / 2, 1e-300)
        offset = value * 0.5 - pick_number(span, spans[:, 0] / 2)
        along = query.add_column(offset * pick_number(span, 1 / width))
        along = along.sqrt() if len(spans) == 1 else along
        key = span * (bins + 1) + floor_to_int(along * bins)
    found = query.aggregate({"cell": key, **by}, sums, {"low": value}, {"high": value})
    return found.with_columns(cell=pl.col("low").min().over("cell"))


def quantile_sketch(query: Query, value: nw.Expr, bounds: Floats, size: int) -> Floats:
    """Rising values with the column's own ends, and its quantiles to a thousandth of the rows."""

    def needs_split(_: pl.DataFrame, cells: pl.DataFrame) -> Flags:
        return (cells["rows"] > LARGEST_SHARE * size).to_numpy()

    cells = histogram(query, value, bounds, size, needs_split, {}, {})
    low, high = cells["low"].to_numpy(), cells["high"].to_numpy()
    # Rounding the running total keeps many small cells from adding up to more than their share.
    share = np.diff(np.rint(cells["rows"].cum_sum() * min(1, SKETCH_ROWS / size)), prepend=0).astype(int)
    copies = np.maximum(share, 1 if len(cells) <= BINS // 8 else 0)
    copies[[0, -1]] = np.maximum(copies[[0, -1]], 1)
    values = np.repeat(low, copies)
    values[np.cumsum(copies)[copies > 1] - 1] = high[copies > 1]
    return values if values[-1] == high[-1] else np.r_[values, high[-1]]


def find_edges(values: Floats, codes: Ints) -> Floats:
    """The rising values at which the code changes."""
    return np.asarray(values[1:][np.diff(codes) != 0])
