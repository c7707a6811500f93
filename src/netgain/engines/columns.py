"""Some columns of a table in an engine, in the types that a case needs."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import polars as pl

from netgain.case import messages
from netgain.case.labels import Choices, label
from netgain.engines.backends import MICROSECONDS_A_DAY
from netgain.engines.expressions import divide
from netgain.engines.lazy_table import LazyTable
from netgain.engines.query import Query, float_literal, fresh_name, int_literal
from netgain.errors import InputError
from netgain.formatting import count

OnBlank = (
    Callable[[str, str], InputError] | None
)  # the error, from the column and the rows; None allows blanks
MOST_LABELS = 10_000


@dataclass(frozen=True)
class EngineColumns:
    query: Query
    stored: Mapping[str, str]  # from each name as the case spells it to its column in the query
    types: Mapping[str, nw.dtypes.DType]

    @classmethod
    def select(cls, table: LazyTable, names: Iterable[str]) -> "EngineColumns":
        stored = {name: fresh_name() for name in sorted(set(names))}
        frame = nw.from_native(table.select(list(stored), list(stored.values())))
        schema = frame.collect_schema()
        return cls(Query(table.engine, frame), stored, {name: schema[own] for name, own in stored.items()})

    def raw(self, name: str) -> nw.Expr:
        if self.types[name].is_nested() or self.types[name] in (nw.Binary, nw.Object):
            raise InputError(
                f"Column {name!r} holds lists, records or binary data. It needs one plain value in each row."
            )
        return nw.col(self.stored[name])

    def is_number(self, name: str) -> bool:
        return self.types[name].is_numeric() or self.types[name] == nw.Boolean

    def is_timestamp(self, name: str) -> bool:
        return self.types[name] in (nw.Date, nw.Datetime)

    def has_zone(self, name: str) -> bool:
        return getattr(self.types[name], "time_zone", None) is not None

    def numbers(self, name: str, *, local_time: bool = False) -> nw.Expr:
        """In float64, and null where there is no finite value. A timestamp is in days since 1970, in UTC by default."""
        if self.is_timestamp(name):
            engine = self.query.engine
            add = (
                engine.add_local_microseconds
                if local_time and self.has_zone(name)
                else engine.add_microseconds
            )
            since = self.query.add_native_column(add, self.raw(name))
            return self.query.add_column(divide(since.cast(nw.Float64), float_literal(MICROSECONDS_A_DAY)))
        values = self.raw(name).cast(nw.Float64)
        return self.query.add_column(nw.when(values.is_finite()).then(values))

    def labels(self, name: str) -> nw.Expr:
        """Values that come back to Python as the engine has them."""
        if self.types[name].is_float() or self.types[name] == nw.Decimal:
            return self.numbers(name)
        return self.raw(name) if self.is_number(name) else self.raw(name).cast(nw.String)

    def distinct(self, name: str, on_blank: OnBlank = messages.blank) -> pl.DataFrame:
        """The commonest values of a column, with their `rows`."""
        values = self.labels(name)
        found = self.query.aggregate({"value": values}, commonest=MOST_LABELS + 1)
        if found.is_empty():
            raise messages.no_rows()
        if on_blank and (blanks := sum(rows for value, rows in found.iter_rows() if not _label(value))):
            raise on_blank(name, count(blanks, "row"))
        return found

    def encode(self, name: str, choices: Choices, on_blank: OnBlank = messages.blank) -> nw.Expr:
        """Each row's position among the choices, or -1 for a blank. A value that isn't there is an error."""
        found, codes = self.distinct(name, on_blank), {**choices.index, "": -1}
        strange = found.filter(pl.Series([_label(value) not in codes for value in found["value"]]))
        if len(strange) or len(found) > MOST_LABELS:
            strange = (strange if len(strange) else found).sort("rows", descending=True, maintain_order=True)
            rows = f"{'at least ' * (len(found) > MOST_LABELS)}{count(int(strange['rows'].sum()), 'row')}"
            raise messages.unlisted(name, strange["value"], rows, choices.kind, choices.written)
        return self.map_to_codes(name, {value: codes[_label(value)] for value in found["value"]})

    def map_to_codes(self, name: str, codes: Mapping[Any, int], otherwise: int = 0) -> nw.Expr:
        """Each row's code, by its value. `None` stands for a blank."""
        values, parts = self.labels(name), [int_literal(otherwise)]
        for code in set(codes.values()) - {otherwise}:
            own = [value for value in codes if codes[value] == code and value is not None]
            is_own = (values == own[0] if len(own) == 1 else values.is_in(own)) if own else values != values
            parts.append(is_own.fill_null(codes.get(None) == code).cast(nw.Int64) * (code - otherwise))
        return self.query.add_column(nw.sum_horizontal(parts))

    def polars_type(self, name: str) -> pl.DataType | None:
        """For a column of dates or timestamps."""
        kind = pl.Date() if self.types[name] == nw.Date else pl.Datetime()
        return kind if self.is_timestamp(name) else None


def refuse_blank(name: str, rows: int, fault: str = "blank") -> None:
    if rows:
        raise messages.blank(name, count(rows, "row"), fault)


def _label(value: object) -> str:
    return "" if value is None else label(value)
