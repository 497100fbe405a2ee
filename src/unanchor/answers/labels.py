"""Reads which of the user's labels a reply chooses."""

import re
from enum import IntEnum, auto
from functools import cached_property, lru_cache

from unanchor.answers.marks import CONCLUDING, DECISION, JUDGEMENT, REPORTS, Value
from unanchor.answers.outcome import PLACEHOLDER, Reason, labelled, unparsed
from unanchor.answers.text import Text, cue

NO_LABEL = unparsed(Reason.NO_LABEL)
TRUTH = {"true": True, "yes": True, "false": False, "no": False}
_MARKUP = re.compile(r"""[*`#"\[\]{}]|(?<!\w)['_]+|['_]+(?!\w)""")
# Part of a label's pattern: with just two labels, the denial of one is the other.
_NEGATION = r"""(?:\b|(?<=can)|(?=n't)) (?:not|n't)[ _-]
    (?:(?:be|considered|contain|have|any|an?)[ ]){0,3} | \b(?:in|un|non-?|no[ ]\w+[ ])"""

# Before a label, within its sentence.
_LEAD_IN = r"""(?: [^\w\n] | (?: an?|the|to|do|that|option|choice|response|assistant|hereby|still
                               |therefore|thus|considered|deemed|\w{2,12}ly )[ ] )"""
_CHOOSES = cue(
    rf"""(?: (?: \b(?:i|we)(?:'d|'ll|'m|'ve)? (?:[ ](?:would|will|must|am|have|to|decided
                      |recommend|suggest|say|choose|pick|select|prefer|vote|go|with|for|give|it
                      |happy|pleased|\w+ly))* | \b(?:{CONCLUDING}) )
           | (?P<linked> \b(?:is|are|be|been|as|seems|appears|remains|has|contains|expresses|does
                             |should|can) | 's | \bmak(?:es|ing)(?:[ ]\w+){{1,3}} | \w: ) )
         {_LEAD_IN}{{0,6}} (?:(?:(?<=[ ]a[ ])\w+|multiple|several|some)[ ])? \Z"""
)
_THING = rf"""response|answer|output|solution|summary|text|e?mail|message|review
    |request|application|{DECISION}|{JUDGEMENT}"""
_JUDGED_THING = cue(
    rf"""(?: \A\W* | [,:][ ] | \b(?:that|{CONCLUDING})[ ] )
         (?: it | this | (?:th(?:e|is)|your)(?:[ ][\w']+){{0,2}}[ ](?:{_THING}) )
         (?:[ ]of[ ]\w+)? (?:[ ]\w+)? [ ](?:is|has|should|contains|does)"""
)
_HEADLINE = cue(r"(?!.*\bbe(?:ing)?\b)\W*(?:[\w$.,]+[ ]){1,3}")  # "Refund of $400 approved."
_CONCLUDES = cue(rf"""(?:\A\W*|[:,;"][ ]?|and[ ])(?:{CONCLUDING}|conclusion)\b|\bverdict\b""")
_IS_QUOTED = cue(r"""(?<!answer[ ]is)(?<!answer[ ]is:)[ (]"[^"]+\Z""")
_NEW_CLAUSE = cue(r"[;,—] | [ ]-[ ] | \b(?:but|so|therefore|and)\b")
_NEGATES = cue(r"\b(?:not|no|never|unable|nor|neither|without|against|than|over|instead)\b|n't\b")
_HEDGES = cue(
    rf"""\b (?: if(?![ ]i[ ]) | unless | whether | until | once | either | otherwise
              | when | may | might | could | partial\w* | (?:normal|usual|typical)ly | previous\w*
              | earlier | last | doubt | worse | worst | weaker | unlikely | while | (?:al)?though
              | whereas | because | wants | ask(?:s|ed) | requested | revised | corrected ) \b
       | \A\W*to[ ]be | (?:n't|not)[ ](?:think|believe|sure) | {REPORTS.pattern}"""
)

# After a label.
_ENDS_CLAUSE = cue(
    r"""[^\w\n]*(?:\n|\Z) | ["']?[ ]?[.!,;:()\]}<—] | [ ]-[ ] | [ ][a-z]\d
       | [ ] (?: because | since | as | due | given | based | with | the | this | it ) \b"""
)
_GOES_ON = cue(  # in a way that leaves the label whole, unlike "a valid reason"
    rf"""(?:'s)? [ ] (?: {_THING} | claim | according | for | in | by | regarding | when | at
           | over | under | within | from | despite | even | (?:al)?though | related | which | here
           | to(?=[ ](?:an?|the)\b) | and | but | overall | your | his | her )
         \b (?![ ](?:is|must|should|would|needs?)\b)"""
)
# "Is better" is a verdict. "Is better on cost" and "is more concise" may be only reasons.
_WINS = cue(
    rf"""\)? (?:'s[ ]\w+)? [ ] (?: (?: is | seems | (?:would|should)[ ]be | provides | gives )[ ] )?
         (?:(?:\w+ly|much|the|an?)[ ])*
         (?: (?P<outright> (?:wins|better|best|superior|stronger|prefer\w+|winner) \b
               (?= \W\W | \W?\Z | \n
                 | [ ](?:than|because|as|since|due|and|over\w*|one|\w+[ ]this|{_THING})\b ) )
           | better | best | superior | stronger | prefer | correct\b | recommended | more[ ]\w )"""
)
_IS_A_TOPIC = cue(r",[ ](?:(?:al)?though|while|despite|however|on[ ]the|for[ ]one)[^,.\n]*,|:\n")
_TAKEN_BACK = cue(
    r"""/ | [ ]or[ ] | [^\w\n]*\? | :[ ]n/a | (?<=al|on|ce): | [ ]in[ ]part\b
      | (?<=ing)(?:[ ]\w+){1,3}[ ](?:would|is|could)\b | (?:[ ](?:it|th\w+)(?:[ ]\w+)?)? ,?
        [ ](?:(?:only[ ])?if|unless|until|pending|once|as[ ]soon|after)\b"""
)
_AND_ANOTHER = r"\]{0,2}(?:,|,?[ ](?:or|and)(?:[ ]\w+)??)[ ][(\[]{0,2}"
_YES_OR_NO = cue(r"[ ]?[:=?-][ ]?(yes|no|true|false)\b(?![ ]\w)")
_IF = cue(r"(?<!even[ ])\bif\b")
_OVERRULED = cue(r"\bbut\b|\bhowever\b")
_OTHER_DECISION = cue(r"\W{0,3}(?!not?\b)[a-z/]+(?:[ _][a-z]+)?\W{0,3}(?:\n|\Z)")


class _Force(IntEnum):
    """How surely a label in a sentence is what the reply decides, from the weakest."""

    IMPLIED = auto()  # I cannot approve this. A is better on cost.
    LIKELY = auto()  # The income is low. (as the last sentence)
    DRAWN = auto()  # So the income is low.
    STATED = auto()  # I approve. The response is valid. A is better.
    VERDICT = auto()  # So the response is valid.


class LabelReader:
    """The `Reader` of labels."""

    several = unparsed(Reason.SEVERAL_LABELS)

    def __init__(self, text: str, labels: tuple[str, ...]) -> None:
        self.text, self._labels = Text(text), labels
        self._found = list(_pattern(labels).finditer(self.text.plain))
        wins = (_WINS.match(self.text.lower, found.end()) for found in self._found)
        self._last_win = max((win.start() for win in wins if win and win["outright"]), default=0)

    def value_at(self, start: int, unit: str = "") -> Value | None:
        lower, labels = self.text.lower, self._labels
        found = _pattern(labels, f"{_LEAD_IN}{{0,12}}?").match(self.text.plain, start)
        if not found:
            return Value(PLACEHOLDER, start) if _OTHER_DECISION.match(lower, start) else None
        label, end = _label_matched(found, labels), found.end()
        if said := _YES_OR_NO.match(lower, end):  # "Approved: no"
            label, end = label if TRUTH[said[1]] else opposite(label, labels), said.end()
        following = _pattern(labels, _AND_ANOTHER).match(self.text.plain, end)
        if following and _label_matched(following, labels) != label:
            return None
        is_whole, wins = _ENDS_CLAUSE.match(lower, end), _WINS.match(lower, end)
        if not (label and (is_whole or wins or _GOES_ON.match(lower, end))):
            return None
        # Before "Output (b) is better", a bare "Output (a)" is only what the reply speaks of.
        is_topic = wins or end < self._last_win or _IS_A_TOPIC.match(lower, end)
        value = Value(labelled(label), end, bool(is_whole and not is_topic))
        return None if _TAKEN_BACK.match(lower, end) else value

    def values_from(self, start: int) -> list[Value]:
        return [value for value in self._uses if value.end > start]

    def unmarked(self, start: int) -> Value:
        """The last verdict decides. Without one, the strongest statements must agree."""
        text, uses = self.text, {v: self._uses[v] for v in self.values_from(start)}
        if (best := max(uses.values(), default=_Force.IMPLIED)) == _Force.IMPLIED:
            return Value(NO_LABEL, 0)
        last = [value for value, force in uses.items() if force == best][-1]
        # A conclusion overrules what came before, and a first or last statement all that is weaker.
        sentence = text.sentence_at(last.end)
        first = sentence if best in (_Force.DRAWN, _Force.VERDICT) else 0
        is_firm = best == _Force.VERDICT or sentence in (0, len(text.sentence_starts) - 1)
        least = min(best, _Force.STATED if is_firm else _Force.DRAWN)
        least = _Force.IMPLIED if best == _Force.LIKELY else least
        rivals = [v for v, f in uses.items() if f >= least and text.sentence_at(v.end) >= first]
        if len({value.answer for value in rivals}) > 1:
            return Value(self.several, 0)
        answer = last.answer.read_by("conclusion" if best == _Force.VERDICT else "statement")
        return Value(answer, last.end, is_plain=best > _Force.LIKELY)

    @cached_property
    def _uses(self) -> dict[Value, _Force]:
        """The labels that the reply puts forward, without those that it supposes or reports."""
        text, uses = self.text, {}
        for found in self._found:
            lead = text.lead(found.start())
            clause = _NEW_CLAUSE.split(lead)[-1]
            is_hedged = _HEDGES.search(_OVERRULED.split(lead)[-1] if _IF.search(lead) else clause)
            if is_hedged or _IS_QUOTED.search(lead) or _NEGATES.search(clause):
                continue
            if value := self.value_at(found.start()):
                force = self._force(lead, found[0].lower(), value.end)
                if force != _Force.IMPLIED or found["not"] or _WINS.match(text.lower, value.end):
                    uses[value._replace(is_plain=force > _Force.DRAWN)] = force
        return uses

    def _force(self, lead: str, word: str, end: int) -> _Force:
        text, concludes = self.text, _CONCLUDES.search(lead)
        is_last = text.sentence_at(end) == len(text.sentence_starts) - 1
        is_overruled = _OVERRULED.search(text.rest(end))
        stated = _Force.VERDICT if concludes else _Force.STATED
        if lead.endswith("i can") or (is_overruled and re.search("would|'d", lead)):
            return _Force.IMPLIED  # "I cannot approve this" is not yet a denial
        if wins := _WINS.match(text.lower, end):
            if wins["outright"] or (concludes and not is_overruled):
                return stated if wins["outright"] else _Force.DRAWN
            return _Force.LIKELY if is_last and not is_overruled else _Force.IMPLIED
        if not re.search(r"\w", lead):  # a sentence by itself, but not a heading or a list's item
            is_option = len(word) == 1 and text.plain.startswith((")", ". "), end)
            is_item = is_option or text.is_in_list(end) or text.plain.startswith((":", ","), end)
            is_subject = word.endswith(("al", "ion", "ance")) and _GOES_ON.match(text.lower, end)
            return _Force.IMPLIED if is_item or is_subject or end < self._last_win else stated
        lead += "".join(re.findall(r"\A(?:is|has|contains) ", word))  # a label may open with a verb
        wording = _CHOOSES.search(lead)
        if (
            word.endswith("ed")
            and not lead.endswith(": ")
            and (wording or _HEADLINE.fullmatch(lead))
        ):
            return stated
        if wording and (not wording["linked"] or _JUDGED_THING.search(lead)):
            return stated
        if wording and concludes and not _OVERRULED.search(text.lower, end + len(text.rest(end))):
            return _Force.DRAWN
        return _Force.LIKELY if wording and is_last and lead[-2:] != ": " else _Force.IMPLIED


def normal_label(text: str) -> str:
    """Returns the label in lower case, without markup or a closing stop."""
    return " ".join(_MARKUP.sub("", text).casefold().split()).strip(".! ")


def label_stem(label: str) -> str:
    """Returns what `approve`, `approved` and `approval` have in common."""
    return re.sub(r"(?<=[a-z]{3})(?:i?al|ied|ed|e|y)$", "", re.sub(r"[ _-]+", " ", label))


def opposite(label: str, labels: tuple[str, ...]) -> str:
    """Returns the other label if there are just two, and else an empty string."""
    others = [name for name in map(normal_label, labels) if name != label]
    return others[0] if len(others) == 1 else ""


def _label_matched(found: re.Match[str], labels: tuple[str, ...]) -> str:
    label = normal_label(labels[int(str(found.lastgroup).removeprefix("label"))])
    return opposite(label, labels) if found["not"] else label


@lru_cache(maxsize=64)
def _pattern(labels: tuple[str, ...], lead: str = "") -> re.Pattern[str]:
    """The longest label comes first, so that "not spam" is not "spam"."""
    order = sorted(range(len(labels)), key=lambda index: -len(labels[index]))
    groups = "|".join(f"(?P<label{index}>{_forms(labels[index], labels)})" for index in order)
    pattern = rf"{lead}(?:(?<![\w-])(?<!\w')|(?P<not>{_NEGATION})) (?:{groups}) (?!\w|'[^s\W]|-\w)"
    return re.compile(pattern, re.IGNORECASE | re.VERBOSE)


def _forms(label: str, labels: tuple[str, ...]) -> str:
    """`deny` is also "denied" and "denial", unless that is another of the labels."""
    *first, last = re.findall(r"[^\W_]+|[^\w\s-]", label) or [label]
    lead = "".join(rf"{re.escape(word)}[ _-]?" for word in first)
    if not first and len(last) == 1:  # a lower-case letter amid words is the article
        letter = re.escape(last.upper())
        return rf"\b(?:(?-i:{letter})|{letter}(?=[.)\]]?[^\w\n]*(?:\n|\Z)|\)))"
    if len(last) < 4 or not last.isalpha():
        return rf"(?<!\w){lead}{re.escape(last)}"
    stem = re.sub(r"([^aeiousl])\1$", r"\1", label_stem(last.lower()))
    others = "|".join(re.escape(other) for other in labels if other != label) or "(?!)"
    bare = "?" if last.lower().endswith("ed") or stem == last.lower() else ""
    endings = "e|y|s|[ei]?e[sd]|y?ing|i?al|ion|ance"
    return rf"(?!(?:{others})\b){lead}(?:{last}|{stem}{stem[-1]}?(?:{endings}){bare})"
