"""The decision memo: one page that needs no network, and no script except for its what-if controls."""

import base64
import hashlib
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from netgain.errors import printable
from netgain.report.appendix import describe_method, tabulate_case
from netgain.report.memo import cost_charts, gain_charts, monitor_charts
from netgain.report.memo.context import describe_data, list_context
from netgain.report.memo.drawing import Exhibit, can_render
from netgain.report.memo.headline import write_headline
from netgain.report.memo.what_if import WhatIf
from netgain.report.outline import build_outline, list_checks
from netgain.summary import schema
from netgain.summary.action import needs_trial_first
from netgain.summary.phrases import humanise

TITLES = {"costs": "Cost and effect of the options", "monitor": "Promise and performance"}


def render_memo(summary: schema.Summary, what_if: WhatIf | None = None) -> str:
    folder = files("netgain.report.memo") / "templates"
    page, style, script = ((folder / f"memo.{kind}").read_text("utf-8") for kind in ("html", "css", "js"))
    title = "" if summary["kind"] == "costs" else summary["title"]
    drawn = draw_exhibits(summary)
    calibration = drawn.pop("calibration", None)
    jinja = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    jinja.finalize = lambda value: printable(value) if type(value) is str else value
    return jinja.from_string(page).render(
        title=title or TITLES.get(summary["kind"], "Which option to take"),
        basis=describe_data(summary),
        headline=write_headline(summary),
        lists=list_context(summary),
        what_if=what_if and _build_controls(what_if, summary),
        exhibits=drawn,
        can_render=can_render(),
        calibration=calibration,
        verdict=summary["verdict"]["text"],
        sections=[*build_outline(summary, details=True), *tabulate_case(summary)],
        checks=list_checks(summary),
        method=describe_method(summary),
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def draw_exhibits(summary: schema.Summary) -> dict[str, Exhibit]:
    """The charts of this kind of memo, by their public names. One with nothing to show is left out."""
    if summary["kind"] == "costs":
        drawn = {
            "frontier": cost_charts.draw_frontier(summary),
            "break_even": cost_charts.draw_break_even(summary),
        }
    elif summary["kind"] == "monitor":
        drawn = {
            "promise": monitor_charts.draw_promise(summary),
            "shortfall": monitor_charts.draw_shortfall(summary),
        }
    elif needs_trial_first(summary):  # any chart would be of guesses
        drawn = {}
    elif summary["kind"] == "effect":
        drawn = {
            "candidates": gain_charts.draw_candidates(summary),
            "frontier": cost_charts.draw_frontier(summary),
            "payback": cost_charts.draw_payback(summary),
        }
    else:
        drawn = {
            "bridge": gain_charts.draw_bridge(summary),
            "swaps": gain_charts.draw_swaps(summary),
            "candidates": gain_charts.draw_candidates(summary),
            "bill": cost_charts.draw_bill(summary),
            "cutoff": gain_charts.draw_cutoff(summary),
            "capacity": gain_charts.draw_capacity(summary),
            "stock": gain_charts.draw_stock(summary),
            "tornado": gain_charts.draw_tornado(summary),
            "payback": cost_charts.draw_payback(summary),
            "frontier": cost_charts.draw_frontier(summary),
            "segments": gain_charts.draw_segments(summary),
            "periods": gain_charts.draw_periods(summary),
            "calibration": gain_charts.draw_calibration(summary),
        }
    return {name: exhibit for name, exhibit in drawn.items() if exhibit}


def _build_controls(what_if: WhatIf, summary: schema.Summary) -> dict[str, Any]:
    """Each headline is keyed by the positions of all of the controls."""
    stops = what_if.stops
    controls = [
        {
            "name": name,
            "label": humanise(name),
            "values": [f"{v:,.10g}" for v in values],
            "stated": values.index(what_if.stated[name]),
        }
        for name, values in stops.items()
    ]
    headlines = {
        "-".join(str(own.index(value)) for own, value in zip(stops.values(), values, strict=True)): headline
        for values, headline in what_if.headlines.items()
    }
    is_trained = summary["kind"] == "payoff" and summary["command"] == "compare"
    why = (
        "No model is retrained"
        if is_trained
        else ""
        if what_if.is_exact
        else "To save time these are estimates"
    )
    return {
        "controls": controls,
        "headlines": headlines,
        "note": why and f"{why}, so a full rerun can differ a little.",
    }
