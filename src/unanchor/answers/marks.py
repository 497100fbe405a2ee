"""Finds where prose marks its answer, by the same rules for a number and for a label.

A mark is a tag, a labelled line, a line of its own or a sentence such as "the answer is". It
outranks whatever the reasons mention. A `Reader` knows the kind of value, and reads unmarked prose.
"""

import math
import re
from collections import deque
from collections.abc import Iterator
from enum import IntEnum, auto
from functools import lru_cache
from typing import NamedTuple, Protocol

from unanchor.answers.fields import LABELLED_LINE, words_of
from unanchor.answers.outcome import CUT_OFF, PLACEHOLDER, REFUSED, Answer, Reason, unparsed
from unanchor.answers.text import Text, cue

ESTIMATE = r"answer|estimate|estimation|prediction|guess|forecast|valuation"
RATING = r"score|grade|rating"
DECISION = r"""decision|verdict|recommendation|label|classification|class|category|outcome|choice
    |option|conclusion|judge?ment|ruling|determination|winner|action"""
JUDGEMENT = r"status|result|risk(?:[ _]level)?|priority|severity|sentiment"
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
REPORTS = cue(r"\b(?:sa(?:id|ys)|wrote|(?:claim|suggest)(?:s|ed)|thinks|told|initially)\b")
SUPPOSES = cue(r"\W*(?:if\b(?![ ](?:i|pressed|forced|you[ ]want))|otherwise|for[ ]ex|one[ ]might)")
# A sentence that stands beside the answer: a check, a footnote or an offer of more.
REMARK = cue(
    r"""\A \W{0,6} (?: note | (?:for|by)[ ](?:comparison|reference|context) | let[ ]me[ ]know
                     | feel[ ]free | if[ ]you(?:'d|[ ]would)?[ ](?:want|like|need) | thank | indeed
                     | i[ ]can[ ]also | i[ ]hope | (?:reason|why|explanation|rationale)(?=:) ) \b
      | \A \*\w | \b (?: check(?:ing)?(?=[:,]|[ ](?:th[eia]|our|it|by)) | verif\w+
                       | confirm(?:ing|[ ]this|[ ]it) | interval | margin[ ]of[ ]error ) \b"""
)
CLOSING_REMARK = cue(rf"{REMARK.pattern}|\?|\A\W*\(|\b(?:confiden|sure|certain|expert|anchor)")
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
           | \[(?:result|answer|score|verdict)\]
           | \[\[(?<!\bor[ ]..)(?<!not[ ]..)(?=[^\[\]\n]{{1,40}}\]\])
           | \#\#\#\#(?=[ ]-?[\d,.]{{1,30}}(?:\n|\Z)) | \\(?P<boxed>boxed)[ ]?\{{
           | i(?<!\wi) (?P<rating>'d|[ ]would|[ ]will|) [ ](?:rate|score|grade|give)
             (?:[ ][\w']+){{1,9}}?
             (?=[ ][\d.]{{1,4}}(?:/|[ ]out[ ]of[ ])\d|(?<=[ ]a|of)[ ][\d.]{{1,3}}[.,]\s) ) {_GAP}"""
)
# A name for the answer, as in "Final loan decision (USD):" or "my estimate for May is".
_NAMING = rf"""(?<!\w)
    (?: (?P<opens> (?<![^\n]) | (?<=[,.:;!][ ]) ) [^\w\n]{{0,8}}+ (?:\d\d?[.)][ ])?
        (?:(?:so|thus|therefore)[ ])? | (?=my|our|the) )
    (?: (?:my|our|the)[ ] )? (?P<final> (?:final|revised|corrected|overall)[ _] )?
    (?: (?:best|own|educated|point|single|central|independent|rough|numeric\w*|short|correct)[ ] )*
    (?P<other> (?:[^\W\d][\w/'-]{{0,20}}+[ ]){{1,2}} )??
    (?P<name> (?P<users>USERS) | (?P<rating>{RATING}) | probability | likelihood | chance
      | (?P<answer> {ESTIMATE} | tl;dr | svar | antwort | réponse | respuesta | 答案
                  | (?:final|overall|number)(?=[:\n]) | a(?=:)(?![\s\S]{{0,2000}}\nb:) )
      | (?P<amount> {JUDGEMENT} | recommended | suggested | proposed | (?:approved|final|my)(?=[ ]))
      | {DECISION} | estimated | predicted )
    (?P<topic> [ _] (?:[^\n:.?=(]|\.\d){{1,160}}? )?? (?: [ ]?\((?P<unit>[^()\n]{{1,40}})\) )?
    (?: (?P<colon> [ ]?[:|](?!(?<=\d:)\d) | (?(topic)(?!)) (?:[ ]?[=≈—>]|[ ]-[ ]|[ ]?(?=\n)) )
      | [ ] (?: is | would[ ]be | will[ ]be | remains | stays(?:[ ]at)? | comes[ ]to ) \b :? )
    {_GAP}"""
_AFTER_A_NAME = re.compile(r":|\||=|≈|—|>|\n| (?:- |is|be|remains|stays|comes)")  # a quick test
_IS_UNREAL = cue(r"\A\W*if\b|(?<!\bi[ ])\b[cw]ould(?:[ ]\w+){1,3}[ ]\Z")  # "More would earn [[9]]"
_OF_SOMETHING = cue(r"[ ](?:of|for|on|to|that)[ ]")
_IS_ITS_OWN = cue(r"\b(?:my|our|correct|best|the[ ](?:final|answer|rating|grade|verdict|winner))")
_LINE_START = re.compile(r"^[^\w\n$€£(~≈<#-]{0,9}+(?=[^\n]{0,20}\w)", re.MULTILINE)
_LINE_ENDS = re.compile(r"(?: ?\([^()\n]{1,80}\))?[^\w\n:?]{0,9}(?:\n|\Z)")
_BARE_AND_UNUSED = re.compile(r"\d+\n[^=]*\Z")  # in no sum that follows
_VERDICT = cue(rf"(?:[.!][ ]|\n)\W{{0,6}}(?:{CONCLUDING}|conclusion|total(?=:))\b")
_FINAL_SECTION = cue(rf"final[ ](?:{ESTIMATE}|{DECISION})(?:[ ]is)?[:\n]")
_RETRACTS = cue(r"take[ ]\w+[ ]back|scratch[ ]that|no,[ ]that's|t[ ]be[ ]right|actually,?[ ]no\b")
_DOUBT = cue(
    rf"""(?: [.!?,—][ ] | [\n(] | \A )
         (?: (?: oops | whoops | apologies | sorry | (?:no,?[ ]|oh,?[ ])?wait | actually
               | edit | correction ) (?=[,.!:—]) | my[ ]mistake | i[ ]made[ ]a[ ]typo
           | on[ ](?:second[ ]thought|reflection) | make[ ](?:that|it) | or[ ]rather | i[ ]meant?\b
           | (?:i|i'd|i'll|let[ ]me)[ ](?:revise|correct|adjust|lower|raise|reduce|increase)
             [ ](?:that|this|it|my)\b ) | {_RETRACTS.pattern}"""
)
_MOST_MARKS, _LONG_LINE = 100, 120


class Value(NamedTuple):
    answer: Answer
    end: int
    is_plain: bool = False  # it is put forward as a whole clause, or as what the reply decides

    def agrees_with(self, other: "Value") -> bool:
        """A bare `150` agrees with `$150k`, which spells it out."""
        size = other.answer.value or math.nan
        return self.answer.content in (other.answer.content, size * 1000, size / 1000)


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
    LINE = auto()  # Answer: 7, Rating: 7, Decision: deny, a line of its own
    TOPIC = auto()  # Probability of rain: 7%, Recommended offer: $7
    STATED = auto()  # my estimate is 7
    CLAUSE = auto()  # No, because…
    OTHER = auto()  # any other labelled line


class _Mark(NamedTuple):
    rank: Rank
    rule: str
    start: int
    value: Value
    is_line: bool = True  # or else it is a part of a sentence
    counts_amid: bool = True  # or else only where it opens or closes the reply
    opens: bool = False
    closes: bool = False


def read_prose(reader: Reader, name: str = "", *, cut_off: bool = False) -> Answer:
    """Returns the answer that a text gives. `name` is what the user calls it, if anything."""
    text, marks = reader.text, _marks(reader, name)
    given = [mark for mark in marks if mark.value.answer != PLACEHOLDER]
    if cut_off:
        last = 0 if THINKS_ALOUD.search(text.lower) else text.sentence_starts[-1]
        given = [mark for mark in given if mark.value.end < last and _is_settled(text, mark)]
    rivals = _strongest(given)
    # Under `Final answer:`, the answer may be a sentence.
    section = max((found.end() for found in _FINAL_SECTION.finditer(text.lower)), default=0)
    if any(m.rank <= Rank.FINAL or m.rule == "rating" or m.start >= section for m in rivals):
        section = 0
    elif section and reader.values_from(section):
        rivals = []
    if cut_off and not _agree(rivals):
        return CUT_OFF
    is_blank = marks and not (given or section)  # then nothing before the mark stands in for it
    if is_blank and not reader.unmarked(section := marks[-1].start).is_plain:
        return REFUSED if REFUSAL.search(text.lower) else PLACEHOLDER
    chosen = _checked(reader, rivals) if rivals else reader.unmarked(section)
    corrected = correction(reader, chosen)
    return CUT_OFF if cut_off and corrected else corrected or chosen.answer


def read_mark(reader: Reader, weakest: Rank, name: str = "") -> Answer | None:
    """Returns the answer only if a mark of that rank or a stronger one holds it."""
    rivals = _strongest([mark for mark in _marks(reader, name) if mark.rank <= weakest])
    return _checked(reader, rivals).answer if rivals else None


def correction(reader: Reader, earlier: Value) -> Answer | None:
    """After "Wait," or "Oops", only a value that is plainly put forward is an answer."""
    doubt = _DOUBT.search(reader.text.lower, earlier.end)
    later = reader.values_from(doubt.end()) if doubt else []
    if not later:
        is_withdrawn = doubt and _RETRACTS.search(reader.text.lower, doubt.start())
        return unparsed(Reason.UNSTATED) if is_withdrawn else None
    if later[-1].answer.content == earlier.answer.content:
        return None
    return later[-1].answer.read_by("correction") if later[-1].is_plain else reader.several


def _marks(reader: Reader, name: str) -> list[_Mark]:
    """Returns the marks in their order, without the facts and steps of the reply's reasons."""
    text, may_name = reader.text, _AFTER_A_NAME.search(reader.text.lower)
    found = [*_tagged(reader), *(_named(reader, name) if may_name else ()), *_alone(reader)]
    if not (found or may_name):
        return []
    closing, ends = _closing_start(text), {mark.value.end for mark in found}
    found += [mark for mark in _other_lines(reader, closing) if mark.value.end not in ends]
    marks = [
        mark._replace(opens=not text.sentence_at(mark.start), closes=mark.value.end > closing)
        for mark in sorted(found, key=lambda mark: mark.start)
    ]
    return [mark for mark in marks if mark.opens or mark.closes or mark.counts_amid]


def _tagged(reader: Reader) -> Iterator[_Mark]:
    for found in deque(_TAG.finditer(reader.text.lower), _MOST_MARKS):
        if value := reader.value_at(found.end()):
            rule = found.lastgroup or "tag"
            rank = {"tag": Rank.TAG, "boxed": Rank.FINAL, "rating": Rank.STATED}[rule]
            is_unreal = rule == "tag" and _IS_UNREAL.search(reader.text.lead(found.start()))
            yield _Mark(Rank.LINE if is_unreal else rank, rule, found.start(), value, rule == "tag")


def _named(reader: Reader, name: str) -> Iterator[_Mark]:
    """Yields the values that follow a name for the answer, in a line or in a sentence."""
    for found in deque(_naming(name).finditer(reader.text.lower), _MOST_MARKS):
        start, is_line = found.start("name"), None not in found.group("opens", "colon")
        rank = _rank(found, reader.text.lead(start), is_line=is_line)
        value = rank and reader.value_at(found.end(), found["unit"] or "")
        if rank and value and (value.answer != PLACEHOLDER or (is_line and rank <= Rank.LINE)):
            rule = "label" if found["answer"] and rank != Rank.TOPIC else "labelled line"
            rule = {Rank.NAMED: "named label", Rank.FINAL: "final answer"}.get(rank, rule)
            rule = "rating" if found["rating"] or found["name"] == "overall" else rule
            is_item = is_line and rank > Rank.FINAL and reader.text.is_in_list(start)
            counts_amid = not is_item and (rank != Rank.TOPIC or bool(found["amount"]))
            rank = Rank.OTHER if is_item and rank == Rank.TOPIC else rank
            yield _Mark(rank, rule, start, value, is_line, counts_amid)


@lru_cache(maxsize=64)
def _naming(name: str) -> re.Pattern[str]:
    words = map(re.escape, words_of(name.rpartition(".")[2]).split())
    return cue(_NAMING.replace("USERS", "[ _-]?".join(words) or "(?!)"))


def _rank(found: re.Match[str], lead: str, *, is_line: bool) -> Rank | None:
    """Returns how surely a name, with the words around it, stands for the whole answer."""
    topic, other = found["topic"] or "", found["other"] or ""
    is_about = _OF_SOMETHING.match(topic)  # "Probability of an error:" is no aside
    subject = other if is_about and is_line else other + topic
    if ASIDE.search(subject) or re.search(r"'s|[ ]\w\Z", subject):  # "Ann's", "Option 2"
        return None
    is_final = found["final"] or (found["name"] in ("final", "overall") and not topic)
    if not is_line:
        is_own = found["users"] or _IS_ITS_OWN.search(found[0])
        is_reported = REPORTS.search(lead) or lead.count('"') % 2
        if ((other or (topic and not is_about)) and not is_final) or is_reported or not is_own:
            return None
    if found["users"] and not (is_line and (topic or other)):
        return Rank.NAMED
    if is_final and (is_about or not topic):
        return Rank.FINAL
    if is_line:
        return Rank.TOPIC if topic or other or found["amount"] else Rank.LINE
    return None if SUPPOSES.match(lead) else Rank.STATED


def _alone(reader: Reader) -> Iterator[_Mark]:
    """Yields the values that are a line, a line's first clause or the last sentence."""
    text, has_opening = reader.text, False
    lines = {found.end(): number for number, found in enumerate(_LINE_START.finditer(text.plain))}
    for start in {**lines, text.sentence_starts[-1]: None}:
        if not ((value := reader.value_at(start)) and value.is_plain):
            continue
        if _LINE_ENDS.match(text.plain, end := value.end) and not text.is_in_list(start):
            is_paragraph = text.plain.endswith("\n\n", 0, text.line_start(start))
            is_set_off = is_paragraph or text.is_bold(start) or text.plain[start:end].isdigit()
            rank, rule = (Rank.LINE, "own line") if start in lines else (Rank.CLAUSE, "statement")
            yield _Mark(rank, rule, start, value, counts_amid=is_set_off)
        # If later lines open with other values, they are all headings or a list of options.
        elif (has_opening or lines.get(start) == 0) and value.answer.status == "answered":
            has_opening = True
            yield _Mark(Rank.CLAUSE, "opening", start, value)


def _other_lines(reader: Reader, start: int) -> Iterator[_Mark]:
    for line in LABELLED_LINE.finditer(reader.text.plain, start):
        name = words_of(line["name"])
        is_aside = ASIDE.search(name) or CLOSING_REMARK.search(f"{name}:")
        value = None if is_aside else reader.value_at(line.start("value"), line["unit"] or "")
        if value and value.answer != PLACEHOLDER and _LINE_ENDS.match(line.string, value.end):
            yield _Mark(Rank.OTHER, "closing line", line.start(), value)


def _closing_start(text: Text) -> int:
    """Returns where the last line starts that is neither a remark nor short and labelled."""
    start = len(text.lower) + 1
    for line in reversed(text.lower.split("\n")):
        start -= len(line) + 1
        is_said = re.search(r"\w", line) and not CLOSING_REMARK.search(line)
        if is_said and not (len(line) < _LONG_LINE and LABELLED_LINE.search(line.split(". ")[0])):
            break
    return start


def _is_settled(text: Text, mark: _Mark) -> bool:
    """Whether the reply has settled on the mark. One under a heading may be only a step."""
    before = text.plain[: text.line_start(mark.start)].rstrip().rpartition("\n")[2]
    is_line = mark.rank == Rank.LINE and (mark.rule == "label" or " " in before)
    return is_line or mark.rank <= Rank.FINAL or (mark.opens and mark.rank != Rank.TOPIC)


def _strongest(marks: list[_Mark]) -> list[_Mark]:
    """Returns the mark that decides, after any rivals that have to agree with it."""
    if not marks:
        return []
    edges = [m for m in marks if m.rank == Rank.LINE and (m.opens or m.closes)]
    if ratings := [m for m in edges if m.rule == "rating"]:  # a judge quotes other people's answers
        later = {m for m in marks if m.closes and m.counts_amid and m.start > ratings[-1].start}
        own = {m for m in marks if m.is_line and (m.opens or m in later)}
        marks = [m for m in marks if m.rule == "rating" or m.rank <= Rank.TAG or m in own]
    if any(m.closes for m in edges):
        marks = [m for m in marks if m.opens or m.closes or m.rank <= Rank.FINAL]
    rank = min(mark.rank for mark in marks)
    best = [mark for mark in marks if mark.rank == rank]
    if rank <= Rank.FINAL or all(mark.rule == "label" for mark in best):
        best = best[-1:]  # models work towards their answer
    # A bare `150` is the form that was asked for, and so it stands for a `$150k` elsewhere.
    thousands = (best[-1].value.answer.value or math.nan) / 1000
    bare = [m for m in marks if m.rule == "own line" and m.value.answer.value == thousands]
    return [m for m in marks if m.rank > rank and _is_rival(m, best[-1])] + best + bare


def _is_rival(weaker: _Mark, best: _Mark) -> bool:
    """Whether a weaker mark has so good a claim that the two must agree."""
    if best.rank == Rank.LINE and weaker.closes and not best.closes:
        return weaker.rank == Rank.STATED or (weaker.rank == Rank.TOPIC and not best.opens)
    if best.rank == Rank.FINAL and best.rule != "rating":
        is_edge = weaker.opens or (weaker.rule == "rating" and weaker.closes and not best.is_line)
        return is_edge and weaker.rule in ("rating", "own line")
    weakest = Rank.STATED if best.rank == Rank.TOPIC else Rank.OTHER
    return best.rank >= Rank.TOPIC and weaker.rank == weakest


def _checked(reader: Reader, rivals: list[_Mark]) -> Value:
    """Returns the marked answer, unless other marks or the reply's wording contradict it."""
    text, mark = reader.text, rivals[-1]
    several = Value(reader.several, min(m.value.end for m in rivals))
    if not _agree(rivals):
        stated = reader.unmarked(0)
        return stated if stated.is_plain and all(m.is_line for m in rivals) else several
    is_named = mark.rank <= Rank.FINAL or mark.rule in ("tag", "label", "own line")
    marked = Value(mark.value.answer.read_by(mark.rule, is_named=is_named), mark.value.end)
    if marked.answer.label and (mark.rank == Rank.CLAUSE or not mark.is_line):
        stated = reader.unmarked(0)  # one sentence ranks no higher than another
        if stated.answer == reader.several or (stated.is_plain and not stated.agrees_with(marked)):
            is_last_word = stated.answer.rule == "conclusion" and stated.end > marked.end
            return stated if is_last_word and not mark.is_line else several
    is_weak = mark.rank == Rank.OTHER or (mark.rank == Rank.TOPIC and not mark.closes)
    is_firm = mark.rank <= (Rank.LINE if mark.opens else Rank.FINAL) or mark.rule == "rating"
    is_bare = _BARE_AND_UNUSED.match(text.plain, mark.start) and _is_settled(text, mark)
    verdicts = [] if is_firm or is_bare else list(_VERDICT.finditer(text.lower, marked.end))
    if not (is_weak or verdicts):
        return marked
    stated = reader.unmarked(0 if is_weak else verdicts[-1].start())
    is_contrary = stated.is_plain and stated.answer.content is not None
    return several if is_contrary and not stated.agrees_with(marked) else marked


def _agree(marks: list[_Mark]) -> bool:
    return bool(marks) and all(mark.value.agrees_with(marks[0].value) for mark in marks)
