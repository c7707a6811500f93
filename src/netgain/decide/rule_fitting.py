"""Fitting a rule on out-of-fold scores, and the rule `auto`'s choice among kinds of rule."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Protocol, cast, get_args

import numpy as np

from netgain.arrays import Flags, PerRow, materialize
from netgain.case.case import Case
from netgain.case.rows import Rows
from netgain.decide.calibration import Calibration
from netgain.decide.direction import orient
from netgain.decide.problems import problem_of
from netgain.decide.row_view import MemoryView, RowView
from netgain.decide.rules import AsForecast, Cutoff, ExpectedGain, Rule
from netgain.decide.scores import Scores
from netgain.errors import InputError, find, plain, suggest

Rules = str | float | Iterable[str | float] | Mapping[str, str | float]  # as users name them
NamedRule = Literal["auto", "expected-gain", "best-cutoff", "as-forecast"]
RuleKind = NamedRule | Literal["cutoff"]
# From a fold's number, its training rows and the half that each is in, to the values to add up.
Summands = Callable[[int, RowView, PerRow], Sequence[PerRow]]

RULE_FIT_ROWS = 250_000  # a rule has a handful of numbers, and more rows than this don't move them
FEWEST_TO_COMPARE = 50  # rows; with fewer, `auto` is calibrated expected gain
CLEAR_LEAD = 1.5  # standard errors by which another rule must beat calibrated expected gain


@dataclass(frozen=True)
class OutOfFoldScores:
    """Rows, with scores from a model that wasn't fitted on them."""

    rows: Rows
    scores: Scores

    @classmethod
    def from_sample(cls, rows: Rows, scores: Scores, seed: int) -> "OutOfFoldScores":
        index, sample = rows.sample(RULE_FIT_ROWS, seed)
        return cls(sample, scores.take(index))

    @cached_property
    def is_reversed(self) -> bool:
        return problem_of(self.rows.case).detect_reversal(self.rows, self.scores)

    @cached_property
    def calibrated(self) -> ExpectedGain:
        return ExpectedGain(problem_of(self.rows.case).fit_calibrator(self.rows, self.scores))


class RuleData(Protocol):
    """The rows that each fold's rule is fitted on, in memory or in an engine."""

    @property
    def case(self) -> Case: ...

    @property
    def samples(self) -> Sequence[OutOfFoldScores]:
        """For each fold, its training rows or a sketch of them."""

    def cutoff_at(self, fold: int, at: float) -> Cutoff: ...

    def tune_cutoff(self, fold: int, grid: float | None, half: int | None = None) -> Cutoff:
        """The exact best cut-off, in a fold's direction, on its training rows or their random half 0 or 1."""

    def aggregate(self, summands: Summands) -> list[list[float]]:
        """For each fold, the sum of each value over its training rows."""


@dataclass(frozen=True)
class MemoryRuleData:
    case: Case  # its assumptions may differ from those of the samples
    samples: Sequence[OutOfFoldScores]
    seed: int

    def cutoff_at(self, fold: int, at: float) -> Cutoff:
        return Cutoff.at_score(self._rows(fold), self.samples[fold].scores.pos_label, at)

    def tune_cutoff(self, fold: int, grid: float | None, half: int | None = None) -> Cutoff:
        index = slice(None) if half is None else np.flatnonzero(self._halves[fold] == half)
        rows, sample = self._rows(fold).take(index), self.samples[fold]
        return Cutoff.tune(rows, sample.scores.take(index), grid, is_reversed=sample.is_reversed)[0]

    def aggregate(self, summands: Summands) -> list[list[float]]:
        views = (MemoryView(self._rows(fold), sample.scores) for fold, sample in enumerate(self.samples))
        values = (summands(fold, view, self._halves[fold]) for fold, view in enumerate(views))
        return [[float(each.sum()) for each in own] for own in values]

    def _rows(self, fold: int) -> Rows:
        return self.samples[fold].rows.with_case(self.case)

    @cached_property
    def _halves(self) -> list[Flags]:
        splitters = (replace(sample.rows.splitter, strata=None) for sample in self.samples)
        return [each.assign_folds(2, np.random.default_rng(self.seed)) == 1 for each in splitters]


@dataclass(frozen=True)
class RuleSpec:
    """A rule as it is asked for, before it is fitted."""

    kind: RuleKind = "auto"
    at: float = math.nan  # of a fixed cut-off
    grid: float | None = None
    suits_payoff: bool = False  # the model was trained on money, which calibrating it again would undo
    only_for: str | None = None  # the one score or model that it is meant for

    @property
    def name(self) -> str:
        return f"{self.at:.15g}" if self.kind == "cutoff" else self.kind

    def needs_fitting(self, case: Case, scores: Scores) -> bool:
        if self.kind == "expected-gain" or (self.kind == "auto" and scores.values.ndim == 3):
            return not problem_of(case).is_forecast(scores)
        return self.kind in ("auto", "best-cutoff")

    def fit(self, data: RuleData) -> tuple[Rule, ...]:
        """A rule for each fold."""
        case, folds = data.case, range(len(data.samples))
        if self.kind == "cutoff":
            return tuple(data.cutoff_at(fold, self.at) for fold in folds)
        if self.kind == "best-cutoff":
            return tuple(data.tune_cutoff(fold, self.grid) for fold in folds)
        if self.kind == "as-forecast":
            return (AsForecast(),) * len(folds)
        # A rule's gain is a sum over rows only where each row picks among named actions on its own.
        is_separable = bool(case.actions) and not case.capacity
        if not self.needs_fitting(case, data.samples[0].scores) or (self.suits_payoff and is_separable):
            return (uncalibrated_rule(case),) * len(folds)
        if self.kind == "auto" and is_separable:
            return _select_rules(data, self.grid)
        return tuple(sample.calibrated for sample in data.samples)

    def calibrator(self, rule: Rule, sample: OutOfFoldScores) -> ExpectedGain:
        """The forecast behind a fitted rule. Under `expected-gain`, that is the rule's own."""
        return rule if self.kind == "expected-gain" and isinstance(rule, ExpectedGain) else sample.calibrated


def parse_rules(rules: Rules, grid: float | None, case: Case) -> list[RuleSpec]:
    if grid is not None and not 0 < grid < math.inf:
        raise InputError(f"The grid must be a step above zero, such as 0.01, and is {grid}.")
    if isinstance(rules, Mapping):
        rules = [f"{name}={rule}" for name, rule in rules.items()]
    written = [rules] if isinstance(rules, str) or not isinstance(rules, Iterable) else list(rules)
    specs = list(dict.fromkeys(_parse_rule(rule, grid) for rule in written)) or [RuleSpec(grid=grid)]
    for spec in specs:
        sides, what = (case.actions, "actions") if case.has_effects else (case.outcome_names, "outcomes")
        if spec.kind in ("cutoff", "best-cutoff") and len(sides) != 2:
            raise InputError(f"A cut-off needs a case with two {what}. Use the rule auto or expected-gain.")
        if spec.kind == "as-forecast" and not case.quantity:
            raise InputError("The rule as-forecast needs a case with [quantity].")
    return specs


def assign_rules(
    specs: Sequence[RuleSpec], ranges: Mapping[str, tuple[float, float]]
) -> dict[str, list[RuleSpec]]:
    """Each score's rules, from the range of its values. One that is left without any gets `auto`.

    A cut-off is meant for the scores whose range holds it: 630 for points, and 0.5 for probabilities.
    """

    def find_scores(spec: RuleSpec) -> list[str]:
        if spec.only_for is None:
            return [name for name, (low, high) in ranges.items() if low <= spec.at <= high] or list(ranges)
        if (name := find(spec.only_for, ranges)) is None:
            hint = suggest(spec.only_for, ranges)
            raise InputError(f"A rule is for {spec.only_for!r}, which is no score or model here. {hint}")
        return [name]

    meant = [(replace(spec, only_for=None), find_scores(spec)) for spec in specs]
    otherwise = [RuleSpec(grid=next((spec.grid for spec in specs if spec.grid), None))]
    return {
        name: list({s.name: s for s, own in meant if name in own}.values()) or otherwise for name in ranges
    }


def retune_rules(rules: Sequence[Rule], data: RuleData) -> tuple[Rule, ...]:
    """The same kinds of rule under the assumptions of `data`. Only a tuned cut-off has to move."""
    return tuple(
        data.tune_cutoff(fold, rule.grid) if isinstance(rule, Cutoff) and rule.is_tuned else rule
        for fold, rule in enumerate(rules)
    )


def uncalibrated_rule(case: Case) -> ExpectedGain:
    return ExpectedGain(problem_of(case).identity_calibrator())


def _parse_rule(rule: str | float, grid: float | None) -> RuleSpec:
    if isinstance(rule, str) and "=" in rule:
        name, _, rule = rule.rpartition("=")
        return replace(_parse_rule(rule, grid), only_for=name.strip())
    written = plain(rule).replace("_", "-")
    if written in get_args(NamedRule):
        return RuleSpec(cast(NamedRule, written), grid=grid)
    with suppress(ValueError):
        if math.isfinite(at := float(rule)):
            return RuleSpec("cutoff", at)
    raise InputError(
        f"There is no rule {rule!r}. {suggest(written, get_args(NamedRule))} A number, such as 0.5, is a cut-off."
    )


def _select_rules(data: RuleData, grid: float | None) -> tuple[Rule, ...]:
    """For each fold, calibrated expected gain, unless raw probabilities or a cut-off lead it in a paired test.

    The calibrated rule is right whenever the score is all that is known of the risk. Money is noisy, so another
    needs a clear lead. That happens when the score already allows for the amounts, as a cost-trained model's does.
    """
    rivals: list[list[Rule]] = [[] for _ in data.samples]
    for fold, sample in enumerate(data.samples):
        if sample.rows.size >= FEWEST_TO_COMPARE:
            if sample.scores.are_probabilities and sample.calibrated.recalibrates:
                mirrored = ExpectedGain(Calibration(np.zeros(2), scale=-1.0))
                rivals[fold].append(mirrored if sample.is_reversed else uncalibrated_rule(data.case))
            if sample.scores.values.ndim == 1 and not (data.case.has_effects and len(data.case.actions) > 2):
                rivals[fold].append(data.tune_cutoff(fold, grid))

    def leads(fold: int, view: RowView, half: PerRow) -> list[PerRow]:
        def decide(rule: Rule) -> PerRow:
            if not isinstance(rule, Cutoff):
                return view.decide([rule], 0)
            ats = (orient(data.tune_cutoff(fold, grid, other).at, rule.is_reversed) for other in (0, 1))
            is_past = orient(view.score_columns[0], rule.is_reversed) >= np.where(half, *ats)  # cross-fitted
            return np.where(is_past, rule.above, rule.below)

        rules = [data.samples[fold].calibrated, *rivals[fold]] if rivals[fold] else []
        gains = [view.action_value(decide(rule)) for rule in rules]
        found = materialize([(gain - gains[0]) * view.weight for gain in gains[1:]])
        return [*found, *(lead * lead for lead in found)]

    chosen = []
    for sample, own, sums in zip(data.samples, rivals, data.aggregate(leads), strict=True):
        margins = np.subtract(sums[: len(own)], CLEAR_LEAD * np.sqrt(sums[len(own) :]))
        chosen.append([sample.calibrated, *own][int(np.argmax([0.0, *margins]))])
    return tuple(chosen)
