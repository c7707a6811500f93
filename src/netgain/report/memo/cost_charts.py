"""The exhibits that set cost against benefit."""

import numpy as np

from netgain.economics.break_even import DAYS_A_YEAR, Cadence, cumulative_cost
from netgain.economics.frontier import Option
from netgain.formatting import count, figure, money, span
from netgain.report.memo.drawing import (
    BAD,
    DASHED,
    DOTTED,
    GOOD,
    INK,
    PLAIN,
    SOLID,
    Exhibit,
    Line,
    Point,
    plane,
)
from netgain.report.memo.phrases import cost, margin, quoted, sentence_case, spoken, years
from netgain.report.sections import Record

MOST_LABELS = 10
MOST_EVENTS = 60
LOOKS = ((GOOD, SOLID), (BAD, DASHED), (INK, DOTTED))


def frontier(summary: Record) -> Exhibit | None:
    options = sorted(summary["options"], key=lambda option: (option["dominated"], option["cost"]))
    if len(options) < 2:
        return None
    sound = [option for option in options if not option["dominated"]]
    points = [
        Point(
            o["cost"],
            o["effect"],
            o["name"] * (n < MOST_LABELS),
            *((PLAIN, "cross") if o["dominated"] else ()),
        )
        for n, o in enumerate(options)
    ]
    unit, life, is_money = summary.get("cost_unit"), summary.get("lifetime"), summary["kind"] == "payoff"
    gaining = [option["name"] for option in sound if option["effect"] > 0 or not is_money]
    if not gaining:
        finding = "No option gains anything, whatever it costs"
    elif len(sound) == 1:
        finding = f"{quoted(gaining)} does best and costs least"
    elif len(gaining) == len(options):
        finding = "Each step up in cost buys a better result"
    else:
        finding = f"{quoted(gaining)} give{'s' * (len(gaining) == 1)} the most for the cost"
    over = " over its life" if life else ""
    if is_money:
        result = f"Extra gain{over}, {summary['unit']}"
        points.append(Point(0, 0, "No change", INK, "square"))
    else:
        effect = summary.get("effect") or {"name": "result", "lower_is_better": summary["lower_is_better"]}
        result = sentence_case(spoken(effect["name"])) + " (lower is better)" * effect["lower_is_better"]
    spent = f"{'Computer time' if unit == 'seconds' else 'Cost'}{over}, {unit or ''}"
    return Exhibit(
        finding,
        "Dots, joined by the frontier, are the best buys. A cross is beaten by another option, or by a mix of two.",
        plane(
            (spent.strip(", "), result.strip(", ")),
            [Line([option["cost"] for option in sound], [option["effect"] for option in sound])],
            points,
        ),
    )


def payback(summary: Record) -> Exhibit | None:
    if (life := summary["lifetime"]) is None:
        return None
    curve = {key: [point[key] for point in life["curve"]] for key in life["curve"][0]}
    runs, spent, unit = curve["run"], curve["cost"], summary["unit"]
    lines, points = [Line(runs, spent, BAD, DASHED)], [Point(runs[-1], spent[-1], "Cost", shape=None)]
    if leader := life.get("leader"):
        lines.append(Line(runs, curve["value"]))
        points.append(Point(runs[-1], curve["value"][-1], "Extra gain", shape=None))
        if (run := leader["payback_run"]) is None:
            finding = f"It does not pay for itself in {years(life)}"
        elif spent[-1]:
            finding = f"It pays for itself in {span(leader['payback_days'])}"
            points.insert(0, Point(run, float(np.interp(run, runs, spent)), f"Break-even: run {run:,}", INK))
        else:
            worth = money(leader["npv"], unit, margin(leader["npv_low"], leader["npv_high"]))
            finding = f"Over {years(life)} it adds up to about {worth}, before costs"
    elif spent[-1]:
        finding = f"Running {quoted([summary['verdict']['leader']])} costs {cost(spent[-1])} {unit} over {years(life)}"
    else:
        return None
    band = list(zip(runs, curve["low"], curve["high"], strict=True)) if "low" in curve else []
    rebuilds = life["retrainings"] if life["retrainings"] <= MOST_EVENTS else 0
    apart = life.get("retrain_every_days", 0) / DAYS_A_YEAR * life["runs_per_year"]
    return Exhibit(
        finding,
        "Running totals, in today's money."
        + " The shading is the likely range." * bool(band)
        + " Each triangle is a retraining." * bool(rebuilds),
        plane(
            (f"Runs, at {figure(life['runs_per_year'])} a year", unit),
            lines,
            points,
            band,
            [apart * (n + 1) for n in range(rebuilds)],
        ),
    )


def break_even(summary: Record) -> Exhibit | None:
    """Against the option that is cheapest to start with, as in the appendix."""
    options = {
        o["name"]: Option(o["name"], o["effect"], o["upfront"], o["per_run"]) for o in summary["options"]
    }
    if len(options) < 2 or not any(option.per_run for option in options.values()):
        return None
    first, cadence = (
        min(options.values(), key=lambda o: o.upfront),
        Cadence(**summary["cadence"] | {"start": None}),
    )
    pairs = [pair for pair in summary["break_even"] if pair["incumbent"] == first.name]
    pairs = sorted(pairs, key=lambda pair: (not pair["run"], pair["run"] or 0))[: len(LOOKS) - 1]
    crossings = [pair["run"] for pair in pairs if pair["run"]]
    runs = np.linspace(0, max(summary["runs"], 2.0 * crossings[0] if crossings else 10), 60).tolist()
    shown = [first, *(options[pair["challenger"]] for pair in pairs)]
    lines = [
        Line(runs, cumulative_cost(o, runs, cadence).tolist(), *look)
        for o, look in zip(shown, LOOKS, strict=False)
    ]
    points = [Point(runs[-1], line.y[-1], o.name, shape=None) for o, line in zip(shown, lines, strict=True)]
    finding = f"No option overtakes {quoted([first.name])} on cost as the runs go by"
    if crossings:
        run = crossings[0]
        finding = f"{quoted([shown[1].name])} costs less in all than {quoted([first.name])} after {count(run, 'run')}"
        points.insert(0, Point(run, float(cumulative_cost(first, run, cadence)), "Break-even", INK))
    return Exhibit(
        finding,
        "Running totals of cost, for the option that is cheapest to start with and those that catch it soonest.",
        plane(("Runs", "Cost so far"), lines, points),
    )
