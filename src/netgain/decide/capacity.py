"""The limits of a case on a batch of rows, and the actions that respect them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from netgain.arrays import Array, Floats, Ints
from netgain.case import payoff
from netgain.case.case import Case
from netgain.case.formula import parse
from netgain.case.labels import label
from netgain.case.rows import Rows
from netgain.case.schema import Capacity
from netgain.decide.allocation import Limit, allocate
from netgain.decide.argmax import best_action
from netgain.errors import InputError


def stated_limits(case: Case) -> list[tuple[int, Capacity]]:
    """Each limit, with the index of its action."""
    index = case.action_index
    return [(index[label(name)], limit) for name, limits in case.capacity.items() for limit in limits]


def describe(case: Case, action: int, limit: Capacity) -> str:
    if limit.share is not None:
        size = f"{100 * limit.share:.6g}% of rows"
    else:
        size = f"{limit.count:,.10g} rows" if limit.budget is None else f"a budget of {limit.budget:,.10g}"
    return f"{case.actions[action]}: {size}" + (f" per {limit.per}" if limit.per else "")


def resize_limit(case: Case, number: int, multiple: float) -> Case:
    """The case with one of its `stated_limits` multiplied."""
    keys = case.to_dict()
    limit = [limit for limits in keys["capacity"].values() for limit in limits][number]
    size = next(key for key in ("share", "count", "budget") if key in limit)
    limit[size] = min(limit[size] * multiple, 1 if size == "share" else np.inf)
    return Case(**keys)


def unit_use(rows: Rows, limit: Capacity) -> Floats:
    """What a row of weight 1 takes of the limit."""
    if limit.cost is None:
        return np.ones(rows.size)
    cost = payoff.evaluate_formula(parse(limit.cost), rows)
    if (cost < 0).any():
        where = rows.describe(cost < 0)
        raise InputError(f"The cost {limit.cost!r} is negative in {where}. Use max(..., 0).")
    return cost


def limits(rows: Rows) -> list[Limit]:
    """Each stated limit, on these rows."""
    found = []
    for action, limit in stated_limits(rows.case):
        period = np.unique(rows.periods[limit.per], return_inverse=True)[1] if limit.per else None
        sizes = np.array([rows.total_weight]) if period is None else np.bincount(period, rows.weight)
        use = rows.weighted(unit_use(rows, limit))
        found.append(make_limit(rows.case, action, limit, use, period, sizes))
    return found


def make_limit(
    case: Case, action: int, limit: Capacity, use: Floats, period: Ints | None, sizes: Array
) -> Limit:
    """A stated limit in the form that `allocate` takes. `sizes` is the total weight of each period's rows."""
    allowed = np.full(len(sizes), limit.count or limit.budget or 0.0) + (limit.share or 0.0) * sizes
    return Limit(action, use, allowed, period, describe(case, action, limit))


def exceeds(limit: Limit, taken: Array | bool) -> bool:
    """Whether giving the limit's action to the `taken` rows would break it."""
    period = np.zeros(len(limit.use), int) if limit.period is None else limit.period
    return bool((np.bincount(period, limit.use * taken) > limit.allowed * (1 + 1e-9)).any())


def choose_actions(rows: Rows, utility: Floats, prefer: Ints | int) -> Array:
    """The actions of highest total `utility` (rows by actions) within the limits. Ties go to `prefer`."""
    if not rows.case.capacity:
        return best_action(utility, prefer)
    return allocate(rows.weighted(utility), limits(rows), prefer).actions


def shadow_prices(rows: Rows, utility: Floats, prefer: Ints | int, batch_share: float) -> tuple[float, ...]:
    """For each limit, the price at which `rows` would just use it up, taking all periods together."""
    pooled = [
        replace(limit, period=None, allowed=limit.allowed.sum(keepdims=True) * scale)
        for limit, (_, written) in zip(limits(rows), stated_limits(rows.case), strict=True)
        for scale in [1.0 if written.per or written.share is not None else batch_share]
    ]
    return tuple(float(price[0]) for price in allocate(rows.weighted(utility), pooled, prefer).prices)


def choose_at_prices(rows: Rows, utility: Floats, prefer: Ints | int, unit_prices: Sequence[float]) -> Ints:
    """Each row's action on its own, when every scarce action is charged its price."""
    charged = utility.copy()
    for (action, limit), price in zip(stated_limits(rows.case), unit_prices, strict=True):
        # The price is the utility of the best row left out, so a row that only equals it stays out too.
        charged[:, action] -= price * (1 + 1e-9) * unit_use(rows, limit)
    return best_action(charged, prefer)
