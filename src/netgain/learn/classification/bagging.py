"""Bagging over inner folds: one model for each, so that the same fits are both validated and averaged."""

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
from netgain.learn.classification.linear import LinearClassifier, fit_lbfgs
from netgain.learn.classification.losses import Loss, base_logits
from netgain.learn.classification.trees import BoostedClassifier, TreeSettings
from netgain.learn.features import DenseEncoder, DesignMatrix
from netgain.learn.lightgbm_trees import Trees, configure_determinism, import_lightgbm, make_dataset

FOLDS = 4
BINS = 31
MOST_TREES = 600  # in one fold's booster, over all outcomes: this keeps a one-row prediction quick
ENOUGH_ROWS = 200_000  # summed over the folds: on more, averaging adds little and fewer folds are trained
# Rows of the commonest outcome to keep: at least, and for each other row.
COMMON_ROWS, COMMON_RATIO = 20_000, 6
STRIDE, PATIENCE = 5, 10  # rounds between looks at the held-out rows, and rounds to wait for a better one


@dataclass(frozen=True)
class BaggingPlan:
    """The rows to train on, and their folds."""

    data: TrainingData  # downsampled
    folds: list[Fold]
    unseen: list[Ints]  # for each fold that validates, its test rows in the data before downsampling
    averaged: range  # the folds whose models are kept

    @classmethod
    def from_data(cls, whole: TrainingData) -> "BaggingPlan | None":
        """None if the rows can't be split at all."""
        kept, data = downsample_majority(whole)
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
    def design(self) -> DesignMatrix:
        return DesignMatrix.from_features(self.dense, self.data.x)

    @cached_property
    def binned(self) -> list[tuple[Any, Any]]:
        """Each fold's two sides as LightGBM wants them. Empty if there is nothing to split on, which it refuses."""
        settings = configure_determinism(self.data) | {"max_bin": BINS}
        rows = make_dataset(self.data, self.data.y, self.start, settings).construct()
        if not any(map(rows.feature_num_bin, range(rows.num_feature()))):
            return []
        return [(rows.subset(train), rows.subset(test) if len(test) else None) for train, test in self.folds]


@dataclass(frozen=True)
class Bag:
    models: Sequence[LinearClassifier | BoostedClassifier]  # one for each fold
    logits: Floats  # of the plan's held rows, each from the model that didn't see it


def downsample_majority(data: TrainingData) -> tuple[Ints, TrainingData]:
    """Drop most rows of an overwhelming outcome, and weight up the rest. Also the positions of the rows kept."""
    common = data.y == np.bincount(data.y).argmax()
    share = min(1.0, max(COMMON_ROWS, COMMON_RATIO * (~common).sum()) / common.sum())
    kept = np.flatnonzero(~common | (np.random.default_rng(data.seed).random(len(common)) < share))
    if len(kept) == len(common):
        return kept, data
    return kept, replace(data, weight=np.where(common, data.weight / share, data.weight)).take(kept)


def bag_linear(plan: BaggingPlan, losses: list[Loss], ridge: float, deadline: float) -> Bag:
    design, left = plan.design, iter(range(len(plan.folds), 0, -1))

    def fit(fold: Fold) -> tuple[LinearClassifier, Floats]:
        now = time.monotonic()
        until, own = now + (deadline - now) / next(left), [loss.take(fold.train) for loss in losses]
        slopes, start = fit_lbfgs(design.take(fold.train), own, plan.start, ridge, steps=40, deadline=until)
        return LinearClassifier(plan.dense, slopes, start), design.take(fold.test).dot(slopes) + start

    models, logits = zip(*plan.data.map(fit, plan.folds), strict=True)
    return Bag(models, np.concatenate(logits))


def bag_trees(plan: BaggingPlan, loss: Loss, shape: TreeSettings, deadline: float) -> Bag:
    """Boost all folds in step, and stop them where their held-out rows together do best.

    One stopping point for all gives each fold's noise less say than one for each would.
    """
    data, validation_loss = plan.data, loss.take(plan.held).for_early_stopping()
    rounds = max(20, MOST_TREES // max(2, len(plan.start)))
    # Rows outside the commonest outcome hold the evidence, and more evidence bears longer steps.
    speed_up = np.clip((len(data.y) - np.bincount(data.y).max()) / 1000, 1, 27) ** (1 / 3)
    workers = min(data.workers, len(plan.folds))
    settings = {
        **configure_determinism(data),
        "num_threads": max(1, configure_determinism(data)["num_threads"] // workers),
        "objective": "none",
        "metric": "none",
        "num_class": len(plan.start),
        **shape._replace(rate=min(0.5, shape.rate * speed_up)).for_lightgbm(data),
    }
    if not plan.binned:
        return bag_linear(plan, [loss], 1, deadline)
    runs = [  # each with its own seed: boosters that draw different features average better
        _FoldBooster(*plan.binned[n], loss.take(fold.train), settings | {"seed": settings["seed"] ^ n})
        for n, fold in enumerate(plan.folds)
    ]
    history: list[float] = []
    with ThreadPoolExecutor(workers, initializer=_silence_lightgbm) as pool:
        each = pool.map if workers > 1 else map  # a fold that runs beside others is timed by its own thread
        for done in range(STRIDE, rounds + STRIDE, STRIDE):
            reached = np.concatenate(list(each(_FoldBooster.advance, runs)))
            history.append(validation_loss.total(reached))
            if np.argmin(history) == len(history) - 1:
                best, logits = done, reached
            if _has_stalled(history) or time.monotonic() > deadline:
                break
    texts = (run.booster.model_to_string(num_iteration=best) for run in runs)
    return Bag([BoostedClassifier(Trees(text), plan.start) for text in texts], logits)


def _has_stalled(history: list[float]) -> bool:
    """Whether the latest rounds brought under a hundredth of the progress so far."""
    earlier, least = history[: -PATIENCE // STRIDE], min(history)
    return bool(earlier) and min(earlier) - least <= (history[0] - least) / 100


def _silence_lightgbm() -> None:
    """LightGBM's verbosity belongs to the thread, and is set only by a call that takes settings."""
    import_lightgbm().Dataset(np.zeros((1, 1)), params={"verbosity": -1}).construct()


class _FoldBooster:
    """One fold's booster while it grows."""

    def __init__(self, train: Any, test: Any, loss: Loss, settings: dict[str, Any]) -> None:
        self.loss, self.width = loss, settings["num_class"]
        self.booster = import_lightgbm().Booster(settings, train)
        self.held = np.empty((0, self.width))
        if test is not None:
            self.booster.add_valid(test, "held")

    def advance(self) -> Floats:
        for _ in range(STRIDE):
            self.booster.update(fobj=self._objective)
        self.booster.eval_valid(self._record)  # LightGBM shows its running logits only to a metric
        return self.held

    def _objective(self, logits: Floats, _: Any) -> tuple[Floats, Floats]:
        terms = self.loss(logits.reshape(-1, self.width))
        return terms.gradient.reshape(logits.shape), terms.hessian.reshape(logits.shape)

    def _record(self, logits: Floats, _: Any) -> list[Any]:
        self.held = logits.reshape(-1, self.width)
        return []
