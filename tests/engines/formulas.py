"""Formulas in an engine, held against NumPy."""

from itertools import product

import numpy as np
import polars as pl

from netgain.case.formula import parse
from netgain.case.labels import map_labels
from netgain.engines.columns import EngineColumns
from netgain.engines.expressions import as_expr, to_formula_values, to_labels
from netgain.engines.lazy_table import locate

NUMBERS = [0.0, 1.0, -1.0, 3.0, -2.5, 0.3, 30.0, 1e300]
GRID = pl.DataFrame(list(product(NUMBERS, NUMBERS)), schema=["a", "b"], orient="row").with_columns(
    t=pl.Series(["No", "0", None, "x"] * 16), u=pl.Series(["false", " X"] * 32), n=pl.int_range(64)
)
CORNERS = [
    "a / b",
    "min(a / b, 5)",
    "max(1 / -a, 0)",
    "max(0 / a, b)",
    "where(b > 0, a / b, 0)",
    "where(log(a) > 1, 1, 2)",
    "log(a) == log(a)",
    "log(a) != b",
    "where(log(a), 1, 2)",
    "a ** b",
    "a ** (1 / b)",
    "a ** log(b)",
    "exp(a) - a * b",
    "a / 10 == 0.3",
    "0 < a <= b and not t == 'no' or t == u",
    "k / 0",
]


def hold_equal(table, texts):
    columns = EngineColumns.select(locate(table, False), GRID.columns)
    query = columns.query
    values = {name: columns.numbers(name) for name in "ab"} | {"k": 3.0}
    values |= {name: to_labels(query, columns.raw(name)) for name in "tu"}
    found = {text: as_expr(parse(text)(to_formula_values(query, values, {"t", "u"}))) for text in texts}
    summed = query.aggregate({"n": columns.raw("n")}, lows=found)
    known = {name: GRID[name].to_numpy() for name in "ab"} | {"k": np.float64(3)}
    known |= {name: map_labels(GRID[name], str, object) for name in "tu"}
    for text in texts:
        wanted = np.broadcast_to(parse(text)(known), len(GRID))
        assert not summed[text].null_count(), text
        np.testing.assert_allclose(summed[text], wanted, rtol=1e-12, atol=1e-14, err_msg=text)
