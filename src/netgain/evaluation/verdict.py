"""The verdict on a selection: whether to adopt its leader, and why."""

from dataclasses import asdict, dataclass, replace
from itertools import compress
from typing import cast

import numpy as np

from netgain.decide.problems import problem_of
from netgain.evaluation.selection import Selection, rows_to_settle
from netgain.formatting import count, money
from netgain.summary import schema
from netgain.summary.phrases import Scale, half_width
from netgain.summary.wording import VerdictFacts, word_single_action, word_verdict_for_terminal


@dataclass(frozen=True)
class Trial:
    """The exploration that would settle what the table can't show."""

    share: float  # for `decide --explore`
    rows: int  # that have to get the other action
    cost: float  # the gain that it is expected to give up


@dataclass(frozen=True)
class Verdict:
    """Whether to adopt a candidate or keep the baseline. Amounts are for the judged rows."""

    decision: schema.Decision
    choice: str  # the candidate to adopt, or else the baseline
    tied_with: list[str]  # the candidates that can't be told from the choice
    text: str
    reason: schema.Reason
    leader: str  # the choice, or else the candidate that came closest
    uplift: float  # the leader's, less the luck of having been picked
    uplift_low: float
    uplift_high: float
    more_rows: int | None  # about how many would settle an unproven lead
    lead: schema.Difference | None  # of the better of just two candidates over the other, after running costs
    trial: Trial | None = None

    def __str__(self) -> str:
        return self.text

    def to_dict(self) -> schema.Verdict:
        return cast(schema.Verdict, asdict(self))


def reach_verdict(selection: Selection, indifferent: bool = False, trial: Trial | None = None) -> Verdict:
    """From totals alone. `indifferent` says that every action earns the same in every row."""
    choice, thresholds = selection.choice, selection.thresholds
    names, cost = selection.names, float(thresholds.running_cost[choice.leader])
    measured = float(selection.estimates.totals[choice.leader])
    reason = _find_reason(selection, measured, cost, indifferent)
    more = None
    if reason == "unproven":
        more = rows_to_settle(selection.rows, measured - cost - thresholds.min_effect, measured - choice.low)
    if choice.adopt:
        tied = [names[rival] for rival in choice.rivals]
    else:
        low, high = selection.estimates.intervals()
        low[choice.leader] = choice.low
        is_tied = (low <= thresholds.running_cost) & (thresholds.running_cost <= high)
        tied = list(compress(names, is_tied & (choice.eligible | ~thresholds.is_single_action)))
    verdict = Verdict(
        decision="adopt" if choice.adopt else "keep",
        choice=names[choice.leader] if choice.adopt else selection.baseline_name,
        tied_with=tied,
        text="",
        reason=reason,
        leader=names[choice.leader],
        uplift=selection.promise,
        uplift_low=choice.low,
        uplift_high=choice.high,
        more_rows=more,
        lead=_measure_lead(selection),
        trial=trial,
    )
    return replace(verdict, text=word_verdict_for_terminal(verdict.to_dict(), _gather_facts(selection)))


def describe_baseline(selection: Selection) -> str:
    """The baseline as a sentence names it, such as "today's practice (approve)"."""
    name = selection.baseline_name
    if selection.case.baseline is not None:
        return f"today's practice ({name})"
    return f"the best single action ({name})" if name in selection.case.actions else f"the {name}"


def _measure_lead(selection: Selection) -> schema.Difference | None:
    if len(pair := selection.ranking) != 2 or not selection.thresholds.allowed[pair].all():
        return None
    (first, second), costs = pair, selection.thresholds.running_cost
    paired = selection.estimates.differences(np.array([first]), np.array([second]))
    total, low, high = (
        float(each[0] - costs[first] + costs[second]) for each in (paired.totals, *paired.intervals())
    )
    names = selection.names
    return {"first": names[first], "second": names[second], "difference": total, "low": low, "high": high}


def _find_reason(selection: Selection, measured: float, cost: float, indifferent: bool) -> schema.Reason:
    choice, thresholds = selection.choice, selection.thresholds
    if choice.adopt:
        return "shown"
    if indifferent:
        return "no-difference"
    if not thresholds.allowed[choice.leader]:
        return "ruled-out"
    if (
        measured - cost > thresholds.min_effect and selection.promise > 0
    ):  # or its lead is only the luck of the pick
        return "unproven"
    if choice.low <= 0:
        return "no-better"
    return "too-costly" if measured <= cost else "too-small"


def _gather_facts(selection: Selection) -> VerdictFacts:
    case, choice, thresholds = selection.case, selection.choice, selection.thresholds
    unit = f"in {case.effect}" if case.effect else case.unit
    scale = Scale(unit, f"on these {count(selection.rows, 'row')}", half_width(choice.low, choice.high))
    if selection.schedule and not case.effect:
        scale = scale.annualise(selection.schedule.rows_a_year, selection.weight)
    action = selection.candidates[choice.leader].action
    return VerdictFacts(
        single_action=None
        if action is None
        else word_single_action(problem_of(case).single_actions[action], bool(case.quantity)),
        scale=scale,
        baseline=None if case.effect else describe_baseline(selection),
        baseline_gain=selection.baseline_gain,
        min_effect=thresholds.min_effect,
        running_cost=thresholds.running_cost[choice.leader],
        price=money(thresholds.price[choice.leader], case.unit),
        has_costs=bool(thresholds.running_cost.any()),
        objection=selection.objections[choice.leader],
        passed_over=None if choice.passed_over is None else selection.names[choice.passed_over],
    )
