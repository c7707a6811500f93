"""The lists under the memo's headline: whom it is about, what would change it, and what it leaves out."""

from collections.abc import Iterator

from netgain.formatting import figure, money, percent
from netgain.summary import schema, wording
from netgain.summary.action import (
    Words,
    find_plan,
    format_share,
    needs_trial_first,
    pick_subjects,
    word_traits,
)
from netgain.summary.lookup import find_leader, is_model_adopted
from netgain.summary.phrases import Scale, capitalise, format_price, humanise, quote

MOST_RISKS = 3


def list_context(summary: schema.Summary) -> dict[str, list[str]]:
    """The points under each heading. A heading with none is left out."""
    found = {}
    if summary["kind"] == "payoff" and is_model_adopted(summary):
        found[_head_traits(summary)] = [*word_traits(summary), *_describe_change(summary)]
    found |= {"What would change the answer": list_risks(summary), "Not counted": list_omissions(summary)}
    return {heading: points for heading, points in found.items() if points}


def _head_traits(summary: schema.PayoffSummary) -> str:
    subjects, is_bought = pick_subjects(plan := find_plan(summary), summary["case"])
    if not (summary.get("traits") and subjects):
        return "What is bought" if is_bought else "How it varies" if "usual" in plan else "What changes"
    share = (plan["consulted"] if is_bought else plan["actions"])[subjects[0]]
    return f"Who gets {quote(subjects[0])} {'least' if share > 0.5 else 'most'} often"


def _describe_change(summary: schema.PayoffSummary) -> Iterator[str]:
    leader, scale, words = find_leader(summary), Scale.from_summary(summary), Words.from_case(summary["case"])
    if "stock" in leader:
        new, old = (figure(each["stock"]["mean_quantity"]) for each in (leader, summary["baseline"]))
        yield f"Over all {words.rows} it averages {new}, against {old} without the model."
    if purchases := summary.get("purchases"):
        paths = (
            f"{format_share(p['share'])} get {', then '.join(map(quote, p['sources'])) or 'nothing'}"
            for p in purchases["paths"][:3]
        )
        yield f"Of all {words.rows}, {'; '.join(paths)}."
        bill, saving = leader["bill"], purchases["bill_if_always"] - leader["bill"]
        spent, saved = (money(v * scale.factor, scale.unit, v * scale.factor) for v in (bill, saving))
        less = f", which is {saved} less than buying for every {words.row}" * (saving > bill / 1_000)
        yield f"The bill is {spent} {scale.when}{less}. The gain is after that."
    for swap in summary["history"]["swaps"] if "history" in summary else ():
        change = f"{words.count(swap['rows'])} from {quote(swap['baseline'])} to {quote(swap['action'])}"
        if swap["is_proven"] and swap["baseline"] != swap["action"] and len(summary["case"]["gain"]) == 2:
            yield f"It moves {change}."
        elif (hope := swap["uplift"] * scale.factor) > 0 and not swap["is_proven"]:
            yield (
                f"It would also like to move {change}. That might add {money(hope, scale.unit, hope)}, but is "
                "unproven and not counted."
            )


def list_risks(summary: schema.Summary) -> list[str]:
    if summary["kind"] == "monitor" or summary["kind"] == "costs" or needs_trial_first(summary):
        return []
    if summary["kind"] == "effect":
        return _list_dearer_options(summary)
    found = []
    if (floor := find_leader(summary).get("floor")) and floor["sold_out_share"]:
        scale, words = Scale.from_summary(summary), Words.from_case(summary["case"])
        found.append(
            f"{percent(floor['sold_out_share'])} of the {words.rows} sold out, so their demand is an estimate. If no "
            f"sale was in fact lost, the extra gain is {scale.money(floor['uplift'])} {scale.when}."
        )
    if study := summary["sensitivity"]:
        findings = wording.word_flips(summary)[:MOST_RISKS] or [wording.NO_FLIP]
        if study["chance_right"] is not None:
            findings.append(wording.word_chance_right(study["chance_right"]))
        found += [finding.memo for finding in findings]
    return found


def _list_dearer_options(summary: schema.EffectSummary) -> list[str]:
    """The dearer options that do better than the chosen one, and the price at which each is worth it."""
    options, unit = sorted(summary["options"], key=lambda option: option["cost"]), summary["cost_unit"] or ""
    paid = next((option["cost"] for option in options if option["name"] == summary["verdict"]["leader"]), 0)
    return [
        f"As measured, {quote(option['name'])} is a better buy than “{option['incremental_to']}” if 0.01 of "
        f"{humanise(summary['effect']['name'])} is worth more than {format_price(ratio / 100, unit)}."
        for option in options
        if (ratio := option["incremental_ratio"]) is not None and option["cost"] > paid
    ][:MOST_RISKS]


def list_omissions(summary: schema.Summary) -> list[str]:
    if summary["kind"] == "costs":
        return ["How sure each figure is: the table was taken as given."]
    case = summary["case"]
    found = list(case.get("not_counted", ()) if summary["kind"] == "monitor" else summary["not_counted"])
    has_model = summary["kind"] == "monitor" or is_model_adopted(summary)
    if has_model and (summary["kind"] == "monitor" or not summary["lifetime"]):
        found.append("the cost of building and running a model")
    elif has_model and not case["workload"].get("candidates"):
        found.append("the staff time to build a model and look after it")
    if summary["kind"] == "effect":
        found.append("what a better score is worth: the outcomes have no price")
    elif not (case.get("history") or case.get("converts")):
        found.append("side effects of a decision, beyond the gains and losses stated for it")
    return [f"{capitalise(item).rstrip('.')}." for item in found]


def describe_data(summary: schema.Summary) -> str:
    """How many rows the result rests on, and what a year is taken to be."""
    if summary["kind"] == "costs":
        return ""
    words = Words.from_case(summary["case"])
    if summary["kind"] == "monitor":
        return f"Based on {words.count(summary['rows'])} decided by the model {quote(summary['policy'])}."
    lifetime = summary["lifetime"]
    year = f" A year is taken to have {words.count(lifetime['rows_a_year'])}." if lifetime else ""
    return f"Tested on {words.count(summary['rows'])} from the past.{year}"
