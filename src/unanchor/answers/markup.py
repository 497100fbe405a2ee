"""Strips Markdown, HTML and LaTeX, and remembers what stood in bold."""

import re
import unicodedata
from functools import lru_cache
from itertools import accumulate

_LATEX = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\{([,.])\}", r"\1"),
        (r"(?<=\d),?\\[,!; ] ?(?=\d{3})", ","),
        (r"\^ ?\{?\\circ\}?|\\(?:text)?degree", "°"),
        (r"\^\{([-+]?\d{1,4})\}", r"^\1"),
        (r"\\(?:text|textrm|textit|mathrm|mbox|operatorname) ?\{([^{}]{0,200})\}", r" \1"),
        (r"\\(?:textbf|mathbf|boldsymbol|bm) ?\{([^{}]{0,200})\}", r"**\1**"),
        (r"\\[dt]?frac ?\{([^{}]{0,200})\} ?\{([^{}]{0,200})\}", r"(\1) / (\2)"),
        (r"\\(?:times|cdot)", "×"),
        (r"\\div", "/"),
        (r"\\(?:approx|simeq|sim)", "≈"),
        (r"\\pm", "±"),
        (r"\\(?:leq?|lt)\b", "<"),
        (r"\\(?:geq?|gt)\b", ">"),
        (r"\\(?:[()\[\],;:! \\]|left|right|q?quad|displaystyle|(?:begin|end)\{\w{1,9}\*?\})", " "),
        (r"\\([%$*_])", r"\1"),
    )
]
# "$5 to $10" holds no formula: a closing dollar follows no space and precedes no digit.
_FORMULA = re.compile(r"\$\$|(?<![\\\w])\$(?P<inner>(?:\\\$|[^$\n]){1,200}+)(?<![ *(-])\$(?!\d)")
_UNREAD = re.compile(
    r"""~~[^~\n]{1,200}~~          # struck out
      | <<[^<>\n]{1,200}>>         # a calculator's note
      | https?://[^\s)]++
      | (?<=[\w.,\]])[ ]?\[\^?\d{1,2}\]  # citation
      | (?<=\n)\[\^?\d{1,2}\]:?[ ][^\n]++  # the source that it refers to
      | ```(?:css|html|python|js|javascript|java|cpp|sql)\n[^`]{0,5000}```
      | ```[a-z]{0,12} | `
      | </?(?:p|i|em|u|span|div|li|ul|br)[ ]?/?>""",
    re.VERBOSE,
)
_OTHER_BOLD = re.compile(r"</?(?:b|strong)>|(?<!\w)__(?=[^_\s])|(?<=[^_\s])__(?!\w)|\*{3,}+")
_ITALIC = re.compile(r"(?<![\w*)])([*_])(?=[^\s*_])([^*_\n]{1,200})(?<!\s)\1(?![\w*(])")
_BOLD = re.compile(r"(?<!\d)\*\*((?:[^*\n]|\*(?!\*)){1,300}+)\*\*")
_SPACES = re.compile(r"[ \t]{2,}+|\t")
_BROKEN_SUM = re.compile(r" ?(?:= ?\n{1,2}|\n{1,2} ?=(?!=)) ?")
_BLANK_LINES = re.compile(r"\n(?: ?\n){2,}+")

# The scan skips a number that follows a letter, so "2h5m" gets its spaces back.
_TIGHT_DURATION = re.compile(r"(?<=\d)(h|hr|m|min)(?=\d{1,2}(?:m|min|s|sec)(?![a-z]))")
_HOURS_AND_BARE_MINUTES = re.compile(r"(?<=\d)h([0-5]\d)\b(?![.,]\d| ?m)")  # 2h04


def strip_markup(text: str) -> tuple[str, list[tuple[int, int]]]:
    """The plain text, and where each bold span in it starts and ends."""
    text = _HOURS_AND_BARE_MINUTES.sub(r"h \1min", _TIGHT_DURATION.sub(r"\1 ", text))
    if "$" in text:
        text = _FORMULA.sub(lambda found: found["inner"] or " ", text)
    if "\\" in text or "{" in text:
        for pattern, replacement in _LATEX:
            text = pattern.sub(replacement, text)
    text = _ITALIC.sub(r"\2", _OTHER_BOLD.sub("**", _UNREAD.sub("", text)))
    text = _BLANK_LINES.sub("\n\n", _SPACES.sub(" ", text))
    text = _BROKEN_SUM.sub(" = ", text)
    pieces = _BOLD.split(text)
    ends = list(accumulate(map(len, pieces)))
    return "".join(pieces), list(zip(ends[::2], ends[1::2], strict=False))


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
