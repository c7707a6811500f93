"""Candidates side by side: what each did on the judged rows, and what it earned."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netgain.appraise.candidate import Candidate
from netgain.appraise.effect import effect_evidence
from netgain.appraise.evidence import Evidence
from netgain.appraise.ledger import Ledger, evidence
from netgain.appraise.standing import Entrant, Standing
from netgain.appraise.trial import Trial
from netgain.arrays import Array
from netgain.case.case import Case
from netgain.case.rows import Rows
from netgain.decide.capacity import exceeds, limits, stated

# In cross-validation each row also trains the folds that judge the others, so luck in the table is counted
# twice. On pure noise that spreads a learner's uplift about this much more than resampling shows.
CROSSED = 1.15
PERIODS_A_YEAR = {"hour": 8_760, "day": 365, "week": 365 / 7, "month": 12, "quarter": 4, "year": 1}


@dataclass(frozen=True)
class Comparison:
    trial: Trial
    candidates: tuple[Candidate, ...]

    @property
    def case(self) -> Case:
        return self.trial.case

    @property
    def names(self) -> list[str]:
        return [candidate.name for candidate in self.candidates]

    @cached_property
    def ledgers(self) -> list[Ledger]:
        return Ledger.each(self.trial, [candidate.actions(self.trial) for candidate in self.candidates])

    @cached_property
    def _measured(self) -> tuple[float, Evidence]:
        trial = self.trial
        if self.case.effect:
            floor, found = effect_evidence(trial, [c.scores for c in self.candidates if c.scores is not None])
        else:
            floor, found = float(self.ledgers[0].baseline_gain.sum()), evidence(self.ledgers)
        is_crossed = len(trial.folds) > 1 and trial.lines.time is None
        return floor, crossed(found, self.candidates, self.case) if is_crossed else found

    @property
    def evidence(self) -> Evidence:
        return self._measured[1]

    @cached_property
    def standing(self) -> Standing:
        trial, (floor, found) = self.trial, self._measured
        entrants = tuple(
            Entrant(c.name, c.model, c.speed, _objection(trial.counted, c.saved)) for c in self.candidates
        )
        baseline = "no model" if self.case.effect else trial.baseline[0]
        weight = trial.counted.total_weight
        return Standing(
            self.case, entrants, found, baseline, floor, trial.size, weight, tuple(self._ceilings())
        )

    def _ceilings(self) -> Iterator[tuple[float, float | None]]:
        """A share grows with the workload, but a count or a budget doesn't, and nor then does the uplift."""
        rows = self.trial.counted
        for (_, written), limit in zip(stated(self.case), limits(rows), strict=True):
            used = max(limit.use @ (ledger.actions == limit.action) for ledger in self.ledgers)
            if written.share is None and used:
                times = PERIODS_A_YEAR.get(written.per or "")
                allowed = limit.allowed.mean() if times else limit.allowed.sum()
                yield float(rows.total_weight * allowed / used), times


def crossed(found: Evidence, candidates: Sequence[Candidate], case: Case) -> Evidence:
    return replace(found, caution=np.array([CROSSED if each.learns(case) else 1.0 for each in candidates]))


def _objection(rows: Rows, saved: Array | None) -> str | None:
    """Saved actions were made without the case, so they may break its limits."""
    if saved is None:
        return None
    if (quantity := rows.case.quantity) and (
        outside := saved != np.clip(saved, quantity.min, quantity.max)
    ).any():
        return f"it lies outside the quantity's min and max in {rows.where(outside)}"
    return next(
        (f"it exceeds the limit {m.name}" for m in limits(rows) if exceeds(m, saved == m.action)), None
    )
