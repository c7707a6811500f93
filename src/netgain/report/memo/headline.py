"""The top of the memo: what to do, what it is worth, how sure that is, and the next step."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from netgain.formatting import count, money, percent, precise, span
from netgain.summary import phrases, schema, wording
from netgain.summary.action import Words, format_share, needs_trial_first, word_action, word_rule
from netgain.summary.lookup import (
    find_single_action,
    has_material_costs,
    has_negligible_cost,
    label_candidate,
)
from netgain.summary.monitor_wording import Balance, word_alarms, word_periods, word_retraining
from netgain.summary.phrases import (
    Scale,
    format_cost,
    format_price,
    format_years,
    half_width,
    humanise,
    quote,
)

Tone = Literal["go", "hold", "act"]

# The tone, what to do, and the next step.
ADVICE: dict[schema.Advice, tuple[Tone, str, str]] = {
    "carry-on": (
        "go",
        "Carry on: the model pays.",
        "Change nothing, and check again when the next outcomes are in.",
    ),
    "wait": ("hold", "It is too soon to say.", "Check again when the outcomes are in."),
    "watch": (
        "hold",
        "Keep the model, but watch it closely.",
        "Ask an analyst to look into the checks below.",
    ),
    "correct-rate": (
        "act",
        "Rethink the action: it works less well than assumed.",
        "Have an analyst work out, at the measured rate, for whom it still pays.",
    ),
    "retrain": (
        "act",
        "Retrain the model: it has got worse.",
        "Retrain it on recent data, and keep it running until then.",
    ),
    "go-back": (
        "act",
        "Stop using the model: it now loses money.",
        "Go back to the old way today. Use a model again only once it has been retrained and shown to pay.",
    ),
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
    option: str = ""  # which option this is about, and which tie with it
    facts: tuple[Fact, ...] = ()
    next_step: str = ""


def write_headline(summary: schema.Summary) -> Headline:
    if summary["kind"] == "costs":
        return _write_costs_headline(summary)
    if summary["kind"] == "monitor":
        return _write_monitor_headline(summary)
    verdict, finding, step = (
        summary["verdict"],
        wording.word_verdict_for_memo(summary),
        _word_next_step(summary),
    )
    if (trial := verdict.get("trial")) and needs_trial_first(summary):
        facts = (
            Fact(
                "Size of the trial",
                f"{trial['rows']:,}",
                f"{Words.from_case(summary['case']).rows} get another action",
            ),
            Fact("Its expected cost", money(trial["cost"], "", trial["cost"] or None), summary["unit"]),
        )
        return Headline("hold", word_action(summary), finding, "", facts, step)
    tone: Tone = "go" if verdict["decision"] == "adopt" else "hold"
    facts_ = (*_state_gain(summary), *_state_cost(summary))
    return Headline(tone, word_action(summary), finding, " ".join(_name_option(summary)), facts_, step)


def _state_gain(summary: schema.ComparisonSummary) -> Iterator[Fact]:
    verdict, scale, before = summary["verdict"], Scale.from_summary(summary), summary["baseline"]["gain"]
    uplift, is_adopted = verdict["uplift"], verdict["decision"] == "adopt"
    if uplift == verdict["uplift_low"] == verdict["uplift_high"] == 0:
        return
    if summary["kind"] == "effect":
        yield Fact("Lead over guessing", scale.signed(uplift), f"in {humanise(summary['effect']['name'])}")
    else:
        share = f", {percent(uplift / before)} more" if min(before, uplift) > 0 else ""
        share += ", before costs" * _is_leader_costly(summary)
        yield Fact(
            "Extra gain" if is_adopted else "A change would bring", scale.signed(uplift), scale.label + share
        )
    yield _state_range(verdict["uplift_low"], verdict["uplift_high"], scale.factor)
    ranged = [each for each in (summary["sensitivity"] or {"figures": []})["figures"] if each["is_ranged"]]
    ends = sorted(
        (end["uplift"] for each in ranged for end in each.get("at_ends", ())), key=lambda e: e["value"]
    )
    if ends and ends[0]["value"] < ends[-1]["value"]:
        stated = schema.Estimate(value=uplift * scale.factor, margin=scale.within)
        ends = sorted([stated, ends[0], ends[-1]], key=lambda end: end["value"])
        yield Fact(
            "If assumptions are off",
            phrases.format_ends(ends[0], ends[-1]),
            "any one, within its stated range",
        )


def _state_range(low: float | None, high: float | None, factor: float = 1) -> Fact:
    if low is None or high is None:
        return Fact("Likely range", "Not known", "too few cases for a range")
    limits = phrases.format_range(low * factor, high * factor, (high - low) * factor / 2)
    return Fact("Likely range", limits, "95% sure to lie in this range")


def _is_leader_costly(summary: schema.ComparisonSummary) -> bool:
    leader = (summary["lifetime"] or {"leader": None}).get("leader")
    return leader is not None and not has_negligible_cost(summary, leader)


def _state_cost(summary: schema.ComparisonSummary) -> Iterator[Fact]:
    lifetime, unit = summary["lifetime"], summary["unit"]
    if lifetime is None or find_single_action(summary, summary["verdict"]["leader"]):
        return
    years = f"{unit} over {format_years(lifetime['years'])}".strip()
    if summary["kind"] == "effect":
        if spent := lifetime["curve"][-1]["cost"]:
            yield Fact("Cost to run", format_cost(spent) if spent >= 1 else "Under 1", years)
        return
    leader, days = lifetime["leader"], lifetime["leader"]["payback_days"]
    npv = money(leader["npv"], "", half_width(leader["npv_low"], leader["npv_high"]))
    if _is_leader_costly(summary):
        start, running = leader["cost"]["upfront"] + leader["cost"]["training"], leader["cost"]["a_year"]
        if running < start / 1_000:
            yield Fact("Cost", format_cost(start), f"{unit} to set up")
        else:
            yield Fact(
                "Cost",
                format_cost(running),
                f"{unit} a year" + f", and {format_cost(start)} to set up" * (start >= 1),
            )
        yield Fact(
            "Payback",
            f"Not in {format_years(lifetime['years'])}" if days is None else f"In {span(days)}",
            f"worth {npv} {years}, after costs",
        )
    elif summary["verdict"]["decision"] == "adopt":
        cheap = ". Its computer time is negligible" * leader["cost"]["has_compute"]
        yield Fact("Worth paying up to", npv, f"{years} for the change{cheap}")


def _name_option(summary: schema.ComparisonSummary) -> Iterator[str]:
    verdict, tried = summary["verdict"], len(summary["candidates"])
    leader, is_adopted, tied = verdict["leader"], verdict["decision"] == "adopt", verdict["tied_with"]
    action = find_single_action(summary, leader)
    if summary["kind"] == "payoff" and (rule := summary.get("saved_rule")):
        yield f"The saved model is {quote(summary['policy'])}. {word_rule(rule, summary)}"
    if action and is_adopted:
        yield "That needs no model, and none that was tried is shown to earn more after its costs."
    elif action or not is_adopted:
        best = quote(label_candidate(summary, leader)) if action else f"the model {quote(leader)}"
        yield f"{wording.word_alternative(summary)} is {best}{f', of {tried} tried' * (tried > 1 and not action)}."
    elif summary["kind"] == "effect" and tried > 1:
        best = max(summary["candidates"], key=lambda each: (not each["ruled_out"], each["uplift"]))["name"]
        why = (
            "it scores best"
            if best == leader
            else f"it is cheaper than {quote(best)}, and not shown to be much worse"
        )
        yield f"Of the {tried} tried, {why}."
    elif tried > 1 or "saved_rule" not in summary:
        yield f"The choices come from the model {quote(leader)}{f', one of {tried} tried' * (tried > 1)}."
        if tied:
            yield f"{quote(*tied)} would do about as well."
    if (lead := verdict.get("lead")) and not action and verdict["uplift"] > 0:
        is_money, has_costs = summary["kind"] == "payoff", has_material_costs(summary)
        yield wording.word_lead(lead, Scale.from_summary(summary), has_costs, quote, is_money=is_money)


def _word_next_step(summary: schema.ComparisonSummary) -> str:
    verdict, words = summary["verdict"], Words.from_case(summary["case"])
    is_adopted = verdict["decision"] == "adopt"
    if trial := verdict.get("trial"):
        hiding = summary["case"].get("history", {}).get("hides")
        whom = f"{words.rows} that would get {quote(*hiding)}" if hiding else words.rows
        cost = money(trial["cost"], summary["unit"], trial["cost"] or None)
        return (
            f"{'Make the change, and run a trial beside it' if is_adopted else 'Run a trial'}, to learn what the "
            "records can't show. "
            f"Give another action to a random {format_share(trial['share'])} of the {whom}, until "
            f"{trial['rows']:,} have had it. That should cost about {cost}."
        )
    if more := verdict["more_rows"]:
        return f"Look again with about {more:,} more {words.rows}, which should settle it."
    if not is_adopted:
        return "Build nothing. Look again if the costs change, or there is better data."
    if find_single_action(summary, verdict["choice"]):
        return "Make that the standing instruction. Nothing has to be built."
    if summary["kind"] == "effect":
        return "Put a price on right and wrong decisions, to learn what this lead is worth in money."
    if summary["case"].get("converts"):
        return f"Put it to work, and leave a random few {words.rows} alone, to measure what the action really does."
    return "Put the model to work, and check what it earns against this figure as the outcomes come in."


def _write_costs_headline(summary: schema.CostsSummary) -> Headline:
    options, unit, measure = summary["options"], summary["unit"], humanise(summary["measure"])
    best = next(option for option in options if option["name"] == summary["verdict"]["choice"])
    runs, better = count(summary["runs"], "run"), "lower" if summary["lower_is_better"] else "higher"
    has_runs = any(option["per_run"] for option in options)
    facts = [
        Fact(measure, precise(best["effect"]), f"{better} is better"),
        Fact("Total cost", precise(best["cost"]), unit + f" to set up and for {runs}" * has_runs),
    ]
    finding = f"It is the cheapest option that no other beats on both cost and {measure}."
    if best["ratio"] is not None:
        facts.append(Fact("Cost per unit", precise(best["ratio"]), f"{unit} for each unit of {measure}"))
        finding = (
            f"Of {len(options)}, it costs least for each unit of {measure}{f', over {runs}' * has_runs}."
        )
    step = f"Choose it. No option has a better {measure}."
    for option in options:
        if option["incremental_to"] == best["name"] and (price := option["incremental_ratio"]) is not None:
            step = f"Choose it, unless one unit of {measure} is worth more than {format_price(price, unit)} to you. "
            step += f"If it is, step up to {quote(option['name'])}."
    crossing = wording.word_break_even(best, summary["break_even"], measure, quote) * (
        has_runs and len(options) > 1
    )
    merit = "cheapest sound option" if best["ratio"] is None else "best value"
    return Headline("go", f"{quote(best['name'])} is the {merit}.", finding, crossing, tuple(facts), step)


def _write_monitor_headline(summary: schema.MonitorSummary) -> Headline:
    now, unit, by, total = summary["now"], summary["unit"], humanise(summary["by"]), summary["total"]
    words, advice, retraining = (
        Words.from_case(summary["case"]),
        summary["verdict"]["advice"],
        summary["retraining"],
    )
    name, (tone, decision, step) = summary["promise"]["baseline"], ADVICE[advice]
    baseline = (
        f"the old way ({words.do(name)} every {words.row})"
        if name in summary["case"].get("gain", {})
        else f"the old way ({name})"
    )
    facts, finding, notes = [], "No period's outcomes are all in yet, so nothing can be judged.", []
    if now:
        balance, settled = Balance.from_figures(now, summary["promise"]), now["rows"] - now["pending_rows"]
        when = word_periods(now["since"], now["until"], by)
        finding = (
            f"{'In' if now['since'] == now['until'] else 'Since'} {word_periods(now['since'], now['since'], by)} it "
            f"{'has earned' if now['is_measured'] else 'is forecast to have earned'} "
            f"{money(abs(balance.earned), unit, balance.within)} {'more' if balance.earned >= 0 else 'less'} than "
            f"{baseline}. That is {balance.word_gap(unit)}."
        )
        label = "Extra gain" if now["is_measured"] else "Extra gain, as forecast"
        facts = [
            Fact(label, phrases.format_signed(balance.earned, balance.within), f"{unit} in {when}"),
            _state_range(now["uplift_low"], now["uplift_high"]),
            Fact(
                "Promised",
                phrases.format_signed(balance.promised, balance.within),
                f"for the same {words.count(settled)}",
            ),
        ]
        if not balance.is_in_line and balance.gap < 0:
            facts.append(Fact("Shortfall", money(-balance.gap, "", balance.within), f"{unit} so far"))
        if advice == "carry-on" and not (now["is_measured"] and (now["uplift_low"] or 0) > 0):
            decision = "Carry on: there is no sign of trouble."
        if advice == "retrain" and now["is_measured"] and (now["uplift_low"] or 0) > 0:
            decision = "Retrain the model: it still pays, but has got worse."
        if now.get("exploration_effect", 0) < -balance.within:
            notes.append(
                f"Trying other actions at random has cost {money(-now['exploration_effect'], unit, balance.within)}."
            )
        if now["state"] == "recovered":
            notes.append(f"It fell short in {word_alarms(summary)}, and has recovered since.")
        if not now["is_measured"]:
            notes.append(
                "What the old way would have earned can't be seen, so the gain rests on the model's forecast."
            )
            step += f" To measure the gain, decide a random few {words.rows} the other way."
    if pending := total["pending_rows"]:
        to_come = phrases.format_signed(total["pending_uplift"], total["pending_uplift"] / 10)
        facts.append(
            Fact("Still to come", to_come, f"forecast for {words.count(pending)} with no outcome yet")
        )
    if retraining and advice != "go-back":
        notes.append(word_retraining(retraining, unit))
    for each in summary["conversions"]:
        if (measured := each["measured"]) is not None and (assumed := each["assumed"]) is not None:
            notes.append(
                f"{quote(each['action'])} turns {format_share(max(measured, 0))} of {quote(each['from'])} into "
                f"{quote(each['to'])}, where {format_share(assumed)} was assumed."
            )
    if not retraining and any(check["code"] == "converts-fewer" for check in summary["checks"]):
        notes.append("The model still picks well, so retraining it won't help.")
        if advice == "go-back":
            decision, step = (
                "Stop: the action no longer earns what it costs.",
                "Go back to the old way today.",
            )
    if "promised" in summary and "bill" in total:
        bill, due = (format_cost(each["bill"]) for each in (total, summary["promised"]))
        notes.append(
            f"Its sources have cost {bill} {unit} in all, against {due} promised. The gain is after that."
        )
    return Headline(tone, decision, finding, " ".join(notes), tuple(facts), step)
