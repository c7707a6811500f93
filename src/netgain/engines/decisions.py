"""Scores and rules as expressions: the action that each row takes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import zip_longest
from operator import add
from typing import Any

import narwhals as nw
import numpy as np

from netgain.arrays import Floats
from netgain.case.payoff import expectation
from netgain.decide.argmax import argmax_of
from netgain.decide.calibration import Calibration
from netgain.decide.rules import Cutoff, ExpectedGain, Rule
from netgain.decide.scores import ROUNDED, round_float32, to_probabilities
from netgain.engines.binding import BoundTable
from netgain.engines.expressions import Value, apply
from netgain.engines.payoffs import Cells
from netgain.engines.query import Query, pick, pick_number


@dataclass(frozen=True)
class ScoreColumns:
    """The counterpart of `Scores`."""

    values: list[nw.Expr]  # one with two outcomes, and otherwise one for each
    pos_label: int
    are_probabilities: bool
    ends: Floats  # the first of the values lies between these

    @classmethod
    def from_columns(cls, bound: BoundTable, names: Sequence[str], pos_label: int) -> "ScoreColumns":
        values, ends = [bound.numbers[n] for n in names], np.array([bound.ends(n) for n in names])
        for n, name in enumerate(names):
            if bound.columns.types[name] == nw.Float32:
                values[n], ends[n] = (
                    bound.query.add_column(apply(bound.query, round_float32, values[n])),
                    round_float32(ends[n]),
                )
        fit = bool(ends.min() >= 0 and ends.max() <= 1)
        if fit and len(names) > 1:
            fit = bound.query.filter((reduce(add, values) - 1).abs() > ROUNDED).aggregate().is_empty()
        if len(names) != 2:
            return cls(values, pos_label, fit, ends[0])
        if fit:
            return cls([values[pos_label]], pos_label, fit, ends[pos_label])
        lead = bound.query.add_column(values[pos_label] - values[1 - pos_label])
        return cls([lead], pos_label, fit, ends[pos_label] - ends[1 - pos_label, ::-1])


def action_expression(
    query: Query,
    rules: Sequence[Rule],
    fold: nw.Expr | int,
    scored: ScoreColumns,
    cells: Cells,
    prefer: nw.Expr,
) -> nw.Expr:
    """Each row's action under its own fold's rule. Rules of a kind share one expression, with numbers by fold."""
    kinds = [_kind(rule) for rule in rules]
    actions = {}
    for kind in dict.fromkeys(kinds):
        alike = [
            rule if own == kind else rules[kinds.index(kind)] for rule, own in zip(rules, kinds, strict=True)
        ]
        if kind == "no difference":
            actions[kind] = prefer
        elif kind == "cut-off":
            actions[kind] = _by_cutoff([rule for rule in alike if isinstance(rule, Cutoff)], fold, scored)
        else:
            chances = probabilities(query, [calibration_of(rule) for rule in alike], fold, scored)
            utilities = query.add_columns(apply(query, expectation, own, chances) for own in cells)
            actions[kind] = apply(query, argmax_of, utilities, prefer)
    return query.add_column(pick(fold, [actions[kind] for kind in kinds]).cast(nw.Int64))


def probabilities(
    query: Query, calibrations: Sequence[Calibration], fold: nw.Expr | int, scored: ScoreColumns
) -> list[nw.Expr]:
    """For each outcome, under each row's own fold's calibration."""
    if all(calibration.changes_nothing for calibration in calibrations):
        return query.add_columns(apply(query, to_probabilities, scored.values, scored.pos_label))

    def by_fold(name: str) -> Any:
        """A bend that only some folds have changes the slope by nothing in the others."""
        numbers = zip_longest(*(np.atleast_1d(getattr(each, name)) for each in calibrations), fillvalue=0.0)
        return [Value(query, pick_number(fold, own)) for own in numbers]

    shifts, slopes, bends, (centre,), (scale,) = map(
        by_fold, ("shifts", "slopes", "bends", "centre", "scale")
    )
    joint = Calibration(shifts, slopes, bends, scored.are_probabilities, centre, scale)
    return query.add_columns(apply(query, joint.applied, scored.values, scored.pos_label))


def _kind(rule: Rule) -> str:
    if isinstance(rule, Cutoff):
        return "no difference" if math.isnan(rule.at) else "cut-off"
    return "as they are" if calibration_of(rule).changes_nothing else "calibrated"


def calibration_of(rule: Rule) -> Calibration:
    assert isinstance(rule, ExpectedGain)
    assert isinstance(rule.calibration, Calibration)
    return rule.calibration


def _by_cutoff(rules: Sequence[Cutoff], fold: nw.Expr | int, scored: ScoreColumns) -> nw.Expr:
    at, above, below = (
        pick_number(fold, column) for column in np.array([(r.at, r.above, r.below) for r in rules]).T
    )
    return nw.when(scored.values[0] >= at).then(above).otherwise(below).cast(nw.Int64)
