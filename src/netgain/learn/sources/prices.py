"""Which sources a table shows as bought, what they were billed, and what they are expected to cost beforehand."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from netgain.arrays import Array, Flags, Floats
from netgain.case.columns import to_floats
from netgain.case.formula import Formula, parse
from netgain.case.labels import map_labels
from netgain.case.rows import Rows
from netgain.errors import InputError
from netgain.learn.base import TrainingData
from netgain.learn.lightgbm_trees import Trees

DRAWS = 16
SMALL_TREES = {"num_leaves": 6, "learning_rate": 0.25, "max_bin": 63, "min_data_in_leaf": 40, "lambda_l2": 10}
LEAST_GAIN = 20  # a squared z-score


def find_filled(table: pl.DataFrame, rows: Rows) -> Flags:
    """Rows by sources: whether any of the source's cells holds something."""
    filled = np.zeros((rows.size, len(rows.case.sources)), bool)
    for flags, names in zip(filled.T, rows.case.source_columns.values(), strict=True):
        for column in (table[name] for name in names if name in table.columns):
            cells = column.fill_nan(None) if column.dtype.is_float() else column
            flags |= (cells.cast(pl.String).str.strip_chars() != "").fill_null(False).to_numpy()
    return filled


def read_bill(table: pl.DataFrame, rows: Rows, source: str) -> Floats:
    """A source's price formula in each row. It is NaN where a cell that it reads is blank or absent."""
    formula, assumed = parse(rows.case.sources[source].price), rows.case.assumed
    if not formula.names <= {*assumed, *table.columns}:
        return np.full(rows.size, np.nan)
    return np.broadcast_to(formula(assumed | _read(table, formula, assumed)), rows.size)


@dataclass(frozen=True)
class PriceForecast:
    """A source's price before it is consulted.

    A formula that reads a bill is averaged over a few training bills, so that it still follows the assumptions.
    That average is then scaled, by trees on the free features, to what rows like this one were billed.
    """

    source: str
    known: tuple[str, ...]  # the formula's columns that cost nothing
    draws: tuple[tuple[str, Array], ...] = ()  # its other columns, with their values in those bills
    texts: tuple[str, ...] = ()  # those of either that it compares with text
    scale: Trees | None = None
    mean_scale: float = 1.0
    highest_scale: float = 1.0

    @classmethod
    def fit(cls, table: pl.DataFrame, rows: Rows, source: str, free: TrainingData) -> "PriceForecast":
        """From rows that were all billed for it."""
        case, bill = rows.case, _check_price(read_bill(table, rows, source), rows, source)
        formula = parse(case.sources[source].price)
        columns = _read(table, formula, case.assumed)
        later = sorted(columns.keys() & {*case.paid_columns, *case.columns.known_later})
        some = np.argsort(bill, kind="stable")[(np.arange(1, 2 * DRAWS, 2) * rows.size) // (2 * DRAWS)]
        draws = tuple((name, columns[name][some]) for name in later)
        forecast = cls(source, tuple(sorted(columns.keys() - later)), draws, tuple(sorted(formula.texts)))
        average = forecast._average(table, rows)
        if not (later and (weight := free.weight * average).any()):
            return forecast
        ratio = np.divide(bill, average, out=np.ones(rows.size), where=average > 0)
        scale = fit_small_trees(replace(free, weight=weight), ratio) if free.levels else None
        mean = float(np.average(ratio, weights=weight))
        return replace(forecast, scale=scale, mean_scale=mean, highest_scale=float(ratio.max()))

    def predict(self, table: pl.DataFrame, rows: Rows, free: Floats) -> tuple[Floats, Floats]:
        """Each row's expected price, and its price at the highest bill of training."""
        average = _check_price(self._average(table, rows), rows, self.source)
        scale = self.scale.predict(free)[:, 0].clip(0, self.highest_scale) if self.scale else self.mean_scale
        return average * scale, average * self.highest_scale

    def _average(self, table: pl.DataFrame, rows: Rows) -> Floats:
        formula, assumed = parse(rows.case.sources[self.source].price), rows.case.assumed
        draws = {name: values[:, None] for name, values in self.draws}
        prices = formula(assumed | _read(table, formula, [*assumed, *draws]) | draws)
        return np.broadcast_to(np.atleast_2d(prices).mean(axis=0), rows.size)


def fit_small_trees(data: TrainingData, label: Floats) -> Trees:
    """Boosted regression trees that split only on a gain well beyond chance. The weights may be of any scale."""
    weight = data.weight / data.weight.mean() if data.weight.any() else np.ones(len(label))
    noise = np.square(weight * (label - np.average(label, weights=weight))).mean()
    settings = SMALL_TREES | {"min_gain_to_split": LEAST_GAIN * float(noise)}
    return Trees.fit(replace(data, weight=weight), label, 16, None, **settings)


def _read(table: pl.DataFrame, formula: Formula, skipped: Iterable[str]) -> dict[str, Array]:
    def read(column: pl.Series) -> Array:
        is_text = column.name in formula.texts
        return map_labels(column, str, str) if is_text else to_floats(column.cast(pl.Float64, strict=False))

    return {name: read(table[name]) for name in formula.names.difference(skipped)}


def _check_price(price: Floats, rows: Rows, source: str) -> Floats:
    if (bad := ~(np.isfinite(price) & (price >= 0))).any():
        raise InputError(
            f"The price of {source!r}, {rows.case.sources[source].price[:80]}, is blank or negative in "
            f"{rows.describe(bad)}. Give an amount of 0 or more wherever it may be consulted."
        )
    return price
