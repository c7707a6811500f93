"""The quantity of highest expected gain, for any formula.

A small grid is tried in full. Otherwise the search starts from the forecast's own values, where formulas
have their kinks, and fixed multiples of them. Branch and bound then splits each gap that may hold
better. A gap's upper bound comes from the slopes on both sides of it, which is a true bound wherever gain
is concave between jumps, as it is under fixed charges and discount tiers. The quantities that the formula
tests for are tried too, since a price that holds at just one of them shows in no slope.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from netgain.arrays import Floats, blocks, decimals
from netgain.decide.predictive_distribution import average
from netgain.errors import InputError, in_rows

# For a slice of r rows: quantities (r, A, 1) and outcomes (r, 1, Q) to gains that broadcast to (r, A, Q).
Gain = Callable[[slice, Floats, Floats], Floats]

COMPARISONS = (np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal)
SMALL_GRID = 200
KINKS = 100  # the most forecast values to start from
BEAM = 8  # the most gaps that a row splits at once
FAR = 1e6  # in multiples of the forecast; gain that is highest out there rises without end
MULTIPLES = np.r_[np.linspace(0, 2, 21), 2.5, 3, 4, 6, 8, 12, 20, 40, 100, 1e3, FAR / 2, FAR]
TOLERANCE = 1e-13  # gains this close, relatively, are tied
TIE_BREAK = 1e-10  # a preference for less that outgrows the rounding noise of large quantities


def round_to_grid(quantity: Floats, low: float | None, high: float | None, step: float | None) -> Floats:
    """The nearest allowed quantity. Steps count from `low`, or from 0 without it."""
    quantity = np.asarray(quantity, float)
    if step is None:
        return _clip(quantity, low, high) + 0.0  # never -0.0
    origin = low or 0.0
    last = None if high is None else np.floor(np.round((high - origin) / step, 9))
    steps = _clip(np.rint((quantity - origin) / step), None if low is None else 0, last)
    # Three steps of 0.1 must be 0.3, or a formula's `order <= 0.3` would miss it.
    return np.asarray(np.round(origin + steps * step, max(decimals(origin), decimals(step))))


def best_quantity(
    gain: Gain, values: Floats, low: float | None, high: float | None, step: float | None
) -> tuple[Floats, Floats]:
    """Each row's best quantity and its expected gain, given a forecast's `values` in rising order."""
    quantity, expected = np.empty((2, len(values)))
    with np.errstate(all="ignore"):
        for rows in blocks(len(values), 128):
            search = Search(gain, rows.start, np.asarray(values[rows], float), low, high, step)
            quantity[rows], expected[rows] = search.run()

    if len(rows_at_fault := np.flatnonzero(np.isneginf(expected))):
        raise InputError(
            f"The gain formula has no value at any allowed quantity in {in_rows(rows_at_fault.tolist())}. "
            "Look for a division by zero, or the log of a number that can be zero or less."
        )
    for sign, bound, key, trend in (
        (1, high, "max", "rising as the quantity grows"),
        (-1, low, "min", "up as the quantity falls"),
    ):
        endless = np.flatnonzero(sign * quantity > _find_scale(values, low, high, step)[:, 0] * FAR / 2)
        if bound is None and len(endless):
            raise InputError(
                f"Gain keeps {trend} without end in {in_rows(endless.tolist())}, so no quantity is best. "
                f"Add `{key}` to [quantity], or check the formula."
            )
    return quantity, expected


def _find_scale(values: Floats, low: float | None, high: float | None, step: float | None) -> Floats:
    """Each row's natural size of quantity, as a column."""
    least = max(low or 0, -(high or 0), step or 0)
    scale = np.maximum(np.abs(values[:, [0, -1]]).max(axis=1, keepdims=True), least)
    return np.where(scale > 0, scale, 1.0)


class _Probe(np.ndarray[Any, Any]):
    """Stands in for the quantities 0 and 1. Each comparison notes where the line through its two results is zero."""

    roots: list[Floats]

    def __array_ufunc__(self, ufunc: np.ufunc, method: Any, *inputs: Any, **options: Any) -> Any:
        plain = [np.asarray(each) for each in inputs]
        result = getattr(ufunc, method)(*plain, **options)
        if ufunc in COMPARISONS:
            at_zero, at_one = (plain[0] - plain[1])[:, :, 0].T
            self.roots.append(at_zero / (at_zero - at_one))
        elif result.ndim == 3 and result.dtype.kind == "f":
            result = result.view(_Probe)
            result.roots = self.roots
        return result


@dataclass(frozen=True)
class Search:
    """The search for one block of rows. Where a row has fewer quantities to try than others, it has NaN."""

    gain: Gain
    first_row: int
    values: Floats
    low: float | None
    high: float | None
    step: float | None

    def run(self) -> tuple[Floats, Floats]:
        scale = _find_scale(self.values, self.low, self.high, self.step)
        # With no step, a power of two stands in for it, so that a jump at a round quantity is hit exactly.
        finest = self.step or 2 ** (np.ceil(np.log2(scale)) - 26)[:, None]

        def utility(quantity: Floats, expected: Floats) -> Floats:
            tilted = expected - TIE_BREAK * np.abs(expected) * quantity / scale
            return np.where(np.isfinite(tilted), tilted, -np.inf)

        tried = self._starts(scale)
        expected = self.expect(tried)
        best, gain = _select_best(tried, expected, utility(tried, expected))
        if (breaks := self.find_breaks()).size:
            both, gains = np.hstack([best, breaks]), np.hstack([gain, self.expect(breaks)])
            best, gain = _select_best(both, gains, utility(both, gains))
        # Lines of rising quantities: rows by lines by points. The outermost points only lend their slopes.
        points, utilities = (
            np.pad(part[:, None], ((0, 0), (0, 0), (1, 2)), constant_values=np.nan)
            for part in (tried, utility(tried, expected))
        )
        while True:
            points, utilities = _select_intervals(points, utilities, best, utility(best, gain), finest)
            if not points.size:
                return best[:, 0], gain[:, 0]
            left, right = points[..., 1:2], points[..., 2:3]
            inner = left + (right - left) * np.array([0.25, 0.5, 0.75])
            inner = self._allowed(inner if self.step else np.rint(inner / finest) * finest)
            tried = inner.reshape(len(inner), -1)
            expected = self.expect(tried)
            points = np.insert(points, [2, 2, 2], inner, axis=2)
            utilities = np.insert(utilities, [2, 2, 2], utility(tried, expected).reshape(inner.shape), axis=2)
            tried, expected = np.hstack([best, tried]), np.hstack([gain, expected])
            best, gain = _select_best(tried, expected, utility(tried, expected))

    def find_breaks(self) -> Floats:
        """For each row, the allowed quantities at and beside those where one of the formula's tests turns."""
        count, probe = len(self.values), np.array([0.0, 1.0])[None, :, None].view(_Probe)
        probe.roots = []
        self.gain(slice(self.first_row, self.first_row + count), probe, np.full((count, 1, 1), np.nan))
        roots = [np.broadcast_to(root, count) for root in probe.roots if len(root) in (1, count)]
        found = np.reshape([root for root in roots if np.isfinite(root).any()], (-1, count)).T
        return self._allowed(np.hstack([found + side * (self.step or 0) for side in (-1, 0, 1)]))

    def _allowed(self, quantity: Floats) -> Floats:
        return round_to_grid(quantity, self.low, self.high, self.step)

    def _starts(self, scale: Floats) -> Floats:
        """Each row's first quantities to try, distinct and in rising order."""
        low, high, step = self.low, self.high, self.step
        rows, count = self.values.shape
        if low is not None and high is not None and step and high - low <= SMALL_GRID * step:
            return np.tile(np.unique(self._allowed(low + step * np.arange(SMALL_GRID + 1))), (rows, 1))
        kinks = self.values[:, np.linspace(0, count - 1, min(count, KINKS)).round().astype(int)]
        starts = [scale * MULTIPLES, -scale * MULTIPLES, kinks]
        starts += [np.full((rows, 1), bound) for bound in (low, high) if bound is not None]
        if step:
            starts += [kinks - 0.499 * step, kinks + 0.499 * step]  # the steps on both sides of each
        quantity = np.sort(self._allowed(np.hstack(starts)))
        quantity[:, 1:][np.diff(quantity) == 0] = np.nan
        quantity.sort()
        return quantity[:, ~np.isnan(quantity).all(axis=0)]

    def expect(self, quantity: Floats) -> Floats:
        """Mean gain over the forecast's values; minus infinity where the formula fails for any of them."""
        expected = np.empty(quantity.shape)
        count = self.values.shape[1]
        for part in blocks(len(quantity), quantity.shape[1] * count):
            some = quantity[part]
            rows = slice(self.first_row + part.start, self.first_row + part.start + len(some))
            gains = self.gain(rows, some[:, :, None], self.values[part, None, :])
            expected[part] = average(np.broadcast_to(gains, (*some.shape, count)))
        return np.where(np.isfinite(expected + quantity), expected, -np.inf)


def _select_best(quantity: Floats, expected: Floats, utility: Floats) -> tuple[Floats, Floats]:
    """The smallest quantity of highest utility and its expected gain, as columns."""
    most = utility.max(axis=1, keepdims=True)
    top = (utility >= most - TOLERANCE * np.abs(most)) & ~np.isnan(quantity)
    choice = np.where(top, quantity, np.inf).argmin(axis=1, keepdims=True)
    return np.take_along_axis(quantity, choice, 1), np.take_along_axis(expected, choice, 1)


def _select_intervals(
    points: Floats, utilities: Floats, best: Floats, top: Floats, finest: Floats | float
) -> tuple[Floats, Floats]:
    """The gaps that may beat `top`, each as four points and their utilities: its ends and their neighbours."""
    width = np.diff(points)
    slope = np.diff(utilities) / width
    gap, left, right = width[..., 1:-1], utilities[..., 1:-2], utilities[..., 2:-1]
    ends = np.fmax(left, right)
    upper_bound = np.fmax(ends, np.fmax(left + slope[..., :-2] * gap, right - slope[..., 2:] * gap))
    top, best = top[:, None], best[:, None]
    may_win = (upper_bound > top) | ((upper_bound == top) & (points[..., 1:-2] < best))
    is_open = (gap > 1.5 * finest) & may_win
    # Gaps queue by what their ends earn: wide ones far away have loose bounds, and would crowd out the peak.
    rank = np.where(is_open, -ends, np.inf).reshape(len(points), -1)

    beam = min(BEAM, int((rank < np.inf).sum(axis=1).max()))
    chosen = np.argsort(rank, kind="stable")[:, :beam]
    row = np.arange(len(points))[:, None]
    line, start = np.divmod(chosen, gap.shape[2])
    points = sliding_window_view(points, 4, axis=2)[row, line, start]
    utilities = sliding_window_view(utilities, 4, axis=2)[row, line, start]
    points[rank[row, chosen] == np.inf] = np.nan
    return points, utilities


def _clip(values: Floats, low: float | None, high: float | None) -> Floats:
    return values if low is None and high is None else np.clip(values, low, high)  # NumPy 2.0 wants a bound
