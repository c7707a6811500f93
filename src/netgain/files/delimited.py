"""Read CSV and TSV. Cells stay text, for the type of their column to be inferred from all of them.

Polars names no row when it fails. It also pads short rows, and joins all that lies between two stray quotes into one
cell, in silence: one such pair took 250 rows from a file of 400. So its lines are checked against RFC 4180 here.
"""

import csv
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from netgain.errors import Check, InputError
from netgain.files import decoding
from netgain.files.amounts import PROVES_MARK
from netgain.files.column_profile import Matches
from netgain.files.header_footer import HEADER_ROWS, deduplicate_names, find_header, trim_rows
from netgain.files.options import Reading, Source, Table

_SEPARATORS = "\t;,|"  # where a header has several, the earlier is the likelier
_PLAIN = re.compile(r"(?:-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?)?")
_LINE, _CELLS = pl.col("line"), pl.col("cells")
_STARTS_QUOTED, _ENDS_QUOTED = pl.col("starts_quoted"), pl.col("ends_quoted")
# A line of a cell that spans several, with the quotes that make it a row of its own.
_OPENING, _CLOSING = (pl.when(is_quoted).then(pl.lit('"')) for is_quoted in (_STARTS_QUOTED, _ENDS_QUOTED))
_CLOSED = pl.concat_str(_OPENING, _LINE, _CLOSING, ignore_nulls=True)


@dataclass(frozen=True)
class CsvFile:
    text: decoding.Utf8File
    separator: str
    skip: int  # lines up to and including the header
    names: list[str]
    width: int  # rows may end in separators that the header lacks


def open_delimited(path: Path, reading: Reading) -> Source:
    text = decoding.decode_to_utf8(path, reading.encoding)
    with text.path.open(encoding="utf-8-sig", newline="\n") as stream:
        lines = list(islice(stream, 2 * HEADER_ROWS))
    separator = reading.separator or _guess_separator(lines, "\t" if ".tsv" in path.name.lower() else ",")
    rows, ends = _split_top_rows(lines, separator)
    if lines and not rows:
        _check_quotes(CsvFile(text, separator, 0, [""], 1))
    at, notes = find_header(rows)
    header = [name.strip() for name in rows[at]]
    file = CsvFile(text, separator, ends[at], deduplicate_names(header), max(map(len, rows[at:])))
    if file.skip > at + 1:  # a title or heading spans lines
        _check_quotes(replace(file, skip=0))
    quote_notes = cache(lambda: _check_quotes(file))

    def parse(columns: list[str], bounded: bool) -> Iterator[Table]:
        if bounded:
            quote_notes()  # first, since a batch would take all that follows an unclosed quote
            frames = _read_batches(file)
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
        may_be_ragged = file.width > len(header) or (has_blanks and not _has_full_rows(file, height))
        found = (quote_notes() if may_span_lines else ()) + (
            _check_cell_counts(file) if may_be_ragged else ()
        )
        yield Table(frame[file.names].clear(), found)

    def parts(columns: list[str], bounded: bool) -> Iterator[Table]:
        try:
            yield from trim_rows(parse(columns, bounded), columns, text.notes + notes)
        except pl.exceptions.PolarsError:
            _check_quotes(file, every_line=True)
            _check_cell_counts(file)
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
    plain = {name: cells for name, cells in columns if all(map(_PLAIN.fullmatch, cells))}
    proves = re.compile(PROVES_MARK["."]).match
    return {name for name, cells in plain.items() if any(proves(cell) and float(cell) % 1 for cell in cells)}


def _read(file: CsvFile, floats: Collection[str]) -> pl.DataFrame:
    """All rows, with `floats` parsed by Polars if they are plain throughout. As text they take 48% longer."""
    if floats:
        with suppress(pl.exceptions.PolarsError):
            frame = _scan(file, floats).collect()
            # A sum betrays both the text 'NaN' and an id that is too long for a float.
            if all(abs(float(frame[name].sum())) < 2**52 for name in floats):
                return frame
    return _scan(file).collect()


def _read_batches(file: CsvFile) -> Iterator[pl.DataFrame]:
    """Polars' own batches would read some 400 MB ahead of a slow consumer."""
    # Polars judges a text by how it starts, so each batch starts with a full row that is then dropped.
    first = f"{file.separator.join('0' * file.width)}\n".encode()
    with file.text.path.open("rb") as stream:
        for _ in range(file.skip):
            stream.readline()
        while batch := stream.read(decoding.BATCH_BYTES) + stream.readline():
            lines, quotes = [first, batch], batch.count(b'"')
            while quotes % 2 and (line := stream.readline()):
                lines.append(line)
                quotes += line.count(b'"')
            yield _scan(file, batch=b"".join(lines)).collect()[1:]


def _scan(file: CsvFile, floats: Collection[str] = (), batch: bytes = b"") -> pl.LazyFrame:
    """Every column, wanted or not, since only then does Polars object to a surplus cell."""
    names = deduplicate_names(file.names + [""] * (file.width - len(file.names)))
    return pl.scan_csv(
        batch or file.text.path,
        has_header=False,
        skip_lines=0 if batch else file.skip,
        schema={name: pl.Float64 if name in floats else pl.String for name in names},
        separator=file.separator,
        missing_columns="insert",
        raise_if_empty=False,
        glob=False,
    )


def _check_quotes(file: CsvFile, *, every_line: bool = False) -> tuple[Check, ...]:
    """Refuse a stray quote that joins lines, or with `every_line` any. Note a pair that may be stray."""
    separator, gaps = pl.escape_regex(file.separator), len(file.names) - 1
    cell = rf'(?:"(?:[^"]|"")*"|[^"{separator}]*)'
    is_valid = _CLOSED.str.contains(rf"^\x{{feff}}?{cell}(?:{separator}{cell})*$")
    lines = _scan_lines(file)
    if every_line and (invalid := lines.filter(~is_valid).head(1).collect()).height:
        raise _stray_quote(invalid["row"][0], file)
    is_edge, may_be_row = _STARTS_QUOTED != _ENDS_QUOTED, _LINE.str.count_matches(separator) >= gaps
    is_row = _LINE.str.count_matches(separator) - _LINE.str.count_matches(f"{separator} ") == gaps
    cells = (
        lines.filter(_STARTS_QUOTED | _ENDS_QUOTED)
        .group_by("row")
        .agg(
            is_valid=is_valid.all() & (is_edge.sum() % 2 == 0),
            may_be_row=(may_be_row | ~is_edge).all(),
            is_row=(is_row | ~is_edge).all(),
            holds_rows=2 * (may_be_row & ~is_edge).sum() > (~is_edge).sum(),
            has_row=(is_row & ~is_edge).any(),
        )
    )
    rows = cells.sort("row").collect(engine="streaming")
    # Two stray quotes can pair up validly. They show as a cell with whole rows inside it, or else in that every
    # cell that spans lines starts and ends on a whole row.
    swallows = pl.all_horizontal("may_be_row", "holds_rows", "has_row") | pl.col("is_row").all()
    for is_stray in (~pl.col("is_valid"), swallows & (gaps > 0)):
        if (stray := rows.filter(is_stray)).height:
            raise _stray_quote(stray["row"][0], file)
    message = "Read several lines as one cell in row {:,}. If they are rows, remove the stray quote there."
    doubtful = rows.filter("may_be_row")["row"]
    return tuple(Check("assumed-reading", message.format(row)) for row in doubtful[:1])


def _has_full_rows(file: CsvFile, rows: int) -> bool:
    """Whether there is a separator outside quotes for every gap between cells, given that no row has too many."""
    separator, gaps, is_quoted, last = file.separator.encode(), 0, False, b""
    with file.text.path.open("rb") as stream:
        for _ in range(file.skip):
            stream.readline()
        while chunk := stream.read(1 << 18):
            codes, last = np.frombuffer(chunk, np.uint8), chunk[-1:]
            is_gap = codes == ord(separator)
            if is_quoted or b'"' in chunk:
                inside = np.logical_xor.accumulate(codes == ord('"')) ^ is_quoted
                is_gap, is_quoted = is_gap & ~inside, bool(inside[-1])
            gaps += int(np.count_nonzero(is_gap))
    # Polars lets one surplus separator pass at the very end of a file.
    return gaps == rows * (file.width - 1) and last != separator


def _check_cell_counts(file: CsvFile) -> tuple[Check, ...]:
    """Refuse a row with too many cells, and note those with too few."""
    named, unquoted = len(file.names), _CLOSED.str.replace_all('"[^"]*"', "x")
    padding = _LINE.str.slice(_LINE.str.strip_chars_end(f"{file.separator} \t").str.len_chars())
    filled = _CELLS - padding.str.count_matches(file.separator, literal=True)
    ragged = (
        _scan_lines(file)
        .with_columns(total=unquoted.str.count_matches(file.separator, literal=True).cast(pl.Int64).cum_sum())
        .filter(~_ENDS_QUOTED)
        .with_columns(cells=pl.col("total") - pl.col("total").shift(fill_value=0) + 1)
        .filter(named != _CELLS)
    )
    short = Matches(0)
    for batch in ragged.collect_batches():
        rows = batch.filter(padding != _LINE, (named > _CELLS) | (file.width < _CELLS) | (filled > named))
        if (long := rows.filter(named < _CELLS)).height:
            raise InputError(
                f"Row {long['row'][0]:,} has {long['cells'][0]} cells, but the header has {named}. Put quotes around "
                f"cells that hold {file.separator!r}, or pass --separator if that is not what separates them."
            )
        if rows.height:
            first = (*short.rows, *(rows["row"][:6] - 1))[:6]
            short = Matches(short.count + rows.height, first, short.example or rows["line"][0])
    message = f"Some rows have too few cells, so their last columns are blank: {short}."
    return (Check("short-rows", message),) if short.count else ()


def _scan_lines(file: CsvFile) -> pl.LazyFrame:
    """Each line below the header, its row from 1, and whether it starts and ends inside quotes."""
    quotes = pl.col("quotes")
    return (
        pl.scan_lines(file.text.path, glob=False)
        .slice(file.skip)
        .with_columns(quotes=_LINE.str.count_matches('"', literal=True) % 2)
        .with_columns(ends_quoted=quotes.cum_sum() % 2 == 1)
        .with_columns(starts_quoted=_ENDS_QUOTED ^ (quotes == 1))
        .with_columns(row=(~_STARTS_QUOTED).cum_sum())
    )


def _stray_quote(row: int, file: CsvFile) -> InputError:
    return InputError(
        f"There is a stray or unclosed quote in row {row:,}{'' if file.skip else ' from the top'}. "
        'Put quotes around a cell that holds one, and double it: "5"" disk".'
    )
