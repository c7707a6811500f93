"""Boosted trees, kept as LightGBM's own text."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from netgain.arrays import THREADS, Floats
from netgain.errors import InputError
from netgain.learn.lookup import Lookup
from netgain.learn.outcomes.objective import base_logits, probabilities
from netgain.learn.task import Fit, Task

FEW_ROWS, MANY_ROWS = 32, 2_500


def lightgbm() -> Any:
    """The library, loaded on first use."""
    try:
        import lightgbm
    except OSError as error:
        raise InputError(
            "LightGBM can't load, most likely because the system's OpenMP library is missing. Install it "
            "with `brew install libomp` on macOS, `apt-get install libgomp1` on Debian and Ubuntu, or "
            f"`dnf install libgomp` on Fedora. The system said: {error}"
        ) from error
    return lightgbm


@dataclass(frozen=True)
class Trees:
    """A LightGBM model of any kind."""

    text: str

    @classmethod
    def grow(
        cls, task: Task, label: Floats, rounds: int, start: Floats | None = None, **settings: Any
    ) -> "Trees":
        """Train on the task's rows with LightGBM's own `settings`. `start` is left out of the trees."""
        settings = {**repeatable(task), **settings}
        rows = dataset(task, label, start, settings)
        return cls(lightgbm().train(settings, rows, rounds).model_to_string())

    @classmethod
    def summed(cls, parts: Sequence[tuple["Trees", float]]) -> "Trees":
        """One model whose output is the weighted sum of several, so that a prediction is a single call."""
        first = parts[0][0]
        head = re.sub(r"tree_sizes=.*\n", "", first.text[: first.text.index("Tree=0")])
        bodies = "".join(_scaled(trees.text, factor) for trees, factor in parts)
        numbers = count()
        bodies = re.sub(r"Tree=\d+", lambda _: f"Tree={next(numbers)}", bodies)
        return cls(f"{head}{bodies}end of trees\n\npandas_categorical:null\n")

    @cached_property
    def booster(self) -> Any:
        return lightgbm().Booster(model_str=self.text)

    @cached_property
    def lookup(self) -> Lookup | None:
        return Lookup.of(self.text)

    @cached_property
    def size(self) -> int:
        return self.text.count("\nTree=")

    @cached_property
    def _rows_seen(self) -> list[int]:
        return [0]

    def predict(self, x: Floats) -> Floats:
        """The trees' output before any link function: rows by outputs. Either way gives the same bits."""
        if len(x) >= FEW_ROWS:
            self._rows_seen[0] += len(x)
            # Building tables takes as long as walking many rows, but not as long as loading LightGBM.
            if (self._rows_seen[0] >= MANY_ROWS or "lightgbm" not in sys.modules) and self.lookup:
                return self.lookup.predict(x)
        threads = THREADS if len(x) > 256 else 1  # waking threads takes longer than a few rows do
        raw = self.booster.predict(x, raw_score=True, num_threads=threads)
        return np.asarray(raw).reshape(len(x), self.booster.num_model_per_iteration())


def _scaled(text: str, factor: float) -> str:
    def scale(line: re.Match[str]) -> str:
        return "leaf_value=" + " ".join(repr(float(leaf) * float(factor)) for leaf in line[1].split())

    return re.sub(r"leaf_value=(.*)", scale, text[text.index("Tree=0") : text.index("end of trees")])


def dataset(task: Task, label: Floats, start: Floats | None, settings: dict[str, Any]) -> Any:
    return lightgbm().Dataset(
        task.x,
        label,
        weight=task.weight,
        init_score=None if start is None else np.repeat(start, len(label)),
        categorical_feature=np.flatnonzero(task.levels).tolist(),
        params=settings,
    )


def repeatable(task: Task) -> dict[str, Any]:
    """LightGBM settings for silent training that gives the same trees for the same seed."""
    return {
        "seed": task.seed % 2**31,
        "num_threads": task.threads,
        "deterministic": True,
        "force_col_wise": True,  # otherwise it times both layouts and keeps the faster
        "feature_pre_filter": False,
        "verbosity": -1,
    }


@dataclass(frozen=True)
class Boosted:
    trees: Trees
    start: Floats

    def logits(self, x: Floats) -> Floats:
        return self.trees.predict(x) + self.start

    def predict(self, x: Floats) -> Floats:
        return probabilities(self.logits(x))


def boosted_lightgbm(
    task: Task,
    *,
    rounds: int = 100,
    rate: float = 0.1,
    leaves: int = 31,
    ridge: float = 10,
    features: float = 1,
) -> Fit:
    start = base_logits(task.y, task.outcomes, task.weight)
    objective = "binary" if len(start) == 1 else "multiclass"
    settings = shape(task, rate, leaves, ridge, features)
    trees = Trees.grow(task, task.y, rounds, start, objective=objective, num_class=len(start), **settings)
    return Fit(Boosted(trees, start))


def fewest_rows(task: Task, leaf_rows: int) -> dict[str, int]:
    """For a leaf and for a set of categories. Fixed floors would leave a small table with no split."""
    most = 1 + len(task.y) // 20
    return {"min_data_in_leaf": min(leaf_rows, most), "min_data_per_group": min(100, most)}


def shape(task: Task, rate: float, leaves: int, ridge: float, features: float) -> dict[str, Any]:
    width = len(task.levels)
    return {
        "learning_rate": rate,
        "num_leaves": leaves,
        "feature_fraction": min(1, max(features, 5 / width)),  # a tree needs a few to find interactions
        **fewest_rows(task, 10),
        # A leaf of rare rows has almost no curvature. Without these two, its value runs away.
        "lambda_l2": ridge,
        "max_delta_step": 2,
    }
