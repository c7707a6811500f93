import gzip

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from netgain.errors import InputError
from netgain.files import decoding, frames
from netgain.files.readers import Needs, read_batches, read_table

NEEDS = Needs(numbers=frozenset({"amount"}), timestamps=frozenset({"day"}), labels=frozenset({"id"}))
ROWS = 2500


def late(usual, last):
    return [usual] * (ROWS - 1) + [last]


# Only the last row tells how each column is to be read.
TABLE = pl.DataFrame(
    {
        "Amount": late("1.250", "13,75"),
        "day": late("03/04/2025", "03/14/2025"),
        "id": late("7", "007"),
        "count": late("1", "1.5"),
        "pulse": late(None, "80"),
        "dirty": late("2", "??"),
        "remark": late('two\nlines, "quoted" é', "one"),
    }
)


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(decoding, "BATCH_BYTES", 30_011)
    monkeypatch.setattr(frames, "BATCH_CELLS", 1)


def save(table, path):
    if path.suffix == ".parquet":
        table.write_parquet(path)
    elif path.suffix == ".jsonl":
        table.write_ndjson(path)
    elif path.suffix == ".gz":
        path.write_bytes(gzip.compress(table.write_csv().encode()))
    else:
        path.write_bytes(table.write_csv().encode("utf-16" if path.suffix == ".txt" else "utf-8"))
    return path


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.txt", "a.jsonl", "a.parquet"])
def test_batches_are_read_as_the_whole_file_is(tmp_path, name):
    path = save(TABLE, tmp_path / name)
    raws, tables = zip(*read_batches(path, NEEDS), strict=True)
    whole = read_table(path, NEEDS)
    assert len(raws) > 1
    assert_frame_equal(pl.concat(raws), TABLE)
    assert_frame_equal(pl.concat(table.frame for table in tables), whole.frame)
    assert tuple(note for table in tables for note in table.notes) == whole.notes
    assert whole.frame["amount"][0] == 1250


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet"])
def test_a_late_bad_cell_is_refused_before_any_batch_with_its_row_in_the_file(tmp_path, name):
    path = save(TABLE.with_columns(Amount=pl.Series(late("1", "oops"))), tmp_path / name)
    with pytest.raises(InputError, match=rf"'oops' in 1 row \(row {ROWS}\)"):
        next(read_batches(path, NEEDS))


@pytest.mark.parametrize(
    "text",
    [
        'a,b,c\r\n1,2,3\r\n4\r\n\r\nx^,"5\r\n\r\n""6""",7\r\n\ufeff8,9,0',
        'a\n1\n\n"2\n3"\n4\n',
        "a,b\n1,2,\n3,4,\n5,6\n",
    ],
)
def test_a_batch_may_start_with_any_kind_of_row(tmp_path, monkeypatch, text):
    (path := tmp_path / "a.csv").write_bytes(text.encode())
    monkeypatch.setattr(decoding, "BATCH_BYTES", 1)
    tables, whole = [table for _, table in read_batches(path)], read_table(path)
    assert_frame_equal(pl.concat(table.frame for table in tables), whole.frame)
    assert tables[0].notes == whole.notes


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_a_table_without_rows_gives_one_empty_batch(tmp_path, name):
    ((raw, table),) = read_batches(save(TABLE.clear(), tmp_path / name), NEEDS)
    assert raw.shape == table.frame.shape == (0, 7)
