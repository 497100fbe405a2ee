"""Applies a chosen fix around the user's own model call, in production."""

import inspect
import json
import logging
import math
from collections.abc import Awaitable, Callable, Generator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from unanchor.answers import Answer, Expected, read_answers
from unanchor.audit.prompt.case import Case, Edits
from unanchor.audit.prompt.prompt_file import MAX_PROMPT_BYTES, chat_messages, chat_template
from unanchor.audit.prompt.syntaxes import PLAIN, VERBATIM
from unanchor.audit.prompt.template import Script, Template
from unanchor.audit.rewrite.chats import as_reply, begun_reply, map_texts, with_answer
from unanchor.audit.rewrite.redaction import WITHHELD, Found, Redaction, redacted, redacted_case
from unanchor.errors import UnanchorError
from unanchor.inputs import cell_text, column_key, read_text
from unanchor.inputs.yaml_file import Document
from unanchor.json_path import first_step
from unanchor.numerals import DecimalMark, cell_numeral
from unanchor.records import Message, Reply
from unanchor.store.migrations import with_expected
from unanchor.strategies import blend

FILE_NAME = "fix.json"
_FORMAT = 3
Given = Mapping[str, object] | Sequence[Mapping[str, Any]]  # a case, or messages
Steps = Generator[Any, object, Any]  # yields what to call with, and is sent each reply
log = logging.getLogger("unanchor")


@dataclass(frozen=True)
class Rewritten:
    messages: list[dict[str, Any]]
    withheld: Found  # the values that each number was found to have
    case: dict[str, object] = field(default_factory=dict)  # for a function, its arguments

    @property
    def missing(self) -> list[str]:
        """The numbers that were to be withheld, and were not found."""
        return [name for name, values in self.withheld.items() if not values]


@dataclass(frozen=True)
class FixedReply:
    reply: Any  # as your call returned it, with any begun reply and blend written in
    answer: float | str | None  # None if the reply holds none
    missing: list[str]


@dataclass(frozen=True)
class Fix:
    """What `unanchor fix` chose, for production. It imports neither polars nor torch.

    Example:
        fix = unanchor.Fix.load("runs/refund")
        rewritten = fix.rewrite(messages)  # send rewritten.messages; see rewritten.missing
    """

    strategy: str
    prompt: dict[str, Any]  # a chat template; empty for a log
    weight: float = 0.0
    number: str = ""  # the one that a blend gives the weight to
    expected: Expected = field(default_factory=Expected)
    decimal: DecimalMark | None = None  # of that number, where it is given as text
    multiple: float = 1  # 1000 if the prompt wrote "k" after its slot
    scale: float = 1.0  # a blend multiplies the number by this first
    # What is done to messages that are ready to be sent.
    redactions: list[Redaction] = field(default_factory=list)
    instruction: str = ""
    follow_up: str = ""
    reasoning: bool = False
    system: str = ""
    is_revised: bool = True  # `prompt` has all of that built in
    function_takes: str = ""  # "keywords" or "case", where the fix is for a function

    @classmethod
    def load(cls, path: str | Path) -> "Fix":
        """Reads the fix.json that `unanchor fix` wrote, given that file or its folder."""
        path = Path(path) / FILE_NAME if Path(path).is_dir() else Path(path)
        try:
            fields = json.loads(read_text(path, limit=2 * MAX_PROMPT_BYTES))
            if (version := fields.pop("format")) > _FORMAT:
                raise UnanchorError(f"{path}: written by a newer unanchor. Upgrade unanchor.")
            if version < 3:
                fields = with_expected(fields)
            return TypeAdapter(cls).validate_python(vars(cls(**fields)))
        except (ValueError, LookupError, TypeError, AttributeError):
            raise UnanchorError(f"{path}: not a fix. `unanchor fix` writes one.") from None

    def to_json(self) -> str:
        return json.dumps({"format": _FORMAT, **asdict(self)}, indent=2)

    def rewrite(self, given: Given) -> Rewritten:
        """What to send, from your own list of messages or from a case. `given` is not changed."""
        if isinstance(given, Mapping):
            return self._of_case(given)
        if not self._rewrites:
            raise UnanchorError(
                "this fix is a whole template, and rewrites no messages. Pass a case."
            )
        if not (given and all(isinstance(each, Mapping) for each in given)):
            raise UnanchorError("a fix takes a case, or a list of messages that are all mappings.")
        if self.system:
            others = (each for each in given if each.get("role") not in ("system", "developer"))
            given = [{"role": "system", "content": self.system}, *others]
        if self.reasoning and not self.follow_up and begun_reply(given):
            given = given[:-1]  # it would leave the model no room to reason
        texts: list[Message] = []
        map_texts(given, lambda text: texts.append(text) or text.content)  # type: ignore[func-returns-value]
        filled, withheld = redacted(Template(tuple(texts), VERBATIM), self.redactions, self.decimal)
        changed = iter(self._instructed(filled).texts())
        return Rewritten(map_texts(given, lambda _: next(changed)), withheld)

    def ask(self, call: Callable[..., Any], given: Given) -> Any:
        """Sends `rewrite(given)` through `call(messages)`, with any second turn and any blend.

        Returns:
            The whole `reply`, its `answer` and what was `missing`; to be awaited if `call` is.
        """

        def steps() -> Steps:
            rewritten, reply, read, value = yield from self._steps(given)
            if value is not None and read.value is not None:
                mark: DecimalMark | None = "comma" if self.expected.decimal_comma else None
                reply = with_answer(reply, read.value, value, lambda r: self._read(r).value, mark)
            return FixedReply(reply, read.label if value is None else value, rewritten.missing)

        return self._drive(call, steps())

    def wrap(self, call: Callable[..., Any]) -> Callable[..., Any]:
        """Turns `call(messages) -> reply` into `estimate(**case) -> answer`, async if it is.

        A reply without an answer raises UnanchorError.
        """

        def steps(case: Mapping[str, object]) -> Steps:
            rewritten, reply, read, value = yield from self._steps(case)
            for name in rewritten.missing:
                log.warning("%s was not found in this case, and so was not withheld.", name)
            if read.status != "answered":
                raise UnanchorError(f"the reply held no answer ({read.rule}): {str(reply)[:200]!r}")
            return read.label if value is None else value

        return lambda **case: self._drive(call, steps(case))

    def _drive(self, call: Callable[..., Any], steps: Steps) -> Any:
        def send(sent: Any) -> Any:
            return call(**sent) if self.function_takes == "keywords" else call(sent)

        async def finish(reply: Awaitable[object]) -> Any:
            try:
                while True:
                    reply = send(steps.send(await reply))
            except StopIteration as done:
                return done.value

        reply = send(next(steps))
        if inspect.isawaitable(reply):
            return finish(reply)
        try:
            while True:
                reply = send(steps.send(reply))
        except StopIteration as done:
            return done.value

    def _steps(self, given: Given) -> Steps:
        rewritten = self.rewrite(given)
        messages, begun = rewritten.messages, begun_reply(rewritten.messages)
        result = yield rewritten.case if self.function_takes else messages
        reasons, follow_up = self.reasoning, self.follow_up
        if self.prompt and self.is_revised:
            reasons, follow_up = self._template.reasoning, self._template.follow_up
        if follow_up:
            said = Message("assistant", as_reply(result, begun).shown)
            earlier, begun = messages[: -1 if begun else None], "" if reasons else begun
            result = yield [*earlier, *chat_messages([said, Message("user", follow_up)], begun)]
        reply = as_reply(result, begun)
        read = self._read(reply)
        value, numbers = read.value, rewritten.withheld.get(self.number, [])
        if value is not None and len(numbers) == 1:
            value = blend(value, numbers[0], self.weight, self.scale)
        return rewritten, reply.text if begun and not reply.tool_calls else result, read, value

    def _read(self, reply: Reply) -> Answer:
        return read_answers(reply, self.expected, self.expected.paths)[0]

    @cached_property
    def _template(self) -> Template:
        if not self.prompt:
            raise UnanchorError("this fix was made from a log. Pass it a list of messages.")
        return chat_template(Document(FILE_NAME, self.prompt))

    def _of_case(self, case: Mapping[str, object]) -> Rewritten:
        template, given = self._template, {column_key(name): v for name, v in case.items()}
        needed = template.slots() if template.syntax is PLAIN else []
        blended = [self.number] if self.number and self.is_revised else []
        for name in (*needed, *blended):
            if given.keys().isdisjoint(map(column_key, (name, first_step(name)))):
                raise UnanchorError(f"the case has no '{name}'. Pass it as a keyword argument.")
        texts = {key: cell_text(value) for key, value in given.items()}

        def value_of(key: str, text: str) -> object:
            if text == texts[key]:
                return given[key]
            return (
                None
                if text == WITHHELD
                else text
                if isinstance(given[key], str)
                else json.loads(text)
            )

        if self.is_revised:
            applied = template.filled(given)
            withheld = {name: [self._as_number(given[column_key(name)])] for name in blended}
        else:
            applied, withheld = self._applied(Case("the case", template, texts, value_of=value_of))
        turn, arguments = applied.script({})[0], {}
        messages = chat_messages(turn.messages, "" if turn.reason_first else turn.begun_reply)
        if self.function_takes:  # its "prompt" is one message for each argument: `name = value`
            parts = (message.content.partition(" = ") for message in applied.messages)
            sent = texts | {column_key(name): text for name, _, text in parts}
            arguments = {name: value_of(column_key(name), sent[column_key(name)]) for name in case}
        return Rewritten(messages, withheld, arguments)

    @property
    def _rewrites(self) -> bool:
        return bool(self.redactions or self.instruction or self.follow_up or self.system)

    def _instructed(self, filled: Template) -> Template:
        return instructed(filled, self.instruction, self.follow_up, self.reasoning)

    def _applied(self, case: Case) -> tuple[Template, Found]:
        filled, withheld = redacted_case(case, self.redactions, self.decimal)
        if self.system:
            others = (each for each in filled.messages if each.role != "system")
            filled = replace(filled, messages=(Message("system", self.system), *others))
        return self._instructed(filled), withheld

    def _write(self, case: Case, edits: Edits) -> Script:
        """What the gate sends, which is what `rewrite` would."""
        if self._rewrites:
            return self._applied(case.edited(edits))[0].script({})
        if any(isinstance(site.holder, int) for site in edits):
            raise UnanchorError(
                "--fix: this fix replaces the whole template, so only columns can be varied. Name "
                "them with --only, or audit the fixed-prompt file."
            )
        return replace(case.edited(edits), template=self._template).script()

    def _as_number(self, value: Any) -> float:
        number = None
        if isinstance(value, str):
            found = cell_numeral(value, self.decimal)
            number = found.value * max(found.multiple, self.multiple) if found else None
        else:
            with suppress(TypeError, ValueError):
                number = float(value) * self.multiple
        if number is None or not math.isfinite(number):
            raise UnanchorError(f"{self.number} is {value!r}, and a blend needs it as a number.")
        return number


def instructed(template: Template, instruction: str, follow_up: str, reasoning: bool) -> Template:
    """With the instruction at the end of the last user message."""
    messages = list(template.messages)
    if instruction:
        last = max((n for n, each in enumerate(messages) if each.role == "user"), default=0)
        text = messages[last].content
        added = f"{instruction}\n" if text.endswith("\n") else f"\n{instruction}"
        messages[last] = replace(messages[last], content=text + added)
    reasoning, follow_up = reasoning or template.reasoning, follow_up or template.follow_up
    return replace(template, messages=tuple(messages), reasoning=reasoning, follow_up=follow_up)
