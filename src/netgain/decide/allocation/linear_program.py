"""The linear program in which a row may be split between actions, solved by HiGHS on bundles of rows."""

from collections.abc import Sequence

import numpy as np

from netgain.arrays import Floats, Ints, renumber
from netgain.decide.allocation.problem import Problem, running_total

SPAN = 1e6  # merits are scaled to this, far above HiGHS's absolute tolerances
MANY = 5_000  # with more bundles than this, each further solution is slow, so a close one will do
CLOSE = 1e-7  # as a share of all the merit at stake


def refine(problem: Problem, prices: list[Floats]) -> tuple[Ints, list[Floats]]:
    """Solve the linear program on bundles of rows, splitting any bundle whose rows disagree at its prices.

    Once all agree, the solution is the best for single rows too (the method of Bienstock and Zuckerberg).
    A million tied rows stay one bundle.
    """
    bundle: Ints = np.zeros(len(problem.prefer), np.intp)
    for cap in problem.caps:
        bundle = _split(bundle, cap.period)
    bundle = _split_by_choice(bundle, problem.net(prices), problem.noise)
    bound = _bound(problem, prices)
    close = CLOSE * np.ptp(problem.utility, axis=0).sum()
    while True:
        shares, duals, total = _solve(problem, bundle)
        net = problem.net(duals)
        if shares is None:  # these prices are of overflow alone: split rows by where they take least room
            net -= problem.utility
        elif (new_bound := _bound(problem, duals)) < bound:
            bound, prices = new_bound, duals
        if shares is not None and bound - total <= (close if bundle.max() > MANY else problem.noise.sum()):
            return _deal(problem, bundle, shares), prices
        finer = _split_by_choice(bundle, net, problem.noise)
        if finer.max() == bundle.max():
            if shares is None:
                raise problem.impossible()
            return _deal(problem, bundle, shares), prices
        bundle = finer


def _bound(problem: Problem, prices: Sequence[Floats]) -> float:
    worth = sum(price @ cap.allowed for cap, price in zip(problem.caps, prices, strict=True))
    return float(problem.net(prices).max(axis=0).sum() + worth)


def _split(bundle: Ints, label: Ints) -> Ints:
    """Number from 0 the pairs of bundle and label that occur."""
    key = bundle * (int(label.max()) + 1) + label.astype(np.intp)
    if key.max() > 4 * len(key):
        return np.unique(key, return_inverse=True)[1]
    return renumber(key)


def _split_by_choice(bundle: Ints, net: Floats, noise: Floats) -> Ints:
    for best in net >= net.max(axis=0) - noise:
        bundle = _split(bundle, best.astype(np.intp))
    return bundle


def _deal(problem: Problem, bundle: Ints, shares: Floats) -> Ints:
    """Deal each bundle's rows, in order, to its actions by their shares: the best action overall first."""
    size = np.sum([cap.use / (cap.use.mean() or 1.0) for cap in problem.caps], axis=0)
    size = np.where(size > 0, size, 1e-9)
    middle = (running_total(size, bundle) - size / 2) / np.bincount(bundle, size)[bundle]
    order = np.argsort(-problem.utility.sum(axis=1), kind="stable")
    place = np.zeros(len(bundle), np.intp)
    for edge in np.cumsum(shares[order], axis=0)[:-1]:
        place += middle > edge[bundle]
    return order[place]


def _solve(problem: Problem, bundle: Ints) -> tuple[Floats | None, list[Floats], float]:
    """Each action's best share of each bundle, the limits' prices, and the total merit.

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
    scale = float(loss.max()) / SPAN or 1.0
    one_each = sparse.coo_array(
        (np.ones(utility.size), (np.tile(index, len(utility)), np.arange(utility.size)))
    )
    units = [float(cap.use.mean()) or 1.0 for cap in problem.caps]
    usage = sparse.vstack(
        [
            sparse.coo_array(
                (
                    np.bincount(bundle, cap.use) / count / unit,
                    (cap.period[member], cap.action * len(count) + index),
                ),
                shape=(len(cap.allowed), utility.size),
            )
            for cap, unit in zip(problem.caps, units, strict=True)
        ]
    )
    periods = [len(cap.allowed) for cap in problem.caps]
    allowed = np.concatenate([cap.allowed for cap in problem.caps]) / np.repeat(units, periods)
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
