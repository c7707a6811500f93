"""A table made ready for training: its safe features, its rows, and the line-up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from netgain.api.inputs import Input
from netgain.case.rows import Rows
from netgain.case.splits import Fold, reorder_tests
from netgain.decide.problems import problem_of
from netgain.decide.rule_fitting import RuleSpec
from netgain.deploy.fitted_policy import FittedPolicy
from netgain.errors import Check, InputError
from netgain.evaluation.comparison import Comparison
from netgain.evaluation.evaluation_set import Candidate, check_candidate_count, pair_with_rules
from netgain.evaluation.folds import check_seed, find_utc_offsets, time_formatter
from netgain.evaluation.held_out_rows import HeldOutRows
from netgain.evaluation.in_memory import InMemory, MemoryScores
from netgain.evaluation.score_columns import resolve_pos_label
from netgain.evaluation.screening import screen
from netgain.evaluation.summary import RunInfo
from netgain.learn.cross_validation import Progress, cross_validate
from netgain.learn.registry import Models, ModelSpec, resolve_models
from netgain.learn.score_sources import Predictor
from netgain.learn.timing import count_cores
from netgain.learn.training import FitOptions, Trainer, guard_model


@dataclass(frozen=True)
class Experiment:
    table: pl.DataFrame
    features: pl.DataFrame
    rows: Rows
    specs: list[ModelSpec]
    rule_specs: list[RuleSpec]
    options: FitOptions
    checks: tuple[Check, ...]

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
    ) -> "Experiment":
        case = rows.case
        check_seed(seed)
        if time_budget is not None and not time_budget > 0:
            raise InputError(f"The time budget must be a number of seconds above zero, and is {time_budget}.")
        if case.outcome_names and rows.outcome.min() == rows.outcome.max():
            only = case.outcome_names[rows.outcome[0]]
            raise InputError(
                f"Every row has the outcome {only!r}, so there is nothing to learn. Add rows with another."
            )
        features, rows, checks = screen(table, rows)
        case = rows.case
        if not features.width and not case.quantity:
            why = " ".join(check.message for check in checks) or "To value saved scores, use evaluate."
            raise InputError(f"No column is left to learn from. {why}")
        is_fixed = any(rule_spec.kind == "cutoff" for rule_spec in rule_specs)
        pos_label = resolve_pos_label(case, score_for, None if is_fixed else rows)
        library = source.table.library
        lineup = resolve_models(models, case, features, pos_label=pos_label, frame=library, tune=tune)
        check_candidate_count(len(lineup) * len(rule_specs))
        options = FitOptions(pos_label, seed, count_cores(), time_budget)
        return cls(table, features, rows, lineup, rule_specs, options, checks)

    def rules_for(self, spec: ModelSpec) -> list[RuleSpec]:
        rule_specs = [RuleSpec(spec.rule)] if spec.rule else self.rule_specs
        return [replace(rule_spec, suits_payoff=spec.suits_payoff) for rule_spec in rule_specs]

    def list_candidates(self) -> list[Candidate]:
        """Every model with each of its rules, before any is trained."""
        models = ((Candidate(spec.name, spec.name), self.rules_for(spec)) for spec in self.specs)
        return [each for model, rules in models for each in pair_with_rules(model, rules, self.rows.case)]

    def cross_validate(
        self, folds: Sequence[Fold], progress: Progress | None = None, segments: pl.Series | None = None
    ) -> Comparison:
        """Every model with each of its rules, valued on the test rows of these folds."""
        rows, seed = self.rows, self.options.seed
        if rows.case.capacity:
            folds = reorder_tests(folds, np.random.default_rng(seed).permutation(rows.size))
        results, tests = cross_validate(self.features, rows, folds, self.specs, self.options, progress)
        held_out = HeldOutRows.from_folds(rows, folds, seed, tests)
        models, candidates = {}, []
        for result in results:
            name = result.spec.name
            models[name] = MemoryScores(held_out, result.scores, result.out_of_fold_scores)
            model = Candidate(name, name, is_trained=True, timing=result.timing)
            candidates += pair_with_rules(model, self.rules_for(result.spec), rows.case)
        by = None if segments is None else segments.name
        return Comparison.fit(InMemory(held_out, models, segments=segments), candidates, by)

    def describe(self, command: str, split: str, notes: Sequence[Check]) -> RunInfo:
        table, pos_label, checks = self.table, self.options.pos_label, (*notes, *self.checks)
        format_time = time_formatter(
            table.schema.get(self.rows.case.columns.time or ""), find_utc_offsets(table, self.rows)
        )
        features = tuple(self.features.columns)
        return RunInfo(command, split, table, table.height, pos_label, checks, format_time, features)

    def refit(self, model: str, rule_spec: RuleSpec) -> tuple[FittedPolicy, pl.DataFrame]:
        return self.train(next(spec for spec in self.specs if spec.name == model), rule_spec), self.table

    def train(self, spec: ModelSpec, rule_spec: RuleSpec) -> FittedPolicy:
        """Fit a policy on all of the rows, just as each fold of `cross_validate` does on its own."""
        problem_of(self.rows.case).require_payoff("A policy")
        trainer = Trainer(self.features, self.rows, self.options)
        with guard_model(spec):
            features, data = trainer.prepare(spec)
            learner = spec.search(data)[0] if spec.search else spec.learner
            fit = learner(data)
            out_of_fold = trainer.out_of_fold(learner, data, fit)
        source, amounts = Predictor(features, fit.model), trainer.amounts
        weight, seed = self.rows.total_weight, self.options.seed
        fitted = FittedPolicy.fit_in_memory(source, rule_spec, out_of_fold, amounts, weight, seed)
        amount_features = trainer.features if amounts else None
        return replace(fitted, amount_features=amount_features, on_money=spec.trains_on_money)

    def with_budget(self, share: float) -> "Experiment":
        budget = self.options.time_budget
        return replace(self, options=replace(self.options, time_budget=budget and budget * share))
