"""From scikit-learn's X and y back to the rows of a table, so that amounts stay with their rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from netgain.arrays import Ints
from netgain.case.case import Case
from netgain.case.labels import map_labels
from netgain.errors import InputError, find, in_rows, listing, suggest
from netgain.files.forking import refuse_broken_fork
from netgain.files.frames import open_frame, series_from_values

PROBED_ROWS = 50  # of an array, to tell which of the table's columns each of its own is


def is_frame(x: Any) -> bool:
    return hasattr(x, "columns")


def as_frame(x: Any, names: Sequence[str] | None = None) -> pl.DataFrame:
    """A frame's columns without its index, or an array's under `names`. Cells are not interpreted."""
    refuse_broken_fork()
    if not is_frame(x):
        array = np.asarray(x)
        if array.ndim != 2:
            raise InputError(f"Expected X to be a frame or a dense 2D array, and got {type(x).__name__}.")
        is_named = names is not None and len(names) == array.shape[1]
        names = names if names is not None and is_named else [f"x{n}" for n in range(array.shape[1])]
        x = dict(zip(names, array.T, strict=True))
    source = open_frame(x)
    return next(source.parts([name for name in source.names if name not in source.index], False)).frame


def with_outcome(table: pl.DataFrame, y: Any, name: str) -> pl.DataFrame:
    values = np.asarray(y).ravel()
    if table.width and len(values) != table.height:
        raise InputError(f"X has {table.height:,} rows and y has {len(values):,}. Give one outcome a row.")
    is_numeric = values.dtype.kind in "biuf"
    outcome = pl.Series(name, values) if is_numeric else series_from_values(name, values.tolist())
    return pl.DataFrame([*(column for column in table if column.name != name), outcome])


def resolve_columns(table: pl.DataFrame, wanted: Sequence[str], what: str, remedy: str) -> list[str]:
    """`wanted`, as the table spells them."""
    for name in wanted:
        if find(name, table.columns) is None:
            raise InputError(
                f"The case reads the column {name!r}, which {what} lacks. {remedy} {suggest(name, table.columns)}"
            )
    return [str(find(name, table.columns)) for name in wanted]


def look_up_rows(x: Any, y: Any, data: Any, wanted: Sequence[str], case: Case) -> pl.DataFrame:
    """The `wanted` columns of `data`, for the rows of `x`."""
    table = as_frame(data)
    amounts = table[resolve_columns(table, wanted, "`data`", "Pass the whole table.")]
    features = as_frame(x) if is_frame(x) else _name_array_columns(as_frame(x), table)
    seen = with_outcome(features, y, case.outcome)
    shared = [name for name in seen.columns if name in table.columns]
    ours, theirs = (_make_comparable(frame, seen, shared, case) for frame in (seen, table))

    indexed = _match_by_index(x, data)
    if indexed is None:
        return amounts[_match_by_content(ours, theirs, amounts)]
    # An index that was reset is a position in disguise. It shows as values that belong to other rows.
    misaligned = [name for name in shared if _is_misaligned(ours[name], theirs[name], indexed)]
    if not misaligned:
        return amounts[indexed]
    try:
        return amounts[_match_by_content(ours, theirs, amounts)]
    except InputError:
        if len(misaligned) > 1 or misaligned == [case.outcome] or len(shared) == 1:
            raise
        return amounts[indexed]  # all else bears the index out, so that one feature was permuted


def _match_by_index(x: Any, data: Any) -> Ints | None:
    if not (hasattr(x, "iloc") and hasattr(data, "iloc") and data.index.is_unique):
        return None
    found = data.index.get_indexer(x.index)
    return None if (found < 0).any() else found


def _is_misaligned(ours: pl.Series, theirs: pl.Series, rows: Ints) -> bool:
    """Whether the values are the table's, but not those of `rows`. A rescaled column says nothing."""
    ours, theirs = ours.hash(), theirs.hash()
    return not (ours == theirs[rows]).all() and ours.is_in(theirs.implode()).all()


def _match_by_content(ours: pl.DataFrame, theirs: pl.DataFrame, amounts: pl.DataFrame) -> Ints:
    remedy = (
        "Add the payoff's columns to X, or give X and `data` as pandas frames with the same unique index."
    )
    if not ours.width:
        raise InputError(f"X has no column in common with `data`, so its rows can't be found there. {remedy}")
    known = pl.DataFrame({"key": theirs.hash_rows(), "amounts": amounts.hash_rows()}).with_row_index()
    known = known.group_by("key").agg(pl.col("index").first(), pl.col("amounts").n_unique())
    found = ours.hash_rows().to_frame("key").join(known, on="key", how="left", maintain_order="left")
    for faulty, fault in (
        (found["index"].is_null(), "no row of `data`"),
        (found["amounts"] > 1, f"several rows of `data` that differ in {listing(amounts.columns)}"),
    ):
        if faulty.any():
            raise InputError(f"In {in_rows(faulty.arg_true().to_list())}, X matches {fault}. {remedy}")
    return found["index"].to_numpy()


def _make_comparable(table: pl.DataFrame, seen: pl.DataFrame, names: list[str], case: Case) -> pl.DataFrame:
    """In types under which equal values are equal on both sides, at the precision that X has."""

    def comparable(column: pl.Series) -> pl.Series:
        if column.name == case.outcome and case.outcome_names:
            return pl.Series(
                column.name, map_labels(column, lambda v: case.outcome_index.get(v, -1), np.int64)
            )
        if column.dtype.is_numeric() or column.dtype == pl.Boolean:
            narrow = seen.schema[column.name] == pl.Float32
            return column.cast(pl.Float32 if narrow else pl.Float64).cast(pl.Float64).fill_nan(None)
        return column.cast(pl.Datetime("us") if column.dtype in (pl.Date, pl.Datetime) else pl.String)

    return pl.DataFrame([comparable(table[name]) for name in names])


def _name_array_columns(array: pl.DataFrame, table: pl.DataFrame) -> pl.DataFrame:
    """The columns of an array whose values occur in just one column of the table, under that one's name."""

    def rough(column: pl.Series) -> pl.Series:
        is_number = column.dtype.is_numeric() or column.dtype == pl.Boolean
        return (column.cast(pl.Float32).fill_nan(None) if is_number else column).hash()

    probes = pl.concat([rough(column.head(PROBED_ROWS)) for column in array])
    usable = [column for column in table if not column.dtype.is_nested() and column.dtype != pl.Object]
    holds = np.array([probes.is_in(rough(column).implode()).to_numpy() for column in usable])
    homes = holds.reshape(len(usable), array.width, -1).all(axis=2)
    homes &= homes.sum(axis=0) == 1
    homes &= homes.sum(axis=1, keepdims=True) == 1
    return pl.DataFrame([array[:, int(own)].alias(usable[home].name) for home, own in np.argwhere(homes)])
