"""Candidates side by side: what each did on the judged rows, and what it earned."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netgain.appraise.effect import effect_evidence
from netgain.appraise.evidence import Evidence
from netgain.appraise.ledger import Ledger, evidence
from netgain.appraise.standing import Entrant, Standing
from netgain.appraise.trial import Candidate, Trial
from netgain.case.case import Case
from netgain.decide.capacity import limits

# In cross-validation each row also trains the folds that judge the others, so luck in the table is counted
# twice. On pure noise that spreads a learner's uplift about this much more than resampling shows.
CROSSED = 1.15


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
        caution = [CROSSED if is_crossed and c.learns(self.case) else 1.0 for c in self.candidates]
        return floor, replace(found, caution=np.array(caution))

    @property
    def evidence(self) -> Evidence:
        return self._measured[1]

    @cached_property
    def standing(self) -> Standing:
        trial, (floor, found) = self.trial, self._measured
        broken = zip(self.candidates, self._broken_limits(), strict=True)
        entrants = tuple(Entrant(c.name, c.model, c.speed, why) for c, why in broken)
        baseline = "no model" if self.case.effect else trial.baseline[0]
        return Standing(self.case, entrants, found, baseline, floor, trial.size, trial.counted.total_weight)

    def _broken_limits(self) -> list[str | None]:
        """Saved actions were made without the case, so they may exceed its capacity."""
        found: list[str | None] = [None] * len(self.candidates)
        for index, saved in enumerate(candidate.saved for candidate in self.candidates):
            for limit in limits(self.trial.counted) if saved is not None else []:
                period = np.zeros(len(limit.use), int) if limit.period is None else limit.period
                if (
                    np.bincount(period, limit.use * (saved == limit.action)) > limit.allowed * (1 + 1e-9)
                ).any():
                    found[index] = f"it exceeds the limit {limit.name}"
        return found
