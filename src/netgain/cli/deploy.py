"""The commands that make a policy, use it and watch over it."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import netgain
from netgain.cli import options as o
from netgain.cli.outputs import Outputs, progress_bar

PolicyFile = Annotated[Path, Argument(metavar="POLICY", help="A policy, as written by --save.")]


def fit(
    data: o.Data,
    case: o.CaseFile,
    save: Annotated[Path, Option(metavar="POLICY", help="Where to write the policy.")],
    model: Annotated[
        list[str] | None, Option(metavar="NAME", help="A built-in model, such as logistic. By default auto.")
    ] = None,
    rule: Annotated[
        list[str] | None,
        Option("--rule", metavar="RULE", help="auto, expected-gain, best-cutoff, as-forecast or a cut-off."),
    ] = None,
    grid: o.Grid = None,
    score_for: o.ScoreFor = None,
    tune: o.Tune = False,
    time_budget: Annotated[
        float | None,
        Option(metavar="SECONDS", help="Bound all training of the model auto, promise included."),
    ] = None,
    assumptions: o.Set = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
    report: o.Report = None,
    reading: o.Reading = None,
) -> None:
    """Train one policy on all rows, and say what it promises."""
    outputs = Outputs((data, case), as_json, report, policy=save)
    outputs.check_models(model)
    with progress_bar("Training") as progress:
        policy = netgain.fit(
            data,
            o.load_case(case, assumptions),
            model or "auto",
            rule=rule or "auto",
            grid=grid,
            score_for=score_for,
            tune=tune,
            time_budget=time_budget,
            seed=seed,
            reading=reading,
            progress=progress,
        )
        _ = policy.promise  # its fits belong under the bar
    outputs.deliver(policy)


def decide(
    data: o.Data,
    policy: PolicyFile,
    out: Annotated[
        Path, Option(metavar="FILE", help="Where to write the rows: .csv, .tsv, .parquet, .jsonl or .xlsx.")
    ],
    one_at_a_time: Annotated[
        bool | None,
        Option(
            "--one-at-a-time/--together",
            help="Meet a capacity by stored prices, as a lone row does, or share it among these rows.",
            show_default=False,
        ),
    ] = None,
    assumptions: o.Set = None,
    as_json: o.Json = False,
    reading: o.Reading = None,
) -> None:
    """Write the rows in order, each with its action and expected gain."""
    from netgain.files.atomic_write import check_target
    from netgain.files.writers import TABLE_SUFFIXES
    from netgain.report.terminal import describe_decisions

    check_target(out, (data, policy), TABLE_SUFFIXES)
    chosen = netgain.load(policy).set(**o.parse_assignments(assumptions))
    totals = chosen.decide_file(data, out, one_at_a_time=one_at_a_time, reading=reading)
    outputs = Outputs((), as_json)
    if as_json:
        print(json.dumps(totals, indent=2, allow_nan=False))
    for line in describe_decisions(totals, str(out), has_promise=chosen.promise is not None):
        outputs.say(line)


def monitor(
    data: o.Data,
    policy: PolicyFile,
    by: Annotated[str, Option(metavar="COLUMN", help="Each row's period: a label, a number or a date.")],
    every: Annotated[
        str | None,
        Option(
            metavar="SPAN", help="Group dates by day, week, month, quarter or year; or numbers by this step."
        ),
    ] = None,
    fail_on_alarm: Annotated[
        bool, Option("--fail-on-alarm", help="Exit with status 1 if the model has got worse.")
    ] = False,
    seed: o.Seed = 0,
    as_json: o.Json = False,
    report: o.Report = None,
    reading: o.Reading = None,
    in_memory: o.InMemory = None,
) -> None:
    """Set realised gain against the promise, period by period."""
    outputs = Outputs((data, policy), as_json, report)
    found = netgain.monitor(data, policy, by=by, every=every, seed=seed, reading=reading, in_memory=in_memory)
    outputs.deliver(found)
    if fail_on_alarm and found.alarm:
        raise Exit(1)
