"""The exhibits that set cost against benefit."""

import numpy as np

from netgain.economics.break_even import DAYS_A_YEAR, Cadence, cumulative_cost
from netgain.economics.frontier import Option
from netgain.formatting import figure, money, span
from netgain.report.memo import drawing
from netgain.report.memo.drawing import BAD, DASHED, DOTTED, GOOD, INK, PLAIN, SOLID, Exhibit, Line, Point
from netgain.summary import schema
from netgain.summary.lookup import has_material_costs, has_negligible_cost
from netgain.summary.phrases import Scale, capitalise, format_cost, format_years, humanise, quote
from netgain.summary.wording import list_crossings, word_break_even

MOST_LABELS = 10
MOST_EVENTS = 60
LOOKS = ((GOOD, SOLID), (BAD, DASHED), (INK, DOTTED))


def draw_frontier(summary: schema.ComparisonSummary | schema.CostsSummary) -> Exhibit | None:
    options = sorted(summary["options"], key=lambda option: (option["dominated"], option["cost"]))
    if len(options) < 2:
        return None
    if summary["kind"] == "payoff" and not has_material_costs(summary):
        return None
    sound = [option for option in options if not option["dominated"]]
    points = []
    for rank, option in enumerate(options):
        label = option["name"] if rank < MOST_LABELS else ""
        look = (PLAIN, "cross") if option["dominated"] else (GOOD, "circle")
        points.append(Point(option["cost"], option["effect"], label, *look))
    unit = summary["unit"] if summary["kind"] == "costs" else summary["cost_unit"]
    gaining = [option["name"] for option in sound if option["effect"] > 0 or summary["kind"] != "payoff"]
    if not gaining:
        finding = "No option beats doing without, whatever it costs"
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
        result = capitalise(humanise(summary["measure"])) + " (lower is better)" * summary["lower_is_better"]
    spent = f"{'Computer time' if unit == 'seconds' else 'Cost'}{over}, {unit or ''}"
    frontier = [Line([option["cost"] for option in sound], [option["effect"] for option in sound])] * bool(
        sound
    )
    return Exhibit(
        finding,
        "Dots are the best buys. A cross is beaten by another option, by a mix of two, or by doing without.",
        drawing.draw_lines((spent.strip(", "), result.strip(", ")), frontier, points),
    )


def draw_payback(summary: schema.ComparisonSummary) -> Exhibit | None:
    if (lifetime := summary["lifetime"]) is None:
        return None
    if "leader" in lifetime and has_negligible_cost(summary, lifetime["leader"]):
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
        else:
            finding = f"It pays for itself in {span(days)}"
            points.insert(0, Point(run, float(np.interp(run, runs, spent)), f"Break-even: run {run:,}", INK))
    elif spent[-1] >= 1:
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


def draw_bill(summary: schema.PayoffSummary) -> Exhibit | None:
    billed = [candidate for candidate in summary["candidates"] if "bill" in candidate]
    if len(billed) < 2:
        return None
    scale, chosen = Scale.from_summary(summary), summary["verdict"]["leader"]
    points = [
        Point(c["bill"] * scale.factor, c["uplift"] * scale.factor, c["name"] * (rank < MOST_LABELS), *look)
        for rank, c in enumerate(billed)
        for look in [(GOOD, "circle") if c["name"] == chosen else (PLAIN, "square")]
    ]
    bill, most = billed[0]["bill"] * scale.factor, max(point.x for point in points)
    return Exhibit(
        f"{quote(billed[0]['name'])} earns most, with a bill of {money(bill, scale.unit, bill)}"
        + f" where the dearest pays {money(most, '', most)}" * (most > bill),
        "What each way of buying pays for its sources, and what it gains after paying. Higher is better.",
        drawing.draw_lines((f"Bill, {scale.label}", f"Extra gain, {scale.label}"), [], points),
    )


def draw_break_even(summary: schema.CostsSummary) -> Exhibit | None:
    """The verdict's choice and those that catch it soonest, by the measure that chose it."""
    options = {option["name"]: option for option in summary["options"]}
    best, measure = options[summary["verdict"]["choice"]], humanise(summary["measure"])
    crossings = list_crossings(best, summary["break_even"])[: len(LOOKS) - 1]
    if not crossings or not any(option["per_run"] for option in options.values()):
        return None
    cadence = Cadence(summary["cadence"]["runs_per_year"], discount_rate=summary["cadence"]["discount_rate"])
    run, is_rated = crossings[0][1]["run"], best["ratio"] is not None
    runs = np.linspace(0, max(summary["runs"], 2.0 * run if run else 10), 60).tolist()
    lines, points = [], []
    for each, look in zip([best, *(options[name] for name, _ in crossings)], LOOKS, strict=False):
        costs = cumulative_cost(Option("", 0, each["upfront"], each["per_run"]), runs, cadence)
        lines.append(Line(runs, (costs / (each["effect"] if is_rated else 1)).tolist(), *look))
        points.append(Point(runs[-1], lines[-1].y[-1], each["name"], shape=None))
    if run:
        points.insert(0, Point(run, float(np.interp(run, runs, lines[0].y)), f"Break-even: run {run:,}", INK))
    axis = f"Cost so far{f' for each unit of {measure}' * is_rated}, {summary['unit']}".strip(", ")
    return Exhibit(
        word_break_even(best, summary["break_even"], measure, quote).rstrip("."),
        "Running totals, with the set-up included. Lower is better.",
        drawing.draw_lines(("Runs", axis), lines, points),
    )
