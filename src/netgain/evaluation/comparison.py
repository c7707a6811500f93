"""Candidates side by side: what each did on the judged rows, and what it earned."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netgain.arrays import Array
from netgain.case.case import Case
from netgain.case.rows import Rows
from netgain.decide.capacity import exceeds, limits, stated
from netgain.evaluation.candidate import Candidate
from netgain.evaluation.confidence_intervals import UpliftEstimates
from netgain.evaluation.effect import effect_evidence
from netgain.evaluation.held_out_rows import HeldOutRows
from netgain.evaluation.ledger import Ledger, estimate_uplift
from netgain.evaluation.selection import Entrant, Selection

# In cross-validation each row also trains the folds that judge the others, so luck in the table is counted
# twice. On pure noise that spreads a learner's uplift about this much more than resampling shows.
CROSS_FIT_MARGIN = 1.15
PERIODS_A_YEAR = {"hour": 8_760, "day": 365, "week": 365 / 7, "month": 12, "quarter": 4, "year": 1}


@dataclass(frozen=True)
class Comparison:
    held_out: HeldOutRows
    candidates: tuple[Candidate, ...]

    @property
    def case(self) -> Case:
        return self.held_out.case

    @property
    def names(self) -> list[str]:
        return [candidate.name for candidate in self.candidates]

    @cached_property
    def ledgers(self) -> list[Ledger]:
        return Ledger.each(self.held_out, [candidate.actions(self.held_out) for candidate in self.candidates])

    @cached_property
    def _measured(self) -> tuple[float, UpliftEstimates]:
        held_out = self.held_out
        if self.case.effect:
            floor, found = effect_evidence(
                held_out, [c.scores for c in self.candidates if c.scores is not None]
            )
        else:
            floor, found = float(self.ledgers[0].baseline_gain.sum()), estimate_uplift(self.ledgers)
        is_crossed = len(held_out.folds) > 1 and held_out.lines.time is None
        return floor, crossed(found, self.candidates, self.case) if is_crossed else found

    @property
    def estimate_uplift(self) -> UpliftEstimates:
        return self._measured[1]

    @cached_property
    def selection(self) -> Selection:
        held_out, (floor, found) = self.held_out, self._measured
        entrants = tuple(
            Entrant(c.name, c.model, c.timing, _objection(held_out.counted, c.saved)) for c in self.candidates
        )
        baseline = "no model" if self.case.effect else held_out.baseline[0]
        weight = held_out.counted.total_weight
        return Selection(
            self.case, entrants, found, baseline, floor, held_out.size, weight, tuple(self._ceilings())
        )

    def _ceilings(self) -> Iterator[tuple[float, float | None]]:
        """A share grows with the workload, but a count or a budget doesn't, and nor then does the uplift."""
        rows = self.held_out.counted
        for (_, written), limit in zip(stated(self.case), limits(rows), strict=True):
            used = max(limit.use @ (ledger.actions == limit.action) for ledger in self.ledgers)
            if written.share is None and used:
                times = PERIODS_A_YEAR.get(written.per or "")
                allowed = limit.allowed.mean() if times else limit.allowed.sum()
                yield float(rows.total_weight * allowed / used), times


def crossed(found: UpliftEstimates, candidates: Sequence[Candidate], case: Case) -> UpliftEstimates:
    return replace(
        found, margin_factor=np.array([CROSS_FIT_MARGIN if each.learns(case) else 1.0 for each in candidates])
    )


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
