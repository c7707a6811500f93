"""Lag features: what was known of a row's series when its order was placed.

Lags count observations and not days, so missing days and weekly data need no filling. A season is a place in
the week: a weekday, or an hour of one.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from netgain.arrays import Array, Flags, Floats, Ints, blocks
from netgain.case.case import Case
from netgain.case.columns import to_floats, to_time
from netgain.errors import Check, InputError, in_rows
from netgain.inputs.series import identify_series

PREFIX = "(recent) "
LEVEL = PREFIX + "level"  # what models forecast a multiple of
WEEKS, THUMB_WEEKS = 12, 4  # observations of the same season
LATEST = 21  # observations of any season
HALF_LIVES = (0.5, 2, 7)  # in the usual steps between observations
FOLLOWED = 0.4  # the part of a series' latest trend that its level takes up; models learn the rest
PLAIN_CHANGE = 0.3  # on a log scale
BUSY = 5  # where the median total is this or more, a total of 0 means that the shop was closed
SECOND = 1 / 86_400


@dataclass(frozen=True)
class _Index:
    """Finds the latest observations of a key, as of some time."""

    keys: Ints  # distinct
    times: Floats  # distinct
    order: Ints  # of the observations, by key and then by time
    places: Ints  # of those, on the grid of keys by times

    @classmethod
    def build(cls, key: Ints, time: Floats, among: Flags | None = None) -> "_Index":
        rows = np.arange(len(key)) if among is None else np.flatnonzero(among)
        keys, times = (pl.Series(each[rows]).unique().sort().to_numpy() for each in (key, time))
        places = np.searchsorted(keys, key[rows]) * len(times) + np.searchsorted(times, time[rows])
        order = np.argsort(places, kind="stable")
        return cls(keys, times, rows[order].astype(np.int32), places[order])

    def find_latest(self, key: Ints, until: Floats, count: int) -> Ints:
        """`count` by rows: observations from the latest back, and -1 where there are no more."""
        if not len(self.keys):
            return np.full((count, len(key)), -1)
        at = np.searchsorted(self.keys, key).clip(max=len(self.keys) - 1)
        known = np.searchsorted(self.times, until + SECOND / 2) * (self.keys[at] == key)
        first, end = (np.searchsorted(self.places, at * len(self.times) + n) for n in (0, known))
        back = end - 1 - np.arange(count)[:, None]
        return np.where(back >= first, self.order.take(back, mode="clip"), -1)


@dataclass(frozen=True)
class RecentSales:
    """Observed outcomes, one for each series and time."""

    time_column: str
    series_columns: tuple[str, ...]
    lead: float
    series: Ints
    time: Floats
    outcome: Floats
    sold_out: Flags | None  # None unless the stock caps the outcome

    @classmethod
    def from_table(cls, table: pl.DataFrame, case: Case) -> "RecentSales":
        """From the rows whose outcome is not blank."""
        roles, history = case.columns, case.history
        assert roles.time
        assert case.lead_days
        series, time = identify_series(table, roles.series), to_time(table[roles.time])
        outcome, sold_out = to_floats(table[case.outcome]), None
        if history and history.caps and history.action:
            sold_out = outcome >= to_floats(table[history.action])
        sales = cls(roles.time, roles.series, case.lead_days, series, time, outcome, sold_out)
        index = _Index.build(series, time)
        if len(repeats := np.sort(index.order[1:][np.diff(index.places) == 0])):
            raise InputError(
                f"With lead_days, a series has one row for each {roles.time!r}, and an earlier one is repeated in "
                f"{in_rows(repeats.tolist())}. List the columns that tell them apart as `series` under [columns], "
                "or add them up."
            )
        return sales if (is_known := np.isfinite(outcome)).all() else sales._take(is_known)

    def update(self, newer: "RecentSales") -> "RecentSales":
        """These observations and the `newer` ones, which replace any of the same series and time."""
        names = ("series", "time", "outcome")
        series, time, outcome = (np.r_[getattr(self, name), getattr(newer, name)] for name in names)
        flags = np.zeros(len(newer.time), bool) if newer.sold_out is None else newer.sold_out
        sold_out = None if self.sold_out is None else np.r_[self.sold_out, flags]
        both = RecentSales(self.time_column, self.series_columns, self.lead, series, time, outcome, sold_out)
        index = _Index.build(series, time)
        return both._take(index.order[np.diff(index.places, append=-1) != 0])

    def trim(self) -> "RecentSales":
        """Only the observations that later rows depend on."""
        index, key = _Index.build(self.series, self.time), self._add_season(self.series, self.time)
        count = LATEST + int(np.ceil(self.lead / self.step))
        latest = index.find_latest(index.keys, np.full(len(index.keys), np.inf), count)
        latest = latest[latest >= 0]
        needed = _Index.build(key, self.time).find_latest(key[latest], self.time[latest], WEEKS + 1)
        return self._take(np.unique(needed[needed >= 0]))

    @cached_property
    def step(self) -> float:
        """The usual time between the observations of a series."""
        order = self._by_series.order
        gaps = np.diff(self.time[order])[np.diff(self.series[order]) == 0]
        return float(np.median(gaps)) if len(gaps) else 1.0

    def apply_rule_of_thumb(self, table: pl.DataFrame) -> Floats:
        """The mean of the last four such weekdays; failing that, of the series' last rows, or of all series."""
        series, time = self._locate(table)
        key, outcome = self._add_season(series, time), _pad(self.outcome)
        by_season = _Index.build(self._add_season(self.series, self.time), self.time)
        found = np.empty(table.height)
        for rows in blocks(table.height):
            found[rows] = _mean(
                outcome[by_season.find_latest(key[rows], time[rows] - self.lead, THUMB_WEEKS)]
            )
        new = np.flatnonzero(np.isnan(found))
        found[new] = _mean(
            outcome[self._by_series.find_latest(series[new], time[new] - self.lead, THUMB_WEEKS)]
        )
        times, moment = np.unique(self.time, return_inverse=True)
        means = np.r_[0, np.bincount(moment, self.outcome) / np.bincount(moment)]
        return np.where(np.isnan(found), means[np.searchsorted(times, time - self.lead + SECOND / 2)], found)

    def compute_features(self, table: pl.DataFrame) -> pl.DataFrame:
        """For each row, from the observations at least `lead` before it. `LEVEL` is blank if there are none."""
        series, time = self._locate(table)
        found: dict[str, Floats] = {}
        for rows in blocks(max(table.height, 1), 8):
            for name, values in self._compute_block(series[rows], time[rows]).items():
                found.setdefault(PREFIX + name, np.empty(table.height, np.float32))[rows] = values
        return pl.DataFrame(found)

    def check_age(self, table: pl.DataFrame) -> Check | None:
        """Whether even the first of these rows comes well after the last observation."""
        if not table.height or not len(self.time):
            return None
        age = to_time(table[self.time_column]).min() - self.time.max()
        if age <= self.lead + 3 * self.step:  # a long weekend is no gap
            return None
        cause = f"The latest outcome that the policy knows is {age:,.0f} days before these rows."
        return Check("stale-outcomes", cause, "Give the latest ones with --recent (recent in Python).")

    def _compute_block(self, series: Ints, time: Floats) -> dict[str, Floats]:
        until, key, outcome = time - self.lead, self._add_season(series, time), self._padded_outcome
        weeks = self._open_by_season.find_latest(key, until, WEEKS)
        latest = self._open_by_series.find_latest(series, until, LATEST)
        times, totals, usual_totals, sizes = self._totals
        days = np.searchsorted(times[:-1], until + SECOND / 2) - 1 - np.arange(LATEST)[:, None]
        days = days.clip(-1)

        # A series with no past starts at the mean of all, and one that has sold nothing keeps a little of that.
        overall, own, season = _mean(sizes[days]), outcome[latest], outcome[weeks]
        mean = _fill(_mean(np.abs(own)), overall)
        usual = _fill(_mean(np.abs(season)), mean)
        floor = 0.1 * mean + 0.005 * overall
        floor[floor == 0] = 1
        level = usual + floor

        def compare(values: Floats) -> Floats:
            return np.asarray(np.log((np.maximum(_fill(values, usual), 0) + floor) / level))

        found = {
            "log level": np.log(level),
            "mean": compare(mean),
            "last": compare(own[0]),
            "last seven": compare(_mean(own[:7])),
            "after closing": ~self._padded_is_open[self._by_series.find_latest(series, until, 1)[0]],
            "last week": compare(season[0]),
            "last four weeks": compare(_mean(season[:THUMB_WEEKS])),
            "zeros": _fill(_mean(np.where(latest[:7] < 0, np.nan, own[:7] == 0)), 0.0),
        }
        for name, seen, expected, at, prior in (
            ("own", own, self._usual[latest], self._padded_time[latest], floor),
            ("overall", totals[days], usual_totals[days], times[days], 0.1 * overall + 1e-9),
        ):
            # Exponential smoothing of outcomes against their seasons' means. Old news fades towards no change.
            age = np.nan_to_num((until - at) / self.step, nan=np.inf).astype(np.float32)
            seen, expected = np.nan_to_num(seen).clip(0), np.nan_to_num(expected).clip(0)
            for half_life in HALF_LIVES:
                weight = np.exp2(-age / half_life)
                ratio = ((weight * seen).sum(axis=0) + prior) / ((weight * expected).sum(axis=0) + prior)
                found[f"{name} trend {half_life:g}"] = np.log(ratio)
        trend = found["own trend 2"]
        # A change that is far beyond the noise of counting is taken up in full, whatever training saw.
        noise = PLAIN_CHANGE + 1 / np.sqrt(level)
        found["level"] = level * np.exp(trend - (1 - FOLLOWED) * trend.clip(-noise, noise))
        if self.sold_out is not None:
            for name, rows in (
                ("last", latest[:1]),
                ("lately", latest[:7]),
                ("in four weeks", weeks[:4]),
                ("in twelve weeks", weeks),
            ):
                found[f"sold out {name}"] = (self._padded_sold_out[rows]).mean(axis=0)
        return found

    def _locate(self, table: pl.DataFrame) -> tuple[Ints, Floats]:
        return identify_series(table, self.series_columns), to_time(table[self.time_column])

    def _add_season(self, series: Ints, time: Floats) -> Ints:
        per_day = 24 if self.step < 0.75 else 1 if self.step < 7.5 else 0
        return series + np.floor((time + SECOND) % 7 * per_day).astype(np.int64)

    def _take(self, rows: Ints | Flags) -> "RecentSales":
        taken = self.series[rows], self.time[rows], self.outcome[rows]
        sold_out = None if self.sold_out is None else self.sold_out[rows]
        return RecentSales(self.time_column, self.series_columns, self.lead, *taken, sold_out)

    @cached_property
    def _by_series(self) -> _Index:
        return _Index.build(self.series, self.time)

    @cached_property
    def _is_open(self) -> Flags:
        """A closed day says nothing of demand."""
        _, moment = np.unique(self.time, return_inverse=True)
        totals = pl.Series(np.bincount(moment, np.abs(self.outcome)), dtype=pl.Float64)
        is_closed = (totals == 0) & (totals.rolling_median(8 * 7, min_samples=1) >= BUSY)
        return np.asarray(~is_closed.to_numpy()[moment])

    @cached_property
    def _open_by_series(self) -> _Index:
        return _Index.build(self.series, self.time, self._is_open)

    @cached_property
    def _open_by_season(self) -> _Index:
        return _Index.build(self._add_season(self.series, self.time), self.time, self._is_open)

    @cached_property
    def _padded_outcome(self) -> Floats:
        return _pad(self.outcome.astype(np.float32))

    @cached_property
    def _padded_is_open(self) -> Flags:
        return np.append(self._is_open, True)

    @cached_property
    def _padded_time(self) -> Floats:
        return _pad(self.time)

    @cached_property
    def _padded_sold_out(self) -> Flags:
        assert self.sold_out is not None
        return np.append(self.sold_out, False)

    @cached_property
    def _usual(self) -> Floats:
        """For each observation, the mean of its season up to and including it."""
        key, usual = self._add_season(self.series, self.time), np.empty(len(self.time), np.float32)
        for rows in blocks(len(key), 8):
            weeks = self._open_by_season.find_latest(key[rows], self.time[rows], WEEKS)
            usual[rows] = _mean(self._padded_outcome[weeks])
        return _pad(usual)

    @cached_property
    def _totals(self) -> list[Floats]:
        """Each open time; and over all series, its total outcome, its usual total and its mean size."""
        is_open = self._is_open
        times, moment = np.unique(self.time[is_open], return_inverse=True)
        parts = (self.outcome, self._usual[:-1], np.abs(self.outcome))
        total, usual, size = (np.bincount(moment, part[is_open]) for part in parts)
        return [_pad(each) for each in (times, total, usual, size / np.bincount(moment))]


def _pad(values: Array) -> Floats:
    """With NaN at the index -1."""
    return np.append(values, np.float32(np.nan))


def _mean(values: Floats) -> Floats:
    """Down each column, of what is not NaN; NaN if that is nothing."""
    is_known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(is_known, values, 0).sum(axis=0) / is_known.sum(axis=0))


def _fill(values: Floats, other: Floats | float) -> Floats:
    return np.where(np.isnan(values), other, values)
