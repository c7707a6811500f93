"""The limits of a case on some rows, and whether actions keep to them.

A limit is hard on each batch or period that is large enough to hold it. Elsewhere it is met on average, by
charging each row the limit's shadow price.
"""

from dataclasses import dataclass

import numpy as np

from netgain.arrays import Array, Flags, Floats, Ints, renumber
from netgain.case import payoff
from netgain.case.calendar import PERIODS_A_YEAR
from netgain.case.case import Case
from netgain.case.formula import parse
from netgain.case.labels import label
from netgain.case.rows import Rows
from netgain.case.schema import Capacity
from netgain.decide import runs
from netgain.decide.allocation import Limit
from netgain.errors import Check, InputError

SLACK = 1 + 1e-9  # for rounding
HEAVY_ROWS = 10  # with weights, runs are pooled until an allowance holds this many of the heaviest rows
SEVERAL_RUNS = 1.1  # a period that has more runs than this is not decided in one call


@dataclass(frozen=True, kw_only=True)
class BoundLimit(Limit):
    """A stated limit on some rows. `allowed` is its hard part, and may be infinite where it is priced."""

    is_priced: Flags  # for each period: whether it is met only on average
    average: Floats  # each period's allowance, before any rounding to whole rows

    def pool(self, is_pooled: Flags | bool = True) -> Limit:
        """As a hard limit, in which some periods share the sum of their allowances."""
        if not (pooled := np.broadcast_to(is_pooled, len(self.average))).any():
            return self
        merged = renumber(np.where(pooled, 0, 1 + np.arange(len(pooled))))
        allowed = np.bincount(merged, np.where(pooled, self.average, self.allowed)).astype(float)
        return Limit(self.action, self.use, allowed, None if pooled.all() else merged[self.period], self.name)


def stated_limits(case: Case) -> list[tuple[int, Capacity]]:
    """Each limit on a named action, with that action's index."""
    index, stated = case.action_index, {} if case.quantity else case.capacity
    return [(index[label(name)], limit) for name, limits in stated.items() for limit in limits]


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


def list_volume_figures(case: Case) -> tuple[str, ...]:
    """The workload's figures that can change a decision."""
    if not (case.capacity and case.workload):
        return ()
    return ("rows_per_run", "runs_per_year") if case.capacity_periods else ("rows_per_run",)


def limits(rows: Rows) -> list[Limit]:
    """Each stated limit on these rows, as a hard one. The periods that meet it on average count as one."""
    return [limit.pool(limit.is_priced) for limit in bind_limits(rows)]


def bind_limits(rows: Rows) -> list[BoundLimit]:
    """Each stated limit: on the rows as one batch, or on each run or period of the workload among them."""
    pooled = _count_runs_to_pool(rows)
    return [_bind_limit(rows, action, limit, pooled) for action, limit in stated_limits(rows.case)]


def bind_to_batch(
    case: Case, action: int, limit: Capacity, use: Floats, period: Ints, sizes: Array, *, is_hard: bool
) -> BoundLimit:
    """A limit on one batch, whose periods have rows of total weight `sizes`. `is_hard` has none of them priced."""
    average = np.full(len(sizes), limit.count or limit.budget or 0.0) + (limit.share or 0.0) * sizes
    is_priced = _find_priced(case, limit, sizes) & (not is_hard)
    allowed = np.where(is_priced & (limit.share is not None), np.inf, average)
    name = describe(case, action, limit)
    return BoundLimit(action, use, allowed, period, name, is_priced=is_priced, average=average)


def _find_priced(case: Case, limit: Capacity, sizes: Array) -> Flags:
    """Which periods of a batch are too small for one row of a share, or are just one of a period's several runs."""
    if limit.share:
        return np.asarray(limit.share * sizes * SLACK < 1)
    if (limit.count or limit.budget) and case.workload and (many := _count_runs_in_period(case, limit)) > 1:
        return np.asarray(
            sizes < case.workload.rows_per_run.value * (1 + many) / 2
        )  # nearer one run than all
    return np.zeros(len(sizes), bool)


def _count_runs_in_period(case: Case, limit: Capacity) -> float:
    """Of a limit's calendar period, or 1 if that is decided in one call."""
    if case.workload is None or limit.per not in PERIODS_A_YEAR:
        return 1
    many = case.workload.runs_per_year.value / PERIODS_A_YEAR[limit.per]
    return many if many > SEVERAL_RUNS else 1


def bind_as_stated(rows: Rows, action: int, limit: Capacity, *, is_hard: bool = False) -> BoundLimit:
    period, sizes, _ = runs.list_own_periods(rows, limit.per)
    use = rows.weighted(unit_use(rows, limit))
    return bind_to_batch(rows.case, action, limit, use, period, sizes, is_hard=is_hard)


def _bind_limit(rows: Rows, action: int, limit: Capacity, pooled: int) -> BoundLimit:
    case, per = rows.case, limit.per
    if case.workload is None or rows.scope == "batch" or not rows.total_weight:
        return bind_as_stated(rows, action, limit)
    if limit.share is not None and _count_runs_in_period(case, limit) > 1:
        per = None  # each of a period's runs keeps to the share
    if per is None or per not in rows.periods_a_year:
        _refuse_unknown_runs(rows, action, limit)
        period, sizes, lengths = runs.cut_into_runs(rows, per, pooled)
    elif runs.keeps_own_periods(rows, per) and pooled == 1:
        period, sizes, lengths = runs.list_own_periods(rows, per)
    else:
        period, sizes, lengths = runs.cut_into_periods(rows, per, pooled)
    run = case.workload.rows_per_run.value
    is_priced = _find_priced(
        case, limit, np.minimum(sizes / lengths, run) if per else np.full(len(sizes), run)
    )
    is_priced |= run <= 1  # a lone row is charged every price
    average: Array
    allowed: Array
    if limit.share is not None:
        average = limit.share * sizes
        allowed = average if per else np.floor(limit.share * run * SLACK) / run * sizes
    elif limit.count is not None:
        average = limit.count * lengths
        # Rounding the running total leaves no bias, as rounding each part down would.
        allowed = np.diff(np.round(np.cumsum(np.floor(limit.count * SLACK) * lengths)), prepend=0)
    else:
        average = allowed = (limit.budget or 0.0) * lengths
    use, allowed = rows.weighted(unit_use(rows, limit)), np.where(is_priced, np.inf, allowed)
    name = describe(case, action, limit)
    return BoundLimit(action, use, allowed, period, name, is_priced=is_priced, average=average)


def _count_runs_to_pool(rows: Rows) -> int:
    """A heavy row stands for rows of many runs. Barring it from a small allowance would flatter the model."""
    workload = rows.case.workload
    if workload is None or rows.scope != "workload" or not rows.total_weight or (rows.weight == 1).all():
        return 1
    pooled, run = 1.0, workload.rows_per_run.value
    for _, limit in stated_limits(rows.case):
        volume = run
        if limit.per and limit.per in rows.periods_a_year:
            volume = rows.total_weight / runs.count_workload_periods(rows, limit.per)
        if allowed := limit.count or limit.budget or (limit.share or 0.0) * volume:
            pooled = max(pooled, HEAVY_ROWS * rows.weight.max() * unit_use(rows, limit).mean() / allowed)
    return int(np.ceil(pooled))


def _refuse_unknown_runs(rows: Rows, action: int, limit: Capacity) -> None:
    """A run may have rows of every branch, but of only one shift, and each value has an allowance of its own."""
    case = rows.case
    if rows.scope != "workload" or not (case.workload and limit.per and (limit.count or limit.budget)):
        return
    run, cause = (
        case.workload.rows_per_run.value,
        f"The limit {describe(case, action, limit)} is renewed for each run",
    )
    if run <= 1:
        remedy = "State it per hour, day or another period of `time`."
        case.refuse_unless_accepted(Check("unknown-runs", f"{cause}, which is a single row.", remedy))
    elif (
        not case.columns.time
        and run < rows.total_weight / (1 + runs.SAME_VOLUME)
        and np.ptp(rows.periods[limit.per])
    ):
        cause += ", and the table doesn't say which rows came in one run."
        case.refuse_unless_accepted(Check("unknown-runs", cause, "Add `time` to [columns]."))


def exceeds(limit: Limit, taken: Array | bool) -> bool:
    """Whether giving the limit's action to the `taken` rows would break it."""
    period = np.zeros(len(limit.use), int) if limit.period is None else limit.period
    return bool((np.bincount(period, limit.use * taken, len(limit.allowed)) > limit.allowed * SLACK).any())


def find_broken_limits(rows: Rows, actions: Array) -> list[str]:
    """The names of the limits that these actions break.

    Runs that were cut here are not those that the actions were chosen for, so only their average counts. Nor is it
    held against actions that keep to the limit in the table itself, unless one is taken however many rows come.
    """
    broken = []
    for action, limit in stated_limits(rows.case):
        stated, taken = bind_as_stated(rows, action, limit), actions == action
        is_broken = exceeds(stated.pool(stated.is_priced), taken)
        if not runs.keeps_own_periods(rows, limit.per):
            is_broken = (is_broken or taken.all()) and exceeds(
                _bind_limit(rows, action, limit, 1).pool(), taken
            )
        if is_broken:
            broken.append(stated.name)
    return broken
