"""The monitor's first step: from rows to small sums by period and bucket.

Every figure is a plain sum, so the tallies of any pieces of a table add up to the tally of the whole.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from netgain.arrays import Array, Flags, Floats, Ints
from netgain.case import payoff
from netgain.case.rows import Rows
from netgain.decide.expectation import expected_gain, opening

BUCKETS = 200
BANDS, QUANTITY_BANDS = 16, 4


@dataclass(frozen=True)
class Usual:
    """How forecasts looked when the promise was made."""

    outcome: Floats  # each outcome's share, or the quantity's mean
    forecasts: Floats  # the mean forecast of each band, from dull to striking
    shares: Floats  # of the rows in each band

    @classmethod
    def of(cls, rows: Rows, forecast: Floats) -> "Usual":
        weight = rows.weight / rows.total_weight
        outcome = weight @ _happened(rows, forecast.shape[1])
        if rows.case.quantity:
            bands, level, mass = QUANTITY_BANDS, forecast.mean(axis=1), weight
        else:  # half of the bands go to where the rarer outcomes are, as that is where decisions change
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


def figures(lines: Lines, usual: Usual) -> dict[str, Floats]:
    """What each row adds to each sum."""
    rows, forecast, settled = lines.rows, lines.forecast, lines.is_settled
    expected = expected_gain(rows, forecast, lines.actions)
    expected_uplift = expected - expected_gain(rows, forecast, lines.baseline)
    own = opening(rows, forecast, lines.baseline)
    alike = (np.broadcast_to(band, forecast.shape) for band in usual.forecasts)
    amounts = {
        "weight": np.ones(rows.size),
        "settled_weight": settled,
        "expected_gain": expected,
        "expected_uplift": expected_uplift,
        "pending_gain": expected * ~settled,
        "pending_uplift": expected_uplift * ~settled,
        "gain": _realised(lines, lines.actions),
        "baseline_gain": _realised(lines, lines.baseline),
        "opening": own,
        "settled_opening": own * settled,
        # The opening that the usual forecasts would find in this row: it moves with the amounts alone.
        "potential": usual.shares @ np.array([opening(rows, band, lines.baseline) for band in alike]),
        **_stakes(lines),
        **_skill(lines, usual),
    }
    counts = {"rows": np.ones(rows.size), "pending_rows": ~settled, "changed_rows": _is_changed(lines)}
    return {name: np.asarray(values, float) for name, values in counts.items()} | {
        name: values * rows.weight for name, values in amounts.items()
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


def _is_changed(lines: Lines) -> Flags:
    return np.asarray((lines.actions != lines.baseline) & lines.is_settled)


def _stakes(lines: Lines) -> dict[str, Floats]:
    """Where a row is decided differently: what the worst outcome would lose, and the best win."""
    lose, win = np.zeros((2, lines.rows.size))
    changed = np.flatnonzero(_is_changed(lines))
    if lines.rows.case.gain and len(changed):
        gains, line = payoff.table(lines.rows.take(changed)), np.arange(len(changed))
        swing = gains[line, lines.actions[changed]] - gains[line, lines.baseline[changed]]
        lose[changed], win[changed] = np.maximum(-swing.min(axis=1), 0), np.maximum(swing.max(axis=1), 0)
    return {"could_lose": lose, "could_win": win}


def _skill(lines: Lines, usual: Usual) -> dict[str, Floats]:
    """Forecasts and outcomes as departures from the usual outcome. No amount enters into these."""
    forecast, settled = lines.forecast, lines.is_settled
    if lines.rows.case.quantity:
        foretold, doubt = forecast.mean(axis=1, keepdims=True) - usual.outcome, forecast.var(axis=1)
    else:
        foretold, doubt = forecast - usual.outcome, 1 - (forecast**2).sum(axis=1)
    happened = _happened(lines.rows, forecast.shape[1]) - usual.outcome
    claimed = (foretold**2).sum(axis=1)
    return {
        "claimed": claimed * settled,
        "pending_claimed": claimed * ~settled,
        "borne_out": (foretold * happened).sum(axis=1) * settled,
        "variety": np.where(settled, (happened**2).sum(axis=1), claimed + doubt),
    }


def _happened(rows: Rows, outcomes: int) -> Floats:
    return rows.outcome[:, None] if rows.case.quantity else np.eye(outcomes)[rows.outcome]
