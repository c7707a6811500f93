"""Parse dates and times as people write them. A cell's shape gives the format that reads it."""

import re
from contextlib import suppress
from datetime import date
from functools import lru_cache

import polars as pl

from netgain.files import column_profile
from netgain.files.column_profile import AMBIGUOUS, LIKELY, PARSED, Matches, ParsedColumn, count_parsed
from netgain.files.options import DAY_FIRST, MONTH_FIRST

ORDERS = (DAY_FIRST, MONTH_FIRST)
HAS_TIME = "has time"
ISO = re.compile(r"\s*[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}:.*)?\s*")

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_MONTH = (
    r"(?P<b>jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
)
_DAY = r"(?P<d>99?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?:(?P<Y>9999)|(?P<y>99))"
_TIME = (
    r"(?:(?:T|,? +| at )(?P<H>99?):(?P<M>99)(?::(?P<S>99)(?P<f>\.9+)?)?(?: ?(?P<p>[ap]m))?"
    r"(?: ?(?:Z|UTC|GMT)?(?P<z>[+-]99(?::?99)?)?))?"
)
_LAYOUTS = [
    re.compile(layout, re.IGNORECASE | re.ASCII)
    for layout in (
        rf"(?P<Y>9999)(?:[-/年]|\. ?)(?P<m>99?)(?:[-/月]|\. ?)(?P<d>99?)[日.]?{_TIME}",
        rf"{_WEEKDAY}(?!9\.99?\.99$|99\.9\.99$)"  # 1.2.10 is a version
        rf"(?P<one>99?)(?:[-/]|\. ?)(?P<two>99?)(?:[-/]|\. ?){_YEAR}{_TIME}",
        rf"{_WEEKDAY}{_DAY}[-/ ]?{_MONTH},?[-/ ]?{_YEAR}{_TIME}",
        rf"{_WEEKDAY}{_MONTH}[-/ ]{_DAY},?[-/ ]{_YEAR}{_TIME}",
        rf"(?P<Y>9999)[-/ ]{_MONTH}[-/ ]{_DAY}{_TIME}",
        r"(?P<Y>9999)[-/](?P<m>99)",
        r"(?P<m>99?)/(?P<Y>9999)",
        rf"{_MONTH}[- ](?P<Y>9999)",
    )
]
_DATETIME = pl.Datetime("us")


@lru_cache(maxsize=1024)
def infer_strptime_formats(shape: str) -> tuple[str, ...]:
    """The format for cells of this shape; two, day first and month first, if it has both; or none."""
    match = next((match for layout in _LAYOUTS if (match := layout.fullmatch(shape))), None)
    if not match:
        return ()
    fields = [name for name, text in match.groupdict().items() if text]
    special = {"f": "%.f", "z": "%#z", "H": "%I" if "p" in fields else "%H", "one": "{0}", "two": "{1}"}
    for name in sorted(fields, key=match.start, reverse=True):
        shape = shape[: match.start(name)] + special.get(name, f"%{name}") + shape[match.end(name) :]
    return (shape.format("%d", "%m"), shape.format("%m", "%d")) if "one" in fields else (shape,)


def is_date(cell: str) -> bool:
    return len(cell) < 80 and bool(infer_strptime_formats(_mask_digits(cell)))


def parse_dates(text: pl.Series) -> ParsedColumn:
    """Read a column as dates, day first and, where that differs, month first. Offsets become UTC."""
    if len(text) == 1 and ISO.fullmatch(text[0]) and len(text[0]) == len("2025-04-30"):
        with suppress(ValueError):  # Polars would take a fifth of the time of deciding this row
            return ParsedColumn(pl.Series(text.name, [date.fromisoformat(text[0])]), {PARSED: Matches(1)})
    first = text.drop_nulls()[0]  # ISO dates of one length are parsed 4 times as fast directly
    if ISO.fullmatch(first) and is_date(first) and (text.str.len_bytes() == len(first)).all():
        pattern, timed = infer_strptime_formats(_mask_digits(first))[0], ":" in first
        values = _strptime(text, pattern) if timed else text.str.to_date(pattern, strict=False)
        if values.null_count() == text.null_count():
            has_time = {HAS_TIME: Matches(1)} if timed else {}
            return ParsedColumn(values, count_parsed(text, values) | has_time)

    text = column_profile.strip_whitespace(text)
    distinct = text.drop_nulls().unique()
    read = [pl.DataFrame(schema={"text": pl.String, DAY_FIRST: _DATETIME, MONTH_FIRST: _DATETIME})]
    for (shape,), group in pl.DataFrame(
        {"text": distinct, "shape": column_profile.mask_digits(distinct)}
    ).group_by("shape"):
        if is_date(shape):
            cells = group["text"]
            readings = [_strptime(cells, pattern) for pattern in infer_strptime_formats(shape)]
            read.append(pl.DataFrame({"text": cells, DAY_FIRST: readings[0], MONTH_FIRST: readings[-1]}))
    table = text.to_frame("text").join(pl.concat(read), on="text", how="left", maintain_order="left")
    by_day, by_month = table[DAY_FIRST], table[MONTH_FIRST]
    values = by_day.fill_null(by_month)
    masks = {
        DAY_FIRST: by_day.is_not_null() & by_month.is_null(),
        MONTH_FIRST: by_month.is_not_null() & by_day.is_null(),
        AMBIGUOUS: by_day != by_month,
        LIKELY + DAY_FIRST: (by_day != by_month) & text.str.contains(r"^[0-9]+\."),
        HAS_TIME: values.is_not_null() & text.str.contains(":", literal=True),
    }
    profile = column_profile.find_matches(text, masks) | count_parsed(text, values)
    return ParsedColumn(values, profile, {MONTH_FIRST: by_month.fill_null(by_day)})


def find_endless(times: pl.Series) -> pl.Series:
    """Where a date or time is over 10,000 years from 1970, as those are that databases store for 'infinity'."""
    unit = getattr(times.dtype, "time_unit", "d")
    most = 3_650_000 * {"d": 1, "ms": 864e5, "us": 864e8, "ns": 864e11}[unit]
    ticks = times.to_physical().to_numpy()
    return pl.Series((ticks > most) | (ticks < -most))


def _mask_digits(cell: str) -> str:
    return re.sub("[0-9]", "9", cell)


def _strptime(text: pl.Series, pattern: str) -> pl.Series:
    if "%d" not in pattern:  # a month stands for its first day
        text, pattern = text + " 1", pattern + " %d"
    values = text.str.to_datetime(pattern, time_unit="us", strict=False)
    return values.dt.replace_time_zone(None) if "%#z" in pattern else values
