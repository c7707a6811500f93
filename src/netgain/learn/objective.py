"""What training optimises, as functions of plain arrays.

A model's raw output is its `logits`, one line a row: a single column of log-odds where there are two
outcomes, and otherwise a column for each outcome. `gains` is rows by actions by outcomes.
"""

import numpy as np

from netgain.arrays import Floats, Ints


def probabilities(logits: Floats) -> Floats:
    """A column for each outcome."""
    if logits.shape[1] == 1:
        second = 1 / (1 + np.exp(-np.clip(logits[:, 0], -35, 35)))
        return np.array([1 - second, second]).T
    odds = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -35))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def as_logits(scores: Floats) -> Floats:
    """Logits from one log-scale score for each outcome, along the last axis."""
    return scores[..., 1:] - scores[..., :1] if scores.shape[-1] == 2 else scores


def base_rates(y: Ints, outcomes: int, weight: Floats) -> Floats:
    """Each outcome's share. Half a row of each is added, so that an absent one has finite logits."""
    counts = np.bincount(y, weight, outcomes) + weight.mean() / 2
    return np.asarray(counts / counts.sum())


def base_logits(y: Ints, outcomes: int, weight: Floats) -> Floats:
    """Where every model starts. From zero, a booster spends its rounds learning that an outcome is rare."""
    return as_logits(np.log(base_rates(y, outcomes, weight)))
