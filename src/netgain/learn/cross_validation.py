"""Cross-validation: every model on the same folds, with the folds side by side.

One thread for each fold does more than several for each model, and doesn't stall when the machine is busy: OpenMP's
threads spin while they wait for one that has lost its core.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from netgain.arrays import count_threads, limit_blas, run_on_one_thread
from netgain.case.rows import Rows
from netgain.case.splits import Fold
from netgain.decide.rule_fitting import OutOfFoldScores
from netgain.decide.scores import Scores
from netgain.economics.resource_usage import FoldTiming, Timing
from netgain.learn.fold import FoldJob, FoldResult, SharedData
from netgain.learn.registry import ModelSpec, on_import_path
from netgain.learn.training import FitOptions

TIMED_FOLDS = 5  # prediction is timed on this many; further repeats would only lengthen the run
MEMORY_MARGIN = 3  # times the first fold's peak, for each fold that runs beside others

Progress = Callable[[int, int], None]  # steps done, and steps in all
Finished = Iterator[tuple[int, tuple[Rows, dict[str, FoldResult]]]]  # with the number of each fold


@dataclass(frozen=True)
class CrossValidated:
    """One model on every fold."""

    spec: ModelSpec
    scores: Scores
    out_of_fold_scores: tuple[OutOfFoldScores, ...]
    timing: Timing | None


@dataclass
class CrossValidation:
    """It can be run on the first folds, and then on more."""

    table: pl.DataFrame
    rows: Rows
    folds: Sequence[Fold]
    specs: Sequence[ModelSpec]
    options: FitOptions
    progress: Progress | None = None
    _tests: dict[int, Rows] = field(default_factory=dict)
    _results: dict[int, dict[str, FoldResult]] = field(default_factory=dict)

    def run(self, count: int) -> tuple[list[CrossValidated], list[Rows]]:
        """On the first `count` folds: each model's scores and timings, and each fold's test rows."""
        from joblib import effective_n_jobs

        numbers, report = range(len(self._tests), count), self.progress or (lambda *_: None)
        run = self._run_here if effective_n_jobs(None) == 1 else self._run_by_joblib
        report(len(self._tests), count)
        with on_import_path(folder for spec in self.specs for folder in spec.import_path):
            for number, (test, results) in run(numbers, SharedData(self.table, self.rows)):
                self._tests[number] = test
                self._results.setdefault(number, {}).update(results)
                if len(self._results[number]) == len(self.specs):
                    report(sum(len(own) == len(self.specs) for own in self._results.values()), count)

        by_model = {spec.name: [self._results[n][spec.name] for n in range(count)] for spec in self.specs}
        priced = set(self.rows.case.workload.machines if self.rows.case.workload else ())
        runs = _keep_comparable({name: [each.run for each in own] for name, own in by_model.items()}, priced)
        validated = [
            CrossValidated(
                spec,
                Scores.concatenate([each.scores for each in own]),
                tuple(each.out_of_fold for each in own if each.out_of_fold),
                Timing(tuple(runs[spec.name]), self.rows.size) if runs else None,
            )
            for spec, own in zip(self.specs, by_model.values(), strict=True)
        ]
        return validated, [self._tests[n] for n in range(count)]

    def _run_here(self, numbers: range, shared: SharedData) -> Finished:
        """The first fold runs alone, to measure memory. So do users' estimators, which may have their own threads."""
        from joblib import Parallel, delayed

        options = replace(self.options, threads=1)
        if built_in := [spec for spec in self.specs if not spec.is_estimator]:
            if 0 in numbers:
                yield 0, FoldJob(self.folds[0], built_in, options, True, True, True).run(shared)
            rest, workers = [n for n in numbers if n], self._count_workers()
            jobs = (FoldJob(self.folds[n], built_in, replace(options, workers=1), workers == 1) for n in rest)
            with limit_blas():
                parallel = Parallel(workers, backend="threading", return_as="generator")
                yield from zip(
                    rest, parallel(delayed(run_on_one_thread)(job.run, shared) for job in jobs), strict=True
                )
        if estimators := [spec for spec in self.specs if spec.is_estimator]:
            for n in numbers:
                yield (
                    n,
                    FoldJob(self.folds[n], estimators, options, True, n == 0, n < TIMED_FOLDS).run(shared),
                )

    def _count_workers(self) -> int:
        import psutil

        first = [each.run for each in self._results[0].values()]
        needed = self.table.estimated_size() + max(
            max(run.fit.peak_bytes, run.rule.peak_bytes) for run in first
        )
        return int(
            max(1, min(count_threads(), psutil.virtual_memory().available // (MEMORY_MARGIN * needed + 1)))
        )

    def _run_by_joblib(self, numbers: range, shared: SharedData) -> Finished:
        """As the caller has configured it. A fold's models stay together, unless workers would stand idle."""
        from joblib import Parallel, delayed, effective_n_jobs

        options = replace(self.options, threads=1, workers=1)
        groups = [self.specs] if effective_n_jobs(None) <= len(numbers) else [[spec] for spec in self.specs]
        jobs = [
            (n, FoldJob(self.folds[n], own, options, True, True, n < TIMED_FOLDS))
            for n in numbers
            for own in groups
        ]
        done = Parallel(return_as="generator")(delayed(job.run)(shared) for _, job in jobs)
        return zip((n for n, _ in jobs), done, strict=True)


def _keep_comparable(runs: dict[str, list[FoldTiming]], priced: set[str]) -> dict[str, list[FoldTiming]]:
    """All runs if each machine has its price; otherwise those of one machine that timed every model."""
    if {run.machine for own in runs.values() for run in own} <= priced:
        return runs
    common = set.intersection(*({run.machine for run in own if run.predict} for own in runs.values()))
    return {name: [run for run in own if run.machine == min(common)] for name, own in runs.items() if common}
