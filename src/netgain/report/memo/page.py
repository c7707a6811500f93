"""The decision memo: one page that needs no network, and no script except for its what-if controls."""

import base64
import hashlib
import math
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from netgain.errors import printable
from netgain.formatting import figure
from netgain.report.appendix import method, terms
from netgain.report.memo.caveats import basis, omissions, risks
from netgain.report.memo.exhibits import exhibits
from netgain.report.memo.headline import headline
from netgain.report.memo.phrases import spoken
from netgain.report.memo.what_if import WhatIf
from netgain.report.outline import checks, outline
from netgain.report.sections import Record

TITLES = {"costs": "Cost and effect of the options", "monitor": "Promise and performance"}


def memo(summary: Record, what_if: WhatIf | None = None) -> str:
    page, style, script = (
        (files("netgain.report.memo") / "templates" / f"memo.{kind}").read_text("utf-8")
        for kind in ("html", "css", "js")
    )
    drawn = exhibits(summary)
    calibration = drawn.pop("calibration", None)
    template = Environment(
        autoescape=True, undefined=StrictUndefined, finalize=_legible, trim_blocks=True, lstrip_blocks=True
    ).from_string(page)
    return template.render(
        title=summary.get("title") or TITLES.get(summary["kind"], "Which option to take"),
        basis=" ".join(basis(summary)),
        headline=headline(summary),
        lists={"What would change the answer": risks(summary), "Not counted": omissions(summary)},
        what_if=what_if and _controls(what_if, summary),
        exhibits=drawn,
        calibration=calibration,
        verdict=summary["verdict"]["text"],
        sections=[*outline(summary), *terms(summary)],
        checks=checks(summary),
        method=method(summary),
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _legible(value: Any) -> Any:
    return printable(value) if type(value) is str else value


def _controls(what_if: WhatIf, summary: Record) -> Record:
    """Each setting is keyed by the positions of all of the controls, and lists its words by number."""
    numbers: dict[str, int] = {}
    settings = {}
    for setting, words in what_if.headlines.items():
        values = what_if.stated | dict(setting)
        key = ",".join(str(levels.index(values[name])) for name, levels in what_if.levels.items())
        caveat = "This is an estimate." if setting in what_if.estimates else ""
        settings[key] = [numbers.setdefault(printable(word), len(numbers)) for word in (caveat, *words.words)]
    controls = [
        {
            "name": name,
            "label": spoken(name),
            "values": [figure(level) for level in levels],
            "stated": levels.index(what_if.stated[name]),
        }
        for name, levels in what_if.levels.items()
    ]
    notes = []
    if len(settings) < math.prod(map(len, what_if.levels.values())):
        notes.append("Not every combination is stored, so moving one control may put an earlier one back.")
    if summary["command"] == "compare" and summary["kind"] == "payoff":
        notes.append("Each option decides afresh but is not rebuilt (retrained), so a full rerun can differ.")
    if what_if.estimates:
        notes.append("To save time some results are estimates, and say so.")
    return {"controls": controls, "notes": notes, "data": {"settings": settings, "words": list(numbers)}}
