"""From a table to the numbers that every built-in learner shares."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from netgain.arrays import Array, Floats
from netgain.case.labels import label, mapped

MIN_FREQUENCY = 3  # rarer categories are pooled: they predict nothing, and may name a person
MOST_LEVELS = 1_000
SAMPLE_ROWS = 2_000
MIN_COVERAGE = 0.8  # a feature is watched for change if this share of training rows had a familiar value
DATE_LEVELS = (0, 0, 0, 0, 7, 12)  # day since 1970, day of year, day of month, hour; weekday, month


@dataclass(frozen=True)
class Category:
    name: str
    levels: tuple[str, ...]  # any other value takes the next code
    coverage: float = field(default=0.0, metadata={"key": "covered"})  # the share of rows in `levels`

    @classmethod
    def fit(cls, column: pl.Series) -> "Category":
        counts: dict[str, int] = {}
        for value, count in column.rename("value").drop_nulls().value_counts().iter_rows():
            counts[label(value)] = counts.get(label(value), 0) + count
        frequent = (level for level in counts if counts[level] >= MIN_FREQUENCY)
        common = sorted(frequent, key=lambda level: (-counts[level], level))
        levels = tuple(sorted(level for level in common[:MOST_LEVELS] if level))
        return cls(column.name, levels, sum(counts[level] for level in levels) / max(len(column), 1))

    @cached_property
    def _codes(self) -> dict[str, float]:
        return {"": np.nan} | {level: code for code, level in enumerate(self.levels)}

    def encode(self, column: pl.Series) -> Floats:
        return mapped(column, lambda level: self._codes.get(level, len(self.levels)), np.float32)


@dataclass(frozen=True)
class Features:
    numbers: tuple[str, ...] = ()
    dates: tuple[str, ...] = ()
    categories: tuple[Category, ...] = ()
    # The 2nd and 98th percentiles of each number that is seldom blank.
    ranges: tuple[tuple[str, float, float], ...] = field(default=(), metadata={"key": "usual"})

    @classmethod
    def fit(cls, table: pl.DataFrame) -> "Features":
        numbers = tuple(n for n, kind in table.schema.items() if kind.is_numeric() or kind == pl.Boolean)
        dates = tuple(n for n, kind in table.schema.items() if kind in (pl.Date, pl.Datetime))
        others = (name for name in table.columns if name not in {*numbers, *dates})
        categories = tuple(Category.fit(table[name]) for name in others)
        return cls(numbers, dates, categories, tuple(_find_ranges(table, numbers)))

    def find_unusual(self, table: pl.DataFrame) -> list[str]:
        """The features that are nearly all blank or new, as when an export has changed its unit or its codes."""
        some, familiar = table.gather_every(1 + table.height // SAMPLE_ROWS), {}
        for name, low, high in self.ranges:
            values = some[name].to_numpy().astype(float)
            familiar[name] = (values >= low) & (values <= high)
        for category in self.categories:
            if category.coverage > MIN_COVERAGE:
                familiar[category.name] = category.encode(some[category.name]) < len(category.levels)
        return [name for name, flags in familiar.items() if flags.mean() < 0.1]

    @property
    def levels(self) -> tuple[int, ...]:
        sizes = tuple(len(category.levels) + 1 for category in self.categories)
        return (0,) * len(self.numbers) + DATE_LEVELS * len(self.dates) + sizes

    def transform(self, table: pl.DataFrame) -> Floats:
        x = np.empty((len(self.levels), table.height), np.float32)
        with np.errstate(over="ignore"):
            for line, values in zip(x, self._columns(table), strict=True):
                line[:] = values
        x[np.isinf(x)] = np.nan
        return x.T

    def _columns(self, table: pl.DataFrame) -> Iterator[Array]:
        for name in self.numbers:
            yield table.get_column(name).to_numpy()
        for name in self.dates:
            yield from _split_date(table.get_column(name))
        for category in self.categories:
            yield category.encode(table.get_column(category.name))


def _find_ranges(table: pl.DataFrame, names: tuple[str, ...]) -> Iterator[tuple[str, float, float]]:
    some = table.gather_every(1 + table.height // SAMPLE_ROWS)
    for name in names:
        values = some[name].to_numpy().astype(float)
        if np.isfinite(values).mean() > MIN_COVERAGE:
            low, high = np.quantile(values[np.isfinite(values)], [0.02, 0.98])
            yield name, float(low), float(high)


def _split_date(column: pl.Series) -> Iterator[Floats]:
    local = column.dt.replace_time_zone(None) if getattr(column.dtype, "time_zone", None) else column
    timestamp = local.to_numpy().astype("datetime64[s]")
    day, month, year = (timestamp.astype(f"datetime64[{unit}]") for unit in "DMY")
    one_day = np.timedelta64(1, "D")
    since_1970 = (day - np.datetime64(0, "D")) / one_day
    yield from (since_1970, (day - year) / one_day + 1, (day - month) / one_day + 1)
    yield (timestamp - day) / one_day * 24
    yield from ((since_1970 + 3) % 7, (month - year) / np.timedelta64(1, "M"))
