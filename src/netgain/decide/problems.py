"""The kind of decision that a case states: one of several named actions, or a quantity.

Whatever differs between the two is a method here. A case with an `effect` has outcomes of one kind or the other,
and no actions.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, singledispatch
from typing import Any, Literal

import numpy as np
import polars as pl

from netgain.arrays import Array, Floats, Ints, PerRow, blocks, blockwise, select
from netgain.case import payoff
from netgain.case.case import Case
from netgain.case.columns import to_numbers
from netgain.case.formula import Formula, Term, Values, parse
from netgain.case.history import list_arms, list_hiding_actions
from netgain.case.labels import encode, label
from netgain.case.rows import Rows
from netgain.case.schema import BaselineRule
from netgain.decide import baseline, capacity, quantity_limits, rationing
from netgain.decide.calibration import Calibration
from netgain.decide.direction import CLEARLY_LOWER, detect_reversal
from netgain.decide.doubly_robust import DoublyRobust
from netgain.decide.effect_calibration import EffectCalibration
from netgain.decide.predictive_distribution import PredictiveDistribution, average, list_chances
from netgain.decide.quantity_search import best_quantity, round_to_grid
from netgain.decide.scores import Scores
from netgain.errors import InputError

Calibrator = Calibration | EffectCalibration | PredictiveDistribution
# Finds the rows that pass a test, and says which they are. The text is empty if there are none.
FindRows = Callable[[PerRow], str]

REGRESSION_METRICS = ("error", "deviance", "r2", "explained_variance", "pinball")  # in scikit-learn's names
CONTINUOUS_STEP = 0.1  # of the forecast: how far off the runner-up is, for a quantity without steps
EXPLORED_LEVEL = 0.98  # the quantile of a forecast that exploring goes halfway to
_OUTCOME = ""  # its key among a formula's values, which no name can be


def problem_of(case: Case) -> "Problem":
    if case.has_effects:
        return EffectProblem(case)
    is_regression = any(word in (case.effect or "").lower() for word in REGRESSION_METRICS)
    return QuantityProblem(case) if case.quantity or is_regression else DiscreteProblem(case)


@dataclass(frozen=True)
class Problem(ABC):
    """Outcomes and actions are encoded as indices into their names, or else as floats. Gains are for weight 1."""

    case: Case

    @property
    def task(self) -> Literal["classification", "regression"]:
        is_number = isinstance(self, QuantityProblem) or self.case.has_numeric_outcome
        return "regression" if is_number else "classification"

    @property
    def single_actions(self) -> tuple[str, ...]:
        """What can be done without telling rows apart."""
        return self.case.actions

    def require_payoff(self, subject: str) -> None:
        if self.case.effect:
            raise InputError(f"{subject} needs a payoff. Replace `effect` with [gain] or [quantity].")

    @abstractmethod
    def encode_outcome(self, column: pl.Series, start: int = 0) -> Array:
        """`start` is the first row's place in its table, for messages."""

    @abstractmethod
    def encode_actions(self, column: pl.Series, start: int = 0) -> Array: ...

    @abstractmethod
    def decode_actions(self, actions: Array) -> Array:
        """As users see them: names, or numbers that are whole if every allowed quantity is."""

    @abstractmethod
    def formulas_by_outcome(self) -> Sequence[Sequence[Formula]]:
        """For each outcome, the formulas that apply under it. A quantity has one entry for all outcomes."""

    @abstractmethod
    def action_value(self, action: PerRow, outcome: PerRow, values: Values) -> PerRow:
        """What `action` earns in each row. Every realised gain, in memory or in an engine, comes from here."""

    def realised_gain(self, rows: Rows, actions: Array | int) -> Floats:
        """`action_value` for rows in memory, checked."""
        gain = np.empty(rows.size)

        def fill(part: slice) -> None:
            taken = actions if isinstance(actions, int) else actions[part]
            gain[part] = self.action_value(taken, rows.outcome[part], payoff.formula_values(rows, part))

        blockwise(fill, rows.size)
        return payoff.check_finite(gain, rows)

    def gain_by_action(self, rows: Rows) -> Floats:
        """What each named action would have earned: rows by actions."""
        return np.array([self.realised_gain(rows, action) for action in range(len(self.case.actions))]).T

    @abstractmethod
    def is_forecast(self, scores: Scores) -> bool:
        """Whether scores can be used as they are: as probabilities, or as equally likely values."""

    def detect_reversal(self, rows: Rows, scores: Scores) -> bool:
        """Whether a lone score clearly runs the other way."""
        return detect_reversal(scores, rows.outcome, rows.weights)

    @abstractmethod
    def find_alternatives(
        self, rows: Rows, actions: Array, forecast: Floats, draw: Floats
    ) -> tuple[Array, int]:
        """For exploring: each row's other action, or its own where no other would teach anything.

        `draw` (from 0 to 1 in each row) picks among several, and the number is how many there are to pick from.
        """

    @abstractmethod
    def fit_calibrator(self, rows: Rows, scores: Scores) -> Calibrator: ...

    @abstractmethod
    def identity_calibrator(self) -> Calibrator: ...

    @abstractmethod
    def expected_gain(self, rows: Rows, forecast: Floats, actions: Array) -> Floats: ...

    @abstractmethod
    def decision_function(self, rows: Rows, forecast: Floats) -> Floats:
        """The expected gain of each action (rows by actions); or, since quantities can't be listed, the best one."""

    @abstractmethod
    def choose_actions(self, rows: Rows, utility: Floats, prefer: Ints | int) -> Array:
        """From a decision function's output to the actions of a batch, within its limits. Ties go to `prefer`."""

    @abstractmethod
    def find_runner_up(self, rows: Rows, forecast: Floats, actions: Array) -> tuple[Array, Floats]:
        """The best alternative to each row's action, and the expected gain of the action over it."""

    @abstractmethod
    def perfect_actions(self, rows: Rows) -> Array:
        """The actions of someone who knew every outcome, within the same limits."""

    @abstractmethod
    def find_violation(self, rows: Rows, actions: PerRow, find_rows: FindRows) -> str | None:
        """How actions that were made without the case break its limits, if they do."""

    def baseline(self, rows: Rows, past: Rows | None = None) -> tuple[str, Array]:
        """The baseline's name and its actions. By default, the best that can be done without telling rows apart."""
        if column := self.case.baseline_column:
            assert rows.baseline_actions is not None
            return column, rows.baseline_actions
        if rule := self.case.baseline_rule:
            holds = payoff.evaluate_formula(parse(rule.when), rows) != 0
            return rule.name, np.where(holds, *self.encode_rule_actions(rule))
        return self._constant_baseline(rows, past or rows)

    def encode_rule_actions(self, rule: BaselineRule) -> list[Any]:
        index = self.case.action_index
        return [index[label(action)] if index else float(action) for action in (rule.action, rule.otherwise)]

    @abstractmethod
    def _constant_baseline(self, rows: Rows, past: Rows) -> tuple[str, Array]: ...


class DiscreteProblem(Problem):
    def encode_outcome(self, column: pl.Series, start: int = 0) -> Array:
        return encode(column, self.case.outcome_choices, start)

    def encode_actions(self, column: pl.Series, start: int = 0) -> Array:
        return encode(column, self.case.action_choices, start)

    def decode_actions(self, actions: Array) -> Array:
        return np.asarray(np.array(self.case.actions, object)[actions])

    def formulas_by_outcome(self) -> Sequence[Sequence[Formula]]:
        return list(zip(*self.case.cells, strict=True))

    def action_value(self, action: PerRow, outcome: PerRow, values: Values) -> PerRow:
        def value(cells: Sequence[Formula], values: Values) -> PerRow:
            return switch(values[_OUTCOME], cells, values)

        if isinstance(action, int):
            return switch(outcome, self.case.cells[action], values)
        by_action = [partial(value, cells) for cells in self.case.cells]
        return switch(action, by_action, {**values, _OUTCOME: outcome})

    def realised_gain(self, rows: Rows, actions: Array | int) -> Floats:
        return DoublyRobust(rows).value(actions) if rows.log else super().realised_gain(rows, actions)

    def gain_by_action(self, rows: Rows) -> Floats:
        return DoublyRobust(rows).values if rows.log else super().gain_by_action(rows)

    def find_alternatives(
        self, rows: Rows, actions: Array, forecast: Floats, draw: Floats
    ) -> tuple[Array, int]:
        """Under `changes`, any other. Otherwise the best one that shows the outcome which the action would not."""
        case, count = self.case, len(self.case.actions)
        if case.history and case.history.changes and not case.converts:
            return (actions + 1 + (draw * (count - 1)).astype(int)) % count, count - 1
        shows = np.array(list_arms(case)) == 0
        shows[list_hiding_actions(case)] = False
        best = np.where(shows, payoff.expected(rows, forecast), -np.inf).argmax(axis=1)
        return np.where(shows[actions] | ~shows.any(), actions, best), 1

    def is_forecast(self, scores: Scores) -> bool:
        return scores.are_probabilities

    def fit_calibrator(self, rows: Rows, scores: Scores) -> Calibrator:
        return Calibration.fit(scores, rows.outcome, rows.weight)

    def identity_calibrator(self) -> Calibrator:
        return Calibration(np.zeros(len(self.case.outcome_names)))

    def expected_gain(self, rows: Rows, forecast: Floats, actions: Array) -> Floats:
        return payoff.expected(rows, forecast)[np.arange(rows.size), actions]

    def decision_function(self, rows: Rows, forecast: Floats) -> Floats:
        return payoff.expected(rows, forecast)

    def choose_actions(self, rows: Rows, utility: Floats, prefer: Ints | int) -> Array:
        return rationing.choose_actions(rows, utility, prefer)

    def find_runner_up(self, rows: Rows, forecast: Floats, actions: Array) -> tuple[Array, Floats]:
        gains, each = payoff.expected(rows, forecast), np.arange(rows.size)
        own, gains[each, actions] = gains[each, actions], -np.inf
        return gains.argmax(axis=1), own - gains.max(axis=1)

    def perfect_actions(self, rows: Rows) -> Array:
        return rationing.allocate_actions(rows, self.gain_by_action(rows), 0, knows_outcomes=True)

    def find_violation(self, rows: Rows, actions: PerRow, find_rows: FindRows) -> str | None:
        if not self.case.capacity:  # as in any engine, where `actions` is no array
            return None
        broken = capacity.find_broken_limits(rows, np.broadcast_to(actions, rows.size))
        return f"it exceeds the limit {broken[0]}" if broken else None

    def _constant_baseline(self, rows: Rows, past: Rows) -> tuple[str, Array]:
        action = baseline.stated_action(self.case)
        if action is None:
            gains = self.gain_by_action(rows)
            if (action := baseline.best_single_action(rows, gains)) is None:
                return baseline.FIXED_MIX, baseline.best_fixed_mix(rows, gains)
        return self.case.actions[action], np.full(rows.size, action, np.int8)


class EffectProblem(DiscreteProblem):
    """Named actions that change the outcome, so that a forecast has a line for each action."""

    def encode_outcome(self, column: pl.Series, start: int = 0) -> Array:
        is_number = self.case.has_numeric_outcome
        return to_numbers(column, start) if is_number else super().encode_outcome(column, start)

    def is_forecast(self, scores: Scores) -> bool:
        return scores.values.ndim == 3

    def detect_reversal(self, rows: Rows, scores: Scores) -> bool:
        """Whether the treatment clearly adds less where the score is higher."""
        if scores.values.ndim != 1 or len(self.case.actions) != 2:
            return False
        treatment, control = self.rank_by_cost(rows)
        gains, ranks = self.gain_by_action(rows), pl.Series(scores.values).rank().to_numpy()
        extra = gains[:, treatment] - gains[:, control]
        products = rows.weight * (ranks - ranks.mean()) * (extra - extra.mean())
        return bool(products.sum() < -CLEARLY_LOWER * np.linalg.norm(products))

    def rank_by_cost(self, rows: Rows) -> list[int]:
        """The actions, dearest first. The last, which earns most for the same outcomes, is the control."""
        return list(
            np.lexsort((-np.arange(len(self.case.actions)), payoff.totals(rows).sum(axis=1))).tolist()
        )

    def fit_calibrator(self, rows: Rows, scores: Scores) -> Calibrator:
        return EffectCalibration.fit(rows, scores.values)

    def identity_calibrator(self) -> Calibrator:
        return EffectCalibration()


class QuantityProblem(Problem):
    @property
    def single_actions(self) -> tuple[str, ...]:
        if self.case.lead_days:
            return (baseline.RULE_OF_THUMB,)
        each = " for each series" if self.case.columns.series else ""
        return (f"best constant {self._name}{each}",) if self.case.quantity else ()

    def encode_outcome(self, column: pl.Series, start: int = 0) -> Array:
        return to_numbers(column, start)

    encode_actions = encode_outcome

    def decode_actions(self, actions: Array) -> Array:
        low, _, step = self._grid
        return actions.astype(np.int64 if step and step % 1 == (low or 0) % 1 == 0 else float)

    def formulas_by_outcome(self) -> Sequence[Sequence[Formula]]:
        return [list(self.case.formulas.values())]

    def action_value(self, action: PerRow, outcome: PerRow, values: Values) -> PerRow:
        return self.case.formulas["quantity.gain"]({**values, self._name: action, self.case.outcome: outcome})

    def find_alternatives(
        self, rows: Rows, actions: Array, forecast: Floats, draw: Floats
    ) -> tuple[Array, int]:
        """A little more: halfway from the order to the most that could well be sold, and at least a step.

        Under a limit, the other rows would have to give that up, so it goes only to periods with room for all.
        """
        most = forecast[:, np.searchsorted(np.cumsum(list_chances(forecast.shape[1])), EXPLORED_LEVEL)]
        more = self.round_to_grid(np.maximum((actions + most) / 2, actions + (self._grid[2] or 0)))
        more = np.where(most > 0, more, actions)  # not on a closed day
        for limit in quantity_limits.bind_shared_limits(rows):
            more = np.where(limit.is_exceeded(more)[limit.period], actions, more)
        return more, 1

    def realised_gain(self, rows: Rows, actions: Array | int) -> Floats:
        """Under `caps`, the mean over each row's likely demands. Unless it sold out, they are all its sales."""
        value = super().realised_gain
        if rows.log is None or rows.log.forecast is None:
            return value(rows, actions)
        first, *others = (value(replace(rows, outcome=each), actions) for each in rows.log.forecast.T)
        return first + sum(other - first for other in others) / (1 + len(others))

    def is_forecast(self, scores: Scores) -> bool:
        return bool(scores.values.shape[1] > 1)

    def fit_calibrator(self, rows: Rows, scores: Scores) -> Calibrator:
        return PredictiveDistribution.fit(scores.values, rows.outcome, rows.weight)

    def identity_calibrator(self) -> Calibrator:
        return PredictiveDistribution()

    def expected_gain(self, rows: Rows, forecast: Floats, actions: Array) -> Floats:
        gain, expected = payoff.quantity_gain(rows), np.empty(rows.size)
        for part in blocks(rows.size, forecast.shape[1]):
            values = forecast[part, None]
            gains = np.broadcast_to(gain(part, actions[part, None, None], values), values.shape)
            expected[part] = average(gains[:, 0])
        return expected

    def decision_function(self, rows: Rows, forecast: Floats) -> Floats:
        wanted = self.best_quantity(rows, forecast)[0]
        return quantity_limits.share_out(rows, payoff.quantity_gain(rows), forecast, wanted)

    def best_quantity(self, rows: Rows, forecast: Floats) -> tuple[Floats, Floats]:
        """Each row's quantity of highest expected gain, and that gain."""
        return best_quantity(payoff.quantity_gain(rows), forecast, *self._grid)

    def order_as_forecast(self, rows: Rows, mean: Floats) -> Floats:
        return quantity_limits.scale_down(rows, self.round_to_grid(mean))

    def round_to_grid(self, quantity: Floats) -> Floats:
        return round_to_grid(quantity, *self._grid)

    def choose_actions(self, rows: Rows, utility: Floats, prefer: Ints | int) -> Array:
        return utility

    def find_runner_up(self, rows: Rows, forecast: Floats, actions: Array) -> tuple[Array, Floats]:
        """Of the quantities a step below and above. Where no other is allowed, it is the action itself."""
        step = self._grid[2] or CONTINUOUS_STEP * average(np.abs(forecast))
        others = self.round_to_grid(np.array([actions - step, actions + step]))
        with np.errstate(all="ignore"):
            own, *gains = (self.expected_gain(rows, forecast, each) for each in (actions, *others))
        margins = np.where((others != actions) & np.isfinite(gains), own - np.array(gains), np.inf)
        best, margin = np.choose(margins.argmin(axis=0), others), margins.min(axis=0)
        return np.where(margin < np.inf, best, actions), np.where(margin < np.inf, margin, 0.0)

    def perfect_actions(self, rows: Rows) -> Array:
        gain = payoff.quantity_gain(rows, hindsight=True)
        values = rows.outcome[:, None]
        return quantity_limits.share_out(rows, gain, values, best_quantity(gain, values, *self._grid)[0])

    def find_violation(self, rows: Rows, actions: PerRow, find_rows: FindRows) -> str | None:
        low, high, _ = self._grid
        low, high = -np.inf if low is None else low, np.inf if high is None else high
        if broken := quantity_limits.list_broken_limits(rows, actions):
            return f"it exceeds the limit {broken[0]}"
        where = find_rows((actions < low) | (actions > high))
        return f"it lies outside the quantity's min and max in {where}" if where else None

    def _constant_baseline(self, rows: Rows, past: Rows) -> tuple[str, Array]:
        if isinstance(stated := self.case.baseline, float):
            return f"{self._name} {stated:g}", np.full(rows.size, stated)
        usual = self.fit_constants(past).look_up(rows) if rows.rule_of_thumb is None else rows.rule_of_thumb
        return self.single_actions[0], self.order_as_forecast(rows, usual)

    def fit_constants(self, past: Rows) -> baseline.SeriesConstants:
        return baseline.best_constants(past, *self._grid)

    @property
    def _name(self) -> str:
        assert self.case.quantity
        return self.case.quantity.name

    @property
    def _grid(self) -> tuple[float | None, float | None, float | None]:
        quantity = self.case.quantity
        assert quantity
        return quantity.min, quantity.max, quantity.step


@singledispatch
def switch(index: PerRow, options: Sequence[Term], values: Values) -> PerRow:
    """`options[index](values)`, row by row. An option that few rows take is worked out for those rows alone."""
    first = options[index[0] if len(index) else 0]
    found = first(values)
    for number, option in enumerate(options):
        if option is first or not (count := np.count_nonzero(flags := index == number)):
            continue
        if 16 * count > len(flags):
            found = select(flags, option(values), found)
            continue
        if not np.ndim(found) or any(found is column for column in values.values()):
            found = np.full(len(flags), found)
        few = np.flatnonzero(flags)
        found[few] = option({name: v[few] if np.ndim(v) else v for name, v in values.items()})
    return found
