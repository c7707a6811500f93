"""The linear and integer programs that HiGHS solves. SciPy loads only when one is needed."""

from typing import Any

import numpy as np

from netgain.arrays import Flags, Floats, Ints
from netgain.decide.allocation.problem import UNPLACED, Problem

NODES = 2_000  # effort is bounded by a count, never by the clock, so that results repeat
SPAN = 1e6  # merits are scaled to this, far above HiGHS's absolute tolerances
INFEASIBLE = 2  # SciPy's status


def relaxed(problem: Problem, bundle: Ints) -> tuple[Floats | None, list[Floats], float]:
    """Each action's best share of each bundle of rows, the limits' prices, and the total merit.

    If no shares meet the limits there are none, and the prices are those of the least overflow.
    """
    from scipy import sparse
    from scipy.optimize import linprog

    count = np.bincount(bundle)
    member = np.empty(len(count), np.intp)
    member[bundle] = np.arange(len(bundle))
    merit = np.array([np.bincount(bundle, values) for values in problem.merit]) / count
    use = [np.bincount(bundle, cap.use) / count for cap in problem.caps]
    usage, one_each, units = _matrices(problem, member, use)
    loss, scale = _losses(merit)
    allowed = np.concatenate([cap.allowed for cap in problem.caps]) / units
    result = linprog(loss, usage, allowed, one_each, count, method="highs-ds")
    shares = result.x.reshape(merit.shape) / count if result.success else None
    if shares is None:
        usage = sparse.hstack([usage, -sparse.eye_array(len(allowed))])
        one_each.resize(len(count), usage.shape[1])
        overflow = np.concatenate([np.zeros(merit.size), np.ones(len(allowed))])
        result = linprog(overflow, usage, allowed, one_each, count, method="highs-ds")
    duals = np.maximum(-result.ineqlin.marginals, 0.0) * scale / units
    prices = np.split(duals, np.cumsum([len(cap.allowed) for cap in problem.caps])[:-1])
    return shares, prices, -np.inf if shares is None else float((shares * merit * count).sum())


def whole(problem: Problem, actions: Ints, rows: Ints, open_to: Flags) -> tuple[Ints | None, float]:
    """The best actions for `rows` among those `open_to` them (actions by rows), the others staying put.

    Also a bound on the total merit of `rows`: minus infinity if they can't fit, infinity if none is proven.
    """
    from scipy.optimize import milp

    actions = actions.copy()
    actions[rows] = UNPLACED
    merit = problem.merit[:, rows]
    usage, one_each, units = _matrices(problem, rows, [cap.use[rows] for cap in problem.caps])
    room = np.concatenate([cap.room(actions) for cap in problem.caps]) / units
    room[usage.sum(axis=1) == 0] = np.inf  # other periods are not these rows' concern
    loss, scale = _losses(np.where(open_to, merit, merit.max(axis=0)))
    # HiGHS may overstep a limit by its tolerance. If it does, it is asked again with that much less room.
    bound = None
    for caution in (0.0, 1e-5):
        result = milp(
            loss,
            integrality=1,
            bounds=(0, open_to.ravel()),
            constraints=[(usage, -np.inf, np.where(room > caution, room - caution, room)), (one_each, 1, 1)],
            options={"node_limit": NODES, "mip_rel_gap": 0.0, "presolve": False},
        )
        if result.x is None:
            return None, -np.inf if result.status == INFEASIBLE else np.inf
        picks = result.x.reshape(merit.shape).argmax(axis=0)
        if bound is None:
            unproven = 0.0 if result.success else (result.fun - result.mip_dual_bound) * scale
            bound = float(merit[picks, np.arange(len(rows))].sum() + unproven)
        actions[rows] = picks
        if all((cap.room(actions)[cap.period[rows]] >= 0).all() for cap in problem.caps):
            return actions, bound
    return None, np.inf


def _losses(merit: Floats) -> tuple[Floats, float]:
    loss = (merit.max(axis=0) - merit).ravel()
    scale = float(loss.max()) / SPAN or 1.0
    return loss / scale, scale


def _matrices(problem: Problem, rows: Ints, uses: list[Floats]) -> tuple[Any, Any, Floats]:
    """Over a variable for each action and row: the use of each allowance, each row's sum, and the units."""
    from scipy import sparse

    index, size = np.arange(len(rows)), len(rows) * len(problem.merit)
    usage, units = [], []
    for cap, use in zip(problem.caps, uses, strict=True):
        unit = float(use.mean()) or 1.0
        where = (cap.period[rows], cap.action * len(rows) + index)
        usage.append(sparse.csr_array((use / unit, where), shape=(len(cap.allowed), size)))
        units.append(np.full(len(cap.allowed), unit))
    one_each = sparse.csr_array((np.ones(size), (np.tile(index, len(problem.merit)), np.arange(size))))
    return sparse.vstack(usage), one_each, np.concatenate(units)
