"""Prices at which the rows, each choosing for itself, just fill the limits.

These Lagrange multipliers solve the dual of the linear program in which a row may be split between actions. They are
found by block coordinate descent, and by the linear program itself where that stalls.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from netgain.arrays import Floats, Ints
from netgain.decide.allocation.linear_program import solve_relaxation
from netgain.decide.allocation.problem import AllocationProblem, ScaledLimit
from netgain.decide.argmax import best_action

SWEEPS = 12  # sweeps are a head start: whatever they leave undone, the linear program finishes
MAX_GROUP = 4  # every subset of up to this many limits is repriced together


def find_prices(problem: AllocationProblem) -> tuple[Ints, list[Floats]]:
    """The best prices, and actions that follow them. Rows of unequal use may overfill a limit slightly."""
    groups = _group_limits(problem.limits)
    prices, actions = problem.zero_prices(), np.full(len(problem.prefer), -1)
    for sweep in range(1, SWEEPS + 1):
        prices = _sweep(problem, prices, groups, midway=True)
        previous, actions = actions, best_action(problem.net_utility(prices).T, problem.prefer)
        if problem.fits(actions) and not problem.duality_gaps(actions, prices).any():
            break
        if sweep == SWEEPS or (actions == previous).all():
            actions, prices = solve_relaxation(problem, prices)
            break
    # Many prices can fit one allocation. The lowest are what one more unit would bring.
    for _ in problem.limits:
        prices = _sweep(problem, prices, groups[::-1], midway=False)
    return actions, prices


def _group_limits(limits: Sequence[ScaledLimit]) -> list[tuple[int, ...]]:
    """The sets of limits to reprice together.

    Raising one price alone can just push rows to another limited action and back. Raising both pushes them
    out of the pair. That is one step only where the limits measure rows alike.
    """
    families: list[list[int]] = []
    for index, limit in enumerate(limits):
        family = next((f for f in families if all(_are_alike(limit, limits[other]) for other in f)), None)
        if family is None:
            families.append([index])
        else:
            family.append(index)
    return [
        group
        for family in families
        for size in range(len(family), 0, -1)
        if len(family) <= MAX_GROUP or size in (1, len(family))
        for group in combinations(family, size)
    ]


def _are_alike(one: ScaledLimit, other: ScaledLimit) -> bool:
    return one.action != other.action and one.has_same_periods(other) and np.array_equal(one.use, other.use)


def _sweep(
    problem: AllocationProblem, prices: list[Floats], groups: Sequence[tuple[int, ...]], *, midway: bool
) -> list[Floats]:
    """Shift each set of prices in turn, in all periods at once, until its rows just fit.

    The shift is the least that does so, or else `midway` to the greatest, which leaves no row undecided.
    """
    prices, net = list(prices), problem.net_utility(prices)
    for group in groups:
        limits = [problem.limits[index] for index in group]
        limit, inside = limits[0], [c.action for c in limits]
        outside = [action for action in range(len(net)) if action not in inside]
        shift = -np.min([prices[index] for index in group], axis=0)  # no price falls below zero
        if outside:
            lead = net[inside].max(axis=0) - net[outside].max(axis=0)
            rows = np.flatnonzero((lead > limit.per_row(shift) * limit.use) & (limit.use > 0))
            allowed = np.sum([c.allowed for c in limits], 0)
            out, let_in = limit.find_margin(rows, lead[rows] / limit.use[rows], allowed)
            if midway and limit.is_count:
                # With no row let in, any shift above the best row's lead will do.
                out = (out + np.where(let_in < np.inf, let_in, np.abs(out).clip(max=1e300) * 2)) / 2
            shift = np.maximum(shift, out)
        net[inside] -= limit.per_row(shift) * limit.use
        for index in group:
            prices[index] = prices[index] + shift
    return prices
