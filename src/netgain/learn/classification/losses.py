"""A task's rows as something to minimise: likelihood that heeds the stakes, or money itself."""

from dataclasses import dataclass, replace

import numpy as np

from netgain.arrays import Floats, Ints, blockwise
from netgain.errors import InputError
from netgain.learn.base import TrainingData
from netgain.learn.classification.objectives import LossTerms, as_logits, log_loss, regrets, smoothed_regret


@dataclass(frozen=True)
class Loss:
    """Weights are scaled to the evidence in the rows, so that a penalty means the same in any currency."""

    y: Ints
    weight: Floats
    offset: Floats  # added to the logits, to undo the lean of the weights
    regret: Floats | None = None  # with it the goal is money; without, likelihood
    sharpness: float = 1.0

    def __call__(self, logits: Floats) -> LossTerms:
        def loss(part: slice) -> LossTerms:
            moved = logits[part] + self.offset[part]
            if self.regret is None:
                return log_loss(moved, self.y[part])
            return smoothed_regret(moved, self.y[part], self.regret[part], self.sharpness)

        parts = blockwise(loss, len(logits), 50_000)
        value, gradient, curvature = (
            parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
        )
        if self.regret is not None:
            # LightGBM counts rows by their curvature, and so would overlook those that are confidently wrong.
            curvature += curvature.mean(axis=0)
            curvature /= 2
        for each in (value, gradient.T, curvature.T):
            each *= self.weight
        return LossTerms(value, gradient, curvature)

    def total(self, logits: Floats) -> float:
        return float(self(logits).value.sum())

    def take(self, rows: Ints) -> "Loss":
        regret = None if self.regret is None else np.asfortranarray(self.regret[rows])
        return Loss(self.y[rows], self.weight[rows], self.offset[rows], regret, self.sharpness)

    def as_judge(self) -> "Loss":
        """For early stopping. Smoothed money rises with mere confidence, so this smooths it far less."""
        return replace(self, sharpness=4 * self.sharpness)


def likelihood(data: TrainingData, heed: float = 0.0) -> Loss:
    """Log-loss, with each row weighted by its stake to the power `heed`.

    Weighting outcome k by t[k] multiplies its odds by t[k]. The offset adds the same to the logits while
    training, so the model still learns true probabilities, and learns them best where money turns on them.
    """
    rows = np.arange(len(data.y))
    # Where an outcome's rows weigh more because they were thinned, an offset does the job with less noise.
    usual = (np.bincount(data.y, data.weight, data.outcomes) + 1) / (_counts(data) + 1)
    tilt = np.tile(usual ** (heed - 1), (len(rows), 1))
    if heed and data.gains is not None and (stakes := regrets(data.gains).max(axis=1)).any():
        tilt *= (stakes + 1e-3 * stakes.mean(axis=0) + 1e-6 * stakes.mean()) ** heed
    weight = data.weight * tilt[rows, data.y]
    return Loss(data.y, weight * _scale(data, weight), as_logits(np.log(tilt)))


def money_loss(data: TrainingData, sharpness: float = 1.0) -> Loss:
    if data.gains is None:
        raise InputError(
            "A model that trains on money needs a case with [gain]. Add one, or choose another model."
        )
    regret = regrets(data.gains)
    stakes = regret.max(axis=1)[np.arange(len(data.y)), data.y]
    # Twice, so that its slope at break-even is that of log-loss.
    weight = data.weight * 2 * _scale(data, data.weight * stakes)
    return Loss(data.y, weight, np.zeros((len(data.y), 1)), regret, sharpness)


def _counts(data: TrainingData) -> Ints:
    return np.bincount(data.y, minlength=data.outcomes)


def _scale(data: TrainingData, weight: Floats) -> float:
    """The factor that gives these weights the same total variance of outcomes as unweighted rows have."""
    if not weight.any():
        return 1.0
    mean = weight.mean()
    counts, weighted = _counts(data) + 0.5, np.bincount(data.y, weight / mean, data.outcomes) + 0.5
    plain, tilted = (each @ (1 - each / each.sum()) for each in (counts, weighted))
    return float(plain / tilted / mean)
