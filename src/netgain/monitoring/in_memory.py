"""The monitor's statistics for rows in memory: a whole table, or one batch of it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from netgain.arrays import Array, Flags, Ints
from netgain.case import messages, payoff
from netgain.case.case import Case
from netgain.case.columns import to_codes
from netgain.case.history import ACTION, list_hiding_actions
from netgain.case.rows import Rows
from netgain.decide.baseline import best_fixed_mix
from netgain.decide.problems import problem_of
from netgain.decide.quantity_limits import scale_down
from netgain.decide.row_view import MemoryView
from netgain.decide.scores import Scores
from netgain.deploy.deciding import fill_blanks
from netgain.deploy.fitted_policy import FittedPolicy
from netgain.files.options import Needs, Reading, Source, Table
from netgain.files.readers import read_table
from netgain.inputs.binding import bind
from netgain.monitoring.history import has_history, log_actions, price_exploration, sum_history, sum_signs
from netgain.monitoring.ordering import complete_orders
from netgain.monitoring.periods import Periods, read_period_column, to_periods
from netgain.monitoring.purchases import deduct_bill
from netgain.monitoring.reference import Reference
from netgain.monitoring.statistics import BUCKETS, row_statistics

BLOCK_CELLS = 1_000_000


@dataclass(frozen=True)
class Request:
    """The checked arguments of `monitor`."""

    case: Case
    fitted: FittedPolicy
    reference: Reference
    needs: Needs
    is_decided: bool  # the actions come with the table
    by: str
    every: str | float | None
    seed: int
    reading: Reading


class Batch(NamedTuple):
    table: Table
    period: Ints
    bucket: Ints


@dataclass(frozen=True)
class MemoryTable:
    request: Request
    source: Source

    @cached_property
    def table(self) -> Table:
        if (table := read_table(self.source, self.request.needs, self.request.reading)).frame.is_empty():
            raise messages.no_rows()
        return table

    @cached_property
    def periods(self) -> Periods:
        _ = self.table  # an empty table has no periods
        column = read_period_column(self.source, self.request.by, self.request.reading)
        return to_periods(column, self.request.every)

    def has_distinct(self, column: str, least: int) -> bool:
        return bool(to_codes(self.table.frame[column]).max() + 1 >= least)

    def aggregate(self, unit: str | None) -> None:
        return None

    def batches(self, unit: str | None) -> Iterator[Batch]:
        rng, frame = np.random.default_rng(self.request.seed), self.table.frame
        units = np.arange(frame.height) if unit is None else to_codes(frame[unit])
        yield Batch(self.table, self.periods.of_row, rng.integers(BUCKETS, size=units.max() + 1)[units])


def aggregate_batch(request: Request, batch: Batch, start: int) -> Iterator[pl.DataFrame]:
    """Sums by period and bucket, a block of rows at a time. `start` is the first row's place in its table."""
    case, fitted = request.case, request.fitted
    table, hiding = batch.table.frame, list_hiding_actions(case)
    actions = problem_of(case).encode_actions(table[ACTION], start) if request.is_decided else None
    table, is_settled = _fill_pending(table, case, False if actions is None else np.isin(actions, hiding))
    known = (
        table.with_columns(table[case.outcome].set(pl.Series(~is_settled), None)) if case.quantity else table
    )
    fitted = fitted.with_recent(known, case)
    rows, scores = fitted.predict(table, bind(table, case, history=False, start=start))
    rows = complete_orders(fitted, known, rows, scores, request.seed)
    rows = replace(rows, scope="runs", time=batch.period if rows.time is None else rows.time)
    if actions is None:
        actions = fitted.decide(rows, scores, one_at_a_time=None).actions
    if has_history(case):  # an outcome that is hidden is never waited for
        rows = log_actions(table, rows, actions, fitted.calibrator.forecast(scores), request.reference, start)
        is_settled = is_settled | np.isin(actions, hiding)
    baseline = _promised_baseline(request, rows, scores)
    explored = price_exploration(table, fitted, rows, scores, actions)
    step = BLOCK_CELLS // max(4, len(case.actions) * len(case.outcome_names))
    for part in (slice(first, first + step) for first in range(0, rows.size, step)):
        view = MemoryView(rows.take(part), scores.take(part), baseline[part], is_settled=is_settled[part])
        forecast = view.forecast([fitted.calibrator])
        found = row_statistics(view, actions[part], forecast, request.reference.forecasts)._asdict()
        if has_history(case):
            found |= sum_history(view, actions[part], found["headroom"])
        elif case.gain:
            found |= sum_signs(view, actions[part], forecast, request.reference)
        found |= {"exploration_effect": explored[part]} | (deduct_bill(view, found) if case.sources else {})
        values = {name: np.broadcast_to(np.asarray(v, float), view.rows.size) for name, v in found.items()}
        keys = {"period": batch.period[part].astype(np.int64), "bucket": batch.bucket[part].astype(np.int64)}
        yield add_up(pl.DataFrame(keys | values))


def add_up(statistics: pl.DataFrame) -> pl.DataFrame:
    return statistics.group_by("period", "bucket", maintain_order=True).sum()


def _fill_pending(table: pl.DataFrame, case: Case, is_hidden: Flags | bool) -> tuple[pl.DataFrame, Flags]:
    """The table with a placeholder for each outcome that hasn't arrived, and which ones have."""
    absent = [name for name in (case.outcome, *case.columns.known_later) if name not in table.columns]
    table = table.with_columns(pl.Series(name, dtype=pl.Float64).clear(table.height) for name in absent)
    table = table.fill_nan(None)
    table = table.with_columns(table[case.outcome].clone().scatter(np.flatnonzero(is_hidden), None))
    is_settled = table[case.outcome].is_not_null()
    later = (table[name] for name in case.columns.known_later if name in case.payoff_columns)
    amounts = (column.zip_with(is_settled, column.fill_null(0)) for column in later)
    outcome = fill_blanks(table[case.outcome], case.outcome_names)
    return table.with_columns(outcome, *amounts), is_settled.to_numpy()


def _promised_baseline(request: Request, rows: Rows, scores: Scores) -> Array:
    """The baseline that the promise was made against, and not one chosen with hindsight on these rows."""
    if rows.baseline_actions is not None or rows.case.baseline_rule:
        return problem_of(rows.case).baseline(rows)[1]
    if rows.rule_of_thumb is not None and rows.case.baseline is None:
        return problem_of(rows.case).baseline(rows)[1]
    if constants := request.reference.constants:
        return scale_down(rows, constants.look_up(rows))
    if request.reference.baseline is None:
        return best_fixed_mix(rows, payoff.expected(rows, request.fitted.calibrator.forecast(scores)))
    return np.full(rows.size, request.reference.baseline, np.int8 if rows.case.actions else float)
