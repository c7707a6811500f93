"""Plain boosted trees for named outcomes, and the settings that suit them."""

from dataclasses import dataclass
from typing import Any

from netgain.arrays import Floats
from netgain.learn.base import Fit, TrainingData
from netgain.learn.classification.objectives import base_logits, probabilities
from netgain.learn.lightgbm_trees import Trees


@dataclass(frozen=True)
class Boosted:
    trees: Trees
    start: Floats

    def logits(self, x: Floats) -> Floats:
        return self.trees.predict(x) + self.start

    def predict(self, x: Floats) -> Floats:
        return probabilities(self.logits(x))


def boosted_lightgbm(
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
    settings = shape(data, rate, leaves, ridge, features)
    trees = Trees.grow(data, data.y, rounds, start, objective=objective, num_class=len(start), **settings)
    return Fit(Boosted(trees, start))


def fewest_rows(data: TrainingData, leaf_rows: int) -> dict[str, int]:
    """For a leaf and for a set of categories. Fixed floors would leave a small table with no split."""
    most = 1 + len(data.y) // 20
    return {"min_data_in_leaf": min(leaf_rows, most), "min_data_per_group": min(100, most)}


def shape(data: TrainingData, rate: float, leaves: int, ridge: float, features: float) -> dict[str, Any]:
    width = len(data.levels)
    return {
        "learning_rate": rate,
        "num_leaves": leaves,
        "feature_fraction": min(1, max(features, 5 / width)),  # a tree needs a few to find interactions
        **fewest_rows(data, 10),
        # A leaf of rare rows has almost no curvature. Without these two, its value runs away.
        "lambda_l2": ridge,
        "max_delta_step": 2,
    }
