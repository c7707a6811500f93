"""The built-in learners for named outcomes, by the names that users give."""

from netgain.learn.base import Learner
from netgain.learn.classification.auto import auto, money_lightgbm
from netgain.learn.classification.boosting import boosted_lightgbm
from netgain.learn.classification.forest import forest, tree
from netgain.learn.classification.linear import logistic, money_linear, naive_bayes
from netgain.learn.classification.xgboost_trees import boosted_xgboost, money_xgboost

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
