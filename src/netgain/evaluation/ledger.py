"""The ledger: what was done in each row, and what it earned beside the baseline."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from netgain.arrays import Array, Floats, Ints
from netgain.case import payoff
from netgain.decide.doubly_robust import DoublyRobust, Uncertainty
from netgain.evaluation.confidence_intervals import UpliftEstimates
from netgain.evaluation.held_out_rows import HeldOutRows

STAKE_ROWS = 4_000


@dataclass(frozen=True)
class Ledger:
    """Each array has a value for each line of `held_out`. Gains are weighted, and net of what scores cost."""

    held_out: HeldOutRows
    actions: Array
    baseline_actions: Array
    gain: Floats
    baseline_gain: Floats
    purchases: Array | None = field(default=None, kw_only=True)  # lines by priced sources, as in `Scores`

    @classmethod
    def from_actions(cls, held_out: HeldOutRows, actions: Array, purchases: Array | None = None) -> "Ledger":
        return cls(
            held_out,
            actions,
            held_out.baseline[1],
            held_out.gain(actions, purchases),
            held_out.baseline_gain,
            purchases=purchases,
        )

    @cached_property
    def uplift(self) -> Floats:
        return self.gain - self.baseline_gain

    @property
    def has_exact_actions(self) -> bool:
        return True

    def take(self, lines: Ints) -> "Ledger":
        parts = (self.actions, self.baseline_actions, self.gain, self.baseline_gain)
        return Ledger(self.held_out.take(lines), *(part[lines] for part in parts))

    def largest_uplifts(self) -> Floats:
        """The uplifts of single rows, among which are the largest."""
        return self.held_out.sum_by_row(self.uplift)

    @cached_property
    def uncertainty(self) -> Uncertainty | None:
        """Where there is a history: of the uplift in the lines that it decides differently, weighted."""
        held_out, changed = self.held_out, np.flatnonzero(self.actions != self.baseline_actions)
        if held_out.lines.log is None or held_out.lines.log.arm is None:
            return None
        rows = held_out.lines.take(changed)
        variance, loss, win = DoublyRobust(rows).compare(
            self.actions[changed], self.baseline_actions[changed]
        )
        variance *= rows.weight * held_out.counted.weight[changed]
        return Uncertainty(variance, rows.weighted(loss), rows.weighted(win))

    def stakes(self) -> tuple[float, float]:
        """In a typical row that it decides differently: what the worst outcome would lose, and the best win."""
        if self.uncertainty:
            return _weigh_by_size(self.uncertainty.loss), _weigh_by_size(self.uncertainty.win)
        case, changed = self.held_out.case, np.flatnonzero(self.actions != self.baseline_actions)
        if not (cells := len(case.actions) * len(case.outcome_names)) or not len(changed):
            return 0.0, 0.0
        changed = changed[:: 1 + len(changed) * max(cells, 25) // (25 * STAKE_ROWS)]
        rows = self.held_out.lines.take(changed)
        gains: Any = payoff.matrix(rows).transpose(1, 2, 0)
        stakes = payoff.stakes(gains, self.actions[changed], self.baseline_actions[changed])
        loss, win = map(rows.weighted, stakes)
        return _weigh_by_size(loss), _weigh_by_size(win)


def _weigh_by_size(stakes: Floats) -> float:
    """Their mean, weighted by size, since that is the variance which each further unit of money would bring."""
    return float(stakes @ stakes / (stakes.sum() or 1))


def estimate_uplift(ledgers: Sequence[Ledger], buckets: int = 0) -> UpliftEstimates:
    """The ledgers' total uplifts, with the sums by bucket that their confidence intervals need."""
    held_out = ledgers[0].held_out
    size = np.bincount(held_out.bucket, held_out.counted.weights, minlength=buckets)
    sums = np.column_stack([np.bincount(each.held_out.bucket, each.uplift, len(size)) for each in ledgers])
    totals = np.array([each.uplift.sum() for each in ledgers])
    repeat_covariance = np.zeros((len(ledgers), len(ledgers)))
    if held_out.row is not None and held_out.count is not None:
        means = (held_out.sum_by_row(each.uplift)[held_out.row] * held_out.count for each in ledgers)
        apart = np.stack([each.uplift - mean for each, mean in zip(ledgers, means, strict=True)])
        repeat_covariance = (apart / held_out.count) @ apart.T
    residuals, stakes = sums - np.outer(size / (size.sum() or 1), totals), [each.stakes() for each in ledgers]
    estimates = UpliftEstimates(totals, residuals, repeat_covariance, np.array(stakes).T, held_out.seed)
    if ledgers[0].uncertainty is None:
        return estimates
    return estimates.with_least_variance(
        np.array([each.uncertainty.variance.sum() for each in ledgers if each.uncertainty])
    )
