"""Train one policy on all of the rows."""

from typing import Any

import numpy as np

from netgain.api.experiment import Experiment
from netgain.api.folds import FOLDS, make_folds, time_formatter
from netgain.api.inputs import CaseLike, Data, Input
from netgain.api.policy import Policy
from netgain.api.result import Result
from netgain.case.rows import Rows, delayed_amounts
from netgain.case.splits import Fold
from netgain.decide.rule_fitting import Rules, parse_rules
from netgain.errors import InputError
from netgain.evaluation.details import RunInfo
from netgain.files.readers import Reading
from netgain.learn.cross_validation import Progress
from netgain.policy_file.self_check import make_probe_rows
from netgain.policy_file.validation import Validation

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
    source = Input.open(data, case, reading)
    chosen = parse_rules(rule, grid, source.case)
    table, rows, checks = source.load(features=True)
    study = Experiment.prepare(
        source, table, rows, model, chosen, score_for=score_for, tune=tune, time_budget=time_budget, seed=seed
    )
    if len(study.specs) > 1 or len(chosen) > 1:
        raise InputError("A policy has one model and one rule. To choose among several, use compare.")
    split, method = make_folds(study.rows, FOLDS, 1, seed)
    folds = _enough(split, rows)
    method = method if len(folds) == len(split) else f"the last {len(folds)} of {method}"
    (spec,), report = study.specs, progress or (lambda *_: None)
    report(0, 1 + len(folds))
    # Each amount that is known only later has a model of its own, which takes as long as the main one.
    study = study.with_budget(
        1 / 2 / (1 + len(delayed_amounts(rows.case) if rows.case.columns.known_later else ()))
    )
    fitted = study.train(spec, study.rules_for(spec)[0])
    report(1, 1 + len(folds))

    def prove() -> Validation:
        comparison, more = study.with_budget(1 / len(folds)).compare(
            folds, lambda done, steps: report(1 + done, 1 + steps)
        )
        pos_label, writer = study.options.pos_label, time_formatter(table, rows)
        context = RunInfo(
            "fit",
            method,
            table,
            pos_label,
            (*checks, *study.checks, *more),
            writer,
            None,
            tuple(study.features.columns),
        )
        return Validation.of(comparison, 0, dict(Result(comparison, context, lambda _: fitted).to_dict()))

    return Policy(rows.case, spec.name, fitted, make_probe_rows(rows.case, fitted, table), prove)


def _enough(folds: list[Fold], rows: Rows) -> list[Fold]:
    """As few of the last folds as will do."""
    is_rare = (
        np.ones(rows.size, bool)
        if not rows.case.outcome_names
        else rows.outcome != np.bincount(rows.outcome).argmax()
    )
    judged = np.cumsum([(len(fold.test), is_rare[fold.test].sum()) for fold in reversed(folds)], axis=0)
    return folds[-1 - (judged < (ENOUGH_ROWS, ENOUGH_RARE)).any(axis=1).sum() :]
