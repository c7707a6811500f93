"""What a learner is given, and what it gives back."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol, TypeVar

from netgain.arrays import Array, Floats, Ints, T, run_on_one_thread
from netgain.case.splits import Fold, Splitter

A = TypeVar("A")


@dataclass(frozen=True)
class TrainingData:
    """Training rows as arrays. Nothing in it comes from the test rows."""

    x: Floats  # rows by features, float32; a missing value is NaN, a category is its code
    levels: tuple[int, ...]  # for each feature, its number of categories; 0 for a number
    y: Array  # the outcome's index, or the quantity
    outcomes: int  # 0 when the outcome is a quantity; an outcome may be absent from `y`
    weight: Floats  # with a mean near 1
    splitter: Splitter  # inner splits come from here, so they respect groups and time
    gains: Floats | None = None  # rows by actions by outcomes, where outcomes are named and priced
    seed: int = 0
    threads: int = 1  # within one fit
    workers: int = 1  # fits that may run side by side
    time_budget: float | None = None  # seconds
    # In `x`, target encoding stands in for large categories, whose codes are blank. Here it is the other way round.
    x_with_codes: Floats | None = None
    # Where the action changed the outcome: the arm that each row was in, and its chance of each (rows by arms).
    arm: Ints | None = None
    propensities: Floats | None = None
    level: int | None = None  # the feature that holds the recent level of a row's series

    def map(self, work: Callable[[A], T], items: Iterable[A]) -> list[T]:
        """`work` on each item, side by side if there are workers. Otherwise it stays on this thread, which is timed."""
        if self.workers == 1:
            return list(map(work, items))
        with ThreadPoolExecutor(self.workers) as pool:
            return list(pool.map(partial(run_on_one_thread, work), items))

    def make_folds(self, count: int) -> list[Fold]:
        """Inner folds, without any that has no rows to train on."""
        return [fold for fold in self.splitter.folds(count, self.seed) if len(fold.train)]

    def take(self, rows: Ints) -> "TrainingData":
        names = ("x", "y", "weight", "gains", "x_with_codes", "arm", "propensities")
        taken = {name: values[rows] for name in names if (values := getattr(self, name)) is not None}
        return replace(self, splitter=self.splitter.take(rows), **taken)


class Model(Protocol):
    """Built-in models are frozen dataclasses of arrays, text and numbers, so that they save without pickle."""

    def predict(self, x: Floats) -> Floats:
        """Scores, one line a row.

        For named outcomes, a probability for each. For a quantity, either one column with its mean or
        several equally likely values in rising order. With arms, rows by arms by outcomes, where a number
        y counts as the two outcomes 0 and 1 with the weights 1 - y and y.
        """


@dataclass(frozen=True)
class Fit:
    model: Model
    # Training rows, and their scores from models that didn't see them. A learner that cross-validates
    # anyway returns them, which spares the extra fits that learning a rule would need.
    held_out: tuple[Ints, Floats] | None = None


Learner = Callable[[TrainingData], Fit]
