"""The actions that respect a capacity: by allocation where a limit is hard, and by its price elsewhere."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from netgain.arrays import Array, Floats, Ints
from netgain.case.rows import Rows
from netgain.decide.allocation import Limit, allocate
from netgain.decide.argmax import best_action
from netgain.decide.capacity import (
    SLACK,
    BoundLimit,
    bind_as_stated,
    bind_limits,
    limits,
    stated_limits,
    unit_use,
)
from netgain.errors import InputError

# Weights count as set by outcome if the outcomes' mean weights are this far apart, in this many rows.
UNEQUAL_WEIGHTS, FEWEST_ROWS = 1.25, 100
TIE_BREAK = 1e-4  # of the usual spread of a row's utilities


def allocate_actions(
    rows: Rows, utility: Floats, prefer: Ints | int, *, knows_outcomes: bool = False
) -> Array:
    """The actions of highest total `utility` (rows by actions) within the limits. Ties go to `prefer`."""
    if not rows.case.capacity:
        return best_action(utility, prefer)
    utility, hard = rows.weighted(utility), limits(rows)
    return allocate(
        utility if knows_outcomes else _hide_weights(rows, utility, hard, prefer), hard, prefer
    ).actions


def choose_actions(rows: Rows, utility: Floats, prefer: Ints | int) -> Array:
    """The actions that a policy would take, if its prices were set on these rows."""
    if not rows.case.capacity:
        return best_action(utility, prefer)
    bound, utility = bind_limits(rows), rows.weighted(utility)
    is_priced = any(limit.is_priced.any() for limit in bound)
    prices = _find_prices(utility, [limit.pool() for limit in bound], prefer) if is_priced else ()
    return allocate(
        _hide_weights(rows, _charge(utility, bound, prices), bound, prefer), bound, prefer
    ).actions


def _hide_weights(rows: Rows, utility: Floats, hard: Sequence[Limit], prefer: Ints | int) -> Floats:
    """Weighted utilities from which an allocation can't learn the outcomes, where the weights were set by them.

    The best allocation fills its last room with light rows, which in a sampled table are those of the rare outcome.
    Charged the shadow prices, with ties broken at random, rows are taken by rank until one doesn't fit.
    """
    if rows.weights is None or len(rows.outcome) < FEWEST_ROWS or not rows.case.outcome_names:
        return utility
    counts = np.bincount(rows.outcome)
    means = np.bincount(rows.outcome, rows.weights)[counts > 0] / counts[counts > 0]
    if means.max() <= UNEQUAL_WEIGHTS * means.min():
        return utility
    spread = np.ptp(utility, axis=1).sum() / rows.total_weight
    noise = np.random.default_rng(0).random(utility.shape) * np.isin(
        range(utility.shape[1]), [x.action for x in hard]
    )
    utility = utility - TIE_BREAK * spread * rows.weighted(noise)
    for limit, price in zip(hard, allocate(utility, hard, prefer).prices, strict=True):
        utility[:, limit.action] -= SLACK * limit.use * price[0 if limit.period is None else limit.period]
    return np.asarray(utility)


def choose_with_stored_prices(
    rows: Rows, utility: Floats, prefer: Ints | int, prices: Sequence[float], one_at_a_time: bool | None
) -> Ints:
    """A policy's actions. `one_at_a_time` has every limit priced, or none; by default, those that need it."""
    stated = stated_limits(rows.case)
    if one_at_a_time or (one_at_a_time is None and rows.size == 1):
        if not prices:
            raise _stale_prices()
        charged = utility.copy()
        for (action, limit), price in zip(stated, prices, strict=True):
            charged[:, action] -= price * SLACK * unit_use(rows, limit)
        return best_action(charged, prefer)
    bound = bind_limits(rows)
    if not (one_at_a_time is None and can_price(bound, prices)):
        bound = [bind_as_stated(rows, action, limit, is_hard=True) for action, limit in stated]
    return allocate_at_prices(rows.weighted(utility), bound, prefer, prices)


def can_price(bound: Sequence[BoundLimit], prices: Sequence[float]) -> bool:
    """Whether there are the prices that these limits need. Without, a small part of a limit can be left hard."""
    if prices or not any(limit.is_priced.any() for limit in bound):
        return True
    if any(limit.average @ limit.is_priced > limit.average.sum() / 2 for limit in bound):
        raise _stale_prices()
    return False


def allocate_at_prices(
    utility: Floats, bound: Sequence[BoundLimit], prefer: Ints | int, prices: Sequence[float]
) -> Ints:
    """`allocate`, with the rows of priced periods charged for what they use. `utility` is weighted."""
    return allocate(_charge(utility, bound, prices), bound, prefer).actions


def _charge(utility: Floats, bound: Sequence[BoundLimit], prices: Sequence[float]) -> Floats:
    charged = utility.copy()
    for limit, price in zip(bound, prices, strict=False):
        # The price is the utility of the best row left out, so a row that only equals it stays out too.
        charged[:, limit.action] -= price * SLACK * limit.use * limit.is_priced[limit.period]
    return charged


def shadow_prices(rows: Rows, utility: Floats, prefer: Ints | int, batch_share: float) -> tuple[float, ...]:
    """For each limit, the price at which a run or period just uses it up, on average.

    Without a workload, a run is the table of which `rows` are this share.
    """
    pooled = [limit.pool() for limit in bind_limits(rows)]
    for number, (_, written) in enumerate(stated_limits(rows.case)):
        if not (rows.case.workload or written.per or written.share is not None):
            pooled[number] = replace(pooled[number], allowed=pooled[number].allowed * batch_share)
    return _find_prices(rows.weighted(utility), pooled, prefer)


def _find_prices(utility: Floats, pooled: Sequence[Limit], prefer: Ints | int) -> tuple[float, ...]:
    return tuple(float(price[0]) for price in allocate(utility, pooled, prefer).prices)


def _stale_prices() -> InputError:
    return InputError(
        "The prices that ration a capacity among lone rows and small batches hold only for the figures that the "
        "policy was fitted with. Decide the rows together (--together), or fit again with the new figures."
    )
