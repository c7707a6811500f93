"""The one summary of a monitor, from a tally alone."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import polars as pl

from netgain.arrays import Floats
from netgain.case.case import Case
from netgain.economics.break_even import DAYS_A_YEAR
from netgain.economics.investment import Schedule
from netgain.errors import Check
from netgain.evaluation.promise import Promise
from netgain.evaluation.summary import to_json_types
from netgain.formatting import count, money, number, series, span
from netgain.monitoring.alarms import Alarm, PeriodSums, is_uplift_unseen
from netgain.monitoring.reference import Reference
from netgain.report.sections import Record

# The checks that call for watching.
DOUBTS = ("behind-baseline", "no-outcomes", "flat-forecasts", "unusual-feature")
SIGNS = {
    "money": "it earns less than it expects to",
    "forecast": "outcomes no longer bear out its forecasts",
    "ranking": "it tells rows apart much less well than it did",
}


@dataclass(frozen=True)
class MonitorInfo:
    """What a job knows about a tally that the tally doesn't."""

    policy: str
    by: str
    periods: list[Any]  # their names
    years: Floats | None  # each period's length, where they are of the calendar
    is_decided: bool  # the actions came with the table
    resampled: str
    seed: int
    checks: tuple[Check, ...] = ()


def monitor_summary(
    tally: pl.DataFrame, case: Case, promise: Promise, reference: Reference, watched: MonitorInfo
) -> Record:
    stream = PeriodSums.from_sums(tally, promise, reference)
    planned, basis = _planned(stream, case, watched.years)
    alarms, everything = stream.alarms(), np.arange(len(planned))
    periods = [
        {"period": name, **stream.figures(everything[[n]], planned[n]), "alarm": n in alarms}
        for n, name in enumerate(watched.periods)
    ]
    total = stream.figures(everything, float(planned.sum()))
    standing = stream.standing(alarms)
    retraining = _retraining(stream, standing, case, watched) if standing else None
    checks = [*watched.checks, *_checks(stream, total)]
    record = {
        "kind": "monitor",
        "command": "monitor",
        "title": case.title,
        "unit": case.unit,
        "rows": total["rows"],
        "pending_rows": total["pending_rows"],
        "by": watched.by,
        "policy": watched.policy,
        "verdict": _verdict(case, promise, total, periods, standing, retraining, checks),
        "promise": asdict(promise),
        "periods": periods,
        "total": total,
        "retraining": retraining,
        "checks": [check.to_dict() for check in checks],
        "case": case.to_dict(),
        "method": {
            "actions": "as taken" if watched.is_decided else "decided afresh",
            "volume": basis,
            "resampled": watched.resampled,
            "seed": watched.seed,
        },
    }
    return dict(to_json_types(record))


def _planned(stream: PeriodSums, case: Case, years: Floats | None) -> tuple[Floats, str]:
    """The volume that each period's promise is for."""
    if case.workload and years is not None:
        volume = np.maximum(Schedule(case.workload).rows_a_year * years, case.workload.rows_per_run.value)
        return volume, "the workload's volume"
    weights = stream.sums["weight"].sum(axis=1)
    return np.full(len(weights), np.median(weights)), "the median period's volume"


def _retraining(stream: PeriodSums, alarm: Alarm, case: Case, watched: MonitorInfo) -> Record:
    """What is lost while the model stays as it is, against the cost of one training that restores the promise."""
    sums = stream.over(alarm.periods)
    lost, is_shortfall = stream.loss(sums), is_uplift_unseen(sums)
    per_row, cost = lost / sums["weight"].sum(), None if is_shortfall else stream.promise.training_cost
    a_year = horizon = None
    if watched.years is not None:
        a_year = lost / watched.years[alarm.periods].sum()
    if workload := case.workload:
        a_year = a_year or per_row * Schedule(workload).rows_a_year
        horizon = (
            workload.retrain_every_days.value
            if workload.retrain_every_days
            else workload.years.value * DAYS_A_YEAR
        )
    days = cost / a_year * DAYS_A_YEAR if cost and a_year else None
    return {
        "since": watched.periods[alarm.periods[0]],
        "signs": alarm.signs,
        "lost": lost,
        "is_shortfall": is_shortfall,  # of gain from its forecast, which retraining need not win back
        "loss_per_row": per_row,
        "loss_a_period": lost / len(alarm.periods),
        "loss_a_year": a_year,
        "training_seconds": stream.promise.training_seconds,
        "cost": cost,
        "payback_rows": cost and cost / per_row,
        "payback_days": days,
        "pays": None if days is None or horizon is None else bool(days < horizon),
    }


def _checks(stream: PeriodSums, total: Record) -> Iterator[Check]:
    if total["uplift"] is not None and total["uplift_high"] < 0:
        yield Check(
            "behind-baseline",
            "These actions have earned less than the baseline would have.",
            "Go back to the baseline until you know why.",
        )
    if total["pending_rows"] == total["rows"]:
        yield Check(
            "no-outcomes",
            "No row has an outcome yet, so every figure is a forecast.",
            "Add the outcomes as they arrive.",
        )
    elif is_only_gain_known(total):
        yield Check(
            "unseen-uplift",
            "The rows that it decided differently have no outcomes, so its uplift can't be measured.",
            "To measure it, take the baseline's action in a small random share of them.",
        )
    if stream.is_flat_while_pending():
        yield Check(
            "flat-forecasts",
            "Where outcomes are still pending, the forecasts tell rows apart much less than they did.",
            "Look for inputs that have gone blank or changed their meaning.",
        )


def _verdict(
    case: Case,
    promise: Promise,
    total: Record,
    periods: list[Record],
    alarm: Alarm | None,
    retraining: Record | None,
    checks: list[Check],
) -> Record:
    doubts = [check.cause for check in checks if check.code in DOUBTS]
    alarmed = [str(period["period"]) for period in periods if period["alarm"]]
    if alarm and retraining:
        decision = "watch" if retraining["pays"] is False else "retrain"
        signs = series([SIGNS[sign] for sign in alarm.signs])
        opening = f"the model has got worse, as {signs}. {_payback(retraining, case.unit)}"
    elif alarmed:
        decision, opening = "watch", f"the model fell short in {series(alarmed)}, and has recovered since."
    elif doubts:
        decision, opening = "watch", doubts[0][0].lower() + doubts[0][1:]
    else:
        decision, opening = "on-track", "there is no clear sign that the model has got worse."
    text = f"{decision.replace('-', ' ').capitalize()}: {opening} {_earned(total, promise, case.unit)}"
    return {"decision": decision, "alarm": alarm is not None, "text": text}


def _payback(retraining: Record, unit: str) -> str:
    lost, a_period = retraining["lost"], retraining["loss_a_period"]
    if retraining["is_shortfall"]:
        return f"From {retraining['since']} on, it has gained about {money(lost, unit, lost)} less than it expected."
    loss = f"That has cost about {money(lost, unit, lost)} from {retraining['since']} on"
    if retraining["payback_days"] is None:
        return f"{loss}. Retraining pays within a period if it costs less than {money(a_period, unit, a_period)}."
    cost, wait = money(retraining["cost"], unit), span(retraining["payback_days"])
    if retraining["pays"]:
        return f"{loss}. Retraining costs {cost} of computer time, and pays for itself within {wait}."
    return (
        f"{loss}. But retraining costs {cost} and needs {wait} to pay, which is longer than a model is kept."
    )


def is_only_gain_known(total: Record) -> bool:
    """Some rows have outcomes, but none of those that hold the uplift."""
    return total["gain"] is not None and total["uplift"] is None


def _earned(total: Record, promise: Promise, unit: str) -> str:
    pending, settled = total["pending_rows"], total["rows"] - total["pending_rows"]
    due = total["promised_uplift"] + total["volume_effect"]
    said = []
    if is_only_gain_known(total):
        foreseen = total["expected_gain"] - total["pending_gain"]
        within = max(abs(foreseen), abs(total["gain"])) / 10
        said.append(
            f"On {count(settled, 'row')} with outcomes it gained {money(total['gain'], unit, within)}, and had "
            f"expected {number(foreseen, within)}. Its uplift lies in the other rows, so it can't be measured."
        )
    elif settled:
        low, high = total["uplift_low"], total["uplift_high"]
        within = (high - low) / 2
        limits = (
            f" (95% interval {number(low, within)} to {number(high, within)})" if np.isfinite(within) else ""
        )
        amount = money(abs(total["uplift"]), unit, within)
        side = "more" if total["uplift"] >= 0 else "less"
        said.append(
            f"On {count(settled, 'row')} it earned {amount} {side} than the baseline, {promise.baseline}{limits}."
        )
    if pending:
        expected = money(total["pending_uplift"], unit, total["pending_uplift"] / 10)
        said.append(f"On {count(pending, 'pending row')} it expects an uplift of {expected}.")
    if promise.uplift_low <= 0:
        return " ".join([*said, "It promised no gain."])
    return " ".join([*said, f"The promise for this many rows was {money(due, unit, due / 10)}."])
