"""A ledger broken down by action, outcome, segment, cut-off and capacity."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product

import numpy as np

from netgain.arrays import Array, Floats, Ints
from netgain.decide import capacity
from netgain.decide.allocation import allocate
from netgain.decide.cutoff_search import floor_to_grid
from netgain.decide.direction import orient
from netgain.decide.problems import problem_of
from netgain.decide.quantity_limits import bind_shared_limits
from netgain.decide.rules import Cutoff, ExpectedGain, Rule
from netgain.errors import InputError
from netgain.evaluation.evaluation_set import Candidate, ModelScores
from netgain.evaluation.ledger import Ledger, estimate_uplift
from netgain.evaluation.segments import to_bands
from netgain.summary import schema

MOST_STEPS = 6
MOST_LEVELS = 12  # a quantity with no more values than this is shown value by value
CAPACITY_MULTIPLES = (0, 0.25, 0.5, 0.75, 1, 1.5, 2, 3)
MOST_CURVES = 3  # each point of a curve is an allocation under all of the limits


def count_actions(ledger: Ledger) -> dict[str, int]:
    """With repeats, the mean counts, rounded so that they still add up to the rows."""
    if not ledger.has_exact_actions:
        return {}
    codes, names = _categorise(ledger.actions, ledger.held_out.case.actions)
    running = np.rint(np.cumsum(np.bincount(codes, ledger.held_out.count, len(names))))
    return dict(zip(names, np.diff(running, prepend=0).astype(int).tolist(), strict=True))


def cross_tabulate(ledger: Ledger) -> list[schema.ActionCell]:
    """Rows and gain for each action against each outcome. With repeats, the counts are means."""
    if not ledger.has_exact_actions:
        return []
    held_out = ledger.held_out
    action, actions = _categorise(ledger.actions, held_out.case.actions)
    outcome, outcomes = _categorise(held_out.lines.outcome, held_out.case.outcome_names)
    cell, cells = action.astype(np.intp) * len(outcomes) + outcome, len(actions) * len(outcomes)
    rows, gain = np.bincount(cell, held_out.count, cells), np.bincount(cell, ledger.gain, cells)
    return [
        {"action": a, "outcome": o, "rows": round(float(n), 2), "gain": float(g)}
        for (a, o), n, g in zip(product(actions, outcomes), rows, gain, strict=True)
    ]


def bridge_uplift(ledger: Ledger) -> list[schema.BridgeStep]:
    """The uplift in steps: rows that are decided differently, by what is now done and how it turned out."""
    held_out, case = ledger.held_out, ledger.held_out.case
    changed = np.flatnonzero(ledger.actions != ledger.baseline_actions)
    actions, uplift = ledger.actions[changed], ledger.uplift[changed]
    if case.quantity:
        step = 2 * (actions > ledger.baseline_actions[changed]) + (uplift > 0)
        ways = (f"{way} {case.quantity.name}" for way in ("lower", "higher"))
        names = list(product(ways, ("worse", "better")))
    else:
        step = actions.astype(np.intp) * len(case.outcome_names) + held_out.lines.outcome[changed]
        names = list(product(case.actions, case.outcome_names))
    rows = np.bincount(step, None if held_out.count is None else held_out.count[changed], len(names))
    sums = np.bincount(step, uplift, len(names))
    order = [int(n) for n in np.argsort(-np.abs(sums)) if rows[n]]
    main, rest = sorted(order[:MOST_STEPS], key=lambda n: -sums[n]), order[MOST_STEPS:]
    steps = [(names[n], [n]) for n in main] + ([(("other", "other"), rest)] if rest else [])
    return [
        {"action": action, "outcome": outcome, "rows": round(rows[ns].sum()), "uplift": float(sums[ns].sum())}
        for (action, outcome), ns in steps
    ]


def sum_by_segment(ledger: Ledger, segment: Ints, names: list[str]) -> list[schema.Segment]:
    """`segment` has an index into `names` for each line."""
    order = np.argsort(segment, kind="stable")
    ends = np.cumsum(np.bincount(segment, minlength=len(names)))
    parts = zip(names, np.split(order, ends[:-1]), strict=True)
    return [_describe_segment(name, ledger.take(lines)) for name, lines in parts if len(lines)]


def _describe_segment(name: str, ledger: Ledger) -> schema.Segment:
    (low,), (high,) = estimate_uplift([ledger]).intervals()
    return {
        "segment": name,
        "rows": ledger.held_out.size,
        "baseline_gain": float(ledger.baseline_gain.sum()),
        "gain": float(ledger.gain.sum()),
        "uplift": float(ledger.uplift.sum()),
        "uplift_low": float(low),
        "uplift_high": float(high),
    }


def find_hindsight(model: ModelScores, candidate: Candidate) -> schema.CutoffGain:
    """The best cut-off for the very rows that it is judged on. No such gain can be promised."""
    spec, rows = candidate.rule_spec, model.held_out.counted
    is_fixed = (
        spec is not None and spec.kind == "cutoff"
    )  # which is set against cut-offs of its own direction
    is_reversed = not is_fixed and problem_of(rows.case).detect_reversal(rows, model.scores)
    rule, gain = model.best_cutoff(spec.grid if spec else None, is_reversed=is_reversed)
    found: schema.CutoffGain = {"cutoff": rule.at, "gain": gain}
    return {**found, "reversed": True} if is_reversed else found


def trace_cutoff_curve(model: ModelScores, candidate: Candidate) -> schema.CutoffCurve | None:
    """The gain of each single cut-off on the judged rows, which is hindsight."""
    case, scores = model.held_out.case, model.scores
    if scores.values.ndim != 1 or case.capacity or (case.has_effects and len(case.actions) > 2):
        return None
    best = find_hindsight(model, candidate)
    is_reversed = best.get("reversed", False)
    if (by_score := model.cutoff_gains(is_reversed=is_reversed)) is None:
        return None
    alike = (rule for rule in candidate.rules if rule.is_reversed == is_reversed)
    fitted = [rule.at for rule in alike if isinstance(rule, Cutoff) and math.isfinite(rule.at)]
    default, chosen = 0.5 if scores.are_probabilities else None, float(np.median(fitted)) if fitted else None
    low, high = (0, 1) if scores.are_probabilities else (by_score.scores.min(), by_score.scores.max())
    small = floor_to_grid(np.geomspace(1e-3, 0.05, 16), 1e-4) if low == 0 else np.zeros(0)
    steps = np.r_[np.linspace(low, high, 101), small]
    if is_reversed:
        steps = np.round(1 - steps, 4) if scores.are_probabilities else orient(steps, is_reversed)
    marks = (at for at in (default, chosen, best["cutoff"]) if at is not None and math.isfinite(at))
    cutoffs = np.unique(orient(np.array([*steps, *marks]), is_reversed))
    passed = np.searchsorted(cutoffs, by_score.scores, side="right")
    extra = np.bincount(passed, by_score.extra, len(cutoffs) + 1)
    gains = by_score.passive_gain + np.cumsum(extra[::-1])[::-1][1:]
    rising = sorted(zip(orient(cutoffs, is_reversed), gains, strict=True))
    points = {at: schema.CurvePoint(cutoff=at, gain=gain) for at, gain in rising}
    return {
        "action": case.actions[by_score.action],
        "points": list(points.values()),
        "default": points.get(default),
        "chosen": points.get(chosen),
        "hindsight": best,
    }


def measure_capacity(model: ModelScores, rules: Sequence[Rule], ledger: Ledger) -> list[schema.CapacityUse]:
    """For each limit: how much is used and its shadow price. For those worth most, gain against size too."""
    held_out, case = ledger.held_out, ledger.held_out.case
    if not case.capacity:
        return []
    if case.quantity:
        return list(_measure_shared_limits(model, rules, ledger))
    utility = held_out.view(model.scores)[1].decision_function(rules)
    first = held_out.batches()[0]
    batch = held_out.lines.take(first)
    prefer = ledger.baseline_actions[first]
    prices = allocate(batch.weighted(utility[first]), capacity.limits(batch), prefer).prices
    is_money = all(isinstance(rule, ExpectedGain) for rule in rules)
    found: list[schema.CapacityUse] = []
    limits = capacity.limits(held_out.counted)
    worth = [price.mean() * limit.allowed.sum() for price, limit in zip(prices, limits, strict=True)]
    traced = np.argsort(np.negative(worth), kind="stable")[:MOST_CURVES]
    for number, limit in enumerate(limits):
        curve: list[schema.CapacityPoint] = []
        for multiple in CAPACITY_MULTIPLES if number in traced else ():
            with suppress(InputError):  # the limits can't all be met at that size
                resized = capacity.resize_limit(case, number, multiple)
                actions = held_out.with_case(resized).choose_actions(utility)
                curve.append(
                    {
                        "multiple": multiple,
                        "gain": float(held_out.gain(actions, model.scores.purchases).sum()),
                    }
                )
        found.append(
            {
                "limit": limit.name,
                "action": case.actions[limit.action],
                "measure": "rows" if capacity.stated_limits(case)[number][1].budget is None else "budget",
                "allowed": float(limit.allowed.sum()),
                "used": float(limit.use @ (ledger.actions == limit.action)),
                "worth_of_one_more": float(prices[number].mean()) if is_money else None,
                "curve": curve,
            }
        )
    return found


def _measure_shared_limits(
    model: ModelScores, rules: Sequence[Rule], ledger: Ledger
) -> Iterator[schema.CapacityUse]:
    """For a quantity. One more unit is worth what a tenth more of them earned on average."""
    held_out, case = ledger.held_out, ledger.held_out.case
    stated = [(name, limit) for name, limits in case.capacity.items() for limit in limits]
    for number, limit in enumerate(bind_shared_limits(held_out.counted)):
        gains = {1.0: float(ledger.gain.sum())}
        for multiple in (0.5, 0.75, 1.1, 1.5, 2):
            with suppress(InputError):  # the least quantities don't fit at that size
                resized = held_out.with_case(capacity.resize_limit(case, number, multiple))
                orders = resized.view(model.scores)[1].decision_function(rules)
                gains[multiple] = float(held_out.gain(orders, model.scores.purchases).sum())
        allowed = limit.allowed * len(used := limit.total(ledger.actions))
        yield {
            "limit": limit.name,
            "action": stated[number][0],
            "measure": "units" if stated[number][1].budget is None else "budget",
            "allowed": allowed,
            "used": float(used.sum()),
            "worth_of_one_more": (gains[1.1] - gains[1]) / (0.1 * allowed) if allowed else None,
            "curve": [{"multiple": multiple, "gain": gain} for multiple, gain in sorted(gains.items())],
        }


def measure_stock(ledger: Ledger, quantity: Floats) -> schema.Stock:
    rows = ledger.held_out.counted
    short = float(rows.weight @ np.maximum(rows.outcome - quantity, 0))
    demand = float(rows.weight @ rows.outcome)
    return {
        "mean_quantity": float(rows.weight @ quantity) / (rows.total_weight or 1),
        "waste": float(rows.weight @ np.maximum(quantity - rows.outcome, 0)),
        "lost_sales": short,
        "fill_rate": 1 - short / demand if demand > 0 else None,
    }


def _categorise(values: Array, names: tuple[str, ...]) -> tuple[Ints, list[str]]:
    """Each line's category, and their names. Values that have no names are quantities, and many go in bands."""
    if names:
        return values, list(names)
    levels = np.unique(values)
    if len(levels) <= MOST_LEVELS:
        return np.searchsorted(levels, values), [f"{level:g}" for level in levels]
    return to_bands(values, 5, lambda value: f"{value:g}")
