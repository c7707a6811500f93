"""The one summary of a comparison. Terminal, JSON, Markdown, workbook and memo all show this and nothing else."""

import hashlib
import platform
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import cast

import numpy as np
import polars as pl

from netgain.arrays import blocks
from netgain.decide.problems import problem_of
from netgain.decide.rules import are_reversed
from netgain.economics.investment import Costs
from netgain.errors import Check
from netgain.evaluation import breakdown, metrics
from netgain.evaluation.checks import run_checks
from netgain.evaluation.comparison import Comparison, find_single_action_violation, name_single_actions
from netgain.evaluation.cost_summary import summarise_costs, summarise_lifetime
from netgain.evaluation.effect import lower_is_better
from netgain.evaluation.evaluation_set import Candidate
from netgain.evaluation.history_summary import HistoryFindings, check_conversions
from netgain.evaluation.plan import describe_plan, find_traits
from netgain.evaluation.purchases import describe_purchases, measure_bill
from netgain.evaluation.segments import to_bands
from netgain.evaluation.selection import Selection
from netgain.evaluation.sensitivity import Scenarios, analyse_sensitivity
from netgain.evaluation.sold_out import describe_floor
from netgain.evaluation.verdict import Verdict, describe_baseline
from netgain.learn.timing import describe_machine
from netgain.summary import schema
from netgain.summary.json_types import to_json_types

LIBRARIES = ("netgain", "numpy", "polars", "sklearn", "lightgbm", "xgboost")
PERIODS = 8


@dataclass(frozen=True)
class RunInfo:
    """What a job knows about a comparison that the comparison doesn't."""

    command: str
    split: str  # in words
    table: pl.DataFrame | None  # None if it stays in an engine
    table_rows: int
    pos_label: int
    checks: tuple[Check, ...]  # from reading and screening the table
    format_time: Callable[[float], str]
    features: tuple[str, ...] = ()
    importance: list[schema.Importance] | None = None


def summarise(
    scenarios: Scenarios, info: RunInfo, verdict: Verdict, history: HistoryFindings | None
) -> schema.ComparisonSummary:
    comparison = scenarios.comparison
    case, selection = comparison.case, comparison.selection
    sign = -1 if case.effect and lower_is_better(case) else 1
    candidates = _describe_candidates(comparison, info.pos_label)
    ranked = [candidates[index] for index in selection.ranking]
    benefits = [sign * c["gain"] if case.effect else c["uplift"] for c in candidates[: len(ranked)]]
    common: schema.Comparison = {
        "command": info.command,
        "title": case.title,
        "unit": case.unit,
        "rows": selection.rows,
        "weight": selection.weight,
        "verdict": verdict.to_dict(),
        "today": describe_baseline(selection),
        "not_counted": _list_not_counted(selection),
        "baseline": {"name": selection.baseline_name, "gain": selection.baseline_gain},
        "perfect": {"gain": comparison.perfect_gain},
        "candidates": ranked,
        "single_actions": _describe_single_actions(comparison, candidates),
        "differences": _compare_pairs(selection),
        "choosing_by": metrics.choose_by_metrics(ranked),
        "lifetime": summarise_lifetime(selection),
        **summarise_costs(selection, benefits, sign < 0),
        "sensitivity": analyse_sensitivity(scenarios),
        "checks": [check.to_dict() for check in (*info.checks, *run_checks(comparison))],
        "case": case.to_dict(),
        "method": _describe_method(comparison, info),
    }
    if case.effect:
        for each in (common["baseline"], *candidates):
            each["effect"] = sign * each["gain"]
        effect = schema.Effect(name=case.effect, lower_is_better=sign < 0)
        return to_json_types(schema.EffectSummary({"kind": "effect", **common, "effect": effect}))
    if case.quantity:
        ledger = comparison.ledgers[0]
        common["baseline"]["stock"] = breakdown.measure_stock(ledger, ledger.baseline_actions)
    ledger, leader = comparison.leader[1], _describe_leader(comparison, info)
    leader["plan"] = describe_plan(ledger)
    leader["traits"] = (
        [] if info.table is None else find_traits(ledger, leader["plan"], info.table, info.features)
    )
    if case.sources:
        leader["purchases"] = describe_purchases(comparison.ledgers[selection.leading_model])
    if history:
        leader["history"] = history.summarise()
        common["checks"] += [check.to_dict() for check in check_conversions(leader["history"]["conversions"])]
    return to_json_types(cast(schema.PayoffSummary, {"kind": "payoff", **common, **leader}))


def _describe_candidates(comparison: Comparison, pos_label: int) -> list[schema.Candidate]:
    selection = comparison.selection
    estimates, thresholds = selection.estimates, selection.thresholds
    low, high = estimates.intervals()
    low[selection.choice.leader] = selection.choice.low
    chances = estimates.chance_of_best(np.where(selection.choice.eligible, thresholds.running_cost, np.inf))
    models = comparison.evaluation_set.models
    readings = [(each.model, are_reversed(each.rules)) for each in comparison.candidates]
    rankings = {
        (n, way): metrics.score_model(models[n], pos_label, is_reversed=way)
        for n, way in set(readings)
        if n in models and not comparison.has_history
    }
    records = []
    for index, candidate in enumerate(comparison.candidates):
        uplifts = estimates.totals[index], low[index], high[index]
        record = _start_record(
            selection, candidate, selection.costs[index] if selection.costs else Costs(), uplifts
        )
        record["chance_best"], record["ruled_out"] = chances[index], selection.objections[index]
        record["metrics"] = rankings.get(readings[index], {})
        if not comparison.case.effect:
            _add_decisions(record, comparison, index, pos_label)
        if timing := candidate.timing and candidate.timing.to_dict():
            record["fit_seconds"] = timing["fit"]["seconds"]
            record["predict_seconds"] = timing["predict"]["seconds"]
            record["timing"] = timing
        records.append(record)
    return records


def _describe_single_actions(
    comparison: Comparison, described: list[schema.Candidate]
) -> list[schema.SingleAction]:
    """Every action, best first. Those that were candidates are `described` already."""
    indices = {candidate.action: index for index, candidate in enumerate(comparison.candidates)}
    found: list[schema.SingleAction] = []
    for action, name in enumerate(name_single_actions(comparison.case, comparison.models)):
        written = problem_of(comparison.case).single_actions[action]
        index = indices.get(action)
        is_contender = index is not None and bool(comparison.selection.choice.eligible[index])
        if index is not None and (is_contender or comparison.case.quantity):
            found.append({**described[index], "action": written, "is_contender": is_contender})
        elif comparison.case.actions:
            found.append(
                {**_describe_other_action(comparison, action, name), "action": written, "is_contender": False}
            )
    return sorted(found, key=lambda each: (bool(each["ruled_out"]), -each["uplift"]))


def _describe_other_action(comparison: Comparison, action: int, name: str) -> schema.Candidate:
    data, selection, actions = comparison.evaluation_set, comparison.selection, comparison.case.actions
    gain = data.gain_by_action[action]
    uplift = 0.0 if np.isclose(gain, selection.baseline_gain, 1e-12) else gain - selection.baseline_gain
    record = _start_record(selection, Candidate(name, ""), Costs(), (uplift, -np.inf, np.inf))
    record["ruled_out"] = find_single_action_violation(data, action)
    record["actions"] = dict.fromkeys(actions, 0) | {actions[action]: selection.rows}
    return record


def _start_record(
    selection: Selection, candidate: Candidate, costs: Costs, uplifts: tuple[float, float, float]
) -> schema.Candidate:
    """All that follows from an uplift and its two limits."""
    (uplift, low, high), baseline_gain = uplifts, selection.baseline_gain
    record: schema.Candidate = {
        "name": candidate.name,
        "model": candidate.model,
        "gain": baseline_gain + uplift,
        "uplift": uplift,
        "uplift_low": low,
        "uplift_high": high,
        "lift": uplift / baseline_gain if baseline_gain > 0 else None,
        "chance_best": 0.0,
        "ruled_out": None,
        "actions": {},
        "metrics": {},
    }
    if selection.case.effect or selection.schedule is None:
        return record
    weight = selection.weight
    return {**record, **selection.schedule.appraise(costs, (uplift / weight, low / weight, high / weight))}


def _add_decisions(record: schema.Candidate, comparison: Comparison, index: int, pos_label: int) -> None:
    data = comparison.evaluation_set
    candidate, ledger = comparison.candidates[index], comparison.ledgers[index]
    model, rules = data.models.get(candidate.model), [rule.name for rule in candidate.rules]
    record["rule"] = max(
        rules, key=rules.count, default="always" if candidate.is_single_action else "as decided"
    )
    record["actions"] = breakdown.count_actions(ledger)
    if comparison.case.sources:
        paid = measure_bill(ledger)
        record["bill"], record["consulted"] = paid["bill"], paid["consulted"]
    if comparison.case.quantity:
        record["metrics"] = metrics.score_quantities(ledger, model.scores if model else None)
        record["stock"] = breakdown.measure_stock(ledger, ledger.actions)
        if comparison.case.is_capped:
            record["floor"] = describe_floor(ledger)
    elif not comparison.has_history:
        confusion = metrics.score_actions(ledger, data.held_out.counted, pos_label)
        record["metrics"] = confusion | record["metrics"]
    if model and candidate.rule_spec and candidate.rule_spec.kind == "best-cutoff":
        record["hindsight"] = breakdown.find_hindsight(model, candidate)


def _describe_leader(comparison: Comparison, info: RunInfo) -> schema.LeaderDetails:
    """A closer look at the candidate that the verdict is about. Curves of scores are the leading model's."""
    data, index, periods = comparison.evaluation_set, comparison.selection.leading_model, None
    ledger, candidate = comparison.leader[1], comparison.candidates[index]
    model = data.models.get(candidate.model)
    if data.time is not None:
        to_periods = partial(to_bands, count=PERIODS, write=info.format_time)
        periods = breakdown.sum_by_segment(*data.segment(*comparison.leader, to_periods))
    return {
        "action_table": [] if comparison.has_history else breakdown.cross_tabulate(ledger),
        "bridge": [] if comparison.has_history else breakdown.bridge_uplift(ledger),
        "cutoff_curve": breakdown.trace_cutoff_curve(model, candidate) if model else None,
        "capacity": breakdown.measure_capacity(model, candidate.rules, comparison.ledgers[index])
        if model
        else [],
        "calibration": metrics.trace_calibration(model, candidate.rules)
        if model and not comparison.has_history
        else [],
        "segments": comparison.segments,
        "periods": periods,
        "importance": info.importance,
    }


def _compare_pairs(selection: Selection) -> list[schema.Difference]:
    """The uplift of each candidate over each that ranks below it."""
    pairs, names = np.array(list(combinations(selection.ranking, 2))), selection.names
    found: list[schema.Difference] = []
    for part in blocks(len(pairs), 256):
        first, second = pairs[part].T
        paired = selection.estimates.differences(first, second)
        found += [
            {"first": names[a], "second": names[b], "difference": total, "low": low, "high": high}
            for a, b, total, low, high in zip(first, second, paired.totals, *paired.intervals(), strict=True)
        ]
    return found


def _list_not_counted(selection: Selection) -> list[str]:
    has_model = not selection.candidates[selection.choice.leader].is_single_action
    is_unpriced = (
        has_model and selection.case.workload and not any(costs.has_compute for costs in selection.costs)
    )
    return [*selection.case.not_counted, *(["the computer time to build and run it"] if is_unpriced else [])]


def _describe_method(comparison: Comparison, info: RunInfo) -> schema.Method:
    data, case = comparison.evaluation_set, comparison.case
    resampled = "rows" if data.time is None else "blocks of time"
    machines = {run.machine for each in comparison.candidates if each.timing for run in each.timing.runs}
    return {
        "split": info.split,
        "table_rows": info.table_rows,
        "judged_from": None if data.time is None else info.format_time(data.time.min()),
        "judged_to": None if data.time is None else info.format_time(data.time.max()),
        "resampled": f"whole groups of {case.columns.group}" if case.columns.group else resampled,
        "scored_outcome": case.outcome_names[info.pos_label] if len(case.outcome_names) == 2 else None,
        "seed": data.held_out.seed,
        "hardware": "; ".join(sorted(machines)) or describe_machine(),
        "versions": {"python": platform.python_version()}
        | {name: sys.modules[name].__version__ for name in LIBRARIES if name in sys.modules},
        "features": list(info.features),
        "engine": data.engine,
        "fingerprint": None if info.table is None else fingerprint(info.table),
    }


def fingerprint(table: pl.DataFrame) -> str:
    return hashlib.sha256(table.fill_nan(None).hash_rows().to_numpy().data).hexdigest()[:16]
