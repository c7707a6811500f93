"""Give each row one action, for the highest total utility that the limits allow.

By Lagrangian relaxation: a shadow price on each limit settles nearly every row and bounds the total (`shadow_prices`).
The few rows left open are then fitted into the slack that remains (`rounding`, `beam_search`).
"""

from collections.abc import Sequence
from dataclasses import dataclass

from netgain.arrays import Floats, Ints
from netgain.decide.allocation import rounding, shadow_prices
from netgain.decide.allocation.problem import AllocationProblem, Limit
from netgain.decide.argmax import best_action

__all__ = ["Allocation", "Limit", "allocate"]


@dataclass(frozen=True)
class Allocation:
    actions: Ints
    # For each limit and period, the gain that one more unit would bring; 0 where there is slack.
    # Where rows differ in use, it is the gain per unit of the best row that doesn't fit. With over four
    # limits, two on one action, or unlike periods, it can be as high as the loss from one unit fewer.
    prices: tuple[Floats, ...]
    gap: float  # no allocation within the limits has a total utility more than this above that of `actions`


def allocate(utility: Floats, limits: Sequence[Limit], prefer: Ints | int) -> Allocation:
    """The best action for each row of `utility` (rows by actions), within every limit.

    Between actions of equal utility, `prefer` wins and then the lowest index. Between equal rows, the earlier
    gets the scarce action. A limit is met when it is met but for rounding: three uses of 0.1 fit in 0.3.
    """
    actions = best_action(utility, prefer)
    if not limits:
        return Allocation(actions, (), 0.0)
    problem = AllocationProblem.from_utility(utility, limits, prefer)
    actions, prices, gap = _solve(problem, actions)
    prices = [price / limit.unit for price, limit in zip(prices, problem.limits, strict=True)]
    return Allocation(actions, tuple(prices), gap)


def _solve(problem: AllocationProblem, unconstrained: Ints) -> tuple[Ints, list[Floats], float]:
    prices = problem.zero_prices()
    if problem.fits(unconstrained):
        return unconstrained, prices, 0.0
    if len(problem.utility) == 1:
        raise problem.infeasible_error()
    if len(problem.limits) == 1:
        (limit,), utility = problem.limits, problem.utility
        actions, prices[0] = rounding.enforce_limit(problem, limit, unconstrained, utility, problem.unlimited)
        if limit.is_count:
            return actions, prices, 0.0
    else:
        actions, prices = shadow_prices.find_prices(problem)
    actions, gap = rounding.round_to_feasible(problem, actions, prices)
    return actions, prices, gap
