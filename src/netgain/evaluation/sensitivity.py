"""What would change the answer."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from netgain.arrays import Floats
from netgain.case.schema import Figure
from netgain.errors import InputError
from netgain.evaluation.comparison import Comparison
from netgain.evaluation.scenarios import Scenarios
from netgain.evaluation.selection import Choice, Selection

UNSTATED = 0.2  # the swing of a figure with no range of its own
FARTHEST = 10  # flips are sought from zero up to this many times a figure
BISECTIONS = 7
DRAWS = 256


def sensitivity(comparison: Comparison) -> dict[str, Any] | None:
    """Values are net present values where there is a workload, and otherwise uplift on the judged rows."""
    case = comparison.case
    if case.effect or not case.figures:
        return None
    scenarios = Scenarios(comparison, most_lines=1_000 if case.quantity else 60_000)
    figures = [_one_at_a_time(scenarios, name, figure) for name, figure in case.figures.items()]
    overall, worth = _all_at_once(scenarios)
    figures = [figure | {"worth_knowing": worth.get(figure["name"])} for figure in figures]
    return {
        "measure": "npv" if case.workload else "uplift",
        "value": _leaders_value(comparison.selection, comparison),
        "figures": sorted(figures, key=lambda figure: -figure["swing"]),
        **overall,
    }


def _net(selection: Selection) -> Floats:
    return (selection.estimates.totals - selection.thresholds.running_cost) * selection.scale


def _leaders_value(selection: Selection, comparison: Comparison) -> float:
    return float(_net(selection)[comparison.selection.choice.leader])


def _one_at_a_time(scenarios: Scenarios, name: str, figure: Figure) -> dict[str, Any]:
    comparison, value = scenarios.comparison, figure.value
    is_ranged = figure.range != (value, value)
    ends = figure.range if is_ranged else (value - UNSTATED * abs(value), value + UNSTATED * abs(value))
    seen: dict[float, Selection | None] = {value: comparison.selection}

    def at(other: float) -> Selection | None:
        if other not in seen:
            try:
                seen[other] = scenarios.at(**{name: other})
            except InputError:  # the case has no meaning there, as with a division by zero
                seen[other] = None
        return seen[other]

    results = [_leaders_value(at(end) or comparison.selection, comparison) for end in ends]
    is_share = is_ranged and ends[0] >= 0 and ends[1] <= 1
    farther = [value / 3, value / FARTHEST, 0.0, 3 * value, FARTHEST * value]
    farther = farther if value else [0.01, 0.1, 1.0, 10.0, 100.0]  # zero has no multiples
    reach = {*ends, *(min(other, 1.0) if is_share else other for other in farther)}
    paths = [sorted((v for v in reach if v < value), reverse=True), sorted(v for v in reach if v > value)]
    flips = [flip for path in paths for flip in _flips(comparison, at, [value, *path])]
    return {
        "name": name,
        "value": value,
        "low": ends[0],
        "high": ends[1],
        "is_ranged": is_ranged,
        "at_low": results[0],
        "at_high": results[1],
        "swing": abs(results[1] - results[0]),
        "searched": [min(reach), max(reach)],
        "flips": [flip | {"in_range": is_ranged and ends[0] <= flip["at"] <= ends[1]} for flip in flips],
    }


def _flips(
    comparison: Comparison, at: Callable[[float], Selection | None], path: list[float]
) -> Iterator[dict[str, Any]]:
    """The first change along `path`. If that only swaps two tied candidates, the first real one too."""
    now = comparison.selection.choice
    alike = {now.option, *(now.rivals if now.adopt else ())}

    def is_tie(there: Choice) -> bool:
        """Here or there: a lead that is only luck can go either way."""
        return there.option in alike or (there.adopt and now.option in there.rivals)

    for is_same in (lambda there: there.option == now.option, is_tie):

        def differs(value: float, is_same: Callable[[Choice], bool] = is_same) -> bool:
            return (selection := at(value)) is not None and not is_same(selection.choice)

        if (step := next((n for n, value in enumerate(path) if differs(value)), None)) is None:
            return
        near, far = path[step - 1], path[step]
        for _ in range(BISECTIONS):
            middle = (near + far) / 2
            near, far = (near, middle) if differs(middle) else (middle, far)
        there = at(far) or comparison.selection
        option = there.choice.option
        yield {
            "at": (near + far) / 2,
            "direction": "above" if far > path[0] else "below",
            "decision": "keep" if option is None else "adopt",
            "choice": there.baseline_name if option is None else comparison.names[option],
            "among_ties": is_tie(there.choice),
        }
        if not is_tie(there.choice):
            return


def _all_at_once(scenarios: Scenarios) -> tuple[dict[str, float | None], dict[str, float]]:
    """Each ranged figure is drawn from a triangle that peaks at its value.

    The choice is right in a draw if the verdict there is the same, or is a candidate tied with it.
    """
    comparison = scenarios.comparison
    case, selection = comparison.case, comparison.selection
    ranged = {name: figure for name, figure in case.figures.items() if figure.range[0] < figure.range[1]}
    if not ranged:
        return {"chance_right": None, "chance_of_gain": None, "worth_knowing_all": None}, {}
    # Only a new assumption needs new decisions, so workload figures get more draws.
    costly = min(64, 24 * sum(name in case.assumptions for name in ranged))
    count = (
        costly
        if ranged.keys() <= case.assumptions.keys()
        else costly * (DRAWS // costly)
        if costly
        else DRAWS
    )
    rng = np.random.default_rng(comparison.held_out.seed)
    sizes = [costly if name in case.assumptions else count for name in ranged]
    levels = np.array([np.resize((rng.permutation(size) + 0.5) / size, count) for size in sizes])

    values, right, gains = [], [], []
    for draw in levels.T:
        try:
            there = scenarios.at(
                **{n: _triangular(f, u) for (n, f), u in zip(ranged.items(), draw, strict=True)}
            )
        except InputError:
            there = selection
        net, now = np.where(there.thresholds.allowed, _net(there), 0), there.choice
        values.append(np.r_[net, 0.0])  # the last option is to keep the baseline
        right.append(selection.choice.option in {now.option, *(now.rivals if now.adopt else ())})
        gains.append(net[selection.choice.leader] > 0)

    table = np.array(values)
    overall: dict[str, float | None] = {
        "chance_right": float(np.mean(right)),
        "chance_of_gain": float(np.mean(gains)),
        "worth_knowing_all": _worth(table),
    }
    return overall, dict(zip(ranged, _worth_of_each(levels, table), strict=True))


def _triangular(figure: Figure, level: float) -> float:
    (low, high), peak = figure.range, figure.value
    if level * (high - low) < peak - low:
        return float(low + np.sqrt(level * (high - low) * (peak - low)))
    return float(high - np.sqrt((1 - level) * (high - low) * (high - peak)))


def _worth(values: Floats) -> float:
    """Choosing after seeing each draw, against choosing once."""
    return max(0.0, float(values.max(axis=1).mean() - values.mean(axis=0).max()))


def _worth_of_each(levels: Floats, values: Floats) -> list[float]:
    """One cubic for each figure, fitted together, gives each option's value when that figure alone is known."""
    powers = (levels[:, :, None] - 0.5) ** np.arange(1, 4)
    powers -= powers.mean(axis=1, keepdims=True)
    mean = values.mean(axis=0)
    fitted = np.split(np.linalg.lstsq(np.hstack(list(powers)), values - mean)[0], len(levels))
    return [
        min(_worth(mean + own @ weights), _worth(values)) for own, weights in zip(powers, fitted, strict=True)
    ]
