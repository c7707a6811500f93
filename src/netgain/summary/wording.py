"""Each verdict in words: which situation it is, and the terminal's and the memo's sentences for each.

The terminal speaks to an analyst, and the memo to a reader who knows no machine learning.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from netgain.formatting import count, figure, money, percent, precise, series, span
from netgain.summary import schema
from netgain.summary.lookup import find_single_action, list_contenders
from netgain.summary.phrases import Scale, format_interval, half_width, humanise, quote


class Wording(NamedTuple):
    terminal: str
    memo: str


# A comparison of candidates

Situation = schema.Reason | Literal["may-not-pay", "level", "identical"]

VERDICTS: dict[Situation, Wording] = {
    "shown": Wording("Adopt {leader}: it {earns}.{rivals}", "It {beats}."),
    "unproven": Wording(
        "{keep} for now: {leader} {earns}, so its lead is unproven.{settle}",
        "{best} {earns}, but that could be luck.{settle}",
    ),
    "may-not-pay": Wording(
        "{keep} for now: {leader} {earns}, so its lead over the {needed} that it must earn to be worthwhile "
        "is unproven.{settle}",
        "{best} {earns}. That is more than luck, but it may not be enough to be worthwhile.{settle}",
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
        return "identical" if low == verdict["uplift_high"] == 0 else "level"
    return reason


@dataclass(frozen=True)
class VerdictFacts:
    """What the terminal's sentence gives beyond the verdict's own figures. Amounts are for the judged rows."""

    single_action: str | None  # if the leader is one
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
        leader=verdict["leader"] if action is None else f"{action!r} in every row",
        earns=_word_uplift(verdict, facts),
        rivals=("" if action is None else " It needs no model.") + _word_rivals(verdict, facts.passed_over),
        needed=facts.scale.money(facts.running_cost + facts.min_effect),
        min_effect=facts.scale.money(facts.min_effect),
        price=facts.price,
        objection=facts.objection,
        settle=f" About {count(more_rows, 'more row')} would settle it." if more_rows else "",
    )
    if trial := verdict.get("trial"):
        text += f" {word_trial(trial, facts.scale.unit).terminal}"
    lead = verdict.get("lead")
    return (
        f"{text} {word_lead(lead, facts.scale, facts.has_costs, str, is_money=facts.baseline is not None)}"
        if lead
        else text
    )


def word_trial(trial: schema.Trial, unit: str) -> Wording:
    share, cost = percent(trial["share"]), money(trial["cost"], unit, trial["cost"] or None)
    return Wording(
        f"The table can't show what other actions would earn. To find out, decide with --explore {trial['share']:g} "
        f"until {count(trial['rows'], 'row')} have had one, at an expected cost of {cost}.",
        f"The records can't show what other choices would have earned. A trial would: choose differently at random "
        f"in {share} of the decisions in doubt, until there are {trial['rows']:,}. That should cost about {cost}.",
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
    verdict, scale, today = summary["verdict"], Scale.from_summary(summary), summary["today"]
    uplift, more_rows, baseline_gain = verdict["uplift"], verdict["more_rows"], summary["baseline"]["gain"]
    if summary["kind"] == "effect":
        size = percent(abs(uplift / baseline_gain)) if baseline_gain else scale.number(abs(uplift))
        side = "better" if uplift >= 0 else "worse"
        earns = beats = f"does about {size} {side} than guessing, on the agreed measure"
    else:
        amount = f"earns about {scale.money(abs(uplift))} {'more' if uplift >= 0 else 'less'}"
        earns = f"{amount} {scale.when}"
        beats = f"{earns} than {today}" if summary["lifetime"] else f"{amount} than {today}, {scale.when}"
    luck = ", which could be luck" if uplift > 0 else ""
    settle = f" About {count(more_rows, 'more decision')} would settle it." if more_rows else ""
    sentence = VERDICTS[classify_verdict(verdict)].memo
    text = sentence.format(best=word_alternative(summary), earns=earns, beats=beats, luck=luck, settle=settle)
    return f"{text} {word_trial(trial, summary['unit']).memo}" if (trial := verdict.get("trial")) else text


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
    "No single assumption overturns it, over the values tried.",
)


def rank_flips(sensitivity: schema.Sensitivity) -> list[tuple[schema.VariedFigure, schema.Flip]]:
    """Where the verdict changes, nearest risks first. A swap between tied candidates is no news."""

    def distance(varied: schema.VariedFigure, flip: schema.Flip) -> tuple[bool, float]:
        at, value = flip["at"], varied["value"]
        return not flip["in_range"], abs(at - value) / (abs(at) + abs(value))

    flips = [(f, flip) for f in sensitivity["figures"] for flip in f["flips"] if not flip["among_ties"]]
    return sorted(flips, key=lambda pair: distance(*pair))


def word_flips(summary: schema.ComparisonSummary) -> list[Wording]:
    flips = rank_flips(summary["sensitivity"]) if summary["sensitivity"] else []
    return [_word_flip(varied, flip, summary) for varied, flip in flips]


def _word_flip(varied: schema.VariedFigure, flip: schema.Flip, summary: schema.ComparisonSummary) -> Wording:
    choice, decision = flip["choice"], summary["verdict"]["decision"]
    then = {  # by the decision now, and the decision past the flip
        ("adopt", "adopt"): Wording(f"adopt {choice}", f"adopt {quote(choice)} instead"),
        ("adopt", "keep"): Wording(f"keep to {choice}", "make no change"),
        ("keep", "adopt"): Wording(f"adopt {choice}", f"adopt {quote(choice)}"),
        ("keep", "keep"): Wording(f"keep to {choice}", f"keep to {quote(choice)}"),
    }[decision, flip["decision"]]
    if flip["decision"] == "adopt" and (action := find_single_action(summary, choice)):
        then = Wording(f"adopt {action!r} in every row", f"choose {quote(action)} every time")
    name, value, past = varied["name"], figure(varied["value"]), f"{flip['direction']} {figure(flip['at'])}"
    inside = " That is within its stated range." if flip["in_range"] else ""
    return Wording(
        f"If {name} is {past} (it is taken to be {value}), {then.terminal}.{inside}",
        f"If {quote(humanise(name))} is {past} (assumed: {value}), {then.memo}.{inside}",
    )


def word_chance_right(chance: float) -> Wording:
    trials = "every trial" if chance == 1 else f"{min(chance, 0.99):.0%} of trials"
    return Wording(
        f"With all of the stated ranges varied at once, the verdict holds in {chance:.0%} of draws.",
        f"With the assumptions varied together over their ranges, it holds in {trials}.",
    )


# A monitor

# Checks that call for watching.
DOUBTS = ("converts-fewer", "behind-baseline", "no-outcomes", "flat-forecasts", "unusual-feature")
SIGNS: dict[schema.Sign, str] = {
    "money": "it earns less than it expects to",
    "forecast": "outcomes no longer bear out its forecasts",
    "ranking": "it tells rows apart much less well than it did",
}


def word_monitor(findings: schema.MonitorFindings) -> tuple[schema.MonitorDecision, Wording]:
    """The decision, and why. The terminal's sentence follows the name of the decision, so it starts small."""
    if retraining := findings["retraining"]:
        return "watch" if retraining["pays"] is False else "retrain", _word_decline(retraining, findings)
    if alarmed := [str(period["period"]) for period in findings["periods"] if period["alarm"]]:
        return "watch", Wording(
            f"the model fell short in {series(alarmed)}, and has recovered since.",
            f"Its decisions fell short in {series(alarmed)}, and have recovered since.",
        )
    if doubts := [check for check in findings["checks"] if check["code"] in DOUBTS]:
        codes, first = {check["code"] for check in doubts}, doubts[0]["cause"]
        memo = "Its latest decisions give cause for doubt."
        if "no-outcomes" in codes:
            memo = "No outcome is in yet, so every figure is a forecast."
        elif "converts-fewer" in codes:
            memo = "It still picks well, but the action does less than was assumed."
        elif "behind-baseline" in codes:
            memo = "It has earned less than the practice that it replaced would have."
        return "watch", Wording(first[0].lower() + first[1:], memo)
    return "on-track", Wording(
        "there is no clear sign that the model has got worse.",
        "There is no clear sign that its decisions have got worse.",
    )


def _word_decline(retraining: schema.Retraining, findings: schema.MonitorFindings) -> Wording:
    unit, by, since = findings["unit"], findings["by"], retraining["since"]
    lost = money(retraining["lost"], unit, retraining["lost"])
    worse = f"the model has got worse, as {series([SIGNS[sign] for sign in retraining['signs']])}."
    if retraining["is_shortfall"]:
        return Wording(
            f"{worse} From {since} on, it has gained about {lost} less than it expected.",
            f"From {by} {since} on, its decisions have earned about {lost} less than it expected.",
        )
    terminal = f"{worse} That has cost about {lost} from {since} on."
    memo = f"Its decisions have got worse, which has cost about {lost} from {by} {since} on."
    if retraining["payback_days"] is None or retraining["cost"] is None:
        most = money(retraining["loss_a_period"], unit, retraining["loss_a_period"])
        return Wording(f"{terminal} Retraining pays within a period if it costs less than {most}.", memo)
    cost, wait = money(retraining["cost"], unit), span(retraining["payback_days"])
    if retraining["pays"]:
        return Wording(
            f"{terminal} Retraining costs {cost} of computer time, and pays for itself within {wait}.",
            f"{memo} A rebuild pays for itself within {wait}.",
        )
    return Wording(
        f"{terminal} But retraining costs {cost} and needs {wait} to pay, which is longer than a model is kept.",
        f"{memo} But a rebuild needs {wait} to pay.",
    )


def word_earnings(findings: schema.MonitorFindings) -> str:
    """What was earned against the promise, for the terminal. The memo has these figures as tiles."""
    total, promise, unit = findings["total"], findings["promise"], findings["unit"]
    uplift, pending = total["uplift"], total["pending_rows"]
    settled, sentences = count(total["rows"] - pending, "row"), []
    if uplift is not None:
        low, high = total["uplift_low"], total["uplift_high"]
        limits = f" (95% interval {interval})" if (interval := format_interval(low, high)) else ""
        amount = f"{money(abs(uplift), unit, half_width(low, high))} {'more' if uplift >= 0 else 'less'}"
        sentences.append(f"On {settled} it earned {amount} than the baseline, {promise['baseline']}{limits}.")
    if pending:
        to_come = money(total["pending_uplift"], unit, total["pending_uplift"] / 10)
        sentences.append(f"On {count(pending, 'pending row')} it expects an uplift of {to_come}.")
    if (promise["uplift_low"] or 0) <= 0:
        return " ".join([*sentences, "It promised no gain."])
    due = total["promised_uplift"] + total["volume_effect"]
    return " ".join([*sentences, f"The promise for this many rows was {money(due, unit, due / 10)}."])


# A table of options, which has one wording for both readers


def word_costs(options: list[schema.Option], pairs: list[schema.BreakEven]) -> schema.CostsVerdict:
    """Choose the lowest cost per unit of effect; where that has no meaning, the cheapest that nothing dominates."""
    efficient = [option for option in options if not option["dominated"]]
    if rated := [(option["ratio"], option) for option in efficient if option["ratio"] is not None]:
        ratio, best = min(rated, key=lambda pair: (pair[0], -pair[1]["effect"]))
        text = f"{best['name']} is the best value, at {precise(ratio)} for each unit of effect"
    else:
        best = min(efficient, key=lambda option: option["cost"])
        text = f"{best['name']} is the cheapest sound option, at {precise(best['cost'])}"
    step = next((option for option in efficient if option["incremental_to"] == best["name"]), None)
    if step and (price := step["incremental_ratio"]) is not None:
        text += f"; the next step up, {step['name']}, costs {precise(price)} for each unit gained."
    else:
        text += "; no option has a better effect."
    if pairs and any(option["per_run"] for option in options):
        against_best = [pair for pair in pairs if pair["incumbent"] == best["name"]]
        text += " " + _word_break_even(against_best, bool(rated))
    return {"choice": best["name"], "text": text}


def _word_break_even(pairs: list[schema.BreakEven], per_effect: bool) -> str:
    """A sentence on the first challenger to break even, by the measure that chose the incumbent."""
    measure = " for each unit of effect" if per_effect else ""
    crossings = {p["challenger"]: schema.get_crossing_per_effect(p) if per_effect else p for p in pairs}
    runs = {name: crossing["run"] for name, crossing in crossings.items() if crossing["run"]}
    if not runs:
        return f"No other option becomes cheaper{measure} with more runs."
    first = min(runs, key=runs.__getitem__)
    crossing = crossings[first]
    day, days, in_time = crossing["date"], crossing["days"], crossing["before_retraining"]
    when = f", on {day}" if day else f", on day {math.ceil(days):,}" if days else ""
    lifetime = {None: "", True: ", within its lifetime", False: ", too late for its lifetime"}[in_time]
    return f"{first} breaks even with it{measure} at run {runs[first]:,}{when}{lifetime}."
