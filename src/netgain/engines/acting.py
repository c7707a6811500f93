"""Scores and rules as expressions: the action that each row takes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import narwhals as nw
import numpy as np

from netgain.arrays import Floats
from netgain.decide.calibration import FARTHEST, Calibration
from netgain.decide.rules import Cutoff, ExpectedGain, Rule
from netgain.decide.scores import ROUNDED
from netgain.decide.ties import ROUNDING
from netgain.engines.binding import Bound
from netgain.engines.payoffs import Cells
from netgain.engines.sheet import Sheet, number, pick, pick_number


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
        fit = bool(ends.min() >= 0 and ends.max() <= 1)
        if fit and len(names) > 1:
            fit = bound.sheet.where((reduce(add, values) - 1).abs() > ROUNDED).tally().is_empty()
        if len(names) != 2:
            return cls(values, about, fit, ends[0])
        if fit:
            return cls([values[about]], about, fit, ends[about])
        lead = bound.sheet.let(values[about] - values[1 - about])
        return cls([lead], about, fit, ends[about] - ends[1 - about, ::-1])

    def logits(self) -> list[nw.Expr]:
        """Of probabilities. The clips keep every engine from the log of zero."""
        least = number(math.exp(-FARTHEST))
        logs = [value.clip(lower_bound=least).log() for value in self.values]
        return logs if len(logs) > 1 else [logs[0] - (1 - self.values[0]).clip(lower_bound=least).log()]

    def beside(self, other: nw.Expr, own: nw.Expr) -> list[nw.Expr]:
        return [other, own] if self.about else [own, other]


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
            actions[kind] = _best_action(sheet, expected(sheet, cells, chances), prefer)
    return sheet.let(pick(fold, [actions[kind] for kind in kinds]).cast(nw.Int64))


def probabilities(
    sheet: Sheet, calibrations: Sequence[Calibration], fold: nw.Expr | int, scored: Scored
) -> list[nw.Expr]:
    """For each outcome, as `Calibration.probabilities` has them."""

    def each(read: Callable[[Calibration], float]) -> nw.Expr:
        return pick_number(fold, map(read, calibrations))

    if all(calibration.changes_nothing for calibration in calibrations):
        values = scored.values
        return scored.beside(1 - values[0], values[0]) if len(values) == 1 else _shares(sheet, values)
    centre, scale = each(lambda c: c.centre), each(lambda c: c.scale)
    logits = scored.logits() if scored.are_probabilities else [(v - centre) / scale for v in scored.values]
    logits = sheet.let_each(logit.clip(number(-FARTHEST), number(FARTHEST)) for logit in logits)

    def curve(logit: nw.Expr) -> nw.Expr:
        total = logit * each(lambda c: c.slopes[0])
        for n in range(max(len(c.bends) for c in calibrations)):
            bend = pick_number(fold, (_padded(c.bends, n) for c in calibrations))
            slope = pick_number(fold, (_padded(c.slopes, n + 1) for c in calibrations))
            total += slope * (logit - bend).clip(lower_bound=number(0))
        return total

    if len(logits) == 1:
        start = each(lambda c: c.shifts[1 - scored.about] - c.shifts[scored.about] + c.curve(np.zeros(1))[0])
        odds = sheet.let((start - curve(logits[0])).clip(number(-700), number(700)).exp())
        return scored.beside(odds / (odds + 1), 1 / (odds + 1))
    shifts = [pick_number(fold, column) for column in np.array([c.shifts for c in calibrations]).T]
    bent = sheet.let_each(curve(logit) + shift for logit, shift in zip(logits, shifts, strict=True))
    top = sheet.let(nw.max_horizontal(bent))
    return _shares(sheet, sheet.let_each((value - top).exp() for value in bent))


def expected(sheet: Sheet, cells: Cells, chances: Sequence[nw.Expr]) -> list[nw.Expr]:
    """For each action. As differences, so that one which earns the same throughout gets exactly that."""

    def gain(row: list[nw.Expr]) -> nw.Expr:
        others = (p * (cell - row[0]) for p, cell in zip(chances, row, strict=True) if cell is not row[0])
        return reduce(add, others, row[0])

    return sheet.let_each(map(gain, cells))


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


def _best_action(sheet: Sheet, merits: Sequence[nw.Expr], prefer: nw.Expr) -> nw.Expr:
    """Ties go to `prefer`, and then to the lowest index."""
    top = sheet.let(nw.max_horizontal(merits))
    least = sheet.let(nw.min_horizontal(top * (1 - ROUNDING), top * (1 + ROUNDING)))
    first = nw.min_horizontal(
        (merit < least).cast(nw.Int64) * len(merits) + n for n, merit in enumerate(merits)
    )
    return nw.when(pick(prefer, merits) >= least).then(prefer).otherwise(first)


def _shares(sheet: Sheet, values: Sequence[nw.Expr]) -> list[nw.Expr]:
    total = sheet.let(nw.sum_horizontal(values))
    return sheet.let_each(value / total for value in values)


def _padded(values: Floats, index: int) -> float:
    return float(values[index]) if index < len(values) else 0.0
