"""Two bare figures, with no interval and no verdict, for loops and large tables."""

import math
from dataclasses import dataclass

import numpy as np

from netgain.api.inputs import CaseLike, Data, Input, as_names
from netgain.arrays import Floats
from netgain.decide.cutoff_search import floor_to_grid
from netgain.decide.direction import detect_reversal
from netgain.decide.problems import problem_of
from netgain.decide.rule_fitting import parse_rules
from netgain.decide.rules import Cutoff
from netgain.decide.scores import Scores
from netgain.evaluation.score_columns import resolve_pos_label, resolve_score_columns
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
    """The cut-off that earns most, exact over every distinct score, or over the multiples of `grid`.

    For a score that clearly runs the other way, such as scorecard points, `above` and `below` change places.

    >>> table = {"fraud": [0, 0, 1, 0], "score": [0.1, 0.2, 0.9, 0.6]}
    >>> netgain.best_cutoff(table, netgain.Case(outcome="fraud", gain={"approve": {0: 2, 1: -50}, "block": 0}))
    BestCutoff(cutoff=0.9, gain=6.0, above='block', below='approve')
    """
    source = Input.open(data, case, reading)
    case, problem = source.case, problem_of(source.case)
    parse_rules("best-cutoff", grid, case)
    problem.require_payoff("A best cut-off")
    (score,) = as_names([score])
    columns, pos_label = resolve_score_columns(score, case, source.names), resolve_pos_label(case, score_for)
    table, rows, _ = source.load(scores=columns.columns, roles=False)
    rows, values = (
        forecast_delayed_amounts(rows, fit_delayed_amounts(rows)),
        columns.predict(table, rows).values,
    )
    scores = Scores(values[:, pos_label if values.shape[1] == 2 else 0], pos_label)
    rule, earned = Cutoff.tune(
        rows, scores, grid, is_reversed=detect_reversal(scores, rows.outcome, rows.weights)
    )
    if case.capacity:
        actions = problem.choose_actions(rows, rule.decision_function(rows, scores), rule.below)
        earned = float(rows.weight @ problem.realised_gain(rows, actions))
    above, below = case.actions[rule.above], case.actions[rule.below]
    if math.isnan(rule.at):
        return BestCutoff(None, earned, above, below)
    if math.isinf(rule.at):
        return BestCutoff(math.inf, earned, above, below)
    if rule.is_reversed:
        return BestCutoff(_find_next_cutoff(scores.values, rule.at, grid), earned, below, above)
    return BestCutoff(rule.at, earned, above, below)


def _find_next_cutoff(scores: Floats, at: float, grid: float | None) -> float:
    """A cut-off that just the scores above `at` reach. It is on the grid if any such is."""
    lowest = float(scores[scores > at].min(initial=math.inf))
    if grid is None or math.isinf(lowest):
        return lowest
    rounded = float(floor_to_grid(np.float64(lowest), grid))
    return rounded if rounded > scores[scores <= at].max() else lowest


def gain(data: Data, case: CaseLike, decision: str = "action", *, reading: Reading | None = None) -> float:
    """What a column of actions, or of quantities, earned in all.

    >>> table = {"fraud": [0, 1, 1], "action": ["approve", "approve", "block"]}
    >>> netgain.gain(table, netgain.Case(outcome="fraud", gain={"approve": {0: 2, 1: -50}, "block": 0}))
    -48.0
    """
    source = Input.open(data, case, reading)
    problem = problem_of(source.case)
    problem.require_payoff("A gain")
    table, rows, _ = source.load(actions=as_names([decision]), roles=False)
    return float(rows.weighted(problem.realised_gain(rows, problem.encode_actions(table[decision]))).sum())
