"""A progress bar."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(task: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on stderr. Where that is a log and not a screen, it is drawn once, at the end."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    bar = Progress(
        *columns, console=Console(stderr=True), transient=sys.stderr.isatty(), refresh_per_second=2
    )
    job = bar.add_task(task, total=None)

    def advance(done: int, total: int) -> None:
        bar.start()  # not before the first step, so that bad input gets its message alone
        bar.update(job, completed=done, total=total)

    try:
        yield advance
    except BaseException:
        bar.live.transient = True  # what went wrong gets its line alone
        raise
    finally:
        if bar.live.is_started:
            bar.stop()
