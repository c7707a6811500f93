"""CSV and TSV. Cells stay text, for their column to be typed as a whole."""

import _csv
import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import polars as pl

from netgain.errors import Check, InputError
from netgain.files.amounts import PROVES_MARK
from netgain.files.blocks import LONGEST_ROW, blocks, count, encoding_of, is_packed, is_utf8, open_bytes
from netgain.files.column_profile import Matches, Profile, merge_profiles
from netgain.files.header_footer import (
    HEADER_SEARCH_ROWS,
    deduplicate_names,
    drop_empty_rows_and_footer,
    find_header,
)
from netgain.files.options import Reading, Source, Table

_SEPARATORS = "\t;,|"  # where a header has several, the earlier is the likelier
_PLAIN = re.compile(r"(?:-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?)?")


@dataclass(frozen=True)
class _File:
    path: Path
    encoding: str
    separator: str
    newline: str
    skip: int  # lines up to and including the header
    names: list[str]
    width: int  # rows may end in separators that the header lacks

    def blocks(self) -> Iterator[bytes]:
        return blocks(self.path, self.encoding, self.skip, self.newline.encode(), quoted=True)


def open_delimited(path: Path, reading: Reading) -> Source:
    encoding, guessed = encoding_of(path, reading)
    with io.TextIOWrapper(open_bytes(path), encoding, newline="") as text:
        lines = list(islice(iter(lambda: text.readline(LONGEST_ROW), ""), 10 * HEADER_SEARCH_ROWS))
    lines[:1] = [line.removeprefix("\ufeff") for line in lines[:1]]
    separator = reading.separator or _separator(
        lines[:HEADER_SEARCH_ROWS], "\t" if ".tsv" in path.name.lower() else ","
    )
    reader = _rows(lines, separator)
    top = [(row, reader.line_num) for row in islice(reader, HEADER_SEARCH_ROWS)]
    rows = [row for row, _ in top]
    at, notes = find_header(rows)
    header, skip = [name.strip() for name in rows[at]], top[at][1]
    newline = "\r" if lines[skip - 1].endswith("\r") else "\n"
    table = _File(
        path, encoding, separator, newline, skip, deduplicate_names(header), max(map(len, rows[at:]))
    )

    def parts(columns: list[str], bounded: bool) -> Iterator[Table]:
        frame = None
        if not bounded and reading.decimal != "," and 2 * len(columns) > len(header):
            frame = _read_clean(table, _plain_decimals(table.names, rows[at + 1 :]))
        return drop_empty_rows_and_footer(
            _read_blocks(table) if frame is None else [Table(frame)], columns, guessed + notes
        )

    decimal = "," if separator == ";" else None
    return Source(
        header, table.names, parts, typed=False, decimal=decimal, separator=separator, encoding=encoding
    )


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
        if all(map(_PLAIN.fullmatch, cells))
        and any(re.match(PROVES_MARK["."], c) and float(c) % 1 for c in cells)
    }


def _read_clean(file: _File, floats: set[str]) -> pl.DataFrame | None:
    """The whole file with its plain decimals never held as text, or None if any part needs a closer look."""
    frame = (
        _split(file.path, file, floats, file.skip)
        if is_utf8(file.encoding) and not is_packed(file.path)
        else None
    )
    # A sum betrays both the text 'NaN' and an id that is too long for a float.
    if frame is None or not all(abs(float(frame[name].sum())) < 2**52 for name in floats):
        return None
    return None if _may_be_short(frame, file.blocks(), file.separator) else frame


def _read_blocks(file: _File) -> Iterator[Table]:
    short: Profile = {}
    done = 0
    for block in file.blocks():
        if (frame := _split(block, file)) is None:
            raise _malformed(block, file, done)
        if _may_be_short(frame, [block], file.separator):
            short = merge_profiles(short, _short_rows(block, file), done)
        done += frame.height
        yield Table(frame)
    notes = tuple(
        Check("short-rows", f"Some rows have too few cells, so their last columns are blank: {rows}.")
        for rows in short.values()
    )
    yield Table(pl.DataFrame(schema=dict.fromkeys(file.names, pl.String)), notes)


def _split(
    rows: Path | bytes, file: _File, floats: Collection[str] = (), skip: int = 0
) -> pl.DataFrame | None:
    """The rows in columns, or None if they are malformed.

    All columns are parsed, wanted or not, since only then does Polars object to a surplus cell.
    """
    named = len(file.names)
    names = deduplicate_names(file.names + [""] * (file.width - named))
    try:
        frame = pl.read_csv(
            rows,
            has_header=False,
            skip_lines=skip,
            schema={name: pl.Float64 if name in floats else pl.String for name in names},
            separator=file.separator,
            eol_char=file.newline,
            missing_columns="insert",
            glob=False,
        )
    except pl.exceptions.PolarsError:
        return None
    surplus = any(cells.str.strip_chars().str.len_bytes().sum() for cells in frame.get_columns()[named:])
    return None if surplus else frame[file.names]


def _malformed(block: bytes, file: _File, before: int) -> InputError:
    named = len(file.names)
    lines = list(io.StringIO(block.decode(), newline=""))
    rows = _rows(lines, file.separator, spaced=False)
    start = 0
    for number, cells in enumerate(rows, before + 1):
        written, start = "".join(lines[start : rows.line_num]), rows.line_num
        if len(cells) > file.width or "".join(cells[named:]).strip():
            return InputError(
                f"Row {number:,} has {len(cells)} cells, but the header has {named}. Put quotes around cells "
                f"that hold {file.separator!r}, or pass --separator if that is not what separates them."
            )
        if written.count('"') % 2:
            before = number - 1
            break
    return InputError(
        f"There is a stray or unclosed quote in row {before + 1:,} or below. "
        'Put quotes around a cell that holds one, and double it: "5"" disk".'
    )


def _may_be_short(frame: pl.DataFrame, source: Iterable[bytes], separator: str) -> bool:
    """Polars fills a short row with blanks, so separators are counted wherever that may have happened."""
    if not frame.to_series(-1).has_nulls():
        return False
    surplus = sum(count(block, separator) for block in source) - frame.height * (frame.width - 1)
    texts = frame.select(pl.col(pl.String))
    return surplus != sum(cells.str.count_matches(separator, literal=True).sum() for cells in texts)


def _short_rows(block: bytes, file: _File) -> Profile:
    rows = enumerate(_rows(list(io.StringIO(block.decode(), newline="")), file.separator))
    short = {row: cells for row, cells in rows if len(cells) < len(file.names) and "".join(cells).strip()}
    if not short:
        return {}
    return {"short": Matches(len(short), tuple(short)[:6], file.separator.join(short[min(short)]))}


def _rows(lines: list[str], separator: str, spaced: bool = True) -> _csv.Reader:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_ROW))
    return csv.reader(lines, delimiter=separator, skipinitialspace=spaced and separator != " ")
