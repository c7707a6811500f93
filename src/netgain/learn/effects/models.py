"""The built-in learners of treatment effects, by the names that users give."""

from netgain.learn.base import Fit, Learner, TrainingData
from netgain.learn.classification.trees import fit_lightgbm, limit_leaf_size
from netgain.learn.effects.auto import fit_auto
from netgain.learn.effects.linear import fit_linear_effects
from netgain.learn.effects.meta_learners import s_learner, t_learner
from netgain.learn.lightgbm_trees import Trees


def _fit_booster(data: TrainingData) -> Fit:
    """LightGBM, for named outcomes or for the mean of a number."""
    if data.outcomes:
        return fit_lightgbm(data)
    return Fit(Trees.fit(data, data.y, 100, None, lambda_l2=10, **limit_leaf_size(data, 20)))


LEARNERS: dict[str, Learner] = {
    "linear": fit_linear_effects,
    "s-learner": s_learner(_fit_booster),
    "t-learner": t_learner(_fit_booster),
    "auto": fit_auto,
}
