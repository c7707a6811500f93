"""The monitor's figures as expressions: the counterpart of `appraise.tally`."""

from collections.abc import Sequence

import narwhals as nw
import numpy as np
import polars as pl

from netgain.appraise.tally import Usual
from netgain.appraise.yardstick import Yardstick
from netgain.decide.recipes import LESSON_ROWS
from netgain.engines.acting import Scored, acted, calibration_of, expected, probabilities
from netgain.engines.binding import Bound
from netgain.engines.payoffs import Cells, Payoffs, refuse_undefined, undefined
from netgain.engines.review import Review
from netgain.engines.sheet import Named, Sheet, number, pick, whole
from netgain.learn.decider import Decider, SavedScores


def figures(
    payoffs: Payoffs,
    sheet: Sheet,
    cells: Cells,
    forecast: Sequence[nw.Expr],
    action: nw.Expr,
    baseline: nw.Expr,
    usual: Usual,
) -> dict[str, nw.Expr]:
    """What each row of weight 1 adds to each sum."""
    bound = payoffs.bound

    def settled(value: nw.Expr, otherwise: nw.Expr | None = None) -> nw.Expr:
        return nw.when(bound.is_settled).then(value).otherwise(number(0) if otherwise is None else otherwise)

    def pending(value: nw.Expr) -> nw.Expr:
        return settled(number(0), value)

    merits = expected(sheet, cells, forecast)
    gain, floor, best = sheet.let_each(
        [pick(action, merits), pick(baseline, merits), nw.max_horizontal(merits)]
    )
    # What each action earns beyond the baseline's, by outcome.
    today = sheet.let_each(pick(baseline, column) for column in zip(*cells, strict=True))
    leads = [sheet.let_each(cell - own for cell, own in zip(row, today, strict=True)) for row in cells]
    swings = sheet.let_each(pick(action, column) for column in zip(*leads, strict=True))
    potential = nw.sum_horizontal(
        nw.max_horizontal(_dot(row, list(map(number, band))) for row in leads) * number(share)
        for band, share in zip(usual.forecasts, usual.shares, strict=True)
    )
    foretold = sheet.let_each(p - number(share) for p, share in zip(forecast, usual.outcome, strict=True))
    happened = sheet.let_each(
        (bound.outcome == n).cast(nw.Float64) - number(share) for n, share in enumerate(usual.outcome)
    )
    claimed = sheet.let(_dot(foretold, foretold))
    return {
        "weight": number(1),
        "settled_weight": settled(number(1)),
        "expected_gain": gain,
        "expected_uplift": gain - floor,
        "pending_gain": pending(gain),
        "pending_uplift": pending(gain - floor),
        "gain": settled(payoffs.earned(sheet, action)),
        "baseline_gain": settled(payoffs.earned(sheet, baseline)),
        "opening": best - floor,
        "settled_opening": settled(best - floor),
        "potential": potential,
        "could_lose": settled(nw.min_horizontal(number(0), *swings).abs()),
        "could_win": settled(nw.max_horizontal(number(0), *swings)),
        "claimed": settled(claimed),
        "pending_claimed": pending(claimed),
        "borne_out": settled(_dot(foretold, happened)),
        "variety": settled(_dot(happened, happened), claimed + 1 - _dot(forecast, forecast)),
    }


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
    forecast = sheet.let_each(probabilities(sheet, [calibration_of(decider.belief)], 0, scored))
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
    forecast = sheet.let_each(probabilities(sheet, list(map(calibration_of, beliefs)), fold, model.scored))
    amounts = figures(payoffs, sheet, cells, forecast, action, today, usual)
    size = sheet.let(amounts["borne_out"].abs())
    amounts |= {"size": size, "square": size * size}
    found = sheet.tally({"bucket": review.folds.bucket}, {name: v * weight for name, v in amounts.items()})
    sums = {column.name: column.to_numpy() for column in found}
    surprise = float(sums["square"].sum() / (sums["size"].sum() or 1))
    return Yardstick.of_sums(
        review.standing, index, review.ledgers[index].baseline_actions, usual, sums, surprise
    )


def _dot(one: Sequence[nw.Expr], other: Sequence[nw.Expr]) -> nw.Expr:
    return nw.sum_horizontal(a * b for a, b in zip(one, other, strict=True))
