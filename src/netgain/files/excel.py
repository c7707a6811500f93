"""Read one sheet of an xlsx workbook."""

import re
import zipfile
from collections.abc import Iterable
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from netgain.errors import Check, InputError, find, in_rows, listing, suggest
from netgain.files.excel_formulas import count_columns, find_uncalculated
from netgain.files.frames import series_from_values, to_text
from netgain.files.header_footer import HEADER_ROWS, IS_BLANK_ROW, deduplicate_names, find_header, trim_rows
from netgain.files.options import Reading, Source, Table

MAX_UNPACKED_BYTES = 1 << 30  # bytes; about a million rows of 25 columns
MAX_CELLS = 100_000_000  # in the rectangle around a sheet's values, all of which is held in memory
_EXTENT = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]+)([0-9]+)"')
_FILLED = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)([0-9]+)"[^>/]*>')


def open_workbook(path: Path, reading: Reading) -> Source:
    rows, uncalculated, notes = _read_sheet(path, reading.sheet)
    top = [[to_text(cell) or "" for cell in row] for row in rows[:HEADER_ROWS]]
    at, skipped = find_header(top)
    header = [name.strip() for name in top[at]]
    names = deduplicate_names(header)
    columns = zip_longest(names, zip(*rows[at + 1 :], strict=True), fillvalue=())
    series = (series_from_values(str(name), cells) for name, cells in columns)
    table = Table(pl.DataFrame([_cast_whole_numbers(cells) for cells in series]))
    faults = _describe_uncalculated(
        table, names, {c: [r - at - 1 for r in each if r > at] for c, each in uncalculated.items()}
    )
    return Source(
        header,
        names,
        lambda wanted, _: trim_rows([table], wanted, notes + skipped),
        typed=False,
        faults=faults,
    )


def _describe_uncalculated(
    table: Table, names: list[str], uncalculated: dict[int, list[int]]
) -> dict[str, str]:
    """A fault for each column with such formulas in the table's own rows. Totals below them do no harm."""
    if not any(uncalculated.values()):
        return {}
    filled = np.flatnonzero(~table.frame.select(IS_BLANK_ROW).to_series().to_numpy())
    body = filled[: sum(part.frame.height for part in trim_rows([table], names[:1]))]
    harmless = {*filled[len(body) :], table.frame.height - 1} - {*body}
    faults = {}
    for column, rows in uncalculated.items():
        if own := [row for row in rows if row not in harmless]:
            where = in_rows(np.searchsorted(np.union1d(body, own), own).tolist())
            faults[names[column]] = (
                f"has formulas that were never calculated in {where}. "
                "Open the workbook in a spreadsheet, recalculate and save it, or write values in their place."
            )
    return faults


def _read_sheet(
    path: Path, wanted: str | None
) -> tuple[list[list[Any]], dict[int, list[int]], tuple[Check, ...]]:
    """The cells of the sheet that was asked for, or else of the visible sheet that has the most.

    Formulas that were never calculated are blank, and their rows are listed by column.
    """
    from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

    _check_size(path)
    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            names = [sheet.name for sheet in sheets]
            if wanted is None:
                choices = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
            elif found := find(wanted, names):
                choices = [found]
            else:
                raise InputError(f"{path} has no sheet {wanted!r}. {suggest(wanted, names)}")
            loaded = (book.get_sheet_by_name(name, load_merged_cells=False) for name in choices or names)
            sheet = max(loaded, key=lambda sheet: sheet.height * sheet.width)
            cells = sheet.to_python(preserve_errors=True, empty_as_none=True)
    except CalamineError as error:
        raise InputError(
            f"{path} is not a readable workbook ({error}). Save it again as xlsx or CSV."
        ) from None
    rows = [[cell.value if isinstance(cell, CellError) else cell for cell in row] for row in cells]
    top, left = sheet.start or (0, 0)
    uncalculated = {
        column - left: [row - top for row in found if 0 <= row - top < len(rows)]
        for column, found in find_uncalculated(path, sheet.name).items()
        if 0 <= column - left < sheet.width
    }
    for column, own in uncalculated.items():
        for row in own:
            rows[row][column] = None
    if len(choices) < 2:
        return rows, uncalculated, ()
    others = listing(name for name in choices if name != sheet.name)
    message = f"Read the largest sheet, {sheet.name!r}. --sheet reads another: {others}."
    return rows, uncalculated, (Check("chosen-sheet", message),)


def _check_size(path: Path) -> None:
    """Look at the XML first: Calamine allocates the rectangle around a sheet's values, and has no limit."""
    with zipfile.ZipFile(path) as archive:
        if (size := sum(member.file_size for member in archive.infolist())) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{path} unpacks to {size >> 20:,} MB, and the limit for a workbook is "
                f"{MAX_UNPACKED_BYTES >> 20:,} MB. Save the sheet as CSV."
            )
        for member in archive.infolist():
            content = archive.read(member)  # fails unless the member is as small as it claims
            extent = _EXTENT.search(content, 0, 4096)
            # The stated extent also takes in cells that only have a format, so a large one proves nothing.
            # Scanning every cell regardless would add 70% to the time of reading a workbook.
            if (not extent or _area([extent]) > MAX_CELLS) and _area(_FILLED.finditer(content)) > MAX_CELLS:
                raise InputError(
                    f"A sheet of {path} spans over {MAX_CELLS:,} cells, which is the limit. "
                    "Delete any stray cells far from the table, or save the sheet as CSV."
                )


def _area(cells: Iterable[re.Match[bytes]]) -> int:
    columns, height = {b"A"}, 0
    for cell in cells:
        columns.add(cell[1])
        height = max(height, int(cell[2][:9]))
    last = max(columns, key=lambda letters: (len(letters), letters))[:9]
    return height * count_columns(last)


def _cast_whole_numbers(cells: pl.Series) -> pl.Series:
    """Integers where every number is whole, since a sheet stores them all as floats."""
    if cells.dtype == pl.Float64 and ((cells == cells.floor()) & (cells.abs() < 2**53)).all():
        return cells.cast(pl.Int64)
    return cells
