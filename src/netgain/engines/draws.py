"""A pseudo-random number for each row, from its own values, so that no order or partitioning can change it."""

from collections.abc import Sequence

import narwhals as nw
import numpy as np

from netgain.arrays import Array
from netgain.engines.sheet import Sheet, floored, number, whole

PRIME = 2**31 - 1  # a product of two remainders fits in 64 bits, where Spark and DuckDB refuse to overflow
SLOTS = 4_096
LUMPY = 1.1  # chance alone gives a dispersion of 1, give or take 0.02


def of_number(value: nw.Expr) -> list[nw.Expr]:
    """A float as two whole numbers that are not negative. These steps are exact in every engine."""
    size = value.fill_null(0.0).abs().clip(upper_bound=number(2.0**61))
    sign = (value < 0).fill_null(False).cast(nw.Int64)
    return [floored(size) * 2 + sign, floored((size - size.floor()) * number(2.0**60))]


def of_whole(value: nw.Expr) -> list[nw.Expr]:
    return [(value.cast(nw.Int64) % PRIME + PRIME) % PRIME]


def of_text(sheet: Sheet, value: nw.Expr) -> list[nw.Expr]:
    return [sheet.natively(sheet.engine.hashed, value)]


def drawn(sheet: Sheet, words: Sequence[nw.Expr], seed: int) -> nw.Expr:
    """A number from 0 to PRIME: a random linear form of the words, and then two squarings to hide its pattern."""
    *factors, first, second = np.random.default_rng([seed, 2]).integers(1, PRIME, len(words) + 2).tolist()
    terms = (word % PRIME * whole(factor) % PRIME for word, factor in zip(words, factors, strict=True))
    return stirred(sheet, stirred(sheet, sheet.let(nw.sum_horizontal(terms) % PRIME), first), second)


def stirred(sheet: Sheet, draw: nw.Expr, salt: int) -> nw.Expr:
    return sheet.let((draw * (draw + whole(salt)) + whole(salt)) % PRIME)


def is_lumpy(counts: Array) -> bool:
    """Whether rows fill the slots too unevenly for chance, as they do when many are alike in every column."""
    mean = counts.sum() / SLOTS
    return bool((counts.astype(float) ** 2).sum() / counts.sum() - mean > LUMPY)
