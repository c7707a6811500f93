"""A decision tree and a random forest, whose leaves hold the share of an outcome."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from netgain.arrays import Floats
from netgain.learn.base import Fit, TrainingData
from netgain.learn.classification.boosting import fewest_rows
from netgain.learn.classification.objectives import base_rates
from netgain.learn.lightgbm_trees import Trees

IN_A_BOOTSTRAP = 0.632  # the share of distinct rows
MOST_ROWS_A_TREE = 50_000


@dataclass(frozen=True)
class Shares:
    """Regression trees for each outcome. With two outcomes, the first is what the second leaves."""

    trees: tuple[Trees, ...]  # of departures from the base rates, since a forest that finds no split says 0
    rates: Floats

    def predict(self, x: Floats) -> Floats:
        moves = np.hstack([each.predict(x) / each.size for each in self.trees])
        if len(self.trees) == 1:
            moves = np.hstack([-moves, moves])
        shares = np.maximum(self.rates + moves, self.rates / 100)  # a pure leaf doesn't rule an outcome out
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def tree(data: TrainingData, *, leaves: int = 32, leaf_rows: int = 20) -> Fit:
    return _shares(data, 1, leaf_rows, num_leaves=leaves, learning_rate=1)


def forest(
    data: TrainingData, *, leaves: int = 256, leaf_rows: int = 5, features: float | None = None
) -> Fit:
    """`features` is the share that each split may choose from; by default, the square root of their count."""
    rows, width = data.x.shape
    if rows == 1:
        return tree(data)  # a share of one row is no row, which LightGBM refuses
    return _shares(
        data,
        100,
        leaf_rows,
        boosting="rf",
        num_leaves=leaves,
        bagging_freq=1,
        bagging_fraction=min(IN_A_BOOTSTRAP, MOST_ROWS_A_TREE / rows),
        feature_fraction_bynode=features or width**-0.5,
        max_bin=127,
    )


def _shares(data: TrainingData, count: int, leaf_rows: int, **settings: Any) -> Fit:
    rates = base_rates(data.y, data.outcomes, data.weight)
    settings |= fewest_rows(data, leaf_rows)
    outcomes = range(data.outcomes == 2, data.outcomes)
    trees = tuple(Trees.grow(data, (data.y == k) - rates[k], count, **settings) for k in outcomes)
    return Fit(Shares(trees, rates))
