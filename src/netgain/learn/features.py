"""From a table to the numbers that the built-in learners share, and to the design matrix of a linear model."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from netgain.arrays import Array, Floats, Ints
from netgain.learn.base import TrainingData
from netgain.learn.categories import Category, holds_codes
from netgain.learn.missing_codes import MissingCodes
from netgain.learn.target_encoding import TargetEncoder
from netgain.learn.targets import Targets
from netgain.learn.text import TextEncoder, is_free_text

MANY_LEVELS = 16  # with more, a classifier learns better from target encoding than from codes
SAMPLE_ROWS = 2_000
MIN_COVERAGE = 0.8  # a feature is watched for change if this share of training rows had a familiar value
DATE_LEVELS = (0, 0, 0, 0, 7, 12)  # day since 1970, day of year, day of month, hour; weekday, month
MOST_CATEGORIES = 256  # over all features, so that memory doesn't grow with the number of levels
COMMON_FLAGS = 48  # up to this many, multiplying by their zeros is quicker than skipping them


@dataclass(frozen=True)
class Features:
    numbers: tuple[str, ...] = ()
    dates: tuple[str, ...] = ()
    categories: tuple[Category, ...] = ()
    # The 2nd and 98th percentiles of each number that is seldom blank.
    ranges: tuple[tuple[str, float, float], ...] = field(default=(), metadata={"key": "usual"})
    missing_codes: tuple[MissingCodes, ...] = ()
    encoders: tuple[TargetEncoder | TextEncoder, ...] = ()  # those that learn from the outcome

    @classmethod
    def fit(cls, table: pl.DataFrame) -> "Features":
        """The features that can be made without the outcome."""
        numbers = tuple(n for n, kind in table.schema.items() if kind.is_numeric() or kind == pl.Boolean)
        dates = tuple(n for n, kind in table.schema.items() if kind in (pl.Date, pl.Datetime))
        categories = tuple(map(Category.fit, table.drop(*numbers, *dates)))
        codes = tuple(found for name in numbers if len((found := MissingCodes.fit(table[name])).values))
        return cls(numbers, dates, categories, tuple(_find_ranges(table, numbers)), codes)

    def add_encoders(self, table: pl.DataFrame, targets: Targets) -> "Encoded":
        """With free text and large categories also encoded by the outcome, and the training rows cross-fitted."""
        # The regression of a quantity shrinks the levels itself, as long as each can have a flag.
        many = MANY_LEVELS if targets.are_flags else MOST_CATEGORIES
        texts = [each.name for each in self.categories if is_free_text(table[each.name])]
        categories = tuple(each for each in self.categories if each.name not in texts)
        large = [each.name for each in categories if len(each.levels) > many]
        numbered = [name for name in self.numbers if targets.are_flags and holds_codes(table[name], targets)]
        fits: list[tuple[TargetEncoder | TextEncoder, Floats]]
        fits = [TextEncoder.fit_transform(table[name], targets) for name in texts]
        if large or numbered:
            fits.append(TargetEncoder.fit_transform(table, large + numbered, self.numbers, targets))
        features = replace(self, categories=categories, encoders=tuple(encoder for encoder, _ in fits))
        x = features._assemble(table, [encoded for _, encoded in fits])
        if not large or (
            not targets.are_flags and targets.splitter.time is not None
        ):  # a series needs its code
            return Encoded(features, x, None)
        # Beside its own level, a cross-fitted effect tells what its fold's outcomes were. So no model sees both.
        first = len(self.numbers) + len(DATE_LEVELS) * len(self.dates)
        x_with_codes = x.copy(order="F")
        x_with_codes[:, -targets.values.shape[1] :] = np.nan
        x[:, [first + n for n, each in enumerate(categories) if each.name in large]] = np.nan
        return Encoded(features, x, x_with_codes)

    @property
    def names(self) -> list[str]:
        encoded = (name for each in self.encoders for name in each.names)
        return list(dict.fromkeys([*self.numbers, *self.dates, *(c.name for c in self.categories), *encoded]))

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
        added = sum(len(each.values) for each in self.missing_codes) + sum(
            each.width for each in self.encoders
        )
        return (0,) * len(self.numbers) + DATE_LEVELS * len(self.dates) + sizes + (0,) * added

    def transform(self, table: pl.DataFrame) -> Floats:
        return self._assemble(table, [each.transform(table) for each in self.encoders])

    def _assemble(self, table: pl.DataFrame, encoded: list[Floats]) -> Floats:
        x = np.empty((len(self.levels), table.height), np.float32)
        with np.errstate(over="ignore"):
            for line, values in zip(x, self._columns(table, encoded), strict=True):
                line[:] = values
        x[np.isinf(x)] = np.nan
        for codes in self.missing_codes:
            line = x[self.numbers.index(codes.name)]
            line[(line == codes.values[:, None]).any(axis=0)] = np.nan
        return x.T

    def _columns(self, table: pl.DataFrame, encoded: list[Floats]) -> Iterator[Array]:
        for name in self.numbers:
            yield table.get_column(name).to_numpy()
        for name in self.dates:
            yield from _split_date(table.get_column(name))
        for category in self.categories:
            yield category.encode(table.get_column(category.name))
        for codes in self.missing_codes:
            yield from table.get_column(codes.name).to_numpy().astype(np.float32) == codes.values[:, None]
        for columns in encoded:
            yield from columns.T


class Encoded(NamedTuple):
    """Fitted features, and the training rows as `TrainingData` has them."""

    features: Features
    x: Floats
    x_with_codes: Floats | None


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


@dataclass(frozen=True)
class DenseEncoder:
    """Standardised numbers, then a missing-value flag for each that needs one, then one-hot common categories."""

    numbers: Ints  # the features that are numbers and vary
    centre: Floats
    scale: Floats
    with_missing: Ints = field(metadata={"key": "gappy"})
    categorical: Ints  # with `codes`: the feature and the category of each flag
    codes: Floats

    @classmethod
    def fit(cls, data: TrainingData) -> "DenseEncoder":
        numbers, with_missing, categories = [], [], []
        for feature, levels in enumerate(data.levels):
            column = data.x[:, feature].astype(np.float64)
            known = column[np.isfinite(column)]
            if levels:
                counts = np.bincount(known.astype(np.intp))
                categories += [(-counts[code], feature, code) for code in np.flatnonzero(counts)]
            elif len(known):
                if known.min() < known.max():
                    numbers.append((feature, known.mean(), known.std()))
                if len(known) < len(column):
                    with_missing.append(feature)
        features, centre, scale = np.array(numbers).reshape(-1, 3).T
        _, categorical, codes = np.array(sorted(categories)[:MOST_CATEGORIES], np.intp).reshape(-1, 3).T
        scaling = features.astype(np.intp), centre.astype(np.float32), scale.astype(np.float32)
        return cls(*scaling, np.array(with_missing, np.intp), categorical.copy(), codes.astype(np.float32))

    @cached_property
    def rare_flags(self) -> tuple[Ints, Ints]:
        """The features that have any, and for each the flag that each code sets. The last code is any other."""
        codes = self.codes[COMMON_FLAGS:].astype(np.intp)
        features, feature = np.unique(self.categorical[COMMON_FLAGS:], return_inverse=True)
        places = np.full((len(features), codes.max(initial=0) + 2), len(codes))
        places[feature, codes] = np.arange(len(codes))
        return features, places

    def transform(self, x: Floats) -> Floats:
        """Rows by columns. A missing number becomes the mean, and a rare or unseen category sets no flag."""
        return DesignMatrix.from_features(self, x).toarray()


@dataclass(frozen=True)
class DesignMatrix:
    """The columns of `DenseEncoder` for some rows. The rarer flags are sparse: only those that are set are kept."""

    numbers: Floats  # rows by all other columns, stored column by column
    active_flags: Ints  # categorical features by rows; `flags` where none is set
    flags: int

    @classmethod
    def from_features(cls, dense: DenseEncoder, x: Floats) -> "DesignMatrix":
        scaled = (x.T[dense.numbers] - dense.centre[:, None]) / dense.scale[:, None]
        scaled[~np.isfinite(scaled)] = 0
        common = x.T[dense.categorical[:COMMON_FLAGS]] == dense.codes[:COMMON_FLAGS, None]
        numbers = np.concatenate([scaled, np.isnan(x.T[dense.with_missing]), common], dtype=np.float32)
        features, places = dense.rare_flags
        codes = np.fmin(x.T[features], places.shape[1] - 1).astype(np.intp)
        return cls(numbers.T, np.take_along_axis(places, codes, axis=1), len(dense.codes) - len(common))

    def take(self, rows: Ints) -> "DesignMatrix":
        numbers = self.numbers.T.take(rows, axis=1).T
        return DesignMatrix(numbers, self.active_flags.take(rows, axis=1), self.flags)

    def toarray(self) -> Floats:
        flags = np.zeros((self.flags + 1, len(self.numbers)), bool)
        np.put_along_axis(flags, self.active_flags, True, axis=0)
        return np.concatenate([self.numbers, flags[:-1].T], axis=1, dtype=np.float32)

    def dot(self, slopes: Floats) -> Floats:
        """The matrix times `slopes`, which are columns by outputs."""
        count = self.numbers.shape[1]
        of_flags = np.vstack([slopes[count:], np.zeros(slopes.shape[1])])
        of_numbers = self.numbers @ slopes[:count].astype(np.float32)
        return np.asarray(of_numbers + of_flags.take(self.active_flags, 0).sum(axis=0))

    def transpose_dot(self, values: Floats) -> Floats:
        """The matrix's transpose times `values`, which are rows by outputs."""
        of_flags = np.zeros((values.shape[1], self.flags + 1))
        for sums, own in zip(of_flags, values.T, strict=True):
            for active_flags in self.active_flags:
                np.add.at(sums, active_flags, own)
        return np.vstack([self.numbers.T @ values.astype(np.float32), of_flags.T[:-1]])
