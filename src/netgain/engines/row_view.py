"""Scores and rules as expressions: the `RowView` of an engine."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import zip_longest
from operator import add
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from netgain.arrays import Floats, PerRow, materialize
from netgain.case.payoff import expectation
from netgain.decide.argmax import argmax_of
from netgain.decide.calibration import Calibration
from netgain.decide.rules import Cutoff, ExpectedGain, Rule
from netgain.decide.scores import ROUNDED, round_float32, to_probabilities
from netgain.engines.binding import BoundTable
from netgain.engines.expressions import Value, apply, as_expr
from netgain.engines.payoffs import Payoffs
from netgain.engines.query import Named, Query, pick, pick_number


@dataclass(frozen=True)
class ScoreColumns:
    """`Scores`, as expressions."""

    values: list[nw.Expr]  # one with two outcomes, and otherwise one for each
    pos_label: int
    are_probabilities: bool
    bounds: Floats  # the first of the values lies between these

    @classmethod
    def from_columns(cls, bound: BoundTable, names: Sequence[str], pos_label: int) -> "ScoreColumns":
        query, values = bound.query, [bound.numbers[name] for name in names]
        bounds = np.array([bound.bounds(name) for name in names])
        for n, name in enumerate(names):
            if bound.columns.types[name] == nw.Float32:
                values[n], bounds[n] = apply(query, round_float32, values[n]), round_float32(bounds[n])
        is_valid = bool(bounds.min() >= 0 and bounds.max() <= 1)
        if is_valid and len(names) > 1:
            is_valid = query.filter((reduce(add, values) - 1).abs() > ROUNDED).aggregate().is_empty()
        if len(names) != 2:
            return cls(values, pos_label, is_valid, bounds[0])
        if is_valid:
            return cls([values[pos_label]], pos_label, is_valid, bounds[pos_label])
        lead = query.add_column(values[pos_label] - values[1 - pos_label])
        return cls([lead], pos_label, is_valid, bounds[pos_label] - bounds[1 - pos_label, ::-1])


class EngineView:
    """The rows of `query`, to which it adds columns. `fold` picks each row's rule and forecast of delayed amounts."""

    rows = None

    def __init__(
        self,
        payoffs: Payoffs,
        query: Query,
        scores: ScoreColumns | None,
        fold: nw.Expr | int,
        baseline: nw.Expr,
        weight: nw.Expr,
    ) -> None:
        self.payoffs, self.query, self.scores, self.fold = payoffs, query, scores, fold
        self.baseline, self.weight = Value(query, baseline), Value(query, weight)
        self.outcome = Value(query, payoffs.bound.outcome)
        self.is_settled = Value(query, payoffs.bound.is_settled)
        self.score_columns = [Value(query, column) for column in (scores.values if scores else ())]

    @cached_property
    def cells(self) -> list[list[Value]]:
        cells = self.payoffs.forecast_cells(self.query, self.fold)
        # Equal cells stay one object.
        values = {id(cell): Value(self.query, cell) for row in cells for cell in row}
        return [[values[id(cell)] for cell in row] for row in cells]

    def action_value(self, action: Value) -> Value:
        return self._store(self.payoffs.action_value(self.query, action.materialize().expr))

    def forecast(self, rules: Sequence[ExpectedGain]) -> list[Value]:
        assert self.scores
        if not any(rule.recalibrates for rule in rules):
            chances = to_probabilities(self.score_columns, self.scores.pos_label)
            return [each.materialize() for each in chances]

        def by_fold(name: str) -> Any:
            """A hinge that only some folds have changes the slope by nothing in the others."""
            numbers = (np.atleast_1d(getattr(rule.calibration, name)) for rule in rules)
            return [Value(self.query, self._by_fold(own)) for own in zip_longest(*numbers, fillvalue=0.0)]

        shifts, slopes, bends = map(by_fold, ("shifts", "slopes", "bends"))
        (centre,), (scale,) = by_fold("centre"), by_fold("scale")
        joint = Calibration(shifts, slopes, bends, self.scores.are_probabilities, centre, scale)
        return [each.materialize() for each in joint.transform(self.score_columns, self.scores.pos_label)]

    def decide(self, rules: Sequence[Rule], prefer: PerRow) -> Value:
        """Rules of one kind share an expression, whose numbers differ by fold."""
        kinds, actions = [_classify(rule) for rule in rules], {}
        for kind in dict.fromkeys(kinds):
            first = rules[kinds.index(kind)]
            alike: list[Any] = [rule if _classify(rule) == kind else first for rule in rules]
            if kind == "no difference":
                action = prefer
            elif isinstance(first, Cutoff):
                numbers = zip(*((rule.at, rule.above, rule.below) for rule in alike), strict=True)
                at, above, below = map(self._by_fold, numbers)
                score = self.score_columns[0].expr
                is_above = score <= at if first.is_reversed else score >= at
                action = Value(self.query, nw.when(is_above).then(above).otherwise(below))
            else:
                chances = self.forecast(alike)
                action = argmax_of(materialize([expectation(own, chances) for own in self.cells]), prefer)
            actions[kind] = as_expr(action)
        chosen = pick(self.fold if len(rules) > 1 else 0, [actions[kind] for kind in kinds])
        return self._store(chosen.cast(nw.Int64))

    def aggregate(self, by: Named, sums: Mapping[str, PerRow], highs: Named | None = None) -> pl.DataFrame:
        return self.query.aggregate(by, {name: as_expr(value) for name, value in sums.items()}, highs=highs)

    def _by_fold(self, numbers: Sequence[float]) -> nw.Expr:
        return pick_number(self.fold if len(numbers) > 1 else 0, numbers)

    def _store(self, value: nw.Expr) -> Value:
        return Value(self.query, self.query.add_column(value))


def _classify(rule: Rule) -> str:
    if isinstance(rule, Cutoff):
        return "no difference" if math.isnan(rule.at) else "reversed " * rule.is_reversed + "cut-off"
    return rule.name
