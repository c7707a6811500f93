"""Cross-validation: every model trained, scored and timed on the same folds."""

import math
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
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
from netgain.learn.registry import ModelSpec, on_import_path
from netgain.learn.score_sources import Predictor
from netgain.learn.timing import count_cores, describe_machine, measure, measure_size
from netgain.learn.training import FitOptions, Trainer, guard_model

TIMED_FOLDS = 5  # prediction is timed on this many; further repeats would only lengthen the run
LARGEST_BATCH = 50_000  # past this, a call's overhead is lost in the rows, and time is scaled
WARM_UP_ROWS = 600

Progress = Callable[[int, int], None]  # steps done, and steps in all


@dataclass(frozen=True)
class FoldResult:
    """One model on one fold."""

    scores: Scores
    out_of_fold: OutOfFoldScores | None
    run: FoldTiming


@dataclass(frozen=True)
class CrossValidated:
    """One model on every fold."""

    spec: ModelSpec
    scores: Scores
    out_of_fold_scores: tuple[OutOfFoldScores, ...]
    timing: Timing | None


@dataclass(frozen=True, eq=False)
class SharedData:
    """What every fold reads. joblib sends an argument to a Dask cluster just once if it says that it is large."""

    table: pl.DataFrame
    rows: Rows

    def __sizeof__(self) -> int:
        return int(self.table.estimated_size())


def cross_validate(
    table: pl.DataFrame,
    rows: Rows,
    folds: Sequence[Fold],
    specs: Sequence[ModelSpec],
    options: FitOptions,
    progress: Progress | None = None,
) -> tuple[list[CrossValidated], list[Rows]]:
    """Each model's scores and timings, and each fold's test rows. joblib's settings spread the work."""
    from joblib import Parallel, delayed, effective_n_jobs

    workers = effective_n_jobs(None)
    options = replace(options, threads=count_cores() if workers == 1 else 1)
    # A fold's models stay together, to share its preparation and its machine, unless workers would stand idle.
    groups = [specs] if workers <= len(folds) else [[spec] for spec in specs]
    jobs = [(number, group) for number in range(len(folds)) for group in groups]
    shared_data = SharedData(table, rows)
    work = (
        delayed(_run_fold)(shared_data, folds[n], group, options, n < TIMED_FOLDS, n == 0 or workers > 1)
        for n, group in jobs
    )
    report = progress or (lambda *_: None)
    report(0, len(jobs))
    results: dict[str, list[FoldResult]] = {spec.name: [] for spec in specs}
    tests: dict[int, Rows] = {}
    with on_import_path(folder for spec in specs for folder in spec.import_path):
        for done, (test, fold_results) in enumerate(Parallel(return_as="generator")(work)):
            number, group = jobs[done]
            tests[number] = test
            for spec, result in zip(group, fold_results, strict=True):
                results[spec.name].append(result)
            report(done + 1, len(jobs))

    priced = set(rows.case.workload.machines if rows.case.workload else ())
    runs = _keep_comparable({name: [result.run for result in own] for name, own in results.items()}, priced)
    validated = []
    for spec in specs:
        own = results[spec.name]
        scores = Scores.concatenate([result.scores for result in own])
        out_of_fold_scores = tuple(result.out_of_fold for result in own if result.out_of_fold)
        timing = Timing(tuple(runs[spec.name]), rows.size) if runs else None
        validated.append(CrossValidated(spec, scores, out_of_fold_scores, timing))
    return validated, list(tests.values())


def _keep_comparable(runs: dict[str, list[FoldTiming]], priced: set[str]) -> dict[str, list[FoldTiming]]:
    """All runs if each machine has its price; otherwise those of one machine that timed every model."""
    if {run.machine for own in runs.values() for run in own} <= priced:
        return runs
    common = set.intersection(*({run.machine for run in own if run.predict} for own in runs.values()))
    return {name: [run for run in own if run.machine == min(common)] for name, own in runs.items() if common}


def _run_fold(
    shared_data: SharedData,
    fold: Fold,
    specs: Sequence[ModelSpec],
    options: FitOptions,
    is_timed: bool,
    is_cold: bool,
) -> tuple[Rows, list[FoldResult]]:
    table, rows = shared_data.table, shared_data.rows
    trainer, test = Trainer.from_rows(table[fold.train], rows.take(fold.train), options), table[fold.test]
    if is_cold:
        _warm_up(trainer, specs)
    is_shared = not all(spec.passthrough or spec.plan for spec in specs) or bool(
        rows.case.columns.known_later
    )
    shared = measure(lambda: trainer.data)[1] if is_shared else Usage()
    x = trainer.features.transform(test) if is_shared else None
    workload = rows.case.workload
    wanted = workload.rows_per_run.value if workload else test.height
    size = min(math.ceil(wanted), LARGEST_BATCH)
    judged, cycle = (
        trainer.forecast_amounts(test, rows.take(fold.test)),
        np.resize(np.arange(test.height), size),
    )
    batch = (test[cycle], judged.take(cycle)) if is_timed else None

    results = _run_plans(trainer, [spec for spec in specs if spec.plan], test, judged, wanted)
    for spec in specs:
        if spec.learner is None:
            continue
        with guard_model(spec):
            features, data = trainer.prepare(spec)
            learner, found, search = spec.learner, dict[str, Any](), Usage()
            if spec.search:
                (learner, found), search = measure(partial(spec.search, data))
            fit, fitting = measure(partial(learner, data))
            model_bytes = measure_size(fit.model) if is_timed else None
            out_of_fold, rule_fitting = None, Usage()
            if not rows.case.effect:
                out_of_fold, rule_fitting = measure(partial(trainer.out_of_fold, learner, data, fit))
            predictor = Predictor(features, fit.model)
            values = (
                predictor.predict(test, judged).values
                if spec.passthrough or x is None
                else fit.model.predict(x)
            )
            predicting = None
            if batch is not None:
                predictor.predict(
                    batch[0].head(WARM_UP_ROWS), batch[1].take(slice(WARM_UP_ROWS))
                )  # in service, a model has long been loaded
                once = measure(partial(predictor.predict, *batch), repeat=True)[1]
                predicting = once * max(1, wanted / size)
        preparing = Usage() if spec.passthrough else shared
        stages = (preparing + fitting, rule_fitting, search, predicting)
        run = FoldTiming(describe_machine(), len(fold.train), *stages, wanted, model_bytes, found, preparing)
        results[spec.name] = FoldResult(trainer.scores(values), out_of_fold, run)
    return judged, [results[spec.name] for spec in specs]


def _run_plans(
    trainer: Trainer, specs: Sequence[ModelSpec], test: pl.DataFrame, rows: Rows, wanted: float
) -> dict[str, FoldResult]:
    """Plans of priced sources share nearly all of their training, so each is given the time of all."""
    if not specs:
        return {}
    results = {}
    with guard_model(specs[0]):
        fits, fitting = measure(lambda: [trainer.fit(spec) for spec in specs])
        for spec, (consulter, sample) in zip(specs, fits, strict=True):
            prediction, once = measure(partial(consulter.predict, test, rows))
            stages = fitting, Usage(), Usage(), once * (wanted / rows.size)
            run = FoldTiming(describe_machine(), trainer.observed.size, *stages, wanted, None, {}, Usage())
            results[spec.name] = FoldResult(
                prediction.to_scores(trainer.options.pos_label, rows.case), sample, run
            )
    return results


def _warm_up(trainer: Trainer, specs: Sequence[ModelSpec]) -> None:
    """A first call loads libraries and starts threads, which is no part of what a model costs."""
    kept, _ = subsample_indices(trainer.observed.splitter, WARM_UP_ROWS, trainer.options.seed)
    options = replace(trainer.options, time_budget=None)
    small = Trainer(trainer.table[kept], trainer.observed.take(kept), options)
    for spec in specs:
        if spec.learner and not spec.search:  # a search is its own warm-up
            with guard_model(spec), warnings.catch_warnings(action="ignore"), suppress(ValueError):
                spec.learner(small.prepare(spec)[1])  # it may need more rows; a real fault shows in the fit
