"""Finds the number on which a reply's working ends."""

import math
import re

from unanchor.answers.fitting import Target
from unanchor.answers.marks import CLOSING_REMARK, CONCLUDING
from unanchor.answers.mentions import CHANGE, GIVES_REASON, HEDGE, Mention, preferring
from unanchor.answers.quantities import find_quantities
from unanchor.answers.text import cue

CONCLUDES = cue(
    rf"""(?:\A\W{{0,6}}|,[ ]|[ ](?=so[ ])) (?: {CONCLUDING} | finally | altogether | together
          | (?:that|this|which)[ ](?:means|gives|leaves|makes|comes|works[ ]out|brings|yields)
          | we[ ]can[ ](?:infer|conclude) | meaning | giving | leaving | for[ ]a[ ]total
          | (?:final[ ])?answer(?=:) | (?:putting|taking)[ ][a-z ]{{1,20}}together
          | (?:we[ ]|which[ ])?round(?:s|ing)?(?=[ ](?:up|down|to)) ) \b"""
)
_GUESSES = cue(
    rf"""\b (?: maybe | perhaps | probably | likely | more[ ]like | closer[ ]to | mine[ ]is
              | (?:should|expected[ ]to|will(?=[ ]be[ ]{HEDGE})) [ ]be ) (?:[ ]{HEDGE})? [ ] \Z"""
)
_IS_A_STEP = cue(r"\b(?:next,|(?:now|(?<![a-z,][ ])then),?[ ](?:we|i|let)\b)")
_GOES_ON = cue(r"[.\n,]\s{1,4}(?:(?:we|i)[ ](?:need|can|must)|so|therefore|thus|that[ ]means)\b")
_COMPARES = cue(
    rf"""\b(?:slightly|than|above|below|similar|same[ ]as)\b[^\d]*\Z
       | \b{CHANGE}\b[^\d,:]{{0,60}}[:=]?[ (]*\Z"""
)
_SUMS_UP = cue(r"\b(?:total|altogether|together|in[ ]all|now|left|more)\b")
_SIDE_CLAUSE = cue(rf"{GIVES_REASON.pattern} | \b(?:when|if|where)\b")
_JOINS = cue(r"\b(?:and|but|while)\b")
_EQUATES = cue(rf"(?<!which)[ ](?:is|are|was|be)(?:[ ]{HEDGE}|[ ]equal[ ]to)?[ ]\Z")
_SENTENCE_END = re.compile(r"(?<=[.!?]) |\n")
_OPEN_END = re.compile(r"[\w*+=/-] ?\Z")
_MOST_SENTENCES_AFTER = 2  # such as an offer of more help
_MOST_OPERANDS = 6
_WORKING = 4000  # characters
_DOZEN = 12


def conclusion(text: str, mentions: list[Mention], target: Target) -> list[Mention]:
    """Returns what the last sentence with a number concludes: nothing, one number, or rivals."""
    main = [m for m in mentions if not (m.is_disowned or m.in_brackets)]
    main = [m for m in main if not m.is_background or m.quantity.form == "words"]
    if not main:
        return []
    opening = main[-1].start - len(main[-1].lead)
    turns = [opening + found.start() for found in CONCLUDES.finditer(main[-1].lead)]
    start = max(turns, default=opening)
    is_step = _IS_A_STEP.search(text, start) and not main[-1].ends_sentence
    if is_step or _goes_on(text[main[-1].end :], _MOST_SENTENCES_AFTER if turns else 0):
        return []
    closing = _main_numbers(text, [m for m in main if m.start >= start], mentions, target)
    last, earlier = closing[-1], mentions[: mentions.index(closing[-1])]
    recent = [m for m in earlier if m.sentence >= last.sentence - (0 if turns else 1)]
    if _may_be_cut(text, last, earlier) or _drops_a_result(text, last, recent):
        return []
    if not last.is_own or _is_beside_the_question(last, target, has_turn=bool(turns)):
        return []
    # One number before it is no working, and may be the answer on which this one only remarks.
    if len(earlier) == 1 and earlier[0].sentence < last.sentence and not last.is_result:
        closing = [m for m in earlier if m.is_own and not last.is_stressed] + closing
    return closing if _is_offered(last, earlier, target, has_turn=bool(turns)) else []


def _goes_on(rest: str, may_follow: int) -> bool:
    """Whether more follows than remarks, and up to `may_follow` sentences without a number."""
    later = [s for s in _SENTENCE_END.split(rest)[1:] if re.search(r"\w", s)]
    later = [sentence for sentence in later if not CLOSING_REMARK.search(sentence)]
    return len(later) > may_follow or bool(
        re.search(r"\d", "".join(later)) or _GOES_ON.search(rest)
    )


def _main_numbers(
    text: str, closing: list[Mention], mentions: list[Mention], target: Target
) -> list[Mention]:
    """Returns the closing clause's numbers, less those that are working or circumstances."""
    earlier = mentions[: mentions.index(closing[0])]
    side_clause = _SIDE_CLAUSE.search(text, closing[0].end, closing[-1].start)
    head = [m for m in closing if not side_clause or m.start < side_clause.start()]
    closing = closing[max((n for n, m in enumerate(head) if m.phrase.is_result), default=0) :]
    closing = preferring(closing, lambda m: m.is_bold)
    if len({m.answer for m in closing}) == 1:
        return closing
    first, last = closing[0], closing[-1]
    before = f"{target.question}\n{text[max(0, first.start - _WORKING) : first.start]}"
    given = {quantity.value for quantity in find_quantities(before, 0, len(before))}
    unseen = [m for m in closing if m.written not in given or m.value in target.anchors]
    if unseen == [last] and last.is_own and (last.is_result or _is_a_step_on(last, closing[:-1])):
        return [last]  # "Adding 35 and 120 gives 155"
    if _JOINS.search(text, first.end, closing[1].start):
        return closing

    def is_main(m: Mention) -> bool:
        """In "She earns $90 in 3 days", the 3 was given."""
        if m.is_result or m.follows(_EQUATES) or (m in unseen and not m.is_background):
            return True
        return m in head and m.is_own and not (first.is_result or m.is_led)

    main = preferring(closing, is_main)
    is_news = main[-1] in unseen or main[-1].is_result or _follows(main[-1], earlier)
    return main if is_news else closing


def _is_beside_the_question(mention: Mention, target: Target, *, has_turn: bool) -> bool:
    """Whether it is a rate, a conversion or a comparison that may not be what was asked."""
    unit, written = mention.quantity.unit, mention.text.plain[mention.start : mention.end]
    is_asked_per = target.unit.per or target.period or not (target.question or target.unit.written)
    is_converted = "=" in written and not mention.is_result  # "90 min = 1.5 h"
    is_open = (unit.per and not is_asked_per) or unit.scale == _DOZEN or is_converted
    may_compare = target.wants_change or (has_turn and mention.is_result)
    return bool(
        (is_open and not mention.is_in_unit) or (_COMPARES.search(mention.lead) and not may_compare)
    )


def _is_offered(
    mention: Mention, earlier: list[Mention], target: Target, *, has_turn: bool
) -> bool:
    if _repeats_result(mention, earlier) or mention.is_background:
        return _repeats_result(mention, earlier)
    if mention.is_result or mention.follows(_GUESSES):
        return True
    if has_turn:  # "So he gave away 8" may only repeat what was given
        is_given = mention.written in {m.written for m in earlier if m.is_own}
        is_derived = _is_one_step_from(mention, earlier) or mention.follows(_EQUATES)
        return not is_given or is_derived or mention.is_stressed or mention.value in target.anchors
    if _SUMS_UP.search(mention.lead + mention.text.rest(mention.end)):
        return _is_a_step_on(mention, earlier)
    results = _last_result(mention, earlier)
    return any(_is_a_step_on(mention, [m, *results]) for m in earlier[-_MOST_OPERANDS:])


def _may_be_cut(text: str, last: Mention, earlier: list[Mention]) -> bool:
    """Working with no closing stop must end on a number that it has worked out, or stressed."""
    if not _OPEN_END.search(text[-2:]):
        return False
    if last.ends_sentence and not last.sentences_after:
        return not (last.is_result or last.is_stressed or _follows(last, earlier))
    has_stops = text[: last.start - len(last.lead)].rstrip().endswith(".")
    return has_stops or last.sentences_after > 0 or not last.phrase.is_result


def _drops_a_result(text: str, last: Mention, recent: list[Mention]) -> bool:
    """A sum that makes no use of the one before it is a step beside it, or a remark."""
    sums = [m for m in recent if m.phrase.is_result]
    if not (sums and last.phrase.is_result):
        return False
    used = find_quantities(text, sums[-1].end, last.end)[:-1]
    return sums[-1].written not in {quantity.value for quantity in used}


def _last_result(mention: Mention, earlier: list[Mention]) -> list[Mention]:
    """Returns the number on which the sentence before ended, if it was worked out there."""
    before = [m for m in earlier if m.sentence < mention.sentence]
    return [m for m in before[-1:] if m.is_result or _is_a_step_on(m, before[:-1])]


def _repeats_result(mention: Mention, earlier: list[Mention]) -> bool:
    return any(m.written == mention.written for m in _last_result(mention, earlier))


def _follows(mention: Mention, earlier: list[Mention]) -> bool:
    return _repeats_result(mention, earlier) or _is_a_step_on(mention, earlier)


def _is_a_step_on(mention: Mention, earlier: list[Mention]) -> bool:
    is_new = all(m.written != mention.written for m in earlier[-_MOST_OPERANDS:])
    return is_new and _is_one_step_from(mention, earlier)


def _is_one_step_from(mention: Mention, earlier: list[Mention]) -> bool:
    """Whether one operation on the latest numbers gives it."""
    operands = [m.written for m in earlier[-_MOST_OPERANDS:] if m.written]
    steps = [sum(operands[start:]) for start in range(len(operands) - 2)]
    for place, a in list(enumerate(operands))[-2:]:
        for b in operands[:place]:
            steps += [a + b, abs(a - b), a * b, a / b, b / a]
    return mention.written is not None and any(math.isclose(mention.written, s) for s in steps)
