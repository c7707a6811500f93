"""The built-in learners for named outcomes, by the names that users give."""

from netgain.learn.auto import auto
from netgain.learn.boosting import boosted_lightgbm
from netgain.learn.forest import forest, tree
from netgain.learn.linear import logistic, naive_bayes
from netgain.learn.task import Learner

LEARNERS: dict[str, Learner] = {
    "naive-bayes": naive_bayes,
    "logistic": logistic,
    "tree": tree,
    "forest": forest,
    "lightgbm": boosted_lightgbm,
    "auto": auto,
}
