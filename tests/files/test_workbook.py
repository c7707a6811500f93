import zipfile
from datetime import date, datetime

import openpyxl
import polars as pl
import pytest
import xlsxwriter

from netgain.errors import InputError
from netgain.files import excel
from netgain.files.readers import Needs, Reading, read_batches, read_table

AMOUNT = Needs(numbers=frozenset({"amount"}))


def book(folder, **sheets):
    made = openpyxl.Workbook()
    made.remove(made.active)
    for name, rows in sheets.items():
        sheet = made.create_sheet(name)
        for row in rows:
            sheet.append(row)
    made.save(folder / "book.xlsx")
    return folder / "book.xlsx"


def test_a_sheet_as_people_keep_it(tmp_path):
    rows = [
        ["Payments"],
        [],
        ["day", "Amount", 2025],
        [date(2025, 1, 2), 1.125, 1],
        [],
        [datetime(2025, 1, 3, 9), "1.200,50", 0],
        ["Total", 1201.625],
    ]
    table = read_table(book(tmp_path, data=rows), AMOUNT)
    assert table.frame.columns == ["day", "amount", "2025"]
    assert table.frame.rows() == [(datetime(2025, 1, 2), 1.125, 1), (datetime(2025, 1, 3, 9), 1200.5, 0)]
    assert [note.code for note in table.notes] == ["skipped-lines"] * 3


def test_an_error_cell_is_not_taken_for_a_blank(tmp_path):
    with pytest.raises(InputError, match=r"#DIV/0!.*row 2"):
        read_table(book(tmp_path, data=[["amount"], [1], ["#DIV/0!"]]), AMOUNT)


def test_the_largest_sheet_is_read_aloud_unless_one_is_named(tmp_path):
    path = book(tmp_path, summary=[["amount"], [3]], data=[["amount"], [1], [2]], blank=[])
    table = read_table(path, AMOUNT)
    assert table.frame["amount"].to_list() == [1, 2]
    assert "--sheet" in table.notes[0].message
    assert read_table(path, AMOUNT, Reading(sheet="Summary")).frame.rows() == [(3,)]
    with pytest.raises(InputError, match="Did you mean 'data'"):
        read_table(path, AMOUNT, Reading(sheet="date"))
    with pytest.raises(InputError, match="empty"):
        read_table(path, AMOUNT, Reading(sheet="blank"))


def test_a_header_alone_is_an_empty_table(tmp_path):
    assert read_table(book(tmp_path, data=[["amount", "x"]]), AMOUNT).frame.shape == (0, 2)


def test_a_workbook_past_the_size_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(excel, "MAX_UNPACKED_BYTES", 1 << 20)
    with pytest.raises(InputError, match="the limit for a workbook is 1 MB"):
        read_table(book(tmp_path, data=[[f"{row}" + "x" * 30_000] for row in range(40)]))


def test_a_stray_cell_far_away_does_not_exhaust_memory(tmp_path):
    made = openpyxl.Workbook()
    made.active["A1"], made.active["XFD20000"] = "amount", 1
    made.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="stray cells"):
        read_table(tmp_path / "far.xlsx")


def test_the_kickstarter_workbook_reads(shared):
    frame = read_table(shared / "data/as_saved/kickstarter.xlsx", Needs(numbers=frozenset({"goal"}))).frame
    assert frame.shape == (4114, 21)
    assert frame.select("goal", "outcomes", "staff_pick").row(0) == (8500, "successful", False)
    assert frame["Date Ended Conversion"].dtype == pl.Datetime


def orders(folder, writer, amounts, total=None):
    """Prices of 1, 2, ... and these amounts, from C3. A pair is a formula with the result to store for it."""
    rows = [("price", "amount"), *enumerate(amounts, 1), *([total] if total else [])]
    if writer == "openpyxl":
        return book(folder, notes=[["=1+1"]], data=[[], [], *([None, None, *row] for row in rows)])
    with xlsxwriter.Workbook(folder / "book.xlsx") as made:
        made.add_worksheet().write("A1", "=1+1")
        sheet = made.add_worksheet()
        for row, cells in enumerate(rows, 2):
            for column, cell in enumerate(cells, 2):
                sheet.write(row, column, *((cell[0], None, cell[1]) if isinstance(cell, tuple) else (cell,)))
    return folder / "book.xlsx"


@pytest.mark.parametrize("writer", ["openpyxl", "xlsxwriter"])
@pytest.mark.parametrize(
    ("amounts", "where"),
    [(["=3*C4", "=3*C5", "=3*C6"], r"3 rows \(rows 1, 2, 3\)"), ([3, 6, "=3*C6"], r"1 row \(row 3\)")],
)
def test_formulas_that_were_never_calculated_stop_only_a_case_that_needs_them(
    tmp_path, writer, amounts, where
):
    path = orders(tmp_path, writer, amounts)
    with pytest.raises(InputError, match=f"'amount' has formulas that were never calculated in {where}"):
        read_table(path, AMOUNT)
    table = read_table(path)
    assert table.frame.to_dict(as_series=False) == {"price": [1, 2, 3]}
    assert "Left out 'amount', which has formulas" in table.notes[-1].message
    assert next(read_batches(path))[0]["amount"][2] is None


def test_formulas_with_stored_results_are_read(tmp_path):
    path = orders(tmp_path, "xlsxwriter", [("=C4-1", 0), ("=C5-1", 1), ("=C6-1", 2)])
    assert read_table(path, AMOUNT).frame["amount"].to_list() == [0, 1, 2]


def test_zeros_that_a_spreadsheet_calculated_are_read(tmp_path):
    path = orders(tmp_path, "xlsxwriter", ["=0*C4", "=0*C5"])
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "saved.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b' fullCalcOnLoad="1"', b""))
    assert read_table(tmp_path / "saved.xlsx", AMOUNT).frame["amount"].to_list() == [0, 0]


@pytest.mark.parametrize("writer", ["openpyxl", "xlsxwriter"])
@pytest.mark.parametrize("label", ["Total", "=SUM(C4:C6)"])
def test_totals_that_were_never_calculated_do_no_harm(tmp_path, writer, label):
    path = orders(tmp_path, writer, [3, 6, 9], (label, "=SUM(D4:D6)"))
    assert read_table(path, AMOUNT).frame.rows() == [(1, 3), (2, 6), (3, 9)]
