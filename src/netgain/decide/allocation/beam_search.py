"""Beam search over the rows that shadow prices leave undecided: the core of a multiple-choice knapsack problem.

Core rows are reopened one by one, by rising reduced cost. A state is one choice for the rows reopened so far. It is
pruned once its reduced cost passes the duality gap of the best allocation known, or when another state leaves the
same slack for less. If no state is dropped for want of width, the result is the optimum.

It matters where periods are small and rows differ in use. In `benchmarks/allocation.py`, greedy rounding alone loses
up to 9% of the gain on 30 rows, 2% on 300, and 1% on 20,000 under daily limits. Of 654 random problems of up to 60
rows that this solves, rounding alone refuses 26 and earns less on 101.

SciPy's `milp` is not used: it takes seconds on tied rows, and writes to standard output, which may hold JSON.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from netgain.arrays import Array, Floats, Ints
from netgain.decide.allocation.problem import UNPLACED, AllocationProblem, running_total, take_chosen

# Effort is bounded by counts, never by the clock, so that results repeat.
DEPTH = 256  # the most rows reopened in one part
WIDTH = 512  # the states kept for a part of a large problem
STATES = 2**16  # the states kept for all parts together
EFFORT = 2**20  # states times rows, which makes the beam of a small problem wide enough to be exact


@dataclass(frozen=True)
class _Core:
    """The rows to reopen. Arrays are parts by steps, then by actions or by the allowances in play."""

    parts: Ints
    rows: Ints  # -1 beyond a part's last row
    reduced_cost: Floats  # the net utility that each action gives up
    uses: Floats  # what each action takes of each allowance
    move_cost: Floats  # the least reduced cost of any change, from this step on
    later_use: Floats  # of the rows from this step on, if they keep their actions
    later_cost: Floats
    free: Floats  # parts by allowances: the slack with all these rows taken out
    price: Floats

    @classmethod
    def from_allocation(
        cls, problem: AllocationProblem, actions: Ints, prices: list[Floats], gaps: Floats
    ) -> Self:
        reduced_cost = _find_reduced_costs(problem, actions, prices)
        rows, move_cost = _find_core(problem, actions, reduced_cost, gaps)
        parts, part = np.unique(problem.part[rows], return_inverse=True)
        step = running_total(np.ones(len(rows)), part).astype(np.intp) - 1
        depth = min(step.max(initial=-1) + 1, DEPTH, max(EFFORT // (len(parts) + 1), 8))
        least_costs = np.full((len(parts), depth + 1), np.inf)
        least_costs[part[step <= depth], step[step <= depth]] = move_cost[step <= depth]
        rows, part, step = rows[step < depth], part[step < depth], step[step < depth]
        grid = np.full((len(parts), depth), -1)
        grid[part, step] = rows
        costs = np.full((*grid.shape, len(reduced_cost)), np.inf)
        costs[part, step] = reduced_cost[:, rows].T

        others = actions.copy()
        others[rows] = UNPLACED
        uses, free, price = [], [], []
        for limit, own in zip(problem.limits, prices, strict=True):
            # A part has one period of each limit, unless it is the whole problem.
            periods = parts[:, None] if len(gaps) > 1 else np.unique(limit.period[rows])[None]
            use = np.zeros((*costs.shape, periods.shape[1]))
            in_period = periods[part] == limit.period[rows, None]
            use[part, step, limit.action] = limit.use[rows, None] * in_period
            uses.append(use)
            free.append(limit.slack(others)[periods])
            price.append(own[periods])
        use = np.concatenate(uses, axis=-1)

        def later(values: Floats) -> Floats:
            held = np.zeros((len(parts), depth + 1, *values.shape[3:]))
            held[part, step] = values[part, step, actions[rows]]
            return held[:, ::-1].cumsum(axis=1)[:, ::-1]

        return cls(
            parts, grid, costs, use, least_costs, later(use), later(costs), np.hstack(free), np.hstack(price)
        )


def _find_reduced_costs(problem: AllocationProblem, actions: Ints, prices: list[Floats]) -> Floats:
    """Reduced costs, actions by rows. Of the unlimited actions, only a row's best is tried."""
    reduced_cost = problem.reduced_cost(prices)
    fallback = problem.best_among(problem.unlimited, problem.utility, slice(None))
    for action in problem.unlimited:
        reduced_cost[action, (fallback != action) & (actions != action)] = np.inf
    return reduced_cost


def _find_core(
    problem: AllocationProblem, actions: Ints, reduced_cost: Floats, gaps: Floats
) -> tuple[Ints, Floats]:
    """The rows that a better allocation could move, and the least reduced cost that a move adds, lowest first."""
    options = reduced_cost.copy()
    options[actions, np.arange(len(actions))] = np.inf
    least = options.min(axis=0)
    uses_any = np.any([limit.use > 0 for limit in problem.limits], axis=0)
    rows = np.flatnonzero((least < gaps[problem.part]) & uses_any)
    move_cost = least[rows] - take_chosen(reduced_cost[:, rows], actions[rows])
    # Tied rows come from each action in turn, since an exchange needs both sides.
    turn = running_total(np.ones(len(rows)), problem.part[rows] * len(reduced_cost) + actions[rows])
    order = np.lexsort((turn, move_cost))
    return rows[order], np.maximum(move_cost[order], 0.0)


def search_exchanges(problem: AllocationProblem, actions: Ints, prices: list[Floats]) -> tuple[Ints, Floats]:
    """The best actions found, and for each part a gap at these prices that no allocation gets below.

    A part that `actions` overfill stays so if no way to fit it is found. If none exists, its gap is infinite.
    """
    gaps = problem.duality_gaps(actions, prices)
    lower_bounds = np.where(problem.overfull(actions), np.inf, gaps)
    core = _Core.from_allocation(problem, actions, prices, lower_bounds)
    count, depth, _, allowances = core.uses.shape
    if not count:
        return actions, lower_bounds
    width = max(min(max(WIDTH, EFFORT // len(actions)), STATES // count) // max(allowances // 4, 1), 16)
    tolerance = (np.bincount(problem.part, problem.tolerance) / np.bincount(problem.part).clip(1))[core.parts]
    utility_range = np.ptp(problem.utility, axis=0).max() or 1.0
    typical = core.uses.max(axis=(1, 2)).T[:, :, None] / 2
    typical[typical == 0] = 1.0
    # Irrational weights hash a state's slacks to one number, so that duplicates are found by one sort.
    hash_weights = np.sqrt(np.arange(allowances) + np.pi)[:, None, None] / typical

    # States are arrays of active parts by states; `free` and `slack` have one such array for each allowance.
    active, cost, free = np.arange(count), np.zeros((count, 1)), core.free.T[:, :, None]
    idle = (core.price * (core.free - core.later_use[:, 0])).sum(axis=1)
    fixed_gap = gaps[core.parts] - core.later_cost[:, 0] - idle  # the gap from outside the core
    best, unexplored = lower_bounds[core.parts], np.full(count, np.inf)
    found = np.full((2, count), -1)  # the step and state of each part's best
    backpointers: list[tuple[Ints, Ints]] = []
    for step in range(depth):
        # Branch on this row's actions, and note any feasible state that beats the best so far.
        cost = (cost[:, :, None] + core.reduced_cost[active, None, step]).reshape(len(active), -1)
        used = core.uses[active, step].transpose(2, 0, 1)[:, :, None]
        free = (free[..., None] - used).reshape(allowances, len(active), -1)
        slack, price = free - core.later_use[active, step + 1].T[..., None], core.price[active].T[..., None]
        gap = cost + (price * slack).sum(axis=0) + (fixed_gap + core.later_cost[:, step + 1])[active, None]
        gap[(slack < 0).any(axis=0)] = np.inf
        better = gap.min(axis=1) < (best - tolerance)[active]
        best[active[better]] = gap[better].min(axis=1)
        found[0, active[better]], found[1, active[better]] = step, gap[better].argmin(axis=1)

        move_cost = core.move_cost[active, step + 1, None]
        bound = cost + move_cost
        bound[(bound >= (best - tolerance)[active, None]) | (free < 0).any(axis=0)] = np.inf
        # The beam keeps the states that have cost little, and need few more changes to just use up the slack.
        changes = (np.maximum(-slack, slack * (price > 0)) / typical[:, active]).sum(axis=0)
        priority = bound + changes * np.minimum(move_cost + np.abs(best[active, None]) / 20, utility_range)
        order = _rank(priority, (free * hash_weights[:, active]).sum(axis=0).round(11))
        bound = np.where(order < 0, np.inf, _take(bound, order))
        beyond = bound[:, width if step + 1 < depth else 0 :].min(axis=1, initial=np.inf)
        unexplored[active] = np.minimum(unexplored[active], beyond)
        continuing = order[:, 0] >= 0
        active, kept = active[continuing], order[continuing, :width]
        if not len(active):
            break
        cost = np.where(kept < 0, np.inf, _take(cost[continuing], kept))
        free = np.array([_take(values[continuing], kept) for values in free])
        backpointers.append((active, kept))
    lower_bounds[core.parts] = np.minimum(best, unexplored)
    return _backtrack(actions, core, backpointers, found), lower_bounds


def _take(values: Array, columns: Ints) -> Array:
    return np.take_along_axis(values, columns, axis=1)


def _rank(priority: Floats, slack: Floats) -> Ints:
    """Each part's states, by rising `priority`, and only the first of those with equal slack. -1 pads."""
    order = np.argsort(priority, axis=1)[:, : max(np.isfinite(priority).sum(axis=1).max(), 1)]
    slack = _take(slack, order)
    by_slack = np.argsort(slack, axis=1, kind="stable")
    slack = _take(slack, by_slack)
    dropped = np.zeros(order.shape, bool)
    np.put_along_axis(dropped, by_slack[:, 1:], slack[:, 1:] == slack[:, :-1], axis=1)
    dropped |= np.isinf(_take(priority, order))
    return _take(np.where(dropped, -1, order), np.argsort(dropped, axis=1, kind="stable"))


def _backtrack(actions: Ints, core: _Core, backpointers: list[tuple[Ints, Ints]], found: Ints) -> Ints:
    """Follow each part's best state back to the start, and make its choices."""
    actions, (last, state) = actions.copy(), found.copy()
    for step in range(last.max(), -1, -1):
        parts = np.flatnonzero(last >= step)
        parent, actions[core.rows[parts, step]] = np.divmod(state[parts], core.reduced_cost.shape[2])
        if step:
            active, kept = backpointers[step - 1]
            state[parts] = kept[np.searchsorted(active, parts), parent]
    return actions
