"""Decode a text file once, to the plain UTF-8 that Polars can scan."""

import codecs
import gzip
import re
import shutil
import tempfile
import weakref
from dataclasses import dataclass
from pathlib import Path

from netgain.errors import Check, InputError

BATCH_BYTES = 8 << 20
_DETECTION_BYTES = 1 << 20
_ENDS_IN_CR = re.compile(rb"[^\r\n]*\r(?!\0?\n)")  # a first line as classic Mac OS ends it


@dataclass(frozen=True)
class Utf8File:
    path: Path  # the user's file, or a temporary copy that lasts as long as this object
    encoding: str  # of the user's file
    notes: tuple[Check, ...]


def decode_to_utf8(path: Path, encoding: str | None) -> Utf8File:
    """The file unpacked and in UTF-8. An encoding that is not given is detected by chardet."""
    import chardet

    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rb") as file:
        head = file.read(_DETECTION_BYTES)
    era = chardet.EncodingEra.MODERN_WEB
    name = encoding or chardet.detect(head, encoding_era=era, max_bytes=len(head) + 1)["encoding"]
    if name is None:
        raise InputError(f"{path} is not text. Give it the suffix of its format, or pass --encoding.")
    name = encoding or name.replace("ascii", "utf-8")  # the first accent may come later
    codec = codecs.lookup(name).name
    message = f"Decoded the file as {name}. If its accents look wrong, pass --encoding."
    notes = () if encoding or codec.startswith("utf") else (Check("assumed-encoding", message),)
    newline = None if _ENDS_IN_CR.match(head) else ""
    # Copying a file that needs no change would add 70% to the time of reading it.
    if opener is open and codec in ("utf-8", "utf-8-sig") and newline == "":
        return Utf8File(path, name, notes)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", newline="", delete=False) as copy:
        decoded = Utf8File(Path(copy.name), name, notes)
        weakref.finalize(decoded, decoded.path.unlink, missing_ok=True)
        with opener(path, "rt", encoding=name, newline=newline) as text:
            shutil.copyfileobj(text, copy)
    return decoded
