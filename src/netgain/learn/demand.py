"""Learners for an outcome that is a quantity."""

from dataclasses import dataclass

import numpy as np

from netgain.arrays import Floats
from netgain.decide.spread import equally_likely
from netgain.learn.demand_linear import Regression, regress
from netgain.learn.task import Fit, Learner, Task


@dataclass(frozen=True)
class Unchanging:
    values: Floats

    def predict(self, x: Floats) -> Floats:
        return np.tile(self.values, (len(x), 1))


@dataclass(frozen=True)
class Mean:
    regression: Regression

    def predict(self, x: Floats) -> Floats:
        return self.regression.mean(x)[:, None]


def constant(task: Task) -> Fit:
    return Fit(Unchanging(equally_likely(task.y, task.weight)))


def linear(task: Task) -> Fit:
    return Fit(Mean(regress(task)[0]))


LEARNERS: dict[str, Learner] = {"constant": constant, "mean-forecast": linear, "linear": linear, "auto": linear}
