from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from netgain.errors import InputError
from netgain.files.readers import Needs, Reading, read_table

AMOUNT = Needs(numbers=frozenset({"amount"}))


def amounts(*cells, decimal=None):
    return read_table({"amount": list(cells)}, AMOUNT, Reading(decimal=decimal)).frame["amount"].to_list()


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("1.234,56", 1234.56),
        ("1,234.56", 1234.56),
        ("1 234,5", 1234.5),
        ("1\u202f234,567", 1234.567),
        ("1'234.50", 1234.5),
        ("12,34,567.8", 1234567.8),
        ("1,234,567", 1234567),
        ("1.234.567", 1234567),
        ("$1,200", 1200),
        ("(12.00)", -12),
        ("($1,200.50)", -1200.5),
        ("$ (3.10)", -3.1),
        ("-$5", -5),
        ("$-5", -5),
        ("\u22127,5 €", -7.5),
        ("12.50-", -12.5),
        ("EUR 3,10", 3.1),
        ("Rs. 40", 40),
        (" $-   ", 0),
        ("7.1%", 0.071),
        ("1,5E-3", 0.0015),
        ("0.125", 0.125),
        ("0,125", 0.125),
        ("1234.567", 1234.567),
        (" +.5 ", 0.5),
        ("007", 7),
        ("TRUE", 1),
        ("  ", None),
    ],
)
def test_an_amount_is_read_as_written(cell, value):
    assert amounts(cell) == [value]


@pytest.mark.parametrize(
    "cell",
    [
        "n/a",
        "NaN",
        "-",
        "1.2.3",
        "1,23,4",
        "12 34",
        "1$234",
        "(5",
        "-(5)",
        "5k",
        "3-4",
        "$€5",
        "2025-01-02",
        ".",
    ],
)
def test_what_is_no_amount_is_refused_with_its_row(cell):
    with pytest.raises(InputError, match=r"'amount' must hold a number.*1 row \(row 2\)") as refusal:
        amounts("1", cell, "3")
    assert repr(cell) in str(refusal.value)


@pytest.mark.parametrize(("cell", "point", "comma"), [("12.500", 12.5, 12500), ("1,200", 1200, 1.2)])
def test_an_ambiguous_amount_waits_for_the_option(cell, point, comma):
    with pytest.raises(InputError, match=r"'amount'.*two ways.*--decimal"):
        amounts("3", cell)
    assert amounts("3", cell, decimal=".") == [3, point]
    assert amounts("3", cell, decimal=",") == [3, comma]


def test_one_cell_settles_its_column_however_far_down():
    assert amounts(*["1.250"] * 500, "13.75")[0] == 1.25
    assert amounts(*["1.250"] * 500, "13,75")[0] == 1250


def test_a_column_with_both_marks_waits_for_the_option():
    with pytest.raises(InputError, match=r"'2\.5' in row 1 and '3,5' in row 2.*--decimal"):
        amounts("2.5", "3,5", "1.000")
    assert amounts("2.5", "3,5", "1.000", decimal=",") == [2.5, 3.5, 1000]


def test_an_option_that_the_column_contradicts_is_refused():
    with pytest.raises(InputError, match="contradicts --decimal"):
        amounts("1.250", "13.75", decimal=",")


@pytest.mark.parametrize("cells", [("$5", "€6"), ("5 USD", "6 CAD"), ("5%", "6")])
def test_two_units_in_a_column_are_refused(cells):
    with pytest.raises(InputError, match="'amount' mixes currencies or units"):
        amounts(*cells)


def test_an_exponent_reads_alike_beside_either_mark():
    assert amounts("1,e2", "2.e1", "0,5") == amounts("1,e2", "2.e1", "0.5") == [100, 20, 0.5]


def test_a_sign_and_its_code_are_one_currency():
    assert amounts("€5", "6 EUR", "7") == [5, 6, 7]


def test_a_true_number_among_text_is_not_reinterpreted():
    assert amounts(1.125, "2.000,5", "3.000") == [1.125, 2000.5, 3000]


@st.composite
def written_columns(draw):
    mark, group = draw(
        st.sampled_from([(".", ","), (".", ""), (".", "'"), (",", "."), (",", " "), (",", "")])
    )
    unit = draw(st.sampled_from(["{}", "${}", "{} €", "CHF {}"]))
    negative = draw(st.sampled_from(["-{}", "({})", "{}-"]))
    numbers = st.builds(
        lambda n, places: Decimal(n).scaleb(-places), st.integers(-(10**12), 10**12), st.integers(0, 5)
    )
    values = draw(st.lists(numbers, min_size=1, max_size=6))
    cells = [unit.format(f"{abs(value):,f}".translate({ord(","): group, ord("."): mark})) for value in values]
    cells = [negative.format(cell) if value < 0 else cell for cell, value in zip(cells, values, strict=True)]
    return cells, mark, [float(value) for value in values]


@given(written_columns())
def test_any_spelling_gives_the_nearest_float_once_the_mark_is_named(column):
    cells, mark, values = column
    assert amounts(*cells, decimal=mark) == values


@given(written_columns())
def test_without_the_option_a_column_is_right_or_refused_or_noted(column):
    cells, _, values = column
    try:
        table = read_table({"amount": cells}, AMOUNT)
    except InputError as refusal:
        assert "--decimal" in str(refusal)  # noqa: PT017
    else:
        assert table.frame["amount"].to_list() == values or table.notes[0].code == "assumed-reading"


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=8))
def test_floats_survive_their_own_text(values):
    assert amounts(*map(repr, values), "0.5") == [*values, 0.5]


@given(st.lists(st.text("0123456789.,-+() $€%e'x", max_size=8), min_size=1, max_size=4))
def test_every_cell_is_read_or_blank_or_counted(cells):
    needs = Needs(lenient_numbers=frozenset({"amount"}))
    try:
        table = read_table(pl.DataFrame({"amount": cells}), needs, Reading(decimal="."))
    except InputError:
        return
    lost = [
        cell
        for cell, value in zip(cells, table.frame["amount"], strict=True)
        if value is None and cell.strip()
    ]
    assert [f"in {len(lost)} row" in note.message for note in table.notes] == [True] * bool(lost)
