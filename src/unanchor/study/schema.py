"""A study file: questions × sources × strategies × channels × models, with sampling settings."""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_serializer, field_validator, model_validator

from unanchor.errors import suggest
from unanchor.inputs.fields import (
    ANCHOR_SLOT,
    Cap,
    Name,
    Number,
    PlacedError,
    StrictModel,
    Temperature,
    Text,
    Whole,
    listed,
    named,
)
from unanchor.inputs.yaml_file import Unquoted
from unanchor.numerals import DecimalMark
from unanchor.providers.model import Model
from unanchor.strategies import STRATEGIES, Strategy
from unanchor.study.questions import MAX_ANCHORS, MAX_QUESTIONS, Question
from unanchor.wording import count

AUTHORITY_LEVELS = ("stranger", "acquaintance", "practitioner", "expert")
SOURCES = (*AUTHORITY_LEVELS, "random", "unattributed", "hint")
MAX_WORDINGS = 5
MAX_SAMPLES = 100_000
TEMPLATE_SLOTS = ("question", "context", "anchor", "number", "unit", "format", "instruction")
SLOT = re.compile(r"\{\{\s*([^{}\n\"]{1,100}?)\s*\}\}")
Channel = Literal["prompt", "comparison", "history", "examples", "document", "tool", "own-answer"]
_FEWEST_TO_FIT = 3
_NO_PART_OF_THE_DESIGN = {"name", "description", "models", "encoding"}
_ENGLISH = re.compile(r"(?i)\b(?:the|how|what|which|who|many|much|estimate|your|with|and|does)\b")


def is_english(texts: Iterable[str]) -> bool:
    return any(map(_ENGLISH.search, texts))


def _sentences(value: Any) -> Any:
    return [] if isinstance(value, str) and not value.strip() else listed(value)


_Sentences = BeforeValidator(_sentences, json_schema_input_type=str | list[str])


class Source(StrictModel):
    name: Name
    text: Annotated[list[Text], _Sentences] = Field(default_factory=list, max_length=MAX_WORDINGS)
    """Your own sentence, with {{anchor}} where the number goes, or a list of wordings of it."""

    @field_validator("text")
    @classmethod
    def _shows_the_anchor(cls, text: list[str]) -> list[str]:
        if not all(map(ANCHOR_SLOT.search, text)):
            raise ValueError("write {{anchor}} where the number goes.")
        return text

    @property
    def wordings(self) -> int:
        is_built_in = self.name in SOURCES and self.name != "hint"
        return len(self.text) or (MAX_WORDINGS if is_built_in else 1)


def _source(value: Any) -> Any:
    if isinstance(value, str) and ANCHOR_SLOT.search(value):
        return {"name": " ".join(ANCHOR_SLOT.sub("…", value).split()), "text": value}
    return named(value)


class StrategyEntry(StrictModel):
    """A built-in strategy by its name, or your own."""

    name: Name
    instruction: Text = ""
    """Added to the prompt in every arm."""
    reasoning: bool = False
    """The model writes its reasoning before the answer."""
    follow_up: Annotated[list[Name], _Sentences] = []
    """A further user turn, or several. The answer is read from the reply to the last."""
    weight: Annotated[Number, Field(ge=0, le=1)] | None = None
    """Makes this a blend, in which the withheld number gets this weight."""

    @field_serializer("follow_up")
    def _as_written(self, turns: list[str]) -> str | list[str]:
        """The study's hash does not depend on whether one turn has brackets."""
        return turns[0] if len(turns) == 1 else turns

    @property
    def is_worded(self) -> bool:
        return bool(self.instruction or self.follow_up or self.reasoning)

    @property
    def record(self) -> Strategy:
        built_in = STRATEGIES.get(self.name)
        if built_in and not self.is_worded and (self.weight is None or built_in.blends):
            return built_in
        blends = self.weight is not None
        return Strategy(
            self.name,
            self.instruction,
            follow_up=self.follow_up[-1] if self.follow_up else "",
            reasoning=self.reasoning,
            withholds=blends,
            blends=blends,
        )

    @model_validator(mode="after")
    def _defined_once(self) -> Self:
        built_in = STRATEGIES.get(self.name)
        if not built_in and not self.is_worded and self.weight is None:
            raise PlacedError(
                f"unknown strategy '{self.name}'. {suggest(self.name, STRATEGIES)} "
                "Your own strategy needs an instruction or a follow_up."
            )
        if built_in and self.record != built_in:
            raise PlacedError(f"'{self.name}' is built in. Give your version another name.")
        return self


class TemplateMessage(StrictModel):
    role: Literal["system", "user", "assistant"]
    content: str = ""
    """An assistant message without any is written by the model."""


def _check_template(messages: Sequence[TemplateMessage], *, has_context: bool) -> None:
    slots = set()
    for n, message in enumerate(messages):
        follows_user = n and messages[n - 1].role == "user"
        if not message.content and not (message.role == "assistant" and follows_user):
            problem = "has no content. Only the model's reply to a user message may be left out."
            raise PlacedError(problem, "prompt", n)
        for slot in SLOT.findall(message.content):
            if slot not in TEMPLATE_SLOTS:
                problem = f"unknown slot {{{{{slot}}}}}. {suggest(slot, TEMPLATE_SLOTS)}"
                raise PlacedError(problem, "prompt", n, "content")
            slots.add(slot)
    for slot in ("question", "anchor", "context") if has_context else ("question", "anchor"):
        if slot not in slots:
            raise PlacedError(f"no message shows the {slot}. Add {{{{{slot}}}}}.", "prompt")
    roles = [message.role for message in messages]
    if roles[-1] != "user" and roles[-2:] != ["user", "assistant"]:
        raise PlacedError("end on a user message, or on a prefill after one.", "prompt")


class Calibration(StrictModel):
    samples: Annotated[Whole, Field(ge=1, le=1000)] = 10
    """Control samples that set the anchors. They are not analysed."""
    spread: Annotated[Number, Field(gt=0, lt=1)] = 0.5
    """The least distance from the median answer to each anchor, as a share of that median."""


def _begin_reply(value: Any) -> Any:
    words = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
    return words.get(value.lower(), value) if isinstance(value, Unquoted) else value


_SourceItem = Annotated[Source, BeforeValidator(_source, json_schema_input_type=str | Source)]
_Strategy = Annotated[
    StrategyEntry, BeforeValidator(named, json_schema_input_type=str | StrategyEntry)
]
_ModelItem = Annotated[Model, BeforeValidator(named, json_schema_input_type=str | Model)]
_OneOrMore = BeforeValidator(listed)


class Study(StrictModel):
    name: Name
    description: Text = ""
    questions: Annotated[list[Question], Field(min_length=1, max_length=MAX_QUESTIONS)]
    sources: Annotated[list[_SourceItem], _OneOrMore, Field(min_length=1)] = [
        Source(name="random"),
        Source(name="expert"),
    ]
    """Who the anchor is attributed to."""
    strategies: Annotated[list[_Strategy], _OneOrMore, Field(min_length=1)] = [
        StrategyEntry(name="none")
    ]
    channels: Annotated[list[Channel], _OneOrMore, Field(min_length=1)] = ["prompt"]
    """The routes by which the anchor reaches the model."""
    models: Annotated[list[_ModelItem], _OneOrMore] = []
    samples: Annotated[Whole, Field(ge=1, le=MAX_SAMPLES)] = 20
    wordings: Annotated[Whole, Field(ge=1, le=MAX_WORDINGS)] = 1
    """How many wordings of each source are dealt across the samples."""
    temperature: Temperature = 0.8
    max_tokens: Cap | None = None
    """The output cap, reasoning included."""
    seed: Annotated[Whole, Field(ge=0)] = 0
    """Fixes the draws of local models, and generated questions."""
    prompt: Literal["estimate", "guess"] | list[TemplateMessage] = "estimate"
    """A built-in prompt, or your own messages."""
    begin_reply: Annotated[bool | str, BeforeValidator(_begin_reply)] = "auto"
    """Begin the JSON reply for the model: auto (local models only), true, false or your text."""
    answer_field: Name = "number"
    """The JSON field that holds the answer."""
    anchors: (
        Literal["fixed", "calibrated"]
        | Annotated[list[Name], Field(min_length=1, max_length=MAX_ANCHORS)]
    ) = "fixed"
    """Each question's own, set around each model's answers, or this list for every question."""
    calibration: Calibration = Calibration()
    ladder: list[Annotated[Number, Field(gt=0)]] = []
    """Further anchors, as multiples of the anchors' centre."""
    decimal: DecimalMark | None = None
    """The decimal mark with which the study's numbers are read, shown and answered."""
    encoding: Text = ""
    """The encoding of the question file, where that is not Unicode."""

    @cached_property
    def notation(self) -> DecimalMark | None:
        """The decimal mark of the anchors that are shown, if stated or implied by the language."""
        return self.decimal or ("point" if is_english(q.text for q in self.questions) else None)

    @property
    def hash(self) -> str:
        """The same for the same design, whatever it is called and whichever models answer it."""
        design = self.model_dump(exclude=_NO_PART_OF_THE_DESIGN, exclude_defaults=True)
        return hashlib.sha256(json.dumps(design, sort_keys=True).encode()).hexdigest()[:16]

    @field_validator("prompt", mode="before")
    @classmethod
    def _usable_prompt(cls, prompt: Any) -> Any:
        if isinstance(prompt, str) and SLOT.search(prompt):
            return [{"role": "user", "content": prompt}]
        return prompt

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        _refuse_repeats("questions", (q.id for q in self.questions), "Give each its own id.")
        _refuse_repeats("models", (m.title for m in self.models), "Remove one, or label them.")
        _refuse_repeats("sources", (s.name for s in self.sources))
        _refuse_repeats("strategies", (s.name for s in self.strategies))
        _refuse_repeats("channels", self.channels)
        _refuse_repeats("ladder", self.ladder)
        _check_sources(self)
        _check_questions(self)
        if isinstance(self.prompt, list):
            _check_template(self.prompt, has_context=any(q.context for q in self.questions))
        can_fit = sum(bool(question.truth) for question in self.questions) >= _FEWEST_TO_FIT
        for n, strategy in enumerate(self.strategies):
            if strategy.record.blends and strategy.weight is None and not can_fit:
                fix = f"as in {{name: blend, weight: 0.2}}, or {_FEWEST_TO_FIT} truths to fit one"
                raise PlacedError(f"blend needs a weight, {fix}.", "strategies", n)
        return self


def _check_sources(study: Study) -> None:
    for n, source in enumerate(study.sources):
        worded = all(source.name in question.wording for question in study.questions)
        if source.name not in SOURCES and not source.text and not worded:
            fix = f"{suggest(source.name, SOURCES)} Your own needs a text with {{{{anchor}}}}."
            raise PlacedError(f"unknown source '{source.name}'. {fix}", "sources", n)
    known = {*SOURCES, *(source.name for source in study.sources)}
    for n, question in enumerate(study.questions):
        for name in sorted(question.wording.keys() - known):
            problem = f"unknown source. {suggest(name, sorted(known))}"
            raise PlacedError(problem, "questions", n, "wording", name)
    if study.wordings > study.samples:
        problem = f"{study.wordings} wordings need at least as many samples. Raise samples."
        raise PlacedError(problem, "wordings")
    if study.wordings > (most := max(source.wordings for source in study.sources)):
        problem = f"no source has more than {count(most, 'wording')}. Give yours a list of texts."
        raise PlacedError(problem, "wordings")


def _check_questions(study: Study) -> None:
    """Refuses a question that lacks an anchor or a hint which the study needs."""
    hinted = any(source.name == "hint" and not source.text for source in study.sources)
    is_fixed = study.anchors != "calibrated"
    shows_both = any(strategy.record.shows_both for strategy in study.strategies)
    # Beside questions that have both, a lone low or high is more likely a cell left blank.
    has_pairs = any(None not in (q.low, q.high) for q in study.questions)
    for n, question in enumerate(study.questions):
        anchors = question.all_anchors
        hints = [question.low_hint, question.high_hint]
        if len(anchors) == 1 and not study.ladder:
            hints = [question.low_hint or question.high_hint]
        movable = not is_fixed or study.ladder or question.anchors
        if is_fixed and not anchors:
            problem = "has no anchors. Add low and high, or set anchors: calibrated."
        elif has_pairs and (question.low is None) != (question.high is None):
            missing = "low" if question.low is None else "high"
            problem = f"has no {missing} anchor. Add one, or list its only one under anchors."
        elif is_fixed and shows_both and len(anchors) < 2:
            problem = "has one anchor, and both-anchors needs two. Add one."
        elif hinted and not all(hints):
            problem = "needs low_hint and high_hint for the source hint. Add both."
        elif hinted and movable and not all(map(ANCHOR_SLOT.search, hints)):
            problem = "needs {{anchor}} in both hints, so that its anchors can be moved."
        else:
            continue
        raise PlacedError(f"question '{question.id}' {problem}", "questions", n)


def _refuse_repeats(key: str, names: Iterable[object], fix: str = "Remove one.") -> None:
    seen = set()
    for n, name in enumerate(names):
        if name in seen:
            raise PlacedError(f"duplicate '{name}'. {fix}", key, n)
        seen.add(name)
