"""Finds the number on which a reply's working ends."""

import math
import re

from unanchor.answers.fitting import Target
from unanchor.answers.marks import CLOSING_REMARK, CONCLUDING
from unanchor.answers.mentions import CHANGE, GIVES_REASON, HEDGE, Mention, preferring
from unanchor.answers.outcome import Reason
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
_IS_A_CHANGE = cue(rf"\b(?:{CHANGE}|difference)\b[^\d,:]{{0,60}}[:=]?[ (]*\Z")
_COMPARES = cue(r"\b(?:slightly|than|above|below|similar|same[ ]as)\b[^\d]*\Z")
_SUMS_UP = cue(r"\b(?:total|altogether|together|in[ ]all|now|left|more)\b")
_SIDE_CLAUSE = cue(rf"{GIVES_REASON.pattern} | \b(?:when|if|where)\b")
_JOINS = cue(r"\b(?:and|but|while)\b")
_EQUATES = cue(rf"(?<!which)[ ](?:is|are|was|be)(?:[ ]{HEDGE}|[ ]equal[ ]to)?[ ]\Z")
_NAMES_ITS_SUBJECT = cue(
    rf"""(?:\A\W{{0,6}}|{CONCLUDES.pattern},?[ ]) the[ ]
         (?:(?!\b(?:is|are|be|was)[ ][$\d]|,[ ]\w\w|{_JOINS.pattern}[ ]the).)+ {_EQUATES.pattern}"""
)
_SENTENCE_END = re.compile(r"(?<=[.!?]) |\n")
_OPEN_END = re.compile(r"[\w*+=/-] ?\Z")
_MOST_SENTENCES_AFTER = 2  # such as an offer of more help
_MOST_OPERANDS = 6
_WORKING = 4000  # characters
_DOZEN = 12


def conclusion(text: str, mentions: list[Mention], target: Target) -> list[Mention]:
    """What the last sentence with a number concludes: nothing, one number, or rivals."""
    main = [m for m in mentions if not (m.is_disowned or m.in_brackets)]
    main = [m for m in main if not m.is_background or m.quantity.form == "words"]
    if not main:
        return []
    last = main[-1]
    opening = last.start - len(last.lead)
    turns = [opening + found.start() for found in CONCLUDES.finditer(last.lead)]
    start = max(turns, default=opening)
    may_follow = _MOST_SENTENCES_AFTER if (turns or last.is_bold) and not last.in_list else 0
    ends_on_sum = last.is_result and last.ends_sentence and not last.sentences_after
    is_step = _IS_A_STEP.search(text, start) and not ends_on_sum
    if is_step or _goes_on(text, last, may_follow):
        return []

    closing = _main_numbers(text, [m for m in main if m.start >= start], mentions, target)
    last, earlier = closing[-1], mentions[: mentions.index(closing[-1])]
    if not last.is_own or (last.is_background and not _repeats_result(last, earlier)):
        return []
    recent = [m for m in earlier if m.sentence >= last.sentence - (0 if turns else 1)]
    if _may_be_cut(text, last, earlier) or _drops_a_result(text, last, recent):
        return []
    if not _is_offered(text, last, earlier, target, has_turn=bool(turns)):
        return []
    # One number before it is no working, and may be the answer on which this one only remarks.
    is_remark = len(earlier) == 1 and not (last.is_result or last.is_stressed)
    return [m for m in earlier if is_remark and m.is_own and m.sentence < last.sentence] + closing


def _goes_on(text: str, last: Mention, may_follow: int) -> bool:
    """Whether more follows than remarks, and up to `may_follow` sentences without a number."""
    rest = text[last.end :]
    later = [s for s in _SENTENCE_END.split(rest)[1:] if re.search(r"\w", s)]
    later = [sentence for sentence in later if not CLOSING_REMARK.search(sentence)]
    has_number = any(map(str.isdigit, "".join(later)))
    return len(later) > may_follow or has_number or bool(_GOES_ON.search(rest))


def _main_numbers(
    text: str, closing: list[Mention], mentions: list[Mention], target: Target
) -> list[Mention]:
    """The closing clause's numbers, less those that are plainly working or circumstances."""
    earlier, last = mentions[: mentions.index(closing[0])], closing[-1]
    side_clause = _SIDE_CLAUSE.search(text, closing[0].end, last.start)
    side_start = side_clause.start() if side_clause else len(text)
    head = [m for m in closing if m.start < side_start]
    if side_clause and last.phrase.is_result and GIVES_REASON.match(text, side_start):
        return [last] if last.written in {m.written for m in head} else [head[-1], last]
    closing = closing[max((n for n, m in enumerate(head) if m.phrase.is_result), default=0) :]
    closing = preferring(closing, lambda m: m.is_bold)
    if len({m.answer for m in closing}) == 1:
        return closing

    first, last = closing[0], closing[-1]
    before = f"{target.question}\n{text[max(0, first.start - _WORKING) : first.start]}"
    given = {quantity.value for quantity in find_quantities(before, 0, len(before))}
    unseen = [m for m in closing if m.written not in given or m.value in target.anchors]
    news = [m for m in closing if m in unseen or m.is_result or _follows(m, earlier)]
    if unseen == [last] and last.is_own and (last.is_result or _is_a_step_on(last, closing[:-1])):
        return [last]  # "Adding 35 and 120 gives 155"
    if _NAMES_ITS_SUBJECT.search(last.lead) and (last in unseen or news in ([], [last])):
        return [last]  # "So the pay for 3 days is $90"
    if _JOINS.search(text, first.end, closing[1].start):
        return closing
    is_object = first.is_own and first.lead.count(" ") > 1 and not first.is_led
    leads_with_result = first.phrase.is_result or (is_object and _repeats_result(first, earlier))

    def is_circumstance(m: Mention) -> bool:
        """In "She earns $90 in 3 days", the 3 was given."""
        if m.phrase.is_result or _EQUATES.search(m.lead):
            return False
        if m.start > side_start:
            return m.is_result or m not in news
        if m.is_result or (m in unseen and not m.is_background):
            return False
        if leads_with_result:
            return m.written != first.written
        return not m.is_own or m.phrase.problem == Reason.ARITHMETIC or m.is_led

    main = preferring(preferring(closing, lambda m: m.is_hedged), lambda m: not is_circumstance(m))
    return main if main[-1] in news or _EQUATES.search(main[-1].lead) else closing


def _is_offered(
    text: str, mention: Mention, earlier: list[Mention], target: Target, *, has_turn: bool
) -> bool:
    unit = mention.quantity.unit
    is_asked_per = target.unit.per or target.period or not (target.question or target.unit.written)
    # "That works out to 135 a minute", "5 dozen" and "90 min = 1.5 h" leave the unit open.
    is_converted = "=" in text[mention.start : mention.end] and not mention.is_result
    is_open = (unit.per and not is_asked_per) or unit.scale == _DOZEN or is_converted
    may_be_change = target.wants_change or (has_turn and not target.question)
    is_change = _IS_A_CHANGE.search(mention.lead) and not may_be_change
    if is_change or (is_open and not mention.is_in_unit):
        return False
    if mention.is_result or _GUESSES.search(mention.lead) or (has_turn and mention.is_bold):
        return True
    if _COMPARES.search(mention.lead):
        return False
    if _repeats_result(mention, earlier):
        return True
    if has_turn:  # "So he gave away 8" may only repeat what was given
        is_given = mention.written in {m.written for m in earlier if m.is_own}
        is_derived = _is_one_step_from(mention, earlier) or _EQUATES.search(mention.lead)
        is_chosen = is_derived or mention.is_hedged or mention.value in target.anchors
        return not is_given or (bool(is_chosen) and not mention.is_led)
    if _SUMS_UP.search(text, mention.start - len(mention.lead)) or mention.is_bold:
        return _is_a_step_on(mention, earlier)
    results = _last_result(mention, earlier)
    return any(_is_a_step_on(mention, [m, *results]) for m in earlier[-_MOST_OPERANDS:])


def _may_be_cut(text: str, last: Mention, earlier: list[Mention]) -> bool:
    """Working with no closing stop must end on a number that it has worked out, or stressed."""
    if not _OPEN_END.search(text[-2:]) or not (last.sentence or last.sentences_after):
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
    """The number on which the sentence before ended, if it was worked out there."""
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
