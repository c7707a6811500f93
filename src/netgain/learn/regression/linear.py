"""Hierarchical ridge regression of a quantity's mean, with a level that drifts and slopes that differ by series.

Every slope has a normal prior whose variance is fitted by empirical Bayes (MacKay, "Bayesian interpolation",
1992), so nothing is tuned on folds: a feature counts, or differs by series, only as far as the rows show.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from netgain.arrays import Floats, Ints, blocks
from netgain.learn.base import TrainingData
from netgain.learn.features import DenseEncoder

PERIODS = 16  # the level may change between each and the next
SWING = 2  # before any evidence, a passing swing is this many times the size of a lasting step
RAMPS = 8  # for each number, so that its effect can bend
MOST_RAMPS = 120
LONG_TAIL = 1.5  # the skewness above which a number enters by its log
PASSES = 6
PRIOR_SLOPE = 0.02  # a slope's size before any evidence, as a share of the mean
PRIOR_STRENGTH = 2  # how many well-measured slopes that guess is worth
OWN_CELLS = 3_000_000  # bounds memory: very many series depart in their first columns only
MIN_LOG_MEAN = -10.0  # the log of a mean that is as good as nothing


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
    """Families of columns: a constant, a trend, steps that last, and short and long swings that pass.

    All but the constant are 0 in the future, so a forecast keeps the level that was reached and drops the swings.
    Without the trend, the day of the year would explain a steady rise, and the forecast would fall at New Year.
    """
    constant = np.ones((len(data.y), 1), np.float32)
    if (time := data.splitter.time) is None:
        return [constant]
    period = ((time - time.min()) / (np.ptp(time) or 1) * PERIODS).astype(int).clip(max=PERIODS - 1)[:, None]
    steps = (period < np.arange(PERIODS - 1, 0, -1)).astype(np.float32)
    swings = (np.float32(SWING) * (period // span == np.arange(PERIODS // span)) for span in (4, 1))
    # Steady growth bends on a log scale: near the start if it rises, and near the end if it falls.
    age = ((time.max() - time) / (np.ptp(time) or 1))[:, None]
    trend = np.hstack([age, np.log1p(8 * age) / 2, 1.1 - np.log1p(8 * (1 - age)) / 2], dtype=np.float32)
    return [constant, trend, steps, *swings]


def fit_slopes(
    columns: Floats, family: Ints, y: Floats, weight: Floats, series: Ints, multiplies: bool
) -> tuple[Floats, Floats]:
    """Slopes for each series and lastly for a new one, and each row's fitted mean.

    Rows come sorted by series, and `y` has a size near 1. The first column is constant. Columns of one
    `family` share a prior. Where effects multiply, the slopes are of the mean's log.
    """
    rows, width = columns.shape
    count = int(series[-1]) + 1
    runs = [slice(*ends) for ends in pairwise(np.searchsorted(series, np.arange(count + 1)))]
    own = int(np.clip(OWN_CELLS // (count * width), 1, width)) if count > 1 else 0
    mean = (np.bincount(series, weight * y) / np.bincount(series, weight))[series] + 1e-3
    variance: Floats = np.r_[1.0, np.full(width - 1, 0.01)]
    own_variance, effective_parameters = variance[:own].copy(), 1.0
    target: Floats
    precision: Floats

    for _ in range(PASSES):
        # Newton's step as weighted least squares, for a variance that is constant or grows as mean ** 1.5:
        # between the noise of counting and noise in proportion.
        if multiplies:
            target, precision = np.log(mean) + 2 * (y - mean) / (y + mean), (y + mean) / (2 * np.sqrt(mean))
            scatter = (y - mean) ** 2 / (mean + 0.01) ** 1.5
        else:
            target, precision, scatter = y, np.ones(rows), (y - mean) ** 2
        noise = weight @ scatter / max(rows - effective_parameters, 1)
        noise += 1e-9 * rows  # exact data must stay solvable
        root = np.sqrt(weight * precision / noise)

        # Products of the columns with each other and, in the last place, with the target.
        total, products = np.zeros((width, width + 1)), np.empty((count, own, width + 1))
        for k, run in enumerate(runs):
            part = np.column_stack([columns[run], target[run]]) * root[run, None]
            product = (part.T @ part)[:-1]
            total += product
            products[k] = product[:own]

        for _ in range(2):
            variance[0] = 1e4  # the overall level is free
            own_covariance = np.linalg.inv(products[:, :, :own] + np.diag(1 / own_variance))
            own_solution = own_covariance @ products
            # What is left for the shared slopes once each series may depart from them.
            left = total - products.reshape(-1, width + 1)[:, :-1].T @ own_solution.reshape(-1, width + 1)
            covariance = np.linalg.inv(left[:, :-1] + np.diag(1 / variance))
            shared = covariance @ left[:, -1]
            departure = own_solution @ np.r_[-shared, 1]

            determined = 1 - covariance.diagonal() / variance
            own_determined = (1 - own_covariance.diagonal(axis1=1, axis2=2) / own_variance).sum(axis=0)
            effective_parameters = determined.sum() + own_determined.sum()
            variance = _update_prior(shared**2, determined, family)
            own_variance = _update_prior((departure**2).sum(axis=0), own_determined, family[:own])

        slopes = np.tile(shared, (count + 1, 1))
        slopes[:count, :own] += departure
        mean = np.concatenate([columns[run] @ slopes[k] for k, run in enumerate(runs)])
        if multiplies:
            mean = np.exp(mean.clip(MIN_LOG_MEAN, np.log(y.max() + 1)))
    return slopes, mean


def _update_prior(squares: Floats, determined: Floats, family: Ints) -> Floats:
    """MacKay's update of each prior variance: a family's squared slopes over its well-determined parameters."""
    evidence = np.bincount(family, determined.clip(0))[family]
    total = np.bincount(family, squares)[family]
    return (total + PRIOR_STRENGTH * PRIOR_SLOPE**2) / (evidence + PRIOR_STRENGTH)
