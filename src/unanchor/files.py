"""Writes output files whole or not at all, and never over a store or an input."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from unanchor.errors import UnanchorError, file_errors

STORE_NAME = "store.sqlite"
LOCK_NAME = ".lock"
_SIDE_FILE = re.compile(r"-(wal|shm|journal)$", re.IGNORECASE)  # SQLite's, beside a database
_DATABASE_OR_LOG = (b"SQLite format 3\0", b"\x37\x7f\x06\x82", b"\x37\x7f\x06\x83")


def check_outputs(outputs: Mapping[str, Path | None], inputs: Iterable[Path | None] = ()) -> None:
    """Refuses outputs, named by their options, that would destroy something or are folders.

    Call it before any work is done, so that the mistake costs nothing.
    """
    taken = {path: f"the input {path}" for path in inputs if path}
    for option, path in outputs.items():
        if path is None:
            continue
        with file_errors(path):
            if path.is_dir():
                raise UnanchorError(f"{option} {path}: that is a folder. Name a file.")
            if is_stream(path):
                continue
            clashes = [what for other, what in taken.items() if _is_same_file(path, other)]
            if _belongs_to_a_store(path):
                clashes.append("a store of replies")
        if clashes:
            raise UnanchorError(
                f"{option} {path}: would overwrite {clashes[0]}. Name another file."
            )
        taken[path] = f"the output of {option}"


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """The old file stays until the new one is complete."""
    check_outputs({"writing": path})
    with file_errors(path):
        if is_stream(path):
            with path.open("wb") as stream:
                yield stream
            return
        path = _real(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{path.name}.{os.getpid()}")
        try:
            with draft.open("wb") as file:
                yield file
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # `resolve` raises on a loop of links before Python 3.13


def is_stream(path: Path) -> bool:
    """A pipe or a device, which holds nothing to lose and must not be renamed over."""
    return path.exists() and not path.is_file()


def _is_same_file(path: Path, other: Path) -> bool:
    with suppress(OSError):
        return path.samefile(other)
    return _real(path) == _real(other)


def _belongs_to_a_store(path: Path) -> bool:
    """By name, since it may not exist yet, and by content, since it may have other names."""
    real = _real(path)
    for name in (path.name, *real.parts):
        if _SIDE_FILE.sub("", name).lower() == STORE_NAME:
            return True
    database = Path(_SIDE_FILE.sub("", str(real)))
    return real.name == LOCK_NAME or _is_database(real) or _is_database(database)


def _is_database(path: Path) -> bool:
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        return file.read(16).startswith(_DATABASE_OR_LOG)
