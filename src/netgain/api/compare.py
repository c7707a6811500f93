"""Train a line-up on shared folds, and value each model on the rows that it didn't see."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from netgain.api.experiment import Experiment
from netgain.api.importance import permute_over_folds
from netgain.api.incumbents import Incumbents, Policies
from netgain.api.inputs import CaseLike, Data, Input
from netgain.api.result import Result
from netgain.case.rows import Rows
from netgain.case.splits import Fold, is_known
from netgain.decide.problems import problem_of
from netgain.decide.rule_fitting import Rules, parse_rules
from netgain.errors import InputError, find, suggest
from netgain.evaluation.drift import refuse_drift
from netgain.evaluation.effect import scorer_name
from netgain.evaluation.folds import FOLDS, make_folds
from netgain.evaluation.mistakes import check_cost_names, check_table
from netgain.files.readers import Reading
from netgain.inputs.binding import bind
from netgain.learn.cross_validation import Progress
from netgain.learn.registry import Models

PLAIN_INTEGER = r"^(0|-?[1-9][0-9]*)$"


def compare(
    data: Data,
    case: CaseLike,
    models: Models = None,
    *,
    scores: str | Iterable[str] | None = None,
    decisions: str | Iterable[str] | None = None,
    policies: Policies = None,
    rules: Rules = "auto",
    grid: float | None = None,
    score_for: object = None,
    folds: Any = FOLDS,
    repeats: int | None = None,
    holdout: Data = None,
    tune: bool = False,
    time_budget: float | None = None,
    by: str | None = None,
    importance: bool = False,
    seed: int = 0,
    reading: Reading | None = None,
    progress: Progress | None = None,
) -> Result:
    """Find the model and rule that earn most after paying for themselves.

    Each fold trains a whole policy, rule included, and its test rows are used for nothing but judging.
    The arguments that `evaluate` also has mean the same here.

    Args:
        models: Built-in names, estimators, or a mapping from names to either. By default, a quick line-up.
        scores: Columns of scores to value on the same rows. Like `decisions`, they are no features unless `trusted`.
        policies: Saved policies or their paths, or a mapping from names to either. Each decides as it does in use,
            and is refused if it was trained on these rows.
        folds: Their number, or a scikit-learn splitter.
        repeats: By default one if that settles the verdict. Otherwise 3 up to 20,000 rows, and 2 up to 500,000.
        holdout: A second table to judge on, in place of folds.
        tune: Search each built-in model's settings, within the training rows of each fold.
        time_budget: The seconds that the model `auto` may take on each fold.
        importance: Also find the gain that the leader owes to each feature, by training it once more a fold.
        progress: Called with the steps done and the steps in all.

    >>> data, case, _ = netgain.example("perishables")
    >>> netgain.compare(data, case, ["constant", "linear"]).verdict.leader
    'linear'
    """
    source = Input.open(data, case, reading)
    specs = parse_rules(rules, grid, source.case)
    if source.case.effect:
        scorer_name(source.case)
    if importance:
        problem_of(source.case).require_payoff("Importance")
    incumbents, judged_source = Incumbents.resolve(source, scores, decisions, policies), source
    load = partial(
        Input.load, scores=incumbents.score_columns, actions=[*incumbents.decisions.values()], features=True
    )
    table, rows, notes = load(source)
    notes += source.check_history(table, rows, incumbents.decisions.values())
    segments, trained = source.read_segments(table, by), table.height
    if holdout is not None:
        judged_source = Input.open(holdout, source.case, reading)
        table, rows, segments = _append_holdout(judged_source, load, table, rows, segments, by)
    notes += check_table(rows, None if holdout is None else rows.take(slice(trained, None)))

    experiment = Experiment.prepare(
        source,
        table,
        rows,
        models,
        specs,
        score_for=score_for,
        tune=tune,
        time_budget=time_budget,
        seed=seed,
        incumbents=incumbents,
        holdout=None if holdout is None else judged_source,
    )
    notes += tuple(check_cost_names(source.case, experiment.list_candidates(), source.names))
    once, first = "", None  # a single repeat, which will do if it settles the verdict
    if holdout is not None:
        splits, method = [_holdout_fold(rows, experiment.rows, trained)], "a hold-out table"
    elif isinstance(folds, int | np.integer):
        usual = 3 if rows.size <= 20_000 else 2 if rows.size <= 500_000 else 1
        splits, method = make_folds(experiment.rows, folds, usual if repeats is None else repeats, seed)
        if repeats is None:
            single, once = make_folds(experiment.rows, folds, 1, seed)
            first = len(single)
    else:
        splits, method = make_folds(rows, folds, 1, seed)
        splits = [_respect_screening(fold, rows, experiment.rows) for fold in splits]
    judged = np.flatnonzero(np.bincount(np.concatenate([fold.test for fold in splits])))
    decided = experiment.incumbents.decide(
        judged_source, table, rows, np.random.default_rng(seed).permutation(judged)
    )
    comparison = experiment.cross_validate(splits, progress, segments, decided, first)
    method = once if len(comparison.evaluation_set.held_out.folds) == first else method

    info = experiment.describe("compare", method, notes)
    if importance:
        best_first = (
            comparison.candidates[n]
            for n in (comparison.selection.leading_model, *comparison.selection.ranking)
        )
        leader = next(candidate for candidate in best_first if candidate.is_trained)
        info = replace(info, importance=permute_over_folds(experiment, splits, leader))
    return Result(comparison, info, experiment.refit)


def _append_holdout(
    source: Input,
    load: Callable[[Input], tuple[pl.DataFrame, Rows, object]],
    table: pl.DataFrame,
    rows: Rows,
    segments: pl.Series | None,
    by: str | None,
) -> tuple[pl.DataFrame, Rows, pl.Series | None]:
    try:
        other, later, _ = load(source)
    except InputError as error:
        raise InputError(f"In the hold-out table: {error}") from None
    columns = []
    for name, kind in table.schema.items():
        if (found := find(name, other.columns)) is None:
            raise InputError(f"The hold-out table has no column {name!r}. {suggest(name, other.columns)}")
        column = other[found].alias(name)
        if column.null_count() == len(column):
            column = pl.Series(name, [None] * len(column), kind)
        if kind == pl.String and column.dtype.is_integer() and table[name].str.contains(PLAIN_INTEGER).all():
            column = column.cast(pl.String)  # codes, which only the first table marks as a category
        if (kind == pl.String) != (column.dtype == pl.String) and name != source.case.outcome:
            raise InputError(
                f"The column {name!r} holds text in only one of the two tables. Write it alike in both."
            )
        columns.append(column)
    both = pl.concat([table, pl.DataFrame(columns)], how="vertical_relaxed")
    if segments is not None and (more := source.read_segments(other, by)) is not None:
        frames = [segments.to_frame(), more.to_frame(segments.name)]
        segments = pl.concat(frames, how="vertical_relaxed").to_series()
    time = None if rows.time is None or later.time is None else np.r_[rows.time, later.time]  # in UTC
    weights = (
        None if rows.weights is None else np.r_[rows.weights, later.weight]
    )  # each table has its own mix
    return both, replace(bind(both, source.case), time=time, weights=weights), segments


def _holdout_fold(rows: Rows, screened: Rows, trained: int) -> Fold:
    train, test = _respect_screening(Fold(np.arange(trained), np.arange(trained, rows.size)), rows, screened)
    if rows.time is not None and rows.time[train].max() > rows.time[test].min():
        raise InputError(
            "The hold-out table starts before the training table ends. Judge on later rows only."
        )
    return Fold(train, test)


def _respect_screening(fold: Fold, rows: Rows, screened: Rows) -> Fold:
    """The user's test rows stand. Their copies, and the rest of their groups, don't train. Nor may their future."""
    train, test, time = fold.train, fold.test, screened.time
    if rows.time is None and time is not None and time[train].max() > time[test].min():
        refuse_drift(str(screened.case.columns.time))
    if time is not None and (lead := screened.case.lead_days):
        train = train[is_known(time[train], time[test].min(), lead)]
    if screened.groups is not None:
        train = train[~np.isin(screened.groups[train], screened.groups[test])]
    if not len(train):
        raise InputError(
            "Every row to train on is also in the hold-out table or test fold, or shares a group with it. "
            "If the same customers will be seen again, add `time`, or list their id as `trusted`, under [columns]."
        )
    return Fold(train, test)
