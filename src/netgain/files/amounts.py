"""Amounts as people write them: 1.234,56 €, $1,200, (12.00), 12 %.

A cell's shape says where its decimal mark is. Its digits then go to the float parser with an exponent,
so every value is the double nearest to what was written.
"""

import re
from dataclasses import dataclass

import polars as pl

from netgain.files.cell_traits import (
    EITHER,
    LIKELY,
    SAMPLE,
    Found,
    Parsed,
    Traits,
    coverage,
    found,
    shapes,
    stripped,
)

MARKS = (".", ",")
UNIT = "unit "  # before a currency or %
BARE = "bare"  # not zero, and without a unit
ADORNED = "adorned"  # with a unit, brackets or a trailing sign
INEXACT = "inexact "  # before a mark, under which a cell is not a 64-bit integer
ZERO_LED = "zero-led"  # such as 007
LONG = "long"  # more whole digits than a float holds
UNMARKED = "unmarked"  # digits alone
PADDED = "padded"  # ambiguous, and ends in 0

_CODES = (
    "AED|ARS|AUD|BDT|BGN|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|HKD|HUF|IDR|ILS|INR|ISK|JPY|KES|KRW|KWD|"
    "MAD|MXN|MYR|NGN|NOK|NZD|PEN|PHP|PKR|PLN|QAR|RMB|RON|RSD|RUB|SAR|SEK|SGD|THB|TRY|TWD|UAH|USD|VND|ZAR"
)
_UNIT = re.compile(
    rf"(?:US|AU|CA|NZ|HK|MX|NT|[ACRS])?\$|[%£¥\u20a0-\u20c0฿円元\uffe5]|(?i:{_CODES})"
    r"|(?:kr|Fr|Rs|Rp)\.?|zł|Kč|Ft|lei|TL"
)
_SAME_UNIT = {
    "$": "USD",
    "US$": "USD",
    "€": "EUR",
    "£": "GBP",
    "₹": "INR",
    "R$": "BRL",
    "ZŁ": "PLN",
    "₺": "TRY",
}
_POINT_UNITS = ("USD", "GBP", "INR", "JPY", "¥")  # in which 1,200 is not 1.2
_SIGNS = {("", ""): 1, ("+", ""): 1, ("-", ""): -1, ("", "-"): -1, ("(", ")"): -1}
_TYPOGRAPHY = str.maketrans("\u2212\u2013\u2019\u00a0\u202f\u2009", "--'   ")
_PARTS = re.compile(r"([^0-9.,]*)([0-9.,](?:[0-9.,' ]*[0-9.,])?)([^0-9.,]*)")
_BODIES = {
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}([{group}' ])(?:[0-9]{{3}}\1)*[0-9]{{3}}"
        rf"|[1-9][0-9]?[{group}](?:[0-9]{{2}}[{group}])+[0-9]{{3}})"  # lakhs and crores: 12,34,567
        rf"(?:[{mark}](?P<decimals>[0-9]*))?"
    )
    for mark, group in ((".", ","), (",", "."))
}
_UNADORNED = re.compile(r"-?(?:0|0[.,][0-9]+|[1-9](?:[0-9.,]*[0-9])?)")
_SCIENTIFIC = re.compile(r"[+-]?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)[eE][+-]?[0-9]+")
# A plain number that can only be read with this decimal mark.
SHOWS = {
    mark: rf"^[+-]?(?:(?:0[0-9]*|[0-9]{{4,}})?[{mark}][0-9]+|[0-9]+[{mark}](?:[0-9]{{1,2}}|[0-9]{{4,}}))$"
    for mark in MARKS
}
_EXACT = 2**53  # floats hold every integer below this
_LONGEST = 400  # characters; the largest float has 309 digits


@dataclass(frozen=True)
class Spelling:
    """How to read a cell's digits: times `sign`, and shifted by so many places under each mark that fits."""

    sign: int
    places: dict[str, int]
    unit: str = ""
    adorned: bool = False


def spelling(cell: str) -> Spelling | None:
    """How an amount without an exponent is written, or None if the cell is no such amount."""
    if len(cell) > _LONGEST:
        return None
    cell = cell.translate(_TYPOGRAPHY)
    unit = ""
    if named := _UNIT.search(cell):
        unit = named[0].upper().rstrip(".")
        cell = f"{cell[: named.start()]}\t{cell[named.end() :]}"  # a tab can't pass for a thousands separator
        if cell.split() == ["-"] and unit != "%":  # zero, in a spreadsheet's accounting format
            cell = "0"
    parts = _PARTS.fullmatch(cell)
    if not parts or not parts[2].strip(".,"):
        return None
    before, after = "".join(parts[1].split()), "".join(parts[3].split())
    places = {
        mark: len(body["decimals"] or "") + (2 if unit == "%" else 0)
        for mark, pattern in _BODIES.items()
        if (body := pattern.fullmatch(parts[2]))
    }
    if not places or (before, after) not in _SIGNS:
        return None
    return Spelling(_SIGNS[before, after], places, _SAME_UNIT.get(unit, unit), bool(unit or after))


def sure_amount(cell: str) -> tuple[float, str] | None:
    """A cell's value and unit, if it is one amount however it is read, and a spreadsheet can hold it exactly."""
    way = spelling(cell) if _UNADORNED.fullmatch(_UNIT.sub("", cell, 1).strip()) else None
    if way is None or len({*way.places.values()}) > 1 or len(digits := re.sub("[^0-9]", "", cell)) > 15:
        return None
    is_code = way.unit and re.fullmatch(r"[A-Za-z]+[0-9]+", cell)  # such as PHP5
    return None if is_code else (way.sign * float(f"{digits}e-{min(way.places.values())}"), way.unit)


def is_amount(cell: str) -> bool:
    return bool(spelling(cell) or _SCIENTIFIC.fullmatch(cell))


def parse_amounts(text: pl.Series, decimal: str | None = None) -> Parsed:
    """Read a column as numbers, with a point as the decimal mark and, where that differs, with a comma."""
    sample = [cell for cell in text.head(SAMPLE).to_list() if cell]
    if all(cell.lstrip("-").isdigit() for cell in sample):
        integers = text.cast(pl.Int64, strict=False)
        if integers.null_count() == text.null_count():
            traits = _first(text, {UNMARKED: integers.is_not_null(), BARE: integers != 0})
            return Parsed(integers, traits | _long(text, integers) | coverage(text, integers))

    # The float parser is right about a cell like 1.250 only if another, like 13.75, vouches for the mark.
    mark = "," if decimal != "." and any(re.match(SHOWS[","], cell.strip()) for cell in sample) else "."
    values = _floats(text, mark)
    if values.null_count() > text.null_count():
        text = stripped(text)
        values = _floats(text, mark)
    doubtful = values.is_null() & text.is_not_null()
    traits = _vouching(text, mark) if decimal in (None, mark) else {}
    if not traits:
        doubtful |= text.str.contains(r"[.,][0-9]*$").fill_null(False)
        traits = _first(text, {UNMARKED: text.str.contains(r"^[+-]?[0-9]+$")})
    by_comma, bare = values, values != 0
    if doubtful.any():
        values, by_comma, masks = _spelled(text.set(~doubtful, None), values)
        bare = (values != 0) & ~masks.pop(UNIT)
        traits = found(text, masks) | traits

    inexact = {INEXACT + ".": values != values.floor(), INEXACT + ",": by_comma != by_comma.floor()}
    if _is_huge(values):
        rounded = (values.abs() >= _EXACT) & text.cast(pl.Int64, strict=False).is_null()
        inexact = {trait: mask | rounded for trait, mask in inexact.items()}
    traits |= _first(text, {BARE: bare, **inexact}) | _long(text, values) | coverage(text, values)
    return Parsed(values, traits, {",": by_comma})


def zero_led(text: pl.Series) -> Traits:
    """Cells like 007, which are codes. In sorted order they lie between '00' and '0:'."""
    if not (text.str.starts_with("0") & (text.str.len_bytes() > 1)).any():
        return {}
    return _first(text, {ZERO_LED: (text >= "00") & (text < "0:")})


def _floats(text: pl.Series, mark: str) -> pl.Series:
    if mark == ",":
        text = text.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
    values = text.cast(pl.Float64, strict=False)
    return values.fill_nan(None) if values.is_nan().any() else values


def _first(text: pl.Series, masks: dict[str, pl.Series]) -> Traits:
    """Traits that most cells may have, and for which the first is enough."""
    rows = {trait: int(mask.arg_max() or 0) for trait, mask in masks.items() if mask.any()}
    return {trait: Found(1, (row,), text[row]) for trait, row in rows.items()}


def _vouching(text: pl.Series, mark: str) -> Traits:
    """The first cell that shows the mark. It is nearly always near the top."""
    top = _first(text, {mark: text.head(SAMPLE).str.contains(SHOWS[mark])})
    return top or _first(text, {mark: text.str.contains(SHOWS[mark])})


def _is_huge(values: pl.Series) -> bool:
    return bool((values >= _EXACT).any() or (values <= -_EXACT).any())


def _long(text: pl.Series, values: pl.Series) -> Traits:
    return _first(text, {LONG: text.str.contains(r"^[+-]?[0-9]{16}")}) if _is_huge(values) else {}


def _spelled(text: pl.Series, plain: pl.Series) -> tuple[pl.Series, pl.Series, dict[str, pl.Series]]:
    """The values under a point and under a comma, and the traits, of cells that need a closer look."""
    digits = text.str.replace_all(r"[^0-9]+", "")
    shape = shapes(text)
    shape = shape.str.replace("9", "0", literal=True).zip_with(digits.str.starts_with("0"), shape)
    known = {key: way for key in shape.drop_nulls().unique() if (way := spelling(key))}
    schema = {"shape": pl.String, ".": pl.String, ",": pl.String, "sign": pl.Int8, "unit": pl.String}
    ways = pl.DataFrame(
        [
            (
                key,
                *(f"e-{way.places[m]}" if m in way.places else None for m in MARKS),
                way.sign,
                way.unit,
                way.adorned,
            )
            for key, way in known.items()
        ],
        {**schema, ADORNED: pl.Boolean},
        orient="row",
    )
    cells = pl.DataFrame({"text": text, "digits": digits, "shape": shape, "plain": plain})
    cells = cells.join(ways, on="shape", how="left", maintain_order="left")

    point, comma, unit, written = pl.col("."), pl.col(","), pl.col("unit"), pl.col("text")
    scientific = pl.when(written.str.contains(f"^{_SCIENTIFIC.pattern}$")).then(written.str.replace(",", "."))

    def value(exponent: pl.Expr) -> pl.Expr:
        spelled = ("0" + pl.col("digits") + exponent).cast(pl.Float64) * pl.col("sign")
        return pl.coalesce(spelled, "plain", scientific.cast(pl.Float64))

    masks = {
        ".": point.is_not_null() & comma.is_null(),
        ",": comma.is_not_null() & point.is_null(),
        EITHER: point != comma,
        PADDED: (point != comma) & pl.col("digits").str.ends_with("0"),
        LIKELY + ".": (point != comma) & unit.is_in(_POINT_UNITS) & written.str.contains(","),
        UNMARKED: point == comma,
        ADORNED: pl.col(ADORNED),
        UNIT: (unit != "").fill_null(False),
        **{UNIT + name: unit == name for name in sorted(set(ways["unit"]) - {""})},
    }
    read = cells.select(
        by_point=value(point.fill_null(comma)), by_comma=value(comma.fill_null(point)), **masks
    )
    return read["by_point"], read["by_comma"], {trait: read[trait] for trait in masks}
