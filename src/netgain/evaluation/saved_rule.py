"""A fitted policy's rule, as the cut-off that it comes to where there is one."""

import math
from bisect import bisect_left

import numpy as np

from netgain.case.case import Case
from netgain.decide.rules import Cutoff, ExpectedGain
from netgain.decide.scores import Scores
from netgain.deploy.fitted_policy import FittedPolicy
from netgain.learn.score_sources import Predictor
from netgain.summary import schema

STEPS = 2**50


def describe_rule(case: Case, fitted: FittedPolicy) -> schema.SavedRule:
    rule = fitted.rule
    found: schema.SavedRule = {
        "kind": rule.name,
        "action": None,
        "cutoff": None,
        "outcome": None,
        "is_reversed": rule.is_reversed,
        "amounts": list(case.payoff_columns),
        "kept_actions": [case.actions[action] for action in fitted.kept_actions],
    }
    is_yes_or_no = len(case.actions) == len(case.outcome_names) == 2 and not case.has_effects
    if isinstance(rule, ExpectedGain) and is_yes_or_no and not case.payoff_columns:
        rule = _find_cutoff(case, fitted, rule)
    if isinstance(rule, Cutoff) and math.isfinite(rule.at):
        found["action"], found["cutoff"] = case.actions[rule.above], rule.at
        if isinstance(fitted.source, Predictor) and fitted.takes_probabilities:
            found["outcome"] = case.outcome_names[fitted.pos_label]
    return found


def _find_cutoff(case: Case, fitted: FittedPolicy, rule: ExpectedGain) -> Cutoff:
    """The score at which the two actions' expected gains cross, by bisection. NaN if they never do."""
    gains = np.array([[float(cell(case.assumed)) for cell in cells] for cells in case.cells])
    sides = Cutoff.from_totals(gains, fitted.pos_label, math.nan)

    def to_score(step: int) -> float:
        place = 1 - step / STEPS if rule.is_reversed else step / STEPS
        return place if fitted.takes_probabilities else math.sinh(60 * place - 30)

    def acts(step: int) -> bool:
        scores = Scores(np.array([to_score(step)]), fitted.pos_label, fitted.takes_probabilities)
        return bool(rule.forecast(scores)[0] @ (gains[sides.above] - gains[sides.below]) > 0)

    step = bisect_left(range(STEPS), True, key=acts)
    return Cutoff(float(f"{to_score(step):.6g}"), sides.above, sides.below) if 0 < step < STEPS else sides
