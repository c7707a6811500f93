"""Measuring time and memory, the same way for every candidate."""

import ctypes
import os
import pickle
import platform
import re
import threading
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

from netgain.arrays import THREAD_LIMIT, T
from netgain.economics.resource_usage import Usage

SAMPLE_EVERY = 0.004  # seconds between looks at the memory in use
STEADY = 0.02  # a quicker call is repeated for this long, as one reading of it is mostly noise


def measure(work: Callable[[], T], *, repeat: bool = False) -> tuple[T, Usage]:
    import psutil

    _return_free_memory()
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
        while repeat and time.perf_counter() - wall < STEADY:
            result, calls = work(), calls + 1
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    finally:
        done.set()
        watcher.join()
    return result, Usage(wall / calls, cpu / calls, max(*sizes, process.memory_info().rss) - sizes[0])


def size_of(model: object) -> int | None:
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
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return (
        f"{named.group(1) if named else platform.processor() or platform.machine()}, {os.cpu_count()} cores"
    )


def _return_free_memory() -> None:
    """Memory that an earlier candidate freed would be reused unseen, and flatter the next."""
    if _has_glibc():
        ctypes.CDLL(None).malloc_trim(0)


@cache
def _has_glibc() -> bool:
    return platform.libc_ver()[0] == "glibc"
