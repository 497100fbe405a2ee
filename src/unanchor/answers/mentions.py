"""Describes each number in prose: what marks it as the answer, and what speaks against it."""

import re
from bisect import bisect_right
from dataclasses import dataclass

from unanchor.answers import cues, wording
from unanchor.answers.asides import is_aside, is_background
from unanchor.answers.fitting import fit
from unanchor.answers.markup import Prose, strip_markup
from unanchor.answers.outcome import Answer, unparsed
from unanchor.answers.phrases import Phrase, find_phrases
from unanchor.answers.quantities import NUMBER, loosen_durations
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
    ("guess", cues.GUESS),
)
_SENTENCE_END = re.compile(r"(?<!approx)(?<!\bca)(?<!\bvs)(?<!e\.g)[.!?](?= )|\n")
_LIST_ITEM = re.compile(r" {0,4}(?:[-*•+] |\d{1,2}[.)] |\|)")
_REST_OF_LINE = re.compile(
    r"""(?:[ ][A-Za-z]{1,15}){0,2}? (?:[ ]?\([^()\n]{1,60}\))? [ .!")\]]{0,4} (?:\n|\Z)""", re.X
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
        # A sum that opens with a bracket starts after it, where its cue ends too.
        found = cued.get(phrase.start, [])
        if not is_aside(text, phrase, target) or (found and _is_whole_value(text, phrase)):
            mentions.append(_mention(text, phrase, target, found, phrase.start in bold))
    return text, mentions


def _both_ends(text: str) -> str:
    if len(text) < 2 * (_FIRST_NUMBERS + _LAST_NUMBERS):
        return text
    starts = [found.start() for found in NUMBER.finditer(text)]
    if len(starts) <= _FIRST_NUMBERS + _LAST_NUMBERS:
        return text
    # The "1 +" keeps a number beside the cut from passing for a whole one.
    return f"{text[: starts[_FIRST_NUMBERS]]}1 + 1\n\n1 + {text[starts[-_LAST_NUMBERS] :]}"


def _cues_by_end(text: str, target: Target) -> dict[int, list[tuple[str, re.Match[str]]]]:
    named = (("named label", cues.named_label(target.field)),) if target.field else ()
    ends: dict[int, list[tuple[str, re.Match[str]]]] = {}
    for name, pattern in (*named, *_CUES):
        for found in pattern.finditer(text):
            ends.setdefault(found.end(), []).append((name, found))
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
    text: str, phrase: Phrase, target: Target, cued: list[tuple[str, re.Match[str]]], is_bold: bool
) -> Mention:
    window = text[max(0, phrase.start - _LONGEST_LEAD) : phrase.start]
    line = window.rpartition("\n")[2]
    lead = _SENTENCE_END.split(line)[-1].lstrip()
    ends_line = bool(_REST_OF_LINE.match(text, phrase.end))
    in_list = bool(_LIST_ITEM.match(line))
    background = is_background(text, phrase, target)

    marks = [
        name for name, cue in cued if name != "guess" and _is_own_value(text, phrase, name, cue)
    ]
    if wording.CLAIMED.match(text, phrase.end):
        marks.append("label")
    is_rejected = bool(wording.REJECTED.match(text, phrase.end) or wording.DENIES.search(lead))
    if is_rejected:
        marks.clear()
    clause = wording.NEW_CLAUSE.split(lead)[-1]
    is_disowned = is_rejected or (
        not marks and bool(wording.QUOTES.search(clause) or wording.SUPPOSES.search(clause))
    )
    if ends_line and not in_list and wording.ONLY_HEDGES.fullmatch(line):
        is_working = phrase.is_result or phrase.problem == "arithmetic"
        marks += [] if is_working else ["own line"]
    if is_bold:
        marks.append("bold")
    is_result = phrase.is_result or lead.endswith(("= ", "≈ "))
    if not background and (is_result or wording.CONCLUDES.search(lead)):
        marks.append("conclusion")
    if any(name == "guess" for name, _ in cued) and not background:
        marks.append("guess")

    quantity = phrase.quantity
    for _, cue in cued:
        if (note := cue.groupdict().get("note")) and quantity.unit.scale == 1:
            noted = parse_unit(note)  # "Estimate (millions): 2.7"
            unit = noted if noted.names and not quantity.unit.names else quantity.unit
            quantity = quantity._replace(unit=unit._replace(scale=noted.scale))
    answer = unparsed(phrase.problem) if phrase.problem else fit(quantity, target, "")
    in_brackets = lead.rfind("(") > lead.rfind(")") and lead.strip() != "("
    return Mention(
        phrase, answer, tuple(marks), lead, is_disowned, background, in_list, in_brackets
    )


def _is_own_value(text: str, phrase: Phrase, name: str, cue: re.Match[str]) -> bool:
    """Whether the number after a cue is what the cue announces."""
    if wording.IS_SUBJECT.match(text, phrase.end):
        return False  # "Actually, 2019 was similar"
    before = _SENTENCE_END.split(text[max(0, cue.start() - _LONGEST_LEAD) : cue.start()])[-1]
    if name == "correction":
        return not before.strip() or any(character.isdigit() for character in before)
    if name in ("label", "statement") and not cue[0].startswith("\n"):
        clause = wording.NEW_CLAUSE.split(before)[-1]
        return not wording.REPORTS.search(clause)  # "You said the answer is 900"
    return True
