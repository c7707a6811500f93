"""Each verdict in words: which situation it is, and the terminal's and the memo's sentences for each.

The terminal speaks to an analyst, and the memo to a reader who knows no machine learning.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from netgain.formatting import count, figure, money, percent, series
from netgain.summary import schema
from netgain.summary.action import word_baseline, word_choice
from netgain.summary.lookup import find_single_action, list_contenders
from netgain.summary.phrases import Scale, format_price, half_width, humanise, quote


class Wording(NamedTuple):
    terminal: str
    memo: str


# A comparison of candidates

Situation = schema.Reason | Literal["may-not-pay", "level", "identical", "untried"]

VERDICTS: dict[Situation, Wording] = {
    "shown": Wording("Adopt {leader}: it {earns}.{rivals}", "It {beats}."),
    "unproven": Wording(
        "{keep} for now: {leader} {earns}, so its lead is unproven.{settle}",
        "{best} {earns}, but that could be luck.",
    ),
    "may-not-pay": Wording(
        "{keep} for now: {leader} {earns}, so its lead over the {needed} that it must earn to be worthwhile "
        "is unproven.{settle}",
        "{best} {earns}. That is more than luck, but it may not be enough to be worthwhile.",
    ),
    "too-small": Wording(
        "{keep}: {leader} {earns}. That is real but too small to matter: the bar is {min_effect}.",
        "{best} {earns}. That is real, but too small to matter.",
    ),
    "too-costly": Wording(
        "{keep}: {leader} {earns}, which is real but doesn't repay the {price} that it costs over its life.",
        "{best} {earns}. That is real, but it doesn't repay what it costs.",
    ),
    "no-better": Wording(
        "{keep}: no candidate is shown to do better. The best, {leader}, {earns}.",
        "Nothing tried is shown to do better. {best} {earns}{luck}.",
    ),
    "level": Wording(
        "{keep}: no candidate is shown to do better. The best, {leader}, {earns}.",
        "Nothing tried is shown to do better. {best} does exactly as well.",
    ),
    "identical": Wording(
        "{keep}: no candidate does better. The best, {leader}, does exactly as well.",
        "Nothing tried is shown to do better. {best} does exactly as well.",
    ),
    "untried": Wording(
        "{keep} for now: no other action was tried at random, so no change can be valued.",
        "The records can't show what another action would have earned, since none was tried at random.",
    ),
    "no-difference": Wording(
        "{keep}: every action earns the same in every row, so the decision makes no difference.",
        "Every action earns the same, so the decision makes no difference.",
    ),
    "ruled-out": Wording(
        "{keep}: every candidate is ruled out. For {leader}, {objection}.",
        "Every alternative breaks a stated limit.",
    ),
}


def classify_verdict(verdict: schema.Verdict) -> Situation:
    """Its reason, split further by its figures. It reads only keys that every stored summary has."""
    reason, low = verdict["reason"], verdict["uplift_low"]
    if reason == "unproven" and low is not None and low > 0:
        return "may-not-pay"  # surely ahead, but perhaps by less than its cost and `min_worthwhile`
    if reason == "no-better" and verdict["uplift"] == 0:
        if verdict.get("trial"):
            return "untried"
        return "identical" if low == verdict["uplift_high"] == 0 else "level"
    return reason


@dataclass(frozen=True)
class VerdictFacts:
    """What the terminal's sentence gives beyond the verdict's own figures. Amounts are for the judged rows."""

    single_action: str | None  # as a phrase, if the leader is one
    scale: Scale
    baseline: str | None  # as a phrase; None where an effect stands in for money
    baseline_gain: float
    min_effect: float
    running_cost: float
    price: str  # of the leader, over its life
    has_costs: bool  # any candidate has a running cost
    objection: str | None  # why the leader is ruled out
    passed_over: str | None  # a dearer candidate that earned more, but not enough more


def word_verdict_for_terminal(verdict: schema.Verdict, facts: VerdictFacts) -> str:
    more_rows, action = verdict["more_rows"], facts.single_action
    text = VERDICTS[classify_verdict(verdict)].terminal.format(
        keep=word_keep(facts.baseline),
        leader=action or verdict["leader"],
        earns=_word_uplift(verdict, facts),
        rivals=("" if action is None else " It needs no model.") + _word_rivals(verdict, facts.passed_over),
        needed=facts.scale.money(facts.running_cost + facts.min_effect),
        min_effect=facts.scale.money(facts.min_effect),
        price=facts.price,
        objection=facts.objection,
        settle=f" About {count(more_rows, 'more row')} would settle it." if more_rows else "",
    )
    if trial := verdict.get("trial"):
        text += f" {word_trial(trial, facts.scale.unit)}"
    lead = verdict.get("lead")
    return (
        f"{text} {word_lead(lead, facts.scale, facts.has_costs, str, is_money=facts.baseline is not None)}"
        if lead
        else text
    )


def word_trial(trial: schema.Trial, unit: str) -> str:
    cost = money(trial["cost"], unit, trial["cost"] or None)
    return (
        f"The table can't show what other actions would earn. To find out, decide with --explore {trial['share']:g} "
        f"until at least {count(trial['rows'], 'row')} have had one, at an expected cost of {cost}."
    )


def word_lead(
    lead: schema.Difference, scale: Scale, has_costs: bool, name: Callable[[str], str], *, is_money: bool
) -> str:
    """Which of two candidates is the better, and by how much."""
    first, second, low, high = name(lead["first"]), name(lead["second"]), lead["low"], lead["high"]
    if lead["difference"] == 0:
        return f"Of the two candidates, {first} and {second} do exactly as well."
    scale = replace(scale, margin=half_width(low, high))
    likely = (
        ""
        if low is None or high is None or scale.margin is None
        else f" (likely {scale.number(low)} to {scale.number(high)})"
    )
    amount = (
        f"earns about {scale.money(lead['difference'])} more"
        if is_money
        else f"is about {scale.number(lead['difference'])} better"
    )
    when = f" {scale.when}" * (is_money and scale.factor != 1) + ", after costs" * has_costs
    return f"Of the two candidates, {first} {amount} than {second}{when}{likely}."


def word_verdict_for_memo(summary: schema.ComparisonSummary) -> str:
    verdict, scale, today = summary["verdict"], Scale.from_summary(summary), word_baseline(summary)
    uplift, baseline_gain = verdict["uplift"], summary["baseline"]["gain"]
    if summary["kind"] == "effect":
        sign, measure = -1 if summary["effect"]["lower_is_better"] else 1, humanise(summary["effect"]["name"])
        own, guess = (scale.number(sign * (baseline_gain + lead)) for lead in (uplift, 0))
        better = "lower" if sign < 0 else "higher"
        earns = beats = f"scores {own} in {measure} ({better} is better), where guessing scores {guess}"
    else:
        amount = f"earns about {scale.money(abs(uplift))} {'more' if uplift >= 0 else 'less'}"
        earns = f"{amount} {scale.when}"
        beats = f"{earns} than {today}"
    luck = ", which could be luck" if uplift > 0 else ""
    sentence = VERDICTS[classify_verdict(verdict)].memo
    return sentence.format(best=word_alternative(summary), earns=earns, beats=beats, luck=luck)


def word_single_action(action: str, is_quantity: bool) -> str:
    return f"the {action}" if is_quantity else f"{action!r} in every row"


def word_keep(baseline: str | None) -> str:
    return "Keep what you have" if baseline is None else f"Keep to {baseline}"


def word_alternative(summary: schema.ComparisonSummary) -> str:
    return "The best alternative" if len(list_contenders(summary)) > 1 else "The alternative"


def _word_uplift(verdict: schema.Verdict, facts: VerdictFacts) -> str:
    uplift, low, high, scale = verdict["uplift"], verdict["uplift_low"], verdict["uplift_high"], facts.scale
    likely = "too few rows for a range"
    if low is not None and high is not None and scale.margin is not None:
        likely = f"likely {scale.number(low)} to {scale.number(high)}"
    amount = scale.money(abs(uplift))
    if facts.baseline is None:
        return f"is about {amount} {'better' if uplift >= 0 else 'worse'} than no model ({likely})"
    share = f"{percent(uplift / facts.baseline_gain)} more; " if min(uplift, facts.baseline_gain) > 0 else ""
    than = f" than {facts.baseline}" if verdict["decision"] == "adopt" else ""  # "keep" has just named it
    return f"earns about {amount} {'more' if uplift >= 0 else 'less'}{than} {scale.when} ({share}{likely})"


def _word_rivals(verdict: schema.Verdict, passed_over: str | None) -> str:
    text, tied = "", verdict["tied_with"]
    if passed_over is not None:
        lead = "is statistically clear but too small to matter"
        if passed_over in tied:
            lead = "can't be told from chance"
        text += f" The lead of {passed_over} {lead}, and {verdict['leader']} costs less to run."
    if others := [name for name in tied if name != passed_over]:
        text += f" These rows can't tell it from {series(others)}."
    return text


# What would change the answer

NO_FLIP = Wording(
    "No single figure overturns the verdict, over the values tried.",
    "No single assumption does, from a tenth to ten times its value.",
)


FARTHEST = 0.9  # as a relative distance, about 20 times; an older policy holds thresholds beyond that


def rank_flips(sensitivity: schema.Sensitivity) -> list[tuple[schema.VariedFigure, schema.Flip]]:
    """Where the verdict changes, nearest risks first. A swap between tied candidates is no news."""

    def distance(varied: schema.VariedFigure, flip: schema.Flip) -> tuple[bool, float]:
        at, value = flip["at"], varied["value"]
        return not flip["in_range"], abs(at - value) / (abs(at) + abs(value))

    flips = [(f, flip) for f in sensitivity["figures"] for flip in f["flips"] if not flip["among_ties"]]
    flips = [pair for pair in flips if distance(*pair) < (True, FARTHEST) or not pair[0]["value"]]
    return sorted(flips, key=lambda pair: distance(*pair))


def word_flips(summary: schema.ComparisonSummary) -> list[Wording]:
    flips = rank_flips(summary["sensitivity"]) if summary["sensitivity"] else []
    return [_word_flip(varied, flip, summary) for varied, flip in flips]


def _word_flip(varied: schema.VariedFigure, flip: schema.Flip, summary: schema.ComparisonSummary) -> Wording:
    choice, decision = flip["choice"], flip["decision"]
    then = Wording(
        f"{'adopt' if decision == 'adopt' else 'keep to'} {choice}", word_choice(summary, decision, choice)
    )
    if decision == "adopt" and (action := find_single_action(summary, choice)):
        then = then._replace(terminal=f"adopt {word_single_action(action, 'quantity' in summary['case'])}")
    name, value, past = varied["name"], figure(varied["value"]), f"{flip['direction']} {figure(flip['at'])}"
    inside = " That is within its stated range." if flip["in_range"] else ""
    return Wording(
        f"If {name} is {past} (it is taken to be {value}), {then.terminal}.{inside}",
        f"If {quote(humanise(name))} is {past} (assumed: {value}), {then.memo}.{inside}",
    )


def word_chance_right(chance: float) -> Wording:
    trials = "every time" if chance == 1 else f"{min(chance, 0.99):.0%} of the time"
    return Wording(
        f"With all stated ranges varied at once, the verdict holds in {chance:.0%} of draws.",
        f"With all assumptions drawn at random from their ranges, the answer held {trials}.",
    )


# A table of options, which has one wording for both readers


def word_costs(
    options: list[schema.Option], pairs: list[schema.BreakEven], measure: str, unit: str
) -> schema.CostsVerdict:
    """Choose the lowest cost per unit of effect; where that has no meaning, the cheapest that nothing dominates."""
    efficient, each_unit = (
        [option for option in options if not option["dominated"]],
        f"for each unit of {measure}",
    )
    if rated := [(option["ratio"], option) for option in efficient if option["ratio"] is not None]:
        ratio, best = min(rated, key=lambda pair: (pair[0], -pair[1]["effect"]))
        text = f"{best['name']} is the best value, at {format_price(ratio, unit)} {each_unit}"
    else:
        best = min(efficient, key=lambda option: option["cost"])
        text = f"{best['name']} is the cheapest sound option, at {format_price(best['cost'], unit)}"
    step = next((option for option in efficient if option["incremental_to"] == best["name"]), None)
    if step and (price := step["incremental_ratio"]) is not None:
        text += f"; the next step up, {step['name']}, costs {format_price(price, unit)} for each unit gained."
    else:
        text += f"; no option has a better {measure}."
    if pairs and any(option["per_run"] for option in options):
        text += " " + word_break_even(best, pairs, measure, str)
    return {"choice": best["name"], "text": text}


def list_crossings(
    incumbent: schema.Option, pairs: list[schema.BreakEven]
) -> list[tuple[str, schema.Crossing]]:
    """Each challenger's break-even, soonest first, by the measure that chose the incumbent."""
    is_rated = incumbent["ratio"] is not None
    found = [
        (pair["challenger"], schema.get_crossing_per_effect(pair) if is_rated else pair)
        for pair in pairs
        if pair["incumbent"] == incumbent["name"] and (pair["has_per_effect"] or not is_rated)
    ]
    return sorted(found, key=lambda each: each[1]["run"] or math.inf)


def word_break_even(
    incumbent: schema.Option, pairs: list[schema.BreakEven], measure: str, name: Callable[[str], str]
) -> str:
    cost = "in total cost" if incumbent["ratio"] is None else f"in cost for each unit of {measure}"
    first, crossing = next(iter(list_crossings(incumbent, pairs)), ("", None))
    if not (crossing and crossing["run"]):
        return (
            f"No other option catches up with {name(incumbent['name'])} {cost}, however many runs there are."
        )
    day, days, in_time = crossing["date"], crossing["days"], crossing["before_retraining"]
    when = f", on {day}" if day else f", on day {math.ceil(days):,}" if days else ""
    lifetime = {None: "", True: ", within its lifetime", False: ", too late for its lifetime"}[in_time]
    pair = f"{name(first)} breaks even with {name(incumbent['name'])}"
    return f"{pair} {cost} at run {crossing['run']:,}{when}{lifetime}."
