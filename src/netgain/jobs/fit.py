"""Train one policy on all of the rows."""

from typing import Any

from netgain.decide.recipes import recipes
from netgain.errors import InputError
from netgain.files.tables import Reading
from netgain.jobs.inputs import CaseLike, Data, Input
from netgain.jobs.policy import Policy, Promise, promise_of
from netgain.jobs.splitting import FOLDS, folds_for
from netgain.jobs.study import Study

ENOUGH_ROWS = 20_000  # judging this many is worth the time of one more fit, and no more


def fit(
    data: Data,
    case: CaseLike,
    model: Any = "auto",
    *,
    rule: str | float = "auto",
    grid: float | None = None,
    score_for: object = None,
    tune: bool = False,
    time_budget: float | None = None,
    seed: int = 0,
    reading: Reading | None = None,
) -> Policy:
    """A model and its rule, ready to decide new rows. The arguments are those of `compare`.

    The policy's `promise` has to come from rows that it didn't see, so it takes further fits. They are made
    when the promise is first read or the policy saved, and share a second `time_budget`.
    """
    source = Input.of(data, case, reading)
    chosen = recipes(rule, grid, source.case)
    table, rows, checks = source.load(features=True)
    study = Study.of(
        source, table, rows, model, chosen, score_for=score_for, tune=tune, time_budget=time_budget, seed=seed
    )
    if len(study.entries) > 1 or len(chosen) > 1:
        raise InputError("A policy has one model and one rule. To choose among several, use compare.")
    folds = folds_for(study.rows, FOLDS, 1, seed)[0][-max(1, -(-ENOUGH_ROWS * FOLDS // rows.size)) :]
    entry = study.entries[0]
    recipe = study.rules_for(entry)[0]

    def assess() -> Promise:
        return promise_of(study.with_budget(1 / len(folds)).compare(folds)[0], 0)

    return Policy(rows.case, entry.name, recipe, study.train(entry, recipe), assess, (*checks, *study.checks))
