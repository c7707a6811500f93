"""The standards that the monitor holds a policy to, from the rows that its promise was made on."""

import math
from dataclasses import dataclass

import numpy as np

from netgain.appraise.comparison import Comparison
from netgain.appraise.evidence import Evidence
from netgain.appraise.standing import Standing
from netgain.appraise.tally import Lines, Usual, figures
from netgain.arrays import Array, Floats, Ints, renumbered
from netgain.decide.baseline import MIX
from netgain.decide.recipes import LESSON_ROWS

PROMISE_TAIL = 0.01  # the chance that luck flattered a standard by more than its `doubt`

Sums = dict[str, Array]  # the figures of a tally, each by bucket


@dataclass(frozen=True)
class Standard:
    """A ratio of two sums on the promise's rows, and how much of it may have been luck."""

    ratio: float
    doubt: float

    @classmethod
    def of(cls, achieved: Floats, scale: Floats, stake: float) -> "Standard":
        if not (total := float(scale.sum())) > 0:
            return cls(0.0, math.inf)
        ratio = float(achieved.sum()) / total
        return cls(ratio, margin(achieved - ratio * scale, stake, PROMISE_TAIL) / total)


@dataclass(frozen=True)
class Yardstick:
    """What the monitor needs beyond the promise itself. Amounts are for one row of weight 1."""

    baseline: float | None  # the action's index or the quantity, unless it varies from row to row
    usual: Usual
    opening: float
    potential: float
    surprise: float  # what one more striking outcome adds to `borne_out`
    money: Standard  # realised less expected uplift, over the opening
    forecast: Standard  # how much of what the forecasts claimed was borne out
    ranking: Standard  # how much of the outcomes' variety the forecasts told

    @classmethod
    def of(cls, comparison: Comparison, index: int) -> "Yardstick":
        lines, bucket = _held_out(comparison, index)
        usual = Usual.of(lines.rows, lines.forecast)
        by_row = figures(lines, usual)
        sums: Sums = {name: np.bincount(bucket, values) for name, values in by_row.items()}
        borne_out = np.abs(by_row["borne_out"])
        unweighted = borne_out / np.where(lines.rows.weight > 0, lines.rows.weight, 1)
        surprise = float(borne_out @ unweighted / (borne_out.sum() or 1))
        return cls.of_sums(comparison.standing, index, comparison.trial.baseline[1], usual, sums, surprise)

    @classmethod
    def of_sums(
        cls, standing: Standing, index: int, actions: Array, usual: Usual, sums: Sums, surprise: float
    ) -> "Yardstick":
        """`actions` are the baseline's."""
        weight, stake = sums["weight"].sum(), surprise * standing.weight / standing.rows
        varies = standing.case.baseline_column or standing.baseline_name == MIX
        return cls(
            None if varies else float(actions[-1]),
            usual,
            float(sums["opening"].sum() / weight),
            float(sums["potential"].sum() / weight),
            surprise,
            Standard.of(beyond_expected(sums), sums["opening"], float(standing.evidence.stakes[0, index])),
            Standard.of(sums["borne_out"], sums["claimed"], stake),
            Standard.of(sums["borne_out"], sums["variety"], stake),
        )


def beyond_expected(sums: Sums) -> Floats:
    """Realised less expected uplift, in the rows whose outcomes are known."""
    expected = sums["expected_uplift"] - sums["pending_uplift"]
    return np.asarray(sums["gain"] - sums["baseline_gain"] - expected)


def margin(parts: Floats, stake: float, tail: float) -> float:
    """How far luck may have raised the sum of these buckets. `stake` is what one surprise would take off it."""
    found = Evidence(
        np.zeros(1), (parts - parts.mean())[:, None], np.zeros((1, 1)), np.full((2, 1), stake), 0
    )
    return -float(found.intervals(tail)[0][0])


def _held_out(comparison: Comparison, index: int) -> tuple[Lines, Ints]:
    trial, ledger = comparison.trial, comparison.ledgers[index]
    chosen, sample = trial.counted.sample(LESSON_ROWS, trial.seed)
    kept = np.arange(trial.lines.size)[chosen]
    candidate = comparison.candidates[index].take(kept)
    assert candidate.recipe
    assert candidate.scores
    folds = zip(trial.thinned(kept).folds, candidate.rules, candidate.lessons, strict=True)
    forecasts = [
        candidate.recipe.belief(rule, lesson).forecast(candidate.scores.take(part))
        for part, rule, lesson in folds
        if part.stop > part.start
    ]
    actions = ledger.actions[kept], ledger.baseline_actions[kept]
    lines = Lines(sample, np.concatenate(forecasts), *actions, np.ones(len(kept), bool))
    return lines, renumbered(trial.bucket[kept])
