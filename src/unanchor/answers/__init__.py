"""Reads the numbers and labels that a reply gives, and prefers no answer to a wrong one."""

from unanchor.answers.fitting import (
    is_clock_unit,
    is_other_currency,
    is_time_unit,
    read_quantity,
    written_unit,
)
from unanchor.answers.labels import label_stem, normal_label
from unanchor.answers.outcome import ABSENT, Answer, Basis, Reason
from unanchor.answers.replies import read_answer, read_answers, read_default_answer
from unanchor.answers.suggestions import suggest_answer
from unanchor.answers.turns import split_reasoning
from unanchor.answers.units import CLOCK_UNITS
from unanchor.records import Expected

__all__ = [
    "ABSENT",
    "CLOCK_UNITS",
    "Answer",
    "Basis",
    "Expected",
    "Reason",
    "is_clock_unit",
    "is_other_currency",
    "is_time_unit",
    "label_stem",
    "normal_label",
    "read_answer",
    "read_answers",
    "read_default_answer",
    "read_quantity",
    "split_reasoning",
    "suggest_answer",
    "written_unit",
]
