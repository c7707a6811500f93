"""`evaluate` on a table that stays in its engine."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from netgain.appraise.candidate import Candidate
from netgain.appraise.screening import refuse_leaky_payoff
from netgain.decide.recipes import Recipe
from netgain.decide.scores import Scores
from netgain.engines import tallies
from netgain.engines.acting import Scored
from netgain.engines.binding import Bound, bind, refuse_gaps
from netgain.engines.columns import Columns
from netgain.engines.folds import Folds
from netgain.engines.lessons import Model
from netgain.engines.payoffs import Limits, Payoffs, amounts_of
from netgain.engines.remote import Remote
from netgain.engines.review import Review
from netgain.files.tables import Needs
from netgain.jobs.inputs import Input, case_needs
from netgain.jobs.judging import mismatched_costs, refuse_ruleless, saved_title, with_rules
from netgain.jobs.scoring import scored_outcome
from netgain.jobs.splitting import NOTHING_LEARNED, check_folds, described, moment_writer
from netgain.jobs.summed import SummedResult
from netgain.learn.decider import Decider, SavedScores
from netgain.report.summed import Setting


def obstacles(source: Input, columns: Columns, needs: Needs) -> Iterator[tuple[str, str]]:
    """What in a case or a table takes the rows themselves, each with its remedy."""
    if source.case.effect:
        yield "An `effect` is measured on the rows together", "Write a [gain] table, or take a sample."
    if source.case.capacity:
        yield "A capacity is shared out among the rows", "Take a sample or a period, or remove [capacity]."
    for name in sorted(needs.numbers | needs.moments):
        if not (columns.is_number(name) or (name in needs.moments and columns.is_moment(name))):
            columns.raw(name)
            yield f"The column {name!r} has to be read from its text", "Cast it to a number or a date first."


def evaluated_in_engine(
    table: Remote,
    source: Input,
    scores: Mapping[str, SavedScores],
    saved: Sequence[str],
    recipes: Sequence[Recipe],
    score_for: object,
    by: str | None,
    folds: Any,
    seed: int,
    in_memory: bool | None,
) -> SummedResult | None:
    """None if the job needs every row, and the table is small enough to collect."""
    case, needs = source.case, case_needs(source.case, source.names, outcomes=True)
    numbers = {column for each in scores.values() for column in each.columns} | {
        *(saved if case.quantity else ())
    }
    needs = replace(needs, numbers=needs.numbers | numbers)
    columns = Columns.of(table, [*needs.columns, *saved, *([by] if by else [])])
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

    bound = bind(columns, case, needs.numbers | needs.moments, saved, seed)
    _refuse_blank_giveaways(bound)
    refuse_gaps(bound)
    is_lone = any(len(each.columns) == 1 for each in scores.values())
    about = scored_outcome(case, score_for, None if is_lone else tallies.of_outcomes(bound))
    scored = {name: Scored.of(bound, each.columns, about) for name, each in scores.items()}
    kinds = [Scores(np.zeros(0), about, each.are_probabilities) for each in scored.values()]
    learns = any(r.needs_lesson(case, kind) or case.columns.known_later for r in recipes for kind in kinds)
    if learns:
        check_folds(folds, 1)
    split = Folds.of(bound, int(folds) if learns else 0)
    method = described(case, split.count, 1, "random folds") if learns else NOTHING_LEARNED

    seen = tallies.of_payoff(bound, split.keys)
    if scored:
        refuse_leaky_payoff(seen.table, seen.rows)
    payoffs = Payoffs.of(bound, amounts_of(seen, split))
    limits = Limits.of(payoffs, split, seen.rows)
    models = {name: Model(payoffs, limits, split, each, recipes, seed) for name, each in scored.items()}
    candidates = [c for name in models for c in with_rules(Candidate(name, name), recipes, case)]
    columns_of = {saved_title(name, scored): name for name in saved}
    candidates += [Candidate(title, title) for title in columns_of]
    actions = {title: bound.actions[name] for title, name in columns_of.items()}
    review = Review(payoffs, limits, split, models, actions, candidates, seed)

    writer = moment_writer(columns.empty(needs.moments), seen.rows)
    setting = Setting(method, about, by, writer, mismatched_costs(case, candidates))

    def deploy(index: int) -> Decider:
        refuse_ruleless(candidates[index])
        return review.decider(index, scores[candidates[index].model])

    result = SummedResult(review, setting, deploy)
    result.to_dict()  # now, while the connection is open and the table is as it was
    return result


def _refuse_blank_giveaways(bound: Bound) -> None:
    case = bound.case
    amounts = (name for name in case.payoff_columns if name in bound.numbers)
    if case.gain and any(
        bound.survey[f"blank {name}"].sum() for name in amounts if name not in case.columns.known_later
    ):
        seen = tallies.of_payoff(bound, {})
        refuse_leaky_payoff(seen.table, seen.rows)
