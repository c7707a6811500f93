"""CSV, TSV and JSON Lines, read a block at a time so that a file may be larger than memory."""

import codecs
import csv
import gzip
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO, cast

import polars as pl

from netgain.errors import InputError
from netgain.files.cells import Found, Traits, combined
from netgain.files.layout import TOP, distinct, find_header, trimmed
from netgain.files.terms import Note, Reading, Source, Table

BLOCK = 8 << 20  # bytes
LONGEST_ROW = 64 << 20  # bytes
_HEAD = 1 << 20  # bytes from which the encoding is told
_SEPARATORS = "\t;,|"  # where a header has several, the earlier is the likelier


def open_delimited(path: Path, reading: Reading) -> Source:
    encoding = _encoding(path, reading)
    with io.TextIOWrapper(_open(path), encoding, newline="") as file:
        lines = list(islice(iter(lambda: file.readline(LONGEST_ROW), ""), 10 * TOP))
    lines[:1] = [line.removeprefix("\ufeff") for line in lines[:1]]
    separator = reading.separator or _separator(lines[:TOP], "\t" if ".tsv" in path.name.lower() else ",")
    reader = csv.reader(
        (line[: csv.field_size_limit()] for line in lines), delimiter=separator, skipinitialspace=True
    )
    top = [(row, reader.line_num) for row in islice(reader, TOP)]
    at, notes = find_header([row for row, _ in top])
    header, skip = [name.strip() for name in top[at][0]], top[at][1]
    names = distinct(header)
    width = max(len(row) for row, _ in top[at:])  # rows may end in separators that the header lacks
    newline = b"\r" if lines[skip - 1].endswith("\r") else b"\n"

    def split() -> Iterator[Table]:
        short: Traits = {}
        rows = 0
        for block in _blocks(path, encoding, skip, newline, quoted=True):
            frame = _split(block, names, width, separator, newline, rows)
            short = combined(short, _short_rows(block, frame, separator), rows)
            rows += frame.height
            yield Table(frame)
        remarks = [
            Note("short-rows", f"The file has {cells} with too few cells. The last are read as blank.")
            for cells in short.values()
        ]
        yield Table(pl.DataFrame(schema=dict.fromkeys(names, pl.String)), (*notes, *remarks))

    decimal = "," if separator == ";" else None
    return Source(header, names, lambda columns, _: trimmed(split(), columns), typed=False, decimal=decimal)


def open_json_lines(path: Path, reading: Reading) -> Source:
    encoding = _encoding(path, reading)

    def blocks() -> Iterator[bytes]:
        return (block for block in _blocks(path, encoding, 0, b"\n", quoted=False) if not block.isspace())

    # A key may first appear, or first hold a fraction or text, on the last line.
    empties = [
        pl.DataFrame(schema=pl.scan_ndjson(b, infer_schema_length=None).collect_schema()) for b in blocks()
    ]
    if not empties:
        raise InputError(f"{path} is empty. It needs one JSON object on each line.")
    schema = pl.concat(empties, how="diagonal_relaxed").schema

    def parts(columns: list[str], _: bool) -> Iterator[Table]:
        return (Table(pl.read_ndjson(block, schema=schema).select(columns)) for block in blocks())

    return Source(schema.names(), schema.names(), parts)


def _open(path: Path) -> IO[bytes]:
    return cast(IO[bytes], gzip.open(path)) if path.suffix.lower() == ".gz" else path.open("rb")


def _encoding(path: Path, reading: Reading) -> str:
    if reading.encoding:
        return reading.encoding
    import chardet

    with _open(path) as file:
        head = file.read(_HEAD)
    # ASCII is left out so that a file whose first accent comes late is taken for UTF-8.
    name = chardet.detect(head, max_bytes=_HEAD, prefer_superset=not head.isascii())["encoding"]
    if name is None:
        raise InputError(f"{path} is not text. Give it the suffix of its format, or pass --encoding.")
    return "utf-8" if name == "ascii" else name


def _separator(lines: list[str], default: str) -> str:
    """Only the header is sniffed: a title above it and decimal commas below it would mislead."""
    unquoted = re.sub(r'"[^"]*"', "x", "".join(lines))
    header = re.search(rf"[^\r\n]*[{_SEPARATORS}][^\W\d][^\r\n]*", unquoted[:10_000])
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    try:
        return sniffer.sniff(
            re.sub("[\"']", "", header[0] if header else lines[0] if lines else ""), _SEPARATORS
        ).delimiter
    except csv.Error:  # a single column
        return default


def _blocks(path: Path, encoding: str, skip: int, newline: bytes, quoted: bool) -> Iterator[bytes]:
    """Whole rows in UTF-8, after `skip` lines."""
    with _open(path) as file:
        chunks = iter(lambda: file.read(BLOCK), b"")
        if codecs.lookup(encoding).name not in ("utf-8", "utf-8-sig"):
            chunks = (text.encode() for text in codecs.iterdecode(chunks, encoding))
        rest = b""
        for number, chunk in enumerate(chunks):
            rest += chunk if number else chunk.removeprefix(codecs.BOM_UTF8)
            while skip and (end := re.search(rb"\r\n|\n|\r(?=[^\n])", rest)):
                rest, skip = rest[end.end() :], skip - 1
            end_of_rows = rest.rfind(newline) + 1
            if quoted and b'"' in rest:  # a line break after an odd number of quotes is inside a cell
                quotes = rest.count(b'"', 0, end_of_rows)
                while quotes % 2:
                    earlier = rest.rfind(newline, 0, rest.rfind(b'"', 0, end_of_rows)) + 1
                    quotes, end_of_rows = quotes - rest.count(b'"', earlier, end_of_rows), earlier
            if end_of_rows and not skip:
                yield rest[:end_of_rows]
                rest = rest[end_of_rows:]
            if len(rest) > LONGEST_ROW:
                raise InputError(
                    f"{path} has a row of over {LONGEST_ROW >> 20} MB. Look for a quote that is never closed."
                )
        if rest and not skip:
            yield rest


def _split(
    block: bytes, names: list[str], width: int, separator: str, newline: bytes, offset: int
) -> pl.DataFrame:
    """Every cell as text. All columns are parsed, since only then does Polars object to a surplus cell."""
    try:
        frame = pl.read_csv(
            block,
            has_header=False,
            schema=dict.fromkeys(map(str, range(width)), pl.String),
            separator=separator,
            eol_char=newline.decode(),
            missing_columns="insert",
        )
        if not any(cells.str.strip_chars().str.len_bytes().sum() for cells in frame[:, len(names) :]):
            return frame[:, : len(names)].rename(dict(zip(frame.columns, names, strict=False)))
    except pl.exceptions.PolarsError:
        pass
    for row, cells in enumerate(_rows(block, separator), offset + 1):
        if len(cells) > width or "".join(cells[len(names) :]).strip():
            raise InputError(
                f"Row {row:,} has {len(cells)} cells, but the header has {len(names)}. Put quotes around cells "
                f"that hold {separator!r}, or pass --separator if that is not what separates them."
            )
    raise InputError(
        f'The file has a stray or unclosed quote after row {offset:,}. Put quotes around each cell that holds one, and double it: "5"" disk".'
    )


def _short_rows(block: bytes, frame: pl.DataFrame, separator: str) -> Traits:
    """Polars fills a short row with blanks, so the separators are counted wherever that may have happened."""
    if not frame.to_series(-1).has_nulls():
        return {}
    inside = (
        sum(cells.str.count_matches(separator, literal=True).sum() for cells in frame) if b'"' in block else 0
    )
    if block.count(separator.encode()) - inside == frame.height * (frame.width - 1):
        return {}
    rows = enumerate(_rows(block, separator))
    short = {row: cells for row, cells in rows if len(cells) < frame.width and "".join(cells).strip()}
    return {"short": Found(len(short), tuple(short)[:6], separator.join(short[min(short)]))} if short else {}


def _rows(block: bytes, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(block.decode(), newline=""), delimiter=separator)
