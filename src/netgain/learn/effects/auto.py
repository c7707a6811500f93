"""The default learner of effects: a blend of three estimates, kept only if held-out rows show that effects differ.

The outcome is first forecast without regard to the arm. What that leaves is regressed on the arm by the R-loss (Nie
and Wager, 2021), with a sparse additive model and with small trees. The third estimate is the GLM's.
"""

import math
import time
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from netgain.arrays import Floats
from netgain.case.splits import Fold
from netgain.learn.base import Fit, Learner, Model, TrainingData
from netgain.learn.effects.additive import fit_additive
from netgain.learn.effects.linear import fit_linear_effects, get_arms
from netgain.learn.lightgbm_trees import Trees

FOLDS = 4
ENOUGH_ROWS = 200_000  # held out: on more, fewer folds are trained
# Held-out evidence at which effects count as differing. Folds share their rows, so luck passes it one time in ten.
MIN_Z = 2.0


@dataclass(frozen=True)
class RModel:
    """Each arm's effect against the others, in standard deviations of the outcome."""

    models: tuple[tuple[int, Model], ...]  # for the arms that need one
    shares: Floats

    def predict(self, x: Floats) -> Floats:
        effects = np.zeros((len(x), len(self.shares)))
        for arm, model in self.models:
            effects[:, arm] = (1 - self.shares[arm]) * model.predict(x)[:, 0]
        return effects


@dataclass(frozen=True)
class MeanEffects:
    """The mean of a number, or the chance of one outcome, as a level that the arms share and an effect of each."""

    linear: Model
    trees: Trees  # of what `linear` misses in the level
    shares: Floats  # of the arms, over which the level is the average
    spreads: Floats  # some levels, and the outcome's standard deviation at each
    constant: Floats  # by arm
    linear_weight: float = 0.0
    parts: tuple[tuple[float, RModel], ...] = ()  # each with its weight

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        """The level of each row, and the effects, rows by arms."""
        means = self.linear.predict(x)[..., 1]
        level = means @ self.shares + self.trees.predict(x)[:, 0]
        varying = self.linear_weight * means
        for weight, part in self.parts:
            varying += weight * np.interp(level, *self.spreads)[:, None] * part.predict(x)
        return level, self.constant + varying - (varying @ self.shares)[:, None]


@dataclass(frozen=True)
class BlendedEffects:
    means: tuple[MeanEffects, ...]  # of each outcome but the first, which has what they leave
    outcomes: int

    def predict(self, x: Floats) -> Floats:
        found = [each.predict(x) for each in self.means]
        level, effects = (np.stack(part, axis=-1) for part in zip(*found, strict=True))
        level = np.concatenate([1 - level.sum(axis=1, keepdims=True), level], axis=1)[:, None]
        effects = np.concatenate([-effects.sum(axis=2, keepdims=True), effects], axis=2)
        return _add_within_bounds(level, effects) if self.outcomes else level + effects


def _add_within_bounds(level: Floats, effects: Floats) -> Floats:
    """Probabilities. Clipping would make equal effects differ, so it is the level that gives way where it can."""
    floor = -effects.min(axis=1, keepdims=True)
    needed = floor.sum(axis=2, keepdims=True)
    spare = np.maximum(level - floor, 1e-9)
    spare *= np.maximum(1 - needed, 0) / spare.sum(axis=2, keepdims=True)
    return np.asarray(spare + (floor + effects) / np.maximum(needed, 1))


def fit_auto(data: TrainingData) -> Fit:
    """Each outcome is learned by itself. Once half of a time budget has gone, only the GLM's effects are tried."""
    if not data.levels:
        return fit_linear_effects(data)
    deadline = time.monotonic() + (math.inf if data.time_budget is None else data.time_budget / 2)
    folds = data.splitter.folds(FOLDS, data.seed)[-math.ceil(ENOUGH_ROWS * FOLDS / len(data.y)) :]
    folds = [fold for fold in folds if data.weight[fold.train].any()]
    data = replace(data, gains=None, x_with_codes=None)
    flagged = [replace(data, y=(data.y == k).astype(np.intp), outcomes=2) for k in range(1, data.outcomes)]
    means = tuple(_fit_mean(each, folds, deadline) for each in flagged or [data])
    return Fit(BlendedEffects(means, data.outcomes))


def _fit_mean(data: TrainingData, folds: list[Fold], deadline: float) -> MeanEffects:
    arm, arms = get_arms(data)
    shares = np.bincount(arm, data.weight, arms) / data.weight.sum()
    weight = data.weight * _balance_arms(data, shares)

    linear, predicted = _cross_fit(fit_linear_effects, data, folds)
    means = predicted[..., 1]
    missed = data.y - means[np.arange(len(arm)), arm]
    trees, correction = _cross_fit(_fit_level_trees, replace(data, y=missed), folds)
    assert isinstance(trees, Trees)
    factor = float(_blend(correction, missed, data.weight)[0])
    level = means @ shares + factor * correction[:, 0]
    average = np.bincount(arm, weight * (data.y - level), arms) / (np.bincount(arm, weight, arms) + 1)
    residual = data.y - level - average[arm]
    spreads = _measure_spreads(level, residual)
    same = MeanEffects(linear, Trees.from_weighted_sum([(trees, factor)]), shares, spreads, average)

    # In standard deviations, noisy rows count for less, and an effect may grow with the level, as most do.
    spread = np.interp(level, *spreads)
    scaled = replace(data, y=residual / spread, weight=weight)
    bases: list[Learner] = [fit_additive, _fit_effect_trees] if time.monotonic() < deadline else []
    linear_weight, *weights = _validate(scaled, folds, shares, bases, means, spread).tolist()
    kept = tuple((w, _fit_r_loss(base, scaled, shares)) for w, base in zip(weights, bases, strict=True) if w)
    if not (linear_weight or kept):
        return same
    model = replace(same, linear_weight=linear_weight, parts=kept)
    drift = np.average(model.predict(data.x)[1], 0, weight) - average
    return replace(model, constant=average - drift)


def _validate(
    data: TrainingData, folds: list[Fold], shares: Floats, bases: list[Learner], means: Floats, spread: Floats
) -> Floats:
    """The weights of the GLM's `means` and of each of `bases`. All are 0 unless their blend foretells held-out `y`."""
    arm, _ = get_arms(data)
    folds = [fold for fold in folds if data.weight[fold.train].any() and data.weight[fold.test].any()]
    if not folds:
        return np.zeros(1 + len(bases))
    found = []
    for train, test in folds:
        parts = (_fit_r_loss(base, data.take(train), shares).predict(data.x[test]) for base in bases)
        effects = np.stack([means[test], *(spread[test, None] * part for part in parts)], axis=2)
        effects -= (shares @ effects)[:, None]
        effects -= np.average(effects, 0, data.weight[test])  # only differences between rows are on trial
        found.append(effects[np.arange(len(test)), arm[test]] / spread[test, None])
    held, estimates = np.concatenate([fold.test for fold in folds]), np.concatenate(found)
    weights = _blend(estimates, data.y[held], data.weight[held])
    scores, units = (data.weight * data.y)[held] * (estimates @ weights), data.splitter.units()
    scores = scores if units is None else np.bincount(units[held], scores)
    return np.asarray(weights * (scores.sum() > MIN_Z * np.linalg.norm(scores)))


def _balance_arms(data: TrainingData, shares: Floats) -> Floats:
    """Inverse-propensity weights with a mean of 1, under which every kind of row has the arms in these `shares`."""
    assert data.propensities is not None
    taken = data.propensities[np.arange(len(data.y)), data.arm]
    if (taken == 1).all():  # the log has no propensities
        return np.ones(len(taken))
    own = shares[data.arm]
    if len(shares) == 2:  # overlap weights, which favour the rows that could well have had either arm
        weight = own * (1 - taken) / (own * (1 - taken) + (1 - own) * taken + 1e-12)
    else:
        weight = np.minimum(own / taken, np.sqrt(len(taken))) * (taken < 1)
    return np.asarray(weight / (weight.mean() or 1))


def _cross_fit(learner: Learner, data: TrainingData, folds: list[Fold]) -> tuple[Model, Floats]:
    """A model of all rows, and their predictions: out of fold, where a fold tests them."""
    model = learner(data).model
    predictions = model.predict(data.x)
    for train, test in folds:
        predictions[test] = learner(data.take(train)).model.predict(data.x[test])
    return model, predictions


def _fit_r_loss(base: Learner, data: TrainingData, shares: Floats) -> RModel:
    """Least squares of the residual `y` on (in the arm - its share) * effect, as a weighted regression for each arm."""
    arms, models = np.flatnonzero((shares > 0) & (shares < 1)), []
    for arm in arms[int(len(arms) == 2) :].tolist():  # of two, one effect says it all
        centred = (data.arm == arm) - shares[arm]
        models.append((arm, base(replace(data, y=data.y / centred, weight=data.weight * centred**2)).model))
    return RModel(tuple(models), shares)


def _fit_trees(data: TrainingData, rounds: int, leaves: int, rate: float, evidence: float) -> Fit:
    """`rounds` and `leaves` suit up to 10,000 rows, and grow slowly with more. A split needs this chi-square."""
    rows = len(data.y)
    growth = max(1, rows / 10_000) ** 0.25
    settings = {
        "learning_rate": rate,
        "num_leaves": round(leaves * growth),
        "min_data_in_leaf": 1 + min(rows // (5 * leaves), 400),
        "lambda_l2": 30,
        "min_gain_to_split": evidence * np.mean(data.weight * data.y**2),
        "max_bin": 31,
        "bin_construct_sample_cnt": 2_000 + rows // 20,  # sorting every row would take as long as boosting
    }
    return Fit(Trees.fit(data, data.y, round(rounds * growth), None, **settings))


_fit_level_trees = partial(_fit_trees, rounds=25, leaves=8, rate=0.25, evidence=10)
_fit_effect_trees = partial(_fit_trees, rounds=20, leaves=5, rate=0.15, evidence=4)


def _blend(estimates: Floats, y: Floats, weight: Floats) -> Floats:
    """A weight for each column of `estimates`, by non-negative least squares."""
    from scipy.optimize import nnls

    root = np.sqrt(weight)
    return np.asarray(nnls(estimates * root[:, None], y * root)[0])


def _measure_spreads(level: Floats, residual: Floats) -> Floats:
    """The mean level in each fifth of the rows, and the standard deviation there, drawn toward that of all."""
    fifths = np.array_split(np.argsort(level), min(5, len(level)))
    pooled = np.mean(residual**2) or 1.0
    spreads = [np.sqrt(0.8 * np.mean(residual[rows] ** 2) + 0.2 * pooled) for rows in fifths]
    return np.array([[level[rows].mean() for rows in fifths], spreads])
