"""Where a policy's scores come from: a fitted model, or columns that the table already holds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np
import polars as pl

from netgain.arrays import Floats
from netgain.case.case import Case
from netgain.case.columns import to_numbers
from netgain.decide.predictive_distribution import from_quantiles
from netgain.decide.scores import Scores, round_float32
from netgain.files.options import Needs, strip_verbatim
from netgain.learn.base import Model
from netgain.learn.features import Features
from netgain.learn.passthrough import Passthrough


class Prediction(NamedTuple):
    values: Floats  # rows by columns
    cost: Floats | None = None  # what each row's scores cost to get, in the case's unit

    def to_scores(self, pos_label: int, case: Case) -> Scores:
        return replace(Scores.from_array(self.values, pos_label, case), cost=self.cost)


class ScoreSource(Protocol):
    @property
    def needs(self) -> Needs:
        """The columns that it reads."""

    @property
    def feature_names(self) -> Sequence[str]: ...

    def predict(self, table: pl.DataFrame, start: int = 0) -> Prediction:
        """`start` is the first row's place in its file, for messages."""

    def find_unusual(self, table: pl.DataFrame) -> list[str]:
        """The features that are blank or unlike those of training in nearly every row."""


@dataclass(frozen=True)
class SavedScores:
    """Scores that some other system computes."""

    columns: tuple[str, ...]
    levels: tuple[float, ...] = ()  # where the columns are quantiles

    @property
    def needs(self) -> Needs:
        return Needs(numbers=frozenset(self.columns))

    @property
    def feature_names(self) -> Sequence[str]:
        return ()

    def predict(self, table: pl.DataFrame, start: int = 0) -> Prediction:
        def read(column: pl.Series) -> Floats:
            values = to_numbers(column, start)
            return round_float32(values) if column.dtype == pl.Float32 else values

        columns = [read(table[name]) for name in self.columns]
        values = columns[0][:, None] if len(columns) == 1 else np.array(columns).T
        return Prediction(from_quantiles(self.levels, values) if self.levels else values)

    def find_unusual(self, table: pl.DataFrame) -> list[str]:
        return []


@dataclass(frozen=True)
class Predictor:
    """A fitted model with its preprocessing."""

    features: Features | Passthrough
    model: Model

    @property
    def needs(self) -> Needs:
        """A feature keeps the type that it had in training."""
        if isinstance(self.features, Passthrough):
            return self.features.needs
        numbers, dates = frozenset(self.features.numbers), frozenset(self.features.dates)
        labels = frozenset(self.feature_names) - numbers - dates
        return Needs(labels=labels, texts=labels, lenient_numbers=numbers, lenient_timestamps=dates)

    @property
    def feature_names(self) -> Sequence[str]:
        if isinstance(self.features, Features):
            return self.features.names
        return [strip_verbatim(name) for name in self.features.columns.values()]

    def predict(self, table: pl.DataFrame, start: int = 0) -> Prediction:
        return Prediction(self.model.predict(self.features.transform(table)))

    def find_unusual(self, table: pl.DataFrame) -> list[str]:
        return self.features.find_unusual(table) if isinstance(self.features, Features) else []
