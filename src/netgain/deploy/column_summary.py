"""What a policy remembers of each column that it reads: a few typical values, and the bounds of the plausible."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl

from netgain.errors import find
from netgain.learn.categories import MIN_FREQUENCY

QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)  # the middles of five equal parts
SAMPLE_ROWS = 20_000
FAR = 3  # a number is far outside the training range once it is this many widths of that range beyond it
RARE_LABEL = "unseen"


@dataclass(frozen=True)
class ColumnSummary:
    """It holds no value that is one row's alone: rare numbers are rounded, and rare labels are replaced."""

    name: str
    typical: tuple[Any, ...]  # at `QUANTILES`; None is a blank, and dates are ISO text
    is_date: bool = False
    bounds: tuple[float, float] | None = None  # of a number: its range, widened by `FAR`

    @classmethod
    def fit(cls, column: pl.Series) -> "ColumnSummary":
        if column.dtype.is_float():
            column = column.set(~column.is_finite().fill_null(False), None)
        sample = column.gather_every(1 + len(column) // SAMPLE_ROWS)
        if column.dtype in (pl.Date, pl.Datetime):
            hours = sample.cast(pl.Datetime("us")).dt.truncate("1h").dt.to_string("iso:strict")
            return cls(column.name, tuple(value for value, _ in _find_quantiles(hours)), is_date=True)
        if column.dtype.is_numeric():
            typical = tuple(_round(value) if is_rare else value for value, is_rare in _find_quantiles(sample))
            return cls(column.name, typical, bounds=_find_bounds(column))
        labels = _find_quantiles(sample if column.dtype == pl.Boolean else sample.cast(pl.String))
        typical = tuple(RARE_LABEL if is_rare and isinstance(v, str) else v for v, is_rare in labels)
        return cls(column.name, typical)

    def to_series(self) -> pl.Series:
        if self.is_date:
            return pl.Series(self.name, [cell and datetime.fromisoformat(cell) for cell in self.typical])
        return pl.Series(self.name, self.typical)


def summarise_columns(
    table: pl.DataFrame, names: Iterable[str], bounded: Container[str] = ()
) -> tuple[ColumnSummary, ...]:
    """Those of the named columns that the table has. Only the `bounded` get bounds."""
    found = {name: column for name in sorted(names) if (column := find(name, table.columns))}
    summaries = (ColumnSummary.fit(table[column].alias(name)) for name, column in found.items())
    return tuple(each if each.name in bounded else replace(each, bounds=None) for each in summaries)


def find_outliers(columns: Sequence[ColumnSummary], table: pl.DataFrame) -> Iterator[tuple[str, int, float]]:
    """For each column with a number outside its bounds: its name, the first such row, and the number."""
    lone = table.row(0, named=True) if table.height == 1 else None  # a tenth of the time of arrays
    names = set(table.columns)
    for column in columns:
        if column.bounds is None or column.name not in names:
            continue
        low, high = column.bounds
        if lone is not None:
            if isinstance(value := lone[column.name], int | float) and (value < low or value > high):
                yield column.name, 0, value
        elif table[column.name].dtype.is_numeric():
            values = table[column.name].to_numpy()
            for row in np.flatnonzero((values < low) | (values > high))[:1]:
                yield column.name, int(row), float(values[row])


def _find_quantiles(column: pl.Series) -> Iterator[tuple[Any, bool]]:
    """The sorted column's values at `QUANTILES`, and whether each is rare."""
    for value in column.sort().gather([int(level * len(column)) for level in QUANTILES]):
        yield value, value is not None and (column == value).sum() < MIN_FREQUENCY


def _find_bounds(column: pl.Series) -> tuple[float, float] | None:
    values = column.drop_nulls().to_numpy()
    if not values.any():  # blanks and zeros give no scale
        return None
    low, high = float(values.min()), float(values.max())
    reach = FAR * (high - low or abs(high))
    digits = 1 - int(np.log10(min(reach, 1e308)) // 1)
    return round(low - reach, digits), round(high + reach, digits)


def _round(value: Any) -> Any:
    return type(value)(float(f"{value:.4g}"))
