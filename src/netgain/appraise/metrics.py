"""Ordinary metrics and calibration, to set beside the money."""

from statistics import fmean
from typing import Any

import numpy as np

from netgain.appraise import ordinary
from netgain.appraise.candidate import Candidate
from netgain.appraise.ledger import Ledger
from netgain.appraise.trial import Trial
from netgain.arrays import Floats
from netgain.case import payoff
from netgain.decide.rules import Cutoff, ExpectedGain
from netgain.decide.scores import Scores

RANKED_LINES = 200_000  # past this, common outcomes are sampled for the metrics that need a sort
BANDS = np.array([0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9])
LOWER_IS_BETTER = ("mean_absolute_error",)


def of_actions(
    ledger: Ledger, scores: Scores | None, about: int, totals: Floats | None = None
) -> dict[str, float]:
    """An action counts as predicting the outcome that it suits best. More outcomes are averaged evenly.

    `totals` are the payoff's, for a ledger whose lines lack the columns that it reads.
    """
    rows = ledger.trial.counted
    if rows.case.quantity:
        forecast = ledger.actions if scores is None else scores.values.mean(axis=1)
        return {
            "mean_absolute_error": float(np.average(np.abs(rows.outcome - forecast), weights=rows.weights))
        }
    size = len(rows.case.outcome_names)
    totals = payoff.totals(rows.sample(20_000, 0)[1]) if totals is None else totals
    if size == 2:
        means = np.where(np.arange(len(totals)) == Cutoff.between(totals, about, 0).below, 1 - about, about)
    else:
        means = (totals - totals.max(axis=0)).argmax(axis=1)
    counts = np.bincount(means[ledger.actions] * size + rows.outcome, rows.weights, size * size)
    return ordinary.of_confusion(counts.reshape(size, size).astype(float), about)


def of_scores(trial: Trial, scores: Scores) -> dict[str, float]:
    if not trial.case.outcome_names:
        return {}
    kept, rows = trial.counted.sample(RANKED_LINES, trial.seed)
    values = scores.take(kept).values
    columns = {scores.about: values} if values.ndim == 1 else dict(enumerate(values.T))
    seen = np.flatnonzero(np.bincount(rows.outcome, rows.weight))
    found = [
        ordinary.of_ranking(column, rows.outcome == k, rows.weight)
        for k, column in columns.items()
        if k in seen and len(seen) > 1
    ]
    return {name: fmean(each[name] for each in found) for name in (found[0] if found else ())}


def choosing_by(candidates: list[dict[str, Any]], worth: str) -> list[dict[str, Any]]:
    """For each metric: the candidate that it would pick, and how much less `worth` that has than the best."""
    candidates, found = [candidate for candidate in candidates if not candidate["ruled_out"]], []
    for metric in dict.fromkeys(name for candidate in candidates for name in candidate["metrics"]):
        sign = -1 if metric in LOWER_IS_BETTER else 1
        measured = [candidate for candidate in candidates if metric in candidate["metrics"]]
        pick = max(measured, key=lambda candidate: sign * candidate["metrics"][metric])
        if len(measured) > 1:
            cost = max(candidate[worth] for candidate in candidates) - pick[worth]
            found.append({"metric": metric, "choice": pick["name"], "cost": cost})
    return found


def forecast(trial: Trial, candidate: Candidate) -> Floats | None:
    """The probabilities that a candidate acts on, if it acts on any."""
    rules = [rule for rule in candidate.rules if isinstance(rule, ExpectedGain)]
    if candidate.scores is None or not trial.case.gain:
        return None
    if len(rules) < len(candidate.rules):
        return candidate.scores.probabilities() if candidate.scores.are_probabilities else None
    return np.concatenate(
        [r.forecast(candidate.scores.take(f)) for r, f in zip(rules, trial.folds, strict=True)]
    )


def calibration(trial: Trial, probabilities: Floats, about: int) -> list[dict[str, Any]]:
    """Stated against observed rates, in bands that are narrow where rare outcomes lie."""
    rows, found = trial.counted, []
    for outcome in [about] if probabilities.shape[1] == 2 else range(min(probabilities.shape[1], 6)):
        stated = probabilities[:, outcome]
        band = np.searchsorted(BANDS, stated)
        weight, said, seen = (
            np.bincount(band, rows.weight * v) for v in (1.0, stated, rows.outcome == outcome)
        )
        found += [
            {
                "outcome": rows.case.outcome_names[outcome],
                "rows": round(w),
                "stated": a / w,
                "observed": b / w,
            }
            for w, a, b in zip(weight.tolist(), said.tolist(), seen.tolist(), strict=True)
            if w
        ]
    return found
