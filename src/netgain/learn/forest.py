"""A decision tree and a random forest, whose leaves hold the share of an outcome."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from netgain.arrays import Floats
from netgain.learn.boosting import Trees
from netgain.learn.objective import base_rates
from netgain.learn.task import Fit, Task

MOST_ROWS_A_TREE = 50_000


@dataclass(frozen=True)
class Shares:
    """Regression trees for each outcome. With two outcomes, the first is what the second leaves."""

    trees: tuple[Trees, ...]
    prior: Floats  # a trace of the base rates, since a pure leaf doesn't make an outcome impossible

    def predict(self, x: Floats) -> Floats:
        shares = np.hstack([each.predict(x) / each.booster.num_trees() for each in self.trees]).clip(0, 1)
        if len(self.trees) == 1:
            shares = np.hstack([1 - shares, shares])
        shares += self.prior
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def tree(task: Task, *, leaves: int = 32, leaf_rows: int = 20) -> Fit:
    return _shares(task, 1, num_leaves=leaves, min_data_in_leaf=leaf_rows, learning_rate=1)


def forest(task: Task, *, leaves: int = 256, leaf_rows: int = 5, features: float | None = None) -> Fit:
    """`features` is the share that each split may choose from; by default, the square root of their count."""
    rows, width = task.x.shape
    return _shares(
        task,
        100,
        boosting="rf",
        num_leaves=leaves,
        min_data_in_leaf=leaf_rows,
        bagging_freq=1,
        bagging_fraction=min(0.632, MOST_ROWS_A_TREE / rows),  # as many distinct rows as a bootstrap has
        feature_fraction_bynode=features or width**-0.5,
        max_bin=127,
    )


def _shares(task: Task, count: int, **settings: Any) -> Fit:
    outcomes = range(task.outcomes == 2, task.outcomes)
    trees = tuple(Trees.grow(task, (task.y == k).astype(np.float32), count, **settings) for k in outcomes)
    return Fit(Shares(trees, base_rates(task.y, task.outcomes, task.weight) / 1000))
