"""Break-even: the run at which an option dearer to set up, and cheaper to run, has paid for itself."""

import math
from dataclasses import dataclass
from datetime import date, timedelta
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from netgain.arrays import Floats
from netgain.economics.frontier import Option, has_ratio, to_fraction
from netgain.errors import InputError
from netgain.summary import schema

DAYS_A_YEAR = 365


@dataclass(frozen=True)
class Cadence:
    """When costs fall due: the upfront cost at `start`, and run k after k / `runs_per_year` years."""

    runs_per_year: float | None = None
    lifetime_days: float | None = None  # until the upfront cost is paid again, as by retraining
    discount_rate: float = 0.0  # a year
    start: date | None = None

    def __post_init__(self) -> None:
        for name in ("runs_per_year", "lifetime_days"):
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise InputError(f"{name} is {value}. Give a number above zero, or leave it out.")
        if not 0 <= self.discount_rate < math.inf:
            raise InputError(f"discount_rate is {self.discount_rate}. Give zero or more: 0.08 is 8% a year.")
        for name in ("lifetime_days", "discount_rate", "start"):
            if getattr(self, name) and self.runs_per_year is None:
                raise InputError(f"{name} needs to know how often runs happen. Give runs_per_year too.")

    @property
    def decay(self) -> float:
        """The continuous rate of discount for each run."""
        return math.log1p(self.discount_rate) / self.runs_per_year if self.runs_per_year else 0.0

    def annuity_factor(self, runs: ArrayLike) -> Floats:
        """The present value of 1 paid at the end of each of this many runs: an ordinary annuity."""
        count = np.asarray(runs, np.float64)
        return -np.expm1(-self.decay * count) / math.expm1(self.decay) if self.decay else count

    def days(self, runs: float | None) -> float | None:
        """How long this many runs take."""
        return None if runs is None or not self.runs_per_year else runs * DAYS_A_YEAR / self.runs_per_year


def cumulative_cost(option: Option, runs: ArrayLike, cadence: Cadence) -> Floats:
    """The present value of the upfront cost and of each number of runs, with no retraining."""
    return option.upfront + option.per_run * cadence.annuity_factor(runs)


def find_break_even(
    challenger: Option, incumbent: Option, cadence: Cadence, lower_is_better: bool = False
) -> schema.BreakEven:
    """When the challenger's cumulative cost falls to the incumbent's for good, as a JSON-ready record.

    - `run`: the first such run. It is 0 if the challenger is never behind, and None for never.
    - `ahead_until`: if it starts ahead and is overtaken, the last run at which it is not behind.
    - `days`, `date`, `before_retraining`: `run` at the cadence; None where the cadence doesn't say.

    Each has a twin ending in `_per_effect`, for cost per unit of effect. Those are all None if that has no
    meaning for either option, and `has_per_effect` is then false.
    """
    comparable = has_ratio(challenger, lower_is_better) and has_ratio(incumbent, lower_is_better)
    per_effect = schema.Crossing(run=None, ahead_until=None, days=None, date=None, before_retraining=None)
    if comparable:
        scale = to_fraction(challenger.effect) / to_fraction(incumbent.effect)
        per_effect = _intersect(challenger, incumbent, cadence, scale)
    return {
        "challenger": challenger.name,
        "incumbent": incumbent.name,
        **_intersect(challenger, incumbent, cadence, Fraction(1)),
        "has_per_effect": comparable,
        "run_per_effect": per_effect["run"],
        "ahead_until_per_effect": per_effect["ahead_until"],
        "days_per_effect": per_effect["days"],
        "date_per_effect": per_effect["date"],
        "before_retraining_per_effect": per_effect["before_retraining"],
    }


def _intersect(challenger: Option, incumbent: Option, cadence: Cadence, scale: Fraction) -> schema.Crossing:
    """Where the cumulative cost of the challenger meets `scale` times that of the incumbent."""
    extra = to_fraction(challenger.upfront) - scale * to_fraction(incumbent.upfront)
    saving = scale * to_fraction(incumbent.per_run) - to_fraction(challenger.per_run)
    meet = _invert_annuity(extra / saving, cadence.decay) if extra * saving > 0 else None
    run: int | None = None
    ahead_until = None
    if extra > 0:
        run = None if meet is None else math.ceil(meet)
    elif meet is not None:
        ahead_until = math.floor(meet)
    elif extra < 0 or saving >= 0:
        run = 0
    days = cadence.days(run)
    in_time = days is not None and days <= (cadence.lifetime_days or 0)
    return {
        "run": run,
        "ahead_until": ahead_until,
        "days": days,
        "date": add_days(cadence.start, days),
        "before_retraining": in_time if cadence.lifetime_days else None,
    }


def _invert_annuity(factor: Fraction, decay: float) -> Fraction | float | None:
    """The number of runs that has this annuity factor. None if even a perpetuity falls short of it."""
    if not decay:
        return factor
    share = factor * math.expm1(decay)  # of a perpetuity's value
    return -math.log1p(-share) / decay if share < 1 else None


def add_days(start: date | None, days: float | None) -> str | None:
    """The ISO date `days` after `start`, or None if either is unknown or the calendar ends first."""
    if start is None or days is None or days > date.max.toordinal() - start.toordinal():
        return None
    return (start + timedelta(days=math.ceil(days))).isoformat()
