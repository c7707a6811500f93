"""Learners for an outcome that is a quantity."""

from dataclasses import dataclass

import numpy as np

from netgain.arrays import Floats
from netgain.decide.spread import equally_likely
from netgain.learn.task import Fit, Learner, Task


@dataclass(frozen=True)
class Unchanging:
    values: Floats

    def predict(self, x: Floats) -> Floats:
        return np.tile(self.values, (len(x), 1))


def constant(task: Task) -> Fit:
    return Fit(Unchanging(equally_likely(task.y, task.weight)))


LEARNERS: dict[str, Learner] = {"constant": constant}
