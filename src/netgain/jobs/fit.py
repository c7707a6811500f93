"""Train one policy on all of the rows."""

from typing import Any

import numpy as np

from netgain.case.rows import Rows, later_amounts
from netgain.case.splits import Fold
from netgain.decide.recipes import Rules, recipes
from netgain.errors import InputError
from netgain.files.tables import Reading
from netgain.jobs.deploy.policy import Policy
from netgain.jobs.deploy.probes import made_up
from netgain.jobs.deploy.proof import Proof
from netgain.jobs.inputs import CaseLike, Data, Input
from netgain.jobs.result import Result
from netgain.jobs.splitting import FOLDS, folds_for, moment_writer
from netgain.jobs.study import Study
from netgain.learn.contest import Progress
from netgain.report.details import Context

# Once a promise rests on this many rows, and on this many of the less common outcomes, more fits add little.
ENOUGH_ROWS, ENOUGH_RARE = 20_000, 1_000


def fit(
    data: Data,
    case: CaseLike,
    model: Any = "auto",
    *,
    rule: Rules = "auto",
    grid: float | None = None,
    score_for: object = None,
    tune: bool = False,
    time_budget: float | None = None,
    seed: int = 0,
    reading: Reading | None = None,
    progress: Progress | None = None,
) -> Policy:
    """A model and its rule, ready to decide new rows. The arguments are those of `compare`.

    The policy's `promise` has to come from rows that it didn't see, so it takes further fits. They are made
    when the promise is first read, or the policy shown or saved. `time_budget` covers all of the training:
    half of it goes to the policy, and half to the promise.
    """
    source = Input.of(data, case, reading)
    chosen = recipes(rule, grid, source.case)
    table, rows, checks = source.load(features=True)
    study = Study.of(
        source, table, rows, model, chosen, score_for=score_for, tune=tune, time_budget=time_budget, seed=seed
    )
    if len(study.entries) > 1 or len(chosen) > 1:
        raise InputError("A policy has one model and one rule. To choose among several, use compare.")
    split, method = folds_for(study.rows, FOLDS, 1, seed)
    folds = _enough(split, rows)
    method = method if len(folds) == len(split) else f"the last {len(folds)} of {method}"
    (entry,), report = study.entries, progress or (lambda *_: None)
    report(0, 1 + len(folds))
    # Each amount that is known only later has a model of its own, which takes as long as the main one.
    study = study.with_budget(
        1 / 2 / (1 + len(later_amounts(rows.case) if rows.case.columns.known_later else ()))
    )
    decider = study.train(entry, study.rules_for(entry)[0])
    report(1, 1 + len(folds))

    def prove() -> Proof:
        comparison, more = study.with_budget(1 / len(folds)).compare(
            folds, lambda done, steps: report(1 + done, 1 + steps)
        )
        about, writer = study.settings.about, moment_writer(table, rows)
        context = Context(
            "fit",
            method,
            table,
            about,
            (*checks, *study.checks, *more),
            writer,
            None,
            tuple(study.features.columns),
        )
        return Proof.of(comparison, 0, Result(comparison, context, lambda _: decider).to_dict())

    return Policy(rows.case, entry.name, decider, made_up(rows.case, decider, table), prove)


def _enough(folds: list[Fold], rows: Rows) -> list[Fold]:
    """As few of the last folds as will do."""
    is_rare = (
        np.ones(rows.size, bool)
        if not rows.case.outcome_names
        else rows.outcome != np.bincount(rows.outcome).argmax()
    )
    judged = np.cumsum([(len(fold.test), is_rare[fold.test].sum()) for fold in reversed(folds)], axis=0)
    return folds[-1 - (judged < (ENOUGH_ROWS, ENOUGH_RARE)).any(axis=1).sum() :]
