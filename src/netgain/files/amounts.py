"""Parse numbers and money as people write them: 1.234,56 €, $1,200, (12.00), 12 %.

A cell's shape says where its decimal mark is. Its digits then go to the float parser with an exponent,
so every value is the double nearest to what was written.
"""

import re
from dataclasses import dataclass

import polars as pl

from netgain.files import column_profile
from netgain.files.column_profile import AMBIGUOUS, LIKELY, SAMPLE, Matches, ParsedColumn, Profile

MARKS = (".", ",")
UNIT = "unit "  # before a currency or %
UNITLESS = "unitless"  # not zero, and without a unit
DECORATED = "decorated"  # with a unit, brackets or a trailing sign
INEXACT = "inexact "  # before a mark, under which a cell is not a 64-bit integer
LEADING_ZERO = "leading zero"  # such as 007
LONG = "long"  # more whole digits than a float holds
DIGITS_ONLY = "digits only"
TRAILING_ZERO = "trailing zero"  # ambiguous, and ends in 0

_CODES = (
    "AED|ARS|AUD|BDT|BGN|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|HKD|HUF|IDR|ILS|INR|ISK|JPY|KES|KRW|KWD|"
    "MAD|MXN|MYR|NGN|NOK|NZD|PEN|PHP|PKR|PLN|QAR|RMB|RON|RSD|RUB|SAR|SEK|SGD|THB|TRY|TWD|UAH|USD|VND|ZAR"
)
_UNIT = re.compile(
    rf"(?:US|AU|CA|NZ|HK|MX|NT|[ACRS])?\$|[%£¥\u20a0-\u20c0฿円元\uffe5]|(?i:{_CODES})"
    r"|(?:kr|Fr|Rs|Rp)\.?|zł|Kč|Ft|lei|TL"
)
_SAME_UNIT = {"€": "EUR", "£": "GBP", "₹": "INR", "R$": "BRL", "ZŁ": "PLN", "₺": "TRY"}
_SAME_UNIT |= dict.fromkeys(["$", "US$"], "USD")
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
_UNDECORATED = re.compile(r"-?(?:0|0[.,][0-9]+|[1-9](?:[0-9.,]*[0-9])?)")
_SCIENTIFIC = re.compile(r"[+-]?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)[eE][+-]?[0-9]+")
# A plain number that can only be read with this decimal mark.
PROVES_MARK = {
    mark: rf"^[+-]?(?:(?:0[0-9]*|[0-9]{{4,}})?[{mark}][0-9]+|[0-9]+[{mark}](?:[0-9]{{1,2}}|[0-9]{{4,}}))$"
    for mark in MARKS
}
_EXACT = 2**53  # floats hold every integer below this
_MAX_LENGTH = 400  # characters; the largest float has 309 digits


@dataclass(frozen=True)
class AmountFormat:
    """How to read a cell's digits: times `sign`, and shifted by so many places under each mark that fits."""

    sign: int
    places: dict[str, int]
    unit: str = ""
    is_decorated: bool = False


def detect_format(cell: str) -> AmountFormat | None:
    """How an amount without an exponent is written, or None if the cell is no such amount."""
    if len(cell) > _MAX_LENGTH:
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
    return AmountFormat(_SIGNS[before, after], places, _SAME_UNIT.get(unit, unit), bool(unit or after))


def parse_unambiguous(cell: str) -> tuple[float, str] | None:
    """A cell's value and unit, if it is one amount however it is read, and a spreadsheet can hold it exactly."""
    found = detect_format(cell) if _UNDECORATED.fullmatch(_UNIT.sub("", cell, 1).strip()) else None
    if found is None or len({*found.places.values()}) > 1 or len(digits := re.sub("[^0-9]", "", cell)) > 15:
        return None
    is_code = found.unit and re.fullmatch(r"[A-Za-z]+[0-9]+", cell)  # such as PHP5
    return None if is_code else (found.sign * float(f"{digits}e-{min(found.places.values())}"), found.unit)


def is_amount(cell: str) -> bool:
    return bool(detect_format(cell) or _SCIENTIFIC.fullmatch(cell))


def parse_amounts(text: pl.Series, decimal: str | None = None) -> ParsedColumn:
    """Read a column as numbers, with a point as the decimal mark and, where that differs, with a comma."""
    sample = [cell for cell in text.head(SAMPLE).to_list() if cell]
    if all(cell.lstrip("-").isdigit() for cell in sample):
        integers = text.cast(pl.Int64, strict=False)
        if integers.null_count() == text.null_count():
            profile = _find_first(text, {DIGITS_ONLY: integers.is_not_null(), UNITLESS: integers != 0})
            profile |= _find_long(text, integers) | column_profile.count_parsed(text, integers)
            return ParsedColumn(integers, profile)

    # The float parser is right about a cell like 1.250 only if another, like 13.75, vouches for the mark.
    mark = "," if decimal != "." and any(re.match(PROVES_MARK[","], cell.strip()) for cell in sample) else "."
    values = _to_floats(text, mark)
    if values.null_count() > text.null_count():
        text = column_profile.strip_whitespace(text)
        values = _to_floats(text, mark)
    doubtful = values.is_null() & text.is_not_null()
    profile = _find_mark(text, mark) if decimal in (None, mark) else {}
    if not profile:
        doubtful |= text.str.contains(r"[.,][0-9]*$").fill_null(False)
        profile = _find_first(text, {DIGITS_ONLY: text.str.contains(r"^[+-]?[0-9]+$")})
    by_comma, unitless = values, values != 0
    if doubtful.any():
        values, by_comma, masks = _parse_formatted(text.set(~doubtful, None), values)
        unitless = (values != 0) & ~masks.pop(UNIT)
        profile = column_profile.find_matches(text, masks) | profile

    inexact = {INEXACT + ".": values != values.floor(), INEXACT + ",": by_comma != by_comma.floor()}
    if _is_huge(values):
        rounded = (values.abs() >= _EXACT) & text.cast(pl.Int64, strict=False).is_null()
        inexact = {flag: mask | rounded for flag, mask in inexact.items()}
    profile |= _find_first(text, {UNITLESS: unitless, **inexact}) | _find_long(text, values)
    return ParsedColumn(values, profile | column_profile.count_parsed(text, values), {",": by_comma})


def find_leading_zeros(text: pl.Series) -> Profile:
    """Cells like 007, which are codes. In sorted order they lie between '00' and '0:'."""
    if not (text.str.starts_with("0") & (text.str.len_bytes() > 1)).any():
        return {}
    return _find_first(text, {LEADING_ZERO: (text >= "00") & (text < "0:")})


def _to_floats(text: pl.Series, mark: str) -> pl.Series:
    if mark == ",":
        text = text.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
    values = text.cast(pl.Float64, strict=False)
    return values.fill_nan(None) if values.is_nan().any() else values


def _find_first(text: pl.Series, masks: dict[str, pl.Series]) -> Profile:
    """The first cell with each flag, for flags that most cells may have."""
    rows = {flag: int(mask.arg_max() or 0) for flag, mask in masks.items() if mask.any()}
    return {flag: Matches(1, (row,), text[row]) for flag, row in rows.items()}


def _find_mark(text: pl.Series, mark: str) -> Profile:
    """The first cell that shows the mark. It is nearly always near the top."""
    top = _find_first(text, {mark: text.head(SAMPLE).str.contains(PROVES_MARK[mark])})
    return top or _find_first(text, {mark: text.str.contains(PROVES_MARK[mark])})


def _is_huge(values: pl.Series) -> bool:
    return bool((values >= _EXACT).any() or (values <= -_EXACT).any())


def _find_long(text: pl.Series, values: pl.Series) -> Profile:
    return _find_first(text, {LONG: text.str.contains(r"^[+-]?[0-9]{16}")}) if _is_huge(values) else {}


def _parse_formatted(text: pl.Series, plain: pl.Series) -> tuple[pl.Series, pl.Series, dict[str, pl.Series]]:
    """The values under a point and under a comma, and the flags' masks, of cells that are no plain floats."""
    digits = text.str.replace_all(r"[^0-9]+", "")
    shape = column_profile.mask_digits(text)
    shape = shape.str.replace("9", "0", literal=True).zip_with(digits.str.starts_with("0"), shape)
    rows = [
        {"shape": key, "sign": found.sign, "unit": found.unit, DECORATED: found.is_decorated}
        | {mark: f"e-{places}" for mark, places in found.places.items()}
        for key in shape.drop_nulls().unique()
        if (found := detect_format(key))
    ]
    schema = {"shape": pl.String, ".": pl.String, ",": pl.String, "sign": pl.Int8, "unit": pl.String}
    formats = pl.DataFrame(rows, {**schema, DECORATED: pl.Boolean})
    cells = pl.DataFrame({"text": text, "digits": digits, "shape": shape, "plain": plain})
    cells = cells.join(formats, on="shape", how="left", maintain_order="left")

    point, comma, unit, written = pl.col("."), pl.col(","), pl.col("unit"), pl.col("text")
    scientific = pl.when(written.str.contains(f"^{_SCIENTIFIC.pattern}$")).then(written.str.replace(",", "."))

    def value(exponent: pl.Expr) -> pl.Expr:
        number = ("0" + pl.col("digits") + exponent).cast(pl.Float64) * pl.col("sign")
        return pl.coalesce(number, "plain", scientific.cast(pl.Float64))

    masks = {
        ".": point.is_not_null() & comma.is_null(),
        ",": comma.is_not_null() & point.is_null(),
        AMBIGUOUS: point != comma,
        TRAILING_ZERO: (point != comma) & pl.col("digits").str.ends_with("0"),
        LIKELY + ".": (point != comma) & unit.is_in(_POINT_UNITS) & written.str.contains(","),
        DIGITS_ONLY: point == comma,
        DECORATED: pl.col(DECORATED),
        UNIT: (unit != "").fill_null(False),
        **{UNIT + name: unit == name for name in sorted(set(formats["unit"]) - {""})},
    }
    by_point, by_comma = value(point.fill_null(comma)), value(comma.fill_null(point))
    read = cells.select(by_point=by_point, by_comma=by_comma, **masks)
    return read["by_point"], read["by_comma"], {flag: read[flag] for flag in masks}
