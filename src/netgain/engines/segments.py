"""From a column in an engine to a few named segments, which are chosen on a likeness of it."""

import narwhals as nw
import numpy as np
import polars as pl

from netgain.appraise.segments import BLANK, MOST_SEGMENTS, segmented
from netgain.arrays import Floats, Ints
from netgain.engines.columns import Columns
from netgain.engines.histogram import LIKENESS_ROWS, likeness, starts
from netgain.engines.natives import MICROSECONDS_A_DAY
from netgain.engines.sheet import passed, pick_number, whole


def segments_of(columns: Columns, name: str, judged: nw.Expr) -> tuple[nw.Expr, list[str]]:
    """Each row's segment, and their names."""
    is_moment = columns.is_moment(name)
    if not (is_moment or columns.types[name].is_numeric()):
        return _of_labels(columns, name, judged)
    values = columns.numbers(name)
    sheet = columns.sheet.where(judged)
    known = sheet.where(~values.is_null()).tally(lows={"low": values}, highs={"high": values})
    if known.is_empty():
        return whole(0), [BLANK]
    typical = likeness(sheet, values, known.select("low", "high").to_numpy()[0], known["rows"][0])
    if not is_moment and len(np.unique(typical)) <= MOST_SEGMENTS:
        return _of_labels(columns, name, judged)  # only now, as counting many values would fill the memory
    if is_moment:
        moments = pl.Series(np.rint(typical * MICROSECONDS_A_DAY)).cast(int).cast(pl.Datetime)
        codes, names = segmented(moments)
        edges = _period_starts(moments, codes, names)
    else:
        codes, names = segmented(pl.Series(typical))
        edges = starts(typical, codes)
    code = pick_number(columns.sheet.let(passed(values, edges)), codes[np.r_[True, np.diff(codes) != 0]])
    return nw.when(values.is_null()).then(whole(len(names))).otherwise(code.cast(nw.Int64)), [*names, BLANK]


def _of_labels(columns: Columns, name: str, judged: nw.Expr) -> tuple[nw.Expr, list[str]]:
    values = columns.labels(name)
    common = columns.sheet.where(judged).tally({"value": values}, commonest=10 * MOST_SEGMENTS)
    rows = common["rows"].to_numpy()
    copies = np.ceil(rows * min(1, LIKENESS_ROWS / rows.sum())).astype(int)
    cells = common["value"].gather(np.repeat(np.arange(len(common)), copies))
    codes, names = segmented(cells.str.strip_chars().replace("", None) if cells.dtype == pl.String else cells)
    found = dict(zip(common["value"], codes[np.cumsum(copies) - 1].tolist(), strict=True))
    return columns.coded(name, found, len(names) - 1), names


def _period_starts(moments: pl.Series, codes: Ints, names: list[str]) -> Floats:
    """A likeness may lack a period's first moment, so the edges come from the calendar."""
    length = {len("2025-04-30"): "1d", len("2025-04"): "1mo"}.get(len(names[0]), "1y")
    return starts(moments.dt.truncate(length).dt.epoch("us").to_numpy() / MICROSECONDS_A_DAY, codes)
