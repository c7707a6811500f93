"""The options that commands share, and their translation into arguments."""

import math
from collections.abc import Callable
from functools import update_wrapper
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import netgain
from netgain.errors import InputError

if TYPE_CHECKING:
    from netgain import Case

Data = Annotated[Path, Argument(metavar="DATA", help="A table: CSV, TSV, xlsx, Parquet or JSON Lines.")]
CaseFile = Annotated[Path, Argument(metavar="CASE", help="The case file, which states the economics.")]

Rules = Annotated[
    list[str] | None,
    Option(
        "--rule",
        metavar="RULE",
        help="auto (the default), expected-gain, best-cutoff, as-forecast or a cut-off. Repeatable.",
    ),
]
Grid = Annotated[
    float | None, Option(metavar="STEP", help="Keep a tuned cut-off to multiples of this, such as 0.01.")
]
ScoreFor = Annotated[
    str | None,
    Option(metavar="OUTCOME", help="The outcome that a lone score is for, unless it is 1, true or yes."),
]
By = Annotated[str | None, Option(metavar="COLUMN", help="Break the uplift down by this column.")]
Folds = Annotated[int, Option(metavar="N", help="How many folds.")]
Tune = Annotated[bool, Option("--tune", help="Search each model's settings on money, in inner folds.")]
TimeBudget = Annotated[
    float | None, Option(metavar="SECONDS", help="Bound the model auto. More buys a wider search.")
]
Set = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="Change an assumption. Repeatable.")
]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same figures.")]
InMemory = Annotated[
    bool | None,
    Option(
        "--in-memory/--streamed",
        help="Read Parquet into memory, or sum it as it streams. By default it streams past 20 million rows.",
        show_default=False,
    ),
]

Json = Annotated[bool, Option("--json", help="Print the summary as JSON.")]
Report = Annotated[
    Path | None, Option(metavar="FILE", help="Write the memo (.html) or a short summary (.md).")
]
Ledger = Annotated[Path | None, Option(metavar="FILE", help="Write one line a row: .parquet, .csv or .xlsx.")]
Save = Annotated[Path | None, Option(metavar="POLICY", help="Save the leading candidate as a policy.")]

Reading = Any  # a netgain.Reading, which `add_reading_options` makes of these options
READING = {
    "sheet": ("NAME", "The sheet of a workbook."),
    "decimal": ("MARK", "The decimal mark, . or , where a file is ambiguous."),
    "dates": ("ORDER", "day-first or month-first, where a file is ambiguous."),
    "encoding": ("NAME", "The file's encoding, such as cp1252."),
    "separator": ("MARK", "What separates the file's cells."),
}


def add_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command, with an option for each thing that can be said of a file in place of its `reading`."""
    parameters = dict(signature(command).parameters)
    if parameters.pop("reading", None) is None:
        return command

    def run(**given: Any) -> None:
        reading = netgain.Reading(**{name: given.pop(name) for name in READING})
        command(**given, reading=reading)

    for name, (metavar, meaning) in READING.items():
        kind = Annotated[str | None, Option(metavar=metavar, help=meaning)]
        parameters[name] = Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=kind)
    vars(run)["__signature__"] = Signature(list(parameters.values()))
    return update_wrapper(run, command, assigned=("__name__", "__doc__"))


def parse_assignments(written: list[str] | None) -> dict[str, float]:
    values = {}
    for assignment in written or []:
        name, _, text = assignment.rpartition("=")
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not name or not math.isfinite(value):
            raise InputError(
                f"Can't read --set {assignment}. Write a name and a number with a decimal point, as in --set fee=0.03."
            )
        values[name.strip()] = value
    return values


def load_case(path: Path, written: list[str] | None) -> "Case":
    return netgain.Case.from_toml(path).set(**parse_assignments(written))
