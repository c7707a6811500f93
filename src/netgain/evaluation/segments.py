"""From a column to a few named segments."""

from collections.abc import Callable

import numpy as np
import polars as pl

from netgain.arrays import Array, Ints
from netgain.case.labels import label, map_labels

MOST_SEGMENTS = 30
FEWEST_ROWS = 20
BLANK, OTHERS = "(blank)", "(all others)"


def to_segments(column: pl.Series) -> tuple[Ints, list[str]]:
    """Each row's segment, and their names. Many numbers become bands, and many dates months or years."""
    if column.dtype.is_float():
        column = column.fill_nan(None)
    if column.n_unique() > MOST_SEGMENTS and column.dtype.is_numeric():
        known = column.is_not_null().to_numpy()
        codes = np.zeros(len(column), np.intp)
        codes[known], names = to_bands(column.drop_nulls().to_numpy(), 5, lambda value: f"{value:,.6g}")
        return np.where(known, codes, len(names)), [*names, BLANK]
    if column.dtype in (pl.Date, pl.Datetime):
        forms = (column.dt.strftime(form) for form in ("%Y-%m-%d", "%Y-%m", "%Y"))
        column = next((form for form in forms if form.n_unique() <= MOST_SEGMENTS), column.dt.year())
    counted = column.rename("value").value_counts().sort("count", "value", descending=[True, False])
    spellings: dict[str, object] = {}
    for value in counted["value"].head(10 * MOST_SEGMENTS):
        spellings.setdefault("" if value is None else label(value), value)
    common = sorted(list(spellings)[:MOST_SEGMENTS], key=lambda key: (not key, key and spellings[key]))
    index = {key: position for position, key in enumerate(common)}
    names = [str(spellings[key]).removesuffix(".0") if key else BLANK for key in common]
    return map_labels(column, lambda key: index.get(key, len(index)), np.intp), [*names, OTHERS]


def pool_small_segments(
    segment: Ints, names: list[str], rows: Array, *, are_people: bool
) -> tuple[Ints, list[str]]:
    """Any segment that may be one person joins the others. `rows` has the number in each.

    A column with too many values to list is likely an id, so there a segment also needs 2% of the rows.
    """
    is_id = OTHERS in names and rows[names.index(OTHERS)] > 0
    is_small = (rows < max(min(FEWEST_ROWS, rows.sum() / 10), 0.02 * rows.sum() * is_id)) | are_people
    names = names if OTHERS in names else [*names, OTHERS]
    return np.where(is_small[segment], names.index(OTHERS), segment), names


def to_bands(values: Array, count: int, write: Callable[[float], str]) -> tuple[Ints, list[str]]:
    """Up to `count` bands of about equal size."""
    rising = np.sort(values)
    starts = np.unique(rising[np.arange(count) * len(rising) // count])
    ends = np.r_[rising[np.searchsorted(rising, starts[1:]) - 1], rising[-1]]
    names = [write(a) if a == b else f"{write(a)} to {write(b)}" for a, b in zip(starts, ends, strict=True)]
    return np.searchsorted(starts, values, side="right") - 1, names
