"""Opening users' files, with errors that say what is wrong."""

import codecs
import io
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO, TextIO

from unanchor.errors import UnanchorError, notify
from unanchor.inputs import limits

_SAMPLE_BYTES = 16 * limits.MEGABYTE
_ROW_SHAPE = bytes(ord("\n" if byte in b"\r\n" else "x") for byte in range(256))
# What spreadsheets and editors write today. Among all that chardet knows, a few German words can
# look most like DOS Hebrew.
_USUAL_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *(f"cp{page}" for page in range(1250, 1257)),
    *("cp932", "gb18030", "cp949", "big5"),
)
_NAME_IT = "`--encoding` (`encoding:` in a study file)"


def read_text(path: Path, *, limit: int, encoding: str | None = None) -> str:
    """A text file of at most `limit` bytes, in any common encoding. Lines end in `\\n`."""
    with open_file(path, limit=limit) as file, decoded(file, str(path), encoding) as text:
        return text.read().removesuffix("\x1a").replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def open_file(path: Path, *, limit: int) -> Iterator[BinaryIO]:
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise UnanchorError(f"{path}: this is a folder. Give the path of a file.")
        if not stat.S_ISREG(status.st_mode):
            raise UnanchorError(f"{path}: this is a pipe or a device. Save the data to a file.")
        limits.check_size(str(path), status.st_size, limit)
        with path.open("rb") as file:
            yield file
    except FileNotFoundError:
        raise UnanchorError(f"{path}: no such file. Check the path.") from None
    except OSError as error:
        raise UnanchorError(
            f"{path}: cannot be read ({error.strerror or error}). "
            "Check the path and its permissions."
        ) from None


@contextmanager
def decoded(file: BinaryIO, name: str, encoding: str | None) -> Iterator[TextIO]:
    """`file` as text, with its line ends untouched."""
    stated = _codec(encoding, name) if encoding else ""
    codec = _encoding_of(file.read(_SAMPLE_BYTES), name, stated)
    file.seek(0)
    text = io.TextIOWrapper(file, "utf-8-sig" if codec == "utf-8" else codec, newline="")
    try:
        yield text
    except UnicodeError as error:
        place = name
        if isinstance(error, UnicodeDecodeError):  # any other is about the byte-order mark
            text.seek(0)
            text.reconfigure(errors="replace")
            number = next((n for n, line in enumerate(lines(text, name), 1) if "\ufffd" in line), 1)
            place = f"{name}, line {number}"
        raise UnanchorError(
            f"{place}: not valid {codec.removesuffix('-sig').upper()}, so the file is binary, "
            f"damaged or in another encoding. Save it as UTF-8 text, or set {_NAME_IT}."
        ) from None
    finally:
        text.detach()


def _codec(encoding: str, name: str) -> str:
    try:
        "".encode(encoding)  # unlike the lookup, this refuses codecs such as base64
        return codecs.lookup(encoding).name
    except (LookupError, ValueError):
        raise UnanchorError(
            f"{name}: {encoding[:40]!r} is not a known encoding. "
            "Give one such as utf-8, utf-16, windows-1252 or shift-jis."
        ) from None


def _encoding_of(sample: bytes, name: str, stated: str) -> str:
    """A file in Unicode is read as such, since one stated encoding covers all of a run's files."""
    if stated.startswith("utf") or (sample.isascii() and b"\0" not in sample):
        return stated or "utf-8"

    import chardet

    guess = chardet.detect(
        sample, compat_names=False, max_bytes=_SAMPLE_BYTES - 1, include_encodings=_USUAL_ENCODINGS
    )["encoding"]
    if guess and guess.startswith("utf"):
        return guess
    if guess and not stated:
        notify(
            f"{name} is not Unicode, and was read as {guess}. If that garbles any letter, name "
            f"the right encoding with {_NAME_IT}, or save the file as UTF-8."
        )
    # chardet names no encoding for what it takes for binary, such as any text that begins "BM".
    return stated or guess or "utf-8"


def lines(text: TextIO, name: str) -> Iterator[str]:
    while line := text.readline(limits.LINE_CHARACTERS):
        if len(line) == limits.LINE_CHARACTERS:
            raise UnanchorError(
                f"{name}: a line is longer than {limits.LINE_CHARACTERS:,} characters. "
                "Put one row on each line."
            )
        if line != "\x1a":  # DOS tools end a file with Ctrl-Z.
            yield line


def count_rows(text: TextIO, most: int, *, quotes: bool) -> int:
    """The rows of `text` that are not empty, counted quickly and no further than past `most`.

    With `quotes`, a line break between double quotes ends no row, as in CSV.
    """
    count, is_quoted, previous = 0, False, "\n"
    for chunk in chain(iter(lambda: text.read(limits.MEGABYTE), ""), "\n"):
        if quotes:
            parts = chunk.split('"')
            chunk = '"'.join(parts[is_quoted::2])
            is_quoted ^= len(parts) % 2 == 0
        shape = f"{previous}{chunk}".encode("ascii", "replace").translate(_ROW_SHAPE, b" \t,;")
        count += shape.count(b"x\n")
        previous = shape[-1:].decode()
        if count > most:
            break
    text.seek(0)
    return count
