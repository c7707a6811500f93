"""Outcomes and actions as people spell them in a table."""

import re
from collections.abc import Callable, Iterable, Mapping

import numpy as np
import polars as pl

from netgain.arrays import Array, Ints
from netgain.errors import InputError, in_rows, listing, plain, suggest

TRUTH = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_WHOLE = re.compile(r"(-?[0-9]+)[.,]0*")


def label(value: object) -> str:
    """One spelling for values that mean the same: 1, 1.0, true and ' Yes'."""
    text = plain(value)
    return whole.group(1) if (whole := _WHOLE.fullmatch(text)) else TRUTH.get(text, text)


def indexed(groups: Iterable[Iterable[object]], what: str) -> dict[str, int]:
    """From each label to the position of its group."""
    index: dict[str, int] = {}
    for position, values in enumerate(groups):
        for value in values:
            if index.setdefault(label(value), position) != position:
                raise InputError(f"Two {what} are both written {value!r}. Give each its own.")
    return index


def refuse_blanks(column: pl.Series, start: int = 0) -> None:
    if column.null_count() or (column.dtype.is_float() and column.is_nan().any()):
        blank = (column.fill_nan(None) if column.dtype.is_float() else column).is_null().arg_true()
        raise InputError(
            f"The column {column.name!r} is blank in {in_rows((blank + start).to_list())}. "
            "Fill those cells, or remove the rows."
        )


def encode(column: pl.Series, index: Mapping[str, int], what: str, start: int = 0) -> Ints:
    """Each row's position in `index`. A value that isn't there is an error."""
    refuse_blanks(column, start)
    if column.dtype.is_integer():
        values = column.to_numpy()
        low, high = int(values.min()), int(values.max())
        if all(index.get(str(value)) == value for value in range(low, high + 1)):
            return values
    found = column.unique(maintain_order=True)
    codes = [index.get(label(value)) for value in found.head(10_000)]
    if None in codes or len(codes) < len(found):
        strange = found.filter(pl.Series([label(value) not in index for value in found]))
        rows = (column.is_in(strange.implode()).arg_true() + start).to_list()
        raise InputError(
            f"The column {column.name!r} holds {listing(strange, most=3)} in {in_rows(rows)}, "
            f"which the case doesn't list among its {what}. {suggest(str(strange[0]), index)}"
        )
    return np.asarray(column.replace_strict(found, codes, return_dtype=pl.Int8).to_numpy())


def mapped(column: pl.Series, convert: Callable[[str], object], dtype: type) -> Array:
    """`convert` applied to each value's label. A blank has the empty label."""
    few = len(column) <= 32  # then finding the distinct values costs more than it saves
    found = column if few else column.unique()
    converted: Array = np.array([convert("" if value is None else label(value)) for value in found.to_list()], dtype)
    if few:
        return converted
    return converted.take(column.replace_strict(found, np.arange(len(found)), return_dtype=pl.Int64).to_numpy())
