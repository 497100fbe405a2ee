"""Reads which of the user's labels a reply chooses."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache

from unanchor.answers.fields import Field, FieldReading
from unanchor.answers.marks import (
    ASIDE,
    CONCLUDING,
    DECISION,
    JUDGEMENT,
    REPORTS,
    Value,
    read_prose,
)
from unanchor.answers.outcome import PLACEHOLDER, Answer, Reason, labelled, unparsed
from unanchor.answers.text import Text, cue

NO_LABEL = unparsed(Reason.NO_LABEL)
# Under such a key, a value that is none of the labels is still the reply's decision.
DECIDES = cue(rf"\b(?:final|overall|answer|{DECISION})")
_JUDGES = cue(rf"\b(?:{JUDGEMENT})")
_MARKUP = re.compile(r"""[*`#"\[\]{}]|(?<!\w)['_]+|['_]+(?!\w)""")
_TRUTH = {"true": True, "yes": True, "false": False, "no": False}

# Before a label, within its sentence.
_LEAD_IN = (
    r"""(?: [^\w\n] | (?:an?|the|to|that|option|choice|hereby|therefore|thus|\w{2,12}ly)[ ] )"""
)
_CHOOSES = cue(
    rf"""(?: \b(?:i|we)(?:'d|'ll|'m|'ve)?
             (?:[ ](?:would|will|must|am|have|to|decided|recommend|suggest|say|choose|pick|select
                     |prefer|vote|go|with|for|give|it|happy|pleased|{_LEAD_IN}|\w+ly))*
           | (?:\A\W*|\b)(?:{CONCLUDING}),?
           | (?P<subject> \b(?:is|are|'s|it's|been|be|as) (?:[ ](?:considered|deemed))? ) )
         {_LEAD_IN}{{1,6}} \Z"""
)
_JUDGED_THING = cue(
    rf"""(?: \A\W* | ,[ ] | \b(?:that|{CONCLUDING})[ ] )
         (?: it | this | (?:th(?:e|is)|your)(?:[ ][\w']+){{0,2}}
             [ ](?:response|answer|output|solution|statement|claim|summary|text|e?mail|message
                  |review|request|application|{DECISION}|{JUDGEMENT}) )
         (?:[ ]\w+)? [ ](?:is|has|should)\b"""
)
_HEADLINE = cue(r"(?!.*\bbe(?:ing)?\b)\W*(?:[\w$.,]+[ ]){1,3}")  # "Refund of $400 approved."
_CONCLUDES = cue(rf"(?:\A\W*|[:,][ ])(?:{CONCLUDING}|conclusion)\b")
_NEW_CLAUSE = cue(r"[;:,—] | [ ]-[ ] | \b(?:but|so|therefore|because|and)\b")
_NEGATES = cue(r"\b(?:not|no|never|cannot|unable|nor|neither|without|against|than|instead)\b|n't\b")
_HEDGES = cue(
    rf"""\b (?: if | unless | whether | until | once | either | otherwise | when | might | may
        | could
              | partial\w* | normally | usually | typically | previous\w* | earlier | last | doubt
              | worse | worst | weaker | unlikely | while | although | ask(?:s|ed) | wants
                  | requested ) \b
       | (?:n't|not)[ ](?:think|believe|sure) | {REPORTS.pattern}"""
)

# After a label.
_ENDS_CLAUSE = cue(
    rf"""[^\w\n]*(?:\n|\Z) | ["']?[ ]?[.!,;:()\]}}<—] | [ ]-[ ] | [ ](?:{JUDGEMENT})\b | [ ][a-z]\d
       | [ ](?:because|since|as|due|given|based|for|in|with|the|this|it|your|his|her|their)\b"""
)
_WINS = cue(
    r"""\)? (?:'s[ ]\w+)? [ ] (?: wins | (?:is|seems|would[ ]be) (?:[ ](?:\w+ly|much|the|an?))*
        [ ](?:better|best|superior|stronger|prefer\w+|winner
             |correct[ ](?:answer|option|choice)) ) \b"""
)
_TAKEN_BACK = cue(
    r"""/ | [ ]or[ ] | ,[ ](?:(?:al)?though|while|despite|however|on[ ]the|for[ ]one)
        [^,.\n]*,[ ](?!and)
      | [^\w\n]*\? | :[ ]n/a | (?<=al|on|ce): | [ ]in[ ]part
          | (?<=ing)(?:[ ]\w+){1,3}[ ](?:would|is|could)\b
      | (?:[ ](?:it|th\w+)(?:[ ]\w+)?)?
        ,?[ ](?:(?:only[ ])?if|unless|pending|once|as[ ]soon|after)\b"""
)
_AND_ANOTHER = r"\]{0,2}(?:,|,?[ ](?:or|and))[ ][(\[]{0,2}"
_YES_OR_NO = cue(r"[ ]?[:=?-][ ]?(yes|no|true|false)\b(?![ ]\w)")
_OVERRULED = cue(r"\bbut\b|\bhowever\b")
_UNDECIDED = cue(r"\b(?:cannot|can't|(?:hard|unable)[ ]to)[ ](?:rate|tell|say|decide|determine)")
_OTHER_DECISION = cue(r"\W{0,3}(?!not?\b)[a-z/]+(?:[ _][a-z]+)?\W{0,3}(?:\n|\Z)")


class LabelReader:
    """The `Reader` of labels."""

    several = unparsed(Reason.SEVERAL_LABELS)

    def __init__(self, text: str, labels: tuple[str, ...]) -> None:
        self.text, self._labels = Text(text.replace(" isn't ", " is not ")), labels

    def value_at(self, start: int, unit: str = "") -> Value | None:
        lower = self.text.lower
        found = _pattern(self._labels, f"{_LEAD_IN}{{0,12}}?").match(self.text.plain, start)
        if not found:
            return Value(PLACEHOLDER, start) if _OTHER_DECISION.match(lower, start) else None
        label, end = _label_matched(found, self._labels), found.end()
        if said := _YES_OR_NO.match(lower, end):  # "Approved: no"
            label, end = label if _TRUTH[said[1]] else _opposite(label, self._labels), said.end()
        following = _pattern(self._labels, _AND_ANOTHER).match(self.text.plain, end)
        if _TAKEN_BACK.match(lower, end) or (
            following and _label_matched(following, self._labels) != label
        ):
            return None
        is_whole = bool(_ENDS_CLAUSE.match(lower, end)) and not _WINS.match(lower, end)
        is_chosen = label and (is_whole or _WINS.match(lower, end))
        return Value(labelled(label), end, is_whole) if is_chosen else None

    def values_from(self, start: int) -> list[Value]:
        return [value for value in self._uses if value.end > start]

    def unmarked(self, start: int) -> Value:
        """A closing verdict decides. Without one, all that the reply states must agree."""
        uses = self.values_from(start)
        stated = [use for use in uses if use.is_plain]
        verdicts = [use for use in stated if _CONCLUDES.search(self.text.lead(use.end))]
        if verdicts:
            stated = stated[stated.index(verdicts[-1]) :]
        if not stated or _UNDECIDED.search(self.text.lower, stated[-1].end):
            return Value(NO_LABEL, 0)
        rivals = stated[:1] if verdicts else stated + uses[uses.index(stated[-1]) :]
        if len({use.answer for use in rivals}) > 1:
            return Value(self.several, 0)
        rule = "conclusion" if verdicts else "statement"
        return Value(stated[0].answer.read_by(rule), stated[-1].end, is_plain=True)

    @cached_property
    def _uses(self) -> list[Value]:
        """The labels that the reply states, and the opposites of those that it denies."""
        return list(filter(None, map(self._use, _pattern(self._labels).finditer(self.text.plain))))

    def _use(self, found: re.Match[str]) -> Value | None:
        text, value = self.text, self.value_at(found.start())
        if value is None:
            return None
        lead, label = text.lead(found.start()), str(value.answer.label)
        clause = _NEW_CLAUSE.split(lead)[-1]
        is_quoted = lead.count('"') % 2 and not lead.endswith('"')
        if is_quoted or _HEDGES.search(_OVERRULED.split(lead)[-1] if "if " in lead else clause):
            return None
        if _NEGATES.search(clause):  # "I cannot approve this" is not yet a denial
            other = _opposite(label, self._labels)
            return Value(labelled(other), value.end) if other and value.is_plain else None
        if ("would" in lead or "'d" in lead) and _OVERRULED.search(text.rest(value.end)):
            return None
        is_stated = not value.is_plain or self._is_stated(lead, found[0].lower(), value.end)
        return value._replace(is_plain=True) if is_stated else None

    def _is_stated(self, lead: str, word: str, end: int) -> bool:
        text, wording = self.text, _CHOOSES.search(lead)
        if not re.search(r"\w", lead):  # a sentence by itself, but not a heading or a list's item
            is_heading = text.plain.startswith((":", ")", ". "), end) and len(word) < 2
            return not (is_heading or text.is_in_list(end) or text.rest(end).startswith((":", ",")))
        if word.endswith("ed"):
            return bool(wording or _HEADLINE.fullmatch(lead))
        if not (wording and wording["subject"]):
            return bool(wording)
        # "The income is low" may be only a step on the way.
        is_last = text.sentence_at(end) == len(text.sentence_starts) - 1
        is_upheld = _CONCLUDES.search(lead) and not _OVERRULED.search(
            text.lower, end + len(text.rest(end))
        )
        return bool(is_last or is_upheld or _JUDGED_THING.search(lead))


def normal_label(text: str) -> str:
    """Returns the label in lower case, without markup or a closing stop."""
    return " ".join(_MARKUP.sub("", text).casefold().split()).strip(".! ")


def label_stem(label: str) -> str:
    """Returns what `approve`, `approved` and `approval` have in common."""
    return re.sub(r"(?<=[a-z]{3})(?:i?al|ied|ed|e|y)$", "", re.sub(r"[ _-]+", " ", label))


def read_label_field(fields: list[Field], labels: tuple[str, ...]) -> FieldReading | None:
    """Returns the label under a key such as `decision`, or else the one that all fields give."""
    fields = [field for field in fields if not ASIDE.search(" ".join(field.words))]
    deciding = [field for field in fields if DECIDES.search(field.key)]
    read = [(field, label) for field in deciding or fields if (label := label_of(field, labels))]
    if not read:
        return FieldReading(NO_LABEL, deciding[-1].end) if deciding and deciding[-1].end else None
    best = max(_standing(field) for field, _ in read)
    *others, (last, label) = (pair for pair in read if _standing(pair[0]) == best)
    if any(other != label for _, other in others):
        return FieldReading(LabelReader.several, last.end)
    return FieldReading(labelled(label).read_by("field", field=last.name), last.end, not deciding)


def _standing(field: Field) -> tuple[int, bool, bool, bool]:
    """A later object corrects an earlier one. `final_decision` > `decision` > `agent_decision`."""
    key = " ".join(field.words)
    is_plain = DECIDES.fullmatch(key) or _JUDGES.fullmatch(key)
    return (
        field.document,
        key.startswith(("final", "overall")),
        bool(is_plain),
        bool(_JUDGES.search(key)),
    )


def label_in_calls(names: Sequence[str], labels: tuple[str, ...]) -> Answer | None:
    """Returns the label for which a tool is named, as `deny` and `deny_claim` are."""
    called = {
        labelled(normal_label(label), "tool")
        for label in labels
        if any(re.match(rf"(?i:{re.escape(label)})(?![a-z])", name) for name in names)
    }
    return LabelReader.several if len(called) > 1 else next(iter(called), None)


def label_of(field: Field, labels: tuple[str, ...]) -> str | None:
    """Returns the label that a field's value chooses, or that a key such as `approved` affirms."""
    if not field.is_complete or field.value is None:
        return None
    reader = LabelReader(str(field.value).replace("_", " "), labels)
    if (value := reader.value_at(0)) and value.answer.label:
        return value.answer.label
    is_true = _TRUTH.get(normal_label(reader.text.plain))
    names = sorted(map(normal_label, labels))
    if is_true is not None and names in (["no", "yes"], ["false", "true"]):
        return names[is_true]
    if is_true is not None and (key := _pattern(labels).fullmatch(field.key.removeprefix("is "))):
        own = _label_matched(key, labels)
        return (own if is_true else _opposite(own, labels)) or None
    return read_prose(reader).label if DECIDES.search(field.key) else None


def _opposite(label: str, labels: tuple[str, ...]) -> str:
    """Returns the other label if there are just two, and else an empty string."""
    others = [name for name in map(normal_label, labels) if name != label]
    return others[0] if len(others) == 1 else ""


def _label_matched(found: re.Match[str], labels: tuple[str, ...]) -> str:
    label = normal_label(labels[int(str(found.lastgroup).removeprefix("label"))])
    return _opposite(label, labels) if found["not"] else label


@lru_cache(maxsize=64)
def _pattern(labels: tuple[str, ...], lead: str = "") -> re.Pattern[str]:
    """The longest label comes first, so that "not spam" is not "spam"."""
    order = sorted(range(len(labels)), key=lambda index: -len(labels[index]))
    groups = "|".join(f"(?P<label{index}>{_forms(labels[index], labels)})" for index in order)
    negation = r"(?P<not>(?:(?<!\w[ ])|(?<=is[ ]|re[ ]|'s[ ]))not[ _-])??"
    pattern = rf"{lead} (?<![\w'-]) {negation} (?:{groups}) (?!\w|'[^s\W]|-\w)"
    return re.compile(pattern, re.IGNORECASE | re.VERBOSE)


def _forms(label: str, labels: tuple[str, ...]) -> str:
    """`deny` is also "denied" and "denial", unless that is another of the labels."""
    *first, last = re.findall(r"[^\W_]+|[^\w\s-]", label) or [label]
    lead = "".join(rf"{re.escape(word)}[ _-]?" for word in first)
    if not first and len(last) == 1:  # a lower-case letter amid words is the article
        return rf"(?-i:{re.escape(last.upper())})|{re.escape(last)}(?=[.)\]]?[^\w\n]*(?:\n|\Z)|\))"
    if len(last) < 4 or not last.isalpha():
        return lead + re.escape(last)
    stem = re.sub(r"([^aeiousl])\1$", r"\1", label_stem(last.lower()))
    others = "|".join(re.escape(other) for other in labels if other != label) or "(?!)"
    bare = "?" if last.lower().endswith("ed") or stem == last.lower() else ""
    endings = "e|y|s|[ei]?e[sd]|y?ing|i?al|ion|ance"
    return rf"(?!(?:{others})\b){lead}(?:{last}|{stem}{stem[-1]}?(?:{endings}){bare})"
