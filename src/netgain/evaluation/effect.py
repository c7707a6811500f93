"""A scikit-learn metric in place of money, for outcomes that nobody has priced."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from netgain.arrays import Array, Floats
from netgain.case.case import Case
from netgain.case.rows import Rows
from netgain.decide.scores import Scores
from netgain.errors import InputError, plain, suggest
from netgain.evaluation.confidence_intervals import UpliftEstimates
from netgain.evaluation.held_out_rows import HeldOutRows

MOST_GUESSES = 5
JACKKNIFE_GROUPS = 20
JACKKNIFE_ROWS = 40_000  # in a fold; the rare outcomes, which hold the uncertainty, are all kept


def scorer_name(case: Case) -> str:
    from sklearn.metrics import get_scorer_names

    written, names = plain(case.effect), get_scorer_names()
    for name in (written, f"neg_{written}", f"neg_{written}_score"):
        if name in names:
            return name
    raise InputError(f"In `effect`: scikit-learn has no scorer {case.effect!r}. {suggest(written, names)}")


def lower_is_better(case: Case) -> bool:
    return scorer_name(case).startswith("neg_")


def estimate_effects(held_out: HeldOutRows, scores: Sequence[Scores]) -> tuple[float, UpliftEstimates]:
    """The metric of the best constant score, and each candidate's lead over that. Higher is better throughout.

    The effect is the mean over folds. A metric is no sum over rows, so its error comes from a grouped jackknife.
    """
    lines, measure = held_out.lines, _make_metric(held_out.case)
    constant = max(_constant_scores(lines, scores[0].pos_label), key=lambda guess: measure(lines, guess))
    all_scores = [constant, *scores]
    by_fold = np.array([[measure(lines.take(f), s.take(f)) for s in all_scores] for f in held_out.folds])
    usable = np.isfinite(by_fold).all(axis=1)
    if not usable.any():
        effect = held_out.case.effect
        raise InputError(f"The effect {effect!r} has no value on these rows. Is an outcome missing?")
    effects = by_fold[usable].mean(axis=0)

    groups = min(JACKKNIFE_GROUPS, int(held_out.bucket.max()) + 1)
    folds, repeat = compress(held_out.folds, usable), held_out.repeat
    first_pass = [fold for fold in folds if repeat is None or not repeat[fold].all()]
    without = np.empty((len(first_pass), groups, len(all_scores)))
    for number, fold in enumerate(first_pass):
        index, rows = lines.take(fold).sample(JACKKNIFE_ROWS, held_out.seed)
        for group in range(groups):
            rest = np.flatnonzero(held_out.bucket[fold][index] % groups != group)
            kept = (each.take(fold).take(index).take(rest) for each in all_scores)
            without[number, group] = [measure(rows.take(rest), each) for each in kept]
    leads = np.nan_to_num(without[..., 1:] - without[..., :1])
    parts = (leads.mean(axis=(0, 1)) - leads.mean(axis=0)) * (groups - 1) / groups
    none = np.zeros((len(scores), len(scores)))
    estimates = UpliftEstimates(effects[1:] - effects[0], parts, none, none[:1].repeat(2, 0), held_out.seed)
    return float(effects[0]), estimates


def _constant_scores(rows: Rows, pos_label: int) -> list[Scores]:
    """Scores that need no model. Which does best depends on the metric: F1 favours always saying yes."""
    if size := len(rows.case.outcome_names):
        shares = np.bincount(rows.outcome, rows.weight, size) / rows.total_weight
        guesses = [shares, *np.eye(size)[np.argsort(shares)[:MOST_GUESSES]]]
    else:
        median = np.quantile(rows.outcome, 0.5, weights=rows.weight, method="inverted_cdf")
        guesses = [np.array([value]) for value in (np.average(rows.outcome, weights=rows.weight), median)]
    return [Scores.from_array(np.tile(guess, (rows.size, 1)), pos_label, rows.case) for guess in guesses]


def _make_metric(case: Case) -> Callable[[Rows, Scores], float]:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.metrics import get_scorer

    scorer = get_scorer(scorer_name(case))

    # A scorer wants an estimator. These two hand back the scores that they are given in place of features.
    class Regressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
        def predict(self, scores: Scores) -> Floats:
            return np.asarray(scores.values.mean(axis=1))

    class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
        classes_ = np.arange(len(case.outcome_names))

        def decision_function(self, scores: Scores) -> Floats:
            return scores.values

        def predict_proba(self, scores: Scores) -> Floats:
            if not scores.are_probabilities:
                raise InputError(f"The effect {case.effect!r} needs probabilities, and these scores are not.")
            return scores.probabilities()

        def predict(self, scores: Scores) -> Array:
            if scores.values.ndim == 2:
                return np.asarray(scores.values.argmax(axis=1))
            return (scores.values >= (0.5 if scores.are_probabilities else 0)).astype(int)

    replay: Any = Classifier() if case.outcome_names else Regressor()

    def measure(rows: Rows, scores: Scores) -> float:
        outcome = rows.outcome
        if scores.values.ndim == 1:  # scikit-learn takes 1 to be the outcome of interest
            outcome, scores = (outcome == scores.pos_label).astype(int), replace(scores, pos_label=1)
        weight = {} if rows.weights is None else {"sample_weight": rows.weights}
        if not rows.size:
            return np.nan
        try:
            with warnings.catch_warnings(action="ignore"):
                return float(scorer(replay, scores, outcome, **weight))
        except (ValueError, TypeError) as error:
            if len(np.unique(outcome)) < len(case.outcome_names) and not isinstance(error, InputError):
                return np.nan
            raise InputError(f"The effect {case.effect!r} doesn't suit this outcome: {error}") from error

    return measure
