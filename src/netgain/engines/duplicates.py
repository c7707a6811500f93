"""Rows that are alike in every column that is read: copies of one event, or different events that look the same.

Alike rows have one hash, and so share a fold and a bucket. That is right for copies. Others have to be numbered.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from netgain.engines import hashing
from netgain.engines.binding import BoundTable
from netgain.engines.query import Query
from netgain.errors import Check
from netgain.evaluation.duplicates import count_repeats, describe_copies, has_copies

SAMPLED_ROWS = 50_000
SCREENED_ROWS = 2_000  # of each outcome, to find the most varied column
ALWAYS_SEARCHED = 2_000_000  # rows


def find_copies(bound: BoundTable, seed: int) -> list[Check]:
    """The check `repeated-rows`, if `has_copies` holds for a sample that keeps alike rows together.

    A large table whose hashes are spread evenly has too few copies to matter, and isn't read again.
    """
    if bound.case.columns.time or (bound.size > ALWAYS_SEARCHED and not bound.has_alike_rows):
        return []
    is_whole = bound.size <= SAMPLED_ROWS
    query = bound.query if is_whole else _sample(bound, seed)
    values = [*bound.numbers.items(), *bound.texts.items(), *bound.actions.items()]
    types = bound.columns.types  # whole numbers stay whole, since they may be codes
    keys = {
        str(n): bound.columns.raw(name) if types[name].is_integer() else v
        for n, (name, v) in enumerate(values)
    }
    keys |= {} if bound.group is None else {"group": bound.group}
    lines = query.aggregate({**keys, "outcome": bound.outcome})
    rows = np.repeat(np.arange(len(lines)), lines["rows"].clip(upper_bound=SAMPLED_ROWS))
    sample = lines[np.random.default_rng(seed).permutation(rows)]  # `has_copies` screens the first rows
    table = sample.select(list(keys))
    if not has_copies(table, sample["outcome"].to_numpy()):
        return []
    repeats = count_repeats(table) * bound.size / table.height
    return [describe_copies(round(repeats), is_estimate=not is_whole)]


def number_alike_rows(bound: BoundTable, seed: int) -> BoundTable:
    """With a hash for each row. Sharing a fold and a bucket would skew rules and widen intervals."""
    if not bound.has_alike_rows:
        return bound
    query = bound.query
    add_row_number = partial(query.engine.add_row_number, order=list(bound.columns.stored.values()))
    number = hashing.integer_words(query.add_native_column(add_row_number, bound.row_hash))
    return replace(bound, row_hash=hashing.hash_words(query, [bound.row_hash, *number], seed))


def _sample(bound: BoundTable, seed: int) -> Query:
    """All rows with some values of the most varied number, which repeat by chance as often as the table's do.

    Only if those are still too many are they thinned by their other values, whatever their outcome.
    """
    numbers = {str(n): value for n, value in enumerate(bound.numbers.values())}
    some, query = bound.subsample(SCREENED_ROWS)[0].aggregate(numbers), bound.query.copy()
    varied = numbers[max(numbers, key=lambda name: some[name].n_unique())]
    slot = hashing.hash_words(query, hashing.float_words(varied), seed + 1) % hashing.SLOTS
    slots = query.aggregate({"slot": slot}).with_columns(pl.col("rows").cum_sum())
    last, rows = slots.filter(pl.col("rows") >= SAMPLED_ROWS // 2).select("slot", "rows").row(0)
    query = query.filter(slot <= last)
    if rows <= SAMPLED_ROWS:
        return query
    words = [word for value in bound.numbers.values() for word in hashing.float_words(value)]
    words += [word for text in bound.texts.values() for word in hashing.text_words(query, text)]
    words += [*bound.actions.values(), *([] if bound.group is None else [bound.group])]
    draw = hashing.hash_words(query, words, seed + 2)
    return query.filter(draw < hashing.PRIME * SAMPLED_ROWS // rows)
