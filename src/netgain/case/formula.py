"""Payoff formulas: a small arithmetic language that can't run code or read a file.

Every name, number and quoted text is replaced by a placeholder before `ast` sees the formula, and only the nodes
listed here are understood. Nothing is ever passed to `eval`.
"""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, reduce
from itertools import pairwise
from typing import Any

import numpy as np

from netgain.arrays import PerRow
from netgain.case.labels import label
from netgain.errors import InputError, suggest

MAX_LENGTH = 10_000
MAX_DEPTH = 100

Values = Mapping[str, PerRow]
Term = Callable[[Values], PerRow]

_FUNCTIONS: dict[str, tuple[Callable[..., PerRow], int]] = {  # each with how many values it takes
    "min": (np.minimum, 2),
    "max": (np.maximum, 2),
    "abs": (np.abs, 1),
    "log": (np.log, 1),
    "exp": (np.exp, 1),
    "where": (np.where, 3),
}
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.And: operator.and_,
    ast.Or: operator.or_,
}
_TOKEN = re.compile(
    r"""(?P<text>"[^"]*"|'[^']*') | (?P<quoted>`[^`]+`)
    | (?P<number>(?:[0-9]+(?:_[0-9]+)*\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    | (?P<keyword>(?:and|or|not)\b) | (?P<name>\w+) | (?P<sign>[-+*/()<>=!,]+) | (?P<other>\S)""",
    re.VERBOSE,
)
_LANGUAGE = (
    "A formula has + - * / **, comparisons, and, or, not, min, max, abs, log, exp, where(test, yes, no), "
    "numbers such as 0.02, quoted text, and names (in `backticks` if they have spaces)."
)


@dataclass(frozen=True)
class Formula:
    text: str
    names: frozenset[str]
    numbers: frozenset[str]  # the names used in arithmetic; the others are only tested for equality
    quoted: frozenset[tuple[str, str]]  # each name that is compared with quoted text, and that text
    term: Term

    @property
    def texts(self) -> frozenset[str]:
        return frozenset(name for name, _ in self.quoted)

    def __call__(self, values: Values) -> PerRow:
        """The value for columns that broadcast together. Where it is undefined, it is not finite."""
        with np.errstate(all="ignore"):
            return self.term(values)

    def __reduce__(self) -> tuple[Any, ...]:
        return parse, (self.text,)


@lru_cache(maxsize=16_384)
def parse(text: str) -> Formula:
    if len(text) > MAX_LENGTH:
        raise InputError(f"A formula may have {MAX_LENGTH:,} characters, and this has {len(text):,}.")
    parser = _Parser()
    try:
        source = " ".join(parser.replace_token(token) for token in _TOKEN.finditer(text))
        term = parser.number(ast.parse(source, mode="eval").body, depth=0)
    except (SyntaxError, RecursionError, MemoryError):
        raise InputError(f"Can't read the formula {text[:200]!r}. {_LANGUAGE}") from None
    return Formula(text, frozenset(parser.names), frozenset(parser.numbers), frozenset(parser.quoted), term)


def substitute(formula: Formula, name: str, value: float) -> Formula:
    """The formula with a number in place of a name."""
    written = {name, f"`{name}`"}
    return parse(_TOKEN.sub(lambda token: str(value) if token[0] in written else token[0], formula.text))


def is_linear_in(formula: Formula, name: str) -> bool:
    """Whether it is a straight line in that name, at values of many sizes and a few random values of the others."""
    rng, along = np.random.default_rng(0), np.r_[0, 1, np.geomspace(1e-3, 1e9, 13), -1, -1e3][:, None]
    values = {other: rng.lognormal(0, 3, 20) for other in sorted(formula.names)} | {name: along}
    found = np.broadcast_to(formula(values), (len(along), 20))
    line = found[0] + along * (found[1] - found[0])
    return bool((np.abs(found - line) <= 1e-6 * (1 + np.abs(along)) * np.abs(found[:2]).max(axis=0)).all())


@dataclass
class _Parser:
    atoms: dict[str, tuple[str, str]] = field(default_factory=dict)
    names: set[str] = field(default_factory=set)
    numbers: set[str] = field(default_factory=set)
    quoted: set[tuple[str, str]] = field(default_factory=set)

    def replace_token(self, token: re.Match[str]) -> str:
        """A placeholder for an atom, so that a column may be called `class` or `Customer Value`."""
        kind, text = str(token.lastgroup), token.group()
        if kind == "other":
            raise SyntaxError
        if kind in ("sign", "keyword"):
            return text
        placeholder = f"_{len(self.atoms)}"
        bare = text[1:-1] if kind in ("text", "quoted") else text
        self.atoms[placeholder] = ("name" if kind == "quoted" else kind, bare)
        return placeholder

    def atom(self, node: ast.expr) -> tuple[str, str]:
        return self.atoms[node.id] if isinstance(node, ast.Name) else ("", "")

    def number(self, node: ast.expr, depth: int) -> Term:
        if depth > MAX_DEPTH:
            raise InputError(
                f"A formula may nest {MAX_DEPTH} operations deep. Work part of it out in a column."
            )
        match node, self.atom(node):
            case _, ("number", digits):
                if not math.isfinite(constant := np.float64(digits)):
                    raise InputError(f"The number {digits[:40]} is too large.")
                return lambda _: constant
            case _, ("name", name):
                self.numbers.add(name)
                return self.lookup(name)
            case _, ("text", text):
                raise InputError(f"The text {text[:40]!r} can only be compared with a column, by == or !=.")
            case ast.BinOp(left, op, right), _ if type(op) in _OPERATORS:
                return _apply(_OPERATORS[type(op)], *(self.number(side, depth + 1) for side in (left, right)))
            case ast.UnaryOp(ast.USub(), operand), _:
                return _apply(operator.neg, self.number(operand, depth + 1))
            case ast.UnaryOp(ast.UAdd(), operand), _:
                return self.number(operand, depth + 1)
            case ast.Call(ast.Name() as function, arguments, []), _:
                return self.call(self.atom(function)[1], arguments, depth + 1)
            case ((ast.Compare() | ast.BoolOp() | ast.UnaryOp(ast.Not())), _):
                test = self.test(node, depth + 1)
                return lambda values: np.where(test(values), 1.0, 0.0)
        raise SyntaxError

    def lookup(self, name: str) -> Term:
        self.names.add(name)
        return operator.itemgetter(name)

    def call(self, written: str, arguments: list[ast.expr], depth: int) -> Term:
        name = written.lower()
        if name not in _FUNCTIONS:
            raise InputError(f"There is no function {written[:40]!r}. {suggest(name, _FUNCTIONS)}")
        (function, takes), folds = _FUNCTIONS[name], name in ("min", "max")
        if len(arguments) < takes or (len(arguments) > takes and not folds):
            raise InputError(f"{name} takes {takes} values, and was given {len(arguments)}.")
        first = self.test if name == "where" else self.number
        terms = [first(arguments[0], depth), *(self.number(other, depth) for other in arguments[1:])]
        return _fold(function, terms) if folds else _apply(function, *terms)

    def test(self, node: ast.expr, depth: int) -> Term:
        match node:
            case ast.Compare(first, signs, others) if all(type(sign) in _OPERATORS for sign in signs):
                pairs = zip(signs, pairwise([first, *others]), strict=True)
                if len(signs) > 1 and any(isinstance(n, ast.Compare) for o in others for n in ast.walk(o)):
                    raise SyntaxError  # the middle of a chain is worked out twice, which would double by level
                return _fold(operator.and_, [self.comparison(s, *pair, depth + 1) for s, pair in pairs])
            case ast.BoolOp(op, parts) if depth <= MAX_DEPTH:
                return _fold(_OPERATORS[type(op)], [self.test(part, depth + 1) for part in parts])
            case ast.UnaryOp(ast.Not(), operand) if depth <= MAX_DEPTH:
                return _apply(operator.invert, self.test(operand, depth + 1))
            case ast.Compare():
                raise SyntaxError
        number = self.number(node, depth + 1)
        return lambda values: number(values) != 0

    def comparison(self, sign: ast.cmpop, left: ast.expr, right: ast.expr, depth: int) -> Term:
        compare = _OPERATORS[type(sign)]
        if isinstance(sign, ast.Eq | ast.NotEq):
            match sorted([self.atom(left), self.atom(right)]):
                case [("name", name), ("text", text)]:
                    self.quoted.add((name, text))
                    return _apply(compare, self.lookup(name), lambda _: label(text))
                case [("name", one), ("name", other)]:
                    return _apply(compare, self.lookup(one), self.lookup(other))
        return _apply(compare, self.number(left, depth), self.number(right, depth))


def _apply(function: Callable[..., Any], *terms: Term) -> Term:
    return lambda values: function(*[term(values) for term in terms])


def _fold(function: Callable[[Any, Any], Any], terms: list[Term]) -> Term:
    return lambda values: reduce(function, (term(values) for term in terms))
