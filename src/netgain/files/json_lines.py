"""JSON Lines: one object on each line."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from netgain.errors import InputError
from netgain.files.blocks import blocks, count, encoding_of
from netgain.files.header_footer import deduplicate_names
from netgain.files.options import Reading, Source, Table

_TEXT_OR_NAN = re.compile(rb'("(?:[^"\\\n]++|\\.)*+")|NaN')


def open_json_lines(path: Path, reading: Reading) -> Source:
    encoding, notes = encoding_of(path, reading)

    def read(schema: pl.Schema | None) -> Iterator[pl.DataFrame]:
        lines = 0
        for block in blocks(path, encoding):
            if b"NaN" in block:  # not JSON, but what Python writes for a missing number
                block = _TEXT_OR_NAN.sub(lambda match: match[1] or b"null", block)
            if not block.isspace():
                try:
                    yield pl.read_ndjson(block, schema=schema, infer_schema_length=None)
                except pl.exceptions.PolarsError:
                    _blame_a_line(path, block, lines)
                    raise
            lines += count(block, "\n")

    # A key may first appear, or first hold a fraction or text, on the last line.
    empties = [frame.clear() for frame in read(None)]
    if not any(frame.width for frame in empties):
        raise InputError(f"{path} is empty. It needs one JSON object on each line.")
    schema = pl.concat(empties, how="diagonal_relaxed").schema
    names = deduplicate_names(schema.names())

    def parts(columns: list[str], _: bool) -> Iterator[Table]:
        return (
            Table(frame.rename(dict(zip(schema, names, strict=True)))[columns], notes)
            for frame in read(schema)
        )

    return Source(schema.names(), names, parts, typed=False)  # warehouses write their numbers in quotes


def _blame_a_line(path: Path, block: bytes, before: int) -> None:
    for number, line in enumerate(block.decode().split("\n"), before + 1):
        try:
            is_object = not line.strip() or isinstance(json.loads(line, parse_constant=int), dict)
        except (ValueError, RecursionError):
            is_object = False
        if not is_object:
            raise InputError(
                f"Line {number:,} of {path} is not a JSON object: {line[:60]!r}. "
                "JSON Lines has one whole object on each line."
            )
