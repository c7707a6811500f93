"""The exact best cut-off, by branch and bound, without sorting every score.

Scores are bucketed by the top bits of their float pattern. A cut-off inside a bucket earns at most what
the buckets above it earn plus its own positive gains, so most buckets can't beat the best bucket edge.
Only the rest are looked at again, and finally sorted.
"""

import math
from dataclasses import dataclass

import numpy as np

from netgain.arrays import Flags, Floats, Ints, PerRow, blockwise, decimals, materialize
from netgain.decide.advantage import Advantage, GivenAdvantage

SORT_BELOW = 16_384
SAMPLE = 512
# Buckets are finest near the lowest score, where the probabilities of a rare event crowd.
OCTAVES = 16  # a power of two, so that a mask gives a bucket's place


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
