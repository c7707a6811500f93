"""Models that are linear in the standardised features."""

from dataclasses import dataclass

import numpy as np

from netgain.arrays import Floats, blocks
from netgain.learn.dense import Dense
from netgain.learn.objective import as_logits, base_logits, base_rates, probabilities
from netgain.learn.task import Fit, Task

__all__ = ["Dense", "Linear", "NaiveBayes", "logistic", "naive_bayes"]


@dataclass(frozen=True)
class Linear:
    dense: Dense
    slopes: Floats  # dense columns by logits
    start: Floats

    def logits(self, x: Floats) -> Floats:
        parts = [self.dense.transform(x[rows]) @ self.slopes for rows in blocks(max(len(x), 1), 16)]
        return np.concatenate(parts) + self.start

    def predict(self, x: Floats) -> Floats:
        return probabilities(self.logits(x))


@dataclass(frozen=True)
class NaiveBayes:
    """Normal numbers and Bernoulli flags: their log-likelihood is linear in each column and its square."""

    dense: Dense
    slopes: Floats
    curves: Floats
    start: Floats

    def predict(self, x: Floats) -> Floats:
        columns = self.dense.transform(x).astype(np.float64)
        return probabilities(columns @ self.slopes + columns**2 @ self.curves + self.start)


def naive_bayes(task: Task, *, smoothing: float = 1.0) -> Fit:
    """`smoothing` is how many average rows each outcome gets besides its own."""
    dense = Dense.learn(task)
    columns = dense.transform(task.x)
    member = (task.y[:, None] == np.arange(task.outcomes)) * task.weight[:, None]
    member += smoothing / len(member)
    member = (member / member.sum(axis=0)).astype(np.float32)
    mean, square = (columns.T @ member).astype(np.float64), (columns**2).T @ member
    variance, chance = np.maximum(square - mean**2, 1e-4), np.clip(mean, 1e-6, 1 - 1e-6)
    number = (np.arange(len(mean)) < len(dense.numbers))[:, None]
    slopes = np.where(number, mean / variance, np.log(chance / (1 - chance)))
    curves = np.where(number, -0.5 / variance, 0)
    constants = np.where(number, -0.5 * (mean**2 / variance + np.log(variance)), np.log(1 - chance))
    start = constants.sum(axis=0) + np.log(base_rates(task.y, task.outcomes, task.weight))
    return Fit(NaiveBayes(dense, as_logits(slopes), as_logits(curves), as_logits(start)))


def logistic(task: Task, *, ridge: float = 1.0) -> Fit:
    from scipy.optimize import minimize

    dense = Dense.learn(task)
    columns = dense.transform(task.x)
    start = base_logits(task.y, task.outcomes, task.weight)
    truth = task.y[:, None] == np.arange(task.outcomes)

    def loss(flat: Floats) -> tuple[float, Floats]:
        step = flat.reshape(-1, len(start))
        p = probabilities(columns @ step[1:].astype(np.float32) + step[0] + start)
        slope = ((p - truth)[:, -len(start) :] * task.weight[:, None]).astype(np.float32)
        gradient = np.vstack([slope.sum(axis=0), columns.T @ slope]) + ridge * step
        return -task.weight @ np.log(p[truth]) + ridge / 2 * flat @ flat, gradient.ravel()

    origin = np.zeros((columns.shape[1] + 1) * len(start))
    step = minimize(loss, origin, jac=True, method="L-BFGS-B", options={"maxiter": 100}).x
    step = step.reshape(-1, len(start))
    return Fit(Linear(dense, step[1:], start + step[0]))
