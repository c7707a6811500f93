import gzip
from datetime import date

import polars as pl
import pytest

from netgain.errors import InputError
from netgain.files.readers import Needs, Reading, read_table
from netgain.files.sources import open_source

NEEDS = Needs(numbers=frozenset({"amount"}), labels=frozenset({"fraud"}))
ROWS = [("Zoë, Müller", 1234.5, 0), ("NA", -12.0, 1), ("Françoise Lefèvre", 0.25, 0)]
CLEAN = 'name,amount,fraud\n"Zoë, Müller",1234.5,0\nNA,-12,1\nFrançoise Lefèvre,0.25,0\n'
EUROPEAN = (
    "name; AMOUNT ;Fraud\nZoë, Müller;1.234,50 €;0,0\n NA ;(12,00 €);1,0\nFrançoise Lefèvre;0,25 €;0,0\n"
)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (CLEAN, "a.csv"),
        (CLEAN.rstrip(), "a [1].CSV"),
        (CLEAN.replace("\n", "\r\n").encode("utf-8-sig"), "a.csv"),
        (CLEAN.replace("\n", "\r"), "a.csv"),
        (CLEAN.replace("0\n", "0,\n"), "a.csv"),
        (gzip.compress(CLEAN.encode(), mtime=0), "a.csv.gz"),
        (EUROPEAN.encode("cp1252"), "a.csv"),
        (EUROPEAN.replace(";", "\t").encode("utf-16"), "a.tsv"),
        (EUROPEAN.replace(";", "|"), "a.txt"),
    ],
    ids=range(9),
)
def test_a_file_as_saved_reads_like_a_clean_one(saved, content, name):
    table = read_table(saved(content, name), NEEDS)
    assert table.frame.schema == {"name": pl.String, "amount": pl.Float64, "fraud": pl.Int64}
    assert table.frame.rows() == ROWS
    assert {note.code for note in table.notes} <= {"assumed-encoding"}


def test_title_empty_rows_and_totals_are_skipped_aloud(saved):
    body = EUROPEAN.replace("\n NA", "\n;;\n\n NA")
    path = saved(f"Payments, 2025\n\n{body}Total;1.222,75 €;\nExported by Ann;;\n")
    table = read_table(path, NEEDS)
    assert table.frame.rows() == ROWS
    assert open_source(path, Reading()).names == ["name", "AMOUNT", "Fraud"]
    assert {note.code for note in table.notes} == {"skipped-lines"}
    for text in ("Payments, 2025", "2 empty rows", "Total 1.222,75 €", "Exported by Ann"):
        assert any(text in note.message for note in table.notes)


def test_a_title_above_sparse_rows_is_still_a_title(saved):
    assert open_source(saved("Payments\na,b,c\n1,,\n2,,\n3,,\n"), Reading()).names == ["a", "b", "c"]


def test_a_lone_phrase_at_the_foot_is_a_remark_unless_it_fits_its_column(saved):
    assert read_table(saved("id,b,c\n1,2,3\n(1 row affected)\n")).frame.rows() == [(1, 2, 3)]
    assert read_table(saved("name,b,c\nAnn Lee,2,3\nJo Smith,,\n")).frame.height == 2


def test_a_customer_called_total_is_kept(saved):
    assert read_table(saved("name,amount,fraud\nShell,1,no\nTotal,2,yes\n"), NEEDS).frame.height == 2
    assert read_table(saved("name,amount,fraud\nTotal,1,0\nBP,1,0\nTotal,2,1\n"), NEEDS).frame.height == 3


@pytest.mark.parametrize("before", [1, 500])
@pytest.mark.parametrize("others", [True, False])
def test_a_surplus_cell_is_refused_even_beyond_the_needed_columns(saved, before, others):
    path = saved("amount,name\n" + "1.5,a\n" * before + "1,200,b\n" + "1.5,a\n" * 3)
    with pytest.raises(InputError, match=f"Row {before + 1} has 3 cells, but the header has 2"):
        read_table(path, Needs(numbers=frozenset({"amount"}), others=others))


def test_a_short_row_is_noted(saved):
    (note,) = read_table(saved(CLEAN + "Ann,5\n"), NEEDS).notes
    assert note.code == "short-rows"
    assert "row 4" in note.message


@pytest.mark.parametrize(
    "rows", ['a,1,0\n5" disk,2,0\nc,3,0\n', 'a,1,0\n"b,2,0\nc,3,0\n', 'a,1,0\n5" x,2,0\nc,3,0\n6" y,2,0\n']
)
def test_a_stray_quote_swallows_no_rows(saved, rows):
    with pytest.raises(InputError, match="quote in row 2"):
        read_table(saved("name,amount,fraud\n" + rows), NEEDS)


@pytest.mark.parametrize(("late", "value"), [("$1,200.50", 1200.5), ("NaN", None), ("??", None)])
def test_a_late_oddity_among_plain_decimals_is_still_seen(saved, late, value):
    table = read_table(saved("id,x\n" + "1,0.5\n" * 300 + f'2,"{late}"\n'))
    assert table.frame["x"].tail(2).to_list() == [0.5, value]
    assert len(table.notes) == (value is None)


def test_features_are_typed_by_their_content(saved):
    header = "zip,id,huge,flag,day,size,pulse\n"
    rows = "00501,1234567890123456789,12345678901234567890123,TRUE,2025-01-02,1,80\n"
    rows += "10001,1234567890123456788,12345678901234567890124,false,2025-01-03,3+,#N/A\n"
    assert read_table(saved(header + rows)).frame.to_dict(as_series=False) == {
        "zip": ["00501", "10001"],
        "id": [1234567890123456789, 1234567890123456788],
        "huge": ["12345678901234567890123", "12345678901234567890124"],
        "flag": [True, False],
        "day": [date(2025, 1, 2), date(2025, 1, 3)],
        "size": ["1", "3+"],
        "pulse": [80, None],
    }


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["1.0", "0"], [1, 0]),
        (["True", "FALSE"], [True, False]),
        (["NA", " NO "], ["NA", "NO"]),
        (["007", "7"], ["007", "7"]),
        (["1", "NA"], ["1", "NA"]),
        (["(1)", "-1"], ["(1)", "-1"]),
        (["1.100", "1.200"], ["1.100", "1.200"]),
        (["9007199254740993", "2.0"], [9007199254740993, 2]),
        (["9007199254740993", "2.5"], ["9007199254740993", "2.5"]),
    ],
)
def test_labels_are_never_refused_or_merged(saved, cells, labels):
    path = saved("id,label\n" + "".join(f"1,{cell}\n" for cell in cells))
    read = read_table(path, Needs(labels=frozenset({"label"}))).frame["label"].to_list()
    assert list(map(repr, read)) == list(map(repr, labels))


def test_other_columns_settle_a_mark_aloud(saved):
    table = read_table(saved("amount;score;fraud\n12.500;0,8;1\n"), NEEDS)
    assert table.frame["amount"].to_list() == [12500]
    assert [note.code for note in table.notes] == ["assumed-reading"]
    assert read_table(saved("amount,score,fraud\n12.500,0.8,1\n"), NEEDS).frame["amount"].to_list() == [12.5]


@pytest.mark.parametrize(
    "content",
    [
        "amount,fraud\n12.500,1\n",
        "amount;score;fraud\n12.500;0.8;1\n",
        "amount,score,fraud\n12.500,0.8,1\n950,0.1,0\n",
    ],
)
def test_weak_or_conflicting_signs_settle_nothing(saved, content):
    with pytest.raises(InputError, match="--decimal"):
        read_table(saved(content), NEEDS)


def test_an_ambiguity_in_an_ignored_column_stops_nothing(saved):
    path = saved("day,x\n03/04/2025,1\n")
    assert read_table(path, Needs(present=frozenset({"Day"}))).frame.columns == ["x"]
    with pytest.raises(InputError, match="--dates"):
        read_table(path)


def test_unnamed_and_repeated_columns(saved):
    path = saved(",x,x,amount,fraud\n0,1,2,3,1\n")
    table = read_table(path, NEEDS)
    assert table.frame.columns == ["x", "x (2)", "amount", "fraud"]
    assert [note.code for note in table.notes] == ["unused-columns"]
    with pytest.raises(InputError, match="several columns named 'x'"):
        read_table(path, Needs(numbers=frozenset({"x"})))


def test_options_override_detection(saved):
    path = saved("şehir:x\nığdır:1\n".encode("cp1254"))  # noqa: RUF001
    assert read_table(path, reading=Reading(encoding="cp1254", separator=":")).frame.columns == ["şehir", "x"]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "empty"),
        (CLEAN.replace("amount", "amuont"), "a.csv", "no column 'amount'. Did you mean 'amuont'"),
        (b"amount,fraud\n" + b"1.50000000000,0\n" * 70_000 + b"1,\xe9\n", "a.csv", "--encoding"),
        (gzip.compress(CLEAN.encode())[:-12], "a.csv.gz", "complete"),
        (CLEAN, "a.parquet", "format"),
        (CLEAN, "a.xlsx", "format"),
        (CLEAN, "a.xls", "Save"),
        ('{"amount": 1}\n{"amount": \n', "a.jsonl", "Line 2"),
    ],
    ids=range(8),
)
def test_a_bad_file_gets_one_line(saved, content, name, message):
    with pytest.raises(InputError, match=message) as refusal:
        read_table(saved(content, name), NEEDS)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    "said", [{"decimal": ";"}, {"dates": "iso"}, {"encoding": "hex"}, {"separator": ";;"}]
)
def test_a_bad_option_is_named(said):
    with pytest.raises(InputError, match=f"--{next(iter(said))}"):
        Reading(**said)


def test_json_lines_take_late_keys_quoted_numbers_and_nan(saved):
    path = saved(
        '{"amount": 1, "fraud": "1", "x": NaN}\n\n{"amount": "2.5", "fraud": 0, "x": 2, "y": "NaN x"}',
        "a.jsonl",
    )
    assert read_table(path, NEEDS).frame.rows() == [(1, 1, None, None), (2.5, 0, 2, "NaN x")]


def test_the_raw_triage_export_equals_its_parquet_twin(shared):
    needs = Needs(labels=frozenset({"KTAS_expert", "KTAS_RN"}))
    table = read_table(shared / "data/as_saved/ktas_raw_export.csv", needs)
    clean = read_table(shared / "data/ktas_triage.parquet", needs)
    assert table.frame.rows() == clean.frame.rows()
    assert [note.code for note in table.notes] == ["assumed-encoding", *["unreadable-cells"] * 7]
    assert "'SBP' has cells like '??' in 25 rows" in table.notes[2].message
