"""The commands for a first day."""

import os
import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

import netgain
from netgain.cli import options as o
from netgain.cli.outputs import Outputs, progress_bar
from netgain.errors import InputError, printable


def demo(
    name: Annotated[str, Argument(metavar="[NAME]", help="marketing or perishables.")] = "marketing",
    assumptions: o.Set = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
    report: o.Report = Path("netgain-demo.html"),
    ledger: o.Ledger = None,
) -> None:
    """Run the main job on data that ships with netgain, and write its memo."""
    data, case, credit = netgain.example(name)
    outputs = Outputs((data, case), as_json, report, ledger)
    with progress_bar("Training") as progress:
        result = netgain.compare(
            data, o.load_case(case, assumptions), repeats=1, seed=seed, progress=progress
        )
    outputs.deliver(result)
    outputs.say(f"Data: {credit}. The case file, to copy from: {case}")


def init(
    data: o.Data,
    template: Annotated[
        str, Option(metavar="NAME", help="fraud, credit, churn, marketing, triage or perishables.")
    ],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write the case to this new file, instead of printing it.")
    ] = None,
    outcome: Annotated[
        str | None, Option(metavar="COLUMN", help="What really happened. By default it is guessed.")
    ] = None,
    reading: o.Reading = None,
) -> None:
    """Write a commented case file to start from, with the table's own column names."""
    from netgain.files.atomic_write import atomic_write

    if out and os.path.lexists(out.expanduser()):
        raise InputError(
            f"Won't write over {out}, which exists. Choose another name for --out, or remove it."
        )
    content = netgain.template(data, template, outcome=outcome, reading=reading).encode()
    if out is None:
        echo(content, nl=False)  # as bytes, since a case file is UTF-8 whatever the terminal is
        return
    with atomic_write(out) as draft:
        draft.write_bytes(content)
    options = [f"--{name}={value}" for name, value in vars(reading).items() if value]
    print(printable(f"Wrote {out}. Check each GUESS and replace each PLACEHOLDER, then run:"))
    print(printable(f"  {shlex.join(['netgain', 'compare', str(data), str(out), *options])}"))
