"""Mistakes in a case that would change the answer. Each stops the run, unless the case lists it under `accept`."""

import re
from collections.abc import Callable, Iterator, Sequence
from difflib import get_close_matches

import numpy as np

from netgain.arrays import Array
from netgain.case.case import Case
from netgain.case.labels import label
from netgain.case.rows import Rows
from netgain.decide.capacity import find_broken_limits
from netgain.decide.problems import problem_of
from netgain.decide.quantity_limits import list_broken_limits
from netgain.errors import Check, InputError, find, plain, suggest
from netgain.evaluation.evaluation_set import Candidate
from netgain.evaluation.selection import Selection, find_stated_costs
from netgain.formatting import count, series

FIRST_ROWS = 10_000  # a text is looked for in these before the rest
FEWEST_BALANCED = 20  # rows; in fewer, equal counts are no sign of sampling


def check_table(rows: Rows, judged: Rows | None = None) -> tuple[Check, ...]:
    """Before any fitting. `judged` are the hold-out rows among them, if there are such."""
    case, judged = rows.case, judged or rows
    is_complete = case.gain and not rows.log
    by_outcome = (
        np.bincount(judged.outcome, minlength=len(case.outcome_names)) if is_complete else np.zeros(0)
    )
    return *check_quoted_text(rows), *check_balance(case, by_outcome), *check_baseline(judged)


def check_baseline(rows: Rows) -> Iterator[Check]:
    case, broken = rows.case, []
    if case.capacity and case.baseline is not None:
        find_broken = list_broken_limits if case.quantity else find_broken_limits
        broken = find_broken(rows, problem_of(case).baseline(rows)[1])
    elif (quantity := case.quantity) and isinstance(stated := case.baseline, float):
        broken = [f"min {quantity.min:g}"] if quantity.min is not None and stated < quantity.min else []
        broken += [f"max {quantity.max:g}"] if quantity.max is not None and stated > quantity.max else []
    for limit in broken:
        name = problem_of(case).baseline(rows)[0]
        cause = f"The baseline, {name}, breaks the limit that every candidate keeps to ({limit})."
        remedy = "State a baseline that keeps to it, or leave `baseline` out."
        check = Check("baseline-over-limit", cause, remedy)
        # Bounds on a quantity may be new ones, whose price against today's practice is the very question.
        yield case.refuse_unless_accepted(check) if case.capacity else check


def check_quoted_text(
    rows: Rows, occurs: Callable[[str, str], bool] | None = None, *, is_whole_table: bool = True
) -> Iterator[Check]:
    """A text that no row has is a mistake if it is nearly one that they do have, or if none for its column occurs.

    Other texts may be for rows to come. `occurs` asks the table, where `rows` are a sketch of it.
    """

    def is_present(name: str, text: str) -> bool:
        values = rows.columns[name]
        if (values[:FIRST_ROWS] == text).any():
            return True
        return occurs(name, text) if occurs else bool((values == text).any())

    formulas = rows.case.all_formulas.values()
    quoted = sorted({(name, text) for each in formulas for name, text in each.quoted if name in rows.columns})
    matched = {(name, label(text)) for name, text in quoted if is_present(name, label(text))}
    for name, text in quoted:
        if (name, label(text)) in matched:
            continue
        unquoted = sorted(seen for seen in set(rows.columns[name]) if (name, seen) not in matched)
        cause = f"A formula tests whether {name!r} is {text!r}, and in no row is it."
        check = Check("unmatched-text", cause, suggest(text, unquoted))
        is_alone = is_whole_table and all(other != name for other, _ in matched)
        is_mistake = is_alone or _is_misspelt(label(text), unquoted)
        yield rows.case.refuse_unless_accepted(check) if is_mistake else check


def _is_misspelt(text: str, known: Sequence[str]) -> bool:
    """Texts that differ in a digit, such as "tier 1" and "tier 2", are different on purpose."""
    digits = re.compile(r"\d").findall
    return bool(
        get_close_matches(plain(text), (plain(k) for k in known if digits(k) == digits(text)), 1, 0.75)
    )


def check_balance(case: Case, rows_by_outcome: Array) -> Iterator[Check]:
    """Outcomes are hardly ever equally common, unless the table was sampled to make them so."""
    rows = int(rows_by_outcome.sum())
    if not case.gain or case.population or case.columns.weight or len(rows_by_outcome) < 2:
        return
    spare = 1 if rows >= 10 * FEWEST_BALANCED else 0  # a later split can leave one row over
    if rows >= FEWEST_BALANCED and np.ptp(rows_by_outcome) <= spare:
        names, each = case.outcome_names, count(rows // len(rows_by_outcome), "row")
        cause = (
            f"The outcomes are equally common, with {each} each, as in a table that was sampled by outcome."
        )
        remedy = (
            f"Add the real shares to the case, as in population = {{ {_as_key(names[-1])} = 0.01 }}, "
            f"or {1 / len(names):.3g} if they really are equal."
        )
        if case.workload:
            raise InputError(f"{cause} It can't be projected to a year. {remedy}")
        yield Check("balanced-table", f"{cause} The figures and the rule hold only for that mix.", remedy)


def _as_key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else f'"{name}"'


def check_cost_names(case: Case, candidates: Sequence[Candidate], columns: Sequence[str]) -> Iterator[Check]:
    """A case may price a column or a built-in model that this run leaves out. Any other name is a mistake."""
    if (workload := case.workload) is None:
        return
    known = list(dict.fromkeys(name for each in candidates for name in (each.name, each.model)))
    lacks_costs = not all(find_stated_costs(workload, each) for each in candidates)
    for name in workload.candidates:
        if not find(name, known):
            cause = f"The workload has costs for {name!r}, which is not a candidate."
            check = Check("unused-costs", cause, suggest(name, known))
            model = name.partition(" @ ")[0]
            is_elsewhere = not find(model, known) and find(model, [*columns, *_list_built_in_models()])
            is_mistake = lacks_costs and not is_elsewhere
            yield case.refuse_unless_accepted(check) if is_mistake else check


def _list_built_in_models() -> set[str]:
    from netgain.learn.classification import models
    from netgain.learn.effects import models as effect_models
    from netgain.learn.regression import models as regression_models

    return {*models.LEARNERS, *effect_models.LEARNERS, *regression_models.LEARNERS}


def check_unpriced(selection: Selection) -> Iterator[Check]:
    """A candidate with no stated costs is not adopted as free over others that have them. Priced time is a cost."""
    if (workload := selection.case.workload) is None:
        return
    models = [each for each in selection.candidates if not each.is_single_action]
    free = [each.name for each in models if not find_stated_costs(workload, each)]
    if 0 < len(free) < len(models):
        cause = (
            f"Only some candidates have costs of their own, so {series(free)} may look cheaper than is fair."
        )
        remedy = f"State its costs under [workload.candidates], or {_as_key(free[0])} = {{}} if it has none."
        check, choice = Check("unpriced-candidates", cause, remedy), selection.choice
        is_unpriced = (
            selection.names[choice.leader] in free and not selection.costs[choice.leader].has_compute
        )
        yield selection.case.refuse_unless_accepted(check) if choice.adopt and is_unpriced else check
