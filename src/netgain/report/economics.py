"""The parts of a summary that set running cost against benefit."""

from dataclasses import asdict
from itertools import permutations
from typing import Any

import numpy as np

from netgain.appraise.breakeven import Cadence, break_even
from netgain.appraise.frontier import Option, cost_effectiveness
from netgain.appraise.standing import Standing

CURVE_POINTS = 120
MOST_PAIRED = 20


def cost_study(standing: Standing, effects: list[float], lower_is_better: bool) -> dict[str, Any]:
    """Cost-effectiveness and break-even: in money where the costs are priced, and otherwise in seconds."""
    candidates, life = standing.entrants, standing.life
    if (
        life
        and standing.terms.price.any()
        and any(b.has_compute or b.upfront or b.yearly for b in standing.bills)
    ):
        unit, costs = standing.case.unit, [(b.upfront + b.training, life.per_run(b)) for b in standing.bills]
        whole = [float(life.cost(bill, life.runs)) for bill in standing.bills]
    elif all(candidate.speed for candidate in candidates):
        unit, costs = (
            "seconds",
            [(c.speed.training_seconds, c.speed.predict_seconds) for c in candidates if c.speed],
        )
        trainings, runs = (float(life.trainings(life.runs)), life.runs) if life else (1, 1)
        whole = [upfront * trainings + per_run * runs for upfront, per_run in costs]
    else:
        return {"cost_unit": None, "options": [], "break_even": []}
    if not standing.case.effect:
        effects = [effect * standing.scale for effect in effects]
    options = [
        Option(c.name, effect, *cost) for c, effect, cost in zip(candidates, effects, costs, strict=True)
    ]
    # The frontier is drawn on all that a candidate costs over its life, retraining included.
    lifelong = [Option(option.name, option.effect, cost) for option, cost in zip(options, whole, strict=True)]
    records = cost_effectiveness(lifelong, lower_is_better=lower_is_better)
    cadence = life.cadence if life else Cadence()
    return {
        "cost_unit": unit,
        "options": [record | asdict(option) for record, option in zip(records, options, strict=True)],
        "break_even": [
            break_even(*pair, cadence, lower_is_better) for pair in permutations(options[:MOST_PAIRED], 2)
        ],
    }


def lifetime(standing: Standing, points: int = CURVE_POINTS) -> dict[str, Any] | None:
    """The workload's calendar, and the leader's discounted cost and value as the runs go by."""
    life = standing.life
    if life is None:
        return None
    choice, workload = standing.choice, life.workload
    runs = np.unique(np.r_[np.linspace(0, life.runs, points).round()[:-1], life.runs])
    cost = life.cost(standing.bills[choice.leader], runs)
    record: dict[str, Any] = {
        **{name: figure.value for name, figure in workload.figures.items()},
        "runs": life.runs,
        "rows_a_year": life.rows_a_year,
        "retrainings": int(life.trainings(life.runs)) - 1,
    }
    curve = {"run": runs, "cost": cost}
    if not standing.case.effect:
        uplifts = (
            standing.promise / standing.weight,
            choice.low / standing.weight,
            choice.high / standing.weight,
        )
        record["leader"] = life.appraisal(standing.bills[choice.leader], uplifts)
        curve |= {
            key: uplift * life.worth(runs)
            for key, uplift in zip(("value", "low", "high"), uplifts, strict=True)
            if np.isfinite(uplift)
        }
    return record | {
        "curve": [dict(zip(curve, point, strict=True)) for point in zip(*curve.values(), strict=True)]
    }
