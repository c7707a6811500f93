"""The one place that splits rows into training and test folds."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from netgain.arrays import Array, Floats, Ints, renumber
from netgain.errors import InputError

WARM_UP = 1 / 3  # with time, this share of the rows only trains: a shorter past would undersell every model
TIME_BLOCKS = 40


class Fold(NamedTuple):
    train: Ints
    test: Ints


@dataclass(frozen=True)
class Splitter:
    """What a split of `size` rows must respect."""

    size: int
    strata: Ints | None = None  # spread evenly over the folds
    groups: Ints | None = None  # never on both sides
    time: Array | None = None  # the future never trains
    lead: float = 0.0  # nor does what came less than this long before the first test row

    def take(self, rows: Ints) -> "Splitter":
        strata, groups, time = (None if p is None else p[rows] for p in (self.strata, self.groups, self.time))
        return Splitter(len(rows), strata, groups, time, self.lead)

    def folds(self, count: int, seed: int, repeats: int = 1, warm_up: float = WARM_UP) -> list[Fold]:
        """Up to `count` folds a repeat: fewer where there are too few rows, groups or timestamps."""
        if self.time is not None:
            return self._make_expanding_folds(self.time, count, warm_up)
        rng = np.random.default_rng(seed)
        assignments = (self.assign_folds(count, rng) for _ in range(repeats))
        tests = (assigned == k for assigned in assignments for k in range(count))
        return [Fold(np.flatnonzero(~test), np.flatnonzero(test)) for test in tests if test.any()]

    def assign_folds(self, count: int, rng: np.random.Generator) -> Ints:
        """A fold for each row: stratified k-fold, by round robin over shuffled rows or groups sorted by stratum."""
        strata = np.zeros(self.size, np.int8) if self.strata is None else self.strata
        if self.groups is None:
            order = rng.permutation(self.size)
            return _assign_round_robin(order[np.argsort(strata[order], kind="stable")], count)
        sizes = np.bincount(group := renumber(self.groups))
        rarest = np.full(len(sizes), self.size)
        np.minimum.at(rarest, group, np.bincount(strata)[strata])
        # Sizes are compared by their order of magnitude, so that repeats still differ.
        kind = renumber(64 * renumber(rarest) + 63 - np.log2(sizes).astype(int))
        order = np.argsort(rng.random(len(sizes)))
        kind = kind.astype(np.min_scalar_type(kind.max()))  # which NumPy sorts without comparing
        return _assign_round_robin(order[np.argsort(kind[order], kind="stable")], count)[group]

    def _make_expanding_folds(self, time: Array, count: int, warm_up: float) -> list[Fold]:
        block = _cut_into_blocks(time, np.linspace(warm_up, 1, count, endpoint=False))
        folds = []
        for current in np.unique(block)[1:]:
            now = block == current
            past = (block < current) & is_known(time, time[now].min(), self.lead)
            if self.groups is not None:
                past &= ~np.isin(self.groups, self.groups[now])
            folds.append(Fold(np.flatnonzero(past), np.flatnonzero(now)))
        return folds

    def split_by(self, cv: Any, outcome: Array) -> list[Fold]:
        """The folds of a scikit-learn splitter, drawn once so that every candidate gets the same."""
        if hasattr(cv, "split"):
            groups = {} if self.groups is None else {"groups": self.groups}
            try:
                with warnings.catch_warnings(action="ignore"):  # one that ignores groups is caught below
                    cv = list(cv.split(np.zeros((self.size, 1)), outcome, **groups))
            except ValueError as error:
                raise InputError(f"The splitter can't split these rows: {error}") from error
        everyone = np.arange(self.size)
        folds = [Fold(everyone[train], everyone[test]) for train, test in cv]
        for train, test in folds:
            if np.isin(test, train).any():
                raise InputError("The splitter judges rows that it also trains on. Keep the two sides apart.")
            if self.groups is not None and np.isin(self.groups[test], self.groups[train]).any():
                raise InputError("The splitter puts a group on both sides. Use one such as GroupKFold.")
            if self.time is not None and self.time[train].max() > self.time[test].min():
                raise InputError(
                    "The splitter trains on rows later than those it judges. Use one such as "
                    "TimeSeriesSplit on rows in order of time, or remove `time` from the case."
                )
        return folds

    def units(self) -> Ints | None:
        """What varies independently, and so is resampled whole. None means each row."""
        if self.groups is None and self.time is not None:
            return _cut_into_blocks(self.time, np.arange(1, TIME_BLOCKS) / TIME_BLOCKS)
        return self.groups


def is_known(time: Array, now: float, lead: float) -> Array:
    """Whether each time is at least `lead` before `now`, but for rounding."""
    return time <= now - lead * (1 - 1e-9)


def _assign_round_robin(order: Ints, count: int) -> Ints:
    fold = np.empty(len(order), np.int32)
    fold[order] = np.arange(len(order)) % count
    return fold


def _cut_into_blocks(time: Array, shares: Array) -> Ints:
    """Consecutive blocks that start at these shares of the rows. A timestamp is never divided."""
    starts = np.sort(time)[(shares * len(time)).astype(int)]
    return np.searchsorted(np.unique(starts), time, side="right")


def reorder_tests(folds: Sequence[Fold], order: Ints) -> list[Fold]:
    """The folds with their test rows in another order.

    Among equal rows, a scarce action goes to the earliest. In a table sorted by outcome, that would be foresight.
    """
    rank = np.argsort(order)
    return [Fold(train, test[np.argsort(rank[test])]) for train, test in folds]


def subsample_indices(splitter: Splitter, most: int, seed: int) -> tuple[Ints, Floats]:
    """About `most` rows in their order, and how many rows each stands for. Small strata stay whole."""
    strata = np.zeros(splitter.size, np.int8) if splitter.strata is None else splitter.strata
    sizes = np.bincount(strata)
    rising = np.sort(sizes)
    # The largest cap on a stratum at which the sample still fits.
    cap = ((most - np.cumsum(rising) + rising) / np.arange(len(sizes), 0, -1)).max()
    chance = np.minimum(1, cap / np.maximum(sizes, 1)).astype(np.float32)
    kept = np.flatnonzero(np.random.default_rng(seed).random(splitter.size, np.float32) < chance[strata])
    counts = np.bincount(strata[kept], minlength=len(sizes))
    return kept, (sizes / np.maximum(counts, 1))[strata[kept]]
