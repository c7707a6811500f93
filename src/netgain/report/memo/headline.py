"""The memo's first screen, in words that need no knowledge of machine learning."""

from dataclasses import dataclass
from typing import NamedTuple

from netgain.formatting import count, money, percent, precise, series, span
from netgain.monitoring.summary import is_only_gain_known
from netgain.report.memo.phrases import Scale, cost, likely, margin, quoted, signed, years
from netgain.report.sections import Record


class Fact(NamedTuple):
    label: str
    value: str
    note: str = ""


@dataclass(frozen=True)
class Headline:
    tone: str  # "go", "hold" or "act"
    decision: str
    finding: str
    option: str  # which option this is about, and which tie with it
    facts: tuple[Fact, ...]

    @property
    def words(self) -> list[str]:
        """In the order of the page's slots."""
        return [self.tone, self.decision, self.finding, self.option, *(s for f in self.facts for s in f)]


def headline(summary: Record) -> Headline:
    return {"costs": _of_costs, "monitor": _of_monitor}.get(summary["kind"], _of_candidates)(summary)


def _of_candidates(summary: Record) -> Headline:
    verdict, scale, floor = summary["verdict"], Scale.from_summary(summary), summary["baseline"]["gain"]
    is_money, adopt, uplift = summary["kind"] == "payoff", verdict["decision"] == "adopt", verdict["uplift"]
    if adopt:
        ties = len(verdict["tied_with"])
        decision = f"Adopt the proposal{f', one of {ties + 1} that tie' if ties else ''}."
    else:
        keep = f"Keep to {summary['today']}" if is_money else "Keep what you have"
        decision = f"{keep}{' for now' * (verdict['reason'] == 'unproven')}."
    if is_money:
        share = f", {percent(uplift / floor)} more" if floor > 0 and uplift > 0 else ""
        share += ", before costs" if summary["lifetime"] else ""
        gain = Fact(
            "Extra gain" if adopt else "A change would bring", scale.signed(uplift), scale.measure + share
        )
    else:
        gain = Fact(
            "Lead", scale.signed(uplift), f"where guessing gets {scale.number(summary['baseline']['effect'])}"
        )
    facts = (
        gain,
        Fact(
            "Likely range",
            likely(verdict["uplift_low"], verdict["uplift_high"], scale.factor),
            "too few decisions for a range" if scale.within is None else "with 95% confidence",
        ),
        *_investment(summary),
    )
    best = "The best alternative" if len(summary["candidates"]) > 1 else "The alternative"
    return Headline(
        "go" if adopt else "hold", decision, _finding(summary, scale, best), _option(summary, best), facts
    )


def _finding(summary: Record, scale: Scale, best: str) -> str:
    verdict, floor = summary["verdict"], summary["baseline"]["gain"]
    uplift, more_rows = verdict["uplift"], verdict["more_rows"]
    if summary["kind"] == "effect":
        size = percent(abs(uplift / floor)) if floor else scale.number(abs(uplift))
        does = (
            f"does about {size} {'better' if uplift >= 0 else 'worse'} than guessing, on the agreed measure"
        )
        shown = f"It {does}."
    else:
        earns = f"earns about {scale.money(abs(uplift))} {'more' if uplift >= 0 else 'less'}"
        does, today = f"{earns} {scale.when}", summary["today"]
        shown = (
            f"It {does} than {today}." if summary["lifetime"] else f"It {earns} than {today}, {scale.when}."
        )
    luck = ", which could be luck" if uplift > 0 else ""
    settle = f" About {count(more_rows, 'more decision')} would settle it." if more_rows else ""
    return {
        "shown": shown,
        "unproven": f"{best} {does}, but that could be luck.{settle}",
        "too-small": f"{best} {does}. That is real, but too small to matter.",
        "too-costly": f"{best} {does}. That is real, but it doesn't repay what it costs.",
        "no-better": f"Nothing tried is shown to do better. {best} {does if uplift else 'does exactly as well'}{luck}.",
        "no-difference": "Every action earns the same, so the decision makes no difference.",
        "ruled-out": "Every alternative breaks a stated limit.",
    }[verdict["reason"]]


def _option(summary: Record, best: str) -> str:
    verdict, tried = summary["verdict"], len(summary["candidates"])
    adopt, tied = verdict["decision"] == "adopt", verdict["tied_with"]
    among = f", one of {tried} tried" if tried > 1 else ""
    named = f"{'The proposal' if adopt else best} is the option named “{verdict['leader']}”{among}."
    if not tied:
        return named
    if adopt:
        return f"{named} The evidence can't tell it from {quoted(tied)}."
    return f"{named} It is a tie: the evidence can't tell {quoted(tied)} from changing nothing."


def _investment(summary: Record) -> tuple[Fact, Fact]:
    life, unit = summary["lifetime"], summary["unit"]
    whole = life["curve"][-1]["cost"] if life else 0
    running = Fact("Cost to run", "Not stated", "no running cost was given")
    if summary["kind"] == "effect":
        running = (
            Fact("Cost to run", cost(whole).capitalize(), f"{unit} over {years(life)}") if whole else running
        )
        return running, Fact("Payback", "Not known", "the result has no price")
    if life is None:
        return running, Fact("Payback", "Not known", "it needs a cost to run")
    leader, days = life["leader"], life["leader"]["payback_days"]
    worth = f"worth {money(leader['npv'], unit, margin(leader['npv_low'], leader['npv_high']))} over {years(life)}"
    if not whole:
        return running, Fact("Payback", "Not known", f"{worth}, before costs")
    start = leader["cost"]["upfront"] + leader["cost"]["training"]
    note = f"{unit} a year" + (f", and {cost(start)} to set up" if start else "")
    return (
        Fact("Cost to run", cost(leader["cost"]["a_year"]).capitalize(), note),
        Fact("Payback", "Never" if days is None else f"In {span(days)}", f"{worth}, after costs"),
    )


def _of_costs(summary: Record) -> Headline:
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


def _of_monitor(summary: Record) -> Headline:
    total, unit, decision = summary["total"], summary["unit"], summary["verdict"]["decision"]
    tone, words = {
        "on-track": ("go", "Carry on."),
        "watch": ("hold", "Keep watching."),
        "retrain": ("act", "Rebuild it on recent data."),
    }[decision]
    if decline := summary["retraining"]:
        lost = money(decline["lost"], unit, decline["lost"])
        since = f"{summary['by']} {decline['since']}"
        finding = f"Its decisions have got worse, which has cost about {lost} from {since} on."
        if decline["is_shortfall"]:
            finding = f"From {since} on, its decisions have earned about {lost} less than it expected."
        elif decline["payback_days"] is not None:
            wait = span(decline["payback_days"])
            finding += (
                f" A rebuild pays for itself within {wait}."
                if decline["pays"]
                else f" But a rebuild needs {wait} to pay."
            )
    elif fell := [str(period["period"]) for period in summary["periods"] if period["alarm"]]:
        finding = f"Its decisions fell short in {series(fell)}, and have recovered since."
    elif total["gain"] is None:
        finding = "No outcome is in yet, so every figure is a forecast."
    elif (total["uplift_high"] or 0) < 0:
        finding = "It has earned less than the practice that it replaced would have."
    elif decision == "watch":
        finding = "Its latest decisions give cause for doubt."
    else:
        finding = "There is no clear sign that its decisions have got worse."
    due, waiting = total["promised_uplift"] + total["volume_effect"], total["pending_rows"]
    within = margin(total["uplift_low"], total["uplift_high"]) or abs(due) / 10
    earned = "Not known" if total["uplift"] is None else signed(total["uplift"], within)
    facts = (
        Fact("Extra gain promised", signed(due, within), f"{unit} on {count(total['rows'], 'decision')}"),
        Fact("Earned so far", earned, f"{unit} on {count(total['rows'] - waiting, 'decision')}"),
        Fact("Likely range", likely(total["uplift_low"], total["uplift_high"]), "with 95% confidence"),
        Fact(
            "Still to come",
            signed(total["pending_uplift"], within),
            f"{unit} on {count(waiting, 'open decision')}",
        ),
    )
    if is_only_gain_known(total):
        foreseen = total["expected_gain"] - total["pending_gain"]
        known = count(total["rows"] - waiting, "decision")
        facts = (
            facts[0],
            Fact("Extra gain so far", "Not known", "the decisions that it changed have no outcome"),
            Fact("Gain where known", signed(total["gain"], within), f"{unit} on {known}"),
            Fact("Expected there", signed(foreseen, within), f"{unit} on {known}"),
        )
    option = f"This sets the option named “{summary['policy']}” against “{summary['promise']['baseline']}”."
    return Headline(tone, words, finding, option, facts)
