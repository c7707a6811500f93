"""How a rule is learned, from rows whose scores came from a model that didn't see them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netgain.arrays import Array
from netgain.case import payoff
from netgain.case.case import Case
from netgain.case.rows import Rows
from netgain.decide.argmax import best_action
from netgain.decide.baseline import stated_action
from netgain.decide.calibration import Calibration
from netgain.decide.predictive_distribution import PredictiveDistribution
from netgain.decide.rules import AsForecast, Cutoff, ExpectedGain, Rule
from netgain.decide.scores import Scores
from netgain.errors import InputError, plain, suggest

Rules = str | float | Iterable[str | float]  # as users name them

KINDS = ("auto", "expected-gain", "best-cutoff", "as-forecast")
RULE_FIT_ROWS = 250_000  # a rule has a handful of numbers, and more rows than this don't move them
FEWEST_TO_COMPARE = 50  # rows; with fewer, `auto` is calibrated expected gain
CLEAR_LEAD = 1.5  # standard errors by which another rule must beat calibrated expected gain


@dataclass(frozen=True)
class OutOfFoldScores:
    rows: Rows
    scores: Scores

    @classmethod
    def from_sample(cls, rows: Rows, scores: Scores, seed: int) -> "OutOfFoldScores":
        kept, sample = rows.sample(RULE_FIT_ROWS, seed)
        return cls(sample, scores.take(kept))

    @cached_property
    def calibrated(self) -> ExpectedGain:
        if self.rows.case.quantity:
            return ExpectedGain(
                PredictiveDistribution.fit(self.scores.values, self.rows.outcome, self.rows.weight)
            )
        return ExpectedGain(Calibration.fit(self.scores, self.rows.outcome, self.rows.weight))


@dataclass(frozen=True)
class RuleSpec:
    kind: str = "auto"  # one of KINDS, or "cutoff"
    at: float = math.nan
    grid: float | None = None
    suits_payoff: bool = False  # the model was trained on money, which calibrating it again would undo

    @property
    def name(self) -> str:
        return f"{self.at:.15g}" if self.kind == "cutoff" else self.kind

    def needs_fitting(self, case: Case, scores: Scores) -> bool:
        if self.kind == "expected-gain":
            return scores.values.shape[1] == 1 if case.quantity else not scores.are_probabilities
        return self.kind in ("auto", "best-cutoff")

    def fit(self, out_of_fold: OutOfFoldScores, case: Case, seed: int) -> Rule:
        rows, scores = out_of_fold.rows.with_case(case), out_of_fold.scores
        if self.kind == "cutoff":
            return Cutoff.at_score(rows, scores.pos_label, self.at)
        if self.kind == "best-cutoff":
            return _tuned(rows, scores, self.grid)
        if self.kind == "as-forecast":
            return AsForecast()
        if not self.needs_fitting(case, scores):
            return ExpectedGain(PredictiveDistribution()) if case.quantity else uncalibrated_rule(case)
        if self.suits_payoff and case.gain and not case.capacity:
            return uncalibrated_rule(case)
        if self.kind == "expected-gain" or case.quantity or case.capacity or rows.size < FEWEST_TO_COMPARE:
            return out_of_fold.calibrated
        return _contest(rows, scores, out_of_fold.calibrated, self.grid, seed)

    def calibrator(self, rule: Rule, out_of_fold: OutOfFoldScores) -> ExpectedGain:
        """The forecast behind a rule. Scores that the user asks to have taken at face value are taken so."""
        return (
            rule
            if self.kind == "expected-gain" and isinstance(rule, ExpectedGain)
            else out_of_fold.calibrated
        )


def parse_rules(rules: Rules, grid: float | None, case: Case) -> list[RuleSpec]:
    if grid is not None and not 0 < grid < math.inf:
        raise InputError(f"The grid must be a step above zero, such as 0.01, and is {grid}.")
    written = [rules] if isinstance(rules, str) or not isinstance(rules, Iterable) else list(rules)
    chosen = list(dict.fromkeys(_parse_rule(rule, grid) for rule in written)) or [RuleSpec(grid=grid)]
    for rule_spec in chosen:
        if rule_spec.kind in ("cutoff", "best-cutoff") and len(case.outcome_names) != 2:
            raise InputError("A cut-off needs a case with two outcomes. Use the rule auto or expected-gain.")
        if rule_spec.kind == "as-forecast" and not case.quantity:
            raise InputError("The rule as-forecast needs a case with [quantity].")
    return chosen


def retune_rule(rule: Rule, out_of_fold: OutOfFoldScores, case: Case) -> Rule:
    """The same kind of rule under other assumptions. Only a tuned cut-off has to move."""
    if isinstance(rule, Cutoff) and rule.is_tuned:
        return _tuned(out_of_fold.rows.with_case(case), out_of_fold.scores, rule.grid)
    return rule


def _parse_rule(rule: str | float, grid: float | None) -> RuleSpec:
    if (kind := plain(rule).replace("_", "-")) in KINDS:
        return RuleSpec(kind, grid=grid)
    try:
        if math.isfinite(at := float(rule)):
            return RuleSpec("cutoff", at)
    except ValueError:
        pass
    raise InputError(
        f"There is no rule {rule!r}. {suggest(kind, KINDS)} A number, such as 0.5, is a cut-off."
    )


def uncalibrated_rule(case: Case) -> ExpectedGain:
    return ExpectedGain(Calibration(np.zeros(len(case.outcome_names))))


def _tuned(rows: Rows, scores: Scores, grid: float | None) -> Cutoff:
    if rows.size == 0:
        return Cutoff(math.nan, 1, 0, is_tuned=True, grid=grid)
    return Cutoff.tune(rows, scores, grid, stated_action(rows.case))[0]


def _contest(rows: Rows, scores: Scores, calibrated: ExpectedGain, grid: float | None, seed: int) -> Rule:
    """Calibrated expected gain is right whenever the score is all that is known of the risk.

    Money is noisy, so a rival replaces it only with a clear lead. That happens when the score already
    allows for the amounts, as that of a cost-trained model does.
    """
    earned = rows.weighted(payoff.by_action(rows))

    def gain(actions: Array) -> Array:
        return earned[np.arange(rows.size), actions]

    rivals: list[tuple[Rule, Array]] = []
    assert isinstance(calibrated.calibration, Calibration)
    if scores.are_probabilities and not calibrated.calibration.changes_nothing:
        raw = uncalibrated_rule(rows.case)
        rivals.append((raw, gain(best_action(raw.decision_function(rows, scores), 0))))
    if scores.values.ndim == 1:
        cutoff = _tuned(rows, scores, grid)
        half = replace(rows.splitter, strata=None).assign_folds(2, np.random.default_rng(seed)) == 1
        at = [
            _tuned(rows.take(side), scores.take(side), grid).at for side in map(np.flatnonzero, (half, ~half))
        ]
        acts = scores.values >= np.where(half, at[1], at[0])  # each half, by the other's cut-off
        rivals += [(cutoff, gain(np.where(acts, cutoff.above, cutoff.below)))]

    standard = gain(best_action(calibrated.decision_function(rows, scores), 0))
    return clear_winner(calibrated, [(rule, d.sum(), d @ d) for rule, g in rivals for d in [g - standard]])


def clear_winner(calibrated: Rule, rivals: Iterable[tuple[Rule, float, float]]) -> Rule:
    """Each rival comes with the sum over rows of what it earns beyond `calibrated`, and the sum of squares."""
    leads = [(lead - CLEAR_LEAD * math.sqrt(squares), rule) for rule, lead, squares in rivals]
    return max([(0.0, calibrated), *leads], key=lambda lead: lead[0])[1]
