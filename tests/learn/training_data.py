"""Small made-up training data for the learners of named outcomes."""

import numpy as np

from netgain.case.splits import Splitter
from netgain.learn.base import TrainingData


def make_data(x, y, outcomes=2, levels=None, weight=None, amount=None, time=None, groups=None, **more):
    """Action 0 loses the amount times the outcome's index; each later action costs more and loses less."""
    x, y = np.asarray(x, np.float32), np.asarray(y, np.intp)
    amount = np.full(len(y), 5.0) if amount is None else amount
    action, outcome = np.ogrid[:outcomes, :outcomes]
    gains = -action - amount[:, None, None] * np.maximum(outcome - action, 0)
    weight = np.ones(len(y)) if weight is None else weight
    splitter = Splitter(len(y), y, groups, time)
    return TrainingData(
        x, levels or (0,) * x.shape[1], y, outcomes, weight, splitter, **{"gains": gains, **more}
    )


def drawn(rows, logit=lambda x: 2 * x[:, 0] - 2, width=4, seed=0, **more):
    """Data with two outcomes, and each row's true probability."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, width))
    truth = 1 / (1 + np.exp(-logit(x)))
    return make_data(x, rng.random(rows) < truth, amount=rng.uniform(2, 12, rows), **more), truth


def earned(data, chances):
    actions = np.einsum("iak,ik->ia", data.gains, chances).argmax(axis=1)
    return data.gains[np.arange(len(data.y)), actions, data.y].sum()


def share_of_possible(data, truth, chances):
    """0 for the best single action, and 1 for knowing the true probabilities."""
    single = data.gains[np.arange(len(data.y)), :, data.y].sum(axis=0).max()
    return (earned(data, chances) - single) / (earned(data, np.c_[1 - truth, truth]) - single)
