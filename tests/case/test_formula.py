import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from netgain import InputError
from netgain.case.formula import MAX_DEPTH, MAX_LENGTH, parse

VALUES = {"a": np.float64(3), "b": np.float64(-2), "Customer  Value": np.float64(10), "class": np.float64(1)}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a + b * 2", -1),
        ("-a ** 2", -9),
        ("2 ** -1", 0.5),
        ("7 / 2", 3.5),
        ("1_000 + 1e2 + .5 + 007", 1107.5),
        ("min(a, b, 0) + MAX(a, b) + abs(b)", 3),
        ("log(exp(a))", 3),
        ("where(a > b, 10, 20) + where(0, 1, 2)", 12),
        ("(a > 0) + (b > 0) - (a == 3) - (a != b)", -1),
        ("b < 0 < a <= 3", 1),
        ("a > 0 and not (b > 0 or class == 0)", 1),
        ("`Customer  Value` * class", 10),
        ("a +\n   b", 1),
    ],
)
def test_a_formula_has_the_value_that_arithmetic_gives(text, value):
    assert parse(text)(VALUES) == pytest.approx(value)


def test_text_is_compared_whatever_its_case_and_spaces():
    formula = parse("where(country == ' SE ', 1, 2)")
    assert formula({"country": np.array(["se", "dk"], object)}).tolist() == [1, 2]
    assert formula.texts == {"country"}


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os').system('touch pwned')",
        "open('secret').read()",
        "a.__class__",
        "a[0]",
        "(lambda: 1)()",
        "[x for x in a]",
        "f'{a}'",
        "a if b else 1",
        "a; b",
        "min(*a)",
        "min(a, key=b)",
        "a // b",
        "a << b",
        "0,02 * a",
        "2%",
        "2a",
        "0x10",
        "a # b",
        "'text' * 9",
        "a > 'text'",
        "log(a, b)",
        "1e999",
        "",
    ],
)
def test_anything_but_the_small_language_is_refused(text):
    with pytest.raises(InputError):
        parse(text)


def test_an_unknown_function_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'max'"):
        parse("maxx(a, b)")


def test_a_tower_of_powers_overflows_at_once():
    assert parse("9**9**9**9")({}) == math.inf


@pytest.mark.parametrize(
    "text",
    [
        "1+" * MAX_LENGTH + "1",
        "-" * 5_000 + "1",
        "(" * 2_000 + "1" + ")" * 2_000,
        "a+" * (MAX_DEPTH + 5) + "a",
        "not " * 900 + "a",
    ],
    ids=["long", "signs", "brackets", "sum", "nots"],
)
def test_a_formula_past_a_limit_is_refused(text):
    with pytest.raises(InputError):
        parse(text)


def _joined(parts):
    binary = st.tuples(parts, st.sampled_from("+-*<"), parts)
    return binary.map(
        lambda t: (f"({t[0][0]}) {t[1]} ({t[2][0]})", _worked(t[1], t[0][1], t[2][1]))
    ) | st.tuples(parts, parts).map(lambda t: (f"max({t[0][0]}, abs({t[1][0]}))", max(t[0][1], abs(t[1][1]))))


def _worked(sign, left, right):
    return {"+": left + right, "-": left - right, "*": left * right, "<": int(left < right)}[sign]


ATOMS = st.integers(0, 9).map(lambda n: (str(n), n)) | st.sampled_from([("a", 3), ("`b`", -2)])


@given(st.recursive(ATOMS, _joined, max_leaves=12))
def test_random_formulas_agree_with_whole_number_arithmetic(worked):
    assert parse(worked[0])(VALUES) == worked[1]


@given(st.text("ab01.e_+-*/()<>=!,'\"` \\\x00\nminwhernot", max_size=30) | st.text(max_size=20))
def test_any_text_is_a_formula_or_a_clear_error(text):
    try:
        formula = parse(text)
    except InputError:
        return
    assert (
        np.ndim(
            formula(
                {
                    name: "x" if name in formula.texts - formula.numbers else np.float64(1)
                    for name in formula.names
                }
            )
        )
        == 0
    )
