"""A table made ready for training: its safe features, its rows, and the line-up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from netgain.appraise.candidate import Candidate
from netgain.appraise.comparison import Comparison
from netgain.appraise.copies import keep_copies_together
from netgain.appraise.screening import refuse_leaky_payoff, screen_features
from netgain.appraise.trial import Trial
from netgain.case.rows import Rows
from netgain.case.splits import Fold, in_order
from netgain.check import Check
from netgain.decide.recipes import Recipe
from netgain.errors import InputError, plain
from netgain.jobs.inputs import Input
from netgain.jobs.judging import check_size, compared, with_rules
from netgain.jobs.scoring import scored_outcome
from netgain.jobs.splitting import check_seed
from netgain.learn.contest import Progress, contest
from netgain.learn.decider import Decider
from netgain.learn.entries import Entry, Models, entries
from netgain.learn.timing import cores
from netgain.learn.training import Predictor, Settings, Training, running


@dataclass(frozen=True)
class Study:
    features: pl.DataFrame
    rows: Rows
    entries: list[Entry]
    recipes: list[Recipe]
    settings: Settings
    checks: tuple[Check, ...]

    @classmethod
    def of(
        cls,
        source: Input,
        table: pl.DataFrame,
        rows: Rows,
        models: Models,
        recipes: list[Recipe],
        *,
        score_for: object,
        tune: bool,
        time_budget: float | None,
        seed: int,
    ) -> "Study":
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
        is_fixed = any(recipe.kind == "cutoff" for recipe in recipes)
        about = scored_outcome(case, score_for, None if is_fixed else rows)
        lineup = entries(models, case, features, about=about, frame=source.table.library, tune=tune)
        check_size(len(lineup), len(recipes))
        return cls(
            features, rows, lineup, recipes, Settings(about, seed, cores(), time_budget), (*checks, *copies)
        )

    def rules_for(self, entry: Entry) -> list[Recipe]:
        recipes = [Recipe(entry.rule)] if entry.rule else self.recipes
        return [replace(recipe, suits_payoff=entry.suits_payoff) for recipe in recipes]

    def compare(
        self, folds: Sequence[Fold], progress: Progress | None = None
    ) -> tuple[Comparison, list[Check]]:
        if self.rows.case.capacity:
            folds = in_order(folds, np.random.default_rng(self.settings.seed).permutation(self.rows.size))
        showings, tests = contest(self.features, self.rows, folds, self.entries, self.settings, progress)
        candidates = []
        for showing in showings:
            name = showing.entry.name
            model = Candidate(name, name, showing.scores, lessons=showing.lessons, speed=showing.speed)
            candidates += with_rules(model, self.rules_for(showing.entry), self.rows.case)
        comparison, checks = compared(Trial.of(self.rows, folds, self.settings.seed, tests), candidates)
        if showings[0].speed is None:
            cause = "The candidates ran on different kinds of machine, so their times are not compared."
            checks.append(
                Check("mixed-machines", cause, "Give each kind its price under [workload.machines].")
            )
        return comparison, checks

    def train(self, entry: Entry, recipe: Recipe) -> Decider:
        """On all of the rows, just as each fold of `compare` does on its own."""
        if self.rows.case.effect:
            raise InputError(
                "A policy needs a payoff to decide by. Replace `effect` with [gain] or [quantity]."
            )
        training = Training(self.features, self.rows, self.settings)
        with running(entry):
            features, task = training.for_entry(entry)
            learner = entry.search(task)[0] if entry.search else entry.learner
            fit = learner(task)
            lesson = training.lesson(learner, task, fit)
        source, amounts = Predictor(features, fit.model), training.amounts
        decider = Decider.learn(source, lesson, recipe, self.rows.total_weight, self.settings.seed, amounts)
        return replace(
            decider, amount_features=training.features if amounts else None, on_money=entry.on_money
        )

    def with_budget(self, share: float) -> "Study":
        budget = self.settings.time_budget
        return replace(self, settings=replace(self.settings, time_budget=budget and budget * share))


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
