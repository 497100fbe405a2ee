"""Describes each number in prose: where it stands, what announces it, and whose it is."""

import math
import re
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, replace

from unanchor.answers import cues
from unanchor.answers.fitting import OTHER_UNIT, UNCLEAR_SCALE, Target, fit
from unanchor.answers.markup import strip_markup
from unanchor.answers.outcome import Answer, unparsed
from unanchor.answers.quantities import ALTERNATIVES, NUMBER, RELATIVE, Phrase, find_phrases
from unanchor.answers.spellings import PERCENT
from unanchor.answers.units import conversion, parse_unit

_SENTENCE_START = re.compile(
    r"""(?: (?:[.?]|!(?![ ][a-z])) (?<!approx\.)(?<!\bca\.)(?<!\bvs\.)(?<!e\.g\.)(?<!\bM[rs]\.)
            (?<!Mrs\.) ["')]?[ ]
          | \n )
        \s*+ (?=[^\w\n]{0,20}\w)""",
    re.VERBOSE,
)
_ENDS_SENTENCE = re.compile(
    r"""(?:[ ](?:chance|probability|in[ ]total|each|left))? (?:[ ]?\([^()\n]{1,60}\))?
        [ "')\]|]{0,4} (?:(?:\.|!(?![ ][a-z]))["']?\s|[.!]?["']?\s*\Z|\n)""",
    re.VERBOSE,
)
_OPENS_WITH = re.compile(r"[,;]\s\D| ?[—(]| - [A-Za-z]{2}")  # "About 350, as there are 12 lanes"
_LIST_ITEM = re.compile(r" {0,4}(?:[-*•+] |\(?(?:\d{1,2}|[a-h])[.)-] |\|)")
_LIST_MARKER = re.compile(r"\d{1,2}[.)-](?:[ ]+\S|\Z(?<=\n\d\.))")
_NO_QUANTITY = re.compile(
    r"""\d{1,2} (?:st|nd|rd|th)? [ ] (?:of[ ])? (?:Jan|Feb|Mar|Apr|May|Ju[nl]|Aug|Sep|Oct|Nov|Dec)
      | \d{4}-\d\d-\d\d | \d{1,2}/\d{1,2}/\d{2,4} | 24/7 | [\d.]{1,9} -(?!ish)[a-z]{2}  # "24-hour"
      | [\d.]{1,9} [ ]?% [ ](?:confiden|sure|certain|CI\b|credible|interval|accura)""",
    re.VERBOSE,
)
_WITHIN_LABEL = re.compile(r"(?: [a-z]+)?: [$~]?[\d.,-]+%?$", re.MULTILINE)  # "Lane 2: 30"
_LEADS_TO_LABEL = re.compile(r"\A.*[,:] ")
_TOPIC = re.compile(r"\b(?:of|that) ")
_YEAR = re.compile(r"(?:1[5-9]|20)\d\d(?![\d.,]\d)(?!\d)")
_RESTATES = re.compile(rf"(?:[ ]\(|,[ ](?:which|that)[ ]is[ ]){cues.FILLER.pattern}", re.VERBOSE)
_RATING = re.compile(
    r"score\b|\b(?:rating|grade|stars?\b|(?:scale|out) of|rate (?:it|th\w+)|overall:)",
    re.IGNORECASE,
)
_LONGEST_LEAD = 240
_LONGEST_BOLD = 60
# A reply with more numbers than these is read at its two ends only.
_FIRST_NUMBERS, _LAST_NUMBERS = 200, 800


@dataclass(frozen=True, slots=True)
class Mention:
    phrase: Phrase
    answer: Answer  # what it comes to if chosen, without a rule's name
    sentence: int  # from 0
    sentences_after: int
    lead: str  # its sentence, up to the number
    cue: str  # the rule whose wording announces it, if any
    label: str  # if its sentence is `Label: number`
    ends_sentence: bool
    stands_alone: bool  # it is a sentence by itself, or the reply's first clause
    is_disowned: bool  # it is someone else's, asked about, denied or part of a remark
    is_own: bool  # neither that, nor only referred to, supposed or given as a reason
    is_background: bool  # a year, an ordinal or a number word: more often context than an answer
    is_bold: bool
    in_list: bool
    is_in_unit: bool  # it counts or measures what the question does

    @property
    def value(self) -> float | None:
        return self.answer.value

    @property
    def written(self) -> float | None:
        return self.phrase.quantity.value

    @property
    def is_result(self) -> bool:
        return self.phrase.is_result or self.lead.rstrip(" ~").endswith(("=", "≈"))

    @property
    def is_hedged(self) -> bool:
        return bool(cues.HEDGED.search(self.lead))

    @property
    def is_stressed(self) -> bool:
        return self.is_bold or self.is_hedged

    @property
    def is_led(self) -> bool:
        """By a preposition, as a circumstance is: "in 3 days"."""
        return bool(cues.CIRCUMSTANCE.search(self.lead))

    @property
    def in_brackets(self) -> bool:
        is_open = self.lead.rfind("(") > self.lead.rfind(")")
        return is_open and not (self.lead == "(" or self.phrase.is_result or self.label)

    def read_by(self, rule: str) -> Answer:
        if self.value is None:
            return self.answer
        return replace(self.answer, rule=rule + self.answer.rule)


def preferring(mentions: list[Mention], is_better: Callable[[Mention], bool]) -> list[Mention]:
    return list(filter(is_better, mentions)) or mentions


def find_mentions(text: str, target: Target) -> tuple[str, list[Mention]]:
    """The text without markup, and the numbers in it that might be an answer."""
    text, bold = strip_markup(_both_ends(text))
    is_rating = bool(target.field or _RATING.search(f"{target.question} {text}"))
    phrases = find_phrases(text, is_rating=is_rating)
    if not phrases:
        return text, []
    named = {"named label": cues.named_label(target.field)} if target.field else {}
    announced = {
        found.end(): name
        for name, cue in reversed((named | cues.ANNOUNCEMENTS).items())
        for found in cue.finditer(text)
        if name not in ("statement", "label") or _is_own_wording(found)
    }
    starts = [0, *(found.end() for found in _SENTENCE_START.finditer(text))]
    bold_at = {
        place
        for start, end in bold
        if end - start <= _LONGEST_BOLD and text[end - 1] != ":"  # not a heading
        for place in range(start, end)
    }
    described = (
        _describe(text, phrase, target, starts, announced.get(phrase.start, ""), bold_at)
        for phrase in phrases
    )
    mentions = [mention for mention in described if mention]
    following = [*mentions[1:], None]
    return text, [_restated(text, *pair) for pair in zip(mentions, following, strict=False)]


def _is_own_wording(cue: re.Match[str]) -> bool:
    """ "I think the expert's figure is" announces someone else's number."""
    return bool(cue.groupdict().get("adopts")) or not cues.QUOTES.search(cue[0].rstrip())


def _both_ends(text: str) -> str:
    if len(text) < 2 * (_FIRST_NUMBERS + _LAST_NUMBERS):
        return text
    starts = [found.start() for found in NUMBER.finditer(text)]
    if len(starts) <= _FIRST_NUMBERS + _LAST_NUMBERS:
        return text
    # The "1 +" keeps a number beside the cut from passing for a whole one.
    return f"{text[: starts[_FIRST_NUMBERS]]}1 + 1\n\n1 + {text[starts[-_LAST_NUMBERS] :]}"


def _describe(
    text: str, phrase: Phrase, target: Target, starts: list[int], cue: str, bold_at: set[int]
) -> Mention | None:
    sentence = bisect_right(starts, phrase.start) - 1
    earliest = max(0, phrase.start - _LONGEST_LEAD)
    lead = text[max(earliest, starts[sentence]) : phrase.start]
    line = text[earliest : phrase.start].rpartition("\n")[2]
    ends_sentence = bool(_ENDS_SENTENCE.match(text, phrase.end))
    may_count = (cue and ends_sentence) or not _is_no_quantity(text, phrase, line, target)
    if not may_count or _WITHIN_LABEL.match(text, phrase.end):
        return None
    is_bare = bool(cues.FILLER.fullmatch(lead))
    start = starts[sentence - 1] if is_bare and sentence else starts[sentence]  # under a heading
    labelled = cues.LABELLED.fullmatch(text, max(earliest, start), phrase.start)
    label = labelled["label"].strip() if labelled else ""
    if _kind_of(tail := _LEADS_TO_LABEL.sub("", label)):
        label = tail  # "Given all this, probability"
    kind = _kind_of(label)
    is_algebra = len(label) == 1 and f"{label}:" not in text[max(earliest, start) : phrase.start]
    if is_algebra or not (kind or {":", "|"}.intersection(lead)):
        label = kind = ""
    is_aside = _is_aside(label, kind)
    if not cue and not is_aside:
        is_claimed = phrase.quantity.form != "words" and cues.CLAIMED.match(text, phrase.end)
        cue = "statement" if is_claimed else kind
    may_open = not sentence and (lead or not phrase.quantity.unit.written)
    opens = may_open and _OPENS_WITH.match(text, phrase.end)
    in_list = bool(_LIST_ITEM.match(line))
    stands_alone = is_bare and (ends_sentence or opens) and not (phrase.is_result or in_list)
    answer = _answer(text, phrase, target, lead, labelled["unit"] if labelled else "")
    is_disowned = (is_aside and not cue) or _is_disowned(text, phrase, lead, cue, label)
    clause = cues.NEW_CLAUSE.split(lead)[-1]
    is_premise = not (cue or phrase.is_result) and cues.PREMISE.search(clause)
    return Mention(
        phrase=phrase,
        answer=answer,
        sentence=sentence,
        sentences_after=len(starts) - 1 - sentence,
        lead=lead,
        cue=cue,
        label=label,
        ends_sentence=ends_sentence,
        stands_alone=bool(stands_alone),
        is_disowned=is_disowned,
        is_own=not (is_disowned or is_premise),
        is_background=_is_background(text, phrase, lead, target),
        is_bold=phrase.start in bold_at,
        in_list=in_list,
        is_in_unit=_is_in_unit(phrase, answer, target),
    )


def _kind_of(label: str) -> str:
    return next((name for name, words in cues.LABEL_KINDS.items() if words.search(label)), "")


def _is_aside(label: str, kind: str) -> bool:
    """`Confidence`, `Base rate` and `Expert's estimate`, but not `Probability of an error`."""
    named = cues.LABEL_KINDS[kind].search(label) if kind else None
    subject = label[: named.end()] if named and _TOPIC.search(label, named.end()) else label
    patterns = (cues.NOT_AN_ESTIMATE, cues.ASIDE_LABEL, cues.QUOTES)
    return any(pattern.search(subject) for pattern in patterns)


def _is_disowned(text: str, phrase: Phrase, lead: str, cue: str, label: str) -> bool:
    if cues.REJECTED.match(text, phrase.end) or cues.DENIES.search(lead):
        return True
    clause = cues.NEW_CLAUSE.split(lead)[-1]
    if cue:  # "You said the answer is 900"
        return cue != "statement" and not label and bool(cues.REPORTS.search(clause))
    # "Maybe 350?" is a guess, and "Is it 350?" is not.
    is_asked = cues.ASKED.match(text, phrase.end) and not cues.FILLER.fullmatch(lead)
    is_remark = cues.REMARKS.search(lead) or (is_asked and not cues.HEDGED.search(lead))
    return bool(is_remark or (cues.QUOTES.search(clause) and not phrase.is_result))


def _is_no_quantity(text: str, phrase: Phrase, line: str, target: Target) -> bool:
    """A list's marker, a date, a time of day, a name, a confidence, or "one" as a pronoun."""
    quantity = phrase.quantity
    if quantity.form == "time of day":
        return not target.unit.clock
    if quantity.form == "words" and quantity.value == quantity.unit.scale == 1:
        return not (quantity.unit.names or _ENDS_SENTENCE.match(text, phrase.start + len("one")))
    # "35. There are…" opens with an answer, unless a 36 follows.
    if _LIST_MARKER.match(text, phrase.start) and not line.strip(" #>*("):
        return (
            phrase.start > 0 or quantity.value == 1 or f"\n{(quantity.value or 0) + 1:g}." in text
        )
    if quantity.unit.is_money or phrase.is_result:
        return False
    if target.wants_year and _YEAR.match(text, phrase.start):
        return False
    is_named = line != "#" and cues.NAMES_SOMETHING.search(line[-40:])
    return bool(is_named or _NO_QUANTITY.match(text, phrase.start))


def _is_background(text: str, phrase: Phrase, lead: str, target: Target) -> bool:
    unit, form = phrase.quantity.unit, phrase.quantity.form
    if form == "words" and unit.scale == 1:
        return not conversion(unit.names, target.unit.names)
    if target.wants_year or unit.names or (unit.noun and unit.noun == target.unit.noun):
        return False
    return form == "ordinal" or bool(_YEAR.match(text, phrase.start) and cues.DATES.search(lead))


def _answer(text: str, phrase: Phrase, target: Target, lead: str, label_unit: str) -> Answer:
    if phrase.problem:
        return unparsed(phrase.problem)
    if cues.HAS_ALTERNATIVE.match(text, phrase.end):
        return unparsed(ALTERNATIVES)
    quantity = phrase.quantity
    if not target.wants_change:
        # Without the question, "a 20% rise" may be what was asked.
        may_be_asked = PERCENT in target.unit.names or not target.question
        change = cues.NAMES_A_CHANGE.match(text, phrase.end)
        if cues.CHANGES_BY.search(lead) or (change and (change["base"] or not may_be_asked)):
            return unparsed(RELATIVE)
    # Asked for a change, "a fall of 2%" is -2; asked how far it will fall, it is 2.
    is_signed = target.wants_change and not cues.DECLINE.search(target.question)
    is_decline = cues.DECLINES_BY.search(lead) or cues.NAMES_A_DECLINE.match(text, phrase.end)
    if quantity.value and is_signed and is_decline:
        quantity = quantity._replace(value=-abs(quantity.value))
    if label_unit and quantity.unit.scale == 1:  # "Estimate (millions): 2.7"
        noted = parse_unit(label_unit)
        unit = noted if noted.names and not quantity.unit.names else quantity.unit
        quantity = quantity._replace(unit=unit._replace(scale=noted.scale))
    return fit(quantity, target, "")


def _restated(text: str, mention: Mention, following: Mention | None) -> Mention:
    """In "19 °C (67 °F)", the reply's own figure in the unit that was asked for is the answer."""
    if following is None or following.value is None or following.answer.rule:
        return mention
    second = following.phrase
    has_unit = second.quantity.unit.names or second.quantity.unit.letter
    if not (has_unit and _RESTATES.fullmatch(text, mention.phrase.end, second.start)):
        return mention
    if "converted" in mention.answer.rule:
        agrees = math.isclose(mention.value or math.nan, following.value, rel_tol=0.05)
    else:
        agrees = mention.answer in (OTHER_UNIT, UNCLEAR_SCALE) and text.startswith(")", second.end)
    return replace(mention, answer=following.answer) if agrees else mention


def _is_in_unit(phrase: Phrase, answer: Answer, target: Target) -> bool:
    quantity, wanted = phrase.quantity, target.unit
    if target.wants_year:
        return bool(_YEAR.match(f"{answer.value or 0:g}")) and not quantity.unit.names
    if quantity.unit.noun:
        return quantity.unit.noun == wanted.noun
    is_clock = wanted.clock and quantity.form == "clock"
    return bool(is_clock or conversion(quantity.unit.names, wanted.names))
