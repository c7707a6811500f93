"""Candidates side by side: their ledgers, their running costs, and the choice among them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netgain.appraise import investment
from netgain.appraise.choice import Choice, Terms, choose
from netgain.appraise.effect import effect_evidence
from netgain.appraise.evidence import Evidence
from netgain.appraise.investment import Bill, Life
from netgain.appraise.ledger import Ledger, evidence
from netgain.appraise.trial import Candidate, Trial
from netgain.case.case import Case
from netgain.case.sections import Upkeep, Workload
from netgain.decide.capacity import limits
from netgain.errors import find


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
        if self.case.effect:
            return effect_evidence(self.trial, [c.scores for c in self.candidates if c.scores is not None])
        return float(self.ledgers[0].baseline_gain.sum()), evidence(self.ledgers)

    @property
    def baseline_name(self) -> str:
        return "no model" if self.case.effect else self.trial.baseline[0]

    @property
    def baseline_gain(self) -> float:
        return self._measured[0]

    @property
    def evidence(self) -> Evidence:
        return self._measured[1]

    @cached_property
    def standing(self) -> "Standing":
        return Standing(self, self.case, self.evidence)

    @cached_property
    def broken_limits(self) -> list[str | None]:
        """Saved actions were made without the case, so they may exceed its capacity."""
        found: list[str | None] = [None] * len(self.candidates)
        for index, saved in enumerate(candidate.saved for candidate in self.candidates):
            for limit in limits(self.trial.counted) if saved is not None else []:
                period = np.zeros(len(limit.use), int) if limit.period is None else limit.period
                if (np.bincount(period, limit.use * (saved == limit.action)) > limit.allowed * (1 + 1e-9)).any():
                    found[index] = f"it exceeds the limit {limit.name}"
        return found


@dataclass(frozen=True)
class Standing:
    """How the candidates stand under a case, which may be another than the one that they were compared under."""

    comparison: Comparison
    case: Case
    evidence: Evidence

    @property
    def weight(self) -> float:
        return self.comparison.trial.counted.total_weight

    @cached_property
    def life(self) -> Life | None:
        return Life(self.case.workload) if self.case.workload else None

    @cached_property
    def bills(self) -> list[Bill]:
        workload = self.case.workload
        return [Bill.of(workload, _upkeep(workload, c), c.speed) for c in self.comparison.candidates if workload]

    @cached_property
    def objections(self) -> list[str | None]:
        workload, broken = self.case.workload, self.comparison.broken_limits
        return [
            why or (investment.ruled_out(workload, _upkeep(workload, c), c.speed) if workload else None)
            for c, why in zip(self.comparison.candidates, broken, strict=True)
        ]

    @cached_property
    def scale(self) -> float:
        """From uplift on the judged rows to its present value over the workload's life."""
        return float(self.life.worth(self.life.runs)) / self.weight if self.life and not self.case.effect else 1.0

    @cached_property
    def terms(self) -> Terms:
        candidates, life = self.comparison.candidates, self.life
        costs = np.array([float(life.cost(b, life.runs)) for b in self.bills] if life else [0.0] * len(candidates))
        allowed = np.array([why is None for why in self.objections])
        if not self.case.effect:
            return Terms(self.case.min_worthwhile * self.weight, costs / self.scale, costs, allowed)
        seconds = np.array([c.speed.training_seconds + c.speed.predict_seconds if c.speed else 0 for c in candidates])
        price = costs if costs.any() else seconds
        return Terms(self.case.min_worthwhile, np.zeros(len(costs)), price, allowed, doubt_favours_cheaper=True)

    @cached_property
    def choice(self) -> Choice:
        return choose(self.evidence, self.terms)

    @cached_property
    def promise(self) -> float:
        """The leader's uplift as judged on rows that had no part in picking it."""
        choice, terms = self.choice, self.terms
        uplift, net = self.evidence.totals[choice.leader], self.evidence.totals - terms.handicap
        if not terms.allowed.any():
            return float(uplift)
        handicap = np.where(terms.allowed, terms.handicap, np.inf)
        fair = net[terms.allowed].max() - self.evidence.winners_curse(handicap) + handicap[choice.leader]
        return float(np.clip(fair, choice.low, uplift))


def _upkeep(workload: Workload, candidate: Candidate) -> Upkeep:
    name = find(candidate.name, workload.candidates) or find(candidate.model, workload.candidates)
    return workload.candidates[name] if name else Upkeep()
