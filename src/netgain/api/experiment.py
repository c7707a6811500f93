"""A table made ready for training: its safe features, its rows, and the line-up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from netgain.api.incumbents import Decided, Incumbents
from netgain.api.inputs import Input
from netgain.arrays import count_threads
from netgain.case.rows import Rows
from netgain.case.splits import Fold, reorder_tests
from netgain.decide.problems import problem_of
from netgain.decide.rule_fitting import RuleSpec, assign_rules
from netgain.decide.scores import Scores
from netgain.deploy.column_summary import summarise_columns
from netgain.deploy.fitted_policy import FittedPolicy
from netgain.errors import Check, InputError, find, suggest
from netgain.evaluation.comparison import Comparison
from netgain.evaluation.evaluation_set import Candidate, check_candidate_count, pair_with_rules
from netgain.evaluation.folds import check_seed, find_utc_offsets, time_formatter
from netgain.evaluation.held_out_rows import HeldOutRows
from netgain.evaluation.history import prepare_history
from netgain.evaluation.in_memory import InMemory, MemoryScores
from netgain.evaluation.saved_scores import fit_to_scores, hold_out_scores, read_scores, split_for_rules
from netgain.evaluation.score_columns import resolve_pos_labels
from netgain.evaluation.screening import find_readable_ids, screen
from netgain.evaluation.summary import RunInfo
from netgain.files.options import strip_verbatim, verbatim
from netgain.inputs.recent_sales import RecentSales
from netgain.learn.consulting import find_budget_per_row
from netgain.learn.cross_validation import CrossValidation, Progress
from netgain.learn.lost_sales import estimate_demand
from netgain.learn.passthrough import UserTable, drop_verbatim
from netgain.learn.registry import Models, ModelSpec, resolve_models
from netgain.learn.score_sources import Predictor
from netgain.learn.sources.coverage import check_coverage, weigh_complete_rows
from netgain.learn.training import FitOptions, Trainer, guard_model, list_unusable


@dataclass(frozen=True)
class Experiment:
    table: pl.DataFrame
    features: pl.DataFrame  # with any verbatim copies for users' estimators
    rows: Rows
    specs: list[ModelSpec]
    rules: Mapping[str, list[RuleSpec]]  # for each model and each saved score
    options: FitOptions
    checks: tuple[Check, ...]
    incumbents: Incumbents
    scores: Mapping[str, Scores]  # the incumbents', for every row

    @classmethod
    def prepare(
        cls,
        source: Input,
        table: pl.DataFrame,
        rows: Rows,
        models: Models,
        rule_specs: list[RuleSpec],
        *,
        score_for: object,
        seed: int,
        tune: bool = False,
        time_budget: float | None = None,
        incumbents: Incumbents | None = None,
        holdout: Input | None = None,
        classes: Sequence[Any] = (),
    ) -> "Experiment":
        """`table` has the rows of `source`, and then any of `holdout`. `UserTable` explains `classes`."""
        case, incumbents = rows.case, incumbents or Incumbents()
        check_seed(seed)
        _check_learnable(rows, time_budget)
        inputs = table.drop(incumbents.list_outputs(case, table.columns))
        features, rows, checks = screened = screen(inputs, rows)
        saved = incumbents.scores
        logged = {name: problem_of(case).encode_actions(table[c]) for name, c in incumbents.decisions.items()}
        rows, found = prepare_history(features, rows, seed, logged)
        case, checks = rows.case, (*checks, *found)
        cuts_models = any(0 <= each.at <= 1 and not find(each.only_for or "", saved) for each in rule_specs)
        pos_label, pos_labels = resolve_pos_labels(case, score_for, saved, rows, needs_usual=cuts_models)
        scores = read_scores(table, rows, saved, pos_labels, pos_label)
        sources, ids = [each.table for each in (source, holdout) if each], find_readable_ids(inputs, screened)
        user = UserTable(sources, table, features, ids, rows, pos_label, classes)
        lineup = resolve_models(models, user, tune=tune)
        features, checks = _complete_features(user, lineup, checks)
        check_candidate_count((len(lineup) + len(saved)) * len(rule_specs))
        incumbents = incumbents.renamed(spec.name for spec in lineup)
        scores = dict(zip(incumbents.scores, scores.values(), strict=True))
        ranges = dict.fromkeys((spec.name for spec in lineup), (0.0, 1.0))
        rules = assign_rules(rule_specs, ranges | {name: own.range for name, own in scores.items()})
        threads = count_threads()
        options = FitOptions(pos_label, seed, threads, threads, time_budget, find_budget_per_row(rows))
        return cls(table, features, rows, lineup, rules, options, checks, incumbents, scores)

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(strip_verbatim, self.features.columns)))

    def rules_for(self, spec: ModelSpec) -> list[RuleSpec]:
        rule_specs = [RuleSpec(spec.rule)] if spec.rule else self.rules[spec.name]
        return [replace(rule_spec, suits_payoff=spec.suits_payoff) for rule_spec in rule_specs]

    def list_candidates(self) -> list[Candidate]:
        """Every model with each of its rules, before any is trained."""
        models = ((Candidate(spec.name, spec.name), self.rules_for(spec)) for spec in self.specs)
        paired = [each for model, rules in models for each in pair_with_rules(model, rules, self.rows.case)]
        return paired + self.incumbents.list_candidates(self.rules, self.rows.case)

    def cross_validate(
        self,
        folds: Sequence[Fold],
        progress: Progress | None = None,
        segments: pl.Series | None = None,
        decided: Decided | None = None,
        first: int | None = None,
    ) -> Comparison:
        """Every model with each of its rules, valued on the test rows of these folds, beside the incumbents.

        `decided` has what their decisions and policies do, for every row. If the `first` few folds settle the
        verdict, the rest are not run.
        """
        rows, seed = self.rows, self.options.seed
        if rows.case.capacity:
            folds = reorder_tests(folds, np.random.default_rng(seed).permutation(rows.size))
        counted = rows = estimate_demand(drop_verbatim(self.features), rows, seed)
        if any(spec.plan for spec in self.specs):
            counted, folds = _judge_complete_rows(self.features, rows, folds)
        validation = CrossValidation(self.features, rows, folds, self.specs, self.options, progress)

        def compare(folds: Sequence[Fold]) -> Comparison:
            results, tests = validation.run(len(folds))
            held_out = HeldOutRows.from_folds(counted, folds, seed, tests)
            models, candidates = {}, []
            for result in results:
                name = result.spec.name
                models[name] = MemoryScores(held_out, result.scores, result.out_of_fold_scores)
                model = Candidate(name, name, is_trained=True, timing=result.timing)
                candidates += pair_with_rules(model, self.rules_for(result.spec), rows.case)
            judged, by = np.asarray(held_out.lines.position), None if segments is None else segments.name
            if self.scores:
                models |= hold_out_scores(
                    self.scores, held_out, judged, split_for_rules(rows, folds, seed)[0]
                )
            saved, bought = (
                {name: own[judged] for name, own in each.items()} for each in decided or Decided()
            )
            candidates += self.incumbents.list_candidates(self.rules, rows.case)
            return Comparison.fit(InMemory(held_out, models, saved, bought, segments), candidates, by)

        if first and first < len(folds) and (early := compare(folds[:first])).selection.is_settled:
            return early
        return compare(folds)

    def describe(self, command: str, split: str, notes: Sequence[Check]) -> RunInfo:
        table, pos_label, checks = self.table, self.options.pos_label, (*notes, *self.checks)
        format_time = time_formatter(
            table.schema.get(self.rows.case.columns.time or ""), find_utc_offsets(table, self.rows)
        )
        features = self.feature_names
        return RunInfo(command, split, table, table.height, pos_label, checks, format_time, features)

    def refit(self, model: str, rule_spec: RuleSpec) -> tuple[FittedPolicy, pl.DataFrame]:
        if source := self.incumbents.scores.get(model):
            seed = self.options.seed
            rows = estimate_demand(drop_verbatim(self.features), self.rows, seed)
            return fit_to_scores(self.table, rows, source, self.scores[model], rule_spec, seed), self.table
        return self.train(next(spec for spec in self.specs if spec.name == model), rule_spec), self.table

    def train(self, spec: ModelSpec, rule_spec: RuleSpec) -> FittedPolicy:
        """Fit a policy on all of the rows, just as each fold of `cross_validate` does on its own."""
        problem_of(self.rows.case).require_payoff("A policy")
        trainer = Trainer.from_rows(self.features, self.rows, self.options)
        with guard_model(spec):
            source, out_of_fold = trainer.fit(spec)
        if isinstance(source, Predictor) and self.rows.case.lead_days and not spec.passthrough:
            source = replace(source, recent=RecentSales.from_table(self.table, self.rows.case).trim())
        amounts = trainer.amounts
        weight, seed = self.rows.total_weight, self.options.seed
        fitted = FittedPolicy.fit_in_memory(source, rule_spec, out_of_fold, amounts, weight, seed)
        fitted = fitted.sketch_training_rows(self.table, self.rows.case)
        amount_features = trainer.plain_features if amounts else None
        fitted = replace(fitted, amount_features=amount_features).with_history(self.features, self.rows)
        copies = summarise_columns(self.features, map(verbatim, source.needs.verbatim))  # `table` lacks them
        return replace(fitted, on_money=spec.trains_on_money, columns=copies)

    def with_budget(self, share: float) -> "Experiment":
        budget = self.options.time_budget
        return replace(self, options=replace(self.options, time_budget=budget and budget * share))


def _check_learnable(rows: Rows, time_budget: float | None) -> None:
    if time_budget is not None and not time_budget > 0:
        raise InputError(f"The time budget must be a number of seconds above zero, and is {time_budget}.")
    if (names := rows.case.outcome_names) and rows.outcome.min() == rows.outcome.max():
        only = names[rows.outcome[0]]
        raise InputError(
            f"Every row has the outcome {only!r}, so there is nothing to learn. Add rows with another."
        )


def _complete_features(
    user: UserTable, lineup: Sequence[ModelSpec], checks: tuple[Check, ...]
) -> tuple[pl.DataFrame, tuple[Check, ...]]:
    """The screened features, with what the line-up reads besides: priced sources, verbatim copies and recent sales."""
    table, features, rows, case = user.table, user.features, user.rows, user.rows.case
    own = [spec.passthrough for spec in lineup if spec.passthrough and spec.passthrough.columns]
    plans = [spec for spec in lineup if spec.plan]
    if not (features.width or case.quantity or case.has_effects) and len(own) + len(plans) < len(lineup):
        why = " ".join(check.message for check in checks) or "To value saved scores, use evaluate."
        raise InputError(f"No column is left to learn from. {why}")
    added = sorted({*case.paid_columns, *case.price_columns} - {*features.columns}) if plans else []
    if absent := next((name for name in added if name not in table.columns), None):
        raise InputError(
            f"In `sources`: the table has no column {absent!r}. {suggest(absent, table.columns)}"
        )
    columns = [*features, *(table[name] for name in added)]
    columns += [
        user.columns[c] for c in sorted({verbatim(name) for each in own for name in each.needs.verbatim})
    ]
    columns += list(RecentSales.from_table(table, case).compute_features(table)) if case.lead_days else []
    checks += check_coverage(table, rows, features.columns) if plans else ()
    checks += tuple(check for spec in lineup for check in spec.checks)
    return pl.DataFrame(columns or None, height=table.height), checks


def _judge_complete_rows(
    table: pl.DataFrame, rows: Rows, folds: Sequence[Fold]
) -> tuple[Rows, Sequence[Fold]]:
    """Only a row with every source shows what any plan would have done. Such rows are weighted to stand for all."""
    free = drop_verbatim(table).drop(list_unusable(rows.case), strict=False).columns
    if (factor := weigh_complete_rows(table, rows, free)).all():
        return rows, folds
    tested = [Fold(train, test[factor[test] > 0]) for train, test in folds]
    return replace(rows, weights=rows.weight * factor), [fold for fold in tested if len(fold.test)]
