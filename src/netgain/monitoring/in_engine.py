"""`monitor` on a table that stays in its engine.

A policy that takes scores is tallied inside the engine. A model can't run there, so its rows are streamed.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import narwhals as nw
import numpy as np
import polars as pl

from netgain.api.policy import Policy
from netgain.arrays import Ints
from netgain.case import messages
from netgain.deploy.deciding import ACTION, check_features
from netgain.deploy.fitted_policy import SavedScores
from netgain.engines import hashing
from netgain.engines.binding import bind, group_words, refuse_gaps
from netgain.engines.columns import MOST_LABELS, EngineColumns, refuse_blank
from netgain.engines.expressions import divide
from netgain.engines.histogram import quantile_sketch, starts
from netgain.engines.lazy_table import LazyTable
from netgain.engines.query import count_edges_below, float_literal, fresh_name
from netgain.errors import Check, InputError
from netgain.files.readers import Needs, Reading, read_batches
from netgain.monitoring.engine_statistics import watched
from netgain.monitoring.periods import (
    MOST_PERIODS,
    TIMESTAMPS_A_PERIOD,
    Periods,
    period_values,
    periods_of,
    step_of,
)
from netgain.monitoring.reference import Reference
from netgain.monitoring.statistics import BUCKETS, added

# From a batch, each row's period and bucket, and the first row's place in the table, to their tally.
Tallier = Callable[[pl.DataFrame, Ints, Ints, int], pl.DataFrame]


@dataclass(frozen=True)
class Keyed:
    """Rows are summed by a key, such as the day, and each key then falls in a period."""

    key: nw.Expr
    keys: pl.Series
    periods: Periods  # `of_row` is for `keys`

    @classmethod
    def from_column(
        cls, columns: EngineColumns, by: str, every: str | float | None, reading: Reading
    ) -> "Keyed":
        query, is_timestamp = columns.query, columns.is_timestamp(by)
        if not (is_timestamp or columns.types[by].is_numeric()):
            keys = columns.distinct(by)["value"].alias(by)
            if len(keys) > MOST_LABELS:
                raise InputError(
                    f"{by!r} has over {MOST_LABELS:,} labels. If they are dates, cast them to dates."
                )
            return cls(
                columns.labels(by), keys, periods_of(period_values(keys.to_frame(), by, reading), every)
            )
        key = value = columns.numbers(by)
        if is_timestamp or every is not None:
            key = (
                divide(value, float_literal(1 if is_timestamp else step_of(by, every)))
                .floor()
                .cast(nw.Float64)
            )
        ends = query.aggregate({"blank": value.is_null()}, lows={"low": value}, highs={"high": value})
        if ends.is_empty():
            raise messages.no_rows()
        refuse_blank(by, int(ends.filter("blank")["rows"].sum()))
        if not is_timestamp and every is None:
            typical = quantile_sketch(query, value, ends.select("low", "high").to_numpy()[0], ends["rows"][0])
            if len(np.unique(typical)) > MOST_PERIODS:
                bands = periods_of(pl.Series(by, typical), None)
                each = np.arange(len(bands.names))
                return cls(
                    count_edges_below(value, starts(typical, bands.of_row)),
                    pl.Series(each),
                    replace(bands, of_row=each),
                )
        found = query.aggregate({"key": key}, lows={"value": value}, commonest=10 * MOST_LABELS)
        values = found["key"].cast(int).cast(pl.Date) if is_timestamp else found["value"]
        return cls(key, found["key"], periods_of(values.alias(by), every))

    def period(self, keys: pl.Series) -> pl.Series:
        return keys.replace_strict(self.keys.cast(keys.dtype), self.periods.of_row, return_dtype=pl.Int64)


def tallied_in_engine(
    table: LazyTable,
    policy: Policy,
    reference: Reference,
    needs: Needs,
    is_decided: bool,
    by: str,
    every: str | float | None,
    seed: int,
    reading: Reading,
    tallier: Tallier,
) -> tuple[pl.DataFrame, Periods, str, tuple[Check, ...]]:
    """The tally, its periods, what its buckets keep whole, and any notes on the reading."""
    case, names = policy.case, needs.columns
    columns = EngineColumns.select(table, [*names, by])
    query, keyed = columns.query, Keyed.from_column(columns, by, every, reading)
    unit, resampled = _unit(columns, policy, len(keyed.periods.names), seed)
    takes_scores = isinstance(policy.fitted.source, SavedScores) and bool(case.gain)
    if takes_scores and all(map(columns.is_number, needs.numbers)):
        taken = ACTION if is_decided else None
        bound = bind(columns, case, needs.numbers, [ACTION] * is_decided, seed, pending=True)
        refuse_gaps(bound)
        today = bound.actions[case.baseline_column] if case.baseline_column else None
        keys = {"period": keyed.key, "bucket": (bound.draw if unit is None else unit) % BUCKETS}
        found = watched(bound, policy.fitted, reference, taken, keys, today)
        return added(found.with_columns(keyed.period(found["period"]))), keyed.periods, resampled, ()

    key, bucket = fresh_name(), fresh_name()
    others = {key: keyed.key} | ({} if unit is None else {bucket: unit % BUCKETS})
    chosen = query.frame.select(*(columns.stored[name] for name in sorted(names)), **others)
    renamed = table.engine.select(
        chosen.to_native(), range(len(names) + len(others)), [*sorted(names), *others]
    )
    rng, start, notes, found = np.random.default_rng(seed), 0, tuple[Check, ...](), pl.DataFrame()
    odd: tuple[Check, ...] = ()
    for raw, read in read_batches(LazyTable.open(table.engine, renamed), needs, reading):
        buckets = rng.integers(BUCKETS, size=raw.height) if unit is None else raw[bucket].to_numpy()
        period = keyed.period(raw[key]).to_numpy()
        own = tallier(read.frame, period, buckets, start)
        found = added(pl.concat([found, own])) if start else own
        start, notes = start + raw.height, notes + read.notes
        odd = odd or check_features(
            case, policy.fitted, read.frame.filter(period == len(keyed.periods.names) - 1)
        )
    return found, keyed.periods, resampled, notes + odd


def _unit(columns: EngineColumns, policy: Policy, periods: int, seed: int) -> tuple[nw.Expr | None, str]:
    """A number that rows which vary together share."""
    roles, query = policy.case.columns, columns.query
    for name, kind in ((roles.group, "groups"), (roles.time, "moments")):
        if name and name in columns.stored:
            words, is_blank = group_words(columns, name)
            refuse_blank(name, int(query.filter(is_blank).aggregate()["rows"].sum()))
            unit, enough = hashing.hash_words(query, words, seed), TIMESTAMPS_A_PERIOD * periods
            # Remainders keep the count of moments within bounds, and undercount few of them.
            if (
                kind == "groups"
                or len(query.aggregate({"unit": unit % (64 * enough)}, commonest=enough)) >= enough
            ):
                return unit, f"whole {kind} of {name}"
    return None, "rows"
