"""Rules turn scores into a proposal for each row: a merit for each action, or else a quantity."""

import math
from dataclasses import dataclass, replace

import numpy as np

from netgain.arrays import Floats
from netgain.case import messages, payoff
from netgain.case.rows import Rows
from netgain.decide.advantage import OverAnother
from netgain.decide.calibration import Calibration
from netgain.decide.cutoff_search import floor_to_grid, search_cutoff
from netgain.decide.predictive_distribution import PredictiveDistribution
from netgain.decide.quantity_search import best_quantity, round_to_grid
from netgain.decide.scores import Scores

SAMPLE = 1_024


@dataclass(frozen=True)
class ExpectedGain:
    """Each row takes the action of highest expected gain."""

    calibration: Calibration | PredictiveDistribution

    @property
    def name(self) -> str:
        as_they_are = isinstance(self.calibration, PredictiveDistribution) or self.calibration.changes_nothing
        return "expected gain" if as_they_are else "calibrated expected gain"

    def forecast(self, scores: Scores) -> Floats:
        """For each row, a probability for each outcome or equally likely values of the quantity."""
        if isinstance(self.calibration, PredictiveDistribution):
            return self.calibration.values(scores.values)
        return self.calibration.probabilities(scores)

    def decision_function(self, rows: Rows, scores: Scores) -> Floats:
        if quantity := rows.case.quantity:
            gain = payoff.quantity_gain(rows)
            return best_quantity(gain, self.forecast(scores), quantity.min, quantity.max, quantity.step)[0]
        return payoff.expected(rows, self.forecast(scores))


@dataclass(frozen=True)
class Cutoff:
    """One action for scores at or above `at`, and another for the rest."""

    at: float
    above: int
    below: int
    is_tuned: bool = False
    grid: float | None = None

    @classmethod
    def at_score(cls, rows: Rows, pos_label: int, at: float) -> "Cutoff":
        """In a large table, a sample settles which way round it is, if all of its parts agree."""
        if rows.size > 8 * SAMPLE:
            some = rows.take(slice(0, (step := rows.size // SAMPLE) * SAMPLE, step))
            parts = np.add.reduceat(some.weighted(payoff.table(some)), range(0, SAMPLE, SAMPLE // 8))
            found, ranks = cls.from_totals(parts.sum(axis=0), pos_label, at), parts.argsort(axis=1)
            lead = parts[:, found.above] - parts[:, found.below]
            if (lead[:, pos_label] > lead[:, 1 - pos_label]).all() and (ranks == ranks[0]).all():
                return found
        return cls.from_totals(payoff.totals(rows), pos_label, at)

    @classmethod
    def from_totals(cls, totals: Floats, pos_label: int, at: float) -> "Cutoff":
        """Between the actions that suit each outcome best. The payoff says which way round, not their order."""
        pair = [int(totals[:, pos_label].argmax()), int(totals[:, 1 - pos_label].argmax())]
        if pair[0] == pair[1]:
            pair[1] = max((a for a in range(len(totals)) if a != pair[0]), key=lambda a: totals[a].sum())
        below, above = sorted(
            pair, key=lambda action: totals[action, pos_label] - totals[action, 1 - pos_label]
        )
        return cls(at, above, below)

    @classmethod
    def tune(
        cls, rows: Rows, scores: Scores, grid: float | None, prefer: int | None
    ) -> tuple["Cutoff", float]:
        """The cut-off that earns most on these rows, and what it earns. It is NaN if none makes a difference."""
        sides = cls.at_score(rows, scores.pos_label, math.inf)
        values = scores.values if grid is None else floor_to_grid(scores.values, grid)
        advantage = OverAnother(rows, sides.above, sides.below)
        with np.errstate(all="ignore"):
            at, gain = search_cutoff(values, advantage, reluctant=prefer != sides.above)
        if not abs(gain) < messages.LARGEST:
            payoff.by_action(rows)  # which names any rows at fault
            raise messages.too_large()
        return replace(sides, at=at, is_tuned=True, grid=grid), gain

    @property
    def name(self) -> str:
        return f"cut-off {self.at:.6g}" if math.isfinite(self.at) else "no cut-off"

    def decision_function(self, rows: Rows, scores: Scores) -> Floats:
        utility = np.zeros((rows.size, len(rows.case.actions)), order="F")
        if math.isnan(self.at):
            return utility
        # Under a capacity the highest scores go first, so merit rises with the score. It is never a tie.
        distance = np.arcsinh(scores.values - self.at) if math.isfinite(self.at) else np.full(rows.size, -1.0)
        utility[:] = -1e4
        utility[:, self.below] = 0
        utility[:, self.above] = np.where(distance >= 0, distance + 1e-9, distance)
        return utility


@dataclass(frozen=True)
class AsForecast:
    """The quantity is the forecast's mean, whatever a surplus or a shortage costs."""

    @property
    def name(self) -> str:
        return "as forecast"

    def decision_function(self, rows: Rows, scores: Scores) -> Floats:
        quantity = rows.case.quantity
        assert quantity
        return round_to_grid(scores.values.mean(axis=1), quantity.min, quantity.max, quantity.step)


Rule = ExpectedGain | Cutoff | AsForecast
