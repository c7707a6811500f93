"""The exact best cut-off, by branch and bound, without sorting every score.

Scores are bucketed by the top bits of their float pattern. A cut-off inside a bucket earns at most what
the buckets above it earn plus its own positive gains, so most buckets can't beat the best bucket edge.
Only the rest are looked at again, and finally sorted.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from netgain.arrays import Array, Flags, Floats, Ints, PerRow, blockwise, decimals, materialize, total
from netgain.case.payoff import formula_values, linear_coefficients
from netgain.case.rows import RowIndex, Rows
from netgain.decide.problems import problem_of

SORT_BELOW = 16_384
SAMPLE = 512
# Buckets are finest near the lowest score, where the probabilities of a rare event crowd.
OCTAVES = 16  # a power of two, so that a mask gives a bucket's place


# For a block of rows: a new array with twice each one's bucket, which leaves room for two sums in a bucket.
Buckets = Callable[[slice], Ints]


class Histogram(NamedTuple):
    extra: Floats  # what acting adds in each bucket
    wins: Floats  # an upper bound on what it adds in any of a bucket's rows together
    passive_gain: float  # what all rows earn without it


class Advantage(ABC):
    """What acting adds, in the two forms that the search asks for: by row, and summed by bucket."""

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
        outcome, values = rows.outcome[part], formula_values(rows, part)
        sides: list[PerRow] = [self.action, self.other]
        if rows.log:
            own = rows.take(part)
            active, passive = (problem.realised_gain(own, own.restrict(side)) for side in sides)
        else:
            active, passive = (problem.action_value(side, outcome, values) for side in sides)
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
        if rows.log or (rates := linear_coefficients(rows.case)) is None:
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


def search_cutoff(scores: Floats, advantage: Advantage, *, prefer_high: bool = True) -> tuple[float, float]:
    """The cut-off at which acting on scores at or above it earns most, and what all rows then earn.

    The cut-off is infinite if it is best never to act, and NaN if acting changes nothing in any row. Among
    equal cut-offs, it takes the highest if `prefer_high`, and otherwise the lowest. If a gain isn't finite,
    nor is the result.
    """
    remaining = _narrow(scores, advantage)
    while remaining and (inner := _narrow(remaining.scores, GivenAdvantage(remaining.extra))):
        remaining = inner.within(remaining)
    remaining = remaining or _Remaining(scores, *advantage.by_row(slice(None)))

    order = np.argsort(remaining.scores)[::-1]
    falling = remaining.scores[order]
    last_of_run = np.append(falling[1:] != falling[:-1], True)[: len(falling)].nonzero()[0]
    gains = np.append(0.0, remaining.extra[order].cumsum()[last_of_run])
    rounding = max(remaining.rounding, 1e-13 * np.abs(remaining.extra).sum())
    if not 0 < rounding < math.inf:
        return math.nan, remaining.gain_above + float(gains[-1])
    best = (gains >= gains.max() - rounding).nonzero()[0][0 if prefer_high else -1]
    at = falling[last_of_run[best - 1]] if best else scores[scores > remaining.ceiling].min(initial=math.inf)
    return float(at), remaining.gain_above + float(gains[best])


@dataclass(frozen=True)
class _Remaining:
    """The rows among which the best cut-off lies."""

    scores: Floats
    extra: Floats
    gain_above: float  # what all rows earn if just those above the ceiling are acted on
    ceiling: float = math.inf
    rounding: float = 0.0

    def within(self, outer: "_Remaining") -> "_Remaining":
        ceiling, rounding = min(self.ceiling, outer.ceiling), max(self.rounding, outer.rounding)
        return _Remaining(self.scores, self.extra, self.gain_above + outer.gain_above, ceiling, rounding)


def _narrow(scores: Floats, advantage: Advantage) -> _Remaining | None:
    """The rows whose buckets may hold the best cut-off. None where it is as quick to sort them all."""
    if len(scores) <= SORT_BELOW:
        return None
    # The end buckets hold whatever lies beyond the sample.
    some = scores[:: len(scores) // SAMPLE]
    low, high = float(some.min()), float(some.max())
    origin = 0.0 if 0 <= low < high - low else low  # to spare a subtraction, where little is lost by that
    if not 1e-280 < (width := high - origin) < 1e280:
        return None
    bits = min(max(len(scores).bit_length() - 12, 7), 9)  # more rows repay finer buckets
    buckets, shift = OCTAVES << bits, 52 - bits
    last = int(np.float64(width).view(np.int64)) >> shift
    numbers = np.arange(last + 1 - buckets, last + 1)
    starts, places = (numbers << shift).view(np.float64), numbers % buckets

    def clipped(values: Floats) -> Floats:
        return (values - origin if origin else values).clip(starts[0], starts[-1])

    def doubled_places(part: slice) -> Ints:
        keys = clipped(scores[part]).view(np.int64)
        keys >>= shift - 1
        keys &= 2 * buckets - 2
        return keys

    extra, wins, passive_gain = advantage.histogram(len(scores), doubled_places, buckets)
    extra, wins = extra[places], wins[places]
    if not np.isfinite(np.abs(extra).sum() + wins.sum()):
        return None
    from_here, is_open, rounding = bound_buckets(extra, wins)
    open_buckets = is_open.nonzero()[0]
    bottom, top = int(open_buckets[0]), int(open_buckets[-1])
    # One more bucket on each side covers the rounding of turning buckets back into scores.
    lowest = starts[bottom - 1] + origin if bottom else -math.inf
    highest = starts[top + 2] + origin if top + 2 < buckets else math.inf

    def within(part: slice) -> Ints:
        return ((scores[part] >= lowest) & (scores[part] <= highest)).nonzero()[0] + int(part.start)

    rows = np.concatenate(blockwise(within, len(scores)))
    if 2 * len(rows) > len(scores):
        return None
    scores, extra = scores[rows], advantage.by_row(rows)[0]
    margin = extra[clipped(scores) >= starts[top + 1]].sum() if top + 1 < buckets else 0.0
    gain_above = float(passive_gain + from_here[top + 1] - margin)
    return _Remaining(scores, extra, gain_above, float(highest), rounding)


def bound_buckets(extra: Floats, wins: Floats) -> tuple[Floats, Flags, float]:
    """For rising buckets: the gain from each edge up, which may hold the best cut-off, and the rounding."""
    from_here = np.append(extra[::-1].cumsum()[::-1], 0.0)
    rounding = 1e-13 * float(2 * wins.sum() - extra.sum())
    return from_here, from_here[1:] + wins >= from_here.max() - 2 * rounding, rounding


def floor_to_grid(scores: PerRow, grid: float) -> PerRow:
    """Each score lowered to the nearest round value, written as a person would: 0.07, not 7 * 0.01."""
    scale = 10.0 ** decimals(grid)
    unit, steps = float(round(grid * scale)), materialize(np.floor(scores / grid + 0.5))
    return (steps - (steps * unit / scale > scores)) * unit / scale
