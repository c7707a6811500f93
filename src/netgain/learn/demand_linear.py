"""A linear model of a quantity's mean, with a level that drifts and slopes that differ by series.

Effects multiply where the quantity is never negative, and add otherwise. Every slope has a normal prior whose
width is learned from the evidence (MacKay, 1992), so nothing is tuned on folds: a series departs from the
common slopes, and the level moves with time, only as far as the rows show.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from netgain.arrays import Floats, Ints, blocks
from netgain.learn.demand_series import Series
from netgain.learn.dense import Dense
from netgain.learn.task import Task

POWER = 1.5  # variance grows with this power of the mean: between counting noise and noise in proportion
PERIODS = 16
PASSES = 6
OWN_CELLS = 4_000_000  # bounds the memory for slopes by series; many series get fewer each
OVERSHOOT = 0.0
NU=2
PRIOR=0.02
TRANSIENT=1
DNU=1.0
DPRIOR=0.03


@dataclass(frozen=True)
class Design:
    """Features as columns: a constant, then `Dense` with each series label replaced by its size."""

    series: Series
    dense: Dense
    low: Floats
    high: Floats
    multiplies: bool
    unit: float

    def features(self, x: Floats) -> tuple[Ints, Floats]:
        series, sizes = self.series.read(x)
        x = x.copy()
        x[:, self.series.features] = np.log(sizes / self.unit + 1e-3) if self.multiplies else sizes
        return series, x

    def columns(self, features: Floats) -> Floats:
        return self.dense.transform(features).clip(self.low, self.high)


@dataclass(frozen=True)
class Regression:
    design: Design
    slopes: Floats  # series by columns; the last line serves a new series
    start: Floats
    ceiling: float

    def mean(self, x: Floats) -> Floats:
        series, features = self.design.features(x)
        linear = self.start[series]
        for rows in blocks(len(x), 16):
            linear[rows] += np.einsum("rc,rc->r", self.design.columns(features[rows]), self.slopes[series[rows]])
        return self.design.unit * (np.exp(linear.clip(-12, self.ceiling)) if self.design.multiplies else linear)


def regress(task: Task) -> tuple[Regression, Floats]:
    """The model, which forecasts at the latest level; and the training rows' means at the level of their day."""
    multiplies = bool(task.y.min() >= 0)
    unit = float(np.average(np.abs(task.y), weights=task.weight)) or 1.0
    found = Series.learn(task)
    design = Design(found, None, None, None, multiplies, unit)
    series, features = design.features(task.x)
    levels = tuple(0 if k in found.features else n for k, n in enumerate(task.levels))
    dense = Dense.learn(replace(task, x=features, levels=levels))
    order = np.argsort(series, kind="stable")
    columns = dense.transform(features[order])
    low, high = columns.min(axis=0), columns.max(axis=0)
    margin = OVERSHOOT * (high - low) + (low == high)
    design = replace(design, dense=dense, low=low - margin, high=high + margin)

    drift, drift_group = _drift(task)
    source = np.r_[dense.numbers, dense.gappy + len(levels), dense.categorical]
    group = np.unique(np.r_[-3, drift_group, source], return_inverse=True)[1]
    kind = np.r_[0, np.ones(len(drift_group), int), np.full(len(source), 2)]
    matrix = np.hstack([np.ones((len(order), 1), np.float32), drift[order], columns])
    y = task.y[order] / unit
    slopes, fitted = _fit(matrix, y, task.weight[order], series[order], group, kind, multiplies)
    model = Regression(design, slopes[:, 1 + drift.shape[1] :].copy(), slopes[:, 0].copy(), float(np.log(max(y.max(), 1) * 2)))
    return model, unit * fitted[np.argsort(order)]


def _drift(task: Task) -> tuple[Floats, Ints]:
    time = task.layout.time
    if time is None:
        return np.zeros((len(task.y), 0), np.float32), np.zeros(0, int)
    period = ((time - time.min()) / (np.ptp(time) or 1) * PERIODS).clip(max=PERIODS - 1).astype(int)[:, None]
    lasting, passing = period < np.arange(1, PERIODS), period == np.arange(PERIODS*TRANSIENT)
    return np.hstack([lasting, passing], dtype=np.float32), np.repeat([-2, -1], [PERIODS - 1, PERIODS*TRANSIENT])


def _fit(matrix, y, weight, series, group, kind, multiplies):
    rows, width = matrix.shape
    count = series[-1] + 1
    runs = [slice(*ends) for ends in pairwise(np.searchsorted(series, np.arange(count + 1)))]
    own = int(np.clip(OWN_CELLS // (count * width), 1, width)) if count > 1 else 0
    mean = (np.bincount(series, weight * y) / np.bincount(series, weight))[series]
    if multiplies:
        mean = mean + 1e-3
    linear = np.log(mean) if multiplies else mean
    common_var, own_var = np.where(kind == 0, 1e4, 0.01), np.where(kind == 0, 1, 0.01)[:own]
    used = 1.0
    for _ in range(PASSES):
        if multiplies:
            target, precision = linear + (y / mean - 1).clip(max=20), weight * mean ** (2 - POWER)
            noise = weight @ ((y - mean) ** 2 / (mean + 0.01*mean.mean()) ** POWER)
        else:
            target, precision, noise = y, weight, weight @ (y - mean) ** 2
        noise = noise / max(rows - used, 1) + 1e-6
        root = np.sqrt(precision / noise)
        gram, moment = np.zeros((width, width)), np.zeros(width)
        grams, moments = np.empty((count, own, width)), np.empty((count, own, 1))
        for k, run in enumerate(runs):
            part = matrix[run] * root[run, None]
            g, m = part.T @ part, part.T @ (target[run] * root[run])
            gram += g; moment += m
            grams[k], moments[k, :, 0] = g[:own], m[:own]
        for _ in range(2):
            own_cov = np.linalg.inv(grams[:, :, :own] + np.diag(1 / own_var))
            pull = own_cov @ grams
            flat = pull.reshape(-1, width)
            cov = np.linalg.inv(gram - grams.reshape(-1, width).T @ flat + np.diag(1 / common_var))
            common = cov @ (moment - flat.T @ moments.ravel())
            departure = (own_cov @ moments)[:, :, 0] - pull @ common
            sure = 1 - np.diag(cov) / common_var
            own_sure = (1 - np.diagonal(own_cov, axis1=1, axis2=2) / own_var).sum(axis=0)
            used = sure.sum() + own_sure.sum()
            common_var = np.where(kind == 0, 1e4, _variance(common**2, sure, group, kind, noise))
            own_var = _variance((departure**2).sum(axis=0), own_sure, group[:own], kind[:own], noise)
        slopes = np.tile(common, (count + 1, 1))
        slopes[:count, :own] += departure
        linear = np.concatenate([matrix[run] @ slopes[k] for k, run in enumerate(runs)])
        if multiplies:
            linear = linear.clip(-12, np.log(max(y.max(), 1) * 2))
        mean = np.exp(linear) if multiplies else linear
    return slopes, mean


def _variance(square, sure, group, kind, noise):
    nu = np.where(kind == 1, DNU, NU)
    prior = np.where(kind == 1, DPRIOR, PRIOR) ** 2
    return (np.bincount(group, square)[group] + nu * prior) / (np.bincount(group, sure.clip(0))[group] + nu)
