"""The exhibits that set what a policy earned against what it promised."""

from netgain.appraise.words import money, number
from netgain.report.drawing import (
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
from netgain.report.outline import Record
from netgain.report.phrases import margin, signed


def promise(summary: Record) -> Exhibit | None:
    every = summary["periods"]
    known = [
        (n, p) for n, p in enumerate(every) if p["uplift"] is not None and p["promised_uplift"] is not None
    ]
    if not known:
        return None
    x, earned, promised = zip(*((n, p["uplift"], p["promised_uplift"]) for n, p in known), strict=True)
    band = [
        (n, p["uplift_low"], p["uplift_high"]) for n, p in known if margin(p["uplift_low"], p["uplift_high"])
    ]
    points = [Point(x[-1], earned[-1], "Earned"), Point(x[-1], promised[-1], "Promised", INK, "diamond")]
    within = sum((high - low) ** 2 for _, low, high in band) ** 0.5 / 2
    unit = summary["unit"]
    return Exhibit(
        f"It earned {money(sum(earned), unit, within)} extra, against {number(sum(promised), within)} promised",
        "Period by period, where outcomes are known. The shading is the likely range of what it earned.",
        plane(
            (summary["by"] or "", f"Extra gain, {unit}".strip(", ")),
            [
                Line([0, len(every) - 1], [0, 0], PLAIN, DOTTED),
                Line(x, promised, INK, DASHED),
                Line(x, earned),
            ],
            points,
            band,
            names=[str(period["period"]) for period in every],
        ),
    )


def shortfall(summary: Record) -> Exhibit | None:
    causes = {
        "volume": "The number of decisions",
        "amount": "The amounts at stake",
        "model": "How well it decides",
    }
    totals = {
        label: sum(p[f"{key}_effect"] or 0 for p in summary["periods"]) for key, label in causes.items()
    }
    largest = max(totals, key=lambda label: abs(totals[label]))
    if not totals[largest]:
        return None
    within = abs(totals[largest]) / 2
    rows = [Row(label, signed(v, within), [(0, v, GOOD if v > 0 else BAD)]) for label, v in totals.items()]
    return Exhibit(
        f"{largest} explains most of the gap from the promise",
        "The difference between what was earned and what was promised, by cause, over all periods.",
        bars(rows, f"Difference, {summary['unit']}".strip(", ")),
    )
