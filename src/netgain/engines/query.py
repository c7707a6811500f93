"""A query that grows a column at a time, and the one way in which anything leaves the engine."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import narwhals as nw
import polars as pl

from netgain.engines.backends import Engine

Named = Mapping[str, nw.Expr]

_serial = count()


def fresh_name() -> str:
    return f"c{next(_serial)}"


@dataclass
class Query:
    """An expression that is used twice is first given a column. Otherwise nesting would double a query's size."""

    engine: Engine
    frame: nw.LazyFrame[Any]

    def add_column(self, value: nw.Expr) -> nw.Expr:
        return self.add_columns([value])[0]

    def add_columns(self, values: Iterable[nw.Expr]) -> list[nw.Expr]:
        named = {fresh_name(): value for value in values}
        self.frame = self.frame.with_columns(**named) if named else self.frame
        return [nw.col(name) for name in named]

    def add_native_column(self, add: Callable[[Any, str, str], Any], source: nw.Expr) -> nw.Expr:
        """A column from one of the engine's own methods."""
        given, name = fresh_name(), fresh_name()
        native = self.frame.with_columns(source.alias(given)).to_native()
        self.frame = nw.from_native(add(native, given, name))
        return nw.col(name)

    def add_group_maximum(self, value: nw.Expr, key: nw.Expr) -> nw.Expr:
        """The largest value among the rows that share a key. A join needs less memory than a window."""
        name, on = fresh_name(), fresh_name()
        keyed = self.frame.with_columns(key.alias(on))
        largest = keyed.select(on, value.alias(name)).group_by(on).agg(nw.col(name).max())
        self.frame = keyed.join(largest, on=on)
        return nw.col(name)

    def copy(self) -> "Query":
        """A query whose further columns don't reach this one."""
        return replace(self)

    def filter(self, test: nw.Expr) -> "Query":
        return replace(self, frame=self.frame.filter(test))

    def aggregate(
        self,
        by: Named | None = None,
        sums: Named | None = None,
        lows: Named | None = None,
        highs: Named | None = None,
        commonest: int | None = None,
    ) -> pl.DataFrame:
        """A line for each value of `by`, in order, with its `rows` and the aggregates. No rows give no lines."""
        by, lows, highs = dict(by or {}), lows or {}, highs or {}
        sums = {name: value.cast(nw.Float64) for name, value in (sums or {}).items()}
        wanted = {**by, **sums, **lows, **highs}
        alias = {name: fresh_name() for name in wanted}
        frame = self.frame.with_columns(**{alias[n]: v for n, v in wanted.items()}) if wanted else self.frame
        aggregates = [
            nw.len().cast(nw.Int64).alias("rows"),
            *(nw.col(alias[name]).sum() for name in sums),
            *(nw.col(alias[name]).min() for name in lows),
            *(nw.col(alias[name]).max() for name in highs),
        ]
        keys = [alias[name] for name in by]
        frame = frame.group_by(keys).agg(aggregates) if keys else frame.select(aggregates)
        if commonest:
            frame = frame.sort("rows", *keys, descending=True).head(commonest)
        found = self.engine.collect(frame.to_native()).filter(pl.col("rows") > 0)
        return (found.sort(keys) if keys else found).rename({short: name for name, short in alias.items()})


def float_literal(value: float) -> nw.Expr:
    return nw.lit(float(value), nw.Float64)


def int_literal(value: int) -> nw.Expr:
    return nw.lit(int(value), nw.Int64)


def pick(index: nw.Expr | int, options: Sequence[nw.Expr]) -> nw.Expr:
    """`options[index]`, row by row."""
    if isinstance(index, int):
        return options[index]

    def among(low: int, high: int) -> nw.Expr:  # by halves, so that a hundred options don't nest as deep
        if all(option is options[low] for option in options[low:high]):
            return options[low]
        middle = (low + high) // 2
        return nw.when(index < middle).then(among(low, middle)).otherwise(among(middle, high))

    return among(0, len(options))


def pick_number(index: nw.Expr | int, values: Iterable[float]) -> nw.Expr:
    literals: dict[float, nw.Expr] = {}
    return pick(index, [literals.setdefault(value, float_literal(value)) for value in values])


def count_edges_below(value: nw.Expr, edges: Iterable[float]) -> nw.Expr:
    """How many of the edges a value is at or above."""
    passed = ((value >= float_literal(edge)).cast(nw.Int32) for edge in edges)
    return nw.sum_horizontal(int_literal(0), *passed)


def floor_to_int(value: nw.Expr) -> nw.Expr:
    return value.floor().cast(nw.Int64)
