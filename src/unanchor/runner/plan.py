"""A plan: each model's prompts, identified by their content."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from unanchor.errors import UnanchorError
from unanchor.providers.caching import PromptCache
from unanchor.providers.model import Model
from unanchor.providers.wires import Json
from unanchor.records import Cell, Message, Prompt, QuestionFacts, Reply, Request, RunMetadata, Turn
from unanchor.store.replies import ReplyStore

MAX_TRIALS, MAX_CELLS = 5_000_000, 1_000_000
TurnFactory = Callable[[], Sequence[Turn]]  # writes the same script each time


class ModelPlan:
    """One model's prompts. With no temperature or cap, a turn's own applies, or the service's."""

    def __init__(
        self, model: Model, identity: Json, temperature: float | None, max_tokens: int | None
    ) -> None:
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

    def count_calls(self) -> int:
        return sum(len(prompt.wanted()) for prompt in self.prompts.values())

    def missing(self, store: ReplyStore | None) -> dict[Prompt, int]:
        """Returns how many replies each unfinished prompt lacks."""
        saved = store.finished_samples if store else lambda _: set()
        return {p: calls for p in self.prompts.values() if (calls := len(p.wanted() - saved(p)))}

    def request(self, prompt: Prompt, sample: int, history: Sequence[Message] = ()) -> Request:
        """Returns the call for one sample of a prompt that follows these messages."""
        turn, temperature = prompt.turn, self.temperature
        return Request(
            (*history, *turn.messages),
            turn.settings.get("temperature") if temperature is None else temperature,
            int.from_bytes(hashlib.sha256(prompt.key.encode()).digest()[:7]) + sample,
            self.max_tokens or turn.settings.get("max_tokens"),
            *(turn.begun_reply, turn.reason_first, turn.brief, turn.tools),
            *(turn.settings, turn.logged),
        )

    def prompt_cache(self, calls: Mapping[Prompt, int]) -> PromptCache:
        openings = ((self.request(prompt.first_turn, 0), n) for prompt, n in calls.items())
        return PromptCache(self.model, openings)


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
            f"{name}: plans about {cells * samples:,} calls in {cells:,} arms, and the limits are "
            f"{MAX_TRIALS:,} and {MAX_CELLS:,}. Lower samples, or split it into several folders."
        )


def _turn_of(script: TurnFactory, position: int) -> Turn:
    return script()[position]


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
