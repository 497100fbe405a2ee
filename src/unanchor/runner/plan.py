"""A plan: each model's prompts, identified by their content."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from unanchor.errors import UnanchorError
from unanchor.providers.model import Model
from unanchor.records import Cell, Prompt, QuestionFacts, Reply, RunMetadata, Turn

MAX_TRIALS = 5_000_000
MAX_CELLS = 1_000_000
TurnFactory = Callable[[], Sequence[Turn]]  # writes the same script each time


class ModelPlan:
    def __init__(
        self,
        model: Model,
        identity: dict[str, Any],
        temperature: float | None,
        max_tokens: int | None,
    ) -> None:
        """Without a temperature or a cap, each turn's own applies, or else the provider's."""
        self.model = model
        self.temperature = temperature if model.temperature is None else model.temperature
        self.max_tokens = model.max_tokens or max_tokens
        self.identity = identity | {
            "temperature": None if self.temperature is None else float(self.temperature),
            "max_tokens": self.max_tokens,
        }
        self.key = _digest(self.identity)
        self.prompts: dict[str, Prompt] = {}  # parents come before their children
        self.openings: dict[str, list[Prompt]] = {}  # each question's first turns

    def add(
        self, question: str, script: Sequence[Turn] | TurnFactory, samples: range, salt: str = ""
    ) -> Prompt:
        """Plans the script's turns and returns the last. A salt keeps its replies apart."""
        parent: Prompt | None = None
        for position, turn in enumerate(script() if callable(script) else script):
            key = _digest([parent.key if parent else self.key + salt, turn.as_json()])
            if key not in self.prompts:
                written = partial(_turn_of, script, position) if callable(script) else turn
                self.prompts[key] = Prompt(key, written, parent)
                siblings = parent.children if parent else self.openings.setdefault(question, [])
                siblings.append(self.prompts[key])
            parent = self.prompts[key]
            parent.samples.add(samples)
        assert parent is not None
        return parent


@dataclass
class Plan:
    about: RunMetadata
    questions: list[QuestionFacts]
    models: list[ModelPlan]
    cells: list[Cell] = field(default_factory=list)
    is_preliminary: bool = False  # calibration alone, which the whole plan follows
    is_readable: Callable[[Reply], bool] | None = None  # if set, a run of unreadable ones stops it

    def __post_init__(self) -> None:
        seen: dict[str, str] = {}
        for each in self.models:
            if (twin := seen.setdefault(each.key, each.model.title)) != each.model.title:
                raise UnanchorError(
                    f"the models '{twin}' and '{each.model.title}' have the same settings, so "
                    "they would share every reply. Remove one, or change a setting."
                )


def descend(prompts: Sequence[Prompt]) -> Iterator[Prompt]:
    """Yields the prompts and all their later turns, parents first."""
    for prompt in prompts:
        yield prompt
        yield from descend(prompt.children)


def refuse_oversized(name: str, cells: int, samples: int) -> None:
    if cells * samples > MAX_TRIALS or cells > MAX_CELLS:
        raise UnanchorError(
            f"{name}: plans about {cells * samples:,} trials in {cells:,} arms, and the limits are "
            f"{MAX_TRIALS:,} and {MAX_CELLS:,}. Lower samples, or split it into several folders."
        )


def _turn_of(script: TurnFactory, position: int) -> Turn:
    return script()[position]


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
