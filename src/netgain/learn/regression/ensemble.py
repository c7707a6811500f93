"""A regression of a quantity's mean, plus trees fitted to its residuals, stacked on held-out rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from netgain.arrays import Floats, Ints
from netgain.learn.base import TrainingData
from netgain.learn.lightgbm_trees import Trees
from netgain.learn.regression.linear import HierarchicalRegression, drop_trend_features, fit_regression
from netgain.learn.regression.seasons import YearlyCycle, find_yearly_features
from netgain.learn.regression.series import SeriesEncoder

MOST_ROWS_A_TREE = 30_000
FOLDS = 3
PRIOR_WEIGHT = 0.5  # the weight of all the trees together, until held-out rows say otherwise
PRIOR_STD = 0.15  # the standard deviation of each weight around that


@dataclass(frozen=True)
class TreeRegressor:
    trees: Trees
    start: float
    factor: float

    def predict(self, x: Floats) -> Floats:
        return self.start + self.factor * self.trees.predict(x)


TreeLearner = Callable[[TrainingData], TreeRegressor]


def fit_boosted(data: TrainingData) -> TreeRegressor:
    leaves = int(np.clip(len(data.y) ** 0.5 / 4, 4, 48))
    return fit_tree_regressor(
        data, 100, num_leaves=leaves, min_data_in_leaf=10, lambda_l2=10, feature_fraction=0.6
    )


def fit_forest(data: TrainingData, *, leaves: int = 128, features: float = 0.4) -> TreeRegressor:
    """A random forest. `features` is the share that each split may choose from."""
    rows = len(data.y)
    share = min(0.632, MOST_ROWS_A_TREE / rows) if rows > 1 else 1
    sampling = {"bagging_freq": 1, "bagging_fraction": share, "feature_fraction_bynode": features}
    sampling["feature_fraction"] = 0.999  # LightGBM's forest insists on sampling something, even from one row
    summed = fit_tree_regressor(data, 60, boosting="rf", num_leaves=leaves, min_data_in_leaf=3, **sampling)
    return replace(summed, factor=1 / summed.trees.size)


def fit_tree_regressor(data: TrainingData, rounds: int, **settings: Any) -> TreeRegressor:
    """The trees learn departures from the mean, since a forest that finds no split says 0."""
    start = float(np.average(data.y, weights=data.weight))
    # LightGBM's own floor of 100 rows to a category would hide a weekday in a year of days.
    settings |= {"min_data_per_group": 10, "max_cat_to_onehot": 12, "max_bin": 63}
    return TreeRegressor(Trees.fit(data, data.y - start, rounds, **settings), start, 1.0)


@dataclass(frozen=True)
class ResidualEnsemble:
    series: SeriesEncoder
    regression: HierarchicalRegression
    trees: tuple[TreeRegressor, ...]
    weights: Floats
    cycle: YearlyCycle | None = None

    def predict_parts(self, x: Floats) -> Floats:
        """The regression's mean, then a column for what each of `trees` would add to it."""
        series, x = self.series.transform(x)
        x = np.hstack([x, self.cycle.transform(x)]) if self.cycle else x
        mean = self.regression.mean(x, series)
        x, scatter = _append_column(x, mean), self.regression.error_scale(mean)
        return np.column_stack([mean, *(scatter * each.predict(x)[:, 0] for each in self.trees)])

    def combine(self, parts: Floats) -> Floats:
        mean: Floats = parts[:, :1] + (parts[:, 1:] * self.weights).sum(axis=1, keepdims=True)
        return np.maximum(mean, 0) if self.series.multiplies else mean

    def predict(self, x: Floats) -> Floats:
        return self.combine(self.predict_parts(x))


def fit_ensemble(
    data: TrainingData, tree_learners: Sequence[TreeLearner]
) -> tuple[ResidualEnsemble, Ints, Floats]:
    """The model of all rows; and the rows that inner folds held out, if any, with their forecasts."""
    model = _fit_with_prior_weights(data, tree_learners)
    folds = data.make_folds(FOLDS)
    if not folds:
        return model, np.empty(0, np.intp), np.empty((0, 1))
    rows = np.concatenate([fold.test for fold in folds])
    inner = (_fit_with_prior_weights(data.take(fold.train), tree_learners) for fold in folds)
    parts = np.vstack([each.predict_parts(data.x[f.test]) for each, f in zip(inner, folds, strict=True)])

    # Ridge regression of the held-out errors on what the trees add, shrunk towards the prior weights.
    root = np.sqrt(data.weight[rows]) / model.regression.error_scale(parts[:, 0].clip(0))
    added, error = parts[:, 1:] * root[:, None], (data.y[rows] - parts[:, 0]) * root
    prior_precision = (np.mean(error**2) + 1e-12) / PRIOR_STD**2
    gram = added.T @ added + prior_precision * np.eye(len(tree_learners))
    weights = np.linalg.solve(gram, added.T @ error + prior_precision * model.weights).clip(0, 1)
    model = replace(model, weights=weights)
    return model, rows, model.combine(parts)


def _fit_with_prior_weights(data: TrainingData, tree_learners: Sequence[TreeLearner]) -> ResidualEnsemble:
    found = SeriesEncoder.fit(data)
    series, data = found.transform_data(data)
    is_yearly = find_yearly_features(data)
    if cycle := YearlyCycle.fit(data):
        data = replace(data, x=np.hstack([data.x, cycle.transform(data.x)]), levels=(*data.levels, 0, 0))
    data = drop_trend_features(data)
    # The trees may still find a holiday by its day of the year, since what they learn from has no trend left.
    smooth = np.where(np.r_[is_yearly, False, False], np.float32(np.nan), data.x) if cycle else data.x
    regression, fitted = fit_regression(replace(data, x=smooth), series, found.multiplies)
    # In units of their own scatter, the errors of large and small series train the same trees.
    x = _append_column(data.x, regression.mean(data.x, series))
    y = (data.y - fitted) / regression.error_scale(fitted)
    errors = replace(data, x=x, levels=(*data.levels, 0), y=y)
    trees = tuple(fit_tree(errors) for fit_tree in tree_learners)
    return ResidualEnsemble(found, regression, trees, np.full(len(trees), PRIOR_WEIGHT) / len(trees), cycle)


def _append_column(x: Floats, column: Floats) -> Floats:
    return np.hstack([x, column[:, None]], dtype=np.float32)
