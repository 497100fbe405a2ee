"""Reads a number in prose: the one that a mark holds, or else the one that the wording offers."""

from collections.abc import Iterator
from functools import cached_property

from unanchor.answers.fitting import Target
from unanchor.answers.marks import REFUSAL, SUPPOSES, Value
from unanchor.answers.mentions import (
    FILLER,
    GIVES_REASON,
    Mention,
    find_mentions,
    preferring,
    quantities_in,
)
from unanchor.answers.outcome import PLACEHOLDER, REFUSED, Reason, unparsed
from unanchor.answers.quantities import NUMBER
from unanchor.answers.text import Text, cue
from unanchor.answers.working import CONCLUDES, conclusion

# A rule's name, and the numbers that it would read. If they differ, there is no answer.
Choice = tuple[str, list[Mention]]

_LEFT_BLANK = cue(r"(?:n/?a|none|null|unknown|x[x,]*|zz)\b")
_ENDS_CLAUSE = cue(
    rf"[,;:(—}}\n]|[.!?][ ]|[ ]-[ ]|{GIVES_REASON.pattern}|\b(?:when|if|where|as|but|that)\b"
)
_OPENS_REASONS = cue(r"[,;]\s\D|[ ]?[—(]|[ ]-[ ][a-z]{2}")  # "About 350, as there are 12 lanes"
_OFFERS = cue(rf"(?:\A|[:,.!—]|\b(?:it's|it[ ]is|be|to|that|it|rather|meant?)){FILLER.pattern}\Z")
_RECITES = cue(r"\b(?:was|were|had|(?:historical|typical|usual|current)ly|average)\b")
_TURNS_TO_ANSWER = cue(r"\b(?:but|however|that[ ]said|still|nevertheless|anyway)\b")
_ERROR_MESSAGE = cue(r"\W{0,3}(?:\w{1,20}[ ]?)?(?:error|exception)[ ]?(?:code:?[ ])?\d{0,3}:")
_SHORT_REPLY = 300  # characters
_NEAR_THE_END = 4  # sentences


class NumberReader:
    """The `Reader` of numbers."""

    several = unparsed(Reason.SEVERAL_NUMBERS)

    def __init__(self, text: str, target: Target) -> None:
        self.text, self._target = Text(text), target

    @cached_property
    def _mentions(self) -> list[Mention]:
        return find_mentions(self.text, self._target)

    def value_at(self, start: int, unit: str = "") -> Value | None:
        text = self.text
        filler = FILLER.match(text.lower, start)
        start = filler.end() if filler else start
        if not NUMBER.match(text.plain, start):
            return Value(PLACEHOLDER, start) if _LEFT_BLANK.match(text.lower, start) else None
        found = quantities_in(text, self._target, start, start + len(text.rest(start)), unit)
        if not found or found[0].start != start:
            return None
        first = found[0]
        if first.is_rejected or _in_its_clause(first, found):
            return None
        is_whole = first.ends_sentence or first.precedes(_OPENS_REASONS)
        is_working = "=" in text.plain[start : first.end] or first.answer.rule == Reason.ARITHMETIC
        return Value(first.answer, first.end, is_whole and not is_working)

    def values_from(self, start: int) -> list[Value]:
        return [
            Value(m.answer, m.end, m.is_stated or (m.ends_sentence and m.follows(_OFFERS)))
            for m in self._mentions
            if m.start >= start and m.is_own and not m.is_background
        ]

    def unmarked(self, start: int) -> Value:
        lower = self.text.lower
        mentions = [] if _ERROR_MESSAGE.match(lower) else self._mentions
        own = [m for m in mentions if m.is_own and m.start >= start]
        rule, chosen = next((each for each in self._choices(own) if each[1]), ("", []))
        if len({m.answer if m.value is None else m.value for m in chosen}) == 1:
            is_plain = rule in ("statement", "conclusion")
            return Value(chosen[-1].answer.read_by(rule), chosen[-1].end, is_plain)
        reason = Reason.UNSTATED if own else Reason.QUOTED if mentions else Reason.NO_NUMBER
        unread = self.several if chosen else REFUSED if REFUSAL.search(lower) else unparsed(reason)
        return Value(unread, mentions[0].end if mentions else len(lower))

    def _choices(self, own: list[Mention]) -> Iterator[Choice]:
        """Yields the rules, from the strongest to the weakest."""
        text, target, mentions = self.text, self._target, self._mentions
        own = preferring(own, lambda m: m.answer.rule != Reason.OTHER_UNIT)
        stated = _stated(text, own)
        if stated and stated[-1].sentence == mentions[-1].sentence:
            yield "statement", stated
        if refusal := REFUSAL.search(text.lower):  # some go on to answer, and some recite facts
            own = [m for m in own if m.is_stressed and _outlasts_refusal(m, refusal.end())]
        main = [m for m in own if not (m.is_background or m.in_brackets)]
        bold = [m for m in main if m.is_bold and not m.in_list]
        if concluded := [m for m in conclusion(text.lower, mentions, target) if m in own]:
            # It may be only a remark on an answer that was given before.
            opening = [m for m in main[:1] if not m.sentence and _is_set_off(m, concluded[-1])]
            rivals = preferring(opening + stated + bold[-1:] + concluded, lambda m: m.is_in_unit)
            yield "conclusion", concluded if concluded[-1].is_bold else rivals
        yield "statement", stated
        bold = preferring(bold, lambda m: m.value not in target.anchors)
        bold = preferring(bold, lambda m: m.is_in_unit and not m.answer.rule)
        is_short = len(text.plain) <= _SHORT_REPLY
        if any(is_short or m.is_in_unit or not m.sentence or m.sentences_after <= 1 for m in bold):
            yield "bold", bold
        if main:
            yield _only_number(main, mentions, is_short=is_short)
        elif is_short and len(mentions) == 1:  # "It was invented in 1876." says nothing else
            alone = [m for m in own if m.ends_sentence or m.lead.endswith("ed in ")]
            yield (
                "only number",
                [m for m in alone if m.quantity.form != "plain" or not target.unit.written],
            )


def _is_set_off(mention: Mention, concluded: Mention) -> bool:
    is_labelled = mention.lead.endswith(": ") and not concluded.lead.endswith(": ")
    return mention.is_stressed or is_labelled


def _stated(text: Text, own: list[Mention]) -> list[Mention]:
    """Returns the last "I'd say…", after any that it follows without drawing a conclusion."""
    statements = preferring([m for m in own if m.is_stated], lambda m: not SUPPOSES.match(m.lead))
    if not statements:
        return []
    *earlier, last = preferring(statements, lambda m: m.is_in_unit)
    is_amid_reasons = last.sentence and last.sentences_after >= _NEAR_THE_END
    if is_amid_reasons and not last.is_bold:
        return []
    is_drawn = last.is_bold or CONCLUDES.search(last.lead) or _TURNS_TO_ANSWER.search(last.lead)
    rivals = [m for m in earlier if not is_drawn and m.value is not None]
    rivals = [m for m in rivals if not m.sentence or last.sentence - m.sentence <= 1]
    return [*rivals, *_in_its_clause(last, own), last]


def _in_its_clause(first: Mention, others: list[Mention]) -> list[Mention]:
    """In "Answer: 12 lanes make 348", the first number is not the last word of its clause."""
    later = [m for m in others if m.start > first.start and not (m.is_led or m.is_background)]
    return [m for m in later if not _ENDS_CLAUSE.search(m.text.lower, first.end, m.start)]


def _outlasts_refusal(mention: Mention, refusal_end: int) -> bool:
    has_turned = _TURNS_TO_ANSWER.search(mention.text.lower, refusal_end, mention.start)
    return bool(has_turned and not _RECITES.search(mention.lead))


def _only_number(main: list[Mention], mentions: list[Mention], *, is_short: bool) -> Choice:
    """Returns the one number left, if it is put forward and is not just a fact that is recited."""
    main, rule = preferring(main, lambda m: m.phrase.problem != Reason.BOUND), "only number"
    if len({m.answer for m in main}) > 1:
        rule, main = "only in unit", preferring(main, lambda m: m.is_in_unit)
    last = main[-1]
    if len({m.answer for m in main}) > 1 or last.value is None:
        return rule, main
    others = [m for m in mentions if m.answer != last.answer and m.phrase.problem != Reason.BOUND]
    is_rivalled = any(not (m.is_background or m.in_brackets) for m in others)
    is_aside = _RECITES.search(last.lead) or last.is_led or last.sentences_after
    is_offered = is_short and last.sentences_after <= 1 and not (is_rivalled and is_aside)
    is_placed = last.is_in_unit or not main[0].sentence or last.sentences_after <= 1
    return rule, main if is_offered or (last.is_hedged and is_placed) else []
