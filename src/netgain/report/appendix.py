"""What a result rests on: the payoff, the assumptions and the method, for the memo and the workbook."""

from netgain.case.case import Case
from netgain.case.keys import ANY
from netgain.report.sections import Section, format_optional, tabulate
from netgain.summary import schema


def tabulate_case(summary: schema.Summary) -> list[Section]:
    """The payoff, and each assumption with its range."""
    if summary["kind"] == "costs":
        return []
    case, write = Case(**summary["case"]), "{:,.10g}".format
    figures = {name: {"Value": f.value, "Low": f.low, "High": f.high} for name, f in case.figures.items()}
    table = tabulate(
        {"": name} | {title: format_optional(value, write) for title, value in stated.items()}
        for name, stated in figures.items()
    )
    return [section for section in (tabulate_payoff(case), Section("Assumptions", table)) if section.table]


def tabulate_payoff(case: Case) -> Section:
    if case.quantity:
        return Section("The payoff", [["Action", "Gain"], [case.quantity.name, case.quantity.gain]])
    if case.has_numeric_outcome:
        return Section(
            "The payoff", [["Action", "Gain"], *([name, own[ANY]] for name, own in case.gain.items())]
        )
    pairs = zip(case.actions, case.cash_cells, strict=True)
    rows = [[action, *(cell.text for cell in cells)] for action, cells in pairs]
    names = case.outcome_names
    notes = [
        f"{case.actions[action]} turns a share {rate.text} of {names[source]} into {names[target]}."
        for action, source, target, rate in case.conversions
    ]
    title = "The payoff: what each action earns under each outcome"
    return Section(title, rows and [["", *case.outcome_names], *rows], notes)


def describe_method(summary: schema.Summary) -> dict[str, str]:
    """The facts, by label, with which a colleague who has the same data can repeat the result."""
    if summary["kind"] == "costs":
        return {}
    found = {}
    for key, value in summary["method"].items():
        if isinstance(value, dict):
            value = [f"{name} {version}" for name, version in value.items()]
        if value is not None and value != []:
            label = {"fingerprint": "data fingerprint"}.get(key, key).replace("_", " ").capitalize()
            found[label] = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    return found
