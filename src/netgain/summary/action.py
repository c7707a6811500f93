"""What to do, in the reader's words: the action, the rows that it is for, and the rule that was saved."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from netgain.formatting import figure, series
from netgain.summary import schema
from netgain.summary.lookup import find_leader, find_single_action
from netgain.summary.phrases import capitalise, humanise, quote

NUMBERS = {3: "three", 4: "four", 5: "five", 6: "six", 7: "seven", 8: "eight", 9: "nine", 10: "ten"}
SELDOM = 0.005  # a source that is bought for fewer of the rows would flatter the saving


@dataclass(frozen=True)
class Words:
    """A case's `[words]`, with their defaults."""

    row: str
    rows: str
    too_much: str
    too_little: str
    actions: Mapping[str, str]
    columns: Mapping[str, str]
    is_stock: bool  # what is sold is the lesser of the quantity and the outcome

    @classmethod
    def from_case(cls, case: Mapping[str, Any]) -> "Words":
        given, quantity = case.get("words", {}), case.get("quantity", {})
        pairs = re.findall(r"min\(([^(),]+),([^(),]+)\)", quantity.get("gain", ""))
        own = {quantity.get("name", "quantity"), case["outcome"]}
        is_stock = any({name.strip(" `") for name in pair} == own for pair in pairs)
        row = given.get("row", "case")
        return cls(
            row,
            given.get("rows", f"{row}s"),
            given.get("too_much", "waste" if is_stock else "too high"),
            given.get("too_little", "lost sales" if is_stock else "too low"),
            {name: f"answer {quote(name)} for" for name in case.get("outcomes", ())}
            | given.get("actions", {}),
            given.get("columns", {}),
            is_stock,
        )

    def count(self, size: float) -> str:
        return f"{size:,.0f} {self.row if size == 1 else self.rows}"

    def do(self, action: str) -> str:
        """The action as a verb that takes the rows as its object."""
        return self.actions.get(action, f"choose {quote(action)} for")

    def portion(self, share: float, *, as_percent: bool = False) -> str:
        """Such as "about one customer in four"."""
        if not 1e-9 < share < 1 - 1e-9:
            return f"every {self.row}" if share > 0.5 else "none"
        among = round(float(f"{1 / share:.2g}"))
        if among > 2 and abs(among * share - 1) < 0.08 and not as_percent:
            return f"about one {self.row} in {NUMBERS.get(among) or f'{among:,}'}"
        return f"about {format_share(share)} of {self.rows}"


def format_share(share: float) -> str:
    """To two digits, and never rounded up to all."""
    return "100%" if share > 1 - 1e-9 else f"{float(f'{min(100 * share, 99):.2g}'):g}%"


def find_plan(summary: schema.PayoffSummary) -> schema.Plan:
    """The leader's. An older policy's summary has only its counts."""
    counts, today = find_leader(summary)["actions"], summary["baseline"]["name"]
    shares = {} if "quantity" in summary["case"] else {a: n / summary["rows"] for a, n in counts.items()}
    before = {action: float(action == today) for action in shares if today in shares}
    return summary.get("plan") or {"actions": shares, "baseline_actions": before}


def pick_subjects(plan: schema.Plan, case: Mapping[str, Any]) -> tuple[list[str], bool]:
    """What a sentence should name, and whether those are priced sources. The commonest action goes without saying."""
    consulted, shares = plan.get("consulted", {}), plan["actions"]
    if bought := [
        name for name in sorted(consulted, key=lambda n: -consulted[n]) if consulted[name] >= SELDOM
    ]:
        return bought, True
    taken = [name for name in sorted(shares, key=lambda name: -shares[name]) if shares[name]]
    if answers := shares.keys() & case.get("outcomes", {}).keys():
        return [name for name in taken if name not in answers], False
    worded = [name for name in taken if name in case.get("words", {}).get("actions", {})]
    return worded if 0 < len(worded) < len(taken) else taken[1:] or taken, False


def word_action(summary: schema.ComparisonSummary) -> str:
    """The instruction that follows from the verdict."""
    verdict, case = summary["verdict"], summary["case"]
    words, is_adopted = Words.from_case(case), verdict["decision"] == "adopt"
    if needs_trial_first(summary):
        return "Run a trial before you change anything."
    if summary["kind"] == "effect":
        return f"Use the model {quote(verdict['choice'])}." if is_adopted else "Use none of these models."
    if not is_adopted or find_single_action(summary, verdict["choice"]):
        text = word_choice(summary, verdict["decision"], verdict["choice"])
        for_now = " for now" * (verdict["reason"] == "unproven")
        if not is_adopted and "baseline" in case and verdict["choice"] in case.get("gain", {}):
            return f"Change nothing{for_now}: {text}."
        return f"{capitalise(text)}{for_now}."
    plan = find_plan(summary)
    if "quantity" in case:
        return _word_quantity(plan, case["quantity"].get("name", "quantity"), words)
    subjects, is_bought = pick_subjects(plan, case)
    if not subjects:
        return f"Let the model give the answer for every {words.row}."
    shares = plan["consulted"] if is_bought else plan["actions"]
    before = plan["baseline_actions"].get(subjects[0]) if len(subjects) == 1 and not is_bought else None
    as_percent = len(subjects) > 1 or 1e-9 < (before or 0) < 1 - 1e-9
    verbs = {name: f"buy {quote(name)} for" if is_bought else words.do(name) for name in subjects[:2]}
    parts = [f"{verb} {words.portion(shares[name], as_percent=as_percent)}" for name, verb in verbs.items()]
    text = capitalise(
        ", and ".join([parts[0], *(part.removesuffix(f" of {words.rows}") for part in parts[1:])])
    )
    if before is None:
        return f"{text}."
    if format_share(before) == format_share(shares[subjects[0]]):
        return f"{text}: as many as now, but better chosen."
    return f"{text}, instead of {format_share(before) if as_percent else words.portion(before)}."


def needs_trial_first(summary: schema.ComparisonSummary) -> bool:
    """Whether the table shows nothing, as when an experiment was not randomised."""
    verdict = summary["verdict"]
    return bool(verdict.get("trial")) and verdict["reason"] == "no-better" and verdict["uplift"] == 0


def word_choice(summary: schema.ComparisonSummary, decision: schema.Decision, choice: str) -> str:
    """An option as something to do, here or past a threshold."""
    case, words = summary["case"], Words.from_case(summary["case"])
    action = choice if decision == "keep" else find_single_action(summary, choice)
    if action is None:
        return f"use the model {quote(choice)}"
    is_today = decision == "keep" and "baseline" in case
    if action in case.get("gain", {}):
        return f"{words.do(action)} every {words.row}"
    return (
        f"keep to today's practice ({words.columns.get(choice, choice)})" if is_today else f"use the {action}"
    )


def word_baseline(summary: schema.ComparisonSummary) -> str:
    """What gains are measured against, after "than"."""
    name, case = summary["baseline"]["name"], summary["case"]
    words = Words.from_case(case)
    if name not in case.get("gain", {}) or ("baseline" in case and name not in words.actions):
        return f"today's practice ({words.columns[name]})" if name in words.columns else summary["today"]
    return f"if you {words.do(name)} every {words.row}" + ", as now" * ("baseline" in case)


def _word_quantity(plan: schema.Plan, name: str, words: Words) -> str:
    if "usual" not in plan:
        return f"Let the model set the {name} for each {words.row}."
    (low, high), (old_low, old_high) = (map(figure, each) for each in (plan["usual"], plan["baseline_usual"]))
    instead = f", instead of a fixed {old_low}" * (old_low == old_high)
    usual = low if low == high else f"{low} to {high}"
    return f"Let the model set the {name} for each {words.row}: usually {usual}{instead}."


def word_traits(summary: schema.PayoffSummary) -> list[str]:
    """The groups of rows in which the leader acts most."""
    words, quantity = Words.from_case(summary["case"]), summary["case"].get("quantity")

    def word(trait: schema.Trait) -> str:
        column, mean = words.columns.get(trait["column"]) or quote(humanise(trait["column"])), trait["mean"]
        if quantity:
            return f"Where {column} is {trait['test']}, the {quantity.get('name', 'quantity')} averages {figure(mean)}."
        return f"{format_share(mean)} of {words.rows} whose {column} is {trait['test']}."

    return [word(trait) for trait in summary.get("traits", ())]


def word_rule(rule: schema.SavedRule, summary: schema.PayoffSummary) -> str:
    """What a policy does with a new row."""
    case, words, action = summary["case"], Words.from_case(summary["case"]), rule["action"]
    if action is not None and rule["cutoff"] is not None:
        test = f"score is {rule['cutoff']:,.6g}"
        if rule["outcome"] is not None:
            test = f"chance of {quote(rule['outcome'])} the model puts at {100 * rule['cutoff']:.3g}%"
        text = (
            f"{words.do(action)} each {words.row} whose {test} or {'less' if rule['is_reversed'] else 'more'}"
        )
    elif quantity := case.get("quantity"):
        aim = "equal to its forecast" if rule["kind"] == "as forecast" else "that is expected to earn most"
        text = f"give each {words.row} the {quantity.get('name', 'quantity')} {aim}"
    else:
        text = f"give each {words.row} the action that is expected to earn most"
        if rule["amounts"]:
            text += f". There is no one cut-off, since that depends on its {quote(*rule['amounts'])}"
    limits = [limit["limit"] for limit in summary["capacity"]]
    limits += [f"sources: {figure(case['budget']['amount'])} {summary['unit']}"] if "budget" in case else []
    text += f". The most promising go first, within the limit ({series(limits)})" * bool(limits)
    text += f". Outside a trial, it never overrules today's {quote(*rule['kept_actions'])}" * bool(
        rule["kept_actions"]
    )
    return f"The saved rule: {text}."
