"""The rows that candidates are judged on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netgain.arrays import Array, Floats, Ints, renumber
from netgain.case import payoff
from netgain.case.case import Case
from netgain.case.rows import RowIndex, Rows
from netgain.case.splits import Fold
from netgain.decide.baseline import baseline
from netgain.decide.capacity import choose_actions
from netgain.errors import InputError

BUCKETS = 1_000


@dataclass(frozen=True)
class HeldOutRows:
    """A line for each time that a row is judged, fold after fold.

    A row that is judged in several repeats has several lines, which share its weight: repeats add no rows.
    """

    lines: Rows
    folds: tuple[slice, ...]
    seed: int
    bucket: Ints  # rows that vary together share a bucket, and buckets are what gets resampled
    row: Ints | None = None  # with repeats: each line's row, numbered among those judged
    turn: Ints | None = None  # with repeats: how often that row was judged before
    share: Floats | None = None  # with repeats: one over the number of its lines
    pasts: tuple[Rows, ...] = ()  # each fold's training rows, where the baseline is learned from them

    @classmethod
    def from_folds(
        cls, rows: Rows, folds: Sequence[Fold], seed: int, estimated: Sequence[Rows] = ()
    ) -> "HeldOutRows":
        """With no folds, every row is judged once. `estimated` has each fold's test rows with their estimates."""
        if not folds:
            return cls(rows, (slice(0, rows.size),), seed, _buckets(rows, seed))
        judged = np.concatenate([fold.test for fold in folds])
        ends = np.cumsum([len(fold.test) for fold in folds]).tolist()
        parts = tuple(map(slice, [0, *ends], ends))
        keys = estimated[0].delayed_forecasts if estimated else {}
        delayed_forecasts = {
            key: np.concatenate([test.delayed_forecasts[key] for test in estimated]) for key in keys
        }
        lines = replace(rows.take(judged), delayed_forecasts=delayed_forecasts)
        learned = rows.case.quantity and rows.case.baseline is None and all(len(f.train) for f in folds)
        pasts = tuple(rows.take(fold.train).sample(20_000, seed)[1] for fold in folds) if learned else ()
        times, turn = np.zeros(rows.size, np.int32), np.empty(len(judged), np.int32)
        for fold, part in zip(folds, parts, strict=True):
            turn[part] = times[fold.test]
            times[fold.test] += 1
        if not turn.any():
            return cls(lines, parts, seed, _buckets(lines, seed), pasts=pasts)
        is_fixed = any(limit.share is None for limits in rows.case.capacity.values() for limit in limits)
        if is_fixed and np.ptp(times[times > 0]):
            raise InputError(
                "A count or budget needs every judged row judged equally often, and this splitter doesn't do that. "
                "Use one such as KFold, or state the limit as a share."
            )
        row = renumber(judged)
        bucket = _buckets(rows.take(np.flatnonzero(times)), seed)[row]
        return cls(lines, parts, seed, bucket, row, turn, 1 / times[judged], pasts)

    @property
    def case(self) -> Case:
        return self.lines.case

    @cached_property
    def size(self) -> int:
        return self.lines.size if self.row is None else int(self.row.max()) + 1

    @cached_property
    def counted(self) -> Rows:
        """The lines, weighted so that their sums count each row once."""
        return (
            self.lines if self.share is None else replace(self.lines, weights=self.lines.weight * self.share)
        )

    def batches(self) -> Iterator[RowIndex]:
        """The lines that are judged together, on which a capacity binds: one repeat at a time."""
        if self.turn is None or not self.case.capacity:
            yield slice(None)
        else:
            yield from (np.flatnonzero(self.turn == turn) for turn in np.unique(self.turn))

    def by_batch(self, act: Callable[[Rows, RowIndex], Array]) -> Array:
        batches = list(self.batches())
        if len(batches) == 1:
            return act(self.lines, slice(None))
        actions = np.empty(self.lines.size, np.intp)
        for batch in batches:
            actions[batch] = act(self.lines.take(batch), batch)
        return actions

    @cached_property
    def baseline(self) -> tuple[str, Array]:
        if self.pasts:
            named = [
                baseline(self.lines.take(part), past.with_case(self.case))
                for part, past in zip(self.folds, self.pasts, strict=True)
            ]
            return named[0][0], np.concatenate([actions for _, actions in named])
        names = []

        def act(rows: Rows, _: RowIndex) -> Array:
            name, actions = baseline(rows)
            names.append(name)
            return actions

        actions = self.by_batch(act)
        return names[0], actions

    def choose_actions(self, proposal: Floats) -> Array:
        return self.by_batch(
            lambda rows, batch: choose_actions(rows, proposal[batch], self.baseline[1][batch])
        )

    def earned(self, actions: Array) -> Floats:
        """Each line's part of the total gain."""
        return self.counted.weighted(payoff.realised(self.lines, actions))

    def by_row(self, values: Floats) -> Array:
        return values if self.row is None else np.bincount(self.row, values, minlength=self.size)

    def with_case(self, case: Case) -> "HeldOutRows":
        return replace(self, lines=self.lines.with_case(case))

    def take(self, kept: Ints) -> "HeldOutRows":
        """Some rows, with all of their lines, as a trial of their own."""
        row = None if self.row is None else renumber(self.row[kept])
        return replace(self.subsample(kept), row=row, bucket=renumber(self.bucket[kept]))

    def subsample(self, kept: Ints, factor: Floats | None = None) -> "HeldOutRows":
        """Some of the lines, each standing for `factor` of them."""
        lines = self.lines.take(kept)
        ends = np.searchsorted(kept, [part.stop for part in self.folds]).tolist()
        turn = None if self.turn is None else self.turn[kept]
        share = None if self.share is None else self.share[kept]
        weighted = lines if factor is None else replace(lines, weights=lines.weight * factor)
        folds = tuple(map(slice, [0, *ends], ends))
        return HeldOutRows(weighted, folds, self.seed, self.bucket[kept], None, turn, share, self.pasts)


def _buckets(rows: Rows, seed: int) -> Ints:
    """Sums over random buckets of units vary as the units do, and make a million rows as cheap as a thousand."""
    units = rows.splitter.units()
    size = rows.size
    if units is not None:
        units = renumber(units)
        size = int(units.max(initial=-1)) + 1
    rng = np.random.default_rng([seed, 1])  # not the stream that dealt the folds
    bucket = np.arange(size) if size <= 2 * BUCKETS else rng.integers(BUCKETS, size=size)
    return bucket if units is None else bucket[units]
