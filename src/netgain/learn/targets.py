"""The outcome as numbers that an encoder can average, and cross-fitting, which keeps a row's own outcome out."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netgain.arrays import Floats, Ints
from netgain.case.splits import Fold, Splitter

FOLDS = 10


@dataclass(frozen=True)
class Targets:
    values: Floats  # rows by columns: a quantity, or a flag for each outcome (of two, just the second)
    weight: Floats
    are_flags: bool
    splitter: Splitter
    seed: int = 0

    @classmethod
    def from_outcome(
        cls, y: Floats, outcomes: int, weight: Floats, splitter: Splitter, seed: int
    ) -> "Targets":
        """`outcomes` is 0 for a quantity."""
        values = y[:, None] == np.arange(outcomes == 2, outcomes) if outcomes else y[:, None]
        return cls(values.astype(float), weight, bool(outcomes), splitter, seed)

    def take(self, rows: Ints) -> "Targets":
        splitter = self.splitter.take(rows)
        return replace(self, values=self.values[rows], weight=self.weight[rows], splitter=splitter)

    @cached_property
    def mean(self) -> Floats:
        return np.asarray(np.average(self.values, axis=0, weights=self.weight))

    @cached_property
    def residuals(self) -> Floats:
        """Each row's departure from the mean, times its weight."""
        return (self.values - self.mean) * self.weight[:, None]

    @cached_property
    def noise(self) -> Floats:
        """For each column, the variance of a mean over rows of total weight 1. It is never 0."""
        return np.asarray(np.square(self.residuals).sum(axis=0) / self.weight.sum() + 1e-30)

    @cached_property
    def folds(self) -> list[tuple[Fold, "Targets"]]:
        """Each fold that has rows to learn from, and the targets of those."""
        folds = self.splitter.folds(FOLDS, self.seed, warm_up=1 / (FOLDS + 1))
        return [(fold, self.take(fold.train)) for fold in folds if self.weight[fold.train].any()]

    def cross_fit(self, encode: Callable[[Fold, "Targets"], Floats]) -> Floats:
        """Each row's encoding, learned from other rows: never its own group's, and with time only earlier ones.

        `encode` gives that of a fold's test rows. A row with nothing to learn from gets 0, which is average.
        """
        encoded = np.zeros(self.values.shape)
        for fold, known in self.folds:
            encoded[fold.test] = encode(fold, known)
        return encoded
