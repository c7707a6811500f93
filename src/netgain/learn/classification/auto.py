"""The default learner: ensemble selection, by money, among bagged linear models and boosted trees."""

import math
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from netgain.learn.base import Fit, TrainingData
from netgain.learn.classification.bagging import Bag, BaggingPlan, bag_linear, bag_trees
from netgain.learn.classification.ensemble_selection import (
    LogitEnsemble,
    Member,
    build_ensemble,
    calibrate,
    select_ensemble,
)
from netgain.learn.classification.losses import base_logits, make_log_loss, make_money_loss
from netgain.learn.classification.trees import TreeSettings

Candidate = Callable[[float], Bag]  # given a deadline
SEARCH_SHARE = 0.8  # of a time budget; the rest is for ensemble selection and for the held-out scores
RANDOM_CANDIDATES = 60  # that a time budget can add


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
