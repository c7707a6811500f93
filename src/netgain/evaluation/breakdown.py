"""A ledger cut in the ways that people ask about: by action, outcome, segment, cut-off and capacity."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from netgain.arrays import Array, Floats, Ints
from netgain.case import payoff
from netgain.case.case import Case
from netgain.decide import capacity
from netgain.decide.allocation import allocate
from netgain.decide.baseline import stated_action
from netgain.decide.cutoff_search import floor_to_grid
from netgain.decide.rules import Cutoff, ExpectedGain, Rule
from netgain.decide.scores import Scores
from netgain.errors import InputError
from netgain.evaluation.candidate import Candidate
from netgain.evaluation.held_out_rows import HeldOutRows
from netgain.evaluation.ledger import Ledger, estimate_uplift
from netgain.evaluation.segments import to_bands

MOST_STEPS = 6
MOST_LEVELS = 12  # a quantity with no more values than this is shown value by value
CAPACITY_MULTIPLES = (0, 0.25, 0.5, 0.75, 1, 1.5, 2, 3)


def action_counts(ledger: Ledger) -> dict[str, int]:
    """With repeats, the mean counts, rounded so that they still add up to the rows."""
    codes, names = _coded(ledger.actions, ledger.held_out.case, ledger.held_out.case.actions)
    running = np.rint(np.cumsum(np.bincount(codes, ledger.held_out.share, len(names))))
    return dict(zip(names, np.diff(running, prepend=0).astype(int).tolist(), strict=True))


def action_table(ledger: Ledger) -> list[dict[str, Any]]:
    """Actions against outcomes. With repeats, the counts are means."""
    held_out = ledger.held_out
    action, actions = _coded(ledger.actions, held_out.case, held_out.case.actions)
    outcome, outcomes = _coded(held_out.lines.outcome, held_out.case, held_out.case.outcome_names)
    cell, cells = action.astype(np.intp) * len(outcomes) + outcome, len(actions) * len(outcomes)
    rows, gain = np.bincount(cell, held_out.share, cells), np.bincount(cell, ledger.gain, cells)
    pairs = ((a, o) for a in actions for o in outcomes)
    return [
        {"action": a, "outcome": o, "rows": round(float(n), 2), "gain": float(g)}
        for (a, o), n, g in zip(pairs, rows, gain, strict=True)
    ]


def bridge(ledger: Ledger) -> list[dict[str, Any]]:
    """The uplift in steps: rows that are decided differently, by what is now done and how it turned out."""
    held_out, case = ledger.held_out, ledger.held_out.case
    changed = np.flatnonzero(ledger.actions != ledger.baseline_actions)
    actions, uplift = ledger.actions[changed], ledger.uplift[changed]
    if case.quantity:
        step = 2 * (actions > ledger.baseline_actions[changed]) + (uplift > 0)
        ways = (f"lower {case.quantity.name}", f"higher {case.quantity.name}")
        names = [(way, result) for way in ways for result in ("worse", "better")]
    else:
        step = actions.astype(np.intp) * len(case.outcome_names) + held_out.lines.outcome[changed]
        names = [(action, outcome) for action in case.actions for outcome in case.outcome_names]
    rows = np.bincount(step, None if held_out.share is None else held_out.share[changed], len(names))
    sums = np.bincount(step, uplift, len(names))
    order = [int(n) for n in np.argsort(-np.abs(sums)) if rows[n]]
    main, rest = sorted(order[:MOST_STEPS], key=lambda n: -sums[n]), order[MOST_STEPS:]
    steps = [(names[n], [n]) for n in main] + ([(("other", "other"), rest)] if rest else [])
    return [
        {"action": action, "outcome": outcome, "rows": round(rows[ns].sum()), "uplift": float(sums[ns].sum())}
        for (action, outcome), ns in steps
    ]


def by_segment(ledger: Ledger, segment: Ints, names: list[str]) -> list[dict[str, Any]]:
    """`segment` has an index into `names` for each line."""
    held_out, found = ledger.held_out, []
    order = np.argsort(segment, kind="stable")
    ends = np.cumsum(np.bincount(segment, minlength=len(names)))
    for name, lines in zip(names, np.split(order, ends[:-1]), strict=True):
        if len(lines):
            part = ledger.take(lines)
            (low,), (high,) = estimate_uplift([part]).intervals()
            found.append(
                {
                    "segment": name,
                    "rows": len(lines) if held_out.share is None else round(held_out.share[lines].sum()),
                    "baseline_gain": float(part.baseline_gain.sum()),
                    "gain": float(part.gain.sum()),
                    "uplift": float(part.uplift.sum()),
                    "uplift_low": float(low),
                    "uplift_high": float(high),
                }
            )
    return found


def hindsight(held_out: HeldOutRows, candidate: Candidate) -> dict[str, float]:
    """The best cut-off for the very rows that it is judged on. No such gain can be promised."""
    assert candidate.scores is not None
    grid = candidate.rule_spec.grid if candidate.rule_spec else None
    rule, gain = Cutoff.tune(held_out.counted, candidate.scores, grid, stated_action(held_out.case))
    if held_out.case.capacity:
        gain = float(
            held_out.earned(
                held_out.choose_actions(rule.decision_function(held_out.lines, candidate.scores))
            ).sum()
        )
    return {"cutoff": rule.at, "gain": gain}


def cutoff_curve(held_out: HeldOutRows, candidate: Candidate) -> dict[str, Any] | None:
    """The gain of each single cut-off on the judged rows, which is hindsight."""
    scores = candidate.scores
    if scores is None or scores.values.ndim != 1 or held_out.case.capacity:
        return None
    sides = Cutoff.at_score(held_out.counted, scores.pos_label, 0)
    extra, floor = payoff.advantage(held_out.counted, sides.above, sides.below)
    action, best = held_out.case.actions[sides.above], hindsight(held_out, candidate)
    return curve_of(scores, extra, floor, action, best, candidate.rules)


def curve_of(
    scores: Scores, extra: Floats, floor: float, action: str, best: dict[str, float], rules: Sequence[Rule]
) -> dict[str, Any]:
    """`extra` is what `action` adds at each score, and `floor` the gain of never taking it."""
    chosen = [rule.at for rule in rules if isinstance(rule, Cutoff) and math.isfinite(rule.at)]
    marks = {
        "default": 0.5 if scores.are_probabilities else None,
        "chosen": np.median(chosen) if chosen else None,
    }
    low, high = (0, 1) if scores.are_probabilities else (scores.values.min(), scores.values.max())
    even = np.r_[
        np.linspace(low, high, 101), floor_to_grid(np.geomspace(1e-3, 0.05, 16), 1e-4) if low == 0 else []
    ]
    cutoffs = np.unique([*even, *(at for at in (*marks.values(), best["cutoff"]) if at is not None)])
    cutoffs = cutoffs[np.isfinite(cutoffs)]
    passed = np.bincount(np.searchsorted(cutoffs, scores.values, side="right"), extra, len(cutoffs) + 1)
    gains = dict(zip(cutoffs.tolist(), (floor + np.cumsum(passed[::-1])[::-1][1:]).tolist(), strict=True))
    return {
        "action": action,
        "points": [{"cutoff": at, "gain": gain} for at, gain in gains.items()],
        **{name: None if at is None else {"cutoff": at, "gain": gains[at]} for name, at in marks.items()},
        "hindsight": best,
    }


def capacity_use(ledger: Ledger, candidate: Candidate) -> list[dict[str, Any]]:
    """For each limit: how much is used, what one more unit is expected to earn, and gain against its size."""
    held_out, case = ledger.held_out, ledger.held_out.case
    if not case.capacity or candidate.scores is None:
        return []
    utility = candidate.proposal(held_out)
    first = next(held_out.batches())
    in_money = all(isinstance(rule, ExpectedGain) for rule in candidate.rules)
    batch = held_out.lines.take(first)
    prices = allocate(
        batch.weighted(utility[first]), capacity.limits(batch), held_out.baseline[1][first]
    ).prices
    found = []
    for number, ((action, written), limit) in enumerate(
        zip(capacity.stated(case), capacity.limits(held_out.counted), strict=True)
    ):
        curve = []
        for multiple in CAPACITY_MULTIPLES:
            try:
                resized = held_out.with_case(capacity.resized(case, number, multiple))
                curve.append(
                    {
                        "multiple": multiple,
                        "gain": float(held_out.earned(resized.choose_actions(utility)).sum()),
                    }
                )
            except InputError:  # the limits can't all be met at that size
                continue
        found.append(
            {
                "limit": limit.name,
                "action": case.actions[action],
                "measure": "rows" if written.budget is None else "budget",
                "allowed": float(limit.allowed.sum()),
                "used": float(limit.use @ (ledger.actions == action)),
                "worth_of_one_more": float(prices[number].mean()) if in_money else None,
                "curve": curve,
            }
        )
    return found


def stock(held_out: HeldOutRows, quantity: Array) -> dict[str, float | None]:
    rows = held_out.counted
    short = float(rows.weight @ np.maximum(rows.outcome - quantity, 0))
    demand = float(rows.weight @ rows.outcome)
    return {
        "mean_quantity": float(rows.weight @ quantity) / (rows.total_weight or 1),
        "waste": float(rows.weight @ np.maximum(quantity - rows.outcome, 0)),
        "lost_sales": short,
        "fill_rate": 1 - short / demand if demand > 0 else None,
    }


def _coded(values: Array, case: Case, names: tuple[str, ...]) -> tuple[Ints, list[str]]:
    """Names and an index into them for each line. Quantities with many values are put in bands."""
    if not case.quantity:
        return values, list(names)
    levels = np.unique(values)
    if len(levels) <= MOST_LEVELS:
        return np.searchsorted(levels, values), [f"{level:g}" for level in levels]
    return to_bands(values, 5, lambda value: f"{value:g}")
