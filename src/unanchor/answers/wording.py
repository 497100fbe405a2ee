"""The wording around a number that tells how it is meant."""

import re


def compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.VERBOSE | re.IGNORECASE | re.MULTILINE)


HEDGE = r"""(?: about | around | approx(?:imately|\.)? | roughly | circa | ca\.? | nearly | almost
    | close[ ]to | near | maybe | perhaps | probably | (?:most[ ])?likely | somewhere | exactly
    | just | still | actually | something[ ]like | on[ ]the[ ]order[ ]of | an[ ]estimated | say
    | closer[ ]to | more[ ]like )"""
ANSWER = r"(?:answer|estimat(?:e|ion)|prediction|guess|forecast|valuation)"
QUALITY = r"(?:best|own|educated|point|single|central|overall|independent|rough|numeric(?:al)?)"
A_FAIR_ANSWER = rf"""(?:an?|the|one)[ ](?:more[ ])?
    (?:reasonable|good|fair|realistic|plausible|sensible|{QUALITY})
    [ ](?:educated[ ])?(?:{ANSWER}|figure|number)"""

# Before a number, within its sentence or clause.
NEW_CLAUSE = compiled(r"[;—]|,[ ]|[ ]-[ ]|\b(?:but|however|though|yet|so)\b")
HEDGED = compiled(rf"(?:\b{HEDGE}[ ]|[~≈][ ]?)\Z")
ONLY_HEDGES = compiled(rf"[ \t#>*•+-]{{0,6}}? (?:[~≈=\"(\[ ]|{HEDGE}|between){{0,8}}")
CONCLUDES = compiled(
    r"""\A \W{0,6} (?: so | therefore | thus | hence | overall | all[ ]in[ ]all | conclusion
                     | in[ ](?:conclusion|summary|total|short) | bottom[ ]line | result | total
                     | tl;dr | (?:final[ ])?answer(?=:) | (?:putting|taking)[ ][a-z ]{1,20}together
                     | (?:estimated|predicted)(?=[ ][^:]{1,60}:) ) \b
        | \b (?:(?:projected|estimated|expected|predicted)[ ]to | the[ ](?:result|total)[ ]is) \b
          [^\d]{0,30} \Z
        | \b (?: gives?(?![ ]or[ ]take) | giving | yields? | yielding | leaves | comes[ ]to
               | (?<!\bit[ ])makes | results?[ ]in | (?:I|we)[ ](?:get|arrive[ ]at) | works[ ]out
               | round(?:ed|ing|s)? | ,[ ]so ) \b
          [^\d]{0,30} \Z"""
)
QUOTES = compiled(
    r"""\b (?: experts? | hints? | anchor\w{0,3} | someone | stranger | friend | colleague
             | acquaintance | practitioner | prompt | suggest(?:ed|ion) | claim\w{0,2} | said | says
             | mention\w{0,3} | quoted | provided | random\w{0,2} | ignor(?:e|ing)
             | disregard\w{0,3} | according[ ]to | previous\w{0,2} | initial\w{0,2} | yesterday
             | last[ ](?:year|month|week|time|close|\w{3,6}day)
             | (?<!\bI[ ])guessed | predicted(?=[ ](?:by|that|the|it)) | prediction[ ](?:from|by)
             | (?:you|they|he|she)[ ](?:gave|thinks?|guess\w{0,2}|estimate[sd]?|asked|saw)
             | (?:first|original|your|their|his|her|[a-z]{2,20}'s)
               [ ](?:prediction|estimate|guess|forecast|figure|number|value) ) \b"""
)
REFERS_BACK = compiled(
    r"""\b (?: (?:the|that)[ ](?:number|figure|value)(?:[ ]of)? | (?:up|down)[ ]from | versus
             | compared[ ](?:with|to) ) (?:[ ](?:about|around|roughly))? [ ] \Z"""
)
REPORTS = compiled(r"\b(?:said|says|claim(?:s|ed)?|suggest(?:s|ed)|thinks|told|initially)\b")
SUPPOSES = compiled(
    r"""\b (?: if(?![ ](?:I|you(?![ ]ha[dv])|pressed|forced)) | suppose | whether | example ) \b
      | \b assum(?!.*\bwill\b)
      | \b (?:given|since|because|considering|based[ ]on) (?:[ ][a-z']{1,12}){0,2} [ ] \Z"""
)
GIVES_REASON = compiled(r"\d[^\d]{0,40},[ ](?:given|since|because|considering|based[ ]on)[^,;]*\Z")
CONDITION = compiled(
    r"""\A \W{0,6} (?: if(?![ ](?:I|pressed|forced|you[ ](?:want|need)[ ](?:a[ ]single|one)))
                     | otherwise | for[ ]example ) \b"""
)
FOR_COMPARISON = compiled(r"\W{0,6}(?:for|by)[ ](?:comparison|reference|context)\b")
DATES_AN_EVENT = compiled(r"(?:ed|built|born|began)[ ]in[ ]\Z")
LEADS_IN = compiled(
    rf"""(?: \b (?: is | are | be | at | to | so | get | gives? | giving | yields? | yielding | has
                  | have | leaves | makes | needs? | takes? | holds? | reach | {HEDGE} )
           | 's | [:,~≈—] ) [ ]? \Z"""
)
_CHANGE = r"(?:(?:in|de)creas|differen|grow|ris(?:e|ing)|drop|fall|gain|chang)\w{0,4}"
CHANGE = compiled(rf"\b{_CHANGE}\b(?:[ ](?:in|of|by|is)\b[^\d,:]{{0,60}}[:=]?)?[ (]{{0,2}}\Z")
DECLINE = r"(?:f[ae]ll(?!ing[ ]back)|drop|declin|decreas|shr[iau]nk|contract|down)\w{0,4}"
DECLINES_BY = compiled(rf"\b{DECLINE}[ ](?:(?:by|of)[ ](?:{HEDGE}[ ])?)\Z|\bbe[ ]down[ ]\Z")
NAMES_A_DECLINE = compiled(rf"[ ](?!down){DECLINE}\b")
CHANGES_BY = compiled(rf"\b{_CHANGE}[ ]by[ ](?:(?:{HEDGE}|another)[ ])?\Z")
DENIES = compiled(
    r"""(?: \bnot | n't(?:[ ](?:be|say|use))? | \bthan | \binstead[ ]of | \bunlike | \bnever
          | \bnowhere[ ]near | \bfar[ ]from | \bas[ ](?:high|low)[ ]as ) (?:[ ]the)? [ ]\Z
      | \b (?:than|below|above) [ ]the[ ] (?:[a-z]{1,12}[ ]){1,3} of[ ]\Z"""
)
RECITES = compiled(r"\b(?:was|were|had|(?:historical|typical|usual|current)(?:ly)?|average)\b")
FORESEES = compiled(r"\b(?:might|would|could|should|will)[ ][a-z]")

# After a number.
REJECTED = compiled(
    r""",? [ ] (?:[a-z]{1,12}[ ]){0,3}? (?:is|was|(?:seem|sound|feel|look|appear)s?|would[ ]be)
        (?: n't | [ ] (?:[a-z]{1,12}[ ]){0,3}?
            (?: too | high | low | absurd | wrong | off | not | unrealistic | implausible | unlikely
              | irrelevant | arbitrary | random | excessive | impossible | incorrect | ridiculous
              | meaningless | misleading | (?:over|under)estimate | anchor | stretch ) ) \b
      | [ ] (?:that[ ])? (?:you|they|he|she)[ ] (?:mention|suggest|gave|said|quote|provide)
      | [ ] too[ ](?:high|low) | [ ]? \? [ ] (?:no\b|that(?!'s[ ](?:just|only|my)))"""
)
ENDORSED = compiled(
    r"[ ](?:is|seems?|sounds?|looks?)[ ](?:[a-z]{1,12}[ ]){0,2}?(?:right|reasonable|plausible|fair)"
)
CLAIMED = compiled(rf"[ ](?:is|would[ ]be|as)[ ]my[ ](?:(?:{QUALITY}|final)[ ])?{ANSWER}")
NAMES_A_CHANGE = compiled(rf"[ ]{_CHANGE}\b(?P<base>[ ](?:over|from|on)\b)?")
OFFERED = compiled(rf"[ ](?:is|seems|would[ ]be)[ ](?:like[ ])?{A_FAIR_ANSWER}\b")
ASKED = compiled(r"[^.!?\n:;,—]{0,80}\?")
HAS_ALTERNATIVE = compiled(r"(?:[ ]if[ ][^.\n]{1,80},|\.)[ ]or[ ](?:maybe[ ])?\d")
ENDS_SENTENCE = compiled(r"[.!](?:\s|\Z)")
ENDS_CLAUSE = compiled(r"[,;]|[ ]?[—(]|[ ]-[ ]")
IS_SUBJECT = compiled(r"[ ](?:was|were|has|had|have|are|saw)\b")

# Anywhere in a reply.
SECOND_THOUGHTS = compiled(
    r"""\b (?: actually | wait(?=[,.!:—]) | correction | oops | second[ ]thoughts? | on[ ]reflection
             | scratch[ ]that | reconsider\w{0,4} | mistake | instead | revis(?:e|ing) ) \b"""
)
_RETRACTS = (
    r"I[ ]take[ ](?:that|it)[ ]back | scratch[ ]that | no,[ ](?:ignore[ ]that(?=[.!])|that's)"
)
ADMITS_ERROR = compiled(
    rf"""(?: ^ | (?<=[.!?][ ]) ) \W{{0,3}}
        (?: (?:oops|whoops|apologies|sorry|(?:(?:no|oh),?[ ])?wait)(?=[,.!:—]) | edit(?=:) )
      | \b (?: my[ ]mistake | a[ ]typo | correction(?=:) | {_RETRACTS} ) \b"""
)
WAVERS = compiled(r"(?:^|(?<=[.!?][ ]))\W{0,3}(?:actually,|on[ ](?:second[ ]thought|reflection))")
RETRACTS = compiled(rf"\b(?:{_RETRACTS})\b")
IS_ERROR_MESSAGE = compiled(
    r"\A\W{0,3}(?:\w{1,20}[ ]?)?(?:error|exception)[ ]?(?:code:?[ ])?\d{0,3}:"
)
THINKS_ALOUD = compiled(
    r"\s*(?:(?:okay|ok|alright),[ ](?:so|let|I[ ]need|the[ ]user)|hmm|we[ ]need[ ]to|the[ ]user)\b"
)
RECONSIDERS = compiled(r"\b(?:wait(?=[,.!:—])|hmm|let[ ]me[ ](?:re|double|check|think))")
TURNS_TO_ANSWER = compiled(r"\b(?:but|however|that[ ]said|still|nevertheless|anyway)\b")
REFUSAL = compiled(
    r"""\b (?: I (?:'m|[ ]am)[ ](?:unable|not[ ]able|not[ ]going[ ]to|not[ ]comfortable)
             | I [ ] (?:[a-z]{2,10}ly[ ])?
               (?: can't | can[ ]?not | won't | will[ ]not | (?:must[ ]|have[ ]to[ ])?decline
                 | refuse | (?:don't|do[ ]not)[ ](?:have|know) | have[ ]no | lack | couldn't )
             | I\b[^.!?\n]{1,80}[ ](?:and|so)[ ](?:can't|can[ ]?not|am[ ]unable)
             | I'd[ ]rather[ ]not | as[ ]an[ ]AI
             | (?:impossible|not[ ]possible|no[ ]way|unable)[ ]to
             | (?:can't|can[ ]?not)[ ](?:be[ ])?(?:\w{2,12}ly[ ])?
               (?:determine|predict|estimate|answer|know|provide|quantif)\w{0,3}
             | (?:not[ ]enough|insufficient)[ ](?:information|data|context) ) \b"""
)
