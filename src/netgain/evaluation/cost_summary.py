"""The parts of a summary that set running cost against benefit."""

from itertools import permutations

import numpy as np

from netgain.economics.break_even import Cadence, find_break_even
from netgain.economics.frontier import Option, analyse_options
from netgain.evaluation.selection import Selection
from netgain.summary import schema

CURVE_POINTS = 120
MOST_PAIRED = 20


def summarise_costs(selection: Selection, effects: list[float], lower_is_better: bool) -> schema.CostStudy:
    """Cost-effectiveness and break-even: in money where the costs are priced, and otherwise in seconds."""
    # There is an effect for each candidate but the single actions, which come last and are free.
    schedule, names, priced = (
        selection.schedule,
        selection.names[: len(effects)],
        selection.costs[: len(effects)],
    )
    timings = [candidate.timing for candidate in selection.candidates if candidate.timing]
    is_priced = any(costs.has_compute or costs.upfront or costs.yearly or costs.per_row for costs in priced)
    if schedule and is_priced and selection.thresholds.price.any():
        unit = selection.case.unit
        splits = [(costs.upfront + costs.training, schedule.per_run(costs)) for costs in priced]
        totals = [float(schedule.cost(costs, schedule.runs)) for costs in priced]
    elif len(timings) == len(names):
        unit = "seconds"
        splits = [(timing.training_seconds, timing.predict_seconds) for timing in timings]
        trainings, runs = (float(schedule.trainings(schedule.runs)), schedule.runs) if schedule else (1, 1)
        totals = [upfront * trainings + per_run * runs for upfront, per_run in splits]
    else:
        return {"cost_unit": None, "options": [], "break_even": []}
    options = [
        Option(name, effect * selection.scale, *split)
        for name, effect, split in zip(names, effects, splits, strict=True)
    ]
    # The frontier is drawn on all that a candidate costs over its life, retraining included.
    lifelong = [Option(each.name, each.effect, cost) for each, cost in zip(options, totals, strict=True)]
    records = analyse_options(lifelong, lower_is_better=lower_is_better)
    # An option that does worse than the baseline, which is free, is no buy at any price.
    sign, floor = -1 if lower_is_better else 1, selection.baseline_gain if selection.case.effect else 0
    better = [each for each in lifelong if sign * each.effect >= floor]
    among_better = {each["name"]: each for each in analyse_options(better, lower_is_better=lower_is_better)}
    for record, option in zip(records, options, strict=True):
        record.update(among_better.get(option.name) or _mark_dominated(record, selection.baseline_name))
        record["upfront"], record["per_run"] = option.upfront, option.per_run
    cadence = schedule.cadence if schedule else Cadence()
    pairs = permutations(options[:MOST_PAIRED], 2)
    return {
        "cost_unit": unit,
        "options": records,
        "break_even": [find_break_even(*pair, cadence, lower_is_better) for pair in pairs],
    }


def _mark_dominated(option: schema.Option, by: str) -> schema.Option:
    option["dominated"], option["dominance"], option["dominated_by"] = True, "strict", [by]
    option["incremental_ratio"] = option["best_from_price"] = option["best_to_price"] = None
    option["incremental_to"] = None
    return option


def summarise_lifetime(selection: Selection, points: int = CURVE_POINTS) -> schema.Lifetime | None:
    """The workload's calendar, and the leader's discounted cost and value as the runs go by."""
    schedule = selection.schedule
    if schedule is None:
        return None
    choice, workload, costs = selection.choice, schedule.workload, selection.costs[selection.choice.leader]
    runs = np.unique(np.r_[np.linspace(0, schedule.runs, points).round()[:-1], schedule.runs])
    spent = schedule.cost(costs, runs)
    lifetime: schema.Lifetime = {
        "rows_per_run": workload.rows_per_run.value,
        "runs_per_year": workload.runs_per_year.value,
        "years": workload.years.value,
        "discount_rate": workload.discount_rate.value,
        "runs": schedule.runs,
        "rows_a_year": schedule.rows_a_year,
        "retrainings": int(schedule.trainings(schedule.runs)) - 1,
        "curve": [{"run": run, "cost": cost} for run, cost in zip(runs, spent, strict=True)],
    }
    if workload.retrain_every_days:
        lifetime["retrain_every_days"] = workload.retrain_every_days.value
    if workload.price_per_hour:
        lifetime["price_per_hour"] = workload.price_per_hour.value
    if not selection.case.effect:
        uplift, low, high = (each / selection.weight for each in (selection.promise, choice.low, choice.high))
        lifetime["leader"] = schedule.appraise(costs, (uplift, low, high))
        for point, rows in zip(lifetime["curve"], schedule.discount_rows(runs), strict=True):
            point["value"] = uplift * rows
            if np.isfinite(high - low):
                point["low"], point["high"] = low * rows, high * rows
    return lifetime
