"""The outcome's probabilities from any set of sources, by stacking.

Each answer, and each classifier of bought and free columns, gives a few terms: arrays of outcomes by rows on the
scale of log-probabilities. A conditional logit model for each set weighs them. It has so few coefficients that
it is quick to fit, and that its fit to out-of-fold terms can stand for out-of-fold probabilities.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from netgain.arrays import Floats, Ints
from netgain.case.case import Case
from netgain.case.columns import to_floats
from netgain.case.labels import map_labels
from netgain.case.splits import Fold
from netgain.learn.base import Learner, Model, TrainingData
from netgain.learn.classification.linear import fit_logistic
from netgain.learn.classification.losses import base_rates, softmax
from netgain.learn.features import Features

KNOTS = (0, 0.15, 0.35, 0.65, 1)  # in the rank of a confidence, since its stated scale misleads
RIDGE = 2.0
LEAST_PROBABILITY = 1e-6


class Evidence(NamedTuple):
    """What one source says of some rows."""

    x: Floats  # rows by features
    terms: Floats  # terms by outcomes by rows


def read_answers(column: pl.Series, case: Case) -> Ints:
    """Each answer as an outcome's index. Any other cell takes the next index."""
    return map_labels(column, lambda text: case.outcome_index.get(text, len(case.outcome_names)), np.intp)


@dataclass(frozen=True)
class SourceEncoder:
    """From a source's cells to `Evidence`."""

    features: Features  # of its columns other than these two
    answer: str | None = None
    confidence: str | None = None
    quantiles: Floats | None = None  # of the confidence: the values, and their ranks
    confusion: Floats | None = None  # answers by outcomes: how much each raises the log-probability
    accuracy: Model | None = None  # whether it will be right, from the free features

    def fit_answers(
        self, table: pl.DataFrame, case: Case, free: TrainingData, folds: Sequence[Fold], x: Floats
    ) -> tuple["SourceEncoder", Evidence]:
        """With the last three fitted to the rows of `free` that have weight; and their out-of-fold evidence."""
        if not self.answer:
            return self, Evidence(x, np.zeros((0, free.outcomes, len(x)), np.float32))
        answers, fitted = read_answers(table[self.answer], case), self
        if self.confidence:
            stated = to_floats(table[self.confidence])
            values = np.quantile(stated[np.isfinite(stated)], ranks := np.linspace(0, 1, 41))
            distinct, place = np.unique(values, return_inverse=True)
            fitted = replace(
                self, quantiles=np.array([distinct, np.bincount(place, ranks) / np.bincount(place)])
            )
        confusion, chance = np.zeros((len(x), free.outcomes)), None
        for train, test in folds:
            confusion[test] = _fit_confusion(answers[train], free.take(train))[answers[test]]
        if free.levels:
            is_right = replace(free, y=(answers == free.y).astype(np.intp), outcomes=2)
            model, chance = cross_fit(lambda data: fit_logistic(data, ridge=30), is_right, folds)
            fitted = replace(fitted, accuracy=model)
        fitted = replace(fitted, confusion=_fit_confusion(answers, free))
        return fitted, fitted._assemble(table, x, answers, confusion, chance)

    @property
    def levels(self) -> tuple[int, ...]:
        answer = () if self.confusion is None else (len(self.confusion), 0)
        return self.features.levels + answer

    def transform(self, table: pl.DataFrame, case: Case, free: Floats) -> Evidence:
        x = self.features.transform(table)
        if not self.answer or self.confusion is None:
            return Evidence(x, np.zeros((0, len(case.outcome_names), len(x)), np.float32))
        answers = read_answers(table[self.answer], case)
        chance = self.accuracy.predict(free) if self.accuracy else None
        return self._assemble(table, x, answers, self.confusion[answers], chance)

    def _assemble(
        self, table: pl.DataFrame, x: Floats, answers: Ints, confusion: Floats, chance: Floats | None
    ) -> Evidence:
        """Besides the confusion matrix, each term favours the answer: always, by confidence, and by the row."""
        rank, factors = np.full(len(x), np.nan), [np.ones(len(x))]
        if self.confidence and self.quantiles is not None:
            rank = np.interp(to_floats(table[self.confidence]), self.quantiles[0], self.quantiles[1])
            factors += [2 * np.nan_to_num(np.interp(rank, KNOTS, hat)) for hat in np.eye(len(KNOTS))]
        if chance is not None:
            factors.append(np.diff(take_logs(chance), axis=0)[0])
        is_answer = answers == np.arange(confusion.shape[1])[:, None]
        terms = np.array([confusion.T, *(is_answer * factor for factor in factors)], np.float32)
        return Evidence(np.column_stack([x, answers, rank]).astype(np.float32), terms)


def _fit_confusion(answers: Ints, data: TrainingData) -> Floats:
    prior, size = base_rates(data.y, data.outcomes, data.weight), data.outcomes
    counts = np.bincount(answers * size + data.y, data.weight, (size + 1) * size).reshape(-1, size)
    smoothed = counts + 4 * size * prior
    return np.asarray(np.log(smoothed / smoothed.sum(axis=1, keepdims=True) / prior))


def cross_fit(learner: Learner, data: TrainingData, folds: Sequence[Fold]) -> tuple[Model, Floats]:
    """A classifier of the rows that have weight, and out-of-fold probabilities. Rows in no fold get the base rates."""
    probabilities = np.tile(base_rates(data.y, data.outcomes, data.weight), (len(data.y), 1))
    for train, test in folds:
        if len(train := train[data.weight[train] > 0]):
            probabilities[test] = learner(data.take(train)).model.predict(data.x[test])
    return learner(data.take(np.flatnonzero(data.weight))).model, probabilities


def take_logs(probabilities: Floats) -> Floats:
    """A classifier's term: outcomes by rows."""
    return np.asarray(np.log(probabilities.T.clip(LEAST_PROBABILITY)))


def gather_terms(prior: Floats, size: int, classified: Sequence[Floats], answers: Sequence[Floats]) -> Floats:
    """The base rates' term, then that of each classifier's probabilities, and then the answers'."""
    start = np.broadcast_to(np.log(prior)[:, None], (len(prior), size))
    own = np.array([start, *(take_logs(each) - start for each in classified)])
    return np.concatenate([own, *answers], dtype=np.float32)


def combine_terms(terms: Floats, coefficients: Floats) -> Floats:
    """Probabilities, rows by outcomes."""
    return softmax(np.einsum("t,tkn->kn", coefficients, terms).T)


def fit_conditional_logit(terms: Floats, y: Ints, weight: Floats) -> Floats:
    """The coefficients of least log-loss, by Newton's method with step halving, shrunk towards the base rates."""
    centre, rows = np.eye(len(terms))[0], np.arange(len(y))
    observed = terms[:, y, rows] @ weight
    best, least, step = centre, np.inf, 0 * centre
    for _ in range(40):
        probabilities = combine_terms(terms, (trial := best + step).astype(np.float32))
        loss = RIDGE * np.square(trial - centre).sum() / 2 - weight @ np.log(probabilities[rows, y])
        if loss > least:
            step = step / 2
            continue
        best, least, chances = trial, loss, probabilities.T.astype(np.float32)
        means = np.einsum("tkn,kn->tn", terms, chances)
        centred = ((terms - means[:, None]) * np.sqrt(chances * weight, dtype=np.float32)).reshape(
            len(terms), -1
        )
        gradient = observed - means @ weight - RIDGE * (best - centre)
        step = np.linalg.solve(centred @ centred.T + RIDGE * np.eye(len(terms)), gradient)
        if gradient @ step < 0.5:  # within a standard error, where the last step is as good as exact
            return np.asarray(best + step)
    return np.asarray(best)
