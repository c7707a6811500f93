"""Refusing a case whose keys contradict each other. Each table checks itself, in `schema.py`."""

from netgain.case.definition import Definition
from netgain.case.formula import is_linear_in, parse
from netgain.case.keys import ANY
from netgain.case.schema import (
    Column,
    Workload,
)
from netgain.errors import InputError, find, suggest

MAX_CHOICES = 100  # actions, and outcomes
MAX_SOURCES = 8
# The checks that stop a run, unless the case lists them under `accept`.
REFUSALS = (
    "baseline-over-limit",
    "no-hidden-rows",
    "rescaled-amounts",
    "sold-out",
    "unknown-runs",
    "unmatched-text",
    "unpriced-candidates",
    "unstated-history",
    "unused-costs",
    "unweighted-model",
    "wrong-propensities",
)


def validate_case(case: Definition) -> None:
    if [bool(case.gain or case.answers), bool(case.quantity), case.effect is not None].count(True) != 1:
        raise InputError("A case has exactly one of [gain], [quantity] and effect.")
    if case.answers:  # the rest is checked once a table has shown the outcomes
        return
    if max(len(case.actions), len(case.outcome_names)) > MAX_CHOICES:
        raise InputError(f"A case may have {MAX_CHOICES} actions and {MAX_CHOICES} outcomes.")
    if len(case.actions) == 1:
        raise InputError("[gain] has one action, so there is nothing to decide. Add another.")
    if (case.quantity or case.has_numeric_outcome) and case.outcomes:
        raise InputError("The formulas read the outcome as a number, so remove `outcomes`.")
    _ = case.cells, case.action_index, case.outcome_index
    _check_names(case)
    _check_baseline(case)
    _check_population(case)
    _check_history(case)
    _check_ordering(case)
    _check_sources(case)


def _check_names(case: Definition) -> None:
    if wrong := next((name for name in case.words.actions if name not in case.actions), None):
        raise InputError(f"In `words.actions`: there is no action {wrong!r}. {suggest(wrong, case.actions)}")
    for code in case.accept:
        if not find(code, REFUSALS):
            raise InputError(f"In `accept`: there is no refusal {code!r}. {suggest(code, REFUSALS)}")
    for action in () if case.quantity else case.capacity:
        if not case.gain:
            raise InputError("[capacity] limits the actions of [gain], or a [quantity].")
        case.find_action(action, "capacity")
    if case.workload and (twice := {*case.assumptions} & {*Workload.model_fields}):
        raise InputError(f"The assumption {min(twice)!r} has the name of a workload figure. Rename it.")
    if case.quantity and case.quantity.name not in (names := case.formulas["quantity.gain"].names):
        raise InputError(
            f"`quantity.gain` doesn't use {case.quantity.name!r}, the name of the quantity. "
            f"{suggest(case.quantity.name, names)}"
        )
    for place, formula in case.formulas.items():
        is_allowed = case.quantity or (case.has_numeric_outcome and place.startswith("gain."))
        if not is_allowed and any(find(name, [case.outcome]) for name in formula.names):
            raise InputError(
                f"`{place}` reads the outcome column {case.outcome!r}, which is unknown when deciding. "
                "Write one cell for each outcome instead."
            )
        if place.startswith("capacity") and (later := formula.names & {*case.columns.known_later}):
            raise InputError(f"`{place}` uses {min(later)!r}, which is unknown when deciding.")
    for name in case.columns.known_later:
        if name not in case.payoff_columns and (meant := find(name, case.payoff_columns)):
            raise InputError(f"In `columns.known_later`: write {meant!r}, as the formulas do.")


def _check_baseline(case: Definition) -> None:
    if case.baseline is None or isinstance(case.baseline, Column):
        return
    if case.effect:
        raise InputError("With `effect` there are no actions, so remove `baseline`.")
    rule = case.baseline_rule
    for action in (rule.action, rule.otherwise) if rule else [case.baseline]:
        if case.quantity and isinstance(action, str):
            raise InputError(
                'With [quantity], `baseline` is a number, { column = "name" } or a rule with numbers.'
            )
        if case.gain:
            case.find_action(str(action), "baseline")
    unknown = [case.outcome, *case.columns.known_later, *([case.quantity.name] if case.quantity else [])]
    for name in sorted(parse(rule.when).names) if rule else ():
        if find(name, unknown):
            raise InputError(f"`baseline.when` uses {name!r}, which is unknown when deciding.")


def _check_population(case: Definition) -> None:
    if case.population and case.quantity:
        raise InputError("`population` gives shares of named outcomes. For a quantity, use `columns.weight`.")
    if not (case.population and case.outcome_names):
        return
    total, is_complete = (
        sum(case.population.values()),
        len(case.population_shares) == len(case.outcome_names),
    )
    if abs(total - 1) > 0.01 if is_complete else total >= 1:
        room = "" if is_complete else ", which leaves none for the other outcomes"
        raise InputError(
            f"The shares in `population` add up to {total:g}{room}. All outcomes' shares make 1."
        )
    if not case.workload and any(c.per and c.share is None for cs in case.capacity.values() for c in cs):
        raise InputError(
            "A sampled table doesn't show how many rows a period really has, which a count or a budget "
            "depends on. Add [workload], or state the limit as a share."
        )


def _check_history(case: Definition) -> None:
    history = case.history
    for action, source, target, rate in case.conversions:
        shares = [c.rate for c in case.conversions if (c.action, c.source) == (action, source)]
        total = sum(each(case.assumed) for each in shares if each.names <= case.assumed.keys())
        is_negative = rate.names <= case.assumed.keys() and not rate(case.assumed) >= 0
        if source == target or is_negative or total > 1:
            raise InputError(
                f"In `converts.{case.actions[action]}`: give the share, from 0 to 1, of one outcome that "
                "becomes another, as in offer.leaves.stays = 0.25."
            )
    if history is None:
        return
    if not (history.hides or history.changes or history.caps or case.converts):
        raise InputError("[history] must say what the action did to the outcome: hides, changes or caps.")
    if not (case.quantity if history.caps else case.gain):
        raise InputError("In `history`: caps goes with [quantity], and hides and changes with [gain].")
    for text in (cells[ANY] for cells in case.gain.values() if case.has_numeric_outcome):
        if not is_linear_in(parse(text), case.outcome):
            raise InputError(
                f"The formula {text!r} must be linear in {case.outcome!r}, whose mean is what models learn. "
                "Work any cap or step out in the table, and make that column the outcome."
            )
    if history.hides and case.converts:
        raise InputError("A case has `history.hides` or [converts], not both.")
    for name in history.actions:
        case.find_action(name, "history.actions")
    if case.gain and len({case.find_action(n, "history.hides") for n in history.hides}) == len(case.gain):
        raise InputError("In `history.hides`: every action hides the outcome, so none is ever seen.")
    if history.action and case.population:
        raise InputError("With [history], give a sample's weights as `columns.weight`, not `population`.")


def _check_ordering(case: Definition) -> None:
    roles = case.columns
    if not case.quantity:
        if roles.series:
            raise InputError("`columns.series` goes with [quantity]. To keep rows together, use `group`.")
        return
    if (case.lead_days or case.capacity) and not roles.time:
        subject = "`quantity.lead_days`" if case.lead_days else "A limit on a quantity"
        raise InputError(f'{subject} needs the column of dates, as in time = "date" under [columns].')
    for name in roles.series:
        if find(name, [case.outcome, roles.time or case.outcome]):
            raise InputError(f"In `columns.series`: {name!r} is the outcome or the time. Remove it.")
    for name, limits in case.capacity.items():
        if not find(name, [case.quantity.name]) or any(limit.share is not None for limit in limits):
            raise InputError(
                f"A limit on a quantity is a count or a budget, as in {case.quantity.name} = "
                '{ count = 300, per = "day" }.'
            )
    for place, formula in case.formulas.items():
        if place.startswith("capacity") and (own := formula.names & {case.outcome, case.quantity.name}):
            raise InputError(f"`{place}` is the cost of one unit, so it can't use {min(own)!r}.")


def _check_sources(case: Definition) -> None:
    if not case.sources:
        if case.budget:
            raise InputError("`budget` limits what [sources] cost. To limit an action, use [capacity].")
        return
    if not case.gain or case.history or case.converts:
        raise InputError("[sources] go with [gain] or [answers], on a table with no history.")
    if len(case.sources) > MAX_SOURCES:
        raise InputError(f"A case may have {MAX_SOURCES} sources. Join those that are bought together.")
    taken = dict.fromkeys({*case.payoff_columns} - {*case.columns.known_later}, "is read by the payoff")
    taken |= {case.outcome: "is the outcome"}
    for source, own in case.sources.items():
        if twice := next((name for name in own.names if name in taken), None):
            raise InputError(f"In `sources.{source}`: {twice!r} {taken[twice]}, so it can't be bought here.")
        taken |= dict.fromkeys(own.names, f"comes with {source!r}")
