"""The few things that Narwhals leaves to each engine."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, cast

import polars as pl

from netgain.files.sources import translate_read_errors
from netgain.files.time_zones import allow_fixed_zones, to_local

MICROSECONDS_A_DAY = 86_400e6
BATCH_ROWS = 250_000


class Engine(Protocol):
    @property
    def name(self) -> str: ...

    def names(self, table: Any) -> list[str]: ...

    def size(self, table: Any) -> int: ...

    def select(self, table: Any, places: Sequence[int], names: Sequence[str]) -> Any:
        """Columns by their place, since each engine reads its own syntax into a name such as `a.b` or `^x$`."""

    def add_microseconds(self, table: Any, column: str, name: str) -> Any:
        """With a column of the time since 1970."""

    def add_local_microseconds(self, table: Any, column: str, name: str) -> Any:
        """The same for a column with a zone, by that zone's clock. DuckDB and Spark know only the session's zone."""

    def add_hash(self, table: Any, column: str, name: str) -> Any:
        """With a column of whole numbers, from 0 to 2**62, that stand for texts."""

    def add_row_number(self, table: Any, column: str, name: str, order: Sequence[str]) -> Any:
        """With a column that tells apart the rows that are alike in `column`."""

    def collect(self, table: Any) -> pl.DataFrame: ...

    def batches(self, table: Any) -> Iterator[pl.DataFrame]: ...


@dataclass(frozen=True)
class Polars:
    path: Path | None = None  # the file or folder to blame for a failure
    name = "Polars"

    def names(self, table: pl.LazyFrame) -> list[str]:
        with self._explain_errors():
            return table.collect_schema().names()

    def size(self, table: pl.LazyFrame) -> int:
        return int(self.collect(table.select(pl.len())).item())

    def select(self, table: pl.LazyFrame, places: Sequence[int], names: Sequence[str]) -> pl.LazyFrame:
        return table.select(pl.nth(place).alias(name) for place, name in zip(places, names, strict=True))

    def add_microseconds(self, table: pl.LazyFrame, column: str, name: str) -> pl.LazyFrame:
        return table.with_columns(pl.col(column).dt.epoch("us").alias(name))

    def add_local_microseconds(self, table: pl.LazyFrame, column: str, name: str) -> pl.LazyFrame:
        zone = cast(pl.Datetime, table.collect_schema()[column]).time_zone
        return table.with_columns(to_local(pl.col(column), str(zone)).dt.epoch("us").alias(name))

    def add_hash(self, table: pl.LazyFrame, column: str, name: str) -> pl.LazyFrame:
        return table.with_columns((pl.col(column).hash() // 4).cast(pl.Int64).alias(name))

    def add_row_number(
        self, table: pl.LazyFrame, column: str, name: str, order: Sequence[str]
    ) -> pl.LazyFrame:
        return table.with_row_index(name)  # a window would hold the whole table in memory

    def collect(self, table: pl.LazyFrame) -> pl.DataFrame:
        with self._explain_errors():
            return table.collect(engine="streaming")

    def batches(self, table: pl.LazyFrame) -> Iterator[pl.DataFrame]:
        with self._explain_errors():
            yield from table.collect_batches(chunk_size=BATCH_ROWS)

    def _explain_errors(self) -> Any:
        return translate_read_errors(self.path) if self.path else nullcontext()


class DuckDB:
    name = "DuckDB"

    def names(self, table: Any) -> list[str]:
        return list(table.columns)

    def select(self, table: Any, places: Sequence[int], names: Sequence[str]) -> Any:
        quoted = ['"{}"'.format(name.replace('"', '""')) for name in names]
        return table.project(", ".join(f"#{p + 1} AS {q}" for p, q in zip(places, quoted, strict=True)))

    def add_microseconds(self, table: Any, column: str, name: str) -> Any:
        return table.project(f"*, epoch_us({column}) AS {name}")

    def add_local_microseconds(self, table: Any, column: str, name: str) -> Any:
        return self.add_microseconds(table, f"{column}::TIMESTAMP", name)

    def add_hash(self, table: Any, column: str, name: str) -> Any:
        return table.project(f"*, (hash({column}) // 4)::BIGINT AS {name}")

    def add_row_number(self, table: Any, column: str, name: str, order: Sequence[str]) -> Any:
        return table.project(f"*, {_row_number(column, order)} AS {name}")

    def collect(self, table: Any) -> pl.DataFrame:
        return pl.DataFrame(table)

    def size(self, table: Any) -> int:
        return int(table.count("*").fetchall()[0][0])

    def batches(self, table: Any) -> Iterator[pl.DataFrame]:
        return map(pl.DataFrame, table.to_arrow_reader(BATCH_ROWS))


class Spark:
    name = "Spark"

    def names(self, table: Any) -> list[str]:
        return list(table.columns)

    def select(self, table: Any, places: Sequence[int], names: Sequence[str]) -> Any:
        plain = table.toDF(*(f"at{place}" for place in range(len(table.columns))))
        return plain.select([f"at{place}" for place in places]).toDF(*names)

    def add_microseconds(self, table: Any, column: str, name: str) -> Any:
        # A cast to a timestamp would shift a date, or a time without a zone, by the session's zone.
        if dict(table.dtypes)[column] == "timestamp":
            return table.selectExpr("*", f"unix_micros({column}) AS {name}")
        return self.add_local_microseconds(table, column, name)

    def add_local_microseconds(self, table: Any, column: str, name: str) -> Any:
        since = f"timestampdiff(MICROSECOND, TIMESTAMP_NTZ '1970-01-01', CAST({column} AS TIMESTAMP_NTZ))"
        return table.selectExpr("*", f"{since} AS {name}")

    def add_hash(self, table: Any, column: str, name: str) -> Any:
        return table.selectExpr("*", f"shiftrightunsigned(xxhash64({column}), 2) AS {name}")

    def add_row_number(self, table: Any, column: str, name: str, order: Sequence[str]) -> Any:
        return table.selectExpr("*", f"{_row_number(column, order)} AS {name}")

    def collect(self, table: Any) -> pl.DataFrame:
        return self._in_session_zone(pl.DataFrame(table.toArrow()), table)

    def size(self, table: Any) -> int:
        return int(table.count())

    def batches(self, table: Any) -> Iterator[pl.DataFrame]:
        """One partition at a time. Spark hands over Python rows, so each holds a batch in Arrow's format."""

        def packed(batches: Iterator[Any]) -> Iterator[Any]:
            import pyarrow as pa

            for batch in batches:
                with pa.ipc.new_stream(sink := pa.BufferOutputStream(), batch.schema) as writer:
                    writer.write_batch(batch)
                yield pa.record_batch({"batch": [sink.getvalue().to_pybytes()]})

        rows = table.mapInArrow(packed, "batch binary").toLocalIterator()
        return (self._in_session_zone(pl.read_ipc_stream(bytes(row[0])), table) for row in rows)

    def _in_session_zone(self, frame: pl.DataFrame, table: Any) -> pl.DataFrame:
        """Spark hands timestamps over in UTC."""
        zoned = [name for name, kind in frame.schema.items() if getattr(kind, "time_zone", None)]
        if not zoned:
            return frame
        allow_fixed_zones()
        kind = pl.Datetime("us", table.sparkSession.conf.get("spark.sql.session.timeZone"))
        return frame.with_columns(frame[name].to_physical().cast(kind) for name in zoned)


def _row_number(column: str, order: Sequence[str]) -> str:
    return f"row_number() OVER (PARTITION BY {column} ORDER BY {', '.join(order)})"


def find_engine(table: Any) -> Engine | None:
    """By the type's name: every table passes through here, and importing Narwhals to ask it takes 26 ms."""
    if isinstance(table, pl.LazyFrame):
        return Polars()
    if type(table).__name__ == "DuckDBPyRelation":
        return DuckDB()
    return Spark() if type(table).__module__.startswith("pyspark.sql") else None
