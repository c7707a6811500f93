"""Read CSV and TSV. Cells stay text, for the type of their column to be inferred from all of them."""

import csv
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path

import polars as pl

from netgain.files import decoding
from netgain.files.amounts import PROVES_MARK
from netgain.files.csv_checks import CsvFile, check_cell_counts, check_quotes, has_full_rows
from netgain.files.header_footer import HEADER_ROWS, deduplicate_names, find_header, trim_rows
from netgain.files.options import Reading, Source, Table

_SEPARATORS = "\t;,|"  # where a header has several, the earlier is the likelier
_PLAIN = re.compile(r"(?:-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?)?")


def open_delimited(path: Path, reading: Reading) -> Source:
    text = decoding.decode_to_utf8(path, reading.encoding)
    with text.path.open(encoding="utf-8-sig", newline="\n") as stream:
        lines = list(islice(stream, 2 * HEADER_ROWS))
    separator = reading.separator or _guess_separator(lines, "\t" if ".tsv" in path.name.lower() else ",")
    rows, ends = _split_top_rows(lines, separator)
    if lines and not rows:
        check_quotes(CsvFile(text, separator, 0, [""], 1))
    at, notes = find_header(rows)
    header = [name.strip() for name in rows[at]]
    file = CsvFile(text, separator, ends[at], deduplicate_names(header), max(map(len, rows[at:])))
    if file.skip > at + 1:  # a title or heading spans lines
        check_quotes(replace(file, skip=0))
    quote_notes = cache(lambda: check_quotes(file))

    def parse(columns: list[str], bounded: bool) -> Iterator[Table]:
        if bounded:
            quote_notes()  # first, since Polars would load all that follows an unclosed quote
            size = decoding.BATCH_BYTES * len(lines) // sum(map(len, lines)) + 1
            frames: Iterator[pl.DataFrame] = _scan(file).collect_batches(chunk_size=size)
        else:
            is_wanted = reading.decimal != "," and 2 * len(columns) > len(header)
            frames = iter([_read(file, _find_float_columns(file.names, rows[at + 1 :]) if is_wanted else ())])
        height, has_blanks = 0, False
        frame = pl.DataFrame(schema=dict.fromkeys(file.names, pl.String))  # if there are no rows
        for frame in frames:
            height += frame.height
            has_blanks |= frame[file.names[-1]].has_nulls()
            yield Table(frame[file.names])
        # Checking every file would add 25% to the time for its quotes, and 95% for its cell counts.
        may_span_lines = bounded or _has_joined_lines(text.path, file.skip + height)
        may_be_ragged = file.width > len(header) or (has_blanks and not has_full_rows(file, height))
        found = (quote_notes() if may_span_lines else ()) + (check_cell_counts(file) if may_be_ragged else ())
        yield Table(frame[file.names].clear(), found)

    def parts(columns: list[str], bounded: bool) -> Iterator[Table]:
        try:
            yield from trim_rows(parse(columns, bounded), columns, text.notes + notes)
        except pl.exceptions.PolarsError:
            check_quotes(file, every_line=True)
            check_cell_counts(file)
            raise

    decimal = "," if separator == ";" else None
    return Source(
        header, file.names, parts, typed=False, decimal=decimal, separator=separator, encoding=text.encoding
    )


def _guess_separator(lines: list[str], default: str) -> str:
    """From the header alone: a title above it and decimal commas below it mislead `csv.Sniffer`."""
    unquoted = re.sub(r'"[^"]*"', "x", "".join(lines)).splitlines() or [""]
    header = next((line for line in unquoted if re.search(rf"[{_SEPARATORS}][^\W\d]", line)), unquoted[0])
    return next((separator for separator in _SEPARATORS if separator in header), default)


def _split_top_rows(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The rows in which the header is sought, and the line that each ends on."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    rows, ends = [], []
    with suppress(csv.Error):  # at a cell too long for `csv`, the header has gone by
        for row in islice(reader, HEADER_ROWS):
            rows.append(row)
            ends.append(reader.line_num)
    return rows, ends


def _has_joined_lines(path: Path, expected: int) -> bool:
    """Whether quotes make the file longer than `expected` lines. Seeking a quote is quicker than counting."""
    with path.open("rb") as file:
        has_quote = any(b'"' in chunk for chunk in iter(lambda: file.read(1 << 18), b""))
    return has_quote and pl.scan_lines(path, glob=False).select(pl.len()).collect().item() != expected


def _find_float_columns(names: list[str], rows: list[list[str]]) -> set[str]:
    """The columns that begin with plain numbers, among them a fraction that proves the decimal point."""
    columns = zip(names, zip(*(row for row in rows if len(row) >= len(names)), strict=False), strict=False)
    return {
        name
        for name, cells in columns
        if all(map(_PLAIN.fullmatch, cells))
        and any(re.match(PROVES_MARK["."], cell) and float(cell) % 1 for cell in cells)
    }


def _read(file: CsvFile, floats: Collection[str]) -> pl.DataFrame:
    """All rows, with `floats` parsed by Polars if they are plain throughout. As text they take 48% longer."""
    if floats:
        with suppress(pl.exceptions.PolarsError):
            frame = _scan(file, floats).collect()
            # A sum betrays both the text 'NaN' and an id that is too long for a float.
            if all(abs(float(frame[name].sum())) < 2**52 for name in floats):
                return frame
    return _scan(file).collect()


def _scan(file: CsvFile, floats: Collection[str] = ()) -> pl.LazyFrame:
    """Every column, wanted or not, since only then does Polars object to a surplus cell."""
    names = deduplicate_names(file.names + [""] * (file.width - len(file.names)))
    return pl.scan_csv(
        file.text.path,
        has_header=False,
        skip_lines=file.skip,
        schema={name: pl.Float64 if name in floats else pl.String for name in names},
        separator=file.separator,
        missing_columns="insert",
        raise_if_empty=False,
        glob=False,
    )
