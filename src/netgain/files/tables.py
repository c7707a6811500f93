"""Read a table from a file or a frame."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from netgain.errors import InputError, find, suggest
from netgain.files.terms import Needs, Note, Reading, Table

__all__ = ["Needs", "Note", "Reading", "Table", "column_names", "read_batches", "read_table"]


def _frame(source: Any) -> pl.DataFrame:
    if isinstance(source, str | Path):
        if str(source).endswith(".parquet"):
            return pl.read_parquet(source)
        return pl.read_csv(source, infer_schema_length=None)
    return source if isinstance(source, pl.DataFrame) else pl.DataFrame(source)


def column_names(source: Any, reading: Reading = Reading()) -> list[str]:
    return _frame(source).columns


def read_table(source: Any, needs: Needs = Needs(), reading: Reading = Reading()) -> Table:
    frame = _frame(source)
    wanted = needs.numbers | needs.moments | needs.labels | needs.lenient_numbers | needs.lenient_moments
    for name in wanted | needs.present:
        if (found := find(name, frame.columns)) is None:
            raise InputError(f"The table has no column {name!r}. {suggest(name, frame.columns)}")
        frame = frame.rename({found: name})
    frame = frame.drop(needs.present - wanted)
    return Table(frame if needs.others else frame.select(c for c in frame.columns if c in wanted))


def read_batches(
    source: Any, needs: Needs = Needs(), reading: Reading = Reading()
) -> Iterator[tuple[pl.DataFrame, Table]]:
    yield _frame(source), read_table(source, needs, reading)
