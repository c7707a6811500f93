"""Tables that have types of their own: Polars, pandas and Arrow frames, and plain Python rows."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

from netgain.errors import InputError
from netgain.files.layout import distinct
from netgain.files.terms import Source, Table

BATCH_CELLS = 4_000_000
_SCALARS = {bool, int, float, str, date, type(None)}
_NEEDS_A_MARK = re.compile(r"[0-9],[0-9]|[0-9]\.[0-9]{3}(?![0-9])")


def open_frame(data: Any) -> Source:
    if isinstance(data, pl.DataFrame):
        header = data.columns
        frame = data.rename({"": distinct(header)[header.index("")]}) if "" in header else data
        return _in_memory(
            header, lambda columns: frame if columns == header else _chosen(frame, columns), "polars"
        )
    if isinstance(data, pl.LazyFrame):
        return open_lazy(data)
    if pandas := sys.modules.get("pandas"):
        if isinstance(data, pandas.DataFrame):
            return _open_pandas(data)
        if isinstance(data, pandas.Series):
            data = data.to_dict()
    if isinstance(data, Mapping):
        if data and all(_is_column(value) for value in data.values()):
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
        batches = (
            chosen.collect_batches(chunk_size=_batch_rows(names)) if bounded else iter([chosen.collect()])
        )
        first = next(batches, None)
        yield Table(chosen.clear().collect() if first is None else first)
        yield from map(Table, batches)

    return Source(names, names, parts)


def series_of(name: str, values: Sequence[Any]) -> pl.Series:
    """A column of Python values. One that mixes types becomes text, to be read like a file's."""
    if not set(map(type, values)) <= _SCALARS:
        values = [_scalar(value) for value in values]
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
    texts = [as_text(value) for value in values]
    if float in types and any(text and _NEEDS_A_MARK.search(text) for text in texts):
        # An exponent keeps a true number out of the question of what the text cells' marks mean.
        texts = [
            f"{text}e0" if isinstance(value, float) and text and "." in text and "e" not in text else text
            for value, text in zip(values, texts, strict=True)
        ]
    return pl.Series(name, texts, dtype=pl.String)


def as_text(value: Any) -> str | None:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return None if value is None else str(value)


def _scalar(value: Any) -> Any:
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
        moment = value.astimezone(UTC) if value.tzinfo else value
        return datetime.combine(moment.date(), moment.time())
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Decimal):
        return int(value) if value.is_finite() and value == value.to_integral_value() else float(value)
    return value if isinstance(value, time | bytes | Mapping) or _is_column(value) else str(value)


def _is_column(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes | Mapping)


def _chosen(frame: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
    """Without starting a query, which takes longer than a small job does."""
    return pl.DataFrame([frame.get_column(name) for name in columns])


def _batch_rows(names: Sequence[str]) -> int:
    return max(1000, BATCH_CELLS // max(len(names), 16))


def _in_memory(
    header: list[str],
    take: Callable[[list[str]], pl.DataFrame],
    library: str = "",
    index: frozenset[str] = frozenset(),
) -> Source:
    def parts(columns: list[str], bounded: bool) -> Iterator[Table]:
        frame = take(columns)
        return map(Table, frame.iter_slices(_batch_rows(header)) if bounded and frame.height > 1 else [frame])

    return Source(header, distinct(header), parts, index=index, library=library)


def _open_rows(rows: Sequence[Mapping[Any, Any]]) -> Source:
    written = list(dict.fromkeys(key for row in rows for key in row))
    header = list(map(str, written))
    keys = dict(zip(distinct(header), written, strict=True))

    def take(columns: list[str]) -> pl.DataFrame:
        return _frame_of(columns, [[row.get(keys[name]) for name in columns] for row in rows])

    return _in_memory(header, take)


def _frame_of(names: list[str], rows: list[list[Any]]) -> pl.DataFrame:
    if len(rows) == 1 and set(map(type, row := [_scalar(value) for value in rows[0]])) <= _SCALARS | {
        datetime
    }:
        return pl.from_dicts([dict(zip(names, row, strict=True))])  # one call, not one for each column
    return pl.DataFrame([series_of(*column) for column in zip(names, zip(*rows, strict=True), strict=True)])


def _open_columns(data: Mapping[Any, Any]) -> Source:
    header = list(map(str, data))
    columns = dict(zip(distinct(header), data.values(), strict=True))
    if len(lengths := {len(values): name for name, values in columns.items()}) > 1:
        sizes = ", ".join(f"{name!r} has {length:,}" for length, name in lengths.items())
        raise InputError(f"The columns must have the same number of values, but {sizes}.")
    return _in_memory(header, lambda names: pl.DataFrame([_column(n, columns[n]) for n in names]))


def _open_pandas(data: Any) -> Source:
    labels = list(data.columns)
    header = list(map(str, labels))
    levels = {str(name): name for name in data.index.names if name is not None and str(name) not in header}
    places = {name: place for place, name in enumerate(distinct(header))}

    def column(name: str) -> Any:
        if name in levels:
            return data.index.get_level_values(levels[name])
        is_named = labels[places[name]] == name and header.count(name) == 1  # which pandas finds more quickly
        return data[name] if is_named else data.iloc[:, places[name]]

    def take(columns: list[str]) -> pl.DataFrame:
        if len(data) == 1 and levels.keys().isdisjoint(columns):
            row = data.to_numpy(dtype=object)[0]
            return _frame_of(columns, [[row[places[name]] for name in columns]])
        return pl.DataFrame([_column(name, column(name)) for name in columns])

    return _in_memory([*header, *levels], take, "pandas", frozenset(levels))


def _column(name: str, values: Any) -> pl.Series:
    """A list, an array or a pandas column, converted without pyarrow unless that already holds it."""
    if isinstance(values, pl.Series):
        return values.alias(name)
    dtype = getattr(values, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "biufmM" and values.ndim == 1:
        plain = f"{dtype.kind}8[us]" if dtype.kind in "mM" else dtype.newbyteorder("=")
        return pl.Series(name, np.asarray(getattr(values, "values", values), plain))
    if getattr(dtype, "storage", None) == "pyarrow":
        return pl.Series(name, values.array.__arrow_array__())
    if hasattr(dtype, "categories"):
        codes = pl.Series(values.array.codes).cast(pl.UInt32, strict=False)  # a blank has the code -1
        return _column(name, values.array.categories).gather(codes)
    if getattr(dtype, "tz", None):
        return _column(name, np.asarray(values.array.tz_convert(None)))
    if inner := getattr(dtype, "numpy_dtype", None):
        filled = pl.Series(name, values.to_numpy(inner, na_value=inner.type(0)))
        return filled.set(pl.Series(np.asarray(values.isna())), None)
    return series_of(name, values.tolist() if hasattr(values, "tolist") else list(values))
