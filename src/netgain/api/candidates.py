"""The last steps that `evaluate` and `compare` share."""

from collections.abc import Container, Sequence
from dataclasses import replace

import polars as pl

from netgain.api.inputs import Input
from netgain.case.case import Case
from netgain.decide.rule_fitting import RuleSpec
from netgain.errors import Check, InputError, find, suggest
from netgain.evaluation.candidate import Candidate
from netgain.evaluation.comparison import Comparison
from netgain.evaluation.held_out_rows import HeldOutRows
from netgain.files.readers import Needs, read_table
from netgain.formatting import series

MOST_CANDIDATES = 200


def with_rules(model: Candidate, rule_specs: Sequence[RuleSpec], case: Case) -> list[Candidate]:
    if case.effect:
        return [model]
    named = (
        (f"{model.name} @ {rule_spec.name}" if len(rule_specs) > 1 else model.name, rule_spec)
        for rule_spec in rule_specs
    )
    return [replace(model, name=name, rule_spec=rule_spec) for name, rule_spec in named]


def saved_actions_name(column: str, scored: Container[str]) -> str:
    return f"{column} (as decided)" if column in scored else column


def require_rule(candidate: Candidate) -> None:
    if candidate.rule_spec is None:
        raise InputError(f"{candidate.name} has no rule to save. A policy is made from scores and a payoff.")


def check_size(models: int, rules: int) -> None:
    if models * rules > MOST_CANDIDATES:
        raise InputError(f"That makes {models * rules:,} candidates, and the limit is {MOST_CANDIDATES}.")


def compared(held_out: HeldOutRows, candidates: Sequence[Candidate]) -> tuple[Comparison, list[Check]]:
    comparison = Comparison(held_out, tuple(candidate.taught(held_out) for candidate in candidates))
    _ = comparison.selection  # so that bad input fails now, not when a figure is first read
    return comparison, check_stated_costs(held_out.case, candidates)


def check_stated_costs(case: Case, candidates: Sequence[Candidate]) -> list[Check]:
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
