"""Read JSON Lines: one object on each line."""

import codecs
import json
import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from netgain.errors import InputError
from netgain.files import decoding
from netgain.files.header_footer import deduplicate_names
from netgain.files.options import Reading, Source, Table

_TEXT_OR_NAN = re.compile(rb'("(?:[^"\\\n]++|\\.)*+")|NaN')


def open_json_lines(path: Path, reading: Reading) -> Source:
    text = decoding.decode_to_utf8(path, reading.encoding)

    def read(schema: pl.Schema | None) -> Iterator[pl.DataFrame]:
        with text.path.open("rb") as file:
            while batch := file.read(decoding.BATCH_BYTES) + file.readline():
                if b"NaN" in batch:  # what Python writes for a missing number, and Polars refuses
                    batch = _TEXT_OR_NAN.sub(lambda match: match[1] or b"null", batch)
                if batch := batch.removeprefix(codecs.BOM_UTF8).lstrip():
                    batch = _flatten(batch) if is_flattened else batch
                    yield pl.read_ndjson(batch, schema=schema, infer_schema_length=None)

    # A key may first appear, or first hold a fraction or text, on the last line. `pl.scan_ndjson` would load
    # the whole file to find that out: 760 MB for one of 720 MB.
    def find_schema() -> pl.Schema:
        empties = [frame.clear() for frame in read(None)]
        return pl.concat([pl.DataFrame(), *empties], how="diagonal_relaxed").schema

    is_flattened = False
    try:
        schema = find_schema()
    except pl.exceptions.PolarsError:
        _check_lines(text.path, path)
        is_flattened = True
        schema = find_schema()
    if not schema:
        raise InputError(f"{path} is empty. It needs one JSON object on each line.")
    names = deduplicate_names(schema.names())

    def parts(columns: list[str], _: bool) -> Iterator[Table]:
        for frame in read(schema):
            yield Table(frame.rename(dict(zip(schema, names, strict=True)))[columns], text.notes)

    return Source(schema.names(), names, parts, typed=False)  # warehouses write their numbers in quotes


def _flatten(lines: bytes) -> bytes:
    """With JSON text for each value that may fit no column of Polars: lists, records and numbers past 64 bits."""

    def flatten(value: object) -> object:
        is_huge = isinstance(value, int | float) and not abs(value) < 2**63
        return json.dumps(value, ensure_ascii=False) if is_huge or isinstance(value, list | dict) else value

    rows = (json.loads(line) for line in lines.splitlines() if line.strip())
    return "\n".join(json.dumps({key: flatten(value) for key, value in row.items()}) for row in rows).encode()


def _check_lines(decoded: Path, path: Path) -> None:
    """Refuse the first line that is no JSON object. Polars' own error names no line."""
    with decoded.open(encoding="utf-8-sig", newline="\n") as file:
        for number, line in enumerate(file, 1):
            try:
                is_object = line.isspace() or isinstance(json.loads(line), dict)
            except (ValueError, RecursionError):
                is_object = False
            if not is_object:
                raise InputError(
                    f"Line {number:,} of {path} is not a JSON object: {line.rstrip()[:60]!r}. "
                    "JSON Lines has one whole object on each line."
                )
