"""The last steps that `evaluate` and `compare` share."""

from collections.abc import Container, Sequence
from dataclasses import replace

import polars as pl

from netgain.appraise.candidate import Candidate
from netgain.appraise.comparison import Comparison
from netgain.appraise.trial import Trial
from netgain.appraise.words import series
from netgain.case.case import Case
from netgain.check import Check
from netgain.decide.recipes import Recipe
from netgain.errors import InputError, find, suggest
from netgain.files.tables import Needs, read_table
from netgain.jobs.inputs import Input

MOST_CANDIDATES = 200


def with_rules(model: Candidate, recipes: Sequence[Recipe], case: Case) -> list[Candidate]:
    if case.effect:
        return [model]
    named = (
        (f"{model.name} @ {recipe.name}" if len(recipes) > 1 else model.name, recipe) for recipe in recipes
    )
    return [replace(model, name=name, recipe=recipe) for name, recipe in named]


def saved_title(column: str, scored: Container[str]) -> str:
    return f"{column} (as decided)" if column in scored else column


def refuse_ruleless(candidate: Candidate) -> None:
    if candidate.recipe is None:
        raise InputError(f"{candidate.name} has no rule to save. A policy is made from scores and a payoff.")


def check_size(models: int, rules: int) -> None:
    if models * rules > MOST_CANDIDATES:
        raise InputError(f"That makes {models * rules:,} candidates, and the limit is {MOST_CANDIDATES}.")


def compared(trial: Trial, candidates: Sequence[Candidate]) -> tuple[Comparison, list[Check]]:
    comparison = Comparison(trial, tuple(candidate.taught(trial) for candidate in candidates))
    _ = comparison.standing  # so that bad input fails now, not when a figure is first read
    return comparison, mismatched_costs(trial.case, candidates)


def mismatched_costs(case: Case, candidates: Sequence[Candidate]) -> list[Check]:
    known = list(
        dict.fromkeys(name for candidate in candidates for name in (candidate.name, candidate.model))
    )
    priced = case.workload.candidates if case.workload else {}
    found = [
        Check(
            "unused-costs",
            f"The workload has costs for {name!r}, which is not a candidate.",
            suggest(name, known),
        )
        for name in priced
        if not find(name, known)
    ]
    free = [each.name for each in candidates if not (find(each.name, priced) or find(each.model, priced))]
    if 0 < len(free) < len(candidates):
        cause = (
            f"Only some candidates have costs of their own, so {series(free)} may look cheaper than is fair."
        )
        found.append(
            Check("unpriced-candidates", cause, "List each under [workload.candidates], if only as {}.")
        )
    return found


def segment_column(source: Input, table: pl.DataFrame, by: str | None) -> pl.Series | None:
    if by is None:
        return None
    if source.case.effect:
        raise InputError(
            "--by breaks down an uplift in money, and a case with `effect` has none. Write [gain]."
        )
    if name := find(by, table.columns):
        return table[name]
    return read_table(source.table, Needs(labels=frozenset([by]), others=False), source.reading).frame[by]
