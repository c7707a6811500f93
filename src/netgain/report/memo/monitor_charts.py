"""The exhibits that set what a policy earned against what it promised. Both cover the same rows."""

from netgain.formatting import count, round_to_total
from netgain.report.memo import drawing
from netgain.report.memo.drawing import BAD, DASHED, DOTTED, GOOD, INK, PLAIN, Exhibit, Line, Point, Row
from netgain.summary import schema
from netgain.summary.monitor_wording import Balance, word_periods
from netgain.summary.phrases import format_signed, humanise


def draw_promise(summary: schema.MonitorSummary) -> Exhibit | None:
    every, now, unit = summary["periods"], summary["now"], summary["unit"]
    if now is None:
        return None
    closed = {n: period for n, period in enumerate(every) if not period["is_open"]}
    x, promised = list(closed), [period["due_uplift"] for period in closed.values()]
    earned = [period["uplift"] or 0 for period in closed.values()]
    band = [
        (n, low, high)
        for n, period in closed.items()
        if (low := period["uplift_low"]) is not None
        and (high := period["uplift_high"]) is not None
        and low < high
    ]
    points = [Point(x[-1], earned[-1], "Earned"), Point(x[-1], promised[-1], "Promised", INK, "diamond")]
    alarms, balance = [n for n in x if every[n]["alarm"]], Balance.from_figures(now, summary["promise"])
    lines = [
        Line([0, len(every) - 1], [0, 0], PLAIN, DOTTED),
        Line(x, promised, INK, DASHED),
        Line(x, earned),
    ]
    axes, names = (summary["by"], f"Extra gain, {unit}".strip(", ")), [str(p["period"]) for p in every]
    return Exhibit(
        f"In {_word_present(summary, now)} it is {balance.word_gap(unit)}",
        "The shading is the likely range of what was earned. Below the dotted line, the old way earns more."
        + f" Left out: {count(len(every) - len(x), 'period')} with outcomes still to come."
        * (len(x) < len(every))
        + " Each triangle is an alarm." * bool(alarms),
        drawing.draw_lines(axes, lines, points, band, alarms, names),
    )


def draw_shortfall(summary: schema.MonitorSummary) -> Exhibit | None:
    if (now := summary["now"]) is None or not now["is_measured"]:
        return None
    balance = Balance.from_figures(now, summary["promise"])
    if not balance.gap or balance.is_in_line:
        return None
    causes = {
        "How well the model decides": now["model_effect"],
        "What the action does": now.get("action_effect", 0.0),
        "Trying other actions": now.get("exploration_effect", 0.0),
    }
    causes["The amounts at stake"] = (now["uplift"] or 0) - now["due_uplift"] - sum(causes.values())
    parts = dict(zip(causes, round_to_total([*causes.values()], balance.gap, balance.within), strict=True))
    rows = [
        Row(label, format_signed(part, balance.within), [(0, part, GOOD if part > 0 else BAD)])
        for label, part in parts.items()
        if part
    ]
    rows.append(
        Row("Together", format_signed(balance.gap, balance.within), [(0, balance.gap, INK)], is_main=True)
    )
    return Exhibit(
        f"The main cause is {max(parts, key=lambda label: parts[label] * balance.gap).lower()}",
        f"What was earned less what was promised, in {_word_present(summary, now)}. The model's part includes luck.",
        drawing.draw_bars(rows, f"Difference, {summary['unit']}".strip(", ")),
    )


def _word_present(summary: schema.MonitorSummary, now: schema.Present) -> str:
    return word_periods(now["since"], now["until"], humanise(summary["by"]))
