"""Features that follow the calendar year, such as the month. With little history they stand in for any trend."""

from dataclasses import dataclass, replace

import numpy as np

from netgain.arrays import Flags, Floats
from netgain.learn.base import TrainingData

YEAR = 365.25
FEWEST_YEARS = 2.5  # from which a day of the year can be told from chance


def find_yearly_features(data: TrainingData) -> Flags:
    """Those that depend on the time alone, seldom fall, and pass through their values about once a year."""
    if (time := data.splitter.time) is None:
        return np.zeros(data.x.shape[1], bool)
    _, first, moment = np.unique(time, return_index=True, return_inverse=True)

    def is_yearly(column: Floats) -> bool:
        steps, distinct = np.diff(values := column[first]), len(np.unique(values))
        is_slow = (steps < 0).sum() < 0.1 * len(steps) and np.count_nonzero(steps) < distinct * (
            1 + np.ptp(time) / YEAR
        )
        return bool(distinct > 4 and is_slow and (column == values[moment]).all())

    return np.array([is_yearly(column) for column in data.x.T], bool)


def drop_unproven_seasons(data: TrainingData) -> TrainingData:
    time = data.splitter.time
    if time is None or np.ptp(time) >= FEWEST_YEARS * YEAR:
        return data
    return replace(data, x=np.where(find_yearly_features(data), np.float32(np.nan), data.x))


@dataclass(frozen=True)
class YearlyCycle:
    """The sine and cosine of the time of year. Unlike the day of the year, they make no jump at New Year."""

    day: int  # the feature that counts days

    @classmethod
    def fit(cls, data: TrainingData) -> "YearlyCycle | None":
        if (time := data.splitter.time) is None or np.ptp(time) < YEAR:
            return None
        days = (feature for feature, column in enumerate(data.x.T) if (np.abs(column - time) < 2).all())
        return next(map(cls, days), None)

    def transform(self, x: Floats) -> Floats:
        angle = x[:, self.day, None] * (2 * np.pi / YEAR)
        return np.hstack([np.sin(angle), np.cos(angle)])
