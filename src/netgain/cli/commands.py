"""Each command: its options, the call that it makes, and what it prints."""

import json
import os
import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, echo

import netgain
from netgain.cli import options as o
from netgain.cli.outputs import Outputs, progress_bar
from netgain.errors import InputError, printable
from netgain.summary.lookup import find_leader, is_model_adopted


def demo(
    name: Annotated[str, Argument(metavar="[NAME]", help="marketing or perishables.")] = "marketing",
    assumptions: o.Set = None,
    seed: o.Seed = 0,
    details: o.Details = False,
    as_json: o.Json = False,
    report: o.Report = Path("netgain-demo.html"),
    ledger: o.Ledger = None,
) -> None:
    """Run the main job on data that ships with netgain, and write its memo."""
    data, case, credit = netgain.example(name)
    outputs = Outputs((data, case), as_json, report, ledger)
    economics = o.load_case(case, assumptions)
    with progress_bar("Training") as progress:
        result = netgain.compare(data, economics, repeats=1, seed=seed, progress=progress)
    outputs.deliver(result, details=details)
    outputs.say(f"Data: {credit}.")
    outputs.say(f"The case file, to copy from: {case}")
    if not details:
        outputs.say("Add --details for every table.")


def init(
    data: o.Data,
    template: o.Template,
    out: o.NewCase = None,
    outcome: o.Outcome = None,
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


def evaluate(
    data: o.Data,
    case: o.CaseFile,
    score: o.Scores = None,
    decision: o.Decisions = None,
    rule: o.Rules = None,
    grid: o.Grid = None,
    score_for: o.ScoresFor = None,
    by: o.By = None,
    folds: o.Folds = 5,
    assumptions: o.Set = None,
    seed: o.Seed = 0,
    details: o.Details = False,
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
    outputs.check_ledger(data, economics := o.load_case(case, assumptions), reading)
    result = netgain.evaluate(
        data,
        economics,
        scores=score,
        decisions=decision,
        rules=rule or "auto",
        grid=grid,
        score_for=o.parse_score_for(score_for, score),
        by=by,
        folds=folds,
        seed=seed,
        reading=reading,
        in_memory=in_memory,
    )
    outputs.deliver(result, details=details)


def compare(
    data: o.Data,
    case: o.CaseFile,
    model: o.Models = None,
    score: o.Scores = None,
    decision: o.Decisions = None,
    policy: o.Policies = None,
    rule: o.Rules = None,
    grid: o.Grid = None,
    score_for: o.ScoresFor = None,
    by: o.By = None,
    folds: o.Folds = 5,
    repeats: o.Repeats = None,
    holdout: o.Holdout = None,
    tune: o.Tune = False,
    time_budget: o.TimeBudget = None,
    importance: o.Importance = False,
    assumptions: o.Set = None,
    seed: o.Seed = 0,
    details: o.Details = False,
    as_json: o.Json = False,
    report: o.Report = None,
    ledger: o.Ledger = None,
    save: o.Save = None,
    reading: o.Reading = None,
) -> None:
    """Train a line-up, value it on unseen rows beside what you have, and give a verdict."""
    outputs = Outputs((data, case, holdout, *(policy or ())), as_json, report, ledger, save)
    outputs.check_models(model)
    economics = o.load_case(case, assumptions)
    outputs.check_ledger(holdout or data, economics, reading, is_holdout=bool(holdout))
    with progress_bar("Training") as progress:
        result = netgain.compare(
            data,
            economics,
            model,
            scores=score,
            decisions=decision,
            policies=policy,
            rules=rule or "auto",
            grid=grid,
            score_for=o.parse_score_for(score_for, score),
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
    outputs.deliver(result, details=details)
    summary = result.to_dict()
    if (
        is_model_adopted(summary)
        and not save
        and find_leader(summary).get("rule", "as decided") != "as decided"
    ):
        outputs.say(f"To put {result.verdict.choice} itself to work, add --save NAME.policy to this command.")


def fit(
    data: o.Data,
    case: o.CaseFile,
    save: Annotated[Path, Option(metavar="POLICY", help="Where to write the policy.")],
    model: o.Model = None,
    rule: o.Rule = None,
    grid: o.Grid = None,
    score_for: o.ScoreFor = None,
    tune: o.Tune = False,
    time_budget: o.TotalTimeBudget = None,
    assumptions: o.Set = None,
    seed: o.Seed = 0,
    details: o.Details = False,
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
    outputs.deliver(policy, details=details)


def decide(
    data: o.Data,
    policy: o.PolicyFile,
    out: o.DecisionsFile,
    recent: o.Recent = None,
    explain: o.Explain = False,
    explore: o.Explore = None,
    seed: o.Seed = 0,
    one_at_a_time: o.OneAtATime = None,
    assumptions: o.Set = None,
    as_json: o.Json = False,
    reading: o.Reading = None,
) -> None:
    """Write the rows in order, each with its action and expected gain."""
    from netgain.files.atomic_write import check_target
    from netgain.files.writers import TABLE_SUFFIXES
    from netgain.report.terminal import describe_decisions

    check_target(out, (data, policy, recent), TABLE_SUFFIXES)
    chosen = netgain.load(policy).set(**o.parse_assignments(assumptions))
    totals = chosen.decide_file(
        data,
        out,
        recent=recent,
        explain=explain,
        explore=explore,
        seed=seed,
        one_at_a_time=one_at_a_time,
        reading=reading,
    )
    outputs = Outputs((), as_json)
    if as_json:
        print(json.dumps(totals, indent=2, allow_nan=False))
    for line in describe_decisions(totals, str(out), has_promise=chosen.promise is not None):
        outputs.say(line)


def monitor(
    data: o.Data,
    policy: o.PolicyFile,
    by: Annotated[str, Option(metavar="COLUMN", help="Each row's period: a label, a number or a date.")],
    every: o.Every = None,
    case: o.LaterCase = None,
    fail_on_alarm: o.FailOnAlarm = False,
    seed: o.Seed = 0,
    details: o.Details = False,
    as_json: o.Json = False,
    report: o.Report = None,
    reading: o.Reading = None,
    in_memory: o.InMemory = None,
) -> None:
    """Set realised gain against the promise, period by period."""
    outputs = Outputs((data, policy, case), as_json, report)
    found = netgain.monitor(
        data, policy, by=by, case=case, every=every, seed=seed, reading=reading, in_memory=in_memory
    )
    outputs.deliver(found, details=details)
    if fail_on_alarm and found.alarm:
        raise Exit(1)


def costs(
    table: Annotated[Path, Argument(metavar="TABLE", help="One row for each option.")],
    name: Annotated[str, Option(metavar="COLUMN", help="Each option's name.")],
    effect: Annotated[str, Option(metavar="COLUMN", help="What each achieves.")],
    upfront: Annotated[str, Option(metavar="COLUMN", help="What each costs once.")],
    per_run: Annotated[str | None, Option(metavar="COLUMN", help="What each costs for every run.")] = None,
    runs: Annotated[float, Option(metavar="N", help="How many runs to cost.")] = 1,
    unit: Annotated[str, Option(metavar="NAME", help="What the costs are in, such as EUR.")] = "",
    lower_is_better: o.LowerIsBetter = False,
    runs_per_year: o.RunsPerYear = None,
    lifetime_days: o.LifetimeDays = None,
    discount_rate: Annotated[float, Option(metavar="RATE", help="A year: 0.08 is 8%.")] = 0.0,
    start: o.Start = None,
    details: o.Details = False,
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
        unit=unit,
        lower_is_better=lower_is_better,
        runs_per_year=runs_per_year,
        lifetime_days=lifetime_days,
        discount_rate=discount_rate,
        start=start,
        reading=reading,
    )
    outputs.deliver(study, details=details)


ALL = (demo, init, evaluate, compare, fit, decide, monitor, costs)  # in the order of the help
