import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from netgain.errors import InputError
from netgain.files.readers import Needs, Reading, read_table
from netgain.files.sources import open_source

NEEDS = Needs(numbers=frozenset({"amount"}), labels=frozenset({"label"}))
COLUMNS = {
    "Amount": [Decimal("1.10"), None],
    "label": [" a", "b"],
    "x": [float("nan"), 0.5],
    "code": ["1", "2"],
    "day": ["2025-01-02", None],
    "at": [datetime(2025, 1, 2, 12, tzinfo=ZoneInfo("Africa/Cairo")), None],
    "flag": [True, None],
    "wait": [timedelta(minutes=1), None],
}
ROWS = [
    (1.1, "a", None, "1", date(2025, 1, 2), datetime(2025, 1, 2, 12), True, 60),
    (None, "b", 0.5, "2", None, None, None, None),
]


@pytest.mark.parametrize(
    "make",
    [
        dict,
        pl.DataFrame,
        pl.LazyFrame,
        pa.table,
        lambda columns: pd.DataFrame(columns, index=[7, 7]),
        lambda columns: pd.DataFrame(columns).astype(object),
        lambda columns: pd.DataFrame(columns).convert_dtypes().astype({"label": "category"}),
        lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
        lambda columns: pl.DataFrame(columns).cast({"label": pl.Categorical, "code": pl.Enum(["1", "2"])}),
        lambda columns: [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)],
    ],
)
def test_every_kind_of_frame_gives_the_same_table(make):
    frame = read_table(make(COLUMNS), NEEDS).frame
    assert frame.columns == ["amount", *list(COLUMNS)[1:]]
    assert frame.rows() == ROWS


@pytest.mark.parametrize("row", [0, 1])
def test_a_lone_row_reads_as_it_does_in_its_table(row):
    table = pd.DataFrame(COLUMNS)
    for lone in (table.iloc[[row]], table.iloc[row], {name: cells[row] for name, cells in COLUMNS.items()}):
        assert read_table(lone, NEEDS).frame.rows() == [ROWS[row]]


def test_a_typed_frame_is_not_copied():
    frame = pl.DataFrame({"amount": [1.5], "label": ["a"], "day": [date(2025, 1, 2)]})
    assert read_table(frame, NEEDS).frame is frame
    table = pd.DataFrame({"amount": [1.5, 2.5], "label": [0, 1]})
    assert np.shares_memory(read_table(table, NEEDS).frame["amount"].to_numpy(), table["amount"].to_numpy())


def test_pandas_needs_no_pyarrow():
    script = """if True:
        import sys
        sys.modules["pyarrow"] = None
        import pandas as pd
        from netgain.files.readers import read_table
        table = pd.DataFrame({"s": ["a", None], "c": pd.Categorical(["b", None]), 0: pd.array([1, None])})
        assert read_table(table).frame.rows() == [("a", "b", 1), (None, None, None)]
    """
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_a_pandas_index_is_read_only_when_named():
    table = pd.DataFrame({"x": [1, 2]}, index=pd.date_range("2025-01-01", periods=2, tz=UTC, name="day"))
    assert read_table(table).frame.columns == ["x"]
    assert read_table(table, Needs(timestamps=frozenset({"day"}))).frame["day"][1] == datetime(2025, 1, 2)


def test_nested_features_are_left_out_aloud():
    frame = pl.DataFrame({"x": [1], "tags": [["a"]], "blob": [b"\x00"]})
    table = read_table(frame)
    assert table.frame.columns == ["x"]
    assert [note.code for note in table.notes] == ["unused-columns"] * 2
    with pytest.raises(InputError, match="'tags' holds lists"):
        read_table(frame, Needs(numbers=frozenset({"tags"})))


def test_long_decimal_ids_stay_exact():
    ids = pl.Series([Decimal(2**60 + 1), Decimal(2**60)], dtype=pl.Decimal(38, 0))
    frame = read_table(pl.DataFrame({"amount": ids, "label": ids}), NEEDS).frame
    assert frame["label"].to_list() == [2**60 + 1, 2**60]


def test_lenient_columns_are_forced_and_counted():
    needs = Needs(lenient_numbers=frozenset({"x", "y"}), lenient_timestamps=frozenset({"day"}))
    table = read_table(
        {"x": ["high", "low", "3"], "y": [None] * 3, "day": ["soon", "2 Jan 2025", None]}, needs
    )
    assert table.frame.rows() == [(None, None, None), (None, None, date(2025, 1, 2)), (3, None, None)]
    assert table.frame["y"].dtype.is_numeric()
    assert "2 rows (rows 1, 2)" in table.notes[0].message


def test_no_wanted_columns_still_give_the_rows():
    assert read_table(pl.DataFrame({"x": [1, 2]}), Needs(others=False)).frame.shape == (2, 0)


def test_a_folder_of_parquet_files_is_one_table(tmp_path):
    pl.DataFrame({"amount": [1.5, 2.5], "label": ["a", "b"]}).write_parquet(tmp_path, partition_by="label")
    (tmp_path / "_SUCCESS").touch()
    assert open_source(tmp_path, Reading()).names == ["amount", "label"]
    assert read_table(tmp_path, NEEDS).frame.rows() == [(1.5, "a"), (2.5, "b")]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (np.zeros((2, 2)), "Pass a path"),
        ([], "Pass a path"),
        ({"a": [1], "b": []}, "same number"),
        ("no.csv", "no file"),
    ],
)
def test_what_is_no_table_is_refused(source, message):
    with pytest.raises(InputError, match=message):
        read_table(source)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.100,50 €", "80,00 €"], [1100.5, 80]),
        ([" ", *(f"{n}.25" for n in range(30))], [None, *(n + 0.25 for n in range(30))]),
        (["1.1", "1.10", "2.1"], None),
        ([str(n) for n in range(90_000, 90_050)], None),
    ],
    ids=["euros", "one stray space", "versions", "postcodes"],
)
def test_a_frames_text_feature_is_read_as_amounts_only_if_it_plainly_holds_them(cells, values):
    assert read_table(pd.DataFrame({"x": cells})).frame["x"].to_list() == (values or cells)


def test_a_pandas_column_may_be_labelled_with_a_blank():
    frame = pd.DataFrame([[1, 2], [3, 4]], columns=pd.Index(["a", pd.NA], dtype="string"))
    assert read_table(frame).frame.rows() == [(1, 2), (3, 4)]
