"""Bring the many types of a frame down to a few: numbers, booleans, text, dates and naive datetimes."""

import polars as pl

from netgain.files.type_inference import NUMERIC, TEMPORAL, Role

_FLOATS = (pl.Float64, pl.Float32)
_INTEGERS = (pl.Int64, pl.Int32, pl.Int16, pl.Int8, pl.UInt64, pl.UInt32, pl.UInt16, pl.UInt8)
_NON_SCALAR = (pl.List, pl.Array, pl.Struct, pl.Binary, pl.Object)


def normalize_dtype(cells: pl.Series, role: Role) -> pl.Series | None:
    """The column in a type that suits its role, or as text to be read, or None if it holds no plain values.

    A column that needs no change comes back as the same object.
    """
    dtype = cells.dtype
    kind = type(dtype)
    if kind is pl.String:
        return cells
    if kind in _FLOATS or kind in _INTEGERS:
        if role is Role.LENIENT_TIMESTAMP:
            return cells.fill_nan(None).cast(pl.String)
        # A sum is the quickest way to learn of a NaN. A column that must hold numbers is checked where it is used.
        total = cells.sum() if kind in _FLOATS and role is not Role.NUMBER else 0
        return cells if total == total else cells.fill_nan(None)
    if kind is pl.Boolean and role not in TEMPORAL:
        return cells.cast(pl.Int64) if role in NUMERIC else cells
    if kind is pl.Date and role not in NUMERIC:
        return cells
    if isinstance(dtype, pl.Datetime) and role not in NUMERIC:
        return cells.dt.convert_time_zone("UTC").dt.replace_time_zone(None) if dtype.time_zone else cells
    if kind is pl.Duration:
        return normalize_dtype(cells.dt.total_seconds(fractional=True), role)
    if kind is pl.Float16 or (isinstance(dtype, pl.Decimal) and dtype.scale):
        return normalize_dtype(cells.cast(pl.String).cast(pl.Float64), role)
    if kind in _NON_SCALAR or dtype.is_nested():
        return None
    return cells.cast(pl.String)
