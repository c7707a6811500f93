"""Covariate balance: weighted by their inverse propensities, the rows of each arm must be like all of the rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from netgain.arrays import Flags, Floats, Ints
from netgain.evaluation.association import rank_values

BEYOND_CHANCE = 5.0  # standard errors, since every feature is tested
MATERIAL = (
    0.03  # standard deviations; a huge table would otherwise show up a propensity that was only rounded
)
TESTED_ROWS, TESTED_LEVELS = 200_000, 8


@dataclass(frozen=True)
class Balance:
    rows: Ints  # those that are tested, which had a chance of every arm
    excess: Floats  # arms by those rows: the inverse propensity, or 0 in another arm, less 1
    variance: Floats  # of that, as the propensities have it

    @classmethod
    def from_arms(cls, is_in: Flags, chances: Floats) -> "Balance":
        """Both are arms by rows."""
        rows = np.flatnonzero(((chances > 0) & (chances < 1)).all(axis=0))
        rows = rows[np.random.default_rng(0).random(len(rows)) * len(rows) < TESTED_ROWS]
        return cls(rows, is_in[:, rows] / chances[:, rows] - 1, 1 / chances[:, rows] - 1)

    def find_gap(self, values: Floats) -> float:
        """The most that an arm's weighted mean is off, if that is beyond chance by a score test, and otherwise 0."""
        gaps, size = np.abs(self.excess @ values), len(values) or 1
        errors = np.sqrt(np.maximum(self.excess**2 @ values**2, self.variance @ values**2))
        return float(gaps[gaps > np.maximum(BEYOND_CHANCE * errors, MATERIAL * size)].max(initial=0)) / size

    def differs(self, column: pl.Series) -> bool:
        return bool(len(self.rows)) and any(map(self.find_gap, _standardise(column[self.rows])))


def _standardise(column: pl.Series) -> Iterator[Floats]:
    """A number's rank, or a flag for each of a category's commonest values."""
    ranks = rank_values(column)
    commonest = np.argsort(-np.bincount(ranks))[:TESTED_LEVELS]
    is_ordered = column.dtype.is_numeric() or column.dtype.is_temporal()
    for values in [ranks] if is_ordered else (ranks == value for value in commonest):
        if spread := values.std():
            yield (values - values.mean()) / spread
