"""The one summary of a comparison. Terminal, JSON, Markdown, workbook and memo all show this and nothing else."""

import math
import platform
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any

import numpy as np

from netgain.appraise import metrics
from netgain.appraise.checks import of_headroom
from netgain.appraise.effect import lower_is_better
from netgain.appraise.standing import Standing
from netgain.appraise.verdict import Verdict, baseline_phrase
from netgain.appraise.words import money
from netgain.arrays import Array, blocks
from netgain.check import Check
from netgain.learn.timing import machine
from netgain.report.economics import cost_study, lifetime
from netgain.report.sections import Record

LIBRARIES = ("netgain", "numpy", "polars", "sklearn", "lightgbm", "xgboost")


@dataclass(frozen=True)
class Details:
    """The parts of a summary that take more than a `Standing` to work out."""

    command: str
    candidates: list[Record]
    leader: Record
    baseline: Record
    perfect: float | None
    checks: list[Check]
    sensitivity: Record | None
    method: Record


def assembled(standing: Standing, verdict: Verdict, details: Details) -> Record:
    case, leader = standing.case, details.leader
    net = standing.evidence.totals - standing.terms.handicap
    order = np.lexsort((-net, ~standing.terms.allowed)).tolist()
    everyone = _candidates(standing, details.candidates)
    candidates = [everyone[index] for index in order]
    found = [*details.checks, *_losing_segments(leader.get("segments"), case.unit)]
    if details.perfect is not None and not case.capacity:  # under a tight limit, any good model comes close
        best = candidates[0]
        found += of_headroom(best["uplift"], details.perfect - standing.baseline_gain, best["name"])
    sign = -1 if case.effect and lower_is_better(case) else 1
    record = {
        "kind": "effect" if case.effect else "payoff",
        "command": details.command,
        "title": case.title,
        "unit": case.unit,
        "rows": standing.rows,
        "weight": standing.weight,
        "verdict": asdict(verdict),
        "today": baseline_phrase(standing),
        "not_counted": _not_counted(standing),
        "baseline": {"name": standing.baseline_name, "gain": standing.baseline_gain, **details.baseline},
        "perfect": {"gain": details.perfect},
        "candidates": candidates,
        "differences": _differences(standing, order),
        "choosing_by": metrics.choosing_by(
            candidates, "npv" if standing.life and not case.effect else "uplift"
        ),
        **leader,
        "lifetime": lifetime(standing),
        **cost_study(
            standing,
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
    return dict(json_ready(record))


def json_ready(value: Any) -> Any:
    """Plain Python values. JSON has no infinity, so a figure with no finite value is null."""
    if isinstance(value, dict):
        return {str(key): json_ready(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [json_ready(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return value + 0.0 if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else repr(value)


def _candidates(standing: Standing, details: list[Record]) -> list[Record]:
    evidence, floor = standing.evidence, standing.baseline_gain
    low, high = evidence.intervals()
    low[standing.choice.leader] = standing.choice.low
    allowed = standing.terms.allowed
    chances = evidence.chances(np.where(allowed | ~allowed.any(), standing.terms.handicap, np.inf))
    records = []
    for index, candidate in enumerate(standing.entrants):
        uplift = evidence.totals[index]
        record: Record = {
            "name": candidate.name,
            "model": candidate.model,
            "gain": floor + uplift,
            "uplift": uplift,
            "uplift_low": low[index],
            "uplift_high": high[index],
            "lift": uplift / floor if floor > 0 else None,
            "chance_best": chances[index],
            "ruled_out": standing.objections[index],
            **details[index],
        }
        if standing.life and not standing.case.effect:
            per_row = (uplift / standing.weight, low[index] / standing.weight, high[index] / standing.weight)
            record |= standing.life.appraisal(standing.bills[index], per_row)
        if candidate.speed:
            timing = candidate.speed.to_dict()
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


def _differences(standing: Standing, order: list[int]) -> list[Record]:
    """The uplift of each candidate over each that ranks below it."""
    pairs, names, found = np.array(list(combinations(order, 2))), standing.names, []
    for part in blocks(len(pairs), 256):
        first, second = pairs[part].T
        paired = standing.evidence.between(first, second)
        found += [
            {"first": names[a], "second": names[b], "difference": total, "low": low, "high": high}
            for a, b, total, low, high in zip(first, second, paired.totals, *paired.intervals(), strict=True)
        ]
    return found


def _not_counted(standing: Standing) -> list[str]:
    unpriced = standing.case.workload and not any(bill.has_compute for bill in standing.bills)
    return [
        *standing.case.not_counted,
        *(["the computer time to build and run it"] if unpriced else []),
    ]


def method_of(
    standing: Standing, time: Array | None, write_moment: Callable[[float], str], about: int
) -> Record:
    columns, outcomes = standing.case.columns, standing.case.outcome_names
    resampled = "blocks of time" if time is not None else "rows"
    speeds = [entrant.speed for entrant in standing.entrants if entrant.speed]
    machines = sorted({run.machine for speed in speeds for run in speed.runs}) or [machine()]
    return {
        "judged_from": None if time is None else write_moment(time.min()),
        "judged_to": None if time is None else write_moment(time.max()),
        "resampled": f"whole groups of {columns.group}" if columns.group else resampled,
        "scored_outcome": outcomes[about] if len(outcomes) == 2 else None,
        "seed": standing.evidence.seed,
        "hardware": "; ".join(machines),
        "versions": {"python": platform.python_version()}
        | {name: sys.modules[name].__version__ for name in LIBRARIES if name in sys.modules},
    }
