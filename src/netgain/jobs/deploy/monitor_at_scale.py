"""`monitor` on a table that stays in its engine.

A policy that takes scores is tallied inside the engine. A model can't run there, so its rows are streamed.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import narwhals as nw
import numpy as np
import polars as pl

from netgain.appraise.tally import BUCKETS, added
from netgain.appraise.yardstick import Yardstick
from netgain.arrays import Ints
from netgain.case import faults
from netgain.check import Check
from netgain.engines import draws
from netgain.engines.binding import bind, group_words, refuse_gaps
from netgain.engines.columns import MOST_LABELS, Columns, refuse_blank
from netgain.engines.histogram import likeness, starts
from netgain.engines.remote import Remote
from netgain.engines.sheet import fresh_name, number, passed
from netgain.engines.values import divided
from netgain.engines.watching import watched
from netgain.errors import InputError
from netgain.files.tables import Needs, Reading, read_batches
from netgain.jobs.deploy.deciding import ACTION, surprises
from netgain.jobs.deploy.periods import (
    MOMENTS_A_PERIOD,
    MOST_PERIODS,
    Periods,
    period_values,
    periods_of,
    step_of,
)
from netgain.jobs.deploy.policy import Policy
from netgain.learn.decider import SavedScores

# From a batch, each row's period and bucket, and the first row's place in the table, to their tally.
Tallier = Callable[[pl.DataFrame, Ints, Ints, int], pl.DataFrame]


@dataclass(frozen=True)
class Keyed:
    """Rows are summed by a key, such as the day, and each key then falls in a period."""

    key: nw.Expr
    keys: pl.Series
    periods: Periods  # `of_row` is for `keys`

    @classmethod
    def of(cls, columns: Columns, by: str, every: str | float | None, reading: Reading) -> "Keyed":
        sheet, is_moment = columns.sheet, columns.is_moment(by)
        if not (is_moment or columns.types[by].is_numeric()):
            keys = columns.distinct(by)["value"].alias(by)
            if len(keys) > MOST_LABELS:
                raise InputError(
                    f"{by!r} has over {MOST_LABELS:,} labels. If they are dates, cast them to dates."
                )
            return cls(
                columns.labels(by), keys, periods_of(period_values(keys.to_frame(), by, reading), every)
            )
        key = value = columns.numbers(by)
        if is_moment or every is not None:
            key = divided(value, number(1 if is_moment else step_of(by, every))).floor().cast(nw.Float64)
        ends = sheet.tally({"blank": value.is_null()}, lows={"low": value}, highs={"high": value})
        if ends.is_empty():
            raise faults.no_rows()
        refuse_blank(by, int(ends.filter("blank")["rows"].sum()))
        if not is_moment and every is None:
            typical = likeness(sheet, value, ends.select("low", "high").to_numpy()[0], ends["rows"][0])
            if len(np.unique(typical)) > MOST_PERIODS:
                bands = periods_of(pl.Series(by, typical), None)
                each = np.arange(len(bands.names))
                return cls(
                    passed(value, starts(typical, bands.of_row)), pl.Series(each), replace(bands, of_row=each)
                )
        found = sheet.tally({"key": key}, lows={"value": value}, commonest=10 * MOST_LABELS)
        values = found["key"].cast(int).cast(pl.Date) if is_moment else found["value"]
        return cls(key, found["key"], periods_of(values.alias(by), every))

    def period(self, keys: pl.Series) -> pl.Series:
        return keys.replace_strict(self.keys.cast(keys.dtype), self.periods.of_row, return_dtype=pl.Int64)


def tallied_in_engine(
    table: Remote,
    policy: Policy,
    yardstick: Yardstick,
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
    columns = Columns.of(table, [*names, by])
    sheet, keyed = columns.sheet, Keyed.of(columns, by, every, reading)
    unit, resampled = _unit(columns, policy, len(keyed.periods.names), seed)
    takes_scores = isinstance(policy.decider.source, SavedScores) and bool(case.gain)
    if takes_scores and all(map(columns.is_number, needs.numbers)):
        taken = ACTION if is_decided else None
        bound = bind(columns, case, needs.numbers, [ACTION] * is_decided, seed, pending=True)
        refuse_gaps(bound)
        today = bound.actions[case.baseline_column] if case.baseline_column else None
        keys = {"period": keyed.key, "bucket": (bound.draw if unit is None else unit) % BUCKETS}
        found = watched(bound, policy.decider, yardstick, taken, keys, today)
        return added(found.with_columns(keyed.period(found["period"]))), keyed.periods, resampled, ()

    key, bucket = fresh_name(), fresh_name()
    others = {key: keyed.key} | ({} if unit is None else {bucket: unit % BUCKETS})
    chosen = sheet.frame.select(*(columns.stored[name] for name in sorted(names)), **others)
    renamed = table.engine.select(
        chosen.to_native(), range(len(names) + len(others)), [*sorted(names), *others]
    )
    rng, start, notes, found = np.random.default_rng(seed), 0, tuple[Check, ...](), pl.DataFrame()
    odd: tuple[Check, ...] = ()
    for raw, read in read_batches(Remote.of(table.engine, renamed), needs, reading):
        buckets = rng.integers(BUCKETS, size=raw.height) if unit is None else raw[bucket].to_numpy()
        period = keyed.period(raw[key]).to_numpy()
        own = tallier(read.frame, period, buckets, start)
        found = added(pl.concat([found, own])) if start else own
        start, notes = start + raw.height, notes + read.notes
        odd = odd or surprises(
            case, policy.decider, read.frame.filter(period == len(keyed.periods.names) - 1)
        )
    return found, keyed.periods, resampled, notes + odd


def _unit(columns: Columns, policy: Policy, periods: int, seed: int) -> tuple[nw.Expr | None, str]:
    """A number that rows which vary together share."""
    roles, sheet = policy.case.columns, columns.sheet
    for name, kind in ((roles.group, "groups"), (roles.time, "moments")):
        if name and name in columns.stored:
            words, is_blank = group_words(columns, name)
            refuse_blank(name, int(sheet.where(is_blank).tally()["rows"].sum()))
            unit, enough = draws.drawn(sheet, words, seed), MOMENTS_A_PERIOD * periods
            # Remainders keep the count of moments within bounds, and undercount few of them.
            if (
                kind == "groups"
                or len(sheet.tally({"unit": unit % (64 * enough)}, commonest=enough)) >= enough
            ):
                return unit, f"whole {kind} of {name}"
    return None, "rows"
