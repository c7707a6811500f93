"""Whether a score runs the other way, as scorecard points do: lower for the outcome that it is said to predict."""

import math

import numpy as np

from netgain.arrays import Floats, Ints, PerRow
from netgain.decide.scores import Scores

CLEARLY_LOWER = 2.5  # standard errors; noise gets this far once in 160 times
BEYOND_DOUBT = 6.0  # on a first sample, which spares a look at every row
FIRST_ROWS, FIRST_RANKED = 32_000, 500
MOST_RANKED = 50_000  # rows of each outcome


def detect_reversal(scores: Scores, outcome: Ints, weights: Floats | None) -> bool:
    """Whether a lone score ranks its outcome clearly lower than the other, by a Mann-Whitney test.

    The stated direction stands unless the rows refute it, so noise has no second chance to fit them.
    """
    if scores.values.ndim != 1:
        return False

    def test(step: int, most: int) -> float:
        is_own = outcome[::step] == scores.pos_label
        sides = (
            [is_own, ~is_own] if weights is None else [s & (weights[::step] > 0) for s in (is_own, ~is_own)]
        )
        own, other = (rows[:: 1 + len(rows) // most] * step for rows in map(np.flatnonzero, sides))
        rows = np.concatenate([own, other])
        weight = np.ones(len(rows)) if weights is None else weights[rows]
        return _compare_ranks(scores.values[rows], weight, len(own)) if len(own) and len(other) else 0.0

    if len(outcome) > FIRST_ROWS and abs(z := test(len(outcome) // FIRST_ROWS, FIRST_RANKED)) > BEYOND_DOUBT:
        return z < 0
    return test(1, MOST_RANKED) < -CLEARLY_LOWER


def orient(values: PerRow, is_reversed: bool) -> PerRow:
    """Scores or cut-offs, negated if they run the other way. Doing so twice restores them."""
    return 0.0 - values if is_reversed else values  # -values would make a cut-off of -0


def _compare_ranks(values: Floats, weight: Floats, first: int) -> float:
    """The weighted mean rank of the `first` values less that of the rest, in standard errors. Ties share a rank."""
    _, place, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks = (counts.cumsum() - counts / 2)[place]
    contrast = np.concatenate([weight[:first] / weight[:first].sum(), weight[first:] / -weight[first:].sum()])
    error = math.sqrt(ranks.var() * np.square(contrast).sum())
    return float((contrast * ranks).sum() / error) if error else 0.0
