"""The verdict, in figures and in plain words."""

import math
from dataclasses import dataclass

from netgain.evaluation.selection import Selection, rows_to_settle
from netgain.formatting import count, money, number, percent, series


@dataclass(frozen=True)
class Verdict:
    decision: str  # "adopt" or "keep"
    choice: str  # the candidate to adopt, or else the baseline
    tied_with: list[str]  # the candidates that can't be told from the choice
    text: str
    reason: str  # "shown", "unproven", "too-small", "too-costly", "no-better", "no-difference" or "ruled-out"
    leader: str  # the choice, or else the candidate that came closest
    uplift: float  # the leader's, less the luck of having been picked
    uplift_low: float
    uplift_high: float
    more_rows: int | None  # about how many would settle an unproven lead

    def __str__(self) -> str:
        return self.text


def verdict(selection: Selection, indifferent: bool = False) -> Verdict:
    choice, thresholds = selection.choice, selection.thresholds
    names, cost = selection.names, float(thresholds.running_cost[choice.leader])
    measured = float(selection.estimates.totals[choice.leader])
    reason = _reason(selection, measured, cost, indifferent)
    more = None
    if reason == "unproven":
        more = rows_to_settle(selection.rows, measured - cost - thresholds.min_effect, measured - choice.low)
    if choice.adopt:
        tied = [names[rival] for rival in choice.rivals]
    else:
        low, high = selection.estimates.intervals()
        low[choice.leader] = choice.low
        tied = [
            n for n, a, b, c in zip(names, low, high, thresholds.running_cost, strict=True) if a <= c <= b
        ]
    return Verdict(
        decision="adopt" if choice.adopt else "keep",
        choice=names[choice.leader] if choice.adopt else selection.baseline_name,
        tied_with=tied,
        text=_text(selection, reason, tied, more),
        reason=reason,
        leader=names[choice.leader],
        uplift=selection.promise,
        uplift_low=choice.low,
        uplift_high=choice.high,
        more_rows=more,
    )


def baseline_phrase(selection: Selection) -> str:
    name = selection.baseline_name
    if selection.case.baseline is not None:
        return f"today's practice ({name})"
    return f"the best single action ({name})" if name in selection.case.actions else f"the {name}"


def _reason(selection: Selection, measured: float, cost: float, indifferent: bool) -> str:
    choice, thresholds = selection.choice, selection.thresholds
    if choice.adopt:
        return "shown"
    if indifferent:
        return "no-difference"
    if not thresholds.allowed.any():
        return "ruled-out"
    if measured - cost > thresholds.min_effect:
        return "unproven"
    if choice.low <= 0:
        return "no-better"
    return "too-costly" if measured <= cost else "too-small"


def _text(selection: Selection, reason: str, tied: list[str], more: int | None) -> str:
    case, choice = selection.case, selection.choice
    leader, today = selection.names[choice.leader], baseline_phrase(selection)
    schedule = None if case.effect else selection.schedule
    scale = schedule.rows_a_year / selection.weight if schedule else 1.0
    low, high = choice.low * scale, choice.high * scale
    within = (high - low) / 2
    unit = f"in {case.effect}" if case.effect else case.unit
    likely = (
        f"likely {number(low, within)} to {number(high, within)}"
        if math.isfinite(within)
        else "too few rows for a range"
    )
    when = "a year" if schedule else f"on these {count(selection.rows, 'row')}"
    amount = money(abs(selection.promise) * scale, unit, within)
    if case.effect:
        earns = (
            f"is about {amount} {'better' if selection.promise >= 0 else 'worse'} than no model ({likely})"
        )
    else:
        lift = selection.promise / selection.baseline_gain if selection.baseline_gain > 0 else None
        share = f"{percent(lift)} more; " if lift and lift > 0 else ""
        more_or_less = "more" if selection.promise >= 0 else "less"
        than = f" than {today}" if choice.adopt else ""  # a verdict to keep has just named it
        earns = f"earns about {amount} {more_or_less}{than} {when} ({share}{likely})"
    keep = "Keep what you have" if case.effect else f"Keep to {today}"
    min_effect = money(selection.thresholds.min_effect * scale, unit, within)
    cost = money(selection.thresholds.price[choice.leader], case.unit)

    if reason == "shown":
        sentences = [f"Adopt {leader}: it {earns}."]
        if choice.passed_over is not None:
            dearer = selection.names[choice.passed_over]
            unclear = choice.passed_over in choice.rivals
            lead = (
                "can't be told from chance" if unclear else "is statistically clear but too small to matter"
            )
            sentences.append(f"The lead of {dearer} {lead}, and {leader} costs less to run.")
            tied = [name for name in tied if name != dearer]
        return " ".join(sentences + ([f"These rows can't tell it from {series(tied)}."] if tied else []))
    if reason == "no-difference":
        return f"{keep}: every action earns the same in every row, so the decision makes no difference."
    if reason == "ruled-out":
        return f"{keep}: every candidate is ruled out. For {leader}, {selection.objections[choice.leader]}."
    if reason == "unproven":
        settle = f" About {count(more, 'more row')} would settle it." if more else ""
        needed = (selection.thresholds.running_cost[choice.leader] + selection.thresholds.min_effect) * scale
        against = (
            f" over the {money(needed, unit, within)} that it must earn to be worthwhile" if low > 0 else ""
        )
        return f"{keep} for now: {leader} {earns}, so its lead{against} is unproven.{settle}"
    if reason == "too-small":
        return f"{keep}: {leader} {earns}. That is real but too small to matter: the bar is {min_effect}."
    if reason == "too-costly":
        return f"{keep}: {leader} {earns}, which is real but doesn't repay the {cost} that it costs over its life."
    if choice.low == choice.high == 0:
        return f"{keep}: no candidate does better. The best, {leader}, does exactly as well."
    return f"{keep}: no candidate is shown to do better. The best, {leader}, {earns}."
