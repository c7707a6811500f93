"""The ledger: what was done in each row, and what it earned beside the baseline."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from netgain.appraise.evidence import Evidence
from netgain.appraise.trial import Trial
from netgain.arrays import Array, Floats, Ints
from netgain.case import payoff

STAKE_ROWS = 4_000


@dataclass(frozen=True)
class Ledger:
    trial: Trial
    actions: Array
    baseline_actions: Array
    gain: Floats  # by line, weighted
    baseline_gain: Floats

    @classmethod
    def each(cls, trial: Trial, actions: Sequence[Array]) -> list["Ledger"]:
        floor = trial.earned(trial.baseline[1])
        return [cls(trial, taken, trial.baseline[1], trial.earned(taken), floor) for taken in actions]

    @cached_property
    def uplift(self) -> Floats:
        return self.gain - self.baseline_gain

    def take(self, lines: Ints) -> "Ledger":
        parts = (self.actions, self.baseline_actions, self.gain, self.baseline_gain)
        return Ledger(self.trial.take(lines), *(part[lines] for part in parts))

    def stakes(self) -> tuple[float, float]:
        """In a typical row that it decides differently: what the worst outcome would lose, and the best win."""
        today = self.baseline_actions
        changed = np.flatnonzero(self.actions != today)
        if self.trial.case.quantity or not len(changed):
            return 0.0, 0.0
        cells = len(self.trial.case.actions) * len(self.trial.case.outcome_names)
        changed = changed[:: 1 + len(changed) * max(cells, 25) // (25 * STAKE_ROWS)]
        rows = self.trial.lines.take(changed)
        gains: Any = payoff.table(rows).transpose(1, 2, 0)
        loss, win = map(rows.weighted, payoff.stakes(gains, self.actions[changed], today[changed]))
        # Weighted by size, since that is the variance which each further unit of money would bring.
        return float(loss @ loss / (loss.sum() or 1)), float(win @ win / (win.sum() or 1))


def evidence(ledgers: Sequence[Ledger], buckets: int = 0) -> Evidence:
    trial = ledgers[0].trial
    size = np.bincount(trial.bucket, trial.counted.weights, minlength=buckets)
    sums = np.column_stack([np.bincount(trial.bucket, each.uplift, minlength=buckets) for each in ledgers])
    totals = np.array([each.uplift.sum() for each in ledgers])
    wobble = np.zeros((len(ledgers), len(ledgers)))
    if trial.row is not None and trial.share is not None:
        means = (trial.by_row(each.uplift)[trial.row] * trial.share for each in ledgers)
        apart = np.stack([each.uplift - mean for each, mean in zip(ledgers, means, strict=True)])
        wobble = (apart / trial.share) @ apart.T
    stakes = np.array([each.stakes() for each in ledgers]).T
    return Evidence(totals, sums - np.outer(size / (size.sum() or 1), totals), wobble, stakes, trial.seed)
