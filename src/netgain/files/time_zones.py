"""The offset from UTC at which each time was recorded.

Times are parsed into UTC, which orders them. Adding the offset gives local time, in which days and months are cut.
"""

import os
import re
from functools import cache

import polars as pl

_FIXED_ZONE = re.compile(r"(?:UTC|GMT)?([+-])([0-9]{1,2}):?([0-9]{2})?")
_WRITTEN_OFFSET = r"(?i):[0-9]{2}(?:\.[0-9]+)?(?: ?[ap]m)? ?(?:Z|UTC|GMT)?([+-][0-9]{2}(?::?[0-9]{2})?)\s*$"


def allow_fixed_zones() -> None:
    """Without this setting, Polars can't open a table in which any column has a zone such as +05:30."""
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")


def to_local(times: pl.Expr, zone: str) -> pl.Expr:
    """What the clock showed in the column's `zone`, which is a name or a fixed offset."""
    if (minutes := _parse_offset(zone)) is None:
        return times.dt.replace_time_zone(None)
    return times.dt.convert_time_zone("UTC").dt.replace_time_zone(None) + pl.duration(minutes=minutes)


def find_offsets(cells: pl.Series, utc: pl.Series) -> pl.Series | None:
    """Local time less UTC, from a column as it came and as it was parsed. None if they never differ."""
    if has_unknown_zone(cells.dtype):
        return None
    if isinstance(cells.dtype, pl.Datetime) and cells.dtype.time_zone:
        offsets = cells.to_frame("at").select(to_local(pl.col("at"), cells.dtype.time_zone)).to_series() - utc
    elif (text := _as_text(cells)) is not None and text.str.contains(r":[^+-]*[+-]").any():
        written = text.str.extract(_WRITTEN_OFFSET)
        minutes = {each: _parse_offset(each) for each in written.drop_nulls().unique()}
        found = written.replace_strict(minutes, default=0, return_dtype=pl.Int64)
        offsets = (found * 60_000_000).cast(pl.Duration("us"))
    else:
        return None
    return offsets if (offsets.to_physical() != 0).any() else None


def write_with_offset(local: pl.Series, utc: pl.Series) -> pl.Series:
    """ISO 8601 text, which can hold the offsets that no zone of Polars stands for."""
    minutes = (local - utc).dt.total_minutes()
    written = {
        m: f"{'-' if m < 0 else '+'}{abs(m) // 60:02}:{abs(m) % 60:02}" for m in minutes.drop_nulls().unique()
    }
    offsets = minutes.replace_strict(written, default=None, return_dtype=pl.String)
    return local.dt.to_string("%Y-%m-%dT%H:%M:%S%.f") + offsets


def has_fixed_zone(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.Datetime) and _parse_offset(dtype.time_zone or "") is not None


def has_unknown_zone(dtype: pl.DataType) -> bool:
    """Such as 'Eastern Standard Time'. Its times are taken in UTC."""
    zone = dtype.time_zone if isinstance(dtype, pl.Datetime) else None
    return zone is not None and not has_fixed_zone(dtype) and not _is_known(zone)


@cache
def _is_known(zone: str) -> bool:
    try:
        pl.select(to_local(pl.lit(0).cast(pl.Datetime("us", zone)), zone))
    except (pl.exceptions.PolarsError, RuntimeError):
        return False
    return True


def write_fixed_zone(times: pl.Series) -> pl.Series:
    """As text, since Polars can't format a time in such a zone."""
    utc = times.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    offsets = find_offsets(times, utc)
    return write_with_offset(utc if offsets is None else utc + offsets, utc)


def _as_text(cells: pl.Series) -> pl.Series | None:
    return cells.cast(pl.String) if cells.dtype in (pl.String, pl.Categorical, pl.Enum) else None


def _parse_offset(zone: str) -> int | None:
    """In minutes."""
    if not (match := _FIXED_ZONE.fullmatch(zone)):
        return None
    sign, hours, minutes = match.groups("0")
    return int(sign + hours) * 60 + int(sign + minutes)
