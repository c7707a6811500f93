"""A category as a code for each level, and whole numbers that are categories too."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from netgain.arrays import Floats, Ints
from netgain.case.labels import label, map_labels
from netgain.learn.targets import Targets

MIN_FREQUENCY = 3  # rarer categories are pooled: they predict nothing, and may name a person
MOST_LEVELS = 1_000
FEWEST_CODES = 20  # distinct whole numbers; trees can tell fewer apart by their order
SIGNIFICANT = 6.0  # standard errors


@dataclass(frozen=True)
class Category:
    name: str
    levels: tuple[str, ...]  # any other value takes the next code
    coverage: float = field(default=0.0, metadata={"key": "covered"})  # the share of rows in `levels`

    @classmethod
    def fit(cls, column: pl.Series, most: int = MOST_LEVELS) -> "Category":
        counts: dict[str, int] = {}
        for value, count in column.rename("value").drop_nulls().value_counts().iter_rows():
            level = label(value)
            counts[level] = counts.get(level, 0) + count
        frequent = (level for level in counts if counts[level] >= MIN_FREQUENCY)
        common = sorted(frequent, key=lambda level: (-counts[level], level))
        levels = tuple(sorted(level for level in common[:most] if level))
        return cls(column.name, levels, sum(counts[level] for level in levels) / max(len(column), 1))

    @cached_property
    def _codes(self) -> dict[str, float]:
        return {"": np.nan} | {level: code for code, level in enumerate(self.levels)}

    def encode(self, column: pl.Series) -> Floats:
        return map_labels(column, lambda level: self._codes.get(level, len(self.levels)), np.float32)

    def find_positions(self, column: pl.Series) -> Ints:
        """`encode` as integers, with a blank after the code for any other value."""
        return np.fmin(self.encode(column), len(self.levels) + 1).astype(np.intp)


def holds_codes(column: pl.Series, targets: Targets) -> bool:
    """Whether whole numbers stand for categories: the outcome differs by value, and as much between neighbours."""
    if not column.dtype.is_numeric():
        return False
    values = column.to_numpy()
    some = values[:: 1 + len(values) // 1_000]
    if (np.nan_to_num(some) != np.rint(np.nan_to_num(some))).any() or len(np.unique(some)) < FEWEST_CODES:
        return False
    distinct, codes = np.unique(values, return_inverse=True)
    weights, squared_weights = sum_by(codes, len(distinct), np.c_[targets.weight, targets.weight**2]).T
    recurs = (np.bincount(codes) >= MIN_FREQUENCY) & (weights > 0)
    if recurs.sum() < FEWEST_CODES or weights[recurs].sum() < weights.sum() / 2:
        return False
    means = sum_by(codes, len(distinct), targets.residuals)[recurs] / weights[recurs, None]
    # Each mean's variance is taken from its own rows' scatter too, which may be far above the usual.
    own = sum_by(codes, len(distinct), targets.residuals**2) / squared_weights[:, None].clip(1e-30)
    usual = targets.noise * weights.sum() / squared_weights.sum()
    variances = np.maximum(own, usual)[recurs] * (squared_weights[recurs] / weights[recurs] ** 2)[:, None]
    jumps = np.diff(means, axis=0) ** 2 / (variances[1:] + variances[:-1])
    # The median, since a threshold or two make large jumps as well. By chance it is that of a chi-square.
    return bool((np.median(jumps, axis=0) > 0.455 + SIGNIFICANT * 1.2 / np.sqrt(len(jumps))).any())


def sum_by(codes: Ints, size: int, values: Floats) -> Floats:
    """Codes by columns, from rows by columns."""
    return np.column_stack([np.bincount(codes, column, size) for column in values.T])
