"""Trees that learn the mean of a quantity."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from netgain.arrays import Floats
from netgain.learn.base import TrainingData
from netgain.learn.lightgbm_trees import Trees

MOST_ROWS_A_TREE = 30_000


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
    return _fit(data, 100, num_leaves=leaves, min_data_in_leaf=10, lambda_l2=10, feature_fraction=0.6)


def fit_forest(data: TrainingData, *, leaves: int = 128, features: float = 0.4) -> TreeRegressor:
    """A random forest. `features` is the share that each split may choose from."""
    rows = len(data.y)
    summed = _fit(
        data,
        60,
        boosting="rf",
        num_leaves=leaves,
        min_data_in_leaf=3,
        bagging_freq=1,
        bagging_fraction=min(0.632, MOST_ROWS_A_TREE / rows) if rows > 1 else 1,
        feature_fraction=0.999,  # LightGBM's forest insists on sampling something, even from a single row
        feature_fraction_bynode=features,
    )
    return replace(summed, factor=1 / summed.trees.size)


def _fit(data: TrainingData, rounds: int, **settings: Any) -> TreeRegressor:
    """The trees learn departures from the mean, since a forest that finds no split says 0."""
    start = float(np.average(data.y, weights=data.weight))
    # LightGBM's own floor of 100 rows to a category would hide a weekday in a year of days.
    settings |= {"min_data_per_group": 10, "max_cat_to_onehot": 12, "max_bin": 63}
    return TreeRegressor(Trees.fit(data, data.y - start, rounds, **settings), start, 1.0)
