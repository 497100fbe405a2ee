"""A request in tokens, and its replies while they are being written."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from random import Random
from typing import Any, Self

from unanchor.providers.local.chat import THINK_TAGS, ChatTemplate, RefusedRequestError, Thinking
from unanchor.providers.local.prefix_tree import Ints, Node
from unanchor.providers.local.vocabulary import Opening, Vocabulary, begun_value, value_has_ended
from unanchor.records import Finish, Reply, Request, Tool

BRIEF_TOKENS = 8
VALUE_TOKENS = 32
REASONING_TOKENS = 200
FREE_TOKENS = 256
CONTEXT_LIMITED = "had too little context left for max_tokens, so the limit was lowered"
REASONING_CUT = "had its reasoning cut at max_tokens, and answered from what it had written"
NOT_FINITE = "The model's logits were not finite. Try the dtype float32 or bfloat16."

# Until some replies have finished, they are taken to fill this share of their limit, and the
# guess weighs as much as this many replies.
_GUESSED_SHARE, _GUESS_WEIGHT = 0.8, 8


@dataclass(frozen=True, slots=True)
class TokenizedRequest:
    """The model reads `prompt`, reasons if it is asked to, is given a bridge, and answers."""

    prompt: tuple[int, ...]
    answer_cap: int
    temperature: float = 0.0
    begun_reply: str = ""
    tools: tuple[Tool, ...] = ()
    reasoning_cap: int = 0  # 0: no reasoning, and the prefill is part of the prompt
    bridge: tuple[int, ...] = ()  # a blank line and the prefill
    bridge_from_thought: tuple[int, ...] = ()  # the same, after closing a thinking block
    thinking: Thinking = THINK_TAGS
    starts_in_thought: bool = False
    opening: Opening | None = None  # the tokens that the answer may start with; None: any
    begun_value: str | None = None  # None: no JSON field is open, so only the turn's end stops it
    flags: tuple[str, ...] = ()

    @property
    def most_new_tokens(self) -> int:
        return self.reasoning_cap + len(self.bridge_from_thought) + self.answer_cap

    @property
    def longest(self) -> int:
        return len(self.prompt) + self.most_new_tokens

    def bridge_after(self, reasoning: str) -> tuple[int, ...]:
        opened = self.starts_in_thought or self.thinking.start in reasoning
        in_thought = opened and self.thinking.end.strip() not in reasoning
        return self.bridge_from_thought if in_thought else self.bridge


def tokenize(
    request: Request, template: ChatTemplate, vocabulary: Vocabulary, context: int
) -> TokenizedRequest:
    reasons = request.reason_first and bool(request.begun_reply) and not request.brief
    answers_at_once = request.brief or (bool(request.begun_reply) and not reasons)
    effort = "none" if answers_at_once else request.settings.get("reasoning_effort", "")
    prompt, flags = template.render(request.messages, request.tools, effort)

    value = begun_value(request.begun_reply)
    # Tokens such as " 42" and " -" carry their own space. Given the space already, the model
    # could not write them, so it is held back and the first token has to supply it.
    opening: Opening | None = "space" if value is None else "number"
    if not request.begun_reply.endswith(" ") or opening not in vocabulary.openings:
        opening = None
    begun = request.begun_reply[:-1] if opening else request.begun_reply
    thinking = template.thinking
    in_thought = vocabulary.decode(prompt[-8:]).rstrip().endswith(thinking.start)
    skip = ""
    if effort == "none":  # some templates open a thinking block whatever they are told
        skip, in_thought = thinking.end if in_thought else thinking.skip, False
    encode = vocabulary.encode_continuation
    prompt += encode(skip if reasons else skip + begun, is_markup=bool(skip))
    answer_cap = FREE_TOKENS if value is None else VALUE_TOKENS
    if not reasons:
        answer_cap = BRIEF_TOKENS if request.brief else request.max_tokens or answer_cap
    tokenized = TokenizedRequest(
        prompt=prompt,
        answer_cap=answer_cap,
        temperature=1.0 if request.temperature is None else request.temperature,
        begun_reply=request.begun_reply,
        tools=request.tools,
        reasoning_cap=(request.max_tokens or REASONING_TOKENS) if reasons else 0,
        bridge=encode(f"\n\n{begun}") if reasons else (),
        bridge_from_thought=encode(thinking.end + begun, is_markup=True) if reasons else (),
        thinking=thinking,
        starts_in_thought=in_thought,
        opening=opening,
        begun_value=value,
        flags=flags,
    )
    return _within_context(tokenized, context)


def _within_context(request: TokenizedRequest, context: int) -> TokenizedRequest:
    excess = request.longest - context
    if excess <= 0:
        return request
    if excess >= (request.reasoning_cap or request.answer_cap):
        raise RefusedRequestError(
            f"The prompt has {len(request.prompt):,} tokens, which leaves no room for a reply in "
            f"the model's context of {context:,}. Shorten it or use another model."
        )
    flags = (*request.flags, CONTEXT_LIMITED)
    if request.reasoning_cap:
        return replace(request, reasoning_cap=request.reasoning_cap - excess, flags=flags)
    return replace(request, answer_cap=request.answer_cap - excess, flags=flags)


class Sample:
    """One reply that is wanted. Its draws come from its seed alone, whatever shares its batch."""

    def __init__(self, request_id: Any, seed: int) -> None:
        self.request_id = request_id
        self.random = Random(seed).random
        self.uniform = self.random()  # decides the next token


@dataclass(eq=False, slots=True)
class Sequence:
    """The samples of one request that have drawn the same tokens so far, and so share all work."""

    request: TokenizedRequest
    samples: list[Sample]
    written: Ints = field(default_factory=lambda: array("i"))  # reasoning, bridge and answer
    reasoning_end: int = 0  # places in `written`, which are 0 until the bridge is given
    answer_start: int = 0
    drawn: int = 0
    finish: Finish | None = None
    avoids_tree: bool = False
    node: Node = field(default_factory=Node)  # where it ends in the prefix tree

    @property
    def text(self) -> tuple[int, ...]:
        return self.request.prompt + tuple(self.written)

    @property
    def tokens_left(self) -> int:
        """The most that one sample may still add."""
        if self._is_reasoning:
            return self.request.most_new_tokens - len(self.written)
        return self.request.answer_cap - len(self.written) + self.answer_start

    @property
    def most_forks(self) -> int:
        """How many sequences it may become. Greedy samples never part."""
        return len(self.samples) if self.request.temperature else 1

    @property
    def opening(self) -> Opening | None:
        """The set of tokens to which the next draw is restricted, if any."""
        is_first = len(self.written) == self.answer_start and not self._is_reasoning
        return self.request.opening if is_first else None

    def unplaced_tokens(self) -> Ints:
        """Returns what it has written that is not in the prefix tree yet."""
        return self.written[self.node.start + len(self.node.tokens) - len(self.request.prompt) :]

    def in_groups(self, size: int) -> list[Self]:
        if self.most_forks <= size:
            return [self]
        return [self._copy(self.samples[n : n + size]) for n in range(0, len(self.samples), size)]

    def fork(self, tokens: list[int], vocabulary: Vocabulary) -> list[Self]:
        """Gives each sample its token. Returns itself, and a copy for each further token."""
        for sample in self.samples:
            sample.uniform = sample.random()
        forks = [self]
        if len(set(tokens)) > 1:
            by_token = defaultdict(list)
            for sample, token in zip(self.samples, tokens, strict=True):
                by_token[token].append(sample)
            self.samples = by_token.pop(tokens[0])
            for token, samples in by_token.items():
                forks.append(self._copy(samples))
                forks[-1].append(token, vocabulary)
        self.append(tokens[0], vocabulary)
        return forks

    def append(self, token: int, vocabulary: Vocabulary) -> None:
        self.drawn += 1
        if not (ends_turn := token in vocabulary.turn_enders):
            self.written.append(token)
        if self._is_reasoning:
            if ends_turn or len(self.written) == self.request.reasoning_cap:
                self.reasoning_end = len(self.written)
                self.written.extend(self.request.bridge_after(vocabulary.decode(self.written)))
                self.answer_start = len(self.written)
        elif ends_turn or self._value_has_ended(vocabulary):
            self.finish = "stop"
        elif len(self.written) - self.answer_start == self.request.answer_cap:
            self.finish = "length"

    def reply(self, vocabulary: Vocabulary) -> Reply:
        assert self.finish is not None
        request = self.request
        begun = request.begun_reply
        text = begun + self._continuation(vocabulary) if begun else vocabulary.decode(self.written)
        was_cut = 0 < request.reasoning_cap == self.reasoning_end
        return Reply(
            text=NOT_FINITE if self.finish == "error" else text,
            finish=self.finish,
            reasoning=vocabulary.decode(self.written[: self.reasoning_end]),
            input_tokens=len(request.prompt) + self.answer_start - self.reasoning_end,
            output_tokens=self.drawn,
            flags=request.flags + ((REASONING_CUT,) if was_cut else ()),
        )

    @property
    def _is_reasoning(self) -> bool:
        return self.request.reasoning_cap > 0 and not self.answer_start

    def _copy(self, samples: list[Sample]) -> Self:
        return replace(self, samples=samples, written=self.written[:])

    def _value_has_ended(self, vocabulary: Vocabulary) -> bool:
        begun, start = self.request.begun_value, self.answer_start
        if begun is None or not any(map(vocabulary.may_end_value, self.written[start:])):
            return False  # without decoding, which would cost more than the rest of a step
        return value_has_ended(begun + self._continuation(vocabulary))

    def _continuation(self, vocabulary: Vocabulary) -> str:
        text = vocabulary.decode_continuation(self.written[self.answer_start :])
        return text.removeprefix(" ") if self.request.opening else text


class ReplyLengths:
    """Learns how much room to keep for replies, which mostly end long before their limit.

    The tokens of unfinished replies count too, or the short ones that end first would mislead.
    """

    def __init__(self) -> None:
        self._drawn: Counter[tuple[int, int]] = Counter()  # by the caps of the request
        self._finished: Counter[tuple[int, int]] = Counter()

    def note_draws(self, sequences: Iterable[Sequence]) -> None:
        for sequence in sequences:
            caps = sequence.request.reasoning_cap, sequence.request.answer_cap
            self._drawn[caps] += len(sequence.samples)
            if sequence.finish:
                self._finished[caps] += len(sequence.samples)

    def tokens_to_come(self, sequence: Sequence) -> int:
        caps = sequence.request.reasoning_cap, sequence.request.answer_cap
        guessed = _GUESS_WEIGHT * _GUESSED_SHARE * min(sum(caps), FREE_TOKENS)
        usual = (self._drawn[caps] + guessed) / (self._finished[caps] + _GUESS_WEIGHT)
        return min(sequence.tokens_left, round(usual)) * sequence.most_forks
