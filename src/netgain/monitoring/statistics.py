"""The monitor's first step: from rows to small sums by period and bucket.

Every figure is a plain sum, so the tallies of any pieces of a table add up to the tally of the whole.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np
import polars as pl

from netgain.arrays import Array, Flags, Floats, Ints, PerRow, materialize, pick
from netgain.case import payoff
from netgain.case.payoff import Cells
from netgain.case.rows import Rows
from netgain.decide.expectation import expected_gain, opening

BUCKETS = 200
BANDS, QUANTITY_BANDS = 16, 4


@dataclass(frozen=True)
class ReferenceForecasts:
    """How forecasts looked when the promise was made."""

    outcome: Floats  # each outcome's share, or the quantity's mean
    forecasts: Floats  # the mean forecast of each band, from dull to striking
    shares: Floats  # of the rows in each band

    @classmethod
    def from_rows(cls, rows: Rows, forecast: Floats) -> "ReferenceForecasts":
        weight = rows.weight / rows.total_weight
        if rows.case.quantity:
            outcome: Array = weight @ rows.outcome[:, None]
            bands, level, mass = QUANTITY_BANDS, forecast.mean(axis=1), weight
        else:  # half of the bands go to where the rarer outcomes are, as that is where decisions change
            outcome = np.bincount(rows.outcome, weight, forecast.shape[1])
            bands, level = BANDS, np.maximum(1 - forecast[:, outcome.argmax()], 1e-12)
            mass = (weight + weight * level / (weight @ level)) / 2
        order, band = np.argsort(level), np.empty(rows.size, np.intp)
        band[order] = np.minimum(np.cumsum(mass[order]) * bands, bands - 1)
        shares: Array = np.bincount(band, weight)
        sums = np.column_stack([np.bincount(band, weight * column) for column in forecast.T])
        return cls(outcome, sums[shares > 0] / shares[shares > 0, None], shares[shares > 0])


@dataclass(frozen=True)
class Lines:
    """Decided rows. Where `is_settled` is false the outcome is pending, and whatever `rows` has is ignored."""

    rows: Rows
    forecast: Floats
    actions: Array
    baseline: Array
    is_settled: Flags


class Outlook(NamedTuple):
    """What a forecast held out for a row of weight 1."""

    expected: PerRow  # of the action taken
    floor: PerRow  # of the baseline's
    opening: PerRow  # how much more than that the best action was expected to earn, if nothing limited it
    potential: PerRow  # the opening that the usual forecasts would find: it moves with the amounts alone
    stakes: tuple[PerRow, PerRow]
    means: Sequence[PerRow]  # each outcome's probability, or the quantity's mean
    variance: PerRow
    happened: Sequence[PerRow]  # in the same form as the means

    @classmethod
    def of_actions(
        cls,
        cells: Cells,
        chances: Sequence[PerRow],
        outcome: PerRow,
        action: PerRow,
        baseline: PerRow,
        usual: ReferenceForecasts,
    ) -> "Outlook":
        utilities = [materialize(payoff.expectation(own, chances)) for own in cells]
        floor = materialize(pick(baseline, utilities))
        today = [materialize(pick(baseline, c)) for c in zip(*cells, strict=True)]
        leads = [[materialize(cell - other) for cell, other in zip(own, today, strict=True)] for own in cells]
        openings = (reduce(np.maximum, (_dot(own, band) for own in leads)) for band in usual.forecasts)
        return cls(
            materialize(pick(action, utilities)),
            floor,
            materialize(reduce(np.maximum, utilities) - floor),
            _dot(openings, usual.shares),
            payoff.stakes(cells, action, baseline),
            chances,
            1 - _dot(chances, chances),
            [outcome == index for index in range(len(chances))],
        )

    @classmethod
    def of_quantities(cls, lines: Lines, usual: ReferenceForecasts) -> "Outlook":
        rows, forecast = lines.rows, lines.forecast
        alike = (np.broadcast_to(band, forecast.shape) for band in usual.forecasts)
        return cls(
            expected_gain(rows, forecast, lines.actions),
            expected_gain(rows, forecast, lines.baseline),
            opening(rows, forecast, lines.baseline),
            _dot((opening(rows, band, lines.baseline) for band in alike), usual.shares),
            (0.0, 0.0),
            [forecast.mean(axis=1)],
            forecast.var(axis=1),
            [rows.outcome],
        )

    def amounts(
        self, gain: PerRow, baseline_gain: PerRow, is_settled: PerRow, usual: ReferenceForecasts
    ) -> dict[str, PerRow]:
        """What a row of weight 1 adds to each sum."""
        # Forecasts and outcomes as departures from the usual outcome. No amount enters into these.
        foretold, happened = (
            [materialize(each - mean) for each, mean in zip(own, usual.outcome, strict=True)]
            for own in (self.means, self.happened)
        )
        claimed, uplift = materialize(_dot(foretold, foretold)), self.expected - self.floor
        settled = {
            "settled_weight": 1.0,
            "gain": gain,
            "baseline_gain": baseline_gain,
            "settled_opening": self.opening,
            "could_lose": self.stakes[0],
            "could_win": self.stakes[1],
            "claimed": claimed,
            "borne_out": _dot(foretold, happened),
        }
        pending = {"pending_gain": self.expected, "pending_uplift": uplift, "pending_claimed": claimed}
        return {
            "weight": 1.0,
            "expected_gain": self.expected,
            "expected_uplift": uplift,
            "opening": self.opening,
            "potential": self.potential,
            "variety": np.where(is_settled, _dot(happened, happened), claimed + self.variance),
            **{name: np.where(is_settled, values, 0.0) for name, values in settled.items()},
            **{name: np.where(is_settled, 0.0, values) for name, values in pending.items()},
        }


def figures(lines: Lines, usual: ReferenceForecasts) -> dict[str, Floats]:
    """What each row adds to each sum."""
    rows, settled, taken = lines.rows, lines.is_settled, (lines.actions, lines.baseline)
    if rows.case.quantity:
        outlook = Outlook.of_quantities(lines, usual)
    else:
        cells = [list(own) for own in payoff.table(rows).transpose(1, 2, 0)]
        outlook = Outlook.of_actions(cells, list(lines.forecast.T), rows.outcome, *taken, usual)
    gain, floor = (_realised(lines, actions) for actions in taken)
    counts = {
        "rows": np.ones(rows.size),
        "pending_rows": ~settled,
        "changed_rows": np.not_equal(*taken) & settled,
    }
    return {name: np.asarray(values, float) for name, values in counts.items()} | {
        name: values * rows.weight for name, values in outlook.amounts(gain, floor, settled, usual).items()
    }


def tally(by_row: dict[str, Floats], period: Ints, bucket: Ints) -> pl.DataFrame:
    """A line for each period and bucket. Rows that vary together share a bucket, and others fall at random."""
    keys = {"period": period.astype(np.int64), "bucket": bucket.astype(np.int64)}
    return added(pl.DataFrame(keys | by_row))


def added(tallies: pl.DataFrame) -> pl.DataFrame:
    return tallies.group_by("period", "bucket", maintain_order=True).sum()


def _realised(lines: Lines, actions: Array) -> Floats:
    gain, settled = np.zeros(lines.rows.size), np.flatnonzero(lines.is_settled)
    gain[settled] = payoff.realised(lines.rows.take(settled), actions[settled])
    return gain


def _dot(one: Iterable[PerRow], other: Iterable[PerRow]) -> PerRow:
    return reduce(add, (a * b for a, b in zip(one, other, strict=True)))
