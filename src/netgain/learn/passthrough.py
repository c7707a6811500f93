"""The user's table as their own estimator expects it: their columns, dtypes, frame library and labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib.util import find_spec
from typing import Any

import numpy as np
import polars as pl

from netgain.case.rows import Rows
from netgain.files.frames import series_from_array
from netgain.files.options import Needs, Source, strip_verbatim, verbatim
from netgain.files.readers import read_table


@dataclass(frozen=True)
class Passthrough:
    """Picks an estimator's columns from a table that was read by `needs`."""

    columns: Mapping[str, str]  # from the estimator's name for each, in its order, to the table's
    needs: Needs

    @property
    def levels(self) -> tuple[int, ...]:
        return (0,) * len(self.columns)

    def transform(self, table: pl.DataFrame) -> Any:
        return pl.DataFrame([table[column].alias(name) for name, column in self.columns.items()])


@dataclass(frozen=True)
class FrameFormat:
    """The kind of table that an estimator is handed. Reading leaves only a few dtypes, and this restores the rest."""

    library: str  # "pandas", "polars" or "numpy"
    dtypes: Mapping[str, Any] = field(default_factory=dict)  # of that library

    def convert(self, table: pl.DataFrame) -> Any:
        if self.library == "numpy":
            return table.to_numpy(writable=True)
        if self.library == "polars":
            return pl.DataFrame([_to_polars(column, self.dtypes.get(column.name)) for column in table])
        import pandas as pd

        return pd.DataFrame({c.name: _to_pandas(c, self.dtypes.get(c.name)) for c in table})


@dataclass(frozen=True)
class UserTable:
    """What users' estimators are adapted to. Nothing is worked out unless one of them asks."""

    sources: Sequence[Source]  # whose rows, one after the other, are those of `table`
    table: pl.DataFrame  # as it was read
    features: pl.DataFrame  # the columns that passed screening
    ids: Sequence[str]  # columns of text that were left out only for having a new value in each row
    rows: Rows
    pos_label: int
    classes: Sequence[Any] = ()  # the label of each outcome, where the table has codes in their place

    @cached_property
    def labels(self) -> tuple[Any, ...]:
        """Each outcome as the table first writes it, or None if no row has it."""
        case = self.rows.case
        if self.classes or not case.outcome_names:
            return tuple(self.classes)
        column = self._altered.get(case.outcome, self.table[case.outcome])
        first = dict(zip(*np.unique(self.rows.outcome, return_index=True), strict=True))
        return tuple(column[int(first[k])] if k in first else None for k in range(len(case.outcome_names)))

    @cached_property
    def frame_format(self) -> FrameFormat:
        source = self.sources[0]
        library = source.library or ("pandas" if find_spec("pandas") else "polars")
        if source.dtypes:
            return FrameFormat(library, source.dtypes())
        if library == "polars":
            return FrameFormat(library, self._schema)
        import pandas as pd

        categorical = (name for name, kind in self._schema.items() if kind in (pl.Categorical, pl.Enum))
        levels = {name: self._column(name).drop_nulls().unique().sort().to_list() for name in categorical}
        return FrameFormat(library, {name: pd.CategoricalDtype(own) for name, own in levels.items()})

    @cached_property
    def columns(self) -> pl.DataFrame:
        """`features`, and a verbatim copy of each of `ids` and of any text that reading changed."""
        copied = [*self.ids, *(name for name in self.features.columns if name in self._altered)]
        return pl.DataFrame([*self.features, *(self._column(name).alias(verbatim(name)) for name in copied)])

    def select(self, names: Mapping[str, str]) -> Passthrough:
        """`names` leads from the estimator's name for each column to the user's."""
        copied = frozenset(name for name in names.values() if verbatim(name) in self.columns)
        # The models of amounts that are known only later read every feature.
        is_all_read = bool(self.rows.case.columns.known_later)
        read = [c for c in self.features if is_all_read or c.name in {*names.values()} - copied]
        numbers = frozenset(column.name for column in read if column.dtype.is_numeric())
        dates = frozenset(column.name for column in read if column.dtype in (pl.Date, pl.Datetime))
        labels = frozenset(column.name for column in read) - numbers - dates
        texts = frozenset(column.name for column in read if column.dtype == pl.String)
        needs = Needs(
            labels=labels, texts=texts, lenient_numbers=numbers, lenient_timestamps=dates, verbatim=copied
        )
        return Passthrough({own: verbatim(n) if n in copied else n for own, n in names.items()}, needs)

    def _column(self, name: str) -> pl.Series:
        return self._altered.get(name, self.table[name])

    @cached_property
    def _schema(self) -> dict[str, pl.DataType]:
        source, names = self.sources[0], [*self.features.columns, *self.ids]
        names = [name for name in names if name in source.names]
        return dict(next(source.parts(names, True)).frame.schema) if source.typed and names else {}

    @cached_property
    def _altered(self) -> dict[str, pl.Series]:
        """The columns of text that reading trimmed or parsed, as they were written."""
        names = [*self.features.columns, *self.ids, self.rows.case.outcome]
        texts = {name for name, kind in self._schema.items() if kind in (pl.String, pl.Categorical, pl.Enum)}
        texts |= {name for name in names if self.table[name].dtype == pl.String}
        if not texts:
            return {}
        needs = Needs(verbatim=frozenset(texts), others=False)
        parts = [read_table(source, needs).frame for source in self.sources]
        written = {name: pl.concat([part[verbatim(name)] for part in parts]) for name in texts}
        return {name: cells for name, cells in written.items() if not cells.equals(self.table[name])}


def drop_verbatim(table: pl.DataFrame) -> pl.DataFrame:
    kept = [column for column in table if strip_verbatim(column.name) == column.name]
    return table if len(kept) == table.width else pl.DataFrame(kept or None, height=table.height)


def _to_polars(column: pl.Series, dtype: Any) -> pl.Series:
    """In `dtype`, unless new rows have values that it can't hold."""
    if dtype is None or column.dtype == dtype or (dtype.is_integer() and column.dtype.is_float()):
        return column
    if dtype == pl.Duration:
        return (column * 1e6).round().cast(pl.Int64).cast(pl.Duration("us")).cast(dtype)
    if dtype == pl.Time:
        return column.str.to_time()
    if zone := getattr(dtype, "time_zone", None):
        return column.cast(pl.Datetime(dtype.time_unit)).dt.replace_time_zone(zone, ambiguous="earliest")
    cast = (column.cast(pl.String) if dtype in (pl.Categorical, pl.Enum) else column).cast(
        dtype, strict=False
    )
    return cast if cast.null_count() == column.null_count() else column


def _to_pandas(column: pl.Series, dtype: Any) -> Any:
    """Likewise. Polars' own `to_pandas` would need pyarrow, which is no dependency."""
    import pandas as pd

    if isinstance(dtype, pd.CategoricalDtype):
        levels = series_from_array(column.name, dtype.categories)
        if levels.dtype.is_numeric() and column.dtype == pl.String:  # reading writes codes as text
            column = column.cast(levels.dtype, strict=False)
        known = levels.to_list()
        new = sorted({*column.drop_nulls().unique()} - {*known})
        places = {value: place for place, value in enumerate([*known, *new])} | {None: -1}
        dtype = pd.CategoricalDtype([*dtype.categories, *new], dtype.ordered) if new else dtype
        return pd.Categorical.from_codes([places[value] for value in column.to_list()], dtype=dtype)
    values = column.to_numpy(writable=True)
    if values.dtype == object:  # scikit-learn's imputers take NaN for a blank, and not None
        values[column.is_null().to_numpy()] = np.nan
    series = pd.Series(values)
    if dtype is None or series.dtype == dtype:
        return series
    if dtype.kind == "m":
        return pd.to_timedelta(series, unit="s").astype(dtype)
    if zone := getattr(dtype, "tz", None):
        return series.dt.tz_localize(zone, ambiguous=np.ones(len(series), bool)).astype(dtype)
    if dtype.kind in "biu":
        has_blanks = isinstance(dtype, np.dtype) and column.has_nulls()
        if has_blanks or (column.dtype.is_float() and (column != column.round()).any()):
            return series
    return series.astype(dtype)
