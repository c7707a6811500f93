"""The one summary of a comparison. Terminal, JSON, Markdown, workbook and memo all show this and nothing else."""

import hashlib
import math
import platform
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from netgain.appraise import breakdown, metrics
from netgain.appraise.checks import Check, checks
from netgain.appraise.comparison import Comparison
from netgain.appraise.effect import lower_is_better
from netgain.appraise.segments import banded, segmented
from netgain.appraise.sensitivity import sensitivity
from netgain.appraise.trial import Candidate
from netgain.appraise.verdict import Verdict
from netgain.appraise.words import money
from netgain.arrays import blocks
from netgain.decide.baseline import perfect
from netgain.decide.rules import Cutoff
from netgain.learn.timing import machine
from netgain.report.economics import cost_study, lifetime

PERIODS = 8
LIBRARIES = ("netgain", "numpy", "polars", "sklearn", "lightgbm", "xgboost")

Record = dict[str, Any]


@dataclass(frozen=True)
class Context:
    """What a job knows about a comparison that the comparison doesn't."""

    command: str
    method: str
    table: pl.DataFrame
    about: int
    checks: tuple[Check, ...]
    write_moment: Callable[[float], str]
    segments: pl.Series | None = None
    features: tuple[str, ...] = ()


def summary(comparison: Comparison, context: Context, verdict: Verdict) -> Record:
    case, trial, standing = comparison.case, comparison.trial, comparison.standing
    net = comparison.evidence.totals - standing.terms.handicap
    order = np.lexsort((-net, ~standing.terms.allowed)).tolist()
    everyone = _candidates(comparison, context)
    candidates = [everyone[index] for index in order]
    leader = _leader(comparison, context) if not case.effect else {}
    found = [*context.checks, *checks(comparison), *_losing_segments(leader.get("segments"), case.unit)]
    sign = -1 if case.effect and lower_is_better(case) else 1
    record = {
        "kind": "effect" if case.effect else "payoff",
        "command": context.command,
        "title": case.title,
        "unit": case.unit,
        "rows": trial.size,
        "weight": standing.weight,
        "verdict": asdict(verdict),
        "not_counted": _not_counted(comparison),
        "baseline": {"name": comparison.standing.baseline_name, "gain": comparison.standing.baseline_gain},
        "perfect": {"gain": None if case.effect else _perfect(comparison)},
        "candidates": candidates,
        "differences": _differences(comparison, order),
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
        "sensitivity": sensitivity(comparison),
        "checks": [asdict(check) | {"message": check.message} for check in found],
        "case": case.to_dict(),
        "method": _method(comparison, context),
    }
    if case.effect:
        record["effect"] = {"name": case.effect, "lower_is_better": sign < 0}
        for each in (record["baseline"], *candidates):
            each["effect"] = sign * each["gain"]
    elif case.quantity:
        record["baseline"] |= {"stock": breakdown.stock(trial, trial.baseline[1])}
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


def _candidates(comparison: Comparison, context: Context) -> list[Record]:
    standing, evidence, floor = comparison.standing, comparison.evidence, comparison.standing.baseline_gain
    low, high = evidence.intervals()
    low[standing.choice.leader] = standing.choice.low
    allowed = standing.terms.allowed
    chances = evidence.chances(np.where(allowed | ~allowed.any(), standing.terms.handicap, np.inf))
    ranking = {c.model: c.scores for c in comparison.candidates if c.scores is not None}
    ranked = {model: metrics.of_scores(comparison.trial, scores) for model, scores in ranking.items()}
    records = []
    for index, candidate in enumerate(comparison.candidates):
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
            "actions": {},
            "metrics": ranked.get(candidate.model, {}),
        }
        if not comparison.case.effect:
            record |= _decisions(comparison, index, context.about, record["metrics"])
            if standing.life:
                per_row = (
                    uplift / standing.weight,
                    low[index] / standing.weight,
                    high[index] / standing.weight,
                )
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


def _decisions(comparison: Comparison, index: int, about: int, ranked: dict[str, float]) -> Record:
    candidate, ledger, trial = comparison.candidates[index], comparison.ledgers[index], comparison.trial
    record: Record = {
        "rule": _rule(candidate),
        "actions": breakdown.action_counts(ledger),
        "metrics": metrics.of_actions(ledger, candidate.scores, about) | ranked,
    }
    if candidate.recipe and candidate.recipe.kind == "best-cutoff":
        record["hindsight"] = breakdown.hindsight(trial, candidate)
    if trial.case.quantity:
        record["stock"] = breakdown.stock(trial, ledger.actions)
    return record


def _rule(candidate: Candidate) -> str:
    names = [
        "tuned cut-off" if isinstance(rule, Cutoff) and rule.is_tuned else rule.name
        for rule in candidate.rules
    ]
    return max(names, key=names.count, default="as decided")


def _leader(comparison: Comparison, context: Context) -> Record:
    """A closer look at the candidate that the verdict is about."""
    trial, index = comparison.trial, comparison.standing.choice.leader
    ledger, candidate = comparison.ledgers[index], comparison.candidates[index]
    forecast = metrics.forecast(trial, candidate)
    record: Record = {
        "action_table": breakdown.action_table(ledger),
        "bridge": breakdown.bridge(ledger),
        "cutoff_curve": breakdown.cutoff_curve(trial, candidate),
        "capacity": breakdown.capacity_use(ledger, candidate),
        "calibration": [] if forecast is None else metrics.calibration(trial, forecast, context.about),
        "segments": None,
        "periods": None,
    }
    if context.segments is not None:
        codes, names = segmented(context.segments.gather(np.asarray(trial.lines.position)))
        record["segments"] = {"by": context.segments.name, "rows": breakdown.by_segment(ledger, codes, names)}
    if trial.lines.time is not None:
        record["periods"] = breakdown.by_segment(
            ledger, *banded(trial.lines.time, PERIODS, context.write_moment)
        )
    return record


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


def _perfect(comparison: Comparison) -> float:
    trial = comparison.trial
    return float(trial.earned(trial.by_batch(lambda rows, _: perfect(rows))).sum())


def _differences(comparison: Comparison, order: list[int]) -> list[Record]:
    """The uplift of each candidate over each that ranks below it."""
    pairs, names, found = np.array(list(combinations(order, 2))), comparison.names, []
    for part in blocks(len(pairs), 256):
        first, second = pairs[part].T
        paired = comparison.evidence.between(first, second)
        found += [
            {"first": names[a], "second": names[b], "difference": total, "low": low, "high": high}
            for a, b, total, low, high in zip(first, second, paired.totals, *paired.intervals(), strict=True)
        ]
    return found


def _not_counted(comparison: Comparison) -> list[str]:
    unpriced = comparison.case.workload and not any(bill.has_compute for bill in comparison.standing.bills)
    return [
        *comparison.case.not_counted,
        *(["the computer time to train and run a model"] if unpriced else []),
    ]


def _method(comparison: Comparison, context: Context) -> Record:
    trial, time = comparison.trial, comparison.trial.lines.time
    columns = trial.case.columns
    resampled = "blocks of time" if time is not None else "rows"
    speeds = [candidate.speed for candidate in comparison.candidates if candidate.speed]
    machines = sorted({run.machine for speed in speeds for run in speed.runs}) or [machine()]
    return {
        "split": context.method,
        "table_rows": context.table.height,
        "judged_from": None if time is None else context.write_moment(time.min()),
        "judged_to": None if time is None else context.write_moment(time.max()),
        "resampled": f"whole groups of {columns.group}" if columns.group else resampled,
        "features": context.features,
        "seed": trial.seed,
        "hardware": "; ".join(machines),
        "versions": {"python": platform.python_version()}
        | {name: sys.modules[name].__version__ for name in LIBRARIES if name in sys.modules},
        "fingerprint": hashlib.sha256(context.table.hash_rows().to_numpy().data).hexdigest()[:16],
    }
