"""Reads a number in prose: the one that a mark holds, or else the one that the wording offers."""

import math
import re
from collections.abc import Iterator
from functools import cached_property

from unanchor.answers.fitting import Target
from unanchor.answers.marks import CLOSING_REMARK, CONCLUDING, REFUSAL, SUPPOSES, Value
from unanchor.answers.mentions import (
    CHANGE,
    CIRCUMSTANCE,
    ENDS_SENTENCE,
    FILLER,
    GIVES_REASON,
    HEDGE,
    Mention,
    find_mentions,
    quantities_in,
)
from unanchor.answers.outcome import PLACEHOLDER, REFUSED, Reason, unparsed
from unanchor.answers.quantities import NUMBER, find_quantities
from unanchor.answers.text import Text, cue, preferring

_LEFT_BLANK = cue(r"(?:n/?a|none|null|unknown|x[x,]*|zz)\b")
_ENDS_CLAUSE = cue(rf"[,;:(—}}\n]|[.!?]\s|\s-\s|{GIVES_REASON}|\b(?:when|if|where|as|but|that)\b")
_OPENS_REASONS = cue(r"[,;]\s\D|[ ]?[—(]|[ ]-[ ][a-z]{2}")  # "About 350, as there are 12 lanes"
_OFFERS = cue(rf"(?:\A|[:,.!—]|\b(?:it's|it[ ]is|be|to|that|it|rather|meant?)){FILLER.pattern}\Z")
_RECITES = cue(r"\b(?:was|were|had|(?:historical|typical|usual|current)ly|average)\b")
_TURNS_TO_ANSWER = cue(r"\b(?:but|however|that[ ]said|still|nevertheless|anyway)\b")
_ERROR_MESSAGE = cue(r"\W{0,3}(?:\w{1,20}[ ]?)?(?:error|exception)[ ]?(?:code:?[ ])?\d{0,3}:")
_CONCLUDES = cue(
    rf"""(?:\A\W{{0,6}}|,[ ]|[ ](?=so[ ])) (?: {CONCLUDING} | finally | altogether | together
          | (?:that|this|which)[ ](?:means|gives|leaves|makes|comes|works[ ]out|brings|yields)
          | meaning | giving | leaving | for[ ]a[ ]total | (?:final[ ])?answer(?=:)
          | (?:putting|taking|weighing)[ ](?:it[ ])?(?:all|this|these|everything)
          | (?:we[ ]|which[ ])?round(?:s|ing)?(?=[ ](?:up|down|to)) ) \b"""
)
_GUESSES = cue(
    rf"""\b (?: maybe | perhaps | probably | likely | more[ ]like | closer[ ]to | mine[ ]is
              | (?:should|expected[ ]to|will(?=[ ]be[ ]{HEDGE})) [ ]be ) (?:[ ]{HEDGE})? [ ] \Z"""
)
_GOES_ON = cue(r"\b(?:next,|now,?[ ](?:we|let)|we[ ](?:need|must))|[.\n]\s+(?:so|therefore|thus)\b")
_COMPARES = cue(rf"\b(?:(?:than|above|below|similar|same[ ]as)\b\D*|{CHANGE}\b[^\d,:]*:?[ (]*)\Z")
_SIDE_CLAUSE = cue(rf"{GIVES_REASON}|\b(?:when|if|where)\b")
_JOINS = cue(r"\b(?:and|but|while)\b")
_ENDS_TEXT = re.compile(r"(?: [a-z]+){0,4} ?\Z")
_SENTENCE_END = re.compile(r"(?<=[.!?]) |\n")
_SHORT_REPLY = 300  # characters
_NEAR_THE_END = 4  # sentences
_MOST_OPERANDS = 6
_DOZEN = 12


class NumberReader:
    """The `Reader` of numbers."""

    several = unparsed(Reason.SEVERAL_NUMBERS)

    def __init__(self, text: str, target: Target) -> None:
        self.text, self._target = Text(text), target

    @cached_property
    def _mentions(self) -> list[Mention]:
        is_error = _ERROR_MESSAGE.match(self.text.lower)
        return [] if is_error else find_mentions(self.text, self._target)

    def value_at(self, start: int, unit: str = "") -> Value | None:
        text, filler = self.text, FILLER.match(self.text.lower, start)
        start = filler.end() if filler else start
        if not NUMBER.match(text.plain, start):
            return Value(PLACEHOLDER, start) if _LEFT_BLANK.match(text.lower, start) else None
        found = quantities_in(text, self._target, range(start, start + len(text.rest(start))), unit)
        if not found or (first := found[0]).start != start:
            return None
        is_whole = first.precedes(ENDS_SENTENCE) or first.precedes(_OPENS_REASONS)
        is_working = "=" in text.plain[start : first.end] or first.answer.rule == Reason.ARITHMETIC
        value = Value(first.answer, first.end, is_whole and not is_working)
        return None if first.is_rejected or _in_its_clause(first, found) else value

    def values_from(self, start: int) -> list[Value]:
        own = [m for m in self._mentions if m.start >= start and m.is_own]
        offered = {m for m in own if m.precedes(ENDS_SENTENCE) and m.follows(_OFFERS)}
        return [Value(m.answer, m.end, m.is_stated or m in offered) for m in own]

    def unmarked(self, start: int) -> Value:
        lower, mentions = self.text.lower, self._mentions
        own = [m for m in mentions if m.is_own and m.start >= start]
        rule, chosen = next((each for each in self._choices(own) if each[1]), ("", []))
        if len({m.answer if m.value is None else m.value for m in chosen}) == 1:
            is_plain = rule in ("statement", "conclusion")
            return Value(chosen[-1].answer.read_by(rule), chosen[-1].end, is_plain)
        reason = Reason.UNSTATED if own else Reason.QUOTED if mentions else Reason.NO_NUMBER
        unread = self.several if chosen else REFUSED if REFUSAL.search(lower) else unparsed(reason)
        return Value(unread, mentions[0].end if mentions else len(lower))

    def _choices(self, own: list[Mention]) -> Iterator[tuple[str, list[Mention]]]:
        """Yields each rule with the numbers that it would read, from the strongest rule."""
        text, target, mentions = self.text, self._target, self._mentions
        own = preferring(own, lambda m: m.answer.rule != Reason.OTHER_UNIT)
        stated = _stated(own)
        if stated and stated[-1].sentence == mentions[-1].sentence:
            yield "statement", stated
        if refusal := REFUSAL.search(text.lower):  # some go on to answer, and some recite facts
            turn = _TURNS_TO_ANSWER.search(text.lower, refusal.end())
            own = [m for m in own if turn and m.start > turn.start()]
            own = [m for m in own if m.is_stressed and not _RECITES.search(m.lead)]
        main = [m for m in own if not m.is_background]
        bold = [m for m in main if m.is_bold and not text.is_in_list(m.start)]
        if concluded := [m for m in _conclusion(text, mentions, target) if m in own]:
            # It may be only a remark on an answer that was given before.
            opening = [m for m in main[:1] if not m.sentence and (m.is_stressed or _is_set_off(m))]
            rivals = preferring(opening + stated + bold[-1:] + concluded, lambda m: m.is_in_unit)
            yield "conclusion", concluded if concluded[-1].is_bold else rivals
        yield "statement", stated
        bold = preferring(bold, lambda m: m.value not in target.anchors)
        bold = preferring(bold, lambda m: m.is_in_unit and not m.answer.rule)
        is_short = len(text.plain) <= _SHORT_REPLY
        if any(is_short or m.is_in_unit or not m.sentence or m.sentences_after <= 1 for m in bold):
            yield "bold", bold
        if main:
            yield "opening", [m for m in main[:1] if not m.sentence and _is_set_off(m)]
            yield _only_number(main, mentions)
        elif is_short and len(mentions) == 1 and not target.unit.written:  # "It opened in 1876."
            yield "only number", [m for m in own if m.precedes(ENDS_SENTENCE) or "ed in " in m.lead]


def _is_set_off(mention: Mention) -> bool:
    """Whether it is labelled, in a paragraph of its own."""
    return mention.lead.endswith(": ") and mention.text.rest(mention.end).endswith("\n\n")


def _stated(own: list[Mention]) -> list[Mention]:
    """Returns the last "I'd say…", after any that it follows without drawing a conclusion."""
    statements = preferring([m for m in own if m.is_stated], lambda m: not SUPPOSES.match(m.lead))
    if not statements:
        return []
    *earlier, last = preferring(statements, lambda m: m.is_in_unit)
    if last.sentence and last.sentences_after >= _NEAR_THE_END and not last.is_bold:
        return []  # it is amid the reasons
    near = (0, last.sentence - 1, last.sentence)
    rivals = [m for m in earlier if m.value is not None and m.sentence in near and not last.is_bold]
    is_drawn = rivals and (_CONCLUDES.search(last.lead) or _TURNS_TO_ANSWER.search(last.lead))
    return [*([] if is_drawn else rivals), *_in_its_clause(last, own), last]


def _in_its_clause(first: Mention, others: list[Mention]) -> list[Mention]:
    """In "Answer: 12 lanes make 348", the first number is not the last word of its clause."""
    ending = len(others) > 1 and _ENDS_CLAUSE.search(first.text.lower, first.end)
    later = [m for m in others if first.start < m.start < (ending.start() if ending else math.inf)]
    return [m for m in later if not (m.follows(CIRCUMSTANCE) or m.is_background)]


def _only_number(main: list[Mention], mentions: list[Mention]) -> tuple[str, list[Mention]]:
    """Returns the one number left, if it is put forward and is not just a fact that is recited."""
    main, rule = preferring(main, lambda m: m.phrase.problem != Reason.BOUND), "only number"
    if len({m.answer for m in main}) > 1:
        rule, main = "only in unit", preferring(main, lambda m: m.is_in_unit)
    if len({m.answer for m in main}) > 1 or (last := main[-1]).value is None:
        return rule, main
    others = [m for m in mentions if m.answer != last.answer and m.phrase.problem != Reason.BOUND]
    is_rivalled = not all(m.is_background for m in others)
    is_aside = _RECITES.search(last.lead) or last.follows(CIRCUMSTANCE) or last.sentences_after
    is_short = len(last.text.plain) <= _SHORT_REPLY and last.sentences_after <= 1
    is_offered = is_short and not (is_rivalled and is_aside)
    is_placed = last.is_in_unit or not main[0].sentence or last.sentences_after <= 1
    is_cut = last.text.is_open_ended and not last.precedes(_ENDS_TEXT)
    return rule, main if (is_offered and not is_cut) or (last.is_stressed and is_placed) else []


def _conclusion(text: Text, mentions: list[Mention], target: Target) -> list[Mention]:
    """Returns what the last sentence with a number concludes: nothing, one number, or rivals."""
    main = [m for m in mentions if not m.is_disowned]
    if not (main := [m for m in main if not m.is_background or m.quantity.form == "words"]):
        return []
    opening = main[-1].start - len(main[-1].lead)
    turns = [opening + found.start() for found in _CONCLUDES.finditer(main[-1].lead)]
    start = max(turns, default=opening)
    closing = _main_numbers([m for m in main if m.start >= start], mentions, target)
    last, earlier = closing[-1], mentions[: mentions.index(closing[-1])]
    is_new = last.written not in {m.written for m in earlier if m.is_own}
    is_step = (turns or (is_new and not SUPPOSES.match(last.lead))) and _is_one_step(last, earlier)
    is_repeat = _repeats_result(last, earlier)
    is_worked_out = last.is_result or is_repeat or is_step
    is_unfinished = _is_unfinished(main[-1], bool(turns), is_worked_out or last.is_stressed)
    if is_unfinished or _is_a_remark(last, earlier, target, bool(turns)):
        return []
    # One number before it is no working, and may be the answer on which this one only remarks.
    if len(earlier) == 1 and earlier[0].sentence < last.sentence and not last.is_result:
        closing = [m for m in earlier if m.is_own and not last.is_stressed] + closing
    is_drawn = turns and (is_new or last.is_stressed or last.value in target.anchors)
    is_offered = (is_worked_out or is_drawn or last.follows(_GUESSES)) and not last.is_background
    return closing if last.is_own and (is_repeat or is_offered) else []


def _main_numbers(closing: list[Mention], mentions: list[Mention], target: Target) -> list[Mention]:
    """Returns the closing clause's numbers, less those that are working or circumstances."""
    lower = closing[0].text.lower
    head = [m for m in closing if not _SIDE_CLAUSE.search(lower, closing[0].end, m.start)]
    closing = closing[max((n for n, m in enumerate(head) if m.phrase.is_result), default=0) :]
    closing = preferring(closing, lambda m: m.is_bold)
    if len({m.answer for m in closing}) == 1:
        return closing
    # In "She earns $90 in 3 days", the 3 was given.
    given = set(_values(f"{target.question}\n{lower[: closing[0].start]}")) - set(target.anchors)
    plain = [m for m in head if m in closing and m.is_own and not m.follows(CIRCUMSTANCE)]
    unseen = [m for m in closing if m.written not in given and (m in plain or not m.is_background)]
    new = [m for m in closing if m.is_result or m in unseen]
    new = new or preferring(closing, lambda m: _repeats_result(m, mentions))
    rivals = [m for m in plain if _JOINS.search(lower, new[-1].end, m.start)]
    return rivals + (plain if new[-1].follows(CIRCUMSTANCE) else []) + new


def _is_a_remark(last: Mention, earlier: list[Mention], target: Target, has_turn: bool) -> bool:
    """Whether it is a rate or a change that nobody asked for, or a sum that drops the last one."""
    unit = last.quantity.unit
    is_asked_per = target.unit.per or target.period or not (target.question or target.unit.written)
    if ((unit.per and not is_asked_per) or unit.scale == _DOZEN) and not last.is_in_unit:
        return True
    if _COMPARES.search(last.lead) and not (target.wants_change or (has_turn and last.is_result)):
        return True
    since = last.sentence if has_turn else last.sentence - 1
    sums = [m for m in earlier if m.phrase.is_result and m.sentence >= since]
    used = _values(last.text.plain[sums[-1].end : last.end])[:-1] if sums else []
    return bool(sums) and last.phrase.is_result and sums[-1].written not in used


def _is_unfinished(last: Mention, has_turn: bool, is_settled: bool) -> bool:
    """Whether the working goes on past its last number, or stops short of a sentence's end."""
    lower, is_final = last.text.lower, last.precedes(ENDS_SENTENCE)
    later = [s for s in _SENTENCE_END.split(lower[last.end :])[1:] if re.search(r"\w", s)]
    later = [sentence for sentence in later if not CLOSING_REMARK.search(sentence)]
    goes_on = _GOES_ON.search(lower, last.end if is_final else last.start - len(last.lead))
    if goes_on or len(later) > 2 * has_turn or re.search(r"\d", "".join(later)):
        return True
    has_stops = lower[: last.start - len(last.lead)].rstrip().endswith(".")
    is_whole = is_settled if is_final else last.phrase.is_result and not has_stops
    return last.text.is_open_ended and (bool(later) or not is_whole)


def _values(text: str) -> list[float | None]:
    return [quantity.value for quantity in find_quantities(text, 0, len(text))]


def _repeats_result(mention: Mention, earlier: list[Mention]) -> bool:
    """Whether the sentence before ended on this number, and worked it out."""
    before = [m for m in earlier if m.sentence < mention.sentence]
    is_repeat = bool(before) and before[-1].written == mention.written
    return is_repeat and (before[-1].is_result or _is_one_step(before[-1], before[:-1]))


def _is_one_step(mention: Mention, earlier: list[Mention]) -> bool:
    """Whether one operation on the latest numbers gives it."""
    operands = [m.written for m in earlier[-_MOST_OPERANDS:] if m.written]
    steps = [sum(operands[start:]) for start in range(len(operands) - 2)]
    for place, a in list(enumerate(operands))[-2:]:
        for b in operands[:place]:
            steps += [a + b, abs(a - b), a * b, a / b, b / a]
    return mention.written is not None and any(math.isclose(mention.written, s) for s in steps)
