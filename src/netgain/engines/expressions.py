"""A column inside an engine that answers to NumPy's functions, so that arithmetic on rows is written once.

Engines rank NaN above every number, skip it in a minimum, and answer a division by zero with a null or an
error. A payoff's formulas must give NumPy's answer in each of those corners, so each is spelled out here.
"""

import math
import operator
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import narwhals as nw
import numpy as np

from netgain import arrays
from netgain.arrays import PerRow
from netgain.case.formula import Term, Values
from netgain.case.labels import TRUTH
from netgain.decide.problems import switch
from netgain.engines.query import Query, float_literal, pick

Build = Callable[..., nw.Expr]
DEEPEST = 24  # operations in one expression, which libraries walk by recursion


def divide(a: nw.Expr, b: nw.Expr) -> nw.Expr:
    """To the last bit. Polars multiplies by the inverse of a constant, so the divisor is made to depend on `a`."""
    return a / (b * (a.is_nan().cast(nw.Float64) + 1))


ARITHMETIC: Mapping[Any, Build] = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.divide: operator.truediv,
    np.negative: lambda a: a * float_literal(-1),
    np.abs: nw.Expr.abs,
    np.floor: lambda a: a.floor().cast(nw.Float64),
    np.exp: nw.Expr.exp,
    np.log: nw.Expr.log,
    np.minimum: nw.min_horizontal,
    np.maximum: nw.max_horizontal,
    np.where: lambda test, yes, no: nw.when(test).then(yes).otherwise(no),
}
TESTS: Mapping[Any, Build] = {
    np.less: operator.lt,
    np.less_equal: operator.le,
    np.greater: operator.gt,
    np.greater_equal: operator.ge,
    np.equal: operator.eq,
    np.not_equal: operator.ne,
    np.bitwise_and: operator.and_,
    np.bitwise_or: operator.or_,
    np.invert: operator.invert,
}


@dataclass(frozen=True, eq=False)
class Value(np.lib.mixins.NDArrayOperatorsMixin):
    """For numbers that are known to be finite."""

    query: Query
    expr: nw.Expr
    depth: int = 0  # 0 for a column of the query
    is_flag: bool = False

    builds: ClassVar[Mapping[Any, Build]] = {**ARITHMETIC, **TESTS}

    def __array_ufunc__(self, function: Any, _: str, *operands: Any) -> Any:
        if function is np.divide and not isinstance(operands[1], Value):
            return self.build(divide, [self.materialize(), operands[1]])
        if function in (np.add, np.subtract, np.multiply):  # where a flag counts as 0 or 1
            operands = tuple(o.astype(np.int64) if getattr(o, "is_flag", False) else o for o in operands)
        return self.build(self.builds[function], operands, is_flag=function in TESTS)

    def __array_function__(self, function: Any, _: Any, operands: Sequence[Any], __: Any) -> Any:
        return self.build(self.builds[function], operands)

    def astype(self, kind: type) -> Self:
        kinds: dict[type, Any] = {np.int64: nw.Int64, np.float32: nw.Float32, np.float64: nw.Float64}
        return self.build(lambda a: a.cast(kinds[kind]), [self])

    def materialize(self) -> Self:
        return replace(self, expr=self.query.add_column(self.expr), depth=0) if self.depth else self

    def build(self, make: Build, operands: Sequence[Any], *, is_flag: bool = False) -> Self:
        depth = 1 + max(operand.depth for operand in operands if isinstance(operand, Value))
        found = type(self)(self.query, make(*map(as_expr, operands)), depth, is_flag)
        return found.materialize() if depth > DEEPEST else found


def as_expr(value: Any) -> nw.Expr:
    if isinstance(value, Value):
        return value.expr
    constant = np.asarray(value).item()
    return float_literal(constant) if isinstance(constant, float) else nw.lit(constant)


def apply(query: Query, function: Callable[[Value], Value], argument: nw.Expr) -> nw.Expr:
    """A function of one `PerRow` value, as a new column."""
    return function(Value(query, argument)).materialize().expr


arrays.materialize.register(Value, Value.materialize)


@arrays.materialize.register(list)
def _materialize_together(values: list[Any]) -> list[Any]:
    """In one step of the query. DuckDB plans every step again each time that one is added."""
    deep = {place: each for place, each in enumerate(values) if isinstance(each, Value) and each.depth}
    if not deep:
        return values
    columns = next(iter(deep.values())).query.add_columns(each.expr for each in deep.values())
    stored = dict(zip(deep, columns, strict=True))
    return [replace(each, expr=stored[n], depth=0) if n in stored else each for n, each in enumerate(values)]


@arrays.pick.register
def _pick(index: Value, options: Sequence[Any]) -> Value:
    return index.build(lambda at, *each: pick(at, each), [index.materialize(), *options])


@switch.register
def _switch(index: Value, options: Sequence[Term], values: Values) -> Value:
    results = {option: option(values) for option in options}
    return _pick(index, [results[option] for option in options])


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
        operands = tuple(map(arrays.materialize, operands)) if function in _CORNERS else operands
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
