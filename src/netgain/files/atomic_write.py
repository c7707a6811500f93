"""Write a file whole or not at all, and never over an input."""

import os
import secrets
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from netgain.errors import InputError


def check_target(
    path: str | os.PathLike[str], inputs: Iterable[object] = (), suffixes: Collection[str] = ()
) -> Path:
    """Refuse a target that can't or mustn't be written. Inputs that are not paths are passed over."""
    given = Path(path).expanduser()
    if suffixes and not given.name.lower().endswith(tuple(suffixes)):
        endings = ", ".join(suffixes)
        raise InputError(f"Can't tell which format to write to {given}. End its name in {endings}.")
    with _translate_write_errors(given):
        target = Path(os.path.realpath(given))  # a link keeps pointing at the new file
        if not target.parent.is_dir():
            raise InputError(f"Can't write {given}: there is no folder {target.parent}. Create it first.")
        if target.exists() and not target.is_file():
            raise InputError(f"Can't write {given}: it is a folder or a device. Name a file.")
        for source in (Path(each).expanduser() for each in inputs if isinstance(each, str | os.PathLike)):
            if source.exists() and target.exists() and target.samefile(source):
                raise InputError(f"Won't write {given} over the input {source}. Choose another name.")
            if target.suffix == ".parquet" and source.resolve() in target.parents:
                raise InputError(
                    f"Won't write {given} into the input folder {source}. Choose another folder."
                )
        if not all(os.access(place, os.W_OK) for place in (target.parent, target) if place.exists()):
            raise InputError(f"Can't write {given}: permission denied. Choose another name or folder.")
    return target


@contextmanager
def atomic_write(path: str | os.PathLike[str], inputs: Iterable[object] = ()) -> Iterator[Path]:
    """A temporary path beside the target, which takes the target's place if the block succeeds."""
    target = check_target(path, inputs)
    temporary = target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.part")
    with _translate_write_errors(Path(path)):
        try:
            temporary.touch(exist_ok=False)
            if target.exists():
                shutil.copymode(target, temporary)
            yield temporary
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())  # some file systems report a full disk only now
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)


@contextmanager
def _translate_write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or str(error).partition("\n")[0]
        raise InputError(
            f"Can't write {path}: {cause}. Nothing was changed. Free some space, or write elsewhere."
        ) from None
