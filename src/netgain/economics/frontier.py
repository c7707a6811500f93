"""Cost-effectiveness: which options are worth their cost, at what price, and how far the rest fall short."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from netgain.summary import schema


@dataclass(frozen=True)
class Option:
    name: str
    effect: float
    upfront: float
    per_run: float = 0.0


class _Point(NamedTuple):
    cost: Fraction
    benefit: Fraction  # the effect, signed so that more is better


def to_fraction(number: float) -> Fraction:
    """The number as it is written, so that 0.1 + 0.2 ties with 0.3 and rounding decides no comparison."""
    return Fraction(repr(float(number)))


def has_ratio(option: Option, lower_is_better: bool) -> bool:
    """Whether cost per unit of effect means anything. Cost per unit of error would reward more error."""
    return not lower_is_better and option.effect > 0


def analyse_options(
    options: Sequence[Option], runs: float = 1, lower_is_better: bool = False
) -> list[schema.Option]:
    """Incremental cost-effectiveness analysis: a record for each option, in order. A figure with no meaning is None.

    - `cost`: upfront, plus `runs` runs.
    - `ratio`: cost per unit of effect. `times_best_ratio`: that over the lowest ratio.
    - `dominance`: "strict" if each option in `dominated_by` is no dearer, no worse and not the same;
      "extended" if a mix of the two in `dominated_by` is. The other options are the efficient frontier.
    - `incremental_ratio`: the extra cost of each unit of effect gained over `incremental_to`, the step below.
    - `best_from_price`, `best_to_price`: the worth of a unit of effect at which this is the option to
      choose. The most effective option has no upper end.
    - `effect_to_match_ratio`, `cost_to_match_ratio`: either would alone give it the lowest ratio.
    - `effect_to_reach_frontier`, `cost_to_reach_frontier`: either would alone put it level with the frontier.
    """
    sign = -1 if lower_is_better else 1
    costs = (to_fraction(o.upfront) + to_fraction(runs) * to_fraction(o.per_run) for o in options)
    points = [_Point(cost, sign * to_fraction(o.effect)) for o, cost in zip(options, costs, strict=True)]
    frontier = _find_frontier(points)
    by_benefit = [(point.benefit, point.cost) for point in frontier]
    names = {point: options[points.index(point)].name for point in frontier}
    ratios = [
        point.cost / point.benefit if has_ratio(option, lower_is_better) else None
        for option, point in zip(options, points, strict=True)
    ]
    best = min((ratio for ratio in ratios if ratio is not None), default=None)
    records = []
    for option, point, ratio in zip(options, points, ratios, strict=True):
        below = next((p for p in reversed(frontier) if p.cost < point.cost), None)
        above = next((p for p in frontier if p.cost > point.cost), None)
        efficient = point in names
        beaten_by = [o.name for o, other in zip(options, points, strict=True) if _dominates(other, point)]
        step = float(_icer(below, point)) if efficient and below else None
        record: schema.Option = {
            "name": option.name,
            "effect": float(option.effect),
            "upfront": float(option.upfront),
            "per_run": float(option.per_run),
            "cost": float(point.cost),
            "ratio": None if ratio is None else float(ratio),
            "times_best_ratio": float(ratio / best) if ratio is not None and best else None,
            "dominated": not efficient,
            "dominance": None if efficient else "strict" if beaten_by else "extended",
            "dominated_by": [] if efficient else beaten_by or [names[p] for p in (below, above) if p],
            "incremental_ratio": step,
            "incremental_to": names[below] if efficient and below else None,
            "best_from_price": (step or 0.0) if efficient else None,
            "best_to_price": float(_icer(point, above)) if efficient and above else None,
            "effect_to_match_ratio": float(point.cost / best) if best else None,
            "cost_to_match_ratio": None if best is None or ratio is None else float(best * point.benefit),
            "effect_to_reach_frontier": float(sign * _interpolate(frontier, point.cost)),
            "cost_to_reach_frontier": float(_interpolate(by_benefit, point.benefit)),
        }
        records.append(record)
    return records


def _dominates(one: _Point, other: _Point) -> bool:
    return one.cost <= other.cost and one.benefit >= other.benefit and one != other


def _icer(low: _Point, high: _Point) -> Fraction:
    """The incremental cost-effectiveness ratio."""
    return (high.cost - low.cost) / (high.benefit - low.benefit)


def _find_frontier(points: Sequence[_Point]) -> list[_Point]:
    """The lower convex hull, cheapest first: each further unit of benefit costs no less than the last."""
    frontier: list[_Point] = []
    for point in sorted(points, key=lambda p: (p.cost, -p.benefit)):
        if frontier and point.benefit <= frontier[-1].benefit:
            continue
        while len(frontier) > 1 and _icer(*frontier[-2:]) > _icer(frontier[-1], point):
            frontier.pop()
        frontier.append(point)
    return frontier


def _interpolate(line: Sequence[tuple[Fraction, Fraction]], x: Fraction) -> Fraction:
    """The height at `x` of a line through rising points, which is level beyond its ends."""
    for (x0, y0), (x1, y1) in pairwise(line):
        if x <= x1:
            return y0 + (y1 - y0) * max(x - x0, Fraction(0)) / (x1 - x0)
    return line[-1][1]
