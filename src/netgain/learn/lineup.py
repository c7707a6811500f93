"""The built-in learners for named outcomes, by the names that users give."""

from netgain.learn.auto import auto, money_lightgbm
from netgain.learn.boosting import boosted_lightgbm
from netgain.learn.forest import forest, tree
from netgain.learn.linear import logistic, money_linear, naive_bayes
from netgain.learn.task import Learner
from netgain.learn.xgb import boosted_xgboost, money_xgboost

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
