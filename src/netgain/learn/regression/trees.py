"""Trees that learn the mean of a quantity."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from netgain.arrays import Floats
from netgain.learn.base import TrainingData
from netgain.learn.lightgbm_trees import Trees

MOST_ROWS_A_TREE = 30_000


@dataclass(frozen=True)
class TreeMean:
    trees: Trees
    start: float
    factor: float

    def predict(self, x: Floats) -> Floats:
        return self.start + self.factor * self.trees.predict(x)


Grower = Callable[[TrainingData], TreeMean]


def grow_boosted(data: TrainingData) -> TreeMean:
    leaves = int(np.clip(len(data.y) ** 0.5 / 4, 4, 48))
    trees, start = _grow(
        data, 100, num_leaves=leaves, min_data_in_leaf=10, lambda_l2=10, feature_fraction=0.6
    )
    return TreeMean(trees, start, 1.0)


def grow_forest(data: TrainingData, *, leaves: int = 128, features: float = 0.4) -> TreeMean:
    """`features` is the share that each split may choose from."""
    rows = len(data.y)
    trees, start = _grow(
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
    return TreeMean(trees, start, 1 / trees.size)


def _grow(data: TrainingData, rounds: int, **settings: Any) -> tuple[Trees, float]:
    """Trees of the departures from the mean, and that mean: a forest that finds no split says 0."""
    start = float(np.average(data.y, weights=data.weight))
    # LightGBM's own floor of 100 rows to a category would hide a weekday in a year of days.
    settings |= {"min_data_per_group": 10, "max_cat_to_onehot": 12, "max_bin": 63}
    return Trees.grow(data, data.y - start, rounds, **settings), start
