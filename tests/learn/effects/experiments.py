"""Small made-up experiments for the learners of effects."""

import numpy as np

from netgain.case.splits import Splitter
from netgain.learn.base import TrainingData


def make_experiment(rows, means, propensities=None, is_number=False, seed=0):
    """The data, and the true mean outcome, rows by arms. `means` and `propensities` are functions of the features."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 3)).astype(np.float32)
    truth = means(x)
    chances = np.broadcast_to(propensities(x) if propensities else 1 / truth.shape[1], truth.shape)
    arm = (rng.random((rows, 1)) > chances.cumsum(axis=1)[:, :-1]).sum(axis=1)
    mean = truth[np.arange(rows), arm]
    y = rng.normal(mean, 0.4) if is_number else (rng.random(rows) < mean).astype(np.intp)
    data = TrainingData(
        x, (0, 0, 0), y, 0 if is_number else 2, np.ones(rows), Splitter(rows), arm=arm, propensities=chances
    )
    return data, truth
