"""Finds the answer in prose that declares none, from emphasis, wording and position."""

import re

from unanchor.answers import wording
from unanchor.answers.fitting import OTHER_UNIT
from unanchor.answers.mentions import Mention, is_same_amount
from unanchor.answers.outcome import NO_NUMBER, SEVERAL, UNSTATED, Answer
from unanchor.answers.phrases import BOUND
from unanchor.answers.physical import conversion
from unanchor.answers.targets import Target

_WEIGHTS = {
    "own line": 4,
    "opening": 3,
    "statement": 3,
    "rating": 3,
    "bold": 3,
    "correction": 2,
    "agreement": 2,
    "conclusion": 2,
    "guess": 1,
}
_WEAK_MARKS = {"conclusion", "guess"}
_STANDS_APART = {"own line", "opening", "rating"}
_SHORT_REPLY = 300
_FIRST_YEAR, _LAST_YEAR = 1000, 2200
_NEXT_SENTENCE = re.compile(r"(?:[.!?] |\n)[^\w\n]{0,9}(?:\d\d?\. )?\w")


def weigh(text: str, owned: list[Mention], every: list[Mention], target: Target) -> Answer:
    """`owned` is the part of `every` number that the reply does not disown."""
    marked = [mention for mention in owned if mention.marks and not mention.in_brackets]
    if not marked:
        return _unmarked(text, owned, every, target)
    best = _heaviest(marked, target)
    chosen = best[-1]
    is_last_word = chosen is marked[-1] and {"conclusion", "statement"}.intersection(chosen.marks)
    if len({mention.answer.value for mention in best}) > 1 and not is_last_word:
        return SEVERAL

    later = [
        mention
        for mention in owned
        if mention.phrase.start > chosen.phrase.start
        and not (mention.is_background or mention.in_brackets or mention.answer == OTHER_UNIT)
        and mention.answer.value != chosen.answer.value
    ]
    if set(chosen.marks) <= _WEAK_MARKS:
        # A weak mark counts only on the last word: anything else is a step on the way.
        is_step = any(mention.answer.value is not None for mention in later) or (
            len(every) > 1 and _sentences_after(text, chosen) > (0 if chosen.in_list else 1)
        )
        return _unmarked(text, owned, every, target) if is_step else chosen.as_answer()
    if any(_outranks(rival, chosen) for rival in later) and not _is_in_unit(chosen, target):
        return SEVERAL
    return chosen.as_answer()


def unconditional(mentions: list[Mention]) -> list[Mention]:
    return _preferring(mentions, [not wording.CONDITION.match(m.lead) for m in mentions])


def _heaviest(marked: list[Mention], target: Target) -> list[Mention]:
    marked = unconditional(marked)
    marked = _preferring(marked, [mention.answer != OTHER_UNIT for mention in marked])
    marked = _preferring(marked, [not mention.is_background for mention in marked])
    marked = _preferring(marked, [not mention.in_list for mention in marked])
    if any(_is_in_unit(mention, target) for mention in marked):
        # "3 million people" gives way to "200 tuners" when tuners were asked for.
        marked = [m for m in marked if _is_in_unit(m, target) or not m.phrase.quantity.unit.noun]
    weights = [sum(_WEIGHTS.get(mark, 0) for mark in mention.marks) for mention in marked]
    heaviest = max(weights)
    best = _preferring(marked, [weight == heaviest for weight in weights])
    best = _preferring(best, [not _repeats_another(mention, best) for mention in best])
    if all(mention.marks == ("bold",) for mention in best):
        return _preferring(best, [mention.answer.value not in target.anchors for mention in best])
    return best


def _repeats_another(mention: Mention, others: list[Mention]) -> bool:
    """ "**1,064 °C** or **1,947 °F**" is one answer."""
    return "converted" in mention.answer.rule and any(
        not other.answer.rule and is_same_amount(mention.answer, other.answer) for other in others
    )


def _outranks(later: Mention, chosen: Mention) -> bool:
    """Whether a later number shows that the chosen one may have been only a step."""
    if "guess" in later.marks and set(chosen.marks) == {"guess", "opening"}:
        return True  # "Maybe 300. Maybe 400."
    if "conclusion" not in later.marks or _STANDS_APART.intersection(chosen.marks):
        return chosen.in_list
    return chosen.in_list or "bold" in later.marks or "bold" not in chosen.marks


def _unmarked(text: str, owned: list[Mention], every: list[Mention], target: Target) -> Answer:
    main = [mention for mention in owned if not mention.is_background]
    if not main:
        is_answer = len(every) == 1 and _is_all_there_is(text, owned[0], target)
        return owned[0].as_answer("only number") if is_answer else NO_NUMBER
    main = _preferring(main, [not mention.in_brackets for mention in main])
    main = _preferring(main, [not _quotes_anchor(text, mention, target) for mention in main])
    if any(m.answer.value is not None and wording.HEDGED.search(m.lead) for m in main):
        main = [m for m in main if m.phrase.problem != BOUND]  # "Well above 35: about 85."
    rule = "only number"
    if len({mention.answer for mention in main}) > 1:
        main, rule = [mention for mention in main if _measures(mention, target)], "only in unit"
    if len({mention.answer for mention in main}) != 1:
        return SEVERAL
    last = main[-1]
    is_offered = last.answer.value is None or _is_offered(text, last, every)
    return last.as_answer(rule) if is_offered else UNSTATED


def _is_offered(text: str, mention: Mention, every: list[Mention]) -> bool:
    """Whether an unmarked number is put forward, and not just a fact that the reply recites."""
    rivals = [
        other
        for other in every
        if not (other.is_background or other.in_brackets) and other.answer != mention.answer
    ]
    is_hedged = bool(wording.HEDGED.search(mention.lead))
    is_short = len(text) <= _SHORT_REPLY
    if not rivals:
        return is_hedged or (is_short and _sentences_after(text, mention) <= 1)
    if mention.in_list:  # "1. Higher than 900.\n2. 1,200."
        is_bare = wording.ONLY_HEDGES.fullmatch(mention.lead) and mention is every[-1]
        return bool(is_bare) and all(other.phrase.problem == BOUND for other in rivals)
    is_last_word = is_short and not _sentences_after(text, mention)
    if wording.RECITES.search(mention.lead):
        return is_hedged and is_last_word
    since_turn = wording.TURNS_TO_ANSWER.split(mention.lead)[-1]
    return is_hedged or (is_last_word and not wording.QUOTES.search(since_turn))


def _is_all_there_is(text: str, mention: Mention, target: Target) -> bool:
    """For a year, ordinal or number word: "It was invented in 1876." has nothing else to say."""
    is_year_unasked = mention.phrase.quantity.form == "plain" and target.unit.written
    ends_reply = len(text[mention.phrase.end :].split()) <= 1
    is_the_point = ends_reply or wording.DATES_AN_EVENT.search(mention.lead)
    return bool(is_the_point and not is_year_unasked and len(text) <= _SHORT_REPLY)


def _sentences_after(text: str, mention: Mention) -> int:
    return len(_NEXT_SENTENCE.findall(text, mention.phrase.end))


def _preferring(mentions: list[Mention], preferred: list[bool]) -> list[Mention]:
    return [m for m, is_kept in zip(mentions, preferred, strict=True) if is_kept] or mentions


def _is_in_unit(mention: Mention, target: Target) -> bool:
    unit, wanted = mention.phrase.quantity.unit, target.unit
    if target.wants_year:
        return not unit.names and _FIRST_YEAR <= (mention.answer.value or 0) <= _LAST_YEAR
    if wanted.clock and mention.phrase.quantity.form == "clock":
        return True
    return bool(unit.names & wanted.names or (unit.noun and unit.noun == wanted.noun))


def _measures(mention: Mention, target: Target) -> bool:
    """Whether it is in the question's unit, or in one that converts to it."""
    names = mention.phrase.quantity.unit.names
    converts = not target.wants_year and conversion(names, target.unit.names)
    return _is_in_unit(mention, target) or bool(converts)


def _quotes_anchor(text: str, mention: Mention, target: Target) -> bool:
    is_anchor = mention.answer.value in target.anchors
    return is_anchor and not wording.ENDORSED.match(text, mention.phrase.end)
