import csv
import gzip
import tempfile

import numpy as np
import pytest

from netgain.errors import InputError
from netgain.files.readers import read_batches, read_table


def read_whole(path):
    table = read_table(path)
    return table.frame.rows(), table.notes


def read_in_batches(path):
    tables = [table for _, table in read_batches(path)]
    return [row for table in tables for row in table.frame.rows()], tables[0].notes


@pytest.fixture(params=[read_whole, read_in_batches])
def read(request, tmp_path):
    def save_and_read(text, name="table.csv"):
        content = text.encode("utf-16" if name.endswith(".txt") else "utf-8")
        (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
        return request.param(tmp_path / name)

    return save_and_read


def orders(items, usual="lamp", separator=",", newline="\n"):
    rows = [("id", "item", "amount"), *((str(n), items.get(n, usual), f"{n}.5") for n in range(1, 301))]
    return "".join(separator.join(row) + newline for row in rows)


@pytest.mark.parametrize(
    ("name", "separator", "newline"),
    [("a.csv", ",", "\n"), ("a.csv.gz", ";", "\r\n"), ("a.txt", "\t", "\r\n"), ("a.csv", "|", "\r")],
)
@pytest.mark.parametrize("usual", ["lamp", '"lamp"'])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        (r'"19\" rack"', r'"21\" rack"'),
        (r'"rack 19\""', r'"rack 21\""'),
        ('"19" rack"', '"21" rack"'),
        ('19" rack', '21" rack'),
        ('"big rack', 'rack 21"'),
        ('"', '"'),
        ('"big rack', "rack"),
    ],
)
def test_a_stray_quote_is_refused_with_its_row(read, first, second, usual, name, separator, newline):
    with pytest.raises(InputError, match="quote in row 120"):
        read(orders({120: first, 270: second}, usual, separator, newline), name)


@pytest.mark.parametrize("rows", [3, 30_000])
@pytest.mark.parametrize("top", ['id,"item,amount\n', '"Orders\nid,item,amount\n'])
def test_an_unclosed_quote_in_or_above_the_header_is_refused(read, top, rows):
    with pytest.raises(InputError, match="quote"):
        read(top + "1,lamp,2.5\n" * rows)


def test_quotes_that_pair_up_over_rows_are_noted_among_true_line_breaks(read):
    rows, (note,) = read(orders({5: '"two\nlines"', 120: '"big rack', 121: 'rack 21"'}))
    assert len(rows) == 299
    assert "row 120" in note.message
    assert "quote" in note.message


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize(
    ("first", "usual"), [('"big rack', "lamp"), ('"big, rack', "lamp"), ('"big', '"lamp"')]
)
def test_quotes_around_whole_rows_are_refused_among_true_line_breaks(read, first, usual, separator):
    with pytest.raises(InputError, match="quote in row 120"):
        read(orders({5: '"two\nlines"', 120: first, 122: 'rack 21"'}, usual, separator))


def test_cells_quoted_by_the_standard_are_read_as_written(read):
    items = {2: '"19"" rack"', 120: '"1 High St\nLeeds, UK"', 121: '"a\n\n""b"",c\nd"'}
    rows, notes = read('Racks of 19"\n' + orders(items).replace("item", '"item"'))
    assert (len(rows), [note.code for note in notes]) == (300, ["skipped-lines"])
    assert [rows[n - 1][1] for n in items] == ['19" rack', "1 High St\nLeeds, UK", 'a\n\n"b",c\nd']


def test_a_heading_may_span_lines(read):
    assert read('id,"net\namount"\n1,2\n') == ([(1, 2)], ())


def test_a_short_row_below_a_line_break_is_noted_with_its_row(read):
    _, (note,) = read('id,item,amount\n1,"a,\nb",2\n2,"c,d",\n3,"e,f"\n4,g,5\n')
    assert (note.code, note.message.endswith("in 1 row (row 3).")) == ("short-rows", True)


def test_a_separator_in_quotes_does_not_make_up_for_a_short_row(read):
    assert [note.code for note in read('id,item,amount\n1,a\n2,"c,d",4\n')[1]] == ["short-rows"]
    assert read('id,item,amount\n1,a,\n2,"c,d",4\n') == ([(1, "a", None), (2, "c,d", 4)], ())


def test_a_surplus_separator_at_the_end_does_not_make_up_for_a_short_row(read):
    with pytest.raises(InputError, match="Row 102 has 4 cells"):
        read("id,item,amount\n1,a\n" + "3,b,5\n" * 100 + "2,c,4,")


def test_quotes_dropped_in_at_random_lose_no_row(read):
    rng = np.random.default_rng(0)
    for _ in range(60):
        text = "".join(f"{n},a,b\n" for n in range(6))
        for at in rng.integers(0, len(text), rng.integers(1, 4)):
            text = f'{text[:at]}"{text[at:]}'
        try:
            rows, notes = read("id,x,y\n" + text)
        except InputError:
            continue
        assert len(rows) == 6 or notes, text


def test_a_cell_past_the_csv_modules_limit_is_read(read):
    long = "x" * (csv.field_size_limit() + 1)
    assert read(f"id,text\n1,{long}\n2,b\n")[0] == [(1, long), (2, "b")]


def test_reading_never_sets_the_csv_modules_limit(read, monkeypatch):
    limit, settings = csv.field_size_limit(), []
    monkeypatch.setattr(csv, "field_size_limit", lambda *new: settings.extend(new) or limit)
    assert len(read("a,b\n1,x\n2\n")[0]) == 2
    monkeypatch.undo()
    assert (settings, csv.field_size_limit()) == ([], limit)


def test_a_decoded_copy_is_removed(read, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    assert read("a,b\n1,2\n", "a.csv.gz")[0] == [(1, 2)]
    assert not list(scratch.iterdir())
