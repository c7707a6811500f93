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
MAX_EXCESS = 8.0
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
    sizes, weights = np.bincount(codes), np.bincount(codes, targets.weight)
    recurs = (sizes >= MIN_FREQUENCY) & (weights > 0)
    if recurs.sum() < FEWEST_CODES or weights[recurs].sum() < weights.sum() / 2:
        return False
    sizes, weights = sizes[:, None], weights.clip(1e-30)[:, None]
    means = sum_by(codes, len(distinct), targets.residuals) / weights
    scatter = sum_by(codes, len(distinct), (targets.residuals - means[codes] * targets.weight[:, None]) ** 2)
    # The variance of each value's mean: by its own rows, and as usual for a mean of that weight.
    variances = np.array([scatter / weights**2 * sizes / (sizes - 1).clip(1), targets.noise / weights])[
        :, recurs
    ]
    own, usual = variances[:, 1:] + variances[:, :-1]
    jumps = np.diff(means[recurs], axis=0) ** 2
    # Clipped, since a threshold or two make large jumps as well. By chance each adds a variance of about 3.
    excess = ((jumps - own) / np.maximum(own, usual)).clip(max=MAX_EXCESS).sum(axis=0) / np.sqrt(
        3 * len(jumps)
    )
    return bool(((excess > SIGNIFICANT) & (jumps.mean(axis=0) > means[recurs].var(axis=0) / 2)).any())


def sum_by(codes: Ints, size: int, values: Floats) -> Floats:
    """Codes by columns, from rows by columns."""
    return np.column_stack([np.bincount(codes, column, size) for column in values.T])
