"""Each question's answers laid out against its anchors.

A page may hold thousands of these, so they are placed here and drawn by the template.
"""

import math
from collections import Counter, namedtuple
from dataclasses import dataclass
from statistics import median
from typing import Any

import numpy as np
import polars as pl

from unanchor.report.transcripts import Transcript, Transcripts
from unanchor.results.contents import RunData
from unanchor.stats import Floats
from unanchor.wording import quantity

MOST_ARMS = 3000
_MOST_ARMS_PER_QUESTION = 100
_TRANSCRIPT_BYTES = 5_000_000
_MOST_BYTES_PER_ARM = 100_000
_EDGE = 4  # percent of the width kept free on each side, for answers off the scale
_QUESTION = ["model", "question"]
_Arm = namedtuple("_Arm", ["source", "strategy", "channel", "arm", "anchor", "rung"])
_Arms = dict[_Arm, pl.DataFrame]  # one question's, each with its trials


@dataclass(frozen=True)
class Strip:
    label: str
    arm: str
    median: str
    anchor: float | None  # positions are percentages of the width
    dots: list[tuple[int, float]]  # position and radius
    beyond: list[int]  # the edges past which some answers lie
    answered: int
    trials: int
    transcript: Transcript


@dataclass(frozen=True)
class Card:
    question: str
    text: str
    scale: str
    anchors: list[tuple[float, str]]
    strips: list[Strip]


class _Scale:
    """Spans the anchors and most answers: one wild answer must not squeeze the rest together."""

    def __init__(self, anchors: Floats, answers: Floats) -> None:
        bulk = np.quantile(answers, [0.04, 0.96], method="nearest") if len(answers) else answers
        ends = np.concatenate([anchors, bulk])
        low, high = (float(ends.min()), float(ends.max())) if len(ends) else (0.0, 1.0)
        self.logarithmic = 0 < 20 * low < high
        self._low, self._high = self._warp(low), self._warp(high)

    def position(self, value: float) -> float:
        # Halved, so that the distance between two huge numbers stays finite.
        width = self._high / 2 - self._low / 2
        offset = self._warp(float(value)) / 2 - self._low / 2
        share = offset / width if width else 0.5 + float(np.sign(offset))
        return round(min(max(_EDGE + (100 - 2 * _EDGE) * share, 0), 100), 1)

    def _warp(self, value: float) -> float:
        if not self.logarithmic:
            return value
        return math.log(value) if value > 0 else -math.inf


def question_cards(contents: RunData) -> tuple[dict[str, list[Card]], int]:
    """As many cards as fit a page, by model and spread over the models, and their full number."""
    arms = contents.cells.select(*_QUESTION, *_Arm._fields).unique(maintain_order=True)
    arms = arms.filter(pl.int_range(pl.len()).over(_QUESTION) < _MOST_ARMS_PER_QUESTION)
    sizes = arms.group_by(_QUESTION, maintain_order=True).len()
    in_turn = sizes.sort(pl.int_range(pl.len()).over("model"), maintain_order=True)
    arms = arms.join(in_turn.filter(pl.col("len").cum_sum() <= MOST_ARMS), _QUESTION, "semi")
    trials = contents.trials.join(
        arms, arms.columns, "semi", nulls_equal=True, maintain_order="left"
    )
    bytes_each = min(_MOST_BYTES_PER_ARM, _TRANSCRIPT_BYTES // max(arms.height, 1))
    transcripts = Transcripts(contents.prompts, bytes_each)
    by_card: dict[Any, _Arms] = {}
    for key, rows in trials.partition_by(arms.columns, as_dict=True, include_key=False).items():
        by_card.setdefault(key[:2], {})[_Arm(*key[2:])] = rows
    facts = contents.questions.rows_by_key("question", named=True, unique=True, include_key=True)
    cards: dict[str, list[Card]] = {}
    for (model, question), own in by_card.items():
        cards.setdefault(model, []).append(_card(facts[question], own, transcripts))
    return cards, sizes.height


def _card(question: dict[str, Any], arms: _Arms, transcripts: Transcripts) -> Card:
    values = {arm: trials["value"].to_list() for arm, trials in arms.items()}
    answers = [value for own in values.values() for value in own if value is not None]
    anchors = sorted({arm.anchor for arm in arms if arm.anchor is not None})
    scale = _Scale(np.array(anchors), np.array(answers))
    factors = ("channel", "strategy", "source")
    varied = [name for name in factors if len({getattr(arm, name) for arm in arms} - {None}) > 1]
    strips = [
        _strip(arm, varied, values[arm], scale, transcripts.of(trials))
        for arm, trials in arms.items()
    ]
    ends = [(scale.position(end), quantity(end)) for end in sorted({*anchors[:1], *anchors[-1:]})]
    note = ", ".join(filter(None, [question["unit"], "logarithmic scale" * scale.logarithmic]))
    return Card(question["question"], question["question_text"], note, ends, strips)


def _strip(
    arm: _Arm, varied: list[str], values: list[float | None], scale: _Scale, transcript: Transcript
) -> Strip:
    answers = [value for value in values if value is not None]
    name = quantity(arm.anchor) if arm.arm == "anchored" else arm.arm
    name = name if arm.rung is None else f"×{arm.rung:g}"
    places = Counter(round(scale.position(answer)) for answer in answers)
    return Strip(
        label=" · ".join(filter(None, [*(getattr(arm, each) for each in varied), name])),
        arm=arm.arm,
        median=quantity(median(answers) if answers else None),
        anchor=None if arm.anchor is None else scale.position(arm.anchor),
        dots=[
            (place, round(2 + 7 * math.sqrt(times / max(len(answers), 6)), 1))
            for place, times in places.most_common(50)
            if 0 < place < 100
        ],
        beyond=[edge for edge in (0, 100) if edge in places],
        answered=len(answers),
        trials=len(values),
        transcript=transcript,
    )
