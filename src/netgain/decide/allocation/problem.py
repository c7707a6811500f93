"""Merits and limits in the form that the search needs, and the arithmetic on them that its stages share."""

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
class Cap:
    """A checked limit, in units that make equal uses 1, so that their sums are exact."""

    action: int
    use: Floats
    allowed: Floats
    period: Ints
    name: str
    unit: float
    counts: bool  # every use is 0 or 1

    @classmethod
    def of(cls, limit: Limit) -> Self:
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
        counts = bool(least == most or ((use == most) | (use == 0)).all())
        unit = float(most) if counts and most > 0 else 1.0
        allowed = np.minimum(allowed, most * len(use)) / unit * (1 + ROUNDING)
        if counts or (use == np.floor(use)).all():
            allowed = np.floor(allowed)
        period = np.broadcast_to(np.intp(0), len(use)) if limit.period is None else limit.period
        return cls(limit.action, use if unit == 1 else use / unit, allowed, period, name, unit, counts)

    def spread(self, values: Array, rows: Ints | slice = slice(None)) -> Array:
        """A value for each period, as one for each row (or one that broadcasts)."""
        return values if len(values) == 1 else values[self.period[rows]]

    def load(self, rows: Ints) -> Floats:
        """What these rows use in each period."""
        if len(self.allowed) == 1:
            return np.array([self.use[rows].sum()])
        return np.bincount(self.period[rows], self.use[rows], len(self.allowed)).astype(np.float64)

    def room(self, actions: Ints) -> Floats:
        return self.allowed - self.load(np.flatnonzero(actions == self.action))

    def admits(self, queue: Ints, room: Floats) -> Flags:
        """Which rows of a queue come before the first of their period that doesn't fit."""
        if len(room) == 1:
            return np.cumsum(self.use[queue]) <= room
        return running_total(self.use[queue], self.period[queue]) <= room[self.period[queue]]

    def margin(self, rows: Ints, value: Floats, room: Floats) -> tuple[Floats, Floats]:
        """With rows admitted by falling value: each period's highest value left out, and lowest let in."""
        out, inside = np.full(len(room), -np.inf), np.full(len(room), np.inf)
        if self.counts and len(room) == 1:
            surplus = max(len(rows) - int(room[0]), 0)
            value = np.partition(value, surplus - 1) if surplus else value
            out[0], inside[0] = value[:surplus].max(initial=-np.inf), value[surplus:].min(initial=np.inf)
            return out, inside
        order = np.argsort(-value)
        queue, value = rows[order], value[order]
        fits, period = self.admits(queue, room), self.period[queue]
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
class Problem:
    utility: Floats  # actions by rows, so that each action's merits lie together
    caps: tuple[Cap, ...]
    prefer: Ints

    @classmethod
    def of(cls, utility: Floats, limits: Sequence[Limit], prefer: Ints | int) -> Self:
        if not np.isfinite(utility).all():
            bad = in_rows(np.flatnonzero(~np.isfinite(utility).all(axis=1)).tolist())
            raise InputError(
                f"The expected gain is blank or infinite in {bad}. Check the scores and formulas."
            )
        caps = tuple(Cap.of(limit) for limit in limits)
        return cls(np.ascontiguousarray(utility.T, np.float64), caps, np.broadcast_to(prefer, len(utility)))

    @cached_property
    def part(self) -> Ints:
        """Each row's part of the problem. Parts share no allowance, so each can be solved alone."""
        first = self.caps[0]
        if all(len(c.allowed) == len(first.allowed) and (c.period == first.period).all() for c in self.caps):
            return first.period.astype(np.intp)
        return np.zeros(len(first.period), np.intp)

    @cached_property
    def noise(self) -> Floats:
        """For each row, a difference in merit too small to be more than rounding."""
        noise: Floats = ROUNDING * np.abs(self.utility).max(axis=0)
        return noise

    @property
    def unlimited(self) -> list[int]:
        return [a for a in range(len(self.utility)) if all(cap.action != a for cap in self.caps)]

    def no_prices(self) -> list[Floats]:
        return [np.zeros(len(cap.allowed)) for cap in self.caps]

    def net(self, prices: Sequence[Floats]) -> Floats:
        """Merit, less the price of what it uses."""
        net = self.utility.copy()
        for cap, price in zip(self.caps, prices, strict=True):
            net[cap.action] -= cap.spread(price) * cap.use
        return net

    def regret(self, prices: Sequence[Floats]) -> Floats:
        """The net merit that each action gives up against the row's best."""
        net = self.net(prices)
        regret: Floats = net.max(axis=0) - net
        regret *= regret > self.noise
        return regret

    def best_among(self, actions: Sequence[int], values: Floats, rows: Ints | slice) -> Ints:
        """For `rows`, the best of these actions by `values`. With no action, they are unplaced."""
        values = values[:, rows]
        if not actions:
            return np.full(values.shape[1], UNPLACED)
        barred = np.where(np.isin(np.arange(len(values)), actions), 0.0, np.inf)
        return best_action((values - barred[:, None]).T, self.prefer[rows])

    def fits(self, actions: Ints) -> bool:
        return all((cap.room(actions) >= 0).all() for cap in self.caps)

    def overfull(self, actions: Ints) -> Flags:
        return self._by_part([cap.room(actions) < 0 for cap in self.caps]) > 0

    def gaps(self, actions: Ints, prices: Sequence[Floats]) -> Floats:
        """For each part that fits, how far `actions` can be from the best.

        Any prices prove this, by weak duality: it is the rows' regret, plus the price of the room left idle.
        """
        idle = []
        for cap, price in zip(self.caps, prices, strict=True):
            room = cap.room(actions)
            idle.append(price * room * (np.abs(room) > 2 * ROUNDING * cap.allowed))
        return np.bincount(self.part, chosen(self.regret(prices), actions)) + self._by_part(idle)

    def _by_part(self, values: Sequence[Array]) -> Floats:
        """The sum over limits of a value for each period."""
        parts = self.part.max() + 1
        return np.asarray(np.sum([v[:parts] if parts > 1 else [v.sum()] for v in values], axis=0))

    @property
    def names(self) -> str:
        return listing(dict.fromkeys(cap.name for cap in self.caps))

    def impossible(self) -> InputError:
        return InputError(
            f"The limits on {self.names} can't all be met: every row needs an action, and they leave too "
            "little room. Raise one, or leave one action unlimited."
        )


def chosen(values: Floats, actions: Ints) -> Floats:
    """Each row's entry of `values` (actions by rows) for its action."""
    return values[actions, np.arange(len(actions))]
