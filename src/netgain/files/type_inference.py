"""Decide how a whole column of text is read, from what it is needed for and what it holds."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

import polars as pl

from netgain.errors import Check, InputError
from netgain.files import amounts, dates
from netgain.files.cell_traits import (
    EITHER,
    LIKELY,
    PLACEHOLDER,
    READ,
    SAMPLE,
    STRANGE,
    UNREAD,
    Found,
    Parsed,
    Traits,
    coverage,
    stripped,
)
from netgain.files.options import Reading

STRANGE_SHARE = 0.05  # a feature with more cells that are neither values nor placeholders is text
MOST_CODES = 20  # with more values than this among its first cells, numbers with decimals are no codes
_TRUTH = {"true": True, "false": False}


class Role(Enum):
    """What a column is needed for. Of several roles, the first here counts."""

    NUMBER = auto()
    MOMENT = auto()
    LENIENT_NUMBER = auto()
    LENIENT_MOMENT = auto()
    LABEL = auto()
    FEATURE = auto()
    TEXT_FEATURE = auto()  # text in a source with types of its own, which is at most an ISO date


NUMERIC = (Role.NUMBER, Role.LENIENT_NUMBER)
TEMPORAL = (Role.MOMENT, Role.LENIENT_MOMENT)


class Kind(Enum):
    NUMBER = "a number"
    DATE = "a date"
    BOOLEAN = "true or false"


_KINDS = {
    Role.NUMBER: (Kind.NUMBER, Kind.BOOLEAN),
    Role.MOMENT: (Kind.DATE, Kind.NUMBER),
    Role.LENIENT_NUMBER: (Kind.NUMBER, Kind.BOOLEAN),
    Role.LENIENT_MOMENT: (Kind.DATE,),
    Role.LABEL: (Kind.NUMBER, Kind.BOOLEAN),
    Role.FEATURE: (Kind.NUMBER, Kind.DATE, Kind.BOOLEAN),
    Role.TEXT_FEATURE: (Kind.DATE,),
}
_LOOKS: dict[Kind, Callable[[str], bool]] = {
    Kind.NUMBER: lambda cell: amounts.is_amount(cell) or cell.lower().lstrip("+-") in ("inf", "infinity"),
    Kind.DATE: dates.is_date,
    Kind.BOOLEAN: lambda cell: cell.lower() in _TRUTH,
}
_CONVENTIONS = {Kind.NUMBER: amounts.MARKS, Kind.DATE: dates.ORDERS, Kind.BOOLEAN: ()}


@dataclass(frozen=True)
class Form:
    """The reading of a column. Without a kind it is text."""

    kind: Kind | None = None
    dtype: pl.DataType | type[pl.DataType] = pl.String
    convention: str | None = None
    notes: tuple[Check, ...] = ()


def _first_cells(text: pl.Series) -> list[str]:
    cells = (cell.strip() for cell in text.head(SAMPLE).to_list() if cell)
    return [cell for cell in cells if not PLACEHOLDER.match(cell)]


def likely_kinds(text: pl.Series, role: Role) -> tuple[Kind, ...]:
    """The kinds of value that are worth trying on a whole column, going by its first cells."""
    cells = _first_cells(text)
    if role is Role.TEXT_FEATURE:
        return _KINDS[role] if all(map(dates.ISO.fullmatch, cells)) else ()
    kinds = tuple(kind for kind in _KINDS[role] if 2 * sum(map(_LOOKS[kind], cells)) >= len(cells))
    return kinds or (_KINDS[role][:1] if role in NUMERIC + TEMPORAL else ())


def holds_amounts(text: pl.Series) -> bool:
    """Whether a frame's text is amounts that its own reader gave up on, and not codes such as 0042 or 1.1."""
    cells = set(_first_cells(text))
    ways = [way for cell in cells if (way := amounts.spelling(cell))]
    is_varied = len(ways) > MOST_CODES and any(any(way.places.values()) for way in ways)
    return len(ways) >= (1 - STRANGE_SHARE) * len(cells) and (is_varied or any(way.unit for way in ways))


def parse(text: pl.Series, kind: Kind, role: Role, reading: Reading) -> Parsed:
    if text.null_count() == len(text):
        return Parsed(text, {READ: Found(0)})
    if kind is Kind.DATE:
        return dates.parse_dates(text)
    if kind is Kind.BOOLEAN:
        text = stripped(text)
        values = text.str.to_lowercase().replace_strict(_TRUTH, default=None, return_dtype=pl.Boolean)
        return Parsed(values, coverage(text, values))
    parsed = amounts.parse_amounts(text, reading.decimal)
    if role is Role.LABEL or (role is Role.FEATURE and not _has_fractions(parsed.traits)):
        parsed.traits.update(amounts.zero_led(text if parsed.values.dtype == pl.Int64 else stripped(text)))
    return parsed


def conventions_shown(head: pl.DataFrame) -> set[str]:
    """The decimal marks and date orders that the first rows of a table leave no doubt about."""
    shown: set[str] = set()
    for text in head.select(pl.col(pl.String)):
        for kind in likely_kinds(text, Role.FEATURE):
            traits = parse(text, kind, Role.NUMBER, Reading()).traits
            if STRANGE not in traits:
                shown |= traits.keys() & _CONVENTIONS[kind]
    return shown


def choose(
    name: str, role: Role, tried: dict[Kind, Traits], reading: Reading, elsewhere: Callable[[], set[str]]
) -> Form:
    """The one reading of a column. `elsewhere` gives the conventions that the rest of its table shows."""
    kind = max(tried, key=lambda kind: tried[kind][READ].count, default=None)
    if kind is None or _is_text(role, traits := tried[kind]):
        return Form()
    if UNREAD in traits and role in (Role.NUMBER, Role.MOMENT):
        example = "1234.5" if kind is not Kind.DATE else "2025-04-30"
        garbled = "" if traits[UNREAD].example.isascii() else " If that looks garbled, pass --encoding."
        raise InputError(
            f"Column {name!r} must hold {kind.value} in each row, but has {traits[UNREAD]}. "
            f"Write each like {example}, or remove those rows.{garbled}"
        )
    try:
        _check_units(name, traits)
        convention, notes = _convention(name, kind, traits, reading, elsewhere)
    except InputError:
        if role is Role.LABEL:
            return Form()
        raise
    if UNREAD in traits:
        message = f"Column {name!r} has {traits[UNREAD]}: not {kind.value}, so read as missing."
        notes += (Check("unreadable-cells", message),)
    return Form(kind, _dtype(kind, role, traits, convention), convention, notes)


def convert(text: pl.Series, form: Form, parsed: Parsed | None) -> pl.Series:
    if parsed is None:
        return stripped(text)
    if not parsed.traits[READ].count:
        return pl.Series(text.name, dtype=form.dtype).clear(len(text))
    values = parsed.otherwise.get(form.convention or "", parsed.values)
    if form.dtype == pl.Int64 and values.dtype == pl.Float64:  # long integers must not pass through a float
        rounded = values.cast(pl.Int64, strict=False)
        return stripped(text).cast(pl.Int64, strict=False).fill_null(rounded)
    return values.cast(form.dtype)


def _has_fractions(traits: Traits) -> bool:
    return all(amounts.INEXACT + mark in traits for mark in amounts.MARKS)


def _is_text(role: Role, traits: Traits) -> bool:
    if role in NUMERIC + TEMPORAL:
        return False
    inexact = _has_fractions(traits)
    if not traits[READ].count or (amounts.LONG in traits and inexact):
        return True
    if role is Role.FEATURE:
        strange = traits[STRANGE].count if STRANGE in traits else 0
        too_strange = strange > STRANGE_SHARE * (strange + traits[READ].count)
        return too_strange or (amounts.ZERO_LED in traits and not inexact)
    return bool(traits.keys() & {UNREAD, amounts.ZERO_LED, amounts.ADORNED})


def _dtype(kind: Kind, role: Role, traits: Traits, mark: str | None) -> pl.DataType | type[pl.DataType]:
    if kind is Kind.DATE:
        return pl.Datetime("us") if dates.TIMED in traits else pl.Date
    if kind is Kind.BOOLEAN:
        return pl.Int64 if role in NUMERIC else pl.Boolean
    return pl.Float64 if amounts.INEXACT + (mark or ".") in traits else pl.Int64


def _check_units(name: str, traits: Traits) -> None:
    units = [cells for trait, cells in traits.items() if trait.startswith(amounts.UNIT)]
    if amounts.UNIT + "%" in traits and amounts.BARE in traits:
        units.append(traits[amounts.BARE])
    if len(units) > 1:
        first, second = sorted(units, key=lambda cells: cells.rows)[:2]
        raise InputError(
            f"Column {name!r} mixes currencies or units: {first.example!r} in row {first.rows[0] + 1} and "
            f"{second.example!r} in row {second.rows[0] + 1}. Convert them to one, or list the column under "
            "`ignore` in the case's [columns] if nothing needs it."
        )


def _convention(
    name: str, kind: Kind, traits: Traits, reading: Reading, elsewhere: Callable[[], set[str]]
) -> tuple[str | None, tuple[Check, ...]]:
    """The decimal mark or date order for cells that fit both, and a note if the column doesn't prove it."""
    both = _CONVENTIONS[kind]
    option, said = ("--dates", reading.dates) if kind is Kind.DATE else ("--decimal", reading.decimal)
    remedy = "Pass " + " or ".join(f"{option} {way if kind is Kind.DATE else repr(way)}" for way in both)
    shown = [way for way in both if way in traits]
    if len(shown) == 2 and not said:
        first, second = (f"{traits[way].example!r} in row {traits[way].rows[0] + 1}" for way in shown)
        raise InputError(
            f"Column {name!r} is written in two ways: {first} and {second}. {remedy} to say which is usual."
        )
    if EITHER not in traits:
        return None, ()
    if said and shown and said not in shown:
        raise InputError(
            f"Column {name!r} has {traits[shown[0]].example!r}, which contradicts {option} {said!r}, and "
            f"{traits[EITHER]}, which can be read in two ways. "
            "Drop the option, or write the column in one way."
        )
    if said or shown:
        return said or shown[0], ()

    hints = {way for way in both if LIKELY + way in traits} or elsewhere() & set(both)
    # Whatever writes 950 and 12.500 in one column is grouping thousands, whichever mark other columns use.
    grouped = amounts.UNMARKED in traits and amounts.PADDED in traits
    is_money = any(trait.startswith(amounts.UNIT) and not trait.endswith("%") for trait in traits)
    # Nor does money have three decimals.
    if len(hints) != 1 or ((grouped or is_money) and min(hints) in traits[EITHER].example):
        raise InputError(f"Column {name!r} has {traits[EITHER]}, which can be read in two ways. {remedy}.")
    (way,) = hints
    message = f"Column {name!r} has {traits[EITHER]}, read as with {option} {way!r}, which the file suggests."
    return way, (Check("assumed-reading", message),)
