"""One reply while it is being written."""

from collections import deque
from random import Random

from unanchor.providers.local.draws import Draw
from unanchor.providers.local.json_field import value_has_ended
from unanchor.providers.local.script import Script
from unanchor.providers.local.vocabulary import Vocabulary
from unanchor.records import Finish, Reply, Request

REASONING_CUT = "had its reasoning cut at max_tokens, and answered from what it had written"
NOT_FINITE = "The model's logits were not finite. Try the dtype float32 or bfloat16."


class Sample:
    def __init__(
        self, position: int, request: Request, script: Script, vocabulary: Vocabulary
    ) -> None:
        self.position = position
        self.request = request
        self.script = script
        self.finish: Finish | None = None
        self.unread: deque[int] = deque()  # tokens that the model must read before the next draw
        self._vocabulary = vocabulary
        self._random = Random(request.seed)
        self._is_reasoning = script.reasoning_cap > 0
        self._reasoning: list[int] = []
        self._answer: list[int] = []
        self._given = len(script.prompt)
        self._drawn = 0

    def next_draw(self, row: int) -> Draw:
        opening = None if self._is_reasoning or self._answer else self.script.opening
        return Draw(row, self.request.temperature, opening, self._random.random())

    def accept(self, token: int | None) -> None:
        """Take the token that was drawn, or None if the logits allowed no draw."""
        if token is None:
            self.finish = "error"
            return
        self._drawn += 1
        if self._is_reasoning:
            self._reason(token)
        else:
            self._extend_answer(token)

    def reply(self) -> Reply:
        assert self.finish is not None
        was_cut = 0 < self.script.reasoning_cap == len(self._reasoning)
        return Reply(
            text=NOT_FINITE if self.finish == "error" else self._text(),
            finish=self.finish,
            reasoning=self._vocabulary.decode(self._reasoning),
            input_tokens=self._given,
            output_tokens=self._drawn,
            flags=self.script.flags + ((REASONING_CUT,) if was_cut else ()),
        )

    def _reason(self, token: int) -> None:
        turn_ended = token in self._vocabulary.turn_enders
        if not turn_ended:
            self._reasoning.append(token)
            self.unread.append(token)
        if turn_ended or len(self._reasoning) == self.script.reasoning_cap:
            self._is_reasoning = False
            bridge = self.script.bridge_after(self._vocabulary.decode(self._reasoning))
            self.unread.extend(bridge)
            self._given += len(bridge)

    def _extend_answer(self, token: int) -> None:
        if token in self._vocabulary.turn_enders:
            self.finish = "stop"
            return
        self._answer.append(token)
        self.unread.append(token)
        begun_value = self.script.begun_value
        if begun_value is not None and value_has_ended(begun_value + self._continuation()):
            self.finish = "stop"
        elif len(self._answer) == self.script.answer_cap:
            self.finish = "length"

    def _text(self) -> str:
        if not self.request.begun_reply:
            return self._vocabulary.decode(self._answer)
        return self.request.begun_reply + self._continuation()

    def _continuation(self) -> str:
        text = self._vocabulary.decode_continuation(self._answer)
        return text.removeprefix(" ") if self.script.opening else text
