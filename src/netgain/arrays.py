"""Names for the arrays that pass between layers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]


def blocks(rows: int, width: int = 1) -> list[slice]:
    """Slices of rows small enough that `width` numbers for each stay in the processor's cache."""
    step = max(1, 65_536 // width)
    return [slice(start, start + step) for start in range(0, rows, step)]
