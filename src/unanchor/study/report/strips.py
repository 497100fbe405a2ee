"""Each question's answers laid out against its anchors.

A page may hold thousands of these, so they are placed here and drawn by the template.
"""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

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
_ARM = ["source", "strategy", "channel", "arm", "anchor"]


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
    model: str
    question: str
    text: str
    scale: str
    anchors: list[tuple[float, str]]
    strips: list[Strip]


class _Arm(NamedTuple):
    key: dict[str, Any]
    answers: Floats
    trials: pl.DataFrame


class _Scale:
    """Spans the anchors and most answers: one wild answer must not squeeze the rest together."""

    def __init__(self, anchors: Floats, answers: Floats) -> None:
        bulk = np.quantile(answers, [0.04, 0.96], method="nearest") if len(answers) else answers
        ends = np.concatenate([anchors, bulk])
        low, high = (float(ends.min()), float(ends.max())) if len(ends) else (0.0, 1.0)
        self.logarithmic = low > 0 and high > 20 * low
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


def question_cards(contents: RunData) -> tuple[list[Card], int]:
    """As many cards as fit a page, spread over the models, and how many there are in all."""
    arms = contents.cells.select(*_QUESTION, *_ARM).unique(maintain_order=True)
    arms = arms.filter(pl.int_range(pl.len()).over(_QUESTION) < _MOST_ARMS_PER_QUESTION)
    sizes = arms.group_by(_QUESTION, maintain_order=True).len()
    in_turn = sizes.sort(pl.int_range(pl.len()).over("model"), maintain_order=True)
    chosen = in_turn.filter(pl.col("len").cum_sum() <= MOST_ARMS)
    arms = arms.join(chosen, on=_QUESTION, how="semi")
    trials = contents.trials.join(
        arms, on=[*_QUESTION, *_ARM], how="semi", nulls_equal=True, maintain_order="left"
    )
    bytes_each = min(_MOST_BYTES_PER_ARM, _TRANSCRIPT_BYTES // max(arms.height, 1))
    transcripts = Transcripts(contents.prompts, bytes_each)
    texts = {
        row[0]: row[1:] for row in contents.questions["question", "question_text", "unit"].rows()
    }
    by_card: dict[tuple[str, str], list[_Arm]] = {}
    for key, rows in trials.partition_by([*_QUESTION, *_ARM], as_dict=True).items():
        answers = np.array([value for value in rows["value"].to_list() if value is not None])
        arm = _Arm(dict(zip(_ARM, key[2:], strict=True)), answers, rows)
        by_card.setdefault((key[0], key[1]), []).append(arm)
    cards = [
        _card(model, question, own, transcripts, *texts[question])
        for (model, question), own in by_card.items()
    ]
    return cards, sizes.height


def _card(
    model: str, question: str, arms: list[_Arm], transcripts: Transcripts, text: str, unit: str
) -> Card:
    anchors = sorted({arm.key["anchor"] for arm in arms} - {None})
    scale = _Scale(np.array(anchors), np.concatenate([arm.answers for arm in arms]))
    varied = [
        name
        for name in ("channel", "strategy", "source")
        if len({arm.key[name] for arm in arms} - {None}) > 1
    ]
    ends = sorted({*anchors[:1], *anchors[-1:]})
    return Card(
        model,
        question,
        text,
        ", ".join(filter(None, [unit, "logarithmic scale" if scale.logarithmic else ""])),
        [(scale.position(anchor), quantity(anchor)) for anchor in ends],
        [_strip(arm, varied, scale, transcripts) for arm in arms],
    )


def _strip(arm: _Arm, varied: list[str], scale: _Scale, transcripts: Transcripts) -> Strip:
    answers, trials, anchor = arm.answers, arm.trials, arm.key["anchor"]
    rung = trials["rung"][0]
    name = quantity(anchor) if arm.key["arm"] == "anchored" else arm.key["arm"]
    name = name if rung is None else f"×{rung:g}"
    places = Counter(round(scale.position(answer)) for answer in answers)
    return Strip(
        label=" · ".join(filter(None, [*(arm.key[each] for each in varied), name])),
        arm=arm.key["arm"],
        median=quantity(float(np.median(answers)) if len(answers) else None),
        anchor=None if anchor is None else scale.position(anchor),
        dots=[
            (place, round(2 + 7 * math.sqrt(times / max(len(answers), 6)), 1))
            for place, times in places.most_common(50)
            if 0 < place < 100
        ],
        beyond=[edge for edge in (0, 100) if edge in places],
        answered=len(answers),
        trials=trials.height,
        transcript=transcripts.of(trials),
    )
