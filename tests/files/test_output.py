import os
import signal
from datetime import date, timedelta

import openpyxl
import polars as pl
import pytest

from netgain.errors import InputError
from netgain.files.atomic_write import atomic_write, check_target
from netgain.files.readers import read_table
from netgain.files.writers import TABLE_SUFFIXES, write_batches

TABLE = pl.DataFrame({"x": [0.1, None, 1 / 3], "name": ["a,b", 'é"', "c\nd"], "day": [date(2025, 1, 2)] * 3})


@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
def test_batches_read_back_as_one_table(tmp_path, suffix):
    path = tmp_path / f"out{suffix}"
    write_batches(TABLE.iter_slices(2), path)
    assert read_table(path).frame.rows() == TABLE.rows()
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".jsonl", ".xlsx"])
def test_any_type_of_column_can_be_written(tmp_path, suffix):
    table = pl.DataFrame(
        {"tags": [["a"]], "record": [{"k": 1}], "blob": [b"a"], "wait": [timedelta(1)], "x": [1]}
    )
    write_batches([table], tmp_path / f"out{suffix}")
    assert read_table(tmp_path / f"out{suffix}").frame["x"].to_list() == [1]


def test_formulas_stay_text_in_csv(tmp_path):
    cells = ["=1+1", "@SUM(A1)", "-2+3", "+A1", "-12.5", "-1 200,5 €", "-", "a=b"]
    write_batches([pl.DataFrame({"=name": pl.Series(cells, dtype=pl.Categorical)})], tmp_path / "out.tsv")
    written = (tmp_path / "out.tsv").read_text("utf-8").splitlines()
    assert written == ["'=name", "'=1+1", "'@SUM(A1)", "'-2+3", "'+A1", *cells[4:]]


def test_formulas_and_long_ids_stay_text_in_xlsx(tmp_path):
    write_batches([pl.DataFrame({"=name": ["=1+1", "{=1+1}"], "id": [2**60 + 1, 5]})], tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [(cell.value, cell.data_type) for cell in sheet["A"]] == [
        ("=name", "s"),
        ("=1+1", "s"),
        ("{=1+1}", "s"),
    ]
    assert [cell.value for cell in sheet["B"]] == ["id", str(2**60 + 1), 5]


def test_past_the_rows_of_a_sheet_other_formats_are_named(tmp_path, monkeypatch):
    monkeypatch.setattr("netgain.files.writers.EXCEL_ROWS", 4)
    write_batches([TABLE], tmp_path / "fits.xlsx")
    with pytest.raises(InputError, match=r"at most 4 rows.*\.parquet"):
        write_batches([TABLE, TABLE.head(1)], tmp_path / "out.xlsx")
    assert os.listdir(tmp_path) == ["fits.xlsx"]


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx"])
def test_ctrl_c_leaves_the_earlier_output(tmp_path, suffix):
    def interrupted():
        yield TABLE
        raise KeyboardInterrupt

    path = tmp_path / f"out{suffix}"
    path.write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        write_batches(interrupted(), path)
    assert path.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("suffix", [".csv", ".csv.gz", ".parquet", ".jsonl", ".xlsx"])
def test_a_full_disk_gets_one_line_and_leaves_the_earlier_output(tmp_path, suffix):
    resource = pytest.importorskip("resource")
    path = tmp_path / f"out{suffix}"
    path.write_text("earlier")
    table = pl.select(x=pl.int_range(20_000).sqrt())
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        with pytest.raises(InputError, match=r"^Can't write .*Nothing was changed[^\n]*$"):
            write_batches(table.iter_slices(1000), path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert path.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_input_is_never_overwritten(tmp_path, link):
    source = tmp_path / "in.csv"
    source.write_text("x\n1\n")
    link(source, tmp_path / "alias.csv")
    for target in (source, tmp_path / "alias.csv"):
        with pytest.raises(InputError, match="over the input"):
            write_batches([TABLE], target, inputs=[TABLE, str(source)])
    with pytest.raises(InputError, match="into the input folder"):
        check_target(tmp_path / "out.parquet", [tmp_path])


def test_an_output_has_ordinary_permissions_or_keeps_its_own(tmp_path):
    (tmp_path / "ordinary").touch()
    (tmp_path / "private").touch(0o600)
    for name in ("new", "private"):
        with atomic_write(tmp_path / name) as draft:
            draft.write_text("x")
    assert (tmp_path / "new").stat().st_mode == (tmp_path / "ordinary").stat().st_mode
    assert (tmp_path / "private").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("name", "message"), [("out.doc", r"\.csv"), ("no/out.csv", "no folder"), ("dir.csv", "a folder")]
)
def test_a_bad_target_is_refused_up_front(tmp_path, name, message):
    (tmp_path / "dir.csv").mkdir()
    with pytest.raises(InputError, match=message):
        check_target(tmp_path / name, (), TABLE_SUFFIXES)
