"""Reasons to doubt a comparison, in memory or in an engine. Each has a stable code, which the manual explains."""

from collections.abc import Iterator, Sequence

import numpy as np

from netgain.arrays import PerRow, materialize, pick
from netgain.case import payoff
from netgain.decide.row_view import RowView
from netgain.decide.rule_fitting import OutOfFoldScores, uncalibrated_rule
from netgain.decide.rules import are_reversed
from netgain.errors import Check
from netgain.evaluation.comparison import Comparison
from netgain.evaluation.dominance import find_dominance, find_never_best
from netgain.evaluation.evaluation_set import Candidate, ModelScores
from netgain.evaluation.metrics import score_ranking
from netgain.evaluation.mistakes import check_unpriced
from netgain.evaluation.sold_out import describe_floor
from netgain.formatting import count, money, percent, series

FEW_ROWS, LARGE_PART = 3, 0.25
FEW_OUTCOMES = 50
FEW_UNITS = 20
NEAR_PERFECT = 0.95
SCREENED_LINES = 60_000


def run_checks(comparison: Comparison) -> Iterator[Check]:
    for check, needs_payoff in (
        (_check_costs, False),
        (_check_dominance, True),
        (_check_sample_size, False),
        (_check_concentration, True),
        (_check_scores, False),
        (_check_segments, True),
        (_check_headroom, True),
        (_check_lost_sales, True),
    ):
        if not (needs_payoff and comparison.case.effect):
            yield from check(comparison)


def is_indifferent(comparison: Comparison) -> bool:
    """Whether every action earns the same."""
    if (
        not comparison.case.actions
        or comparison.case.has_effects
        or comparison.selection.estimates.totals.any()
    ):
        return False
    return all(find_dominance(comparison.evaluation_set.held_out.lines)[0])


def _check_costs(comparison: Comparison) -> Iterator[Check]:
    yield from check_unpriced(comparison.selection)
    if any(each.is_trained and each.timing is None for each in comparison.candidates):
        cause = "The candidates ran on different kinds of machine, so their times are not compared."
        yield Check("mixed-machines", cause, "Give each kind its price under [workload.machines].")


def _check_dominance(comparison: Comparison) -> Iterator[Check]:
    case, held_out = comparison.case, comparison.evaluation_set.held_out
    if not case.actions or case.has_effects:  # an action that costs money may pay through the outcome
        return
    dominant, dominated = find_dominance(held_out.lines)
    remedy = "Look for a wrong sign or a missing cost in [gain]."
    if all(dominant):
        cause = "Every action earns the same, so the decision makes no difference."
        yield Check("no-difference", cause, remedy)
    elif any(dominant) and not case.capacity:
        best = case.actions[dominant.index(True)]
        cause = (
            f"{best!r} earns at least as much as any other action under every outcome, so no model is needed."
        )
        yield Check("dominant-action", cause, f"Always take it. If that is a surprise: {remedy.lower()}")
    if case.capacity:  # an action that is never best still takes the rows that the limits turn away
        return
    # An engine's sketch may lack the rows in which an action is best.
    ledgers = comparison.ledgers if comparison.evaluation_set.engine else ()
    taken = {
        a for c, each in zip(comparison.candidates, ledgers, strict=False) if c.rules for a in each.actions
    }
    never_best = set(find_never_best(held_out.lines)) - taken if len(case.actions) > 2 else set()
    for action, name in enumerate(case.actions):
        if dominated[action] or action in never_best:
            yield Check("never-best", f"{name!r} is never the best action, whatever the forecast.", remedy)


def _check_sample_size(comparison: Comparison) -> Iterator[Check]:
    held_out, names = comparison.judged, comparison.case.outcome_names
    index, observed = held_out.lines.observed
    counts = None if held_out.count is None else held_out.count[index]
    seen = np.bincount(observed.outcome, counts, len(names)) if names else np.zeros(0)
    if len(seen) and seen.min() < FEW_OUTCOMES:
        rarest, rows = names[seen.argmin()], count(round(seen.min()), "judged row")
        cause = f"The outcome {rarest!r} occurs in only {rows}."
        yield Check("few-outcomes", cause, "The range is itself uncertain: gather more of them.")
    if (units := int(held_out.bucket.max()) + 1) < FEW_UNITS <= held_out.size:
        cause = f"The rows fall into only {units} groups or moments, and those are what varies."
        yield Check("few-groups", cause, "The range is wide for that reason: gather more of them.")


def _check_concentration(comparison: Comparison) -> Iterator[Check]:
    candidate, ledger = comparison.leader
    if (total := ledger.uplift.sum()) > 0 and ledger.held_out.size > 10 * FEW_ROWS:
        wins = (uplifts := ledger.largest_uplifts())[uplifts > 0]
        top = np.partition(wins, -min(FEW_ROWS, len(wins)))[-FEW_ROWS:]
        if (share := top.sum() / total) > LARGE_PART:
            cause = f"{count(len(top), 'row')} make up {percent(share)} of the uplift of {candidate.name}."
            remedy = "Verify those rows in the ledger, and plan on the low end."
            yield Check("few-rows-carry-uplift", cause, remedy)


def _check_scores(comparison: Comparison) -> Iterator[Check]:
    """Once for each model. The rule auto has the least to fear, so it is checked only if it stands alone."""
    candidates = () if comparison.has_history else comparison.candidates
    is_auto = [each.rule_spec is not None and each.rule_spec.kind == "auto" for each in candidates]
    order = sorted(range(len(candidates)), key=is_auto.__getitem__, reverse=True)
    for name, index in {candidates[index].model: index for index in order}.items():
        model = comparison.evaluation_set.models.get(name)
        if model is None or (candidates[index].is_trained and model.scores.purchases is not None):
            continue
        candidate, scores = candidates[index], model.scores
        if scores.values.ndim == 1:
            yield from _check_direction(model, name, candidates)
            if not scores.are_probabilities and not candidate.is_trained:
                cause = f"{name} has values outside 0 to 1, so it is never read as a probability."
                yield Check("not-probabilities", cause, "Expected gain calibrates it on other rows first.")
        # Under auto, nobody will see the raw scores of a model that was trained here.
        if scores.are_probabilities and candidate.rules and not (is_auto[index] and candidate.is_trained):
            yield from _check_calibration(comparison, index, is_auto[index])


def _check_direction(model: ModelScores, name: str, candidates: Sequence[Candidate]) -> Iterator[Check]:
    """Says which of the model's rules turned the score round, and which took it as it stands."""
    held_out, pos_label = model.held_out, model.scores.pos_label
    own = [(each.rule_spec.name, each.rules) for each in candidates if each.model == name and each.rule_spec]
    turned = [rule for rule, fitted in own if are_reversed(fitted)]
    index, rows = held_out.lines.sample(SCREENED_LINES, held_out.seed)
    is_positive = rows.outcome == pos_label
    if is_positive.all() or not is_positive.any():
        return
    auc = score_ranking(model.scores.values[index], is_positive, np.ones(rows.size))["roc_auc"]
    variance = (1 / is_positive.sum() + 1 / (~is_positive).sum()) / 12  # of the Mann-Whitney statistic
    if turned or auc < min(0.45, 0.5 - 3 * np.sqrt(variance * held_out.lines.size / held_out.size)):
        scored, other = (held_out.case.outcome_names[k] for k in (pos_label, 1 - pos_label))
        cause = f"{name} runs the other way: it is lower for {scored!r} (ROC AUC {auc:.2f} as it stands)."
        if turned:
            cause += f" Under {series(turned)} it was turned round, ranking metrics included."
        if kept := [rule for rule, _ in own if rule not in turned]:
            cause += f" Under {series(kept)} it was not turned round."
        yield Check("reversed-score", cause, f"If it scores {other!r}, say so with --score-for.")


def _check_calibration(comparison: Comparison, index: int, is_auto: bool) -> Iterator[Check]:
    """Where the scores would act, do they promise the uplift that comes about?"""
    data, candidate = comparison.evaluation_set, comparison.candidates[index]
    model = data.models[candidate.model]
    sample = model.held_out.view(model.scores, SCREENED_LINES)[1]
    rules = uncalibrated_rule(comparison.case), OutOfFoldScores(sample.rows, sample.scores).calibrated

    def uplifts(view: RowView, _: PerRow) -> dict[str, PerRow]:
        forecasts = [view.forecast([rule]) for rule in rules]
        raw, better = (materialize([payoff.expectation(own, p) for own in view.cells]) for p in forecasts)
        taken, best = (view.decide([rule], 0) for rule in rules)
        return {
            "promised": (pick(taken, raw) - pick(view.baseline, raw)) * view.weight,
            "real": (view.action_value(taken) - view.action_value(view.baseline)) * view.weight,
            "possible": (pick(best, better) - pick(view.baseline, better)) * view.weight,
            "lost": (pick(best, better) - pick(taken, better)) * view.weight,
        }

    sums = data.aggregate(candidate, comparison.ledgers[index], uplifts, SCREENED_LINES)
    promised, real, possible, lost = (sums[name].sum() for name in ("promised", "real", "possible", "lost"))
    if lost > 0.05 * abs(possible) > 0 or (lost > 0 and promised > 0 > real):
        unit = comparison.case.unit
        cause = (
            f"The probabilities of {candidate.model} are off where money is at stake: at face value they "
            f"promise an uplift of {money(promised, unit)} and deliver {money(real, unit)}."
        )
        remedy = f"The rule auto {'has allowed' if is_auto else 'allows'} for that."
        yield Check("miscalibrated", cause, remedy)


def _check_segments(comparison: Comparison) -> Iterator[Check]:
    remedy = "Keep today's practice there, or give the model what it needs to tell those rows apart."
    for row in comparison.segments["rows"] if comparison.segments else ():
        if (row["uplift_high"] or 0) < 0:
            loss = money(-row["uplift"], comparison.case.unit)
            cause = f"Where {comparison.by} is {row['segment']}, the leader loses {loss}."
            yield Check("segment-loses", cause, remedy)


def _check_lost_sales(comparison: Comparison) -> Iterator[Check]:
    if not comparison.case.is_capped:
        return
    (candidate, ledger), unit = comparison.leader, comparison.case.unit
    if (floor := describe_floor(ledger))["sold_out_share"]:
        cause = (
            f"{floor['sold_out_share']:.0%} of the judged rows sold out, and a model says how much more they could "
            f"have sold. If no sale was lost, the uplift of {candidate.name} is {money(floor['uplift'], unit)} in "
            f"place of {money(float(ledger.uplift.sum()), unit)}."
        )
        yield Check("lost-sales", cause, "To measure them, order more on some days with decide --explore.")


def _check_headroom(comparison: Comparison) -> Iterator[Check]:
    if comparison.case.capacity or comparison.perfect_gain is None:
        return  # under a tight limit, any good model is close
    selection = comparison.selection
    best, headroom = selection.ranking[0], comparison.perfect_gain - selection.baseline_gain
    if (uplift := selection.estimates.totals[best]) > NEAR_PERFECT * headroom > 0:
        share = percent(uplift / headroom)
        cause = f"{selection.names[best]} earns {share} of what perfect foresight would add."
        yield Check("near-perfect", cause, "Make sure that every feature and amount is known when deciding.")
