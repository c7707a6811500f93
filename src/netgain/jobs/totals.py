"""Two bare figures, with no interval and no verdict, for loops and large tables."""

import math
from dataclasses import dataclass

from netgain.case import payoff
from netgain.case.binding import actions_in
from netgain.decide.baseline import stated_action
from netgain.decide.capacity import settle
from netgain.decide.recipes import recipes
from netgain.decide.rules import Cutoff
from netgain.decide.scores import Scores
from netgain.errors import InputError
from netgain.files.tables import Reading
from netgain.jobs.inputs import CaseLike, Data, Input, several
from netgain.jobs.scoring import score_columns, scored_outcome
from netgain.learn.later import estimated, learn_amounts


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
    source = Input.of(data, case, reading)
    case = source.case
    recipes("best-cutoff", grid, case)
    if case.effect:
        raise InputError("A best cut-off needs a payoff. Replace `effect` with [gain].")
    (score,) = several([score])
    column, about = score_columns(score, case, source.names), scored_outcome(case, score_for)
    table, rows, _ = source.load(numbers=column.columns, roles=False)
    rows, values = estimated(rows, learn_amounts(rows)), column.predict(table)
    scores = Scores(values[:, about if values.shape[1] == 2 else 0], about)
    rule, earned = Cutoff.best(rows, scores, grid, stated_action(case))
    if case.capacity:
        earned = float(
            rows.weight @ payoff.realised(rows, settle(rows, rule.propose(rows, scores), rule.below))
        )
    cutoff = None if math.isnan(rule.at) else rule.at
    return BestCutoff(cutoff, earned, case.actions[rule.above], case.actions[rule.below])


def gain(data: Data, case: CaseLike, decision: str = "action", *, reading: Reading | None = None) -> float:
    """What a column of actions, or of quantities, earned in all."""
    source = Input.of(data, case, reading)
    case = source.case
    if case.effect:
        raise InputError("A gain needs a payoff. Replace `effect` with [gain] or [quantity].")
    (decision,) = several([decision])
    table, rows, _ = source.load(numbers=[decision] * bool(case.quantity), labels=[decision], roles=False)
    return float(rows.weighted(payoff.realised(rows, actions_in(table[decision], case))).sum())
