"""Utilities and limits in the form that the search needs, and the arithmetic on them that its stages share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from netgain.arrays import Array, Flags, Floats, Ints
from netgain.decide.argmax import ROUNDING, best_action
from netgain.errors import InputError, in_rows, listing

UNPLACED = -1  # the action of a row that has lost its place and has no other yet


@dataclass(frozen=True)
class Limit:
    action: int
    use: Floats  # what each row takes of the limit if given this action; never negative
    allowed: Floats  # one allowance for each period
    period: Ints | None = None  # each row's period; None for a single period
    name: str = ""  # for messages


@dataclass(frozen=True)
class ScaledLimit:
    """A checked limit, in units that make equal uses 1, so that their sums are exact."""

    action: int
    use: Floats
    allowed: Floats
    period: Ints
    name: str
    unit: float
    is_count: bool  # every use is 0 or 1

    @classmethod
    def from_limit(cls, limit: Limit) -> Self:
        use, allowed = np.asarray(limit.use, np.float64), np.atleast_1d(limit.allowed).astype(np.float64)
        name = limit.name or f"action {limit.action}"
        least, most = use.min(initial=np.inf), use.max(initial=0.0)
        if not (least >= 0 and most < np.inf):
            bad = in_rows(np.flatnonzero(~np.isfinite(use) | (use < 0)).tolist())
            raise InputError(
                f"What a row uses of the limit on {name!r} is blank, infinite or negative in {bad}. "
                "Give each row a cost of zero or more."
            )
        if not (allowed >= 0).all():
            raise InputError(f"The limit on {name!r} is blank or negative. Allow zero or more.")
        is_count = bool(least == most or ((use == most) | (use == 0)).all())
        unit = float(most) if is_count and most > 0 else 1.0
        allowed = np.minimum(allowed, most * len(use)) / unit * (1 + ROUNDING)
        if is_count or (use == np.floor(use)).all():
            allowed = np.floor(allowed)
        period = np.broadcast_to(np.intp(0), len(use)) if limit.period is None else limit.period
        return cls(limit.action, use if unit == 1 else use / unit, allowed, period, name, unit, is_count)

    def has_same_periods(self, other: Self) -> bool:
        return len(self.allowed) == len(other.allowed) and np.array_equal(self.period, other.period)

    def per_row(self, values: Array, rows: Ints | slice = slice(None)) -> Array:
        """A value for each period, as one for each row (or one that broadcasts)."""
        return values if len(values) == 1 else values[self.period[rows]]

    def usage(self, rows: Ints) -> Floats:
        """The total that these rows use in each period."""
        if len(self.allowed) == 1:
            return np.array([self.use[rows].sum()])
        return np.bincount(self.period[rows], self.use[rows], len(self.allowed)).astype(np.float64)

    def slack(self, actions: Ints) -> Floats:
        """What `actions` leave of each period's allowance; negative where they exceed it."""
        return self.allowed - self.usage(np.flatnonzero(actions == self.action))

    def admits(self, queue: Ints, slack: Floats) -> Flags:
        """Which rows of a queue come before the first of their period that doesn't fit."""
        if len(slack) == 1:
            return np.cumsum(self.use[queue]) <= slack
        return running_total(self.use[queue], self.period[queue]) <= slack[self.period[queue]]

    def find_margin(self, rows: Ints, value: Floats, slack: Floats) -> tuple[Floats, Floats]:
        """With rows admitted by falling value: each period's highest value left out, and lowest let in."""
        out, inside = np.full(len(slack), -np.inf), np.full(len(slack), np.inf)
        if self.is_count and len(slack) == 1:
            surplus = max(len(rows) - int(slack[0]), 0)
            value = np.partition(value, surplus - 1) if surplus else value
            out[0], inside[0] = value[:surplus].max(initial=-np.inf), value[surplus:].min(initial=np.inf)
            return out, inside
        order = np.argsort(-value)
        queue, value = rows[order], value[order]
        fits, period = self.admits(queue, slack), self.period[queue]
        np.maximum.at(out, period[~fits], value[~fits])
        np.minimum.at(inside, period[fits], value[fits])
        return out, inside


def running_total(values: Floats, group: Ints) -> Floats:
    """The cumulative sum of `values` within each group."""
    sizes = np.bincount(group)
    order = np.argsort(group.astype(np.min_scalar_type(len(sizes))), kind="stable")  # a radix sort, if small
    total = values[order]
    if (values == 1).all():
        total = np.cumsum(total) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    else:
        # Differences of one long sum would carry a large group's rounding into a small one.
        group = group[order]
        for power in range(int(sizes.max() - 1).bit_length()):
            reach = 2**power
            total[reach:] += total[:-reach] * (group[reach:] == group[:-reach])
    result = np.empty(len(values))
    result[order] = total
    return result


@dataclass(frozen=True)
class AllocationProblem:
    """Maximise the total utility, with one action for each row, subject to `limits`."""

    utility: Floats  # actions by rows, so that each action's utilities lie together
    limits: tuple[ScaledLimit, ...]
    prefer: Ints

    @classmethod
    def from_utility(cls, utility: Floats, limits: Sequence[Limit], prefer: Ints | int) -> Self:
        if not np.isfinite(utility).all():
            bad = in_rows(np.flatnonzero(~np.isfinite(utility).all(axis=1)).tolist())
            raise InputError(
                f"The expected gain is blank or infinite in {bad}. Check the scores and formulas."
            )
        scaled = tuple(ScaledLimit.from_limit(limit) for limit in limits)
        return cls(np.ascontiguousarray(utility.T, np.float64), scaled, np.broadcast_to(prefer, len(utility)))

    @cached_property
    def part(self) -> Ints:
        """Each row's part of the problem. Parts share no allowance, so each can be solved alone."""
        first = self.limits[0]
        if all(map(first.has_same_periods, self.limits)):
            return first.period.astype(np.intp)
        return np.zeros(len(first.period), np.intp)

    @cached_property
    def tolerance(self) -> Floats:
        """For each row, a difference in utility too small to be more than rounding."""
        tolerance: Floats = ROUNDING * np.abs(self.utility).max(axis=0)
        return tolerance

    @property
    def unlimited(self) -> list[int]:
        return [a for a in range(len(self.utility)) if all(limit.action != a for limit in self.limits)]

    def zero_prices(self) -> list[Floats]:
        return [np.zeros(len(limit.allowed)) for limit in self.limits]

    def net_utility(self, prices: Sequence[Floats]) -> Floats:
        """The Lagrangian, actions by rows: utility less the price of what the action uses."""
        net = self.utility.copy()
        for limit, price in zip(self.limits, prices, strict=True):
            net[limit.action] -= limit.per_row(price) * limit.use
        return net

    def reduced_cost(self, prices: Sequence[Floats]) -> Floats:
        """The net utility that each action gives up against the row's best."""
        net = self.net_utility(prices)
        reduced_cost: Floats = net.max(axis=0) - net
        reduced_cost *= reduced_cost > self.tolerance
        return reduced_cost

    def best_among(self, actions: Sequence[int], values: Floats, rows: Ints | slice) -> Ints:
        """For `rows`, the best of these actions by `values`. With no action, they are unplaced."""
        values = values[:, rows]
        if not actions:
            return np.full(values.shape[1], UNPLACED)
        barred = np.where(np.isin(np.arange(len(values)), actions), 0.0, np.inf)
        return best_action((values - barred[:, None]).T, self.prefer[rows])

    def fits(self, actions: Ints) -> bool:
        return all((limit.slack(actions) >= 0).all() for limit in self.limits)

    def overfull(self, actions: Ints) -> Flags:
        return self._by_part([limit.slack(actions) < 0 for limit in self.limits]) > 0

    def duality_gaps(self, actions: Ints, prices: Sequence[Floats]) -> Floats:
        """For each part that fits, how far `actions` can be from the best.

        Any prices prove this, by weak duality: it is the rows' reduced costs, plus the price of the slack.
        """
        idle = []
        for limit, price in zip(self.limits, prices, strict=True):
            slack = limit.slack(actions)
            idle.append(price * slack * (np.abs(slack) > 2 * ROUNDING * limit.allowed))
        return np.bincount(self.part, take_chosen(self.reduced_cost(prices), actions)) + self._by_part(idle)

    def _by_part(self, values: Sequence[Array]) -> Floats:
        """The sum over limits of a value for each period."""
        parts = self.part.max() + 1
        return np.asarray(np.sum([v[:parts] if parts > 1 else [v.sum()] for v in values], axis=0))

    @property
    def names(self) -> str:
        return listing(dict.fromkeys(limit.name for limit in self.limits))

    def infeasible_error(self) -> InputError:
        return InputError(
            f"The limits on {self.names} can't all be met: every row needs an action, and they leave too "
            "little room. Raise one, or leave one action unlimited."
        )


def take_chosen(values: Floats, actions: Ints) -> Floats:
    """Each row's entry of `values` (actions by rows) for its action."""
    return values[actions, np.arange(len(actions))]
