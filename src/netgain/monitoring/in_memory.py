"""From the rows that a policy decided to the monitor's tally."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from netgain.api.policy import Policy
from netgain.arrays import Array, Flags, Ints
from netgain.case import payoff
from netgain.case.binding import bind, encode_actions
from netgain.case.case import Case
from netgain.case.rows import Rows
from netgain.decide.baseline import best_fixed_mix
from netgain.decide.scores import Scores
from netgain.deploy.deciding import ACTION
from netgain.monitoring.reference import Reference
from netgain.monitoring.statistics import Lines, added, figures, tally

BLOCK_CELLS = 1_000_000


def tally_of(
    policy: Policy,
    reference: Reference,
    is_decided: bool,
    table: pl.DataFrame,
    period: Ints,
    bucket: Ints,
    start: int,
) -> pl.DataFrame:
    """Of a table, or of a batch whose first row stands at `start`."""
    case = policy.case
    table, is_settled = _with_pending_filled(table, case)
    rows, scores = policy.fitted.read(table, bind(table, case, start=start))
    taken = encode_actions(table[ACTION], case, start) if is_decided else None
    actions = policy.fitted.decide(rows, scores, one_at_a_time=rows.size == 1)[0] if taken is None else taken
    baseline = _baseline(policy, reference, rows, scores)
    step = BLOCK_CELLS // max(4, len(case.actions) * len(case.outcome_names))

    def tallies() -> Iterator[pl.DataFrame]:
        for part in (slice(first, first + step) for first in range(0, rows.size, step)):
            forecast = policy.fitted.calibrator.forecast(scores.take(part))
            lines = Lines(rows.take(part), forecast, actions[part], baseline[part], is_settled[part])
            yield tally(figures(lines, reference.usual), period[part], bucket[part])

    return added(pl.concat(tallies()))


def _with_pending_filled(table: pl.DataFrame, case: Case) -> tuple[pl.DataFrame, Flags]:
    """The table with a stand-in for each outcome that hasn't arrived, and which ones have."""
    later = [name for name in (case.outcome, *case.columns.known_later) if name not in table.columns]
    table = table.with_columns(pl.Series(name, dtype=pl.Float64).clear(table.height) for name in later)
    table = table.fill_nan(None)
    outcome = table[case.outcome]
    is_settled = outcome.is_not_null()
    filled = outcome
    if outcome.has_nulls():
        filled = (
            outcome.fill_null(0)
            if case.quantity
            else outcome.cast(pl.String).fill_null(case.outcome_names[0])
        )
    amounts = (
        table[name].zip_with(is_settled, table[name].fill_null(0))
        for name in case.columns.known_later
        if name in case.payoff_columns
    )
    return table.with_columns(filled, *amounts), is_settled.to_numpy()


def _baseline(policy: Policy, reference: Reference, rows: Rows, scores: Scores) -> Array:
    """The baseline that the promise was made against, and not one chosen with hindsight on these rows."""
    if rows.case.baseline_column:
        assert rows.baseline_actions is not None
        return rows.baseline_actions
    if reference.baseline is None:
        return best_fixed_mix(rows, payoff.expected(rows, policy.fitted.calibrator.forecast(scores)))
    return np.full(rows.size, reference.baseline, float if rows.case.quantity else np.int8)
