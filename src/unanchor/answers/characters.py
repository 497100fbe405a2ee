"""Reduces Unicode's many spaces, dashes, quotes and digits to one of each."""

import re
import unicodedata
from functools import lru_cache

_UNUSUAL = re.compile(r"[^\x00-\x7f°]")
_SPACED_MINUS = re.compile(r"−(?<![\d)] −) (?=\d)")
_SUPERSCRIPT = re.compile("[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_FRACTION = re.compile(r"(?:(\d) ?)?([¼½¾])")
_DECIMALS = {"¼": ".25", "½": ".5", "¾": ".75"}
_REPLACEMENTS = {
    **dict.fromkeys("−‐‑‒–", "-"),
    **dict.fromkeys("‘’′", "'"),
    **dict.fromkeys("“”„″", '"'),
    **dict.fromkeys("º˚", "°"),
    **dict.fromkeys("∼〜", "~"),
    "٫": ".",
    "٬": ",",
    "。": ".",
    "μ": "µ",
    "µ": "µ",
}


def simplify_characters(text: str) -> str:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.isascii() or not _UNUSUAL.search(text):
        return text
    # Compatibility forms would turn 10⁶ into 106 and 2½ into 21⁄2.
    text = _SUPERSCRIPT.sub(lambda raised: "^" + unicodedata.normalize("NFKC", raised[0]), text)
    if any(fraction in text for fraction in _DECIMALS):
        text = _FRACTION.sub(lambda found: (found[1] or "0") + _DECIMALS[found[2]], text)
    text = _SPACED_MINUS.sub("-", text)
    return _UNUSUAL.sub(lambda found: _simplest(found[0]), text)


@lru_cache(maxsize=4096)
def _simplest(character: str) -> str:
    if character in _REPLACEMENTS:
        return _REPLACEMENTS[character]
    if character.isdecimal():
        return str(unicodedata.decimal(character))
    category = unicodedata.category(character)
    if category == "Cf":  # zero-width marks
        return ""
    if category in ("Cs", "No"):  # lone surrogates; circled digits and rare fractions
        return "\ufffd"
    return unicodedata.normalize("NFKC", character)
