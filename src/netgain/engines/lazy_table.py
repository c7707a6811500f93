"""Whether a table stays in its engine. Small tables pass through here too, so Narwhals isn't loaded."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from netgain.engines.backends import Engine, Polars, find_engine
from netgain.errors import InputError
from netgain.evaluation.ledger_table import NO_LEDGER
from netgain.files.header_footer import deduplicate_names
from netgain.files.options import Source, Table
from netgain.files.parquet import scan_parquet_path
from netgain.files.readers import resolve_column
from netgain.files.sources import translate_read_errors

LARGEST_IN_MEMORY = 20_000_000  # rows of Parquet or of a LazyFrame
LARGEST_COLLECTED = 2_000_000  # rows of DuckDB or Spark, for a job that needs each of them


@dataclass(frozen=True, kw_only=True)
class LazyTable(Source):
    """A table in an engine. Read as any other source, it gives up just the columns that are asked for."""

    engine: Engine
    table: Any

    @classmethod
    def open(cls, engine: Engine, table: Any) -> "LazyTable":
        header = engine.names(table)

        def parts(columns: list[str], bounded: bool) -> Iterator[Table]:
            chosen = engine.select(table, [remote.names.index(name) for name in columns], columns)
            batches = engine.batches(chosen) if bounded else iter([engine.collect(chosen)])
            first = next(batches, None)
            yield Table(engine.collect(chosen) if first is None else first)
            yield from map(Table, batches)

        remote = cls(header, deduplicate_names(header), parts, engine=engine, table=table)
        return remote

    @cached_property
    def size(self) -> int:
        return self.engine.size(self.table)

    def select(self, names: Sequence[str], aliases: Sequence[str]) -> Any:
        places = [self.names.index(resolve_column(name, self)) for name in names]
        return self.engine.select(self.table, places, aliases)

    def allow_collecting(self, obstacle: str, remedy: str, in_memory: bool | None) -> None:
        """For a job that can't be done from aggregates."""
        if in_memory is False or self.size > LARGEST_COLLECTED:
            raise InputError(
                f"{obstacle}, which can't be done inside {self.engine.name} on {self.size:,} rows. {remedy} "
                "If the columns fit in memory, pass --in-memory (in_memory=True in Python)."
            )


def locate(data: Any, in_memory: bool | None) -> Any:
    """A `LazyTable`, or else the data as it came, to be read into memory."""
    engine, table = find_engine(data), data
    if isinstance(data, str | os.PathLike):
        with translate_read_errors(path := Path(data).expanduser()):
            table = scan_parquet_path(path)
        engine = None if table is None else Polars(path)
    elif isinstance(data, pl.DataFrame) and in_memory is False:
        engine, table = Polars(), data.lazy()
    if engine is None and in_memory is False:
        raise InputError(
            "Only Parquet, Polars, DuckDB and Spark tables can stay out of memory. Save this one as Parquet."
        )
    if engine is None or (isinstance(engine, Polars) and in_memory):
        return data
    remote = LazyTable.open(engine, table)
    is_small = isinstance(engine, Polars) and in_memory is None and remote.size <= LARGEST_IN_MEMORY
    return data if is_small else remote


def refuse_ledger(data: Any, in_memory: bool | None) -> None:
    if isinstance(locate(data, in_memory), LazyTable):
        raise InputError(NO_LEDGER)
