"""Value saved scores and saved actions."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

from netgain.api.incumbents import Incumbents
from netgain.api.inputs import CaseLike, Data, Input
from netgain.api.result import Result
from netgain.decide.rule_fitting import Rules, parse_rules
from netgain.engines.lazy_table import LazyTable, locate
from netgain.errors import Check, InputError
from netgain.evaluation.comparison import Comparison
from netgain.evaluation.effect import scorer_name
from netgain.evaluation.evaluation_set import check_candidate_count
from netgain.evaluation.folds import FOLDS, check_seed
from netgain.evaluation.history_signs import check_history_signs, list_suspects
from netgain.evaluation.mistakes import check_cost_names, check_table
from netgain.evaluation.recurrence import group_recurring, list_person_ids
from netgain.evaluation.saved_scores import Prepared, Request, prepare_in_memory
from netgain.files.options import Reading
from netgain.files.readers import Needs, read_table
from netgain.inputs.binding import bind

FIRST_ROWS = 100_000  # of a table in an engine, which are searched for signs of a history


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
        rules: `"auto"`, `"expected-gain"`, `"best-cutoff"`, `"as-forecast"` or a cut-off; or several. A cut-off
            applies to the scores whose range holds it, and `{"points": 630}` or `"points=630"` to one by name.
        grid: Keeps a tuned cut-off to multiples of this step.
        score_for: The outcome that a lone score speaks for, unless it is written 1, true or yes. For one score
            of several, a mapping such as `{"points": "repays"}`.
        by: A column to break the uplift down by.
        folds: Their number, or a scikit-learn splitter.
        seed: The same seed gives the same figures.
        reading: How to read a file that is ambiguous.
        in_memory: Whether to read the rows into memory. By default DuckDB and Spark keep theirs, and so do
            Parquet and a LazyFrame past 20 million rows.

    >>> table = {"fraud": [0, 0, 1, 0], "amount": [100, 200, 300, 400], "score": [0.1, 0.2, 0.9, 0.6]}
    >>> gain = {"approve": {0: "0.02 * amount", 1: "-amount"}, "block": 0}
    >>> case = netgain.Case(outcome="fraud", baseline="approve", gain=gain)
    >>> netgain.evaluate(table, case, scores="score", rules=0.5).table()["uplift"].to_list()
    [292.0]
    """
    check_seed(seed)
    source = Input.open(locate(data, in_memory), case, reading)
    case = source.case
    incumbents = Incumbents.resolve(source, scores, decisions, policies=None)
    sources, saved = incumbents.scores, incumbents.decisions
    if not sources and not saved:
        raise InputError("There is nothing to value. Name a column with --score or --decision.")
    if case.effect:
        scorer_name(case)
    specs = parse_rules(rules, grid, case)
    check_candidate_count((len(sources) + len(saved)) * len(specs))

    prepared = _prepare(source, Request(case, sources, saved, specs, score_for, by, folds, seed), in_memory)
    candidates = incumbents.list_candidates(prepared.rules, case)
    info = replace(
        prepared.info, checks=(*prepared.info.checks, *check_cost_names(case, candidates, source.names))
    )
    return Result(Comparison.fit(prepared.evaluation_set, candidates, by), info, prepared.refit)


def _prepare(source: Input, request: Request, in_memory: bool | None) -> Prepared:
    scores = [name for each in request.scores.values() for name in each.columns]
    actions = request.saved.values()
    if isinstance(source.table, LazyTable) and not in_memory:
        from netgain.engines.evaluation_set import prepare_in_engine

        needs = source.needs(scores=scores, actions=actions)
        if prepared := prepare_in_engine(request, source.table, needs, in_memory):
            checks = (*prepared.info.checks, *_check_first_rows(source, needs, actions))
            return prepared._replace(info=replace(prepared.info, checks=checks))
    table, rows, notes = source.load(scores=scores, actions=actions)
    notes += source.check_history(table, rows, actions) + check_table(rows)
    rows, _, recurring = group_recurring(
        source.read_optional(list_person_ids(source.case, source.names)), rows, search=False
    )
    segments = source.read_segments(table, request.by)
    return prepare_in_memory(request, table, rows, (*notes, *recurring), segments)


def _check_first_rows(source: Input, needs: Needs, actions: Collection[str]) -> tuple[Check, ...]:
    """For signs of a history, in a table that stays in its engine."""
    suspects = frozenset(list_suspects(source.case, source.names)) - needs.columns
    if not (source.case.gain and (suspects or source.case.baseline_column)):
        return ()
    assert isinstance(source.table, LazyTable)
    head = LazyTable.open(source.table.engine, source.table.table.limit(FIRST_ROWS))
    first = read_table(head, replace(needs, labels=needs.labels | suspects), source.reading)
    return check_history_signs(first.frame, bind(first.frame, source.case), actions)
