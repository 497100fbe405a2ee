"""Brings a reply's prose into one plain form: simple characters, no markup, and sentences."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable
from functools import lru_cache
from itertools import accumulate
from typing import TypeVar

T = TypeVar("T")


def cue(pattern: str) -> re.Pattern[str]:
    """Compiles wording. Most is looked for in lower-case text, as ignoring case is slower."""
    return re.compile(pattern, re.VERBOSE)


_UNUSUAL = re.compile(r"[^\x00-\x7f°]")
_SPACED_MINUS = re.compile(r"−(?<![\d)] −) (?=\d)")
_SUPERSCRIPT = re.compile("[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_FRACTION = re.compile(r"(?:(\d) ?)?([¼½¾])")
_DECIMALS = {"¼": ".25", "½": ".5", "¾": ".75"}
_LOOKALIKES = {"-": "−‐‑‒–", "'": "‘’′", '"': "“”„″", "°": "º˚", "~": "∼〜", ".": "٫。", ",": "٬"}
_REPLACEMENTS = {other: plain for plain, others in _LOOKALIKES.items() for other in others}
_REPLACEMENTS |= {"μ": "µ", "µ": "µ"}

_REWRITES = (
    # The scan skips a number that follows a letter, so "2h5m" and "2h04" get their spaces back.
    (r"(?<=\d)(h|hr|m|min)(?=\d{1,2}(?:m|min|s|sec)(?![a-z]))", r"\1 "),
    (r"h(?<=\dh)([0-5]\d)\b(?![.,]\d| ?m)", r"h \1min"),
    # "$5 to $10" holds no formula: a closing dollar follows no space and precedes no digit.
    (r"\$(?:\$|(?<![\\\w]\$)((?:\\\$|[^$\n]){1,200}+)(?<![ *(-])\$(?!\d))", r" \1"),
    (r"\{([,.])\}", r"\1"),
    (r"(?<=\d),?\\[,!; ] ?(?=\d{3})", ","),
    (r"\^ ?\{?\\circ\}?|\\(?:text)?degree", "°"),
    (r"\^\{([-+]?\d{1,4})\}", r"^\1"),
    (r"\\(?:text|textrm|textit|mathrm|mbox) ?\{([^{}]{0,200})\}", r" \1"),
    (r"\\(?:textbf|mathbf|boldsymbol|bm) ?\{([^{}]{0,200})\}", r"**\1**"),
    (r"(?<=\d)(?:\\?[ ,])?\\[dt]?frac ?\{(\d\d?)\} ?\{(\d\d?)\}", r" \1/\2"),  # a mixed number
    (r"\\[dt]?frac ?\{([^{}]{0,200})\} ?\{([^{}]{0,200})\}", r"(\1) / (\2)"),
    (r"\\(?:times|cdot)", "×"),
    (r"\\div", "/"),
    (r"\\(?:approx|simeq|sim)", "≈"),
    (r"\\pm", "±"),
    (r"\\(?:leq?|lt)\b", "<"),
    (r"\\(?:geq?|gt)\b", ">"),
    (r"\\(?:[()\[\],;:! \\]|left|right|q?quad|displaystyle|(?:begin|end)\{\w{1,9}\*?\})", " "),
    (r"\\([%$*_])", r"\1"),
    (r"~~[^~\n]{1,200}~~|(?:\[ \]|☐) ?\w+|\[[xX]\](?<!\[\[.\])", ""),  # struck out, or not ticked
    (r"(?<=[\w.,%\]]) ?\[\^?\d{1,2}\]|(?<=\n)\[\^?\d{1,2}\]:? [^\n]*+", ""),  # citation and source
    (r"<<[-+*/=().,\d ]{1,200}>>|https?://[^\s)]++", ""),  # a calculator's note; a link
    (r"```(?:(?:css|html|python|js|javascript|java|cpp|sql)\n[^`]{0,5000}```|[a-z]{0,12})|`", ""),
    (r"</?(?:p|i|em|u|span|div|li|ul|br) ?/?>", ""),
    (r"</?(?:b|strong)>|(?<!\w)__(?=[^_\s])|(?<=[^_\s])__(?!\w)|\*{3,}+", "**"),
    (r"(?<![\w*)])([*_])(?=[^\s*_])([^*_\n]{1,200})(?<!\s)\1(?![\w*(])", r"\2"),  # italics
    (r"[ \t]{2,}+|\t", " "),
    (r"\n(?: ?\n){2,}+", "\n\n"),
    (r" ?(?:= ?\n{1,2}|\n{1,2} ?=(?!=)) ?", " = "),  # a sum that is broken over two lines
)
# Most replies need none of those. A search is fastest if each branch opens with a plain character.
_HAS_MARKUP = cue(
    r"""\\ | \{ | ~ | \[ | ☐ | < | ` | _ | \t | = | \$(?:\D|[^$\n]*+\$) | \*(?<!\*\*)(?!\*(?!\*))
      | \ \  | \n[ ]?\n[ ]?\n | :// | h(?<=\dh) | m(?<=\dm)"""
)
_BOLD = re.compile(r"\*\*(?<!\d\*\*)((?:[^*\n]|\*(?!\*)){1,300}+)\*\*")
_SENTENCE_START = cue(
    r"""[.?!\n] (?: (?<=\n) | (?<!approx\.)(?<!\bca\.)(?<!\bvs\.)(?<!e\.g\.)(?<!\bM[rs]\.)
                              (?<!Mrs\.)(?<!\A1\.) (?!(?<=!)[ ][a-z]) ["')]?[ ] )
        \s*+ (?=[^\w\n]{0,20}\w)"""
)
_LIST_ITEM = re.compile(r" {0,4}(?:[-*•+] |\(?(?:\d{1,2}|[a-h])[.)-] |\|)")
_LONGEST_BOLD = 60
_LONGEST_LEAD = 240
# A longer reply is read at its two ends only.
_FIRST_CHARACTERS, _LAST_CHARACTERS = 10_000, 30_000


def preferring(items: list[T], is_better: Callable[[T], object]) -> list[T]:
    """Returns the better items, or all of them if none is."""
    return (len(items) > 1 and list(filter(is_better, items))) or items


class Text:
    """Prose without its Markdown, HTML and LaTeX. Places count in `plain`, and alike in `lower`."""

    def __init__(self, written: str) -> None:
        if len(written) > _FIRST_CHARACTERS + _LAST_CHARACTERS:
            first, last = written[:_FIRST_CHARACTERS], written[-_LAST_CHARACTERS:]
            written = f"{first.rpartition(' ')[0]} and so on {last.partition(' ')[2]}"
        if _HAS_MARKUP.search(written):
            for pattern, replacement in _REWRITES:
                written = re.sub(pattern, replacement, written)
        pieces = _BOLD.split(written)
        self.plain = "".join(pieces)
        self.lower = self.plain.replace("İ", "I").lower()  # that letter alone would grow longer
        self._bold_edges = list(accumulate(map(len, pieces)))
        self.sentence_starts = [0, *map(re.Match.end, _SENTENCE_START.finditer(self.plain))]

    @property
    def is_open_ended(self) -> bool:
        """Whether it stops on a word or a sign, with no full stop or line break."""
        return bool(re.search(r"[\w*+=/-] ?\Z", self.plain[-2:]))

    def sentence_at(self, place: int) -> int:
        """Returns the number of the sentence, from 0."""
        return bisect_right(self.sentence_starts, place) - 1

    def lead(self, place: int) -> str:
        """Returns the sentence up to the place, in lower case."""
        start = self.sentence_starts[self.sentence_at(place)]
        return self.lower[max(start, place - _LONGEST_LEAD) : place]

    def rest(self, place: int) -> str:
        """Returns the sentence from the place on, in lower case."""
        following = _SENTENCE_START.search(self.plain, place, place + _LONGEST_LEAD)
        return self.lower[place : following.end() if following else place + _LONGEST_LEAD]

    def line_start(self, place: int) -> int:
        return self.plain.rfind("\n", 0, place) + 1

    def is_in_list(self, place: int) -> bool:
        return bool(_LIST_ITEM.match(self.plain, self.line_start(place)))

    def is_bold(self, place: int) -> bool:
        """Whether the place is stressed. A bold heading or a whole bold sentence is not."""
        piece = bisect_right(self._bold_edges, place)
        if piece % 2 == 0 or piece == len(self._bold_edges):
            return False
        start, end = self._bold_edges[piece - 1 : piece + 1]
        return end - start <= _LONGEST_BOLD and self.plain[end - 1] != ":"


def simplify_characters(text: str) -> str:
    """Reduces Unicode's many spaces, dashes, quotes and digits to one of each."""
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
