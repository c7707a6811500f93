"""Features as a matrix that a linear model can use."""

from dataclasses import dataclass

import numpy as np

from netgain.arrays import Floats, Ints
from netgain.learn.task import Task

MOST_CATEGORIES = 256  # over all features, so that memory doesn't grow with the number of levels


@dataclass(frozen=True)
class Dense:
    """Standardised numbers, then a flag for each number that had gaps, then one for each common category."""

    numbers: Ints  # the features that are numbers and vary
    centre: Floats
    scale: Floats
    gappy: Ints
    categorical: Ints  # with `codes`: the feature and the category of each flag
    codes: Floats

    @classmethod
    def learn(cls, task: Task) -> "Dense":
        numbers, gappy, categories = [], [], []
        for feature, levels in enumerate(task.levels):
            column = task.x[:, feature].astype(np.float64)
            known = column[np.isfinite(column)]
            if levels:
                counts = np.bincount(known.astype(np.intp))
                categories += [(-counts[code], feature, code) for code in np.flatnonzero(counts)]
            elif len(known):
                if known.min() < known.max():
                    numbers.append((feature, known.mean(), known.std()))
                if len(known) < len(column):
                    gappy.append(feature)
        features, centre, scale = np.array(numbers).reshape(-1, 3).T
        _, categorical, codes = np.array(sorted(categories)[:MOST_CATEGORIES], np.intp).reshape(-1, 3).T
        return cls(
            features.astype(np.intp),
            centre.astype(np.float32),
            scale.astype(np.float32),
            np.array(gappy, np.intp),
            categorical.copy(),
            codes.astype(np.float32),
        )

    def transform(self, x: Floats) -> Floats:
        """A gap becomes the mean. A rare or unseen category raises no flag."""
        numbers = (x[:, self.numbers] - self.centre) / self.scale
        numbers[~np.isfinite(numbers)] = 0
        parts = [numbers, np.isnan(x[:, self.gappy]), x[:, self.categorical] == self.codes]
        return np.concatenate(parts, axis=1, dtype=np.float32)
