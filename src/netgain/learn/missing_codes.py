"""Numbers that stand for "unknown", such as an age of 999 or an income of -1."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from netgain.arrays import Floats, Ints

SAMPLE_ROWS = 20_000
MOST_CODES = 3  # at each end of a column's range
FEWEST_ROWS = 5  # with a code
FEWEST_VALUES, FEWEST_UNSIGNED_VALUES = 5, 20  # besides the codes


@dataclass(frozen=True)
class MissingCodes:
    """Each becomes a blank and sets a flag of its own, so a real value that is taken for one still counts."""

    name: str
    values: Floats

    @classmethod
    def fit(cls, column: pl.Series) -> "MissingCodes":
        values = column.gather_every(1 + len(column) // SAMPLE_ROWS).to_numpy().astype(float)
        distinct, counts = np.unique(values[np.abs(values) < np.finfo(np.float32).max], return_counts=True)
        low = high = 0
        for _ in range(2):  # a code at one end widens the range that the other is measured against
            high = _count_far_out(distinct[low:], counts[low:])
            end = len(distinct) - high
            low = _count_far_out(-distinct[:end][::-1], counts[:end][::-1])
        negative = int((distinct < 0).sum())
        is_unsigned = negative <= MOST_CODES and len(distinct) - negative >= FEWEST_UNSIGNED_VALUES
        if is_unsigned and _are_codes(distinct[:negative], counts[:negative]):
            low = max(low, negative)
        return cls(column.name, np.r_[distinct[:low], distinct[end:]].astype(np.float32))


def _count_far_out(distinct: Floats, counts: Ints) -> int:
    """How many of the last values are codes, beyond a gap of over half the range of all the others."""
    for count in range(min(MOST_CODES, len(distinct) - FEWEST_VALUES), 0, -1):
        last = distinct[-count - 1]
        is_far = distinct[-count] - last > (last - distinct[0]) / 2
        if is_far and _are_codes(distinct[-count:], counts[-count:]):
            return count
    return 0


def _are_codes(values: Floats, counts: Ints) -> bool:
    """A code recurs, unlike the extremes of a long tail."""
    return bool(len(values) and counts.sum() >= FEWEST_ROWS * len(values) and counts.min() > 1)
