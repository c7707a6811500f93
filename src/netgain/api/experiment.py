"""A table made ready for training: its safe features, its rows, and the line-up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from netgain.api.candidates import check_size, compared, with_rules
from netgain.api.folds import check_seed
from netgain.api.inputs import Input
from netgain.api.score_columns import resolve_pos_label
from netgain.case.rows import Rows
from netgain.case.splits import Fold, in_order
from netgain.decide.rule_fitting import RuleSpec
from netgain.deploy.fitted_policy import FittedPolicy
from netgain.errors import Check, InputError, plain
from netgain.evaluation.candidate import Candidate
from netgain.evaluation.comparison import Comparison
from netgain.evaluation.duplicates import keep_copies_together
from netgain.evaluation.held_out_rows import HeldOutRows
from netgain.evaluation.leakage import refuse_leaky_payoff, screen_features
from netgain.learn.cross_validation import Progress, cross_validate
from netgain.learn.registry import Models, ModelSpec, resolve_models
from netgain.learn.score_sources import Predictor
from netgain.learn.timing import count_cores
from netgain.learn.training import FitOptions, Trainer, guard_model


@dataclass(frozen=True)
class Experiment:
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
        tune: bool,
        time_budget: float | None,
        seed: int,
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
        refuse_leaky_payoff(table, rows)
        names, checks = screen_features(table, _feature_names(table, rows), rows)
        if not names and not case.quantity:
            why = " ".join(check.message for check in checks) or "To value saved scores, use evaluate."
            raise InputError(f"No column is left to learn from. {why}")
        features = pl.DataFrame([table[name] for name in names] or None, height=table.height)
        rows, copies = keep_copies_together(features, rows, nearly=True)
        is_fixed = any(rule_spec.kind == "cutoff" for rule_spec in rule_specs)
        pos_label = resolve_pos_label(case, score_for, None if is_fixed else rows)
        lineup = resolve_models(
            models, case, features, pos_label=pos_label, frame=source.table.library, tune=tune
        )
        check_size(len(lineup), len(rule_specs))
        return cls(
            features,
            rows,
            lineup,
            rule_specs,
            FitOptions(pos_label, seed, count_cores(), time_budget),
            (*checks, *copies),
        )

    def rules_for(self, spec: ModelSpec) -> list[RuleSpec]:
        rule_specs = [RuleSpec(spec.rule)] if spec.rule else self.rule_specs
        return [replace(rule_spec, suits_payoff=spec.suits_payoff) for rule_spec in rule_specs]

    def compare(
        self, folds: Sequence[Fold], progress: Progress | None = None
    ) -> tuple[Comparison, list[Check]]:
        if self.rows.case.capacity:
            folds = in_order(folds, np.random.default_rng(self.options.seed).permutation(self.rows.size))
        results, tests = cross_validate(self.features, self.rows, folds, self.specs, self.options, progress)
        candidates = []
        for result in results:
            name = result.spec.name
            model = Candidate(
                name, name, result.scores, out_of_fold_scores=result.out_of_fold_scores, timing=result.timing
            )
            candidates += with_rules(model, self.rules_for(result.spec), self.rows.case)
        comparison, checks = compared(
            HeldOutRows.from_folds(self.rows, folds, self.options.seed, tests), candidates
        )
        if results[0].timing is None:
            cause = "The candidates ran on different kinds of machine, so their times are not compared."
            checks.append(
                Check("mixed-machines", cause, "Give each kind its price under [workload.machines].")
            )
        return comparison, checks

    def train(self, spec: ModelSpec, rule_spec: RuleSpec) -> FittedPolicy:
        """On all of the rows, just as each fold of `compare` does on its own."""
        if self.rows.case.effect:
            raise InputError(
                "A policy needs a payoff to decide by. Replace `effect` with [gain] or [quantity]."
            )
        trainer = Trainer(self.features, self.rows, self.options)
        with guard_model(spec):
            features, data = trainer.prepare(spec)
            learner = spec.search(data)[0] if spec.search else spec.learner
            fit = learner(data)
            out_of_fold = trainer.out_of_fold(learner, data, fit)
        source, amounts = Predictor(features, fit.model), trainer.amounts
        fitted = FittedPolicy.fit(
            source, out_of_fold, rule_spec, self.rows.total_weight, self.options.seed, amounts
        )
        return replace(
            fitted, amount_features=trainer.features if amounts else None, on_money=spec.trains_on_money
        )

    def with_budget(self, share: float) -> "Experiment":
        budget = self.options.time_budget
        return replace(self, options=replace(self.options, time_budget=budget and budget * share))


def _feature_names(table: pl.DataFrame, rows: Rows) -> list[str]:
    case, roles = rows.case, rows.case.columns
    # A date has a weekday and a season. A bare counter only ever runs past what a classifier has seen.
    counter = (
        roles.time if roles.time and not (case.quantity or table.schema[roles.time].is_temporal()) else None
    )
    apart = (
        case.outcome,
        roles.group,
        roles.weight,
        case.baseline_column,
        counter,
        *roles.ignore,
        *roles.known_later,
    )
    unusable = {plain(name) for name in apart if name}
    return [name for name in table.columns if plain(name) not in unusable]
