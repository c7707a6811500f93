"""What the headline rests on, what would change it, and what it leaves out."""

from collections.abc import Iterator

from netgain.formatting import count, figure, percent, precise, series
from netgain.report.memo.phrases import sentence_case, spoken
from netgain.report.sections import Record
from netgain.report.sensitivity_table import flips

MOST_RISKS = 3


def basis(summary: Record) -> Iterator[str]:
    if summary["kind"] == "costs":
        return
    rows, steps = summary["rows"], summary.get("bridge", ())
    changed = sum(step["rows"] for step in steps)
    share = (
        f", of which this option would have changed {changed:,} ({percent(changed / rows)})"
        if changed
        else ""
    )
    yield f"Based on {count(rows, 'past decision')}{share}."
    if changed:
        yield _proposal(summary)
    if life := summary.get("lifetime"):
        yield f"A year is taken to have {count(life['rows_a_year'], 'decision')}."


def _proposal(summary: Record) -> str:
    leader = next(each for each in summary["candidates"] if each["name"] == summary["verdict"]["leader"])
    if quantity := summary["case"].get("quantity"):
        new, old = (figure(each["stock"]["mean_quantity"]) for each in (leader, summary["baseline"]))
        return f"Its {quantity.get('name', 'quantity')} averages {new}, against {old}."
    taken = sorted((pair for pair in leader["actions"].items() if pair[1]), key=lambda pair: -pair[1])
    return f"It chooses {series([f'“{action}” {size:,} times' for action, size in taken])}."


def risks(summary: Record) -> list[str]:
    """What would change the answer."""
    if summary["kind"] == "monitor":
        return []
    if summary["kind"] != "payoff":
        return _steps_up(summary) or ["No dearer option did better, so paying more would not change it."]
    if (study := summary["sensitivity"]) is None:
        has_figures = summary["case"].get("assumptions") or summary["lifetime"]
        why = "the data stayed in its database" if has_figures else "none was stated"
        return [f"No assumption was varied, since {why}."]
    found = [_flip(summary, *pair) for pair in flips(summary)[:MOST_RISKS]]
    found = found or ["No single assumption overturns it, over the values tried."]
    if (chance := study["chance_right"]) is not None:
        trials = "every trial" if chance == 1 else f"{min(chance, 0.99):.0%} of trials"
        found.append(f"With the assumptions varied together over their ranges, it holds in {trials}.")
    return found


def _flip(summary: Record, stated: Record, flip: Record) -> str:
    if flip["decision"] == "keep":
        then = (
            "make no change" if summary["verdict"]["decision"] == "adopt" else f"keep to “{flip['choice']}”"
        )
    else:
        then = f"adopt “{flip['choice']}”{' instead' * (summary['verdict']['decision'] == 'adopt')}"
    return (
        f"If “{spoken(stated['name'])}” is {flip['direction']} {figure(flip['at'])} (assumed: "
        f"{figure(stated['value'])}), {then}.{' That is within its stated range.' * flip['in_range']}"
    )


def _steps_up(summary: Record) -> list[str]:
    """The dearer options that do better than the chosen one, and the price at which each is worth it."""
    verdict, options = summary["verdict"], sorted(summary["options"], key=lambda option: option["cost"])
    unit = summary.get("cost_unit")
    paid = next((o["cost"] for o in options if o["name"] == verdict.get("leader", verdict["choice"])), 0)
    return [
        f"As measured, “{option['name']}” is a better buy than “{option['incremental_to']}” if a whole unit "
        f"of the result is worth more than {precise(option['incremental_ratio'])}{f' {unit}' if unit else ''}."
        for option in options
        if option["incremental_ratio"] is not None and option["cost"] > paid
    ][:MOST_RISKS]


def omissions(summary: Record) -> list[str]:
    """What was not counted."""
    if summary["kind"] == "costs":
        return ["How sure each figure is: the table was taken as given."]
    found = list(summary.get("not_counted", summary["case"].get("not_counted", ())))
    if not summary.get("lifetime"):
        found.append("the cost of building and running it")
    elif not summary["case"]["workload"].get("candidates"):
        found.append("the staff time to build it and look after it")
    if summary["kind"] == "effect":
        found.append("what a better result is worth: the outcomes have no price")
    else:
        found.append("any way in which a different decision would have changed what happened")
    return [f"{sentence_case(item).rstrip('.')}." for item in found]
