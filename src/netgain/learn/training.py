"""One fit on some rows: features, delayed amounts, a model, and the out-of-fold scores that its rule is fitted on."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from netgain.arrays import Floats, Ints, limit_blas
from netgain.case import payoff
from netgain.case.case import Case
from netgain.case.rows import Rows
from netgain.case.splits import Fold
from netgain.decide.rule_fitting import OutOfFoldScores
from netgain.decide.scores import Scores
from netgain.errors import InputError
from netgain.inputs.recent_sales import LEVEL
from netgain.learn.base import Fit, Learner, TrainingData
from netgain.learn.consulting import Consulter
from netgain.learn.delayed_amounts import DelayedAmount, fit_delayed_amounts, forecast_delayed_amounts
from netgain.learn.features import Encoded, Features
from netgain.learn.lost_sales import estimate_demand
from netgain.learn.passthrough import Passthrough, drop_verbatim
from netgain.learn.registry import ModelSpec, on_import_path
from netgain.learn.score_sources import Predictor
from netgain.learn.targets import Targets

if TYPE_CHECKING:
    from netgain.learn.sources.training import SourceTrainer

INNER_FOLDS = 2  # half-sized fits, so that learning a rule costs as much as one more fit
COMPARED_ROWS, PRICED_ROWS = 1_000, 20_000
MAX_LOG_RATIO = 5.0  # in the log of a probability


@dataclass(frozen=True)
class FitOptions:
    pos_label: int  # the outcome that a lone score speaks for
    seed: int = 0
    threads: int = 1
    workers: int = 1  # `TrainingData` explains these two
    time_budget: float | None = None
    bill_budget: float | None = None  # for the priced sources of a row of weight 1


@dataclass(frozen=True)
class Trainer:
    """Training rows, and the preparation of them that all candidates share."""

    table: pl.DataFrame  # the feature columns, and any verbatim copies for users' estimators
    observed: Rows  # without forecasts of delayed amounts
    options: FitOptions

    @classmethod
    def from_rows(cls, table: pl.DataFrame, rows: Rows, options: FitOptions) -> "Trainer":
        index, observed = rows.observed
        # A slice of a table with no columns has no rows.
        return cls(table if observed is rows else table[index], observed, options)

    def __post_init__(self) -> None:
        if not self.observed.total_weight:
            raise InputError("A split leaves no rows to learn from. Give more rows, groups or moments.")

    @cached_property
    def plain_features(self) -> Features:
        """Delayed amounts are forecast from these, since a level's mean outcome says little of its amounts."""
        return Features.fit(drop_verbatim(self.table).drop(list_unusable(self.observed.case), strict=False))

    def fit(self, spec: ModelSpec) -> tuple[Predictor | Consulter, OutOfFoldScores]:
        """A model, and the scores that its rule is fitted on."""
        if spec.learner is None:
            return self._fit_plan(spec.plan)
        features, data = self.prepare(spec)
        learner = spec.search(data)[0] if spec.search else spec.learner
        fit = learner(data)
        return Predictor(features, fit.model), self.out_of_fold(learner, data, fit)

    def _fit_plan(self, name: str) -> tuple[Consulter, OutOfFoldScores]:
        """A plan of priced sources, and its scores for some of the rows. It has calibrated them itself."""
        consulter = Consulter(self._plans.fit(name), self.options.bill_budget)
        index, rows = self.rows.sample(PRICED_ROWS if self.observed.case.capacity else 100, self.options.seed)
        scores = consulter.predict(self.table[index], rows).to_scores(self.options.pos_label, rows.case)
        return consulter, OutOfFoldScores(rows, scores)

    @cached_property
    def _plans(self) -> "SourceTrainer":
        from netgain.learn.sources.training import SourceTrainer

        options, free = self.options, self.plain_features.names
        return SourceTrainer(self.table, self.rows, free, options.seed, options.threads, options.bill_budget)

    @cached_property
    def _encoded(self) -> Encoded:
        rows, outcomes = self.observed, len(self.observed.case.outcome_names)
        targets = Targets.from_outcome(
            rows.outcome, outcomes, rows.relative_weight, rows.splitter, self.options.seed
        )
        return self.plain_features.add_encoders(self.table, targets)

    @property
    def features(self) -> Features:
        return self._encoded.features

    @cached_property
    def amounts(self) -> tuple[DelayedAmount, ...]:
        if not self.observed.case.columns.known_later:
            return ()
        return fit_delayed_amounts(self.observed, self._make_data(self.plain_features))

    def forecast_amounts(self, table: pl.DataFrame, rows: Rows) -> Rows:
        x = self.plain_features.transform(table) if self.amounts else None
        return forecast_delayed_amounts(rows, self.amounts, x)

    @cached_property
    def rows(self) -> Rows:
        return self.forecast_amounts(self.table, self._with_demand)

    @cached_property
    def _with_demand(self) -> Rows:
        return estimate_demand(drop_verbatim(self.table), self.observed, self.options.seed)

    @cached_property
    def data(self) -> TrainingData:
        features, x, x_with_codes = self._encoded
        return replace(self._make_data(features, x), gains=self.gains, x_with_codes=x_with_codes)

    @cached_property
    def gains(self) -> Floats | None:
        return payoff.matrix(self.rows) if self.observed.case.gain else None

    def prepare(self, spec: ModelSpec) -> tuple[Features | Passthrough, TrainingData]:
        """The fitted feature encoder that `spec` needs, and the training data that it gives."""
        features = spec.passthrough or self.features
        data = replace(self._make_data(features), gains=self.gains) if spec.passthrough else self.data
        # The scale of the weights sets how strongly a model is regularised, so the user's own scale is kept.
        return features, replace(
            data, weight=np.array(self.observed.weight), workers=1
        ) if spec.is_estimator else data

    def out_of_fold(self, learner: Learner, data: TrainingData, fit: Fit) -> OutOfFoldScores:
        if data.arm is not None:  # effects are not calibrated again: these only set a capacity's prices
            index, rows = self.rows.sample(PRICED_ROWS, self.options.seed)
            return OutOfFoldScores(rows, self.scores(fit.model.predict(data.x[index])))
        positions, values = fit.held_out or _predict_out_of_fold(learner, data, fit)
        return OutOfFoldScores.from_sample(self.rows.take(positions), self.scores(values), self.options.seed)

    def scores(self, values: Floats) -> Scores:
        values = np.asarray(values, np.float64)
        if not np.isfinite(values).all():
            raise InputError("A model gave scores that are blank or infinite. Look at its settings.")
        return Scores.from_array(values, self.options.pos_label, self.observed.case)

    def _make_data(self, features: Features | Passthrough, x: Any = None) -> TrainingData:
        rows, options, weight = self._with_demand, self.options, self.observed.relative_weight
        x = features.transform(self.table) if x is None else x
        y = rows.outcome.astype(np.intp) if rows.case.outcome_names else rows.outcome
        outcomes = len(rows.case.outcome_names)
        data = TrainingData(x, features.levels, y, outcomes, weight, rows.splitter)
        if rows.log and rows.case.has_effects:
            data = replace(data, arm=rows.log.arm, propensities=rows.log.chances)
        if isinstance(features, Features) and LEVEL in features.numbers:
            data = replace(data, level=features.numbers.index(LEVEL))
        return replace(
            data,
            seed=options.seed,
            threads=options.threads,
            workers=options.workers,
            time_budget=options.time_budget,
        )


def list_unusable(case: Case) -> list[str]:
    """The columns that a plan of priced sources may read, though they are no free features."""
    return [*case.paid_columns, *({*case.columns.ignore, *case.columns.known_later} & {*case.price_columns})]


@contextmanager
def guard_model(spec: ModelSpec) -> Iterator[None]:
    """Wrap any work by a model. A user's own that fails is bad input, but a built-in's failure isn't hidden."""
    try:
        with nullcontext() if spec.is_estimator else limit_blas(), on_import_path(spec.import_path):
            yield
    except Exception as error:
        if isinstance(error, InputError) or not spec.is_estimator:
            raise
        raise InputError(f"The model {spec.name!r} failed: {type(error).__name__}: {error}") from error


def _predict_out_of_fold(learner: Learner, data: TrainingData, fit: Fit) -> tuple[Ints, Floats]:
    folds = [fold for fold in data.splitter.folds(INNER_FOLDS, data.seed) if data.weight[fold.train].any()]
    inner = replace(data, workers=1, threads=max(1, data.threads // min(data.workers, INNER_FOLDS)))
    found = [each for each in data.map(lambda fold: predict_fold(fold, learner, inner, fit), folds) if each]
    if not found:
        return np.zeros(0, np.intp), fit.model.predict(data.x[:1])[:0]
    positions, scores = map(np.concatenate, zip(*found, strict=True))
    return positions, scores


def predict_fold(fold: Fold, learner: Learner, data: TrainingData, fit: Fit) -> tuple[Ints, Floats] | None:
    """A fold's test rows and their scores. None if its model is so unlike `fit` that it can't stand in for it.

    On a rare outcome, a booster can collapse to one probability for all rows. Correcting that would ruin the other.
    """
    scores = learner(data.take(fold.train)).model.predict(data.x[fold.test])
    if data.outcomes and ((scores >= 0) & (scores <= 1)).all():
        every = 1 + len(scores) // COMPARED_ROWS
        both = scores[::every], fit.model.predict(data.x[fold.test[::every]])
        inner, final = (np.log(proba.clip(1e-16)) for proba in both)
        if (np.median(final, axis=0) > np.quantile(inner, 0.99, axis=0) + MAX_LOG_RATIO).any():
            return None
    return fold.test, scores
