"""Threads don't survive a fork, so a Polars that was used before one waits for ever after it."""

import os
import threading
from contextlib import suppress
from functools import cache

import polars as pl

from netgain.errors import InputError

PATIENCE = 5.0  # seconds, for what takes a millisecond


def refuse_broken_fork() -> None:
    if _start_trial(os.getpid()).is_alive():
        raise InputError(
            "This process was forked after Polars had started its threads, so it would hang. Start workers with "
            '"spawn" or "forkserver", or fork before any table or policy is read (in Gunicorn, drop --preload).'
        )


@cache
def _start_trial(process: int) -> threading.Thread:
    """A small job for Polars' threads, once in each process. Polars can't be asked whether it has any."""
    trial = threading.Thread(target=lambda: pl.DataFrame({"a": [1, 2], "b": [1, 2]})[[1, 0]], daemon=True)
    with suppress(RuntimeError):  # no thread can start while the interpreter shuts down
        trial.start()
        trial.join(PATIENCE)
    return trial
