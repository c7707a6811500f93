"""Write a table as CSV, TSV, JSON Lines, Parquet or xlsx. Text stays text, and is never run as a formula."""

import gzip
import io
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import accumulate, chain
from pathlib import Path
from typing import IO, Any, cast

import polars as pl

from netgain.errors import InputError
from netgain.files.amounts import parse_unambiguous
from netgain.files.atomic_write import atomic_write, check_target
from netgain.files.dates import find_endless
from netgain.files.frames import to_text
from netgain.files.options import Dialect, Reading
from netgain.files.sources import open_source
from netgain.files.time_zones import has_fixed_zone, has_unknown_zone, write_fixed_zone

TABLE_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".jsonl", ".jsonl.gz", ".ndjson", ".xlsx")

EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CHARACTERS = 1_048_576, 16_384, 32_767
_FORMULA = r"^(?:\s*[=+\-@]|[\t\r])"

_NUMBER = r"^\s*[+-]?(?:[$€£¥] ?)?(?:[0-9.,][0-9.,'\s]*(?:[eE][+-]?[0-9]+)?)?(?:[%$€£¥]|[A-Z]{3})?\s*$"


def write_batches(
    batches: Iterable[pl.DataFrame],
    path: str | os.PathLike[str],
    inputs: Iterable[object] = (),
    dialect: Dialect | None = None,
) -> None:
    """Write frames with the same columns as one table, in the format that the suffix names."""
    check_target(path, suffixes=TABLE_SUFFIXES)
    name, dialect = Path(path).name.lower(), dialect or Dialect()
    suffix = Path(name.removesuffix(".gz")).suffix
    with atomic_write(path, inputs) as draft:
        if suffix == ".parquet":
            _write_parquet(batches, draft)
        elif suffix == ".xlsx":
            with workbook(draft) as book:
                fill_sheet(book, book.add_worksheet(), batches, is_all_text=dialect.is_all_text)
        else:
            separator = {".csv": dialect.separator, ".tsv": "\t"}.get(suffix)
            with draft.open("wb") as file:
                packed = gzip.GzipFile("", "wb", 6, file, mtime=0) if name.endswith(".gz") else file
                with io.TextIOWrapper(packed, dialect.encoding if separator else "utf-8", newline="") as text:
                    _write_text(batches, text, separator, dialect)


def refuse_long_workbook(
    path: str | os.PathLike[str] | None, data: Any, reading: Reading | None, share: float = 1.0
) -> None:
    """Before the work: refuse an xlsx `path` whose sheet can't hold this share of the rows of `data`."""
    if path and Path(path).suffix.lower() == ".xlsx":
        source = open_source(data, reading or Reading())
        for rows in accumulate(part.frame.height for part in source.parts(source.names[:1], True)):
            _check_fits(pl.DataFrame(), 1 + int(share * rows))


def _write_text(
    batches: Iterable[pl.DataFrame], file: IO[str], separator: str | None, dialect: Dialect
) -> None:
    cells, comma = pl.col(pl.String), dialect.decimal == ","
    # A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
    risky = cells.str.contains(_FORMULA) & ~cells.str.contains(_NUMBER)
    for number, batch in enumerate(batches):
        if separator is None:
            file.write(_to_writable(batch, keep_nested=True).write_ndjson())
            continue
        header = [] if number else [pl.DataFrame([batch.columns], orient="row")]
        for frame in (*header, _to_writable(batch)):
            safe = frame.with_columns(pl.when(risky).then("'" + cells).otherwise(cells).name.keep())
            try:
                file.write(safe.write_csv(include_header=False, separator=separator, decimal_comma=comma))
            except UnicodeEncodeError as error:
                raise InputError(
                    f"The input is {dialect.encoding} text, which can't spell {error.object[error.start]!r}. "
                    "Save the input as UTF-8, or write .xlsx."
                ) from None


def _write_parquet(batches: Iterable[pl.DataFrame], draft: Path) -> None:
    """Polars can't append to a Parquet file, so the batches wait on disk and are then streamed into one.

    An IO plugin would need no parts, but draws the batches, and so runs the user's model, on another thread.
    """
    with tempfile.TemporaryDirectory(dir=draft.parent, prefix=draft.name) as folder:
        parts = []
        try:
            for number, batch in enumerate(batches):
                parts.append(Path(folder, f"{number}.parquet"))
                writable = _to_writable(batch, keep_nested=True, keep_binary=True)
                writable.write_parquet(parts[-1], compression="lz4")
            pl.scan_parquet(parts, glob=False).sink_parquet(draft)
        except pl.exceptions.ComputeError as error:
            if "os error" not in str(error):  # Polars reports a full disk as it does any other failure
                raise
            raise OSError(str(error).rpartition(": ")[2]) from error


@contextmanager
def workbook(draft: Path) -> Iterator[Any]:
    """A workbook that streams to disk, so each sheet is written from the top down."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    options = {
        "constant_memory": True,
        "strings_to_formulas": False,
        "strings_to_urls": False,
        "nan_inf_to_errors": True,
        "remove_timezone": True,
        "default_date_format": "yyyy-mm-dd hh:mm:ss",
        "use_zip64": True,
    }
    with tempfile.TemporaryDirectory() as scratch:
        book = Workbook(draft, {**options, "tmpdir": scratch})
        try:
            yield book
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None
        finally:  # after a failure, XlsxWriter leaves one temporary file open for each sheet
            for sheet in book.worksheets():
                sheet.row_data_fh.close()


def fill_sheet(book: Any, sheet: Any, batches: Iterable[pl.DataFrame], *, is_all_text: bool = False) -> None:
    @cache
    def style_of(unit: str) -> Any:
        pattern = "0.00%" if unit == "%" else f'#,##0.00 "{unit}"'
        return book.add_format({"num_format": pattern}) if unit else None

    def write_text(sheet: Any, row: int, column: int, text: str, *_: Any) -> Any:
        if is_all_text and row and (amount := parse_unambiguous(text)):
            return sheet.write_number(row, column, amount[0], style_of(amount[1]))
        return sheet.write_string(row, column, text)

    sheet.add_write_handler(str, write_text)
    sheet.add_write_handler(int, _write_integer)
    row = 0
    for batch in batches:
        _check_fits(batch := _to_writable(batch), max(row, 1))
        for cells in chain([] if row else [batch.columns], batch.iter_rows()):
            sheet.write_row(row, 0, cells)
            row += 1


def _write_integer(sheet: Any, row: int, column: int, value: int, *style: Any) -> Any:
    """A spreadsheet keeps 15 digits, so a longer id is written as text."""
    return sheet.write_string(row, column, str(value)) if abs(value) >= 10**15 else None


def _check_fits(batch: pl.DataFrame, written: int) -> None:
    longest = max((cells.str.len_chars().max() or 0 for cells in batch.select(pl.col(pl.String))), default=0)
    for size, limit, what in (
        (written + batch.height, EXCEL_ROWS, "rows"),
        (batch.width, EXCEL_COLUMNS, "columns"),
        (cast(int, longest), EXCEL_CHARACTERS, "characters in a cell"),
    ):
        if size > limit:
            raise InputError(
                f"An xlsx sheet holds at most {limit:,} {what}. Write .csv, .tsv, .parquet or .jsonl instead."
            )


def _to_writable(batch: pl.DataFrame, keep_nested: bool = False, keep_binary: bool = False) -> pl.DataFrame:
    """The batch with text in place of the types that a format has no cell for."""

    def flat(cells: pl.Series) -> pl.Series:
        if isinstance(cells.dtype, pl.BaseExtension) and not keep_binary:
            return flat(cells.ext.storage())
        # Parquet has no record without fields, and JSON no bytes.
        lacked = "Struct({})" if keep_binary else "Binary"
        if cells.dtype == pl.Object or (cells.dtype.is_nested() and lacked in str(cells.dtype)):
            return pl.Series(cells.name, [to_text(cell) for cell in cells.to_list()], pl.String)
        if has_unknown_zone(cells.dtype) and not keep_binary:
            return flat(cells.dt.convert_time_zone("UTC"))
        if (
            cells.dtype in (pl.Date, pl.Datetime)
            and not keep_binary
            and (endless := find_endless(cells)).any()
        ):
            signs = (cells.to_physical() > 0).replace_strict({True: "infinity", False: "-infinity"})
            return signs.zip_with(endless, flat(cells.set(endless, None)).cast(pl.String))
        if cells.dtype == pl.Binary and not keep_binary:
            return cells.bin.encode("hex")
        if has_fixed_zone(cells.dtype) and not keep_binary:
            return write_fixed_zone(cells)
        if keep_nested:
            return cells
        if cells.dtype.is_nested():
            as_json = pl.struct("x").struct.json_encode().str.slice(5).str.head(-1)
            encoded = cells.to_frame("x").select(as_json)
            return encoded.to_series().alias(cells.name).set(cells.is_null(), None)
        if cells.dtype == pl.Duration:
            return cells.dt.to_string("iso")
        return cells.cast(pl.String) if cells.dtype in (pl.Categorical, pl.Enum) else cells

    return pl.DataFrame([flat(cells) for cells in batch])
