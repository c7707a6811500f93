"""Finds the series in a table that holds several, such as one for each store and product."""

from dataclasses import dataclass

import numpy as np

from netgain.arrays import Floats, Ints
from netgain.learn.task import Task

SHORTEST = 8  # rows in the average series


@dataclass(frozen=True)
class Series:
    """The features that tell apart the rows of one moment. Numbers count, since a store is often an integer."""

    features: Ints
    labels: tuple[Floats, ...]  # for each of those features, its distinct values in order
    sizes: tuple[Floats, ...]  # the mean outcome of each label, then NaN for an unknown one
    known: Ints  # the combinations of labels seen in training

    @classmethod
    def learn(cls, task: Task) -> "Series":
        features = _naming_features(task)
        labels, sizes, combination = [], [], np.zeros(len(task.y), np.intp)
        for column in task.x.T[features]:
            distinct, label = np.unique(column, return_inverse=True)
            labels.append(distinct)
            sizes.append(np.r_[np.bincount(label, task.weight * task.y) / np.bincount(label, task.weight), np.nan])
            combination = combination * (len(distinct) + 1) + label
        return cls(np.array(features, np.intp), tuple(labels), tuple(sizes), np.unique(combination))

    def read(self, x: Floats) -> tuple[Ints, Floats]:
        """Each row's series, `len(known)` for a new one; and the mean outcome of each of its labels."""
        combination, sizes = np.zeros(len(x), np.intp), np.empty((len(x), len(self.features)))
        for k, feature in enumerate(self.features):
            label = _position(self.labels[k], x[:, feature])
            combination = combination * (len(self.labels[k]) + 1) + label
            sizes[:, k] = self.sizes[k][label]
        return _position(self.known, combination), sizes


def _position(known: Floats | Ints, values: Floats | Ints) -> Ints:
    at = np.searchsorted(known, values).clip(max=len(known) - 1)
    return np.where(known[at] == values, at, len(known))


def _naming_features(task: Task) -> list[int]:
    if task.layout.time is None:
        return []
    rows = len(task.y)
    moments, moment = np.unique(task.layout.time, return_inverse=True)
    codes = {
        feature: np.unique(column, return_inverse=True)[1]
        for feature, column in enumerate(task.x.T)
        if len(moments) < rows and (column == np.rint(column)).mean() > 0.5
    }

    def fill(series: Ints) -> float:
        """The rows told apart, times the share of the grid of series by moments that they fill."""
        count = len(np.unique(series))
        cells = len(np.unique(series * len(moments) + moment))
        return cells**2 / (count * len(moments)) ** 0.75 if count * SHORTEST <= rows else 0

    chosen: list[int] = []
    series = np.zeros(rows, np.intp)
    while codes:
        fills = {feature: fill(series * (code.max() + 1) + code) for feature, code in codes.items()}
        best = max(fills, key=fills.__getitem__)
        if fills[best] < 1.3 * fill(series):
            break
        chosen.append(best)
        code = codes.pop(best)
        series = np.unique(series * (code.max() + 1) + code, return_inverse=True)[1]
    return chosen
