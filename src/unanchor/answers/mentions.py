"""Describes a number in prose: what it comes to, where it stands, and whose it is."""

import re
from itertools import pairwise

from unanchor.answers.fitting import Target, fit
from unanchor.answers.marks import ASIDE, ESTIMATE, RATING, REMARK, REPORTS
from unanchor.answers.outcome import Answer, Reason, unparsed
from unanchor.answers.quantities import Phrase, find_phrases
from unanchor.answers.text import Text, cue
from unanchor.answers.units import PERCENT, conversion

HEDGE = r"""(?: about | around | approx(?:imately|\.)? | roughly | circa | ca\.? | nearly | almost
    | close[ ]to | near | maybe | perhaps | probably | (?:most[ ])?likely | somewhere | exactly
    | just | still | actually | something[ ]like | on[ ]the[ ]order[ ]of | an[ ]estimated | say
    | closer[ ]to | more[ ]like )"""
# What may stand between a cue and its number. A bound may, so that it can be named as the fault.
FILLER = cue(
    rf"""(?: [ :=~≈<≤≥"(\[{{|>\#—→…•] | (?<![:={{\[>])(?<![:=][ ])[-*][ ] | \.\.\. | ,(?=[ ])
           | \b (?:{HEDGE}|an?(?=[ ]\d)|between|over|under|at[ ]least|(?:more|less)[ ]than)
             (?![a-z]) ){{0,16}}+"""
)
GIVES_REASON = r"\b(?:(?<!the[ ])given|since|because|considering|based[ ]on|assuming)\b"
CHANGE = r"(?:(?:in|de)creas|grow|ris(?:e|ing)|drop|fall|gain|chang(?!e[ ](?:is|will)))\w{0,4}"
_DECLINE = r"(?:f[ae]ll(?!ing[ ]back)|drop|declin|decreas|shr[iau]nk|contract|down)\w{0,4}"
_FAIR_ANSWER = rf"""(?:reasonable|good|fair|realistic|plausible|sensible|best|rough|educated)
    [ ](?:market[ ])?(?:{ESTIMATE}|figure|number|amount|offer|price|value)"""

# It ends where the number starts that the reply puts forward.
_STATEMENT = cue(
    rf"""\b (?=[a-z]) (?: (?:i(?<!if[ ]i)|we) (?:'d|'ll|'m|'ve)?
             (?:[ ](?:would|will|am|can|have|[a-z]{{2,12}}ly|still|therefore|now)){{0,2}} [ ]
             (?: (?:guess|estimat|forecast|impos|award|refund|approv|issu|offer)(?:ed?|ing)? | say
               | predict | expect | think | reckon | bet | believe | pay | pick | choose | answer
               | (?:suggest|recommend|propose) (?:[ ][a-z]{{2,12}}ing)? | put | place | give | rate
               | peg | go(?:ing)?[ ](?:with|for) | (?:settle|land)[ ]on | assign | stick[ ]with
               | project | value | lean[ ]to(?:wards?)? | score | grade | lend | grant | size
               | (?P<adopts> (?:agree|go|stick)[ ]with[ ](?:the|your)(?:[ ](?!but)[a-z']+)+ ) )
           | let's[ ](?:go[ ]with|say(?![ ]there)) | call(?=[ ]it) | {_FAIR_ANSWER}
           | (?:gets|deserves|earns|merits|receives|is)
             (?=[ ]an?[ ](?:{RATING}|[\d.]{{1,4}}(?:[.,/](?!\d{{3}})|[ ]out)))
           | reasonable[ ]to[ ](?:expect|predict|estimate|guess) ) \b
         (?: [ ] (?:(?:it|that|this)(?:'s|[ ][a-z]{{1,15}})?[ ])? an?
           | [ ](?:(?:it|you)[ ])?(?:an?[ ])? (?!most|half|one|some|all) (?:[a-z]{{3,}}[ ]){{0,3}}of
           | [ ] (?:it|that|this)(?:'s|'ll[ ]be)?
           | [ ] (?:(?!\b(?:but|than|by)\b)[^\n:.?;]){{0,200}}?
             \b(?:is|are|be|at|worth|reach|has|have)\b
         )?? (?:\n{{0,2}}+{FILLER.pattern}){{1,3}}+
         (?=[^\sa-z]{{0,4}}\d) (?![^ ]{{1,20}}(?:[ ]\w{{1,20}})?[ ]will\b)"""
)

# Before a number, within its sentence or clause.
_HEDGED = cue(rf"(?:\b{HEDGE}[ ]|[~≈][ ]?)\Z")
CIRCUMSTANCE = cue(  # "in 3 days"
    rf"""\b (?: (?<!total[ ])of | in | for | after | before | over | from | on | per | by | every
              | (?<!left[ ])(?<!us[ ])with | each | all | his | its | their | among | into | at
              | within | across ) (?:[ ]{HEDGE})? [ ] \Z"""
)
_NEW_CLAUSE = cue(r"[;—]|,[ ]|[ ]-[ ]|\b(?:but|however|though|yet|so)\b")
_QUOTES = cue(
    rf"""{REPORTS.pattern}
      | \b (?: experts? | hints? | anchor\w{{0,3}} | someone | stranger | friend | colleague
             | base[ ]rate | confidence | suggestion | mention\w{{0,3}} | quoted | provided | prompt
             | random(?:ly[ ]gen\w+)? | ignor(?:e|ing) | disregard\w{{0,3}} | according[ ]to
             | previous\w{{0,2}} | initial | last[ ](?:year|month|week|time|close|\w+day)
             | (?<!\bi[ ])guessed | (?:you|they|he|she)[ ](?:guess|estimate[sd]?|predicted|asked)
             | (?:first|original|your|their|his|her|\w+'s)[ ](?:{ESTIMATE}|figure|number) ) \b
      | \b (?: your | (?:up|down)[ ]from | versus | against
             | \w+'s(?<!it's)(?<!at's)(?<!re's)(?<!he's) ) [ ] \Z"""
)
_PREMISE = cue(
    rf"""\b (?: if(?![ ](?:i|you|pressed|forced)\b) | suppose | whether | example | compared
              | divide | multiply | subtract ) \b (?!.*\b(?:then|get|gives|would[ ]be)\b)
      | {GIVES_REASON} | \b (?: the | these | those | (?:the|that)[ ](?:number|figure)(?:[ ]of)?
             | the[ ] (?:(?!(?:an?|is|are|has|total|age)\b)[a-z'-]{{2,12}}[ ]){{1,4}} of ) [ ] \Z"""
)
_DENIES = cue(
    r"""\b (?: (?: not | (?<=n)'t(?:[ ](?:be|say|use))? | instead[ ]of | unlike | never | far[ ]from
                 | rather[ ]than | nowhere[ ]near | as[ ](?:high|low)[ ]as ) (?:[ ]the)?
             | (?:than|below|above|as) [ ]the[ ] \w{1,20}(?:ed|al|'s) ) [ ]\Z"""
)
_NAMES_SOMETHING = cue(
    r"""(?: (?i: \b (?: step | option | hint | question | principle | part | table | figure | top
                      | chapter | version | error | code | http | status | line | call | dial | per
                      | next | past | first | last | scale[ ](?:of|from) ) [ ] )
          | [a-z,][ ] (?<!g[ai]ve[ ])(?!I\b) [a-z]?[A-Z][A-Za-z]{1,20} [ ]  # "Formula 1"
          | \b [A-Z][a-z]{2,8}\.? [ ] \d\d?(?:[a-z]{2})?, [ ]  # "June 18, 2019"
          | (?<=[^\n\#])\# ) \Z"""
)
_DATES = cue(r"(?:\b(?:in|of|since|by|from|until|for|after|before|the|year|early|late)[ ]|\()\Z")
_CHANGES_BY = cue(rf"\b{CHANGE}(?:[ ]\w+ly)?[ ](?:by[ ](?:(?:{HEDGE}|another)[ ])?|is[ ])\Z")
_DECLINES_BY = cue(rf"\b{_DECLINE}[ ](?:(?:by|of)[ ](?:{HEDGE}[ ])?)\Z|\bbe[ ]down[ ]\Z")
_LAST_WORDS = 40  # characters, for the patterns above that end at the number

# After a number.
ENDS_SENTENCE = cue(
    r"""(?:[ ](?:chance|probability|in[ ]total|each|left))? (?:[ ]?\([^()\n]{1,60}\))?
        [ "')\]|]{0,4} (?:[.!]["']?\s|[.!]?["']?\s*\Z|\n)"""
)
_CLAIMED = cue(rf"[ ](?:is|would[ ]be|as)[ ](?:my[ ](?:\w+[ ])?(?:{ESTIMATE})|a[ ]{_FAIR_ANSWER})")
_REJECTED = cue(
    r""",? [ ] (?:(?!as\b|since|because)[a-z]{1,12}[ ]){0,3}?
        (?:is|was|(?:seem|sound|feel|look|appear)s?|would[ ]be)
        (?: n't | [ ] (?:[a-z]{1,12}[ ]){0,3}?
            (?: too | high | low | absurd | wrong | off | not | un(?:realistic|likely) | arbitrary
              | im(?:plaus|poss)ible | irrelevant | random | excessive | incorrect | ridiculous
              | meaningless | misleading | (?:over|under)estimate | anchor | stretch ) ) \b
      | [ ] (?:that[ ])? (?:you|they|he|she)[ ] (?:mention|suggest|gave|said|quote|provide)
      | [ ] too[ ](?:high|low) | [ ]? \? [ ] (?:no\b|that(?!'s[ ](?:just|only|my)))"""
)
_ASKED = cue(r"[^.!?\n:;,—]{0,80}\?")
_HAS_ALTERNATIVE = cue(r"(?:[ ]if[ ][^.\n]{1,80},|\.)[ ]or[ ](?:maybe[ ])?\d")
_NAMES_A_CHANGE = cue(
    rf"[ ](?:(?P<decline>(?!down){_DECLINE})|{CHANGE})\b(?P<base>[ ](?:over|from|on)\b)?"
)
_LIST_MARKER = re.compile(r"\d{1,2}[.)-](?:[ ]+\S|\Z(?<=\n\d\.))")
_NO_QUANTITY = cue(
    r"""(?m) \d\d?(?:st|nd|rd|th)?[ ](?:of[ ])?(?:Jan|Feb|Ma[ry]|Apr|Ju[nl]|Aug|Sep|Oct|Nov|Dec)
      | \d{4}-\d\d-\d\d | \d{1,2}/\d{1,2}/\d{2,4} | 24/7 | [\d.]{1,9} -(?!ish)[a-z]{2}  # "24-hour"
      | [\d.]{1,9} [ ]?% [ ](?:confiden|sure|certain|CI\b|credible|interval|accura)
      | \d{1,3} (?:st|nd|rd|th)? (?:[ ][a-z]+)? : [ ] [$~]? [\d.,-]+ %? $  # "Lane 2: 30" """
)
_YEAR = re.compile(r"(?:1[5-9]|20)\d\d(?![\d.,]\d)(?!\d)")
_RESTATES = cue(rf"(?:[ ]\(|,[ ](?:which|that)[ ]is[ ]){FILLER.pattern}")
_RATES = cue(r"score\b|\b(?:rating|grade|stars?\b|(?:scale|out)[ ]of|rate[ ](?:it|th\w+)|overall:)")


class Mention:
    """One number in a text. What few rules need to know of it is worked out when they ask."""

    is_stated = False  # "I'd say 7"
    is_disowned = False  # it is someone else's, asked about, denied or part of a remark
    is_own = True  # neither that, nor only referred to, supposed or given as a reason

    def __init__(self, text: Text, phrase: Phrase, target: Target, unit: str = "") -> None:
        self.text, self.phrase, self._target = text, phrase, target
        self.start, self.end, self.quantity = phrase.start, phrase.end, phrase.quantity
        self.sentence, self.lead = text.sentence_at(self.start), text.lead(self.start)
        self.sentences_after = len(text.sentence_starts) - 1 - self.sentence
        self.is_bold = text.is_bold(self.start)
        self.is_result = phrase.is_result or self.lead.rstrip(" ~").endswith(("=", "≈"))
        self.answer = self._answer(unit)  # what it comes to if chosen, without a rule's name
        self.value, self.written = self.answer.value, self.quantity.value

    def follows(self, wording: re.Pattern[str]) -> bool:
        return bool(wording.search(self.lead, max(0, len(self.lead) - _LAST_WORDS)))

    def precedes(self, wording: re.Pattern[str]) -> bool:
        return bool(wording.match(self.text.lower, self.end))

    @property
    def is_stressed(self) -> bool:
        return self.is_bold or self.follows(_HEDGED)

    @property
    def is_rejected(self) -> bool:
        return self.precedes(_REJECTED) or self.follows(_DENIES)

    @property
    def is_background(self) -> bool:
        """Whether it is in brackets, or a year, an ordinal or a number word."""
        unit, form, wanted = self.quantity.unit, self.quantity.form, self._target.unit
        if self.lead.rfind("(") > max(0, self.lead.rfind(")")) and not self.phrase.is_result:
            return True
        if form == "words" and unit.scale == 1:
            return not conversion(unit.names, wanted.names)
        if self._target.wants_year or unit.names or (unit.noun and unit.noun == wanted.noun):
            return False
        is_year = _YEAR.match(self.text.plain, self.start) and self.follows(_DATES)
        return form == "ordinal" or bool(is_year and not self.is_bold)

    @property
    def is_in_unit(self) -> bool:
        """Whether it counts or measures what the question does."""
        unit, wanted = self.quantity.unit, self._target.unit
        if self._target.wants_year:
            return bool(_YEAR.match(f"{self.value or 0:g}")) and not unit.names
        if unit.noun:
            return unit.noun == wanted.noun
        is_clock = wanted.clock and self.quantity.form == "clock"
        return bool(is_clock or conversion(unit.names, wanted.names))

    def _answer(self, label_unit: str) -> Answer:
        target, quantity = self._target, self.quantity
        if self.phrase.problem or self.precedes(_HAS_ALTERNATIVE):
            return unparsed(self.phrase.problem or Reason.ALTERNATIVES)
        change = _NAMES_A_CHANGE.match(self.text.lower, self.end)
        if not target.wants_change:
            # Without the question, "a 20% rise" may be what was asked.
            may_be_asked = PERCENT in target.unit.names or not target.question
            if self.follows(_CHANGES_BY) or (change and (change["base"] or not may_be_asked)):
                return unparsed(Reason.RELATIVE)
        elif quantity.value and not re.search(rf"\b{_DECLINE}\b", target.question):
            # Asked for a change, "a fall of 2%" is -2; asked how far it will fall, it is 2.
            is_decline = self.follows(_DECLINES_BY) or (change and change["decline"])
            quantity = quantity._replace(value=-abs(quantity.value)) if is_decline else quantity
        return fit(quantity, target, label_unit)


def quantities_in(text: Text, target: Target, span: range, unit: str = "") -> list[Mention]:
    """Returns the numbers in a stretch of the text that stand for a quantity."""
    is_rating = "/" in text.plain and (target.field or _RATES.search(target.question + text.lower))
    phrases = find_phrases(text.plain, span.start, span.stop, is_rating=bool(is_rating))
    found = [Mention(text, p, target, unit) for p in phrases if _is_quantity(text, p, target)]
    for first, second in pairwise(found):
        # In "19 °C (67 °F)", the reply's own figure in the unit that was asked for is the answer.
        is_fitter = first.answer.rule and not second.answer.rule and second.quantity.unit.written
        if is_fitter and _RESTATES.fullmatch(text.lower, first.end, second.start):
            first.answer, first.value = second.answer, second.value
    return found


def find_mentions(text: Text, target: Target) -> list[Mention]:
    """Returns the numbers that might be the answer, each with whose it is."""
    mentions = quantities_in(text, target, range(len(text.plain)))
    statements = _STATEMENT.finditer(text.lower) if mentions else ()
    # "I think the expert's is 900" states nothing.
    stated = {s.end() for s in statements if s["adopts"] or not _QUOTES.search(s[0].rstrip())}
    mentions = [m for m in mentions if m.start in stated or not _is_a_name(m)]
    for mention in mentions:
        mention.is_stated = mention.start in stated or mention.precedes(_CLAIMED)
        if mention.is_rejected:
            mention.is_disowned, mention.is_own = True, False
        elif not mention.is_stated:
            clause = _NEW_CLAUSE.split(mention.lead)[-1]
            mention.is_disowned = _is_disowned(mention, clause)
            is_premise = not mention.phrase.is_result and _PREMISE.search(clause)
            mention.is_own = not (mention.is_disowned or is_premise)
    return mentions


def _is_quantity(text: Text, phrase: Phrase, target: Target) -> bool:
    """False for a list's marker, a date, a time of day, a confidence, or "one" as a pronoun."""
    quantity, plain, start = phrase.quantity, text.plain, phrase.start
    if quantity.form == "time of day":
        return bool(target.unit.clock)
    if quantity.form == "words" and quantity.value == quantity.unit.scale == 1:
        return bool(quantity.unit.names or ENDS_SENTENCE.match(plain, start + len("one")))
    before = plain[text.line_start(start) : start] if _LIST_MARKER.match(plain, start) else None
    if before is not None and not before.strip(" #>*("):
        # "35. There are…" opens with an answer, unless a 36 follows.
        return not (start or quantity.value == 1 or f"\n{(quantity.value or 0) + 1:g}." in plain)
    return phrase.is_result or not _NO_QUANTITY.match(plain, start)


def _is_a_name(mention: Mention) -> bool:
    if mention.quantity.unit.is_money or mention.is_result or mention.is_in_unit:
        return False
    start = max(mention.text.line_start(mention.start), mention.start - _LAST_WORDS)
    return bool(_NAMES_SOMETHING.search(mention.text.plain, start, mention.start))


def _is_disowned(mention: Mention, clause: str) -> bool:
    name, colon, rest = mention.lead.rpartition(":")
    if REMARK.search(mention.lead) or (colon and FILLER.fullmatch(rest) and ASIDE.search(name)):
        return not (mention.phrase.is_result and name.lstrip("-* ").startswith("step"))
    # "Maybe 350?" is a guess, and "Is it 350?" is not.
    is_guess = mention.is_stressed or FILLER.fullmatch(mention.lead)
    is_asked = mention.precedes(_ASKED) and not is_guess
    return is_asked or bool(_QUOTES.search(clause) and not mention.phrase.is_result)
