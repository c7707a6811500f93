"""The commands for a first day."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import netgain
from netgain.cli import options as o
from netgain.cli.outputs import Outputs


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
    with o.progress("Training") as progress:
        result = netgain.compare(
            data, o.case_from(case, assumptions), repeats=1, seed=seed, progress=progress
        )
    outputs.deliver(result)
    outputs.say(f"Data: {credit}. The case file, to copy from: {case}")
