"""The built-in learners for named outcomes, by the names that users give."""

from netgain.learn.outcomes.auto import auto, money_lightgbm
from netgain.learn.outcomes.boosted import boosted_lightgbm
from netgain.learn.outcomes.forest import forest, tree
from netgain.learn.outcomes.linear import logistic, money_linear, naive_bayes
from netgain.learn.outcomes.xgb import boosted_xgboost, money_xgboost
from netgain.learn.task import Learner

LEARNERS: dict[str, Learner] = {
    "naive-bayes": naive_bayes,
    "logistic": logistic,
    "tree": tree,
    "forest": forest,
    "lightgbm": boosted_lightgbm,
    "xgboost": boosted_xgboost,
    "money-linear": money_linear,
    "money-lightgbm": money_lightgbm,
    "money-xgboost": money_xgboost,
    "auto": auto,
}
