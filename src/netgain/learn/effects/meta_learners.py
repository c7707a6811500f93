"""The S-learner and the T-learner (Künzel and others, 2019), which learn effects with any ordinary learner."""

import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from netgain.arrays import Floats, Ints
from netgain.learn.base import Fit, Learner, Model, TrainingData
from netgain.learn.effects.linear import fit_linear_effects, get_arms, mean_to_shares
from netgain.learn.estimator_parts import walk
from netgain.learn.sklearn_adapter import EstimatorLearner


@dataclass(frozen=True)
class SModel:
    """One model, whose last features flag each arm but the first."""

    model: Model
    arms: int
    outcomes: int

    def predict(self, x: Floats) -> Floats:
        tables = (_add_flags(x, np.full(len(x), arm), self.arms) for arm in range(self.arms))
        return _stack_arms([self.model.predict(table) for table in tables], self.outcomes)


@dataclass(frozen=True)
class TModel:
    models: tuple[Model, ...]  # one for each arm
    outcomes: int

    def predict(self, x: Floats) -> Floats:
        return _stack_arms([model.predict(x) for model in self.models], self.outcomes)


def s_learner(base: Learner) -> Learner:
    """Fits `base` once, with the arm among the features."""
    return partial(_fit_single, base)


def t_learner(base: Learner) -> Learner:
    """Fits `base` on each arm's rows. An arm that has none gets a fit on all rows."""
    return partial(_fit_separate, base)


def _fit_single(base: Learner, data: TrainingData) -> Fit:
    arm, arms = get_arms(data)
    if isinstance(base, EstimatorLearner):
        base = replace(base, estimator=_pass_through(base.estimator, _name_flags(arms)))
    x, levels = _add_flags(data.x, arm, arms), data.levels + (0,) * (arms - 1)
    return Fit(SModel(base(replace(_drop_arms(data), x=x, levels=levels)).model, arms, data.outcomes))


def _fit_separate(base: Learner, data: TrainingData) -> Fit:
    if not data.levels:  # only the arms' means can be learned, and most learners refuse such a table
        return fit_linear_effects(data)
    (arm, arms), plain = get_arms(data), _drop_arms(data)
    members = (np.flatnonzero((arm == each) & (data.weight > 0)) for each in range(arms))
    models = tuple(base(plain.take(rows) if len(rows) else plain).model for rows in members)
    return Fit(TModel(models, data.outcomes))


def _drop_arms(data: TrainingData) -> TrainingData:
    return replace(data, arm=None, propensities=None, gains=None, x_with_codes=None)


def _name_flags(arms: int) -> list[str]:
    return [f"netgain_arm_{arm}" for arm in range(1, arms)]


def _add_flags(x: Any, arm: Ints, arms: int) -> Any:
    flags = (arm[:, None] == np.arange(1, arms)).astype(np.float32)
    if isinstance(x, pl.DataFrame):
        return x.with_columns(map(pl.Series, _name_flags(arms), flags.T))
    return np.hstack([x, flags])


def _pass_through(estimator: Any, columns: list[str]) -> Any:
    """A copy in which each outermost ColumnTransformer keeps `columns`. It would drop any that it doesn't name."""
    estimator = copy.deepcopy(estimator)
    found = {id(part): part for part in walk(estimator) if hasattr(part, "transformers")}
    nested = {id(inner) for part in found.values() for inner in walk(part) if inner is not part}
    for key in found.keys() - nested:
        found[key].transformers = [*found[key].transformers, ("netgain_arm", "passthrough", columns)]
    return estimator


def _stack_arms(scores: list[Floats], outcomes: int) -> Floats:
    stacked = np.stack(scores, axis=1)
    return stacked if outcomes else mean_to_shares(stacked.mean(axis=2))
