"""Describes each number in prose: what marks it as the answer, and what speaks against it."""

import math
import re
from bisect import bisect_right
from dataclasses import dataclass, replace

from unanchor.answers import cues, wording
from unanchor.answers.asides import is_aside, is_background
from unanchor.answers.fitting import OTHER_UNIT, UNCLEAR_SCALE, fit
from unanchor.answers.markup import Prose, strip_markup
from unanchor.answers.outcome import Answer, unparsed
from unanchor.answers.ownership import announces, disowns, last_sentence, rejects
from unanchor.answers.phrases import ALTERNATIVES, ARITHMETIC, RELATIVE, Phrase, find_phrases
from unanchor.answers.quantities import NUMBER, loosen_durations
from unanchor.answers.spellings import PERCENT
from unanchor.answers.targets import Target
from unanchor.answers.units import parse_unit

# In the order in which they name the rule.
_CUES = (
    ("boxed", cues.BOXED),
    ("tag", cues.TAG),
    ("final answer", cues.FINAL),
    ("label", cues.LABEL),
    ("correction", cues.CORRECTION),
    ("statement", cues.STATEMENT),
    ("agreement", cues.AGREEMENT),
    ("rating", cues.RATING),
    ("guess", cues.GUESS),
)
_AFTER_FORMULA = re.compile(r"≈ \Z|[\d)} ] = \Z")
_HEADLINE = re.compile(r"\W{0,6}(?:Estimated|Predicted) [^:]{1,60}:")
_LIST_ITEM = re.compile(r" {0,4}(?:[-*•+] |\d{1,2}[.)] |\|)")
_REST_OF_LINE = re.compile(
    r"""(?:[ ][A-Za-z]{1,15}){0,2}? (?:[ ]?\([^()\n]{1,60}\))? [ .!")\]]{0,4} (?:\n|\Z)""", re.X
)
_RESTATES = wording.compiled(
    rf"(?: [ ]\( | ,[ ](?:which|that)[ ]is[ ] ) (?:{wording.HEDGE}[ ]|[~≈=][ ]?)?"
)
_RATING = re.compile(r"\b(?:score|rating|rate|grade|stars?|points|out of)\b", re.IGNORECASE)
_LONGEST_LEAD = 240
_LONGEST_BOLD_WORDING = 60
# A reply with more numbers than these is read at its two ends only.
_FIRST_NUMBERS, _LAST_NUMBERS = 200, 800


@dataclass(frozen=True, slots=True)
class Mention:
    phrase: Phrase
    answer: Answer  # what it comes to if chosen, without a rule name
    marks: tuple[str, ...]  # rule names, the strongest first
    lead: str  # its sentence, up to the number
    is_disowned: bool  # quoted, supposed or rejected
    is_background: bool
    in_list: bool
    in_brackets: bool

    def as_answer(self, rule: str = "") -> Answer:
        """Its answer, named after `rule` or else its strongest mark."""
        if self.answer.value is None:
            return self.answer
        return replace(self.answer, rule=(rule or self.marks[0]) + self.answer.rule)


def find_mentions(text: str, target: Target) -> tuple[str, list[Mention]]:
    """The text without markup, and the numbers in it that might be an answer."""
    prose = strip_markup(loosen_durations(_both_ends(text)))
    text = prose.text
    is_rating = bool(target.field or _RATING.search(f"{target.question} {text[:2000]}"))
    phrases = find_phrases(text, is_rating=is_rating)
    if not phrases:
        return text, []
    cued = _cues_by_end(text, target)
    starts = [phrase.start for phrase in phrases]
    bold = _bold_phrases(prose, starts)
    mentions = []
    for phrase in phrases:
        found = cued.get(phrase.start, {})
        if not is_aside(text, phrase, target) or (found and _is_whole_value(text, phrase)):
            mentions.append(_mention(text, phrase, target, found, phrase.start in bold))
    following = [*mentions[1:], None]
    return text, [_restated(text, *pair) for pair in zip(mentions, following, strict=False)]


def _restated(text: str, mention: Mention, following: Mention | None) -> Mention:
    """In "19 °C (67 °F)", the reply's own figure in the unit that was asked for is the answer."""
    if following is None:
        return mention
    first, second = mention.phrase, following.phrase
    has_unit = second.quantity.unit.names or second.quantity.unit.letter
    is_exact = has_unit and following.answer.value is not None and not following.answer.rule
    if not (is_exact and _RESTATES.fullmatch(text, first.end, second.start)):
        return mention
    if "converted" in mention.answer.rule:
        agrees = is_same_amount(mention.answer, following.answer)
    else:
        agrees = mention.answer in (OTHER_UNIT, UNCLEAR_SCALE) and text.startswith(")", second.end)
    return replace(mention, answer=following.answer) if agrees else mention


def is_same_amount(first: Answer, second: Answer) -> bool:
    """Up to the rounding of a conversion."""
    return math.isclose(first.value or math.nan, second.value or math.nan, rel_tol=0.05)


def _both_ends(text: str) -> str:
    if len(text) < 2 * (_FIRST_NUMBERS + _LAST_NUMBERS):
        return text
    starts = [found.start() for found in NUMBER.finditer(text)]
    if len(starts) <= _FIRST_NUMBERS + _LAST_NUMBERS:
        return text
    # The "1 +" keeps a number beside the cut from passing for a whole one.
    return f"{text[: starts[_FIRST_NUMBERS]]}1 + 1\n\n1 + {text[starts[-_LAST_NUMBERS] :]}"


def _cues_by_end(text: str, target: Target) -> dict[int, dict[str, re.Match[str]]]:
    named = (("named label", cues.named_label(target.field)),) if target.field else ()
    ends: dict[int, dict[str, re.Match[str]]] = {}
    for name, pattern in (*named, *_CUES):
        for found in pattern.finditer(text):
            ends.setdefault(found.end(), {})[name] = found
    return ends


def _bold_phrases(prose: Prose, starts: list[int]) -> set[int]:
    """The starts of the phrases that are the point of a bold span, and not in a bold heading."""
    chosen = set()
    for start, end in prose.bold:
        first, last = bisect_right(starts, start - 1), bisect_right(starts, end - 1)
        if first == last or end - start > _LONGEST_BOLD_WORDING or prose.text[end - 1] == ":":
            continue
        chosen.update(starts[first:last])
    return chosen


def _is_whole_value(text: str, phrase: Phrase) -> bool:
    return phrase.quantity.form == "plain" and not text[phrase.end : phrase.end + 3].strip(" .")


def _mention(
    text: str, phrase: Phrase, target: Target, cued: dict[str, re.Match[str]], is_bold: bool
) -> Mention:
    line = text[max(0, phrase.start - _LONGEST_LEAD) : phrase.start].rpartition("\n")[2]
    lead = last_sentence(line)
    background = is_background(text, phrase, target)
    is_rejected = rejects(text, phrase, lead)
    marks = [] if is_rejected else [name for name in cued if announces(text, phrase, cued[name])]
    if not is_rejected and wording.CLAIMED.match(text, phrase.end):
        marks.append("label")
    if not is_rejected and wording.OFFERED.match(text, phrase.end):
        marks.append("guess")
    is_disowned = is_rejected or (set(marks) <= {"guess"} and disowns(text, phrase, lead))
    in_list = bool(_LIST_ITEM.match(line))
    if not in_list and (place := _prominent_place(text, phrase, line)):
        marks.append(place)
    if is_bold:
        marks.append("bold")
    if not background and _concludes(phrase, lead, target, is_bold):
        marks.append("conclusion")
    return Mention(
        phrase=phrase,
        answer=_answer(text, phrase, target, cued),
        marks=tuple(marks),
        lead=lead,
        is_disowned=is_disowned,
        is_background=background,
        in_list=in_list,
        in_brackets=lead.rfind("(") > lead.rfind(")") and lead != "(" and not phrase.is_result,
    )


def _concludes(phrase: Phrase, lead: str, target: Target, is_bold: bool) -> bool:
    if not target.wants_change and wording.CHANGE.search(lead):
        return False
    unit = phrase.quantity.unit
    if unit.per and not (unit.names or unit.noun or target.unit.per or target.period):
        return False  # "That works out to 135 a minute"
    if phrase.is_result or _AFTER_FORMULA.search(lead[-4:]):
        return True
    return bool(wording.CONCLUDES.search(lead) and (is_bold or wording.LEADS_IN.search(lead)))


def _prominent_place(text: str, phrase: Phrase, line: str) -> str:
    if phrase.is_result or phrase.problem == ARITHMETIC:
        return ""
    is_first_line = phrase.start <= _LONGEST_LEAD and not text[: phrase.start - len(line)].strip()
    ends_line = _REST_OF_LINE.match(text, phrase.end)
    if not wording.ONLY_HEDGES.fullmatch(line):
        is_headline = ends_line and text.startswith("\n", ends_line.end())
        return "opening" if is_first_line and is_headline and _HEADLINE.match(line) else ""
    if ends_line:
        return "own line"
    stands_alone = wording.ENDS_SENTENCE.match(text, phrase.end) or (
        line and wording.ENDS_CLAUSE.match(text, phrase.end)
    )
    return "opening" if is_first_line and stands_alone else ""


def _answer(text: str, phrase: Phrase, target: Target, cued: dict[str, re.Match[str]]) -> Answer:
    if phrase.problem:
        return unparsed(phrase.problem)
    if not target.wants_change and _is_change(text, phrase, target):
        return unparsed(RELATIVE)
    if wording.HAS_ALTERNATIVE.match(text, phrase.end):
        return unparsed(ALTERNATIVES)
    quantity = phrase.quantity
    for cue in cued.values():
        if (note := cue.groupdict().get("note")) and quantity.unit.scale == 1:
            noted = parse_unit(note)  # "Estimate (millions): 2.7"
            unit = noted if noted.names and not quantity.unit.names else quantity.unit
            quantity = quantity._replace(unit=unit._replace(scale=noted.scale))
    if quantity.value and _is_decline(text, phrase, target):
        quantity = quantity._replace(value=-abs(quantity.value))
    return fit(quantity, target, "")


def _is_decline(text: str, phrase: Phrase, target: Target) -> bool:
    """Asked for a change, "a fall of 2%" is -2; asked how far it will fall, it is 2."""
    if not target.wants_change or re.search(rf"\b{wording.DECLINE}\b", target.question):
        return False
    before = wording.DECLINES_BY.search(text, max(0, phrase.start - _LONGEST_LEAD), phrase.start)
    return bool(before or wording.NAMES_A_DECLINE.match(text, phrase.end))


def _is_change(text: str, phrase: Phrase, target: Target) -> bool:
    """ "Rises by 20" or "a 20% rise". Without the question, the latter may be what was asked."""
    if wording.CHANGES_BY.search(text, max(0, phrase.start - _LONGEST_LEAD), phrase.start):
        return True
    after = wording.NAMES_A_CHANGE.match(text, phrase.end)
    is_asked = PERCENT in target.unit.names or not target.question
    return bool(after and (after["base"] or not is_asked))
