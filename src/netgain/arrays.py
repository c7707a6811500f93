"""Names for the arrays that pass between layers, and how to work through large ones."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from decimal import Decimal
from functools import cache, singledispatch
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
# A value for each row: an array, a constant, or a column inside an engine, which answers to NumPy's functions
# too. A function of these is written once, and runs wherever the rows are.
PerRow = Any

T = TypeVar("T")

# Rows. Smaller blocks keep threads waiting for the interpreter, and larger ones leave the cache.
BLOCK = 250_000
MOST_THREADS = 8  # for arithmetic; more would only queue for the interpreter
_LOCAL = threading.local()


def count_threads() -> int:
    """The threads that work may use from this one."""
    return 1 if getattr(_LOCAL, "is_single", False) else _count_cores()


@cache
def _count_cores() -> int:
    """Within a container's limit. Workers of joblib and Dask are given theirs as OMP_NUM_THREADS."""
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdigit() and int(asked):
        return int(asked)
    from joblib import cpu_count

    return int(cpu_count())


def run_on_one_thread(work: Callable[..., T], *arguments: Any) -> T:
    """For work that runs beside other work, which has the other cores."""
    before, _LOCAL.is_single = getattr(_LOCAL, "is_single", False), True
    try:
        return work(*arguments)
    finally:
        _LOCAL.is_single = before


def limit_blas(*, with_scipy: bool = True) -> Any:
    """NumPy and SciPy each have a pool of spinning BLAS threads, which starve each other and LightGBM.

    On a busy machine they also make small products many times slower. Work in NumPy alone need not import SciPy.
    """
    return _thread_pools(with_scipy).limit(limits=1, user_api="blas")


@cache
def _thread_pools(with_scipy: bool) -> Any:
    if with_scipy:
        import scipy.linalg  # noqa: F401  (only libraries that are loaded can be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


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


@singledispatch
def materialize(values: PerRow) -> PerRow:
    """Marks values that are used more than once, which an engine would otherwise work out each time. Or a list."""
    return values


@singledispatch
def pick(index: PerRow, options: Sequence[PerRow]) -> PerRow:
    """`options[index]`, row by row."""
    found = options[0]
    for number in range(1, len(options)):
        found = select(index == number, options[number], found)
    return found


def renumber(codes: Ints) -> Ints:
    """The codes relabelled from 0 up, in the same order and with no gaps."""
    return np.asarray((np.cumsum(np.bincount(codes) > 0) - 1)[codes])


def sum_ahead(values: Floats, group: Ints, queue: Ints) -> Floats:
    """For each row, the sum of `values` over those of its `group` that precede it in `queue`, which is by group."""
    before, ordered = np.cumsum(values[queue]) - values[queue], group[queue]
    ahead = np.empty(len(queue))
    ahead[queue] = before - before[np.searchsorted(ordered, ordered)]
    return ahead


def decimals(step: float) -> int:
    """The number of decimal places in `step`."""
    return -int(Decimal(repr(float(step))).as_tuple().exponent)


def total(values: Floats) -> float:
    """The sum of all values: twice as quick as `sum`, and silent where it overflows."""
    return float(np.einsum("abc"[: values.ndim] + "->", values))


def blockwise(work: Callable[[slice], T], rows: int, size: int = BLOCK) -> list[T]:
    """`work` on each block of rows, in order. Large jobs use every core, since NumPy frees the interpreter.

    The caller works too, beside a lasting pool. `ThreadPoolExecutor.map` would deadlock on that pool where jobs nest,
    and on a new pool for each call it makes `best_cutoff` on a million rows 16% slower.
    """
    waiting, done = iter(starts := range(0, rows, size)), {}

    def run() -> None:
        with np.errstate(all="ignore"):  # callers check their results, and can then name the rows at fault
            for start in waiting:
                done[start] = work(slice(start, start + size))

    helpers = []
    for _ in range(min(count_threads(), MOST_THREADS, len(starts) // 2) - 1 if len(starts) > 3 else 0):
        # Pools close when the main thread ends, though others may still be at work.
        with suppress(RuntimeError):
            helpers.append(_pool(os.getpid()).submit(run))
    try:
        run()
    finally:
        for helper in helpers:
            if not helper.cancel():  # one that never started is not waited for, so jobs may nest
                helper.result()
    return [done[start] for start in starts]


def run_openmp(work: Callable[[], T]) -> T:
    """`work`, which may start OpenMP's threads. The thread that survived a fork would wait for ever on its old ones."""
    is_main = threading.current_thread() is threading.main_thread()
    return _pool(os.getpid()).submit(work).result() if is_main else work()


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, as threads don't survive a fork."""
    return ThreadPoolExecutor(MOST_THREADS, "netgain")
