"""The command that writes a first case file."""

import os
import shlex
from pathlib import Path
from typing import Annotated

from typer import Option, echo

import netgain
from netgain.cli import options as o
from netgain.errors import InputError, printable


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
    from netgain.files.output import whole

    if out and os.path.lexists(out.expanduser()):
        raise InputError(
            f"Won't write over {out}, which exists. Choose another name for --out, or remove it."
        )
    content = netgain.template(data, template, outcome=outcome, reading=reading).encode()
    if out is None:
        echo(content, nl=False)  # as bytes, since a case file is UTF-8 whatever the terminal is
        return
    with whole(out) as draft:
        draft.write_bytes(content)
    options = [f"--{name}={value}" for name, value in vars(reading).items() if value]
    print(printable(f"Wrote {out}. Check each GUESS and replace each PLACEHOLDER, then run:"))
    print(printable(f"  {shlex.join(['netgain', 'compare', str(data), str(out), *options])}"))
