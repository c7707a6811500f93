"""Reasons to doubt a comparison. Each check has a stable code, and the manual explains each."""

from collections.abc import Iterator

import numpy as np

from netgain.arrays import Floats, Ints, blocks
from netgain.case import payoff
from netgain.case.labels import label
from netgain.decide.capacity import exceeds, limits
from netgain.decide.rule_fitting import OutOfFoldScores
from netgain.economics.investment import Schedule
from netgain.errors import Check, suggest
from netgain.evaluation.candidate import Candidate
from netgain.evaluation.comparison import Comparison
from netgain.evaluation.held_out_rows import HeldOutRows
from netgain.evaluation.ledger import Ledger, estimate_uplift
from netgain.evaluation.metrics import of_ranking
from netgain.formatting import count, money, percent

FEW_ROWS, LARGE_PART = 3, 0.25
FEW_OUTCOMES = 50
FEW_UNITS = 20
NEAR_PERFECT = 0.95
SCREENED_LINES = 60_000


def is_indifferent(held_out: HeldOutRows) -> bool:
    return bool(held_out.case.gain) and all(_never_behind(held_out)[0])


def checks(comparison: Comparison) -> Iterator[Check]:
    held_out = comparison.held_out
    if held_out.case.gain:
        yield from of_payoff(held_out)
        yield from _baseline_over_limit(held_out)
    yield from _unmatched_text(held_out)
    yield from _outgrown(comparison.selection.schedule)
    yield from of_sample_size(held_out)
    if not held_out.case.effect:
        leader = comparison.selection.choice.leader
        uplift = held_out.by_row(comparison.ledgers[leader].uplift)
        yield from of_concentration(uplift[uplift > 0], uplift.sum(), len(uplift), comparison.names[leader])
        if comparison.selection.choice.adopt:
            yield from _single_action(comparison.ledgers[leader], comparison.names[leader])
    # One check for each model, and the rule auto, which has the least to fear, only if it stands alone.
    for candidate in {c.model: c for c in sorted(comparison.candidates, key=_is_auto, reverse=True)}.values():
        yield from of_direction(held_out, candidate)
        if held_out.case.gain:
            yield from _calibration(held_out, candidate)


def _is_auto(candidate: Candidate) -> bool:
    return candidate.rule_spec is not None and candidate.rule_spec.kind == "auto"


def _never_behind(held_out: HeldOutRows) -> tuple[list[bool], list[bool]]:
    """For each action: whether it is best in every row under every outcome, and whether another always beats it."""
    size = len(held_out.case.actions)
    at_least = np.ones((size, size), bool)
    for part in blocks(held_out.lines.size, max(1, size * size * len(held_out.case.outcome_names) // 8)):
        gains = payoff.table(held_out.lines.take(part))
        for one, other in zip(*np.nonzero(at_least & ~np.eye(size, dtype=bool)), strict=True):
            at_least[one, other] = (gains[:, one] >= gains[:, other]).all()
        if at_least.sum() == size:
            break
    return [bool(row.all()) for row in at_least], [bool(row.any()) for row in at_least.T & ~at_least]


def of_payoff(held_out: HeldOutRows) -> Iterator[Check]:
    case = held_out.case
    always, outdone = _never_behind(held_out)
    remedy = "Look for a wrong sign or a missing cost in [gain]."
    if all(always):
        yield Check(
            "no-difference", "Every action earns the same, so the decision makes no difference.", remedy
        )
    elif any(always) and not case.capacity:
        best = case.actions[always.index(True)]
        cause = (
            f"{best!r} earns at least as much as any other action under every outcome, so no model is needed."
        )
        yield Check("dominant-action", cause, f"Always take it. If that is a surprise: {remedy.lower()}")
    if case.capacity:  # an action that is never best still takes the rows that the limits turn away
        return
    top = np.zeros(len(case.actions), bool)
    if len(case.actions) > 2:
        rows = held_out.lines.sample(200, held_out.seed)[1]
        calibrators = np.random.default_rng(0).dirichlet(
            np.full(len(case.outcome_names), 0.3), 4_000 // len(top)
        )
        top[np.unique((payoff.table(rows) @ calibrators.T).argmax(axis=1))] = True
    for action, is_outdone, is_top in zip(case.actions, outdone, top, strict=True):
        if is_outdone or (top.any() and not is_top and not all(always)):
            yield Check("never-best", f"{action!r} is never the best action, whatever the forecast.", remedy)


def _unmatched_text(held_out: HeldOutRows) -> Iterator[Check]:
    for name, text in sorted(
        {pair for formula in held_out.case.formulas.values() for pair in formula.quoted}
    ):
        values = held_out.lines.columns[name]
        if not (values == label(text)).any():
            cause = f"A formula tests whether {name!r} is {text!r}, and in no judged row is it."
            yield Check("unmatched-text", cause, suggest(text, sorted(set(values[:SCREENED_LINES]))))


def of_headroom(uplift: float, headroom: float, name: str) -> Iterator[Check]:
    if uplift > NEAR_PERFECT * headroom > 0:
        cause = f"{name} earns {percent(uplift / headroom)} of what perfect foresight would add."
        yield Check("near-perfect", cause, "Make sure that every feature and amount is known when deciding.")


def _outgrown(schedule: Schedule | None) -> Iterator[Check]:
    if schedule and schedule.rows_a_year < 0.95 * Schedule(schedule.workload).rows_a_year:
        cause = (
            f"A count or budget suffices for {count(schedule.rows_a_year, 'row')} like these a year, fewer than the "
            "workload has, so yearly figures count only that many."
        )
        yield Check(
            "capacity-outgrown", cause, "For the full figure, judge a table of the workload's volume."
        )


def _baseline_over_limit(held_out: HeldOutRows) -> Iterator[Check]:
    name, today = held_out.baseline
    for limit in limits(held_out.counted):
        if exceeds(limit, today == limit.action):
            cause = f"The baseline, {name}, breaks the limit that every candidate keeps to ({limit.name})."
            yield Check(
                "baseline-over-limit", cause, "State a baseline that keeps to it, or leave `baseline` out."
            )


def _single_action(ledger: Ledger, name: str) -> Iterator[Check]:
    """A model can beat a poor baseline merely by doing something else in every row."""
    held_out = ledger.held_out
    if held_out.case.baseline is None:
        return
    blind = held_out.with_case(held_out.case.changed(baseline=None))
    (over_blind,) = Ledger.each(blind, [ledger.actions])
    if (
        over_blind.baseline_gain.sum() > ledger.baseline_gain.sum()
        and estimate_uplift([over_blind]).intervals()[0] <= 0
    ):
        cause = (
            f"{name} is not shown to earn more than {blind.baseline[0]!r} in every row, which needs no model."
        )
        yield Check(
            "no-model-needed", cause, "Try that first. Without `baseline`, models are compared with it."
        )


def of_sample_size(held_out: HeldOutRows) -> Iterator[Check]:
    names = held_out.case.outcome_names
    seen = np.bincount(held_out.lines.outcome, held_out.share, len(names)) if names else np.zeros(0)
    if len(seen) and seen.min() < FEW_OUTCOMES:
        cause = (
            f"The outcome {names[seen.argmin()]!r} occurs in only {count(round(seen.min()), 'judged row')}."
        )
        yield Check("few-outcomes", cause, "The range is itself uncertain: gather more of them.")
    if (units := int(held_out.bucket.max()) + 1) < FEW_UNITS <= held_out.size:
        cause = f"The rows fall into only {units} groups or moments, and those are what varies."
        yield Check("few-groups", cause, "The range is wide for that reason: gather more of them.")


def of_concentration(wins: Floats, total: float, rows: int, name: str) -> Iterator[Check]:
    if total > 0 and rows > 10 * FEW_ROWS:
        top = np.partition(wins, -min(FEW_ROWS, len(wins)))[-FEW_ROWS:]
        if top.sum() > LARGE_PART * total:
            cause = f"{count(len(top), 'row')} make up {percent(top.sum() / total)} of the uplift of {name}."
            yield Check(
                "few-rows-carry-uplift", cause, "Verify those rows in the ledger, and plan on the low end."
            )


def of_direction(held_out: HeldOutRows, candidate: Candidate) -> Iterator[Check]:
    if candidate.scores is None or candidate.scores.values.ndim != 1:
        return
    kept, rows = held_out.lines.sample(SCREENED_LINES, held_out.seed)
    scores = candidate.scores.take(kept)
    hit = rows.outcome == scores.pos_label
    if hit.any() and not hit.all():
        area = of_ranking(scores.values, hit, np.ones(rows.size))["roc_auc"]
        error = np.sqrt((1 / hit.sum() + 1 / (~hit).sum()) / 12 * held_out.lines.size / held_out.size)
        if area < 0.45 and area < 0.5 - 3 * error:
            scored, other = (held_out.case.outcome_names[k] for k in (scores.pos_label, 1 - scores.pos_label))
            cause = f"{candidate.model} runs the wrong way: it is lower for {scored!r} (ROC AUC {area:.2f})."
            yield Check("reversed-score", cause, f"If it scores {other!r}, say so with --score-for.")
    if not candidate.scores.are_probabilities and candidate.timing is None:
        cause = f"{candidate.model} has values outside 0 to 1, so it is never read as a probability."
        yield Check("not-probabilities", cause, "Expected gain calibrates it on other rows first.")


def _calibration(held_out: HeldOutRows, candidate: Candidate) -> Iterator[Check]:
    """Where the scores would act, do they promise the uplift that comes about?"""
    if candidate.scores is None or not candidate.scores.are_probabilities:
        return
    is_auto = _is_auto(candidate)
    if is_auto and candidate.timing is not None:
        return  # the model was trained here, and nobody will see its raw scores
    kept, rows = held_out.counted.sample(SCREENED_LINES, held_out.seed)
    scores, line = candidate.scores.take(kept), np.arange(rows.size)
    expected, earned = payoff.expected(rows, scores.probabilities()), payoff.by_action(rows)
    better = OutOfFoldScores(rows, scores).calibrated.decision_function(rows, scores)
    today, face_value, corrected = held_out.baseline[1][kept], expected.argmax(axis=1), better.argmax(axis=1)

    def uplift(gains: Floats, actions: Ints) -> Floats:
        return rows.weighted(gains[line, actions] - gains[line, today])

    promised, real = uplift(expected, face_value).sum(), uplift(earned, face_value).sum()
    lost = uplift(better, corrected).sum() - uplift(better, face_value).sum()
    if lost > 0.05 * abs(uplift(better, corrected).sum()) > 0 or (lost > 0 and promised > 0 > real):
        unit = held_out.case.unit
        cause = (
            f"The probabilities of {candidate.model} are off where money is at stake: at face value they "
            f"promise an uplift of {money(promised, unit)} and deliver {money(real, unit)}."
        )
        yield Check(
            "miscalibrated", cause, f"The rule auto {'has allowed' if is_auto else 'allows'} for that."
        )
