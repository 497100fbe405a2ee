"""Strips Markdown, HTML and LaTeX, and remembers what stood in bold."""

import re
from typing import NamedTuple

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
        (r"\\(?:[()\[\],;:! \\]|left|right|q?quad|displaystyle)", " "),
        (r"\\([%$*_])", r"\1"),
    )
]
# "$5 to $10" holds no formula: a closing dollar follows no space and precedes no digit.
_FORMULA = re.compile(r"\$\$|(?<![\\\w])\$(?P<inner>(?:\\\$|[^$\n]){1,200}+)(?<![ *(-])\$(?!\d)")
_UNREAD = re.compile(
    r"""~~[^~\n]{1,200}~~          # struck out
      | https?://[^\s)]++
      | (?<=[\w.,\]])[ ]?\[\^?\d{1,2}\]  # citation
      | (?<=\n)\[\^?\d{1,2}\]:?[ ][^\n]++  # the source that it refers to
      | ```[a-z]{0,12} | `
      | </?(?:p|i|em|u|span|div|li|ul|br)[ ]?/?>""",
    re.VERBOSE,
)
_OTHER_BOLD = re.compile(r"</?(?:b|strong)>|(?<!\w)__(?=[^_\s])|(?<=[^_\s])__(?!\w)|\*{3,}+")
_ITALIC = re.compile(r"(?<![\w*)])([*_])(?=[^\s*_])([^*_\n]{1,200})(?<!\s)\1(?![\w*(])")
_BOLD = re.compile(r"(?<!\d)\*\*((?:[^*\n]|\*(?!\*)){1,300}+)\*\*")
_SPACES = re.compile(r"[ \t]{2,}+|\t")
_BLANK_LINES = re.compile(r"\n(?: ?\n){2,}+")


class Prose(NamedTuple):
    text: str
    bold: list[tuple[int, int]]  # start and end in `text`


def strip_markup(text: str) -> Prose:
    if "$" in text:
        text = _FORMULA.sub(lambda found: found["inner"] or " ", text)
    if "\\" in text or "{" in text:
        for pattern, replacement in _LATEX:
            text = pattern.sub(replacement, text)
    text = _ITALIC.sub(r"\2", _OTHER_BOLD.sub("**", _UNREAD.sub("", text)))
    text = _BLANK_LINES.sub("\n\n", _SPACES.sub(" ", text))
    pieces = _BOLD.split(text)
    bold = []
    position = 0
    for index, piece in enumerate(pieces):
        if index % 2:
            bold.append((position, position + len(piece)))
        position += len(piece)
    return Prose("".join(pieces), bold)
