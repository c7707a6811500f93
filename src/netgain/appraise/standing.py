"""How candidates stand, from totals alone: their running costs, and the choice among them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netgain.appraise.choice import Choice, Terms, choose
from netgain.appraise.evidence import Evidence
from netgain.appraise.investment import Bill, Life, ruled_out
from netgain.appraise.speed import Speed
from netgain.case.case import Case
from netgain.case.sections import Upkeep, Workload
from netgain.errors import find


@dataclass(frozen=True)
class Entrant:
    name: str
    model: str
    speed: Speed | None = None
    objection: str | None = None


@dataclass(frozen=True)
class Standing:
    case: Case
    entrants: tuple[Entrant, ...]
    evidence: Evidence
    baseline_name: str
    baseline_gain: float
    rows: int
    weight: float  # of those rows
    # For each count or budget: the rows that it suffices for, and how often a year it is renewed (None: each run).
    ceilings: tuple[tuple[float, float | None], ...] = ()

    @property
    def names(self) -> list[str]:
        return [entrant.name for entrant in self.entrants]

    @cached_property
    def life(self) -> Life | None:
        if (workload := self.case.workload) is None:
            return None
        yearly = (rows * (times or workload.runs_per_year.value) for rows, times in self.ceilings)
        return Life(workload, min(yearly, default=np.inf))

    @cached_property
    def bills(self) -> list[Bill]:
        workload = self.case.workload
        return [Bill.of(workload, _upkeep(workload, c), c.speed) for c in self.entrants if workload]

    @cached_property
    def objections(self) -> list[str | None]:
        workload = self.case.workload
        return [
            c.objection or (ruled_out(workload, _upkeep(workload, c), c.speed) if workload else None)
            for c in self.entrants
        ]

    @cached_property
    def scale(self) -> float:
        """From uplift on the judged rows to its present value over the workload's life."""
        return (
            float(self.life.worth(self.life.runs)) / self.weight
            if self.life and not self.case.effect
            else 1.0
        )

    @cached_property
    def terms(self) -> Terms:
        candidates, life = self.entrants, self.life
        costs = np.array(
            [float(life.cost(b, life.runs)) for b in self.bills] if life else [0.0] * len(candidates)
        )
        allowed = np.array([why is None for why in self.objections])
        if not self.case.effect:
            return Terms(self.case.min_worthwhile * self.weight, costs / self.scale, costs, allowed)
        seconds = np.array(
            [c.speed.training_seconds + c.speed.predict_seconds if c.speed else 0 for c in candidates]
        )
        price = costs if costs.any() else seconds
        return Terms(
            self.case.min_worthwhile, np.zeros(len(costs)), price, allowed, doubt_favours_cheaper=True
        )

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


def _upkeep(workload: Workload, candidate: Entrant) -> Upkeep:
    name = find(candidate.name, workload.candidates) or find(candidate.model, workload.candidates)
    return workload.candidates[name] if name else Upkeep()
