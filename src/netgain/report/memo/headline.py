"""The memo's first screen, in words that need no knowledge of machine learning."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from netgain.formatting import count, money, percent, precise, span
from netgain.summary import schema
from netgain.summary.phrases import (
    Scale,
    format_cost,
    format_range,
    format_signed,
    format_years,
    half_width,
    quote,
)
from netgain.summary.wording import (
    is_only_gain_known,
    word_alternative,
    word_keep,
    word_monitor,
    word_verdict_for_memo,
)

Tone = Literal["go", "hold", "act"]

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
    if adopt:
        ties = len(verdict["tied_with"])
        decision = f"Adopt the proposal{f', one of {ties + 1} that tie' if ties else ''}."
    else:
        keep = word_keep(summary["today"] if is_money else None)
        decision = f"{keep} for now." if verdict["reason"] == "unproven" else f"{keep}."
    if is_money:
        share = f", {percent(uplift / baseline['gain'])} more" if baseline["gain"] > 0 and uplift > 0 else ""
        share += ", before costs" if summary["lifetime"] else ""
        gain = Fact(
            "Extra gain" if adopt else "A change would bring", scale.signed(uplift), scale.label + share
        )
    else:
        gain = Fact("Lead", scale.signed(uplift), f"where guessing gets {scale.number(baseline['effect'])}")
    likely = Fact(
        "Likely range",
        _format_likely(verdict["uplift_low"], verdict["uplift_high"], scale.factor),
        "too few decisions for a range" if scale.within is None else "with 95% confidence",
    )
    facts = (gain, likely, *_state_cost_and_payback(summary))
    return Headline(
        "go" if adopt else "hold", decision, word_verdict_for_memo(summary), _name_option(summary), facts
    )


def _format_likely(low: float | None, high: float | None, factor: float = 1) -> str:
    if low is None or high is None:
        return "Not known"
    return format_range(low * factor, high * factor, (high - low) * factor / 2)


def _name_option(summary: schema.ComparisonSummary) -> str:
    verdict, tried = summary["verdict"], len(summary["candidates"])
    adopt, tied = verdict["decision"] == "adopt", verdict["tied_with"]
    among = f", one of {tried} tried" if tried > 1 else ""
    subject = "The proposal" if adopt else word_alternative(summary)
    named = f"{subject} is the option named “{verdict['leader']}”{among}."
    if not tied:
        return named
    if adopt:
        return f"{named} The evidence can't tell it from {quote(*tied)}."
    return f"{named} It is a tie: the evidence can't tell {quote(*tied)} from changing nothing."


def _state_cost_and_payback(summary: schema.ComparisonSummary) -> tuple[Fact, Fact]:
    lifetime, unit = summary["lifetime"], summary["unit"]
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
    return (
        Fact("Cost to run", format_cost(leader["cost"]["a_year"]).capitalize(), note),
        Fact("Payback", "Never" if days is None else f"In {span(days)}", f"{worth}, after costs"),
    )


def _write_costs_headline(summary: schema.CostsSummary) -> Headline:
    options, verdict = summary["options"], summary["verdict"]
    best = next(option for option in options if option["name"] == verdict["choice"])
    sound = sum(not option["dominated"] for option in options)
    facts = (
        Fact(
            "Its result",
            precise(best["effect"]),
            f"{'lower' if summary['lower_is_better'] else 'higher'} is better",
        ),
        Fact("Its cost", precise(best["cost"]), f"with {count(summary['runs'], 'run')}"),
        Fact(
            "Cost per unit",
            "No meaning" if best["ratio"] is None else precise(best["ratio"]),
            "of the result",
        ),
        Fact(
            "Worth considering",
            f"{sound} of {len(options)}",
            "the others are beaten" * (sound < len(options)),
        ),
    )
    return Headline(
        "go",
        f"“{best['name']}” is the {'cheapest sound option' if best['ratio'] is None else 'best value'}.",
        verdict["text"],
        "",
        facts,
    )


def _write_monitor_headline(summary: schema.MonitorSummary) -> Headline:
    total, unit = summary["total"], summary["unit"]
    decision, why = word_monitor(summary)
    due, waiting = total["promised_uplift"] + total["volume_effect"], total["pending_rows"]
    within = half_width(total["uplift_low"], total["uplift_high"]) or abs(due) / 10
    earned = "Not known" if total["uplift"] is None else format_signed(total["uplift"], within)
    facts = (
        Fact(
            "Extra gain promised", format_signed(due, within), f"{unit} on {count(total['rows'], 'decision')}"
        ),
        Fact("Earned so far", earned, f"{unit} on {count(total['rows'] - waiting, 'decision')}"),
        Fact(
            "Likely range", _format_likely(total["uplift_low"], total["uplift_high"]), "with 95% confidence"
        ),
        Fact(
            "Still to come",
            format_signed(total["pending_uplift"], within),
            f"{unit} on {count(waiting, 'open decision')}",
        ),
    )
    if is_only_gain_known(total):
        foreseen = total["expected_gain"] - total["pending_gain"]
        known = count(total["rows"] - waiting, "decision")
        facts = (
            facts[0],
            Fact("Extra gain so far", "Not known", "the decisions that it changed have no outcome"),
            Fact("Gain where known", format_signed(total["gain"] or 0, within), f"{unit} on {known}"),
            Fact("Expected there", format_signed(foreseen, within), f"{unit} on {known}"),
        )
    option = f"This sets the option named “{summary['policy']}” against “{summary['promise']['baseline']}”."
    return Headline(*ADVICE[decision], why.memo, option, facts)
