"""The commands that value candidates."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import netgain
from netgain.cli import options as o
from netgain.cli.outputs import Outputs, progress_bar


def evaluate(
    data: o.Data,
    case: o.CaseFile,
    score: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN",
            help='A column of scores; or "p_{outcome}", or "q{level}" for quantiles. Repeatable.',
        ),
    ] = None,
    decision: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="A column of actions. Repeatable.")
    ] = None,
    rule: o.Rules = None,
    grid: o.Grid = None,
    score_for: o.ScoreFor = None,
    by: o.By = None,
    folds: o.Folds = 5,
    assumptions: o.Set = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
    report: o.Report = None,
    ledger: o.Ledger = None,
    save: o.Save = None,
    reading: o.Reading = None,
    in_memory: o.InMemory = None,
) -> None:
    """Value saved scores or saved actions."""
    outputs = Outputs((data, case), as_json, report, ledger, save)
    if ledger:  # refused now, and not after minutes of work
        from netgain.engines.lazy_table import refuse_ledger

        refuse_ledger(data, in_memory)
    result = netgain.evaluate(
        data,
        o.load_case(case, assumptions),
        scores=score,
        decisions=decision,
        rules=rule or "auto",
        grid=grid,
        score_for=score_for,
        by=by,
        folds=folds,
        seed=seed,
        reading=reading,
        in_memory=in_memory,
    )
    outputs.deliver(result)


def compare(
    data: o.Data,
    case: o.CaseFile,
    model: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="A built-in model, such as logistic or lightgbm, or module:attribute. Repeatable.",
        ),
    ] = None,
    rule: o.Rules = None,
    grid: o.Grid = None,
    score_for: o.ScoreFor = None,
    by: o.By = None,
    folds: o.Folds = 5,
    repeats: Annotated[
        int | None, Option(metavar="N", help="How many repeats. By default 3, or fewer on large tables.")
    ] = None,
    holdout: Annotated[
        Path | None, Option(metavar="TABLE", help="Judge on this table, in place of folds.")
    ] = None,
    tune: o.Tune = False,
    time_budget: o.TimeBudget = None,
    importance: Annotated[
        bool, Option("--importance", help="Show the gain that the leader owes to each feature.")
    ] = False,
    assumptions: o.Set = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
    report: o.Report = None,
    ledger: o.Ledger = None,
    save: o.Save = None,
    reading: o.Reading = None,
) -> None:
    """Train a line-up, value it on unseen rows, and give a verdict."""
    outputs = Outputs((data, case, holdout), as_json, report, ledger, save)
    outputs.check_models(model)
    economics = o.load_case(case, assumptions)
    with progress_bar("Training") as progress:
        result = netgain.compare(
            data,
            economics,
            model,
            rules=rule or "auto",
            grid=grid,
            score_for=score_for,
            folds=folds,
            repeats=repeats,
            holdout=holdout,
            tune=tune,
            time_budget=time_budget,
            importance=importance,
            by=by,
            seed=seed,
            reading=reading,
            progress=progress,
        )
    outputs.deliver(result)
    if result.verdict.decision == "adopt" and not save and not economics.effect:
        outputs.say(f"To put {result.verdict.choice} itself to work, add --save NAME.policy to this command.")


def costs(
    table: Annotated[Path, Argument(metavar="TABLE", help="One row for each option.")],
    name: Annotated[str, Option(metavar="COLUMN", help="Each option's name.")],
    effect: Annotated[str, Option(metavar="COLUMN", help="What each achieves.")],
    upfront: Annotated[str, Option(metavar="COLUMN", help="What each costs once.")],
    per_run: Annotated[str | None, Option(metavar="COLUMN", help="What each costs for every run.")] = None,
    runs: Annotated[float, Option(metavar="N", help="How many runs to cost.")] = 1,
    lower_is_better: Annotated[
        bool, Option("--lower-is-better", help="The effect is an error or a loss.")
    ] = False,
    runs_per_year: Annotated[
        float | None, Option(metavar="N", help="Turns break-even runs into time.")
    ] = None,
    lifetime_days: Annotated[
        float | None, Option(metavar="N", help="Until the upfront cost is paid again.")
    ] = None,
    discount_rate: Annotated[float, Option(metavar="RATE", help="A year: 0.08 is 8%.")] = 0.0,
    start: Annotated[
        str | None, Option(metavar="DATE", help="Dates count from this day; by default, today.")
    ] = None,
    as_json: o.Json = False,
    report: o.Report = None,
    reading: o.Reading = None,
) -> None:
    """Cost-effectiveness and break-even for any table of options."""
    outputs = Outputs((table,), as_json, report)
    study = netgain.costs(
        table,
        name=name,
        effect=effect,
        upfront=upfront,
        per_run=per_run,
        runs=runs,
        lower_is_better=lower_is_better,
        runs_per_year=runs_per_year,
        lifetime_days=lifetime_days,
        discount_rate=discount_rate,
        start=start,
        reading=reading,
    )
    outputs.deliver(study)
