"""The parts of a summary that are worked out from the rows of a comparison in memory."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from netgain.appraise import breakdown, metrics
from netgain.appraise.candidate import Candidate
from netgain.appraise.checks import checks
from netgain.appraise.comparison import Comparison
from netgain.appraise.segments import banded, segmented
from netgain.appraise.sensitivity import sensitivity
from netgain.appraise.verdict import Verdict
from netgain.check import Check
from netgain.decide.baseline import perfect
from netgain.decide.rules import Cutoff
from netgain.report.sections import Record
from netgain.report.summary import Details, assembled, method_of

PERIODS = 8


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
    importance: pl.DataFrame | None = None


def summary(comparison: Comparison, context: Context, verdict: Verdict) -> Record:
    case, trial = comparison.case, comparison.trial
    ranking = {c.model: c.scores for c in comparison.candidates if c.scores is not None}
    ranked = {model: metrics.of_scores(trial, scores) for model, scores in ranking.items()}
    candidates = [
        {"actions": {}, "metrics": own} if case.effect else _decisions(comparison, index, context.about, own)
        for index, own in enumerate(ranked.get(c.model, {}) for c in comparison.candidates)
    ]
    details = Details(
        context.command,
        candidates,
        {} if case.effect else _leader(comparison, context),
        {"stock": breakdown.stock(trial, trial.baseline[1])} if case.quantity else {},
        None if case.effect else _perfect(comparison),
        [*context.checks, *checks(comparison)],
        sensitivity(comparison),
        _method(comparison, context),
    )
    return assembled(comparison.standing, verdict, details)


def _decisions(comparison: Comparison, index: int, about: int, ranked: dict[str, float]) -> Record:
    candidate, ledger, trial = comparison.candidates[index], comparison.ledgers[index], comparison.trial
    record: Record = {
        "rule": rule_name(candidate),
        "actions": breakdown.action_counts(ledger),
        "metrics": metrics.of_actions(ledger, candidate.scores, about) | ranked,
    }
    if candidate.recipe and candidate.recipe.kind == "best-cutoff":
        record["hindsight"] = breakdown.hindsight(trial, candidate)
    if trial.case.quantity:
        record["stock"] = breakdown.stock(trial, ledger.actions)
    return record


def rule_name(candidate: Candidate) -> str:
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
        "importance": None if context.importance is None else context.importance.to_dicts(),
    }
    if context.segments is not None:
        codes, names = segmented(context.segments.gather(np.asarray(trial.lines.position)))
        record["segments"] = {"by": context.segments.name, "rows": breakdown.by_segment(ledger, codes, names)}
    if trial.lines.time is not None:
        record["periods"] = breakdown.by_segment(
            ledger, *banded(trial.lines.time, PERIODS, context.write_moment)
        )
    return record


def _perfect(comparison: Comparison) -> float:
    trial = comparison.trial
    return float(trial.earned(trial.by_batch(lambda rows, _: perfect(rows))).sum())


def _method(comparison: Comparison, context: Context) -> Record:
    hashes = context.table.fill_nan(None).hash_rows().to_numpy()
    return {
        "split": context.method,
        "table_rows": context.table.height,
        **method_of(comparison.standing, comparison.trial.lines.time, context.write_moment, context.about),
        "features": context.features,
        "engine": None,
        "fingerprint": hashlib.sha256(hashes.data).hexdigest()[:16],
    }
