"""The commands' options, and their translation into arguments."""

import math
from collections.abc import Callable
from functools import update_wrapper
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import netgain
from netgain.errors import InputError, find

if TYPE_CHECKING:
    from netgain import Case

Data = Annotated[Path, Argument(metavar="DATA", help="A table: CSV, TSV, xlsx, Parquet or JSON Lines.")]
CaseFile = Annotated[Path, Argument(metavar="CASE", help="The case file, which states the economics.")]
PolicyFile = Annotated[Path, Argument(metavar="POLICY", help="A policy, as written by --save.")]
Names = list[str] | None  # of an option that may be repeated
Text = str | None
Real = float | None

_TEMPLATES = "fraud, credit, churn, marketing, triage or perishables."
Template = Annotated[str, Option(metavar="NAME", help=_TEMPLATES)]
_NEW_CASE = "Write the case to this new file, instead of printing it."
NewCase = Annotated[Path | None, Option(metavar="FILE", help=_NEW_CASE)]
Outcome = Annotated[Text, Option(metavar="COLUMN", help="What really happened. By default it is guessed.")]
_SCORES = 'A column of scores; or "p_{outcome}", or "q{level}" for quantiles. Repeatable.'
Scores = Annotated[Names, Option(metavar="COLUMN", help=_SCORES)]
Decisions = Annotated[Names, Option(metavar="COLUMN", help="A column of actions. Repeatable.")]
Model = Annotated[Names, Option(metavar="NAME", help="A built-in model, such as logistic. By default auto.")]
_MODELS = "A built-in model, such as logistic or lightgbm, or module:attribute. Repeatable."
Models = Annotated[Names, Option(metavar="NAME", help=_MODELS)]
_RULES = "expected-gain, best-cutoff, as-forecast or a cut-off"
Rule = Annotated[Names, Option("--rule", metavar="RULE", help=f"auto, {_RULES}.")]
Rules = Annotated[
    Names,
    Option(
        "--rule",
        metavar="RULE",
        help=f"auto (the default), {_RULES}. For one score, COLUMN=RULE. Repeatable.",
    ),
]
Grid = Annotated[
    Real, Option(metavar="STEP", help="Keep a tuned cut-off to multiples of this, such as 0.01.")
]
_SCORE_FOR = "The outcome that a lone score is for, unless it is 1, true or yes."
ScoreFor = Annotated[Text, Option(metavar="OUTCOME", help=_SCORE_FOR)]
ScoresFor = Annotated[Names, Option(metavar="OUTCOME", help=f"{_SCORE_FOR} For one score, COLUMN=OUTCOME.")]
Policies = Annotated[
    list[Path] | None, Option(metavar="FILE", help="A saved policy, as it decides. Repeatable.")
]
By = Annotated[Text, Option(metavar="COLUMN", help="Break the uplift down by this column.")]
Folds = Annotated[int, Option(metavar="N", help="How many folds.")]
_REPEATS = "How many repeats. By default 3, or fewer on large tables."
Repeats = Annotated[int | None, Option(metavar="N", help=_REPEATS)]
Holdout = Annotated[Path | None, Option(metavar="TABLE", help="Judge on this table, in place of folds.")]
Tune = Annotated[bool, Option("--tune", help="Search each model's settings on money, in inner folds.")]
TimeBudget = Annotated[
    Real, Option(metavar="SECONDS", help="Bound the model auto. More buys a wider search.")
]
_TOTAL_TIME = "Bound all training of the model auto, promise included."
TotalTimeBudget = Annotated[Real, Option(metavar="SECONDS", help=_TOTAL_TIME)]
_IMPORTANCE = "Show the gain that the leader owes to each feature."
Importance = Annotated[bool, Option("--importance", help=_IMPORTANCE)]
Set = Annotated[Names, Option("--set", metavar="NAME=VALUE", help="Change an assumption. Repeatable.")]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same figures.")]
_IN_MEMORY = "Read Parquet into memory, or sum it as it streams. By default it streams past 20 million rows."
InMemory = Annotated[bool | None, Option("--in-memory/--streamed", help=_IN_MEMORY, show_default=False)]
_ALONE = "Meet a capacity by stored prices, as a lone row does, or keep every limit hard on these rows."
OneAtATime = Annotated[bool | None, Option("--one-at-a-time/--together", help=_ALONE, show_default=False)]
_EXPLAIN = "Add each outcome's chance, the runner-up, the margin over it, and the features behind it."
Explain = Annotated[bool, Option("--explain", help=_EXPLAIN)]
_RECENT = "The latest outcomes, for a case with lead_days."
Recent = Annotated[Path | None, Option(metavar="TABLE", help=_RECENT)]
_EXPLORE = "Give this share of the rows another action at random, where that teaches something."
Explore = Annotated[Real, Option(metavar="SHARE", help=_EXPLORE)]
_LATER_CASE = "A case with the [history] or [converts] that the policy was fitted without."
LaterCase = Annotated[Path | None, Option(metavar="FILE", help=_LATER_CASE)]
_EVERY = "Group dates by day, week, month, quarter or year; or numbers by this step."
Every = Annotated[Text, Option(metavar="SPAN", help=_EVERY)]
FailOnAlarm = Annotated[
    bool, Option("--fail-on-alarm", help="Exit with status 1 if the model has got worse.")
]
LowerIsBetter = Annotated[bool, Option("--lower-is-better", help="The effect is an error or a loss.")]
RunsPerYear = Annotated[Real, Option(metavar="N", help="Turns break-even runs into time.")]
LifetimeDays = Annotated[Real, Option(metavar="N", help="Until the upfront cost is paid again.")]
Start = Annotated[Text, Option(metavar="DATE", help="Dates count from this day; by default, today.")]

Details = Annotated[bool, Option("--details", help="Print every table, and not only the main ones.")]
Json = Annotated[bool, Option("--json", help="Print the summary as JSON.")]
Report = Annotated[
    Path | None, Option(metavar="FILE", help="Write the memo (.html) or a short summary (.md).")
]
Ledger = Annotated[Path | None, Option(metavar="FILE", help="Write one line a row: .parquet, .csv or .xlsx.")]
Save = Annotated[Path | None, Option(metavar="POLICY", help="Save the leading candidate as a policy.")]
DecisionsFile = Annotated[
    Path, Option(metavar="FILE", help="Where to write the rows: .csv, .tsv, .parquet, .jsonl or .xlsx.")
]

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


def parse_score_for(written: list[str] | None, scores: list[str] | None) -> dict[str, str]:
    """By score, with "*" for the rest. An outcome may have = in its name, as "<=50K" does."""
    found = {}
    for each in written or []:
        name, _, outcome = each.partition("=")
        is_named = outcome and (find(name, scores or []) or name.strip()[-1:].isalnum())
        found[name.strip() if is_named else "*"] = outcome if is_named else each
    return found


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
