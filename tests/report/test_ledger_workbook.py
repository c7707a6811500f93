import re

import openpyxl
import polars as pl
import pytest
from memos import screening
from polars.testing import assert_frame_equal

from netgain import InputError


def recalculated(book, address):
    """The few kinds of formula that the workbook uses."""
    value = book["Summary"][address].value
    if not isinstance(value, str):
        return value
    if total := re.fullmatch(r"=SUM\(Ledger!(.*)\)", value):
        return sum(cell.value for (cell,) in book["Ledger"][total[1]])
    first, sign, second = re.fullmatch(r"=(B\d+)([-*])(B\d+)", value).groups()
    first, second = recalculated(book, first), recalculated(book, second)
    return first - second if sign == "-" else first * second


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    screening().save_ledger(path := tmp_path_factory.mktemp("ledger") / "ledger.xlsx")
    return path


def test_totals_are_formulas_over_the_rows_and_match_the_memo(path):
    book, stored, summary = (
        openpyxl.load_workbook(path),
        openpyxl.load_workbook(path, data_only=True),
        screening().to_dict(),
    )
    assert book.sheetnames == ["Summary", "Assumptions", "Ledger"]
    cells = {label.value: cell for label, cell in book["Summary"].iter_rows(max_col=2)}
    for label, expected in {
        "Gain": summary["candidates"][0]["gain"],
        "Gain with today's practice (approve)": summary["baseline"]["gain"],
        "Uplift in the verdict": summary["verdict"]["uplift"],
        "Uplift a year": summary["lifetime"]["leader"]["uplift_a_year"],
    }.items():
        assert cells[label].data_type == "f"
        assert recalculated(book, cells[label].coordinate) == pytest.approx(expected)
        assert stored["Summary"][cells[label].coordinate].value == pytest.approx(expected)


def test_the_assumptions_and_the_payoff_are_there(path):
    rows = list(openpyxl.load_workbook(path, read_only=False)["Assumptions"].values)
    assert ("fee", 0.02, 0.01, 0.03) in rows
    assert ("approve", "fee * amount", "(fee - 1) * amount", None) in rows


@pytest.mark.parametrize(("suffix", "read"), [(".csv", pl.read_csv), (".parquet", pl.read_parquet)])
def test_other_formats_hold_the_ledger_of_the_candidate_named(tmp_path, suffix, read):
    screening().save_ledger(path := tmp_path / f"ledger{suffix}", "rough")
    assert_frame_equal(read(path), screening().ledger("rough"), check_dtypes=False)


def test_too_many_rows_for_excel_names_the_other_formats_and_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr("netgain.files.writers.EXCEL_ROWS", 3_000)  # the header needs one more
    with pytest.raises(InputError, match=r"at most 3,000 rows.*\.csv.*\.parquet"):
        screening().save_ledger(tmp_path / "ledger.xlsx")
    assert not list(tmp_path.iterdir())
