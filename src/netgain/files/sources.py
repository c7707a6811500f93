"""Open a table by its suffix or its type, and put what goes wrong with a file into one line."""

import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from netgain.errors import InputError
from netgain.files.delimited import open_delimited
from netgain.files.excel import open_workbook
from netgain.files.forking import refuse_broken_fork
from netgain.files.frames import open_frame
from netgain.files.json_lines import open_json_lines
from netgain.files.options import Reading, Source, Table
from netgain.files.parquet import is_parquet, open_parquet

_OTHER_FORMATS = (".xls", ".xlsb", ".ods", ".numbers", ".pkl", ".feather", ".arrow")
_OTHER_ARCHIVES = (".zip", ".bz2", ".xz", ".zst")
_READ_ERRORS = (UnicodeError, OSError, EOFError, zlib.error, zipfile.BadZipFile, pl.exceptions.PolarsError)


def open_source(data: Any, reading: Reading) -> Source:
    """Read the header of a path or a frame, and leave its rows to `Source.parts`."""
    refuse_broken_fork()
    if isinstance(data, Source):  # a caller that reads a table twice opens it once
        return data
    if not isinstance(data, str | os.PathLike):
        return open_frame(data)
    path = Path(data).expanduser()
    with translate_read_errors(path):
        source = _open_path(path, reading)

    def parts(columns: list[str], bounded: bool) -> Iterator[Table]:
        with translate_read_errors(path):
            yield from source.parts(columns, bounded)

    return replace(source, parts=parts)


def _open_path(path: Path, reading: Reading) -> Source:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if not path.exists():
        raise InputError(f"There is no file {path}. Check its name and folder.")
    if not (path.is_file() or path.is_dir()):
        raise InputError(
            f"{path} is not a regular file, and a table is read more than once. Save it to a file."
        )
    if suffix in (".xlsx", ".xlsm"):
        return open_workbook(path, reading)
    if reading.sheet is not None:
        raise InputError(f"--sheet is for xlsx workbooks, and {path} is not one. Drop the option.")
    if is_parquet(path):
        return open_parquet(path)
    if suffix in (".jsonl", ".ndjson", ".json"):
        return open_json_lines(path, reading)
    if suffix in _OTHER_FORMATS + _OTHER_ARCHIVES:
        raise InputError(f"Can't read {suffix} files. Save {path} as CSV, TSV, xlsx, Parquet or JSON Lines.")
    return open_delimited(path, reading)


@contextmanager
def translate_read_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except _READ_ERRORS as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0][:200].rstrip(".")
        if isinstance(error, UnicodeError) or re.search("invalid utf-?8", cause, re.IGNORECASE):
            encoding = getattr(error, "encoding", "utf-8")
            raise InputError(
                f"{path} is not {encoding} text throughout. Name its encoding, as in --encoding cp1252."
            ) from None
        raise InputError(
            f"Can't read {path}: {cause}. "
            "Check that it is readable, complete and in the format that its suffix names."
        ) from None
