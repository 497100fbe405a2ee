"""The ranges that a text states: rating scales, full marks and percentages."""

import math
import re
from collections.abc import Collection, Iterator

from unanchor.numerals.notation import SMALL_WORDS

Bounds = tuple[float, float]
UNBOUNDED: Bounds = (-math.inf, math.inf)

TO = r"\s? (?:-to-|-|–|—|to|and|through) \s?"
_END = r"([-+]?\d{1,4}(?:\.\d+)?) (?:\s?\([^()\n]{1,30}\))?"  # 1, or 1 (poor)
_ENDS = f"{_END} {TO} {_END}"
_FROM_0_OR_1 = f"(?=[01]{TO})"
_LEAD_IN = rf"[^.:\n\d]{{0,60}}? (?: \b(?:from|between)\s | [(<\[] | \s{_FROM_0_OR_1} )"
_SCALE = rf"""
    \bscale [\s:=*]{{1,5}} (?:is\s)? (?:of\s|from\s)? \(? {_ENDS}       # a scale of 1 to 7
  | (?<![\w.]) {_ENDS} (?:[- ]point)? \sscale                           # a 0-100 scale
  | (?<![\w.,]) {_FROM_0_OR_1} {_ENDS} \s (?:stars|points|marks)\b      # 1-5 stars
  | \b(?:score|rating|grade|answer) \W{{1,6}} (?:(?:int|integer|number)\W{{1,3}})?
    {_FROM_0_OR_1} {_ENDS} (?![\d,]\d)                                  # "score": <int 1-10>
  | \b(?:rating|score|grade|mark|integer)\b {_LEAD_IN}
    {_ENDS} (?![\d,]\d)                                                 # a score from 300 to 850
  | \b(?:rate|number(?!\sof\b))\b {_LEAD_IN}
    (?=-|[01](?:\.0)?[^\d.,]) {_ENDS}                                   # rate it from 1 to 10,
    (?![\d,]\d) (?!(?<!100)\s?(?:%|per\s?cent))                         # but not a rate of 1-5%
"""
_POINT_SCALE = r"\b(?P<points>\d{1,9}) [- ]point\s (?:(?:likert|rating)(?:-type)?\s)? scale"
_ROUND_FULL_MARK = r"(?:5|10|20|100)\b"

# Every stretch of text whose numbers belong to a scale.
SCALE_WORDING = rf"""{_SCALE} | {_POINT_SCALE}
  | (?<![\w.,$€£-]) [01](?:\.0)? %? {TO} (?:1|10|100)(?:\.0)?\b         # (0–1), between 0 and 100
    (?![.,]\d | (?<!100)[ ]?% | [ ](?!points|stars|marks)[a-z]+s\b)
  | (?:(?<=\d)|^) [*_]{{0,2}} \s?/\s? \d{{1,3}}\b (?!,\d{{3}})          # the 10 of 7/10
  | (?<=\d\s) out\sof\s \d+\b | \bout\sof\s (?:\d\d?|100)\b             # not "I am out of 900"
  | (?:(?<=\d)|^) \sof\s {_ROUND_FULL_MARK} (?![,.]\d)                  # the 10 of "8 of 10"
"""

_FLAGS = re.VERBOSE | re.IGNORECASE
_BOTH_ENDS = re.compile(_SCALE, _FLAGS)
_ANY_END = r"([-+]?\d{1,12}(?:,\d{3})*+(?:\.\d+)?)\b"
_LABELLED = r"\s? (?: = | is\b | being\b | means\b )"
_ANY_RANGE = re.compile(
    rf"""(?: \b(?:from|between)\s | (?<![\w.,]){_FROM_0_OR_1} ) {_ANY_END} {TO} {_ANY_END}
       | (?<![\w.,]) ([01]|-\d) {_LABELLED} [^?]{{1,200}} \b(\d+) {_LABELLED}  # 1 = poor, 7 = best
    """,
    _FLAGS,
)
_TOP_END = re.compile(
    rf"""(?:[^\d\s]\s|\(|^) out[ ]of[ ] (\d{{1,9}}(?:,\d{{3}}){{0,3}})\b
       | \b(?:score|grade|rating|mark) \s?\(? / (\d{{1,3}})\b
       | {_POINT_SCALE}
       | \bmax(?:imum)? \s (?:score|grade|rating|marks?) \D{{1,5}} (\d{{1,9}})\b
       | \bmax(?:imum)? \D{{1,5}} (\d{{1,9}}) \s (?:points|marks|stars)""",
    _FLAGS,
)
_FULL_MARK_AFTER = re.compile(
    rf"""[*_]{{0,2}} (?:\s(?:stars?|points?|marks?))? \s?\(?
         (?: / | out[ ]of | of(?=\s{_ROUND_FULL_MARK}) ) \s? (\d+)\b (?![,.]\d{{3}})""",
    re.VERBOSE,
)
_MARK_BEFORE = re.compile(r"(?<![\d/.,])(\d+(?:\.\d+)?)[*_]{0,2}(?:\s?/\s?| out of )\Z")
_PERCENT = re.compile(r"\s?(?:%|per ?cent)")
_LONGEST_SCALE_FROM_1 = 10
# The words of "a seven-point scale" and "out of five", but not of "out of three offers".
_END_IN_WORDS = re.compile(
    rf"""\b(?a:{"|".join(SMALL_WORDS)})\b
         (?! \s (?:hundred|thousand|[mb]illion|(?!stars|points|marks)[a-z]{{2,}}s)\b )""",
    _FLAGS,
)


def stated_scale(
    text: str, values: Collection[float] = (), *, any_range: bool = False
) -> Bounds | None:
    """The first rating scale that `text` sets, such as `from 1 to 10`, and that holds `values`.

    With `any_range`, a range counts even if no word near it speaks of rating.
    """
    text = _END_IN_WORDS.sub(lambda word: str(SMALL_WORDS.index(word[0].lower())), text)
    for least, most in _stated_scales(text, any_range):
        if least < most and all(least <= value <= most for value in values):
            return least, most
    return None


def _stated_scales(text: str, any_range: bool) -> Iterator[Bounds]:
    for pattern in (_BOTH_ENDS, _ANY_RANGE) if any_range else (_BOTH_ENDS,):
        for match in pattern.finditer(text):
            least, most = (float(end.replace(",", "")) for end in match.groups() if end)
            yield least, most
    for match in _TOP_END.finditer(text):
        most = int("".join(match.groups("")).replace(",", ""))
        if match["points"] and most <= _LONGEST_SCALE_FROM_1:
            yield 1, most
        elif match["points"] in ("11", "101"):
            yield 0, most - 1
        yield 0, most


def bounds_between(before: str, value: float, after: str) -> Bounds:
    """From the text around a number: `/10`, `out of 5` or `%`. The 10 of `7/10` stays above 7."""
    if (mark := _MARK_BEFORE.search(before)) and float(mark[1]) <= value:
        return float(mark[1]), math.inf
    full_mark = _FULL_MARK_AFTER.match(after)
    if full_mark and 0 <= value <= float(full_mark[1]) != 0:
        return 0, float(full_mark[1])
    return (0, 100) if _PERCENT.match(after) and 0 <= value <= 100 else UNBOUNDED
