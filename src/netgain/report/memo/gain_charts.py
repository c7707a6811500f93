"""The exhibits on gains: where they come from, their likely ranges, and what moves them. Each title is a finding."""

from collections.abc import Sequence
from typing import Literal

from netgain.economics.break_even import Cadence
from netgain.formatting import count, figure, money, number, percent
from netgain.report.memo import drawing
from netgain.report.memo.drawing import BAD, DASHED, DOTTED, GOOD, INK, PLAIN, Exhibit, Line, Point, Row
from netgain.report.sections import MOST_SHOWN
from netgain.summary import phrases, schema
from netgain.summary.action import Words
from netgain.summary.lookup import (
    find_ends,
    find_leader,
    find_leading_model,
    has_material_costs,
    label_candidate,
    list_contenders,
)
from netgain.summary.phrases import (
    Scale,
    capitalise,
    format_bar_value,
    format_years,
    half_width,
    humanise,
    quote,
)
from netgain.summary.wording import rank_flips


def draw_bridge(summary: schema.PayoffSummary) -> Exhibit | None:
    steps, scale, verdict = summary["bridge"], Scale.from_summary(summary), summary["verdict"]
    if not steps:
        return None
    moves = [(_label_step(summary, step, scale), step["uplift"]) for step in steps]
    won, lost = (sum(abs(move) for _, move in moves if move * sign > 0) for sign in (1, -1))
    measured = find_leader(summary)["uplift"]
    moves.append(("Sources bought where the decision stays the same", measured - (won - lost)))
    moves.append(("Allowance for the luck of being picked", verdict["uplift"] - measured))
    if lifetime := summary["lifetime"]:
        cost, cadence = (
            lifetime["leader"]["cost"],
            Cadence(lifetime["runs_per_year"], None, lifetime["discount_rate"]),
        )
        in_all = (
            cost["present_value"]
            * lifetime["runs_per_year"]
            / float(cadence.annuity_factor(lifetime["runs"]))
        )
        moves.append(("Running cost", -cost["a_year"] / scale.factor))
        moves.append(
            (
                f"Set-up, spread over {format_years(lifetime['years'])}",
                (cost["a_year"] - in_all) / scale.factor,
            )
        )
    baseline_gain, reached = summary["baseline"]["gain"], 0.0
    rows = [Row(f"Gain with {summary['today']}", scale.number(baseline_gain), [], is_main=True)]
    for position, (label, move) in enumerate(moves):
        if position < len(steps) or scale.number(move).strip("0."):
            span = (reached * scale.factor, (reached + move) * scale.factor, GOOD if move > 0 else BAD)
            rows.append(Row(label, format_bar_value(move * scale.factor, scale.within), [span]))
        reached += move
    total = f"{scale.number(baseline_gain + reached)} ({scale.signed(reached)})"
    rows.append(Row("Gain after the change", total, [(0, reached * scale.factor, INK)], is_main=True))
    brought, given_up = (format_bar_value(v * scale.factor, scale.within).lstrip("+") for v in (won, lost))
    better = f"Better decisions bring in {brought} {scale.unit}".strip()
    return Exhibit(
        f"{better}, and worse ones give back {given_up}"
        + ", but costs take the rest" * (reached < 0 < won - lost),
        f"The decisions that {quote(verdict['leader'])} makes differently, by what it does and how each "
        "turned out. Amounts are rounded, so they may not add up exactly.",
        drawing.draw_bars(rows, f"Change in gain, {scale.label}"),
    )


def _label_step(summary: schema.PayoffSummary, step: schema.BridgeStep, scale: Scale) -> str:
    action, outcome = step["action"], step["outcome"]
    if "quantity" in summary["case"]:
        what = f"{action}, and {outcome} for it"
    elif action in summary["case"].get("outcomes", ()):
        what = f"answer {quote(action)}, " + (
            "rightly" if action == outcome else f"when it is {quote(outcome)}"
        )
    else:
        what = "all other changes" if action == outcome == "other" else f"{action}, when {outcome}"
    # Rows are counted without their weights, so their number can't be restated for a year.
    return capitalise(what) + (f" ({count(step['rows'], 'time')})" if scale.factor == 1 else "")


def draw_cutoff(summary: schema.PayoffSummary) -> Exhibit | None:
    if (curve := summary["cutoff_curve"]) is None:
        return None
    scale, baseline_gain = Scale.from_summary(summary), summary["baseline"]["gain"]
    earned = find_leading_model(summary)["uplift"]
    marks = (
        ("Hindsight", curve["hindsight"], INK, "diamond"),
        ("In the tests" if "saved_rule" in summary else "Chosen", curve["chosen"], GOOD, "circle"),
        ("Default", curve["default"], PLAIN, "square"),
    )
    points = []
    for name, mark, colour, shape in marks:
        if mark and (cutoff := mark["cutoff"]) is not None:
            height = (mark["gain"] - baseline_gain) * scale.factor
            points.append(Point(cutoff, height, f"{name}: {figure(cutoff)}", colour, shape))
    # Acting on every row can lose so much that the rest of the curve would look flat.
    best = curve["hindsight"]["gain"] - baseline_gain
    marked = [0, earned * scale.factor, best * scale.factor, *(point.y for point in points)]
    lowest = min(marked) - (max(marked) - min(marked) or float("inf")) / 2
    heights = ((at["cutoff"], (at["gain"] - baseline_gain) * scale.factor) for at in curve["points"])
    x, y = zip(*((at, height) for at, height in heights if height >= lowest), strict=True)
    ends = [curve["points"][0]["cutoff"], curve["points"][-1]["cutoff"]]
    lines = [Line(ends, [0, 0], PLAIN, DOTTED), Line(x, y)]
    if curve["chosen"] is None:
        lines.append(Line(ends, [earned * scale.factor] * 2, INK, DASHED))
        points.append(Point(ends[1], earned * scale.factor, "Chosen: weigh each case's stakes", shape=None))
    finding = f"Even in hindsight, no single cut-off adds more than {scale.money(best)}"
    if curve["default"]:
        usual = curve["default"]["gain"] - baseline_gain
        finding = f"The usual cut-off of 0.5 {'loses' if usual < 0 else 'adds'} {scale.money(abs(usual))}; "
        finding += f"the best in hindsight adds {scale.number(best)}"
    passes = "is at or below" if curve["hindsight"].get("reversed") else "reaches"
    return Exhibit(
        finding,
        f"The result of choosing {quote(curve['action'])} whenever the score {passes} a cut-off. "
        "Hindsight was tuned on these very decisions, so it can't be promised.",
        drawing.draw_lines(("Cut-off", f"Extra gain, {scale.label}"), lines, points),
    )


def draw_capacity(summary: schema.PayoffSummary) -> Exhibit | None:
    scale, baseline_gain = Scale.from_summary(summary), summary["baseline"]["gain"]
    curves = {
        limit["limit"]: {at["multiple"]: at["gain"] - baseline_gain for at in limit["curve"]}
        for limit in summary["capacity"]
    }
    doubled = {name: gains[2] - gains[1] for name, gains in curves.items() if {1, 2} <= gains.keys()}
    if not doubled:
        return None
    names = sorted(doubled, key=lambda name: -doubled[name])[:3]
    first, best = curves[names[0]], max(curves[names[0]], key=curves[names[0]].__getitem__)
    lines, points = [], [Point(1, first[1] * scale.factor, "As stated")]
    for name, look in zip(names, ((GOOD, drawing.SOLID), (INK, DASHED), (PLAIN, DOTTED)), strict=False):
        lines.append(Line(list(curves[name]), [gain * scale.factor for gain in curves[name].values()], *look))
        points += [Point(lines[-1].x[-1], lines[-1].y[-1], name, shape=None)] * (len(names) > 1)
    if first[best] > first[1]:
        points.append(Point(best, first[best] * scale.factor, "Best in hindsight", INK, "diamond"))
    more = doubled[names[0]]
    adds = "add nothing"
    if more > 1e-9 * abs(first[1]):  # both gains come from the same rows, so it is surer than either
        adds = f"add about {money(more * scale.factor, scale.unit, more * scale.factor)} {scale.when}"
    caption = (
        "The same decisions, made again with more or less room. What the room itself costs is not counted."
    )
    axes = "Capacity, as a multiple of the stated limit", f"Extra gain, {scale.label}"
    finding = f"Doubling the limit ({names[0]}) would {adds}"
    return Exhibit(finding, caption, drawing.draw_lines(axes, lines, points))


def draw_tornado(summary: schema.PayoffSummary) -> Exhibit | None:
    study, scale = summary["sensitivity"], Scale.from_summary(summary)
    largest = max((each["swing"] for each in study["figures"]), default=0) if study else 0
    if study is None or not largest:
        return None
    leader = summary["lifetime"]["leader"] if summary["lifetime"] else None
    middle, rows = leader["npv"] if leader else summary["verdict"]["uplift"], []
    # That twice the volume brings twice the gain is no news, unless it could change the answer.
    volumes = phrases.WORKLOAD.keys() | {"discount_rate"} if leader else set()
    shown = [f for f in study["figures"] if f["is_ranged"] or f["flips"] or f["name"] not in volumes]
    if not (shown := [each for each in shown if each["swing"] > largest / 100][: drawing.MOST_ROWS]):
        return None
    for each in shown:
        label = f"{capitalise(humanise(each['name']))}: {figure(each['low'])} to {figure(each['high'])}"
        low, high = find_ends(each)
        ends = sorted((low["value"], high["value"]), key=lambda end: -abs(end - middle))
        spans = [(middle, end, GOOD if end > middle else BAD) for end in ends]
        rows.append(Row(label + "*" * (not each["is_ranged"]), phrases.format_ends(low, high), spans))
    overturn = {humanise(stated["name"]): None for stated, flip in rank_flips(study) if flip["in_range"]}
    finding = f"The gain depends most on {quote(humanise(shown[0]['name']))}"
    if overturn:
        finding = f"Within the stated ranges, {quote(*overturn)} can change the answer"
    elif any(each["is_ranged"] for each in study["figures"]):
        finding += ", but the answer holds across the stated ranges"
    axis = f"Extra gain, {scale.label}"
    if lifetime := summary["lifetime"]:
        axis = f"Worth over {format_years(lifetime['years'])} after costs, {scale.unit}"
    caption = "Each assumption goes from its low to its high value, with the others held still."
    if "baseline" not in summary["case"]:
        caption += " What is best without a model changes too, so the gain can fall both ways."
    if not all(each["is_ranged"] for each in shown):
        caption += " * No range was stated, so this is a fifth either way."
    return Exhibit(finding, caption, drawing.draw_bars(rows, axis.strip(", "), middle))


def draw_stock(summary: schema.PayoffSummary) -> Exhibit | None:
    if "stock" not in summary["baseline"]:
        return None
    name, words = summary["verdict"]["leader"], Words.from_case(summary["case"])
    stocks = [(capitalise(summary["today"]), summary["baseline"]["stock"])]
    stocks += [(candidate["name"], candidate["stock"]) for candidate in _list_shown(summary)]
    rows = []
    for label, stock in stocks:
        short, excess = stock["lost_sales"], stock["waste"]
        text = f"{figure(short)} | {figure(excess)}"
        rows.append(Row(label, text, [(0, -short, BAD), (0, excess, PLAIN)], is_main=label == name))

    def describe_change(key: Literal["waste", "lost_sales"]) -> str:
        before, after = stocks[0][1][key], dict(stocks)[name][key]
        if before == after:
            return "no change"
        if after > 2 * before:
            return f"up from {figure(before)} to {figure(after)}"
        return f"{'up' if after > before else 'down'} {percent(abs(after / before - 1))}"

    return Exhibit(
        f"{capitalise(words.too_little)}: {describe_change('lost_sales')}. "
        f"{capitalise(words.too_much)}: {describe_change('waste')}",
        f"How far each {summary['case']['quantity'].get('name', 'quantity')} was from what happened, added up.",
        drawing.draw_bars(rows, f"{capitalise(words.too_little)} (left) | {words.too_much} (right)"),
    )


def draw_calibration(summary: schema.PayoffSummary) -> Exhibit | None:
    bands = [band for band in summary["calibration"] if band["rows"] >= 10]
    if not bands:
        return None
    gap = sum(b["rows"] * abs(b["stated"] - b["observed"]) for b in bands) / sum(b["rows"] for b in bands)
    outcomes = list(dict.fromkeys(band["outcome"] for band in bands))
    shapes = ("circle", "square", "diamond", "triangle-up", "cross", "triangle-down")
    last = {band["outcome"]: band for band in bands}
    points = []
    for band in bands:
        outcome = band["outcome"]
        label = outcome if band is last[outcome] else ""
        points.append(Point(band["stated"], band["observed"], label, shape=shapes[outcomes.index(outcome)]))
    top = max(max(point[:2]) for point in points)
    diagonal = Line([0, top], [0, top], PLAIN, DASHED)
    return Exhibit(
        f"Stated chances miss the observed rates by {100 * gap:.2g} percentage points on average",
        "Calibration, in bands of at least 10 rows. On the dashed line, a stated chance comes true as often as stated.",
        drawing.draw_lines(("Stated chance", "Observed rate"), [diagonal], points),
    )


def _list_shown(summary: schema.ComparisonSummary) -> list[schema.Candidate]:
    """The best few candidates, and the leader wherever it ranks."""
    leader = summary["verdict"]["leader"]
    ranked = enumerate(list_contenders(summary))
    return [each for rank, each in ranked if rank < drawing.MOST_ROWS or each["name"] == leader]


def draw_candidates(summary: schema.ComparisonSummary) -> Exhibit:
    verdict, scale, tried = summary["verdict"], Scale.from_summary(summary), list_contenders(summary)
    leader, tied = verdict["leader"], verdict["tied_with"] if verdict["decision"] == "adopt" else []
    rows, shown = [], _list_shown(summary)
    for c in shown:
        remark = " (ruled out)" if c["ruled_out"] else " (a tie)" * (c["name"] in tied)
        rows.append(
            _make_interval_row(
                label_candidate(summary, c["name"]) + remark, c, scale.factor, is_main=c["name"] == leader
            )
        )
    if verdict["decision"] == "keep":
        finding = "No option is shown to be worth the change"
    elif tied:
        finding = f"{quote(leader, *tied)} are too close to call"
    elif len(tried) == 1:
        finding = "Even the low end of the range is a gain"
    else:
        finding = f"Of the {len(tried)} options, {quote(leader)} is the one to take"
    before_costs = ", before costs," * has_material_costs(summary)
    caption = f"The dot is what was measured{before_costs} and the line its likely range."
    if scale.number(find_leader(summary)["uplift"]) != scale.number(verdict["uplift"]):
        caption += " The headline is lower, since the winner has had some luck."
    if len(shown) < len(tried):
        caption += f" The appendix lists all {len(tried)}."
    if summary["kind"] == "effect":
        axis = f"Lead in {humanise(summary['effect']['name'])}"
        return Exhibit(finding, caption, drawing.draw_bars(rows, axis))
    return Exhibit(finding, caption, drawing.draw_bars(rows, f"Extra gain, {scale.label}"))


def draw_swaps(summary: schema.PayoffSummary) -> Exhibit | None:
    swaps = (
        [s for s in summary["history"]["swaps"] if s["baseline"] != s["action"]]
        if "history" in summary
        else []
    )
    if not swaps:
        return None
    scale, words, rows = Scale.from_summary(summary), Words.from_case(summary["case"]), []
    for swap in sorted(swaps, key=lambda swap: (not swap["is_proven"], -abs(swap["uplift"])))[
        : drawing.MOST_ROWS
    ]:
        label = f"From {quote(swap['baseline'])} to {quote(swap['action'])}: {words.count(swap['rows'])}"
        row = _make_interval_row(label + " (unproven)" * (not swap["is_proven"]), swap, scale.factor)
        rows.append(
            row if swap["is_proven"] else row._replace(text=f"perhaps {number(row.dot or 0, row.dot)}")
        )
    moved, doubted = (sum(s["rows"] for s in swaps if s["is_proven"] == proven) for proven in (True, False))
    return Exhibit(
        f"The model changes the action for {words.count(moved)}"
        + f", and would like to for {doubted:,} more" * bool(doubted),
        "The dot is what each change earns, and the line its likely range."
        + " An unproven change is only a forecast: it is neither made nor counted." * bool(doubted),
        drawing.draw_bars(rows, f"Extra gain, {scale.label}"),
    )


def draw_segments(summary: schema.PayoffSummary) -> Exhibit | None:
    found = summary["segments"]
    return (
        _draw_breakdown(summary, found["rows"], f"groups by {found['by']}")
        if found and found["rows"][1:]
        else None
    )


def draw_periods(summary: schema.PayoffSummary) -> Exhibit | None:
    return _draw_breakdown(summary, summary["periods"], "periods") if summary["periods"] else None


def _draw_breakdown(summary: schema.PayoffSummary, slices: Sequence[schema.Segment], noun: str) -> Exhibit:
    largest = sorted(slices, key=lambda each: -abs(each["uplift"]))[:MOST_SHOWN]
    ahead = sum(each["uplift"] > 0 for each in slices)
    winning = sum((each["uplift_low"] or 0) > 0 for each in slices)
    share = "all" if ahead == len(slices) else f"{ahead} of"
    finding = f"The change is ahead in {share} {len(slices)} {noun}"
    if losing := sum((each["uplift_high"] or 0) < 0 for each in slices):
        finding += f", and clearly behind in {losing}"
    elif winning < ahead:
        finding += f", clearly so in {winning}" if winning else ", though none is proof by itself"
    caption = (
        "The dot is what was measured and the line its likely range. One that crosses zero is undecided."
    )
    caption += f" These are the {MOST_SHOWN} that matter most." * (len(slices) > MOST_SHOWN)
    rows = [_make_interval_row(each["segment"], each) for each in slices if each in largest]
    axis = f"Extra gain on past decisions, {summary['unit']}".strip(", ")
    return Exhibit(finding, caption, drawing.draw_bars(rows, axis))


def _make_interval_row(label: str, record: schema.Uplift, factor: float = 1, is_main: bool = False) -> Row:
    uplift, low, high = record["uplift"], record["uplift_low"], record["uplift_high"]
    within = half_width(low, high)
    if low is None or high is None:
        low = high = uplift
    colour = GOOD if within is not None and low > 0 else BAD if within is not None and high < 0 else PLAIN
    text = format_bar_value(uplift * factor, within and within * factor)
    return Row(label, text, [(low * factor, high * factor, colour)], uplift * factor, is_main)
