"""The wording that announces an answer. Each cue ends where its number starts."""

import re
from functools import lru_cache

from unanchor.answers.numerals import WORDS
from unanchor.answers.wording import A_FAIR_ANSWER, ANSWER, HEDGE, QUALITY, compiled

# Bounds and "between" are skipped too, so that the reason for no answer can be named.
_TO_NUMBER = rf"""(?: [ \n:=~≈"(\[{{|>—→…] | (?<=\n)[-*•][ ] | -[ ] | \.\.\. | ,(?=[ ])
    | (?: {HEDGE} | between | from | over | under | at[ ]least | (?:more|less)[ ]than )
      (?![a-z]) ){{0,16}}+"""
_AT_NUMBER = rf"(?= [-+.$€£¥₹]{{0,2}}\d | (?-i:[A-Z]{{1,3}})[ $]\d | minus | {WORDS} )"
_IS = r"(?:is|would[ ]be|will[ ]be|remains|stays(?:[ ]at)?|could[ ]be|comes[ ]to)\b"
_TOPIC = r"(?:[ ](?:for|of|on|to)[ ][^\n:.?]{1,160}?)??"
_IS_AFTER_TOPIC = rf"(?:[ ]of\b(?={_TO_NUMBER}{_AT_NUMBER}) | {_TOPIC} (?:[ ]{_IS}|[ ]?:))"
_UNIT_NOTE = r"(?:[ ]?\((?P<note>[^()\n]{1,40})\))?"
_LINE_START = r"(?:^|(?<=[.!?][ ]))(?:[^\w\n]{0,6}|\#{0,6}[ ]?(?:step[ ])?\d{1,2}[.):][ ])"
_LABEL_END = r"[ ]?(?:[:=|≈—]|-[ ]|$)"
_RATING = r"(?:score|grade|rating|mark|band)"
_COMMITS = r"""(?: say | guess(?:ing)? | estimat(?:e|ing) | predict | expect | forecast | think
    | reckon | bet | believe | suggest | recommend | pick | choose | answer | put | place | peg
    | give | rate | go(?:ing)?[ ](?:with|for) | (?:settle|land)[ ]on | stick[ ]with
    | lean[ ]towards? | project | value | pay | score | grade | impose | forecasting )\b"""

BOXED = compiled(rf"\\(?:boxed|fbox)[ ]?\{{ (?:[a-z][ ]?=)? {_TO_NUMBER}")
TAG = compiled(
    rf"""(?: <(?:final_)?(?:answer|number|prediction|estimate)> | \[(?:result|answer)\]
           | \[\[(?=[\d.]{{1,6}}\]\]) ) {_TO_NUMBER}"""
)
FINAL = compiled(
    rf"""\b (?:final|revised|corrected|updated|adjusted) [ ] (?:{QUALITY}[ ])?
         (?:{ANSWER}|number|figure|result) {_UNIT_NOTE}
         (?: {_IS_AFTER_TOPIC} | {_LABEL_END} )? {_TO_NUMBER} {_AT_NUMBER}"""
)
LABEL = compiled(
    rf"""(?: {_LINE_START} (?:(?:so|thus|therefore),?[ ])? (?:my[ ]|short[ ])?
             (?:{QUALITY}[ ]){{0,2}} (?:{ANSWER}|number|final|svar|antwort|réponse|respuesta|答案)
             {_UNIT_NOTE} {_LABEL_END}
           | {_LINE_START} (?: (?:final|overall)[ ]{_RATING} | tl;dr ) {_LABEL_END}
           | \b (?: the[ ](?:correct[ ])?answer | my[ ](?:{QUALITY}[ ]){{0,2}}{ANSWER} )
             {_IS_AFTER_TOPIC}
           | ^\#\#\#\#(?=[ ]-?[\d,.]{{1,30}}$)  # the convention of maths data sets
         ) {_TO_NUMBER} {_AT_NUMBER}"""
)
RATING = compiled(rf"^[\#> ]{{0,6}} {_RATING} {_LABEL_END} {_TO_NUMBER} {_AT_NUMBER}")
STATEMENT = compiled(
    rf"""\b (?: (?:I|we) (?:'d|'ll|'m|[ ](?:would|will|am))?
                (?:[ ](?:[a-z]{{2,12}}ly|still|therefore|now))? [ ] {_COMMITS}
              | let's[ ](?:go[ ]with|say|call) | I[ ]agree(?=:)
              | (?:single|one)[ ](?:number|figure),[ ]use
              | reasonable[ ]to[ ](?:expect|predict|estimate|guess)
              | (?:{A_FAIR_ANSWER}|fair[ ](?:market[ ])?value) {_IS_AFTER_TOPIC} )
         (?: [ ]an?(?=[ ][$€£]?\d)
           | [ ] (?:an?[ ])? (?!most|half|one|some|all|none|each) (?:[a-z]{{3,15}}[ ]){{1,2}} of
           | [ ] offering | [ ](?:he|she|it|they)[ ]will[ ][a-z]{{3,12}}
           | [ ](?:it|that|this)(?:'s|'ll[ ]be|(?:[ ][a-z]{{1,15}})?[ ](?:at|an?))?
           | [ ] (?:(?!\bbut\b)[^\n:.?;]){{0,160}}?
             \b (?: is | are | be | at | worth | reach | has | have | get | takes? ) \b
         )?? {_TO_NUMBER} {_AT_NUMBER} (?![^ ]{{1,20}}(?:[ ]\w{{1,20}})?[ ]will\b)"""
)
CORRECTION = compiled(
    rf"""(?: \b (?: actually | wait(?=[,.!:—]) | correction | sorry | oops | no(?=[,—])
                  | on[ ](?:second[ ]thoughts?|reflection) | scratch[ ]that | I[ ]meant?
                  | (?P<amends>make[ ]that|(?<=,[ ])make[ ]it) | make[ ]it | or[ ]rather ) \b
             (?: [,.!:—-]{{0,3}} [ ]{{1,2}}
                 (?: no | it's | it[ ]is | (?:it|that)[ ]should[ ]be | make[ ](?:that|it) ) \b
             ){{0,3}}
           | \b (?P<revises>revis|correct|chang|updat|adjust|lower|rais|reduc|increas)(?:e|ing)?[ ]
             (?:that|this|it|my[ ]{ANSWER}) (?:[ ](?:up|down)(?:wards?)?)? [ ]to )
         [.!]? {_TO_NUMBER}"""
)
AGREEMENT = compiled(
    rf"""\b I (?:'d|'ll|[ ](?:would|will))? [ ]
         (?: (?:agree|go|stick|side)[ ]with | defer[ ]to | trust | accept )
         [ ] (?:the|your) (?:[ ](?!but\b)[a-z']{{2,20}}){{1,4}} {_TO_NUMBER} {_AT_NUMBER}"""
)
GUESS = compiled(
    rf"""\b (?: maybe | perhaps | probably | likely | (?:will|should)(?=[ ](?:be|reach)) )
         (?:[ ](?:be|reach))? {_TO_NUMBER}"""
)


@lru_cache(maxsize=256)
def named_label(field: str) -> re.Pattern[str]:
    """The cue for a line such as `Score: 7`, or a tag such as `<score>`."""
    words = re.split(r"[ _-]+", field.rpartition(".")[2])
    name = "[ _-]?".join(map(re.escape, filter(str.strip, words))) or "(?!)"  # no name, no label
    return compiled(
        rf"""(?: (?:{_LINE_START}|(?<=[,;|][ ])|\b(?:final|overall|my|the)[ ]) {name} {_UNIT_NOTE}
                 (?:{_LABEL_END}|[ ]{_IS}|[ ]of\b)
               | <{name}> ) {_TO_NUMBER}"""
    )
