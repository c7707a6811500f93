"""The headline under other figures, worked out here so that the page has only to select one."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import compress, product
from math import prod

from netgain.case.schema import Figure
from netgain.errors import InputError
from netgain.evaluation.cost_summary import summarise_lifetime
from netgain.evaluation.sensitivity import Scenarios, list_trial_values
from netgain.evaluation.verdict import describe_baseline, reach_verdict
from netgain.report.memo.headline import write_headline
from netgain.report.memo.headline_parts import Headline
from netgain.summary import schema
from netgain.summary.json_types import to_json_types

MOST_SETTINGS = 64  # every combination of the controls is stored


@dataclass(frozen=True)
class WhatIf:
    stated: dict[str, float]
    stops: dict[str, list[float]]  # each control's values, rising, with the stated one among them
    headlines: dict[tuple[float, ...], Headline]  # by the value of every control
    is_exact: bool  # if not, from a sample of the rows, or with each rule kept to its kind


def precompute_what_if(scenarios: Scenarios, summary: schema.ComparisonSummary) -> WhatIf | None:
    """Controls for the figures that matter most, as many as can all be combined."""
    if summary["kind"] != "payoff" or summary["sensitivity"] is None:
        return None
    figures, as_stated = scenarios.comparison.case.figures, write_headline({**summary, "sensitivity": None})

    def rewrite(values: dict[str, float]) -> Headline | None:
        with suppress(InputError):  # the case has no meaning there, as with a division by zero
            return _rewrite_headline(scenarios, summary, values)
        return None

    def rank(varied: schema.VariedFigure) -> tuple[bool, ...]:
        is_risk = any(flip["in_range"] for flip in varied["flips"])
        is_assumed = varied["name"] in scenarios.comparison.case.assumptions
        return is_risk, varied["is_ranged"], bool(varied["flips"]), is_assumed

    stops: dict[str, list[float]] = {}
    for varied in sorted(summary["sensitivity"]["figures"], key=rank, reverse=True):
        name, values = varied["name"], _choose_stops(figures[varied["name"]], varied)
        if len(values) * prod(map(len, stops.values())) <= MOST_SETTINGS:
            found = {value: words for value in values if (words := rewrite({name: value}))}
            if any(words != as_stated for words in found.values()):
                stops[name] = list(found)
    headlines = {
        values: rewrite(dict(zip(stops, values, strict=True)))
        or Headline("hold", "The case has no meaning at these figures.", "")
        for values in product(*stops.values())
    }
    stated = {name: figures[name].value for name in stops}
    return WhatIf(stated, stops, headlines, scenarios.is_exact) if stops else None


def _choose_stops(figure: Figure, varied: schema.VariedFigure) -> list[float]:
    """The tornado's ends, and the first value that was tried past the nearest threshold beyond them."""
    ends, tried = list_trial_values(figure)
    beyond = [flip["at"] for flip in varied["flips"] if not ends[0] <= flip["at"] <= ends[1]]
    past = [v for v in tried if any(min(v, figure.value) < at < max(v, figure.value) for at in beyond)]
    past.sort(key=lambda v: abs(v - figure.value) / (abs(v) + abs(figure.value)))
    return sorted({figure.value, *ends, *past[:1]})


def _rewrite_headline(
    scenarios: Scenarios, summary: schema.PayoffSummary, values: dict[str, float]
) -> Headline:
    selection, plans = scenarios.decide_at(**values)
    changed, contenders = summary.copy(), list(compress(selection.names, selection.choice.eligible))
    changed["verdict"] = to_json_types(reach_verdict(selection).to_dict())
    changed["verdict"]["trial"] = summary["verdict"].get("trial")
    changed["single_actions"] = [
        {**each, "is_contender": each["name"] in contenders} for each in summary.get("single_actions", ())
    ]
    changed["plan"] = plans[selection.choice.leader]
    changed["today"] = describe_baseline(selection)
    changed["baseline"] = {"name": selection.baseline_name, "gain": selection.baseline_gain}
    changed["lifetime"] = to_json_types(summarise_lifetime(selection, points=1))
    changed["sensitivity"] = None  # its ranges are around the stated figures
    return write_headline(changed)
