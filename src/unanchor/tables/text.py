"""Opening users' files, with errors that say what is wrong."""

import io
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

from unanchor.errors import UnanchorError
from unanchor.tables import limits
from unanchor.tables.encodings import detect_encoding


def read_text(path: Path, *, limit: int) -> str:
    """A text file of at most `limit` bytes, in any common encoding. Lines end in `\\n`."""
    with open_file(path, limit=limit) as file, decoded(file, str(path)) as text:
        return text.read().removesuffix("\x1a").replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def open_file(path: Path, *, limit: int) -> Iterator[BinaryIO]:
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise UnanchorError(f"{path}: this is a folder. Give the path of a file.")
        if not stat.S_ISREG(status.st_mode):
            raise UnanchorError(f"{path}: this is a pipe or a device. Save the data to a file.")
        check_size(str(path), status.st_size, limit)
        with path.open("rb") as file:
            yield file
    except FileNotFoundError:
        raise UnanchorError(f"{path}: no such file. Check the path.") from None
    except OSError as error:
        raise UnanchorError(
            f"{path}: cannot be read ({error.strerror or error}). "
            "Check the path and its permissions."
        ) from None


def check_size(name: str, size: int, limit: int, fix: str = "Use a smaller file.") -> None:
    if size > limit:
        raise UnanchorError(
            f"{name}: too large at {limits.size_in_words(size)}; "
            f"the limit is {limits.size_in_words(limit)}. {fix}"
        )


@contextmanager
def decoded(file: BinaryIO, name: str) -> Iterator[TextIO]:
    """`file` as text, with its line ends untouched."""
    encoding = detect_encoding(file, name)
    file.seek(0)
    text = io.TextIOWrapper(file, encoding, newline="")
    try:
        yield text
    except UnicodeError:
        text.seek(0)
        text.reconfigure(errors="replace")
        number = next((n for n, line in enumerate(lines(text, name), 1) if "\ufffd" in line), 1)
        raise UnanchorError(
            f"{name}, line {number}: not valid {encoding.removesuffix('-sig').upper()}, "
            "so the file is damaged or mixes encodings. Save it again as UTF-8."
        ) from None
    finally:
        text.detach()


def lines(text: TextIO, name: str) -> Iterator[str]:
    while line := text.readline(limits.LINE_CHARACTERS):
        if len(line) == limits.LINE_CHARACTERS:
            raise UnanchorError(
                f"{name}: a line is longer than {limits.size_in_words(limits.LINE_CHARACTERS)}. "
                "Put one row on each line."
            )
        if line != "\x1a":  # DOS tools end a file with Ctrl-Z.
            yield line
