"""The exact best cut-off, without sorting every score.

Scores are bucketed by the top bits of their float pattern. A cut-off inside a bucket earns at most what
the buckets above it earn plus its own positive gains, so most buckets can't beat the best bucket edge.
Only the rest are looked at again, and finally sorted.
"""

import math
from decimal import Decimal

import numpy as np

from netgain.arrays import Array, Floats, Ints, blockwise

SORT_BELOW = 8_192
OCTAVES, BITS = (
    24,
    7,
)  # buckets are finest near the lowest score, where the probabilities of a rare event crowd
BUCKETS = (OCTAVES << BITS) + 4


def best_cut(scores: Floats, extra: Floats, *, reluctant: bool = True) -> tuple[float, float]:
    """The cut-off at which acting on scores at or above it earns most, and how much that is.

    `extra` is what acting adds in each row. The cut-off is infinite if it is best never to act. Among
    equal cut-offs, a `reluctant` search takes the highest and otherwise the lowest.
    """
    everyone, rounding = scores, 0.0
    banked, ceiling = 0.0, math.inf  # what the rows above a ceiling earn, which are no longer in doubt
    while len(scores) > SORT_BELOW and (narrowed := _narrowed(scores, extra)):
        open_rows, above, highest, noise = narrowed
        scores, extra = scores[open_rows], extra[open_rows]
        banked, ceiling, rounding = banked + above, min(ceiling, highest), max(rounding, noise)

    order = np.argsort(scores)[::-1]
    falling = scores[order]
    last_of_run = np.flatnonzero(np.r_[falling[1:] != falling[:-1], True][: len(falling)])
    gains = np.r_[0.0, np.cumsum(extra[order])[last_of_run]]
    equal = np.flatnonzero(gains >= gains.max() - max(rounding, 1e-13 * np.abs(extra).sum()))
    best = equal[0 if reluctant else -1]
    at = falling[last_of_run[best - 1]] if best else everyone[everyone > ceiling].min(initial=math.inf)
    return float(at), banked + float(gains[best])


def _narrowed(scores: Floats, extra: Floats) -> tuple[Ints, float, float, float] | None:
    """The rows among which the best cut-off lies, the gain above them, their ceiling, and the rounding."""
    ends = np.array(blockwise(lambda part: (scores[part].min(), scores[part].max()), len(scores)))
    low, high = float(ends.min()), float(ends.max())
    floor = (high - low) * 2.0**-OCTAVES
    if not 1e-290 < floor < 1e290:
        return None
    first = int(np.float64(floor).view(np.int64)) >> (52 - BITS)
    first -= 1  # for rounding

    def bucket(values: Floats) -> Ints:
        # In one step, unless the lowest score is so far from zero that the floor would be lost beside it.
        shifted = values + (floor - low) if abs(low) < high - low else values - low + floor
        keys = shifted.view(np.int64)
        keys >>= 52 - BITS
        keys -= first
        return keys

    def tally(part: slice) -> Array:
        keys = bucket(scores[part])
        keys += keys
        keys -= extra[part].view(np.int64) >> 63  # one more where the sign is negative
        np.add.at(sums := np.zeros(2 * BUCKETS), keys, extra[part])  # twice as quick as bincount
        return sums

    wins, losses = sum(blockwise(tally, len(scores)), np.zeros(2 * BUCKETS)).reshape(-1, 2).T
    from_here = np.r_[np.cumsum((losses + wins)[::-1])[::-1], 0.0]
    rounding = 1e-13 * float(wins.sum() - losses.sum())
    hopeful = np.flatnonzero(from_here[1:] + wins >= from_here.max() - 2 * rounding)
    bottom, top = int(hopeful[0]), int(hopeful[-1])

    # One more bucket on each side covers the rounding of turning buckets back into scores.
    lowest, highest = (
        ((np.array([bottom - 1, top + 2]) + first) << (52 - BITS)).view(np.float64) - floor + low
    )

    def pick(part: slice) -> Array:
        return np.flatnonzero((scores[part] >= lowest) & (scores[part] <= highest)) + int(part.start)

    open_rows = np.concatenate(blockwise(pick, len(scores)))
    if 2 * len(open_rows) > len(scores):
        return None
    margin = open_rows[bucket(scores[open_rows]) > top]
    return open_rows, float(from_here[top + 1] - extra[margin].sum()), float(highest), rounding


def snapped(scores: Floats, grid: float) -> Floats:
    """Each score lowered to the nearest round value, written as a person would: 0.07, not 7 * 0.01."""
    decimals = -int(Decimal(repr(grid)).as_tuple().exponent)
    steps = np.rint(scores / grid)
    nearest = np.round(steps * grid, decimals)
    return np.asarray(np.where(nearest <= scores, nearest, np.round((steps - 1) * grid, decimals)))
