"""Prices at which the rows, each choosing for itself, just fill the limits.

These Lagrange multipliers solve the dual of the linear program in which a row may be split between actions. They are
found by block coordinate descent, and by solving the linear program with HiGHS where that stalls.
"""

from collections.abc import Sequence
from functools import reduce
from itertools import combinations

import numpy as np

from netgain.arrays import Floats, Ints, renumber
from netgain.decide.allocation.problem import AllocationProblem, ScaledLimit, running_total
from netgain.decide.argmax import ROUNDING, best_action

SWEEPS = 12  # sweeps are a head start: whatever they leave undone, the linear program finishes
MAX_GROUP = 4  # every subset of up to this many limits is repriced together
UTILITY_SCALE = 1e6  # utilities are scaled to this, far above HiGHS's absolute tolerances
MANY_BUNDLES = 5_000  # with more bundles than this, each further solution is slow, so a close one will do
RELATIVE_GAP = 1e-7  # as a share of all the utility at stake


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
        before, prices = prices, _sweep(problem, prices, groups[::-1], midway=False)
        if np.allclose(np.concatenate(before), np.concatenate(prices), ROUNDING, 0):
            break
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
        shift = -reduce(np.minimum, (prices[index] for index in group))  # no price falls below zero
        own = net[inside]
        if len(inside) < len(net):
            net[inside] = -np.inf
            lead = own.max(axis=0) - net.max(axis=0)
            rows = np.flatnonzero((lead > limit.per_row(shift) * limit.use) & (limit.use > 0))
            allowed = np.sum([c.allowed for c in limits], 0)
            out, let_in = limit.find_margin(rows, lead[rows] / limit.use[rows], allowed)
            if midway and limit.is_count:
                # With no row let in, any shift above the best row's lead will do.
                out = (out + np.where(let_in < np.inf, let_in, np.abs(out).clip(max=1e300) * 2)) / 2
            shift = np.maximum(shift, out)
        net[inside] = own - limit.per_row(shift) * limit.use
        for index in group:
            prices[index] = prices[index] + shift
    return prices


def solve_relaxation(problem: AllocationProblem, prices: list[Floats]) -> tuple[Ints, list[Floats]]:
    """Solve the linear program on bundles of rows, splitting any bundle whose rows disagree at its prices.

    Once all agree, the solution is the best for single rows too (the method of Bienstock and Zuckerberg).
    A million tied rows stay one bundle.
    """
    bundle: Ints = np.zeros(len(problem.prefer), np.intp)
    for limit in problem.limits:
        bundle = _split(bundle, limit.period)
    bundle = _split_by_choice(bundle, problem.net_utility(prices), problem.tolerance)
    bound = _compute_dual_bound(problem, prices)
    close = RELATIVE_GAP * np.ptp(problem.utility, axis=0).sum()
    while True:
        shares, duals, total = _solve(problem, bundle)
        net = problem.net_utility(duals)
        if shares is None:  # these prices are of overflow alone: split rows by where they take least room
            net -= problem.utility
        elif (new_bound := _compute_dual_bound(problem, duals)) < bound:
            bound, prices = new_bound, duals
        tolerance = close if bundle.max() > MANY_BUNDLES else problem.tolerance.sum()
        if shares is not None and bound - total <= tolerance:
            return _assign_rows(problem, bundle, shares), prices
        finer = _split_by_choice(bundle, net, problem.tolerance)
        if finer.max() == bundle.max():
            if shares is None:
                raise problem.infeasible_error()
            return _assign_rows(problem, bundle, shares), prices
        bundle = finer


def _compute_dual_bound(problem: AllocationProblem, prices: Sequence[Floats]) -> float:
    worth = sum(price @ limit.allowed for limit, price in zip(problem.limits, prices, strict=True))
    return float(problem.net_utility(prices).max(axis=0).sum() + worth)


def _split(bundle: Ints, label: Ints) -> Ints:
    """Number from 0 the pairs of bundle and label that occur."""
    key = bundle * (int(label.max()) + 1) + label.astype(np.intp)
    return np.unique(key, return_inverse=True)[1] if key.max() > 4 * len(key) else renumber(key)


def _split_by_choice(bundle: Ints, net: Floats, tolerance: Floats) -> Ints:
    for best in net >= net.max(axis=0) - tolerance:
        bundle = _split(bundle, best.astype(np.intp))
    return bundle


def _assign_rows(problem: AllocationProblem, bundle: Ints, shares: Floats) -> Ints:
    """Assign each bundle's rows, in order, to its actions by their shares: the best action overall first."""
    size = np.sum([limit.use / (limit.use.mean() or 1.0) for limit in problem.limits], axis=0)
    size = np.where(size > 0, size, 1e-9)
    middle = (running_total(size, bundle) - size / 2) / np.bincount(bundle, size)[bundle]
    order = np.argsort(-problem.utility.sum(axis=1), kind="stable")
    place = np.zeros(len(bundle), np.intp)
    for edge in np.cumsum(shares[order], axis=0)[:-1]:
        place += middle > edge[bundle]
    return order[place]


def _solve(problem: AllocationProblem, bundle: Ints) -> tuple[Floats | None, list[Floats], float]:
    """Each action's best share of each bundle, the limits' prices, and the total utility.

    If no shares meet the limits there are none, and the prices are those of the least overflow.
    """
    from scipy import sparse
    from scipy.optimize import linprog

    # One variable for each action and bundle: the number of its rows that get the action.
    count = np.bincount(bundle)
    index, member = np.arange(len(count)), np.empty(len(count), np.intp)
    member[bundle] = np.arange(len(bundle))
    utility = np.array([np.bincount(bundle, values) for values in problem.utility]) / count
    loss = (utility.max(axis=0) - utility).ravel()
    scale = float(loss.max()) / UTILITY_SCALE or 1.0
    bundle_of_variable = np.tile(index, len(utility))
    one_each = sparse.coo_array((np.ones(utility.size), (bundle_of_variable, np.arange(utility.size))))
    units = [float(limit.use.mean()) or 1.0 for limit in problem.limits]
    constraints = []
    for limit, unit in zip(problem.limits, units, strict=True):
        use = np.bincount(bundle, limit.use) / count / unit
        cells = limit.period[member], limit.action * len(count) + index
        constraints.append(sparse.coo_array((use, cells), shape=(len(limit.allowed), utility.size)))
    usage = sparse.vstack(constraints)
    periods = [len(limit.allowed) for limit in problem.limits]
    allowed = np.concatenate([limit.allowed for limit in problem.limits]) / np.repeat(units, periods)
    result = linprog(loss / scale, usage, allowed, one_each, count, method="highs-ds")
    shares = result.x.reshape(utility.shape) / count if result.success else None
    if shares is None:
        usage = sparse.hstack([usage, -sparse.eye_array(len(allowed))])
        one_each.resize(len(count), usage.shape[1])
        overflow = np.concatenate([np.zeros(utility.size), np.ones(len(allowed))])
        result = linprog(overflow, usage, allowed, one_each, count, method="highs-ds")
    duals = np.maximum(-result.ineqlin.marginals, 0.0) * scale / np.repeat(units, periods)
    prices = np.split(duals, np.cumsum(periods)[:-1])
    return shares, prices, -np.inf if shares is None else float((shares * utility * count).sum())
