"""Two bare figures, with no interval and no verdict, for loops and large tables."""

import math
from dataclasses import dataclass

from netgain.api.inputs import CaseLike, Data, Input, as_names
from netgain.api.score_columns import resolve_pos_label, score_columns
from netgain.case import payoff
from netgain.case.binding import encode_actions
from netgain.decide.baseline import stated_action
from netgain.decide.capacity import choose_actions
from netgain.decide.rule_fitting import parse_rules
from netgain.decide.rules import Cutoff
from netgain.decide.scores import Scores
from netgain.errors import InputError
from netgain.files.readers import Reading
from netgain.learn.delayed_amounts import fit_delayed_amounts, forecast_delayed_amounts


@dataclass(frozen=True)
class BestCutoff:
    """In hindsight: the cut-off was tuned on the rows that it earned this on."""

    cutoff: float | None  # infinite if it is best never to act; None if no cut-off makes a difference
    gain: float
    above: str  # the action for scores at or above the cut-off
    below: str


def best_cutoff(
    data: Data,
    case: CaseLike,
    score: str = "score",
    *,
    grid: float | None = None,
    score_for: object = None,
    reading: Reading | None = None,
) -> BestCutoff:
    """The cut-off that earns most, exact over every distinct score, or over the multiples of `grid`."""
    source = Input.open(data, case, reading)
    case = source.case
    parse_rules("best-cutoff", grid, case)
    if case.effect:
        raise InputError("A best cut-off needs a payoff. Replace `effect` with [gain].")
    (score,) = as_names([score])
    column, pos_label = score_columns(score, case, source.names), resolve_pos_label(case, score_for)
    table, rows, _ = source.load(numbers=column.columns, roles=False)
    rows, values = forecast_delayed_amounts(rows, fit_delayed_amounts(rows)), column.predict(table)
    scores = Scores(values[:, pos_label if values.shape[1] == 2 else 0], pos_label)
    rule, earned = Cutoff.tune(rows, scores, grid, stated_action(case))
    if case.capacity:
        earned = float(
            rows.weight
            @ payoff.realised(rows, choose_actions(rows, rule.decision_function(rows, scores), rule.below))
        )
    cutoff = None if math.isnan(rule.at) else rule.at
    return BestCutoff(cutoff, earned, case.actions[rule.above], case.actions[rule.below])


def gain(data: Data, case: CaseLike, decision: str = "action", *, reading: Reading | None = None) -> float:
    """What a column of actions, or of quantities, earned in all."""
    source = Input.open(data, case, reading)
    case = source.case
    if case.effect:
        raise InputError("A gain needs a payoff. Replace `effect` with [gain] or [quantity].")
    (decision,) = as_names([decision])
    table, rows, _ = source.load(numbers=[decision] * bool(case.quantity), labels=[decision], roles=False)
    return float(rows.weighted(payoff.realised(rows, encode_actions(table[decision], case))).sum())
