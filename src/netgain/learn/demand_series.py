"""Finds the series in a table that holds several, such as one for each store and product."""

from dataclasses import dataclass, replace

import numpy as np

from netgain.arrays import Floats, Ints
from netgain.learn.task import Task

SHORTEST = 8  # rows in the average series


@dataclass(frozen=True)
class Series:
    """The features that tell apart the rows of one moment. Numbers count too: stores are often numbered."""

    features: Ints
    labels: tuple[Floats, ...]  # for each of those features, its distinct values in order
    sizes: tuple[Floats, ...]  # the mean outcome of each label, or its log; then NaN for an unknown label
    known: Ints  # the combinations of labels seen in training
    multiplies: bool  # effects scale the outcome, which is never negative but for the odd return

    @classmethod
    def learn(cls, task: Task) -> "Series":
        total = float(np.abs(task.y).sum())
        multiplies = bool(task.y.sum() > 0.95 * total)
        features = _naming_features(task)
        labels, sizes, combination = [], [], np.zeros(len(task.y), np.intp)
        for column in task.x.T[features]:
            distinct, label = np.unique(_gaps_as_label(column), return_inverse=True)
            size = np.bincount(label, task.weight * task.y) / np.bincount(label, task.weight)
            size = np.log(size.clip(0) + 1e-3 * total / len(label)) if multiplies else size
            labels.append(distinct)
            sizes.append(np.r_[size, np.nan])
            combination = combination * (len(distinct) + 1) + label
        return cls(
            np.array(features, np.intp), tuple(labels), tuple(sizes), np.unique(combination), multiplies
        )

    def read(self, x: Floats) -> tuple[Ints, Floats]:
        """Each row's series, `len(known)` for a new one; and the features, with sizes in place of labels."""
        combination, sized = np.zeros(len(x), np.intp), x.copy()
        for feature, labels, sizes in zip(self.features, self.labels, self.sizes, strict=True):
            label = _position(labels, _gaps_as_label(x[:, feature]))
            combination = combination * (len(labels) + 1) + label
            sized[:, feature] = sizes[label]
        return _position(self.known, combination), sized

    def rename(self, task: Task) -> tuple[Ints, Task]:
        """`read` for a task, whose labels become numbers."""
        series, sized = self.read(task.x)
        levels = tuple(0 if feature in self.features else count for feature, count in enumerate(task.levels))
        return series, replace(task, x=sized, levels=levels)


def _gaps_as_label(column: Floats) -> Floats:
    return np.fmax(column, -np.inf)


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
        """Rises with the rows told apart, and falls with the gaps in the grid of series by moments."""
        count = len(np.unique(series))
        cells = len(np.unique(series * len(moments) + moment))
        return cells**2 / (count * len(moments)) ** 0.75 if count * SHORTEST <= rows else 0

    chosen: list[int] = []
    series = np.zeros(rows, np.intp)
    while codes:
        fills = {feature: fill(series * (code.max() + 1) + code) for feature, code in codes.items()}
        worthwhile = 1.3 * fill(series)
        codes = {feature: code for feature, code in codes.items() if fills[feature] > worthwhile}
        if codes:
            chosen.append(max(codes, key=fills.__getitem__))
            code = codes.pop(chosen[-1])
            series = np.unique(series * (code.max() + 1) + code, return_inverse=True)[1]
    return chosen
