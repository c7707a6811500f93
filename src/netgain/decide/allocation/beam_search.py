"""Search the exchanges among the rows that prices leave undecided: a knapsack problem, solved by a beam.

Undecided rows are reopened one by one, the closest calls first. A state is one choice for the rows reopened
so far. It is dropped once it has given up more net merit than the best allocation known, or when another
leaves the same room for less. If no state is dropped for want of width, the result is the optimum.

SciPy's `milp` is not used: it takes seconds on tied rows, and writes to standard output, which may hold JSON.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from netgain.arrays import Array, Floats, Ints
from netgain.decide.allocation.problem import UNPLACED, Problem, chosen, running_total

# Effort is bounded by counts, never by the clock, so that results repeat.
DEPTH = 256  # the most rows reopened in one part
WIDTH = 512  # the states kept for a part of a large problem
STATES = 2**16  # the states kept for all parts together
EFFORT = 2**20  # states times rows, which makes the beam of a small problem wide enough to be exact


@dataclass(frozen=True)
class _Queue:
    """The rows to reopen. Arrays are parts by steps, then by actions or by the allowances in play."""

    parts: Ints
    rows: Ints  # -1 beyond a part's last row
    regret: Floats  # the net merit that each action gives up
    takes: Floats  # what each action takes of each allowance
    toll: Floats  # the least regret of any change, from this step on
    later_use: Floats  # of the rows from this step on, if they keep their actions
    later_regret: Floats
    free: Floats  # parts by allowances: the room with all these rows taken out
    price: Floats

    @classmethod
    def of(cls, problem: Problem, actions: Ints, prices: list[Floats], gaps: Floats) -> Self:
        regret = _regret(problem, actions, prices)
        rows, toll = _undecided(problem, actions, regret, gaps)
        parts, part = np.unique(problem.part[rows], return_inverse=True)
        step = running_total(np.ones(len(rows)), part).astype(np.intp) - 1
        depth = min(step.max(initial=-1) + 1, DEPTH, max(EFFORT // (len(parts) + 1), 8))
        tolls = np.full((len(parts), depth + 1), np.inf)
        tolls[part[step <= depth], step[step <= depth]] = toll[step <= depth]
        rows, part, step = rows[step < depth], part[step < depth], step[step < depth]
        grid = np.full((len(parts), depth), -1)
        grid[part, step] = rows
        regrets = np.full((*grid.shape, len(regret)), np.inf)
        regrets[part, step] = regret[:, rows].T

        others = actions.copy()
        others[rows] = UNPLACED
        takes, free, price = [], [], []
        for cap, cap_price in zip(problem.caps, prices, strict=True):
            # A part has one period of each limit, unless it is the whole problem.
            periods = parts[:, None] if len(gaps) > 1 else np.unique(cap.period[rows])[None]
            take = np.zeros((*regrets.shape, periods.shape[1]))
            take[part, step, cap.action] = cap.use[rows, None] * (periods[part] == cap.period[rows, None])
            takes.append(take)
            free.append(cap.room(others)[periods])
            price.append(cap_price[periods])
        take = np.concatenate(takes, axis=-1)

        def later(values: Floats) -> Floats:
            held = np.zeros((len(parts), depth + 1, *values.shape[3:]))
            held[part, step] = values[part, step, actions[rows]]
            return held[:, ::-1].cumsum(axis=1)[:, ::-1]

        return cls(
            parts, grid, regrets, take, tolls, later(take), later(regrets), np.hstack(free), np.hstack(price)
        )


def _regret(problem: Problem, actions: Ints, prices: list[Floats]) -> Floats:
    """The net merit that each action gives up. Of the unlimited actions, only a row's best is tried."""
    regret = problem.regret(prices)
    fallback = problem.best_among(problem.unlimited, problem.utility, slice(None))
    for action in problem.unlimited:
        regret[action, (fallback != action) & (actions != action)] = np.inf
    return regret


def _undecided(problem: Problem, actions: Ints, regret: Floats, gaps: Floats) -> tuple[Ints, Floats]:
    """The rows that a better allocation could move, and the least regret that a move adds, lowest first."""
    options = regret.copy()
    options[actions, np.arange(len(actions))] = np.inf
    least = options.min(axis=0)
    rows = np.flatnonzero(
        (least < gaps[problem.part]) & np.any([cap.use > 0 for cap in problem.caps], axis=0)
    )
    toll = least[rows] - chosen(regret[:, rows], actions[rows])
    # Tied rows come from each action in turn, since an exchange needs both sides.
    order = np.lexsort(
        (running_total(np.ones(len(rows)), problem.part[rows] * len(regret) + actions[rows]), toll)
    )
    return rows[order], np.maximum(toll[order], 0.0)


def exchange(problem: Problem, actions: Ints, prices: list[Floats]) -> tuple[Ints, Floats]:
    """The best actions found, and for each part a gap at these prices that no allocation gets below.

    A part that `actions` overfill stays so if no way to fit it is found. If none exists, its gap is infinite.
    """
    gaps = problem.gaps(actions, prices)
    floors = np.where(problem.overfull(actions), np.inf, gaps)
    queue = _Queue.of(problem, actions, prices, floors)
    count, depth, _, allowances = queue.takes.shape
    if not count:
        return actions, floors
    width = max(min(max(WIDTH, EFFORT // len(actions)), STATES // count) // max(allowances // 4, 1), 16)
    noise = (np.bincount(problem.part, problem.noise) / np.bincount(problem.part).clip(1))[queue.parts]
    stakes = np.ptp(problem.utility, axis=0).max() or 1.0
    typical = queue.takes.max(axis=(1, 2)).T[:, :, None] / 2
    typical[typical == 0] = 1.0
    blend = np.sqrt(np.arange(allowances) + np.pi)[:, None, None] / typical  # unlike rooms get unlike sums

    # States are arrays of live parts by states; `free` and `room` have one such array for each allowance.
    live, spent, free = np.arange(count), np.zeros((count, 1)), queue.free.T[:, :, None]
    idle = (queue.price * (queue.free - queue.later_use[:, 0])).sum(axis=1)
    settled = gaps[queue.parts] - queue.later_regret[:, 0] - idle  # the gap from outside the queue
    best, unexplored = floors[queue.parts], np.full(count, np.inf)
    found = np.full((2, count), -1)  # the step and state of each part's best
    trail: list[tuple[Ints, Ints]] = []
    for step in range(depth):
        spent = (spent[:, :, None] + queue.regret[live, None, step]).reshape(len(live), -1)
        taken = queue.takes[live, step].transpose(2, 0, 1)[:, :, None]
        free = (free[..., None] - taken).reshape(allowances, len(live), -1)
        room, price = free - queue.later_use[live, step + 1].T[..., None], queue.price[live].T[..., None]
        gap = spent + (price * room).sum(axis=0) + (settled + queue.later_regret[:, step + 1])[live, None]
        gap[(room < 0).any(axis=0)] = np.inf
        better = gap.min(axis=1) < (best - noise)[live]
        best[live[better]] = gap[better].min(axis=1)
        found[0, live[better]], found[1, live[better]] = step, gap[better].argmin(axis=1)

        toll = queue.toll[live, step + 1, None]
        bound = spent + toll
        bound[(bound >= (best - noise)[live, None]) | (free < 0).any(axis=0)] = np.inf
        # A promising state has spent little, and needs few more changes to just fill the room.
        changes = (np.maximum(-room, room * (price > 0)) / typical[:, live]).sum(axis=0)
        promise = bound + changes * np.minimum(toll + np.abs(best[live, None]) / 20, stakes)
        order = _rank(promise, (free * blend[:, live]).sum(axis=0).round(11))
        bound = np.where(order < 0, np.inf, _pick(bound, order))
        beyond = bound[:, width if step + 1 < depth else 0 :].min(axis=1, initial=np.inf)
        unexplored[live] = np.minimum(unexplored[live], beyond)
        going = order[:, 0] >= 0
        live, kept = live[going], order[going, :width]
        if not len(live):
            break
        spent = np.where(kept < 0, np.inf, _pick(spent[going], kept))
        free = np.array([_pick(values[going], kept) for values in free])
        trail.append((live, kept))
    floors[queue.parts] = np.minimum(best, unexplored)
    return _retrace(actions, queue, trail, found), floors


def _pick(values: Array, columns: Ints) -> Array:
    return np.take_along_axis(values, columns, axis=1)


def _rank(promise: Floats, room: Floats) -> Ints:
    """Each part's states, most promising first, and only the first of those with equal room. -1 pads."""
    order = np.argsort(promise, axis=1)[:, : max(np.isfinite(promise).sum(axis=1).max(), 1)]
    room = _pick(room, order)
    by_room = np.argsort(room, axis=1, kind="stable")
    room = _pick(room, by_room)
    useless = np.zeros(order.shape, bool)
    np.put_along_axis(useless, by_room[:, 1:], room[:, 1:] == room[:, :-1], axis=1)
    useless |= np.isinf(_pick(promise, order))
    return _pick(np.where(useless, -1, order), np.argsort(useless, axis=1, kind="stable"))


def _retrace(actions: Ints, queue: _Queue, trail: list[tuple[Ints, Ints]], found: Ints) -> Ints:
    """Follow each part's best state back to the start, and make its choices."""
    actions, (last, state) = actions.copy(), found.copy()
    for step in range(last.max(), -1, -1):
        parts = np.flatnonzero(last >= step)
        parent, actions[queue.rows[parts, step]] = np.divmod(state[parts], queue.regret.shape[2])
        if step:
            live, kept = trail[step - 1]
            state[parts] = kept[np.searchsorted(live, parts), parent]
    return actions
