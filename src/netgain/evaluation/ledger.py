"""The ledger: what was done in each row, and what it earned beside the baseline."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from netgain.arrays import Array, Floats, Ints
from netgain.case import payoff
from netgain.evaluation.confidence_intervals import UpliftEstimates
from netgain.evaluation.held_out_rows import HeldOutRows

STAKE_ROWS = 4_000


@dataclass(frozen=True)
class Ledger:
    held_out: HeldOutRows
    actions: Array
    baseline_actions: Array
    gain: Floats  # by line, weighted
    baseline_gain: Floats

    @classmethod
    def each(cls, held_out: HeldOutRows, actions: Sequence[Array]) -> list["Ledger"]:
        floor = held_out.earned(held_out.baseline[1])
        return [
            cls(held_out, taken, held_out.baseline[1], held_out.earned(taken), floor) for taken in actions
        ]

    @cached_property
    def uplift(self) -> Floats:
        return self.gain - self.baseline_gain

    def take(self, lines: Ints) -> "Ledger":
        parts = (self.actions, self.baseline_actions, self.gain, self.baseline_gain)
        return Ledger(self.held_out.take(lines), *(part[lines] for part in parts))

    def stakes(self) -> tuple[float, float]:
        """In a typical row that it decides differently: what the worst outcome would lose, and the best win."""
        today = self.baseline_actions
        changed = np.flatnonzero(self.actions != today)
        if self.held_out.case.quantity or not len(changed):
            return 0.0, 0.0
        cells = len(self.held_out.case.actions) * len(self.held_out.case.outcome_names)
        changed = changed[:: 1 + len(changed) * max(cells, 25) // (25 * STAKE_ROWS)]
        rows = self.held_out.lines.take(changed)
        gains: Any = payoff.table(rows).transpose(1, 2, 0)
        loss, win = map(rows.weighted, payoff.stakes(gains, self.actions[changed], today[changed]))
        # Weighted by size, since that is the variance which each further unit of money would bring.
        return float(loss @ loss / (loss.sum() or 1)), float(win @ win / (win.sum() or 1))


def estimate_uplift(ledgers: Sequence[Ledger], buckets: int = 0) -> UpliftEstimates:
    held_out = ledgers[0].held_out
    size = np.bincount(held_out.bucket, held_out.counted.weights, minlength=buckets)
    sums = np.column_stack([np.bincount(held_out.bucket, each.uplift, minlength=buckets) for each in ledgers])
    totals = np.array([each.uplift.sum() for each in ledgers])
    repeat_covariance = np.zeros((len(ledgers), len(ledgers)))
    if held_out.row is not None and held_out.share is not None:
        means = (held_out.by_row(each.uplift)[held_out.row] * held_out.share for each in ledgers)
        apart = np.stack([each.uplift - mean for each, mean in zip(ledgers, means, strict=True)])
        repeat_covariance = (apart / held_out.share) @ apart.T
    stakes = np.array([each.stakes() for each in ledgers]).T
    return UpliftEstimates(
        totals, sums - np.outer(size / (size.sum() or 1), totals), repeat_covariance, stakes, held_out.seed
    )
