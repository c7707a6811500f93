"""The default learner."""

from netgain.learn.boosting import boosted_lightgbm
from netgain.learn.task import Fit, Task


def auto(task: Task) -> Fit:
    return boosted_lightgbm(task, leaves=8)
