"""The one summary of a comparison. Terminal, JSON, Markdown, workbook and memo all show this and nothing else."""

import math
import platform
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any

import numpy as np

from netgain.arrays import Array, blocks
from netgain.errors import Check
from netgain.evaluation import metrics
from netgain.evaluation.checks import of_headroom
from netgain.evaluation.cost_summary import summarise_costs, summarise_lifetime
from netgain.evaluation.effect import lower_is_better
from netgain.evaluation.selection import Selection
from netgain.evaluation.verdict import Verdict, describe_baseline
from netgain.formatting import money
from netgain.learn.timing import describe_machine

Record = dict[str, Any]

LIBRARIES = ("netgain", "numpy", "polars", "sklearn", "lightgbm", "xgboost")


@dataclass(frozen=True)
class Details:
    """The parts of a summary that take more than a `Selection` to work out."""

    command: str
    candidates: list[Record]
    leader: Record
    baseline: Record
    perfect: float | None
    checks: list[Check]
    sensitivity: Record | None
    method: Record


def assembled(selection: Selection, verdict: Verdict, details: Details) -> Record:
    case, leader = selection.case, details.leader
    net = selection.estimates.totals - selection.thresholds.running_cost
    order = np.lexsort((-net, ~selection.thresholds.allowed)).tolist()
    everyone = _candidates(selection, details.candidates)
    candidates = [everyone[index] for index in order]
    found = [*details.checks, *_losing_segments(leader.get("segments"), case.unit)]
    if details.perfect is not None and not case.capacity:  # under a tight limit, any good model comes close
        best = candidates[0]
        found += of_headroom(best["uplift"], details.perfect - selection.baseline_gain, best["name"])
    sign = -1 if case.effect and lower_is_better(case) else 1
    record = {
        "kind": "effect" if case.effect else "payoff",
        "command": details.command,
        "title": case.title,
        "unit": case.unit,
        "rows": selection.rows,
        "weight": selection.weight,
        "verdict": asdict(verdict),
        "today": describe_baseline(selection),
        "not_counted": _not_counted(selection),
        "baseline": {"name": selection.baseline_name, "gain": selection.baseline_gain, **details.baseline},
        "perfect": {"gain": details.perfect},
        "candidates": candidates,
        "differences": _differences(selection, order),
        "choosing_by": metrics.choosing_by(
            candidates, "npv" if selection.schedule and not case.effect else "uplift"
        ),
        **leader,
        "lifetime": summarise_lifetime(selection),
        **summarise_costs(
            selection,
            [record["gain"] * sign if case.effect else record["uplift"] for record in everyone],
            sign < 0,
        ),
        "sensitivity": details.sensitivity,
        "checks": [check.to_dict() for check in found],
        "case": case.to_dict(),
        "method": details.method,
    }
    if case.effect:
        record["effect"] = {"name": case.effect, "lower_is_better": sign < 0}
        for each in (record["baseline"], *candidates):
            each["effect"] = sign * each["gain"]
    return dict(to_json_types(record))


def to_json_types(value: Any) -> Any:
    """Plain Python values. JSON has no infinity, so a figure with no finite value is null."""
    if isinstance(value, dict):
        return {str(key): to_json_types(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [to_json_types(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return value + 0.0 if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else repr(value)


def _candidates(selection: Selection, details: list[Record]) -> list[Record]:
    estimates, floor = selection.estimates, selection.baseline_gain
    low, high = estimates.intervals()
    low[selection.choice.leader] = selection.choice.low
    allowed = selection.thresholds.allowed
    chances = estimates.chances(np.where(allowed | ~allowed.any(), selection.thresholds.running_cost, np.inf))
    records = []
    for index, candidate in enumerate(selection.entrants):
        uplift = estimates.totals[index]
        record: Record = {
            "name": candidate.name,
            "model": candidate.model,
            "gain": floor + uplift,
            "uplift": uplift,
            "uplift_low": low[index],
            "uplift_high": high[index],
            "lift": uplift / floor if floor > 0 else None,
            "chance_best": chances[index],
            "ruled_out": selection.objections[index],
            **details[index],
        }
        if selection.schedule and not selection.case.effect:
            per_row = (
                uplift / selection.weight,
                low[index] / selection.weight,
                high[index] / selection.weight,
            )
            record |= selection.schedule.appraise(selection.costs[index], per_row)
        if candidate.timing:
            timing = candidate.timing.to_dict()
            record |= {
                "fit_seconds": timing["fit"]["seconds"],
                "predict_seconds": timing["predict"]["seconds"],
            }
            record["timing"] = timing
        records.append(record)
    return records


def _losing_segments(segments: Record | None, unit: str) -> list[Check]:
    return [
        Check(
            "segment-loses",
            f"Where {segments['by']} is {row['segment']}, the leader loses {money(-row['uplift'], unit)}.",
            "Keep today's practice there, or give the model what it needs to tell those rows apart.",
        )
        for row in (segments["rows"] if segments else [])
        if segments and row["uplift_high"] < 0
    ]


def _differences(selection: Selection, order: list[int]) -> list[Record]:
    """The uplift of each candidate over each that ranks below it."""
    pairs, names, found = np.array(list(combinations(order, 2))), selection.names, []
    for part in blocks(len(pairs), 256):
        first, second = pairs[part].T
        paired = selection.estimates.between(first, second)
        found += [
            {"first": names[a], "second": names[b], "difference": total, "low": low, "high": high}
            for a, b, total, low, high in zip(first, second, paired.totals, *paired.intervals(), strict=True)
        ]
    return found


def _not_counted(selection: Selection) -> list[str]:
    unpriced = selection.case.workload and not any(costs.has_compute for costs in selection.costs)
    return [
        *selection.case.not_counted,
        *(["the computer time to build and run it"] if unpriced else []),
    ]


def method_of(
    selection: Selection, time: Array | None, format_time: Callable[[float], str], pos_label: int
) -> Record:
    columns, outcomes = selection.case.columns, selection.case.outcome_names
    resampled = "blocks of time" if time is not None else "rows"
    timings = [entrant.timing for entrant in selection.entrants if entrant.timing]
    machines = sorted({run.machine for timing in timings for run in timing.runs}) or [describe_machine()]
    return {
        "judged_from": None if time is None else format_time(time.min()),
        "judged_to": None if time is None else format_time(time.max()),
        "resampled": f"whole groups of {columns.group}" if columns.group else resampled,
        "scored_outcome": outcomes[pos_label] if len(outcomes) == 2 else None,
        "seed": selection.estimates.seed,
        "hardware": "; ".join(machines),
        "versions": {"python": platform.python_version()}
        | {name: sys.modules[name].__version__ for name in LIBRARIES if name in sys.modules},
    }
