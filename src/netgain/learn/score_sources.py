"""Where a policy's scores come from: a fitted model, or columns that the table already holds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np
import polars as pl

from netgain.arrays import Array, Floats, Ints
from netgain.case.case import Case
from netgain.case.columns import to_numbers
from netgain.case.payoff import flag_sources
from netgain.case.rows import Rows
from netgain.decide.predictive_distribution import from_quantiles
from netgain.decide.scores import Scores, round_float32
from netgain.files.options import Needs, strip_verbatim
from netgain.inputs.recent_sales import LEVEL, PREFIX, RecentSales
from netgain.learn.base import Model
from netgain.learn.features import Features
from netgain.learn.passthrough import Passthrough


class Prediction(NamedTuple):
    values: Floats  # rows by columns
    purchases: Array | None = None  # `Scores` explains these two
    wanted: Ints | None = None

    def to_scores(self, pos_label: int, case: Case) -> Scores:
        return replace(
            Scores.from_array(self.values, pos_label, case), purchases=self.purchases, wanted=self.wanted
        )


class ScoreSource(Protocol):
    @property
    def needs(self) -> Needs:
        """The columns that it reads."""

    @property
    def feature_names(self) -> Sequence[str]: ...

    def predict(self, table: pl.DataFrame, rows: Rows) -> Prediction:
        """`rows` are those of the table, bound to the case."""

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

    def predict(self, table: pl.DataFrame, rows: Rows) -> Prediction:
        def read(column: pl.Series) -> Floats:
            values = to_numbers(column, int(rows.position[0]) if rows.size else 0)
            return round_float32(values) if column.dtype == pl.Float32 else values

        columns = [read(table[name]) for name in self.columns]
        values = columns[0][:, None] if len(columns) == 1 else np.array(columns).T
        paid = flag_sources(rows.case, self.columns)
        purchases = None if paid is None else np.broadcast_to(paid, (rows.size, len(paid)))
        return Prediction(from_quantiles(self.levels, values) if self.levels else values, purchases)

    def find_unusual(self, table: pl.DataFrame) -> list[str]:
        return []


@dataclass(frozen=True)
class Predictor:
    """A fitted model with its preprocessing."""

    features: Features | Passthrough
    model: Model
    recent: RecentSales | None = None  # gives the features of recent sales to a table that lacks them

    @property
    def needs(self) -> Needs:
        """A feature keeps the type that it had in training."""
        if isinstance(self.features, Passthrough):
            return self.features.needs
        names, dates = frozenset(self.feature_names), frozenset(self.features.dates)
        numbers = names.intersection(self.features.numbers)
        labels = names - numbers - dates
        needs = Needs(labels=labels, texts=labels, lenient_numbers=numbers, lenient_timestamps=dates)
        if not self.recent:
            return needs
        series = frozenset(self.recent.series_columns) - numbers - dates
        return replace(needs, labels=labels | series, timestamps=frozenset([self.recent.time_column]))

    @property
    def feature_names(self) -> Sequence[str]:
        if isinstance(self.features, Features):
            return [name for name in self.features.names if not name.startswith(PREFIX)]
        return [strip_verbatim(name) for name in self.features.columns.values()]

    def predict(self, table: pl.DataFrame, rows: Rows) -> Prediction:
        if self.recent and LEVEL not in table.columns:
            table = table.hstack(self.recent.compute_features(table))
        return Prediction(self.model.predict(self.features.transform(table)))

    def find_unusual(self, table: pl.DataFrame) -> list[str]:
        return self.features.find_unusual(table) if isinstance(self.features, Features) else []
