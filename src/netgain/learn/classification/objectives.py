"""What training optimises, as functions of plain arrays.

A model's raw output is its `logits`, one line a row: a single column of log-odds where there are two
outcomes, and otherwise a column for each outcome. `gains` is rows by actions by outcomes.
"""

from typing import NamedTuple

import numpy as np

from netgain.arrays import Floats, Ints

FARTHEST = 35.0  # a logit beyond this would round a probability to 0 or 1


class LossTerms(NamedTuple):
    value: Floats  # for each row; less is better
    gradient: Floats  # shaped as the logits
    curvature: Floats  # never negative, so that a booster can divide by it


def probabilities(logits: Floats) -> Floats:
    """A column for each outcome, stored column by column: NumPy is slow to sum along short lines."""
    if logits.shape[1] == 1:
        odds = np.exp(logits[:, 0].clip(-FARTHEST, FARTHEST), dtype=np.float64)
        first = 1 / (1 + odds)
        return np.array([first, odds * first]).T
    logits = np.asfortranarray(logits, np.float64)
    odds = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -FARTHEST))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def as_logits(scores: Floats) -> Floats:
    """Logits from one log-scale score for each outcome, along the last axis."""
    return scores[..., 1:] - scores[..., :1] if scores.shape[-1] == 2 else scores


def base_rates(y: Ints, outcomes: int, weight: Floats) -> Floats:
    """Each outcome's share. Half a row of each is added, so that an absent one has finite logits."""
    counts = np.bincount(y, weight, outcomes) + 0.5
    return np.asarray(counts / counts.sum())


def base_logits(y: Ints, outcomes: int, weight: Floats) -> Floats:
    """Where every model starts. From zero, a booster spends its rounds learning that an outcome is rare."""
    return as_logits(np.log(base_rates(y, outcomes, weight)))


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
    chance, width = probabilities(logits).T, logits.shape[1]
    happened = y == np.arange(len(chance))[:, None]
    value, chance = -np.log((chance * happened).sum(axis=0)), chance[-width:]
    return LossTerms(value, (chance - happened[-width:]).T, (chance * (1 - chance)).T)


def smoothed_regret(logits: Floats, y: Ints, regret: Floats, sharpness: float = 1.0) -> LossTerms:
    """The gain that each row forgoes if it picks an action at random, favouring those expected to earn more.

    An action's chance is proportional to its expected regret to the power of `-sharpness`, so the likeliest
    is the one of highest expected gain, and a hopeless action changes nothing. With two actions and two
    outcomes, that is `sigmoid(sharpness * (logit - the row's break-even logit))`.
    """
    chance, table = probabilities(logits).T, regret.transpose(1, 2, 0)
    expected = np.maximum(np.einsum("akn,kn->an", table, chance), 1e-150)
    pick = (expected.min(axis=0) / expected) ** sharpness
    pick /= pick.sum(axis=0)
    forgone = np.einsum("akn,kn->an", table, y == np.arange(len(chance))[:, None])
    value = (pick * forgone).sum(axis=0)
    pull, width = sharpness * pick * (value - forgone) / expected, logits.shape[1]
    gradient = (chance[-width:] * np.einsum("an,akn->kn", pull, table[:, -width:])).T
    # The true curvature changes sign. This bounds its size in the two-by-two case, and keeps steps short.
    return LossTerms(value, gradient, sharpness * np.abs(gradient))
