"""A candidate as an investment: what it costs over its life, and what is left."""

import math
from dataclasses import dataclass, field, replace
from datetime import date
from statistics import fmean

import numpy as np
from numpy.typing import ArrayLike

from netgain.arrays import Flags, Floats
from netgain.case.schema import StatedCosts, Workload
from netgain.economics.break_even import DAYS_A_YEAR, Cadence, add_days
from netgain.economics.resource_usage import Timing
from netgain.formatting import duration, figure
from netgain.summary import schema


@dataclass(frozen=True)
class Costs:
    """What one candidate costs, in the case's unit: as stated, and from its measured time."""

    upfront: float = 0.0  # once
    training: float = 0.0  # at the start, and whenever a lifetime ends
    compute_per_run: float = 0.0
    per_row: float = 0.0  # such as a vendor's fee
    yearly: float = 0.0  # spread evenly over the runs
    has_compute: bool = False  # whether the machine's time was both known and priced

    @classmethod
    def from_workload(cls, workload: Workload, stated: StatedCosts, timing: Timing | None) -> "Costs":
        costs = cls(stated.upfront, per_row=stated.per_row.value, yearly=stated.yearly)
        price = stated.price_per_hour
        if price is None and timing and workload.machines:
            price = fmean(workload.machines[run.machine] for run in timing.runs)
        elif price is None and workload.price_per_hour:
            price = workload.price_per_hour.value
        fit, predict = stated.fit_seconds, _run_seconds(workload, stated, timing)
        if timing and fit is None:
            fit = timing.training_seconds
        if price is None or (fit is None and predict is None):
            return costs
        training, per_run = ((seconds or 0.0) * price / 3600 for seconds in (fit, predict))
        return replace(costs, training=training, compute_per_run=per_run, has_compute=True)


def _run_seconds(workload: Workload, stated: StatedCosts, timing: Timing | None) -> float | None:
    """The time to predict one run, as stated or else as timed. A timing scales only when the run's size is varied."""
    if timing is None or stated.predict_seconds is not None:
        return stated.predict_seconds
    timed_at = next(run.batch_rows for run in timing.runs if run.predict)
    return timing.predict_seconds * workload.rows_per_run.value / timed_at


def ruled_out(workload: Workload, stated: StatedCosts, timing: Timing | None) -> str | None:
    """How a candidate breaks the workload's limit on latency or memory, or None if it doesn't."""
    seconds = _run_seconds(workload, stated, timing)
    if workload.max_latency_ms is not None and seconds and seconds * 1e3 > workload.max_latency_ms:
        return f"a run takes {duration(seconds)}, and the limit is {figure(workload.max_latency_ms)} ms"
    if workload.max_memory_mb is not None and timing and timing.serving_bytes > workload.max_memory_mb * 1e6:
        return f"it needs {figure(timing.serving_bytes / 1e6)} MB, and the limit is {figure(workload.max_memory_mb)} MB"
    return None


@dataclass(frozen=True)
class Schedule:
    """The calendar of a workload. Training is paid at the start of a lifetime, and a run when it ends."""

    workload: Workload
    today: date = field(default_factory=date.today)  # the start, unless the workload states one

    @property
    def cadence(self) -> Cadence:
        w = self.workload
        lifetime = w.retrain_every_days.value if w.retrain_every_days else None
        return Cadence(w.runs_per_year.value, lifetime, w.discount_rate.value, w.start or self.today)

    @property
    def runs(self) -> float:
        return self.workload.years.value * self.workload.runs_per_year.value

    @property
    def rows_a_year(self) -> float:
        return self.workload.rows_per_run.value * self.workload.runs_per_year.value

    def per_run(self, costs: Costs) -> float:
        """The cost of one run, with its share of the yearly cost."""
        fees = costs.per_row * self.workload.rows_per_run.value
        return costs.compute_per_run + fees + costs.yearly / self.workload.runs_per_year.value

    def trainings(self, runs: ArrayLike) -> Floats:
        """How many trainings these runs need. None is wasted on the day that the work ends."""
        years = np.asarray(runs, float) / self.workload.runs_per_year.value
        lifetime = (self.cadence.lifetime_days or math.inf) / DAYS_A_YEAR
        return np.asarray(np.maximum(1, np.ceil(np.round(years / lifetime, 9))))

    def cost(self, costs: Costs, runs: ArrayLike) -> Floats:
        """The present value of all that is spent up to each number of runs."""
        cadence, count = self.cadence, self.trainings(runs)
        decay = math.log1p(cadence.discount_rate) * (cadence.lifetime_days or 0) / DAYS_A_YEAR
        trainings = np.expm1(-decay * count) / math.expm1(-decay) if decay else count
        running = self.per_run(costs) * cadence.annuity_factor(runs)
        return np.asarray(costs.upfront + costs.training * trainings + running)

    def discount_rows(self, runs: ArrayLike) -> Floats:
        """The rows of this many runs, each discounted: the present value of gaining 1 in every row."""
        return self.workload.rows_per_run.value * self.cadence.annuity_factor(runs)

    def appraise(self, costs: Costs, per_row: tuple[float, float, float]) -> schema.Appraisal:
        """Net present value, return and payback, from the uplift for each row with its lower and upper limit."""
        uplift, low, high = per_row
        cost, rows = float(self.cost(costs, self.runs)), float(self.discount_rows(self.runs))
        retrainings = int(self.trainings(self.runs)) - 1
        running_a_year = self.per_run(costs) * self.workload.runs_per_year.value
        run = self._find_payback(costs, uplift)
        days = None if run is None else run / self.workload.runs_per_year.value * DAYS_A_YEAR
        return {
            "uplift_a_year": uplift * self.rows_a_year,
            "npv": uplift * rows - cost,
            "uplift_a_year_low": low * self.rows_a_year,
            "npv_low": low * rows - cost,
            "uplift_a_year_high": high * self.rows_a_year,
            "npv_high": high * rows - cost,
            "cost": {
                "upfront": costs.upfront,
                "training": costs.training,
                "retrainings": retrainings,
                "per_run": self.per_run(costs),
                "a_year": running_a_year + costs.training * retrainings / self.workload.years.value,
                "present_value": cost,
                "has_compute": costs.has_compute,
            },
            "roi": (uplift * rows - cost) / cost if cost else None,
            "payback_run": run,
            "payback_days": days,
            "payback_date": add_days(self.cadence.start, days),
        }

    def _find_payback(self, costs: Costs, per_row: float) -> int | None:
        """Discounted payback: the run from which the discounted gain stays ahead of the discounted cost."""

        def behind(runs: ArrayLike) -> Flags:
            return per_row * self.discount_rows(runs) < self.cost(costs, runs)

        if per_row <= 0 or behind(self.runs):
            return None
        low, high = 0, math.ceil(self.runs)
        while high - low > 1:  # a retraining can put it behind again, so each span is searched throughout
            runs = np.unique(np.linspace(low, high, min(high - low + 1, 2_000)).astype(np.int64))
            last = max(np.flatnonzero(behind(runs[:-1])), default=0)
            low, high = int(runs[last]), int(runs[last + 1])
        return high
