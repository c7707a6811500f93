"""Models that are linear in the standardised features."""

import math
import time
from dataclasses import dataclass

import numpy as np

from netgain.arrays import Floats, blocks
from netgain.learn.base import Fit, TrainingData
from netgain.learn.classification import losses
from netgain.learn.classification.losses import Loss, make_log_loss, make_money_loss, softmax, to_logits
from netgain.learn.features import DenseEncoder, DesignMatrix


@dataclass(frozen=True)
class LinearClassifier:
    dense: DenseEncoder
    slopes: Floats  # dense columns by logits
    start: Floats

    def logits(self, x: Floats) -> Floats:
        designs = (DesignMatrix.from_features(self.dense, x[rows]) for rows in blocks(max(len(x), 1), 8))
        return np.concatenate([design.dot(self.slopes) for design in designs]) + self.start

    def predict(self, x: Floats) -> Floats:
        return softmax(self.logits(x))


@dataclass(frozen=True)
class NaiveBayes:
    """Normal numbers and Bernoulli flags: their log-likelihood is linear in each column and its square."""

    dense: DenseEncoder
    slopes: Floats
    curves: Floats
    start: Floats

    def predict(self, x: Floats) -> Floats:
        columns = self.dense.transform(x).astype(np.float64)
        return softmax(columns @ self.slopes + columns**2 @ self.curves + self.start)


def fit_naive_bayes(data: TrainingData, *, smoothing: float = 1.0) -> Fit:
    """`smoothing` is how many average rows each outcome gets besides its own."""
    dense = DenseEncoder.fit(data)
    columns = dense.transform(data.x)
    member = (data.y[:, None] == np.arange(data.outcomes)) * data.weight[:, None]
    member += smoothing / len(member)
    member = (member / member.sum(axis=0)).astype(np.float32)
    mean, square = (columns.T @ member).astype(np.float64), (columns**2).T @ member
    variance, proba = np.maximum(square - mean**2, 1e-4), np.clip(mean, 1e-6, 1 - 1e-6)
    number = (np.arange(len(mean)) < len(dense.numbers))[:, None]
    slopes = np.where(number, mean / variance, np.log(proba / (1 - proba)))
    curves = np.where(number, -0.5 / variance, 0)
    constants = np.where(number, -0.5 * (mean**2 / variance + np.log(variance)), np.log(1 - proba))
    start = constants.sum(axis=0) + np.log(losses.base_rates(data.y, data.outcomes, data.weight))
    return Fit(NaiveBayes(dense, to_logits(slopes), to_logits(curves), to_logits(start)))


def fit_logistic(data: TrainingData, *, ridge: float = 1.0) -> Fit:
    return _fit_linear(data, [make_log_loss(data)], ridge)


def fit_money_linear(data: TrainingData, *, ridge: float = 3.0) -> Fit:
    """A linear model of least smoothed regret. That has local optima, so it starts from logistic regression."""
    return _fit_linear(data, [make_log_loss(data), make_money_loss(data)], ridge)


def _fit_linear(data: TrainingData, stages: list[Loss], ridge: float) -> Fit:
    dense = DenseEncoder.fit(data)
    start = losses.base_logits(data.y, data.outcomes, data.weight)
    slopes, start = fit_lbfgs(DesignMatrix.from_features(dense, data.x), stages, start, ridge, steps=100)
    return Fit(LinearClassifier(dense, slopes, start))


def fit_lbfgs(
    design: DesignMatrix,
    stages: list[Loss],
    start: Floats,
    ridge: float,
    steps: int,
    deadline: float = math.inf,
) -> tuple[Floats, Floats]:
    """The slopes and intercepts that minimise each loss in turn, by L-BFGS with an L2 penalty, from `start`."""
    from scipy.optimize import minimize

    # The search is for the intercept at the mean row: flags are not centred, which would slow it.
    centre = design.transpose_dot(np.full((len(design.numbers), 1), 1 / len(design.numbers)))[:, 0]
    l2 = np.r_[0.1, np.full(len(centre), ridge)][:, None]

    def objective(flat: Floats, loss: Loss) -> tuple[float, Floats]:
        step = flat.reshape(-1, len(start))
        value, slope, _ = loss(design.dot(step[1:]) + (start + step[0] - centre @ step[1:]))
        slope[np.abs(slope) < 1e-20] = 0  # float32 arithmetic crawls near its smallest numbers
        level = slope.sum(axis=0)
        gradient = np.vstack([level, design.transpose_dot(slope) - np.outer(centre, level)]) + l2 * step
        return value.sum() + (l2 * step**2).sum() / 2, gradient.ravel()

    def stop_late(_: Floats) -> None:
        if time.monotonic() > deadline:
            raise StopIteration

    flat = np.zeros(len(l2) * len(start))
    options = {"maxiter": steps, "ftol": 1e-6}
    for loss in stages:
        flat = minimize(objective, flat, (loss,), "L-BFGS-B", jac=True, callback=stop_late, options=options).x
    step = flat.reshape(-1, len(start))
    return step[1:], start + step[0] - centre @ step[1:]
