"""The standards that the monitor holds a policy to, from the rows that its promise was made on."""

import math
from dataclasses import dataclass

import numpy as np

from netgain.arrays import Array, Floats, Ints, renumber
from netgain.decide.baseline import MIX
from netgain.decide.rule_fitting import RULE_FIT_ROWS
from netgain.evaluation.comparison import Comparison
from netgain.evaluation.confidence_intervals import UpliftEstimates
from netgain.evaluation.selection import Selection
from netgain.monitoring.statistics import Lines, ReferenceForecasts, figures

PROMISE_TAIL = 0.01  # the chance that luck flattered a standard by more than its `doubt`

Sums = dict[str, Array]  # the figures of a tally, each by bucket


@dataclass(frozen=True)
class ReferenceRatio:
    """A ratio of two sums on the promise's rows, and how much of it may have been luck."""

    ratio: float
    doubt: float

    @classmethod
    def from_sums(cls, achieved: Floats, scale: Floats, stake: float) -> "ReferenceRatio":
        if not (total := float(scale.sum())) > 0:
            return cls(0.0, math.inf)
        ratio = float(achieved.sum()) / total
        return cls(ratio, margin(achieved - ratio * scale, stake, PROMISE_TAIL) / total)


@dataclass(frozen=True)
class Reference:
    """What the monitor needs beyond the promise itself. Amounts are for one row of weight 1."""

    baseline: float | None  # the action's index or the quantity, unless it varies from row to row
    usual: ReferenceForecasts
    opening: float
    potential: float
    surprise: float  # what one more striking outcome adds to `borne_out`
    money: ReferenceRatio  # realised less expected uplift, over the opening
    forecast: ReferenceRatio  # how much of what the forecasts claimed was borne out
    ranking: ReferenceRatio  # how much of the outcomes' variety the forecasts told

    @classmethod
    def of(cls, comparison: Comparison, index: int) -> "Reference":
        lines, bucket = _held_out(comparison, index)
        usual = ReferenceForecasts.from_rows(lines.rows, lines.forecast)
        by_row = figures(lines, usual)
        sums: Sums = {name: np.bincount(bucket, values) for name, values in by_row.items()}
        borne_out = np.abs(by_row["borne_out"])
        unweighted = borne_out / np.where(lines.rows.weight > 0, lines.rows.weight, 1)
        surprise = float(borne_out @ unweighted / (borne_out.sum() or 1))
        return cls.from_sums(
            comparison.selection, index, comparison.held_out.baseline[1], usual, sums, surprise
        )

    @classmethod
    def from_sums(
        cls,
        selection: Selection,
        index: int,
        actions: Array,
        usual: ReferenceForecasts,
        sums: Sums,
        surprise: float,
    ) -> "Reference":
        """`actions` are the baseline's."""
        weight, stake = sums["weight"].sum(), surprise * selection.weight / selection.rows
        varies = selection.case.baseline_column or selection.baseline_name == MIX
        return cls(
            None if varies else float(actions[-1]),
            usual,
            float(sums["opening"].sum() / weight),
            float(sums["potential"].sum() / weight),
            surprise,
            ReferenceRatio.from_sums(
                beyond_expected(sums), sums["opening"], float(selection.estimates.stakes[0, index])
            ),
            ReferenceRatio.from_sums(sums["borne_out"], sums["claimed"], stake),
            ReferenceRatio.from_sums(sums["borne_out"], sums["variety"], stake),
        )


def beyond_expected(sums: Sums) -> Floats:
    """Realised less expected uplift, in the rows whose outcomes are known."""
    expected = sums["expected_uplift"] - sums["pending_uplift"]
    return np.asarray(sums["gain"] - sums["baseline_gain"] - expected)


def margin(parts: Floats, stake: float, tail: float) -> float:
    """How far luck may have raised the sum of these buckets. `stake` is what one surprise would take off it."""
    found = UpliftEstimates(
        np.zeros(1), (parts - parts.mean())[:, None], np.zeros((1, 1)), np.full((2, 1), stake), 0
    )
    return -float(found.intervals(tail)[0][0])


def _held_out(comparison: Comparison, index: int) -> tuple[Lines, Ints]:
    held_out, ledger = comparison.held_out, comparison.ledgers[index]
    chosen, sample = held_out.counted.sample(RULE_FIT_ROWS, held_out.seed)
    kept = np.arange(held_out.lines.size)[chosen]
    candidate = comparison.candidates[index].take(kept)
    assert candidate.rule_spec
    assert candidate.scores
    folds = zip(held_out.subsample(kept).folds, candidate.rules, candidate.out_of_fold_scores, strict=True)
    forecasts = [
        candidate.rule_spec.calibrator(rule, out_of_fold).forecast(candidate.scores.take(part))
        for part, rule, out_of_fold in folds
        if part.stop > part.start
    ]
    actions = ledger.actions[kept], ledger.baseline_actions[kept]
    lines = Lines(sample, np.concatenate(forecasts), *actions, np.ones(len(kept), bool))
    return lines, renumber(held_out.bucket[kept])
