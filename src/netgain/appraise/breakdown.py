"""A ledger cut in the ways that people ask about: by action, outcome, segment, cut-off and capacity."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from netgain.appraise.candidate import Candidate
from netgain.appraise.ledger import Ledger, evidence
from netgain.appraise.segments import banded
from netgain.appraise.trial import Trial
from netgain.arrays import Array, Floats, Ints
from netgain.case import payoff
from netgain.case.case import Case
from netgain.decide import capacity
from netgain.decide.allocation import allocate
from netgain.decide.baseline import stated_action
from netgain.decide.cutoff import snapped
from netgain.decide.rules import Cutoff, ExpectedGain, Rule
from netgain.decide.scores import Scores
from netgain.errors import InputError

MOST_STEPS = 6
MOST_LEVELS = 12  # a quantity with no more values than this is shown value by value
CAPACITY_MULTIPLES = (0, 0.25, 0.5, 0.75, 1, 1.5, 2, 3)


def action_counts(ledger: Ledger) -> dict[str, int]:
    """With repeats, the mean counts, rounded so that they still add up to the rows."""
    codes, names = _coded(ledger.actions, ledger.trial.case, ledger.trial.case.actions)
    running = np.rint(np.cumsum(np.bincount(codes, ledger.trial.share, len(names))))
    return dict(zip(names, np.diff(running, prepend=0).astype(int).tolist(), strict=True))


def action_table(ledger: Ledger) -> list[dict[str, Any]]:
    """Actions against outcomes. With repeats, the counts are means."""
    trial = ledger.trial
    action, actions = _coded(ledger.actions, trial.case, trial.case.actions)
    outcome, outcomes = _coded(trial.lines.outcome, trial.case, trial.case.outcome_names)
    cell, cells = action.astype(np.intp) * len(outcomes) + outcome, len(actions) * len(outcomes)
    rows, gain = np.bincount(cell, trial.share, cells), np.bincount(cell, ledger.gain, cells)
    pairs = ((a, o) for a in actions for o in outcomes)
    return [
        {"action": a, "outcome": o, "rows": round(float(n), 2), "gain": float(g)}
        for (a, o), n, g in zip(pairs, rows, gain, strict=True)
    ]


def bridge(ledger: Ledger) -> list[dict[str, Any]]:
    """The uplift in steps: rows that are decided differently, by what is now done and how it turned out."""
    trial, case = ledger.trial, ledger.trial.case
    changed = np.flatnonzero(ledger.actions != ledger.baseline_actions)
    actions, uplift = ledger.actions[changed], ledger.uplift[changed]
    if case.quantity:
        step = 2 * (actions > ledger.baseline_actions[changed]) + (uplift > 0)
        ways = (f"lower {case.quantity.name}", f"higher {case.quantity.name}")
        names = [(way, result) for way in ways for result in ("worse", "better")]
    else:
        step = actions.astype(np.intp) * len(case.outcome_names) + trial.lines.outcome[changed]
        names = [(action, outcome) for action in case.actions for outcome in case.outcome_names]
    rows = np.bincount(step, None if trial.share is None else trial.share[changed], len(names))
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
    trial, found = ledger.trial, []
    order = np.argsort(segment, kind="stable")
    ends = np.cumsum(np.bincount(segment, minlength=len(names)))
    for name, lines in zip(names, np.split(order, ends[:-1]), strict=True):
        if len(lines):
            part = ledger.take(lines)
            (low,), (high,) = evidence([part]).intervals()
            found.append(
                {
                    "segment": name,
                    "rows": len(lines) if trial.share is None else round(trial.share[lines].sum()),
                    "baseline_gain": float(part.baseline_gain.sum()),
                    "gain": float(part.gain.sum()),
                    "uplift": float(part.uplift.sum()),
                    "uplift_low": float(low),
                    "uplift_high": float(high),
                }
            )
    return found


def hindsight(trial: Trial, candidate: Candidate) -> dict[str, float]:
    """The best cut-off for the very rows that it is judged on. No such gain can be promised."""
    assert candidate.scores is not None
    grid = candidate.recipe.grid if candidate.recipe else None
    rule, gain = Cutoff.best(trial.counted, candidate.scores, grid, stated_action(trial.case))
    if trial.case.capacity:
        gain = float(trial.earned(trial.settle(rule.propose(trial.lines, candidate.scores))).sum())
    return {"cutoff": rule.at, "gain": gain}


def cutoff_curve(trial: Trial, candidate: Candidate) -> dict[str, Any] | None:
    """The gain of each single cut-off on the judged rows, which is hindsight."""
    scores = candidate.scores
    if scores is None or scores.values.ndim != 1 or trial.case.capacity:
        return None
    sides = Cutoff.fixed(trial.counted, scores.about, 0)
    extra, floor = payoff.advantage(trial.counted, sides.above, sides.below)
    action, best = trial.case.actions[sides.above], hindsight(trial, candidate)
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
    even = np.r_[np.linspace(low, high, 101), snapped(np.geomspace(1e-3, 0.05, 16), 1e-4) if low == 0 else []]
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
    trial, case = ledger.trial, ledger.trial.case
    if not case.capacity or candidate.scores is None:
        return []
    merit = candidate.proposal(trial)
    first = next(trial.batches())
    in_money = all(isinstance(rule, ExpectedGain) for rule in candidate.rules)
    batch = trial.lines.take(first)
    prices = allocate(batch.weighted(merit[first]), capacity.limits(batch), trial.baseline[1][first]).prices
    found = []
    for number, ((action, written), limit) in enumerate(
        zip(capacity.stated(case), capacity.limits(trial.counted), strict=True)
    ):
        curve = []
        for multiple in CAPACITY_MULTIPLES:
            try:
                resized = trial.under(capacity.resized(case, number, multiple))
                curve.append({"multiple": multiple, "gain": float(trial.earned(resized.settle(merit)).sum())})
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


def stock(trial: Trial, quantity: Array) -> dict[str, float | None]:
    rows = trial.counted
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
    return banded(values, 5, lambda value: f"{value:g}")
