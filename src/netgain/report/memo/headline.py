"""The top of the memo: what to do, what it is worth, how sure that is, and the next step."""

import math
from collections.abc import Iterator

from netgain.formatting import count, money, number, percent, precise, span
from netgain.report.memo.headline_parts import Fact, Headline, state_range
from netgain.report.memo.monitor_headline import write_monitor_headline
from netgain.summary import lookup, phrases, schema, wording
from netgain.summary.action import Words, format_share, needs_trial_first, word_action, word_rule
from netgain.summary.phrases import Scale, format_cost, format_years, half_width, humanise, quote


def write_headline(summary: schema.Summary) -> Headline:
    if summary["kind"] == "costs":
        return _write_costs_headline(summary)
    if summary["kind"] == "monitor":
        return write_monitor_headline(summary)
    verdict, action = summary["verdict"], word_action(summary)
    finding, step = wording.word_verdict_for_memo(summary), _word_next_step(summary)
    if (trial := verdict.get("trial")) and needs_trial_first(summary):
        rows = Words.from_case(summary["case"]).rows
        size = Fact("Size of the trial", f"{trial['rows']:,}", f"future {rows}, decided the other way")
        cost = Fact("Its expected cost", number(trial["cost"], trial["cost"]), f"{summary['unit']}, once")
        finding += " What a change is worth is unknown until one is."
        return Headline("hold", action, finding, "", (size, cost), step)
    option, facts = " ".join(_name_option(summary)), (*_state_gain(summary), *_state_cost(summary))
    return Headline("go" if verdict["decision"] == "adopt" else "hold", action, finding, option, facts, step)


def _state_gain(summary: schema.ComparisonSummary) -> Iterator[Fact]:
    verdict, scale, before = summary["verdict"], Scale.from_summary(summary), summary["baseline"]["gain"]
    uplift, is_adopted = verdict["uplift"], verdict["decision"] == "adopt"
    if uplift == verdict["uplift_low"] == verdict["uplift_high"] == 0:
        return
    if summary["kind"] == "effect":
        yield Fact("Lead over guessing", scale.signed(uplift), f"in {humanise(summary['effect']['name'])}")
    else:
        share = f", {percent(uplift / before)} more" if min(before, uplift) > 0 else ""
        share += f", {percent(-uplift / abs(before))} worse than now" if uplift < 0 and before else ""
        share += ", before costs" * _is_leader_costly(summary)
        label = "Extra gain" if is_adopted else "A change would bring"
        yield Fact(label, scale.signed(uplift), scale.label + share)
    yield state_range(verdict["uplift_low"], verdict["uplift_high"], scale.factor)
    figures = summary["sensitivity"]["figures"] if summary["sensitivity"] else []
    ends = [end["uplift"] for each in figures if each["is_ranged"] for end in each.get("at_ends", ())]
    ends.append({"value": uplift * scale.factor, "margin": scale.within})
    ends.sort(key=lambda end: end["value"])
    if not math.isclose(ends[0]["value"], ends[-1]["value"]):
        limits = phrases.format_ends(ends[0], ends[-1])
        yield Fact("If assumptions are off", limits, "with one at a time moved within its stated range")


def _is_leader_costly(summary: schema.ComparisonSummary) -> bool:
    leader = (summary["lifetime"] or {"leader": None}).get("leader")
    return leader is not None and not lookup.has_negligible_cost(summary, leader)


def _state_cost(summary: schema.ComparisonSummary) -> Iterator[Fact]:
    lifetime, unit = summary["lifetime"], summary["unit"]
    if lifetime is None or lookup.find_single_action(summary, summary["verdict"]["leader"]):
        return
    years = f"{unit} over {format_years(lifetime['years'])}".strip()
    if summary["kind"] == "effect":
        if spent := lifetime["curve"][-1]["cost"]:
            yield Fact("Cost to run", format_cost(spent) if spent >= 1 else "Under 1", years)
        return
    leader, days = lifetime["leader"], lifetime["leader"]["payback_days"]
    npv = money(leader["npv"], "", half_width(leader["npv_low"], leader["npv_high"]))
    years += ", in today's money" * bool(summary["case"]["workload"].get("discount_rate"))
    if _is_leader_costly(summary):
        start, running = leader["cost"]["upfront"] + leader["cost"]["training"], leader["cost"]["a_year"]
        if running < start:
            after = f", then {format_cost(running)} a year" * (running >= start / 1_000)
            yield Fact("Cost", format_cost(start), f"{unit} to set up{after}")
        else:
            once = f", and {format_cost(start)} to set up" * (start >= 1)
            yield Fact("Cost", format_cost(running), f"{unit} a year{once}")
        payback = f"Not in {format_years(lifetime['years'])}" if days is None else f"In {span(days)}"
        yield Fact("Payback", payback, f"worth {npv} {years}, after costs")
    elif summary["verdict"]["decision"] == "adopt":
        cheap = ". Its computer time is negligible" * leader["cost"]["has_compute"]
        yield Fact("Worth paying up to", npv, f"{years}{cheap}")


def _name_option(summary: schema.ComparisonSummary) -> Iterator[str]:
    verdict, tried = summary["verdict"], len(summary["candidates"])
    leader, is_adopted, tied = verdict["leader"], verdict["decision"] == "adopt", verdict["tied_with"]
    action = lookup.find_single_action(summary, leader)
    if action and is_adopted:
        yield "That needs no model, and none that was tried is shown to earn more after its costs."
    elif action or not is_adopted:
        best = quote(lookup.label_candidate(summary, leader)) if action else f"the model {quote(leader)}"
        yield f"{wording.word_alternative(summary)} is {best}{f', of {tried} tried' * (tried > 1 and not action)}."
    elif summary["kind"] == "effect" and tried > 1:
        best = max(summary["candidates"], key=lambda each: (not each["ruled_out"], each["uplift"]))["name"]
        cheaper = f"it is cheaper than {quote(best)}, and not shown to be much worse"
        yield f"Of the {tried} tried, {'it scores best' if best == leader else cheaper}."
    elif tried > 1 or "saved_rule" not in summary:
        yield f"The choices come from the model {quote(leader)}{f', one of {tried} tried' * (tried > 1)}."
        if tied:
            yield f"{quote(*tied)} would do about as well."
    if summary["kind"] == "payoff" and (rule := summary.get("saved_rule")):
        yield f"The saved model is {quote(summary['policy'])}. {word_rule(rule, summary)}"
    if (lead := verdict.get("lead")) and not action and verdict["uplift"] > 0:
        is_money, has_costs = summary["kind"] == "payoff", lookup.has_material_costs(summary)
        yield wording.word_lead(lead, Scale.from_summary(summary), has_costs, quote, is_money=is_money)


def _word_next_step(summary: schema.ComparisonSummary) -> str:
    verdict, words = summary["verdict"], Words.from_case(summary["case"])
    is_adopted = verdict["decision"] == "adopt"
    if trial := verdict.get("trial"):
        cost = money(trial["cost"], summary["unit"], trial["cost"] or None)
        start = (
            "Make the change. To learn if more can be gained, also run a trial"
            if is_adopted
            else "Run a trial"
        )
        return (
            f"{start}: {_word_exploration(summary, trial['share'])}, until that makes at least {trial['rows']:,}. "
            f"It should cost about {cost}, once. A gain that it proves would recur."
        )
    if more := verdict["more_rows"]:
        return f"Look again with about {more:,} more {words.rows}, which should settle it."
    if not is_adopted:
        return "Build nothing. Look again if the costs change, or there is better data."
    if lookup.find_single_action(summary, verdict["choice"]):
        return "Make that the standing instruction. Nothing has to be built."
    if summary["kind"] == "effect":
        return "Its worth in money is unknown. To learn that, put a price on right and wrong decisions."
    if summary["case"].get("converts"):
        return f"Put it to work, and leave a random few {words.rows} alone, to measure what the action really does."
    return "Put the model to work, and check what it earns against this figure as the outcomes come in."


def _word_exploration(summary: schema.ComparisonSummary, share: float) -> str:
    case, words = summary["case"], Words.from_case(summary["case"])
    hiding, some = (
        case.get("history", {}).get("hides", ()),
        f"a random {format_share(share)} of the {words.rows}",
    )
    others = [action for action in case.get("gain", {}) if action not in hiding]
    if hiding:
        do = words.do(others[0]) if len(others) == 1 else "choose another action for"
        return f"{do} {some} that would get {quote(*hiding)}"
    return f"swap between {quote(*others)} for {some}" if others else f"try another quantity for {some}"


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
        finding = f"It costs least for each unit of {measure}{f', over {runs}' * has_runs}."
        rated = [(o["ratio"], o["name"]) for o in options if o["ratio"] is not None and o is not best]
        if rated:
            facts.append(
                Fact("Next best", precise(min(rated)[0]), f"{unit} a unit, for {quote(min(rated)[1])}")
            )
    step = f"Choose it. No option has a better {measure}."
    for option in options:
        if option["incremental_to"] == best["name"] and (price := option["incremental_ratio"]) is not None:
            worth = f"one unit of {measure} is worth more than {phrases.format_price(price, unit)} to you"
            step = f"Choose it, unless {worth}. If it is, step up to {quote(option['name'])}."
    pairs = summary["break_even"]
    crossing = wording.word_break_even(best, pairs, measure, quote) if has_runs and pairs else ""
    merit = "cheapest sound option" if best["ratio"] is None else "best value"
    return Headline(
        "go", f"Choose {quote(best['name'])}: it is the {merit}.", finding, crossing, tuple(facts), step
    )
