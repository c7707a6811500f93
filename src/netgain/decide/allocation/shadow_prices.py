"""Prices at which the rows, each choosing for itself, just fill the limits.

These solve the dual of the linear program in which a row may be split between actions.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from netgain.arrays import Floats, Ints
from netgain.decide.allocation.linear_program import refine
from netgain.decide.allocation.problem import Cap, Problem
from netgain.decide.argmax import best_action

SWEEPS = 12  # sweeps are a head start: whatever they leave undone, the linear program finishes
TOGETHER = 4  # every subset of up to this many limits is repriced together


def search(problem: Problem) -> tuple[Ints, list[Floats]]:
    """The best prices, and actions that follow them. Rows of unequal use may overfill a limit slightly."""
    moves = _moves(problem.caps)
    prices, actions = problem.no_prices(), np.full(len(problem.prefer), -1)
    for _ in range(SWEEPS):
        prices = _sweep(problem, prices, moves, midway=True)
        previous, actions = actions, best_action(problem.net(prices).T, problem.prefer)
        if problem.fits(actions) and not problem.gaps(actions, prices).any():
            break
        if (actions == previous).all():
            actions, prices = refine(problem, prices)
            break
    else:
        actions, prices = refine(problem, prices)
    # Many prices can fit one allocation. The lowest are what one more unit would bring.
    for _ in problem.caps:
        prices = _sweep(problem, prices, moves[::-1], midway=False)
    return actions, prices


def _moves(caps: Sequence[Cap]) -> list[tuple[int, ...]]:
    """The sets of limits to reprice together.

    Raising one price alone can just push rows to another limited action and back. Raising both pushes them
    out of the pair. That is one move only where the limits measure rows alike.
    """
    families: list[list[int]] = []
    for index, cap in enumerate(caps):
        family = next((f for f in families if all(_alike(cap, caps[other]) for other in f)), None)
        if family is None:
            families.append([index])
        else:
            family.append(index)
    return [
        move
        for family in families
        for size in range(len(family), 0, -1)
        if len(family) <= TOGETHER or size in (1, len(family))
        for move in combinations(family, size)
    ]


def _alike(one: Cap, other: Cap) -> bool:
    return (
        one.action != other.action
        and len(one.allowed) == len(other.allowed)
        and np.array_equal(one.period, other.period)
        and np.array_equal(one.use, other.use)
    )


def _sweep(
    problem: Problem, prices: list[Floats], moves: Sequence[tuple[int, ...]], *, midway: bool
) -> list[Floats]:
    """Shift each set of prices in turn, in all periods at once, until its rows just fit.

    The shift is the least that does so, or else `midway` to the greatest, which leaves no row undecided.
    """
    prices, net = list(prices), problem.net(prices)
    for move in moves:
        caps = [problem.caps[index] for index in move]
        cap, inside = caps[0], [c.action for c in caps]
        outside = [action for action in range(len(net)) if action not in inside]
        shift = -np.min([prices[index] for index in move], axis=0)  # no price falls below zero
        if outside:
            lead = net[inside].max(axis=0) - net[outside].max(axis=0)
            rows = np.flatnonzero((lead > cap.spread(shift) * cap.use) & (cap.use > 0))
            out, let_in = cap.margin(rows, lead[rows] / cap.use[rows], np.sum([c.allowed for c in caps], 0))
            if midway and cap.counts:
                # With no row let in, any shift above the best row's lead will do.
                out = (out + np.where(let_in < np.inf, let_in, np.abs(out).clip(max=1e300) * 2)) / 2
            shift = np.maximum(shift, out)
        net[inside] -= cap.spread(shift) * cap.use
        for index in move:
            prices[index] = prices[index] + shift
    return prices
