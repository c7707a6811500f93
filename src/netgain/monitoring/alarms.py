"""The monitor's second step: from a tally to each period's figures, the causes of its gap, and the alarm."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import polars as pl

from netgain.arrays import Floats, Ints
from netgain.evaluation.confidence_intervals import UpliftEstimates
from netgain.evaluation.promise import Promise
from netgain.monitoring.reference import Reference, ReferenceRatio, Sums, beyond_expected, margin

FALSE_ALARMS = 0.02  # from the stream's own luck, over all of its periods; each standard's luck adds 1%
SEEN = 0.05  # of their due share of the uplift, which the rows with outcomes must hold for it to be measured
FEWEST_BUCKETS = 20  # fewer can't show their own spread
# The share of each standard that may go before it counts. A model that is trained once more varies a little,
# and ranking also depends on who turns up.
SLACK = {"money": 0.1, "forecast": 0.1, "ranking": 0.5}


@dataclass(frozen=True)
class Alarm:
    periods: Ints  # those that together fell short
    signs: tuple[str, ...]  # the standards that they missed


@dataclass(frozen=True)
class PeriodSums:
    sums: Sums  # each by period and bucket
    promise: Promise
    reference: Reference

    @classmethod
    def from_sums(cls, tally: pl.DataFrame, promise: Promise, reference: Reference) -> "PeriodSums":
        """The tally's periods are numbered from 0, in order of time."""
        period, bucket = tally["period"].to_numpy(), tally["bucket"].to_numpy()
        shape = (period.max() + 1, bucket.max() + 1)
        place = np.ravel_multi_index((period, bucket), shape)
        sums = {
            column.name: np.bincount(place, column.to_numpy(), math.prod(shape)).reshape(shape)
            for column in tally.drop("period", "bucket")
        }
        return cls(sums, promise, reference)

    def over(self, periods: Ints) -> Sums:
        """By bucket, leaving out the empty ones."""
        used = self.sums["weight"][periods].sum(axis=0) > 0
        return {name: values[periods].sum(axis=0)[used] for name, values in self.sums.items()}

    def figures(self, periods: Ints, planned: float) -> dict[str, float | None]:
        """For some periods together, which were planned to have rows of this total weight.

        The three effects add up to `uplift + pending_uplift - promised_uplift`.
        """
        sums, promise = self.over(periods), self.promise
        total = {name: float(values[periods].sum()) for name, values in self.sums.items()}
        uplift, model = total["gain"] - total["baseline_gain"], self.model_effect(sums)
        low, high = _interval(sums)
        gains = {"gain": total["gain"], "baseline_gain": total["baseline_gain"]}
        uplifts = {"uplift": uplift, "uplift_low": low, "uplift_high": high}
        has_outcomes = total["pending_rows"] < total["rows"]
        return {
            "rows": round(total["rows"]),
            "pending_rows": round(total["pending_rows"]),
            "planned_rows": planned,
            "promised_gain": planned * (promise.baseline_gain + promise.uplift),
            "promised_uplift": planned * promise.uplift,
            "promised_uplift_low": planned * promise.uplift_low,
            "promised_uplift_high": planned * promise.uplift_high,
            **{
                name: total[name]
                for name in ("expected_gain", "expected_uplift", "pending_gain", "pending_uplift")
            },
            **(gains if has_outcomes else dict.fromkeys(gains)),
            **(uplifts if has_outcomes and not is_uplift_unseen(self.sums) else dict.fromkeys(uplifts)),
            "volume_effect": (total["weight"] - planned) * promise.uplift,
            "amount_effect": uplift + total["pending_uplift"] - total["weight"] * promise.uplift - model,
            "model_effect": model,
        }

    def model_effect(self, sums: Sums) -> float:
        """What the forecasts cost by being wrong, and by being duller than usual for rows of these amounts."""
        then, opening = self.reference, sums["opening"].sum()
        wrong = beyond_expected(sums).sum() - then.money.ratio * opening
        if not then.opening:  # the model never saw a reason to depart from the baseline
            return float(wrong)
        due = sums["potential"].sum() / then.potential if then.potential else sums["weight"].sum()
        return float(wrong + self.promise.uplift * (opening / then.opening - due))

    def loss(self, sums: Sums) -> float:
        """The model's part of the gap; or, where no uplift can be seen, how far gains fell short of forecasts."""
        if is_uplift_unseen(sums):
            return float((sums["expected_gain"] - sums["pending_gain"] - sums["gain"]).sum())
        return -self.model_effect(sums)

    def settled_periods(self) -> Ints:
        return np.flatnonzero(self.sums["settled_weight"].sum(axis=1) > 0)

    def alarms(self) -> dict[int, Alarm]:
        """Each period at whose end the alarm would have been raised, had the monitor been run then.

        Each looks back over 1, 2, 4, ... periods. The nth spends 1 / (n (n + 1)) of the false alarms allowed,
        which adds up to 1 however long the stream runs.
        """
        settled, found = self.settled_periods(), {}
        for n in range(1, len(settled) + 1):
            lengths = sorted({min(n, 2**power) for power in range(n.bit_length() + 1)})
            for window in (settled[n - length : n] for length in lengths):
                if signs := self.missed(window, _tail(n) / len(lengths)):
                    found[int(window[-1])] = Alarm(window, signs)
                    break
        return found

    def standing(self, alarms: dict[int, Alarm]) -> Alarm | None:
        """The latest alarm, unless the periods since have met every standard. It dates from the first in its run."""
        if not alarms:
            return None
        settled, first = self.settled_periods().tolist(), max(alarms)
        since = settled[settled.index(first) + 1 :]
        if since and not self.missed(np.array(since), None):
            return None
        while (place := settled.index(first)) and settled[place - 1] in alarms:
            first = settled[place - 1]
        return Alarm(np.array(settled[settled.index(alarms[first].periods[0]) :]), alarms[max(alarms)].signs)

    def is_flat_while_pending(self) -> bool:
        """Whether forecasts have lost their power to rank in the periods that have no outcomes yet."""
        waiting = np.setdiff1d(np.arange(len(self.sums["rows"])), self.settled_periods())
        return bool(len(waiting)) and "ranking" in self.missed(waiting, _tail(1))

    def missed(self, periods: Ints, tail: float | None) -> tuple[str, ...]:
        """The standards that these periods miss, at a cost. With a `tail`, by more than luck explains."""
        sums, then = self.over(periods), self.reference
        if self.loss(sums) <= 0:
            return ()
        surprise = then.surprise * sums["weight"].sum() / sums["rows"].sum()
        # A pending row is taken to turn out as forecast, or outcomes that arrive for only one action would mislead.
        told = sums["borne_out"] + then.forecast.ratio * sums["pending_claimed"]
        money = ReferenceRatio(min(then.money.ratio, 0) - SLACK["money"], then.money.doubt)
        tests = {
            "money": (money, beyond_expected(sums), sums["settled_opening"], _stakes(sums)[1]),
            "forecast": (
                _eased(then.forecast, SLACK["forecast"]),
                sums["borne_out"],
                sums["claimed"],
                surprise,
            ),
            "ranking": (_eased(then.ranking, SLACK["ranking"]), told, sums["variety"], surprise),
        }
        return tuple(name for name, test in tests.items() if _falls_short(*test, tail))


def is_uplift_unseen(sums: Sums) -> bool:
    """Whether outcomes have come in, but next to none for the rows that were decided differently: refused loans."""
    settled, rows = sums["settled_weight"].sum(), sums["weight"].sum()
    pending, expected = sums["pending_uplift"].sum(), sums["expected_uplift"].sum()
    return bool(settled and pending and abs(expected - pending) < SEEN * abs(expected) * settled / rows)


def _tail(n: int) -> float:
    return FALSE_ALARMS / (n * (n + 1) * len(SLACK))


def _eased(standard: ReferenceRatio, slack: float) -> ReferenceRatio:
    return ReferenceRatio(min(standard.ratio, 1) * (1 - slack), standard.doubt * (1 - slack))


def _falls_short(
    bar: ReferenceRatio, achieved: Floats, scale: Floats, stake: float, tail: float | None
) -> bool:
    parts = bar.ratio * scale - achieved
    shortfall, size = float(parts.sum()), float(scale.sum())
    if tail is None or size <= 0:
        return size > 0 and shortfall > 0
    if np.count_nonzero(parts) < FEWEST_BUCKETS:
        return False
    if shortfall <= -NormalDist().inv_cdf(tail) * parts.std() * math.sqrt(len(parts)):
        return False  # the true margin is wider than this normal one, and slower to work out
    # The stream's luck and the standard's are independent.
    return shortfall > math.hypot(margin(parts, stake, tail), bar.doubt * size)


def _stakes(sums: Sums) -> tuple[float, float]:
    changed = sums["changed_rows"].sum() or 1
    return float(sums["could_lose"].sum() / changed), float(sums["could_win"].sum() / changed)


def _interval(sums: Sums) -> tuple[float, float]:
    used = sums["settled_weight"] > 0
    if not used.any():
        return -math.inf, math.inf
    uplift, weight = (sums["gain"] - sums["baseline_gain"])[used], sums["settled_weight"][used]
    parts = uplift - uplift.sum() * weight / weight.sum()
    stakes = np.array(_stakes(sums))[:, None]
    low, high = UpliftEstimates(
        uplift.sum(keepdims=True), parts[:, None], np.zeros((1, 1)), stakes, 0
    ).intervals()
    return float(low[0]), float(high[0])
