"""Decision rules. Each turns scores into a utility for every action (rows by actions), or else into a quantity."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from netgain.arrays import Floats
from netgain.case import messages, payoff
from netgain.case.rows import Rows
from netgain.decide.baseline import stated_action
from netgain.decide.calibration import Calibration
from netgain.decide.cutoff_search import ActionAdvantage, floor_to_grid, search_cutoff
from netgain.decide.direction import orient
from netgain.decide.predictive_distribution import average
from netgain.decide.problems import Calibrator, EffectProblem, QuantityProblem, problem_of
from netgain.decide.scores import Scores

SAMPLE = 1_024


@dataclass(frozen=True)
class ExpectedGain:
    """The Bayes rule: each row takes the action of highest expected gain."""

    calibration: Calibrator

    @property
    def recalibrates(self) -> bool:
        return isinstance(self.calibration, Calibration) and not self.calibration.changes_nothing

    @property
    def is_reversed(self) -> bool:
        return isinstance(self.calibration, Calibration) and self.calibration.scale < 0

    @property
    def name(self) -> str:
        return "calibrated expected gain" if self.recalibrates else "expected gain"

    def forecast(self, scores: Scores) -> Floats:
        """For each row, a probability for each outcome or equally likely values of the quantity."""
        if isinstance(self.calibration, Calibration):
            return self.calibration.probabilities(scores)
        return self.calibration.values(scores.values)

    def decision_function(self, rows: Rows, scores: Scores) -> Floats:
        return problem_of(rows.case).decision_function(rows, self.forecast(scores))


@dataclass(frozen=True)
class Cutoff:
    """One action for scores at or above `at`, and another for the rest."""

    at: float  # infinite if it is best never to act, and NaN if no cut-off makes a difference
    above: int
    below: int
    is_tuned: bool = False
    grid: float | None = None
    is_reversed: bool = False  # then the action `above` is for scores at or below `at`

    @classmethod
    def at_score(cls, rows: Rows, pos_label: int, at: float) -> "Cutoff":
        """`from_totals` for these rows. In a large table a sample will do, if all of its parts agree."""
        if rows.case.has_effects:
            treatment, control = EffectProblem(rows.case).rank_by_cost(rows)
            return cls(at, treatment, control)
        if rows.size > 8 * SAMPLE:
            some = rows.take(slice(0, (step := rows.size // SAMPLE) * SAMPLE, step))
            parts = np.add.reduceat(some.weighted(payoff.matrix(some)), range(0, SAMPLE, SAMPLE // 8))
            found, ranks = cls.from_totals(parts.sum(axis=0), pos_label, at), parts.argsort(axis=1)
            lead = parts[:, found.above] - parts[:, found.below]
            if (lead[:, pos_label] > lead[:, 1 - pos_label]).all() and (ranks == ranks[0]).all():
                return found
        return cls.from_totals(payoff.totals(rows), pos_label, at)

    @classmethod
    def from_totals(cls, totals: Floats, pos_label: int, at: float) -> "Cutoff":
        """A cut-off between the two actions that suit each outcome best, by `totals` (actions by outcomes)."""
        pair = [int(totals[:, pos_label].argmax()), int(totals[:, 1 - pos_label].argmax())]
        if pair[0] == pair[1]:
            pair[1] = max((a for a in range(len(totals)) if a != pair[0]), key=lambda a: totals[a].sum())
        below, above = sorted(pair, key=lambda a: totals[a, pos_label] - totals[a, 1 - pos_label])
        return cls(at, above, below)

    @classmethod
    def tune(
        cls, rows: Rows, scores: Scores, grid: float | None, *, is_reversed: bool = False
    ) -> tuple["Cutoff", float]:
        """The cut-off that earns most on these rows, and what it earns. Ties go the baseline's way."""
        if not rows.size:
            return cls(math.nan, 1, 0, is_tuned=True, grid=grid), 0.0
        sides = cls.at_score(rows, scores.pos_label, math.inf)
        values = orient(scores.values, is_reversed)
        values = values if grid is None else floor_to_grid(values, grid)
        advantage = ActionAdvantage(rows, sides.above, sides.below)
        with np.errstate(all="ignore"):
            at, gain = search_cutoff(values, advantage, prefer_high=stated_action(rows.case) != sides.above)
        if not abs(gain) < messages.LARGEST:
            problem_of(rows.case).gain_by_action(rows)  # which names any rows at fault
            raise messages.too_large()
        return replace(
            sides, at=orient(at, is_reversed), is_tuned=True, grid=grid, is_reversed=is_reversed
        ), gain

    @property
    def name(self) -> str:
        return "tuned cut-off" if self.is_tuned else f"cut-off {self.at:.6g}"

    def decision_function(self, rows: Rows, scores: Scores) -> Floats:
        utility = np.zeros((rows.size, len(rows.case.actions)), order="F")
        if math.isnan(self.at):
            return utility
        # Under a capacity the scores furthest past the cut-off go first, so utility rises with that. It is never a tie.
        distance = np.full(rows.size, -1.0)
        if math.isfinite(self.at):
            distance = np.arcsinh(orient(scores.values - self.at, self.is_reversed))
        utility[:] = -1e4
        utility[:, self.below] = 0
        utility[:, self.above] = np.where(distance >= 0, distance + 1e-9, distance)
        return utility


@dataclass(frozen=True)
class AsForecast:
    """The quantity is the forecast's mean, whatever a surplus or a shortage costs."""

    name = "as forecast"
    is_reversed = False

    def decision_function(self, rows: Rows, scores: Scores) -> Floats:
        return QuantityProblem(rows.case).order_as_forecast(rows, average(scores.values))


Rule = ExpectedGain | Cutoff | AsForecast


def are_reversed(rules: Sequence[Rule]) -> bool:
    """Whether most of the folds' rules read the score the other way round."""
    return 2 * sum(rule.is_reversed for rule in rules) > len(rules)
