"""Models trained once for each inner fold, so that the same work both judges them and averages them."""

import math
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from netgain.arrays import Floats, Ints
from netgain.case.splits import Fold
from netgain.learn.base import TrainingData
from netgain.learn.classification.boosting import Boosted
from netgain.learn.classification.linear import Linear, descend
from netgain.learn.classification.losses import Loss
from netgain.learn.classification.objectives import base_logits
from netgain.learn.design_matrix import DenseEncoder, Design
from netgain.learn.lightgbm_trees import Trees, dataset, lightgbm, repeatable

FOLDS = 4
BINS = 63
ENOUGH_ROWS = 200_000  # summed over the folds: on more, averaging adds little and fewer folds are trained
# Rows of the commonest outcome to keep: at least, and for each other row.
COMMON_ROWS, COMMON_RATIO = 20_000, 20
STRIDE, PATIENCE = 5, 20  # rounds between looks at the held-out rows, and rounds to wait for a better one


@dataclass(frozen=True)
class Plan:
    """The rows to train on, and their folds."""

    data: TrainingData  # thinned
    folds: list[Fold]
    unseen: list[Ints]  # for each fold that judges, its test rows in the task before thinning
    averaged: range  # the folds whose models are kept

    @classmethod
    def of(cls, whole: TrainingData) -> "Plan | None":
        """None if the rows can't be split at all."""
        kept, data = thinned(whole)
        place = np.full(len(whole.y), -1)
        place[kept] = np.arange(len(kept))
        pairs = [
            (Fold(*(side[side >= 0] for side in (place[fold.train], place[fold.test]))), fold.test)
            for fold in whole.splitter.folds(FOLDS, whole.seed)
        ]
        pairs = [pair for pair in pairs if all(map(len, pair[0]))][-math.ceil(ENOUGH_ROWS / len(kept)) :]
        if not pairs:
            return None
        folds, unseen = map(list, zip(*pairs, strict=True))
        if whole.splitter.time is None:
            return cls(data, folds, unseen, range(len(folds)))
        # No forward fold trains on the latest rows, so one more model does, and it alone is kept.
        everything = Fold(np.arange(len(kept)), np.arange(0))
        return cls(data, [*folds, everything], unseen, range(len(folds), len(folds) + 1))

    @cached_property
    def start(self) -> Floats:
        return base_logits(self.data.y, self.data.outcomes, self.data.weight)

    @cached_property
    def held(self) -> Ints:
        return np.concatenate([fold.test for fold in self.folds])

    @cached_property
    def dense(self) -> DenseEncoder:
        return DenseEncoder.fit(self.data)

    @cached_property
    def design(self) -> Design:
        return Design.of(self.dense, self.data.x)

    @cached_property
    def binned(self) -> list[tuple[Any, Any]]:
        """Each fold's two sides as LightGBM wants them. Empty if there is nothing to split on, which it refuses."""
        rows = dataset(
            self.data, self.data.y, self.start, repeatable(self.data) | {"max_bin": BINS}
        ).construct()
        if not any(map(rows.feature_num_bin, range(rows.num_feature()))):
            return []
        return [(rows.subset(train), rows.subset(test) if len(test) else None) for train, test in self.folds]


@dataclass(frozen=True)
class Bag:
    models: Sequence[Linear | Boosted]  # one for each fold
    logits: Floats  # of the plan's held rows, each from the model that didn't see it


def thinned(data: TrainingData) -> tuple[Ints, TrainingData]:
    """Drop most rows of an overwhelming outcome, which teach little, and let the rest weigh more."""
    common = data.y == np.bincount(data.y).argmax()
    share = min(1.0, max(COMMON_ROWS, COMMON_RATIO * (~common).sum()) / common.sum())
    kept = np.flatnonzero(~common | (np.random.default_rng(data.seed).random(len(common)) < share))
    if len(kept) == len(common):
        return kept, data
    return kept, replace(data, weight=np.where(common, data.weight / share, data.weight)).take(kept)


def bag_linear(plan: Plan, goals: list[Loss], ridge: float, deadline: float) -> Bag:
    models, logits = [], []
    for done, (train, test) in enumerate(plan.folds):
        now = time.monotonic()
        until = now + (deadline - now) / (len(plan.folds) - done)
        own = [goal.take(train) for goal in goals]
        slopes, start = descend(plan.design.take(train), own, plan.start, ridge, steps=40, deadline=until)
        models.append(Linear(plan.dense, slopes, start))
        logits.append(plan.design.take(test).times(slopes) + start)
    return Bag(models, np.concatenate(logits))


def bag_trees(plan: Plan, goal: Loss, rounds: int, settings: dict[str, Any], deadline: float) -> Bag:
    """Boost all folds in step, and stop them where their held-out rows together do best.

    One stopping point for all gives each fold's noise less say than one for each would.
    """
    data, judge = plan.data, goal.take(plan.held).as_judge()
    workers = min(data.threads, len(plan.folds))
    settings = {
        **repeatable(data),
        "num_threads": data.threads // workers,
        "objective": "none",
        "metric": "none",
        "num_class": len(plan.start),
        **settings,
    }
    if not plan.binned:
        return bag_linear(plan, [goal], 1, deadline)
    runs = [  # each with its own seed: boosters that draw different features average better
        _Run(*plan.binned[number], goal.take(fold.train), {**settings, "seed": settings["seed"] ^ number})
        for number, fold in enumerate(plan.folds)
    ]
    losses: list[float] = []
    with ThreadPoolExecutor(workers, initializer=_silence) as pool:
        for done in range(STRIDE, rounds + STRIDE, STRIDE):
            reached = np.concatenate(list(pool.map(_Run.advance, runs)))
            losses.append(judge.total(reached))
            if np.argmin(losses) == len(losses) - 1:
                best, logits = done, reached
            if _has_stalled(losses) or time.monotonic() > deadline:
                break
    texts = (run.booster.model_to_string(num_iteration=best) for run in runs)
    return Bag([Boosted(Trees(text), plan.start) for text in texts], logits)


def _has_stalled(losses: list[float]) -> bool:
    """Whether the latest rounds brought under a hundredth of the progress so far."""
    earlier, least = losses[: -PATIENCE // STRIDE], min(losses)
    return bool(earlier) and min(earlier) - least <= (losses[0] - least) / 100


def _silence() -> None:
    """LightGBM's verbosity belongs to the thread, and is set only by a call that takes settings."""
    lightgbm().Dataset(np.zeros((1, 1)), params={"verbosity": -1}).construct()


class _Run:
    """One fold's booster while it grows."""

    def __init__(self, train: Any, test: Any, goal: Loss, settings: dict[str, Any]) -> None:
        self.goal, self.width = goal, settings["num_class"]
        self.booster = lightgbm().Booster(settings, train)
        self.held = np.empty((0, self.width))
        if test is not None:
            self.booster.add_valid(test, "held")

    def advance(self) -> Floats:
        for _ in range(STRIDE):
            self.booster.update(fobj=self._slopes)
        self.booster.eval_valid(self._note)  # LightGBM shows its running logits only to a metric
        return self.held

    def _slopes(self, logits: Floats, _: Any) -> tuple[Floats, Floats]:
        loss = self.goal(logits.reshape(-1, self.width))
        return loss.gradient.reshape(logits.shape), loss.curvature.reshape(logits.shape)

    def _note(self, logits: Floats, _: Any) -> list[Any]:
        self.held = logits.reshape(-1, self.width)
        return []
