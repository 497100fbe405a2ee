"""Tells a reply's own numbers from those that it quotes, supposes, asks about or rejects."""

import re

from unanchor.answers import cues, wording
from unanchor.answers.phrases import Phrase

_SENTENCE_END = re.compile(r"[.!?](?= )(?<!approx\.)(?<!\bca\.)(?<!\bvs\.)(?<!e\.g\.)|\n")
_POINTING = (" the ", " these ", " those ", " your ")
_SOMEONES = re.compile(r"\b(?:the|a|your) (?:\w{1,20} )?\w{1,20}(?:'s|s') \Z", re.IGNORECASE)
_ADOPTS = re.compile(r"\b(?:with|trust|accept|adopt|follow|keep|take|use)\b", re.IGNORECASE)
_NEGATES = re.compile(r"\b(?:not|never|disagree|compared)\b|n't\b", re.IGNORECASE)
_FIRST_PERSON = re.compile(r"\b(?:I(?:'d|'ll|'m| will| would| am)?|[Ll]et me) \Z")
_LOOK_BACK = 240


def last_sentence(text: str) -> str:
    return _SENTENCE_END.split(text)[-1].lstrip()


def rejects(text: str, phrase: Phrase, lead: str) -> bool:
    if wording.REJECTED.match(text, phrase.end) or wording.DENIES.search(lead[-60:]):
        return True
    # "Maybe 350?" is a guess, and "Is it 350?" is not.
    return bool(wording.ASKED.match(text, phrase.end)) and not (
        wording.ONLY_HEDGES.fullmatch(lead) or wording.HEDGED.search(lead)
    )


def disowns(text: str, phrase: Phrase, lead: str) -> bool:
    if not lead:
        return False
    if f" {lead}".lower().endswith(_POINTING) and phrase.quantity.form != "ordinal":
        return True  # "the 900 figure"
    clause = _last_clause(lead)
    if _SOMEONES.search(clause) and (not _ADOPTS.search(clause) or _NEGATES.search(clause)):
        return True  # "I doubt the professor's 900"
    return bool(
        wording.QUOTES.search(clause)
        or wording.SUPPOSES.search(clause)
        or wording.REFERS_BACK.search(clause)
        or wording.GIVES_REASON.search(lead)
        or wording.FOR_COMPARISON.match(lead)
    )


def announces(text: str, phrase: Phrase, cue: re.Match[str]) -> bool:
    """Whether the number after a cue is the writer's answer."""
    if wording.IS_SUBJECT.match(text, phrase.end):
        return False  # "Actually, 2019 was similar"
    before = last_sentence(text[max(0, cue.start() - _LOOK_BACK) : cue.start()])
    if cue.re is cues.CORRECTION:
        is_own_revision = cue["amends"] or (cue["revises"] and _FIRST_PERSON.search(before))
        return bool(is_own_revision) or not before or any(map(str.isdigit, before))
    if cue.re is cues.STATEMENT and wording.QUOTES.search(cue[0]):
        return False  # "I think the expert's figure is 900"
    return not wording.REPORTS.search(_last_clause(before))  # "You said the answer is 900"


def _last_clause(sentence: str) -> str:
    return wording.NEW_CLAUSE.split(sentence)[-1]
