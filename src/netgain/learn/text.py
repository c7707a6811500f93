"""Free text as a number: a ridge regression of the outcome on the words that a cell holds."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat
from typing import Any

import numpy as np
import polars as pl

from netgain.arrays import Floats, Ints
from netgain.case.labels import label
from netgain.learn.categories import MIN_FREQUENCY, sum_by
from netgain.learn.targets import Targets

SAMPLE_ROWS = 2_000
FEWEST_WORDS = 3  # the average cell has more, unlike a name or a code
MOST_WORDS = 20_000
RIDGE = 10.0  # for a word with no evidence of its own
STEPS = 30
_UNSPACED = "\u3040-\u30ff\u4e00-\u9fff"  # Chinese and Japanese, where each character counts as a word
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")


def is_free_text(column: pl.Series) -> bool:
    """Whether the cells have several words each, and are too varied to be the levels of a category."""
    if column.dtype != pl.String or not column.count():
        return False
    some = column.drop_nulls().gather_every(1 + column.count() // SAMPLE_ROWS)
    words = some.str.count_matches(rf"[{_UNSPACED}]|\S+").sum()
    return words > FEWEST_WORDS * len(some) and column.n_unique() > column.count() / 5


def split_words(cells: Iterable[object]) -> list[set[str]]:
    return [set() if cell is None else set(_WORD.findall(label(cell))) for cell in cells]


@dataclass(frozen=True)
class Vocabulary:
    words: tuple[str, ...]

    @classmethod
    def fit(cls, cells: list[set[str]]) -> "Vocabulary":
        counts = Counter(chain.from_iterable(cells))
        frequent = (word for word in counts if counts[word] >= MIN_FREQUENCY)
        return cls(tuple(sorted(frequent, key=lambda word: (-counts[word], word))[:MOST_WORDS]))

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {word: code for code, word in enumerate(self.words)}

    def locate(self, cells: list[set[str]]) -> tuple[Ints, Ints, Floats]:
        """A sparse matrix of cells by words, as rows, columns and values. Each row with a word has length 1."""
        codes = np.fromiter(map(self._codes.get, chain.from_iterable(cells), repeat(-1)), np.intp)
        starts = np.repeat(np.arange(len(cells)) * len(self.words), np.fromiter(map(len, cells), np.intp))
        rows, words = np.divmod(np.sort((starts + codes)[codes >= 0]), len(self.words))
        return rows, words, np.bincount(rows)[rows] ** -0.5


@dataclass(frozen=True)
class TextEncoder:
    name: str
    vocabulary: Vocabulary
    slopes: Floats  # the words, and then a constant, by the targets' columns

    @classmethod
    def fit_transform(cls, column: pl.Series, targets: Targets) -> tuple["TextEncoder", Floats]:
        """The encoder for new rows, and the cross-fitted encoding of these."""
        from scipy.sparse import csr_array, hstack

        vocabulary = Vocabulary.fit(cells := split_words(column))
        rows, words, values = vocabulary.locate(cells)
        matrix = csr_array((values, (rows, words)), (len(cells), len(vocabulary.words)))
        matrix = hstack([matrix, csr_array(np.ones((len(cells), 1)))], format="csr")
        encoded = targets.cross_fit(
            lambda fold, known: matrix[fold.test] @ _fit_slopes(matrix[fold.train], known)
        )
        return cls(column.name, vocabulary, _fit_slopes(matrix, targets).astype(np.float32)), encoded

    @property
    def width(self) -> int:
        return int(self.slopes.shape[1])

    @property
    def names(self) -> list[str]:
        return [self.name]

    def transform(self, table: pl.DataFrame) -> Floats:
        places: dict[object, int] = {}  # each distinct cell is read once
        place = [places.setdefault(cell, len(places)) for cell in table.get_column(self.name).to_list()]
        rows, words, values = self.vocabulary.locate(split_words(places))
        sums = sum_by(rows, len(places), values[:, None] * self.slopes[words])
        return np.take(sums + self.slopes[-1], place, axis=0)


def _fit_slopes(matrix: Any, targets: Targets) -> Floats:
    """Weighted ridge regression by conjugate gradients. A word that is telling on its own is penalised less."""
    from scipy.sparse import diags_array
    from scipy.sparse.linalg import LinearOperator, cg

    weight, transposed = targets.weight, matrix.T
    information = transposed.power(2) @ weight + 1e-9

    def solve(sums: Floats, noise: float) -> Any:
        # Over thousands of words, a squared z-score of 4 is common by chance.
        ridge = 1 / (1 / RIDGE + (sums**2 / (information * noise) - 4).clip(0) / information)
        gram = LinearOperator((len(sums),) * 2, lambda v: transposed @ (weight * (matrix @ v)) + ridge * v)
        return cg(gram, sums, rtol=1e-3, maxiter=STEPS, M=diags_array(1 / (information + ridge)))[0]

    return np.column_stack(list(map(solve, (transposed @ targets.residuals).T, targets.noise)))
