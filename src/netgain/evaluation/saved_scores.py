"""From a table of saved scores and actions to an evaluation set: what is asked, and how memory answers."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from netgain.arrays import Ints
from netgain.case.case import Case
from netgain.case.rows import RowIndex, Rows
from netgain.case.splits import Fold, reorder_tests
from netgain.decide.direction import detect_reversal
from netgain.decide.problems import problem_of
from netgain.decide.rule_fitting import RULE_FIT_ROWS, OutOfFoldScores, RuleSpec
from netgain.decide.scores import Scores
from netgain.deploy.fitted_policy import FittedPolicy
from netgain.errors import Check
from netgain.evaluation.duplicates import group_duplicates
from netgain.evaluation.evaluation_set import EvaluationSet
from netgain.evaluation.folds import NOTHING_LEARNED, find_utc_offsets, make_folds, time_formatter
from netgain.evaluation.held_out_rows import HeldOutRows
from netgain.evaluation.in_memory import InMemory, MemoryScores
from netgain.evaluation.leakage import refuse_leaky_payoff
from netgain.evaluation.score_columns import resolve_pos_label
from netgain.evaluation.summary import RunInfo
from netgain.learn.delayed_amounts import fit_delayed_amounts, forecast_delayed_amounts
from netgain.learn.score_sources import SavedScores

# From a model's name and a rule to the policy that is fitted on every row, and rows like those that it will see.
Refit = Callable[[str, RuleSpec], tuple[FittedPolicy, pl.DataFrame]]


class Prepared(NamedTuple):
    evaluation_set: EvaluationSet
    info: RunInfo
    refit: Refit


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

    def resolve_pos_label(self, rows: Rows) -> int:
        """A lone score has to say which outcome it is for. With a column for each, the rarer one will do."""
        is_lone = any(len(source.columns) == 1 for source in self.scores.values())
        return resolve_pos_label(self.case, self.score_for, None if is_lone else rows)

    def needs_folds(self, scores: Iterable[Scores]) -> bool:
        """Whether a rule or a delayed amount has to be fitted, on other rows than those that it is judged on."""
        case, pairs = self.case, product(scores, self.rule_specs)
        fits = (case.columns.known_later or spec.needs_fitting(case, each) for each, spec in pairs)
        return not case.effect and any(fits)


def prepare_in_memory(
    request: Request, table: pl.DataFrame, rows: Rows, notes: Sequence[Check], segments: pl.Series | None
) -> Prepared:
    case, seed, pos_label = request.case, request.seed, request.resolve_pos_label(rows)
    scores = {name: s.predict(table).to_scores(pos_label, case) for name, s in request.scores.items()}
    if scores:
        refuse_leaky_payoff(table, rows)
        rows, copies = group_duplicates(table.drop(case.outcome), rows)
        notes = [*notes, *copies]
    folds, split = list[Fold](), NOTHING_LEARNED
    if request.needs_folds(scores.values()):
        folds, split = make_folds(rows, request.folds, 1, seed)
    judged: RowIndex = slice(None)
    if case.capacity:  # shuffled from a sorted start, so that the order of the file changes nothing
        # A score that runs the other way sorts as its mirror image, so that ties among its points fall alike.
        backwards = [n for n, own in scores.items() if detect_reversal(own, rows.outcome, rows.weights)]
        mirrored = {c: -table[c].cast(pl.Float64) for n in backwards for c in request.scores[n].columns}
        rising = table.with_columns(**mirrored).select(pl.struct(pl.all()).arg_sort()).to_series()
        judged = np.random.default_rng(seed).permutation(rising.to_numpy().astype(np.intp))
        folds = reorder_tests(folds, judged)
    if folds:
        judged = np.concatenate([fold.test for fold in folds])
        training, tests = _split(rows, folds, seed)
        held_out = HeldOutRows.from_folds(rows, folds, seed, tests)
    else:
        everything = forecast_delayed_amounts(rows, fit_delayed_amounts(rows))
        training, held_out = [(slice(None), everything)], HeldOutRows.from_rows(everything.take(judged), seed)
    models = {
        name: MemoryScores(held_out, own.take(judged), [OutOfFoldScores(r, own.take(i)) for i, r in training])
        for name, own in scores.items()
    }
    encode = problem_of(case).encode_actions
    saved = {name: encode(table[column])[judged] for name, column in request.saved.items()}

    def refit(model: str, spec: RuleSpec) -> tuple[FittedPolicy, pl.DataFrame]:
        amounts = fit_delayed_amounts(rows)
        sample = OutOfFoldScores.from_sample(forecast_delayed_amounts(rows, amounts), scores[model], seed)
        source = request.scores[model]
        return FittedPolicy.fit_in_memory(source, spec, sample, amounts, rows.total_weight, seed), table

    format_time = time_formatter(table.schema.get(case.columns.time or ""), find_utc_offsets(table, rows))
    info = RunInfo("evaluate", split, table, table.height, pos_label, tuple(notes), format_time)
    return Prepared(InMemory(held_out, models, saved, segments), info, refit)


def _split(rows: Rows, folds: list[Fold], seed: int) -> tuple[list[tuple[RowIndex, Rows]], list[Rows]]:
    """For each fold: a sample of its training rows, with their index; and its test rows, if they need forecasts."""
    index, sample = rows.sample(RULE_FIT_ROWS * len(folds) // max(1, len(folds) - 1), seed)
    positions: Ints = np.arange(rows.size)[index]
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
