"""Ordinary metrics and calibration, to set beside the money."""

import math
from statistics import fmean
from typing import Any

import numpy as np

from netgain.arrays import Flags, Floats
from netgain.case import payoff
from netgain.decide.rules import Cutoff, ExpectedGain
from netgain.decide.scores import Scores
from netgain.evaluation.candidate import Candidate
from netgain.evaluation.held_out_rows import HeldOutRows
from netgain.evaluation.ledger import Ledger

RANKED_LINES = 200_000  # past this, common outcomes are sampled for the metrics that need a sort
BANDS = np.array([0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9])
LOWER_IS_BETTER = ("mean_absolute_error",)


def of_actions(
    ledger: Ledger, scores: Scores | None, pos_label: int, totals: Floats | None = None
) -> dict[str, float]:
    """An action counts as predicting the outcome that it suits best. More outcomes are averaged evenly.

    `totals` are the payoff's, for a ledger whose lines lack the columns that it reads.
    """
    rows = ledger.held_out.counted
    if rows.case.quantity:
        forecast = ledger.actions if scores is None else scores.values.mean(axis=1)
        return {
            "mean_absolute_error": float(np.average(np.abs(rows.outcome - forecast), weights=rows.weights))
        }
    size = len(rows.case.outcome_names)
    totals = payoff.totals(rows.sample(20_000, 0)[1]) if totals is None else totals
    if size == 2:
        means = np.where(
            np.arange(len(totals)) == Cutoff.from_totals(totals, pos_label, 0).below, 1 - pos_label, pos_label
        )
    else:
        means = (totals - totals.max(axis=0)).argmax(axis=1)
    counts = np.bincount(means[ledger.actions] * size + rows.outcome, rows.weights, size * size)
    return of_confusion(counts.reshape(size, size).astype(float), pos_label)


def of_scores(held_out: HeldOutRows, scores: Scores) -> dict[str, float]:
    if not held_out.case.outcome_names:
        return {}
    kept, rows = held_out.counted.sample(RANKED_LINES, held_out.seed)
    values = scores.take(kept).values
    columns = {scores.pos_label: values} if values.ndim == 1 else dict(enumerate(values.T))
    seen = np.flatnonzero(np.bincount(rows.outcome, rows.weight))
    found = [
        of_ranking(column, rows.outcome == k, rows.weight)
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


def forecast(held_out: HeldOutRows, candidate: Candidate) -> Floats | None:
    """The probabilities that a candidate acts on, if it acts on any."""
    rules = [rule for rule in candidate.rules if isinstance(rule, ExpectedGain)]
    if candidate.scores is None or not held_out.case.gain:
        return None
    if len(rules) < len(candidate.rules):
        return candidate.scores.probabilities() if candidate.scores.are_probabilities else None
    return np.concatenate(
        [r.forecast(candidate.scores.take(f)) for r, f in zip(rules, held_out.folds, strict=True)]
    )


def calibration(held_out: HeldOutRows, probabilities: Floats, pos_label: int) -> list[dict[str, Any]]:
    """Stated against observed rates, in bands that are narrow where rare outcomes lie."""
    rows, found = held_out.counted, []
    for outcome in [pos_label] if probabilities.shape[1] == 2 else range(min(probabilities.shape[1], 6)):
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


def of_confusion(counts: Floats, pos_label: int) -> dict[str, float]:
    """From predicted by true outcomes: for `pos_label` among two, or averaged evenly over more."""
    right, said, true, size = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0), counts.sum()
    parts = {"precision": said, "recall": true, "f1": (said + true) / 2}
    shares = {name: right / np.where(whole > 0, whole, 1) for name, whole in parts.items()}
    found = {name: float(own[pos_label] if len(own) == 2 else own.mean()) for name, own in shares.items()}
    spread = math.sqrt(max(0, size**2 - said @ said)) * math.sqrt(max(0, size**2 - true @ true))
    return found | {"mcc": float(right.sum() * size - said @ true) / spread if spread else 0.0}


def of_ranking(scores: Floats, hit: Flags, weight: Floats) -> dict[str, float]:
    """The rows must have weight on both sides of `hit`."""
    order = np.argsort(scores)[::-1]
    falling, hit, weight = scores[order], hit[order], weight[order]
    ends = np.append(falling[1:] != falling[:-1], True)
    hits, others = (np.cumsum(weight * side)[ends] for side in (hit, ~hit))
    new_hits = np.diff(hits, prepend=0) / hits[-1]
    beaten = others[-1] - others + np.diff(others, prepend=0) / 2
    return {
        "average_precision": float(new_hits @ (hits / np.maximum(hits + others, 1e-300))),
        "roc_auc": float(new_hits @ beaten / others[-1]),
    }
