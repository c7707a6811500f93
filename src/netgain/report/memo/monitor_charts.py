"""The exhibits that set what a policy earned against what it promised."""

from netgain.formatting import count, money
from netgain.monitoring.summary import is_only_gain_known
from netgain.report.memo.drawing import (
    BAD,
    DASHED,
    DOTTED,
    GOOD,
    INK,
    PLAIN,
    Exhibit,
    Line,
    Point,
    Row,
    bars,
    plane,
)
from netgain.report.memo.phrases import margin, signed
from netgain.report.sections import Record


def promise(summary: Record) -> Exhibit | None:
    every, unit = summary["periods"], summary["unit"]
    known = {n: period for n, period in enumerate(every) if period["uplift"] is not None}
    if not known:
        return None
    x, promised = list(known), [p["promised_uplift"] + p["volume_effect"] for p in known.values()]
    earned = [period["uplift"] + period["pending_uplift"] for period in known.values()]
    band = [
        (n, p["uplift_low"] + p["pending_uplift"], p["uplift_high"] + p["pending_uplift"])
        for n, p in known.items()
        if margin(p["uplift_low"], p["uplift_high"])
    ]
    points = [Point(x[-1], earned[-1], "Earned"), Point(x[-1], promised[-1], "Promised", INK, "diamond")]
    alarms = [n for n, period in known.items() if period["alarm"]]
    within = margin(summary["total"]["uplift_low"], summary["total"]["uplift_high"])
    gap = sum(earned) - sum(promised)
    return Exhibit(
        f"It is {money(abs(gap), unit, within)} {'behind' if gap < 0 else 'ahead of'} its promise, "
        f"over {count(len(known), 'period')}",
        "The promise is for the decisions that were made. The shading is the likely range of what was earned."
        + " Open decisions count as forecast." * any(period["pending_rows"] for period in known.values())
        + " Each triangle is an alarm." * bool(alarms),
        plane(
            (summary["by"], f"Extra gain, {unit}".strip(", ")),
            [
                Line([0, len(every) - 1], [0, 0], PLAIN, DOTTED),
                Line(x, promised, INK, DASHED),
                Line(x, earned),
            ],
            points,
            band,
            alarms,
            [str(period["period"]) for period in every],
        ),
    )


def forecast(summary: Record) -> Exhibit | None:
    """In place of the other two, where the uplift can't be seen."""
    if not is_only_gain_known(summary["total"]):
        return None
    known = {n: period for n, period in enumerate(summary["periods"]) if period["gain"] is not None}
    x, earned = list(known), [period["gain"] for period in known.values()]
    expected = [period["expected_gain"] - period["pending_gain"] for period in known.values()]
    gap = sum(earned) - sum(expected)
    return Exhibit(
        f"It has gained {money(abs(gap), summary['unit'], gap)} {'less' if gap < 0 else 'more'} than it expected",
        "On the decisions whose outcomes are known. Part of any gap is luck.",
        plane(
            (summary["by"], f"Gain, {summary['unit']}".strip(", ")),
            [Line(x, expected, INK, DASHED), Line(x, earned)],
            [Point(x[-1], earned[-1], "Earned"), Point(x[-1], expected[-1], "Expected", INK, "diamond")],
            names=[str(period["period"]) for period in summary["periods"]],
        ),
    )


def shortfall(summary: Record) -> Exhibit | None:
    causes = {
        "amount": "The amounts at stake",
        "model": "How well it decides",
        "volume": "The number of decisions",
    }
    totals = {
        label: sum(p[f"{key}_effect"] or 0 for p in summary["periods"]) for key, label in causes.items()
    }
    largest = max(totals, key=lambda label: abs(totals[label]))
    if not totals[largest] or is_only_gain_known(summary["total"]):
        return None
    within = abs(totals[largest]) / 2
    rows = [Row(label, signed(v, within), [(0, v, GOOD if v > 0 else BAD)]) for label, v in totals.items()]
    gap = totals[causes["amount"]] + totals[causes["model"]]
    rows.insert(2, Row("Together, on the decisions made", signed(gap, within), [(0, gap, INK)], is_main=True))
    return Exhibit(
        f"The main departure from the plan is {largest.lower()}",
        "What was earned less what was promised, over all periods. How well it decides includes luck. "
        f"The number of decisions is set against {summary['method']['volume']}.",
        bars(rows, f"Difference, {summary['unit']}".strip(", ")),
    )
