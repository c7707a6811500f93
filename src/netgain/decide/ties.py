"""The best action in each row, and which wins a tie."""

import numpy as np

from netgain.arrays import Floats, Ints, blocks

ROUNDING = 1e-12  # a difference of this relative size comes from arithmetic, not from the data


def best_action(merit: Floats, prefer: Ints | int) -> Ints:
    """Each row's action of highest merit. Ties go to `prefer`, and then to the lowest index."""
    rows, width = merit.shape
    actions = np.empty(rows, np.intp)
    # NumPy is slow along a short last axis, and at branching. So each action gets a small rank, and a row
    # takes the highest rank among its best actions.
    small = np.min_scalar_type(width + 1)
    index = np.arange(width)[:, None]
    rank = (width - index).astype(small)
    for block in blocks(rows, min(width, 64)):
        columns = np.ascontiguousarray(merit[block].T)
        top = columns.max(axis=0)
        best = columns >= np.minimum(top * (1 - ROUNDING), top * (1 + ROUNDING))
        first = width - (best * rank).max(axis=0)
        favourite = prefer[block] if isinstance(prefer, np.ndarray) else prefer
        stays = (best & (index == favourite)).any(axis=0)
        actions[block] = first * ~stays + np.asarray(favourite, small) * stays
    return actions
