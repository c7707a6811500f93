"""What acting adds, in the two forms that the search for a cut-off asks for: by row, and summed by bucket."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from netgain.arrays import Array, Floats, Ints, blockwise, total
from netgain.case import payoff
from netgain.case.linear import linear_coefficients
from netgain.case.rows import RowIndex, Rows
from netgain.decide.problems import problem_of

# For a block of rows: a new array with twice each one's bucket, which leaves room for two sums in a bucket.
Buckets = Callable[[slice], Ints]


class Histogram(NamedTuple):
    extra: Floats  # what acting adds in each bucket
    wins: Floats  # an upper bound on what it adds in any of a bucket's rows together
    passive_gain: float  # what all rows earn without it


class Advantage(ABC):
    @abstractmethod
    def by_row(self, part: RowIndex) -> tuple[Floats, float]:
        """What acting adds in each of these rows, and what they earn together without it. Both are weighted."""

    def histogram(self, size: int, buckets: Buckets, count: int) -> Histogram:
        def sum_block(part: slice) -> tuple[Floats, float]:
            extra, passive_gain = self.by_row(part)
            return _sum_by_bucket(buckets(part), extra < 0, [extra], count)[0], passive_gain

        sums, passive_gains = zip(*blockwise(sum_block, size), strict=True)
        wins, losses = np.sum(sums, axis=0).T
        return Histogram(wins + losses, wins, sum(passive_gains))


@dataclass(frozen=True)
class GivenAdvantage(Advantage):
    extra: Floats

    def by_row(self, part: RowIndex) -> tuple[Floats, float]:
        return self.extra[part], 0.0


@dataclass(frozen=True)
class ActionAdvantage(Advantage):
    """The gain of one action over another, under two outcomes."""

    rows: Rows
    action: int
    other: int

    def by_row(self, part: RowIndex) -> tuple[Floats, float]:
        rows, problem = self.rows, problem_of(self.rows.case)
        outcome, values = rows.outcome[part], payoff.formula_values(rows, part)
        active = problem.action_value(self.action, outcome, values)
        passive = problem.action_value(self.other, outcome, values)
        extra = np.subtract(active, passive, out=np.empty(len(outcome)))
        if rows.weights is not None:
            extra *= rows.weights[part]
            passive = passive * rows.weights[part]
        return extra, total(passive) if np.ndim(passive) else float(passive) * len(extra)

    def histogram(self, size: int, buckets: Buckets, count: int) -> Histogram:
        return self._linear_histogram(buckets, count) or super().histogram(size, buckets, count)

    def _linear_histogram(self, buckets: Buckets, count: int) -> Histogram | None:
        """For a linear payoff with no negative amount: sum the amounts, and apply the formulas to the sums.

        Without this, `best_cutoff` takes 27% longer on 1 and on 10 million card payments.
        """
        rows = self.rows
        if (rates := linear_coefficients(rows.case)) is None:
            return None
        terms = [np.broadcast_to(1.0, rows.size), *(rows.columns[name] for name in rows.case.payoff_columns)]
        used = np.flatnonzero(rates.any(axis=(0, 1)))

        def sum_block(part: slice) -> tuple[Floats, bool]:
            amounts = [terms[n][part] for n in used]
            amounts = amounts if rows.weights is None else [each * rows.weights[part] for each in amounts]
            sums = _sum_by_bucket(buckets(part), rows.outcome[part], amounts, count)
            return sums, all(each.min() >= 0 for each in amounts)  # or a sum could hide a gain

        sums, unsigned = zip(*blockwise(sum_block, rows.size), strict=True)
        passive, extra = rates[self.other].T[used], (rates[self.action] - rates[self.other]).T[used]
        by_term = sum(sums) @ np.stack([extra, extra.clip(0), passive], axis=-1)
        extras, wins, passives = by_term.sum(axis=0).T
        return Histogram(extras, wins, float(passives.sum())) if all(unsigned) else None


def _sum_by_bucket(cell: Ints, side: Array, terms: list[Floats], count: int) -> Floats:
    """The sums of each term, shaped terms by buckets by sides."""
    cell += side
    sums = np.zeros((len(terms), 2 * count))
    for own, values in zip(sums, terms, strict=True):
        np.add.at(own, cell, values)  # twice as quick as bincount
    return sums.reshape(len(terms), count, 2)
