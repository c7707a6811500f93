"""The built-in learners for an outcome that is a quantity, by the names that users give."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from time import perf_counter

import numpy as np

from netgain.arrays import Floats, Ints
from netgain.decide.predictive_distribution import RUNS, PredictiveDistribution, average, slice_means
from netgain.learn.base import Fit, Learner, TrainingData
from netgain.learn.regression import ensemble
from netgain.learn.regression.ensemble import ResidualEnsemble, TreeLearner, fit_boosted, fit_forest
from netgain.learn.regression.relative import RelativeForecast, fit_relative
from netgain.learn.regression.series import winsorize

TREE_LEARNERS = (fit_boosted, fit_forest)
DEEP_FOREST = partial(fit_forest, leaves=512, features=0.7)
MOST_ROWS = 1_000_000  # the latest; it bounds memory
FIRST_ROWS = 5_000  # under a time budget, a fit of this many shows how many more there is time for


@dataclass(frozen=True)
class ConstantForecast:
    values: Floats

    def predict(self, x: Floats) -> Floats:
        return np.tile(self.values, (len(x), 1))


@dataclass(frozen=True)
class DistributionForecast:
    mean: ResidualEnsemble | RelativeForecast
    errors: PredictiveDistribution = field(metadata={"key": "spread"})

    def distribute(self, mean: Floats) -> Floats:
        """Likely values around `mean`. Held-out errors lend only their shape: their bias is past drift."""
        values = replace(self.errors, whole=False).values(mean)
        centre = average(values)[:, None]
        if self.errors.signed:
            values = values + (mean - centre)
        else:
            values = values * (np.maximum(mean, 0) / np.where(centre > 0, centre, 1))
        return np.rint(values) if self.errors.whole else values

    def predict(self, x: Floats) -> Floats:
        return self.distribute(self.mean.predict(x))


def fit_constant(data: TrainingData) -> Fit:
    return Fit(ConstantForecast(slice_means(data.y, data.weight)))


def fit_mean(data: TrainingData) -> Fit:
    mean, rows, forecasts = _fit_mean_model(_cap_outliers(data), TREE_LEARNERS)
    return Fit(mean, (rows, forecasts))


def fit_distribution(data: TrainingData, tree_learners: Sequence[TreeLearner]) -> Fit:
    data = _cap_outliers(data)
    mean, rows, forecasts = _fit_mean_model(data, tree_learners)
    if len(rows):
        forecasts = forecasts * _find_drift(data.take(rows), forecasts[:, 0])
        errors = PredictiveDistribution.fit(forecasts, data.y[rows], data.weight[rows])
    else:  # one timestamp or one group: its own errors are a little small, but better than none
        errors = PredictiveDistribution.fit(mean.predict(data.x), data.y, data.weight)
    model = DistributionForecast(mean, errors)
    return Fit(model, (rows, model.distribute(forecasts)))


def _find_drift(held_out: TrainingData, forecast: Floats) -> float:
    """The usual ratio of outcome to forecast, over spans of time. A trend sways it, which says nothing of the next."""
    if (time := held_out.splitter.time) is None or held_out.y.min() < 0:
        return 1.0
    spans = np.array_split(np.argsort(time, kind="stable"), RUNS)
    seen, expected = np.array([held_out.weight[at] @ np.c_[held_out.y[at], forecast[at]] for at in spans]).T
    return float(np.median(seen / expected)) if min(seen.min(), expected.min()) > 0 else 1.0


def _cap_outliers(data: TrainingData) -> TrainingData:
    return winsorize(data) if data.level is None else data  # `fit_relative` caps them against the level


def _fit_mean_model(
    data: TrainingData, tree_learners: Sequence[TreeLearner]
) -> tuple[ResidualEnsemble | RelativeForecast, Ints, Floats]:
    if data.level is None:
        return ensemble.fit_ensemble(data, tree_learners)
    return fit_relative(data, has_trees=bool(tree_learners))


def fit_trees(data: TrainingData, learn: TreeLearner) -> Fit:
    return Fit(learn(data)) if data.levels else fit_constant(data)


def fit_within_budget(learn: Learner, data: TrainingData) -> Fit:
    """Learn from the rows that have weight; under a time budget, from as many of the latest as it allows."""
    is_usable = data.weight > 0
    if data.level is not None:
        is_usable &= ~np.isnan(data.x[:, data.level])
        if not is_usable.any():  # no row has a past
            is_usable, data = data.weight > 0, replace(data, level=None)
    queue = np.random.default_rng(data.seed).permutation(np.flatnonzero(is_usable))
    if data.splitter.time is not None:
        queue = queue[np.argsort(-data.splitter.time[queue], kind="stable")]
    queue = queue[:MOST_ROWS]
    size = len(queue) if data.time_budget is None else FIRST_ROWS
    deadline = perf_counter() + (data.time_budget or 0)
    while True:
        rows, start = np.sort(queue[:size]), perf_counter()
        fit = learn(data.take(rows))
        end = perf_counter()
        affordable = int(0.8 * size * (deadline - end) / (end - start))
        if size >= len(queue) or affordable < min(1.5 * size, len(queue)):
            return fit if fit.held_out is None else Fit(fit.model, (rows[fit.held_out[0]], fit.held_out[1]))
        size = len(queue) if affordable >= len(queue) else min(affordable, 8 * size)


LEARNERS: dict[str, Learner] = {
    "constant": fit_constant,
    "mean-forecast": partial(fit_within_budget, fit_mean),
    "linear": partial(fit_within_budget, partial(fit_distribution, tree_learners=())),
    "forest": partial(fit_within_budget, partial(fit_trees, learn=DEEP_FOREST)),
    "lightgbm": partial(fit_within_budget, partial(fit_trees, learn=fit_boosted)),
    "auto": partial(fit_within_budget, partial(fit_distribution, tree_learners=TREE_LEARNERS)),
}
