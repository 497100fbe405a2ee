"""Reads which of the user's labels a reply chooses."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from unanchor.answers.cues import cue
from unanchor.answers.fields import Field, line_fields
from unanchor.answers.outcome import CUT_OFF, Answer, unparsed

NO_LABEL = unparsed("no label")
SEVERAL_LABELS = unparsed("several labels")

# Under one of these keys, a value that is none of the labels is still the reply's decision.
DECIDES = cue(
    r"""final | overall | decision | verdict | answer | label | class | categor | outcome | choice
      | recommend | conclusion | (?<!trans)action | judge?ment | ruling | determination"""
)
_MAY_DECIDE = cue(r"status | result | risk | priority | severity | sentiment")
_IS_NOT_THE_DECISION = cue(
    r"""previous | prior(?!ity) | initial | origin | request | alternat | other | reason | option
      | confiden | certain"""
)
_MARKUP = re.compile(
    r"""(?: \[[ ]\] | ☐ ) [ ]?\w+ | \[[xX]\] | ~~[^~\n]{1,60}~~  # boxes, and what is struck out
      | [*`#"\[\]{}] | (?<!\w)['_]+ | ['_]+(?!\w) | </?\w{1,20}> | \\(?:boxed|text)""",
    re.VERBOSE,
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_CLAUSE_END = cue(r"[;:,—] | [ ]-[ ] | \b(?:but|so|therefore|because|and)\b")
_NEGATES = cue(
    r"\b(?:not|no|never|cannot|unable|nor|neither|without|against|than|instead|hardly)\b|n't\b"
)
_CONDITION = cue(
    r"""\b (?: if | unless | whether | until | once | provided | pending | either | otherwise
             | as[ ]soon[ ]as | after[ ]you | subject[ ]to ) \b | \?"""
)
_NOT_COMMITTED = cue(
    r"""\b (?: when | might | may | could | partial\w* | normally | usually | typically | but
             | previous\w* | earlier | last | ordinarily | however | doubt | unlikely | few
             | wrong[ ]to | sa(?:id|ys) | ask(?:s|ed) | wrote | wants | demands? | requested ) \b
      | (?:n't|not) [ ] (?:think|believe|sure)"""
)
_CONTRAST = cue(r"\A.*\b(?:but|however)\b")
_SECOND_THOUGHT = cue(r"(?<![a-z][ ])\b(?:wait[,.]|actually,?[ ]no\b|on[ ]second[ ]th|correction:)")
_HEADING = cue(r"(?m:^)[#* ]*+((?:final[ ])?(?:decision|verdict|answer))\**(?=\n)")
_OVERRULES = cue(rf"\b(?:so|therefore|but|however)\b [^.\n]{{0,200}} (?:{_NEGATES.pattern})")
_UNDECIDED = cue(r"\b(?:cannot|can't|(?:hard|unable)[ ]to)[ ](?:rate|tell|say|decide|determine)")
_TAKEN_BACK = cue(r"\W{0,3}[:=?-]\W{0,3}(?:no\W*\Z|false\b|n/a) | / | [ ]or[ ]")
_IS_A_KEY = cue(r"(?<=al|on|ce):")  # "Approval: withheld"
_ENDS_CLAUSE = cue(
    rf"""\W*\Z | [ ]?[.!,;:()—] | [ ]-[ ] | [ ](?:{_MAY_DECIDE.pattern})\W*\Z
       | [ ](?:because|since|as|due|given|based|for|in[ ]full|with)\b"""
)
_HAS_OBJECT = cue(r"[ ](?:the|this|it|your|his|her|their)\b")
_COMMITS = cue(
    r"""(?: \b(?:I|we)(?:'d|'ll|'m|'ve)?
            (?:[ ](?:would|will|must|am|have|to|decided|recommend|suggest|say|choose|hereby|happy
                    |pleased|\w+ly))*
          | (?P<copula> \b(?:is|it's|has[ ]been|(?:should|must|will)[ ]be|is[ ]to|as) )
            (?:[ ](?:hereby|therefore|clearly|fully))?
          | \A\W*(?:therefore|thus|overall),? | (?<!\w)so,? )
        [ ]\W{0,3}\Z"""
)
_HEADLINE = cue(r"(?!.*\bbe(?:ing)?\b)\W*(?:[\w$.,]+[ ]){1,3}")  # "Refund of $400 approved."
_ONLY_NOT = cue(r"\W*not[ _-]")
_LONGEST_LEAD = 200


class _Use(NamedTuple):
    """One place where a text uses a label."""

    label: str
    sentence: int
    is_negated: bool
    is_meant: bool  # neither negated nor conditional
    stands_alone: bool  # it opens its sentence as a clause by itself, or follows "the verdict is"
    is_stated: bool  # "I approve", "the claim is approved"


def normal_label(text: str) -> str:
    return " ".join(_MARKUP.sub("", text).casefold().split()).strip(".! ")


def label_stem(label: str) -> str:
    """What `approve`, `approved` and `approval` have in common."""
    return re.sub(r"(?<=[a-z]{3})(?:i?al|ied|ed|e|y)$", "", re.sub(r"[ _-]+", " ", label))


def labelled(label: str, rule: str, field: str = "") -> Answer:
    return Answer(None, "answered", rule, label, field=field)


def label_in_fields(fields: list[Field], labels: tuple[str, ...]) -> Answer | None:
    """The label under a key such as `decision`, or else the one on which all fields agree."""
    fields = _candidates(fields)
    read = [(f, label) for f in _deciding(fields) or fields if (label := label_of(f, labels))]
    if not read:
        return None
    # A later object corrects an earlier one.
    read = [pair for pair in read if pair[0].document == read[-1][0].document]
    best = max(_standing(field) for field, _ in read)
    *others, (last, label) = (pair for pair in read if _standing(pair[0]) == best)
    is_agreed = all(other == label for _, other in others)
    return labelled(label, "field", last.name) if is_agreed else SEVERAL_LABELS


def _standing(field: Field) -> tuple[bool, bool, bool]:
    """`final_decision` outranks `decision`, which outranks `agent_decision`."""
    key = "".join(field.keys)
    is_plain = DECIDES.fullmatch(key) or _MAY_DECIDE.fullmatch(key)
    return key.startswith(("final", "overall")), bool(is_plain), bool(_MAY_DECIDE.search(key))


def _candidates(fields: list[Field]) -> list[Field]:
    return [field for field in fields if not _IS_NOT_THE_DECISION.search("".join(field.keys))]


def _deciding(fields: list[Field]) -> list[Field]:
    return [field for field in fields if DECIDES.search("".join(field.keys[-1:]))]


def label_in_prose(text: str, labels: tuple[str, ...], cut_off: bool) -> Answer:
    """A line such as `Decision: deny` settles it. Any other line must meet no contradiction."""
    text = _HEADING.sub(r"\1:", _SECOND_THOUGHT.split(text)[-1])
    lines = _candidates(line_fields(text, cut_off))
    by_line = label_in_fields(lines, labels)
    if deciding := _deciding(lines):
        opening = normal_label(text.lstrip().partition("\n")[0])
        values = [opening] if _pattern(labels).fullmatch(opening) else []
        values += [str(line.value) for line in deciding]
        return by_line or _label_in_text("\n".join(values), labels, cut_off)
    if by_line and not (_UNDECIDED.search(text) or _OVERRULES.search(text, lines[0].end)):
        used = {use.label for use in _uses(text, labels)[0] if not use.is_negated}
        if used <= {by_line.label} or _MAY_DECIDE.search(by_line.field):
            return by_line
    return _label_in_text(text, labels, cut_off)


def label_in_calls(names: Sequence[str], labels: tuple[str, ...]) -> Answer | None:
    """A tool is named for its label, as `deny` and `deny_claim` are."""
    called = {
        normal_label(label)
        for label in labels
        for name in names
        if re.match(rf"(?i:{re.escape(label)})(?![a-z])", name)
    }
    return SEVERAL_LABELS if len(called) > 1 else labelled(called.pop(), "tool") if called else None


def label_of(field: Field, labels: tuple[str, ...]) -> str | None:
    """The label that a field's value chooses, or that a key such as `approved` affirms."""
    if not field.is_complete or field.value is None:
        return None
    text = str(field.value).replace("_", " ")
    uses, _ = _uses(text, labels)
    if uses and uses[0].stands_alone and not uses[0].sentence:
        return uses[0].label
    is_true = {"true": True, "yes": True, "false": False, "no": False}.get(normal_label(text))
    names = sorted(map(normal_label, labels))
    if is_true is not None and names in (["no", "yes"], ["false", "true"]):
        return names[is_true]
    key = _pattern(labels).fullmatch("".join(field.keys[-1:]).removeprefix("is"))
    if key and is_true is not None:
        own = _label_matched(key, labels)
        return own if is_true else _opposite(own, labels)
    return _label_in_text(text, labels).label if _deciding([field]) else None


def _opposite(label: str, labels: tuple[str, ...]) -> str | None:
    others = [name for name in map(normal_label, labels) if name != label]
    return others[0] if len(others) == 1 else None


def _label_in_text(text: str, labels: tuple[str, ...], cut_off: bool = False) -> Answer:
    uses, sentences = _uses(text, labels)
    if cut_off:  # what is missing may overturn anything but a verdict given first
        opens = uses and uses[0].stands_alone and uses[0].sentence == 0 < sentences - 1
        return labelled(uses[0].label, "own line") if opens else CUT_OFF
    stated = [use for use in uses if use.stands_alone or use.is_stated]
    if len({use.label for use in stated}) != 1:
        return SEVERAL_LABELS if stated else NO_LABEL
    label = stated[0].label
    after = uses[uses.index(stated[-1]) :]
    if any(use.label == label and use.is_negated for use in after):
        return SEVERAL_LABELS
    if any(use.stands_alone and use.sentence in (0, sentences - 1) for use in stated):
        return labelled(label, "own line")
    # Amid other words, a label counts only if nothing after it points another way.
    if any(use.label != label and use.is_meant for use in after):
        return SEVERAL_LABELS
    return NO_LABEL if _UNDECIDED.search(text) else labelled(label, "statement")


def _uses(text: str, labels: tuple[str, ...]) -> tuple[list[_Use], int]:
    """Every use of a label, and the number of sentences."""
    sentences = [part for part in _SENTENCE_END.split(_MARKUP.sub("", text)) if part.strip()]
    uses = (
        _use(found, number, labels, is_last=number == len(sentences) - 1)
        for number, sentence in enumerate(sentences)
        for found in _pattern(labels).finditer(sentence)
    )
    return [use for use in uses if use], len(sentences)


def _use(
    found: re.Match[str], number: int, labels: tuple[str, ...], *, is_last: bool
) -> _Use | None:
    lead = found.string[max(0, found.start() - _LONGEST_LEAD) : found.start()]
    rest = found.string[found.end() : found.end() + _LONGEST_LEAD]
    is_key = rest.startswith(": ") and _pattern(labels).match(rest, 2)
    if is_key or (lead.endswith(": ") and _IS_NOT_THE_DECISION.search(lead)):
        return None  # "Approved: denied", "Confidence: high"
    label, word = _label_matched(found, labels), found[0].lower()
    if _ONLY_NOT.fullmatch(lead) and (other := _opposite(label, labels)):
        label, lead = other, ""  # of two labels, "Not approved." is the other
    is_negated = bool(_NEGATES.search(_CLAUSE_END.split(lead)[-1]) or _TAKEN_BACK.match(rest))
    is_meant = not (is_negated or _CONDITION.search(lead + " " + rest))
    is_meant &= word == label or not _IS_A_KEY.match(found.string, found.end())
    is_committed = not _NOT_COMMITTED.search(_CONTRAST.sub("", lead) + " " + rest)
    opens, ends = not any(map(str.isalnum, lead)), _ENDS_CLAUSE.match(rest)
    alone = is_meant and opens and ends and (is_committed or not ends[0][1:].isalpha())
    wording, is_named = _COMMITS.search(lead), DECIDES.search(lead) or _MAY_DECIDE.search(lead)
    if opens:
        commits = not word.endswith("ing")
    elif wording and wording["copula"] and not word.endswith("ed"):
        commits = is_last or bool(is_named)  # "The income is low" may be only a step on the way
    else:
        commits = bool(wording or (word.endswith("ed") and ends and _HEADLINE.fullmatch(lead)))
    is_stated = is_meant and is_committed and commits and (ends or _HAS_OBJECT.match(rest))
    stands_alone = bool(alone or (is_stated and is_named and ends))
    return _Use(label, number, is_negated, is_meant, stands_alone, bool(is_stated))


def _label_matched(found: re.Match[str], labels: tuple[str, ...]) -> str:
    return normal_label(labels[int(str(found.lastgroup).removeprefix("label"))])


@lru_cache(maxsize=64)
def _pattern(labels: tuple[str, ...]) -> re.Pattern[str]:
    """Exact spellings first and the longest of those first, so "not spam" is not "spam"."""
    order = sorted(range(len(labels)), key=lambda index: -len(labels[index]))
    groups = (f"(?P<label{index}>{_forms(labels[index], labels)})" for index in order)
    return re.compile(rf"(?<![\w'-])(?:{'|'.join(groups)})(?![\w']|-\w)", re.IGNORECASE)


def _forms(label: str, labels: tuple[str, ...]) -> str:
    """`deny` is also "denied" and "denial", unless that is another of the labels."""
    *first, last = re.split(r"[\s_-]+", label.strip())
    lead = "".join(rf"{re.escape(word)}[\s_-]?" for word in first)
    if len(last) < 4 or not last.isalpha():
        return (
            lead + re.escape(last) if first or len(last) > 1 else f"(?-i:{re.escape(last.upper())})"
        )
    stem = re.sub(r"(?:ied|ed|e|y)$", "", last.lower())
    stem = re.sub(r"([^aeiousl])\1$", r"\1", stem)
    others = "|".join(re.escape(other) for other in labels if other != label) or "(?!)"
    endings = "e|y|s|[ei]?e[sd]|y?ing|i?al|ion|ance"
    bare = "?" if last.lower().endswith("ed") or stem == last.lower() else ""
    return rf"(?!(?:{others})\b){lead}(?:{last}|{stem}{stem[-1]}?(?:{endings}){bare})"
