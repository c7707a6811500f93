"""Boosted trees, kept as LightGBM's own text."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from netgain.arrays import Floats
from netgain.errors import InputError
from netgain.learn.objective import base_logits, probabilities
from netgain.learn.task import Fit, Task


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
    threads: int = 1

    @classmethod
    def grow(
        cls, task: Task, label: Floats, rounds: int, start: Floats | None = None, **settings: Any
    ) -> "Trees":
        """Train on the task's rows with LightGBM's own `settings`. `start` is left out of the trees."""
        settings = {**repeatable(task), **settings}
        rows = lightgbm().Dataset(
            task.x,
            label,
            weight=task.weight,
            init_score=None if start is None else np.repeat(start, len(label)),
            categorical_feature=np.flatnonzero(task.levels).tolist(),
        )
        return cls(lightgbm().train(settings, rows, rounds).model_to_string(), task.threads)

    @cached_property
    def booster(self) -> Any:
        return lightgbm().Booster(model_str=self.text)

    def predict(self, x: Floats) -> Floats:
        """The trees' output before any link function: rows by outputs."""
        threads = self.threads if len(x) > 256 else 1  # waking threads takes longer than a few rows do
        raw = self.booster.predict(x, raw_score=True, num_threads=threads)
        return np.asarray(raw).reshape(len(x), self.booster.num_model_per_iteration())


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

    def predict(self, x: Floats) -> Floats:
        return probabilities(self.trees.predict(x) + self.start)


def boosted_lightgbm(task: Task, *, rounds: int = 100, leaves: int = 31, ridge: float = 10.0) -> Fit:
    start = base_logits(task.y, task.outcomes, task.weight)
    objective = "binary" if len(start) == 1 else "multiclass"
    settings = {"objective": objective, "num_class": len(start), "num_leaves": leaves, "lambda_l2": ridge}
    return Fit(Boosted(Trees.grow(task, task.y, rounds, start, max_delta_step=2, **settings), start))
