"""Rounding and repair: from actions that follow the shadow prices to whole rows that fit the limits."""

from collections.abc import Sequence

import numpy as np

from netgain.arrays import Floats, Ints
from netgain.decide.allocation.beam_search import search_exchanges
from netgain.decide.allocation.problem import UNPLACED, AllocationProblem, ScaledLimit, take_chosen
from netgain.decide.argmax import ROUNDING, best_action
from netgain.errors import InputError

PASSES = 8  # of filling; each finds smaller amounts of slack than the last


def enforce_limit(
    problem: AllocationProblem, limit: ScaledLimit, actions: Ints, net: Floats, fallbacks: Sequence[int]
) -> tuple[Ints, Floats]:
    """Meet one limit by moving out the rows that gain least from each unit of it. Also the price of that.

    They go to their best action in `fallbacks`.
    """
    rows = np.flatnonzero((actions == limit.action) & (limit.use > 0))
    others = net.take(rows, axis=1)
    lead = others[limit.action].copy()
    others[limit.action] = -np.inf
    value = (lead - others.max(axis=0)) / limit.use[rows]
    price, _ = limit.find_margin(rows, value, limit.allowed)
    edge = limit.per_row(price, rows)
    out, tied = value < edge, np.flatnonzero(value == edge)
    tied = tied[np.argsort(problem.prefer[rows[tied]] != limit.action, kind="stable")]
    out[tied] = ~limit.admits(rows[tied], limit.allowed - limit.usage(rows.compress(value > edge)))
    leaving, actions = rows.compress(out), actions.copy()
    actions[leaving] = problem.best_among(fallbacks, net, leaving)
    return actions, np.maximum(price, 0.0)


def round_to_feasible(problem: AllocationProblem, actions: Ints, prices: list[Floats]) -> tuple[Ints, float]:
    """Actions within every limit, as good as bounded effort makes them, and their proven gap."""
    if problem.fits(actions) and not problem.duality_gaps(actions, prices).any():
        return _fill(problem, actions), 0.0
    # Rows spill from the highest-priced limit to the next, and never back.
    net, fallbacks = problem.net_utility(prices), list(range(len(problem.utility)))
    priority = [-price.mean() * limit.use.mean() for limit, price in zip(problem.limits, prices, strict=True)]
    for index in np.argsort(priority, kind="stable"):
        limit = problem.limits[index]
        fallbacks = [action for action in fallbacks if action != limit.action]
        if (limit.slack(actions) < 0).any():
            actions, _ = enforce_limit(problem, limit, actions, net, fallbacks)
    actions = _fill(problem, actions)
    actions = np.where(actions == UNPLACED, best_action(net.T, problem.prefer), actions)
    actions, lower_bounds = search_exchanges(problem, actions, prices)
    if np.isinf(lower_bounds).any():
        raise problem.infeasible_error()
    if not problem.fits(actions):
        raise InputError(
            f"The limits on {problem.names} are so tight that no way was found to fit whole rows in them. "
            "Raise one a little, or leave one action unlimited."
        )
    actions = _fill(problem, actions)
    gap = float((problem.duality_gaps(actions, prices) - lower_bounds).sum())
    return actions, gap if gap > problem.tolerance.sum() else 0.0


def _fill(problem: AllocationProblem, actions: Ints) -> Ints:
    """Move rows to better actions, or to equal ones that win the tie, while there is slack."""
    actions = actions.copy()
    held = np.where(actions == UNPLACED, -np.inf, take_chosen(problem.utility, actions))
    for _ in range(PASSES):
        moved = False
        for action, utility in enumerate(problem.utility):
            rows = np.flatnonzero((utility >= held - ROUNDING * np.abs(held)) & (actions != action))
            limits = [(limit, limit.slack(actions)) for limit in problem.limits if limit.action == action]
            for limit, slack in limits:
                rows = rows[limit.use[rows] <= limit.per_row(slack, rows)]
            gain, prefer, now = utility[rows] - held[rows], problem.prefer[rows], actions[rows]
            wins_tie = (prefer == action) | ((prefer != now) & (action < now))
            better = wins_tie | (gain > ROUNDING * np.abs(utility[rows]))
            rows, gain = rows[better], gain[better]
            for limit, slack in limits:
                order = np.argsort(-gain / np.maximum(limit.use[rows], 1e-100), kind="stable")
                order = order[limit.admits(rows[order], slack)]
                rows, gain = rows[order], gain[order]
            actions[rows], held[rows] = action, utility[rows]
            moved |= len(rows) > 0
        if not moved:
            break
    return actions
