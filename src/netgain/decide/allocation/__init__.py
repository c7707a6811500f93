"""Give each row one action, for the highest total merit that the limits allow.

A price on each limit settles nearly every row and proves a bound on the total (`pricing`, `bundles`). The
few rows that prices leave open are then fitted into the room that remains (`packing`, `exchange`).
"""

from collections.abc import Sequence
from dataclasses import dataclass

from netgain.arrays import Floats, Ints
from netgain.decide.allocation import rounding, shadow_prices
from netgain.decide.allocation.problem import Limit, Problem
from netgain.decide.argmax import best_action

__all__ = ["Allocation", "Limit", "allocate"]


@dataclass(frozen=True)
class Allocation:
    actions: Ints
    # For each limit and period, the gain that one more unit would bring; 0 where there is room to spare.
    # Where rows differ in use, it is the gain per unit of the best row that doesn't fit. With over four
    # limits, two on one action, or unlike periods, it can be as high as the loss from one unit fewer.
    prices: tuple[Floats, ...]
    gap: float  # no allocation within the limits has a total merit more than this above that of `actions`


def allocate(utility: Floats, limits: Sequence[Limit], prefer: Ints | int) -> Allocation:
    """The best action for each row of `utility` (rows by actions), within every limit.

    Between actions of equal merit, `prefer` wins and then the lowest index. Between equal rows, the earlier
    gets the scarce action. A limit is met when it is met but for rounding: three uses of 0.1 fit in 0.3.
    """
    actions = best_action(utility, prefer)
    if not limits:
        return Allocation(actions, (), 0.0)
    problem = Problem.of(utility, limits, prefer)
    actions, prices, gap = _solve(problem, actions)
    return Allocation(actions, tuple(p / cap.unit for p, cap in zip(prices, problem.caps, strict=True)), gap)


def _solve(problem: Problem, wanted: Ints) -> tuple[Ints, list[Floats], float]:
    prices = problem.no_prices()
    if problem.fits(wanted):
        return wanted, prices, 0.0
    if len(problem.utility) == 1:
        raise problem.impossible()
    if len(problem.caps) == 1:
        actions, prices[0] = rounding.trim(
            problem, problem.caps[0], wanted, problem.utility, problem.unlimited
        )
        if problem.caps[0].counts:
            return actions, prices, 0.0
    else:
        actions, prices = shadow_prices.search(problem)
    actions, gap = rounding.finish(problem, actions, prices)
    return actions, prices, gap
