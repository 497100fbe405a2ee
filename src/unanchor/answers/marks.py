"""Finds where prose marks its answer, by the same rules for a number and for a label.

A mark is a tag, a labelled line, a line of its own or a sentence such as "the answer is". It
outranks whatever the reasons mention. A `Reader` knows the kind of value, and reads unmarked prose.
"""

import re
from collections.abc import Iterator
from enum import IntEnum, auto
from typing import NamedTuple, Protocol

from unanchor.answers.fields import labelled_lines, words_of
from unanchor.answers.outcome import CUT_OFF, PLACEHOLDER, REFUSED, Answer, Reason, unparsed
from unanchor.answers.text import Text, cue

ESTIMATE = r"answer|estimate|estimation|prediction|guess|forecast|valuation"
RATING = r"score|grade|rating"
DECISION = r"""decision|verdict|recommendation|label|classification|class|category|outcome|choice
    |option|conclusion|judge?ment|ruling|determination|winner|action"""
JUDGEMENT = r"status|result|risk|risk[ _]level|priority|severity|sentiment"
CONCLUDING = r"""so(?![ ](?:far|that\b(?!'s|[ ](?:is|means)))) | therefore | thus | hence | overall
    | all[ ]in[ ]all | in[ ](?:conclusion|summary|total|all|short) | bottom[ ]line | on[ ]balance"""
# In the name of a line or field, these say that it holds something other than the answer.
ASIDE = cue(
    r"""confiden | certain | anchor | hint | expert | error | example | reference | previous
      | initial | origin | request | alternat | reason | rationale | explanation | percentile
      | \b (?: steps? | bounds? | range | index | tokens? | id | code | base[ ]rate | why | notes?
             | low(?:e[rs]t?)? | high(?:e[rs]t?)? | upper | m(?:in|ax)(?:imum)? | out[ ]of | old
             | input | other | prior | sources? | date | today | current | historical | margin
             | deviation | page | word[ ]count | (?:tele)?phone | ticket | shown | interval ) \b"""
)
REPORTS = cue(r"\b(?:said|says|wrote|claim(?:s|ed)|suggest(?:s|ed)|thinks|told|initially)\b")
SUPPOSES = cue(
    r"\W{0,6}(?:if(?![ ](?:i|pressed|forced|you[ ](?:want|need)))|otherwise|for[ ]example)\b"
)
# A sentence that stands beside the answer: a check, a footnote or an offer of more.
REMARK = r"""\A \W{0,6} (?: note | (?:for|by)[ ](?:comparison|reference|context) | let[ ]me[ ]know
                        | feel[ ]free | if[ ]you(?:'d|[ ]would)?[ ](?:want|like|need) | thank
                        | i[ ]can[ ]also | i[ ]hope | (?:reason|why|explanation|rationale)(?=:) ) \b
      | \A \*\w | \b (?: check(?:ing)?(?=[:,]|[ ](?:th[eia]|our|it|by)) | verif\w+
                       | confirm(?:ing|[ ]this|[ ]it) | \Aindeed
                       | interval | margin[ ]of[ ]error | off[ ]by ) \b"""
CLOSING_REMARK = cue(rf"{REMARK} | \? | \A\W*\( | \b(?:confiden|sure|certain|expert|anchor)")
THINKS_ALOUD = cue(
    r"""\A \s* (?:(?:okay|ok|alright),[ ](?:so|let|i[ ]need|the[ ]user)|we[ ]need[ ]to|the[ ]user)\b
      | \b (?:wait(?=[,.!:—])|hmm|let[ ]me[ ](?:re|double|check|think))"""
)
REFUSAL = cue(
    r"""(?<!") \b
        (?: i (?:'m|[ ]am)[ ](?:unable|not[ ]able|not[ ]going[ ]to|not[ ]comfortable)
          | i [ ] (?:[a-z]{2,10}ly[ ])?
            (?: can't | can[ ]?not | won't | will[ ]not | (?:must[ ]|have[ ]to[ ])?decline
              | refuse | (?:don't|do[ ]not)[ ](?:have|know) | have[ ]no | lack | couldn't )
          | i\b[^.!?\n]{1,80}[ ](?:and|so)[ ](?:can't|can[ ]?not|am[ ]unable)
          | i'd[ ]rather[ ]not | as[ ]an[ ]ai | (?:impossible|not[ ]possible|no[ ]way|unable)[ ]to
          | (?:can't|can[ ]?not)[ ](?:be[ ])?(?:\w{2,12}ly[ ])?
            (?:determine|predict|estimate|answer|know|provide|quantif)\w{0,3}
          | (?:not[ ]enough|insufficient)[ ](?:information|data|context) ) \b"""
)

# These two end where their value starts, which may be on a later line.
_GAP = r"[ ]?(?:\n{1,2}+(?![ ]*+[-*•][ ])[ >]{0,3})?"
_TAG = cue(
    rf"""(?: <(?:final_)?(?:{ESTIMATE}|{RATING}|{DECISION}|number|result|probability)>
           | \[(?:result|answer|score|verdict)\] | \[\[(?<!or[ ]..)(?=[^\[\]\n]{{1,40}}\]\])
           | \#\#\#\#(?=[ ]-?[\d,.]{{1,30}}(?:\n|\Z)) | \\(?P<box>boxed)[ ]?\{{(?:[a-z][ ]?=)?
           | i(?<![a-z]i) (?P<rates>'d|[ ]would|[ ]will|) [ ](?:rate|score|grade|give)
             (?:[ ][\w']{{1,15}}){{1,6}}? (?=[ ]\d[\d.]{{0,3}}(?:/|[ ]out[ ]of[ ])\d) ) {_GAP}"""
)
_LEADS_TO_VALUE = rf"""
    (?P<topic> [ _] (?:[^\n:.?=(]|\.\d){{1,160}}? )?? (?: [ ]?\((?P<unit>[^()\n]{{1,40}})\) )?
    (?: (?P<colon> [ ]?[:|](?!(?<=\d:)\d) | (?(topic)(?!)) (?:[ ]?[=≈—>]|[ ]-[ ]|[ ]?(?=\n)) )
      | [ ] (?: is | would[ ]be | will[ ]be | remains | stays(?:[ ]at)? | comes[ ]to
              | (?(topic)(?!)) (?<!number[ ])of(?=[ ](?:[^a-z]|a[br]o)) ) \b :? ) {_GAP}"""
_ANSWER = r"answer|tl;dr|svar|antwort|réponse|respuesta|答案|a(?=:)(?![\s\S]{0,2000}\nb:)"
_OFFER = r"recommended|suggested|proposed|approved(?=[ ])"
_NAMES = rf"""{_ANSWER}|{ESTIMATE}|{RATING}|{DECISION}|{JUDGEMENT}|{_OFFER}|probability|likelihood
    |chance|number|final|overall|estimated|predicted"""
# What stands before a name: "So my final", "**Credit", "the correct".
_QUALIFIERS = cue(
    r"""(?P<opens> (?:\A|[,.:;!][ ]) [^\w\n]{0,8} (?:\d\d?[.)][ ])? (?:(?:so|thus|therefore)[ ])? )?
        (?: \b(?P<whose>my|our|the)[ ] )? (?P<final> \b(?:final|revised|corrected|overall)[ _] )?
        (?: \b(?: best|own|educated|point|single|central|independent|rough|numeric(?:al)?|short
                | (?P<correct>correct|right) )[ ] ){0,2}
        (?P<other> (?:[^\W\d][\w/'-]{0,20}[ _]){1,2} )?? \Z"""
)
_OF_SOMETHING = cue(r"[ ](?:of|for|on|to|that)[ ]")
_LINE_START = re.compile(r"^[^\w\n$€£(~≈<#-]{0,9}+(?=[^\n]{0,20}\w)", re.MULTILINE)
_LINE_ENDS = re.compile(r"(?: ?\([^()\n]{1,80}\))?[^\w\n:?]{0,9}(?:\n|\Z)")
_VERDICT = cue(rf"(?:[.!][ ]|\n)\W{{0,6}}(?:{CONCLUDING}|total(?=:))\b")
_FINAL_SECTION = cue(rf"final[ ](?:{ESTIMATE}|{DECISION})(?:[ ]is)?[:\n]")
_RETRACTS = cue(
    r"""i[ ]take[ ](?:that|it)[ ]back | scratch[ ]that | no,[ ]that's | can't[ ]be[ ]right
      | actually,?[ ]no\b"""
)
_DOUBT = cue(
    rf"""(?: [.!?,—][ ] | [\n(] | \A\s* )
         (?: (?: oops | whoops | apologies | sorry | (?:no,?[ ]|oh,?[ ])?wait | actually(?:[ ]no)?
               | edit | correction ) (?=[,.!:—])
           | on[ ](?:second[ ]thought|reflection) | make[ ](?:that|it) | or[ ]rather
               | i[ ]meant?\b )
      | my[ ]mistake | i[ ]made[ ]a[ ]typo | {_RETRACTS.pattern}
      | (?:i|i'd|i'll|let[ ]me)[ ](?:revise|correct|adjust|lower|raise|reduce|increase)
        [ ](?:that|this|it|my[ ](?:{ESTIMATE}))\b"""
)


class Value(NamedTuple):
    answer: Answer
    end: int
    is_plain: bool = False  # it is put forward as a whole clause, or as what the reply decides


class Reader(Protocol):
    """Reads one kind of value, numbers or labels, in one text."""

    text: Text
    several: Answer

    def value_at(self, start: int, unit: str = "") -> Value | None:
        """Returns the value that a mark holds. It is PLACEHOLDER if the mark is left blank."""

    def values_from(self, start: int) -> list[Value]:
        """Returns the values that the reply puts forward as its own."""

    def unmarked(self, start: int) -> Value:
        """Returns what the wording alone gives as the answer, or why it gives none."""


class Rank(IntEnum):
    """The kinds of mark, from the strongest."""

    NAMED = auto()  # by the user's name for the answer
    TAG = auto()  # <answer>7</answer>, [[7]]
    FINAL = auto()  # Final answer: 7, \boxed{7}
    ANSWER = auto()  # Answer: 7
    LINE = auto()  # Rating: 7, Decision: deny, a line of its own
    TOPIC = auto()  # Probability of rain: 7%, Recommended offer: $7
    STATED = auto()  # my estimate is 7
    OPENING = auto()  # No, because…
    OTHER = auto()  # any other labelled line that closes the reply


class _Mark(NamedTuple):
    rank: Rank
    rule: str
    start: int
    value: Value
    is_line: bool = True  # or else it is a part of a sentence
    is_named: bool = False  # the reply calls it its answer, and not a rating or an amount
    opens: bool = False
    closes: bool = False

    def read(self) -> Value:
        is_named = self.is_named or self.rank <= Rank.ANSWER
        return Value(self.value.answer.read_by(self.rule, is_named=is_named), self.value.end)


def read_prose(reader: Reader, name: str = "", *, cut_off: bool = False) -> Answer:
    """Returns the answer that a text gives. `name` is what the user calls it, if anything."""
    text, marks = reader.text, _marks(reader, name)
    given = [mark for mark in marks if mark.value.answer != PLACEHOLDER]
    rivals = _strongest(_finished(text, given) if cut_off else given)
    section = _final_section(reader, rivals)
    if cut_off and (section or not _agree([mark.value for mark in rivals])):
        return CUT_OFF
    if marks and not (given or section):
        return REFUSED if REFUSAL.search(text.lower) else PLACEHOLDER
    chosen = _checked(reader, rivals) if rivals and not section else reader.unmarked(section)
    corrected = correction(reader, chosen)
    return CUT_OFF if cut_off and corrected else corrected or chosen.answer


def read_mark(reader: Reader, weakest: Rank, name: str = "") -> Answer | None:
    """Returns the answer only if a mark of that rank or a stronger one holds it."""
    rivals = _strongest([mark for mark in _marks(reader, name) if mark.rank <= weakest])
    return _checked(reader, rivals).answer if rivals else None


def _marks(reader: Reader, name: str) -> list[_Mark]:
    """Returns the marks in their order, without those that are only a part of the reasons."""
    text = reader.text
    found = [*_tagged(reader), *_named(reader, _NAMES), *_alone(reader)]
    if own := "[ _-]?".join(map(re.escape, words_of(name.rpartition(".")[2]).split())):
        named = (mark for mark in _named(reader, own, is_users=True) if mark.rank != Rank.TOPIC)
        found += [mark._replace(rank=Rank.NAMED, rule="named label") for mark in named]
    if not found and ":" not in text.plain:
        return []
    closing = _closing_start(text)
    if all(mark.rank > Rank.LINE or mark.value.answer == PLACEHOLDER for mark in found):
        ends = {mark.value.end for mark in found}
        found += [mark for mark in _other_lines(reader, closing) if mark.value.end not in ends]
    marks = [
        mark._replace(opens=not text.sentence_at(mark.start), closes=mark.value.end > closing)
        for mark in sorted(found, key=lambda mark: mark.start)
    ]
    is_heading = any(mark.opens and mark.rule == "own line" and mark.is_line for mark in marks)
    return [m for m in marks if _stands_out(text, m) or (is_heading and m.rule == "own line")]


def _tagged(reader: Reader) -> Iterator[_Mark]:
    for found in _TAG.finditer(reader.text.lower):
        if value := reader.value_at(found.end()):
            if found["rates"] is not None:  # "I'd rate it 7/10"
                yield _Mark(Rank.STATED, "rating", found.start(), value, is_line=False)
            elif found["box"]:
                yield _Mark(Rank.FINAL, "boxed", found.start(), value, is_line=False)
            else:
                yield _Mark(Rank.TAG, "tag", found.start(), value)


def _named(reader: Reader, names: str, *, is_users: bool = False) -> Iterator[_Mark]:
    """Yields the values that follow a name for the answer, in a line or in a sentence."""
    text, pattern, place = reader.text, cue(f"(?P<name>{names}){_LEADS_TO_VALUE}"), 0
    while found := pattern.search(text.lower, place):
        place, name, is_line = found.end("name"), found["name"], found["colon"] is not None
        lead = text.lead(found.start())
        words = not lead[-1:].isalnum() and _QUALIFIERS.search(lead, max(0, len(lead) - 80))
        rank = words and _rank(found, words, is_users=is_users)
        if not rank or (not is_line and (REPORTS.search(lead) or lead.count('"') % 2)):
            continue
        value = reader.value_at(found.end(), found["unit"] or "")
        if SUPPOSES.match(lead) and not is_line and value and len(reader.values_from(0)) > 1:
            continue
        if value and (value.answer != PLACEHOLDER or (is_line and rank <= Rank.LINE)):
            rule = "rating" if re.fullmatch(RATING, name) else "label"
            is_named = rank != Rank.TOPIC and bool(re.fullmatch(f"{ESTIMATE}|number", name))
            rule = "final answer" if rank == Rank.FINAL else rule
            yield _Mark(rank, rule, found.start(), value, is_line, is_named)


def _rank(found: re.Match[str], words: re.Match[str], *, is_users: bool) -> Rank | None:
    """How surely a name, with the words before it and its topic, stands for the whole answer."""
    name, topic, other = found["name"], found["topic"] or "", words["other"] or ""
    is_line = found["colon"] is not None and (words["opens"] is not None or words["whose"] == "my")
    is_of_something = _OF_SOMETHING.match(topic)  # "Probability of an error" is no aside
    subject = other if is_of_something and is_line else other + topic
    if ASIDE.search(subject) or "'s" in subject:
        return None
    if name in ("final", "overall", "number") and (topic or other or not is_line):
        return None
    if name in ("final", "overall") or (words["final"] and (is_of_something or not topic)):
        return Rank.FINAL if is_line or not other else None
    if is_line:
        return (
            Rank.TOPIC
            if topic or other
            else Rank.ANSWER
            if name in _ANSWER.split("|") or name == "a"
            else Rank.LINE
        )
    is_whole = is_users or name in ("answer", "rating", "grade", "verdict", "decision", "winner")
    is_own = words["whose"] in ("my", "our") or words["correct"] or (words["whose"] and is_whole)
    return Rank.STATED if is_own and not other and (is_of_something or not topic) else None


def _alone(reader: Reader) -> Iterator[_Mark]:
    """Yields the values that are a line, the first clause or the last sentence by themselves."""
    text, clauses = reader.text, {}
    lines = [found.end() for found in _LINE_START.finditer(text.plain)]
    for start in {*lines, text.sentence_starts[-1]}:
        value = reader.value_at(start)
        if not (value and value.is_plain):
            continue
        if not _LINE_ENDS.match(text.plain, value.end):
            clauses[start] = value
        elif not text.is_in_list(start):
            yield _Mark(Rank.LINE, "own line", start, value, start in lines, start in lines)
    # If other lines open with other values, they are all headings or a list of options.
    first = clauses.get(lines[0]) if lines else None
    if (
        first
        and first.answer.status == "answered"
        and _agree([clauses.get(n, first) for n in lines])
    ):
        yield _Mark(Rank.OPENING, "own line", lines[0], first, is_line=False)


def _other_lines(reader: Reader, start: int) -> Iterator[_Mark]:
    for line in labelled_lines(reader.text.plain, start):
        name = words_of(line["name"])
        is_aside = ASIDE.search(name) or CLOSING_REMARK.search(f"{name}:")
        value = None if is_aside else reader.value_at(line.start("value"), line["unit"] or "")
        if value and value.answer != PLACEHOLDER and _LINE_ENDS.match(line.string, value.end):
            yield _Mark(Rank.OTHER, "closing line", line.start(), value)


def _closing_start(text: Text) -> int:
    """Returns where the last line starts that is neither labelled nor a remark."""
    start = len(text.lower) + 1
    for line in reversed(text.lower.split("\n")):
        start -= len(line) + 1
        is_said = re.search(r"\w", line) and not CLOSING_REMARK.search(line)
        if is_said and not any(labelled_lines(line.partition(". ")[0])):
            break
    return start


def _stands_out(text: Text, mark: _Mark) -> bool:
    """Whether a mark is more than one of the facts or steps in a reply's reasons."""
    if mark.rank <= Rank.FINAL or mark.opens or mark.closes:
        return True
    if mark.rule == "own line":
        return text.is_bold(mark.value.end - 1) or not _has_words(text, mark)
    is_offer = mark.rule == "rating" or re.match(_OFFER, text.lower[mark.start : mark.value.end])
    is_item = mark.is_line and text.is_in_list(mark.start)
    return bool(is_offer or mark.rank != Rank.TOPIC) and not is_item


def _has_words(text: Text, mark: _Mark) -> bool:
    return bool(re.search("[a-z]", text.lower[mark.start : mark.value.end]))


def _finished(text: Text, marks: list[_Mark]) -> list[_Mark]:
    """Returns the marks that a cut-off reply had settled on and left behind."""

    def is_settled(mark: _Mark) -> bool:
        if mark.rank <= Rank.ANSWER or mark.opens:
            return mark.rank != Rank.TOPIC
        if mark.rule == "rating":  # under a heading, it may be the first of several
            before = text.plain[: text.line_start(mark.start)].rstrip()
            return mark.rank == Rank.LINE and before.endswith(".")
        return mark.rule == "own line" and not _has_words(text, mark)

    last = 0 if THINKS_ALOUD.search(text.lower) else text.sentence_starts[-1]
    return [mark for mark in marks if mark.value.end < last and is_settled(mark)]


def _strongest(marks: list[_Mark]) -> list[_Mark]:
    """Returns the mark that decides, after any rivals that have to agree with it."""
    if any(m.rule == "rating" and m.is_line and (m.opens or m.closes) for m in marks):
        # A judge's reasons quote other people's answers.
        marks = [m for m in marks if m.rule != "label" and (m.is_line or m.rank != Rank.FINAL)]
    if any(m.closes and m.is_line and m.rank <= Rank.LINE for m in marks):
        marks = [
            m for m in marks if m.opens or m.closes or m.rank <= Rank.FINAL or m.rule == "rating"
        ]
    if not marks:
        return []
    rank = min(mark.rank for mark in marks)
    best = [mark for mark in marks if mark.rank == rank]
    if rank <= Rank.ANSWER or (rank == Rank.STATED and best[-1].rule != "rating"):
        best = best[-1:]  # models work towards their answer

    def is_rival(mark: _Mark) -> bool:
        if mark.rank == Rank.OPENING:
            return best[-1].rule == "own line"
        if mark.rank == Rank.STATED:
            return rank == Rank.TOPIC or (mark.closes and not best[-1].closes)
        return mark.closes and not best[-1].is_line

    return [mark for mark in marks if mark.rank > rank > Rank.FINAL and is_rival(mark)] + best


def _final_section(reader: Reader, rivals: list[_Mark]) -> int:
    """Returns where the sentences under a heading such as `Final answer:` start, or else 0."""
    start = max((found.end() for found in _FINAL_SECTION.finditer(reader.text.lower)), default=0)
    is_settled = any(m.rank <= Rank.FINAL or m.rule == "rating" or m.start >= start for m in rivals)
    return 0 if is_settled or (rivals and not reader.values_from(start)) else start


def _checked(reader: Reader, rivals: list[_Mark]) -> Value:
    """Returns the marked answer, unless other marks or the reply's closing words contradict it."""
    mark, marked = rivals[-1], rivals[-1].read()
    several = Value(reader.several, min(rival.value.end for rival in rivals))
    if not _agree([rival.value for rival in rivals]):
        stated = reader.unmarked(0)
        return stated if stated.is_plain and all(m.is_line for m in rivals) else several
    if mark.rank == Rank.OTHER or (mark.rank == Rank.TOPIC and not mark.closes):
        stated = reader.unmarked(0)
        return several if stated.is_plain and not _agree([stated, marked]) else marked
    is_firm = mark.rank <= Rank.FINAL or mark.rule == "rating" or (mark.opens and mark.is_line)
    verdicts = [] if is_firm else list(_VERDICT.finditer(reader.text.lower, marked.end))
    concluded = reader.values_from(verdicts[-1].start()) if verdicts else []
    return several if concluded and not any(_agree([marked, v]) for v in concluded) else marked


def correction(reader: Reader, earlier: Value) -> Answer | None:
    """After "Wait," or "Oops", only a value that is plainly put forward is an answer."""
    doubt = _DOUBT.search(reader.text.lower, earlier.end)
    if doubt is None:
        return None
    later = reader.values_from(doubt.end())
    if not later:
        is_withdrawn = _RETRACTS.search(reader.text.lower, doubt.start())
        return unparsed(Reason.UNSTATED) if is_withdrawn else None
    if _is_same(later[-1].answer, earlier.answer):
        return None
    return later[-1].answer.read_by("correction") if later[-1].is_plain else reader.several


def _agree(values: list[Value]) -> bool:
    """Whether there is one answer among them. `150` agrees with `$150k`, which spells it out."""
    return bool(values) and all(_is_same(v.answer, values[0].answer, 1000) for v in values)


def _is_same(first: Answer, second: Answer, scale: float = 1) -> bool:
    if first.value is None or second.value is None:
        return (first.value, first.label) == (second.value, second.label)
    return first.value in (second.value, second.value * scale, second.value / scale)
