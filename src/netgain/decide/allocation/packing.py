"""From actions that follow the prices to whole rows that fit the limits."""

from collections.abc import Sequence

import numpy as np

from netgain.arrays import Floats, Ints
from netgain.decide.allocation.problem import ROUNDING, UNPLACED, Cap, Problem, best_action, chosen
from netgain.decide.allocation.programs import whole
from netgain.errors import InputError, listing

PASSES = 8  # of filling; each finds smaller scraps of room than the last
CORE = 60  # the most undecided rows of one part that the integer program takes
PARTS = 12  # the most parts that it takes


def trim(problem: Problem, cap: Cap, actions: Ints, net: Floats) -> tuple[Ints, Floats]:
    """Meet one limit by moving out the rows that gain least from each unit of it. Also the price of that.

    They go to their best unlimited action; with none, they are left unplaced.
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

    limited = list({c.action for c in problem.caps})
    others[limited] = -np.inf
    fallback = best_action(others.T, problem.prefer[rows]) if len(limited) < len(net) else UNPLACED
    actions = actions.copy()
    actions[rows] = cap.action + out * (fallback - cap.action)
    return actions, np.maximum(price, 0.0)


def finish(problem: Problem, actions: Ints, prices: Sequence[Floats]) -> tuple[Ints, float]:
    """Actions within every limit, as good as bounded effort makes them, and their proven gap."""
    net = problem.net(prices)
    for cap in problem.caps:
        if (cap.room(actions) < 0).any():
            actions, _ = trim(problem, cap, actions, net)
    actions = _fill(problem, actions)
    regret = net.max(axis=0) - net
    for part in np.unique(problem.part[actions == UNPLACED]):
        actions = _place(problem, actions, np.flatnonzero(problem.part == part), regret)
    gaps = problem.gaps(actions, prices)
    if not gaps.any():
        return actions, 0.0
    proven = np.full(len(gaps), np.inf)
    for part in np.argsort(-gaps, kind="stable")[: min(PARTS, np.count_nonzero(gaps))]:
        rows = np.flatnonzero(problem.part == part)
        actions, proven[part] = _improve(problem, actions, rows, regret, gaps[part])
    actions = _fill(problem, actions)
    return actions, float(np.minimum(problem.gaps(actions, prices), proven).sum())


def _fill(problem: Problem, actions: Ints) -> Ints:
    """Move rows to better actions, or to equal ones that win the tie, while there is room."""
    actions, held = actions.copy(), chosen(problem.merit, actions)
    for _ in range(PASSES):
        moved = False
        for action, merit in enumerate(problem.merit):
            rows = np.flatnonzero((merit >= held - ROUNDING * np.abs(held)) & (actions != action))
            caps = [(cap, cap.room(actions)) for cap in problem.caps if cap.action == action]
            for cap, room in caps:
                rows = rows[cap.use[rows] <= cap.spread(room, rows)]
            gain, prefer, now = merit[rows] - held[rows], problem.prefer[rows], actions[rows]
            wins_tie = (prefer == action) | ((prefer != now) & (action < now))
            better = wins_tie | (gain > ROUNDING * np.abs(merit[rows]))
            rows, gain = rows[better], gain[better]
            for cap, room in caps:
                order = np.argsort(-gain / np.maximum(cap.use[rows], 1e-100), kind="stable")
                order = order[cap.admits(rows[order], room)]
                rows, gain = rows[order], gain[order]
            actions[rows], held[rows] = action, merit[rows]
            moved |= len(rows) > 0
        if not moved:
            break
    return actions


def _closest(actions: Ints, rows: Ints, regret: Floats, count: int) -> Ints:
    """The `count` of `rows` that the prices least mind moving: unplaced rows, then each action's in turn."""
    options = regret[:, rows]
    options[actions[rows], np.arange(len(rows))] = np.inf
    rows = rows[np.argsort(options.min(axis=0), kind="stable")]
    turn = np.where(actions[rows] == UNPLACED, -1, 0)
    for action in range(len(regret)):
        holders = actions[rows] == action
        turn[holders] = np.arange(holders.sum())
    return np.sort(rows[np.argsort(turn, kind="stable")[:count]])


def _place(problem: Problem, actions: Ints, rows: Ints, regret: Floats) -> Ints:
    """Make room for a part's unplaced rows, by reopening ever more of the others."""
    unplaced = np.count_nonzero(actions[rows] == UNPLACED)
    for count in (CORE, 4 * CORE, 16 * CORE):
        core = _closest(actions, rows, regret, unplaced + count)
        placed, bound = whole(problem, actions, core, np.ones((len(regret), len(core)), bool))
        if placed is not None:
            return placed
        if len(core) == len(rows) and bound == -np.inf:
            raise problem.impossible()
    raise InputError(
        f"The limits on {listing(cap.name for cap in problem.caps)} are so tight that no way was found to "
        "fit whole rows in them. Raise one a little, or leave one action unlimited."
    )


def _improve(problem: Problem, actions: Ints, rows: Ints, regret: Floats, gap: float) -> tuple[Ints, float]:
    """Solve a part's undecided rows exactly. Also the gap that this proves: infinite if they were too many."""
    # An action whose regret alone exceeds the gap is in no better allocation.
    undecided = rows[(regret[:, rows] <= gap + problem.noise[rows]).sum(axis=0) > 1]
    if not len(undecided):
        return actions, 0.0
    core = _closest(actions, undecided, regret, CORE)
    better, bound = whole(problem, actions, core, regret[:, core] <= gap + problem.noise[core])
    if better is None:
        return actions, np.inf
    before, after = (float(problem.merit[a[core], core].sum()) for a in (actions, better))
    proven = max(bound - max(before, after), 0.0) if len(core) == len(undecided) else np.inf
    return better if after > before + problem.noise[core].sum() else actions, proven
