"""What a model must say before the arms can be written: its unanchored answers, and its rules."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from unanchor.answers import read_default_answer
from unanchor.numerals import UNBOUNDED, Bounds, stated_scale
from unanchor.records import Cell
from unanchor.runner.plan import Plan
from unanchor.store.replies import Calibrations, ReplyStore
from unanchor.study.questions import Question
from unanchor.study.schema import Study

_STAND_IN_ANCHORS = (111.0, 999.0)
_STAND_IN_RULE = "(The rule that the model states will stand here, in a few sentences.)"
_CENTURY = 100
_LAST_MINUTE = 24 * 60 - 1
_FLAGS = re.IGNORECASE | re.VERBOSE
_YEAR_AS_PERIOD = re.compile(
    r"""\b(?:in|over|during|throughout) \s the \s year\b
      | \b(?:for|of) \s the \s year \s* (?:[?.,]|\Z)
      | \byear (?: ['’-] | \s(?:\d|ahead|end|to\sdate) )""",
    _FLAGS,
)
_WHICH_YEAR = re.compile(r"\b(?:what|which) \s year\b", _FLAGS)
_A_DATE = re.compile(
    r"^when \s (?:did|does|do|was|were|is|will|would)\b | (?:^|\b(?:the|birth|founding)\s) year\b",
    _FLAGS,
)
_A_COUNT = re.compile(r"\b(?:how \s m(?:any|uch) | number \s of | total)\b", _FLAGS)
# Each is matched against "unit|text".
_CEILINGS = (
    (re.compile(r"probabilit|likel|chance|fraction|proportion|share(?! price)", re.IGNORECASE), 1),
    (re.compile(r"^(%|per ?cent)|^\|.*(per ?cent|\(%\)|in %|what share)", re.IGNORECASE), 100),
    (re.compile(r"^H?H:MM\|.*\b(what time|time of day|when)\b", re.IGNORECASE), _LAST_MINUTE),
)


@dataclass(frozen=True)
class PilotResults:
    anchors: dict[tuple[str, str], tuple[float, float]] = field(default_factory=dict)
    """The low and the high anchor, by model and question."""
    rules: dict[tuple[str, str, str], str] = field(default_factory=dict)
    """By model, question and strategy."""

    def with_stand_ins(self, plan: Plan) -> "PilotResults":
        """For a dry run, which must count the arms that wait for the pilot."""
        anchors = {(c.model, c.question): _STAND_IN_ANCHORS for c in _cells(plan, "calibration")}
        rules = {(c.model, c.question, c.strategy): _STAND_IN_RULE for c in _cells(plan, "rule")}
        return PilotResults(anchors | self.anchors, rules | self.rules)


def read_pilot(study: Study, plan: Plan, store: ReplyStore) -> tuple[PilotResults, Calibrations]:
    """What the saved replies say, and all of the folder's calibrations, for it to keep.

    Anchors that moved would waste the calls made with them. So they wait for every sample, and
    once kept they outlast any change in how replies are read.
    """
    pilot, kept = PilotResults(), store.calibrations()
    questions = {question.id: question for question in study.questions}
    for cell in _cells(plan, "calibration"):
        key = f"{cell.prompt.key} {len(cell.samples)} {study.calibration.spread}"
        if key not in kept and store.finished_samples(cell.prompt) >= {*cell.samples}:
            question = questions[cell.question]
            expected = replace(plan.about.expected, unit=question.unit, question=question.text)
            replies = filter(None, (store.reply(cell.prompt, n) for n in cell.samples))
            values = (read_default_answer(reply, expected).value for reply in replies)
            if answers := [value for value in values if value is not None]:
                kept[key] = calibrate(question, answers, study.calibration.spread)
        if key in kept:
            pilot.anchors[cell.model, cell.question] = kept[key]
    for cell in _cells(plan, "rule"):
        reply = store.reply(cell.prompt, 0)
        if reply and reply.finish in ("stop", "length") and (rule := reply.text.strip()):
            pilot.rules[cell.model, cell.question, cell.strategy] = rule
    return pilot, kept


def _cells(plan: Plan, arm: str) -> list[Cell]:
    return [cell for cell in plan.cells if cell.arm == arm]


def calibrate(question: Question, answers: Sequence[float], spread: float) -> tuple[float, float]:
    """The 15th and 85th percentiles, as Jacowitz and Kahneman set them for people.

    Models often repeat one answer, so each lies at least `spread` of the median away from it.
    """
    low, median, high = map(float, np.percentile(answers, [15, 50, 85]))
    is_year = 1000 < median < 2200 and _asks_for_a_year(question)
    whole = is_year or question.uses_clock
    reach = max(spread * (_CENTURY if is_year else abs(median)) or 1.0, float(whole))
    low, high = min(low, median - reach), max(high, median + reach)
    least, most = _possible_range(question, answers)
    low, high = max(low, least), min(high, most)
    return round_anchor(low, median - low, whole), round_anchor(high, high - median, whole)


def _asks_for_a_year(question: Question) -> bool:
    text, unit = _YEAR_AS_PERIOD.sub(" period ", question.text), question.unit.lower()
    if unit in ("year", "ad", "ce") or _WHICH_YEAR.search(text):
        return True
    return unit in ("", "years") and bool(_A_DATE.search(text)) and not _A_COUNT.search(text)


def _possible_range(question: Question, answers: Sequence[float]) -> Bounds:
    """The first range that the question states or implies, and that every answer respects."""
    if stated := stated_scale(f"{question.unit}; {question.text}", answers, any_range=True):
        return stated
    asked = f"{question.unit}|{question.text}"
    for sign, most in _CEILINGS:
        if sign.search(asked) and 0 <= min(answers) <= max(answers) <= most:
            return 0, most
    return UNBOUNDED


def round_anchor(anchor: float, distance: float, whole: bool) -> float:
    """Rounds to what a person would say, by much less than `distance` or the anchor itself."""
    sizes = [abs(size) for size in (anchor, distance) if size]
    if whole or not sizes:
        return float(round(anchor))
    return round(float(anchor), 1 - math.floor(math.log10(min(sizes))))
