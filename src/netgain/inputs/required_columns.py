"""Which columns of a table a case reads, and as what type."""

from collections.abc import Iterable
from dataclasses import replace

from netgain.case.case import Case
from netgain.case.columns import CALENDAR
from netgain.decide.problems import problem_of
from netgain.errors import find
from netgain.files.options import Needs


def required_columns(
    case: Case,
    names: list[str],
    *,
    outcomes: bool,
    roles: bool = True,
    baseline: bool = False,
    history: bool = True,
    actions: Iterable[str] = (),
) -> Needs:
    """The columns that the case reads, of a table with these `names`.

    Args:
        outcomes: Whether outcomes are known. Before that, only the columns that a decision uses are read.
        roles: Whether to read the time, the group and the baseline's actions.
        baseline: Whether to read what gives the baseline's actions even before outcomes are known.
        history: Whether to read the columns that [history] names, once they are.
        actions: Further columns that hold actions.
    """
    columns, later = case.columns, () if outcomes else case.columns.known_later
    numbers = {name for name, kind in case.payoff_columns.items() if kind is float and name not in later}
    labels = {name for name, kind in case.payoff_columns.items() if kind is not float}
    for name, kind in case.baseline_rule_columns.items() if (outcomes and roles) or baseline else ():
        (numbers if kind is float else labels).add(name)
    for name, kind in case.price_columns.items():
        (numbers if kind is float else labels).update([name] if find(name, names) else [])
    calendar = {per for per in case.capacity_periods if per in CALENDAR and not find(per, names)}
    labels |= {*case.capacity_periods} - calendar
    timestamps = {columns.time} if columns.time and ((outcomes and roles) or calendar) else set()
    if columns.time and outcomes and case.capacity and find(columns.time, names):  # runs are cut by time
        timestamps.add(columns.time)
    if columns.time and case.quantity and (case.capacity or (outcomes and case.lead_days)):
        timestamps.add(columns.time)
    labels.update(columns.series if outcomes else ())
    if columns.weight and (outcomes or find(columns.weight, names)):
        numbers.add(columns.weight)
    if columns.group and outcomes and roles:
        labels.add(columns.group)
    encoded = numbers if case.quantity else labels
    encoded.update(actions)
    if outcomes:
        (numbers if problem_of(case).task == "regression" else labels).add(case.outcome)
    if outcomes and history and case.history and case.history.action:
        encoded.add(case.history.action)
        numbers.update([case.history.propensity] if case.history.propensity else [])
    today = case.baseline_column or ""
    is_free = find(today, names) and today not in case.paid_columns
    if today and roles and (outcomes or baseline or is_free):
        encoded.add(today)
    labels -= numbers | timestamps
    return Needs(frozenset(numbers), frozenset(timestamps), frozenset(labels), others=False)


def join_needs(one: Needs, other: Needs) -> Needs:
    """The columns that either reads by name."""
    kinds = ("numbers", "timestamps", "labels", "texts", "lenient_numbers", "lenient_timestamps", "verbatim")
    return replace(one, **{kind: getattr(one, kind) | getattr(other, kind) for kind in kinds})
