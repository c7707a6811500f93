"""The parts of a summary that set running cost against benefit."""

from dataclasses import asdict
from itertools import permutations
from typing import Any

import numpy as np

from netgain.economics.break_even import Cadence, break_even
from netgain.economics.frontier import Option, cost_effectiveness
from netgain.evaluation.selection import Selection

CURVE_POINTS = 120
MOST_PAIRED = 20


def cost_study(selection: Selection, effects: list[float], lower_is_better: bool) -> dict[str, Any]:
    """Cost-effectiveness and break-even: in money where the costs are priced, and otherwise in seconds."""
    candidates, schedule = selection.entrants, selection.schedule
    if (
        schedule
        and selection.thresholds.price.any()
        and any(b.has_compute or b.upfront or b.yearly for b in selection.costs)
    ):
        unit, costs = (
            selection.case.unit,
            [(b.upfront + b.training, schedule.per_run(b)) for b in selection.costs],
        )
        whole = [float(schedule.cost(costs, schedule.runs)) for costs in selection.costs]
    elif all(candidate.timing for candidate in candidates):
        unit, costs = (
            "seconds",
            [(c.timing.training_seconds, c.timing.predict_seconds) for c in candidates if c.timing],
        )
        trainings, runs = (float(schedule.trainings(schedule.runs)), schedule.runs) if schedule else (1, 1)
        whole = [upfront * trainings + per_run * runs for upfront, per_run in costs]
    else:
        return {"cost_unit": None, "options": [], "break_even": []}
    if not selection.case.effect:
        effects = [effect * selection.scale for effect in effects]
    options = [
        Option(c.name, effect, *cost) for c, effect, cost in zip(candidates, effects, costs, strict=True)
    ]
    # The frontier is drawn on all that a candidate costs over its life, retraining included.
    lifelong = [Option(option.name, option.effect, cost) for option, cost in zip(options, whole, strict=True)]
    records = cost_effectiveness(lifelong, lower_is_better=lower_is_better)
    cadence = schedule.cadence if schedule else Cadence()
    return {
        "cost_unit": unit,
        "options": [record | asdict(option) for record, option in zip(records, options, strict=True)],
        "break_even": [
            break_even(*pair, cadence, lower_is_better) for pair in permutations(options[:MOST_PAIRED], 2)
        ],
    }


def lifetime(selection: Selection, points: int = CURVE_POINTS) -> dict[str, Any] | None:
    """The workload's calendar, and the leader's discounted cost and value as the runs go by."""
    schedule = selection.schedule
    if schedule is None:
        return None
    choice, workload = selection.choice, schedule.workload
    runs = np.unique(np.r_[np.linspace(0, schedule.runs, points).round()[:-1], schedule.runs])
    cost = schedule.cost(selection.costs[choice.leader], runs)
    record: dict[str, Any] = {
        **{name: figure.value for name, figure in workload.figures.items()},
        "runs": schedule.runs,
        "rows_a_year": schedule.rows_a_year,
        "retrainings": int(schedule.trainings(schedule.runs)) - 1,
    }
    curve = {"run": runs, "cost": cost}
    if not selection.case.effect:
        uplifts = (
            selection.promise / selection.weight,
            choice.low / selection.weight,
            choice.high / selection.weight,
        )
        record["leader"] = schedule.appraisal(selection.costs[choice.leader], uplifts)
        curve |= {
            key: uplift * schedule.worth(runs)
            for key, uplift in zip(("value", "low", "high"), uplifts, strict=True)
            if np.isfinite(uplift)
        }
    return record | {
        "curve": [dict(zip(curve, point, strict=True)) for point in zip(*curve.values(), strict=True)]
    }
