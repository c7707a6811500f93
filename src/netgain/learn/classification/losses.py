"""The losses that training minimises: log-loss, weighted by the stakes or not, and smoothed regret in money.

A model's raw output is its `logits`, one line a row: a single column of log-odds where there are two
outcomes, and otherwise a column for each outcome. `gains` is rows by actions by outcomes.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from netgain.arrays import Floats, Ints, blockwise
from netgain.learn.base import TrainingData

MAX_LOGIT = 35.0  # a logit beyond this would round a probability to 0 or 1


class LossTerms(NamedTuple):
    value: Floats  # for each row; less is better
    gradient: Floats  # shaped as the logits
    hessian: Floats  # never negative, so that a booster can divide by it


def softmax(logits: Floats) -> Floats:
    """Probabilities, rows by outcomes, stored column by column: NumPy is slow to sum along short lines."""
    if logits.shape[1] == 1:
        odds = np.exp(logits[:, 0].clip(-MAX_LOGIT, MAX_LOGIT), dtype=np.float64)
        first = 1 / (1 + odds)
        return np.array([first, odds * first]).T
    logits = np.asfortranarray(logits, np.float64)
    odds = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -MAX_LOGIT))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def to_logits(scores: Floats) -> Floats:
    """Logits from one log-scale score for each outcome, along the last axis."""
    return scores[..., 1:] - scores[..., :1] if scores.shape[-1] == 2 else scores


def base_rates(y: Ints, outcomes: int, weight: Floats) -> Floats:
    """Each outcome's share. Half a row of each is added, so that an absent one has finite logits."""
    counts = np.bincount(y, weight, outcomes) + 0.5
    return np.asarray(counts / counts.sum())


def base_logits(y: Ints, outcomes: int, weight: Floats) -> Floats:
    """Where every model starts. From zero, a booster spends its rounds learning that an outcome is rare."""
    return to_logits(np.log(base_rates(y, outcomes, weight)))


def regrets(gains: Floats) -> Floats:
    """How much less each action earns than the best one under the same outcome."""
    gains = np.asfortranarray(gains, np.float64)
    return np.asarray(gains.max(axis=1, keepdims=True) - gains)


def stake_weights(earned: Floats) -> Floats:
    """Sample weights with a mean of 1: the gap between the best and the worst of each row's `earned`, by action.

    A classifier trained with them leans towards costly outcomes, so its scores are not probabilities.
    """
    stakes = np.ptp(np.asfortranarray(earned), axis=1)
    return np.asarray(stakes / stakes.mean()) if stakes.any() else np.ones(len(stakes))


def log_loss(logits: Floats, y: Ints) -> LossTerms:
    proba, width = softmax(logits).T, logits.shape[1]
    happened = y == np.arange(len(proba))[:, None]
    value, proba = -np.log((proba * happened).sum(axis=0)), proba[-width:]
    return LossTerms(value, (proba - happened[-width:]).T, (proba * (1 - proba)).T)


def smoothed_regret(logits: Floats, y: Ints, regret: Floats, sharpness: float = 1.0) -> LossTerms:
    """The gain that each row forgoes if it picks an action at random, favouring those expected to earn more.

    An action's chance is proportional to its expected regret to the power of `-sharpness`, so the likeliest
    is the one of highest expected gain, and a hopeless action changes nothing. With two actions and two
    outcomes, that is `sigmoid(sharpness * (logit - the row's break-even logit))`.
    """
    proba, table = softmax(logits).T, regret.transpose(1, 2, 0)
    expected = np.maximum(np.einsum("akn,kn->an", table, proba), 1e-150)
    pick = (expected.min(axis=0) / expected) ** sharpness
    pick /= pick.sum(axis=0)
    forgone = np.einsum("akn,kn->an", table, y == np.arange(len(proba))[:, None])
    value = (pick * forgone).sum(axis=0)
    by_expected, width = sharpness * pick * (value - forgone) / expected, logits.shape[1]
    gradient = (proba[-width:] * np.einsum("an,akn->kn", by_expected, table[:, -width:])).T
    # The true hessian changes sign. This bounds its size in the two-by-two case, and keeps steps short.
    return LossTerms(value, gradient, sharpness * np.abs(gradient))


@dataclass(frozen=True)
class Loss:
    """A loss on some rows. Weights are scaled to the evidence, so that a penalty means the same in any currency."""

    y: Ints
    weight: Floats
    offset: Floats  # added to the logits, to undo the lean of the weights
    regret: Floats | None = None  # with it, the loss is smoothed regret; without, log-loss
    sharpness: float = 1.0

    def __call__(self, logits: Floats) -> LossTerms:
        def on_block(part: slice) -> LossTerms:
            moved = logits[part] + self.offset[part]
            if self.regret is None:
                return log_loss(moved, self.y[part])
            if self.regret.shape[1:] == (2, 2):
                return self._smooth_two_by_two(moved[:, 0], part)
            return smoothed_regret(moved, self.y[part], self.regret[part], self.sharpness)

        parts = blockwise(on_block, len(logits), 50_000)
        joined = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
        value, gradient, hessian = joined
        if self.regret is not None:
            # LightGBM counts rows by their hessian, and so would overlook those that are confidently wrong.
            hessian += hessian.mean(axis=0)
            hessian /= 2
        for each in (value, gradient.T, hessian.T):
            each *= self.weight
        return LossTerms(value, gradient, hessian)

    @cached_property
    def _break_even(self) -> tuple[Floats, Floats, Floats]:
        """Each row's break-even logit, the regret of its wrong action, and the sharpness signed towards that."""
        assert self.regret is not None
        first, second = (self.regret[:, 0] - self.regret[:, 1]).T
        is_open = first * second < 0  # otherwise one action is best whatever happens
        odds = np.divide(-first, second, out=np.ones(len(first)), where=is_open)
        stakes = np.abs(np.where(self.y, second, first)) * is_open
        return np.log(odds), stakes, np.where(self.y, -self.sharpness, self.sharpness)

    def _smooth_two_by_two(self, logits: Floats, part: slice) -> LossTerms:
        """`smoothed_regret` in its closed form for two actions and two outcomes, which is four times as quick."""
        break_even, stakes, slope = (each[part] for each in self._break_even)
        wrong = 1 / (1 + np.exp(slope * (break_even - logits.clip(-MAX_LOGIT, MAX_LOGIT))))
        value = stakes * wrong
        gradient = (slope * value * (1 - wrong))[:, None]
        return LossTerms(value, gradient, self.sharpness * np.abs(gradient))

    def total(self, logits: Floats) -> float:
        return float(self(logits).value.sum())

    def take(self, rows: Ints) -> "Loss":
        regret = None if self.regret is None else np.asfortranarray(self.regret[rows])
        return Loss(self.y[rows], self.weight[rows], self.offset[rows], regret, self.sharpness)

    def for_early_stopping(self) -> "Loss":
        """Smoothed regret falls with mere confidence, so early stopping smooths it far less."""
        return replace(self, sharpness=4 * self.sharpness)


def make_log_loss(data: TrainingData, stake_power: float = 0.0) -> Loss:
    """Log-loss, with each row weighted by its stake to the power `stake_power`.

    Weighting outcome k by t[k] multiplies its odds by t[k]. The offset adds the same to the logits while
    training, so the model still learns true probabilities, and learns them best where money turns on them.
    """
    rows = np.arange(len(data.y))
    # Where an outcome's rows weigh more because they were downsampled, an offset does the job with less noise.
    usual = (np.bincount(data.y, data.weight, data.outcomes) + 1) / (_count_outcomes(data) + 1)
    outcome_weight = np.tile(usual ** (stake_power - 1), (len(rows), 1))
    if stake_power and data.gains is not None and (stakes := regrets(data.gains).max(axis=1)).any():
        outcome_weight *= (stakes + 1e-3 * stakes.mean(axis=0) + 1e-6 * stakes.mean()) ** stake_power
    weight = data.weight * outcome_weight[rows, data.y]
    return Loss(data.y, weight * _find_weight_scale(data, weight), to_logits(np.log(outcome_weight)))


def make_money_loss(data: TrainingData, sharpness: float = 1.0) -> Loss:
    """Smoothed regret, on the scale of log-loss. The data must have gains."""
    assert data.gains is not None
    regret = regrets(data.gains)
    stakes = regret.max(axis=1)[np.arange(len(data.y)), data.y]
    # Twice, so that its slope at break-even is that of log-loss.
    weight = data.weight * 2 * _find_weight_scale(data, data.weight * stakes)
    return Loss(data.y, weight, np.zeros((len(data.y), 1)), regret, sharpness)


def _count_outcomes(data: TrainingData) -> Ints:
    return np.bincount(data.y, minlength=data.outcomes)


def _find_weight_scale(data: TrainingData, weight: Floats) -> float:
    """The factor that gives these weights the same total variance of outcomes as unweighted rows have."""
    if not weight.any():
        return 1.0
    mean = weight.mean()
    counts, weighted = _count_outcomes(data) + 0.5, np.bincount(data.y, weight / mean, data.outcomes) + 0.5
    plain, reweighted = (each @ (1 - each / each.sum()) for each in (counts, weighted))
    return float(plain / reweighted / mean)
