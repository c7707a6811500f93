"""From the monitor's sums to each period's figures, the causes of its gap, and a sequential test for the alarm."""

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np
import polars as pl

from netgain.arrays import Floats, Ints
from netgain.case.case import Case
from netgain.evaluation.confidence_intervals import UpliftEstimates
from netgain.evaluation.promise import Promise
from netgain.monitoring.reference import Reference, ReferenceRatio, lower_margin
from netgain.monitoring.statistics import Statistics
from netgain.summary.schema import PeriodFigures, Sign

FALSE_ALARMS = 0.02  # from the monitored rows' luck, over all periods; each reference ratio's luck adds 1%
RECOVERY = 3.0  # standard errors by which later periods must beat a bad run, for that to be over
FEWEST_BUCKETS = 20  # fewer can't show their own spread
# The share of each reference ratio that may go before it counts. A model that is trained once more varies a
# little, and ranking also depends on who turns up.
SLACK: dict[Sign, float] = {"money": 0.1, "forecast": 0.1, "ranking": 0.5}


@dataclass(frozen=True)
class Alarm:
    periods: Ints  # those that together fell short
    signs: list[Sign]  # the reference ratios that they missed


@dataclass(frozen=True)
class PeriodSums:
    sums: Statistics  # each shaped periods by buckets
    promise: Promise
    reference: Reference
    has_history: bool

    @classmethod
    def from_table(
        cls, table: pl.DataFrame, promise: Promise, reference: Reference, case: Case
    ) -> "PeriodSums":
        """From a line for each period and bucket. Periods are numbered from 0, in order of time."""
        period, bucket = table["period"].to_numpy(), table["bucket"].to_numpy()
        shape = (period.max() + 1, bucket.max() + 1)
        place = np.ravel_multi_index((period, bucket), shape)
        sums = (np.bincount(place, table[name], math.prod(shape)) for name in Statistics._fields)
        return cls(
            Statistics(*(each.reshape(shape) for each in sums)),
            promise,
            reference,
            bool(case.history or case.converts),
        )

    def pool(self, periods: Ints) -> Statistics:
        """The sums of these periods by bucket, leaving out the empty buckets."""
        used = self.sums.weight[periods].sum(axis=0) > 0
        return Statistics(*(values[periods].sum(axis=0)[used] for values in self.sums))

    def describe(self, periods: Ints, planned: float) -> PeriodFigures:
        """The figures of some periods together, which were planned to have rows of this total weight.

        The effects add up to `uplift + pending_uplift - promised_uplift`.
        """
        sums, promise = self.pool(periods), self.promise
        total = Statistics(*(float(values[periods].sum()) for values in self.sums))
        uplift, model = total.gain - total.baseline_gain, self.model_effect(sums)
        has_outcomes = total.pending_count < total.row_count
        low, high = _bound_uplift(sums, self.reference) if has_outcomes else (None, None)
        gap = uplift + total.pending_uplift - total.weight * promise.uplift
        rest = gap - total.action_effect - total.exploration_effect  # for the model and the amounts
        if self.has_history and self.reference.reference_headroom:
            # Such a policy may be barred from part of its headroom, which is then no measure of the model.
            due = total.reference_headroom / self.reference.reference_headroom
            model = rest - promise.uplift * (due - total.weight)
        figures: PeriodFigures = {
            "rows": round(total.row_count),
            "pending_rows": round(total.pending_count),
            "planned_rows": planned,
            "promised_gain": planned * (promise.baseline_gain + promise.uplift),
            "promised_uplift": planned * promise.uplift,
            "promised_uplift_low": planned * promise.uplift_low,
            "promised_uplift_high": planned * promise.uplift_high,
            "due_uplift": total.settled_weight * promise.uplift,
            "expected_gain": total.expected_gain,
            "expected_uplift": total.expected_uplift,
            "pending_gain": total.pending_gain,
            "pending_uplift": total.pending_uplift,
            "gain": total.gain if has_outcomes else None,
            "baseline_gain": total.baseline_gain if has_outcomes else None,
            "uplift": uplift if has_outcomes else None,
            "uplift_low": low,
            "uplift_high": high,
            "volume_effect": (total.weight - planned) * promise.uplift,
            "amount_effect": rest - model,
            "model_effect": model,
        }
        if self.has_history:
            figures["action_effect"], figures["exploration_effect"] = (
                total.action_effect,
                total.exploration_effect,
            )
            figures["unmeasured_rows"] = round(total.unmeasured_count)
        return figures

    def model_effect(self, sums: Statistics) -> float:
        """The calibration loss plus the resolution loss, as a change in uplift.

        The first is unexpected uplift beyond the reference's. The second is the promised uplift, times the
        change in headroom that the amounts alone don't explain.
        """
        then, headroom = self.reference, sums.headroom.sum()
        calibration = sums.unexpected_uplift.sum() - then.money.ratio * headroom
        if not then.headroom:  # the model never saw a reason to depart from the baseline
            return float(calibration)
        due = sums.weight.sum()
        if then.reference_headroom:
            due = sums.reference_headroom.sum() / then.reference_headroom
        return float(calibration + self.promise.uplift * (headroom / then.headroom - due))

    def loss(self, sums: Statistics) -> float:
        """The model's part of the gap; or, where no uplift can be seen, how far gains fell short of forecasts."""
        if is_uplift_unmeasured(sums):
            return float((sums.expected_gain - sums.pending_gain + sums.action_effect - sums.gain).sum())
        return -self.model_effect(sums)

    @cached_property
    def settled_periods(self) -> Ints:
        """Those whose outcomes are in. The first to arrive may be the good ones, so the rest can't be judged.

        Some outcomes never come. So the open periods are the last ones, as far back as more are pending than
        the least share of any earlier period explains.
        """
        pending, rows = self.sums.pending_count.sum(axis=1), self.sums.row_count.sum(axis=1)
        usual = rows * np.r_[0, np.minimum.accumulate(pending / rows)[:-1]]
        is_open = np.logical_and.accumulate((pending > usual + 3 * np.sqrt(usual) + 2)[::-1])[::-1]
        return np.flatnonzero(~is_open & (pending < rows))

    def find_alarms(self) -> dict[int, Alarm]:
        """Each period at whose end the alarm would have been raised, had the monitor been run then.

        Each looks back over 1, 2, 4, ... periods. By alpha spending, the nth gets 1 / (n (n + 1)) of the false
        alarms allowed, which adds up to 1 however many periods follow.
        """
        settled = self.settled_periods
        found: dict[int, Alarm] = {}
        for n in range(1, len(settled) + 1):
            lengths = sorted({min(n, 2**power) for power in range(n.bit_length() + 1)})
            for window in (settled[n - length : n] for length in lengths):
                if signs := self._test(window, _tail(n) / len(lengths)):
                    start, is_over = self._locate(window, signs)
                    if not (is_over and found.keys() & {*window.tolist()}):  # or it has been raised already
                        found[int(window[-1])] = Alarm(window[start:], signs)
                    break
        return found

    def find_active(self, alarms: dict[int, Alarm]) -> Alarm | None:
        """The latest alarm, unless the periods since have met every ratio. It dates from the first in its run."""
        if not alarms:
            return None
        settled, first = self.settled_periods.tolist(), max(alarms)
        since = settled[settled.index(first) + 1 :]
        latest = alarms[first]
        if since and (
            not self._test(np.array(since), None)
            or self._locate(np.r_[latest.periods, since], latest.signs)[1]
        ):
            return None
        while (place := settled.index(first)) and settled[place - 1] in alarms:
            first = settled[place - 1]
        periods = np.array(settled[settled.index(alarms[first].periods[0]) :])
        return Alarm(periods if self.loss(self.pool(periods)) > 0 else latest.periods, latest.signs)

    def _locate(self, periods: Ints, signs: list[Sign]) -> tuple[int, bool]:
        """Where among these periods the shortfall began, and whether it is over.

        It lies in the run with the largest squared shortfall for its size: the estimate of an epidemic change point.
        """
        sums = Statistics(*(values[periods] for values in self.sums))
        runs = []
        for least, numerator, denominator, _ in map(self._list_tests(sums).__getitem__, signs):
            parts = least.ratio * denominator - numerator
            by_period = (parts.sum(axis=1), denominator.sum(axis=1), parts.var(axis=1) * parts.shape[1])
            shortfall, size, variance = (
                np.triu((total := np.r_[0, each.cumsum()]) - total[:, None]) for each in by_period
            )
            size = np.maximum(size, 1e-100)
            run = a, b = np.unravel_index(np.argmax(np.maximum(shortfall, 0) ** 2 / size), size.shape)
            during, after = (shortfall[each] / size[each] for each in (run, (b, -1)))
            error = math.hypot(*(math.sqrt(variance[each]) / size[each] for each in (run, (b, -1))))
            runs.append((int(a), b < len(periods) and after < min(during / 4, during - RECOVERY * error)))
        start = min(runs)[0]
        return start if self.loss(self.pool(periods[start:])) > 0 else 0, all(is_over for _, is_over in runs)

    def is_flat_while_pending(self) -> bool:
        """Whether forecasts have lost their power to rank in the periods that have no outcomes yet."""
        waiting = np.flatnonzero(
            self.sums.pending_count.any(axis=1) & ~self.sums.forecast_variance.any(axis=1)
        )
        return bool(len(waiting)) and "ranking" in self._test(waiting, _tail(1))

    def _test(self, periods: Ints, tail: float | None) -> list[Sign]:
        """The reference ratios that these periods miss, at a cost. With a `tail`, by more than luck explains."""
        if self.loss(sums := self.pool(periods)) <= 0:
            return []
        return [name for name, test in self._list_tests(sums).items() if _falls_short(*test, tail)]

    def _list_tests(self, sums: Statistics) -> dict[Sign, tuple[ReferenceRatio, Floats, Floats, float]]:
        """For each sign: the least ratio, its numerator and denominator, and the stake of one row."""
        then = self.reference
        stake = then.covariance_stake * sums.weight.sum() / sums.row_count.sum()
        # A pending row is taken to turn out as forecast, or outcomes that arrive for only one action would mislead.
        covariance = sums.covariance + then.forecast.ratio * sums.pending_forecast_variance
        money = ReferenceRatio(min(then.money.ratio, 0) - SLACK["money"], then.money.margin)
        forecast, ranking = _relax(then.forecast, SLACK["forecast"]), _relax(then.ranking, SLACK["ranking"])
        return {
            "money": (money, sums.unexpected_uplift, sums.settled_headroom, _mean_stakes(sums)[1]),
            "forecast": (forecast, sums.covariance, sums.forecast_variance, stake),
            "ranking": (ranking, covariance, sums.outcome_variance, stake),
        }


def is_uplift_unmeasured(sums: Statistics) -> bool:
    """Whether most of it rests on the forecast, as it does on refused loans when none was explored."""
    return bool(sums.unmeasured_count.sum() > sums.changed_count.sum() / 2)


def _tail(n: int) -> float:
    return FALSE_ALARMS / (n * (n + 1) * len(SLACK))


def _relax(least: ReferenceRatio, slack: float) -> ReferenceRatio:
    return ReferenceRatio(min(least.ratio, 1) * (1 - slack), least.margin * (1 - slack))


def _falls_short(
    least: ReferenceRatio, numerator: Floats, denominator: Floats, stake: float, tail: float | None
) -> bool:
    parts = least.ratio * denominator - numerator
    shortfall, size = float(parts.sum()), float(denominator.sum())
    if tail is None or size <= 0:
        return size > 0 and shortfall > 0
    if np.count_nonzero(parts) < FEWEST_BUCKETS:
        return False
    if shortfall <= -NormalDist().inv_cdf(tail) * parts.std() * math.sqrt(len(parts)):
        return False  # the true margin is wider than this normal one, and slower to work out
    # The luck of these rows and that of the reference are independent.
    return shortfall > math.hypot(lower_margin(parts, stake, tail), least.margin * size)


def _mean_stakes(sums: Statistics) -> tuple[float, float]:
    changed = sums.changed_count.sum() or 1
    return float(sums.could_lose.sum() / changed), float(sums.could_win.sum() / changed)


def _bound_uplift(sums: Statistics, reference: Reference) -> tuple[float, float]:
    used = sums.settled_weight > 0
    if not used.any():
        return -math.inf, math.inf
    uplift, weight = (sums.gain - sums.baseline_gain)[used], sums.settled_weight[used]
    residuals = uplift - uplift.sum() * weight / weight.sum()
    estimates = UpliftEstimates.from_buckets(uplift.sum(), residuals, _mean_stakes(sums))
    (low,), (high,) = estimates.with_least_variance(sums.implied_variance.sum(keepdims=True)).intervals()
    # Where the forecast stands in for outcomes, it may be as far off as the promise's rows allow.
    off = (
        (abs(reference.money.ratio) + reference.money.margin) * unmeasured
        if (unmeasured := sums.unmeasured_headroom.sum())
        else 0
    )
    return float(low - off), float(high + off)
