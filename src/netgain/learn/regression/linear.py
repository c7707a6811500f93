"""A regression of a quantity's mean, with a level that drifts and effects that differ by series."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from netgain.arrays import Floats, Ints, blocks
from netgain.learn.base import TrainingData
from netgain.learn.design_matrix import DenseEncoder
from netgain.learn.regression.hierarchical_ridge import MIN_LOG_MEAN, fit_slopes

PERIODS = 16  # the level may change between each and the next
SWING = 2  # before any evidence, a passing swing is this many times the size of a lasting step
RAMPS = 8  # for each number, so that its effect can bend
MOST_RAMPS = 120
LONG_TAIL = 1.5  # the skewness above which a number enters by its log


@dataclass(frozen=True)
class SplineEncoder:
    """`DenseEncoder` after clipping and a log of long tails; then a linear spline basis of ramps for each number."""

    dense: DenseEncoder
    low: Floats
    high: Floats
    long_tailed: Ints
    small: Floats  # for each of those, the size below which the log levels off
    ramped: Ints  # with `starts` and `ends`: each ramp's feature, and where it rises from 0 to 1
    starts: Floats
    ends: Floats

    @classmethod
    def fit(cls, data: TrainingData) -> "SplineEncoder":
        x = data.x.copy()
        low, high = np.full(x.shape[1], -np.inf, np.float32), np.full(x.shape[1], np.inf, np.float32)
        numbers = DenseEncoder.fit(data).numbers
        tails, ramps = [], []
        for feature in numbers:
            known = x[np.isfinite(x[:, feature]), feature].astype(float)
            low[feature], high[feature] = known.min(), known.max()
            if known.min() >= 0 and np.mean((known - known.mean()) ** 3) > LONG_TAIL * known.std() ** 3:
                tails.append((feature, np.median(known[known > 0]) / 4))
                x[:, feature] = np.log1p(x[:, feature].clip(0) / tails[-1][1])
            levels = np.linspace(0, 1, min(RAMPS, MOST_RAMPS // len(numbers)) + 1)
            knots = np.unique(np.quantile(known, levels, method="nearest"))
            if len(knots) > 2:
                ramps += [(feature, *ends) for ends in pairwise(knots)]
        long_tailed, small = np.array(tails).reshape(-1, 2).T.copy()
        ramped, starts, ends = np.array(ramps).reshape(-1, 3).T.copy()
        dense = DenseEncoder.fit(replace(data, x=x))
        return cls(dense, low, high, long_tailed.astype(np.intp), small, ramped.astype(np.intp), starts, ends)

    def transform(self, x: Floats) -> Floats:
        x = x.clip(self.low, self.high)
        ramps = ((x[:, self.ramped] - self.starts) / (self.ends - self.starts)).clip(0, 1)
        ramps[np.isnan(ramps)] = 0.5
        x[:, self.long_tailed] = np.log1p(x[:, self.long_tailed] / self.small)
        return np.hstack([self.dense.transform(x), ramps], dtype=np.float32)

    def families(self) -> Ints:
        """A label for each column, the same for the flags of one category or the ramps of one number."""
        dense, width = self.dense, len(self.low)
        flags = [dense.with_missing + width, dense.categorical]
        return np.concatenate([dense.numbers, *flags, self.ramped + 2 * width])


@dataclass(frozen=True)
class HierarchicalRegression:
    """Forecasts at the lasting part of the latest level that it saw."""

    columns: SplineEncoder
    slopes: Floats  # series by columns; the last line serves a new series
    start: Floats
    unit: float
    ceiling: float | None  # of the mean's log; None where effects add rather than multiply

    def mean(self, x: Floats, series: Ints) -> Floats:
        linear = self.start[series]
        for rows in blocks(len(x), 64):
            linear[rows] += (self.columns.transform(x[rows]) * self.slopes[series[rows]]).sum(axis=1)
        mean = linear if self.ceiling is None else np.exp(linear.clip(MIN_LOG_MEAN, self.ceiling))
        return self.unit * mean

    def error_scale(self, mean: Floats) -> Floats:
        """The size of errors around `mean`, up to a factor."""
        return self.unit * (np.ones(len(mean)) if self.ceiling is None else (mean / self.unit + 0.02) ** 0.75)


def fit_regression(
    data: TrainingData, series: Ints, multiplies: bool
) -> tuple[HierarchicalRegression, Floats]:
    """The model, and each training row's mean at the level of its own time."""
    unit = float(np.average(np.abs(data.y), weights=data.weight)) or 1.0
    y = (data.y.clip(0) if multiplies else data.y) / unit
    columns, levels = SplineEncoder.fit(data), _make_level_columns(data)
    level = np.hstack(levels)
    family = np.repeat(np.arange(len(levels)), [each.shape[1] for each in levels])
    family = np.r_[family, len(levels) + columns.families()]

    order = np.argsort(series, kind="stable")
    matrix = np.empty((len(order), len(family)), np.float32)
    for rows in blocks(len(order), 64):
        matrix[rows] = np.hstack([level[order[rows]], columns.transform(data.x[order[rows]])])
    slopes, fitted = fit_slopes(matrix, family, y[order], data.weight[order], series[order], multiplies)
    ceiling = float(np.log(2 * y.max())) if multiplies else None
    start, slopes = slopes[:, 0].copy(), slopes[:, level.shape[1] :].copy()
    model = HierarchicalRegression(columns, slopes, start, unit, ceiling)
    return model, unit * fitted[np.argsort(order)]


def drop_trend_features(data: TrainingData) -> TrainingData:
    """Blank the features that only rise with time, such as the year: they would make every change last."""
    if (time := data.splitter.time) is None:
        return data
    in_order = (column[np.lexsort((-column, time))] for column in data.x.T)
    is_trend = np.array([(column[1:] >= column[:-1]).all() for column in in_order], bool)
    return replace(data, x=np.where(is_trend, np.float32(np.nan), data.x))


def _make_level_columns(data: TrainingData) -> list[Floats]:
    """Families of columns: a constant, steps that last, and short and long swings that pass.

    All but the constant are 0 in the future, so a forecast keeps the steps and drops the swings.
    """
    constant = np.ones((len(data.y), 1), np.float32)
    if (time := data.splitter.time) is None:
        return [constant]
    period = ((time - time.min()) / (np.ptp(time) or 1) * PERIODS).astype(int).clip(max=PERIODS - 1)[:, None]
    steps = (period < np.arange(PERIODS - 1, 0, -1)).astype(np.float32)
    swings = (np.float32(SWING) * (period // span == np.arange(PERIODS // span)) for span in (4, 1))
    return [constant, steps, *swings]
