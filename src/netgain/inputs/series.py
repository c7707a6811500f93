"""The series in a table, such as one for each store and product."""

from hashlib import blake2b

import numpy as np
import polars as pl

from netgain.arrays import Ints
from netgain.case.labels import label, map_labels

MIN_ROWS = 8  # in the average series
MOST_COLUMNS = 3
LAST_ROWS = 200_000


def identify_series(table: pl.DataFrame, names: tuple[str, ...]) -> Ints:
    """For each row, a hash of its labels in the columns `names`, which is the same in any table."""

    def digest(value: object) -> int:
        return int.from_bytes(blake2b(label(value).encode(), digest_size=8).digest(), signed=True)

    series = np.zeros(table.height, np.int64)
    for name in names:
        series = series * 1_000_003 + map_labels(table[name], digest, np.int64)
    return series


def find_series_columns(table: pl.DataFrame, time: str, names: list[str]) -> list[str]:
    """The fewest of `names` that tell apart the rows of each timestamp, and recur. Empty if there are none such."""
    if table[time].n_unique() == table.height:
        return []
    table = table.filter(pl.col(time) >= table[time].top_k(LAST_ROWS).min())
    kinds = table.schema
    labels = [n for n in names if n != time and (kinds[n] == pl.String or kinds[n].is_integer())]
    labels = [name for name in labels if not table[name].has_nulls()]
    chosen, told_apart = list[str](), table[time].n_unique()
    while told_apart < table.height and len(chosen) < MOST_COLUMNS:
        counts = {n: (table.n_unique([time, *chosen, n]), table.n_unique([*chosen, n])) for n in labels}
        # A label makes few series and fills their grid of timestamps. A count, such as the stock, does neither.
        merits = {
            name: (cells**2 / series, kinds[name] == pl.String)
            for name, (cells, series) in counts.items()
            if cells > told_apart and series * MIN_ROWS <= table.height
        }
        if not merits:
            break
        chosen.append(max(merits, key=merits.__getitem__))
        told_apart = counts[chosen[-1]][0]
        labels.remove(chosen[-1])
    return sorted(chosen, key=names.index) if told_apart == table.height else []
