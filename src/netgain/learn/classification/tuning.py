"""A search for a learner's settings, judged in inner folds by the money that they earn."""

import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from netgain.arrays import Floats
from netgain.learn.base import Learner, TrainingData
from netgain.learn.classification.bagging import thinned
from netgain.learn.classification.models import LEARNERS
from netgain.learn.classification.objectives import as_logits, log_loss, regrets, smoothed_regret

Measure = Callable[[TrainingData, Floats], float]  # of probabilities for the task's rows; less is better
Settings = dict[str, Any]

TRIALS, FOLDS = 12, 3
SHARPNESS = 4.0

_RIDGE = {"ridge": [0.1, 1, 3, 10, 30, 100, 1000]}
_BOOSTING = {"ridge": [1, 10, 100], "features": [0.3, 0.6, 1]}
_PLAIN = {**_BOOSTING, "rate": [0.03, 0.06, 0.1], "rounds": [50, 100, 200]}
_MONEY = {**_BOOSTING, "rate": [0.1, 0.2, 0.4]}
SPACES: dict[str, dict[str, Any]] = {
    "naive-bayes": {"smoothing": [0.1, 1, 10, 100]},
    "logistic": _RIDGE,
    "tree": {"leaves": [4, 8, 16, 32, 128], "leaf_rows": [5, 20, 100]},
    "forest": {"leaves": [32, 256], "leaf_rows": [2, 5, 20, 50], "features": [None, 0.5]},
    "lightgbm": {**_PLAIN, "leaves": [4, 8, 16, 31, 63]},
    "xgboost": {**_PLAIN, "depth": [2, 3, 4, 6, 8]},
    "money-linear": _RIDGE,
    "money-lightgbm": {**_MONEY, "leaves": [4, 8, 16, 31]},
    "money-xgboost": {**_MONEY, "depth": [2, 3, 4, 6]},
}


def smoothed_money(data: TrainingData, chances: Floats, sharpness: float = SHARPNESS) -> float:
    """Gain forgone, where a row near its break-even counts partly for each action."""
    assert data.gains is not None
    logits = as_logits(np.log(chances))
    return float(data.weight @ smoothed_regret(logits, data.y, regrets(data.gains), sharpness).value)


def surprise(data: TrainingData, chances: Floats) -> float:
    return float(data.weight @ log_loss(as_logits(np.log(chances)), data.y).value)


def tune(name: str, data: TrainingData) -> tuple[Learner, Settings]:
    """The named learner with the settings of least held-out loss fixed, and those settings."""
    deadline = time.monotonic() + (math.inf if data.time_budget is None else data.time_budget)
    _, data = thinned(data)
    measure: Measure = surprise if data.gains is None else smoothed_money
    tried = []
    for settings in trials(name, data.seed):
        learner = partial(LEARNERS[name], **settings)
        tried.append((sum(measure(*judged) for judged in out_of_fold(learner, data)), settings))
        if time.monotonic() > deadline:
            break
    _, best = min(tried, key=lambda trial: trial[0])
    return partial(LEARNERS[name], **best), best


def trials(name: str, seed: int) -> list[Settings]:
    """The learner's defaults first, so that they win a tie, then a random sample of its space."""
    from sklearn.model_selection import ParameterGrid, ParameterSampler

    space, defaults = SPACES[name], dict(LEARNERS[name].__kwdefaults__ or {})
    sample = ParameterSampler(space, min(TRIALS, len(ParameterGrid(space))), random_state=seed % 2**32)
    return [defaults, *(settings for settings in sample if settings != defaults)]


def out_of_fold(learner: Learner, data: TrainingData) -> list[tuple[TrainingData, Floats]]:
    """Each inner fold's test rows, and their probabilities."""
    folds = [fold for fold in data.splitter.folds(FOLDS, data.seed) if len(fold.train)]
    return [(data.take(test), learner(data.take(train)).model.predict(data.x[test])) for train, test in folds]
