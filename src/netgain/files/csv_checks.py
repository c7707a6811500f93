"""Name the rows of a CSV file that have a stray quote, or too many or too few cells.

Polars names no row when it fails. It also pads short rows, and joins all that lies between two stray quotes into one
cell, in silence: one such pair took 250 rows from a file of 400. So its lines are checked against RFC 4180 here.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from netgain.errors import Check, InputError
from netgain.files.column_profile import Matches
from netgain.files.decoding import Utf8File

_LINE, _ROW, _CELLS = pl.col("line"), pl.col("row"), pl.col("cells")
_STARTS_QUOTED, _ENDS_QUOTED = pl.col("starts_quoted"), pl.col("ends_quoted")
# A line of a cell that spans several, with the quotes that make it a row of its own.
_OPENING, _CLOSING = (pl.when(is_quoted).then(pl.lit('"')) for is_quoted in (_STARTS_QUOTED, _ENDS_QUOTED))
_CLOSED = pl.concat_str(_OPENING, _LINE, _CLOSING, ignore_nulls=True)


@dataclass(frozen=True)
class CsvFile:
    text: Utf8File
    separator: str
    skip: int  # lines up to and including the header
    names: list[str]
    width: int  # rows may end in separators that the header lacks


def check_quotes(file: CsvFile, *, every_line: bool = False) -> tuple[Check, ...]:
    """Refuse a stray quote that joins lines, or with `every_line` any. Note a pair that may be stray."""
    separator, gaps = pl.escape_regex(file.separator), len(file.names) - 1
    cell = rf'(?:"(?:[^"]|"")*"|[^"{separator}]*)'
    is_valid = _CLOSED.str.contains(rf"^\x{{feff}}?{cell}(?:{separator}{cell})*$")
    lines = _scan_lines(file)
    if every_line and (invalid := lines.filter(~is_valid).head(1).collect()).height:
        raise _stray_quote(invalid["row"][0], file)
    edges = lines.filter(_STARTS_QUOTED != _ENDS_QUOTED).select(
        _ROW,
        is_valid=is_valid,
        may_be_row=_LINE.str.count_matches(separator) >= gaps,
        is_row=_LINE.str.count_matches(separator) - _LINE.str.count_matches(f"{separator} ") == gaps,
    )
    rows = edges.group_by("row").agg(pl.all().all(), is_closed=pl.len() % 2 == 0).sort("row").collect()
    if (invalid := rows.filter(~pl.all_horizontal("is_valid", "is_closed"))).height:
        raise _stray_quote(invalid["row"][0], file)
    # Two stray quotes can pair up validly. They show as cells whose first and last lines are whole rows.
    if gaps and rows.height and rows["is_row"].all():
        raise _stray_quote(rows["row"][0], file)
    message = "Read several lines as one cell in row {:,}. If they are rows, remove the stray quote there."
    doubtful = rows.filter("may_be_row")["row"]
    return tuple(Check("assumed-reading", message.format(row)) for row in doubtful[:1])


def has_full_rows(file: CsvFile, rows: int) -> bool:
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


def check_cell_counts(file: CsvFile) -> tuple[Check, ...]:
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
