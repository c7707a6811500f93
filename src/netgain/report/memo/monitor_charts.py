"""The exhibits that set what a policy earned against what it promised."""

from netgain.formatting import count, money
from netgain.report.memo import drawing
from netgain.report.memo.drawing import BAD, DASHED, DOTTED, GOOD, INK, PLAIN, Exhibit, Line, Point, Row
from netgain.summary import schema
from netgain.summary.phrases import format_signed, half_width


def draw_promise(summary: schema.MonitorSummary) -> Exhibit | None:
    every, unit = summary["periods"], summary["unit"]
    known = {n: period for n, period in enumerate(every) if period["uplift"] is not None}
    if not known:
        return None
    x, promised = list(known), [p["promised_uplift"] + p["volume_effect"] for p in known.values()]
    earned = [p["uplift"] + p["pending_uplift"] for p in every if p["uplift"] is not None]
    band = [
        (n, p["uplift_low"] + p["pending_uplift"], p["uplift_high"] + p["pending_uplift"])
        for n, p in known.items()
        if p["uplift_low"] is not None and p["uplift_high"] is not None and p["uplift_low"] < p["uplift_high"]
    ]
    points = [Point(x[-1], earned[-1], "Earned"), Point(x[-1], promised[-1], "Promised", INK, "diamond")]
    alarms = [n for n, period in known.items() if period["alarm"]]
    within = half_width(summary["total"]["uplift_low"], summary["total"]["uplift_high"])
    gap = sum(earned) - sum(promised)
    axes, names = (summary["by"], f"Extra gain, {unit}".strip(", ")), [str(p["period"]) for p in every]
    zero = Line([0, len(every) - 1], [0, 0], PLAIN, DOTTED)
    lines = [zero, Line(x, promised, INK, DASHED), Line(x, earned)]
    return Exhibit(
        f"It is {money(abs(gap), unit, within)} {'behind' if gap < 0 else 'ahead of'} its promise, "
        f"over {count(len(known), 'period')}",
        "The promise is for the decisions that were made. The shading is the likely range of what was earned."
        + " Open decisions count as forecast." * any(period["pending_rows"] for period in known.values())
        + " Each triangle is an alarm." * bool(alarms),
        drawing.draw_lines(axes, lines, points, band, alarms, names),
    )


def draw_shortfall(summary: schema.MonitorSummary) -> Exhibit | None:
    totals = {
        "The amounts at stake": sum(period["amount_effect"] for period in summary["periods"]),
        "How well it decides": sum(period["model_effect"] for period in summary["periods"]),
        "The number of decisions": sum(period["volume_effect"] for period in summary["periods"]),
    }
    if actions := summary["total"].get("action_effect"):
        totals = {"What the action does": actions} | totals
    if exploring := summary["total"].get("exploration_effect"):
        totals = {"Trying other actions": exploring} | totals
    largest = max(totals, key=lambda label: abs(totals[label]))
    if not totals[largest]:
        return None
    within = abs(totals[largest]) / 2
    rows = [
        Row(label, format_signed(v, within), [(0, v, GOOD if v > 0 else BAD)]) for label, v in totals.items()
    ]
    gap = sum([*totals.values()][:-1])
    together = Row(
        "Together, on the decisions made", format_signed(gap, within), [(0, gap, INK)], is_main=True
    )
    rows.insert(-1, together)
    return Exhibit(
        f"The main departure from the plan is {largest.lower()}",
        "What was earned less what was promised, over all periods. How well it decides includes luck. "
        f"The number of decisions is set against {summary['method']['volume']}.",
        drawing.draw_bars(rows, f"Difference, {summary['unit']}".strip(", ")),
    )
