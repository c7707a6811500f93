"""A text file as blocks of whole rows in UTF-8, so that it may be larger than memory."""

import codecs
import gzip
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, cast

import numpy as np

from netgain.errors import Check, InputError
from netgain.files.options import Reading

BLOCK = 8 << 20  # bytes
LONGEST_ROW = 64 << 20  # bytes
_HEAD = 1 << 20  # bytes from which the encoding is told
_LINE_END = re.compile(rb"\r\n|\n|\r(?=[^\n])")


def is_packed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def is_utf8(encoding: str) -> bool:
    return codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")


def open_bytes(path: Path) -> IO[bytes]:
    return cast(IO[bytes], gzip.open(path)) if is_packed(path) else path.open("rb")


def encoding_of(path: Path, reading: Reading) -> tuple[str, tuple[Check, ...]]:
    """The file's encoding, and a note if that is a code page, which can only be guessed."""
    if reading.encoding:
        return reading.encoding, ()
    import chardet

    with open_bytes(path) as file:
        head = file.read(_HEAD)
    era = chardet.EncodingEra.MODERN_WEB
    name = chardet.detect(head, encoding_era=era, max_bytes=_HEAD, prefer_superset=not head.isascii())[
        "encoding"
    ]
    if name is None:
        raise InputError(f"{path} is not text. Give it the suffix of its format, or pass --encoding.")
    if name == "ascii":  # the first accent may come later
        return "utf-8", ()
    note = Check(
        "assumed-encoding", f"Decoded the file as {name}. If its accents look wrong, pass --encoding."
    )
    return name, () if name.lower().startswith("utf") else (note,)


def count(block: bytes, character: str, start: int = 0, end: int | None = None) -> int:
    """Several times as quick as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8)[start:end] == ord(character)))


def blocks(
    path: Path, encoding: str, skip: int = 0, newline: bytes = b"\n", quoted: bool = False
) -> Iterator[bytes]:
    """The rows that follow `skip` lines. If cells may be `quoted`, a row can span lines."""
    chunks = _chunks(path)
    if not is_utf8(encoding):
        chunks = (text.encode() for text in codecs.iterdecode(chunks, encoding))
    rest = b""
    for number, chunk in enumerate(chunks):
        rest += chunk if number else chunk.removeprefix(codecs.BOM_UTF8)
        start = 0
        while skip and (line := _LINE_END.search(rest, start)):
            start, skip = line.end(), skip - 1
        rest = rest[start:]
        if not skip and (end := _end_of_rows(rest, newline, quoted)):
            yield rest[:end]
            rest = rest[end:]
        if len(rest) > LONGEST_ROW:
            raise InputError(f"{path} has a row of over {LONGEST_ROW >> 20} MB. Look for an unclosed quote.")
    if rest and not skip:
        yield rest


def _chunks(path: Path) -> Iterator[bytes]:
    """Each ends with a line where it can, which spares copying it again."""
    with open_bytes(path) as file:
        while chunk := file.read(BLOCK):
            yield chunk + file.readline(BLOCK)


def _end_of_rows(text: bytes, newline: bytes, quoted: bool) -> int:
    end = text.rfind(newline) + 1
    quotes = count(text, '"', 0, end) if quoted and b'"' in text else 0
    while quotes % 2:  # a line break after an odd number of quotes is inside a cell
        earlier = text.rfind(newline, 0, text.rfind(b'"', 0, end)) + 1
        quotes, end = quotes - text.count(b'"', earlier, end), earlier
    return end
