"""Refusing amounts that were rescaled on their way to a `MoneyClassifier`."""

import inspect
from collections.abc import Iterator

import numpy as np
import polars as pl
from sklearn.pipeline import Pipeline

from netgain.case.case import Case
from netgain.errors import Check, find
from netgain.integrations.row_lookup import as_frame, is_frame

REMEDY = (
    "Move the steps that prepare columns inside, as in MoneyClassifier(make_pipeline(scaler, model), case)."
)


def refuse_rescaled_amounts(frame: pl.DataFrame, case: Case) -> None:
    """Refuse a column of the payoff that an enclosing pipeline has changed, or that is standardised."""
    names = [
        name
        for each in (*case.payoff_columns, case.columns.weight)
        if each and (name := find(each, frame.columns))
    ]
    originals = list(_find_pipeline_inputs()) if names else []
    for column in frame[names] if names else ():
        is_changed = any(
            _is_changed(column, table[column.name]) for table in originals if column.name in table
        )
        if is_changed or _is_standardised(column):
            cause = f"The case reads the amounts in {column.name!r}, and they have been rescaled."
            case.refuse_unless_accepted(Check("rescaled-amounts", cause, REMEDY))


def _find_pipeline_inputs() -> Iterator[pl.DataFrame]:
    """The X of each pipeline that is being fitted. A step is told nothing of those before it, but the call stack is."""
    call = inspect.currentframe()
    while call := call.f_back if call else None:
        if call.f_code.co_name.startswith("fit") and isinstance(call.f_locals.get("self"), Pipeline):
            x = call.f_locals.get("X")
            if is_frame(x) or (isinstance(x, np.ndarray) and x.ndim == 2):
                yield as_frame(x)


def _is_changed(column: pl.Series, original: pl.Series) -> bool:
    """Whether it has values that the original lacks, other than one that fills its blanks."""
    if not column.dtype.is_numeric():
        return False
    ours, theirs = (each.cast(pl.Float32, strict=False).fill_nan(None) for each in (column, original))
    new = ours.filter(~ours.is_in(theirs.implode())).n_unique()
    return new > theirs.has_nulls()


def _is_standardised(column: pl.Series) -> bool:
    if not column.dtype.is_float() or column.n_unique() < 3:
        return False
    values = column.cast(pl.Float64).to_numpy()
    return bool(abs(values.mean()) < 1e-5 and min(abs(values.std(ddof=n) - 1) for n in (0, 1)) < 1e-5)
