"""Rows that are copies of one another, which a model would memorise and an interval count twice."""

import math
from dataclasses import replace

import numpy as np
import polars as pl

from netgain.arrays import Array, Ints
from netgain.case.rows import Rows
from netgain.errors import Check
from netgain.formatting import count

SCREENED_ROWS = 20_000
ROWS_TO_A_KEY = 8  # a column whose values each recur this often names a kind of thing, such as a product
MOST_KEYS = 30
FEW_REPEATS = 10


def group_duplicates(table: pl.DataFrame, rows: Rows, *, nearly: bool = False) -> tuple[Rows, list[Check]]:
    """Copies become a group. If `nearly`, they may differ in one column, such as the day of an export.

    Forward in time nothing can leak: a row that has come before really is known.
    """
    if rows.time is not None or not table.width:
        return rows, []
    trials = (
        [table, table.drop(_find_distinguishing_column(table))] if nearly and table.width > 2 else [table]
    )
    found = next((each for each in reversed(trials) if has_copies(each, rows.outcome)), None)
    if found is None:
        return rows, []
    # Numbered by first appearance, since hashes differ between versions of Polars.
    first = found.hash_rows().to_frame("hash").with_row_index().select(pl.col("index").min().over("hash"))
    groups = first.to_series().to_numpy().astype(np.intp)
    joined = groups if rows.groups is None else join_groups(groups, rows.groups)
    return replace(rows, groups=joined), [describe_copies(count_repeats(found))]


def describe_copies(repeats: int, *, is_estimate: bool = False) -> Check:
    rows = f"About {count(float(f'{repeats:.2g}'), 'row')}" if is_estimate else count(repeats, "row")
    remedy = (
        "Copies were kept on one side of each split and resampled together. Remove any that are mistakes."
    )
    return Check("repeated-rows", f"{rows} repeat an earlier row.", remedy)


def count_repeats(table: pl.DataFrame) -> int:
    return table.height - table.hash_rows().n_unique()


def has_copies(table: pl.DataFrame, outcome: Array) -> bool:
    """Different cases may well look alike, and will again after deployment. Two things set copies apart."""
    if not (repeats := count_repeats(table)):
        return False
    # They share their outcome, far more often than rows picked at random do.
    same = table.hash_rows().to_frame("hash")
    outcomes = pl.Series("outcome", outcome)
    apart, at_random = (
        repeats - count_repeats(same.with_columns(o)) for o in (outcomes, outcomes.shuffle(0))
    )
    if apart > at_random / 4:
        return False
    # And there are far more of them than when each column is shuffled on its own.
    free = _drop_dependent_columns(table)
    by_chance = count_repeats(free.select(free[name].shuffle(seed) for seed, name in enumerate(free.columns)))
    if repeats < FEW_REPEATS:  # one shuffle may well miss so few, so their Poisson chance is worked out
        # A set, so that columns which match one to one count once.
        agree = {np.square(column.unique_counts().to_numpy() / free.height).sum() for column in free}
        if (math.comb(free.height, 2) * math.prod(agree)) ** repeats / math.factorial(repeats) > 0.002:
            return False
    return bool(repeats >= 2 * by_chance + 3 * np.sqrt(by_chance))


def _drop_dependent_columns(table: pl.DataFrame) -> pl.DataFrame:
    """Without the columns that merely follow from another, as a list price does from the product."""
    some = table.head(SCREENED_ROWS)
    sizes = {c.name: c.n_unique() for c in some if c.dtype == pl.String or c.dtype.is_integer()}
    keys = sorted((n for n in sizes if sizes[n] * ROWS_TO_A_KEY <= some.height), key=lambda n: -sizes[n])
    for key in keys[:MOST_KEYS]:
        if key in some.columns:
            varied = some.group_by(key).n_unique().drop(key)
            some = some.drop(column.name for column in varied if (column == 1).all())
    return pl.DataFrame([table[name] for name in some.columns])


def _find_distinguishing_column(table: pl.DataFrame) -> str:
    """The column without which the most rows repeat."""
    whole = np.zeros(table.height, np.uint64)
    for seed, column in enumerate(table):
        whole += column.hash(seed).to_numpy()
    # Rows are sampled by what is left of them, so that copies stay together.
    most = np.uint64(min(1.0, SCREENED_ROWS / table.height) * (2**64 - 2**12))
    rests = (whole - column.hash(seed).to_numpy() for seed, column in enumerate(table))
    repeats = [len(some) - pl.Series(some).n_unique() for rest in rests for some in [rest[rest <= most]]]
    return table.columns[int(np.argmax(repeats))]


def join_groups(one: Ints, other: Ints) -> Ints:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = len(one) + int(other.max()) + 1
    links = coo_array((np.ones(len(one)), (one, other + len(one))), shape=(size, size))
    return np.asarray(connected_components(links, directed=False)[1][one])
