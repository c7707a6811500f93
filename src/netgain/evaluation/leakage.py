"""Target leakage and id columns, which would inflate a result."""

from collections.abc import Collection, Iterator

import numpy as np
import polars as pl

from netgain.arrays import Array, Ints
from netgain.case.case import Case
from netgain.case.labels import encode
from netgain.case.rows import Rows
from netgain.errors import Check, InputError, find
from netgain.evaluation.association import SCREENED_ROWS, pick_independent, rank_values
from netgain.evaluation.column_names import names_a_kind, names_an_id
from netgain.learn.text import Vocabulary, is_free_text, split_words

SEED = (
    914_237  # generated tables have small seeds, and a sample drawn with the same would follow their columns
)
PURE, COVERED = 0.99, 0.95
PARTLY_COVERED, FEWEST_MARKED = 0.3, 5  # of an outcome's rows, by a partial leak
# The rows of other outcomes that a value would have had by chance, before it counts that it has none.
# Honest features often all but rule out a rare outcome, so that takes more.
FEWEST_MISSED, FEWEST_RARE_MISSED = 25, 80


def screen_features(
    table: pl.DataFrame, names: list[str], rows: Rows, ids: Collection[str] = ()
) -> tuple[list[str], list[Check]]:
    """The features that are safe to learn from, and a check for each that isn't. `ids` are known to be ids."""
    case = rows.case
    kept, sample = rows.sample(SCREENED_ROWS, SEED)
    some = table.select(names)[kept]
    safe, found = [], []
    for name in names:
        trust = f'If it is known when deciding, add trusted = ["{name}"] under [columns].'
        if find(name, [*case.columns.trusted, *case.columns.series]):
            safe.append(name)
        elif name in ids or (name not in case.payoff_columns and _names_rows(table[name], some[name])):
            cause = f"{name!r} looks like an id, so it was left out."
            found.append(Check("id-feature", cause, trust))
        elif _gives_away(some[name], sample):
            cause = f"{name!r} gives the outcome away, so it was left out."
            found.append(Check("leaky-feature", cause, f"Was it recorded after the event? {trust}"))
        else:
            safe.append(name)
    return safe, found


def list_text_ids(table: pl.DataFrame, names: list[str], rows: Rows) -> list[str]:
    """Those of the columns that hold text and look like ids, but don't give the outcome away."""
    texts = [name for name in names if table[name].dtype == pl.String]
    if not texts:
        return []
    kept, sample = rows.sample(SCREENED_ROWS, SEED)
    return [c.name for c in table[texts][kept] if is_id(c, table.height) and not _gives_away(c, sample)]


def refuse_leaky_payoff(table: pl.DataFrame, rows: Rows) -> None:
    """A rule reads the payoff's columns, so one that tells the outcome would earn as if it knew the future."""
    roles = rows.case.columns
    kept, sample = rows.sample(SCREENED_ROWS, SEED)
    for name in rows.case.payoff_columns:
        if name in roles.known_later or find(name, roles.trusted):
            continue
        if _gives_away(column := table[name][kept], sample) or _follows_an_event(column, sample):
            raise InputError(
                f"The payoff column {name!r} gives the outcome away, so it can't be known when deciding "
                f'(leaky-payoff). Add known_later = ["{name}"] under [columns]. '
                f'If it really is known in time, add trusted = ["{name}"] instead.'
            )


def refuse_blank_giveaways(table: pl.DataFrame, case: Case) -> None:
    """An amount that is blank under just one outcome is no gap in the data, and has a better remedy."""
    known_now = (name for name in case.payoff_columns if name not in case.columns.known_later)
    if any(table[name].null_count() for name in known_now) and case.outcome_names:
        outcome = encode(table[case.outcome], case.outcome_choices)
        refuse_leaky_payoff(table, Rows(case, table.height, range(table.height), {}, outcome))


def is_label(column: pl.Series) -> bool:
    """Whether it holds text or whole numbers, as an id does."""
    kind = column.dtype
    return kind == pl.String or kind.is_integer() or (kind.is_float() and (column == column.round()).all())


def _names_rows(column: pl.Series, sample: pl.Series) -> bool:
    """A sample seldom repeats one of very many merchants, so for a kind the whole column has the last word."""
    return is_id(sample, len(column)) and (not names_a_kind(column.name) or is_id(column, len(column)))


def is_id(column: pl.Series, table_rows: int) -> bool:
    """Whether a sample of a column names or numbers the rows of its table."""
    if len(column) < 30 or not is_label(column):
        return False
    distinct = column.n_unique()
    share = 0.9 if names_a_kind(column.name) else 0.1
    if names_an_id(column.name) and distinct > max(25, share * len(column)):
        return True
    if column.dtype == pl.String:
        return distinct > 0.9 * len(column) and not is_free_text(column)
    values = column.drop_nulls().to_numpy()
    gaps = 3 if (np.diff(values) > 0).all() else 1.1  # a counter in order is one even with rows missing
    return distinct == len(column) and bool(np.ptp(values) < gaps * table_rows)


def _gives_away(column: pl.Series, rows: Rows) -> bool:
    is_number = column.dtype.is_numeric() or column.dtype == pl.Boolean
    values = column.cast(pl.Float64).to_numpy() if is_number else None
    outcomes = len(rows.case.outcome_names)
    if rows.size < 30:
        return False
    if not outcomes:
        return values is not None and _copies_outcome(values, rows.outcome)
    if is_free_text(column) and any(_gives_away(flag, rows) for flag in _flag_telling_words(column, rows)):
        return True
    partitions: list[Array] = [column.is_null().to_numpy(), _is_absent(column)]
    if (distinct := column.n_unique()) <= rows.size - FEWEST_MISSED:
        ranks = rank_values(column)
        independent = pick_independent(ranks, rows.groups)
        if _leaks_in_part(ranks[independent], rows.outcome[independent].astype(np.intp)):
            return True
        if distinct <= len(ranks[independent]) / 10:
            partitions.append(ranks)
    if values is not None and outcomes == 2 and not np.isnan(values).any():
        share = rows.outcome.mean()
        partitions += [values > at for at in np.quantile(values, [share, 1 - share], method="lower")]
    unusual = (rows.outcome != np.bincount(rows.outcome).argmax()).astype(np.intp)
    pooled = outcomes > 2 and _separates(_is_absent(column).astype(np.intp), unusual, 2)
    return pooled or any(_separates(cells.astype(np.intp), rows.outcome, outcomes) for cells in partitions)


def _flag_telling_words(column: pl.Series, rows: Rows) -> Iterator[pl.Series]:
    """For each outcome, whether a cell has any of the words that occur, often, under hardly any other."""
    vocabulary = Vocabulary.fit(cells := split_words(column))
    cell, word, _ = vocabulary.locate(cells)
    totals = np.bincount(word)
    for outcome in range(len(rows.case.outcome_names)):
        under = rows.outcome == outcome
        own = np.bincount(word, under[cell])
        by_chance = own * (~under).sum() / max(under.sum(), 1)
        is_pure = totals - own <= (1 - PURE) * np.minimum(by_chance, 2 * own)
        is_telling = is_pure & (by_chance >= FEWEST_MISSED) & (own >= max(FEWEST_MARKED, under.sum() / 10))
        yield pl.Series(np.bincount(cell[is_telling[word]], minlength=rows.size) > 0)


def _leaks_in_part(ranks: Ints, outcome: Ints) -> bool:
    """Whether being filled, leaving the usual value, or taking certain values happens under one outcome only."""
    counts = np.bincount(
        ranks * (outcomes := outcome.max() + 1) + outcome, minlength=(ranks.max() + 1) * outcomes
    )
    counts = counts.reshape(-1, outcomes)
    sizes, totals = counts.sum(axis=1), counts.sum(axis=0)
    filled, unusual = (np.array([counts[value], totals - counts[value]]) for value in (0, sizes.argmax()))
    # A claim follows any outcome but the commonest.
    pooled = np.column_stack([(common := filled[:, totals.argmax()]), filled.sum(axis=1) - common])
    fewest = np.where(totals > totals.sum() / 2, FEWEST_RARE_MISSED, FEWEST_MISSED)
    by_blanks = any(_marks_outcome(cells, FEWEST_MISSED) for cells in (filled, pooled))
    is_rare = sizes < FEWEST_MARKED
    by_value = np.vstack([counts[~is_rare], counts[is_rare].sum(axis=0)])
    return by_blanks or any(_marks_outcome(cells, fewest) for cells in (unusual, by_value))


def _marks_outcome(counts: Ints, fewest_missed: Ints | int) -> bool:
    """Whether some cells hold a good part of one outcome and nothing else. `counts` is cells by outcomes."""
    others = counts.sum(axis=1, keepdims=True) - counts
    share = counts / counts.sum(axis=0).clip(1)
    by_chance = share * others.sum(axis=0)
    is_pure = (others <= (1 - PURE) * np.minimum(by_chance, 2 * counts)) & (counts >= FEWEST_MARKED)
    is_marked = is_pure & (by_chance >= fewest_missed)
    marked = (share * is_marked).sum(axis=0)
    # A strong measurement shades into certainty, by way of values that are nearly pure. A leak has none.
    shaded = (share * (~is_pure & (others <= by_chance / 4))).sum(axis=0)
    return bool(((marked >= PARTLY_COVERED) & (shaded <= marked / 10)).any())


def _is_absent(column: pl.Series) -> Array:
    return (column.is_null() | (column == 0) if column.dtype.is_numeric() else column.is_null()).to_numpy()


def _follows_an_event(column: pl.Series, rows: Rows) -> bool:
    """Whether an amount, such as a claim, is all but never there under an outcome, and mostly there otherwise."""
    present = ~_is_absent(column)
    for outcome in range(len(rows.case.outcome_names)):
        under, otherwise = present[rows.outcome == outcome], present[rows.outcome != outcome]
        is_enough = len(under) >= max(30, rows.size / 5) and otherwise.sum() >= max(10, len(otherwise) / 2)
        if is_enough and under.sum() <= (1 - PURE) * min(len(under), otherwise.sum()):
            return True
    return False


def _separates(cells: Ints, outcome: Ints, outcomes: int) -> bool:
    """Whether nearly all rows of an outcome lie in cells that hold nearly nothing else."""
    counts = np.bincount(cells * outcomes + outcome, minlength=(cells.max() + 1) * outcomes)
    counts = counts.reshape(-1, outcomes)
    sizes, totals = counts.sum(axis=1, keepdims=True), counts.sum(axis=0)
    told = (counts * ((counts >= PURE * sizes) & (sizes >= 3))).sum(axis=0) >= COVERED * totals
    telling = told & (totals >= 10) & (totals <= 0.6 * len(outcome))
    # Among many outcomes, an honest measurement may well mark off one of them. A flag or a status rarely does.
    return bool(telling.any() and (outcomes == 2 or np.count_nonzero(sizes) <= outcomes or told.all()))


def _copies_outcome(values: Array, outcome: Array) -> bool:
    known = np.isfinite(values)
    values, outcome = values[known], outcome[known]
    if known.mean() < 0.5 or np.ptp(values) == 0 or np.ptp(outcome) == 0:
        return False
    unusual = outcome != np.median(outcome)
    is_copy = (values == outcome)[unusual].mean() >= COVERED
    return bool(is_copy or abs(np.corrcoef(values, outcome)[0, 1]) > 0.9999)
