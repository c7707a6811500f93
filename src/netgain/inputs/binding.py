"""From the columns of a table to the checked arrays of `Rows`."""

from dataclasses import replace

import numpy as np
import polars as pl

from netgain.arrays import Array, Flags, Floats
from netgain.case import messages
from netgain.case.calendar import count_periods_a_year
from netgain.case.case import Case
from netgain.case.columns import period_column, to_codes, to_floats, to_numbers, to_time
from netgain.case.history import HIDDEN
from netgain.case.labels import label, map_labels, refuse_blanks
from netgain.case.rows import Rows
from netgain.case.validation import MAX_CHOICES
from netgain.decide.problems import problem_of
from netgain.errors import InputError, in_rows
from netgain.inputs.action_log import bind_log, fill_hidden
from netgain.inputs.recent_sales import RecentSales
from netgain.inputs.series import identify_series


def bind(
    table: pl.DataFrame,
    case: Case,
    *,
    outcomes: bool = True,
    history: bool = True,
    baseline_rule: bool = False,
    start: int = 0,
) -> Rows:
    """Check and convert the columns that `case` names. Roles whose column isn't in `table` stay empty."""
    problem, roles, present = problem_of(case), case.columns, set(table.columns)
    if outcomes and table.is_empty():
        raise messages.no_rows()
    log = bind_log(table, case, start) if outcomes and history else None
    if log and log.arm is not None:
        table = fill_hidden(table, case, log.arm == HIDDEN)
    outcome = _encode_outcome(table[case.outcome], case, start) if outcomes else np.empty(0, np.int8)
    later = roles.known_later
    columns = {
        name: to_floats(table[name]) if name in later else _payoff_column(table[name], kind, start)
        for name, kind in case.payoff_columns.items()
        if outcomes or name not in later
    }
    if (outcomes or baseline_rule) and present >= {*case.baseline_rule_columns}:
        columns |= {
            n: _payoff_column(table[n], kind, start) for n, kind in case.baseline_rule_columns.items()
        }
    for name, kind in case.price_columns.items():  # blank where a source was not consulted
        if name in present and name not in columns:
            columns[name] = to_floats(table[name]) if kind is float else map_labels(table[name], str, object)
    baseline = case.baseline_column
    periods = {per: period_column(table, per, case) for per in case.capacity_periods}
    codes = {per: to_codes(column, start) for per, column in periods.items()}
    rows = Rows(
        case,
        table.height,
        range(start, start + table.height),
        columns,
        outcome,
        weights=_weights(table[roles.weight], start) if roles.weight in present else None,
        baseline_actions=problem.encode_actions(table[baseline], start) if baseline in present else None,
        periods=codes,
        period_rows={per: np.bincount(own) for per, own in codes.items()},
        scope="workload" if outcomes else "batch",
        periods_a_year={p: n for p in periods if outcomes and (n := count_periods_a_year(periods[p], p))},
        groups=to_codes(table[roles.group]) if roles.group in present else None,
        time=to_time(table[roles.time]) if roles.time in present and outcomes else None,
        log=log,
        series=identify_series(table, roles.series) if roles.series and outcomes else None,
    )
    if outcomes and case.lead_days and roles.time in present:
        rows = replace(rows, rule_of_thumb=RecentSales.from_table(table, case).apply_rule_of_thumb(table))
    for name, index in delayed_amounts(case) if outcomes else ():
        if (unknown := ~np.isfinite(columns[name]) & has_outcome(rows, index)).any():
            where = f"{rows.describe(unknown)}, where the gain depends on it"
            raise messages.blank(name, where, "blank or infinite")
    return rows


def _encode_outcome(column: pl.Series, case: Case, start: int) -> Array:
    if case.gain and column.dtype.is_float():
        column = column.fill_nan(None)
    if case.gain and column.has_nulls():
        where = in_rows((column.is_null().arg_true() + start).to_list())
        if not case.history_column:
            raise messages.blank_outcome(column.name, where)
        raise InputError(
            f"The column {column.name!r} is blank in {where}, where `history` says that the outcome is seen. "
            "Fill those cells, or use a period whose outcomes are all in."
        )
    return problem_of(case).encode_outcome(column, start)


def delayed_amounts(case: Case) -> list[tuple[str, int]]:
    """Each column known only later, with each outcome under which the payoff needs it."""
    return [
        (name, index)
        for name in case.columns.known_later
        for index, formulas in enumerate(problem_of(case).formulas_by_outcome())
        if any(name in formula.names for formula in formulas)
    ]


def has_outcome(rows: Rows, index: int) -> Flags:
    """For an outcome of `delayed_amounts`. Where outcomes have no names, every row has it."""
    return np.asarray(rows.outcome == index) if rows.case.outcome_names else np.ones(rows.size, bool)


def list_outcomes(column: pl.Series) -> list[str]:
    """The distinct outcomes, for a case that names none."""
    if column.is_empty():
        raise messages.no_rows()
    refuse_blanks(column)
    found = column.unique().sort()
    if len(found) > 10 * MAX_CHOICES:
        raise InputError(
            f"The outcome {column.name!r} has {len(found):,} values. For a number, use [quantity]."
        )
    spellings = {label(value): str(value).strip().removesuffix(".0") for value in found}
    return list(spellings.values())


def _payoff_column(column: pl.Series, kind: type, start: int) -> Array:
    if kind is float or (kind is object and (column.dtype.is_numeric() or column.dtype == pl.Boolean)):
        return to_numbers(column, start)
    return map_labels(column, str, object)


def _weights(column: pl.Series, start: int) -> Floats:
    weights = to_numbers(column, start)
    if len(negative := np.flatnonzero(weights < 0)):
        raise messages.negative_weight(column.name, in_rows((negative + start).tolist()))
    if len(weights) > 1 and not weights.any():
        raise messages.no_weight(column.name)
    return weights
