"""Making rows with a history ready to be valued: checked propensities, a forecast, and what they can't show."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from netgain.arrays import Array
from netgain.case.history import FREE, HIDDEN
from netgain.case.rows import Rows
from netgain.decide.doubly_robust import find_unsupported, list_kept_actions
from netgain.decide.problems import problem_of
from netgain.errors import Check, InputError
from netgain.evaluation.balance import Balance
from netgain.formatting import count, percent
from netgain.learn.delayed_amounts import fit_delayed_amounts, forecast_delayed_amounts

OVERRIDES = 0.02  # the share of rows in which what was done may depart from the baseline that describes it


def prepare_history(
    features: pl.DataFrame, rows: Rows, seed: int, saved: Mapping[str, Array]
) -> tuple[Rows, tuple[Check, ...]]:
    """`features` are what was known when deciding. `saved` has any columns of actions that are to be valued."""
    from netgain.learn.outcome_forecast import cross_fit_outcomes

    if (log := rows.log) is None or log.arm is None:
        return rows, ()
    case = rows.case
    if not rows.observed[1].size:
        raise InputError(
            "Every row got an action that converts its outcome, so none shows what happens without."
        )
    saved = {**saved} | (
        {} if rows.baseline_actions is None else {str(case.baseline_column): rows.baseline_actions}
    )
    others = [pl.Series(name, own) for name, own in saved.items() if not np.array_equal(own, log.taken)]
    others += [] if rows.time is None else [pl.Series(str(case.columns.time), rows.time)]
    checks = [case.refuse_unless_accepted(check) for check in check_propensities(rows, [*features, *others])]
    assert case.history
    if case.history.hides and not (log.arm == HIDDEN).any():
        cause = f"No row got {case.history.hides[0]!r}. Without such rows, nothing shows whom the table leaves out."
        check = Check("no-hidden-rows", cause, "Put them back, with blank outcomes.")
        checks.append(case.refuse_unless_accepted(check))
    rows = forecast_delayed_amounts(rows, fit_delayed_amounts(rows.observed[1]))
    log = replace(log, forecast=cross_fit_outcomes(features, rows, seed))
    if not (unsupported := find_unsupported(rows)).any():
        return replace(rows, log=log), tuple(checks)

    is_stated = case.baseline_column or case.baseline_rule
    today = problem_of(case).baseline(rows)[1] if is_stated else log.taken
    if not is_stated or (today != log.taken)[unsupported].mean() > OVERRIDES:
        if case.baseline is not None:
            cause = "The table can't value the stated baseline, so candidates are set against what was done."
            checks.append(Check("baseline-as-done", cause, "Exploring would let it value any baseline."))
        case = case.changed(baseline={"column": case.history.action})
        rows, today = replace(rows, case=case, baseline_actions=log.taken), log.taken
    kept = np.where(unsupported, log.taken, np.where(np.isin(today, list_kept_actions(rows)), today, FREE))
    return replace(rows, log=replace(log, kept=kept)), (
        *checks,
        _describe_unsupported(rows, int(unsupported.sum())),
    )


def _describe_unsupported(rows: Rows, size: int) -> Check:
    case = rows.case
    if case.has_effects and size == rows.size:
        cause = (
            "Actions were not dealt at random, so the table can't tell what an action does from who got it."
        )
        remedy = "If they were, add randomised = true or a propensity under [history]. Otherwise run a trial."
        return Check("no-exploration", cause, remedy)
    actions = " or ".join(repr(case.actions[action]) for action in list_kept_actions(rows))
    cause = (
        f"{count(size, 'row')} had no chance of anything but {actions}, so the table can't value another action "
        "there. Every candidate keeps to that action wherever the baseline takes it."
    )
    return Check(
        "no-exploration", cause, "Use decide --explore, and then compare on the explored period alone."
    )


def check_propensities(rows: Rows, columns: list[pl.Series]) -> Iterator[Check]:
    log, history = rows.log, rows.case.history
    assert log
    assert log.chances is not None
    assert history
    said = (
        "Actions are said to be randomised"
        if history.randomised
        else f"{history.propensity!r} is the propensity"
    )
    arms = range(log.chances.shape[1] if rows.case.has_effects else 1)
    balance = Balance.from_arms(np.array([log.arm == arm for arm in arms]), log.chances[:, arms].T)
    if gap := balance.find_gap(np.ones(len(balance.rows))):
        cause = f"{said}, but the rows that got each action don't fit it: weighted by it, they are {percent(gap)} off."
        remedy = (
            "It must be the chance that the row had of the action that it got, and no row may be left out."
        )
        yield Check("wrong-propensities", cause, remedy)
    elif name := next((column.name for column in columns if balance.differs(column)), None):
        cause = f"{said}, but {name!r} differs between the actions by more than that explains."
        remedy = (
            f"If {name!r} was recorded after the action, ignore it under [columns]. "
            "If it guided the choice, give each row's real chance as `propensity`."
        )
        yield Check("wrong-propensities", cause, remedy)
