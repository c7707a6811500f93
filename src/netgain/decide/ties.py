"""The best action in each row, and which wins a tie."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from netgain.arrays import Floats, Ints, PerRow, blocks, kept

ROUNDING = 1e-12  # a difference of this relative size comes from arithmetic, not from the data


def best_action(merit: Floats, prefer: Ints | int) -> Ints:
    """From rows by actions."""
    actions = np.empty(len(merit), np.intp)
    for block in blocks(len(merit), min(merit.shape[1], 4)):
        favourite = prefer[block] if isinstance(prefer, np.ndarray) else prefer
        actions[block] = best_of(list(np.ascontiguousarray(merit[block].T)), favourite)
    return actions


def best_of(merits: Sequence[PerRow], prefer: PerRow) -> PerRow:
    """Each row's action of highest merit. Ties go to `prefer`, and then to the lowest index."""
    top = kept(reduce(np.maximum, merits))
    least = kept(np.minimum(top * (1 - ROUNDING), top * (1 + ROUNDING)))
    # NumPy is slow at branching. So each action gets a small rank, and a row takes the highest among its best.
    size = np.min_scalar_type(2 * len(merits)).type(len(merits))
    ranks = ((merit >= least) * ((prefer == n) * size + (size - n)) for n, merit in enumerate(merits))
    rank = kept(reduce(np.maximum, ranks))
    return (rank > size) * size + size - rank
