"""The default learner: ensemble selection, by money, among bagged linear models and boosted trees.

Each bag is calibrated and selected on its held-out rows, and those selected are merged into one model.
"""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from netgain.arrays import Floats
from netgain.learn.base import Fit, TrainingData
from netgain.learn.classification.bagging import Bag, BaggingPlan, bag_linear, bag_trees
from netgain.learn.classification.linear import LinearClassifier
from netgain.learn.classification.losses import Loss, base_logits, make_log_loss, make_money_loss, softmax
from netgain.learn.classification.trees import BoostedClassifier, TreeSettings
from netgain.learn.lightgbm_trees import Trees

ENSEMBLE_SIZE = 4
HELD_OUT_ROWS = 100_000  # plenty for a rule, and scoring more would take longer than training
Candidate = Callable[[float], Bag]  # given a deadline
SEARCH_SHARE = 0.8  # of a time budget; the rest is for ensemble selection and for the held-out scores
RANDOM_CANDIDATES = 60  # that a time budget can add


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
    model = _merge(members, plan.averaged)
    if (
        len(plan.data.y) == len(whole.y) and len(plan.held) <= HELD_OUT_ROWS
    ):  # then the bags have them already
        order = np.argsort(plan.held)
        return Fit(
            model, (plan.held[order], softmax(np.sum([each.logits for each in members], axis=0))[order])
        )
    rng, share = np.random.default_rng([whole.seed, 1]), HELD_OUT_ROWS / sum(map(len, plan.unseen))
    samples = [rows[rng.random(len(rows)) < share] for rows in plan.unseen]
    x = (
        whole.x if whole.x_with_codes is None else np.fmax(whole.x, whole.x_with_codes)
    )  # each fills the other
    scores = [_merge(members, [fold]).predict(x[rows]) for fold, rows in enumerate(samples)]
    rows = np.concatenate(samples)
    order = np.argsort(rows)
    return Fit(model, (rows[order], np.concatenate(scores)[order]))


def _merge(members: list[Member], folds: Sequence[int]) -> LogitEnsemble:
    parts = [(t.bag.models[fold], t.factor / len(folds)) for t in members if t.factor for fold in folds]
    start = np.sum([t.shift for t in members] + [factor * model.start for model, factor in parts], axis=0)
    lines = [(model, factor) for model, factor in parts if isinstance(model, LinearClassifier)]
    trees = [(model.trees, factor) for model, factor in parts if isinstance(model, BoostedClassifier)]
    slopes = np.sum([factor * model.slopes for model, factor in lines], axis=0)
    linear = LinearClassifier(lines[0][0].dense, slopes, 0 * start) if lines else None
    return LogitEnsemble(start, linear, Trees.from_weighted_sum(trees) if trees else None)


def fit_auto(data: TrainingData) -> Fit:
    """Bag each candidate, and select an ensemble. Without a time budget, the result doesn't depend on the clock."""
    budget = data.time_budget
    deadline = math.inf if budget is None else time.monotonic() + SEARCH_SHARE * budget
    if (plan := BaggingPlan.from_data(data)) is None:
        return _fit_base_rates(data)
    plain = make_log_loss(plan.data).take(plan.held)
    members: list[Member] = []
    for candidate in [*_default_candidates(plan), *(() if budget is None else _random_candidates(plan))]:
        members.append(calibrate(candidate(deadline), plain, plan.start))
        if time.monotonic() > deadline:
            break
    loss = plain if data.gains is None else make_money_loss(plan.data, sharpness=1.5).take(plan.held)
    return build_ensemble(data, plan, select_ensemble(members, loss))


def fit_money_lightgbm(
    data: TrainingData, *, rate: float = 0.2, leaves: int = 8, ridge: float = 10, features: float = 0.5
) -> Fit:
    """Trees boosted on smoothed money, and stopped when held-out money stops rising."""
    if (plan := BaggingPlan.from_data(data)) is None:
        return _fit_base_rates(data)
    bag = bag_trees(plan, make_money_loss(plan.data), TreeSettings(rate, leaves, ridge, features), math.inf)
    return build_ensemble(data, plan, [Member(bag, 1, 0 * plan.start)])


def _fit_base_rates(data: TrainingData) -> Fit:
    return Fit(LogitEnsemble(base_logits(data.y, data.outcomes, data.weight)))


def _default_candidates(plan: BaggingPlan) -> Iterator[Candidate]:
    """Models that err in different ways. The quickest come first, in case time runs out."""
    plain, weighted = make_log_loss(plan.data), make_log_loss(plan.data, stake_power=0.5)
    yield partial(bag_linear, plan, [weighted], 10)
    if plan.data.gains is not None:
        yield partial(bag_linear, plan, [plain, make_money_loss(plan.data)], 3)
    yield partial(bag_trees, plan, weighted, TreeSettings(rate=0.1, leaves=31, ridge=20, features=0.3))
    yield partial(bag_trees, plan, plain, TreeSettings(0.2, 12, ridge=6, features=0.5, extra_trees=True))
    yield partial(bag_trees, plan, plain, TreeSettings(0.25, 16, ridge=3, features=1))  # for interactions
    if plan.data.x_with_codes is not None:  # for those with single levels, which target encoding hides
        coded = replace(plan, data=replace(plan.data, x=plan.data.x_with_codes))
        yield partial(bag_trees, coded, plain, TreeSettings(0.2, 12, ridge=6, features=0.5, extra_trees=True))


def _random_candidates(plan: BaggingPlan) -> Iterator[Candidate]:
    """Random search, with each setting drawn log-uniformly."""
    rng = np.random.default_rng(plan.data.seed)
    losses = [make_log_loss(plan.data), make_log_loss(plan.data, stake_power=0.5)]
    losses += [] if plan.data.gains is None else [make_money_loss(plan.data)]

    def draw(low: float, high: float) -> float:
        return float(low * (high / low) ** rng.random())

    for _ in range(RANDOM_CANDIDATES):
        loss = losses[rng.integers(len(losses))]
        if rng.random() < 0.15:
            yield partial(bag_linear, plan, [loss], draw(0.1, 1000))
        else:
            size = draw(0.04, 0.2), round(draw(3, 96)), draw(1, 100), draw(0.2, 1)
            yield partial(bag_trees, plan, loss, TreeSettings(*size, extra_trees=bool(rng.random() < 0.4)))
