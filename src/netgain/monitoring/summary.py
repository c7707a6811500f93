"""The summary of a monitor, from its sums by period and bucket alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl

from netgain.arrays import Floats, Ints
from netgain.case.case import Case
from netgain.economics.break_even import DAYS_A_YEAR
from netgain.economics.investment import Schedule
from netgain.errors import Check
from netgain.evaluation.history_summary import check_conversions, measure_conversions
from netgain.evaluation.promise import Promise
from netgain.formatting import count
from netgain.monitoring.alarms import Alarm, PeriodSums, is_uplift_unmeasured
from netgain.monitoring.history import check_signs, pool_conversion_terms
from netgain.monitoring.purchases import sum_bill
from netgain.monitoring.reference import Reference
from netgain.summary import schema
from netgain.summary.json_types import to_json_types
from netgain.summary.monitor_wording import word_monitor


@dataclass(frozen=True)
class MonitorInfo:
    """How the rows were grouped and read, which their sums don't say."""

    policy: str
    by: str
    periods: list[Any]  # their names
    years: Floats | None  # each period's length, where they are of the calendar
    is_decided: bool  # the actions came with the table
    resampled: str
    seed: int
    checks: tuple[Check, ...] = ()
    promised: schema.Bill | None = None  # for a row of weight 1


def summarise_monitor(
    sums: pl.DataFrame, case: Case, promise: Promise, reference: Reference, info: MonitorInfo
) -> schema.MonitorSummary:
    """Each period's figures and alarm, whether retraining pays, and the verdict."""
    by_period = PeriodSums.from_table(sums, promise, reference, case)
    signs = tuple(check_signs(sums, case, closed := by_period.settled_periods))
    conversions = measure_conversions(case, pool_conversion_terms(sums, case, closed))
    planned, volume = _plan_volume(by_period, case, info.years)
    alarms = by_period.find_alarms()

    def describe(numbers: Ints) -> schema.PeriodFigures:
        figures = by_period.describe(numbers, float(planned[numbers].sum()))
        return {**figures, **sum_bill(sums, case, numbers)}

    periods: list[schema.Period] = [
        {"period": name, **describe(np.array([n])), "alarm": n in alarms, "is_open": n not in closed}
        for n, name in enumerate(info.periods)
    ]
    total = to_json_types(describe(np.arange(len(planned))))
    alarm = by_period.find_active(alarms)
    now: schema.Present | None = None
    if len(closed):
        latest, state = _find_present(by_period, alarms, alarm)
        now = {
            **describe(latest),
            "since": info.periods[latest[0]],
            "until": info.periods[latest[-1]],
            "state": state,
            "is_measured": not is_uplift_unmeasured(by_period.pool(latest)),
        }
    checks = (*info.checks, *signs, *check_conversions(conversions), *_run_checks(by_period, total, now))
    findings: schema.MonitorFindings = {
        "command": "monitor",
        "title": case.title,
        "unit": case.unit,
        "rows": total["rows"],
        "pending_rows": total["pending_rows"],
        "by": info.by,
        "policy": info.policy,
        "promise": promise.to_dict(),
        "periods": to_json_types(periods),
        "total": total,
        "now": to_json_types(now),
        "retraining": to_json_types(_appraise_retraining(by_period, alarm, case, info)) if alarm else None,
        "conversions": to_json_types(conversions),
        "checks": [check.to_dict() for check in checks],
        "case": case.to_dict(),
        "method": {
            "actions": "as taken" if info.is_decided else "decided afresh",
            "volume": volume,
            "resampled": info.resampled,
            "seed": int(info.seed),
        },
    }
    if info.promised:
        bill = info.promised["bill"] * float(by_period.sums.weight.sum())
        findings["promised"] = {"bill": bill, "consulted": info.promised["consulted"]}
    verdict = word_monitor(findings)
    return {"kind": "monitor", "verdict": verdict, **findings}


def _find_present(
    by_period: PeriodSums, alarms: dict[int, Alarm], active: Alarm | None
) -> tuple[Ints, Literal["steady", "recovered", "decayed", "losing"]]:
    """The periods since the last change. If they end in a clear loss against the baseline, those that lose."""
    periods = active.periods if active else by_period.settled_periods
    periods = periods if active else periods[periods > max(alarms, default=-1)]
    uplifts = (by_period.sums.gain - by_period.sums.baseline_gain).sum(axis=1)
    worst = periods[np.argmin(np.cumsum(uplifts[periods][::-1])[::-1]) :]
    for losing in (periods, worst) if active else (worst,):
        if (
            uplifts[losing[len(losing) // 2 :]].sum() < 0
            and (by_period.describe(losing, 0)["uplift_high"] or 0) < 0
        ):
            return losing, "losing"
    return periods, "decayed" if active else "recovered" if alarms else "steady"


def _plan_volume(by_period: PeriodSums, case: Case, years: Floats | None) -> tuple[Floats, str]:
    """The total row weight that each period's promise is for, and where that comes from."""
    if case.workload and years is not None:
        volume = np.maximum(Schedule(case.workload).rows_a_year * years, case.workload.rows_per_run.value)
        return volume, "the workload's volume"
    weights = by_period.sums.weight.sum(axis=1)
    return np.full(len(weights), np.median(weights)), "the median period's volume"


def _appraise_retraining(
    by_period: PeriodSums, alarm: Alarm, case: Case, info: MonitorInfo
) -> schema.Retraining:
    """What is lost while the model stays as it is, against the cost of one training that restores the promise."""
    sums = by_period.pool(alarm.periods)
    lost, is_shortfall = by_period.loss(sums), is_uplift_unmeasured(sums)
    per_row, cost = lost / sums.weight.sum(), None if is_shortfall else by_period.promise.training_cost
    a_year = horizon = None
    if info.years is not None:
        a_year = lost / info.years[alarm.periods].sum()
    if workload := case.workload:
        a_year = a_year or per_row * Schedule(workload).rows_a_year
        retraining = workload.retrain_every_days
        horizon = retraining.value if retraining else workload.years.value * DAYS_A_YEAR
    days = cost / a_year * DAYS_A_YEAR if cost and a_year else None
    return {
        "since": info.periods[alarm.periods[0]],
        "signs": alarm.signs,
        "lost": lost,
        "is_shortfall": is_shortfall,
        "loss_per_row": per_row,
        "loss_a_period": lost / len(alarm.periods),
        "loss_a_year": a_year,
        "training_seconds": by_period.promise.training_seconds,
        "cost": cost,
        "payback_rows": cost and cost / per_row,
        "payback_days": days,
        "pays": None if days is None or horizon is None else bool(days < horizon),
    }


def _run_checks(
    by_period: PeriodSums, total: schema.PeriodFigures, now: schema.Present | None
) -> Iterator[Check]:
    if now and now["state"] == "losing":
        cause = f"From {now['since']} on, these actions have earned less than the baseline would have."
        yield Check("behind-baseline", cause, "Go back to the baseline until you know why.")
    if total["pending_rows"] == total["rows"]:
        cause = "No row has an outcome yet, so every figure is a forecast."
        yield Check("no-outcomes", cause, "Add the outcomes as they arrive.")
    if unmeasured := total.get("unmeasured_rows"):
        cause = (
            f"In {count(unmeasured, 'row')} the table can't show what the baseline would have earned. The uplift "
            "assumes that the model still forecasts those rows rightly"
            + (", and puts any departure down to the action." if total.get("action_effect") else ".")
        )
        yield Check("unseen-uplift", cause, "To measure it, decide with --explore.")
    if by_period.is_flat_while_pending():
        cause = "Where outcomes are still pending, the forecasts tell rows apart much less than they did."
        yield Check("flat-forecasts", cause, "Look for inputs that have gone blank or changed their meaning.")
