"""The parts of a summary that are worked out from the rows of a comparison in memory."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from netgain.decide.baseline import perfect
from netgain.decide.rules import Cutoff
from netgain.errors import Check
from netgain.evaluation import breakdown, metrics
from netgain.evaluation.candidate import Candidate
from netgain.evaluation.checks import checks
from netgain.evaluation.comparison import Comparison
from netgain.evaluation.segments import to_bands, to_segments
from netgain.evaluation.sensitivity import sensitivity
from netgain.evaluation.summary import Details, Record, assembled, method_of
from netgain.evaluation.verdict import Verdict

PERIODS = 8


@dataclass(frozen=True)
class RunInfo:
    """What a job knows about a comparison that the comparison doesn't."""

    command: str
    method: str
    table: pl.DataFrame
    pos_label: int
    checks: tuple[Check, ...]
    format_time: Callable[[float], str]
    segments: pl.Series | None = None
    features: tuple[str, ...] = ()
    importance: pl.DataFrame | None = None


def summary(comparison: Comparison, context: RunInfo, verdict: Verdict) -> Record:
    case, held_out = comparison.case, comparison.held_out
    ranking = {c.model: c.scores for c in comparison.candidates if c.scores is not None}
    ranked = {model: metrics.of_scores(held_out, scores) for model, scores in ranking.items()}
    candidates = [
        {"actions": {}, "metrics": own}
        if case.effect
        else _decisions(comparison, index, context.pos_label, own)
        for index, own in enumerate(ranked.get(c.model, {}) for c in comparison.candidates)
    ]
    details = Details(
        context.command,
        candidates,
        {} if case.effect else _leader(comparison, context),
        {"stock": breakdown.stock(held_out, held_out.baseline[1])} if case.quantity else {},
        None if case.effect else _perfect(comparison),
        [*context.checks, *checks(comparison)],
        sensitivity(comparison),
        _method(comparison, context),
    )
    return assembled(comparison.selection, verdict, details)


def _decisions(comparison: Comparison, index: int, pos_label: int, ranked: dict[str, float]) -> Record:
    candidate, ledger, held_out = comparison.candidates[index], comparison.ledgers[index], comparison.held_out
    record: Record = {
        "rule": rule_name(candidate),
        "actions": breakdown.action_counts(ledger),
        "metrics": metrics.of_actions(ledger, candidate.scores, pos_label) | ranked,
    }
    if candidate.rule_spec and candidate.rule_spec.kind == "best-cutoff":
        record["hindsight"] = breakdown.hindsight(held_out, candidate)
    if held_out.case.quantity:
        record["stock"] = breakdown.stock(held_out, ledger.actions)
    return record


def rule_name(candidate: Candidate) -> str:
    names = [
        "tuned cut-off" if isinstance(rule, Cutoff) and rule.is_tuned else rule.name
        for rule in candidate.rules
    ]
    return max(names, key=names.count, default="as decided")


def _leader(comparison: Comparison, context: RunInfo) -> Record:
    """A closer look at the candidate that the verdict is about."""
    held_out, index = comparison.held_out, comparison.selection.choice.leader
    ledger, candidate = comparison.ledgers[index], comparison.candidates[index]
    forecast = metrics.forecast(held_out, candidate)
    record: Record = {
        "action_table": breakdown.action_table(ledger),
        "bridge": breakdown.bridge(ledger),
        "cutoff_curve": breakdown.cutoff_curve(held_out, candidate),
        "capacity": breakdown.capacity_use(ledger, candidate),
        "calibration": [] if forecast is None else metrics.calibration(held_out, forecast, context.pos_label),
        "segments": None,
        "periods": None,
        "importance": None if context.importance is None else context.importance.to_dicts(),
    }
    if context.segments is not None:
        codes, names = to_segments(context.segments.gather(np.asarray(held_out.lines.position)))
        record["segments"] = {"by": context.segments.name, "rows": breakdown.by_segment(ledger, codes, names)}
    if held_out.lines.time is not None:
        record["periods"] = breakdown.by_segment(
            ledger, *to_bands(held_out.lines.time, PERIODS, context.format_time)
        )
    return record


def _perfect(comparison: Comparison) -> float:
    held_out = comparison.held_out
    return float(held_out.earned(held_out.by_batch(lambda rows, _: perfect(rows))).sum())


def _method(comparison: Comparison, context: RunInfo) -> Record:
    hashes = context.table.fill_nan(None).hash_rows().to_numpy()
    return {
        "split": context.method,
        "table_rows": context.table.height,
        **method_of(
            comparison.selection, comparison.held_out.lines.time, context.format_time, context.pos_label
        ),
        "features": context.features,
        "engine": None,
        "fingerprint": hashlib.sha256(hashes.data).hexdigest()[:16],
    }
