"""The test rows of every fold, on which candidates are judged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netgain.arrays import Array, Floats, Ints, renumber
from netgain.case.case import Case
from netgain.case.payoff import flag_sources, price_purchases
from netgain.case.rows import RowIndex, Rows
from netgain.case.splits import Fold
from netgain.decide.doubly_robust import keep_actions
from netgain.decide.problems import problem_of
from netgain.decide.row_view import MemoryView
from netgain.decide.scores import Scores
from netgain.errors import InputError

BUCKETS = 1_000


@dataclass(frozen=True)
class HeldOutRows:
    """A line for each time that a row is judged, fold after fold; or for each set of rows that an engine summed."""

    lines: Rows
    folds: tuple[slice, ...]
    seed: int
    bucket: Ints  # rows that vary together share a bucket, and the bootstrap resamples buckets
    # How many rows each line counts as, unless that is 1. Repeats add no rows, so a row's lines share it.
    count: Floats | None = None
    row: Ints | None = None  # with repeats: each line's row, numbered among those judged
    repeat: Ints | None = None  # with repeats: how often that row was judged before
    training: tuple[Rows, ...] = ()  # each fold's training rows, for the best constant quantity

    @classmethod
    def from_rows(cls, rows: Rows, seed: int) -> "HeldOutRows":
        """Every row, once."""
        return cls(rows, (slice(0, rows.size),), seed, _assign_buckets(rows, seed))

    @classmethod
    def from_folds(cls, rows: Rows, folds: Sequence[Fold], seed: int, tests: Sequence[Rows]) -> "HeldOutRows":
        """Where the case has delayed amounts, `tests` has each fold's test rows with their forecasts."""
        judged = np.concatenate([fold.test for fold in folds])
        ends = np.cumsum([len(fold.test) for fold in folds]).tolist()
        parts = tuple(map(slice, [0, *ends], ends))
        keys = tests[0].delayed_forecasts if tests else {}
        forecasts = {key: np.concatenate([test.delayed_forecasts[key] for test in tests]) for key in keys}
        lines = replace(rows.take(judged), delayed_forecasts=forecasts)
        # The level of a quantity may drift, so a constant that was chosen with hindsight would be unfair.
        is_fitted = rows.case.quantity and all(len(fold.train) for fold in folds)
        most = max(20_000, 0 if rows.series is None else 200 * len(np.unique(rows.series)))
        training = tuple(rows.take(fold.train).sample(most, seed)[1] for fold in folds if is_fitted)
        times, repeat = np.zeros(rows.size, np.int32), np.empty(len(judged), np.int32)
        for fold, part in zip(folds, parts, strict=True):
            repeat[part] = times[fold.test]
            times[fold.test] += 1
        if not repeat.any():
            return cls(lines, parts, seed, _assign_buckets(lines, seed), training=training)
        is_fixed = any(limit.share is None for limits in rows.case.capacity.values() for limit in limits)
        if is_fixed and np.ptp(times[times > 0]):
            raise InputError(
                "A count or budget needs every judged row judged equally often, and this splitter doesn't do that. "
                "Use one such as KFold, or state the limit as a share."
            )
        row = renumber(judged)
        bucket = _assign_buckets(rows.take(np.flatnonzero(times)), seed)[row]
        return cls(lines, parts, seed, bucket, 1 / times[judged], row, repeat, training)

    @property
    def case(self) -> Case:
        return self.lines.case

    @cached_property
    def size(self) -> int:
        """The number of rows."""
        return self.lines.size if self.count is None else round(float(self.count.sum()))

    @cached_property
    def counted(self) -> Rows:
        """The lines, weighted so that their sums count each row once."""
        lines = self.lines
        return lines if self.count is None else replace(lines, weights=lines.weight * self.count)

    def batches(self) -> list[RowIndex]:
        """The lines on which a capacity binds together: one repeat at a time."""
        if self.repeat is None or not self.case.capacity:
            return [slice(None)]
        return [np.flatnonzero(self.repeat == repeat) for repeat in np.unique(self.repeat)]

    def map_batches(self, choose: Callable[[Rows, RowIndex], Array]) -> Array:
        """Every line's action, from a function that chooses those of one batch."""
        if len(batches := self.batches()) == 1:
            return choose(self.lines, slice(None))
        actions = np.empty(self.lines.size, np.intp)
        for batch in batches:
            actions[batch] = choose(self.lines.take(batch), batch)
        return actions

    @cached_property
    def baseline(self) -> tuple[str, Array]:
        """Its name, and its action in each line."""
        problem, names = problem_of(self.case), []

        def choose(rows: Rows, past: Rows | None = None) -> Array:
            name, actions = problem.baseline(rows, past and past.with_case(self.case))
            names.append(name)
            return actions

        if self.training:
            actions = np.concatenate(list(map(choose, map(self.lines.take, self.folds), self.training)))
        else:
            actions = self.map_batches(lambda rows, _: choose(rows))
        return names[0], np.asarray(self.lines.restrict(actions))

    def take_single_action(self, action: int) -> Array:
        """One of the problem's `single_actions`, in each line."""
        if self.case.quantity:
            return self.with_case(self.case.changed(baseline=None)).baseline[1]
        return np.full(self.lines.size, action, np.int8)

    @cached_property
    def baseline_gain(self) -> Floats:
        case = self.case
        return self.gain(
            self.baseline[1], flag_sources(case, [case.baseline_column, *case.baseline_rule_columns])
        )

    def choose_actions(self, utility: Floats) -> Array:
        """Within the limits of each batch. Ties go to the baseline."""
        choose, log = problem_of(self.case).choose_actions, self.lines.log
        utility = utility if log is None or log.kept is None else keep_actions(utility, log.kept)
        return self.map_batches(lambda rows, batch: choose(rows, utility[batch], self.baseline[1][batch]))

    def gain(self, actions: Array | int, purchases: Array | None = None) -> Floats:
        """Each line's part of the total gain, net of the priced sources that were consulted."""
        gain = problem_of(self.case).realised_gain(self.lines, actions)
        return self.counted.weighted(
            gain if purchases is None else gain - price_purchases(self.lines, purchases)
        )

    def perfect_gain(self) -> float:
        problem = problem_of(self.case)
        if self.case.quantity and self.lines.log:  # foresight of the one demand that was drawn for each row
            return replace(self, lines=replace(self.lines, log=None)).perfect_gain()
        return float(self.gain(self.map_batches(lambda rows, _: problem.perfect_actions(rows))).sum())

    def view(self, scores: Scores, most_rows: int | None = None) -> tuple[RowIndex, MemoryView]:
        """The counted lines with their scores, or a stratified sample of them; and its index."""
        index, rows = self.counted.sample(most_rows or self.lines.size, self.seed)
        folds = self.folds if isinstance(index, slice) else self._folds_among(index)
        return index, MemoryView(rows, scores.take(index), folds=folds)

    def sum_by_row(self, values: Floats) -> Array:
        return values if self.row is None else np.bincount(self.row, values, minlength=self.size)

    def with_case(self, case: Case) -> "HeldOutRows":
        return replace(self, lines=self.lines.with_case(case))

    def take(self, lines: Ints) -> "HeldOutRows":
        """Some rows, given by all of their lines, with buckets of their own."""
        row = None if self.row is None else renumber(self.row[lines])
        return replace(self.subsample(lines), row=row, bucket=renumber(self.bucket[lines]))

    def subsample(self, lines: Ints, factor: Floats | None = None) -> "HeldOutRows":
        """Some of the lines, each standing for `factor` of them."""
        rows = self.lines.take(lines)
        rows = rows if factor is None else replace(rows, weights=rows.weight * factor)
        repeat = None if self.repeat is None else self.repeat[lines]
        count = None if self.count is None else self.count[lines]
        folds = self._folds_among(lines)
        return HeldOutRows(rows, folds, self.seed, self.bucket[lines], count, None, repeat, self.training)

    def _folds_among(self, lines: Ints) -> tuple[slice, ...]:
        ends = np.searchsorted(lines, [part.stop for part in self.folds]).tolist()
        return tuple(map(slice, [0, *ends], ends))


def _assign_buckets(rows: Rows, seed: int) -> Ints:
    """Sums over random buckets of units vary as the units do, and make a million rows as cheap as a thousand."""
    units = rows.splitter.units()
    size = rows.size
    if units is not None:
        units = renumber(units)
        size = int(units.max(initial=-1)) + 1
    rng = np.random.default_rng([seed, 1])  # not the stream that assigned the folds
    bucket = np.arange(size) if size <= 2 * BUCKETS else rng.integers(BUCKETS, size=size)
    return bucket if units is None else bucket[units]
