"""Measuring time and memory, the same way for every candidate."""

import ctypes
import os
import pickle
import platform
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from netgain.arrays import T, count_threads
from netgain.economics.resource_usage import Usage

SAMPLE_EVERY = 0.004  # seconds between looks at the memory in use
_SCHEDULE = Path("/proc/thread-self/schedstat")
MIN_SECONDS = 0.02  # a quicker call is repeated for this long, as one reading of it is mostly noise


@dataclass(frozen=True)
class Timer:
    """Times that don't depend on what else the machine is doing."""

    is_alone: bool = (
        True  # otherwise the work stays on this thread, and its memory can't be told from the rest
    )
    may_wait: bool = False  # on a disk or a service, so that its CPU time is not all of its time

    def measure(self, work: Callable[[], T], *, repeat: bool = False) -> tuple[T, Usage]:
        """`work`'s result, with its time, CPU time and peak rise in resident memory. `repeat` averages quick calls."""
        cpu_time = time.process_time if self.is_alone else time.thread_time
        with _watch_memory() if self.is_alone else nullcontext([0]) as sizes:
            wall, cpu, queued, calls = time.perf_counter(), cpu_time(), self._read_queued(), 1
            result = work()
            while repeat and time.perf_counter() - wall < MIN_SECONDS:
                result, calls = work(), calls + 1
            wall, cpu, queued = time.perf_counter() - wall, cpu_time() - cpu, self._read_queued() - queued
        seconds = max(wall - queued, min(wall, cpu / count_threads())) if self.may_wait else cpu
        return result, Usage(seconds / calls, cpu / calls, max(sizes) - sizes[0])

    def _read_queued(self) -> float:
        """The seconds for which this thread has waited for a core. Only Linux tells."""
        return int(_SCHEDULE.read_text().split()[1]) / 1e9 if self.may_wait and _SCHEDULE.exists() else 0.0


@contextmanager
def _watch_memory() -> Iterator[list[int]]:
    """The process's resident size, from now until the block ends."""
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
    try:
        yield sizes
    finally:
        done.set()
        watcher.join()
        sizes.append(process.memory_info().rss)


def measure_size(model: object) -> int | None:
    try:
        return len(pickle.dumps(model))
    except (pickle.PicklingError, AttributeError, TypeError):  # such as a class defined inside a function
        return None


@cache
def describe_machine() -> str:
    """The kind of machine, which says whether two timings can be compared."""
    # `platform.processor()` is empty on Linux, and case files price machines by this name.
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{named[1] if named else platform.processor() or platform.machine()}, {os.cpu_count()} cores"
