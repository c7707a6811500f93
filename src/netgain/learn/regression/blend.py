"""A regression of a quantity's mean, plus trees for what it misses, weighted as held-out rows bear out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from netgain.arrays import Floats, Ints
from netgain.learn.base import TrainingData
from netgain.learn.regression.linear import Regression, regress, without_clocks
from netgain.learn.regression.series import Series
from netgain.learn.regression.trees import Grower, TreeMean

FOLDS = 3
TRUST = 0.5  # the weight of all the trees together, until held-out rows say otherwise
DOUBT = 0.15  # the standard deviation of each weight around that


@dataclass(frozen=True)
class Blend:
    series: Series
    regression: Regression
    trees: tuple[TreeMean, ...]
    weights: Floats

    def parts(self, x: Floats) -> Floats:
        """The regression's mean, then a column for what each of `trees` would add to it."""
        series, x = self.series.read(x)
        mean = self.regression.mean(x, series)
        x, scatter = _with_column(x, mean), self.regression.scatter(mean)
        return np.column_stack([mean, *(scatter * each.predict(x)[:, 0] for each in self.trees)])

    def total(self, parts: Floats) -> Floats:
        mean: Floats = parts[:, :1] + (parts[:, 1:] * self.weights).sum(axis=1, keepdims=True)
        return np.maximum(mean, 0) if self.series.multiplies else mean

    def predict(self, x: Floats) -> Floats:
        return self.total(self.parts(x))


def blend(data: TrainingData, growers: Sequence[Grower]) -> tuple[Blend, Ints, Floats]:
    """The model of all rows; and the rows that inner folds held out, if any, with their forecasts."""
    model = _untried(data, growers)
    folds = [fold for fold in data.splitter.folds(FOLDS, data.seed) if len(fold.train)]
    if not folds:
        return model, np.empty(0, np.intp), np.empty((0, 1))
    rows = np.concatenate([fold.test for fold in folds])
    parts = np.vstack([_untried(data.take(train), growers).parts(data.x[test]) for train, test in folds])

    # Ridge regression of the held-out errors on what the trees add, drawn towards the untried weights.
    root = np.sqrt(data.weight[rows]) / model.regression.scatter(parts[:, 0].clip(0))
    added, error = parts[:, 1:] * root[:, None], (data.y[rows] - parts[:, 0]) * root
    firmness = (np.mean(error**2) + 1e-12) / DOUBT**2
    gram = added.T @ added + firmness * np.eye(len(growers))
    weights = np.linalg.solve(gram, added.T @ error + firmness * model.weights).clip(0, 1)
    model = replace(model, weights=weights)
    return model, rows, model.total(parts)


def _untried(data: TrainingData, growers: Sequence[Grower]) -> Blend:
    found = Series.learn(data)
    series, data = found.rename(data)
    data = without_clocks(data)
    regression, fitted = regress(data, series, found.multiplies)
    # In units of their own scatter, the errors of large and small series teach the same trees.
    errors = replace(
        data,
        x=_with_column(data.x, regression.mean(data.x, series)),
        levels=(*data.levels, 0),
        y=(data.y - fitted) / regression.scatter(fitted),
    )
    trees = tuple(grow(errors) for grow in growers)
    return Blend(found, regression, trees, np.full(len(trees), TRUST) / len(trees))


def _with_column(x: Floats, column: Floats) -> Floats:
    return np.hstack([x, column[:, None]], dtype=np.float32)
