"""The folds that rules are fitted on, and the buckets that are resampled."""

from dataclasses import dataclass
from typing import Any

import narwhals as nw

from netgain.arrays import Floats, Ints
from netgain.case.splits import Splitter
from netgain.engines import hashing
from netgain.engines.binding import BoundTable
from netgain.engines.histogram import find_edges, quantile_sketch
from netgain.engines.query import Named, count_edges_below, int_literal
from netgain.evaluation.held_out_rows import BUCKETS


@dataclass(frozen=True)
class Folds:
    count: int  # none, if nothing is learned
    fold: nw.Expr  # in which a row is judged; -1 for the earliest rows, which only train
    last_fold: nw.Expr  # of the row's group. It trains neither that fold nor, with time, an earlier one
    half: nw.Expr
    bucket: nw.Expr
    timestamps: Floats | None  # a quantile sketch of the judged rows' time

    @classmethod
    def assign(cls, bound: BoundTable, count: int) -> "Folds":
        query, time = bound.query, bound.case.columns.time
        unit = bound.row_hash if bound.group is None else bound.group
        slot = hashing.mix_hash(query, unit, 1_234_567_891) % (2 * max(count, 1))
        fold, half, bucket = slot % max(count, 1), (slot >= max(count, 1)).cast(nw.Int64), unit % BUCKETS
        if not time:
            fold, half, bucket = query.add_columns([fold if count else int_literal(0), half, bucket])
            return cls(count, fold, fold, half, bucket, None)

        timestamp = bound.numbers[time]
        timestamps = quantile_sketch(query, timestamp, bound.bounds(time), bound.size)
        steps = Splitter(len(timestamps), time=timestamps).folds(count, 0)
        edges = [timestamps[step.test[0]] for step in steps]
        fold = count_edges_below(timestamp, edges) - 1 if edges else int_literal(0)
        fold = last_fold = query.add_column(fold)
        timestamps = timestamps[timestamps >= edges[0]] if edges else timestamps
        if bound.group is None:
            blocks = Splitter(len(timestamps), time=timestamps).units()
            assert blocks is not None
            bucket = count_edges_below(timestamp, find_edges(timestamps, blocks))
        elif edges:
            last_fold = query.add_group_maximum(fold, bound.group)  # a group trains only once it is over
        half, bucket = query.add_columns([half, bucket])
        return cls(len(edges), fold, last_fold, half, bucket, timestamps)

    @property
    def keys(self) -> Named:
        return {"fold": self.fold, "last_fold": self.last_fold}

    @property
    def fit_indices(self) -> range:
        """The indices of the fits of a rule: one for each fold, and then the final fit on all rows."""
        return range(self.count + 1)

    def trains_on(self, last_fold: nw.Expr | Ints, fit_index: int) -> Any:
        """Whether each row is among the training rows of this fit."""
        if not self.count:
            return last_fold == last_fold
        return last_fold != fit_index if self.timestamps is None else last_fold < fit_index
