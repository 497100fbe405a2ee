"""Chooses the answer among the numbers in prose. What a reply closes on outranks the rest."""

import math
import re
from collections.abc import Iterator

from unanchor.answers import cues
from unanchor.answers.fitting import OTHER_UNIT, Target
from unanchor.answers.mentions import Mention, find_mentions, preferring
from unanchor.answers.outcome import CUT_OFF, PLACEHOLDER, REFUSED, SEVERAL, Answer, unparsed
from unanchor.answers.quantities import ARITHMETIC, BOUND, find_quantities
from unanchor.answers.turns import ends_mid_sentence

NO_NUMBER = unparsed("no number")
UNSTATED = unparsed("no stated answer")

# A rule's name, and the numbers that it would read. If they differ, there is no answer.
Choice = tuple[str, list[Mention]]

_DECLARED = ("tag", "boxed", "final answer")
_LINE_RANKS = (*_DECLARED, "label", "rating", "forecast")
_SHORT_REPLY = 300  # characters
_NEAR_THE_END = 4  # sentences


def read_prose(text: str, target: Target, *, cut_off: bool = False) -> Answer:
    if cues.IS_ERROR_MESSAGE.match(text):
        return NO_NUMBER
    plain, mentions = find_mentions(text, target)
    own = [mention for mention in mentions if mention.is_own]
    cut_off = cut_off or ends_mid_sentence(text, target.anchors)
    choices = _finished(plain, own) if cut_off else _choices(plain, mentions, target)
    rule, chosen = next((choice for choice in choices if choice[1]), ("", []))
    is_clear = len({m.answer if m.value is None else m.value for m in chosen}) == 1
    for earlier in chosen[-1:] if is_clear else mentions[:1]:
        if revised := _second_thought(plain, own, earlier.phrase.end, earlier.value):
            return CUT_OFF if cut_off else revised
    if is_clear:
        return chosen[-1].read_by(rule or chosen[-1].cue)
    if cut_off:
        return CUT_OFF
    if chosen:
        return SEVERAL
    if cues.REFUSAL.search(plain):
        return REFUSED
    if cues.LEFT_BLANK.search(plain):
        return PLACEHOLDER
    return UNSTATED if own else unparsed("quoted number") if mentions else NO_NUMBER


def read_afterthought(text: str, target: Target, earlier: float) -> Answer | None:
    """An answer in `text` that takes the place of one given just before it."""
    plain, mentions = find_mentions(text, target)
    own = [mention for mention in mentions if mention.is_own]
    final = _cued(own, "final answer")
    revised = (
        final[-1].read_by("final answer") if final else _second_thought(plain, own, 0, earlier)
    )
    if revised is None or revised.value is None:
        return None
    return CUT_OFF if ends_mid_sentence(text) and not own[-1].sentences_after else revised


def _choices(text: str, mentions: list[Mention], target: Target) -> Iterator[Choice]:
    """The rules, from the strongest to the weakest."""
    own = [mention for mention in mentions if mention.is_own]
    yield "", _last(_cued(own, "named label"))
    fitting = preferring(own, lambda m: m.answer != OTHER_UNIT)
    lines, ratings = _closing_lines(fitting), preferring(_cued(own, "rating"), _is_plain_line)
    opens_on_rating = ratings and not ratings[0].sentence  # what follows is its reasons
    for rank in _LINE_RANKS:
        if best := [m for m in _cued(lines, rank) if not (opens_on_rating and m.in_list)]:
            forecasts = preferring(best, _is_plain_line)
            yield "", {"rating": ratings, "forecast": forecasts}.get(rank, best[-1:])
    if opens_on_rating and not any(m.label for m in _cued(own, *_DECLARED)):
        yield "", ratings
    yield "", _with_rivals(text, _last(_cued(own, *_DECLARED)), own)

    concluded = conclusion(text, mentions, target)
    for labelled in _last(_cued(fitting, "label")):
        is_apart = lines and lines[0].sentence > labelled.sentence + 2
        rivals = [m for m in lines[-1:] if is_apart and not m.in_list]
        if not labelled.label:  # a sentence does not outrank a line
            rivals += [m for m in _cued(fitting, "label") if m.label.lower() == "answer"][-1:]
        if labelled.sentence and "answer" not in labelled.label.lower():
            rivals += [m for m in concluded if m.sentence > labelled.sentence]  # it was a step
        yield "", rivals + _with_rivals(text, [labelled], own)
    yield "", ratings
    if cues.LEFT_BLANK.search(text):
        return
    section = max((found.end() for found in cues.FINAL_SECTION.finditer(text)), default=0)
    fitting = [mention for mention in fitting if mention.phrase.start >= section]
    if refusal := cues.REFUSAL.search(text):
        fitting = [m for m in fitting if _outlasts_refusal(text, m, refusal.end())]
    concluded = [mention for mention in concluded if mention in fitting]
    yield from _undeclared(text, fitting, lines, concluded, target)
    yield _only_number(text, fitting, mentions, target)


def _undeclared(
    text: str, own: list[Mention], lines: list[Mention], concluded: list[Mention], target: Target
) -> Iterator[Choice]:
    """For a reply that calls no number its answer: how it opens, against how it closes."""
    own = [mention for mention in own if not mention.in_brackets or mention.cue]
    stated = _stated(text, own)
    opening = [m for m in own[:1] if m.value is not None and not (m.sentence or m.in_list)]
    opening = [m for m in opening if m.is_stressed or m.cue or m.label or m.stands_alone]
    if opening and opening[0].stands_alone:
        is_outdone = own[-1].stands_alone or cues.GUESSES.search(opening[0].lead)
        is_sentence = opening[0].ends_sentence and not opening[0].phrase.quantity.unit.noun
        is_step = not (is_sentence or opening[0].is_stressed)
        rivals = [m for m in own[1:] if is_outdone and (m.stands_alone or m.cue)]
        yield "own line", rivals + (concluded if is_step else []) + opening
    yield "own line", [m for m in own[-1:] if m.stands_alone and m.sentences_after <= 1]
    if lines and lines[-1].sentences_after <= 1:
        *parts, last = lines
        rivals = _cued([m for m in own if m.phrase.start < lines[0].phrase.start][-1:], "statement")
        adds_up = last.value == sum(part.value or 0 for part in parts)
        if last.label.lower() == "total" or ("total" in last.label.lower() and adds_up):
            yield "closing line", [*rivals, last]
        is_item = last.in_list and sum(m.in_list for m in own) > 1
        if not (last.is_result or goes_on(text, last, 1)) and (parts or not is_item):
            yield "closing line", rivals + [m for m in opening if m.label or m.cue] + lines

    bold = [m for m in own if m.is_bold and not (m.in_list or m.is_background)]
    if not concluded or (stated and stated[-1].sentence >= concluded[-1].sentence):
        yield "", stated
    if concluded:
        # It may be only a remark on an answer that was given before.
        rivals = preferring(opening + stated + bold[-1:] + concluded, lambda m: m.is_in_unit)
        is_last_word = concluded[-1] in rivals and concluded[-1].is_bold
        yield "conclusion", preferring(concluded, lambda m: m.is_bold) if is_last_word else rivals
    bold = preferring(bold, lambda m: m.value not in target.anchors)
    bold = preferring(bold, lambda m: m.is_in_unit and "converted" not in m.answer.rule)
    if any(not m.sentence or m.is_in_unit or m.sentences_after <= 1 for m in bold):
        yield "bold", bold


def _stated(text: str, own: list[Mention]) -> list[Mention]:
    """The last "I'd say…", with any other that it follows without drawing a conclusion."""
    statements = _cued(own, "statement", "forecast")
    statements = preferring(statements, lambda m: not cues.CONDITION.match(m.lead))
    statements = preferring(statements, lambda m: m.is_in_unit)
    if not statements:
        return []
    *earlier, last = statements
    is_far = len(text) > _SHORT_REPLY and last.sentence and last.sentences_after >= _NEAR_THE_END
    is_outlasted = last.sentences_after if last.label else last.sentence != own[-1].sentence
    if (is_far and not _is_plain_line(last)) or (last.in_list and is_outlasted):
        return []
    rivals = list(filter(_is_plain_line, earlier))
    is_drawn = cues.CONCLUDES.search(last.lead) or cues.TURNS_TO_ANSWER.search(last.lead)
    if not (is_drawn or last.is_bold):
        rivals += [m for m in earlier if not m.sentence or last.sentence - m.sentence <= 1]
    if " " in last.label:  # `Probability of rain` may be one factor among others
        unit = last.phrase.quantity.unit.names
        rivals += [m for m in own[own.index(last) :] if unit & m.phrase.quantity.unit.names]
    return [m for m in rivals if m.value is not None] + _with_rivals(text, [last], own)


def _finished(text: str, own: list[Mention]) -> Iterator[Choice]:
    """In a reply that is cut off, only an answer that was declared and then left behind."""
    if cues.THINKS_ALOUD.search(text):
        return
    own = [mention for mention in own if mention.sentences_after]
    yield "", _last(_cued(own, "named label"))
    ratings = preferring(_cued(own, "rating"), _is_plain_line)
    if ratings and not any(m.label for m in _cued(own, *_DECLARED)):
        before = text[: ratings[0].phrase.start - len(ratings[0].lead)].strip()
        # A rating of one thing, or under a heading, may be the first of several.
        if " " not in ratings[0].label and before[-1:] in ("", "."):
            yield "", ratings
    own = [mention for mention in own if mention.ends_sentence]
    yield "", _last(_cued(own, *_DECLARED))
    labelled = _cued(own, "label", "forecast")
    if labelled and (not labelled[0].sentence or labelled[-1].label.lower() == "answer"):
        yield "", labelled
    yield "own line", [m for m in own if m.stands_alone and not (m.sentence or m.lead)]


def _cued(mentions: list[Mention], *names: str) -> list[Mention]:
    return [mention for mention in mentions if mention.cue in names]


def _last(mentions: list[Mention]) -> list[Mention]:
    """Models work towards their answer, so the last counts, unless it hangs on an "if"."""
    return preferring(mentions, lambda m: not cues.CONDITION.match(m.lead))[-1:]


def _is_plain_line(mention: Mention) -> bool:
    """`Score` is the whole, of which `Clarity score` is a part."""
    return bool(mention.label) and " " not in mention.label


def _with_rivals(text: str, chosen: list[Mention], own: list[Mention]) -> list[Mention]:
    """In "Answer: 12 lanes make 348", the first number is not the last word of its clause."""
    if not chosen or chosen[0].ends_sentence:
        return chosen
    clause_end = cues.ENDS_CLAUSE.search(text, chosen[0].phrase.end)
    span = range(chosen[0].phrase.end, clause_end.start() if clause_end else len(text))
    later = [m for m in own if m.phrase.start in span and not m.is_background]
    return [m for m in later if not m.is_led] + chosen


def _closing_lines(own: list[Mention]) -> list[Mention]:
    """The run of `Label: number` lines after which the reply has no number of its own."""
    lines: list[Mention] = []
    for m in reversed([m for m in own if not (m.in_brackets or (m.is_background and not m.label))]):
        is_line = m.ends_sentence and (m.label or m.cue in ("tag", "boxed"))
        if not is_line or (lines and lines[-1].sentence - m.sentence > 1):
            break
        lines.append(m)
    return lines[::-1]


def _outlasts_refusal(text: str, mention: Mention, refusal_end: int) -> bool:
    """After a disclaimer, some replies go on to answer, and others only recite facts."""
    if mention.cue or mention.stands_alone or (mention.label and not mention.sentences_after):
        return True
    if mention.phrase.start < refusal_end:
        return mention.is_bold
    has_turned = cues.TURNS_TO_ANSWER.search(text, refusal_end, mention.phrase.start)
    return bool(has_turned and mention.is_stressed and not cues.RECITES.search(mention.lead))


def _only_number(text: str, own: list[Mention], mentions: list[Mention], target: Target) -> Choice:
    """The one number left, if it is put forward and is not just a fact that the reply recites."""
    is_short = len(text) <= _SHORT_REPLY
    main = [m for m in own if not (m.is_background or m.in_brackets)]
    if not main:  # "It was invented in 1876." has nothing else to say
        alone = [m for m in own if m.ends_sentence or m.lead.endswith("ed in ")]
        alone = [m for m in alone if m.phrase.quantity.form != "plain" or not target.unit.written]
        return "only number", alone if is_short and len(mentions) == 1 else []
    main = preferring(main, lambda m: m.phrase.problem != BOUND)
    rule = "only number"
    if len({m.answer for m in main}) > 1:
        rule, main = "only in unit", preferring(main, lambda m: m.is_in_unit)
    last = main[-1]
    if len({m.answer for m in main}) > 1 or last.value is None:
        return rule, main
    others = [m for m in mentions if m.answer != last.answer and m.phrase.problem != BOUND]
    is_rivalled = any(not (m.is_background or m.in_brackets) for m in others)
    is_aside = cues.RECITES.search(last.lead) or last.is_led or last.sentences_after
    is_offered = is_short and last.sentences_after <= 1 and not (is_rivalled and is_aside)
    is_placed = last.is_in_unit or not (main[0].sentence and last.sentences_after > 1)
    is_item = last.in_list and last.lead.strip("-*•0123456789.) ")
    return rule, main if (is_offered or (last.is_hedged and is_placed)) and not is_item else []


def _second_thought(
    text: str, own: list[Mention], start: int, earlier: float | None
) -> Answer | None:
    """After "Wait," or "Oops", only a number that is plainly offered is an answer."""
    doubt = cues.DOUBT.search(text, start)
    if doubt is None:
        return None
    later = [m for m in own if m.phrase.start >= doubt.end() and not m.is_background]
    if not later:
        return UNSTATED if cues.RETRACTS.search(text, doubt.start()) else None
    last = later[-1]
    if last.value == earlier:
        return None
    since_doubt = text[max(doubt.end(), last.phrase.start - len(last.lead)) : last.phrase.start]
    is_offered = last.cue or (last.ends_sentence and cues.OFFERS.search(since_doubt))
    return last.read_by("correction") if is_offered else SEVERAL


_SENTENCE_END = re.compile(r"(?<=[.!?]) |\n")
_OPEN_END = re.compile(r"[\w*+=/-] ?\Z")
_MOST_SENTENCES_AFTER = 2  # such as an offer of more help
_MOST_OPERANDS = 6
_WORKING = 4000  # characters
_DOZEN = 12


def conclusion(text: str, mentions: list[Mention], target: Target) -> list[Mention]:
    """What the last sentence with a number concludes: nothing, one number, or rivals."""
    main = [m for m in mentions if not (m.is_disowned or m.in_brackets)]
    main = [m for m in main if not m.is_background or m.phrase.quantity.form == "words"]
    if not main:
        return []
    last = main[-1]
    opening = last.phrase.start - len(last.lead)
    turns = [opening + found.start() for found in cues.CONCLUDES.finditer(last.lead)]
    start = max(turns, default=opening)
    may_follow = _MOST_SENTENCES_AFTER if (turns or last.is_bold) and not last.in_list else 0
    ends_on_sum = last.is_result and last.ends_sentence and not last.sentences_after
    is_step = cues.IS_A_STEP.search(text, start) and not ends_on_sum
    if is_step or goes_on(text, last, may_follow):
        return []

    closing = _main_numbers(text, [m for m in main if m.phrase.start >= start], mentions, target)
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


def goes_on(text: str, last: Mention, may_follow: int) -> bool:
    """Whether more follows than remarks, and up to `may_follow` sentences without a number."""
    rest = text[last.phrase.end :]
    later = [s for s in _SENTENCE_END.split(rest)[1:] if re.search(r"\w", s)]
    later = [sentence for sentence in later if not cues.CLOSING_REMARK.search(sentence)]
    has_number = any(map(str.isdigit, "".join(later)))
    return len(later) > may_follow or has_number or bool(cues.GOES_ON.search(rest))


def _main_numbers(
    text: str, closing: list[Mention], mentions: list[Mention], target: Target
) -> list[Mention]:
    """The closing clause's numbers, less those that are plainly working or circumstances."""
    earlier, last = mentions[: mentions.index(closing[0])], closing[-1]
    side_clause = cues.SIDE_CLAUSE.search(text, closing[0].phrase.end, last.phrase.start)
    side_start = side_clause.start() if side_clause else len(text)
    head = [m for m in closing if m.phrase.start < side_start]
    if side_clause and last.phrase.is_result and cues.GIVES_REASON.match(text, side_start):
        return [last] if last.written in {m.written for m in head} else [head[-1], last]
    closing = closing[max((n for n, m in enumerate(head) if m.phrase.is_result), default=0) :]
    closing = preferring(closing, lambda m: m.is_bold)
    if len({m.answer for m in closing}) == 1:
        return closing

    first, last = closing[0], closing[-1]
    before = text[max(0, first.phrase.start - _WORKING) : first.phrase.start]
    given = {quantity.value for quantity in find_quantities(f"{target.question}\n{before}")}
    unseen = [m for m in closing if m.written not in given or m.value in target.anchors]
    news = [m for m in closing if m in unseen or m.is_result or _follows(m, earlier)]
    if unseen == [last] and last.is_own and (last.is_result or _is_a_step_on(last, closing[:-1])):
        return [last]  # "Adding 35 and 120 gives 155"
    if cues.NAMES_ITS_SUBJECT.search(last.lead) and (last in unseen or news in ([], [last])):
        return [last]  # "So the pay for 3 days is $90"
    if cues.JOINS.search(text, first.phrase.end, closing[1].phrase.start):
        return closing
    is_object = first.is_own and first.lead.count(" ") > 1 and not first.is_led
    leads_with_result = first.phrase.is_result or (is_object and _repeats_result(first, earlier))

    def is_circumstance(m: Mention) -> bool:
        """In "She earns $90 in 3 days", the 3 was given."""
        if m.phrase.is_result or cues.EQUATES.search(m.lead):
            return False
        if m.phrase.start > side_start:
            return m.is_result or m not in news
        if m.is_result or (m in unseen and not m.is_background):
            return False
        if leads_with_result:
            return m.written != first.written
        return not m.is_own or m.phrase.problem == ARITHMETIC or m.is_led

    main = preferring(preferring(closing, lambda m: m.is_hedged), lambda m: not is_circumstance(m))
    return main if main[-1] in news or cues.EQUATES.search(main[-1].lead) else closing


def _is_offered(
    text: str, mention: Mention, earlier: list[Mention], target: Target, *, has_turn: bool
) -> bool:
    unit = mention.phrase.quantity.unit
    is_asked_per = target.unit.per or target.period or not (target.question or target.unit.written)
    # "That works out to 135 a minute", "5 dozen" and "90 min = 1.5 h" leave the unit open.
    is_converted = "=" in text[mention.phrase.start : mention.phrase.end] and not mention.is_result
    is_open = (unit.per and not is_asked_per) or unit.scale == _DOZEN or is_converted
    may_be_change = target.wants_change or (has_turn and not target.question)
    is_change = cues.IS_A_CHANGE.search(mention.lead) and not may_be_change
    if is_change or (is_open and not mention.is_in_unit):
        return False
    if mention.is_result or cues.GUESSES.search(mention.lead) or (has_turn and mention.is_bold):
        return True
    if cues.COMPARES.search(mention.lead):
        return False
    if _repeats_result(mention, earlier):
        return True
    if has_turn:  # "So he gave away 8" may only repeat what was given
        is_given = mention.written in {m.written for m in earlier if m.is_own}
        is_derived = _is_one_step_from(mention, earlier) or cues.EQUATES.search(mention.lead)
        is_chosen = is_derived or mention.is_hedged or mention.value in target.anchors
        return not is_given or (bool(is_chosen) and not mention.is_led)
    if cues.SUMS_UP.search(text, mention.phrase.start - len(mention.lead)) or mention.is_bold:
        return _is_a_step_on(mention, earlier)
    results = _last_result(mention, earlier)
    return any(_is_a_step_on(mention, [m, *results]) for m in earlier[-_MOST_OPERANDS:])


def _may_be_cut(text: str, last: Mention, earlier: list[Mention]) -> bool:
    """Working with no closing stop must end on a number that it has worked out, or stressed."""
    if not _OPEN_END.search(text[-2:]) or not (last.sentence or last.sentences_after):
        return False
    if last.ends_sentence and not last.sentences_after:
        return not (last.is_result or last.is_stressed or _follows(last, earlier))
    has_stops = text[: last.phrase.start - len(last.lead)].rstrip().endswith(".")
    return has_stops or last.sentences_after > 0 or not last.phrase.is_result


def _drops_a_result(text: str, last: Mention, recent: list[Mention]) -> bool:
    """A sum that makes no use of the one before it is a step beside it, or a remark."""
    sums = [m for m in recent if m.phrase.is_result]
    if not (sums and last.phrase.is_result):
        return False
    used = find_quantities(text[sums[-1].phrase.end : last.phrase.end])[:-1]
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
