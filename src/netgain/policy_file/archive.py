"""A zip archive of named members, with a checksum of every byte, which is kept as the zip's comment."""

import hashlib
import io
import os
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

from netgain.errors import InputError
from netgain.files.atomic_write import atomic_write
from netgain.files.writers import TABLE_SUFFIXES

MOST_BYTES = 1_000_000_000  # unpacked
MOST_MEMBERS = 10_000
_CHECKSUM_SIZE = 64  # hexadecimal digits of SHA-256


def write_archive(path: str | os.PathLike[str], members: Mapping[str, bytes]) -> None:
    _check_size(path, len(members), sum(map(len, members.values())))
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        archive.comment = bytes(_CHECKSUM_SIZE)
    body = packed.getvalue()[:-_CHECKSUM_SIZE]
    with atomic_write(path) as draft:
        draft.write_bytes(body + _checksum(body))


def read_archive(path: str | os.PathLike[str]) -> dict[str, bytes]:
    """Nothing is unpacked until the checksum and the stated sizes have passed."""
    file = Path(path).expanduser()
    if file.name.lower().endswith(TABLE_SUFFIXES):
        raise InputError(f"{path} is a table, not a policy. Give the table first, and then the policy.")
    try:
        _check_size(path, 0, file.stat().st_size)
        content = file.read_bytes() if file.is_file() else b""
    except OSError as error:
        raise InputError(f"Can't read the policy {path}: {error.strerror}.") from None
    if not content.startswith(b"PK"):
        raise InputError(f"{path} is not a policy. Make one with `netgain fit DATA CASE --save POLICY`.")
    if content[-_CHECKSUM_SIZE:] != _checksum(content[:-_CHECKSUM_SIZE]):
        raise damaged(path, "its checksum doesn't match")
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            found = archive.infolist()
            _check_size(path, len(found), sum(member.file_size for member in found))
            return {member.filename: _unpack(archive, member) for member in found}
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise damaged(path, str(error)) from None


def damaged(path: str | os.PathLike[str], sign: str) -> InputError:
    return InputError(
        f"{path} was cut short or altered, or is not a policy: {sign}. Copy it again, or save it anew."
    )


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.compress_type != zipfile.ZIP_DEFLATED:  # only this kind unpacks no more than is asked for
        raise zipfile.BadZipFile("it is packed in another way")
    with archive.open(member) as content:
        return content.read(member.file_size)


def _checksum(body: bytes) -> bytes:
    return hashlib.sha256(body).hexdigest().encode()


def _check_size(path: str | os.PathLike[str], members: int, size: int) -> None:
    if size > MOST_BYTES or members > MOST_MEMBERS:
        raise InputError(
            f"{path} is too large for a policy, which may unpack to {MOST_BYTES:,} bytes in "
            f"{MOST_MEMBERS:,} parts. Check that it is the right file, or train a smaller model."
        )
