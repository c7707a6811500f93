"""From a column in an engine to a few named segments, which are chosen on a quantile sketch of it."""

import narwhals as nw
import numpy as np
import polars as pl

from netgain.arrays import Floats, Ints
from netgain.engines.backends import MICROSECONDS_A_DAY
from netgain.engines.columns import EngineColumns
from netgain.engines.histogram import SKETCH_ROWS, find_edges, quantile_sketch
from netgain.engines.query import count_edges_below, int_literal, pick_number
from netgain.evaluation.segments import BLANK, MOST_SEGMENTS, to_segments


def to_segment_expression(columns: EngineColumns, name: str, judged: nw.Expr) -> tuple[nw.Expr, list[str]]:
    """Each row's segment, and their names."""
    is_timestamp = columns.is_timestamp(name)
    if not (is_timestamp or columns.types[name].is_numeric()):
        return _segment_labels(columns, name, judged)
    values = columns.numbers(name, local_time=True)
    query = columns.query.filter(judged)
    known = query.filter(~values.is_null()).aggregate(lows={"low": values}, highs={"high": values})
    if known.is_empty():
        return int_literal(0), [BLANK]
    typical = quantile_sketch(query, values, known.select("low", "high").to_numpy()[0], known["rows"][0])
    if not is_timestamp and len(np.unique(typical)) <= MOST_SEGMENTS:
        return _segment_labels(columns, name, judged)  # only now: counting many values fills the memory
    if is_timestamp:
        timestamps = pl.Series(np.rint(typical * MICROSECONDS_A_DAY)).cast(int).cast(pl.Datetime)
        codes, names = to_segments(timestamps)
        edges = _period_starts(timestamps, codes, names)
    else:
        codes, names = to_segments(pl.Series(typical))
        edges = find_edges(typical, codes)
    band = columns.query.add_column(count_edges_below(values, edges))
    code = pick_number(band, codes[np.r_[True, np.diff(codes) != 0]]).cast(nw.Int64)
    return nw.when(values.is_null()).then(int_literal(len(names))).otherwise(code), [*names, BLANK]


def _segment_labels(columns: EngineColumns, name: str, judged: nw.Expr) -> tuple[nw.Expr, list[str]]:
    values = columns.labels(name)
    common = columns.query.filter(judged).aggregate({"value": values}, commonest=10 * MOST_SEGMENTS)
    rows = common["rows"].to_numpy()
    copies = np.ceil(rows * min(1, SKETCH_ROWS / rows.sum())).astype(int)
    cells = common["value"].gather(np.repeat(np.arange(len(common)), copies))
    cells = cells.str.strip_chars().replace("", None) if cells.dtype == pl.String else cells
    codes, names = to_segments(cells)
    found = dict(zip(common["value"], codes[np.cumsum(copies) - 1].tolist(), strict=True))
    return columns.map_to_codes(name, found, len(names) - 1), names


def _period_starts(timestamps: pl.Series, codes: Ints, names: list[str]) -> Floats:
    """A sketch may lack a period's first moment, so the edges come from the calendar."""
    length = {len("2025-04-30"): "1d", len("2025-04"): "1mo"}.get(len(names[0]), "1y")
    return find_edges(timestamps.dt.truncate(length).dt.epoch("us").to_numpy() / MICROSECONDS_A_DAY, codes)
