"""Rows of one customer, patient or account, which a model would recognise and an interval count as independent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import polars as pl

from netgain.arrays import Array, Flags, Floats, Ints, renumber
from netgain.case.case import Case
from netgain.case.rows import Rows
from netgain.errors import Check, InputError, find, listing
from netgain.evaluation.association import SCREENED_ROWS, rank_values, standardise_outcome, to_z_score
from netgain.evaluation.column_names import names_a_clock, names_a_kind, names_a_person, names_an_id
from netgain.evaluation.duplicates import join_groups
from netgain.evaluation.leakage import is_id, is_label

FEWEST_NAMED, FEWEST_UNNAMED = 10, 20  # groups, where a name speaks for them and where only values do
MOST_STARTS, MOST_STEPS, MOST_PAIRS = 6, 4, 3_000  # these keep the search linear in the number of columns
FEWEST_PAIRS = 20
CONSTANT = 0.9  # the share of chance disagreement between two rows that goes once they share a key
SELDOM = 1 / 8  # attributes count once any two rows agree on them less often than this
SIGNIFICANT = 3.5
RECURRING, CLUSTERED = 0.2, 0.1  # with no name to go by: the least share of rows, and intraclass correlation


@dataclass(frozen=True)
class Key:
    """Columns whose values tell one person's rows from another's."""

    names: tuple[str, ...]
    is_id: bool  # a lone column that says nothing else, and so is no feature


def group_recurring(
    table: pl.DataFrame, rows: Rows, *, search: bool = True
) -> tuple[Rows, list[str], list[Check]]:
    """The rows with each recurring person as a group, the ids among the columns of `table`, and checks.

    A stated `group` stands, and under `time` a person's past really is known. Without `search`, only names count.
    """
    if rows.groups is not None or rows.time is not None or not table.width:
        return rows, [], []
    ids, checks = list[str](), list[Check]()
    keys = list(_find_named_keys(table, rows))
    if search:
        keys += _search_keys(table.drop(key.names[0] for key in keys), rows)
    for key in keys:
        own = _number_groups(table.select(key.names))
        joined = own if rows.groups is None else renumber(join_groups(own, rows.groups))
        before = rows.size if rows.groups is None else rows.groups.max() + 1
        check = describe_recurring(key.names)
        if np.bincount(joined).max() > rows.size / 3:
            if _is_clustered(own, standardise_outcome(rows)):
                raise InputError(
                    f"The rows that share {listing(key.names)} are linked too widely to be kept on one side of a "
                    f"split (recurring-rows). Name the column that matters most as `group`. {check.remedy}"
                )
        elif joined.max() + 1 < before * (1 if key.is_id else 0.95):  # a few people look alike by chance
            rows = replace(rows, groups=joined)
            ids += key.names if key.is_id else ()
            checks.append(check)
    return rows, ids, checks


def describe_recurring(names: Sequence[str]) -> Check:
    columns = ", ".join(f'"{name}"' for name in names)
    return Check(
        "recurring-rows",
        f"Rows that share {listing(names)} seem to belong together, so they were kept on one side of each split "
        "and resampled whole.",
        f"If the same ones will be seen again, add `time`, or trusted = [{columns}], under [columns].",
    )


def list_person_ids(case: Case, names: Sequence[str]) -> list[str]:
    """The columns that are named like a customer's id, if they can matter."""
    roles = case.columns
    if roles.group or roles.time:
        return []
    return [
        n for n in names if names_a_person(n) and not (find(n, roles.trusted) or n in case.payoff_columns)
    ]


def is_placeholder(sizes: Array, usual_sizes: Array, rows: int) -> Flags:
    """Whether an id with this many rows stands for nobody, as 'guest' or -1 does."""
    return np.asarray(sizes > max(rows / 10, 10 * np.median(usual_sizes)))


def _find_named_keys(table: pl.DataFrame, rows: Rows) -> Iterator[Key]:
    """Ids that recur, those of people first."""
    for name in sorted(table.columns, key=lambda name: not names_a_person(name)):
        is_exempt = find(name, rows.case.columns.trusted) or name in rows.case.payoff_columns
        if is_exempt or names_a_kind(name) or names_a_clock(name):
            continue
        column = table[name]
        is_named = (
            is_label(column) if names_a_person(name) else names_an_id(name) and is_id(column, len(column))
        )
        if is_named and FEWEST_NAMED <= column.drop_nulls().n_unique() < column.count():
            yield Key((name,), is_id=True)


def _rank_rows(key: pl.DataFrame) -> Ints:
    ranks = rank_values(key[:, 0])
    for more in map(rank_values, key.get_columns()[1:]):
        ranks = rank_values(pl.Series(ranks * (more.max() + 1) + more))
    return ranks


def _number_groups(key: pl.DataFrame) -> Ints:
    """A group for each row. A row stands alone if its key is blank, or a stand-in such as 'guest' or -1."""
    key = key.with_columns(pl.col(pl.String).str.strip_chars().str.to_lowercase())
    sizes = np.bincount(groups := _rank_rows(key))
    is_blank = key.select(pl.all_horizontal(pl.all().is_null())).to_series().to_numpy()
    is_alone = is_blank | is_placeholder(sizes[groups], sizes[1:], key.height)
    return renumber(np.where(is_alone, len(sizes) + np.arange(key.height), groups))


def _search_keys(table: pl.DataFrame, rows: Rows) -> list[Key]:
    """The first key that many rows share, with a clustered outcome, and with it or other columns constant."""
    kept, sample = rows.sample(SCREENED_ROWS, seed=0)
    ranks = _rank_personal_columns(table[kept], rows.case.columns.trusted)
    names, codes, outcome = list(ranks), np.array([*ranks.values()], np.int32), standardise_outcome(sample)
    chance = np.array([np.square(np.bincount(line) / len(line)).sum() for line in codes])
    starts = [n for n in np.argsort(chance, kind="stable") if codes[n].max() >= FEWEST_UNNAMED]
    for start in starts[:MOST_STARTS]:
        found, column = _grow_key(codes, chance, start, sample), table[names[start]]
        if found is None or column.n_unique() > (1 - RECURRING / 2) * rows.size:
            continue
        used, fixed = found
        is_code = column.dtype == pl.String or (is_label(column) and not fixed)
        is_lone = len(used) == 1 and is_code and column.name not in rows.case.payoff_columns
        # Attributes keep apart the people who happen to share the rest.
        key = Key(tuple(names[n] for n in (used if is_lone else [*used, *fixed[:3]])), is_lone)
        groups = _number_groups(table.select(key.names))
        if (np.bincount(groups)[groups] > 1).mean() >= RECURRING and _is_clustered(groups[kept], outcome):
            return [key]
    return []


def _rank_personal_columns(table: pl.DataFrame, trusted: Sequence[str]) -> dict[str, Ints]:
    """The columns that recur, but for what will be seen again, such as a product, and what follows from that."""
    listed = {find(name, table.columns) for name in trusted}
    known = [name for name in table.columns if name in listed or names_a_kind(name) or names_a_clock(name)]
    ranks = {c.name: rank_values(c) for c in table.drop(known) if len(c) - c.n_unique() >= FEWEST_PAIRS}
    if not ranks:
        return {}
    finest = sorted(known, key=lambda name: -table[name].n_unique())[: 2 * MOST_STARTS]
    together = [name for name in known if name in listed]
    codes, is_own = np.array([*ranks.values()]), np.ones(len(ranks), bool)
    for key in filter(None, [together, *([name] for name in finest)]):
        one, other = _pair_rows(_rank_rows(table.select(key)), np.ones(table.height, bool))
        is_own &= _excess_agreement(codes, one, other) < CONSTANT
    return {name: ranks[name] for name in compress(ranks, is_own)}


def _grow_key(codes: Ints, chance: Floats, start: int, rows: Rows) -> tuple[list[int], list[int]] | None:
    """The lines of `codes` that make a key, and those that follow from it, as age does from a person.

    Each step adds the line on which rows with the same key agree most, beyond its `chance` of agreeing.
    """
    used, groups, fallback = [start], codes[start], None
    for _ in range(MOST_STEPS):
        is_usable = (codes[start] > 0) & (np.bincount(groups)[groups] <= rows.size / 10)  # unlike a usual 0
        one, other = _pair_rows(groups, is_usable)
        excess = _excess_agreement(codes, one, other)
        excess[used] = 0
        fixed = [int(n) for n in np.flatnonzero(excess >= CONSTANT) if not _is_smooth(codes[n], codes[used])]
        if np.prod(chance[fixed]) < SELDOM:
            return used, sorted(fixed, key=chance.__getitem__)
        if len(used) == 1 and _fixes_outcome(rows, groups, one, other):
            return used, []
        evidence = np.where(excess < CONSTANT, excess * np.sqrt(len(one) * (1 - chance).clip(0) / chance), 0)
        if evidence[best := int(evidence.argmax())] < SIGNIFICANT:
            break
        # The last attribute has none left to follow from it, but mostly follows from the others itself.
        if excess[best] > 3 / 4 and chance[best] < SELDOM and not _is_smooth(codes[best], codes[used]):
            fallback = [*used], [best]
        used.append(best)
        groups = rank_values(pl.Series(groups * (codes[best].max() + 1) + codes[best]))
    return fallback


def _pair_rows(groups: Ints, is_usable: Flags) -> tuple[Ints, Ints]:
    """Random pairs of rows of the same group."""
    rng = np.random.default_rng(0)
    usable = rng.permutation(np.flatnonzero(is_usable))
    order = usable[np.argsort(groups[usable].astype(np.min_scalar_type(groups.max())), kind="stable")]
    pairs = rng.permutation(np.flatnonzero(np.diff(groups[order]) == 0))[:MOST_PAIRS]
    return order[pairs], order[pairs + 1]


def _excess_agreement(codes: Ints, one: Ints, other: Ints) -> Floats:
    """Cohen's kappa of each line of `codes` between paired rows, against the same rows paired at random."""
    left, right = codes[:, one], codes[:, other]
    at_random = (left != np.roll(right, 1, axis=1)).sum(axis=1)
    return np.where(at_random >= FEWEST_PAIRS / 2, 1 - (left != right).sum(axis=1) / at_random.clip(1), 0)


def _is_smooth(values: Ints, key: Ints) -> bool:
    """Whether like keys have like values, as when a fee is worked out from an amount, or a total from its parts."""
    by_key = np.zeros(key[0].max() + 1)
    by_key[key[0]] = values
    if np.mean(np.square(np.diff(by_key[1:]))) <= by_key[1:].var():
        return True
    design = np.column_stack([np.ones(len(values)), *key])
    return len(key) > 1 and bool(
        np.var(values - design @ np.linalg.lstsq(design, values)[0]) < values.var() / 2
    )


def _fixes_outcome(rows: Rows, groups: Ints, one: Ints, other: Ints) -> bool:
    outcome = rank_values(pl.Series(rows.outcome))
    return _excess_agreement(outcome[None], one, other)[0] >= CONSTANT and not _is_smooth(
        outcome, groups[None]
    )


def _is_clustered(groups: Ints, outcome: Floats) -> bool:
    """Whether the intraclass correlation of some line of `outcome` is both large and beyond chance."""
    recurs = np.bincount(groups)[groups] > 1
    if not recurs.any():
        return False
    sizes = np.bincount(group := renumber(groups[recurs]))
    for line in outcome[:, recurs]:
        squares = float(np.sum(np.bincount(group, line) ** 2 / sizes))
        correlation = (squares - len(sizes)) / (len(line) - len(sizes))
        if correlation >= CLUSTERED and to_z_score(squares, len(sizes), line) > SIGNIFICANT:
            return True
    return False
