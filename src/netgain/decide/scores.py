"""What a model says about each row, before anyone has checked that it is a probability."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from netgain.arrays import Array, Floats, Ints, PerRow, T, materialize
from netgain.case.case import Case
from netgain.case.payoff import price_purchases
from netgain.case.rows import RowIndex, Rows

READY, WAITING = -1, -2  # under a budget, a row may have to wait for what other rows are told
ROUNDED = 0.03  # saved probabilities may add up to 1 only this nearly


@dataclass(frozen=True)
class Scores:
    """With two outcomes, one score a row. With more, a column for each. For a quantity, its likely values.

    Where actions change the outcome: uplift scores, or a forecast of rows by actions by outcomes.
    """

    values: Floats
    pos_label: int = 1  # the outcome that a lone score predicts
    are_probabilities: bool = False
    purchases: Array | None = (
        None  # rows by priced sources: 1 for the first that was consulted, and 0 if it wasn't
    )
    wanted: Ints | None = (
        None  # the source that each row has to consult before it can act; or READY, or WAITING
    )

    @classmethod
    def from_array(cls, values: Floats, pos_label: int, case: Case) -> "Scores":
        """From `values` (rows by columns). They count as probabilities only if every one of them could be."""
        if case.has_effects:
            return cls(values[:, 0] if values.shape[1:] == (1,) else values)
        if not case.outcome_names:
            return cls(values)
        values = values[:, 0] if values.shape[1] == 1 else values
        is_valid = values.size == 0 or (values.min() >= 0 and values.max() <= 1)
        if is_valid and values.ndim == 2:
            is_valid = bool((np.abs(values.sum(axis=1) - 1) <= ROUNDED).all())
        if values.ndim == 2 and values.shape[1] == 2:
            values = values[:, pos_label] if is_valid else values[:, pos_label] - values[:, 1 - pos_label]
        return cls(values, pos_label, bool(is_valid))

    @classmethod
    def concatenate(cls, parts: Sequence["Scores"]) -> "Scores":
        bought = [part.purchases for part in parts if part.purchases is not None]
        values, purchases = (
            np.concatenate([part.values for part in parts]),
            np.concatenate(bought) if bought else None,
        )
        return replace(parts[0], values=values, purchases=purchases, wanted=None)

    def take(self, rows: RowIndex) -> "Scores":
        purchases, wanted = (None if each is None else each[rows] for each in (self.purchases, self.wanted))
        return replace(self, values=self.values[rows], purchases=purchases, wanted=wanted)

    @property
    def range(self) -> tuple[float, float]:
        if self.are_probabilities or not self.values.size:
            return 0.0, 1.0
        return float(self.values.min()), float(self.values.max())

    def for_outcome(self, pos_label: int) -> "Scores":
        """A lone score, turned round if it is for the other outcome."""
        if pos_label == self.pos_label or self.values.ndim > 1:
            return self
        return replace(self, values=self.are_probabilities - self.values, pos_label=pos_label)

    def bill(self, rows: Rows) -> Floats | float:
        """What these scores cost to get, in each row of weight 1."""
        return 0.0 if self.purchases is None else price_purchases(rows, self.purchases)

    @property
    def columns(self) -> list[Floats]:
        return [self.values] if self.values.ndim == 1 else list(self.values.T)

    def probabilities(self) -> Floats:
        assert self.are_probabilities
        return np.array(to_probabilities(self.columns, self.pos_label)).T


def to_probabilities(scores: Sequence[PerRow], pos_label: int) -> list[PerRow]:
    """Each outcome's probability, with the scores taken as they are."""
    if len(scores) == 1:
        return order_by_outcome(1 - scores[0], scores[0], pos_label)
    whole = materialize(sum(scores))
    return [score / whole for score in scores]


def order_by_outcome(other: T, own: T, pos_label: int) -> list[T]:
    """A value for the other outcome and one for `pos_label`, in the order of the two outcomes."""
    return [other, own] if pos_label else [own, other]


def round_float32(scores: PerRow) -> PerRow:
    """The short decimals that 32-bit scores stand for. In 32 bits, 0.7 is a little less, and would miss a cut-off."""
    rounded = materialize(np.floor(scores * 1e6 + 0.5) / 1e6)
    return np.where(rounded.astype(np.float32).astype(np.float64) == scores, rounded, scores)
