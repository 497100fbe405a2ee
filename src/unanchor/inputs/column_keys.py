"""Column names, and how cells are quoted in messages."""

import re
import unicodedata
from collections.abc import Collection

_INVISIBLE = re.compile("[\ufeff\u200b-\u200f\u2060\u00ad]")
_GAPS = re.compile(r"[\s\-\u2010-\u2015]+")


def column_key(name: str) -> str:
    """The normal form of a header: `" Low-Anchor "` becomes `low_anchor`."""
    visible = _INVISIBLE.sub("", unicodedata.normalize("NFC", name))
    return _GAPS.sub("_", visible.strip().lower())


def unused_key(key: str, taken: Collection[str]) -> str:
    while key in taken:
        key += "_"
    return key


def quoted(text: str) -> str:
    """`text` on one short line."""
    return repr(text if len(text) <= 40 else f"{text[:40]}…")
