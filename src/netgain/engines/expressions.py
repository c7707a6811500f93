"""A column inside an engine that answers to NumPy's functions, so that arithmetic on rows is written once."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import narwhals as nw
import numpy as np

from netgain import arrays
from netgain.case.formula import Term, Values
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


@arrays.pick.register
def _pick(index: Value, options: Sequence[Any]) -> Value:
    return index.build(lambda at, *each: pick(at, each), [index.materialize(), *options])


@switch.register
def _switch(index: Value, options: Sequence[Term], values: Values) -> Value:
    results = {option: option(values) for option in options}
    return _pick(index, [results[option] for option in options])
