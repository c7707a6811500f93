"""The monitor's statistics where actions hide or change outcomes, and the signs that they do when no case says so."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from netgain.arrays import Array, Floats, PerRow
from netgain.case.case import Case
from netgain.case.history import PROPENSITY, ActionLog
from netgain.case.rows import Rows
from netgain.decide.conversions import find_conversion_terms, name_terms
from netgain.decide.doubly_robust import DoublyRobust
from netgain.decide.problems import problem_of
from netgain.decide.row_view import MemoryView, RowView
from netgain.decide.scores import Scores
from netgain.deploy.fitted_policy import FittedPolicy
from netgain.errors import Check
from netgain.formatting import percent
from netgain.inputs.action_log import read_propensity
from netgain.monitoring.reference import Reference

WATCHED_ACTIONS = 4  # for blank outcomes
FEWEST_MISSING, NEXT_TO_NONE = 20, 0.02
BEYOND_CHANCE, MATERIAL = 5.0, 0.2  # in standard errors, and as a share of the forecast


def has_history(case: Case) -> bool:
    return bool(case.gain and (case.history or case.converts))


def log_actions(
    table: pl.DataFrame, rows: Rows, actions: Array, forecast: Floats, reference: Reference, start: int
) -> Rows:
    """The rows with their log, in which the policy's own forecast stands in for what they don't show."""
    case, propensity = rows.case, read_propensity(table, PROPENSITY if PROPENSITY in table else None, start)
    # A model that was fitted on a complete table forecasts what happens under the baseline.
    control = 0 if case.has_effects else int(reference.baseline or 0)
    log = ActionLog.from_actions(case, actions, propensity, control)
    return replace(rows, log=replace(log, forecast=forecast if forecast.ndim == 3 else forecast[:, None]))


def price_exploration(
    table: pl.DataFrame, fitted: FittedPolicy, rows: Rows, scores: Scores, actions: Array
) -> Floats:
    """In each row that was explored, the expected gain of its action less that of the policy's own."""
    if PROPENSITY not in table or not (rows.case.history or rows.case.converts):
        return np.zeros(rows.size)
    problem, forecast = problem_of(rows.case), fitted.calibrator.forecast(scores)
    own, usual = (
        problem.expected_gain(rows, forecast, a)
        for a in (actions, fitted.decide(rows, scores, one_at_a_time=False).actions)
    )
    return rows.weighted((own - usual) * (read_propensity(table, PROPENSITY, 0) < 1))


def sum_history(view: MemoryView, actions: Array, headroom: Floats) -> dict[str, Floats]:
    """Values for each row, which replace or add to its `Statistics`. `headroom` is weighted."""
    rows, baseline, case = view.rows, np.asarray(view.baseline), view.rows.case
    estimator, is_changed = DoublyRobust(rows), actions != baseline
    variance, loss, win = estimator.compare(actions, baseline)
    is_unmeasured = is_changed & (estimator.is_unmeasured(actions) | estimator.is_unmeasured(baseline))
    found = {
        "could_lose": rows.weighted(loss),
        "could_win": rows.weighted(win),
        "implied_variance": rows.weighted(rows.weighted(variance)),
        "unmeasured_count": is_unmeasured * 1.0,
        "unmeasured_headroom": is_unmeasured * headroom,
    }
    if rows.log and any(rows.log.arm_of_action) and not case.has_effects:
        effect = estimator.against_controls(estimator.cash, estimator.unconverted, estimator.forecast)[0]
        found |= {"action_effect": rows.weighted(effect), **find_conversion_terms(rows)}
    return {name: np.where(view.is_settled, values, 0.0) for name, values in found.items()}


def sum_signs(
    view: RowView, action: PerRow, forecast: Sequence[PerRow], reference: Reference
) -> dict[str, PerRow]:
    """Counts by action, and of the less common outcomes against their forecast, for `check_signs`."""
    common, is_settled = int(reference.forecasts.outcome.argmax()), view.is_settled
    found: dict[str, PerRow] = {}
    for number in range(min(len(view.cells), WATCHED_ACTIONS)):
        found |= {f"rows {number}": action == number, f"settled {number}": (action == number) & is_settled}
    for where, flags in (("acted", action != view.baseline), ("elsewhere", action == view.baseline)):
        found[f"observed {where}"] = flags & is_settled & (view.outcome != common)
        found[f"expected {where}"] = np.where(flags & is_settled, 1 - forecast[common], 0.0)
    return found


def check_signs(sums: pl.DataFrame, case: Case, closed: Array) -> Iterator[Check]:
    """From the sums by period and bucket. `closed` are the periods whose outcomes are in."""
    if "rows 0" not in sums.columns:
        return
    remedy = "add {} to the case, and give that with --case (case in Python) or fit the policy again."
    total = sums.sum().row(0, named=True)
    for number, name in enumerate(case.actions[:WATCHED_ACTIONS]):
        rows, settled = total[f"rows {number}"], total[f"settled {number}"]
        due = (
            rows * (total["row_count"] - total["pending_count"] - settled) / (total["row_count"] - rows or 1)
        )
        if due >= FEWEST_MISSING and settled <= NEXT_TO_NONE * due:
            cause = f"Outcomes have come in, but next to none after {name!r}."
            hides = remedy.format(f'[history] with hides = ["{name}"]')
            yield case.refuse_unless_accepted(
                Check("unstated-history", cause, f"If that action hides them, {hides}")
            )
            return
    # What an action does is there from the start, where a model decays over time.
    early, whole = (
        _find_departure(sums.filter(pl.col("period").is_in(periods.tolist())).sum().row(0, named=True), least)
        for periods, least in (
            (closed[: math.ceil(len(closed) / 3)], BEYOND_CHANCE / 2),
            (closed, BEYOND_CHANCE),
        )
    )
    if early * whole > 0:
        cause = (
            f"Outcomes are {percent(abs(whole))} off their forecast where the policy acted, and in line with it "
            "elsewhere, as if the action changed or hid them."
        )
        changes = remedy.format("[converts], or [history] with changes or hides,")
        yield case.refuse_unless_accepted(Check("unstated-history", cause, f"If so, {changes}"))


def _find_departure(total: Mapping[str, float], least: float) -> float:
    """How far outcomes are off their forecast where the policy acted, as a share. 0 if they are elsewhere too."""
    (excess, expected), (other, usual) = (
        (total[f"observed {where}"] - total[f"expected {where}"], total[f"expected {where}"])
        for where in ("acted", "elsewhere")
    )
    if not (expected and usual) or abs(excess) < max(least * math.sqrt(expected), MATERIAL * expected):
        return 0.0
    # A model that has lost its signal moves outcomes from one side to the other. A new base rate moves both alike.
    is_moved = -math.copysign(1, excess) * other + 2 * math.sqrt(usual) > abs(excess) / 2
    is_alike = abs(other) - 2 * math.sqrt(usual) > usual * abs(excess) / expected / 2
    return 0.0 if is_moved or is_alike else excess / expected


def pool_conversion_terms(sums: pl.DataFrame, case: Case, periods: Array) -> dict[str, Floats]:
    """By bucket."""
    pooled = sums.filter(pl.col("period").is_in(periods.tolist())).group_by("bucket").sum().sort("bucket")
    return {name: pooled[name].to_numpy() for name in name_terms(case)}
