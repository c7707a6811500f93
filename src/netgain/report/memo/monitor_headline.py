"""The top of a monitor's memo: whether the model pays now, since when, and what to do."""

from collections.abc import Iterator

from netgain.formatting import money, number
from netgain.report.memo.headline_parts import Fact, Headline, Tone, state_range
from netgain.summary import schema
from netgain.summary.action import Words, format_share
from netgain.summary.monitor_wording import Balance, word_alarms, word_periods, word_retraining
from netgain.summary.phrases import capitalise, format_cost, format_signed, humanise, quote

CHECK_AGAIN, GO_BACK = "Check again when the next outcomes are in.", "Go back to the old way today."
RETRAIN = "Retrain it on recent data, and keep it running until then."
RECOUNT = (
    "Keep the model. Have an analyst give it the measured rate, so that it acts only where that pays. "
    "Until then, what that would save is unknown."
)
# The tone, what to do, and the next step: for each advice, and for three cases of it that need other words.
ADVICE: dict[str, tuple[Tone, str, str]] = {
    "carry-on": ("go", "Carry on: there is no sign of trouble.", CHECK_AGAIN),
    "carry-on, it pays": ("go", "Carry on: the model pays.", CHECK_AGAIN),
    "wait": ("hold", "It is too soon to say.", CHECK_AGAIN),
    "watch": ("hold", "Keep the model, but watch it closely.", "Have an analyst look for the cause."),
    "correct-rate": ("act", "{do} fewer {rows}: it works less often than assumed.", RECOUNT),
    "retrain": ("act", "Retrain the model: it has got worse.", RETRAIN),
    "retrain, it pays": ("act", "Retrain the model: it still pays, but has got worse.", RETRAIN),
    "go-back": (
        "act",
        "Stop using the model: it now loses money.",
        f"{GO_BACK} Retrain before you try again.",
    ),
    "go-back, the action fails": ("act", "Stop: the action no longer earns what it costs.", GO_BACK),
}


def write_monitor_headline(summary: schema.MonitorSummary) -> Headline:
    now, advice, words = summary["now"], summary["verdict"]["advice"], Words.from_case(summary["case"])
    does_pay = now and now["is_measured"] and (now["uplift_low"] or 0) > 0
    variant = "the action fails" if _does_action_fail(summary) else "it pays" if does_pay else ""
    tone, decision, step = ADVICE.get(f"{advice}, {variant}", ADVICE[advice])
    shortest = min(
        summary["conversions"], key=lambda c: (c["measured"] or 0) - (c["assumed"] or 0), default=None
    )
    decision = capitalise(decision.format(do=shortest and words.do(shortest["action"]), rows=words.rows))
    finding, facts = _state_present(summary, now) if now else ("No period's outcomes are all in yet.", [])
    if pending := summary["total"]["pending_rows"]:
        to_come = format_signed(uplift := summary["total"]["pending_uplift"], uplift / 10)
        facts.append(
            Fact("Still to come", to_come, f"forecast for {words.count(pending)} with no outcome yet")
        )
    if now and not now["is_measured"]:
        step += f" To measure the gain, decide a random few {words.rows} the other way."
    return Headline(tone, decision, finding, " ".join(_list_notes(summary)), tuple(facts), step)


def _does_action_fail(summary: schema.MonitorSummary) -> bool:
    return not summary["retraining"] and any(check["code"] == "converts-fewer" for check in summary["checks"])


def _state_present(summary: schema.MonitorSummary, now: schema.Present) -> tuple[str, list[Fact]]:
    unit, by, words = summary["unit"], humanise(summary["by"]), Words.from_case(summary["case"])
    if (retraining := summary["retraining"]) and retraining["is_shortfall"]:  # its forecast is no guide now
        lost = number(retraining["lost"], retraining["lost"])
        return word_retraining(retraining, unit), [Fact("Shortfall", lost, f"{unit} so far")]
    balance, old = Balance.from_figures(now, summary["promise"]), summary["promise"]["baseline"]
    old = f"{words.do(old)} every {words.row}" if old in words.actions else old
    since, when = (word_periods(now["since"], last, by) for last in (now["since"], now["until"]))
    earned, promised = (format_signed(each, balance.within) for each in (balance.earned, balance.promised))
    facts = [
        Fact(
            ("Extra gain" if balance.earned >= 0 else "Net loss")
            + ", as forecast" * (not now["is_measured"]),
            earned,
            f"{unit} in {when}",
        ),
        state_range(now["uplift_low"], now["uplift_high"]),
        Fact("Promised", promised, f"for the same {words.count(now['rows'] - now['pending_rows'])}"),
    ]
    if not balance.is_in_line and balance.gap < 0:
        facts.append(Fact("Shortfall", number(-balance.gap, balance.within), f"{unit} so far"))
    verb = "has earned" if now["is_measured"] else "should have earned"
    finding = f"Since {since} it {verb} {balance.word_earned(unit)} than the old way ({old})."
    return f"{finding} That is {balance.word_gap(unit)}.", facts


def _list_notes(summary: schema.MonitorSummary) -> Iterator[str]:
    now, unit, retraining = summary["now"], summary["unit"], summary["retraining"]
    if now and now["state"] == "recovered":
        yield f"It fell short in {word_alarms(summary)}, and has recovered since."
    if now and not now["is_measured"]:
        yield "What the old way would have earned can't be seen, so any gain is only the model's forecast."
    if now and (cost := -now.get("exploration_effect", 0)) > 0:
        yield f"The gain is after about {money(cost, unit, cost)} spent on a control group, decided at random."
    if retraining and not retraining["is_shortfall"] and summary["verdict"]["advice"] != "go-back":
        yield word_retraining(retraining, unit)
    for each in summary["conversions"]:
        if (measured := each["measured"]) is not None and (assumed := each["assumed"]) is not None:
            works = f"works {format_share(max(measured, 0))} of the time, where {format_share(assumed)} was assumed"
            yield f"{quote(each['action'])} {works} (it turns {quote(each['from'])} into {quote(each['to'])})."
    if _does_action_fail(summary):
        yield "The model still picks well, so retraining it won't help."
    if "promised" in summary:
        bill, due = (format_cost(each["bill"]) for each in (summary["total"], summary["promised"]))
        bill = f"{bill} {unit}".strip()
        yield f"Its sources have cost {bill} in all, against {due} promised. The gain is after that."
