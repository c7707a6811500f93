"""Train one policy on all of the rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from netgain.api.experiment import Experiment
from netgain.api.inputs import CaseLike, Data, Input
from netgain.api.policy import Policy
from netgain.api.result import Result
from netgain.case.rows import Rows
from netgain.case.splits import Fold
from netgain.decide.rule_fitting import Rules, parse_rules
from netgain.errors import InputError
from netgain.evaluation.folds import FOLDS, make_folds
from netgain.evaluation.mistakes import check_cost_names, check_table
from netgain.files.readers import Reading
from netgain.inputs.binding import delayed_amounts
from netgain.learn.cross_validation import Progress
from netgain.policy_file.save_load import Validation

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

    >>> data, case, _ = netgain.example("perishables")
    >>> netgain.fit(data, case, "linear").decide(data).columns[-2:]
    ['action', 'expected_gain']
    """
    source = Input.open(data, case, reading)
    specs = parse_rules(rule, grid, source.case)
    table, rows, notes = source.load(features=True)
    notes += source.check_history(table, rows) + check_table(rows)
    experiment = Experiment.prepare(
        source, table, rows, model, specs, score_for=score_for, tune=tune, time_budget=time_budget, seed=seed
    )
    if (
        experiment.rows.case.has_effects
        and experiment.specs[-1].is_estimator
        and not isinstance(model, list | tuple | dict)
    ):  # the T-learner suits any estimator
        experiment = replace(experiment, specs=experiment.specs[-1:])
    if len(experiment.specs) > 1 or len(specs) > 1:
        raise InputError("A policy has one model and one rule. To choose among several, use compare.")
    rows = experiment.rows
    every_fold, method = make_folds(rows, FOLDS, 1, seed)
    notes += tuple(check_cost_names(source.case, experiment.list_candidates(), source.names))
    folds = _last_folds(every_fold, rows)
    method = method if len(folds) == len(every_fold) else f"the last {len(folds)} of {method}"
    (spec,), report = experiment.specs, progress or (lambda *_: None)
    report(0, 1 + len(folds))
    # Each amount that is known only later has a model of its own, which takes as long as the main one.
    experiment = experiment.with_budget(1 / 2 / (1 + len(delayed_amounts(rows.case))))
    fitted = experiment.train(spec, experiment.rules_for(spec)[0])
    report(1, 1 + len(folds))

    def validate() -> Validation:
        each_fold = experiment.with_budget(1 / len(folds))
        comparison = each_fold.cross_validate(folds, lambda done, steps: report(1 + done, 1 + steps))
        summary = Result(comparison, experiment.describe("fit", method, notes), experiment.refit).to_dict()
        return Validation.from_comparison(comparison, 0, summary)

    return Policy._from_training(rows.case, spec.name, fitted, table, validate)


def _last_folds(folds: list[Fold], rows: Rows) -> list[Fold]:
    """As few of the last folds as will do."""
    if rows.log:  # what counts then is the few rows that show a difference
        return folds
    is_rare = rows.outcome != (np.bincount(rows.outcome).argmax() if rows.case.outcome_names else np.nan)
    judged = np.cumsum([(len(fold.test), is_rare[fold.test].sum()) for fold in reversed(folds)], axis=0)
    return folds[-1 - (judged < (ENOUGH_ROWS, ENOUGH_RARE)).any(axis=1).sum() :]
