"""`evaluate` on a table that stays in its engine."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from netgain.api.candidates import check_stated_costs, require_rule, saved_actions_name, with_rules
from netgain.api.folds import NOTHING_LEARNED, check_folds, describe_folds, time_formatter
from netgain.api.inputs import Input, required_columns
from netgain.api.score_columns import resolve_pos_label
from netgain.api.summed import SummedResult
from netgain.decide.rule_fitting import RuleSpec
from netgain.decide.scores import Scores
from netgain.deploy.fitted_policy import FittedPolicy, SavedScores
from netgain.engines import sketches
from netgain.engines.binding import BoundTable, bind, refuse_gaps
from netgain.engines.columns import EngineColumns
from netgain.engines.decisions import ScoreColumns
from netgain.engines.evaluation_set import Review
from netgain.engines.folds import Folds
from netgain.engines.lazy_table import LazyTable
from netgain.engines.model_scores import Model
from netgain.engines.payoffs import Limits, Payoffs, amounts_of
from netgain.evaluation.candidate import Candidate
from netgain.evaluation.leakage import refuse_leaky_payoff
from netgain.evaluation.summed import Setting
from netgain.files.readers import Needs


def obstacles(source: Input, columns: EngineColumns, needs: Needs) -> Iterator[tuple[str, str]]:
    """What in a case or a table takes the rows themselves, each with its remedy."""
    if source.case.effect:
        yield "An `effect` is measured on the rows together", "Write a [gain] table, or take a sample."
    if source.case.capacity:
        yield "A capacity is shared out among the rows", "Take a sample or a period, or remove [capacity]."
    for name in sorted(needs.numbers | needs.timestamps):
        if not (columns.is_number(name) or (name in needs.timestamps and columns.is_timestamp(name))):
            columns.raw(name)
            yield f"The column {name!r} has to be read from its text", "Cast it to a number or a date first."


def evaluated_in_engine(
    table: LazyTable,
    source: Input,
    scores: Mapping[str, SavedScores],
    saved: Sequence[str],
    rule_specs: Sequence[RuleSpec],
    score_for: object,
    by: str | None,
    folds: Any,
    seed: int,
    in_memory: bool | None,
) -> SummedResult | None:
    """None if the job needs every row, and the table is small enough to collect."""
    case, needs = source.case, required_columns(source.case, source.names, outcomes=True)
    numbers = {column for each in scores.values() for column in each.columns} | {
        *(saved if case.quantity else ())
    }
    needs = replace(needs, numbers=needs.numbers | numbers)
    columns = EngineColumns.select(table, [*needs.columns, *saved, *([by] if by else [])])
    found = list(obstacles(source, columns, needs))
    if case.quantity and scores:
        found += [
            ("The best quantity is searched for in each row", "Value saved quantities with --decision.")
        ]
    if not isinstance(folds, Integral):
        found += [("A splitter picks rows by their position", "Give a number of folds.")]
    if found:
        table.allow_collecting(*found[0], in_memory)
        return None

    bound = bind(columns, case, needs.numbers | needs.timestamps, saved, seed)
    _refuse_blank_giveaways(bound)
    refuse_gaps(bound)
    is_lone = any(len(each.columns) == 1 for each in scores.values())
    pos_label = resolve_pos_label(case, score_for, None if is_lone else sketches.of_outcomes(bound))
    scored = {
        name: ScoreColumns.from_columns(bound, each.columns, pos_label) for name, each in scores.items()
    }
    kinds = [Scores(np.zeros(0), pos_label, each.are_probabilities) for each in scored.values()]
    learns = any(
        r.needs_fitting(case, kind) or case.columns.known_later for r in rule_specs for kind in kinds
    )
    if learns:
        check_folds(folds, 1)
    split = Folds.assign(bound, int(folds) if learns else 0)
    method = describe_folds(case, split.count, 1, "random folds") if learns else NOTHING_LEARNED

    seen = sketches.of_payoff(bound, split.keys)
    if scored:
        refuse_leaky_payoff(seen.table, seen.rows)
    payoffs = Payoffs.bind(bound, amounts_of(seen, split))
    limits = Limits.of(payoffs, split, seen.rows)
    models = {name: Model(payoffs, limits, split, each, rule_specs, seed) for name, each in scored.items()}
    candidates = [c for name in models for c in with_rules(Candidate(name, name), rule_specs, case)]
    columns_of = {saved_actions_name(name, scored): name for name in saved}
    candidates += [Candidate(title, title) for title in columns_of]
    actions = {title: bound.actions[name] for title, name in columns_of.items()}
    review = Review(payoffs, limits, split, models, actions, candidates, seed)

    writer = time_formatter(columns.empty(needs.timestamps), seen.rows)
    setting = Setting(method, pos_label, by, writer, check_stated_costs(case, candidates))

    def deploy(index: int) -> FittedPolicy:
        require_rule(candidates[index])
        return review.fitted(index, scores[candidates[index].model])

    result = SummedResult(review, setting, deploy)
    result.to_dict()  # now, while the connection is open and the table is as it was
    return result


def _refuse_blank_giveaways(bound: BoundTable) -> None:
    case = bound.case
    amounts = (name for name in case.payoff_columns if name in bound.numbers)
    if case.gain and any(
        bound.survey[f"blank {name}"].sum() for name in amounts if name not in case.columns.known_later
    ):
        seen = sketches.of_payoff(bound, {})
        refuse_leaky_payoff(seen.table, seen.rows)
