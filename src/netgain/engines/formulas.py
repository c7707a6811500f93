"""Formulas as Narwhals expressions, with NumPy's answer in every corner.

Engines rank NaN above every number, skip it in a minimum, and answer a division by zero with a null or an
error. NumPy is the reference, so each of those is spelled out here.
"""

import math
import operator
from collections.abc import Container, Mapping
from typing import Any, ClassVar

import narwhals as nw
import numpy as np

from netgain.arrays import PerRow, materialize
from netgain.case.labels import TRUTH
from netgain.engines.expressions import TESTS, Build, Value, as_expr, divide
from netgain.engines.query import Query, float_literal


def to_labels(query: Query, column: nw.Expr) -> nw.Expr:
    """`label` for a column of any type. A blank has the empty label."""
    spaced = column.cast(nw.String).fill_null("").str.replace_all(r"[\s\p{Z}]+", " ")
    text = found = query.add_column(spaced.str.strip_chars(" ").str.to_lowercase())
    for word, digit in TRUTH.items():
        found = nw.when(text == word).then(nw.lit(digit)).otherwise(found)
    is_whole = text.str.contains(r"^-?[0-9]+[.,]0*$")
    return query.add_column(nw.when(is_whole).then(text.str.replace_all(r"[.,]0*$", "")).otherwise(found))


def _quotient(a: nw.Expr, b: nw.Expr) -> nw.Expr:
    by_zero = a * b ** float_literal(-1)  # the power keeps a zero's sign
    return nw.when(b == 0).then(by_zero).otherwise(divide(a, b))


def _power(a: nw.Expr, b: nw.Expr) -> nw.Expr:
    is_one = (a == 1) | ((a == -1) & (b.abs() == float_literal(math.inf)))  # Java has NaN for these
    return nw.when(is_one).then(float_literal(1)).otherwise(a**b)


def _log(a: nw.Expr) -> nw.Expr:
    safe = nw.when(a > 0).then(a).otherwise(float_literal(1)).log()
    undefined = nw.when(a == 0).then(float_literal(-math.inf)).otherwise(float_literal(math.nan))
    return nw.when(a > 0).then(safe).otherwise(undefined)


def _extreme(choose: Build) -> Build:
    return lambda a, b: nw.when(a.is_nan() | b.is_nan()).then(float_literal(math.nan)).otherwise(choose(a, b))


def _ordered(compare: Build) -> Build:
    return lambda a, b: compare(a, b) & ~a.is_nan() & ~b.is_nan()


_CORNERS: Mapping[Any, Build] = {
    np.divide: _quotient,
    np.power: _power,
    np.log: _log,
    np.minimum: _extreme(nw.min_horizontal),
    np.maximum: _extreme(nw.max_horizontal),
    **{f: _ordered(TESTS[f]) for f in (np.less, np.less_equal, np.greater, np.greater_equal, np.equal)},
    np.not_equal: lambda a, b: ~_ordered(operator.eq)(a, b),
}


class _Number(Value):
    """One that may be infinite or NaN."""

    builds: ClassVar[Mapping[Any, Build]] = {**Value.builds, **_CORNERS}

    def __array_ufunc__(self, function: Any, _: str, *operands: Any) -> Any:
        if any(isinstance(operand, _Text) for operand in operands):
            return NotImplemented
        operands = tuple(map(materialize, operands)) if function in _CORNERS else operands
        return self.build(self.builds[function], operands)


class _Text(Value):
    """It can only be tested for equality, and equals no number."""

    def __array_ufunc__(self, function: Any, _: str, *operands: Any) -> Any:
        if not all(isinstance(operand, _Text | str) for operand in operands):
            return np.bool_(function is np.not_equal)
        return _Number(self.query, TESTS[function](*map(as_expr, operands)), depth=1)


def to_formula_values(
    query: Query, values: Mapping[str, nw.Expr | float], texts: Container[str] = ()
) -> dict[str, PerRow]:
    """`values` as a formula takes them, to build its expression on `query`. `texts` are labels, not floats."""
    return {
        name: (_Text if name in texts else _Number)(query, v) if isinstance(v, nw.Expr) else np.float64(v)
        for name, v in values.items()
    }
