from datetime import date, datetime

import openpyxl
import polars as pl
import pytest

from netgain.errors import InputError
from netgain.files import excel
from netgain.files.readers import Needs, Reading, read_table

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
