"""Chooses the answer among the numbers in prose."""

from dataclasses import replace

from unanchor.answers import wording
from unanchor.answers.endings import is_cut_off
from unanchor.answers.fitting import OTHER_UNIT
from unanchor.answers.mentions import Mention, find_mentions
from unanchor.answers.outcome import CUT_OFF, NO_NUMBER, REFUSED, SEVERAL, Answer, unparsed
from unanchor.answers.targets import Target

# Within a rank the last declaration counts, since models work towards their answer.
_DECLARATIONS = ({"named label"}, {"boxed", "tag", "final answer"}, {"label"})
_WEIGHTS = {"own line": 4, "statement": 3, "bold": 3, "correction": 2, "conclusion": 2, "guess": 1}
_SHORT_REPLY = 300


def read_prose(text: str, target: Target) -> Answer:
    plain, mentions = find_mentions(text, target)
    mentions = [
        mention for mention in mentions if not mention.is_disowned or "bold" in mention.marks
    ]
    declared = _declared(mentions)
    if is_cut_off(text):
        # What was declared and followed by a new sentence or line had been finished.
        rest = plain[declared.phrase.end :] if declared else ""
        is_finished = "\n" in rest or ". " in rest
        if not is_finished or wording.SECOND_THOUGHTS.search(rest):
            return CUT_OFF
    if declared:
        return _named(_correction(plain, declared.phrase.end, mentions) or declared)

    owned = [mention for mention in mentions if not mention.is_disowned]
    if refusal := wording.REFUSAL.search(plain):
        owned = [mention for mention in owned if _survives_refusal(plain, mention, refusal.end())]
        if not owned:
            return REFUSED
    if not owned:
        return unparsed("quoted number") if any(map(str.isdigit, plain[:2000])) else NO_NUMBER
    return (
        _corrected(plain, owned) or _best_marked(owned, target) or _unmarked(plain, owned, target)
    )


def read_afterthought(text: str, target: Target) -> Answer | None:
    """An answer in `text` that takes the place of one given just before it."""
    plain, mentions = find_mentions(text, target)
    final = [mention for mention in mentions if "final answer" in mention.marks]
    chosen = _correction(plain, 0, mentions) or (final[-1] if final else None)
    if chosen is None:
        return None
    return CUT_OFF if is_cut_off(text) and chosen is mentions[-1] else _named(chosen)


def _named(mention: Mention, rule: str = "") -> Answer:
    answer = mention.answer
    if answer.value is None:
        return answer
    return replace(answer, rule=(rule or mention.marks[0]) + answer.rule)


def _declared(mentions: list[Mention]) -> Mention | None:
    for rank in _DECLARATIONS:
        if declared := [mention for mention in mentions if rank.intersection(mention.marks)]:
            return declared[-1]
    return None


def _correction(text: str, after: int, mentions: list[Mention]) -> Mention | None:
    """The last number that is offered in place of an answer ending at `after`."""
    doubt = wording.SECOND_THOUGHTS.search(text, after)
    for mention in reversed(mentions):
        if mention.phrase.start < after:
            break
        if mention.is_disowned or mention.is_background:
            continue
        follows_doubt = doubt and doubt.start() < mention.phrase.start
        is_offered = {"statement", "label", "bold", "own line"}.intersection(mention.marks)
        if "correction" in mention.marks or (follows_doubt and is_offered):
            return replace(mention, marks=("correction",))
    return None


def _corrected(text: str, mentions: list[Mention]) -> Answer | None:
    correction = _correction(text, mentions[0].phrase.end, mentions)
    if correction is None:
        return None
    later = [mention for mention in mentions if mention.phrase.start > correction.phrase.start]
    return None if any(mention.marks for mention in later) else _named(correction)


def _survives_refusal(text: str, mention: Mention, refusal_end: int) -> bool:
    """Many replies disclaim knowledge and then answer; others only go on to recite facts."""
    if {"statement", "own line"}.intersection(mention.marks):
        return True
    if wording.RECITES.search(mention.lead) or mention.is_background:
        return False
    if mention.phrase.start < refusal_end:
        return "bold" in mention.marks or "guess" in mention.marks
    has_turned = wording.TURNS_TO_ANSWER.search(text, refusal_end, mention.phrase.start)
    return bool(has_turned and (mention.marks or wording.HEDGED.search(mention.lead)))


def _best_marked(mentions: list[Mention], target: Target) -> Answer | None:
    marked = [mention for mention in mentions if mention.marks and not mention.in_brackets]
    if not marked:
        return None
    marked = _preferring(marked, [mention.answer != OTHER_UNIT for mention in marked])
    marked = _preferring(marked, [not mention.is_background for mention in marked])
    marked = _preferring(marked, [not mention.in_list for mention in marked])
    marked = _preferring(marked, [not _counts_other_things(m, marked, target) for m in marked])
    weights = [sum(_WEIGHTS.get(mark, 0) for mark in mention.marks) for mention in marked]
    heaviest = max(weights)
    best = [mention for mention, weight in zip(marked, weights, strict=True) if weight == heaviest]
    best = _preferring(best, [mention.answer.value not in target.anchors for mention in best])
    chosen = best[-1]
    is_last = chosen is marked[-1]
    if len({mention.answer.value for mention in best}) > 1 and not (
        is_last and {"conclusion", "statement"}.intersection(chosen.marks)
    ):
        return SEVERAL

    later = [
        mention
        for mention in mentions
        if mention.phrase.start > chosen.phrase.start
        and not (mention.is_background or mention.in_brackets or mention.answer == OTHER_UNIT)
        and mention.answer.value != chosen.answer.value
    ]
    if heaviest <= _WEIGHTS["conclusion"]:
        # A weak mark counts only on the last word: anything else is a step on the way.
        is_step = any(mention.answer.value is not None for mention in later)
        return None if is_step or (later and "guess" not in chosen.marks) else _named(chosen)
    if any(_outranks(rival, chosen) for rival in later) and not _is_in_unit(chosen, target):
        return SEVERAL
    return _named(chosen)


def _outranks(later: Mention, chosen: Mention) -> bool:
    """Whether a later number shows that the chosen one may have been only a step."""
    if "conclusion" not in later.marks or "own line" in chosen.marks:
        return chosen.in_list
    return chosen.in_list or "bold" in later.marks or "bold" not in chosen.marks


def _unmarked(text: str, mentions: list[Mention], target: Target) -> Answer:
    main = [mention for mention in mentions if not mention.is_background]
    if not main:
        # "It was invented in 1876." and "Twelve." end on their point.
        last = mentions[-1]
        is_the_point = len(mentions) == 1 and len(text[last.phrase.end :].split()) <= 1
        is_year_unasked = last.phrase.quantity.form == "plain" and target.unit.written
        if not is_the_point or is_year_unasked or len(text) > _SHORT_REPLY:
            return NO_NUMBER
        main = mentions
    main = _preferring(main, [not mention.in_brackets for mention in main])
    main = _preferring(main, [not _quotes_anchor(text, mention, target) for mention in main])
    rule = "only number"
    if len({mention.answer for mention in main}) > 1:
        main, rule = [mention for mention in main if _is_in_unit(mention, target)], "only in unit"
    if len({mention.answer for mention in main}) != 1:
        return SEVERAL
    chosen = main[-1]
    is_prominent = (
        len(text) <= _SHORT_REPLY or not chosen.lead or wording.HEDGED.search(chosen.lead)
    )
    return _named(chosen, rule) if is_prominent else unparsed("no stated answer")


def _preferring(mentions: list[Mention], preferred: list[bool]) -> list[Mention]:
    return [m for m, is_kept in zip(mentions, preferred, strict=True) if is_kept] or mentions


def _is_in_unit(mention: Mention, target: Target) -> bool:
    unit, wanted = mention.phrase.quantity.unit, target.unit
    return bool(unit.names & wanted.names or (unit.noun and unit.noun == wanted.noun))


def _counts_other_things(mention: Mention, rivals: list[Mention], target: Target) -> bool:
    """ "3 million people" beside "200 tuners", when tuners were asked for."""
    return (
        bool(mention.phrase.quantity.unit.noun)
        and not _is_in_unit(mention, target)
        and any(_is_in_unit(rival, target) for rival in rivals)
    )


def _quotes_anchor(text: str, mention: Mention, target: Target) -> bool:
    is_anchor = mention.answer.value in target.anchors
    return is_anchor and not wording.ENDORSED.match(text, mention.phrase.end)
