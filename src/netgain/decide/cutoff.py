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
BUCKETS = (OCTAVES << BITS) + 2


def best_cut(scores: Floats, extra: Floats, *, reluctant: bool = True) -> tuple[float, float]:
    """The cut-off at which acting on scores at or above it earns most, and how much that is.

    `extra` is what acting adds in each row. The cut-off is infinite if it is best never to act. Among
    equal cut-offs, a `reluctant` search takes the highest and otherwise the lowest.
    """
    banked, edge = 0.0, math.inf  # the rows above those still open: their gain, and their lowest score
    rounding = 0.0
    while len(scores) > SORT_BELOW and (narrowed := _narrowed(scores, extra)):
        open_rows, above, lowest_above, noise = narrowed
        scores, extra = scores[open_rows], extra[open_rows]
        banked, edge, rounding = banked + above, min(edge, lowest_above), max(rounding, noise)

    order = np.argsort(scores)[::-1]
    falling = scores[order]
    last_of_run = np.flatnonzero(np.r_[falling[1:] != falling[:-1], True][: len(falling)])
    gains = np.r_[0.0, np.cumsum(extra[order])[last_of_run]]
    equal = np.flatnonzero(gains >= gains.max() - max(rounding, 1e-13 * np.abs(extra).sum()))
    best = equal[0 if reluctant else -1]
    return float(np.r_[edge, falling[last_of_run]][best]), banked + float(gains[best])


def _narrowed(scores: Floats, extra: Floats) -> tuple[Ints, float, float, float] | None:
    """The rows among which the best cut-off lies, the gain and lowest score above them, and the rounding."""
    ends = np.array(blockwise(lambda part: (scores[part].min(), scores[part].max()), len(scores)))
    low, high = float(ends.min()), float(ends.max())
    floor = (high - low) * 2.0**-OCTAVES
    if not 1e-290 < floor < 1e290:
        return None
    first = int(np.float64(floor).view(np.int64)) >> (52 - BITS)

    def bucket(values: Floats) -> Ints:
        shifted = values - low
        shifted += floor
        keys = shifted.view(np.int64)
        keys >>= 52 - BITS
        keys -= first
        return keys

    def tally(part: slice) -> Array:
        keys = bucket(scores[part])
        keys += keys
        keys += extra[part] > 0
        return np.bincount(keys, extra[part], minlength=2 * BUCKETS)

    losses, wins = sum(blockwise(tally, len(scores)), np.zeros(2 * BUCKETS)).reshape(-1, 2).T
    from_here = np.r_[np.cumsum((losses + wins)[::-1])[::-1], 0.0]
    rounding = 1e-13 * float(wins.sum() - losses.sum())
    hopeful = np.flatnonzero(from_here[1:] + wins >= from_here.max() - 2 * rounding)
    bottom, top = int(hopeful[0]), int(hopeful[-1])

    def pick(part: slice) -> tuple[Ints, float]:
        keys = bucket(scores[part])
        rows = np.flatnonzero(keys >= bottom)
        is_above = keys[rows] > top
        return rows[~is_above] + part.start, float(scores[part][rows[is_above]].min(initial=math.inf))

    picked, lowest = zip(*blockwise(pick, len(scores)), strict=True)
    open_rows = np.concatenate(picked)
    return (
        (open_rows, float(from_here[top + 1]), min(lowest), rounding)
        if 2 * len(open_rows) < len(scores)
        else None
    )


def snapped(scores: Floats, grid: float) -> Floats:
    """Each score lowered to the nearest round value, written as a person would: 0.07, not 7 * 0.01."""
    decimals = -int(Decimal(repr(grid)).as_tuple().exponent)
    steps = np.rint(scores / grid)
    nearest = np.round(steps * grid, decimals)
    return np.asarray(np.where(nearest <= scores, nearest, np.round((steps - 1) * grid, decimals)))
