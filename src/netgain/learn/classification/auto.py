"""The default learner: a blend of linear models and boosted trees, weighed by the money that they earn."""

import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

import numpy as np

from netgain.learn.base import Fit, TrainingData
from netgain.learn.classification.bagging import Bag, Plan, bag_linear, bag_trees
from netgain.learn.classification.boosting import shape
from netgain.learn.classification.ensemble_selection import Blend, Term, blended, calibrated, elected
from netgain.learn.classification.losses import Loss, likelihood, money_loss
from netgain.learn.classification.objectives import base_logits

Candidate = Callable[[float], Bag]  # given a deadline
SEARCH_SHARE = 0.8  # of a time budget; the rest is for blending and for the held-out scores
WIDER_SEARCH = 60  # candidates that a time budget can add
MOST_TREES = 600  # in one fold's booster, over all outcomes: this keeps a one-row prediction quick


def auto(data: TrainingData) -> Fit:
    """Without a time budget, the candidates are fixed and the result doesn't depend on the clock."""
    budget = data.time_budget
    deadline = math.inf if budget is None else time.monotonic() + SEARCH_SHARE * budget
    if (plan := Plan.of(data)) is None:
        return _base_rates(data)
    plain = likelihood(plan.data).take(plan.held)
    terms: list[Term] = []
    for candidate in [*_usual(plan), *islice(_wider(plan), 0 if budget is None else WIDER_SEARCH)]:
        terms.append(calibrated(candidate(deadline), plain, plan.start))
        if time.monotonic() > deadline:
            break
    judge = plain if data.gains is None else money_loss(plan.data, sharpness=1.5).take(plan.held)
    return blended(data, plan, elected(terms, judge))


def money_lightgbm(
    data: TrainingData, *, rate: float = 0.2, leaves: int = 8, ridge: float = 10, features: float = 0.5
) -> Fit:
    """Trees boosted on smoothed money, and stopped when held-out money stops rising."""
    if (plan := Plan.of(data)) is None:
        return _base_rates(data)
    bag = _trees(plan, money_loss(plan.data), rate, leaves, ridge, features)(math.inf)
    return blended(data, plan, [Term(bag, 1, 0 * plan.start)])


def _base_rates(data: TrainingData) -> Fit:
    return Fit(Blend(base_logits(data.y, data.outcomes, data.weight)))


def _usual(plan: Plan) -> Iterator[Candidate]:
    """Models that err in different ways. The quickest come first, in case time runs out."""
    plain, heeding = likelihood(plan.data), likelihood(plan.data, heed=0.5)
    yield partial(bag_linear, plan, [heeding], 10)
    if plan.data.gains is not None:
        yield partial(bag_linear, plan, [plain, money_loss(plan.data)], 3)
    yield _trees(plan, heeding, rate=0.1, leaves=31, ridge=20, features=0.3)
    yield _trees(plan, plain, rate=0.2, leaves=12, ridge=6, features=0.5, extra_trees=True)
    yield _trees(plan, plain, rate=0.25, leaves=16, ridge=3, features=1)  # for sharp interactions


def _wider(plan: Plan) -> Iterator[Candidate]:
    rng = np.random.default_rng(plan.data.seed)
    goals = [likelihood(plan.data), likelihood(plan.data, heed=0.5)]
    goals += [] if plan.data.gains is None else [money_loss(plan.data)]

    def between(low: float, high: float) -> float:
        return float(low * (high / low) ** rng.random())

    while True:
        goal = goals[rng.integers(len(goals))]
        if rng.random() < 0.15:
            yield partial(bag_linear, plan, [goal], between(0.1, 1000))
        else:
            size = between(0.04, 0.2), round(between(3, 96)), between(1, 100), between(0.2, 1)
            yield _trees(plan, goal, *size, extra_trees=bool(rng.random() < 0.4))


def _trees(
    plan: Plan, goal: Loss, rate: float, leaves: int, ridge: float, features: float, extra_trees: bool = False
) -> Candidate:
    y = plan.data.y
    rounds = max(20, MOST_TREES // max(2, len(plan.start)))
    # Rows outside the commonest outcome hold the evidence, and more evidence bears longer steps.
    haste = np.clip((len(y) - np.bincount(y).max()) / 1000, 1, 27) ** (1 / 3)
    settings = shape(plan.data, min(0.5, rate * haste), leaves, ridge, features)
    return partial(bag_trees, plan, goal, rounds, {**settings, "extra_trees": extra_trees})
