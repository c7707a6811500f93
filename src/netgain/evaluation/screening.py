"""Before any training: which columns are safe to learn from, and what a split of the rows must respect."""

from dataclasses import replace
from typing import NamedTuple

import polars as pl

from netgain.case.history import list_decided_columns
from netgain.case.rows import Rows
from netgain.errors import Check, listing, plain
from netgain.evaluation.drift import infer_time
from netgain.evaluation.duplicates import group_duplicates
from netgain.evaluation.leakage import list_text_ids, refuse_leaky_payoff, screen_features
from netgain.evaluation.recurrence import group_recurring
from netgain.inputs.series import find_series_columns, identify_series


class Screened(NamedTuple):
    features: pl.DataFrame
    rows: Rows  # with any groups that were found, or with a case that has gained a `time`
    checks: tuple[Check, ...]


def screen(table: pl.DataFrame, rows: Rows) -> Screened:
    def select(names: list[str]) -> pl.DataFrame:
        return pl.DataFrame([table[name] for name in names] or None, height=table.height)

    # Groups come first, since to the other tests a person's own age would seem to give their outcome away.
    names = _list_features(table, rows)
    grouped, ids, recurring = group_recurring(select(names), rows)
    seen, observed = grouped.observed
    refuse_leaky_payoff(table[seen], observed)
    names, left_out = screen_features(table[seen], names, observed, ids)
    copied, copies = group_duplicates(select(names), grouped, nearly=True)
    timed, drift = infer_time(table, names, copied)
    usable = set(_list_features(table, timed))
    features = select([name for name in names if name in usable])
    timed, series = infer_series(features, timed)
    return Screened(features, timed, (*series, *left_out, *copies, *recurring, *drift))


def infer_series(features: pl.DataFrame, rows: Rows) -> tuple[Rows, list[Check]]:
    """Without `series`, the rows with the features that tell a timestamp's rows apart as that."""
    case, roles = rows.case, rows.case.columns
    if not case.quantity or roles.series or roles.time is None or roles.time not in features.columns:
        return rows, []
    if not (names := find_series_columns(features, roles.time, features.columns)):
        return rows, []
    case = case.changed(columns=roles.model_dump() | {"series": names})
    cause = f"Each {roles.time!r} has one row for each {listing(names)}, so that was taken as `series`."
    check = Check("inferred-series", cause, "State it under [columns].")
    return replace(rows, case=case, series=identify_series(features, tuple(names))), [check]


def find_readable_ids(table: pl.DataFrame, screened: Screened) -> list[str]:
    """Text that was left out only for having a new value in each row. A user's estimator may know how to read it."""
    left_out = [name for name in _list_features(table, screened.rows) if name not in screened.features]
    return list_text_ids(table, left_out, screened.rows)


def _list_features(table: pl.DataFrame, rows: Rows) -> list[str]:
    case, roles = rows.case, rows.case.columns
    apart = [case.outcome, case.baseline_column, roles.group, roles.weight, *roles.ignore, *roles.known_later]
    apart += [case.history.action, case.history.propensity] if case.history else []
    apart += [*list_decided_columns(case, table.columns), *case.paid_columns]
    # A date has a weekday and a season. A bare counter only ever runs past what a classifier has seen.
    if roles.time and not (case.quantity or table[roles.time].dtype.is_temporal()):
        apart.append(roles.time)
    unusable = {plain(name) for name in apart if name}
    return [name for name in table.columns if plain(name) not in unusable]
