"""Break-even: the run at which an option dearer to set up, and cheaper to run, has paid for itself."""

import math
from dataclasses import dataclass
from datetime import date, timedelta
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from netgain.arrays import Floats
from netgain.economics.frontier import Option, exact, has_ratio
from netgain.errors import InputError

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

    def days(self, runs: float | None) -> float | None:
        """How long this many runs take."""
        return None if runs is None or not self.runs_per_year else runs * DAYS_A_YEAR / self.runs_per_year


def cumulative_cost(option: Option, runs: ArrayLike, cadence: Cadence) -> Floats:
    """The present value of the upfront cost and of each number of runs, with no retraining."""
    count, decay = np.asarray(runs, np.float64), cadence.decay
    annuity = -np.expm1(-decay * count) / math.expm1(decay) if decay else count
    return option.upfront + option.per_run * annuity


def break_even(
    challenger: Option, incumbent: Option, cadence: Cadence, lower_is_better: bool = False
) -> dict[str, Any]:
    """When the challenger's cumulative cost falls to the incumbent's for good, as a JSON-ready record.

    - `run`: the first such run. It is 0 if the challenger is never behind, and None for never.
    - `ahead_until`: if it starts ahead and is overtaken, the last run at which it is not behind.
    - `days`, `date`, `before_retraining`: `run` at the cadence; None where the cadence doesn't say.

    Each has a twin ending in `_per_effect`, for cost per unit of effect. Those are all None if that has no
    meaning for either option, and `has_per_effect` is then false.
    """
    plain = _crossing(challenger, incumbent, cadence, Fraction(1))
    comparable = has_ratio(challenger, lower_is_better) and has_ratio(incumbent, lower_is_better)
    per_effect = (
        _crossing(challenger, incumbent, cadence, exact(challenger.effect) / exact(incumbent.effect))
        if comparable
        else dict.fromkeys(plain)
    )
    return {
        "challenger": challenger.name,
        "incumbent": incumbent.name,
        **plain,
        "has_per_effect": comparable,
        **{f"{key}_per_effect": value for key, value in per_effect.items()},
    }


def _crossing(challenger: Option, incumbent: Option, cadence: Cadence, scale: Fraction) -> dict[str, Any]:
    """The challenger against `scale` of the incumbent."""
    extra = exact(challenger.upfront) - scale * exact(incumbent.upfront)
    saving = scale * exact(incumbent.per_run) - exact(challenger.per_run)
    meet = _runs_worth(extra / saving, cadence.decay) if extra * saving > 0 else None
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
        "date": day_after(cadence.start, days),
        "before_retraining": in_time if cadence.lifetime_days else None,
    }


def _runs_worth(worth: Fraction, decay: float) -> Fraction | float | None:
    """How many discounted runs are worth `worth` runs today. None if endless runs fall short of it."""
    if not decay:
        return worth
    share = worth * math.expm1(decay)  # of the worth of endless runs
    return -math.log1p(-share) / decay if share < 1 else None


def day_after(start: date | None, days: float | None) -> str | None:
    if start is None or days is None or days > date.max.toordinal() - start.toordinal():
        return None
    return (start + timedelta(days=math.ceil(days))).isoformat()
