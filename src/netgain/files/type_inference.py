"""Infer the type and format of a column, from what it is needed for and what it holds.

Text is parsed. The many types of a frame are brought down to numbers, booleans, text, dates and naive datetimes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from itertools import filterfalse, islice

import polars as pl

from netgain.errors import Check, InputError
from netgain.files import amounts, dates
from netgain.files.column_profile import (
    AMBIGUOUS,
    INVALID,
    LIKELY,
    MAX_CODES,
    PARSED,
    PLACEHOLDER,
    SAMPLE,
    UNPARSED,
    VARIED,
    WORDY,
    Matches,
    ParsedColumn,
    Profile,
    are_words_for_blank,
    count_parsed,
    strip_whitespace,
)
from netgain.files.options import Reading

MAX_INVALID_SHARE = 0.05  # a feature with more cells that are neither values nor placeholders is text
_TRUTH = {"true": True, "false": False}

Conventions = Callable[[], set[str]]  # the decimal marks and date orders that a table shows, found on demand
DType = pl.DataType | type[pl.DataType]
_FLOATS = (pl.Float64, pl.Float32)
_INTEGERS = (pl.Int64, pl.Int32, pl.Int16, pl.Int8, pl.UInt64, pl.UInt32, pl.UInt16, pl.UInt8)
_NON_SCALAR = (pl.List, pl.Array, pl.Struct, pl.Binary, pl.Object)


class Role(Enum):
    """What a column is needed for. Of several roles, the first here counts."""

    NUMBER = auto()
    TIMESTAMP = auto()
    LENIENT_NUMBER = auto()
    LENIENT_TIMESTAMP = auto()
    TEXT = auto()
    LABEL = auto()
    FEATURE = auto()
    TEXT_FEATURE = auto()  # text in a source with types of its own, which is at most an ISO date
    VERBATIM = auto()


NUMERIC = (Role.NUMBER, Role.LENIENT_NUMBER)
TEMPORAL = (Role.TIMESTAMP, Role.LENIENT_TIMESTAMP)


class ValueType(Enum):
    NUMBER = "a number"
    DATE = "a date"
    BOOLEAN = "true or false"


_TYPES = {
    Role.NUMBER: (ValueType.NUMBER, ValueType.BOOLEAN),
    Role.TIMESTAMP: (ValueType.DATE, ValueType.NUMBER),
    Role.LENIENT_NUMBER: (ValueType.NUMBER, ValueType.BOOLEAN),
    Role.LENIENT_TIMESTAMP: (ValueType.DATE,),
    Role.LABEL: (ValueType.NUMBER, ValueType.BOOLEAN),
    Role.FEATURE: (ValueType.NUMBER, ValueType.DATE, ValueType.BOOLEAN),
    Role.TEXT_FEATURE: (ValueType.DATE,),
}
_INFINITY = ("inf", "infinity")
_LOOKS_LIKE: dict[ValueType, Callable[[str], bool]] = {
    ValueType.NUMBER: lambda cell: amounts.is_amount(cell) or cell.lower().lstrip("+-") in _INFINITY,
    ValueType.DATE: dates.is_date,
    ValueType.BOOLEAN: lambda cell: cell.lower() in _TRUTH,
}
_CONVENTIONS = {ValueType.NUMBER: amounts.MARKS, ValueType.DATE: dates.ORDERS, ValueType.BOOLEAN: ()}


@dataclass(frozen=True)
class ColumnFormat:
    """How a column of text is converted. The convention is a decimal mark or a date order."""

    kind: ValueType | None = None  # None leaves it as text
    dtype: DType = pl.String
    convention: str | None = None
    notes: tuple[Check, ...] = ()


def _first_cells(text: pl.Series) -> list[str]:
    cells = (cell.strip() for cell in text.head(SAMPLE).to_list() if cell)
    return [cell for cell in cells if not PLACEHOLDER.match(cell)]


def guess_types(text: pl.Series, role: Role) -> tuple[ValueType, ...]:
    """The kinds of value that are worth trying on a whole column, going by its first cells."""
    cells = _first_cells(text)
    if role is Role.TEXT_FEATURE:
        return _TYPES[role] if all(map(dates.ISO.fullmatch, cells)) else ()
    kinds = tuple(kind for kind in _TYPES[role] if 2 * sum(map(_LOOKS_LIKE[kind], cells)) >= len(cells))
    if not kinds and role is Role.FEATURE and _has_words_for_blank(text):
        return (ValueType.NUMBER,)
    return kinds or (_TYPES[role][:1] if role in NUMERIC + TEMPORAL else ())


def _has_words_for_blank(text: pl.Series) -> bool:
    """Whether the first distinct cells are varied numbers, but for a word or two that may fill most rows."""
    cells = strip_whitespace(text.head(100 * SAMPLE).unique(maintain_order=True).head(SAMPLE)).drop_nulls()
    if len(cells) <= MAX_CODES:
        return False
    words = list(islice(filterfalse(amounts.is_amount, cells), MAX_CODES))
    return bool(words) and are_words_for_blank(words)


def holds_amounts(text: pl.Series) -> bool:
    """Whether a frame's text is amounts that its own reader gave up on, and not codes such as 0042 or 1.1."""
    if _has_words_for_blank(text):
        return True
    cells = set(_first_cells(text))
    ways = [way for cell in cells if (way := amounts.detect_format(cell))]
    is_varied = len(ways) > MAX_CODES and any(any(way.places.values()) for way in ways)
    return len(ways) >= (1 - MAX_INVALID_SHARE) * len(cells) and (is_varied or any(way.unit for way in ways))


def parse(text: pl.Series, kind: ValueType, role: Role, reading: Reading) -> ParsedColumn:
    if text.null_count() == len(text):
        return ParsedColumn(text, {PARSED: Matches(0)})
    if kind is ValueType.DATE:
        return dates.parse_dates(text)
    if kind is ValueType.BOOLEAN:
        text = strip_whitespace(text)
        values = text.str.to_lowercase().replace_strict(_TRUTH, default=None, return_dtype=pl.Boolean)
        return ParsedColumn(values, count_parsed(text, values))
    parsed = amounts.parse_amounts(text, reading.decimal)
    if role is Role.LABEL or (role is Role.FEATURE and not _has_fractions(parsed.profile)):
        stripped = text if parsed.values.dtype == pl.Int64 else strip_whitespace(text)
        parsed.profile.update(amounts.find_leading_zeros(stripped))
    return parsed


def detect_conventions(head: pl.DataFrame) -> set[str]:
    """The decimal marks and date orders that the first rows of a table leave no doubt about."""
    shown: set[str] = set()
    for text in head.select(pl.col(pl.String)):
        for kind in guess_types(text, Role.FEATURE):
            profile = parse(text, kind, Role.NUMBER, Reading()).profile
            if INVALID not in profile:
                shown |= profile.keys() & _CONVENTIONS[kind]
    return shown


def infer_format(
    name: str, role: Role, tried: dict[ValueType, Profile], reading: Reading, conventions: Conventions
) -> ColumnFormat:
    """The format under which most cells parse. `conventions` gives those that the rest of the table shows."""
    kind = max(tried, key=lambda kind: tried[kind][PARSED].count, default=None)
    if kind is None or _is_text(role, profile := tried[kind]):
        return ColumnFormat()
    if UNPARSED in profile and role in (Role.NUMBER, Role.TIMESTAMP):
        example = "1234.5" if kind is not ValueType.DATE else "2025-04-30"
        garbled = "" if profile[UNPARSED].example.isascii() else " If that looks garbled, pass --encoding."
        raise InputError(
            f"Column {name!r} must hold {kind.value} in each row, but has {profile[UNPARSED]}. "
            f"Write each like {example}, or remove those rows.{garbled}"
        )
    _check_not_swapped(name, role, profile)
    try:
        _check_units(name, profile)
        convention, notes = _choose_convention(name, kind, profile, reading, conventions)
    except InputError:
        if role is Role.LABEL:
            return ColumnFormat()
        raise
    if UNPARSED in profile:
        message = f"Column {name!r} has {profile[UNPARSED]}: not {kind.value}, so read as missing."
        notes += (Check("unreadable-cells", message),)
    return ColumnFormat(kind, _choose_dtype(kind, role, profile, convention), convention, notes)


def convert(text: pl.Series, form: ColumnFormat, parsed: ParsedColumn | None) -> pl.Series:
    if parsed is None:
        return strip_whitespace(text)
    if not parsed.profile[PARSED].count:
        return pl.Series(text.name, dtype=form.dtype).clear(len(text))
    values = parsed.alternatives.get(form.convention or "", parsed.values)
    if form.dtype == pl.Int64 and values.dtype == pl.Float64:  # long integers must not pass through a float
        rounded = values.cast(pl.Int64, strict=False)
        return strip_whitespace(text).cast(pl.Int64, strict=False).fill_null(rounded)
    return values.cast(form.dtype)


def _has_fractions(profile: Profile) -> bool:
    return all(amounts.INEXACT + mark in profile for mark in amounts.MARKS)


def _is_text(role: Role, profile: Profile) -> bool:
    if role in NUMERIC + TEMPORAL:
        return False
    inexact = _has_fractions(profile)
    if not profile[PARSED].count or (amounts.LONG in profile and inexact):
        return True
    if role is Role.FEATURE:
        invalid = profile[INVALID].count if INVALID in profile else 0
        too_many_invalid = invalid > MAX_INVALID_SHARE * (invalid + profile[PARSED].count)
        are_blanks = VARIED in profile and WORDY not in profile
        return (too_many_invalid and not are_blanks) or (amounts.LEADING_ZERO in profile and not inexact)
    return bool(profile.keys() & {UNPARSED, amounts.LEADING_ZERO, amounts.DECORATED})


def _choose_dtype(kind: ValueType, role: Role, profile: Profile, mark: str | None) -> DType:
    if kind is ValueType.DATE:
        return pl.Datetime("us") if dates.HAS_TIME in profile else pl.Date
    if kind is ValueType.BOOLEAN:
        return pl.Int64 if role in NUMERIC else pl.Boolean
    return pl.Float64 if amounts.INEXACT + (mark or ".") in profile else pl.Int64


def _check_not_swapped(name: str, role: Role, profile: Profile) -> None:
    """Refuse numbers where a model learned dates, and the reverse. All of them would be taken for blanks."""
    if profile[PARSED].count or INVALID not in profile:
        return
    cells = profile[INVALID]
    if role is Role.LENIENT_TIMESTAMP and amounts.is_amount(cells.example):
        held, remedy = "dates", "Write each like 2025-04-30: in a spreadsheet, format the column as dates."
    elif role is Role.LENIENT_NUMBER and dates.is_date(cells.example):
        held, remedy = "numbers", "Write these dates as they were written then, or fit the policy again."
    else:
        return
    raise InputError(f"Column {name!r} held {held} in training, but has {cells}. {remedy}")


def _check_units(name: str, profile: Profile) -> None:
    units = [cells for flag, cells in profile.items() if flag.startswith(amounts.UNIT)]
    if amounts.UNIT + "%" in profile and amounts.UNITLESS in profile:
        units.append(profile[amounts.UNITLESS])
    if len(units) > 1:
        first, second = sorted(units, key=lambda cells: cells.rows)[:2]
        raise InputError(
            f"Column {name!r} mixes currencies or units: {first.example!r} in row {first.rows[0] + 1} and "
            f"{second.example!r} in row {second.rows[0] + 1}. Convert them to one, or list the column under "
            "`ignore` in the case's [columns] if nothing needs it."
        )


def _choose_convention(
    name: str, kind: ValueType, profile: Profile, reading: Reading, conventions: Conventions
) -> tuple[str | None, tuple[Check, ...]]:
    """The decimal mark or date order for cells that fit both, and a note if the column doesn't prove it."""
    both = _CONVENTIONS[kind]
    option, given = ("--dates", reading.dates) if kind is ValueType.DATE else ("--decimal", reading.decimal)
    remedy = "Pass " + " or ".join(f"{option} {way if kind is ValueType.DATE else repr(way)}" for way in both)
    shown = [way for way in both if way in profile]
    if len(shown) == 2 and not given:
        first, second = (f"{profile[way].example!r} in row {profile[way].rows[0] + 1}" for way in shown)
        raise InputError(
            f"Column {name!r} is written in two ways: {first} and {second}. {remedy} to say which is usual."
        )
    if AMBIGUOUS not in profile:
        return None, ()
    unclear = profile[AMBIGUOUS]
    if given and shown and given not in shown:
        raise InputError(
            f"Column {name!r} has {profile[shown[0]].example!r}, which contradicts {option} {given!r}, and "
            f"{unclear}, which can be read in two ways. Drop the option, or write the column in one way."
        )
    if given or shown:
        return given or shown[0], ()

    hints = {way for way in both if LIKELY + way in profile} or conventions() & set(both)
    # Whatever writes 950 and 12.500 in one column is grouping thousands, whichever mark other columns use.
    grouped = amounts.DIGITS_ONLY in profile and amounts.TRAILING_ZERO in profile
    is_money = any(flag.startswith(amounts.UNIT) and not flag.endswith("%") for flag in profile)
    # Nor does money have three decimals.
    if len(hints) != 1 or ((grouped or is_money) and min(hints) in unclear.example):
        raise InputError(f"Column {name!r} has {unclear}, which can be read in two ways. {remedy}.")
    (way,) = hints
    message = f"Column {name!r} has {unclear}, read as with {option} {way!r}, which the file suggests."
    return way, (Check("assumed-reading", message),)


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
    if kind in (pl.Date, pl.Datetime) and role is not Role.TIMESTAMP:
        cells = cells.set(endless, None) if (endless := dates.find_endless(cells)).any() else cells
    if kind is pl.Date and role not in NUMERIC:
        return cells
    if isinstance(dtype, pl.Datetime) and role not in NUMERIC:
        return cells.dt.convert_time_zone("UTC").dt.replace_time_zone(None) if dtype.time_zone else cells
    if isinstance(dtype, pl.BaseExtension):
        return normalize_dtype(cells.ext.storage(), role)
    if kind is pl.Duration:
        return normalize_dtype(cells.dt.total_seconds(fractional=True), role)
    if kind is pl.Float16 or (isinstance(dtype, pl.Decimal) and dtype.scale):
        return normalize_dtype(cells.cast(pl.String).cast(pl.Float64), role)
    if kind in _NON_SCALAR or dtype.is_nested():
        return None
    return cells.cast(pl.String)
