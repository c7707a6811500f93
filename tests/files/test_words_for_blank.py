import polars as pl
import pytest

from netgain.files.readers import read_batches, read_table


def read_each_way(cells, folder):
    table = pl.DataFrame({"years": cells, "other": 1})
    table.write_csv(path := folder / "t.csv")
    batches = pl.concat(typed.frame for _, typed in read_batches(path))
    return [frame["years"].to_list() for frame in (read_table(path).frame, batches, read_table(table).frame)]


@pytest.mark.parametrize("words", [["refused"], ["unknown"], ["keine Angabe", "Declined", "declined"] * 2])
def test_numbers_with_words_for_blank_are_numbers(words, tmp_path):
    cells = [cell for n in range(50) for cell in (*words, str(n))]
    numbers = [int(cell) if cell.isdigit() else None for cell in cells]
    assert read_each_way(cells, tmp_path) == [numbers] * 3


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "2", "3", "more"] * 20,
        [*map(str, range(40)), *"ABCDEFG"],
        [*map(str, range(40)), *["12b"] * 9],
        [*(f"{n:04}" for n in range(40)), *["abroad"] * 9],
    ],
)
def test_codes_that_are_partly_numbers_stay_text(cells, tmp_path):
    assert read_each_way(cells, tmp_path) == [cells] * 3
