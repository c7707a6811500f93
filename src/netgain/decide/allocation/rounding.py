"""From actions that follow the prices to whole rows that fit the limits."""

from collections.abc import Sequence

import numpy as np

from netgain.arrays import Floats, Ints
from netgain.decide.allocation.beam_search import exchange
from netgain.decide.allocation.problem import UNPLACED, Cap, Problem, chosen
from netgain.decide.argmax import ROUNDING, best_action
from netgain.errors import InputError

PASSES = 8  # of filling; each finds smaller scraps of room than the last


def trim(
    problem: Problem, cap: Cap, actions: Ints, net: Floats, refuge: Sequence[int]
) -> tuple[Ints, Floats]:
    """Meet one limit by moving out the rows that gain least from each unit of it. Also the price of that.

    They go to their best action in `refuge`.
    """
    rows = np.flatnonzero((actions == cap.action) & (cap.use > 0))
    others = net.take(rows, axis=1)
    lead = others[cap.action].copy()
    others[cap.action] = -np.inf
    value = (lead - others.max(axis=0)) / cap.use[rows]
    price, _ = cap.margin(rows, value, cap.allowed)
    edge = cap.spread(price, rows)
    out, tied = value < edge, np.flatnonzero(value == edge)
    tied = tied[np.argsort(problem.prefer[rows[tied]] != cap.action, kind="stable")]
    out[tied] = ~cap.admits(rows[tied], cap.allowed - cap.load(rows.compress(value > edge)))
    leaving, actions = rows.compress(out), actions.copy()
    actions[leaving] = problem.best_among(refuge, net, leaving)
    return actions, np.maximum(price, 0.0)


def finish(problem: Problem, actions: Ints, prices: list[Floats]) -> tuple[Ints, float]:
    """Actions within every limit, as good as bounded effort makes them, and their proven gap."""
    if problem.fits(actions) and not problem.gaps(actions, prices).any():
        return _fill(problem, actions), 0.0
    # Rows spill from the dearest limit to the next, and never back.
    net, refuge = problem.net(prices), list(range(len(problem.utility)))
    dearness = [-price.mean() * cap.use.mean() for cap, price in zip(problem.caps, prices, strict=True)]
    for index in np.argsort(dearness, kind="stable"):
        cap = problem.caps[index]
        refuge = [action for action in refuge if action != cap.action]
        if (cap.room(actions) < 0).any():
            actions, _ = trim(problem, cap, actions, net, refuge)
    actions = _fill(problem, actions)
    actions = np.where(actions == UNPLACED, best_action(net.T, problem.prefer), actions)
    actions, floors = exchange(problem, actions, prices)
    if np.isinf(floors).any():
        raise problem.impossible()
    if not problem.fits(actions):
        raise InputError(
            f"The limits on {problem.names} are so tight that no way was found to fit whole rows in them. "
            "Raise one a little, or leave one action unlimited."
        )
    actions = _fill(problem, actions)
    gap = float((problem.gaps(actions, prices) - floors).sum())
    return actions, gap if gap > problem.noise.sum() else 0.0


def _fill(problem: Problem, actions: Ints) -> Ints:
    """Move rows to better actions, or to equal ones that win the tie, while there is room."""
    actions, held = actions.copy(), np.where(actions == UNPLACED, -np.inf, chosen(problem.utility, actions))
    for _ in range(PASSES):
        moved = False
        for action, utility in enumerate(problem.utility):
            rows = np.flatnonzero((utility >= held - ROUNDING * np.abs(held)) & (actions != action))
            caps = [(cap, cap.room(actions)) for cap in problem.caps if cap.action == action]
            for cap, room in caps:
                rows = rows[cap.use[rows] <= cap.spread(room, rows)]
            gain, prefer, now = utility[rows] - held[rows], problem.prefer[rows], actions[rows]
            wins_tie = (prefer == action) | ((prefer != now) & (action < now))
            better = wins_tie | (gain > ROUNDING * np.abs(utility[rows]))
            rows, gain = rows[better], gain[better]
            for cap, room in caps:
                order = np.argsort(-gain / np.maximum(cap.use[rows], 1e-100), kind="stable")
                order = order[cap.admits(rows[order], room)]
                rows, gain = rows[order], gain[order]
            actions[rows], held[rows] = action, utility[rows]
            moved |= len(rows) > 0
        if not moved:
            break
    return actions
