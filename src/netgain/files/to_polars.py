"""Convert Python, NumPy and pandas values to Polars columns."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

_SCALARS = {bool, int, float, str, date, type(None)}

_NEEDS_A_MARK = re.compile(r"[0-9],[0-9]|[0-9]\.[0-9]{3}(?![0-9])")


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
        timestamp = value.astimezone(UTC) if value.tzinfo else value
        return datetime.combine(timestamp.date(), timestamp.time())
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
        return pl.Series(name, values.array.__arrow_array__())
    if hasattr(dtype, "categories"):
        codes = pl.Series(values.array.codes).cast(pl.UInt32, strict=False)  # a blank has the code -1
        return series_from_array(name, values.array.categories).gather(codes)
    if getattr(dtype, "tz", None):
        return series_from_array(name, np.asarray(values.array.tz_convert(None)))
    if inner := getattr(dtype, "numpy_dtype", None):
        filled = pl.Series(name, values.to_numpy(inner, na_value=inner.type(0)))
        return filled.set(pl.Series(np.asarray(values.isna())), None)
    return series_from_values(name, values.tolist() if hasattr(values, "tolist") else list(values))
