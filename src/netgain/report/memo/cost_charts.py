"""The exhibits that set cost against benefit."""

import numpy as np

from netgain.economics.break_even import DAYS_A_YEAR, Cadence, cumulative_cost
from netgain.economics.frontier import Option
from netgain.formatting import count, figure, money, span
from netgain.report.memo import drawing
from netgain.report.memo.drawing import BAD, DASHED, DOTTED, GOOD, INK, PLAIN, SOLID, Exhibit, Line, Point
from netgain.summary import schema
from netgain.summary.phrases import capitalise, format_cost, format_years, half_width, humanise, quote

MOST_LABELS = 10
MOST_EVENTS = 60
LOOKS = ((GOOD, SOLID), (BAD, DASHED), (INK, DOTTED))


def draw_frontier(summary: schema.ComparisonSummary | schema.CostsSummary) -> Exhibit | None:
    options = sorted(summary["options"], key=lambda option: (option["dominated"], option["cost"]))
    if len(options) < 2:
        return None
    sound = [option for option in options if not option["dominated"]]
    points = []
    for rank, option in enumerate(options):
        label = option["name"] if rank < MOST_LABELS else ""
        look = (PLAIN, "cross") if option["dominated"] else (GOOD, "circle")
        points.append(Point(option["cost"], option["effect"], label, *look))
    unit = None if summary["kind"] == "costs" else summary["cost_unit"]
    gaining = [option["name"] for option in sound if option["effect"] > 0 or summary["kind"] != "payoff"]
    if not gaining:
        finding = "No option gains anything, whatever it costs"
    elif len(sound) == 1:
        finding = f"{quote(*gaining)} does best and costs least"
    elif len(gaining) == len(options):
        finding = "Each step up in cost buys a better result"
    else:
        finding = f"{quote(*gaining)} give{'s' * (len(gaining) == 1)} the most for the cost"
    over = " over its life" if summary["kind"] != "costs" and summary["lifetime"] else ""
    if summary["kind"] == "payoff":
        result = f"Extra gain{over}, {summary['unit']}"
        points.append(Point(0, 0, "No change", INK, "square"))
    elif summary["kind"] == "effect":
        effect = summary["effect"]
        result = capitalise(humanise(effect["name"])) + " (lower is better)" * effect["lower_is_better"]
    else:
        result = "Result" + " (lower is better)" * summary["lower_is_better"]
    spent = f"{'Computer time' if unit == 'seconds' else 'Cost'}{over}, {unit or ''}"
    frontier = Line([option["cost"] for option in sound], [option["effect"] for option in sound])
    return Exhibit(
        finding,
        "Dots, joined by the frontier, are the best buys. A cross is beaten by another option, or by a mix of two.",
        drawing.draw_lines((spent.strip(", "), result.strip(", ")), [frontier], points),
    )


def draw_payback(summary: schema.ComparisonSummary) -> Exhibit | None:
    if (lifetime := summary["lifetime"]) is None:
        return None
    curve, unit, years = lifetime["curve"], summary["unit"], format_years(lifetime["years"])
    runs, spent = [point["run"] for point in curve], [point["cost"] for point in curve]
    lines, points = [Line(runs, spent, BAD, DASHED)], [Point(runs[-1], spent[-1], "Cost", shape=None)]
    if leader := lifetime.get("leader"):
        lines.append(Line(runs, [point["value"] for point in curve]))
        points.append(Point(runs[-1], curve[-1]["value"], "Extra gain", shape=None))
        run, days = leader["payback_run"], leader["payback_days"]
        if run is None or days is None:
            finding = f"It does not pay for itself in {years}"
        elif spent[-1]:
            finding = f"It pays for itself in {span(days)}"
            points.insert(0, Point(run, float(np.interp(run, runs, spent)), f"Break-even: run {run:,}", INK))
        else:
            worth = money(leader["npv"], unit, half_width(leader["npv_low"], leader["npv_high"]))
            finding = f"Over {years} it adds up to about {worth}, before costs"
    elif spent[-1]:
        finding = f"Running {quote(summary['verdict']['leader'])} costs {format_cost(spent[-1])} {unit} over {years}"
    else:
        return None
    band = [(point["run"], point["low"], point["high"]) for point in curve if "low" in point]
    rebuilds = lifetime["retrainings"] if lifetime["retrainings"] <= MOST_EVENTS else 0
    apart = lifetime.get("retrain_every_days", 0) / DAYS_A_YEAR * lifetime["runs_per_year"]
    events = [apart * (n + 1) for n in range(rebuilds)]
    caption = "Running totals, in today's money." + " The shading is the likely range." * bool(band)
    caption += " Each triangle is a retraining." * bool(events)
    axes = f"Runs, at {figure(lifetime['runs_per_year'])} a year", unit
    return Exhibit(finding, caption, drawing.draw_lines(axes, lines, points, band, events))


def draw_break_even(summary: schema.CostsSummary) -> Exhibit | None:
    """Against the option that is cheapest to start with, as in the appendix."""
    listed = (Option(o["name"], o["effect"], o["upfront"], o["per_run"]) for o in summary["options"])
    options = {option.name: option for option in listed}
    if len(options) < 2 or not any(option.per_run for option in options.values()):
        return None
    first = min(options.values(), key=lambda o: o.upfront)
    cadence = Cadence(summary["cadence"]["runs_per_year"], discount_rate=summary["cadence"]["discount_rate"])
    pairs = [pair for pair in summary["break_even"] if pair["incumbent"] == first.name]
    pairs = sorted(pairs, key=lambda pair: (not pair["run"], pair["run"] or 0))[: len(LOOKS) - 1]
    crossings = [pair["run"] for pair in pairs if pair["run"]]
    runs = np.linspace(0, max(summary["runs"], 2.0 * crossings[0] if crossings else 10), 60).tolist()
    shown = [first, *(options[pair["challenger"]] for pair in pairs)]
    totals = (cumulative_cost(option, runs, cadence).tolist() for option in shown)
    lines = [Line(runs, total, *look) for total, look in zip(totals, LOOKS, strict=False)]
    points = [Point(runs[-1], line.y[-1], o.name, shape=None) for o, line in zip(shown, lines, strict=True)]
    finding = f"No option overtakes {quote(first.name)} on cost as the runs go by"
    if crossings:
        run, challenger = crossings[0], quote(shown[1].name)
        finding = f"{challenger} costs less in all than {quote(first.name)} after {count(run, 'run')}"
        points.insert(0, Point(run, float(cumulative_cost(first, run, cadence)), "Break-even", INK))
    return Exhibit(
        finding,
        "Running totals of cost, for the option that is cheapest to start with and those that catch it soonest.",
        drawing.draw_lines(("Runs", "Cost so far"), lines, points),
    )
