"""The monitor's tally, and the standards that it goes by, summed inside an engine."""

from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from netgain.appraise.tally import Outlook, Usual
from netgain.appraise.yardstick import Yardstick
from netgain.decide.recipes import LESSON_ROWS
from netgain.engines.acting import Scored, acted, calibration_of, probabilities
from netgain.engines.binding import Bound
from netgain.engines.payoffs import Cells, Payoffs, refuse_undefined, undefined
from netgain.engines.review import Review
from netgain.engines.sheet import Named, Sheet, whole
from netgain.engines.values import on
from netgain.learn.decider import Decider, SavedScores


def figures(
    payoffs: Payoffs,
    sheet: Sheet,
    cells: Cells,
    forecast: list[nw.Expr],
    action: nw.Expr,
    baseline: nw.Expr,
    usual: Usual,
) -> dict[str, nw.Expr]:
    """What each row of weight 1 adds to each sum."""

    def amounts(cells: Any, chances: Any, outcome: Any, action: Any, baseline: Any, *realised: Any) -> Any:
        gain, floor, is_settled = realised
        return Outlook.of_actions(cells, chances, outcome, action, baseline, usual).amounts(
            gain, floor, is_settled, usual
        )

    bound, gains = payoffs.bound, [payoffs.earned(sheet, each) for each in (action, baseline)]
    return dict(
        on(sheet, amounts, cells, forecast, bound.outcome, action, baseline, *gains, bound.is_settled)
    )


def watched(
    bound: Bound, decider: Decider, yardstick: Yardstick, taken: str | None, by: Named, today: nw.Expr | None
) -> pl.DataFrame:
    """The tally of a policy that takes scores. `taken` is the column of its actions, unless it decides afresh."""
    assert isinstance(decider.source, SavedScores)
    payoffs, scored = (
        Payoffs.of(bound, [decider.amounts]),
        Scored.of(bound, decider.source.columns, decider.about),
    )
    decider.check_scores(scored.are_probabilities)
    scored = Scored(scored.values, scored.about, decider.takes_probabilities, scored.ends)
    sheet = bound.sheet.where()
    cells = payoffs.foreseen(sheet, 0)
    prefer = whole(decider.prefer) if today is None else today
    action = bound.actions[taken] if taken else acted(sheet, [decider.rule], 0, scored, cells, prefer)
    baseline = whole(int(yardstick.baseline or 0)) if today is None else today
    forecast = probabilities(sheet, [calibration_of(decider.belief)], 0, scored)
    amounts = figures(payoffs, sheet, cells, forecast, action, baseline, yardstick.usual)
    gains = [*(cell for row in cells for cell in row), amounts["gain"], amounts["baseline_gain"]]
    counts = {
        "pending_rows": ~bound.is_settled,
        "changed_rows": (action != baseline) & bound.is_settled,
        "fault": nw.any_horizontal(map(undefined, gains), ignore_nulls=False),
    }
    found = sheet.tally(by, counts | {name: value * bound.weight for name, value in amounts.items()})
    refuse_undefined(None, int(found["fault"].sum()))
    return found.drop("fault").cast({"rows": pl.Float64})


def yardstick_of(review: Review, index: int) -> Yardstick:
    """From the judged rows, each with its own fold's rule and forecast."""
    candidate, payoffs, fold = review.candidates[index], review.payoffs, review.folds.fold
    assert candidate.recipe
    model, today = review.models[candidate.model], review.limits.today
    beliefs = [candidate.recipe.belief(*each) for each in zip(candidate.rules, model.lessons, strict=False)]
    trial, scores = model.judged
    forecasts = [
        belief.forecast(scores.take(part)) for belief, part in zip(beliefs, trial.folds, strict=True)
    ]
    usual = Usual.of(trial.lines, np.concatenate(forecasts))

    sheet, weight = payoffs.bound.thinned(LESSON_ROWS)
    sheet = sheet.where(fold >= 0)
    cells = payoffs.foreseen(sheet, fold)
    action = acted(sheet, candidate.rules, fold, model.scored, cells, today)
    forecast = probabilities(sheet, list(map(calibration_of, beliefs)), fold, model.scored)
    amounts = figures(payoffs, sheet, cells, forecast, action, today, usual)
    size = sheet.let(amounts["borne_out"].abs())
    amounts |= {"size": size, "square": size * size}
    found = sheet.tally({"bucket": review.folds.bucket}, {name: v * weight for name, v in amounts.items()})
    sums = {column.name: column.to_numpy() for column in found}
    surprise = float(sums["square"].sum() / (sums["size"].sum() or 1))
    return Yardstick.of_sums(
        review.standing, index, review.ledgers[index].baseline_actions, usual, sums, surprise
    )
