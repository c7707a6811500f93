"""The headline under other figures, worked out here so that the page has only to select one."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations, compress, islice, product

from netgain.case.case import Case
from netgain.errors import InputError
from netgain.evaluation.comparison import Comparison
from netgain.evaluation.cost_summary import summarise_lifetime
from netgain.evaluation.selection import Selection
from netgain.evaluation.sensitivity import UNSTATED, Scenarios, list_deciding_figures
from netgain.evaluation.verdict import describe_baseline, reach_verdict
from netgain.formatting import figure
from netgain.report.memo.headline import Headline, write_headline
from netgain.summary import schema
from netgain.summary.json_types import to_json_types

# Budgets are counts, not seconds, so that the same inputs give the same page on any machine.
WORK = 25_000_000  # rows decided or learned from, over all candidates and all new values of the assumptions
LEAST_WORK = 10_000  # for a candidate, however few its rows
QUANTITY_WORK = 50  # finding a row's best quantity, against picking its action
SAMPLE_WORK = 60_000  # for a candidate, in an estimate
VERDICTS = 3_000  # over all candidates; most workload figures need nothing else
MOST_ASSUMPTIONS = 8

Setting = tuple[tuple[str, float], ...]  # the figures that are moved, in the order of the controls


@dataclass(frozen=True)
class WhatIf:
    stated: dict[str, float]
    levels: dict[str, list[float]]  # each control's values, rising, with the stated one among them
    headlines: dict[Setting, Headline]
    estimates: set[Setting]  # from a sample of the rows, and with each rule kept to its kind


def precompute_what_if(comparison: Comparison, summary: schema.ComparisonSummary) -> WhatIf | None:
    """Controls combine as far as the budgets allow: exactly at first, and then by estimate."""
    case, others = comparison.case, _choose_levels(comparison.case, summary["sensitivity"])
    costly = {name: values for name, values in others.items() if name in list_deciding_figures(case)}
    data = comparison.evaluation_set
    effort, candidates = QUANTITY_WORK if case.quantity else 1, len(comparison.models)
    deciding = max(LEAST_WORK, effort * data.held_out.lines.size)
    models = (data.models[each.model] for each in comparison.candidates if each.rules)
    learning = sum(sample.rows.size for model in models for sample in model.rule_data.samples)
    exact_depth = _find_depth(costly, WORK // (candidates * deciding + learning))
    costly_depth = max(1, exact_depth, _find_depth(costly, WORK // (candidates * min(deciding, SAMPLE_WORK))))
    exact = Scenarios(comparison, data.held_out.lines.size, refit_rules=True)
    quick = Scenarios(comparison, SAMPLE_WORK // effort)
    found: dict[Setting, Headline] = {(): write_headline(summary)}

    def count_moved(setting: Setting) -> int:
        return sum(name in costly for name, _ in setting)

    def add(settings: Iterator[Setting]) -> None:
        for setting in settings:
            if setting not in found and count_moved(setting) <= costly_depth:
                scenarios = exact if count_moved(setting) <= exact_depth else quick
                with suppress(InputError):  # the case has no meaning there, as with a division by zero
                    found[setting] = _rewrite_headline(scenarios.select_at(**dict(setting)), summary)

    add(_list_settings(others, 1))
    others = {name: [v for v in values if ((name, v),) in found] for name, values in others.items()}
    others = {n: values for n, values in others.items() if any(found[(n, v),] != found[()] for v in values)}
    if not others:
        return None
    add(_list_settings(others, _find_depth(others, VERDICTS // (candidates + 3))))
    stated = {name: case.figures[name].value for name in others}
    return WhatIf(
        stated,
        {name: sorted([stated[name], *values]) for name, values in others.items()},
        {setting: words for setting, words in found.items() if all(name in others for name, _ in setting)},
        {setting for setting in found if count_moved(setting) > exact_depth},
    )


def _choose_levels(case: Case, sensitivity: schema.Sensitivity | None) -> dict[str, list[float]]:
    """The values to offer beside each stated one: its range, and a step past where the verdict changes."""
    studied = {each["name"]: each for each in sensitivity["figures"]} if sensitivity else {}
    weightiest = [name for name in studied if name in case.assumptions][:MOST_ASSUMPTIONS]
    found = {}
    for name, stated in case.figures.items():
        value, (low, high) = stated.value, stated.range
        if name in case.assumptions and name not in weightiest:
            continue
        if low < high:
            values = [low, (low + value) / 2, (value + high) / 2, high]
        elif name in case.assumptions:
            values = [value * (1 - UNSTATED), value * (1 + UNSTATED)]
        else:
            values = [float(f"{value * times:.2g}") for times in (0.1, 0.5, 2)]
        for flip in studied[name]["flips"] if name in studied else []:
            if not (flip["among_ties"] or flip["in_range"]):
                step = min(abs(flip["at"]), abs(flip["at"] - value)) / 5
                values.append(flip["at"] + (step if flip["direction"] == "above" else -step))
        # A control shows a value as it is, so that `--set` with that value gives the same figures.
        shown = {*map(figure, values)} - {figure(value)}
        found[name] = sorted({float(text.replace(",", "")) for text in shown})
    return found


def _list_settings(others: dict[str, list[float]], depth: int) -> Iterator[Setting]:
    """Every way to move up to `depth` controls."""
    for size in range(1, depth + 1):
        for names in combinations(others, size):
            yield from product(*([(name, value) for value in others[name]] for name in names))


def _find_depth(others: dict[str, list[float]], budget: int) -> int:
    """How many controls can move at once, with no more settings than `budget`."""
    depth = 0
    while depth < len(others) and next(islice(_list_settings(others, depth + 1), budget, None), None) is None:
        depth += 1
    return depth


def _rewrite_headline(selection: Selection, summary: schema.ComparisonSummary) -> Headline:
    changed, contenders = summary.copy(), list(compress(selection.names, selection.choice.eligible))
    changed["verdict"] = to_json_types(reach_verdict(selection).to_dict())
    changed["single_actions"] = [
        {**each, "is_contender": each["name"] in contenders} for each in summary.get("single_actions", ())
    ]
    changed["today"] = describe_baseline(selection)
    changed["baseline"] = {**summary["baseline"], "gain": selection.baseline_gain}
    changed["lifetime"] = to_json_types(summarise_lifetime(selection, points=1))
    return write_headline(changed)
