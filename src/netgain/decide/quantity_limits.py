"""One limit on the quantities of many rows, such as an oven's loaves a day, shared out by marginal gain.

Each period's shadow price is found by bisection (Lagrangian relaxation), and the rows that are tied at that price
share what is left. That is exact where gain is concave and units cost the same. Several limits apply in turn.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from netgain.arrays import Flags, Floats, Ints, blocks, sum_ahead
from netgain.case.calendar import PERIODS_A_YEAR
from netgain.case.rows import Rows
from netgain.case.schema import Quantity
from netgain.decide.capacity import SLACK, unit_use
from netgain.decide.quantity_search import Gain, Search, round_to_grid
from netgain.errors import InputError

BISECTIONS = 50
# Of the way from the least quantity to the wanted one, tried beside the kinks.
FRACTIONS = np.linspace(0, 1, 9)


@dataclass(frozen=True)
class SharedLimit:
    name: str
    allowed: float  # in each period
    use: Floats  # by one unit in each row
    period: Ints
    quantity: Quantity

    def total(self, amounts: Floats) -> Floats:
        return np.asarray(np.bincount(self.period, self.use * amounts), float)

    def is_exceeded(self, amounts: Floats) -> Flags:
        return self.total(amounts) > self.allowed * SLACK

    def find_least(self, wanted: Floats) -> Floats:
        least = np.minimum(wanted, self.quantity.min or 0.0)
        if self.is_exceeded(least).any():
            raise InputError(f"The quantity's min in every row is more than the limit allows ({self.name}).")
        return least

    def round_down(self, amounts: Floats) -> Floats:
        own = self.quantity
        return round_to_grid(amounts - (own.step or 0) * (0.5 - 1e-9), own.min, own.max, own.step)

    def top_up(self, amounts: Floats, wanted: Floats) -> Floats:
        """As much of `wanted` as still fits in each period, to the earliest rows first."""
        ahead = sum_ahead(self.use * (wanted - amounts), self.period, np.argsort(self.period, kind="stable"))
        room = self.allowed - self.total(amounts)[self.period] - ahead
        more = np.divide(room.clip(0), self.use, out=np.full(len(room), np.inf), where=self.use > 0)
        return np.maximum(self.round_down(np.minimum(amounts + more, wanted)), amounts)


def bind_shared_limits(rows: Rows, *, pro_rata: bool = False) -> Iterator[SharedLimit]:
    """A limit `per` a span of the calendar is renewed with it. Any other is renewed at each timestamp.

    `pro_rata`, a fold that holds part of a week gets that part of its allowance.
    """
    quantity, time = rows.case.quantity, rows.case.columns.time
    for limit in (limit for limits in rows.case.capacity.values() for limit in limits):
        assert quantity
        assert time
        period = rows.periods[limit.per or time]
        if limit.per not in PERIODS_A_YEAR:
            period = period * (rows.periods[time].max() + 1) + rows.periods[time]
        size = f"{limit.count:,.10g}" if limit.budget is None else f"a budget of {limit.budget:,.10g}"
        name, use = f"{quantity.name}: {size} per {limit.per or time}", rows.weighted(unit_use(rows, limit))
        if pro_rata and limit.per in PERIODS_A_YEAR:
            use = use * rows.period_rows[limit.per][period] / np.bincount(period)[period]
        yield SharedLimit(
            name, limit.count or limit.budget or 0.0, use, np.unique(period, return_inverse=True)[1], quantity
        )


def list_broken_limits(rows: Rows, amounts: Floats) -> list[str]:
    return [limit.name for limit in bind_shared_limits(rows) if limit.is_exceeded(amounts).any()]


def scale_down(rows: Rows, wanted: Floats) -> Floats:
    """Within the limits as a person would keep to them: by cutting every row in proportion."""
    for limit in bind_shared_limits(rows, pro_rata=True):
        least = limit.find_least(wanted)
        room, asked = limit.allowed - limit.total(least), limit.total(wanted - least)
        share = np.divide(room, asked, out=np.ones(len(room)), where=asked > room.clip(0))[limit.period]
        amounts = limit.round_down(least + share * (wanted - least))
        wanted = limit.top_up(amounts, np.minimum(wanted, amounts + (limit.quantity.step or 0)))
    return wanted


def share_out(rows: Rows, gain: Gain, values: Floats, wanted: Floats) -> Floats:
    """The quantities of highest expected gain within the limits, given a forecast's `values` and each row's best."""
    for limit in bind_shared_limits(rows, pro_rata=True):
        if limit.is_exceeded(wanted).any():
            wanted = _share_limit(limit, gain, values, wanted, rows.weight)
    return wanted


def _share_limit(limit: SharedLimit, gain: Gain, values: Floats, wanted: Floats, weight: Floats) -> Floats:
    own, least = limit.quantity, limit.find_least(wanted)[:, None]
    searches = [
        (part, Search(gain, part.start, np.asarray(values[part], float), own.min, own.max, own.step))
        for part in blocks(len(values), 128)
    ]

    def expect(amounts: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return weight[:, None] * np.vstack([search.expect(amounts[part]) for part, search in searches])

    below = limit.round_down(values)
    with np.errstate(all="ignore"):
        breaks = Search(gain, 0, values, own.min, own.max, own.step).find_breaks()
    between = limit.round_down(least + FRACTIONS * (wanted[:, None] - least))
    options = _list_distinct(
        np.hstack([between, below, below + (own.step or 0), breaks]), least, wanted[:, None]
    )
    gains, uses, each = expect(options), limit.use[:, None] * options, np.arange(len(wanted))

    def choose(price: Floats) -> Floats:
        return np.asarray(options[each, (gains - price[limit.period, None] * uses).argmax(axis=1)])

    with np.errstate(all="ignore"):  # at the steepest slope, every row takes the least
        slopes = (gains - gains[:, :1]) / (uses - uses[:, :1])
    low, high = _bisect(
        lambda price: limit.is_exceeded(choose(price)),
        limit.period.max() + 1,
        2 * slopes[np.isfinite(slopes)].max(initial=1e-9),
    )
    amounts = choose(high)
    for more in (choose(low), wanted):  # the tied rows first
        raised = limit.top_up(amounts, np.maximum(more, amounts))
        before, after = expect(np.column_stack([amounts, raised])).T
        amounts = np.where(after > before, raised, amounts)
    return np.where(limit.is_exceeded(wanted)[limit.period], amounts, wanted)


def _list_distinct(options: Floats, least: Floats, most: Floats) -> Floats:
    """Each row's options within its bounds, rising, and padded with the last."""
    options = np.sort(np.fmax(np.fmin(options, most), least))
    options[:, 1:][np.diff(options) == 0] = np.inf
    options.sort()
    return np.minimum(options[:, np.isfinite(options).any(axis=0)], most)


def _bisect(is_too_low: Callable[[Floats], Flags], count: int, most: float) -> tuple[Floats, Floats]:
    low, high = np.zeros(count), np.full(count, most)
    for _ in range(BISECTIONS):
        is_low = is_too_low(middle := (low + high) / 2)
        low, high = np.where(is_low, middle, low), np.where(is_low, high, middle)
    return low, high
