"""From a table of saved scores and actions to an evaluation set: what is asked, and how memory answers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from netgain.arrays import Array, Ints
from netgain.case.case import Case
from netgain.case.payoff import flag_sources
from netgain.case.rows import RowIndex, Rows
from netgain.case.splits import Fold, reorder_tests
from netgain.decide.problems import problem_of
from netgain.decide.rule_fitting import RULE_FIT_ROWS, OutOfFoldScores, RuleSpec, assign_rules
from netgain.decide.scores import Scores
from netgain.deploy.fitted_policy import FittedPolicy
from netgain.errors import Check
from netgain.evaluation.duplicates import group_duplicates
from netgain.evaluation.evaluation_set import EvaluationSet
from netgain.evaluation.folds import NOTHING_LEARNED, find_utc_offsets, make_folds, time_formatter
from netgain.evaluation.held_out_rows import HeldOutRows
from netgain.evaluation.history import prepare_history
from netgain.evaluation.in_memory import InMemory, MemoryScores
from netgain.evaluation.leakage import refuse_leaky_payoff
from netgain.evaluation.score_columns import resolve_pos_labels
from netgain.evaluation.summary import RunInfo
from netgain.learn.delayed_amounts import fit_delayed_amounts, forecast_delayed_amounts
from netgain.learn.lost_sales import estimate_demand, select_known_columns
from netgain.learn.score_sources import SavedScores

# From a model's name and a rule to the policy that is fitted on every row, and rows like those that it will see.
Refit = Callable[[str, RuleSpec], tuple[FittedPolicy, pl.DataFrame]]


class Prepared(NamedTuple):
    evaluation_set: EvaluationSet
    info: RunInfo
    refit: Refit
    rules: Mapping[str, Sequence[RuleSpec]]  # for each score


@dataclass(frozen=True)
class Request:
    """The checked arguments of `evaluate`."""

    case: Case
    scores: Mapping[str, SavedScores]
    saved: Mapping[str, str]  # from a candidate's name to its column of actions
    rule_specs: Sequence[RuleSpec]
    score_for: object
    by: str | None
    folds: Any
    seed: int

    def needs_folds(self, scores: Mapping[str, Scores], rules: Mapping[str, Sequence[RuleSpec]]) -> bool:
        """Whether a rule or a delayed amount has to be fitted, on other rows than those that it is judged on."""
        case, pairs = self.case, ((own, spec) for name, own in scores.items() for spec in rules[name])
        fits = (case.columns.known_later or spec.needs_fitting(case, each) for each, spec in pairs)
        return not case.effect and any(fits)


def read_scores(
    table: pl.DataFrame,
    rows: Rows,
    sources: Mapping[str, SavedScores],
    pos_labels: Mapping[str, int],
    pos_label: int,
) -> dict[str, Scores]:
    """Each in its own direction. An `effect` compares them as scores for the one outcome `pos_label`."""
    case = rows.case
    scores = {
        name: source.predict(table, rows).to_scores(pos_labels[name], case)
        for name, source in sources.items()
    }
    return {name: own.for_outcome(pos_label) for name, own in scores.items()} if case.effect else scores


def flag_purchases(rows: Rows, decisions: Mapping[str, str]) -> dict[str, Array]:
    """For each candidate whose column of actions is a priced source's: that source, in every row."""
    found = {name: flag_sources(rows.case, [column]) for name, column in decisions.items()}
    return {
        name: np.broadcast_to(own, (rows.size, len(own))) for name, own in found.items() if own is not None
    }


def fit_to_scores(
    table: pl.DataFrame, rows: Rows, source: SavedScores, scores: Scores, spec: RuleSpec, seed: int
) -> FittedPolicy:
    """The policy that acts on these saved scores, with its rule fitted on every row."""
    index, observed = rows.observed
    amounts = fit_delayed_amounts(observed)
    sample = OutOfFoldScores.from_sample(
        forecast_delayed_amounts(observed, amounts), scores.take(index), seed
    )
    fitted = FittedPolicy.fit_in_memory(source, spec, sample, amounts, rows.total_weight, seed)
    return fitted.with_history(table, rows).sketch_training_rows(table, rows.case)


def hold_out_scores(
    scores: Mapping[str, Scores],
    held_out: HeldOutRows,
    judged: RowIndex,
    training: Sequence[tuple[RowIndex, Rows]],
) -> dict[str, MemoryScores]:
    return {
        name: MemoryScores(held_out, own.take(judged), [OutOfFoldScores(r, own.take(i)) for i, r in training])
        for name, own in scores.items()
    }


def prepare_in_memory(
    request: Request, table: pl.DataFrame, rows: Rows, notes: Sequence[Check], segments: pl.Series | None
) -> Prepared:
    case, seed = request.case, request.seed
    pos_label, pos_labels = resolve_pos_labels(case, request.score_for, request.scores, rows)
    scores = read_scores(table, rows, request.scores, pos_labels, pos_label)
    rules = assign_rules(request.rule_specs, {name: own.range for name, own in scores.items()})
    if scores:
        refuse_leaky_payoff(table[rows.observed[0]], rows.observed[1])
        rows, copies = group_duplicates(table.drop(case.outcome), rows)
        notes = [*notes, *copies]
    saved = {name: problem_of(case).encode_actions(table[column]) for name, column in request.saved.items()}
    known = {*case.payoff_columns, *(name for each in request.scores.values() for name in each.columns)}
    features = pl.DataFrame(
        [table[n] for n in sorted(known - {*case.columns.known_later})] or None, height=rows.size
    )
    rows, found = prepare_history(features, rows, seed, saved)
    case, notes = rows.case, [*notes, *found]
    rows = estimate_demand(select_known_columns(table, case), rows, seed) if case.is_capped else rows
    folds, split = list[Fold](), NOTHING_LEARNED
    if request.needs_folds(scores, rules):
        folds, split = make_folds(rows, request.folds, 1, seed)
    judged: RowIndex = slice(None)
    if case.capacity:  # shuffled from a sorted start, so that the order of the file changes nothing
        # A score that runs the other way sorts as its mirror image, so that ties among its points fall alike.
        backwards = [n for n, own in scores.items() if problem_of(case).detect_reversal(rows, own)]
        mirrored = {c: -table[c].cast(pl.Float64) for n in backwards for c in request.scores[n].columns}
        rising = table.with_columns(**mirrored).select(pl.struct(pl.all()).arg_sort()).to_series()
        judged = np.random.default_rng(seed).permutation(rising.to_numpy().astype(np.intp))
        folds = reorder_tests(folds, judged)
    if folds:
        judged = np.concatenate([fold.test for fold in folds])
        training, tests = split_for_rules(rows, folds, seed)
        held_out = HeldOutRows.from_folds(rows, folds, seed, tests)
    else:
        everything = forecast_delayed_amounts(rows, fit_delayed_amounts(rows.observed[1]))
        training, held_out = [everything.observed], HeldOutRows.from_rows(everything.take(judged), seed)
    models = hold_out_scores(scores, held_out, judged, training)
    saved = {name: actions[judged] for name, actions in saved.items()}

    def refit(model: str, spec: RuleSpec) -> tuple[FittedPolicy, pl.DataFrame]:
        return fit_to_scores(table, rows, request.scores[model], scores[model], spec, seed), table

    format_time = time_formatter(table.schema.get(case.columns.time or ""), find_utc_offsets(table, rows))
    info = RunInfo("evaluate", split, table, table.height, pos_label, tuple(notes), format_time)
    return Prepared(
        InMemory(
            held_out,
            models,
            saved,
            {n: own[judged] for n, own in flag_purchases(rows, request.saved).items()},
            segments,
        ),
        info,
        refit,
        rules,
    )


def split_for_rules(
    rows: Rows, folds: Sequence[Fold], seed: int
) -> tuple[list[tuple[RowIndex, Rows]], list[Rows]]:
    """For each fold: a sample of its training rows, with their index; and its test rows, if they need forecasts."""
    shown, observed = rows.observed
    index, sample = observed.sample(RULE_FIT_ROWS * len(folds) // max(1, len(folds) - 1), seed)
    positions: Ints = np.arange(rows.size)[shown][index]
    training, tests = list[tuple[RowIndex, Rows]](), []
    for train, test in folds:
        is_training = np.zeros(rows.size, bool)
        is_training[train] = True
        own = np.flatnonzero(is_training[positions])
        amounts = fit_delayed_amounts(seen := sample.take(own))
        training.append((positions[own], forecast_delayed_amounts(seen, amounts)))
        if amounts:
            tests.append(forecast_delayed_amounts(rows.take(test), amounts))
    return training, tests
