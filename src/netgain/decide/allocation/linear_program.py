"""The linear program in which a row may be split between actions, solved by HiGHS on bundles of rows."""

from collections.abc import Sequence

import numpy as np

from netgain.arrays import Floats, Ints, renumber
from netgain.decide.allocation.problem import AllocationProblem, running_total

UTILITY_SCALE = 1e6  # utilities are scaled to this, far above HiGHS's absolute tolerances
MANY_BUNDLES = 5_000  # with more bundles than this, each further solution is slow, so a close one will do
RELATIVE_GAP = 1e-7  # as a share of all the utility at stake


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
