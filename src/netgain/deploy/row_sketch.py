"""Whether a table holds a policy's training rows, by a count sketch from which none can be recovered."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from netgain.arrays import Array, Floats

MOST_COLUMNS = 32
MOST_COUNTERS, ROWS_A_COUNTER = 4_096, 8
SURE = 5  # standard errors


@dataclass(frozen=True)
class RowSketch:
    """Each distinct row adds 1 or -1 to one counter. The inner product of two sketches counts the rows in both."""

    columns: tuple[str, ...]  # of numbers, which are read alike from any kind of file
    counters: Floats
    repeated: (
        float  # the share of rows that are like another, and so the chance that a new row is (Good-Turing)
    )

    @classmethod
    def fit(cls, table: pl.DataFrame, names: Iterable[str]) -> "RowSketch | None":
        columns = tuple(sorted(n for n in names if n in table and table[n].dtype.is_numeric()))[:MOST_COLUMNS]
        if not columns or table.height < ROWS_A_COUNTER:
            return None
        hashes, counts = np.unique(_hash_rows(table, columns), return_counts=True)
        size = min(MOST_COUNTERS, table.height // ROWS_A_COUNTER)
        return cls(columns, _count(hashes, size), float(counts[counts > 1].sum() / table.height))

    def count_shared(self, table: pl.DataFrame) -> int:
        """About how many of these rows are training rows, or 0 unless that is beyond chance."""
        hashes = np.unique(_hash_rows(table, self.columns))
        own = _count(hashes, len(self.counters))
        shared, error = own @ self.counters, np.sqrt(len(hashes) * np.mean(np.square(self.counters)))
        is_sure = shared > SURE * error + 2 * self.repeated * table.height
        return min(int(shared), table.height) if is_sure else 0


def _hash_rows(table: pl.DataFrame, columns: Iterable[str]) -> Array:
    """Polars' own hash may change between its versions. Numbers count to 32 bits, as some files store them."""
    hashes = np.zeros(table.height, np.uint64)
    for name in columns:
        values = table[name].cast(pl.Float32, strict=False).fill_nan(None).fill_null(np.inf).to_numpy()
        hashes = (hashes ^ (values + np.float32(0)).view(np.uint32)) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return np.asarray(hashes * np.uint64(0xBF58476D1CE4E5B9))


def _count(hashes: Array, size: int) -> Floats:
    signs = 1.0 - 2.0 * (hashes >> np.uint64(63))
    return np.bincount((hashes >> np.uint64(20)).astype(np.intp) % 2**40 % size, signs, size).astype(float)
