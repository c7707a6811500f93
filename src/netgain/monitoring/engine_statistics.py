"""The monitor's tally, and the standards that it goes by, summed inside an engine."""

from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from netgain.decide.rule_fitting import RULE_FIT_ROWS
from netgain.deploy.fitted_policy import FittedPolicy, SavedScores
from netgain.engines.binding import BoundTable
from netgain.engines.decisions import ScoreColumns, action_expression, calibration_of, probabilities
from netgain.engines.evaluation_set import Review
from netgain.engines.expressions import apply
from netgain.engines.payoffs import Cells, Payoffs, refuse_undefined, undefined
from netgain.engines.query import Named, Query, int_literal
from netgain.monitoring.reference import Reference
from netgain.monitoring.statistics import Outlook, ReferenceForecasts


def figures(
    payoffs: Payoffs,
    query: Query,
    cells: Cells,
    forecast: list[nw.Expr],
    action: nw.Expr,
    baseline: nw.Expr,
    usual: ReferenceForecasts,
) -> dict[str, nw.Expr]:
    """What each row of weight 1 adds to each sum."""

    def amounts(cells: Any, chances: Any, outcome: Any, action: Any, baseline: Any, *realised: Any) -> Any:
        gain, floor, is_settled = realised
        return Outlook.of_actions(cells, chances, outcome, action, baseline, usual).amounts(
            gain, floor, is_settled, usual
        )

    bound, gains = payoffs.bound, [payoffs.earned(query, each) for each in (action, baseline)]
    return dict(
        apply(query, amounts, cells, forecast, bound.outcome, action, baseline, *gains, bound.is_settled)
    )


def watched(
    bound: BoundTable,
    fitted: FittedPolicy,
    reference: Reference,
    taken: str | None,
    by: Named,
    today: nw.Expr | None,
) -> pl.DataFrame:
    """The tally of a policy that takes scores. `taken` is the column of its actions, unless it decides afresh."""
    assert isinstance(fitted.source, SavedScores)
    payoffs, scored = (
        Payoffs.bind(bound, [fitted.amounts]),
        ScoreColumns.from_columns(bound, fitted.source.columns, fitted.pos_label),
    )
    fitted.check_scores(scored.are_probabilities)
    scored = ScoreColumns(scored.values, scored.pos_label, fitted.takes_probabilities, scored.ends)
    query = bound.query.copy()
    cells = payoffs.foreseen(query, 0)
    prefer = int_literal(fitted.prefer) if today is None else today
    action = (
        bound.actions[taken] if taken else action_expression(query, [fitted.rule], 0, scored, cells, prefer)
    )
    baseline = int_literal(int(reference.baseline or 0)) if today is None else today
    forecast = probabilities(query, [calibration_of(fitted.calibrator)], 0, scored)
    amounts = figures(payoffs, query, cells, forecast, action, baseline, reference.usual)
    gains = [*(cell for row in cells for cell in row), amounts["gain"], amounts["baseline_gain"]]
    counts = {
        "pending_rows": ~bound.is_settled,
        "changed_rows": (action != baseline) & bound.is_settled,
        "fault": nw.any_horizontal(map(undefined, gains), ignore_nulls=False),
    }
    found = query.aggregate(by, counts | {name: value * bound.weight for name, value in amounts.items()})
    refuse_undefined(None, int(found["fault"].sum()))
    return found.drop("fault").cast({"rows": pl.Float64})


def yardstick_of(review: Review, index: int) -> Reference:
    """From the judged rows, each with its own fold's rule and forecast."""
    candidate, payoffs, fold = review.candidates[index], review.payoffs, review.folds.fold
    assert candidate.rule_spec
    model, today = review.models[candidate.model], review.limits.today
    calibrators = [
        candidate.rule_spec.calibrator(*each)
        for each in zip(candidate.rules, model.out_of_fold_scores, strict=False)
    ]
    held_out, scores = model.judged
    forecasts = [
        calibrator.forecast(scores.take(part))
        for calibrator, part in zip(calibrators, held_out.folds, strict=True)
    ]
    usual = ReferenceForecasts.from_rows(held_out.lines, np.concatenate(forecasts))

    query, weight = payoffs.bound.subsample(RULE_FIT_ROWS)
    query = query.filter(fold >= 0)
    cells = payoffs.foreseen(query, fold)
    action = action_expression(query, candidate.rules, fold, model.scored, cells, today)
    forecast = probabilities(query, list(map(calibration_of, calibrators)), fold, model.scored)
    amounts = figures(payoffs, query, cells, forecast, action, today, usual)
    size = query.add_column(amounts["borne_out"].abs())
    amounts |= {"size": size, "square": size * size}
    found = query.aggregate(
        {"bucket": review.folds.bucket}, {name: v * weight for name, v in amounts.items()}
    )
    sums = {column.name: column.to_numpy() for column in found}
    surprise = float(sums["square"].sum() / (sums["size"].sum() or 1))
    return Reference.from_sums(
        review.selection, index, review.ledgers[index].baseline_actions, usual, sums, surprise
    )
