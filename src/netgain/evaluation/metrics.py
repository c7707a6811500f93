"""Precision, recall, F1, MCC, ROC AUC, average precision and the calibration curve, to set beside the money.

They equal scikit-learn's to the last digits. Importing those takes 0.6 s, as long as all of `evaluate` does.
"""

import math
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from netgain.arrays import Flags, Floats
from netgain.case import payoff
from netgain.case.rows import Rows
from netgain.decide.direction import orient
from netgain.decide.predictive_distribution import average
from netgain.decide.rules import Cutoff, ExpectedGain, Rule
from netgain.decide.scores import Scores
from netgain.evaluation.evaluation_set import ModelScores
from netgain.evaluation.ledger import Ledger
from netgain.summary import schema

Metrics = dict[schema.Metric, float]

RANKED_LINES = 200_000  # past this, common outcomes are sampled for the metrics that need a sort
BANDS = np.array([0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9])


def score_confusion(counts: Floats, pos_label: int) -> Metrics:
    """From `counts` (predicted by true outcomes): for `pos_label` among two outcomes, or macro-averaged."""
    right, predicted, true, size = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0), counts.sum()

    def share_of(whole: Floats) -> float:
        shares = right / np.where(whole > 0, whole, 1)
        return float(shares[pos_label] if len(shares) == 2 else shares.mean())

    spread = math.sqrt(max(0, size**2 - predicted @ predicted)) * math.sqrt(max(0, size**2 - true @ true))
    return {
        "precision": share_of(predicted),
        "recall": share_of(true),
        "f1": share_of((predicted + true) / 2),
        "mcc": float(right.sum() * size - predicted @ true) / spread if spread else 0.0,
    }


def score_ranking(scores: Floats, is_positive: Flags, weight: Floats) -> Metrics:
    """Average precision and ROC AUC. Both positive and negative rows must have some weight."""
    order = np.argsort(scores)[::-1]
    falling, is_positive, weight = scores[order], is_positive[order], weight[order]
    ends = np.append(falling[1:] != falling[:-1], True)
    positives, negatives = (np.cumsum(weight * side)[ends] for side in (is_positive, ~is_positive))
    recall_gained = np.diff(positives, prepend=0) / positives[-1]
    outranked = negatives[-1] - negatives + np.diff(negatives, prepend=0) / 2
    return {
        "average_precision": float(recall_gained @ (positives / np.maximum(positives + negatives, 1e-300))),
        "roc_auc": float(recall_gained @ outranked / negatives[-1]),
    }


def score_actions(ledger: Ledger, sample: Rows, pos_label: int) -> Metrics:
    """`score_confusion`, where an action predicts the outcome that it suits best by the payoff on `sample`."""
    rows, size = ledger.held_out.counted, len(sample.case.outcome_names)
    totals = payoff.totals(sample.sample(20_000, 0)[1])
    if size == 2:
        passive = Cutoff.from_totals(totals, pos_label, 0).below
        predicts = np.where(np.arange(len(totals)) == passive, 1 - pos_label, pos_label)
    else:
        predicts = (totals - totals.max(axis=0)).argmax(axis=1)
    counts = np.bincount(predicts[ledger.actions] * size + rows.outcome, rows.weights, size * size)
    return score_confusion(counts.reshape(size, size).astype(float), pos_label)


def score_quantities(ledger: Ledger, scores: Scores | None) -> Metrics:
    """The mean absolute error of the forecast's mean, or else of the saved quantities."""
    rows, forecast = ledger.held_out.counted, ledger.actions if scores is None else average(scores.values)
    return {"mean_absolute_error": float(np.average(np.abs(rows.outcome - forecast), weights=rows.weights))}


def score_model(model: ModelScores, pos_label: int, *, is_reversed: bool) -> Metrics:
    """`score_ranking`, for one outcome against the rest and macro-averaged where there are more than two."""
    if not model.held_out.case.outcome_names:
        return {}
    index, rows = model.held_out.counted.sample(RANKED_LINES, model.held_out.seed)
    values = orient(model.scores.take(index).for_outcome(pos_label).values, is_reversed)
    columns = {pos_label: values} if values.ndim == 1 else dict(enumerate(values.T))
    seen = np.flatnonzero(np.bincount(rows.outcome, rows.weight))
    found = [
        score_ranking(column, rows.outcome == k, rows.weight)
        for k, column in columns.items()
        if k in seen and len(seen) > 1
    ]
    return {name: fmean(each[name] for each in found) for name in (found[0] if found else ())}


def choose_by_metrics(candidates: Sequence[schema.Candidate]) -> list[schema.MetricChoice]:
    """For each metric: the candidate that it would pick, and how much less that is worth than the best."""
    candidates = [candidate for candidate in candidates if not candidate["ruled_out"]]
    worth = {candidate["name"]: candidate.get("npv", candidate["uplift"]) for candidate in candidates}
    found: list[schema.MetricChoice] = []
    for metric in dict.fromkeys(name for candidate in candidates for name in candidate["metrics"]):
        sign = -1 if metric == "mean_absolute_error" else 1
        scores = {c["name"]: sign * c["metrics"][metric] for c in candidates if metric in c["metrics"]}
        if len(scores) > 1:
            pick = max(scores, key=scores.__getitem__)
            found.append({"metric": metric, "choice": pick, "cost": max(worth.values()) - worth[pick]})
    return found


def trace_calibration(model: ModelScores, rules: Sequence[Rule]) -> list[schema.CalibrationBand]:
    """The probabilities that are acted on against observed rates, in bands that are narrow near zero."""
    rows, scores = model.held_out.counted, model.scores
    calibrated = [rule for rule in rules if isinstance(rule, ExpectedGain)]
    if len(calibrated) == len(rules) and rows.case.outcome_names:
        probabilities = model.held_out.view(scores)[1].forecast(calibrated)
    elif scores.are_probabilities:
        probabilities = list(scores.probabilities().T)
    else:
        return []
    found: list[schema.CalibrationBand] = []
    for k in [scores.pos_label] if len(probabilities) == 2 else range(min(len(probabilities), 6)):
        band = np.searchsorted(BANDS, probabilities[k])
        sums = (np.bincount(band, rows.weight * v) for v in (1.0, probabilities[k], rows.outcome == k))
        outcome = rows.case.outcome_names[k]
        found += [
            {"outcome": outcome, "rows": round(n), "stated": said / n, "observed": seen / n}
            for n, said, seen in zip(*sums, strict=True)
            if n
        ]
    return found
