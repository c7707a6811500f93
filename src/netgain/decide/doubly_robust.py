"""The doubly robust (augmented inverse propensity) value of an action in a row whose outcome it may not show.

    value = m + shown * (gain - m) / chance

`m` is the cross-fitted forecast of the gain, and `chance` that of the row's showing the outcome under that action.
The mean is right whatever the forecast, which only narrows the interval.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from netgain.arrays import Array, Flags, Floats, Ints, blocks
from netgain.case import payoff
from netgain.case.history import HIDDEN, ActionLog
from netgain.case.rows import Rows


class Uncertainty(NamedTuple):
    """Of the difference between two actions' values, in each row of weight 1."""

    variance: Floats  # as the forecast implies it
    # What the worst outcome would take off it and the best add, over the root of the chance of seeing one. Over
    # the chance itself, as the estimate has them, intervals covered in every one of 400 draws.
    loss: Floats
    win: Floats


@dataclass(frozen=True)
class DoublyRobust:
    rows: Rows

    def value(self, actions: Array | int) -> Floats:
        """The very actions that were taken earned what they earned: they are not independent of the draw."""
        log, each = self._log, np.arange(self.rows.size)
        if np.array_equal(actions, log.taken):
            return np.where(log.arm == HIDDEN, self.forecast[each, log.taken], self.cash[each, log.taken])
        return np.asarray(self.values[each, actions])

    @cached_property
    def values(self) -> Floats:
        """Rows by actions. Where a row had no chance of an action that converts, the assumed rate values it."""
        log, arms = self._log, list(self._log.arm_of_action)
        weights = np.column_stack([log.inverse_propensity(arm) for arm in range(max(arms) + 1)])

        def correct(gain: Floats, weight: Floats) -> Floats:
            return np.where(weight == 1, gain, self.forecast + weight * (gain - self.forecast))

        measured = correct(self.cash, weights[:, arms])
        if self._probabilities.shape[1] > 1:
            return measured
        return np.where(self._chances[:, arms] > 0, measured, correct(self.unconverted, weights[:, :1]))

    @cached_property
    def forecast(self) -> Floats:
        """The gain that the log's forecast expects: rows by actions."""
        chances = self._probabilities
        return payoff.expected(self.rows, chances if chances.shape[1] > 1 else chances[:, 0])

    @cached_property
    def cash(self) -> Floats:
        """What each action earns if it is followed by the row's outcome: rows by actions."""
        return payoff.under_outcome(self.rows, self.rows.case.cash_cells)

    @cached_property
    def unconverted(self) -> Floats:
        """The same, if that is the outcome before any conversion."""
        case = self.rows.case
        return payoff.under_outcome(self.rows, case.cells) if case.converts else self.cash

    def is_unmeasured(self, actions: Ints) -> Flags:
        """Whether the value rests on the forecast alone."""
        each, arm = np.arange(self.rows.size), np.array(self._log.arm_of_action)[actions]
        varies = np.array([len({*cells}) > 1 for cells in self.rows.case.cells])[actions]
        return np.asarray(varies & (self._chances[each, arm] == 0))

    def compare(self, actions: Ints, others: Ints) -> Uncertainty:
        size = self.rows.size
        parts = blocks(size, len(self.rows.case.actions))
        found = [DoublyRobust(self.rows.take(part))._compare(actions[part], others[part]) for part in parts]
        return Uncertainty(*(map(np.concatenate, zip(*found, strict=True)) if size else [np.zeros(0)] * 3))

    def _compare(self, actions: Ints, others: Ints) -> Uncertainty:
        each, arms = np.arange(self.rows.size), np.array(self._log.arm_of_action)
        gains = payoff.matrix(self.rows, self.rows.case.cash_cells)
        own, other, is_shared = gains[each, actions], gains[each, others], arms[actions] == arms[others]
        sides = ((actions, own - is_shared[:, None] * other), (others, ~is_shared[:, None] * -other))
        variance, loss, win = np.zeros((3, len(each)))
        for side, cells in sides:
            chance = self._chances[each, arms[side]]
            chance = np.where(chance > 0, chance, 1.0)
            spread, errors = self._find_errors(cells, arms[side])
            errors = errors / np.sqrt(chance)[:, None]
            variance += spread / chance
            loss, win = np.maximum(loss, -errors.min(axis=1)), np.maximum(win, errors.max(axis=1))
        return Uncertainty(variance, loss, win)

    def _find_errors(self, cells: Floats, arm: Ints) -> tuple[Floats, Floats]:
        """The variance of a gain with these cells about its forecast, and how far each outcome would take it."""
        each, by_arm = np.arange(len(cells)), self._probabilities
        if self.rows.case.has_numeric_outcome:  # by the forecast's errors, each weighted by its size
            errors = self.rows.outcome - by_arm[each, self._log.arm, 1]
            slope = cells[:, 1] - cells[:, 0]
            typical = [part @ part / (part.sum() or 1) for part in (errors[errors < 0], errors[errors > 0])]
            return slope**2 * np.mean(errors**2), np.outer(slope, typical)
        chances = by_arm[each, np.minimum(arm, by_arm.shape[1] - 1)]
        errors = cells - (cells * chances).sum(axis=1, keepdims=True)
        return (chances * errors**2).sum(axis=1), errors

    def against_controls(self, observed: Floats, untreated: Floats, expected: Floats) -> tuple[Floats, Ints]:
        """Each row's part in how far the treated rows came out above what their control rows lead one to expect.

        The arguments are rows by actions. Each row also gets the treatment that it had, or was held back from.
        """
        log, each = self._log, np.arange(self.rows.size)
        is_treatment = np.array(log.arm_of_action) > 0
        best = np.where(is_treatment, self.forecast, -np.inf).argmax(axis=1)
        action = np.where(is_treatment[log.taken], log.taken, best)
        stands_for = np.where(log.arm == 0, log.inverse_propensity(0) - 1, 0.0)
        errors = is_treatment[log.taken, None] * (observed - expected) - stands_for[:, None] * (
            untreated - expected
        )
        return errors[each, action], action

    @property
    def _log(self) -> ActionLog:
        assert self.rows.log
        return self.rows.log

    @property
    def _probabilities(self) -> Floats:
        """Rows by arms by outcomes. Where effects aren't learned, there is only arm 0's."""
        assert self._log.forecast is not None
        return self._log.forecast

    @property
    def _chances(self) -> Floats:
        assert self._log.chances is not None
        return self._log.chances


def keep_actions(utility: Floats, kept: Ints) -> Floats:
    """Utilities (rows by actions) under which each row takes its `kept` action, if that isn't negative."""
    rows = np.flatnonzero(kept >= 0)
    if not len(rows):
        return utility
    forced = utility.copy()
    forced[rows] = -1e3 * (np.ptp(utility) or 1)
    forced[rows, kept[rows]] = 0
    return forced


def find_unsupported(rows: Rows) -> Flags:
    """The rows that had no chance of showing an outcome that a policy might need."""
    assert rows.log
    assert rows.log.chances is not None
    return np.asarray((rows.log.chances[:, slice(None) if rows.case.has_effects else [0]] == 0).any(axis=1))


def list_kept_actions(rows: Rows) -> tuple[int, ...]:
    """The actions that those rows got."""
    assert rows.log
    return tuple(np.unique(rows.log.taken[find_unsupported(rows)]).tolist())
