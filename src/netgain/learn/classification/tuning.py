"""Random search for a learner's settings, cross-validated in inner folds by the money that they earn."""

import math
import time
from functools import partial
from typing import Any

import numpy as np

from netgain.arrays import Floats
from netgain.learn.base import Learner, TrainingData
from netgain.learn.classification.bagging import downsample_majority
from netgain.learn.classification.losses import log_loss, regrets, smoothed_regret, to_logits
from netgain.learn.classification.models import LEARNERS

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


def sum_smoothed_regret(data: TrainingData, proba: Floats, sharpness: float = SHARPNESS) -> float:
    """Gain forgone, where a row near its break-even counts partly for each action."""
    assert data.gains is not None
    logits = to_logits(np.log(proba))
    return float(data.weight @ smoothed_regret(logits, data.y, regrets(data.gains), sharpness).value)


def sum_log_loss(data: TrainingData, proba: Floats) -> float:
    return float(data.weight @ log_loss(to_logits(np.log(proba)), data.y).value)


def tune(name: str, data: TrainingData) -> tuple[Learner, Settings]:
    """The named learner with the settings of least held-out loss fixed, and those settings."""
    deadline = time.monotonic() + (math.inf if data.time_budget is None else data.time_budget)
    _, data = downsample_majority(data)
    measure = sum_log_loss if data.gains is None else sum_smoothed_regret
    tried = []
    for settings in sample_settings(name, data.seed):
        learner = partial(LEARNERS[name], **settings)
        tried.append((sum(measure(*fold) for fold in predict_out_of_fold(learner, data)), settings))
        if time.monotonic() > deadline:
            break
    _, best = min(tried, key=lambda trial: trial[0])
    return partial(LEARNERS[name], **best), best


def sample_settings(name: str, seed: int) -> list[Settings]:
    """The learner's defaults first, so that they win a tie, then a random sample of its space."""
    from sklearn.model_selection import ParameterGrid, ParameterSampler

    space, defaults = SPACES[name], dict(LEARNERS[name].__kwdefaults__ or {})
    sample = ParameterSampler(space, min(TRIALS, len(ParameterGrid(space))), random_state=seed % 2**32)
    return [defaults, *(settings for settings in sample if settings != defaults)]


def predict_out_of_fold(learner: Learner, data: TrainingData) -> list[tuple[TrainingData, Floats]]:
    """Each inner fold's test rows, and their probabilities."""
    folds = data.make_folds(FOLDS)
    return [(data.take(test), learner(data.take(train)).model.predict(data.x[test])) for train, test in folds]
