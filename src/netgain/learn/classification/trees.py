"""LightGBM classifiers: gradient boosting, a decision tree and a random forest."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from netgain.arrays import Floats
from netgain.learn.base import Fit, TrainingData
from netgain.learn.classification.losses import base_logits, base_rates, softmax
from netgain.learn.lightgbm_trees import Trees

IN_A_BOOTSTRAP = 0.632  # the share of distinct rows
MOST_ROWS_A_TREE = 50_000


@dataclass(frozen=True)
class BoostedClassifier:
    trees: Trees
    start: Floats

    def logits(self, x: Floats) -> Floats:
        return self.trees.predict(x) + self.start

    def predict(self, x: Floats) -> Floats:
        return softmax(self.logits(x))


def fit_lightgbm(
    data: TrainingData,
    *,
    rounds: int = 100,
    rate: float = 0.1,
    leaves: int = 31,
    ridge: float = 10,
    features: float = 1,
) -> Fit:
    start = base_logits(data.y, data.outcomes, data.weight)
    objective = "binary" if len(start) == 1 else "multiclass"
    settings = TreeSettings(rate, leaves, ridge, features).for_lightgbm(data)
    trees = Trees.fit(data, data.y, rounds, start, objective=objective, num_class=len(start), **settings)
    return Fit(BoostedClassifier(trees, start))


def limit_leaf_size(data: TrainingData, leaf_rows: int) -> dict[str, int]:
    """The fewest rows in a leaf and in a set of categories. Fixed floors would leave a small table with no split."""
    most = 1 + len(data.y) // 20
    return {"min_data_in_leaf": min(leaf_rows, most), "min_data_per_group": min(100, most)}


class TreeSettings(NamedTuple):
    rate: float
    leaves: int
    ridge: float
    features: float  # the share that each tree may use
    extra_trees: bool = False

    def for_lightgbm(self, data: TrainingData) -> dict[str, Any]:
        usable = int((~np.isnan(data.x[:: 1 + len(data.x) // 1_000]).all(axis=0)).sum()) or 1
        return {
            "learning_rate": self.rate,
            "num_leaves": self.leaves,
            "feature_fraction": min(1, max(self.features, 5 / usable)),  # interactions need a few
            "extra_trees": self.extra_trees,
            **limit_leaf_size(data, 10),
            # A leaf of rare rows has almost no hessian. Without these two, its value runs away.
            "lambda_l2": self.ridge,
            "max_delta_step": 2,
        }


@dataclass(frozen=True)
class ForestClassifier:
    """Regression trees for each outcome. With two outcomes, the first is what the second leaves."""

    trees: tuple[Trees, ...]  # of departures from the base rates, since a forest that finds no split says 0
    rates: Floats

    def predict(self, x: Floats) -> Floats:
        margins = np.hstack([each.predict(x) / each.size for each in self.trees])
        if len(self.trees) == 1:
            margins = np.hstack([-margins, margins])
        shares = np.maximum(self.rates + margins, self.rates / 100)  # a pure leaf doesn't rule an outcome out
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def fit_tree(data: TrainingData, *, leaves: int = 32, leaf_rows: int = 20) -> Fit:
    return _fit_forest(data, 1, leaf_rows, num_leaves=leaves, learning_rate=1)


def fit_forest(
    data: TrainingData, *, leaves: int = 256, leaf_rows: int = 5, features: float | None = None
) -> Fit:
    """`features` is the share that each split may choose from; by default, the square root of their count."""
    rows, width = data.x.shape
    if rows == 1:
        return fit_tree(data)  # a share of one row is no row, which LightGBM refuses
    share = min(IN_A_BOOTSTRAP, MOST_ROWS_A_TREE / rows)
    sampling = {"bagging_freq": 1, "bagging_fraction": share}
    sampling["feature_fraction_bynode"] = features or width**-0.5
    return _fit_forest(data, 100, leaf_rows, boosting="rf", num_leaves=leaves, max_bin=127, **sampling)


def _fit_forest(data: TrainingData, count: int, leaf_rows: int, **settings: Any) -> Fit:
    rates = base_rates(data.y, data.outcomes, data.weight)
    settings |= limit_leaf_size(data, leaf_rows)
    outcomes = range(data.outcomes == 2, data.outcomes)
    trees = tuple(Trees.fit(data, (data.y == k) - rates[k], count, **settings) for k in outcomes)
    return Fit(ForestClassifier(trees, rates))
