"""The folds that rules are learned on, and the buckets that are resampled."""

from dataclasses import dataclass
from typing import Any

import narwhals as nw

from netgain.arrays import Floats, Ints
from netgain.case.splits import Splitter
from netgain.engines import hashing
from netgain.engines.binding import BoundTable
from netgain.engines.histogram import quantile_sketch, starts
from netgain.engines.query import Named, count_edges_below, int_literal
from netgain.evaluation.held_out_rows import BUCKETS


@dataclass(frozen=True)
class Folds:
    count: int  # none, if nothing is learned
    fold: nw.Expr  # in which a row is judged; -1 for the earliest rows, which only teach
    part: nw.Expr  # the fold that a row must not teach; with time, nor any earlier one
    half: nw.Expr
    bucket: nw.Expr
    timestamps: Floats | None  # a likeness of the judged rows' time

    @classmethod
    def assign(cls, bound: BoundTable, count: int) -> "Folds":
        query, time = bound.query, bound.case.columns.time
        unit = bound.draw if bound.group is None else bound.group
        dealt = hashing.mix_hash(query, unit, 1_234_567_891) % (2 * max(count, 1))
        fold, half, bucket = dealt % max(count, 1), (dealt >= max(count, 1)).cast(nw.Int64), unit % BUCKETS
        if not time:
            fold, half, bucket = query.add_columns([fold if count else int_literal(0), half, bucket])
            return cls(count, fold, fold, half, bucket, None)

        timestamp = bound.numbers[time]
        timestamps = quantile_sketch(query, timestamp, bound.ends(time), bound.size)
        edges = [
            timestamps[test[0]] for _, test in Splitter(len(timestamps), time=timestamps).folds(count, 0)
        ]
        fold = part = query.add_column(count_edges_below(timestamp, edges) - 1 if edges else int_literal(0))
        timestamps = timestamps[timestamps >= edges[0]] if edges else timestamps
        if bound.group is None:
            blocks = Splitter(len(timestamps), time=timestamps).units()
            assert blocks is not None
            bucket = count_edges_below(timestamp, starts(timestamps, blocks))
        elif edges:
            part = query.largest_of(fold, bound.group)  # a group teaches only once it is over
        half, bucket = query.add_columns([half, bucket])
        return cls(len(edges), fold, part, half, bucket, timestamps)

    @property
    def keys(self) -> Named:
        return {"fold": self.fold, "part": self.part}

    @property
    def fit_indices(self) -> range:
        """Those who learn: each fold, and last the policy that is deployed, which learns from every row."""
        return range(self.count + 1)

    def trains_on(self, part: nw.Expr | Ints, fit_index: int) -> Any:
        if not self.count:
            return part == part
        return part != fit_index if self.timestamps is None else part < fit_index
