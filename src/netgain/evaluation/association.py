"""Whether the outcome differs between sets of rows by more than chance: a one-way analysis of variance."""

import numpy as np
import polars as pl

from netgain.arrays import Floats, Ints, renumber
from netgain.case.rows import Rows

SCREENED_ROWS = 20_000
MOST_OUTCOMES = 5


def rank_values(column: pl.Series) -> Ints:
    """The dense rank of each value, from 1. A blank is 0."""
    if column.dtype.is_signed_integer() and not column.null_count() and len(column):
        values = column.to_numpy().astype(np.int64, copy=False)
        if int(values.max()) - int(values.min()) < 4 * len(values):  # counting is 8 times as quick as sorting
            return renumber(values - values.min()) + 1
    return np.asarray(column.to_physical().rank("dense").fill_null(0).to_numpy(), np.intp)


def standardise_outcome(rows: Rows) -> Floats:
    """Lines by rows, with mean 0 and variance 1: a quantity's rank, or a flag for each of the commoner outcomes."""
    if rows.case.outcome_names:
        common = np.argsort(-np.bincount(rows.outcome), kind="stable")[:MOST_OUTCOMES]
        lines = (rows.outcome == common[int(len(common) == 2) :, None]).astype(float)
    else:
        lines = pl.Series(rows.outcome).rank().to_numpy()[None]
    lines = lines[lines.std(axis=1) > 0]
    return np.asarray((lines - lines.mean(axis=1, keepdims=True)) / lines.std(axis=1, keepdims=True))


def to_z_score(squares: float, degrees: int, line: Floats) -> float:
    """How unusual a sum of squares between sets is, for a standardised `line`, in standard deviations.

    This is the Wilson-Hilferty transform of a chi-square, with the wider spread that a rare outcome gives it.
    """
    if degrees < 1:
        return 0.0
    kurtosis = max(float(np.mean(np.square(line * line))) - 3, 0)
    variance = (2 / degrees + kurtosis / len(line)) / 9
    return float((np.cbrt(squares / degrees) - 1 + variance) / np.sqrt(variance))


def pick_independent(values: Ints, groups: Ints | None) -> Ints | slice:
    """One row of each group if `values` belong to the groups, since its other rows then add no evidence."""
    if groups is None:
        return slice(None)
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    return np.sort(first) if (values == values[first][group]).all() else slice(None)
