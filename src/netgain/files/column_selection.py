"""Which of a table's columns each name stands for, and what it is needed for."""

from typing import NamedTuple

from netgain.errors import Check, InputError, find, listing, plain, suggest
from netgain.files.options import Needs, Source
from netgain.files.type_inference import Role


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
        (needs.lenient_timestamps, Role.LENIENT_TIMESTAMP),
        (needs.lenient_numbers, Role.LENIENT_NUMBER),
        (needs.timestamps, Role.TIMESTAMP),
        (needs.numbers, Role.NUMBER),
    ):
        roles.update(dict.fromkeys(names, role))
    named: dict[str, list[ColumnSpec]] = {}
    for name, purpose in sorted(roles.items()):
        column = resolve_column(name, source, is_read=purpose is not None)
        named.setdefault(column, []).extend([ColumnSpec(name, column, purpose)] if purpose else [])
    wanted, unnamed = [], []
    for column, header in written.items():
        if column in named:
            wanted += named[column]
        elif needs.others and not header:
            unnamed.append(column)
        elif needs.others and column not in source.index:
            wanted.append(ColumnSpec(column, column, Role.FEATURE))
    levels = sorted(source.index - named.keys()) if needs.others else []
    reasons = {"for having no name": unnamed, "for being in the index (reset_index brings them in)": levels}
    notes = [f"Left out {why}: {listing(left_out)}." for why, left_out in reasons.items() if left_out]
    return wanted, tuple(Check("unused-columns", note) for note in notes)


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
