"""CSV and TSV. Cells stay text, for their column to be typed as a whole."""

import _csv
import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import polars as pl

from netgain.errors import InputError
from netgain.files.amounts import SHOWS, is_huge
from netgain.files.blocks import LONGEST_ROW, blocks, count, encoding_of, open_bytes
from netgain.files.cells import Found, Traits, combined
from netgain.files.layout import TOP, distinct, find_header, trimmed
from netgain.files.terms import Note, Reading, Source, Table

_SEPARATORS = "\t;,|"  # where a header has several, the earlier is the likelier
_PLAIN = re.compile(r"(?:-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?)?")


@dataclass(frozen=True)
class _Dialect:
    names: list[str]
    width: int  # rows may end in separators that the header lacks
    separator: str
    newline: str


class _NotPlain(Exception):
    """A column that began with plain decimals holds something else further down."""


def open_delimited(path: Path, reading: Reading) -> Source:
    encoding, guessed = encoding_of(path, reading)
    with io.TextIOWrapper(open_bytes(path), encoding, newline="") as file:
        lines = list(islice(iter(lambda: file.readline(LONGEST_ROW), ""), 10 * TOP))
    lines[:1] = [line.removeprefix("\ufeff") for line in lines[:1]]
    separator = reading.separator or _separator(lines[:TOP], "\t" if ".tsv" in path.name.lower() else ",")
    reader = _rows(lines, separator)
    top = [(row, reader.line_num) for row in islice(reader, TOP)]
    rows = [row for row, _ in top]
    at, notes = find_header(rows)
    header, skip = [name.strip() for name in rows[at]], top[at][1]
    newline = "\r" if lines[skip - 1].endswith("\r") else "\n"
    dialect = _Dialect(distinct(header), max(map(len, rows[at:])), separator, newline)

    def split(floats: set[str]) -> Iterator[Table]:
        short: Traits = {}
        done = 0
        for block in blocks(path, encoding, skip, newline.encode(), quoted=True):
            frame = _split(block, dialect, floats, done)
            short = combined(short, _short_rows(block, frame, separator), done)
            done += frame.height
            yield Table(frame)
        remarks = [
            Note("short-rows", f"Some rows have too few cells, so their last columns are blank: {rows}.")
            for rows in short.values()
        ]
        yield Table(pl.DataFrame(schema=_schema(dialect.names, floats)), (*guessed, *notes, *remarks))

    def parts(columns: list[str], bounded: bool) -> Iterator[Table]:
        # Most of a clean file is plain decimals, and never holding those as text saves time and memory.
        if not bounded and reading.decimal != ",":
            try:
                floats = _plain_decimals(dialect.names, rows[at + 1 :]) & set(columns)
                return iter(list(trimmed(split(floats), columns)))
            except _NotPlain:
                pass
        return trimmed(split(set()), columns)

    return Source(header, dialect.names, parts, typed=False, decimal="," if separator == ";" else None)


def _separator(lines: list[str], default: str) -> str:
    """Only the header is sniffed: a title above it and decimal commas below it would mislead."""
    unquoted = re.sub(r'"[^"]*"', "x", "".join(lines)).splitlines() or [""]
    header = next((line for line in unquoted if re.search(rf"[{_SEPARATORS}][^\W\d]", line)), unquoted[0])
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    try:
        return sniffer.sniff(re.sub("[\"']", "", header), _SEPARATORS).delimiter
    except csv.Error:  # a single column
        return default


def _plain_decimals(names: list[str], rows: list[list[str]]) -> set[str]:
    """The columns that begin with plain numbers, among them a fraction that proves the decimal point."""
    columns = zip(names, zip(*(row for row in rows if len(row) >= len(names)), strict=False), strict=False)
    return {
        name
        for name, cells in columns
        if all(map(_PLAIN.fullmatch, cells)) and any(re.match(SHOWS["."], c) and float(c) % 1 for c in cells)
    }


def _schema(names: list[str], floats: set[str]) -> pl.Schema:
    return pl.Schema({name: pl.Float64 if name in floats else pl.String for name in names})


def _split(block: bytes, dialect: _Dialect, floats: set[str], before: int) -> pl.DataFrame:
    """All columns are parsed, wanted or not, since only then does Polars object to a surplus cell."""
    named = len(dialect.names)
    try:
        frame = pl.read_csv(
            block,
            has_header=False,
            schema=_schema(distinct(dialect.names + [""] * (dialect.width - named)), floats),
            separator=dialect.separator,
            eol_char=dialect.newline,
            missing_columns="insert",
        )
    except pl.exceptions.PolarsError:
        raise _NotPlain if floats else _malformed(block, dialect, before) from None
    if any(cells.str.strip_chars().str.len_bytes().sum() for cells in frame.get_columns()[named:]):
        raise _malformed(block, dialect, before)
    if any(frame[name].is_nan().any() or is_huge(frame[name]) for name in floats):
        raise _NotPlain
    return frame[dialect.names]


def _malformed(block: bytes, dialect: _Dialect, before: int) -> InputError:
    named = len(dialect.names)
    lines = list(io.StringIO(block.decode(), newline=""))
    rows = _rows(lines, dialect.separator, spaced=False)
    start = 0
    for number, cells in enumerate(rows, before + 1):
        written, start = "".join(lines[start : rows.line_num]), rows.line_num
        if len(cells) > dialect.width or "".join(cells[named:]).strip():
            return InputError(
                f"Row {number:,} has {len(cells)} cells, but the header has {named}. Put quotes around cells "
                f"that hold {dialect.separator!r}, or pass --separator if that is not what separates them."
            )
        if written.count('"') % 2:
            before = number - 1
            break
    return InputError(
        f"There is a stray or unclosed quote in row {before + 1:,} or below. "
        'Put quotes around a cell that holds one, and double it: "5"" disk".'
    )


def _short_rows(block: bytes, frame: pl.DataFrame, separator: str) -> Traits:
    """Polars fills a short row with blanks, so separators are counted wherever that may have happened."""
    if not frame.to_series(-1).has_nulls():
        return {}
    texts = frame.select(pl.col(pl.String)).get_columns() if b'"' in block else []
    inside = sum(cells.str.count_matches(separator, literal=True).sum() for cells in texts)
    if count(block, separator) - inside == frame.height * (frame.width - 1):
        return {}
    rows = enumerate(_rows(list(io.StringIO(block.decode(), newline="")), separator))
    short = {row: cells for row, cells in rows if len(cells) < frame.width and "".join(cells).strip()}
    return {"short": Found(len(short), tuple(short)[:6], separator.join(short[min(short)]))} if short else {}


def _rows(lines: list[str], separator: str, spaced: bool = True) -> _csv.Reader:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_ROW))
    return csv.reader(lines, delimiter=separator, skipinitialspace=spaced and separator != " ")
