"""A hash for each row, from its own values, so that no order or partitioning can change it."""

from collections.abc import Sequence

import narwhals as nw
import numpy as np

from netgain.arrays import Array
from netgain.engines.query import Query, float_literal, floor_to_int, int_literal

PRIME = 2**31 - 1  # a product of two remainders fits in 64 bits, where Spark and DuckDB refuse to overflow
SLOTS = 4_096
MOST_DISPERSION = 1.1  # chance alone gives a dispersion of 1, give or take 0.02


def float_words(value: nw.Expr) -> list[nw.Expr]:
    """A float as two whole numbers that are not negative. These steps are exact in every engine."""
    size = value.fill_null(0.0).abs().clip(upper_bound=float_literal(2.0**61))
    sign = (value < 0).fill_null(False).cast(nw.Int64)
    return [floor_to_int(size) * 2 + sign, floor_to_int((size - size.floor()) * float_literal(2.0**60))]


def integer_words(value: nw.Expr) -> list[nw.Expr]:
    return [(value.cast(nw.Int64) % PRIME + PRIME) % PRIME]


def text_words(query: Query, value: nw.Expr) -> list[nw.Expr]:
    return [query.add_native_column(query.engine.add_hash, value)]


def hash_words(query: Query, words: Sequence[nw.Expr], seed: int) -> nw.Expr:
    """A number from 0 to PRIME: a random linear form of the words, and then two squarings to hide its pattern."""
    *factors, first, second = np.random.default_rng([seed, 2]).integers(1, PRIME, len(words) + 2).tolist()
    terms = (word % PRIME * int_literal(factor) % PRIME for word, factor in zip(words, factors, strict=True))
    return mix_hash(query, mix_hash(query, query.add_column(nw.sum_horizontal(terms) % PRIME), first), second)


def mix_hash(query: Query, draw: nw.Expr, salt: int) -> nw.Expr:
    return query.add_column((draw * (draw + int_literal(salt)) + int_literal(salt)) % PRIME)


def is_overdispersed(counts: Array) -> bool:
    """Whether rows fill the slots too unevenly for chance, as they do when many are alike in every column."""
    mean = counts.sum() / SLOTS
    return bool((counts.astype(float) ** 2).sum() / counts.sum() - mean > MOST_DISPERSION)
