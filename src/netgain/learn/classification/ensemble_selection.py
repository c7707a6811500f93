"""Bags of models, calibrated and selected on their held-out rows, and merged into one model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from netgain.arrays import Floats
from netgain.learn.base import Fit, TrainingData
from netgain.learn.classification.bagging import Bag, BaggingPlan
from netgain.learn.classification.linear import LinearClassifier
from netgain.learn.classification.losses import Loss, softmax
from netgain.learn.classification.trees import BoostedClassifier
from netgain.learn.lightgbm_trees import Trees

ENSEMBLE_SIZE = 4
HELD_OUT_ROWS = 100_000  # plenty for a rule, and scoring more would take longer than training


@dataclass(frozen=True)
class LogitEnsemble:
    """A weighted sum of logits. However many models went in, it is one linear model and one booster."""

    start: Floats
    linear: LinearClassifier | None = None
    trees: Trees | None = None

    def predict(self, x: Floats) -> Floats:
        logits = np.tile(self.start, (len(x), 1))
        if self.linear:
            logits += self.linear.logits(x)
        if self.trees:
            logits += self.trees.predict(x)
        return softmax(logits)


@dataclass(frozen=True)
class Member:
    """A bag's part in an ensemble: `shift + factor * logits`."""

    bag: Bag
    factor: float
    shift: Floats

    @property
    def logits(self) -> Floats:
        return self.shift + self.factor * self.bag.logits


def calibrate(bag: Bag, log_loss: Loss, start: Floats) -> Member:
    """Platt scaling of the bag's held-out logits by L-BFGS, shrunk to `start` if it learned only noise."""
    from scipy.optimize import minimize

    margins = bag.logits - start

    def objective(params: Floats) -> tuple[float, Floats]:
        value, slope, _ = log_loss(start + params[0] * margins + params[1:])
        change = np.r_[params[0] - 1, params[1:]]  # under a weak L2 penalty, for when the rows are few
        gradient = np.r_[(slope * margins).sum(), slope.sum(axis=0)]
        return value.sum() + change @ change / 2, gradient + change

    bounds = [(0, None)] + [(None, None)] * len(start)
    params = minimize(objective, np.r_[1, 0 * start], jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-6).x
    evidence = log_loss.total(start + 0 * margins) - log_loss.total(start + params[0] * margins + params[1:])
    params *= 1 - 1 / max(evidence, 1)  # luck alone is worth about one unit of log-likelihood
    return Member(bag, float(params[0]), start * (1 - params[0]) + params[1:])


def select_ensemble(members: list[Member], loss: Loss) -> list[Member]:
    """Caruana's ensemble selection: with replacement, add the member that most lowers the average's loss."""
    logits, picked = [member.logits for member in members], list[int]()
    for count in range(1, ENSEMBLE_SIZE + 1):
        so_far = sum(logits[index] for index in picked)
        picked.append(int(np.argmin([loss.total((so_far + each) / count) for each in logits])))
    shares = ((members[index], count / ENSEMBLE_SIZE) for index, count in Counter(picked).items())
    return [Member(member.bag, share * member.factor, share * member.shift) for member, share in shares]


def build_ensemble(whole: TrainingData, plan: BaggingPlan, members: list[Member]) -> Fit:
    """The final model, and held-out scores for an even sample of the rows, downsampled or not."""
    rng, share = np.random.default_rng([whole.seed, 1]), HELD_OUT_ROWS / sum(map(len, plan.unseen))
    samples = [rows[rng.random(len(rows)) < share] for rows in plan.unseen]
    scores = [_merge(members, [fold]).predict(whole.x[rows]) for fold, rows in enumerate(samples)]
    rows = np.concatenate(samples)
    order = np.argsort(rows)
    return Fit(_merge(members, plan.averaged), (rows[order], np.concatenate(scores)[order]))


def _merge(members: list[Member], folds: Sequence[int]) -> LogitEnsemble:
    parts = [(t.bag.models[fold], t.factor / len(folds)) for t in members if t.factor for fold in folds]
    start = np.sum([t.shift for t in members] + [factor * model.start for model, factor in parts], axis=0)
    lines = [(model, factor) for model, factor in parts if isinstance(model, LinearClassifier)]
    trees = [(model.trees, factor) for model, factor in parts if isinstance(model, BoostedClassifier)]
    slopes = np.sum([factor * model.slopes for model, factor in lines], axis=0)
    linear = LinearClassifier(lines[0][0].dense, slopes, 0 * start) if lines else None
    return LogitEnsemble(start, linear, Trees.from_weighted_sum(trees) if trees else None)
