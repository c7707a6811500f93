"""Models that are linear in the standardised features."""

import math
import time
from dataclasses import dataclass

import numpy as np

from netgain.arrays import Floats, blocks
from netgain.learn.base import Fit, TrainingData
from netgain.learn.classification.losses import Loss, likelihood, money_loss
from netgain.learn.classification.objectives import as_logits, base_logits, base_rates, probabilities
from netgain.learn.design_matrix import DenseEncoder, Design


@dataclass(frozen=True)
class Linear:
    dense: DenseEncoder
    slopes: Floats  # dense columns by logits
    start: Floats

    def logits(self, x: Floats) -> Floats:
        parts = [Design.of(self.dense, x[rows]).times(self.slopes) for rows in blocks(max(len(x), 1), 8)]
        return np.concatenate(parts) + self.start

    def predict(self, x: Floats) -> Floats:
        return probabilities(self.logits(x))


@dataclass(frozen=True)
class NaiveBayes:
    """Normal numbers and Bernoulli flags: their log-likelihood is linear in each column and its square."""

    dense: DenseEncoder
    slopes: Floats
    curves: Floats
    start: Floats

    def predict(self, x: Floats) -> Floats:
        columns = self.dense.transform(x).astype(np.float64)
        return probabilities(columns @ self.slopes + columns**2 @ self.curves + self.start)


def naive_bayes(data: TrainingData, *, smoothing: float = 1.0) -> Fit:
    """`smoothing` is how many average rows each outcome gets besides its own."""
    dense = DenseEncoder.fit(data)
    columns = dense.transform(data.x)
    member = (data.y[:, None] == np.arange(data.outcomes)) * data.weight[:, None]
    member += smoothing / len(member)
    member = (member / member.sum(axis=0)).astype(np.float32)
    mean, square = (columns.T @ member).astype(np.float64), (columns**2).T @ member
    variance, chance = np.maximum(square - mean**2, 1e-4), np.clip(mean, 1e-6, 1 - 1e-6)
    number = (np.arange(len(mean)) < len(dense.numbers))[:, None]
    slopes = np.where(number, mean / variance, np.log(chance / (1 - chance)))
    curves = np.where(number, -0.5 / variance, 0)
    constants = np.where(number, -0.5 * (mean**2 / variance + np.log(variance)), np.log(1 - chance))
    start = constants.sum(axis=0) + np.log(base_rates(data.y, data.outcomes, data.weight))
    return Fit(NaiveBayes(dense, as_logits(slopes), as_logits(curves), as_logits(start)))


def logistic(data: TrainingData, *, ridge: float = 1.0) -> Fit:
    return _linear(data, [likelihood(data)], ridge)


def money_linear(data: TrainingData, *, ridge: float = 3.0) -> Fit:
    """Money has local optima, so the search for it starts from the logistic model."""
    return _linear(data, [likelihood(data), money_loss(data)], ridge)


def _linear(data: TrainingData, goals: list[Loss], ridge: float) -> Fit:
    dense = DenseEncoder.fit(data)
    start = base_logits(data.y, data.outcomes, data.weight)
    return Fit(Linear(dense, *descend(Design.of(dense, data.x), goals, start, ridge, steps=100)))


def descend(
    design: Design, goals: list[Loss], start: Floats, ridge: float, steps: int, deadline: float = math.inf
) -> tuple[Floats, Floats]:
    """The slopes and intercepts that minimise each goal in turn, with a pull towards `start`."""
    from scipy.optimize import minimize

    # The search is for the intercept at the mean row: flags are not centred, which would slow it.
    centre = design.summed(np.full((len(design.numbers), 1), 1 / len(design.numbers)))[:, 0]
    pull = np.r_[0.1, np.full(len(centre), ridge)][:, None]

    def loss(flat: Floats, goal: Loss) -> tuple[float, Floats]:
        step = flat.reshape(-1, len(start))
        value, slope, _ = goal(design.times(step[1:]) + (start + step[0] - centre @ step[1:]))
        slope[np.abs(slope) < 1e-20] = 0  # float32 arithmetic crawls near its smallest numbers
        level = slope.sum(axis=0)
        gradient = np.vstack([level, design.summed(slope) - np.outer(centre, level)]) + pull * step
        return value.sum() + (pull * step**2).sum() / 2, gradient.ravel()

    def watch(_: Floats) -> None:
        if time.monotonic() > deadline:
            raise StopIteration

    flat = np.zeros(len(pull) * len(start))
    for goal in goals:
        options = {"maxiter": steps, "ftol": 1e-6}
        flat = minimize(
            loss, flat, args=(goal,), jac=True, method="L-BFGS-B", callback=watch, options=options
        ).x
    step = flat.reshape(-1, len(start))
    return step[1:], start + step[0] - centre @ step[1:]
