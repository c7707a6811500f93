"""Training and timing a line-up on shared folds."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from netgain.case.rows import Rows
from netgain.case.splits import Fold, subsample_indices
from netgain.decide.rule_fitting import OutOfFoldScores
from netgain.decide.scores import Scores
from netgain.economics.resource_usage import FoldTiming, Timing, Usage
from netgain.learn.delayed_amounts import forecast_delayed_amounts
from netgain.learn.lightgbm_trees import MANY_ROWS
from netgain.learn.registry import ModelSpec
from netgain.learn.score_sources import Predictor
from netgain.learn.timing import cores, machine, measured, size_of
from netgain.learn.training import Settings, Training, running

TIMED_FOLDS = 5  # prediction is timed on this many; further repeats would only lengthen the run
LARGEST_BATCH = 50_000  # past this, a call's overhead is lost in the rows, and time is scaled
WARM_UP_ROWS = 600

Progress = Callable[[int, int], None]  # steps done, and steps in all


@dataclass(frozen=True)
class FoldResult:
    """One entry on one fold."""

    scores: Scores
    out_of_fold: OutOfFoldScores | None
    run: FoldTiming


@dataclass(frozen=True)
class CrossValidated:
    """One entry on every fold."""

    entry: ModelSpec
    scores: Scores
    out_of_fold_scores: tuple[OutOfFoldScores, ...]
    timing: Timing | None


@dataclass(frozen=True, eq=False)
class Shared:
    """What every fold reads. joblib sends an argument to a Dask cluster just once if it says that it is large."""

    table: pl.DataFrame
    rows: Rows

    def __sizeof__(self) -> int:
        return int(self.table.estimated_size())


def cross_validate(
    table: pl.DataFrame,
    rows: Rows,
    folds: Sequence[Fold],
    entries: Sequence[ModelSpec],
    settings: Settings,
    progress: Progress | None = None,
) -> tuple[list[CrossValidated], list[Rows]]:
    """Each entry's showing, and each fold's test rows with their estimates. joblib's settings spread the work."""
    from joblib import Parallel, delayed, effective_n_jobs

    workers = effective_n_jobs(None)
    settings = replace(settings, threads=cores() if workers == 1 else 1)
    # A fold's entries stay together, to share its preparation and its machine, unless workers would stand idle.
    teams = [entries] if workers <= len(folds) else [[entry] for entry in entries]
    jobs = [(number, team) for number in range(len(folds)) for team in teams]
    data = Shared(table, rows)
    work = (
        delayed(_run_fold)(data, folds[n], team, settings, n < TIMED_FOLDS, n == 0 or workers > 1)
        for n, team in jobs
    )
    report = progress or (lambda *_: None)
    report(0, len(jobs))
    attempts: dict[str, list[FoldResult]] = {entry.name: [] for entry in entries}
    tests: dict[int, Rows] = {}
    for done, (test, found) in enumerate(Parallel(return_as="generator")(work)):
        number, team = jobs[done]
        tests[number] = test
        for entry, attempt in zip(team, found, strict=True):
            attempts[entry.name].append(attempt)
        report(done + 1, len(jobs))

    priced = set(rows.case.workload.machines if rows.case.workload else ())
    runs = _comparable({name: [attempt.run for attempt in own] for name, own in attempts.items()}, priced)
    results = []
    for entry in entries:
        own = attempts[entry.name]
        scores = replace(own[0].scores, values=np.concatenate([attempt.scores.values for attempt in own]))
        out_of_fold_scores = tuple(attempt.out_of_fold for attempt in own if attempt.out_of_fold)
        timing = Timing(tuple(runs[entry.name]), rows.size) if runs else None
        results.append(CrossValidated(entry, scores, out_of_fold_scores, timing))
    return results, list(tests.values())


def _comparable(runs: dict[str, list[FoldTiming]], priced: set[str]) -> dict[str, list[FoldTiming]]:
    """All runs if each machine has its price; otherwise those of one machine that timed every entry."""
    if {run.machine for own in runs.values() for run in own} <= priced:
        return runs
    common = set.intersection(*({run.machine for run in own if run.predict} for own in runs.values()))
    return {name: [run for run in own if run.machine == min(common)] for name, own in runs.items() if common}


def _run_fold(
    data: Shared,
    fold: Fold,
    entries: Sequence[ModelSpec],
    settings: Settings,
    is_timed: bool,
    is_cold: bool,
) -> tuple[Rows, list[FoldResult]]:
    table, rows = data.table, data.rows
    training, test = Training(table[fold.train], rows.take(fold.train), settings), table[fold.test]
    if is_cold:
        _warm_up(training, entries)
    is_shared = not all(entry.as_given for entry in entries) or bool(rows.case.columns.known_later)
    shared = measured(lambda: training.task)[1] if is_shared else Usage()
    x = training.features.matrix(test) if is_shared else None
    workload = rows.case.workload
    wanted = workload.rows_per_run.value if workload else test.height
    size = min(math.ceil(wanted), LARGEST_BATCH)
    batch = test[np.resize(np.arange(test.height), size)] if is_timed else None

    attempts = []
    for entry in entries:
        with running(entry):
            features, task = training.for_entry(entry)
            learner, found, search = entry.learner, dict[str, Any](), Usage()
            if entry.search:
                (learner, found), search = measured(partial(entry.search, task))
            fit, fitting = measured(partial(learner, task))
            model_bytes = size_of(fit.model) if is_timed else None
            out_of_fold, teaching = None, Usage()
            if not rows.case.effect:
                out_of_fold, teaching = measured(partial(training.out_of_fold, learner, task, fit))
            predictor = Predictor(features, fit.model)
            values = predictor.predict(test) if entry.as_given or x is None else fit.model.predict(x)
            predicting = None
            if batch is not None:
                if x is not None and len(x) < MANY_ROWS and not entry.is_foreign:
                    fit.model.predict(x[np.arange(MANY_ROWS) % len(x)])  # so that it is as warm as in service
                once = measured(partial(predictor.predict, batch), repeat=True)[1]
                predicting = once * max(1, wanted / size)
        preparing = Usage() if entry.as_given else shared
        stages = (preparing + fitting, teaching, search, predicting)
        run = FoldTiming(machine(), len(fold.train), *stages, wanted, model_bytes, found, preparing)
        attempts.append(FoldResult(training.scores(values), out_of_fold, run))
    return forecast_delayed_amounts(rows.take(fold.test), training.amounts, x), attempts


def _warm_up(training: Training, entries: Sequence[ModelSpec]) -> None:
    """A first call loads libraries and starts threads, which is no part of what a model costs."""
    kept, _ = subsample_indices(training.bare.splitter, WARM_UP_ROWS, training.settings.seed)
    small = Training(
        training.table[kept], training.bare.take(kept), replace(training.settings, time_budget=None)
    )
    for entry in entries:
        if not entry.search:  # a search is its own warm-up
            with running(entry), warnings.catch_warnings(action="ignore"):
                try:
                    entry.learner(small.for_entry(entry)[1])
                except ValueError:  # too few rows for this model; a real fault shows in the fit that follows
                    continue
