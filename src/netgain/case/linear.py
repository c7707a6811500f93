"""The coefficients of a payoff that is linear in its columns, found by running its formulas on linear forms."""

from functools import lru_cache
from typing import Any

import numpy as np

from netgain.arrays import Floats
from netgain.case.case import Case
from netgain.case.formula import Formula


def linear_coefficients(case: Case) -> Floats | None:
    """Actions by outcomes by terms: the intercept, then each payoff column. None if the payoff isn't linear."""
    return _coefficients(case.cells, tuple(case.assumed.items()), tuple(case.payoff_columns))


@lru_cache(maxsize=16)
def _coefficients(
    cells: tuple[tuple[Formula, ...], ...], assumed: tuple[tuple[str, float], ...], columns: tuple[str, ...]
) -> Floats | None:
    one, *others = map(_LinearForm, np.eye(1 + len(columns)))
    values = dict([*assumed, *zip(columns, others, strict=True)])
    try:
        with np.errstate(all="ignore"):
            return np.array([[(0 * one + cell(values)).coefficients for cell in row] for row in cells])
    except TypeError:
        return None


class _LinearForm:
    """Stands in for a column in a formula, and refuses every operation that is not linear."""

    __array_ufunc__ = None

    def __init__(self, coefficients: Floats) -> None:
        self.coefficients = coefficients

    def __add__(self, other: Any) -> "_LinearForm":
        if isinstance(other, _LinearForm):
            return _LinearForm(self.coefficients + other.coefficients)
        return _LinearForm(self.coefficients + float(other) * np.eye(len(self.coefficients))[0])

    def __mul__(self, other: Any) -> "_LinearForm":
        return _LinearForm(self.coefficients * float(other))

    def __truediv__(self, other: Any) -> "_LinearForm":
        return _LinearForm(self.coefficients / float(other))

    def __neg__(self) -> "_LinearForm":
        return self * -1

    def __sub__(self, other: Any) -> "_LinearForm":
        return self.__add__(other * -1)

    def __rsub__(self, other: Any) -> "_LinearForm":
        return (-self).__add__(other)

    def __eq__(self, other: object) -> bool:
        raise TypeError

    __radd__, __rmul__ = __add__, __mul__
