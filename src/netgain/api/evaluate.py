"""Value saved scores and saved actions."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from netgain.api.candidates import (
    check_size,
    compared,
    require_rule,
    saved_actions_name,
    segment_column,
    with_rules,
)
from netgain.api.folds import FOLDS, NOTHING_LEARNED, check_seed, make_folds, time_formatter
from netgain.api.inputs import CaseLike, Data, Input, as_names
from netgain.api.result import Result
from netgain.api.score_columns import resolve_pos_label, score_columns
from netgain.case.binding import encode_actions
from netgain.case.rows import RowIndex, Rows
from netgain.case.splits import Fold, in_order
from netgain.decide.rule_fitting import RULE_FIT_ROWS, OutOfFoldScores, Rules, parse_rules
from netgain.decide.scores import Scores
from netgain.deploy.fitted_policy import FittedPolicy
from netgain.engines.lazy_table import LazyTable, locate
from netgain.errors import InputError
from netgain.evaluation.candidate import Candidate
from netgain.evaluation.details import RunInfo
from netgain.evaluation.duplicates import keep_copies_together
from netgain.evaluation.effect import scorer_name
from netgain.evaluation.held_out_rows import HeldOutRows
from netgain.evaluation.leakage import refuse_leaky_payoff
from netgain.files.readers import Reading
from netgain.learn.delayed_amounts import fit_delayed_amounts, forecast_delayed_amounts


def evaluate(
    data: Data,
    case: CaseLike,
    *,
    scores: str | Iterable[str] | None = None,
    decisions: str | Iterable[str] | None = None,
    rules: Rules = "auto",
    grid: float | None = None,
    score_for: object = None,
    by: str | None = None,
    folds: Any = FOLDS,
    seed: int = 0,
    reading: Reading | None = None,
    in_memory: bool | None = None,
) -> Result:
    """Value columns of scores under each rule, and columns of actions as they stand.

    A rule that has something to learn does so on other folds than the one that it is judged on.

    Args:
        data: A file, a folder of Parquet files, or a pandas, Polars, Arrow, DuckDB or Spark table.
        case: A `Case`, or the path of a case file.
        scores: Columns of scores. `"p_{outcome}"` names one for each outcome, and `"q{level}"` quantiles.
        decisions: Columns of actions or quantities.
        rules: `"auto"`, `"expected-gain"`, `"best-cutoff"`, `"as-forecast"` or a cut-off; or several.
        grid: Keeps a tuned cut-off to multiples of this step.
        score_for: The outcome that a lone score speaks for, unless it is written 1, true or yes.
        by: A column to break the uplift down by.
        folds: Their number, or a scikit-learn splitter.
        seed: The same seed gives the same figures.
        reading: How to read a file that is ambiguous.
        in_memory: Whether to read the rows into memory. By default DuckDB and Spark keep theirs, and so do
            Parquet and a LazyFrame past 20 million rows.
    """
    check_seed(seed)
    source = Input.open(locate(data, in_memory), case, reading)
    case, saved = source.case, as_names(decisions)
    columns = {name: score_columns(name, case, source.names) for name in as_names(scores)}
    if not columns and not saved:
        raise InputError("There is nothing to value. Name a column with --score or --decision.")
    if case.effect and scorer_name(case) and saved:
        raise InputError(
            "A case with `effect` has no actions. Value scores instead, or write a [gain] table."
        )
    chosen = parse_rules(rules, grid, case)
    check_size(len(columns) + len(saved), len(chosen))
    if isinstance(source.table, LazyTable) and not in_memory:
        from netgain.api.evaluate_at_scale import evaluated_in_engine

        if found := evaluated_in_engine(
            source.table, source, columns, saved, chosen, score_for, by, folds, seed, in_memory
        ):
            return found
    numbers = [column for each in columns.values() for column in each.columns]
    table, rows, checks = source.load(
        numbers=numbers + saved * bool(case.quantity), labels=saved * bool(case.gain)
    )

    is_lone = any(len(each.columns) == 1 for each in columns.values())
    pos_label = resolve_pos_label(case, score_for, None if is_lone else rows)
    scored = {name: Scores.from_array(each.predict(table), pos_label, case) for name, each in columns.items()}
    if scored:
        refuse_leaky_payoff(table, rows)
        rows, copies = keep_copies_together(table.drop(case.outcome), rows)
        checks += copies

    learns = any(
        r.needs_fitting(case, s) or case.columns.known_later for r in chosen for s in scored.values()
    )
    split, method = make_folds(rows, folds, 1, seed) if learns and not case.effect else ([], NOTHING_LEARNED)
    judged: RowIndex = slice(None)
    if case.capacity:  # shuffled from a sorted start, so that the order of the file changes nothing
        rising = table.select(pl.struct(pl.all()).arg_sort()).to_series().to_numpy().astype(np.intp)
        judged = np.random.default_rng(seed).permutation(rising)
        split = in_order(split, judged)
    judged = np.concatenate([fold.test for fold in split]) if split else judged
    held_out, teaching = _trial(rows, split, judged, seed)
    candidates = []
    for name, values in scored.items():
        out_of_fold_scores = tuple(OutOfFoldScores(taught, values.take(kept)) for kept, taught in teaching)
        candidates += with_rules(
            Candidate(name, name, values.take(judged), out_of_fold_scores=out_of_fold_scores), chosen, case
        )
    for name in saved:
        title = saved_actions_name(name, scored)
        candidates.append(Candidate(title, title, saved=encode_actions(table[name], case)[judged]))
    comparison, unused = compared(held_out, candidates)

    def deploy(index: int) -> FittedPolicy:
        require_rule(candidate := comparison.candidates[index])
        assert candidate.rule_spec
        amounts = fit_delayed_amounts(rows)
        out_of_fold = OutOfFoldScores.from_sample(
            forecast_delayed_amounts(rows, amounts), scored[candidate.model], seed
        )
        return FittedPolicy.fit(
            columns[candidate.model], out_of_fold, candidate.rule_spec, rows.total_weight, seed, amounts
        )

    segments = segment_column(source, table, by)
    context = RunInfo(
        "evaluate", method, table, pos_label, (*checks, *unused), time_formatter(table, rows), segments
    )
    return Result(comparison, context, deploy)


def _trial(
    rows: Rows, folds: list[Fold], judged: RowIndex, seed: int
) -> tuple[HeldOutRows, list[tuple[Any, Rows]]]:
    """The trial, and for each fold the rows that teach its rule, with their positions."""
    if not folds:
        everything = forecast_delayed_amounts(rows, fit_delayed_amounts(rows))
        return HeldOutRows.from_folds(everything.take(judged), [], seed), [(slice(None), everything)]
    kept, sample = rows.sample(RULE_FIT_ROWS * len(folds) // max(1, len(folds) - 1), seed)
    positions, tests, teaching = np.arange(rows.size)[kept], [], []
    for train, test in folds:
        is_training = np.zeros(rows.size, bool)
        is_training[train] = True
        own = np.flatnonzero(is_training[positions])
        amounts = fit_delayed_amounts(taught := sample.take(own))
        teaching.append((positions[own], forecast_delayed_amounts(taught, amounts)))
        tests += [forecast_delayed_amounts(rows.take(test), amounts)] if amounts else []
    return HeldOutRows.from_folds(rows, folds, seed, tests), teaching
