"""Scored rows as `PerRow` values, so that a sum over them is written once for memory and for engines."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, TypeVar

import numpy as np

from netgain.arrays import Array, Flags, Floats, Ints, PerRow
from netgain.case import payoff
from netgain.case.rows import Rows
from netgain.decide.problems import problem_of
from netgain.decide.rules import ExpectedGain, Rule
from netgain.decide.scores import Scores

R = TypeVar("R", bound=Rule)


class RowView(Protocol):
    """Rules come one for each fold, and each row follows its own fold's. A lone rule serves all rows."""

    @property
    def rows(self) -> Rows | None:
        """None in an engine."""

    @property
    def outcome(self) -> PerRow: ...

    @property
    def is_settled(self) -> PerRow:
        """False where the outcome is yet to arrive. There, `outcome` and `action_value` mean nothing."""

    @property
    def weight(self) -> PerRow: ...

    @property
    def baseline(self) -> PerRow:
        """The baseline's action."""

    @property
    def score_columns(self) -> Sequence[PerRow]: ...

    @property
    def cells(self) -> payoff.Cells:
        """The payoff as it is known when deciding."""

    def action_value(self, action: PerRow) -> PerRow: ...

    def forecast(self, rules: Sequence[ExpectedGain]) -> Sequence[PerRow]:
        """Each outcome's probability, or equally likely values of a quantity."""

    def decide(self, rules: Sequence[Rule], prefer: PerRow) -> PerRow: ...


@dataclass(frozen=True)
class MemoryView:
    rows: Rows
    scores: Scores
    baseline: Array | int = 0
    folds: Sequence[slice] = ()
    is_settled: Flags | np.bool_ = np.True_

    @property
    def outcome(self) -> Array:
        return self.rows.outcome

    @property
    def weight(self) -> Floats:
        return self.rows.weight

    @property
    def score_columns(self) -> Sequence[Floats]:
        return self.scores.columns

    @cached_property
    def cells(self) -> payoff.Cells:
        return [list(own) for own in payoff.matrix(self.rows).transpose(1, 2, 0)]

    def action_value(self, action: Array) -> Floats:
        problem = problem_of(self.rows.case)
        if self.is_settled.all():
            return problem.realised_gain(self.rows, action)
        gain, settled = np.zeros(self.rows.size), np.flatnonzero(self.is_settled)
        gain[settled] = problem.realised_gain(self.rows.take(settled), action[settled])
        return gain

    def forecast(self, rules: Sequence[ExpectedGain]) -> Sequence[Floats]:
        return list(self._by_fold(rules, lambda rule, _, scores: rule.forecast(scores)).T)

    def decision_function(self, rules: Sequence[Rule]) -> Floats:
        return self._by_fold(rules, lambda rule, rows, scores: rule.decision_function(rows, scores))

    def decide(self, rules: Sequence[Rule], prefer: Ints | int) -> Array:
        return problem_of(self.rows.case).choose_actions(self.rows, self.decision_function(rules), prefer)

    def _by_fold(self, rules: Sequence[R], apply: Callable[[R, Rows, Scores], Floats]) -> Floats:
        if len(rules) == 1:
            return apply(rules[0], self.rows, self.scores)
        folds = ((part, rule) for part, rule in zip(self.folds, rules, strict=True) if part.stop > part.start)
        parts = [apply(rule, self.rows.take(part), self.scores.take(part)) for part, rule in folds]
        return np.concatenate(parts)
