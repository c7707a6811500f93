"""What a model says about each row, before anyone has checked that it is a probability."""

from dataclasses import dataclass, replace

import numpy as np

from netgain.arrays import Floats
from netgain.case.case import Case
from netgain.case.rows import Selection

ROUNDED = 0.03  # saved probabilities may add up to 1 only this nearly


@dataclass(frozen=True)
class Scores:
    """With two outcomes, one score a row. With more, a column for each. For a quantity, its likely values."""

    values: Floats
    about: int = 1  # the outcome that a lone score speaks for
    are_probabilities: bool = False

    @classmethod
    def of(cls, values: Floats, about: int, case: Case) -> "Scores":
        """From rows by columns. They count as probabilities only if every one of them could be."""
        if not case.outcome_names:
            return cls(values)
        values = values[:, 0] if values.shape[1] == 1 else values
        fit = values.size == 0 or (values.min() >= 0 and values.max() <= 1)
        if fit and values.ndim == 2:
            fit = bool((np.abs(values.sum(axis=1) - 1) <= ROUNDED).all())
        if values.ndim == 2 and values.shape[1] == 2:
            values = values[:, about] if fit else values[:, about] - values[:, 1 - about]
        return cls(values, about, bool(fit))

    def take(self, rows: Selection) -> "Scores":
        return replace(self, values=self.values[rows])

    def probabilities(self) -> Floats:
        assert self.are_probabilities
        if self.values.ndim == 2:
            return np.asarray(self.values / self.values.sum(axis=1, keepdims=True))
        return self.beside(1 - self.values, self.values)

    def beside(self, other: Floats | float, own: Floats) -> Floats:
        """Rows by two outcomes, from a value for the scored outcome and one for the other."""
        both = np.empty((len(own), 2), order="F")
        both[:, self.about], both[:, 1 - self.about] = own, other
        return both
