"""Features as a matrix that a linear model can use."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from netgain.arrays import Floats, Ints
from netgain.learn.base import TrainingData

MOST_CATEGORIES = 256  # over all features, so that memory doesn't grow with the number of levels
COMMON_FLAGS = 48  # up to this many, multiplying by their zeros is quicker than skipping them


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
        return cls(
            features.astype(np.intp),
            centre.astype(np.float32),
            scale.astype(np.float32),
            np.array(with_missing, np.intp),
            categorical.copy(),
            codes.astype(np.float32),
        )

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
