"""Read a table from a file or a frame, with each column in the type that the case needs.

Text is typed a whole column at a time: its cells are surveyed, one reading is chosen, and all are converted.
A file that is read in batches is surveyed to its end first, so every batch gets the same reading.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

import polars as pl

from netgain.errors import Check, InputError
from netgain.files.column_profile import SAMPLE, Profile, merge_profiles, strip_whitespace
from netgain.files.column_selection import Column, select_columns
from netgain.files.dtypes import normalize_dtype
from netgain.files.options import Dialect, Needs, Reading, Source, Table
from netgain.files.sources import open_source
from netgain.files.type_inference import (
    ColumnFormat,
    Role,
    ValueType,
    convert,
    detect_conventions,
    guess_types,
    holds_amounts,
    infer_format,
    parse,
)

__all__ = ["Needs", "Reading", "Table", "read_batches", "read_table"]

_ALL_COLUMNS, _DEFAULTS = Needs(), Reading()
_Result = TypeVar("_Result")


def read_table(source: Any, needs: Needs = _ALL_COLUMNS, reading: Reading = _DEFAULTS) -> Table:
    opened = open_source(source, reading)
    wanted, unnamed = select_columns(opened, needs)
    parts = list(opened.parts(_columns(opened, wanted), False))
    raw = parts[0].frame if len(parts) == 1 else pl.concat([part.frame for part in parts])
    table_conventions = _detect_table_conventions(opened)

    def read(want: Column, text: pl.Series, role: Role) -> tuple[pl.Series, ColumnFormat]:
        parsed = {kind: parse(text, kind, role, reading) for kind in guess_types(text, role)}
        form = infer_format(
            want.name, role, {kind: p.profile for kind, p in parsed.items()}, reading, table_conventions
        )
        return convert(text, form, parsed[form.kind] if form.kind else None), form

    table = _convert_columns(raw, opened, wanted, read)
    return Table(table.frame, parts[-1].notes + unnamed + table.notes)


def read_batches(
    source: Any, needs: Needs = _ALL_COLUMNS, reading: Reading = _DEFAULTS
) -> Iterator[tuple[pl.DataFrame, Table]]:
    """Each batch as it was, and typed. There is at least one, and the first has the whole file's notes."""
    opened = open_source(source, reading)
    wanted, unnamed = select_columns(opened, needs)
    forms, notes = _infer_formats(opened, wanted, reading)

    def read(want: Column, text: pl.Series, role: Role) -> tuple[pl.Series, ColumnFormat]:
        form = forms[want]
        return convert(text, form, parse(text, form.kind, role, reading) if form.kind else None), form

    for number, part in enumerate(opened.parts(opened.names, True)):
        table = _convert_columns(part.frame, opened, wanted, read)
        yield part.frame, Table(table.frame, () if number else notes + unnamed + table.notes)


def detect_dialect(source: Source, reading: Reading) -> Dialect:
    """Cells are passed on as they were written, so numbers that are added beside them must be written alike."""
    marks = _detect_table_conventions(source)() & {".", ","}
    decimal = reading.decimal or (min(marks) if len(marks) == 1 else source.decimal) or "."
    return Dialect(
        (source.separator or ",").replace("\t", ","), decimal, source.encoding, bool(source.separator)
    )


def _columns(source: Source, wanted: list[Column]) -> list[str]:
    """The columns to load. If none is wanted, one still gives the number of rows."""
    return list(dict.fromkeys([want.column for want in wanted])) or source.names[:1]


def _role_of_text(cells: pl.Series, source: Source, role: Role) -> Role | None:
    """The role in which text is read, or None if a typed source means it as it stands."""
    if not source.typed or cells.dtype.is_numeric():  # integers of over 64 bits are read from their text
        return role
    if role is Role.FEATURE:
        return role if cells.dtype == pl.String and holds_amounts(cells) else Role.TEXT_FEATURE
    return None if role is Role.LABEL else role


def _convert_columns(
    raw: pl.DataFrame,
    source: Source,
    wanted: list[Column],
    read: Callable[[Column, pl.Series, Role], tuple[pl.Series, ColumnFormat]],
) -> Table:
    before = raw.get_columns()
    columns = dict(zip(raw.columns, before, strict=True))

    def one(want: Column) -> tuple[pl.Series | None, tuple[Check, ...]]:
        cells = normalize_dtype(columns[want.column], want.role)
        if cells is None:
            message = f"Column {want.name!r} holds lists, records or binary data"
            if want.role is not Role.FEATURE:
                raise InputError(f"{message}. It needs one plain value in each row.")
            return None, (Check("unused-columns", f"{message}, and is left out."),)
        if type(cells.dtype) is not pl.String:
            return cells, ()
        if role := _role_of_text(columns[want.column], source, want.role):
            cells, form = read(want, cells, role)
            return cells, form.notes
        return strip_whitespace(cells), ()

    results = _map_columns(one, wanted, raw.height if pl.String in raw.dtypes else 0)
    notes = tuple(note for _, notes in results for note in notes)
    kept = {want.name: cells for want, (cells, _) in zip(wanted, results, strict=True) if cells is not None}
    if list(kept) == list(columns) and list(map(id, kept.values())) == list(map(id, before)):
        return Table(raw, notes)
    renamed = [cells.alias(name) for name, cells in kept.items()]
    return Table(pl.DataFrame(renamed or None, height=raw.height), notes)


def _infer_formats(
    source: Source, wanted: list[Column], reading: Reading
) -> tuple[dict[Column, ColumnFormat], tuple[Check, ...]]:
    """The reading of each column of text, from a pass over all of it, and the source's own notes."""
    roles: dict[Column, Role] = {}
    tried: dict[Column, dict[ValueType, Profile]] = {}
    offset, notes = 0, tuple[Check, ...]()
    for number, part in enumerate(source.parts(_columns(source, wanted), True)):
        for want in list(roles) if number else wanted:
            cells = part.frame[want.column]
            text = normalize_dtype(cells, want.role)
            if (
                text is None
                or text.dtype != pl.String
                or not (role := _role_of_text(cells, source, want.role))
            ):
                continue
            if not number:
                roles[want], tried[want] = role, {kind: {} for kind in guess_types(text, role)}
            for kind, profile in tried[want].items():
                tried[want][kind] = merge_profiles(profile, parse(text, kind, role, reading).profile, offset)
        offset, notes = offset + part.frame.height, part.notes
        if source.typed and not any(tried.values()):
            break
    table_conventions = _detect_table_conventions(source)
    return {
        want: infer_format(want.name, role, tried[want], reading, table_conventions)
        for want, role in roles.items()
    }, notes


def _detect_table_conventions(source: Source) -> Callable[[], set[str]]:
    """The conventions that a file's first rows show. They are looked up only if a column is ambiguous."""

    @cache
    def shown() -> set[str]:
        if source.typed:
            return set()
        ways = detect_conventions(next(source.parts(source.names, True)).frame.head(SAMPLE))
        return ways | {source.decimal} if source.decimal and "." in ways else ways

    return shown


def _map_columns(work: Callable[[Column], _Result], wanted: Iterable[Column], texts: int) -> list[_Result]:
    """Polars works on one column with one thread, so long columns of text are taken side by side."""
    if texts < 100_000:
        return list(map(work, wanted))
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return list(pool.map(work, wanted))
