"""What acting adds, in the two forms that the search for a cut-off asks for: by row, and summed by bucket."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from netgain.arrays import Array, Floats, Ints, blockwise
from netgain.case import linear, payoff
from netgain.case.rows import RowIndex, Rows

# For a block of rows: a new array with twice each one's bucket, which leaves room for two sums in a bucket.
Buckets = Callable[[slice], Ints]
# For each bucket, what acting adds and a bound on what it adds in any of its rows together; and the floor.
Tally = tuple[Floats, Floats, float]


class Advantage(ABC):
    @abstractmethod
    def of(self, part: RowIndex) -> tuple[Floats, float]:
        """What acting adds in each of these rows, and their floor: what they earn together without it."""

    def tally(self, size: int, buckets: Buckets, count: int) -> Tally:
        def block(part: slice) -> tuple[Floats, float]:
            extra, floor = self.of(part)
            return _summed(buckets(part), extra < 0, [extra], count)[0], floor

        sums, floors = zip(*blockwise(block, size), strict=True)
        wins, losses = np.sum(sums, axis=0).T
        return wins + losses, wins, sum(floors)


@dataclass(frozen=True)
class Given(Advantage):
    extra: Floats

    def of(self, part: RowIndex) -> tuple[Floats, float]:
        return self.extra[part], 0.0


@dataclass(frozen=True)
class OverAnother(Advantage):
    """Of one action over another, under two outcomes."""

    rows: Rows
    action: int
    other: int

    def of(self, part: RowIndex) -> tuple[Floats, float]:
        return payoff.advantage(self.rows, self.action, self.other, part)

    def tally(self, size: int, buckets: Buckets, count: int) -> Tally:
        return self._priced(buckets, count) or super().tally(size, buckets, count)

    def _priced(self, buckets: Buckets, count: int) -> Tally | None:
        """Adding up the amounts and pricing their sums spares a formula for each row. None where it can't be."""
        rows = self.rows
        if (rates := linear.rates(rows.case)) is None:
            return None
        terms = [np.broadcast_to(1.0, rows.size), *(rows.columns[name] for name in rows.case.payoff_columns)]
        used = np.flatnonzero(rates.any(axis=(0, 1)))

        def block(part: slice) -> tuple[Floats, bool]:
            amounts = [terms[n][part] for n in used]
            amounts = amounts if rows.weights is None else [each * rows.weights[part] for each in amounts]
            sums = _summed(buckets(part), rows.outcome[part], amounts, count)
            return sums, all(each.min() >= 0 for each in amounts)  # or a sum could hide a gain

        sums, unsigned = zip(*blockwise(block, rows.size), strict=True)
        floor, extra = rates[self.other].T[used], (rates[self.action] - rates[self.other]).T[used]
        extras, wins, floors = (sum(sums) @ np.stack([extra, extra.clip(0), floor], axis=-1)).sum(axis=0).T
        return (extras, wins, float(floors.sum())) if all(unsigned) else None


def _summed(cell: Ints, side: Array, terms: list[Floats], count: int) -> Floats:
    """Terms by buckets by sides."""
    cell += side
    sums = np.zeros((len(terms), 2 * count))
    for own, values in zip(sums, terms, strict=True):
        np.add.at(own, cell, values)  # twice as quick as bincount
    return sums.reshape(len(terms), count, 2)
