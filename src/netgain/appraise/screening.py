"""Columns and rows that would inflate a result: ids, give-aways and copies."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from netgain.appraise.checks import Check
from netgain.appraise.words import count
from netgain.arrays import Array, Ints
from netgain.case.case import Case
from netgain.case.labels import encode
from netgain.case.rows import Rows
from netgain.errors import InputError, find

SCREENED_ROWS = 20_000
ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|key|index|row|rowid|unnamed)($|[\W_]))|[a-z](Id|ID)$|^$")
PURE, COVERED = 0.99, 0.95


def screen_features(table: pl.DataFrame, names: list[str], rows: Rows) -> tuple[list[str], list[Check]]:
    """The features that are safe to learn from, and a check for each that isn't."""
    case = rows.case
    kept, sample = rows.sample(SCREENED_ROWS, seed=0)
    some = table.select(names)[kept]
    safe, found = [], []
    for name in names:
        trust = f'If it is known when deciding, add trusted = ["{name}"] under [columns].'
        if find(name, case.columns.trusted):
            safe.append(name)
        elif name not in case.payoff_columns and _is_id(some[name], table.height):
            remedy = "If rows that share it belong together, name it as `group` under [columns]."
            found.append(
                Check("id-feature", f"{name!r} looks like an id, so it was left out.", f"{remedy} {trust}")
            )
        elif _gives_away(some[name], sample):
            cause = f"{name!r} gives the outcome away, so it was left out."
            found.append(Check("leaky-feature", cause, f"Was it recorded after the event? {trust}"))
        else:
            safe.append(name)
    return safe, found


def refuse_leaky_payoff(table: pl.DataFrame, rows: Rows) -> None:
    """A rule reads the payoff's columns, so one that tells the outcome would earn as if it knew the future."""
    roles = rows.case.columns
    kept, sample = rows.sample(SCREENED_ROWS, seed=0)
    for name in rows.case.payoff_columns:
        if (
            name not in roles.known_later
            and not find(name, roles.trusted)
            and _gives_away(table[name][kept], sample)
        ):
            raise InputError(
                f"The payoff column {name!r} gives the outcome away, so it can't be known when deciding "
                f'(leaky-payoff). Add known_later = ["{name}"] under [columns]. '
                f'If it really is known in time, add trusted = ["{name}"] instead.'
            )


def refuse_blank_giveaways(table: pl.DataFrame, case: Case) -> None:
    """An amount that is blank under just one outcome is no gap in the data, and has a better remedy."""
    blank = [
        name
        for name in case.payoff_columns
        if table[name].null_count() and name not in case.columns.known_later
    ]
    if blank and case.gain and case.outcome_names:
        outcome = encode(table[case.outcome], case.outcome_index, "outcomes")
        refuse_leaky_payoff(table, Rows(case, table.height, range(table.height), {}, outcome))


def keep_copies_together(table: pl.DataFrame, rows: Rows) -> tuple[Rows, list[Check]]:
    """Rows that repeat in every column of `table` become a group, unless chance explains them.

    A few coarse columns repeat by chance, and will again after deployment. Shuffling each column on its own
    shows how often. Forward in time nothing can leak: a row that has come before really is known.
    """
    if rows.time is not None or not table.width:
        return rows, []
    hashes = table.hash_rows()
    repeats = table.height - hashes.n_unique()
    if not repeats:
        return rows, []
    by_chance = (
        table.height
        - table.select(pl.col(n).shuffle(s) for s, n in enumerate(table.columns)).hash_rows().n_unique()
    )
    if repeats < 2 * by_chance + 3 * np.sqrt(by_chance):
        return rows, []
    # Numbered by first appearance, since hashes differ between versions of Polars.
    copy_of = pl.DataFrame({"hash": hashes}).with_row_index().select(pl.col("index").min().over("hash"))
    groups = copy_of.to_series().to_numpy().astype(np.intp)
    cause = f"{count(repeats, 'row')} repeat an earlier row."
    remedy = (
        "Copies were kept on one side of each split and resampled together. Remove any that are mistakes."
    )
    joined = groups if rows.groups is None else _joined(groups, rows.groups)
    return replace(rows, groups=joined), [Check("repeated-rows", cause, remedy)]


def _joined(one: Ints, other: Ints) -> Ints:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = len(one) + int(other.max()) + 1
    links = coo_array((np.ones(len(one)), (one, other + len(one))), shape=(size, size))
    return np.asarray(connected_components(links, directed=False)[1][one])


def _is_id(column: pl.Series, table_rows: int) -> bool:
    whole = column.dtype.is_integer() or (column.dtype.is_float() and (column == column.round()).all())
    if len(column) < 30 or not (whole or column.dtype == pl.String):
        return False
    distinct = column.n_unique()
    if ID_NAME.search(column.name) and distinct > max(25, len(column) / 10):
        return True
    if column.dtype == pl.String:
        return distinct > 0.9 * len(column)
    values = column.drop_nulls().to_numpy()
    return distinct == len(column) and bool((np.diff(values) > 0).all() or np.ptp(values) < 1.1 * table_rows)


def _gives_away(column: pl.Series, rows: Rows) -> bool:
    is_number = column.dtype.is_numeric() or column.dtype == pl.Boolean
    values = column.cast(pl.Float64).to_numpy() if is_number else None
    outcomes = len(rows.case.outcome_names)
    if rows.size < 30:
        return False
    if not outcomes:
        return values is not None and _tracks(values, rows.outcome)
    blank = column.is_null().to_numpy()
    partitions: list[Array] = [blank]
    if column.n_unique() <= rows.size / 10:
        partitions.append(column.to_physical().rank("dense").fill_null(0).to_numpy())
    if values is not None:
        partitions.append(np.isnan(values) | (values == 0))
        if outcomes == 2 and not np.isnan(values).any():
            share = rows.outcome.mean()
            partitions += [values > at for at in np.quantile(values, [share, 1 - share], method="lower")]
    return any(_separates(cells.astype(np.intp), rows.outcome, outcomes) for cells in partitions)


def _separates(cells: Ints, outcome: Ints, outcomes: int) -> bool:
    """Whether nearly all rows of an outcome lie in cells that hold nearly nothing else."""
    counts = np.bincount(cells * outcomes + outcome, minlength=(cells.max() + 1) * outcomes).reshape(
        -1, outcomes
    )
    sizes, totals = counts.sum(axis=1, keepdims=True), counts.sum(axis=0)
    told = (counts * ((counts >= PURE * sizes) & (sizes >= 3))).sum(axis=0) >= COVERED * totals
    telling = told & (totals >= 10) & (totals <= 0.6 * len(outcome))
    # Among many outcomes, an honest measurement may well mark off one of them. A yes-or-no flag rarely does.
    return bool(telling.any() and (outcomes == 2 or np.count_nonzero(sizes) == 2 or told.all()))


def _tracks(values: Array, outcome: Array) -> bool:
    known = np.isfinite(values)
    values, outcome = values[known], outcome[known]
    if known.mean() < 0.5 or np.ptp(values) == 0 or np.ptp(outcome) == 0:
        return False
    unusual = outcome != np.median(outcome)
    return bool(
        (values == outcome)[unusual].mean() >= COVERED or abs(np.corrcoef(values, outcome)[0, 1]) > 0.999
    )
