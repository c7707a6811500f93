"""Open a table that is in memory or lazy: Polars, pandas and Arrow frames, and plain Python rows."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from netgain.errors import InputError
from netgain.files.header_footer import deduplicate_names
from netgain.files.options import Source, Table
from netgain.files.to_polars import frame_from_rows, is_array_like, series_from_array

BATCH_CELLS = 4_000_000


def open_frame(data: Any) -> Source:
    if isinstance(data, pl.DataFrame):
        header = data.columns
        frame = data.rename({"": deduplicate_names(header)[header.index("")]}) if "" in header else data
        return _open_in_memory(header, lambda names: frame if names == header else frame[names], "polars")
    if isinstance(data, pl.LazyFrame):
        return open_lazy(data)
    if pandas := sys.modules.get("pandas"):
        if isinstance(data, pandas.DataFrame):
            return _open_pandas(data)
        if isinstance(data, pandas.Series):
            data = data.to_dict()
    if isinstance(data, Mapping):
        if data and all(is_array_like(value) for value in data.values()):
            return _open_columns(data)
        data = [data]
    if isinstance(data, list | tuple) and data and all(isinstance(row, Mapping) for row in data):
        return _open_rows(data)
    if hasattr(data, "__arrow_c_stream__"):
        return open_frame(pl.DataFrame(data))
    raise InputError(
        f"Can't read a table from this {type(data).__name__}. Pass a path; a pandas, Polars or Arrow frame; "
        "a dict of one row or of columns; or a list of one or more dicts."
    )


def open_lazy(query: pl.LazyFrame) -> Source:
    names = query.collect_schema().names()

    def parts(columns: list[str], bounded: bool) -> Iterator[Table]:
        chosen = query.select(pl.nth([names.index(name) for name in columns]))
        size = _batch_rows(names)
        batches = chosen.collect_batches(chunk_size=size) if bounded else iter([chosen.collect()])
        first = next(batches, None)
        yield Table(chosen.clear().collect() if first is None else first)
        yield from map(Table, batches)

    return Source(names, names, parts)


def _batch_rows(names: Sequence[str]) -> int:
    return max(1000, BATCH_CELLS // max(len(names), 16))


def _open_in_memory(
    header: list[str],
    take: Callable[[list[str]], pl.DataFrame],
    library: str = "",
    index: frozenset[str] = frozenset(),
) -> Source:
    def parts(columns: list[str], bounded: bool) -> Iterator[Table]:
        frame = take(columns)
        return map(Table, frame.iter_slices(_batch_rows(header)) if bounded and frame.height > 1 else [frame])

    return Source(header, deduplicate_names(header), parts, index=index, library=library)


def _open_rows(rows: Sequence[Mapping[Any, Any]]) -> Source:
    written = list(dict.fromkeys(key for row in rows for key in row))
    header = list(map(str, written))
    keys = dict(zip(deduplicate_names(header), written, strict=True))

    def take(columns: list[str]) -> pl.DataFrame:
        return frame_from_rows(columns, [[row.get(keys[name]) for name in columns] for row in rows])

    return _open_in_memory(header, take)


def _open_columns(data: Mapping[Any, Any]) -> Source:
    header = list(map(str, data))
    columns = dict(zip(deduplicate_names(header), data.values(), strict=True))
    if len(lengths := {len(values): name for name, values in columns.items()}) > 1:
        sizes = ", ".join(f"{name!r} has {length:,}" for length, name in lengths.items())
        raise InputError(f"The columns must have the same number of values, but {sizes}.")
    return _open_in_memory(
        header, lambda names: pl.DataFrame([series_from_array(n, columns[n]) for n in names])
    )


def _open_pandas(data: Any) -> Source:
    header = list(map(str, data.columns))
    levels = {str(name): name for name in data.index.names if name is not None and str(name) not in header}
    places = {name: place for place, name in enumerate(deduplicate_names(header))}

    def take(columns: list[str]) -> pl.DataFrame:
        # One row of 30 columns takes 0.05 ms in this way, and 0.4 ms column by column.
        if len(data) == 1 and levels.keys().isdisjoint(columns):
            row = data.to_numpy(dtype=object)[0]
            return frame_from_rows(columns, [[row[places[name]] for name in columns]])
        arrays = dict(zip(places, (values for _, values in data.items()), strict=True))
        arrays |= {name: data.index.get_level_values(levels[name]) for name in levels.keys() & columns}
        return pl.DataFrame([series_from_array(name, arrays[name]) for name in columns])

    return _open_in_memory([*header, *levels], take, "pandas", frozenset(levels))
