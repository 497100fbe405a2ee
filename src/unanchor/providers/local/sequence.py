"""What a request asks of the model, in tokens."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from random import Random
from typing import Any, Self

from unanchor.providers.local.chat import ChatTemplate, RefusedConversationError
from unanchor.providers.local.vocabulary import Opening, Vocabulary, begun_value, value_has_ended
from unanchor.records import Finish, Reply, Request, Tool

BRIEF_TOKENS = 8
VALUE_TOKENS = 32
REASONING_TOKENS = 200
FREE_TOKENS = 256
CONTEXT_LIMITED = "had too little context left for max_tokens, so the limit was lowered"

_OPEN_THOUGHT, _CLOSE_THOUGHT = "<think>", "</think>"


class UnaskableError(Exception):
    """The request cannot be put to this model. The message says why."""


@dataclass(frozen=True, slots=True)
class Script:
    """The model reads `prompt`, reasons if it is asked to, is given a bridge, and answers."""

    prompt: tuple[int, ...]
    answer_cap: int
    temperature: float = 0.0
    begun_reply: str = ""
    tools: tuple[Tool, ...] = ()
    reasoning_cap: int = 0  # 0: no reasoning, and the begun reply is part of the prompt
    bridge: tuple[int, ...] = ()  # a blank line and the begun reply
    bridge_from_thought: tuple[int, ...] = ()  # the same, after closing a thinking block
    starts_in_thought: bool = False
    opening: Opening | None = None  # the tokens that the answer may start with; None: any
    begun_value: str | None = None  # None: no JSON field is open, so only the turn's end stops it
    flags: tuple[str, ...] = ()

    @property
    def most_new_tokens(self) -> int:
        bridge = max(len(self.bridge), len(self.bridge_from_thought))
        return self.reasoning_cap + bridge + self.answer_cap

    @property
    def longest(self) -> int:
        return len(self.prompt) + self.most_new_tokens

    def bridge_after(self, reasoning: str) -> tuple[int, ...]:
        opened = self.starts_in_thought or _OPEN_THOUGHT in reasoning
        in_thought = opened and _CLOSE_THOUGHT not in reasoning
        return self.bridge_from_thought if in_thought else self.bridge


def write_script(
    request: Request, template: ChatTemplate, vocabulary: Vocabulary, context: int
) -> Script:
    reasons = request.reason_first and bool(request.begun_reply) and not request.brief
    answers_at_once = request.brief or (bool(request.begun_reply) and not reasons)
    try:
        prompt = template.render(request.messages, request.tools, thinking=not answers_at_once)
    except RefusedConversationError as error:
        raise UnaskableError(f"The model's chat template refused the messages: {error}") from error

    value = begun_value(request.begun_reply)
    # Tokens such as " 42" and " -" carry their own space. Given the space already, the model
    # could not write them, so it is held back and the first token has to supply it.
    opening: Opening | None = "space" if value is None else "number"
    if not request.begun_reply.endswith(" ") or opening not in vocabulary.openings:
        opening = None
    begun = request.begun_reply[:-1] if opening else request.begun_reply
    default_cap = FREE_TOKENS if value is None else VALUE_TOKENS
    script = Script(
        prompt=prompt.tokens,
        answer_cap=default_cap,
        temperature=1.0 if request.temperature is None else request.temperature,
        begun_reply=request.begun_reply,
        tools=request.tools,
        starts_in_thought=vocabulary.decode(prompt.tokens[-8:]).rstrip().endswith(_OPEN_THOUGHT),
        opening=opening,
        begun_value=value,
        flags=prompt.flags,
    )

    bridge = vocabulary.encode_continuation(f"\n\n{begun}")
    from_thought = vocabulary.encode_continuation(f"\n{_CLOSE_THOUGHT}\n\n{begun}")
    if reasons:
        cap = request.max_tokens or REASONING_TOKENS
        script = replace(script, reasoning_cap=cap, bridge=bridge, bridge_from_thought=from_thought)
    else:
        # Some templates open a thinking block whatever they are told.
        closes_thought = answers_at_once and script.starts_in_thought
        given = from_thought if closes_thought else vocabulary.encode_continuation(begun)
        cap = BRIEF_TOKENS if request.brief else request.max_tokens or default_cap
        script = replace(script, prompt=prompt.tokens + given, answer_cap=cap)
    return _within(script, context)


def _within(script: Script, context: int) -> Script:
    excess = script.longest - context
    if excess <= 0:
        return script
    if excess >= (script.reasoning_cap or script.answer_cap):
        raise UnaskableError(
            f"The prompt has {len(script.prompt):,} tokens, which leaves no room for a reply in "
            f"the model's context of {context:,}. Shorten it or use another model."
        )
    flags = (*script.flags, CONTEXT_LIMITED)
    if script.reasoning_cap:
        return replace(script, reasoning_cap=script.reasoning_cap - excess, flags=flags)
    return replace(script, answer_cap=script.answer_cap - excess, flags=flags)


REASONING_CUT = "had its reasoning cut at max_tokens, and answered from what it had written"
NOT_FINITE = "The model's logits were not finite. Try the dtype float32 or bfloat16."


class Sample:
    """Its randomness comes from its seed alone, whichever samples it is drawn beside."""

    def __init__(self, request_id: Any, seed: int) -> None:
        self.request_id = request_id
        self._random = Random(seed).random
        self.uniform = self._random()  # decides the next token

    def advance(self) -> None:
        self.uniform = self._random()


@dataclass(eq=False, slots=True)
class Branch:
    """The samples of one script that have drawn the same tokens so far, and so share all work."""

    script: Script
    samples: list[Sample]
    reasoning: tuple[int, ...] = ()
    bridge: tuple[int, ...] = ()  # given once the reasoning has ended
    answer: tuple[int, ...] = ()
    drawn: int = 0
    finish: Finish | None = None
    must_run_alone: bool = False
    path: "array[int]" = field(default_factory=lambda: array("i"))  # its slots in a token tree

    @property
    def written(self) -> tuple[int, ...]:
        """All that follows the prompt."""
        return self.reasoning + self.bridge + self.answer

    @property
    def unplaced(self) -> tuple[int, ...]:
        """What it has written that has no slot yet."""
        return self.written[len(self.path) - len(self.script.prompt) :]

    @property
    def tokens_left(self) -> int:
        """The most that one sample may still add."""
        if self._is_reasoning:
            return self.script.most_new_tokens - len(self.reasoning)
        return self.script.answer_cap - len(self.answer)

    @property
    def opening(self) -> Opening | None:
        """What restricts the next draw."""
        return None if self._is_reasoning or self.answer else self.script.opening

    def portions(self, size: int) -> list[Self]:
        if not self.script.temperature:
            return [self]
        starts = range(0, len(self.samples), size)
        return [replace(self, samples=self.samples[start : start + size]) for start in starts]

    def split(self, tokens: Sequence[int], vocabulary: Vocabulary) -> list[Self]:
        """The branches that follow once each sample has drawn its token."""
        by_token = defaultdict(list)
        for sample, token in zip(self.samples, tokens, strict=True):
            by_token[token].append(sample)
            sample.advance()
        branches = [self] if len(by_token) == 1 else [replace(self) for _ in by_token]
        for branch, (token, samples) in zip(branches, by_token.items(), strict=True):
            branch.samples = samples
            branch.accept(token, vocabulary)
        return branches

    def accept(self, token: int, vocabulary: Vocabulary) -> None:
        self.drawn += 1
        ends_turn = token in vocabulary.turn_enders
        if self._is_reasoning:
            if not ends_turn:
                self.reasoning += (token,)
            if ends_turn or len(self.reasoning) == self.script.reasoning_cap:
                self.bridge = self.script.bridge_after(vocabulary.decode(self.reasoning))
        elif ends_turn:
            self.finish = "stop"
        else:
            self.answer += (token,)
            if self._value_has_ended(vocabulary):
                self.finish = "stop"
            elif len(self.answer) == self.script.answer_cap:
                self.finish = "length"

    def reply(self, vocabulary: Vocabulary) -> Reply:
        assert self.finish is not None
        was_cut = 0 < self.script.reasoning_cap == len(self.reasoning)
        return Reply(
            text=NOT_FINITE if self.finish == "error" else self._text(vocabulary),
            finish=self.finish,
            reasoning=vocabulary.decode(self.reasoning) if self.reasoning else "",
            input_tokens=len(self.script.prompt) + len(self.bridge),
            output_tokens=self.drawn,
            flags=self.script.flags + ((REASONING_CUT,) if was_cut else ()),
        )

    @property
    def _is_reasoning(self) -> bool:
        return self.script.reasoning_cap > 0 and not self.bridge

    def _value_has_ended(self, vocabulary: Vocabulary) -> bool:
        begun = self.script.begun_value
        if begun is None or not any(map(vocabulary.may_end_value, self.answer)):
            return False  # without decoding, which would cost more than the rest of a step
        return value_has_ended(begun + self._continuation(vocabulary))

    def _text(self, vocabulary: Vocabulary) -> str:
        if not self.script.begun_reply:
            return vocabulary.decode(self.answer)
        return self.script.begun_reply + self._continuation(vocabulary)

    def _continuation(self, vocabulary: Vocabulary) -> str:
        text = vocabulary.decode_continuation(self.answer)
        return text.removeprefix(" ") if self.script.opening else text


_FIRST_GUESS = 256  # tokens in a reply, until some have finished
_MARGIN = 1.5


class ReplyLengths:
    """Learnt for each limit. Tokens of unfinished replies count, or short ones would mislead."""

    def __init__(self) -> None:
        self._drawn: Counter[int] = Counter()
        self._finished: Counter[int] = Counter()

    def note_draw(self, branch: Branch) -> None:
        self._drawn[branch.script.most_new_tokens] += len(branch.samples)
        if branch.finish:
            self._finished[branch.script.most_new_tokens] += len(branch.samples)

    def tokens_to_come(self, branch: Branch) -> int:
        limit = branch.script.most_new_tokens
        usual = (self._drawn[limit] + _FIRST_GUESS) / (self._finished[limit] + 1)
        each = min(branch.tokens_left, round(_MARGIN * usual))
        # Greedy samples never part, so they count once.
        return each * len(branch.samples) if branch.script.temperature else each
