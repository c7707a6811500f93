"""The memo's first screen, in words that need no knowledge of machine learning.

That is the headline with its figures, then what it rests on, what would change it, and what it leaves out.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from netgain.formatting import count, figure, money, percent, precise, series, span
from netgain.summary import phrases, schema, wording
from netgain.summary.lookup import find_leader, find_single_action
from netgain.summary.phrases import Scale, capitalise, format_cost, format_years, half_width, quote

Tone = Literal["go", "hold", "act"]
MOST_RISKS = 3

ADVICE: dict[schema.MonitorDecision, tuple[Tone, str]] = {
    "on-track": ("go", "Carry on."),
    "watch": ("hold", "Keep watching."),
    "retrain": ("act", "Rebuild it on recent data."),
}


class Fact(NamedTuple):
    label: str
    value: str
    note: str = ""


@dataclass(frozen=True)
class Headline:
    tone: Tone
    decision: str
    finding: str
    option: str  # which option this is about, and which tie with it
    facts: tuple[Fact, ...]

    @property
    def words(self) -> list[str]:
        """In the order of the page's slots."""
        return [self.tone, self.decision, self.finding, self.option, *(s for f in self.facts for s in f)]


def write_headline(summary: schema.Summary) -> Headline:
    if summary["kind"] == "costs":
        return _write_costs_headline(summary)
    if summary["kind"] == "monitor":
        return _write_monitor_headline(summary)
    return _write_comparison_headline(summary)


def _write_comparison_headline(summary: schema.ComparisonSummary) -> Headline:
    verdict, scale, baseline = summary["verdict"], Scale.from_summary(summary), summary["baseline"]
    is_money, adopt, uplift = summary["kind"] == "payoff", verdict["decision"] == "adopt", verdict["uplift"]
    if adopt and (action := find_single_action(summary, verdict["choice"])):
        decision = f"Choose {quote(action)} every time."
    elif adopt:
        ties = len(verdict["tied_with"])
        decision = f"Adopt the proposal{f', one of {ties + 1} that tie' if ties else ''}."
    else:
        keep = wording.word_keep(summary["today"] if is_money else None)
        decision = f"{keep} for now." if verdict["reason"] == "unproven" else f"{keep}."
    if is_money:
        share = f", {percent(uplift / baseline['gain'])} more" if baseline["gain"] > 0 and uplift > 0 else ""
        share += ", before costs" if summary["lifetime"] else ""
        label = "Extra gain" if adopt else "A change would bring"
        gain = Fact(label, scale.signed(uplift), scale.label + share)
    else:
        gain = Fact("Lead", scale.signed(uplift), f"where guessing gets {scale.number(baseline['effect'])}")
    likely = _format_likely(verdict["uplift_low"], verdict["uplift_high"], scale.factor)
    confidence = "too few decisions for a range" if scale.within is None else "with 95% confidence"
    facts = (gain, Fact("Likely range", likely, confidence), *_state_cost_and_payback(summary))
    finding = wording.word_verdict_for_memo(summary)
    option = _name_option(summary)
    if lead := verdict.get("lead"):
        has_costs = any(each["cost"]["present_value"] for each in summary["candidates"] if "cost" in each)
        option += " " + wording.word_lead(lead, scale, has_costs, quote, is_money=is_money)
    return Headline("go" if adopt else "hold", decision, finding, option, facts)


def _format_likely(low: float | None, high: float | None, factor: float = 1) -> str:
    if low is None or high is None:
        return "Not known"
    return phrases.format_range(low * factor, high * factor, (high - low) * factor / 2)


def _name_option(summary: schema.ComparisonSummary) -> str:
    verdict, tried = summary["verdict"], len(summary["candidates"])
    adopt, tied = verdict["decision"] == "adopt", verdict["tied_with"]
    if action := find_single_action(summary, verdict["leader"]):
        others = "the option" if tried == 1 else f"none of the {tried} options"
        shown = f"{others} tried is {'not ' * (tried == 1)}shown to earn more, after its costs"
        named = "" if adopt else f"The best alternative is to choose {quote(action)} every time. "
        return f"{named}That needs nothing to be built or run, and {shown}."
    among = f", one of {tried} tried" if tried > 1 else ""
    subject = "The proposal" if adopt else wording.word_alternative(summary)
    named = f"{subject} is the option named “{verdict['leader']}”{among}."
    if not tied:
        return named
    if adopt:
        return f"{named} The evidence can't tell it from {quote(*tied)}."
    return f"{named} It is a tie: the evidence can't tell {quote(*tied)} from changing nothing."


def _state_cost_and_payback(summary: schema.ComparisonSummary) -> tuple[Fact, Fact]:
    lifetime, unit = summary["lifetime"], summary["unit"]
    if find_single_action(summary, summary["verdict"]["leader"]):
        return Fact("Cost to run", "Nothing", "nothing is built"), Fact(
            "Payback", "At once", "nothing to repay"
        )
    running = Fact("Cost to run", "Not stated", "no running cost was given")
    if summary["kind"] == "effect":
        if lifetime and (spent := lifetime["curve"][-1]["cost"]):
            note = f"{unit} over {format_years(lifetime['years'])}"
            running = Fact("Cost to run", format_cost(spent).capitalize(), note)
        return running, Fact("Payback", "Not known", "the result has no price")
    if lifetime is None:
        return running, Fact("Payback", "Not known", "it needs a cost to run")
    leader, days = lifetime["leader"], lifetime["leader"]["payback_days"]
    npv = money(leader["npv"], unit, half_width(leader["npv_low"], leader["npv_high"]))
    worth = f"worth {npv} over {format_years(lifetime['years'])}"
    if not leader["cost"]["present_value"]:
        return running, Fact("Payback", "Not known", f"{worth}, before costs")
    start = leader["cost"]["upfront"] + leader["cost"]["training"]
    note = f"{unit} a year" + (f", and {format_cost(start)} to set up" if start else "")
    running = Fact("Cost to run", format_cost(leader["cost"]["a_year"]).capitalize(), note)
    return running, Fact("Payback", "Never" if days is None else f"In {span(days)}", f"{worth}, after costs")


def _write_costs_headline(summary: schema.CostsSummary) -> Headline:
    options, verdict = summary["options"], summary["verdict"]
    best = next(option for option in options if option["name"] == verdict["choice"])
    sound = sum(not option["dominated"] for option in options)
    better = "lower" if summary["lower_is_better"] else "higher"
    ratio = "No meaning" if best["ratio"] is None else precise(best["ratio"])
    beaten = "the others are beaten" if sound < len(options) else ""
    facts = (
        Fact("Its result", precise(best["effect"]), f"{better} is better"),
        Fact("Its cost", precise(best["cost"]), f"with {count(summary['runs'], 'run')}"),
        Fact("Cost per unit", ratio, "of the result"),
        Fact("Worth considering", f"{sound} of {len(options)}", beaten),
    )
    merit = "cheapest sound option" if best["ratio"] is None else "best value"
    return Headline("go", f"{quote(best['name'])} is the {merit}.", verdict["text"], "", facts)


def _write_monitor_headline(summary: schema.MonitorSummary) -> Headline:
    total, unit = summary["total"], summary["unit"]
    decision, why = wording.word_monitor(summary)
    due, pending = total["promised_uplift"] + total["volume_effect"], total["pending_rows"]
    within = half_width(total["uplift_low"], total["uplift_high"]) or abs(due) / 10

    def state(label: str, value: float | None, rows: int, noun: str = "decision") -> Fact:
        amount = "Not known" if value is None else phrases.format_signed(value, within)
        return Fact(label, amount, f"{unit} on {count(rows, noun)}")

    settled = total["rows"] - pending
    likely = _format_likely(total["uplift_low"], total["uplift_high"])
    facts = (
        state("Earned so far", total["uplift"], settled),
        Fact("Likely range", likely, "with 95% confidence"),
        state("Still to come", total["pending_uplift"], pending, "open decision"),
    )
    promised = state("Extra gain promised", due, total["rows"])
    option = f"This sets the option named “{summary['policy']}” against “{summary['promise']['baseline']}”."
    return Headline(*ADVICE[decision], why.memo, option, (promised, *facts))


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
    leader = find_leader(summary)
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
    findings = wording.word_flips(summary)[:MOST_RISKS] or [wording.NO_FLIP]
    if study["chance_right"] is not None:
        findings.append(wording.word_chance_right(study["chance_right"]))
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
    stated = (
        summary["case"].get("not_counted", ()) if summary["kind"] == "monitor" else summary["not_counted"]
    )
    found = list(stated)
    if summary["kind"] == "monitor" or not summary["lifetime"]:
        found.append("the cost of building and running it")
    elif not summary["case"]["workload"].get("candidates"):
        found.append("the staff time to build it and look after it")
    if summary["kind"] == "effect":
        found.append("what a better result is worth: the outcomes have no price")
    else:
        found.append("any way in which a different decision would have changed what happened")
    return [f"{capitalise(item).rstrip('.')}." for item in found]
