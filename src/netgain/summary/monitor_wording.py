"""A monitor in words, starting with the present: whether the policy pays now, and what to do."""

from itertools import groupby
from typing import NamedTuple

from netgain.formatting import count, count_decimals, money, series, span
from netgain.summary import schema
from netgain.summary.phrases import format_interval, half_width

DOUBTS = ("no-outcomes", "flat-forecasts", "unusual-feature")  # checks that call for watching
SIGNS: dict[schema.Sign, str] = {
    "money": "it earns less than it expects to",
    "forecast": "outcomes no longer bear out its forecasts",
    "ranking": "it tells rows apart much less well than it did",
}


class Balance(NamedTuple):
    """Result and promise on the same rows, rounded alike so that their gap is their difference as shown."""

    earned: float
    promised: float
    within: float
    is_in_line: bool  # luck, in these rows and in the promise, explains the gap; and there is no alarm

    @classmethod
    def from_figures(cls, figures: schema.Present, promise: schema.Promise) -> "Balance":
        earned, due = figures["uplift"] or 0.0, figures["due_uplift"]
        margin = half_width(figures["uplift_low"], figures["uplift_high"])
        weight = due / (promise["uplift"] or 1)
        doubt = weight * (half_width(promise["uplift_low"], promise["uplift_high"]) or 0)
        is_in_line = margin is None or (earned - due) ** 2 <= margin**2 + doubt**2
        is_in_line = is_in_line and figures["state"] in ("steady", "recovered")
        within = min(margin or abs(due) / 10 or 1, max(abs(earned), abs(due)) or 1)
        decimals = count_decimals(earned, within)
        return cls(round(earned, decimals), round(due, decimals), within, is_in_line)

    @property
    def gap(self) -> float:
        return self.earned - self.promised

    def word_earned(self, unit: str) -> str:
        return f"{money(abs(self.earned), unit, self.within)} {'more' if self.earned >= 0 else 'less'}"

    def word_gap(self, unit: str) -> str:
        if self.is_in_line:
            return "in line with its promise"
        side = "short of" if self.gap < 0 else "ahead of"
        return f"{money(abs(self.gap), unit, self.within)} {side} its promise"


def word_monitor(findings: schema.MonitorFindings) -> schema.MonitorVerdict:
    now, retraining = findings["now"], findings["retraining"]
    doubts = {check["code"]: check["cause"] for check in findings["checks"]}
    does_pay = retraining and retraining["pays"] is not False
    decision: schema.MonitorDecision = "retrain" if does_pay else "watch"
    advice: schema.Advice
    if now and now["state"] == "losing":
        advice, why = "go-back", "Go back to the baseline: the policy now loses money."
        why += f" It {_word_decline(retraining)} Retrain it before any further use." if retraining else ""
        why += f" {cause}" if (cause := doubts.get("converts-fewer")) else ""
    elif retraining:
        advice = "retrain" if does_pay else "watch"
        why = f"{advice.capitalize()}: the model {_word_decline(retraining)} "
        why += word_retraining(retraining, findings["unit"])
    elif cause := doubts.get("converts-fewer"):
        advice = "correct-rate"
        why = f"Watch: the model is sound, but the action does less than assumed. {cause}"
    elif cause := next((doubts[code] for code in DOUBTS if code in doubts), None):
        advice, why = "watch" if now else "wait", f"Watch: {cause[0].lower()}{cause[1:]}"
    elif now and now["state"] == "recovered":
        advice = "carry-on"
        why = f"Watch: the model fell short in {word_alarms(findings)}, and has recovered since."
    else:
        decision, advice = "on-track", "carry-on" if now else "wait"
        why = "On track: there is no clear sign that the model has got worse."
    text = " ".join([why, *_word_earnings(findings)])
    return {"decision": decision, "advice": advice, "alarm": retraining is not None, "text": text}


def word_alarms(findings: schema.MonitorFindings) -> str:
    """Such as "month 3 and month 7 to 9"."""
    by_alarm = groupby(findings["periods"], lambda period: period["alarm"])
    runs = ([period["period"] for period in run] for alarm, run in by_alarm if alarm)
    return series([word_periods(run[0], run[-1], findings["by"]) for run in runs])


def word_periods(first: str | float, last: str | float, by: str) -> str:
    """A bare number needs the name of its column."""
    return f"{by} " * (not isinstance(first, str)) + (str(first) if first == last else f"{first} to {last}")


def _word_decline(retraining: schema.Retraining) -> str:
    return f"has got worse, as {series([SIGNS[sign] for sign in retraining['signs']])}."


def word_retraining(retraining: schema.Retraining, unit: str) -> str:
    if retraining["is_shortfall"]:
        lost = money(retraining["lost"], unit, retraining["lost"])
        return f"From {retraining['since']} on, it has gained about {lost} less than it expected."
    if retraining["payback_days"] is None or retraining["cost"] is None:
        most = money(retraining["loss_a_period"], unit, retraining["loss_a_period"])
        return (
            f"It gives up about {most} in each period like {retraining['since']}. "
            "How much of that retraining wins back is unknown until it is tried."
        )
    cost, wait = money(retraining["cost"], unit), span(retraining["payback_days"])
    if not retraining["pays"]:
        return f"But retraining costs {cost} and needs {wait} to pay, which is longer than a model is kept."
    if retraining["cost"] < 1:
        return "The computer time to retrain it is negligible."
    return f"Retraining costs {cost} of computer time, and pays for itself within {wait}."


def _word_earnings(findings: schema.MonitorFindings) -> list[str]:
    now, total, promise, unit = findings["now"], findings["total"], findings["promise"], findings["unit"]
    sentences = []
    if now:
        when = word_periods(now["since"], now["until"], findings["by"])
        balance, rows = Balance.from_figures(now, promise), count(now["rows"] - now["pending_rows"], "row")
        interval = format_interval(now["uplift_low"], now["uplift_high"])
        than = f"than the baseline, {promise['baseline']}" + f" (95% interval {interval})" * bool(interval)
        verb = "earned" if now["is_measured"] else "should have earned"
        sentences.append(f"In {when}, on {rows}, it {verb} {balance.word_earned(unit)} {than}.")
        due = f"That is {balance.word_gap(unit)} of {money(balance.promised, unit, balance.within)} for those rows."
        sentences.append(due if (promise["uplift_low"] or 0) > 0 else "Its promised gain was never proven.")
        if (cost := -now.get("exploration_effect", 0)) > 0:
            sentences.append(f"That is after an expected cost of {money(cost, unit, cost)} for exploring.")
    if pending := total["pending_rows"]:
        to_come = money(total["pending_uplift"], unit, total["pending_uplift"] / 10)
        sentences.append(f"On {count(pending, 'pending row')} it expects an uplift of {to_come}.")
    return sentences
