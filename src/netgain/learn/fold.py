"""One fold of a cross-validation: every model trained, scored and timed on it."""

import math
import warnings
from collections.abc import Sequence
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
from netgain.economics.resource_usage import FoldTiming, Usage
from netgain.learn.registry import ModelSpec
from netgain.learn.score_sources import Predictor, ScoreSource
from netgain.learn.timing import Timer, describe_machine, measure_size
from netgain.learn.training import FitOptions, Trainer, guard_model

LARGEST_BATCH = 50_000  # past this, a call's overhead is lost in the rows, and time is scaled
WARM_UP_ROWS = 600


@dataclass(frozen=True)
class FoldResult:
    """One model on one fold."""

    scores: Scores
    out_of_fold: OutOfFoldScores | None
    run: FoldTiming


@dataclass(frozen=True, eq=False)
class SharedData:
    """What every fold reads. joblib sends an argument to a Dask cluster just once if it says that it is large."""

    table: pl.DataFrame
    rows: Rows

    def __sizeof__(self) -> int:
        return int(self.table.estimated_size())


@dataclass(frozen=True)
class FoldJob:
    fold: Fold
    specs: Sequence[ModelSpec]
    options: FitOptions
    is_alone: bool  # in its process, so that all of that process's time and memory are its own
    is_cold: bool = False
    times_prediction: bool = False

    def run(self, shared: SharedData) -> tuple[Rows, dict[str, FoldResult]]:
        """The test rows, with their forecasts of delayed amounts; and each model's result."""
        table, rows, (train, tested) = shared.table, shared.rows, self.fold
        trainer, test = Trainer.from_rows(table[train], rows.take(train), self.options), table[tested]
        if self.is_cold:
            _warm_up(trainer, self.specs)
        measure = Timer(self.is_alone).measure
        is_shared = (
            any(spec.learner and not spec.passthrough for spec in self.specs) or rows.case.columns.known_later
        )
        preparing = measure(lambda: trainer.data)[1] if is_shared else Usage()
        x = trainer.features.transform(test) if is_shared else None
        judged = trainer.forecast_amounts(test, rows.take(tested))

        results = self._run_plans(trainer, test, judged)
        for spec in self.specs:
            if spec.learner is None:
                continue
            timer = Timer(self.is_alone, may_wait=spec.is_estimator)
            with guard_model(spec):
                features, data = trainer.prepare(spec)
                learner, found, search = spec.learner, dict[str, Any](), Usage()
                if spec.search:
                    (learner, found), search = timer.measure(partial(spec.search, data))
                fit, fitting = timer.measure(partial(learner, data))
                size = measure_size(fit.model) if self.times_prediction else None
                out_of_fold, rule_fitting = None, Usage()
                if not rows.case.effect:
                    out_of_fold, rule_fitting = timer.measure(
                        partial(trainer.out_of_fold, learner, data, fit)
                    )
                predictor = Predictor(features, fit.model)
                values = (
                    predictor.predict(test, judged).values
                    if spec.passthrough or x is None
                    else fit.model.predict(x)
                )
                predicting, batch = self._time_prediction(predictor, test, judged, timer)
            own = Usage() if spec.passthrough else preparing
            stages = own + fitting, rule_fitting, search, predicting
            run = FoldTiming(describe_machine(), len(train), *stages, batch, size, found, own)
            results[spec.name] = FoldResult(trainer.scores(values), out_of_fold, run)
        return judged, results

    def _run_plans(self, trainer: Trainer, test: pl.DataFrame, rows: Rows) -> dict[str, FoldResult]:
        """Plans of priced sources share nearly all of their training, so each is given the time of all."""
        specs, timer, results = [spec for spec in self.specs if spec.plan], Timer(self.is_alone), {}
        if specs:
            with guard_model(specs[0]):
                fits, fitting = timer.measure(lambda: [trainer.fit(spec) for spec in specs])
            for spec, (source, sample) in zip(specs, fits, strict=True):
                scores = source.predict(test, rows).to_scores(self.options.pos_label, rows.case)
                predicting, batch = self._time_prediction(source, test, rows, timer)
                stages = fitting, Usage(), Usage(), predicting
                run = FoldTiming(describe_machine(), len(self.fold.train), *stages, batch, None)
                results[spec.name] = FoldResult(scores, sample, run)
        return results

    def _time_prediction(
        self, source: ScoreSource, test: pl.DataFrame, rows: Rows, timer: Timer
    ) -> tuple[Usage | None, float]:
        """What one run of the workload takes, and its rows."""
        wanted = rows.case.workload.rows_per_run.value if rows.case.workload else test.height
        if not self.times_prediction:
            return None, wanted
        batch = np.resize(np.arange(test.height), min(math.ceil(wanted), LARGEST_BATCH))
        source.predict(
            test[batch[:WARM_UP_ROWS]], rows.take(batch[:WARM_UP_ROWS])
        )  # in service, it has long been loaded
        once = timer.measure(partial(source.predict, test[batch], rows.take(batch)), repeat=True)[1]
        return once * max(1, wanted / len(batch)), wanted


def _warm_up(trainer: Trainer, specs: Sequence[ModelSpec]) -> None:
    """A first call loads libraries and starts threads, which is no part of what a model costs."""
    kept, _ = subsample_indices(trainer.observed.splitter, WARM_UP_ROWS, trainer.options.seed)
    options = replace(trainer.options, time_budget=None)
    small = Trainer(trainer.table[kept], trainer.observed.take(kept), options)
    for spec in specs:
        if spec.learner and not spec.search:  # a search is its own warm-up
            with guard_model(spec), warnings.catch_warnings(action="ignore"), suppress(ValueError):
                spec.learner(small.prepare(spec)[1])  # it may need more rows; a real fault shows in the fit
