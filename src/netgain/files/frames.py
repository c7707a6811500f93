"""Open a table that is in memory or lazy, as Polars columns: Polars, pandas and Arrow frames, arrays and rows."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from netgain.errors import InputError
from netgain.files.header_footer import deduplicate_names
from netgain.files.options import Source, Table
from netgain.files.time_zones import allow_fixed_zones, write_with_offset

BATCH_CELLS = 4_000_000
_SCALARS = {bool, int, float, str, date, type(None)}
_LACKED_BY_POLARS = re.compile(r"list_view<|decimal256\(|run_end_encoded<|_union<|month_day_nano_interval")
_NEEDS_A_MARK = re.compile(r"[0-9],[0-9]|[0-9]\.[0-9]{3}(?![0-9])")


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
        allow_fixed_zones()
        return _open_arrow(data) if hasattr(data, "rename_columns") else open_frame(pl.DataFrame(data))
    raise InputError(
        f"Can't read a table from this {type(data).__name__}. Pass a path; a pandas, Polars or Arrow frame; "
        "a dict of one row or of columns; or a list of one or more dicts."
    )


def open_lazy(query: pl.LazyFrame) -> Source:
    names = query.collect_schema().names()

    def parts(columns: list[str], bounded: bool) -> Iterator[Table]:
        chosen = query.select(pl.nth([names.index(name) for name in columns]))
        size = count_batch_rows(names)
        batches = chosen.collect_batches(chunk_size=size) if bounded else iter([chosen.collect()])
        first = next(batches, None)
        yield Table(chosen.clear().collect() if first is None else first)
        yield from map(Table, batches)

    return Source(names, names, parts)


def count_batch_rows(names: Sequence[str]) -> int:
    return max(1000, BATCH_CELLS // max(len(names), 16))


def _open_in_memory(
    header: list[str],
    take: Callable[[list[str]], pl.DataFrame],
    library: str = "",
    index: frozenset[str] = frozenset(),
) -> Source:
    def parts(columns: list[str], bounded: bool) -> Iterator[Table]:
        frame = take(columns)
        return map(
            Table, frame.iter_slices(count_batch_rows(header)) if bounded and frame.height > 1 else [frame]
        )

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


def _open_arrow(data: Any) -> Source:
    """Just the columns that are asked for are converted, since Polars lacks some of Arrow's types."""
    header = list(data.column_names)
    places = {name: place for place, name in enumerate(deduplicate_names(header))}

    def take(columns: list[str]) -> pl.DataFrame:
        return frame_from_arrow(data.select([places[name] for name in columns]).rename_columns(columns))

    return _open_in_memory(header, take, "polars")


def frame_from_arrow(table: Any) -> pl.DataFrame:
    if not any(_LACKED_BY_POLARS.search(str(kind)) for kind in table.schema.types):
        return pl.DataFrame(table)
    return pl.DataFrame(list(map(_series_from_arrow, table.column_names, table.columns)))


def _series_from_arrow(name: str, values: Any) -> pl.Series:
    """A type that Polars lacks becomes text, or Python objects if it is nested."""
    if not _LACKED_BY_POLARS.search(kind := str(values.type)):
        return pl.Series(name, values)
    if "list" in kind or kind.startswith(("struct", "map")):
        return pl.Series(name, values.to_pylist(), pl.Object)
    return pl.Series(name, [to_text(value) for value in values.to_pylist()], pl.String)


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

    source = _open_in_memory([*header, *levels], take, "pandas", frozenset(levels))
    return replace(source, dtypes=cache(lambda: dict(zip(places, data.dtypes, strict=True))))


def series_from_values(name: str, values: Sequence[Any]) -> pl.Series:
    """A column of Python values. One that mixes types becomes text, to be read like a file's."""
    if not set(map(type, values)) <= _SCALARS:
        values = [_to_python(value) for value in values]
    types = set(map(type, values)) - {type(None)}
    if float in types and len(types) > 1:  # NaN stands for a blank among values of any type
        values = [None if isinstance(value, float) and value != value else value for value in values]
        types = set(map(type, values)) - {type(None)}
    if types - _SCALARS - {datetime, time, timedelta}:
        return pl.Series(name, values, dtype=pl.Object)
    if types == {date, datetime}:
        return pl.Series(name, values, dtype=pl.Datetime("us"), strict=False)
    largest = max((abs(value) for value in values if type(value) is int), default=0) if int in types else 0
    if types == {int, float} and largest < 2**53:
        return pl.Series(name, values, dtype=pl.Float64)
    if len(types) <= 1 and largest < 2**63:
        return pl.Series(name, values)
    texts = [to_text(value) for value in values]
    if float in types and any(text and _NEEDS_A_MARK.search(text) for text in texts):
        # An exponent keeps a true number out of the question of what the text cells' marks mean.
        texts = [
            f"{text}e0" if isinstance(value, float) and text and "." in text and "e" not in text else text
            for value, text in zip(values, texts, strict=True)
        ]
    return pl.Series(name, texts, dtype=pl.String)


def to_text(value: Any) -> str | None:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return None if value is None else str(value)


def _to_python(value: Any) -> Any:
    """A NumPy, pandas or decimal value as the plain Python value that it stands for."""
    if type(value) in _SCALARS:
        return value
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, np.datetime64):
        return value.astype("datetime64[us]").item()
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, datetime):
        # Only text can hold an offset for each value.
        return value.isoformat() if value.utcoffset() else datetime.combine(value.date(), value.time())
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Decimal):
        return int(value) if value.is_finite() and value == value.to_integral_value() else float(value)
    return value if isinstance(value, time | bytes | Mapping) or is_array_like(value) else str(value)


def is_array_like(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes | Mapping)


def frame_from_rows(names: list[str], rows: list[list[Any]]) -> pl.DataFrame:
    if len(rows) == 1:
        row = [_to_python(value) for value in rows[0]]
        if set(map(type, row)) <= _SCALARS | {datetime}:
            return pl.from_dicts([dict(zip(names, row, strict=True))])  # 6 times as fast as by columns
    columns = zip(*rows, strict=True)
    return pl.DataFrame([series_from_values(name, cells) for name, cells in zip(names, columns, strict=True)])


def series_from_array(name: str, values: Any) -> pl.Series:
    """A list, an array or a pandas column. `pl.from_pandas` would need pyarrow, which is no dependency.

    Each dtype with a branch converts in under 1 ms for 200,000 rows, and in 14 to 430 ms as a list.
    """
    if isinstance(values, pl.Series):
        return values.alias(name)
    dtype = getattr(values, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "biufmM" and values.ndim == 1:
        plain = f"{dtype.kind}8[us]" if dtype.kind in "mM" else dtype.newbyteorder("=")
        return pl.Series(name, np.asarray(getattr(values, "values", values), plain))
    if getattr(dtype, "storage", None) == "pyarrow":
        allow_fixed_zones()
        return _series_from_arrow(name, values.array.__arrow_array__())
    if hasattr(dtype, "categories"):
        codes = pl.Series(values.array.codes).cast(pl.UInt32, strict=False)  # a blank has the code -1
        return series_from_array(name, values.array.categories).gather(codes)
    if zone := getattr(dtype, "tz", None):
        utc = series_from_array(name, np.asarray(values.array.tz_convert(None)))
        if key := getattr(zone, "key", None) or getattr(zone, "zone", None):  # of zoneinfo, or of pytz
            return utc.dt.replace_time_zone("UTC").dt.convert_time_zone(key)
        local = series_from_array(name, np.asarray(values.array.tz_localize(None)))
        return utc if local.equals(utc) else write_with_offset(local, utc)
    if inner := getattr(dtype, "numpy_dtype", None):
        filled = pl.Series(name, values.to_numpy(inner, na_value=inner.type(0)))
        return filled.set(pl.Series(np.asarray(values.isna())), None)
    return series_from_values(name, values.tolist() if hasattr(values, "tolist") else list(values))
