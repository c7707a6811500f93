"""The summary of a table that stays in its engine. It has the usual keys, and null for what takes rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from netgain.decide.scores import Scores
from netgain.engines.cutoff_search import JUDGED
from netgain.engines.evaluation_set import Review
from netgain.engines.histogram import starts
from netgain.engines.model_scores import Model
from netgain.engines.query import count_edges_below
from netgain.engines.segments import segments_of
from netgain.errors import Check
from netgain.evaluation import breakdown, checks, metrics
from netgain.evaluation.details import PERIODS, rule_name
from netgain.evaluation.held_out_rows import HeldOutRows
from netgain.evaluation.segments import to_bands
from netgain.evaluation.summary import Details, Record, assembled, method_of
from netgain.evaluation.verdict import Verdict, reach_verdict


@dataclass(frozen=True)
class Setting:
    """What the job knows that the review doesn't."""

    method: str
    pos_label: int
    by: str | None
    format_time: Callable[[float], str]
    checks: Sequence[Check]


def summed_verdict(review: Review) -> Verdict:
    alike = checks.is_indifferent(HeldOutRows.from_folds(review.limits.likeness, [], review.seed))
    return reach_verdict(review.selection, alike and not review.selection.estimates.totals.any())


def summed_summary(review: Review, setting: Setting, found: Verdict) -> Record:
    selection, bound, ledger = review.selection, review.payoffs.bound, review.ledgers[0]
    ranked = {name: metrics.of_scores(*model.judged) for name, model in review.models.items()}
    details = Details(
        "evaluate",
        [
            _decisions(review, n, setting.pos_label, ranked.get(c.model, {}))
            for n, c in enumerate(review.candidates)
        ],
        _leader(review, setting),
        {"stock": breakdown.stock(ledger.held_out, ledger.baseline_actions)} if bound.case.quantity else {},
        review.limits.perfect,
        [*setting.checks, *_checks(review)],
        None,
        {
            "split": setting.method,
            "table_rows": bound.size,
            **method_of(selection, review.folds.timestamps, setting.format_time, setting.pos_label),
            "features": (),
            "engine": bound.query.engine.name,
            "fingerprint": None,
        },
    )
    return assembled(selection, found, details)


def _decisions(review: Review, index: int, pos_label: int, ranked: dict[str, float]) -> Record:
    candidate, ledger = review.candidates[index], review.ledgers[index]
    record: Record = {
        "rule": rule_name(candidate),
        "metrics": metrics.of_actions(ledger, None, pos_label, review.limits.totals) | ranked,
    }
    if candidate.rule_spec and candidate.rule_spec.kind == "best-cutoff":
        record["hindsight"] = _hindsight(review.models[candidate.model])
    if ledger.held_out.case.quantity:
        return record | {"actions": {}, "stock": breakdown.stock(ledger.held_out, ledger.actions)}
    return record | {"actions": breakdown.action_counts(ledger)}


def _hindsight(model: Model) -> dict[str, float]:
    rule, gain = model.search.best(JUDGED)
    return {"cutoff": rule.at, "gain": gain}


def _leader(review: Review, setting: Setting) -> Record:
    index, bound, timestamps = review.selection.choice.leader, review.payoffs.bound, review.folds.timestamps
    ledger, candidate = review.ledgers[index], review.candidates[index]
    record: Record = {
        "action_table": [] if bound.case.quantity else breakdown.action_table(ledger),
        "bridge": breakdown.bridge(ledger),
        "capacity": [],
        "calibration": [],
        **dict.fromkeys(("cutoff_curve", "segments", "periods", "importance")),
    }
    if candidate.rule_spec:
        model = review.models[candidate.model]
        if (forecast := metrics.forecast(model.judged[0], candidate)) is not None:
            record["calibration"] = metrics.calibration(model.judged[0], forecast, setting.pos_label)
        if len(model.scored.values) == 1 and not model.search.grid:
            values, extra, floor = model.search.sums(JUDGED)
            scores, action = (
                Scores(values, setting.pos_label, model.scored.are_probabilities),
                model.sides.above,
            )
            record["cutoff_curve"] = breakdown.curve_of(
                scores, extra, floor, bound.case.actions[action], _hindsight(model), candidate.rules
            )
    if setting.by:
        segment, names = segments_of(bound.columns, setting.by, review.folds.fold >= 0)
        summed = review.decided(index).by({"segment": segment})
        rows = breakdown.by_segment(summed, summed.sums["segment"].to_numpy(), names)
        record["segments"] = {"by": setting.by, "rows": rows}
    if timestamps is not None and bound.case.columns.time:
        codes, names = to_bands(timestamps, PERIODS, setting.format_time)
        period = count_edges_below(bound.numbers[bound.case.columns.time], starts(timestamps, codes))
        summed = review.decided(index).by({"period": period})
        record["periods"] = breakdown.by_segment(summed, summed.sums["period"].to_numpy(), names)
    return record


def _checks(review: Review) -> Iterator[Check]:
    selection = review.selection
    ledger, name = review.ledgers[selection.choice.leader], selection.names[selection.choice.leader]
    if selection.case.gain:
        yield from checks.of_payoff(HeldOutRows.from_folds(review.limits.likeness, [], review.seed))
    yield from checks.of_sample_size(ledger.held_out)
    wins = np.maximum(ledger.sums["largest"].to_numpy(), 0)
    yield from checks.of_concentration(wins[wins > 0], float(ledger.uplift.sum()), selection.rows, name)
    for candidate in {c.model: c for c in review.candidates if c.rule_spec}.values():
        yield from checks.of_direction(review.models[candidate.model].judged[0], candidate)
