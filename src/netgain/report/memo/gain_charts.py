"""The exhibits on the leading candidate: where its gain comes from, and what moves it. Each title is a finding."""

from netgain.formatting import count, figure, percent
from netgain.report.memo.drawing import (
    BAD,
    DASHED,
    DOTTED,
    GOOD,
    INK,
    MOST_ROWS,
    PLAIN,
    SOLID,
    Exhibit,
    Line,
    Point,
    Row,
    bars,
    plane,
)
from netgain.report.memo.phrases import Scale, part, quoted, sentence_case, spoken, stretch
from netgain.report.sections import Record
from netgain.report.sensitivity_table import flips


def bridge(summary: Record) -> Exhibit | None:
    steps, scale, verdict = summary["bridge"], Scale.from_summary(summary), summary["verdict"]
    if not steps:
        return None
    moves = [(_step(summary, step, scale), step["uplift"]) for step in steps]
    won, lost = (sum(abs(move) for _, move in moves if move * sign > 0) for sign in (1, -1))
    moves.append(("Allowance for the luck of being picked", verdict["uplift"] - (won - lost)))
    if life := summary["lifetime"]:
        moves.append(("Running cost", -life["leader"]["cost"]["a_year"] / scale.factor))
    floor, reached = summary["baseline"]["gain"], 0.0
    rows = [Row(f"Gain with {summary['today']}", scale.number(floor), [], is_main=True)]
    for position, (label, move) in enumerate(moves):
        if position < len(steps) or scale.number(move).strip("0."):
            span = (reached * scale.factor, (reached + move) * scale.factor, GOOD if move > 0 else BAD)
            rows.append(Row(label, part(move * scale.factor, scale.within), [span]))
        reached += move
    total = f"{scale.number(floor + reached)} ({scale.signed(reached)})"
    rows.append(Row("Gain after the change", total, [(0, reached * scale.factor, INK)], is_main=True))
    brought, returned = (part(value * scale.factor, scale.within).lstrip("+") for value in (won, lost))
    return Exhibit(
        f"Better decisions bring in {brought} {scale.unit}".strip()
        + f", and worse ones give back {returned}",
        f"The decisions that {quoted([verdict['leader']])} makes differently, by what it does and how each "
        "turned out. Amounts are rounded, so they may not add up exactly.",
        bars(rows, f"Change in gain, {scale.measure}"),
    )


def _step(summary: Record, step: Record, scale: Scale) -> str:
    action, outcome = step["action"], step["outcome"]
    if "quantity" in summary["case"]:
        what = f"{action}, and {outcome} for it"
    else:
        what = "all other changes" if action == outcome == "other" else f"{action}, when {outcome}"
    # Rows are counted without their weights, so their number can't be restated for a year.
    return sentence_case(what) + (f" ({count(step['rows'], 'time')})" if scale.factor == 1 else "")


def cutoff(summary: Record) -> Exhibit | None:
    if (curve := summary["cutoff_curve"]) is None:
        return None
    scale, floor = Scale.from_summary(summary), summary["baseline"]["gain"]
    earned = next(c["uplift"] for c in summary["candidates"] if c["name"] == summary["verdict"]["leader"])
    kinds = (("hindsight", "diamond", INK), ("chosen", "circle", GOOD), ("default", "square", PLAIN))
    points = [
        Point(
            at["cutoff"],
            (at["gain"] - floor) * scale.factor,
            f"{name.title()}: {figure(at['cutoff'])}",
            *look,
        )
        for name, *look in ((name, colour, shape) for name, shape, colour in kinds)
        if (at := curve[name]) and at["cutoff"] is not None
    ]
    # Acting on every row can lose so much that the rest of the curve would look flat.
    best = curve["hindsight"]["gain"] - floor
    marked = [0, earned * scale.factor, best * scale.factor, *(point.y for point in points)]
    lowest = min(marked) - (max(marked) - min(marked) or float("inf")) / 2
    heights = ((at["cutoff"], (at["gain"] - floor) * scale.factor) for at in curve["points"])
    x, y = zip(*((at, height) for at, height in heights if height >= lowest), strict=True)
    ends = [curve["points"][0]["cutoff"], curve["points"][-1]["cutoff"]]
    lines = [Line(ends, [0, 0], PLAIN, DOTTED), Line(x, y)]
    if curve["chosen"] is None:
        lines.append(Line(ends, [earned * scale.factor] * 2, INK, DASHED))
        points.append(Point(ends[1], earned * scale.factor, "Chosen: weigh each case's stakes", shape=None))
    finding = f"Even in hindsight, no single cut-off adds more than {scale.money(best)}"
    if curve["default"]:
        usual = curve["default"]["gain"] - floor
        finding = (
            f"The usual cut-off of 0.5 {'loses' if usual < 0 else 'adds'} {scale.money(abs(usual))}; "
            f"the best in hindsight adds {scale.number(best)}"
        )
    return Exhibit(
        finding,
        f"The result of choosing {quoted([curve['action']])} whenever the score reaches a cut-off. "
        "Hindsight was tuned on these very decisions, so it can't be promised.",
        plane(("Cut-off", f"Extra gain, {scale.measure}"), lines, points),
    )


def capacity(summary: Record) -> Exhibit | None:
    scale, floor = Scale.from_summary(summary), summary["baseline"]["gain"]
    curves = {
        limit["limit"]: {at["multiple"]: at["gain"] - floor for at in limit["curve"]}
        for limit in summary["capacity"]
    }
    doubled = {name: gains[2] - gains[1] for name, gains in curves.items() if {1, 2} <= gains.keys()}
    if not doubled:
        return None
    names = sorted(doubled, key=lambda name: -doubled[name])[:3]
    first, best = curves[names[0]], max(curves[names[0]], key=curves[names[0]].__getitem__)
    lines, points = [], [Point(1, first[1] * scale.factor, "As stated")]
    for name, look in zip(names, ((GOOD, SOLID), (INK, DASHED), (PLAIN, DOTTED)), strict=False):
        lines.append(Line(list(curves[name]), [gain * scale.factor for gain in curves[name].values()], *look))
        points += [Point(lines[-1].x[-1], lines[-1].y[-1], name, shape=None)] * (len(names) > 1)
    if first[best] > first[1]:
        points.append(Point(best, first[best] * scale.factor, "Best in hindsight", INK, "diamond"))
    more = doubled[names[0]]
    adds = f"add {scale.money(more)}" if more > 0 and scale.number(more).strip("0.") else "add nothing"
    return Exhibit(
        f"Doubling the limit ({names[0]}) would {adds}",
        "The same decisions, made again with more or less room. What the room itself costs is not counted.",
        plane(("Capacity, as a multiple of the stated limit", f"Extra gain, {scale.measure}"), lines, points),
    )


def tornado(summary: Record) -> Exhibit | None:
    study, scale = summary["sensitivity"], Scale.from_summary(summary)
    largest = max((each["swing"] for each in study["figures"]), default=0) if study else 0
    if not largest:
        return None
    middle, rows = study["value"], []
    shown = [each for each in study["figures"][:MOST_ROWS] if each["swing"] > largest / 100]
    for each in shown:
        label = f"{sentence_case(spoken(each['name']))}: {figure(each['low'])} to {figure(each['high'])}"
        ends = sorted((each["at_low"], each["at_high"]), key=lambda end: -abs(end - middle))
        spans = [(middle, end, GOOD if end > middle else BAD) for end in ends]
        text = stretch(each["at_low"], each["at_high"], largest / 2)
        rows.append(Row(label + "*" * (not each["is_ranged"]), text, spans))
    overturn = {spoken(stated["name"]): None for stated, flip in flips(summary) if flip["in_range"]}
    finding = f"The gain depends most on {quoted([spoken(shown[0]['name'])])}"
    if overturn:
        finding = f"Within the stated ranges, {quoted(list(overturn))} can change the answer"
    elif any(each["is_ranged"] for each in study["figures"]):
        finding += ", but the answer holds across the stated ranges"
    axis = f"Net present value, {scale.unit}" if summary["lifetime"] else f"Extra gain, {scale.measure}"
    return Exhibit(
        finding,
        "Each assumption goes from its low to its high value, with the others held still."
        + " * No range was stated, so this is a fifth either way."
        * any(not each["is_ranged"] for each in shown),
        bars(rows, axis.strip(", "), middle),
    )


def stock(summary: Record) -> Exhibit | None:
    if "stock" not in summary["baseline"]:
        return None
    name = summary["verdict"]["leader"]
    shown = [c for rank, c in enumerate(summary["candidates"]) if rank < MOST_ROWS or c["name"] == name]
    stocks = [(sentence_case(summary["today"]), summary["baseline"]["stock"])]
    stocks += [(c["name"], c["stock"]) for c in shown]
    rows = [
        Row(
            label,
            f"{figure(s['lost_sales'])} short, {figure(s['waste'])} in excess",
            [(0, -s["lost_sales"], BAD), (0, s["waste"], PLAIN)],
            is_main=label == name,
        )
        for label, s in stocks
    ]

    def change(key: str) -> str:
        before, after = stocks[0][1][key], dict(stocks)[name][key]
        if before == after:
            return "stays the same"
        if after > 2 * before:
            return f"rises from {figure(before)} to {figure(after)}"
        return f"{'rises' if after > before else 'falls'} by {percent(abs(after / before - 1))}"

    return Exhibit(
        f"Excess {change('waste')}, and shortfall {change('lost_sales')}",
        f"How far each {summary['case']['quantity'].get('name', 'quantity')} was from what happened, added up. "
        "With goods, excess is waste and shortfall is lost sales.",
        bars(rows, "Shortfall (left) and excess (right)"),
    )


def calibration(summary: Record) -> Exhibit | None:
    bands = [band for band in summary["calibration"] if band["rows"] >= 10]
    if not bands:
        return None
    gap = sum(b["rows"] * abs(b["stated"] - b["observed"]) for b in bands) / sum(b["rows"] for b in bands)
    outcomes = list(dict.fromkeys(band["outcome"] for band in bands))
    shapes = ("circle", "square", "diamond", "triangle-up", "cross", "triangle-down")
    last = {band["outcome"]: band for band in bands}
    points = [
        Point(
            b["stated"],
            b["observed"],
            b["outcome"] * (b is last[b["outcome"]]),
            shape=shapes[outcomes.index(b["outcome"])],
        )
        for b in bands
    ]
    top = max(max(point[:2]) for point in points)
    return Exhibit(
        f"Stated chances miss the observed rates by {100 * gap:.2g} percentage points on average",
        "Calibration, in bands of at least 10 rows. On the dashed line, a stated chance comes true as often as stated.",
        plane(("Stated chance", "Observed rate"), [Line([0, top], [0, top], PLAIN, DASHED)], points),
    )
