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
                    yield pl.read_ndjson(batch, schema=schema, infer_schema_length=None)

    # A key may first appear, or first hold a fraction or text, on the last line. `pl.scan_ndjson` would load
    # the whole file to find that out: 760 MB for one of 720 MB.
    try:
        empties = [frame.clear() for frame in read(None)]
    except pl.exceptions.PolarsError:
        _check_lines(text.path, path)
        raise
    if not any(frame.width for frame in empties):
        raise InputError(f"{path} is empty. It needs one JSON object on each line.")
    schema = pl.concat(empties, how="diagonal_relaxed").schema
    names = deduplicate_names(schema.names())

    def parts(columns: list[str], _: bool) -> Iterator[Table]:
        for frame in read(schema):
            yield Table(frame.rename(dict(zip(schema, names, strict=True)))[columns], text.notes)

    return Source(schema.names(), names, parts, typed=False)  # warehouses write their numbers in quotes


def _check_lines(decoded: Path, path: Path) -> None:
    """Refuse the first line that is no JSON object. Polars' own error names no line."""
    with decoded.open(encoding="utf-8-sig", newline="\n") as file:
        for number, line in enumerate(file, 1):
            try:
                is_object = line.isspace() or isinstance(json.loads(line, parse_constant=["NaN"].index), dict)
            except (ValueError, RecursionError):
                is_object = False
            if not is_object:
                raise InputError(
                    f"Line {number:,} of {path} is not a JSON object: {line.rstrip()[:60]!r}. "
                    "JSON Lines has one whole object on each line."
                )
