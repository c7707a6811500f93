"""Value saved scores and saved actions."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from netgain.appraise.candidate import Candidate
from netgain.appraise.copies import keep_copies_together
from netgain.appraise.effect import scorer_name
from netgain.appraise.screening import refuse_leaky_payoff
from netgain.appraise.trial import Trial
from netgain.case.binding import actions_in
from netgain.case.rows import Rows, Selection
from netgain.case.splits import Fold, in_order
from netgain.decide.recipes import LESSON_ROWS, Lesson, Rules, recipes
from netgain.decide.scores import Scores
from netgain.engines.remote import Remote, placed
from netgain.errors import InputError
from netgain.files.tables import Reading
from netgain.jobs.inputs import CaseLike, Data, Input, several
from netgain.jobs.judging import (
    check_size,
    compared,
    refuse_ruleless,
    saved_title,
    segment_column,
    with_rules,
)
from netgain.jobs.result import Result
from netgain.jobs.scoring import score_columns, scored_outcome
from netgain.jobs.splitting import FOLDS, NOTHING_LEARNED, check_seed, folds_for, moment_writer
from netgain.learn.decider import Decider
from netgain.learn.later import estimated, learn_amounts
from netgain.report.details import Context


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
    source = Input.of(placed(data, in_memory), case, reading)
    case, saved = source.case, several(decisions)
    columns = {name: score_columns(name, case, source.names) for name in several(scores)}
    if not columns and not saved:
        raise InputError("There is nothing to value. Name a column with --score or --decision.")
    if case.effect and scorer_name(case) and saved:
        raise InputError(
            "A case with `effect` has no actions. Value scores instead, or write a [gain] table."
        )
    chosen = recipes(rules, grid, case)
    check_size(len(columns) + len(saved), len(chosen))
    if isinstance(source.table, Remote) and not in_memory:
        from netgain.jobs.evaluate_at_scale import evaluated_in_engine

        if found := evaluated_in_engine(
            source.table, source, columns, saved, chosen, score_for, by, folds, seed, in_memory
        ):
            return found
    numbers = [column for each in columns.values() for column in each.columns]
    table, rows, checks = source.load(
        numbers=numbers + saved * bool(case.quantity), labels=saved * bool(case.gain)
    )

    is_lone = any(len(each.columns) == 1 for each in columns.values())
    about = scored_outcome(case, score_for, None if is_lone else rows)
    scored = {name: Scores.of(each.predict(table), about, case) for name, each in columns.items()}
    if scored:
        refuse_leaky_payoff(table, rows)
        rows, copies = keep_copies_together(table.drop(case.outcome), rows)
        checks += copies

    learns = any(r.needs_lesson(case, s) or case.columns.known_later for r in chosen for s in scored.values())
    split, method = folds_for(rows, folds, 1, seed) if learns and not case.effect else ([], NOTHING_LEARNED)
    judged: Selection = slice(None)
    if case.capacity:  # shuffled from a sorted start, so that the order of the file changes nothing
        rising = table.select(pl.struct(pl.all()).arg_sort()).to_series().to_numpy().astype(np.intp)
        judged = np.random.default_rng(seed).permutation(rising)
        split = in_order(split, judged)
    judged = np.concatenate([fold.test for fold in split]) if split else judged
    trial, teaching = _trial(rows, split, judged, seed)
    candidates = []
    for name, values in scored.items():
        lessons = tuple(Lesson(taught, values.take(kept)) for kept, taught in teaching)
        candidates += with_rules(Candidate(name, name, values.take(judged), lessons=lessons), chosen, case)
    for name in saved:
        title = saved_title(name, scored)
        candidates.append(Candidate(title, title, saved=actions_in(table[name], case)[judged]))
    comparison, unused = compared(trial, candidates)

    def deploy(index: int) -> Decider:
        refuse_ruleless(candidate := comparison.candidates[index])
        assert candidate.recipe
        amounts = learn_amounts(rows)
        lesson = Lesson.of(estimated(rows, amounts), scored[candidate.model], seed)
        return Decider.learn(
            columns[candidate.model], lesson, candidate.recipe, rows.total_weight, seed, amounts
        )

    segments = segment_column(source, table, by)
    context = Context(
        "evaluate", method, table, about, (*checks, *unused), moment_writer(table, rows), segments
    )
    return Result(comparison, context, deploy)


def _trial(
    rows: Rows, folds: list[Fold], judged: Selection, seed: int
) -> tuple[Trial, list[tuple[Any, Rows]]]:
    """The trial, and for each fold the rows that teach its rule, with their positions."""
    if not folds:
        everything = estimated(rows, learn_amounts(rows))
        return Trial.of(everything.take(judged), [], seed), [(slice(None), everything)]
    kept, sample = rows.sample(LESSON_ROWS * len(folds) // max(1, len(folds) - 1), seed)
    positions, tests, teaching = np.arange(rows.size)[kept], [], []
    for train, test in folds:
        is_training = np.zeros(rows.size, bool)
        is_training[train] = True
        own = np.flatnonzero(is_training[positions])
        amounts = learn_amounts(taught := sample.take(own))
        teaching.append((positions[own], estimated(taught, amounts)))
        tests += [estimated(rows.take(test), amounts)] if amounts else []
    return Trial.of(rows, folds, seed, tests), teaching
