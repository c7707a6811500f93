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
from netgain.decide.calibration import Calibration
from netgain.decide.rules import Cutoff, ExpectedGain, Rule
from netgain.decide.scores import ROUNDED, as_written, at_face_value
from netgain.decide.ties import best_of
from netgain.engines.binding import Bound
from netgain.engines.payoffs import Cells
from netgain.engines.sheet import Sheet, pick, pick_number
from netgain.engines.values import Value, on


@dataclass(frozen=True)
class Scored:
    """The counterpart of `Scores`."""

    values: list[nw.Expr]  # one with two outcomes, and otherwise one for each
    about: int
    are_probabilities: bool
    ends: Floats  # the first of the values lies between these

    @classmethod
    def of(cls, bound: Bound, names: Sequence[str], about: int) -> "Scored":
        values, ends = [bound.numbers[n] for n in names], np.array([bound.ends(n) for n in names])
        for n, name in enumerate(names):
            if bound.columns.types[name] == nw.Float32:
                values[n], ends[n] = (
                    bound.sheet.let(on(bound.sheet, as_written, values[n])),
                    as_written(ends[n]),
                )
        fit = bool(ends.min() >= 0 and ends.max() <= 1)
        if fit and len(names) > 1:
            fit = bound.sheet.where((reduce(add, values) - 1).abs() > ROUNDED).tally().is_empty()
        if len(names) != 2:
            return cls(values, about, fit, ends[0])
        if fit:
            return cls([values[about]], about, fit, ends[about])
        lead = bound.sheet.let(values[about] - values[1 - about])
        return cls([lead], about, fit, ends[about] - ends[1 - about, ::-1])


def acted(
    sheet: Sheet, rules: Sequence[Rule], fold: nw.Expr | int, scored: Scored, cells: Cells, prefer: nw.Expr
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
            chances = probabilities(sheet, [calibration_of(rule) for rule in alike], fold, scored)
            merits = sheet.let_each(on(sheet, expectation, own, chances) for own in cells)
            actions[kind] = on(sheet, best_of, merits, prefer)
    return sheet.let(pick(fold, [actions[kind] for kind in kinds]).cast(nw.Int64))


def probabilities(
    sheet: Sheet, calibrations: Sequence[Calibration], fold: nw.Expr | int, scored: Scored
) -> list[nw.Expr]:
    """For each outcome, under each row's own fold's calibration."""
    if all(calibration.changes_nothing for calibration in calibrations):
        return sheet.let_each(on(sheet, at_face_value, scored.values, scored.about))

    def by_fold(name: str) -> Any:
        """A bend that only some folds have changes the slope by nothing in the others."""
        numbers = zip_longest(*(np.atleast_1d(getattr(each, name)) for each in calibrations), fillvalue=0.0)
        return [Value(sheet, pick_number(fold, own)) for own in numbers]

    shifts, slopes, bends, (centre,), (scale,) = map(
        by_fold, ("shifts", "slopes", "bends", "centre", "scale")
    )
    joint = Calibration(shifts, slopes, bends, scored.are_probabilities, centre, scale)
    return sheet.let_each(on(sheet, joint.applied, scored.values, scored.about))


def _kind(rule: Rule) -> str:
    if isinstance(rule, Cutoff):
        return "no difference" if math.isnan(rule.at) else "cut-off"
    return "as they are" if calibration_of(rule).changes_nothing else "calibrated"


def calibration_of(rule: Rule) -> Calibration:
    assert isinstance(rule, ExpectedGain)
    assert isinstance(rule.calibration, Calibration)
    return rule.calibration


def _by_cutoff(rules: Sequence[Cutoff], fold: nw.Expr | int, scored: Scored) -> nw.Expr:
    at, above, below = (
        pick_number(fold, column) for column in np.array([(r.at, r.above, r.below) for r in rules]).T
    )
    return nw.when(scored.values[0] >= at).then(above).otherwise(below).cast(nw.Int64)
