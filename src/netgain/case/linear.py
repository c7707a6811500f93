"""Payoffs that are fixed sums plus shares of amounts. Their amounts can be added up first, and priced after."""

from functools import lru_cache
from typing import Any

import numpy as np

from netgain.arrays import Floats
from netgain.case.case import Case
from netgain.case.formula import Formula


def rates(case: Case) -> Floats | None:
    """By action and outcome: the fixed sum, then the share of each payoff column. None if it isn't linear."""
    return _rates(case.cells, tuple(case.assumed.items()), tuple(case.payoff_columns))


@lru_cache(maxsize=16)
def _rates(
    cells: tuple[tuple[Formula, ...], ...], assumed: tuple[tuple[str, float], ...], columns: tuple[str, ...]
) -> Floats | None:
    one, *others = map(_Linear, np.eye(1 + len(columns)))
    values = dict([*assumed, *zip(columns, others, strict=True)])
    try:
        with np.errstate(all="ignore"):
            return np.array([[(0 * one + cell(values)).rates for cell in row] for row in cells])
    except TypeError:
        return None


class _Linear:
    """Stands in for a column in a formula, and refuses every operation that would bend it."""

    __array_ufunc__ = None

    def __init__(self, rates: Floats) -> None:
        self.rates = rates

    def __add__(self, other: Any) -> "_Linear":
        is_linear = isinstance(other, _Linear)
        return _Linear(self.rates + (other.rates if is_linear else float(other) * np.eye(len(self.rates))[0]))

    def __mul__(self, other: Any) -> "_Linear":
        return _Linear(self.rates * float(other))

    def __truediv__(self, other: Any) -> "_Linear":
        return _Linear(self.rates / float(other))

    def __neg__(self) -> "_Linear":
        return self * -1

    def __sub__(self, other: Any) -> "_Linear":
        return self.__add__(other * -1)

    def __rsub__(self, other: Any) -> "_Linear":
        return (-self).__add__(other)

    def __eq__(self, other: object) -> bool:
        raise TypeError

    __radd__, __rmul__ = __add__, __mul__
