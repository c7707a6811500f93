"""The best action in each row, and which wins a tie."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from netgain.arrays import Floats, Ints, PerRow, blocks, materialize

ROUNDING = 1e-12  # a difference of this relative size comes from arithmetic, not from the data


def best_action(utility: Floats, prefer: Ints | int) -> Ints:
    """Row-wise argmax of `utility` (rows by actions). Ties go to `prefer`, and then to the lowest index."""
    actions = np.empty(len(utility), np.intp)
    for block in blocks(len(utility), min(utility.shape[1], 4)):
        favourite = prefer[block] if isinstance(prefer, np.ndarray) else prefer
        actions[block] = argmax_of(list(np.ascontiguousarray(utility[block].T)), favourite)
    return actions


def argmax_of(utilities: Sequence[PerRow], prefer: PerRow) -> PerRow:
    """`best_action` for one `PerRow` utility for each action, so that it runs in engines too."""
    top = materialize(reduce(np.maximum, utilities))
    least = materialize(np.minimum(top * (1 - ROUNDING), top * (1 + ROUNDING)))
    # NumPy is slow at branching. So each action gets a small rank, and a row takes the highest among its best.
    size = np.min_scalar_type(2 * len(utilities)).type(len(utilities))
    ranks = ((utility >= least) * ((prefer == n) * size + (size - n)) for n, utility in enumerate(utilities))
    rank = materialize(reduce(np.maximum, ranks))
    return (rank > size) * size + size - rank
