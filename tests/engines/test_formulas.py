import numpy as np
import polars as pl
import pytest
from engines.alike import ENGINES, inside
from engines.formulas import CORNERS, GRID, hold_equal
from hypothesis import given, settings
from hypothesis import strategies as st

from netgain.case.labels import label
from netgain.engines.columns import EngineColumns
from netgain.engines.expressions import to_labels
from netgain.engines.lazy_table import locate

ATOMS = st.sampled_from(["a", "b", "k", "0", "1", "2", "0.5", "10", "(t == 'no')", "(t != u)", "(t == a)"])


def grown(parts):
    pair = st.tuples(parts, parts)
    signs = st.sampled_from(["+", "-", "*", "/", "**", "<", "<=", ">", ">=", "==", "!=", "and", "or"])
    return st.one_of(
        st.builds(lambda ab, sign: f"({ab[0]} {sign} {ab[1]})", pair, signs),
        st.builds(lambda ab, name: f"{name}({ab[0]}, {ab[1]})", pair, st.sampled_from(["min", "max"])),
        st.builds("({}({}))".format, st.sampled_from(["abs", "log", "exp", "-", "not "]), parts),
        st.builds("where({}, {}, {})".format, parts, parts, parts),
    )


@pytest.mark.parametrize("engine", ENGINES)
@settings(max_examples=40)
@given(st.lists(st.recursive(ATOMS, grown, max_leaves=6), min_size=1, max_size=3))
def test_any_formula_gives_what_numpy_gives(engine, texts):
    hold_equal(inside(engine, GRID), texts)


@pytest.mark.parametrize("engine", ENGINES)
def test_the_corners_in_which_engines_differ(engine):
    hold_equal(inside(engine, GRID), CORNERS)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_deep_formula_does_not_double_in_size_at_each_level(engine):
    text = "a"
    for _ in range(25):
        text = f"max(b / {text}, a)"
    hold_equal(inside(engine, GRID), [text])


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    "values",
    [
        [" Yes", "NO", "1.0", "-3,00", "1.50", "a \t B", "Ærø\u00a0x", "", None, "10", "7."],
        [1.0, 2.5, -0.25],
        [True, False],
    ],
)
def test_labels_are_spelled_as_in_memory(engine, values):
    table = pl.DataFrame({"x": values, "n": np.arange(len(values))})
    columns = EngineColumns.select(locate(inside(engine, table), False), ["x", "n"])
    text = to_labels(columns.query, columns.raw("x"))
    found = columns.query.aggregate({"n": columns.raw("n"), "label": text})["label"].to_list()
    assert found == ["" if value is None else label(value) for value in values]
