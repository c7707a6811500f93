"""Training on some rows: features, later amounts, a model, and the held-out scores that teach its rule."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
import polars as pl

from netgain.arrays import Floats, Ints
from netgain.case import payoff
from netgain.case.rows import Rows
from netgain.case.splits import Fold
from netgain.decide.rule_fitting import OutOfFoldScores
from netgain.decide.scores import Scores
from netgain.errors import InputError
from netgain.learn.base import Fit, Learner, Task
from netgain.learn.delayed_amounts import DelayedAmount, fit_delayed_amounts, forecast_delayed_amounts
from netgain.learn.features import Features
from netgain.learn.registry import ModelSpec
from netgain.learn.sklearn_adapter import AsGiven

INNER_FOLDS = 2  # half-sized fits, so that learning a rule costs as much as one more fit
COMPARED_ROWS = 1_000
FAR_APART = 5.0  # in the log of a probability


@dataclass(frozen=True)
class Settings:
    pos_label: int  # the outcome that a lone score speaks for
    seed: int = 0
    threads: int = 1
    time_budget: float | None = None


@dataclass(frozen=True)
class Training:
    """Training rows, and the preparation of them that all candidates share."""

    table: pl.DataFrame  # the feature columns
    bare: Rows  # without estimates
    settings: Settings

    def __post_init__(self) -> None:
        if not self.bare.total_weight:
            raise InputError("A split leaves no rows to learn from. Give more rows, groups or moments.")

    @cached_property
    def features(self) -> Features:
        return Features.fit(self.table)

    @cached_property
    def plain_task(self) -> Task:
        return self._task(self.features)

    @cached_property
    def amounts(self) -> tuple[DelayedAmount, ...]:
        return fit_delayed_amounts(self.bare, self.plain_task) if self.bare.case.columns.known_later else ()

    @cached_property
    def rows(self) -> Rows:
        return (
            forecast_delayed_amounts(self.bare, self.amounts, self.plain_task.x)
            if self.amounts
            else self.bare
        )

    @cached_property
    def task(self) -> Task:
        return replace(self.plain_task, gains=self.gains)

    @cached_property
    def gains(self) -> Floats | None:
        return payoff.table(self.rows) if self.bare.case.gain else None

    def for_entry(self, entry: ModelSpec) -> tuple[Features | AsGiven, Task]:
        if not entry.as_given:
            return self.features, self.task
        features = AsGiven.fit(self.table)
        return features, replace(self._task(features), gains=self.gains)

    def out_of_fold(self, learner: Learner, task: Task, fit: Fit) -> OutOfFoldScores:
        positions, values = fit.held_out or _held_out(learner, task, fit)
        return OutOfFoldScores.from_sample(self.rows.take(positions), self.scores(values), self.settings.seed)

    def scores(self, values: Floats) -> Scores:
        values = np.asarray(values, np.float64)
        if not np.isfinite(values).all():
            raise InputError("A model gave scores that are blank or infinite. Look at its settings.")
        return Scores.from_array(values, self.settings.pos_label, self.bare.case)

    def _task(self, features: Features | AsGiven) -> Task:
        rows, settings = self.bare, self.settings
        weight = rows.weight * rows.size / rows.total_weight
        x: Any = features.matrix(self.table)
        y = rows.outcome.astype(np.intp) if rows.case.outcome_names else rows.outcome
        outcomes = len(rows.case.outcome_names)
        seed, threads, budget = settings.seed, settings.threads, settings.time_budget
        return Task(x, features.levels, y, outcomes, weight, rows.splitter, None, seed, threads, budget)


@contextmanager
def running(entry: ModelSpec) -> Iterator[None]:
    """Around any work by a model. A user's own that fails is bad input, but a built-in's failure isn't hidden."""
    try:
        # NumPy and SciPy each have a pool of spinning BLAS threads, which starve each other and LightGBM.
        with nullcontext() if entry.is_foreign else _thread_pools().limit(limits=1, user_api="blas"):
            yield
    except Exception as error:
        if isinstance(error, InputError) or not entry.is_foreign:
            raise
        raise InputError(f"The model {entry.name!r} failed: {type(error).__name__}: {error}") from error


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401  (only libraries that are loaded can be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _held_out(learner: Learner, task: Task, fit: Fit) -> tuple[Ints, Floats]:
    folds = [fold for fold in task.splitter.folds(INNER_FOLDS, task.seed) if task.weight[fold.train].any()]
    found = [each for fold in folds if (each := held_out_in(fold, learner, task, fit))]
    if not found:
        return np.zeros(0, np.intp), fit.model.predict(task.x[:1])[:0]
    positions, scores = map(np.concatenate, zip(*found, strict=True))
    return positions, scores


def held_out_in(fold: Fold, learner: Learner, task: Task, fit: Fit) -> tuple[Ints, Floats] | None:
    """A fold's test rows and their scores. None if its model is so unlike `fit` that it can't stand in for it.

    On a rare outcome, a booster can collapse to one probability for all rows. Correcting that would ruin the other.
    """
    scores = learner(task.take(fold.train)).model.predict(task.x[fold.test])
    if task.outcomes and ((scores >= 0) & (scores <= 1)).all():
        every = 1 + len(scores) // COMPARED_ROWS
        inner, final = (
            np.log(s.clip(1e-16)) for s in (scores[::every], fit.model.predict(task.x[fold.test[::every]]))
        )
        if (np.median(final, axis=0) > np.quantile(inner, 0.99, axis=0) + FAR_APART).any():
            return None
    return fold.test, scores
