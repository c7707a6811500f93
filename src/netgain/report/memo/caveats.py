"""What the headline rests on, what would change it, and what it leaves out."""

from collections.abc import Iterator

from netgain.formatting import count, figure, percent, precise, series
from netgain.summary import schema
from netgain.summary.phrases import capitalise
from netgain.summary.wording import NO_FLIP, word_chance_right, word_flips

MOST_RISKS = 3


def describe_data(summary: schema.Summary) -> Iterator[str]:
    """How many decisions the result rests on, and how the leader would have made them."""
    if summary["kind"] == "costs":
        return
    rows = summary["rows"]
    changed = sum(step["rows"] for step in summary["bridge"]) if summary["kind"] == "payoff" else 0
    basis = f"Based on {count(rows, 'past decision')}"
    if changed:
        basis += f", of which this option would have changed {changed:,} ({percent(changed / rows)})"
    yield f"{basis}."
    if summary["kind"] == "monitor":
        return
    if changed:
        yield _describe_actions(summary)
    if lifetime := summary["lifetime"]:
        yield f"A year is taken to have {count(lifetime['rows_a_year'], 'decision')}."


def _describe_actions(summary: schema.ComparisonSummary) -> str:
    leader = next(each for each in summary["candidates"] if each["name"] == summary["verdict"]["leader"])
    if quantity := summary["case"].get("quantity"):
        new, old = (figure(each["stock"]["mean_quantity"]) for each in (leader, summary["baseline"]))
        return f"Its {quantity.get('name', 'quantity')} averages {new}, against {old}."
    taken = sorted((pair for pair in leader["actions"].items() if pair[1]), key=lambda pair: -pair[1])
    return f"It chooses {series([f'“{action}” {size:,} times' for action, size in taken])}."


def list_risks(summary: schema.Summary) -> list[str]:
    """What would change the answer."""
    if summary["kind"] == "monitor":
        return []
    if summary["kind"] != "payoff":
        dearer = _list_dearer_options(summary)
        return dearer or ["No dearer option did better, so paying more would not change it."]
    if (study := summary["sensitivity"]) is None:
        has_figures = summary["case"].get("assumptions") or summary["lifetime"]
        why = "the data stayed in its database" if has_figures else "none was stated"
        return [f"No assumption was varied, since {why}."]
    findings = word_flips(summary)[:MOST_RISKS] or [NO_FLIP]
    if study["chance_right"] is not None:
        findings.append(word_chance_right(study["chance_right"]))
    return [finding.memo for finding in findings]


def _list_dearer_options(summary: schema.EffectSummary | schema.CostsSummary) -> list[str]:
    """The dearer options that do better than the chosen one, and the price at which each is worth it."""
    options = sorted(summary["options"], key=lambda option: option["cost"])
    if summary["kind"] == "effect":
        chosen, unit = summary["verdict"]["leader"], summary["cost_unit"]
    else:
        chosen, unit = summary["verdict"]["choice"], None
    paid = next((option["cost"] for option in options if option["name"] == chosen), 0)
    return [
        f"As measured, “{option['name']}” is a better buy than “{option['incremental_to']}” if a whole unit "
        f"of the result is worth more than {precise(option['incremental_ratio'])}{f' {unit}' if unit else ''}."
        for option in options
        if option["incremental_ratio"] is not None and option["cost"] > paid
    ][:MOST_RISKS]


def list_omissions(summary: schema.Summary) -> list[str]:
    """What was not counted."""
    if summary["kind"] == "costs":
        return ["How sure each figure is: the table was taken as given."]
    found = list(
        summary["case"].get("not_counted", ()) if summary["kind"] == "monitor" else summary["not_counted"]
    )
    if summary["kind"] == "monitor" or not summary["lifetime"]:
        found.append("the cost of building and running it")
    elif not summary["case"]["workload"].get("candidates"):
        found.append("the staff time to build it and look after it")
    if summary["kind"] == "effect":
        found.append("what a better result is worth: the outcomes have no price")
    else:
        found.append("any way in which a different decision would have changed what happened")
    return [f"{capitalise(item).rstrip('.')}." for item in found]
