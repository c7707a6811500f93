"""Read a table from a file or a frame, with each column in the type that the case needs.

Text is typed a whole column at a time: its cells are profiled, one format is inferred, and all are converted.
A file that is read in batches is profiled to its end first, so every batch gets the same format.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

import polars as pl

from netgain.errors import Check, InputError, find, listing, plain, suggest
from netgain.files import type_inference as inference
from netgain.files.column_profile import SAMPLE, Profile, merge_profiles, strip_whitespace
from netgain.files.options import Dialect, Needs, Reading, Source, Table, verbatim
from netgain.files.sources import open_source
from netgain.files.time_zones import find_offsets
from netgain.files.type_inference import ColumnFormat, Role, ValueType, convert, guess_types, parse

__all__ = ["Needs", "Reading", "Table", "read_batches", "read_table"]
_ALL_COLUMNS, _DEFAULTS = Needs(), Reading()
T = TypeVar("T")


class ColumnSpec(NamedTuple):
    name: str  # as the caller spells it
    column: str  # as the source spells it
    role: Role


def select_columns(source: Source, needs: Needs) -> tuple[list[ColumnSpec], tuple[Check, ...]]:
    """The columns to return, in the source's order, and a note on any left out for want of a name."""
    written = dict(zip(source.names, source.header, strict=True))
    roles: dict[str, Role | None] = dict.fromkeys(needs.present)
    for names, role in (
        (needs.labels, Role.LABEL),
        (needs.labels & needs.texts, Role.TEXT),
        (needs.lenient_timestamps, Role.LENIENT_TIMESTAMP),
        (needs.lenient_numbers, Role.LENIENT_NUMBER),
        (needs.timestamps, Role.TIMESTAMP),
        (needs.numbers, Role.NUMBER),
    ):
        roles.update(dict.fromkeys(names, role))
    named: dict[str, list[ColumnSpec]] = {}
    headings = Counter(source.header)
    for name, purpose in sorted(roles.items()):
        is_plain = name in written and headings[name] == 1  # a search for each would be quadratic
        column = name if is_plain else resolve_column(name, source, is_read=purpose is not None)
        if purpose and column in source.faults:
            raise InputError(f"Column {column!r} {source.faults[column]}")
        named.setdefault(column, []).extend([ColumnSpec(name, column, purpose)] if purpose else [])
    wanted, unnamed, faulty = [], [], []
    for column, header in written.items():
        if column in named:
            wanted += named[column]
        elif needs.others and not header:
            unnamed.append(column)
        elif needs.others and column in source.faults:
            faulty.append(f"Left out {column!r}, which {source.faults[column]}")
        elif needs.others and column not in source.index:
            wanted.append(ColumnSpec(column, column, Role.FEATURE))
    wanted += [
        ColumnSpec(verbatim(n), resolve_column(n, source), Role.VERBATIM) for n in sorted(needs.verbatim)
    ]
    levels = sorted(source.index - named.keys()) if needs.others else []
    reasons = {"for having no name": unnamed, "for being in the index (reset_index brings them in)": levels}
    notes = [f"Left out {why}: {listing(left_out)}." for why, left_out in reasons.items() if left_out]
    return wanted, tuple(Check("unused-columns", note) for note in notes + faulty)


def resolve_column(name: str, source: Source, *, is_read: bool = True) -> str:
    """The column that `name` stands for. One that is read must not share its name with another."""
    column = find(name, source.names)
    if column is not None and not (is_read and source.header.count(column) > 1):
        return column
    if alike := listing(header for header in source.header if plain(header) == plain(name)):
        raise InputError(f"The table has several columns named {name!r}: {alike}. Rename all but one.")
    is_unsplit = len(source.names) == 1 and not source.typed
    advice = " If these are several names, pass --separator." if is_unsplit else ""
    raise InputError(f"The table has no column {name!r}. {suggest(name, source.names)}{advice}")


def read_table(source: Any, needs: Needs = _ALL_COLUMNS, reading: Reading = _DEFAULTS) -> Table:
    """The columns that `needs` asks for, typed, with a note on all that was skipped or assumed."""
    opened = open_source(source, reading)
    specs, unnamed = select_columns(opened, needs)
    parts = list(opened.parts(_columns(opened, specs), False))
    texts = (spec.column for spec in specs if spec.role in (Role.TEXT, Role.VERBATIM))
    if opened.separator and any(parts[0].frame[column].dtype != pl.String for column in texts):
        parts = list(
            opened.parts(_columns(opened, specs), True)
        )  # a whole read parses what looks like floats
    raw = parts[0].frame if len(parts) == 1 else pl.concat([part.frame for part in parts])
    conventions = _defer_conventions(opened)

    def read(spec: ColumnSpec, text: pl.Series, role: Role) -> tuple[pl.Series, ColumnFormat]:
        parsed = {kind: parse(text, kind, role, reading) for kind in guess_types(text, role)}
        profiles = {kind: column.profile for kind, column in parsed.items()}
        form = inference.infer_format(spec.name, role, profiles, reading, conventions)
        return convert(text, form, parsed[form.kind] if form.kind else None), form

    table = _convert_columns(raw, opened, specs, read)
    table = _to_local_time(table, raw, specs) if needs.local_time else table
    return replace(table, notes=parts[-1].notes + unnamed + table.notes)


def read_batches(
    source: Any, needs: Needs = _ALL_COLUMNS, reading: Reading = _DEFAULTS
) -> Iterator[tuple[pl.DataFrame, Table]]:
    """Each batch as it was, and typed. There is at least one, and the first has the whole file's notes."""
    opened = open_source(source, reading)
    specs, unnamed = select_columns(opened, needs)
    forms, notes = _infer_formats(opened, specs, reading)

    def read(spec: ColumnSpec, text: pl.Series, role: Role) -> tuple[pl.Series, ColumnFormat]:
        form = forms[spec]
        return convert(text, form, parse(text, form.kind, role, reading) if form.kind else None), form

    for number, part in enumerate(opened.parts(opened.names, True)):
        table = _convert_columns(part.frame, opened, specs, read)
        table = _to_local_time(table, part.frame, specs) if needs.local_time else table
        yield part.frame, replace(table, notes=() if number else notes + unnamed + table.notes)


def read_as_written(source: Source) -> pl.DataFrame:
    """Every column, with the cells of a text file as text. Only a whole read parses what looks like floats."""
    parts = [part.frame for part in source.parts(source.names, bool(source.separator))]
    return parts[0] if len(parts) == 1 else pl.concat(parts)


def detect_dialect(source: Source, reading: Reading) -> Dialect:
    """The input's separator, decimal mark and encoding. Numbers added beside its cells must be written alike."""
    marks = _defer_conventions(source)() & {".", ","}
    decimal = reading.decimal or (min(marks) if len(marks) == 1 else source.decimal) or "."
    separator = (source.separator or ",").replace("\t", ",")
    return Dialect(separator, decimal, source.encoding, is_all_text=bool(source.separator))


def _columns(source: Source, specs: list[ColumnSpec]) -> list[str]:
    """The columns to load. If none is wanted, one still gives the number of rows."""
    return list(dict.fromkeys([spec.column for spec in specs])) or source.names[:1]


def _role_of_text(cells: pl.Series, source: Source, role: Role) -> Role | None:
    """The role in which text is read, or None if a typed source means it as it stands."""
    if role in (Role.TEXT, Role.VERBATIM):
        return None
    if not source.typed or cells.dtype.is_numeric():  # integers of over 64 bits are read from their text
        return role
    if role is Role.FEATURE:
        return role if cells.dtype == pl.String and inference.holds_amounts(cells) else Role.TEXT_FEATURE
    return None if role is Role.LABEL else role


def _is_numbered_category(cells: pl.Series, source: Source) -> bool:
    """Whether it was an unordered pandas categorical of whole numbers, which are then codes and not amounts."""
    if not (source.dtypes and cells.dtype.is_numeric()):
        return False
    is_unordered = not getattr(source.dtypes().get(cells.name), "ordered", True)
    return is_unordered and (cells % 1 == 0).all()


def _convert_columns(
    raw: pl.DataFrame,
    source: Source,
    specs: list[ColumnSpec],
    read: Callable[[ColumnSpec, pl.Series, Role], tuple[pl.Series, ColumnFormat]],
) -> Table:
    before = raw.get_columns()
    columns = dict(zip(raw.columns, before, strict=True))

    def one(spec: ColumnSpec) -> tuple[pl.Series | None, tuple[Check, ...]]:
        cells = inference.normalize_dtype(columns[spec.column], spec.role)
        if cells is None:
            message = f"Column {spec.name!r} holds lists, records or binary data"
            if spec.role is not Role.FEATURE:
                raise InputError(f"{message}. It needs one plain value in each row.")
            return None, (Check("unused-columns", f"{message}, and is left out."),)
        if spec.role is Role.VERBATIM:
            return cells.cast(pl.String), ()
        if spec.role is Role.FEATURE and _is_numbered_category(cells, source):
            return cells.cast(pl.Int128).cast(pl.String), ()
        if type(cells.dtype) is not pl.String:
            return cells, ()
        if role := _role_of_text(columns[spec.column], source, spec.role):
            cells, form = read(spec, cells, role)
            return cells, form.notes
        return strip_whitespace(cells), ()

    results = _map_columns(one, specs, raw.height if pl.String in raw.dtypes else 0)
    notes = tuple(note for _, notes in results for note in notes)
    kept = {spec.name: cells for spec, (cells, _) in zip(specs, results, strict=True) if cells is not None}
    if list(kept) == list(columns) and list(map(id, kept.values())) == list(map(id, before)):
        return Table(raw, notes)
    renamed = [cells.alias(name) for name, cells in kept.items()]
    return Table(pl.DataFrame(renamed or None, height=raw.height), notes)


def _to_local_time(table: Table, raw: pl.DataFrame, specs: list[ColumnSpec]) -> Table:
    """With its times moved from UTC to the zone or the offset that `raw` gives them."""
    times = {column.name: column for column in table.frame.get_columns() if type(column.dtype) is pl.Datetime}
    found = {s.name: find_offsets(raw[s.column], times[s.name]) for s in specs if s.name in times}
    offsets = {name: each for name, each in found.items() if each is not None}
    if not offsets:
        return table
    local = table.frame.with_columns(times[name] + each for name, each in offsets.items())
    return replace(table, frame=local, offsets=offsets)


def _infer_formats(
    source: Source, specs: list[ColumnSpec], reading: Reading
) -> tuple[dict[ColumnSpec, ColumnFormat], tuple[Check, ...]]:
    """The format of each column of text, from a pass over all of it, and the source's own notes."""
    roles: dict[ColumnSpec, Role] = {}
    tried: dict[ColumnSpec, dict[ValueType, Profile]] = {}
    offset, notes = 0, tuple[Check, ...]()
    for number, part in enumerate(source.parts(_columns(source, specs), True)):
        for spec in list(roles) if number else specs:
            cells = part.frame[spec.column]
            text = inference.normalize_dtype(cells, spec.role)
            if text is None or text.dtype != pl.String:
                continue
            if not (role := _role_of_text(cells, source, spec.role)):
                continue
            if not number:
                roles[spec], tried[spec] = role, {kind: {} for kind in guess_types(text, role)}
            for kind, profile in tried[spec].items():
                tried[spec][kind] = merge_profiles(profile, parse(text, kind, role, reading).profile, offset)
        offset, notes = offset + part.frame.height, part.notes
        if source.typed and not any(tried.values()):
            break
    conventions = _defer_conventions(source)
    infer = partial(inference.infer_format, reading=reading, conventions=conventions)
    return {spec: infer(spec.name, role, tried[spec]) for spec, role in roles.items()}, notes


def _defer_conventions(source: Source) -> Callable[[], set[str]]:
    """The conventions that a file's first rows show. They are looked up only if a column is ambiguous."""

    @cache
    def shown() -> set[str]:
        if source.typed:
            return set()
        ways = inference.detect_conventions(next(source.parts(source.names, True)).frame.head(SAMPLE))
        return ways | {source.decimal} if source.decimal and "." in ways else ways

    return shown


def _map_columns(work: Callable[[ColumnSpec], T], specs: Iterable[ColumnSpec], texts: int) -> list[T]:
    """Polars works on one column with one thread, so long columns of text are taken side by side."""
    if texts < 100_000:
        return list(map(work, specs))
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return list(pool.map(work, specs))
