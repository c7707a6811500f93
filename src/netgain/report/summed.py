"""The summary of a table that stays in its engine. It has the usual keys, and null for what takes rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from netgain.appraise import breakdown, checks, metrics
from netgain.appraise.segments import banded
from netgain.appraise.trial import Trial
from netgain.appraise.verdict import Verdict, verdict
from netgain.check import Check
from netgain.decide.scores import Scores
from netgain.engines.cutoffs import JUDGED
from netgain.engines.histogram import starts
from netgain.engines.lessons import Model
from netgain.engines.review import Review
from netgain.engines.segments import segments_of
from netgain.engines.sheet import passed
from netgain.report.details import PERIODS, rule_name
from netgain.report.sections import Record
from netgain.report.summary import Details, assembled, method_of


@dataclass(frozen=True)
class Setting:
    """What the job knows that the review doesn't."""

    method: str
    about: int
    by: str | None
    write_moment: Callable[[float], str]
    checks: Sequence[Check]


def summed_verdict(review: Review) -> Verdict:
    alike = checks.is_indifferent(Trial.of(review.limits.likeness, [], review.seed))
    return verdict(review.standing, alike and not review.standing.evidence.totals.any())


def summed_summary(review: Review, setting: Setting, found: Verdict) -> Record:
    standing, bound, ledger = review.standing, review.payoffs.bound, review.ledgers[0]
    ranked = {name: metrics.of_scores(*model.judged) for name, model in review.models.items()}
    details = Details(
        "evaluate",
        [
            _decisions(review, n, setting.about, ranked.get(c.model, {}))
            for n, c in enumerate(review.candidates)
        ],
        _leader(review, setting),
        {"stock": breakdown.stock(ledger.trial, ledger.baseline_actions)} if bound.case.quantity else {},
        review.limits.perfect,
        [*setting.checks, *_checks(review)],
        None,
        {
            "split": setting.method,
            "table_rows": bound.size,
            **method_of(standing, review.folds.moments, setting.write_moment, setting.about),
            "features": (),
            "engine": bound.sheet.engine.name,
            "fingerprint": None,
        },
    )
    return assembled(standing, found, details)


def _decisions(review: Review, index: int, about: int, ranked: dict[str, float]) -> Record:
    candidate, ledger = review.candidates[index], review.ledgers[index]
    record: Record = {
        "rule": rule_name(candidate),
        "metrics": metrics.of_actions(ledger, None, about, review.limits.totals) | ranked,
    }
    if candidate.recipe and candidate.recipe.kind == "best-cutoff":
        record["hindsight"] = _hindsight(review.models[candidate.model])
    if ledger.trial.case.quantity:
        return record | {"actions": {}, "stock": breakdown.stock(ledger.trial, ledger.actions)}
    return record | {"actions": breakdown.action_counts(ledger)}


def _hindsight(model: Model) -> dict[str, float]:
    rule, gain = model.search.best(JUDGED)
    return {"cutoff": rule.at, "gain": gain}


def _leader(review: Review, setting: Setting) -> Record:
    index, bound, moments = review.standing.choice.leader, review.payoffs.bound, review.folds.moments
    ledger, candidate = review.ledgers[index], review.candidates[index]
    record: Record = {
        "action_table": [] if bound.case.quantity else breakdown.action_table(ledger),
        "bridge": breakdown.bridge(ledger),
        "capacity": [],
        "calibration": [],
        **dict.fromkeys(("cutoff_curve", "segments", "periods", "importance")),
    }
    if candidate.recipe:
        model = review.models[candidate.model]
        if (forecast := metrics.forecast(model.judged[0], candidate)) is not None:
            record["calibration"] = metrics.calibration(model.judged[0], forecast, setting.about)
        if len(model.scored.values) == 1 and not model.search.grid:
            values, extra, floor = model.search.sums(JUDGED)
            scores, action = Scores(values, setting.about, model.scored.are_probabilities), model.sides.above
            record["cutoff_curve"] = breakdown.curve_of(
                scores, extra, floor, bound.case.actions[action], _hindsight(model), candidate.rules
            )
    if setting.by:
        segment, names = segments_of(bound.columns, setting.by, review.folds.fold >= 0)
        summed = review.decided(index).by({"segment": segment})
        rows = breakdown.by_segment(summed, summed.sums["segment"].to_numpy(), names)
        record["segments"] = {"by": setting.by, "rows": rows}
    if moments is not None and bound.case.columns.time:
        codes, names = banded(moments, PERIODS, setting.write_moment)
        period = passed(bound.numbers[bound.case.columns.time], starts(moments, codes))
        summed = review.decided(index).by({"period": period})
        record["periods"] = breakdown.by_segment(summed, summed.sums["period"].to_numpy(), names)
    return record


def _checks(review: Review) -> Iterator[Check]:
    standing = review.standing
    ledger, name = review.ledgers[standing.choice.leader], standing.names[standing.choice.leader]
    if standing.case.gain:
        yield from checks.of_payoff(Trial.of(review.limits.likeness, [], review.seed))
    yield from checks.of_sample_size(ledger.trial)
    wins = np.maximum(ledger.sums["largest"].to_numpy(), 0)
    yield from checks.of_concentration(wins[wins > 0], float(ledger.uplift.sum()), standing.rows, name)
    for candidate in {c.model: c for c in review.candidates if c.recipe}.values():
        yield from checks.of_direction(review.models[candidate.model].judged[0], candidate)
