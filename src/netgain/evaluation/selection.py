"""Model selection: which candidate to adopt after its running cost, if any."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netgain.arrays import Flags, Floats, Ints
from netgain.case.case import Case
from netgain.case.schema import StatedCosts, Workload
from netgain.economics.investment import Costs, Schedule, ruled_out
from netgain.errors import find
from netgain.evaluation.confidence_intervals import TAIL, UpliftEstimates
from netgain.evaluation.evaluation_set import Candidate

POWER = 0.84  # standard errors to spare, for more rows to settle a question four times in five


@dataclass(frozen=True)
class Thresholds:
    """What candidates must earn, in the units of their uplift."""

    min_effect: float  # a difference up to this doesn't matter
    running_cost: Floats  # each candidate's running cost
    price: Floats  # orders the candidates when a cheaper one is as good
    allowed: Flags
    ties_go_to_cheaper: bool = False  # a benefit that has no price must be shown before it is paid for


@dataclass(frozen=True)
class Choice:
    leader: int  # the one to adopt, or else the one that came closest
    adopt: bool
    low: float  # the leader's limits, which allow for its having been picked
    high: float
    rivals: tuple[int, ...]  # those that can't be told from the leader
    passed_over: int | None = None  # one that earned more, but not enough more to pay for

    @property
    def option(self) -> int | None:
        """The candidate to adopt, or None to keep the baseline."""
        return self.leader if self.adopt else None

    @property
    def as_good(self) -> set[int | None]:
        """The option, and those that are tied with it."""
        return {self.option, *(self.rivals if self.adopt else ())}


def choose(estimates: UpliftEstimates, thresholds: Thresholds) -> Choice:
    """The best candidate by net uplift, or a cheaper one that is as good. It is adopted if its lower limit pays."""
    net = estimates.totals - thresholds.running_cost
    eligible = np.flatnonzero(thresholds.allowed if thresholds.allowed.any() else ~thresholds.allowed)
    eligible = eligible[np.argsort(-net[eligible], kind="stable")]
    best = int(eligible[0])
    least_lead, most_lead = _bound_leads(estimates, thresholds, best, eligible)
    contenders = eligible[least_lead <= thresholds.min_effect]
    low, high = estimates.intervals(estimates.simultaneous_tail(contenders))

    close = net[best] - net[eligible] < thresholds.min_effect
    as_good = contenders if thresholds.ties_go_to_cheaper else eligible[close]
    price = thresholds.price
    cheaper = sorted((c for c in as_good if price[c] < price[best]), key=price.__getitem__)
    rounding = 1e-9 * np.abs(estimates.totals)
    shown = thresholds.allowed & (low - thresholds.running_cost > thresholds.min_effect + rounding)
    leader = int(next((c for c in [*cheaper, *contenders] if shown[c]), best))

    least, most = (
        (least_lead, most_lead) if leader == best else _bound_leads(estimates, thresholds, leader, eligible)
    )
    is_tied = (least <= 0) & (most >= 0)
    is_tied[0] = least_lead[eligible == leader][0] <= 0  # against the best, as its own lead was judged
    rivals = tuple(int(c) for c in eligible[is_tied] if c != leader)
    passed_over = best if leader in cheaper else None
    return Choice(leader, bool(shown[leader]), float(low[leader]), float(high[leader]), rivals, passed_over)


def rows_to_settle(rows: int, lead: float, margin: float) -> int | None:
    """How many more rows it would take for a margin, which shrinks with their square root, to fit in a lead."""
    if lead <= 0 or not math.isfinite(margin):
        return None
    more = rows * ((margin * (1 + POWER / 1.96) / lead) ** 2 - 1)
    return int(float(f"{max(more, 1):.2g}"))


def _bound_leads(
    estimates: UpliftEstimates, thresholds: Thresholds, one: int, others: Ints
) -> tuple[Floats, Floats]:
    """The limits of one candidate's lead over each of the others. They hold together, as it was picked."""
    if len(others) == 1:
        return np.zeros(1), np.zeros(1)
    low, high = estimates.differences(np.full(len(others), one), others).intervals(TAIL / (len(others) - 1))
    extra_cost = thresholds.running_cost[one] - thresholds.running_cost[others]
    return low - extra_cost, high - extra_cost


@dataclass(frozen=True)
class Selection:
    """The candidates' uplifts against their running costs, from totals alone."""

    case: Case
    candidates: tuple[Candidate, ...]
    estimates: UpliftEstimates
    baseline_name: str
    baseline_gain: float
    rows: int
    weight: float  # of those rows
    violations: tuple[str | None, ...]  # for each candidate, the limit that its saved actions break
    # For each count or budget: the rows that it suffices for, and how often a year it is renewed (None: each run).
    ceilings: tuple[tuple[float, float | None], ...] = ()

    @property
    def names(self) -> list[str]:
        return [candidate.name for candidate in self.candidates]

    @cached_property
    def schedule(self) -> Schedule | None:
        if (workload := self.case.workload) is None:
            return None
        yearly = (rows * (times or workload.runs_per_year.value) for rows, times in self.ceilings)
        return Schedule(workload, min(yearly, default=np.inf))

    @cached_property
    def costs(self) -> list[Costs]:
        workload = self.case.workload
        if workload is None:
            return []
        return [Costs.from_workload(workload, _stated_costs(workload, c), c.timing) for c in self.candidates]

    @cached_property
    def objections(self) -> list[str | None]:
        """For each candidate, why it is ruled out."""
        workload = self.case.workload
        return [
            violation or (ruled_out(workload, _stated_costs(workload, c), c.timing) if workload else None)
            for c, violation in zip(self.candidates, self.violations, strict=True)
        ]

    @cached_property
    def scale(self) -> float:
        """From uplift on the judged rows to its present value over the workload's life."""
        if self.schedule is None or self.case.effect:
            return 1.0
        return float(self.schedule.discount_rows(self.schedule.runs)) / self.weight

    @cached_property
    def thresholds(self) -> Thresholds:
        case, schedule, free = self.case, self.schedule, np.zeros(len(self.candidates))
        costs = np.array([float(schedule.cost(c, schedule.runs)) for c in self.costs]) if schedule else free
        allowed = np.array([why is None for why in self.objections])
        if not case.effect:
            return Thresholds(case.min_worthwhile * self.weight, costs / self.scale, costs, allowed)
        timings = (candidate.timing for candidate in self.candidates)
        seconds = np.array([t.training_seconds + t.predict_seconds if t else 0 for t in timings])
        price = costs if costs.any() else seconds
        return Thresholds(case.min_worthwhile, free, price, allowed, ties_go_to_cheaper=True)

    @property
    def net_uplift(self) -> Floats:
        return self.estimates.totals - self.thresholds.running_cost

    @property
    def ranking(self) -> list[int]:
        """The candidates by falling net uplift, with those that are ruled out last."""
        return list(np.lexsort((-self.net_uplift, ~self.thresholds.allowed)).tolist())

    @cached_property
    def choice(self) -> Choice:
        return choose(self.estimates, self.thresholds)

    @cached_property
    def promise(self) -> float:
        """The leader's uplift, corrected for the winner's curse."""
        choice, thresholds = self.choice, self.thresholds
        uplift, net = self.estimates.totals[choice.leader], self.net_uplift
        if not thresholds.allowed.any():
            return float(uplift)
        running_cost = np.where(thresholds.allowed, thresholds.running_cost, np.inf)
        fair = net[thresholds.allowed].max() - self.estimates.winners_curse(running_cost)
        return float(np.clip(fair + running_cost[choice.leader], choice.low, uplift))


def _stated_costs(workload: Workload, candidate: Candidate) -> StatedCosts:
    name = find(candidate.name, workload.candidates) or find(candidate.model, workload.candidates)
    return workload.candidates[name] if name else StatedCosts()
