"""A quantity's mean as a multiple of its series' recent level, so that one model serves series of every size."""

from dataclasses import dataclass, replace

import numpy as np

from netgain.arrays import Floats, Ints
from netgain.learn.base import TrainingData
from netgain.learn.regression.ensemble import FOLDS, TreeRegressor, fit_tree_regressor
from netgain.learn.regression.linear import HierarchicalRegression, drop_trend_features, fit_regression
from netgain.learn.regression.seasons import drop_unproven_seasons

REGRESSION_ROWS, TREE_ROWS = 40_000, 500_000  # more would hardly move either
INNER_ROWS = 10_000  # for the fits that only show the size of errors
OUTLIER_FACTOR = 3  # times the multiple that one row in 200 exceeds
SETTINGS = {"num_leaves": 24, "learning_rate": 0.07, "extra_trees": True, "feature_fraction": 0.5}


@dataclass(frozen=True)
class RelativeForecast:
    level: int  # the feature that holds it
    regression: HierarchicalRegression
    trees: TreeRegressor | None

    def predict(self, x: Floats) -> Floats:
        multiple = self.regression.mean(x, np.zeros(len(x), np.intp))
        if self.trees:
            other = self.trees.predict(x)[:, 0]
            # The geometric mean is nothing where either is, as on a closed day.
            is_signed = self.regression.ceiling is None
            multiple = (multiple + other) / 2 if is_signed else np.sqrt(multiple * other.clip(0))
        return (multiple * np.nan_to_num(x[:, self.level]))[:, None]


def fit_relative(data: TrainingData, *, has_trees: bool) -> tuple[RelativeForecast, Ints, Floats]:
    """The model of all rows; and rows that inner folds held out, with their forecasts."""
    rng = np.random.default_rng(data.seed)

    def sample(rows: Ints, most: int) -> Ints:
        return rows if len(rows) <= most else np.sort(rng.choice(rows, most, replace=False))

    def fit(rows: Ints) -> RelativeForecast:
        own = drop_unproven_seasons(drop_trend_features(data.take(rows)))
        assert data.level is not None
        level = data.x[rows, data.level].astype(float)
        multiple = own.y / level
        most = OUTLIER_FACTOR * np.quantile(np.abs(multiple[own.y != 0]), 0.995) if own.y.any() else 0
        # The weights suit a variance that grows as the mean to the power 1.5, as the regression assumes.
        weight = own.weight * np.sqrt(level)
        own = replace(own, y=multiple.clip(-most, most), weight=weight / weight.mean())
        some = own.take(sample(np.arange(len(rows)), REGRESSION_ROWS))
        some = replace(some, splitter=replace(some.splitter, time=None))  # the level needs no drift
        multiplies = bool(own.y.sum() > 0.95 * np.abs(own.y).sum())
        regression = fit_regression(some, np.zeros(len(some.y), np.intp), multiplies)[0]
        trees = fit_tree_regressor(own, 100, **SETTINGS) if has_trees else None
        return RelativeForecast(data.level, regression, trees)

    model = fit(sample(np.arange(len(data.y)), TREE_ROWS))
    folds = data.make_folds(FOLDS)
    tests = [sample(fold.test, INNER_ROWS) for fold in folds]
    found = [fit(sample(f.train, INNER_ROWS)).predict(data.x[t]) for f, t in zip(folds, tests, strict=True)]
    return model, np.concatenate([np.empty(0, np.intp), *tests]), np.vstack([np.empty((0, 1)), *found])
