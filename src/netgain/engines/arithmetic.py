"""Formulas as Narwhals expressions, with NumPy's answer in every corner.

Engines rank NaN above every number, skip it in a minimum, and answer a division by zero with a null or an
error. NumPy is the reference, so each of those is spelled out here.
"""

import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np

from netgain.case.formula import NUMPY, Formula, Operations
from netgain.case.labels import TRUTH
from netgain.engines.sheet import Sheet, number

Build = Callable[..., nw.Expr]


def labelled(sheet: Sheet, column: nw.Expr) -> nw.Expr:
    """`label` for a column of any type. A blank has the empty label."""
    spaced = column.cast(nw.String).fill_null("").str.replace_all(r"[\s\p{Z}]+", " ")
    text = found = sheet.let(spaced.str.strip_chars(" ").str.to_lowercase())
    for word, digit in TRUTH.items():
        found = nw.when(text == word).then(nw.lit(digit)).otherwise(found)
    is_whole = text.str.contains(r"^-?[0-9]+[.,]0*$")
    return sheet.let(nw.when(is_whole).then(text.str.replace_all(r"[.,]0*$", "")).otherwise(found))


def divided(a: nw.Expr, b: nw.Expr) -> nw.Expr:
    """To the last bit. Polars multiplies by the inverse of a constant, so the divisor is made to depend on `a`."""
    return a / (b * (a.is_nan().cast(nw.Float64) + 1))


def _quotient(a: nw.Expr, b: nw.Expr) -> nw.Expr:
    return nw.when(b == 0).then(a * b ** number(-1)).otherwise(divided(a, b))  # the power keeps a zero's sign


def _power(a: nw.Expr, b: nw.Expr) -> nw.Expr:
    is_one = (a == 1) | ((a == -1) & (b.abs() == number(math.inf)))  # Java has NaN for these
    return nw.when(is_one).then(number(1)).otherwise(a**b)


def _log(a: nw.Expr) -> nw.Expr:
    safe = nw.when(a > 0).then(a).otherwise(number(1)).log()
    return (
        nw.when(a > 0)
        .then(safe)
        .otherwise(nw.when(a == 0).then(number(-math.inf)).otherwise(number(math.nan)))
    )


def _extreme(choose: Build) -> Build:
    return lambda a, b: nw.when(a.is_nan() | b.is_nan()).then(number(math.nan)).otherwise(choose(a, b))


def _ordered(compare: Build) -> Build:
    return lambda a, b: compare(a, b) & ~a.is_nan() & ~b.is_nan()


def _where(test: nw.Expr, yes: nw.Expr, no: nw.Expr) -> nw.Expr:
    return nw.when(test).then(yes).otherwise(no)


def _method(build: Build, *, reflected: bool = False, reuses: bool = False) -> Any:
    def method(*operands: Any) -> "Value":
        return _applied(build, operands[::-1] if reflected else operands, reuses)

    return method


@dataclass(frozen=True, eq=False)
class Value:
    """A column under Python's operators. Constants stay NumPy's own."""

    sheet: Sheet
    expr: nw.Expr
    is_column: bool = True
    is_text: bool = False

    __array_ufunc__ = None  # a NumPy constant on the left defers to the reflected method
    __add__ = __radd__ = _method(operator.add)
    __mul__ = __rmul__ = _method(operator.mul)
    __and__ = __rand__ = _method(operator.and_)
    __or__ = __ror__ = _method(operator.or_)
    __sub__, __rsub__ = _method(operator.sub), _method(operator.sub, reflected=True)
    __truediv__ = _method(_quotient, reuses=True)
    __rtruediv__ = _method(_quotient, reuses=True, reflected=True)
    __pow__, __rpow__ = _method(_power, reuses=True), _method(_power, reuses=True, reflected=True)
    __lt__, __le__ = (_method(_ordered(sign), reuses=True) for sign in (operator.lt, operator.le))
    __gt__, __ge__ = (_method(_ordered(sign), reuses=True) for sign in (operator.gt, operator.ge))
    __neg__, __invert__ = _method(lambda a: a * number(-1)), _method(operator.invert)

    def __eq__(self, other: Any) -> Any:
        is_text = isinstance(other, str) or (isinstance(other, Value) and other.is_text)
        if is_text != self.is_text:
            return np.False_
        return _applied(operator.eq if is_text else _ordered(operator.eq), (self, other), not is_text)

    def __ne__(self, other: Any) -> Any:
        return ~(self == other)


def _applied(build: Build, operands: tuple[Any, ...], reuses: bool) -> Value:
    sheet = next(operand.sheet for operand in operands if isinstance(operand, Value))

    def expr(operand: Any) -> nw.Expr:
        if isinstance(operand, Value):
            return sheet.let(operand.expr) if reuses and not operand.is_column else operand.expr
        return (
            number(operand) if np.asarray(operand).dtype.kind == "f" else nw.lit(np.asarray(operand).item())
        )

    return Value(sheet, build(*map(expr, operands)), is_column=False)


def _function(name: str, build: Build, reuses: bool) -> Callable[..., Any]:
    def function(*operands: Any) -> Any:
        if any(isinstance(operand, Value) for operand in operands):
            return _applied(build, operands, reuses)
        return NUMPY[name](*operands)[()]

    return function


NARWHALS: Operations = {
    "number": np.float64,
    "min": _function("min", _extreme(nw.min_horizontal), True),
    "max": _function("max", _extreme(nw.max_horizontal), True),
    "abs": _function("abs", nw.Expr.abs, False),
    "log": _function("log", _log, True),
    "exp": _function("exp", nw.Expr.exp, False),
    "where": _function("where", _where, False),
}


def expression(
    sheet: Sheet, formula: Formula, values: Mapping[str, nw.Expr | float], texts: frozenset[str] = frozenset()
) -> nw.Expr:
    """The formula on `sheet`. Of the `values`, `texts` are labels and the others are floats."""
    known = {
        name: Value(sheet, value, is_text=name in texts) if isinstance(value, nw.Expr) else np.float64(value)
        for name, value in values.items()
    }
    with np.errstate(all="ignore"):
        found = formula.term(known, NARWHALS)
    return found.expr if isinstance(found, Value) else number(found)
