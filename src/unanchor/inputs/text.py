"""Opening users' files, with errors that say what is wrong."""

import codecs
import io
import logging
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO, TextIO

from unanchor.errors import UnanchorError
from unanchor.inputs import limits

log = logging.getLogger("unanchor")

_SAMPLE_BYTES = 16 * limits.MEGABYTE
_ROW_SHAPE = bytes(ord("\n" if byte in b"\r\n" else "x") for byte in range(256))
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
    codec = _codec(encoding, name) if encoding else _guess_encoding(file.read(_SAMPLE_BYTES), name)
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


def _guess_encoding(sample: bytes, name: str) -> str:
    if sample.isascii() and b"\0" not in sample:
        return "utf-8"  # there is nothing to guess from

    import chardet

    guess = chardet.detect(
        sample, prefer_superset=True, compat_names=False, max_bytes=_SAMPLE_BYTES - 1
    )
    # chardet names no encoding for what it takes for binary, such as any text that begins "BM".
    codec = guess["encoding"] or "utf-8"
    if not codec.startswith("utf"):
        log.warning(
            "%s is not Unicode, and was read as %s. If that garbles any letter, name the right "
            "encoding with %s, or save the file as UTF-8.",
            *(name, codec, _NAME_IT),
        )
    return codec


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
