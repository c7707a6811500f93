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

ROUNDING = 1e-9  # sums of the same gains differ by less than this share
POWER = 0.84  # standard errors to spare, for more rows to settle a question four times in five


@dataclass(frozen=True)
class Thresholds:
    """What candidates must earn, in the units of their uplift."""

    min_effect: float  # a difference up to this doesn't matter
    running_cost: Floats  # each candidate's running cost
    price: Floats  # orders the candidates when a cheaper one is as good
    allowed: Flags
    is_single_action: Flags
    ties_go_to_cheaper: bool = False  # a benefit that has no price must be shown before it is paid for


@dataclass(frozen=True)
class Choice:
    leader: int  # the one to adopt, or else the one that came closest
    adopt: bool
    low: float  # the leader's limits, which allow for its having been picked
    high: float
    eligible: Flags  # those that it was picked from
    rivals: tuple[int, ...]  # those that can't be told from the leader
    as_good: frozenset[int | None]  # the option, and the rivals that could replace it with no other change
    passed_over: int | None = None  # one that earned more, but not enough more to pay for

    @property
    def option(self) -> int | None:
        """The candidate to adopt, or None to keep the baseline."""
        return self.leader if self.adopt else None


def choose(estimates: UpliftEstimates, thresholds: Thresholds) -> Choice:
    """The best candidate by net uplift, or a cheaper one that is as good. It is adopted if its lower limit pays.

    A model must be shown to beat a single action that would itself be adopted, since a worthless model can earn
    as much by taking that action nearly always.
    """
    net, is_single = estimates.totals - thresholds.running_cost, thresholds.is_single_action
    rounding = ROUNDING * np.abs(estimates.totals)
    is_eligible = thresholds.allowed & ~(is_single & (net <= 0))
    is_eligible = is_eligible if is_eligible.any() else ~is_single
    eligible = np.flatnonzero(is_eligible)
    eligible = eligible[np.argsort(-(net + rounding * is_single)[eligible], kind="stable")]
    best = int(eligible[0])
    least_lead, most_lead = _bound_leads(estimates, thresholds, best, eligible)
    contenders = eligible[least_lead <= thresholds.min_effect]
    low, high = estimates.intervals(estimates.simultaneous_tail(contenders))

    close = net[best] - net[eligible] < thresholds.min_effect
    as_good = contenders if thresholds.ties_go_to_cheaper else eligible[close]
    price = thresholds.price
    cheaper = sorted((c for c in as_good if price[c] < price[best]), key=price.__getitem__)
    cheaper = [*contenders[is_single[contenders]], *cheaper]
    pays = thresholds.allowed & (low - thresholds.running_cost > thresholds.min_effect + rounding)
    shown = pays & (is_single | (net > net[is_single & is_eligible].max(initial=-np.inf) + rounding))
    # Where nothing pays, the verdict is about what was asked for.
    closest = best if pays.any() else next(iter(eligible[~is_single[eligible]]), best)
    leader = int(next((c for c in [*cheaper, *contenders] if shown[c]), closest))

    least, most = (
        (least_lead, most_lead) if leader == best else _bound_leads(estimates, thresholds, leader, eligible)
    )
    is_tied = (least <= 0) & (most >= 0)
    is_tied[0] = least_lead[eligible == leader][0] <= 0  # against the best, as its own lead was judged
    rivals = tuple(int(c) for c in eligible[is_tied] if c != leader)
    adopt = bool(shown[leader])
    alike = [c for c in (leader, *rivals) if is_single[c] == is_single[leader]]
    return Choice(
        leader=leader,
        adopt=adopt,
        low=float(low[leader]),
        high=float(high[leader]),
        eligible=is_eligible,
        rivals=rivals,
        as_good=frozenset(alike if adopt else [None]),
        passed_over=best if adopt and leader != best and leader in cheaper else None,
    )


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
    rounding = ROUNDING * abs(estimates.totals[one])
    return low - extra_cost - rounding, high - extra_cost + rounding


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

    @property
    def names(self) -> list[str]:
        return [candidate.name for candidate in self.candidates]

    @cached_property
    def schedule(self) -> Schedule | None:
        return Schedule(self.case.workload) if self.case.workload else None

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
        is_single = np.array([candidate.is_single_action for candidate in self.candidates])
        if not case.effect:
            return Thresholds(
                case.min_worthwhile * self.weight, costs / self.scale, costs, allowed, is_single
            )
        timings = (candidate.timing for candidate in self.candidates)
        seconds = np.array([t.training_seconds + t.predict_seconds if t else 0 for t in timings])
        price = costs if costs.any() else seconds
        return Thresholds(case.min_worthwhile, free, price, allowed, is_single, ties_go_to_cheaper=True)

    @property
    def net_uplift(self) -> Floats:
        return self.estimates.totals - self.thresholds.running_cost

    @property
    def ranking(self) -> list[int]:
        """The candidates that were asked for, by falling net uplift, with those that are ruled out last."""
        order = np.lexsort((-self.net_uplift, ~self.thresholds.allowed))
        return list(order[~self.thresholds.is_single_action[order]].tolist())

    @property
    def leading_model(self) -> int:
        """The leader, unless that is a single action."""
        leader = self.choice.leader
        return self.ranking[0] if self.candidates[leader].is_single_action else leader

    @cached_property
    def choice(self) -> Choice:
        return choose(self.estimates, self.thresholds)

    @property
    def is_settled(self) -> bool:
        """Whether the decision would stand if uplifts moved by a standard error. Repeats move them less."""
        thresholds, errors = self.thresholds, self.estimates.standard_errors
        needed, leader = thresholds.running_cost + thresholds.min_effect, self.choice.leader
        if self.choice.adopt:
            is_rivalled = any(self.candidates[rival].is_single_action for rival in self.choice.rivals)
            return bool(self.choice.low - errors[leader] > needed[leader]) and not is_rivalled
        return bool((self.estimates.intervals()[0] + errors <= needed)[thresholds.allowed].all())

    @cached_property
    def promise(self) -> float:
        """The leader's uplift, corrected for the winner's curse."""
        choice, thresholds = self.choice, self.thresholds
        uplift, net = self.estimates.totals[choice.leader], self.net_uplift
        if not thresholds.allowed[choice.leader]:
            return float(uplift)
        field = choice.eligible & (choice.adopt | (net <= net[choice.leader]))
        running_cost = np.where(field, thresholds.running_cost, np.inf)
        fair = net[field].max() - self.estimates.winners_curse(running_cost)
        return float(np.clip(fair + running_cost[choice.leader], choice.low, uplift))


def _stated_costs(workload: Workload, candidate: Candidate) -> StatedCosts:
    name = find_stated_costs(workload, candidate)
    return workload.candidates[name] if name else StatedCosts()


def find_stated_costs(workload: Workload, candidate: Candidate) -> str | None:
    """Its key under [workload.candidates]. A single action is free."""
    if candidate.is_single_action:
        return None
    return find(candidate.name, workload.candidates) or find(candidate.model, workload.candidates)
