"""The built-in learners for an outcome that is a quantity, by the names that users give."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from time import perf_counter

import numpy as np

from netgain.arrays import Floats
from netgain.decide.predictive_distribution import PredictiveDistribution, equal_mass_means
from netgain.learn.base import Fit, Learner, TrainingData
from netgain.learn.regression.blend import Blend, blend
from netgain.learn.regression.series import without_freaks
from netgain.learn.regression.trees import Grower, grow_boosted, grow_forest

BOTH_KINDS = (grow_boosted, grow_forest)
FIRST_ROWS = 5_000  # under a time budget, a fit of this many shows how many more there is time for


@dataclass(frozen=True)
class Unchanging:
    values: Floats

    def predict(self, x: Floats) -> Floats:
        return np.tile(self.values, (len(x), 1))


@dataclass(frozen=True)
class Distribution:
    mean: Blend
    spread: PredictiveDistribution

    def around(self, mean: Floats) -> Floats:
        """Held-out errors lend only their shape: their bias is drift that the final model has seen."""
        values = replace(self.spread, whole=False).values(mean)
        centre = values.mean(axis=1, keepdims=True)
        if self.spread.signed:
            values = values + (mean - centre)
        else:
            values = values * (np.maximum(mean, 0) / np.where(centre > 0, centre, 1))
        return np.rint(values) if self.spread.whole else values

    def predict(self, x: Floats) -> Floats:
        return self.around(self.mean.predict(x))


def constant(data: TrainingData) -> Fit:
    return Fit(Unchanging(equal_mass_means(data.y, data.weight)))


def mean_forecast(data: TrainingData) -> Fit:
    mean, rows, forecasts = blend(without_freaks(data), BOTH_KINDS)
    return Fit(mean, (rows, forecasts))


def distribution(data: TrainingData, growers: Sequence[Grower]) -> Fit:
    data = without_freaks(data)
    mean, rows, forecasts = blend(data, growers)
    if len(rows):
        spread = PredictiveDistribution.fit(forecasts, data.y[rows], data.weight[rows])
    else:  # one moment or one group: its own errors are a little small, but better than none
        spread = PredictiveDistribution.fit(mean.predict(data.x), data.y, data.weight)
    model = Distribution(mean, spread)
    return Fit(model, (rows, model.around(forecasts)))


def trees_alone(data: TrainingData, grow: Grower) -> Fit:
    return Fit(grow(data)) if data.levels else constant(data)


def on_affordable_rows(learn: Learner, data: TrainingData) -> Fit:
    """Learn from the rows that have weight; under a time budget, from as many of the latest as it allows."""
    queue = np.random.default_rng(data.seed).permutation(np.flatnonzero(data.weight))
    if data.splitter.time is not None:
        queue = queue[np.argsort(-data.splitter.time[queue], kind="stable")]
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
    "constant": constant,
    "mean-forecast": partial(on_affordable_rows, mean_forecast),
    "linear": partial(on_affordable_rows, partial(distribution, growers=())),
    "forest": partial(
        on_affordable_rows, partial(trees_alone, grow=partial(grow_forest, leaves=512, features=0.7))
    ),
    "lightgbm": partial(on_affordable_rows, partial(trees_alone, grow=grow_boosted)),
    "auto": partial(on_affordable_rows, partial(distribution, growers=BOTH_KINDS)),
}
