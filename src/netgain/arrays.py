"""Names for the arrays that pass between layers, and how to work through large ones."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
T = TypeVar("T")

BLOCK = (
    125_000  # rows: smaller blocks keep threads waiting for the interpreter, and larger ones leave the cache
)


def blocks(rows: int, width: int = 1) -> list[slice]:
    """Slices of rows small enough that `width` numbers for each stay in the processor's cache."""
    step = max(1, 65_536 // width)
    return [slice(start, start + step) for start in range(0, rows, step)]


def select(flags: Flags, chosen: Any, other: Any) -> Floats:
    """`np.where` for floats without a branch, which a processor mispredicts on flags as random as outcomes."""
    chosen, other = (np.asarray(values, np.float64).view(np.int64) for values in (chosen, other))
    bits = np.bitwise_xor(chosen, other, out=np.empty(len(flags), np.int64))
    bits *= flags
    bits ^= other
    return np.asarray(bits.view(np.float64))


def blockwise(work: Callable[[slice], T], rows: int) -> list[T]:
    """`work` on each block of rows, in order. Large jobs use every core, since NumPy frees the interpreter."""

    def run(parts: Sequence[slice]) -> list[T]:
        with np.errstate(all="ignore"):  # callers check their results, and can then name the rows at fault
            return [work(part) for part in parts]

    parts = [slice(start, start + BLOCK) for start in range(0, rows, BLOCK)]
    threads = min(os.cpu_count() or 1, 8, len(parts) // 2)
    if threads < 2:
        return run(parts)
    each = -(-len(parts) // threads)
    with ThreadPoolExecutor(threads - 1) as pool:
        others = pool.map(run, [parts[start : start + each] for start in range(each, len(parts), each)])
        return run(parts[:each]) + [result for share in others for result in share]
