"""Bags of models, calibrated and weighed on their held-out rows, and folded into one model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from netgain.arrays import Floats
from netgain.learn.base import Fit, TrainingData
from netgain.learn.classification.bagging import Bag, Plan
from netgain.learn.classification.boosting import Boosted
from netgain.learn.classification.linear import Linear
from netgain.learn.classification.losses import Loss
from netgain.learn.classification.objectives import probabilities
from netgain.learn.lightgbm_trees import Trees

VOTES = 4
HELD_OUT_ROWS = 100_000  # plenty for a rule, and scoring more would take longer than training


@dataclass(frozen=True)
class Blend:
    """A weighted sum of logits. However many models went in, it is one linear model and one booster."""

    start: Floats
    linear: Linear | None = None
    trees: Trees | None = None

    def predict(self, x: Floats) -> Floats:
        logits = np.tile(self.start, (len(x), 1))
        if self.linear:
            logits += self.linear.logits(x)
        if self.trees:
            logits += self.trees.predict(x)
        return probabilities(logits)


@dataclass(frozen=True)
class Term:
    """A bag's part in a blend: `shift + factor * logits`."""

    bag: Bag
    factor: float
    shift: Floats

    @property
    def logits(self) -> Floats:
        return self.shift + self.factor * self.bag.logits


def calibrated(bag: Bag, likelihood: Loss, start: Floats) -> Term:
    """The bag with the confidence that its held-out rows bear out: none, if it learned only noise."""
    from scipy.optimize import minimize

    moves = bag.logits - start

    def loss(by: Floats) -> tuple[float, Floats]:
        value, slope, _ = likelihood(start + by[0] * moves + by[1:])
        away = np.r_[by[0] - 1, by[1:]]  # a weak pull towards no change, for when the rows are few
        return value.sum() + away @ away / 2, np.r_[(slope * moves).sum(), slope.sum(axis=0)] + away

    bounds = [(0, None)] + [(None, None)] * len(start)
    by = minimize(loss, np.r_[1, 0 * start], jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-6).x
    evidence = likelihood.total(start + 0 * moves) - likelihood.total(start + by[0] * moves + by[1:])
    by *= 1 - 1 / max(evidence, 1)  # luck alone is worth about one unit of log-likelihood
    return Term(bag, float(by[0]), start * (1 - by[0]) + by[1:])


def elected(terms: list[Term], goal: Loss) -> list[Term]:
    """Each vote goes to the term that most improves the average so far (Caruana's ensemble selection)."""
    logits, votes = [term.logits for term in terms], list[int]()
    for count in range(1, VOTES + 1):
        so_far = sum(logits[vote] for vote in votes)
        votes.append(int(np.argmin([goal.total((so_far + each) / count) for each in logits])))
    shares = ((terms[index], count / VOTES) for index, count in Counter(votes).items())
    return [Term(term.bag, share * term.factor, share * term.shift) for term, share in shares]


def blended(whole: TrainingData, plan: Plan, terms: list[Term]) -> Fit:
    """The final model, and held-out scores for an even sample of the rows, thinned or not."""
    rng, share = np.random.default_rng([whole.seed, 1]), HELD_OUT_ROWS / sum(map(len, plan.unseen))
    samples = [rows[rng.random(len(rows)) < share] for rows in plan.unseen]
    scores = [_merged(terms, [fold]).predict(whole.x[rows]) for fold, rows in enumerate(samples)]
    rows = np.concatenate(samples)
    order = np.argsort(rows)
    return Fit(_merged(terms, plan.averaged), (rows[order], np.concatenate(scores)[order]))


def _merged(terms: list[Term], folds: Sequence[int]) -> Blend:
    parts = [(t.bag.models[fold], t.factor / len(folds)) for t in terms if t.factor for fold in folds]
    start = np.sum([t.shift for t in terms] + [factor * model.start for model, factor in parts], axis=0)
    lines = [(model, factor) for model, factor in parts if isinstance(model, Linear)]
    trees = [(model.trees, factor) for model, factor in parts if isinstance(model, Boosted)]
    slopes = np.sum([factor * model.slopes for model, factor in lines], axis=0)
    linear = Linear(lines[0][0].dense, slopes, 0 * start) if lines else None
    return Blend(start, linear, Trees.summed(trees) if trees else None)
