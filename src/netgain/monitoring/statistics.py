"""The monitor's sufficient statistics. Each is a plain sum, so those of a table's pieces add up to the whole's."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from netgain.arrays import Array, Floats, PerRow, materialize, pick
from netgain.case import payoff
from netgain.case.rows import Rows
from netgain.decide.predictive_distribution import average, variance
from netgain.decide.problems import QuantityProblem
from netgain.decide.row_view import RowView

BUCKETS = 200
BANDS, QUANTITY_BANDS = 16, 4


class Statistics(NamedTuple):
    """For each row, or summed. All but the counts are weighted. A row is settled once its outcome has arrived."""

    row_count: PerRow
    pending_count: PerRow
    changed_count: PerRow  # of settled rows whose action is not the baseline's
    weight: PerRow
    expected_gain: PerRow
    expected_uplift: PerRow
    headroom: PerRow  # the expected uplift of the best action, if nothing limited it
    reference_headroom: PerRow  # the same under the reference forecasts, so it moves with the amounts alone
    # Variances and the covariance of forecast and outcome are about the reference's mean outcome.
    outcome_variance: PerRow  # as forecast, in a pending row
    # Of settled rows:
    settled_weight: PerRow
    gain: PerRow
    baseline_gain: PerRow
    settled_headroom: PerRow
    could_lose: PerRow
    could_win: PerRow
    forecast_variance: PerRow
    covariance: PerRow
    # Of pending rows:
    pending_gain: PerRow
    pending_uplift: PerRow
    pending_forecast_variance: PerRow
    # Of settled rows with a history. There, forecasts are tested on the outcomes that no action hid or converted.
    action_effect: PerRow = 0.0  # what converting actions earned beyond their assumed effect
    exploration_effect: PerRow = 0.0  # in pending rows too
    implied_variance: PerRow = 0.0  # of the uplift, by the forecast
    unmeasured_count: PerRow = 0.0  # of rows whose uplift rests on the forecast, for want of exploration
    unmeasured_headroom: PerRow = 0.0

    @property
    def unexpected_uplift(self) -> PerRow:
        """Realised less expected uplift in the settled rows, as far as the model accounts for it."""
        return (
            self.gain - self.action_effect - self.baseline_gain - (self.expected_uplift - self.pending_uplift)
        )


@dataclass(frozen=True)
class ReferenceForecasts:
    """The distribution of the forecasts when the promise was made, in a few bands."""

    outcome: Floats  # each outcome's share, or the quantity's mean
    forecasts: Floats  # the mean forecast of each band, in rising order of risk or quantity
    shares: Floats  # of the rows in each band

    @classmethod
    def from_rows(cls, rows: Rows, forecast: Floats) -> "ReferenceForecasts":
        weight = rows.weight / rows.total_weight
        if forecast.ndim == 3:  # of effects, which have no one order of risk
            return cls(weight @ forecast.mean(axis=1), np.zeros((0, forecast.shape[2])), np.zeros(0))
        if rows.case.outcome_names:  # half of the bands go to the rarer outcomes, where decisions change
            outcome: Array = np.bincount(rows.outcome, weight, forecast.shape[1])
            outcome = weight @ forecast if rows.log else outcome
            bands, level = BANDS, np.maximum(1 - forecast[:, outcome.argmax()], 1e-12)
            mass = (weight + weight * level / (weight @ level)) / 2
        else:
            outcome = weight @ rows.outcome[:, None]
            bands, level, mass = QUANTITY_BANDS, average(forecast), weight
        order, band = np.argsort(level), np.empty(rows.size, np.intp)
        band[order] = np.minimum(np.cumsum(mass[order]) * bands, bands - 1)
        shares: Array = np.bincount(band, weight)
        sums = np.column_stack([np.bincount(band, weight * column) for column in forecast.T])
        return cls(outcome, sums[shares > 0] / shares[shares > 0, None], shares[shares > 0])


class _Expected(NamedTuple):
    """What a forecast expects of a row of weight 1."""

    gain: PerRow
    baseline_gain: PerRow
    headroom: PerRow
    reference_headroom: PerRow
    means: Sequence[PerRow]  # each outcome's probability, or the quantity's mean
    variance: PerRow
    observed: Sequence[PerRow]  # the outcome, in the same form as the means


def row_statistics(
    view: RowView, action: PerRow, forecast: Sequence[PerRow], reference: ReferenceForecasts
) -> Statistics:
    """What each row adds to each sum."""
    expected = (_expect_of_actions if view.cells else _expect_of_quantity)(view, action, forecast, reference)
    predicted, observed = (
        [materialize(each - mean) for each, mean in zip(own, reference.outcome, strict=True)]
        for own in (expected.means, expected.observed)
    )
    spread, uplift = materialize(_dot(predicted, predicted)), expected.gain - expected.baseline_gain
    (could_lose, could_win), weight = payoff.stakes(view.cells, action, view.baseline), view.weight
    is_observed = view.is_settled
    if view.rows and (log := view.rows.log) and log.arm is not None and not view.rows.case.has_effects:
        is_observed = is_observed & (log.arm == 0)
    outcome_variance = np.where(is_observed, _dot(observed, observed), spread + expected.variance)

    def settled(values: PerRow) -> PerRow:
        return np.where(view.is_settled, values, 0.0) * weight

    def pending(values: PerRow) -> PerRow:
        return np.where(view.is_settled, 0.0, values) * weight

    return Statistics(
        row_count=1.0,
        pending_count=~view.is_settled,
        changed_count=(action != view.baseline) & view.is_settled,
        weight=weight,
        expected_gain=expected.gain * weight,
        expected_uplift=uplift * weight,
        headroom=expected.headroom * weight,
        reference_headroom=expected.reference_headroom * weight,
        outcome_variance=outcome_variance * weight,
        settled_weight=settled(1.0),
        gain=settled(view.action_value(action)),
        baseline_gain=settled(view.action_value(view.baseline)),
        settled_headroom=settled(expected.headroom),
        could_lose=settled(could_lose),
        could_win=settled(could_win),
        forecast_variance=np.where(is_observed, spread, 0.0) * weight,
        covariance=np.where(is_observed, _dot(predicted, observed), 0.0) * weight,
        pending_gain=pending(expected.gain),
        pending_uplift=pending(uplift),
        pending_forecast_variance=np.where(is_observed, 0.0, spread) * weight,
    )


def _expect_of_actions(
    view: RowView, action: PerRow, chances: Sequence[PerRow], reference: ReferenceForecasts
) -> _Expected:
    by_action, observed = [chances] * len(view.cells), [view.outcome == k for k in range(len(chances))]
    if (
        (rows := view.rows) and rows.log and rows.case.has_effects
    ):  # each outcome's chances are actions by rows
        by_action = list(np.swapaxes(chances, 0, 1))
        chances = list(np.asarray(chances)[:, rows.log.taken, np.arange(rows.size)])
        observed = [1 - rows.outcome, rows.outcome] if rows.case.has_numeric_outcome else observed
    gains = materialize([payoff.expectation(*own) for own in zip(view.cells, by_action, strict=True)])
    baseline_gain = materialize(pick(view.baseline, gains))
    baseline_cells = [materialize(pick(view.baseline, under)) for under in zip(*view.cells, strict=True)]
    leads = [[materialize(a - b) for a, b in zip(own, baseline_cells, strict=True)] for own in view.cells]
    by_band = (reduce(np.maximum, (_dot(own, band) for own in leads)) for band in reference.forecasts)
    return _Expected(
        gain=materialize(pick(action, gains)),
        baseline_gain=baseline_gain,
        headroom=materialize(reduce(np.maximum, gains) - baseline_gain),
        reference_headroom=_dot(by_band, reference.shares) if len(reference.shares) else 0.0,
        means=chances,
        variance=np.maximum(1 - _dot(chances, chances), 0.0),
        observed=observed,
    )


def _expect_of_quantity(
    view: RowView, action: Array, values: Sequence[Floats], reference: ReferenceForecasts
) -> _Expected:
    rows = view.rows
    assert rows
    problem, forecast = QuantityProblem(rows.case), np.column_stack(values)

    def find_headroom(forecast: Floats) -> Floats:
        best = problem.best_quantity(rows, forecast)[1]
        return np.maximum(best - problem.expected_gain(rows, forecast, view.baseline), 0)

    by_band = (find_headroom(np.broadcast_to(band, forecast.shape)) for band in reference.forecasts)
    return _Expected(
        gain=problem.expected_gain(rows, forecast, action),
        baseline_gain=problem.expected_gain(rows, forecast, view.baseline),
        headroom=find_headroom(forecast),
        reference_headroom=_dot(by_band, reference.shares),
        means=[average(forecast)],
        variance=variance(forecast),
        observed=[rows.outcome],
    )


def _dot(one: Iterable[PerRow], other: Iterable[PerRow]) -> PerRow:
    return reduce(add, (a * b for a, b in zip(one, other, strict=True)))
