"""The built-in learners for named outcomes, by the names that users give."""

from netgain.learn.base import Learner
from netgain.learn.classification.auto import fit_auto, fit_money_lightgbm
from netgain.learn.classification.linear import fit_logistic, fit_money_linear, fit_naive_bayes
from netgain.learn.classification.trees import fit_forest, fit_lightgbm, fit_tree
from netgain.learn.classification.xgboost_trees import fit_money_xgboost, fit_xgboost

LEARNERS: dict[str, Learner] = {
    "naive-bayes": fit_naive_bayes,
    "logistic": fit_logistic,
    "tree": fit_tree,
    "forest": fit_forest,
    "lightgbm": fit_lightgbm,
    "xgboost": fit_xgboost,
    "money-linear": fit_money_linear,
    "money-lightgbm": fit_money_lightgbm,
    "money-xgboost": fit_money_xgboost,
    "auto": fit_auto,
}
