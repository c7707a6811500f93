"""The monitor's statistics for a table that stays in its engine.

A policy that takes scores is summed inside the engine. A model can't run there, so its rows are streamed.
"""

from collections.abc import Iterator
from dataclasses import replace

import narwhals as nw
import numpy as np
import polars as pl

from netgain.case import messages
from netgain.case.history import ACTION
from netgain.engines.binding import bind, group_words, refuse_gaps
from netgain.engines.columns import MOST_LABELS, EngineColumns, refuse_blank
from netgain.engines.duplicates import number_alike_rows
from netgain.engines.expressions import Value, divide
from netgain.engines.hashing import hash_words
from netgain.engines.histogram import find_edges, quantile_sketch
from netgain.engines.lazy_table import LazyTable
from netgain.engines.payoffs import Payoffs, is_undefined, refuse_undefined
from netgain.engines.query import count_edges_below, float_literal, fresh_name, int_literal
from netgain.engines.row_view import EngineView, ScoreColumns
from netgain.errors import InputError
from netgain.files.readers import read_batches
from netgain.learn.score_sources import SavedScores
from netgain.monitoring.history import has_history, sum_signs
from netgain.monitoring.in_memory import Batch, Request, add_up
from netgain.monitoring.periods import MOST_PERIODS, Periods, parse_step, read_period_column, to_periods
from netgain.monitoring.statistics import BUCKETS, row_statistics


class EngineTable:
    """Rows are summed by a key, such as the day. `periods` has the period of each of the distinct `keys`."""

    def __init__(self, request: Request, table: LazyTable) -> None:
        self.request, self.engine = request, table.engine
        self.columns = EngineColumns.select(table, [*request.needs.columns, request.by])
        self.key, self.keys, self.periods = _find_keys(request, self.columns)

    def has_distinct(self, column: str, least: int) -> bool:
        query, is_blank = self.columns.query, group_words(self.columns, column)[1]
        refuse_blank(column, int(query.filter(is_blank).aggregate()["rows"].sum()))
        if least <= 1:
            return True
        # Remainders keep the count within bounds, and lose few values.
        return len(query.aggregate({"unit": self._hash(column) % (64 * least)}, commonest=least)) >= least

    def aggregate(self, unit: str | None) -> pl.DataFrame | None:
        request, fitted, columns = self.request, self.request.fitted, self.columns
        case, numbers = request.case, request.needs.numbers
        can_sum = case.actions and not has_history(case) and all(map(columns.is_number, numbers))
        if not (isinstance(fitted.source, SavedScores) and can_sum):
            return None
        saved = [ACTION] if request.is_decided else []
        bound = bind(columns, case, numbers, saved, request.seed, pending=True)
        refuse_gaps(bound)
        bound = number_alike_rows(bound, request.seed)
        keys = {"period": self.key, "bucket": (self._hash(unit) if unit else bound.row_hash) % BUCKETS}
        payoffs = Payoffs.bind(bound, [fitted.amounts])
        scores = ScoreColumns.from_columns(bound, fitted.source.columns, fitted.pos_label)
        fitted.check_scores(scores.are_probabilities)
        scores = replace(scores, are_probabilities=fitted.takes_probabilities)
        constant = int_literal(int(request.reference.baseline or 0))
        baseline = constant if bound.baseline is None else bound.baseline
        view = EngineView(payoffs, bound.query, scores, 0, baseline, bound.weight)
        if request.is_decided:
            action = Value(bound.query, bound.actions[ACTION])
        else:
            action = view.decide([fitted.rule], view.baseline if case.baseline_column else fitted.prefer)
        forecast = view.forecast([fitted.calibrator])
        values = row_statistics(view, action, forecast, request.reference.forecasts)
        signs = sum_signs(view, action, forecast, request.reference)
        gains = [*(cell for row in view.cells for cell in row), values.gain, values.baseline_gain]
        fault = Value(bound.query, is_undefined(*(gain.expr for gain in gains)))
        sums = view.aggregate(keys, values._asdict() | signs | {"fault": fault})
        refuse_undefined(None, int(sums["fault"].sum()))
        return add_up(sums.drop("fault", "rows").with_columns(self._to_periods(sums["period"])))

    def batches(self, unit: str | None) -> Iterator[Batch]:
        names, key, bucket = sorted(self.request.needs.columns), fresh_name(), fresh_name()
        others = {key: self.key} | ({bucket: self._hash(unit) % BUCKETS} if unit else {})
        chosen = self.columns.query.frame.select(*(self.columns.stored[name] for name in names), **others)
        renamed = self.engine.select(chosen.to_native(), range(len(names) + len(others)), [*names, *others])
        rng = np.random.default_rng(self.request.seed)
        source = LazyTable.open(self.engine, renamed)
        for raw, table in read_batches(source, self.request.needs, self.request.reading):
            buckets = raw[bucket].to_numpy() if unit else rng.integers(BUCKETS, size=raw.height)
            yield Batch(table, self._to_periods(raw[key]).to_numpy(), buckets)

    def _hash(self, column: str) -> nw.Expr:
        return hash_words(self.columns.query, group_words(self.columns, column)[0], self.request.seed)

    def _to_periods(self, keys: pl.Series) -> pl.Series:
        return keys.replace_strict(self.keys.cast(keys.dtype), self.periods.of_row, return_dtype=pl.Int64)


def _find_keys(request: Request, columns: EngineColumns) -> tuple[nw.Expr, pl.Series, Periods]:
    """Each row's key, the distinct keys, and their periods."""
    by, every = request.by, request.every
    query, is_timestamp = columns.query, columns.is_timestamp(by)
    if not (is_timestamp or columns.types[by].is_numeric()):
        keys = columns.distinct(by)["value"].alias(by)
        if len(keys) > MOST_LABELS:
            raise InputError(
                f"{by!r} has over {MOST_LABELS:,} labels. If they are dates, cast them to dates."
            )
        column = read_period_column(keys.to_frame(), by, request.reading)
        return columns.labels(by), keys, to_periods(column, every)
    key = value = columns.numbers(by, local_time=True)
    if is_timestamp or every is not None:
        step = 1 if is_timestamp else parse_step(by, every)
        key = divide(value, float_literal(step)).floor().cast(nw.Float64)
    bounds = query.aggregate({"blank": value.is_null()}, lows={"low": value}, highs={"high": value})
    if bounds.is_empty():
        raise messages.no_rows()
    refuse_blank(by, int(bounds.filter("blank")["rows"].sum()))
    if not is_timestamp and every is None:
        typical = quantile_sketch(query, value, bounds.select("low", "high").to_numpy()[0], bounds["rows"][0])
        if len(np.unique(typical)) > MOST_PERIODS:
            bands = to_periods(pl.Series(by, typical), None)
            each = np.arange(len(bands.names))
            key = count_edges_below(value, find_edges(typical, bands.of_row))
            return key, pl.Series(each), replace(bands, of_row=each)
    found = query.aggregate({"key": key}, lows={"value": value}, commonest=10 * MOST_LABELS)
    values = found["key"].cast(int).cast(pl.Date) if is_timestamp else found["value"]
    return key, found["key"], to_periods(values.alias(by), every)
