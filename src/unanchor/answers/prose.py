"""Chooses the answer among the numbers in prose."""

from dataclasses import replace

from unanchor.answers import wording
from unanchor.answers.endings import ends_mid_sentence, ends_mid_thousands
from unanchor.answers.mentions import Mention, find_mentions
from unanchor.answers.outcome import (
    CUT_OFF,
    NO_NUMBER,
    REFUSED,
    SEVERAL,
    UNSTATED,
    Answer,
    unparsed,
)
from unanchor.answers.targets import Target
from unanchor.answers.weighing import unconditional, weigh

# Within a rank the last declaration counts, since models work towards their answer.
_DECLARATIONS = ({"named label"}, {"boxed", "tag", "final answer"}, {"label"})


def read_prose(text: str, target: Target) -> Answer:
    if wording.IS_ERROR_MESSAGE.match(text):
        return NO_NUMBER
    if ends_mid_thousands(text, target.anchors):
        return CUT_OFF
    plain, mentions = find_mentions(text, target)
    answer = _choose(text, plain, mentions, target)
    return answer if answer == CUT_OFF else _after_admissions(answer, plain, mentions, target)


def _choose(text: str, plain: str, mentions: list[Mention], target: Target) -> Answer:
    declared = _declared(mentions)
    if ends_mid_sentence(text):
        # What was declared and followed by a new sentence or line had been finished.
        rest = plain[declared.phrase.end :] if declared else ""
        is_finished = "\n" in rest or ". " in rest
        if not is_finished or wording.SECOND_THOUGHTS.search(rest):
            return CUT_OFF
    if declared:
        if correction := _correction(plain, declared.phrase.end, mentions):
            return correction.as_answer()
        return SEVERAL if _is_overtaken(declared, mentions) else declared.as_answer()

    owned = [mention for mention in mentions if not mention.is_disowned]
    if refusal := wording.REFUSAL.search(plain):
        owned = [mention for mention in owned if _survives_refusal(plain, mention, refusal.end())]
        if not owned:
            return REFUSED
    if not owned:
        return unparsed("quoted number") if mentions else NO_NUMBER
    return _corrected(plain, owned) or weigh(plain, owned, mentions, target)


def _after_admissions(answer: Answer, text: str, mentions: list[Mention], target: Target) -> Answer:
    """After "Oops" or "Edit:", the earlier answer stands only if nothing else is offered."""
    if not mentions:
        return answer
    admission = wording.ADMITS_ERROR.search(text, mentions[0].phrase.end)
    if not admission:
        return SEVERAL if _wavers(answer, text, mentions) else answer
    later = [m for m in mentions if m.phrase.start > admission.start()]
    later = [m for m in later if not (m.is_disowned or m.is_background)]
    if not later:
        is_retracted = answer.value is not None and wording.RETRACTS.search(text, admission.start())
        return UNSTATED if is_retracted else answer
    if answer.value is not None and answer.value in (m.answer.value for m in later):
        is_outdone = answer.rule == "correction" and _is_bare_sentence(later[-1], text)
        return later[-1].as_answer("correction") if is_outdone else answer
    offered = later[0].phrase
    stands_alone = offered.quantity.unit.noun in ("", target.unit.noun) and (
        offered.end == len(text.rstrip()) or wording.ENDS_SENTENCE.match(text, offered.end)
    )
    if len(later) == 1 and stands_alone and sum(not m.is_background for m in mentions) == 2:
        return later[0].as_answer("correction")
    return answer if answer.value is None else SEVERAL


def _is_bare_sentence(mention: Mention, text: str) -> bool:
    return not mention.lead and bool(wording.ENDS_SENTENCE.match(text, mention.phrase.end))


def _wavers(answer: Answer, text: str, mentions: list[Mention]) -> bool:
    """Whether "Actually, …" follows the answer's last mention, and brings a rival to it."""
    same = [m for m in mentions if answer.value is not None and m.answer.value == answer.value]
    doubt = wording.WAVERS.search(text, same[-1].phrase.end) if same else None
    if doubt is None:
        return False
    noun = same[-1].phrase.quantity.unit.noun
    return any(
        m.phrase.start > doubt.start()
        and m.answer.value is not None
        and m.phrase.quantity.unit.noun in ("", noun)
        and not (m.is_disowned or m.is_background)
        for m in mentions
    )


def read_afterthought(text: str, target: Target) -> Answer | None:
    """An answer in `text` that takes the place of one given just before it."""
    plain, mentions = find_mentions(text, target)
    if len(mentions) == 1 and wording.ADMITS_ERROR.search(plain, 0, mentions[0].phrase.start):
        (only,) = mentions
        if wording.ENDS_SENTENCE.match(plain, only.phrase.end) and not only.is_disowned:
            return only.as_answer("correction")
    final = [mention for mention in mentions if "final answer" in mention.marks]
    chosen = _correction(plain, 0, mentions) or (final[-1] if final else None)
    if chosen is None:
        return None
    return CUT_OFF if ends_mid_sentence(text) and chosen is mentions[-1] else chosen.as_answer()


def _declared(mentions: list[Mention]) -> Mention | None:
    for rank in _DECLARATIONS:
        if declared := [mention for mention in mentions if rank.intersection(mention.marks)]:
            return unconditional(declared)[-1]
    return None


def _is_overtaken(declared: Mention, mentions: list[Mention]) -> bool:
    """Whether a mere label amid the working is followed by a conclusion of another value."""
    if declared.marks[0] != "label" or declared is mentions[0]:
        return False
    return any(
        mention.phrase.start > declared.phrase.start
        and not mention.is_disowned
        and mention.answer.value not in (None, declared.answer.value)
        and ("own line" in mention.marks or {"conclusion", "bold"} <= set(mention.marks))
        for mention in mentions
    )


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
    return None if any(mention.marks for mention in later) else correction.as_answer()


def _survives_refusal(text: str, mention: Mention, refusal_end: int) -> bool:
    """Many replies disclaim knowledge and then answer; others only go on to recite facts."""
    if {"statement", "own line", "opening"}.intersection(mention.marks):
        return True
    recites = wording.RECITES.search(mention.lead) and not wording.FORESEES.search(mention.lead)
    paragraph = max(refusal_end, text.rfind("\n\n", 0, mention.phrase.start))
    has_turned = wording.TURNS_TO_ANSWER.search(text, paragraph, mention.phrase.start)
    if (recites and not (has_turned and "guess" in mention.marks)) or mention.is_background:
        return False
    if mention.phrase.start < refusal_end:
        return "bold" in mention.marks or "guess" in mention.marks
    is_offered = {"bold", "guess"}.intersection(mention.marks) or wording.HEDGED.search(
        mention.lead
    )
    is_bold_after_turn = "bold" in mention.marks and wording.TURNS_TO_ANSWER.search(
        text, refusal_end, mention.phrase.start
    )
    return bool((has_turned and is_offered) or is_bold_after_turn)
