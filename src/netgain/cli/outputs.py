"""Where a command's result and progress go. Every target is checked before the work starts."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import netgain
from netgain.errors import InputError, printable
from netgain.summary.lookup import is_model_adopted


@dataclass(frozen=True)
class Outputs:
    inputs: tuple[Path | None, ...]
    as_json: bool = False
    report: Path | None = None
    ledger: Path | None = None
    policy: Path | None = None

    def __post_init__(self) -> None:
        from netgain.files.atomic_write import check_target
        from netgain.files.writers import TABLE_SUFFIXES

        kinds = ((self.report, (".html", ".htm", ".md")), (self.ledger, TABLE_SUFFIXES), (self.policy, ()))
        targets = [check_target(path, self.inputs, suffixes) for path, suffixes in kinds if path]
        if self.policy:
            from netgain.policy_file.save_load import check_policy_name

            check_policy_name(self.policy)
        if len(set(targets)) < len(targets):
            raise InputError("Two outputs have the same name. Give each its own file.")

    def check_models(self, models: list[str] | None) -> None:
        """A model that can't be saved is refused before it is trained."""
        if self.policy and any(":" in model for model in models or ()):
            from netgain.policy_file.save_load import OWN_MODEL

            raise InputError(OWN_MODEL)

    def check_ledger(
        self, judged: Path, case: "netgain.Case", reading: Any, *, is_holdout: bool = False
    ) -> None:
        """A ledger that is too long for a workbook is refused before the work."""
        from netgain.case.splits import WARM_UP
        from netgain.files.writers import refuse_long_workbook

        refuse_long_workbook(
            self.ledger, judged, reading, 1 - WARM_UP * bool(case.columns.time and not is_holdout)
        )

    def deliver(self, result: Any, *, details: bool) -> None:
        summary = result.to_dict()
        if self.ledger:
            result.save_ledger(self.ledger)
        if self.policy:
            (result.policy() if isinstance(result, netgain.Result) else result).save(self.policy)
        if self.report:
            (result.to_markdown if self.report.suffix.lower() == ".md" else result.to_html)(self.report)
        if self.as_json:
            print(json.dumps(summary, indent=2, allow_nan=False))
        else:
            from netgain.report.terminal import show

            show(summary, details=details)
        for what, path in (("ledger", self.ledger), ("policy", self.policy), ("report", self.report)):
            if path:
                self.say(f"Wrote the {what} to {path}")
        if self.policy and not is_model_adopted(summary):
            self.say(
                f"The verdict is for {summary['verdict']['choice']!r}: this policy is not shown to be worth using."
            )

    def say(self, line: str) -> None:
        print(printable(line), file=sys.stderr if self.as_json else sys.stdout)


@contextmanager
def progress_bar(task: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on stderr. Where that is a log and not a screen, it is drawn once, at the end."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    console = Console(stderr=True)
    bar = Progress(*columns, console=console, transient=sys.stderr.isatty(), refresh_per_second=2)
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
