"""Measuring time and memory, the same way for every candidate."""

import ctypes
import os
import pickle
import platform
import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from netgain.arrays import THREAD_LIMIT, T
from netgain.economics.resource_usage import Usage

SAMPLE_EVERY = 0.004  # seconds between looks at the memory in use
MIN_SECONDS = 0.02  # a quicker call is repeated for this long, as one reading of it is mostly noise


def measure(work: Callable[[], T], *, repeat: bool = False) -> tuple[T, Usage]:
    """`work`'s result, with its wall time, CPU time and peak rise in resident memory. `repeat` averages quick calls."""
    import psutil

    # Memory that an earlier model freed would be reused unseen: a fit that takes 13 MB then measures 0.
    with suppress(AttributeError, TypeError):  # only glibc has this
        ctypes.CDLL(None).malloc_trim(0)
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(SAMPLE_EVERY):
            sizes.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    wall, cpu, calls = time.perf_counter(), time.process_time(), 1
    try:
        result = work()
        while repeat and time.perf_counter() - wall < MIN_SECONDS:
            result, calls = work(), calls + 1
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    finally:
        done.set()
        watcher.join()
    return result, Usage(wall / calls, cpu / calls, max(*sizes, process.memory_info().rss) - sizes[0])


def measure_size(model: object) -> int | None:
    try:
        return len(pickle.dumps(model))
    except (pickle.PicklingError, AttributeError, TypeError):  # such as a class defined inside a function
        return None


def count_cores() -> int:
    """The threads that a learner may use."""
    from joblib import cpu_count

    return THREAD_LIMIT or int(cpu_count(only_physical_cores=True))


@cache
def describe_machine() -> str:
    """The kind of machine, which says whether two timings can be compared."""
    # `platform.processor()` is empty on Linux, and case files price machines by this name.
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{named[1] if named else platform.processor() or platform.machine()}, {os.cpu_count()} cores"
