"""What a result rests on: the payoff, the assumptions and the method, for the memo and the workbook."""

from netgain.case.case import Case
from netgain.report.sections import Record, Section, tabulate


def terms(summary: Record) -> list[Section]:
    if "case" not in summary:
        return []
    case = Case(**summary["case"])
    table = tabulate(
        [{"name": name} | stated.model_dump() for name, stated in case.figures.items()],
        ("", lambda stated: stated["name"]),
        *((key.title(), lambda stated, key=key: f"{stated[key]:,.10g}") for key in ("value", "low", "high")),
    )
    return [section for section in (payoff(case), Section("Assumptions", table)) if section.table]


def payoff(case: Case) -> Section:
    if case.quantity:
        return Section("The payoff", [["Action", "Gain"], [case.quantity.name, case.quantity.gain]])
    rows = [
        [action, *(cell.text for cell in cells)]
        for action, cells in zip(case.actions, case.cells, strict=True)
    ]
    return Section(
        "The payoff: what each action earns under each outcome", rows and [["", *case.outcome_names], *rows]
    )


def method(summary: Record) -> dict[str, str]:
    """A colleague with the same data and these facts can repeat the result."""
    found = {}
    for key, value in summary.get("method", {}).items():
        if isinstance(value, dict):
            value = [f"{name} {version}" for name, version in value.items()]
        if value is not None and value != []:
            label = {"fingerprint": "data fingerprint"}.get(key, key).replace("_", " ").capitalize()
            found[label] = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    return found
