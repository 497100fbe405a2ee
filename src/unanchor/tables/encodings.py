"""Which encoding a text file has."""

import codecs
import re
from collections.abc import Iterator
from typing import BinaryIO

from unanchor.errors import UnanchorError

_SAMPLE_BYTES = 1 << 16
# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_BINARY_SIGNATURES = (b"PK\x03\x04", b"%PDF-", b"\x89PNG", b"\x1f\x8b", b"PAR1", b"SQLite format")
_CONTROLS = re.compile("[\x00-\x08\x0e-\x19\x1c-\x1f]")
_OTHER_CODE_PAGES = [
    *("cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
    *("cp874", "cp932", "gb18030", "cp949", "cp950", "mac_roman", "cp850"),
]
# What other code pages look like when read as cp1252: runs of accented letters, and symbols or
# accented capitals inside words.
_INSIDE_WORD = re.compile(r"[a-z][À-ÖØ-ÞŠŽŒŸ]|[A-Za-z][¡-¬¯±³¶¸¹¼-¿‚ƒ„†‡ˆ‰˜][a-z]")
_GARBLED = re.compile(r"[À-ÿ]{4}|[^\x00-\x7f]{6}|" + _INSIDE_WORD.pattern)
_PUNCTUATION = re.compile("[\u00a0‘’“”«»–—…•€£°]")


def detect_encoding(file: BinaryIO, name: str) -> str:
    """The codec that reads `file`. Binary files are refused."""
    head = file.read(_SAMPLE_BYTES)
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if head.startswith(mark):
            return encoding
    if b"\x00" in head and (wide := _wide_encoding(head)):
        return wide
    if head.startswith(_BINARY_SIGNATURES) or _is_binary(head.decode("latin-1")):
        raise UnanchorError(f"{name}: this is a binary file, not text. Save it as UTF-8 text.")
    file.seek(0)
    return _narrow_encoding(file, name)


def _is_binary(text: str) -> bool:
    # A model's reply may hold a stray control character.
    return len(_CONTROLS.findall(text)) > len(text) / 50


def _wide_encoding(head: bytes) -> str | None:
    """UTF-16 or UTF-32 without a mark: the byte order that shows the most ASCII."""
    ascii_counts = {}
    for encoding in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"):
        try:
            text = codecs.getincrementaldecoder(encoding)().decode(head)
        except UnicodeError:
            continue
        count = len(text.encode("ascii", "ignore"))
        if count > len(text) / 10 and not _is_binary(text):
            ascii_counts[encoding] = count
    return max(ascii_counts, key=ascii_counts.__getitem__, default=None)


def _narrow_encoding(file: BinaryIO, name: str) -> str:
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        for chunk in _chunks(file):
            decoder.decode(chunk)
        decoder.decode(b"", final=True)
    except UnicodeDecodeError:
        file.seek(0)
        return _code_page(_non_ascii_sample(file), name)
    return "utf-8"


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    return iter(lambda: file.read(1 << 20), b"")


def _non_ascii_sample(file: BinaryIO) -> bytes:
    sample = bytearray()
    for line in iter(lambda: file.readline(_SAMPLE_BYTES), b""):
        if not line.isascii():
            sample += line
            if len(sample) > _SAMPLE_BYTES:
                break
    return bytes(sample)


def _code_page(sample: bytes, name: str) -> str:
    as_utf8 = sample.decode("utf-8", "replace")
    broken = as_utf8.count("\ufffd")
    if len(as_utf8) - len(as_utf8.encode("ascii", "ignore")) - broken >= broken:
        return "utf-8"  # Damaged or mixed UTF-8: reading it reports the line.
    western = sample.decode("cp1252", "replace")
    is_western = "\ufffd" not in western
    # Statistical detection is unreliable on a few accents, so it only gets what cp1252 garbles.
    garbled = len(_GARBLED.findall(_PUNCTUATION.sub(" ", western)))
    tolerated = 1 + sum(not character.isascii() for character in western) // 50
    if is_western and garbled <= tolerated:
        return "cp1252"

    from charset_normalizer import from_bytes

    for match in from_bytes(sample, cp_isolation=_OTHER_CODE_PAGES):
        if len(_INSIDE_WORD.findall(str(match))) < garbled or not is_western:
            return match.encoding
    if is_western:
        return "cp1252"
    raise UnanchorError(f"{name}: its text encoding is not recognised. Save it as UTF-8.")
