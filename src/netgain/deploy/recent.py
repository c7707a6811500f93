"""Bringing a policy up to date with a table of the latest outcomes."""

from typing import Any

from netgain.case import messages
from netgain.case.case import Case
from netgain.case.history import ACTION
from netgain.deploy.fitted_policy import FittedPolicy
from netgain.errors import InputError, find
from netgain.files.readers import Needs, Reading, read_table
from netgain.files.sources import open_source


def read_stock_as_decided(case: Case, names: list[str]) -> Case:
    """Under `caps`, a table without the case's own column of stock has it as `decide` wrote it."""
    if not (case.history and case.history.caps):
        return case
    stock = case.history.action
    is_decided = ACTION in names and not (stock and find(stock, names))
    return case.changed(history={"action": ACTION if is_decided else stock, "caps": True})


def read_recent(case: Case, fitted: FittedPolicy, data: Any, reading: Reading) -> FittedPolicy:
    """The policy, knowing the outcomes in `data` too. Under `caps`, the stock is there as well."""
    if data is None:
        return fitted
    if not (case.lead_days and (time := case.columns.time)):
        raise InputError(
            "This policy reads no recent outcomes. Add lead_days to [quantity], and fit it again."
        )
    try:
        source, numbers = open_source(data, reading), {case.outcome}
        case = read_stock_as_decided(case, source.names)
        if case.history_column:
            numbers.add(case.history_column)
        series = frozenset(case.columns.series)
        texts = series & fitted.source.needs.texts
        needs = Needs(frozenset(numbers), frozenset([time]), series, texts, others=False)
        table = read_table(source, needs, reading).frame
        if not table.height:
            raise messages.no_rows()
        is_date = table[time].dtype.is_temporal()
        if any(each.name == time and each.is_date != is_date for each in fitted.columns):
            now, then = ("dates", "numbers") if is_date else ("numbers", "dates")
            raise InputError(f"The column {time!r} holds {now}, but held {then} in training.")
        return fitted.with_recent(table, case)
    except InputError as error:
        raise InputError(f"In the table of recent outcomes: {error}") from None
