"""Finds the series in a table that holds several, such as one for each store and product."""

from dataclasses import dataclass, replace

import numpy as np

from netgain.arrays import Floats, Ints
from netgain.learn.base import TrainingData

MIN_SERIES_ROWS = 8  # rows in the average series
OUTLIER_FACTOR = 3  # times the outcome that one row in 200 exceeds


@dataclass(frozen=True)
class SeriesEncoder:
    """The features that tell apart the rows of one timestamp. Numbers count too: stores are often numbered."""

    features: Ints
    labels: tuple[Floats, ...]  # for each of those features, its distinct values in order
    sizes: tuple[Floats, ...]  # the mean outcome of each label, or its log; then NaN for an unknown label
    known: Ints  # the combinations of labels seen in training
    multiplies: bool  # effects scale the outcome, which is never negative but for the odd return

    @classmethod
    def fit(cls, data: TrainingData) -> "SeriesEncoder":
        total = float(np.abs(data.y).sum())
        multiplies = bool(data.y.sum() > 0.95 * total)
        features = _find_key_features(data)
        labels, sizes, combination = [], [], np.zeros(len(data.y), np.intp)
        for column in data.x.T[features]:
            distinct, label = np.unique(_fill_missing(column), return_inverse=True)
            size = np.bincount(label, data.weight * data.y) / np.bincount(label, data.weight)
            size = np.log(size.clip(0) + 1e-3 * total / len(label)) if multiplies else size
            labels.append(distinct)
            sizes.append(np.r_[size, np.nan])
            combination = combination * (len(distinct) + 1) + label
        known = np.unique(combination)
        return cls(np.array(features, np.intp), tuple(labels), tuple(sizes), known, multiplies)

    def transform(self, x: Floats) -> tuple[Ints, Floats]:
        """Each row's series, `len(known)` for a new one; and the features, with labels target-encoded."""
        combination, sized = np.zeros(len(x), np.intp), x.copy()
        for feature, labels, sizes in zip(self.features, self.labels, self.sizes, strict=True):
            label = _find_position(labels, _fill_missing(x[:, feature]))
            combination = combination * (len(labels) + 1) + label
            sized[:, feature] = sizes[label]
        return _find_position(self.known, combination), sized

    def transform_data(self, data: TrainingData) -> tuple[Ints, TrainingData]:
        """`transform` for training data, whose labels become numbers."""
        series, sized = self.transform(data.x)
        levels = tuple(0 if feature in self.features else count for feature, count in enumerate(data.levels))
        return series, replace(data, x=sized, levels=levels)


def _fill_missing(column: Floats) -> Floats:
    return np.fmax(column, -np.inf)


def _find_position(known: Floats | Ints, values: Floats | Ints) -> Ints:
    at = np.searchsorted(known, values).clip(max=len(known) - 1)
    return np.where(known[at] == values, at, len(known))


def winsorize(data: TrainingData) -> TrainingData:
    """Cap outcomes far beyond the rest of their series: one slip of the keyboard would sway every mean."""
    series, _ = SeriesEncoder.fit(data).transform(data.x)
    size = np.abs(data.y)
    if not size.any():
        return data
    for _ in range(3):  # an outlier inflates the mean that it is measured against
        usual = (np.bincount(series, size) / np.maximum(np.bincount(series, size > 0), 1))[series]
        high = np.quantile(size[size > 0] / usual[size > 0], 0.995, method="higher")
        size = np.minimum(size, np.ceil(OUTLIER_FACTOR * high * usual))  # a count stays whole
    return replace(data, y=np.sign(data.y) * size)


def _find_key_features(data: TrainingData) -> list[int]:
    """Add the feature that best completes a grid of series by timestamps, while any tells more rows apart."""
    if data.splitter.time is None:
        return []
    timestamps, timestamp = np.unique(data.splitter.time, return_inverse=True)
    _, place, ties = np.unique(data.y, return_inverse=True, return_counts=True)
    rank = (np.cumsum(ties) - ties / 2)[place]
    codes = {}
    for feature, column in enumerate(data.x.T):
        if len(timestamps) < len(column) and (column == np.rint(column)).mean() > 0.5:
            code = np.unique(column, return_inverse=True)[1]
            if _is_significant(code, rank):
                codes[feature] = code

    chosen: list[int] = []
    series, told_apart = np.zeros(len(timestamp), np.intp), len(timestamps)
    while codes:
        options = {}
        for feature, code in codes.items():
            names, finer = np.unique(series * (code.max() + 1) + code, return_inverse=True)
            cells = len(np.unique(finer * len(timestamps) + timestamp))
            if cells > 1.1 * told_apart and len(names) * MIN_SERIES_ROWS <= len(timestamp):
                options[feature] = (cells**2 / len(names) ** 0.75, cells, finer)
        if not options:
            break
        chosen.append(max(options, key=lambda feature: options[feature][0]))
        _, told_apart, series = options.pop(chosen[-1])
        codes = {feature: codes[feature] for feature in options}
    return chosen


def _is_significant(code: Ints, rank: Floats) -> bool:
    """Whether the outcome's ranks differ between the labels by well more than chance (Kruskal-Wallis)."""
    between = (np.bincount(code, rank - rank.mean()) ** 2 / np.bincount(code)).sum()
    freedom = code.max()
    return bool(between > rank.var() * (freedom + 6 * np.sqrt(2 * freedom)))
