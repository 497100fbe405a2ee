"""Applies a chosen fix around the user's own model call, in production."""

import hashlib
import inspect
import json
import logging
import math
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Generator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, overload

from pydantic import TypeAdapter, ValidationError

from unanchor.answers import Expected, read_answers
from unanchor.audit.numbers.finder import Finder
from unanchor.audit.numbers.learning import NEARLY_ALWAYS
from unanchor.audit.prompt.case import Case, Edits, Site
from unanchor.audit.prompt.prompt_file import (
    MAX_PROMPT_BYTES,
    chat_messages,
    chat_template,
    template_data,
)
from unanchor.audit.prompt.syntaxes import PLAIN, VERBATIM
from unanchor.audit.prompt.template import Script, Template
from unanchor.audit.rewrite import chats
from unanchor.audit.rewrite.chats import as_reply, begun_reply, role_of, with_answer
from unanchor.audit.rewrite.upgrade import upgraded
from unanchor.audit.rewrite.withholding import WITHHELD, Outcome, withhold
from unanchor.errors import UnanchorError
from unanchor.inputs.text import read_text
from unanchor.inputs.values import cell_text, column_key
from unanchor.inputs.yaml_file import Document
from unanchor.json_path import first_step
from unanchor.numerals import DecimalMark, cell_numeral
from unanchor.records import Message
from unanchor.strategies import blend
from unanchor.wording import KEY_MASK, listing, quantity, without_keys

FILE_NAME = "fix.json"
_FORMAT = 3
Given = Mapping[str, object] | Sequence[Any]  # a case, or messages
Estimate = float | str
Steps = Generator[Any, object, Any]  # yields what to call with, and is sent each reply
T = TypeVar("T")
log = logging.getLogger("unanchor")


@dataclass(frozen=True, kw_only=True)
class Rewritten(Outcome):
    """What to send, and what became of each number.

    Attributes:
        messages: Yours, in their own form, or those of the fix's template.
        case: For a function, its arguments.
        withheld: The values that each number was found to have.
        unaccounted: Quantities that are still in a number's place, and may be it. Send
            `messages` only if this is empty.
        guessed: Numbers that were withheld, but not worded or written as in the fix's cases.
    """

    messages: list[Any]
    case: dict[str, object] = field(default_factory=dict)

    @property
    def missing(self) -> list[str]:
        """The numbers that were to be withheld, and were not found."""
        return [name for name, values in self.withheld.items() if not values]


@dataclass(frozen=True)
class FixedReply:
    """A reply to a request that a fix rewrote."""

    reply: Any  # as your call returned it, with any prefill and blend written in
    answer: Estimate | None  # None if the reply holds none
    missing: list[str]


@dataclass(frozen=True)
class Fix:
    """What `unanchor fix` chose, for production. It imports neither polars nor torch.

    Example:
        fix = unanchor.Fix.load("runs/refund")
        result = fix.ask(call_model, messages)
    """

    strategy: str
    outcome: str = ""  # of the run that chose it; empty if that is not known
    made_for: str = ""  # the `prompt_id` of the prompt that it was chosen on
    prompt: dict[str, Any] = field(default_factory=dict)  # that prompt, unless it was a log
    template: dict[str, Any] = field(default_factory=dict)  # a revision that is the whole fix
    function_takes: str = ""  # "keywords" or "case", where the fix is for a function
    expected: Expected = field(default_factory=Expected)
    decimal: DecimalMark | None = None  # of the numbers in the prompt
    # What is done to messages that are ready to be sent.
    finders: list[Finder] = field(default_factory=list)
    drops_lines: bool = False  # a line that only labels a withheld number goes with it
    instruction: str = ""
    follow_up: str = ""
    reasoning: bool = False
    system: str = ""
    # A blend gives `weight` to `scale` × `number`.
    number: str = ""
    weight: float = 0.0
    scale: float = 1.0
    multiple: float = 1  # 1000 if the prompt wrote "k" after the number's slot

    @classmethod
    def load(cls, path: str | Path) -> "Fix":
        """Reads the fix.json that `unanchor fix` wrote, given that file or its folder."""
        path = Path(path) / FILE_NAME if Path(path).is_dir() else Path(path)
        try:
            fields = json.loads(read_text(path, limit=4 * MAX_PROMPT_BYTES))
            if (version := fields.pop("format")) > _FORMAT:
                raise UnanchorError(f"{path}: written by a newer unanchor. Upgrade unanchor.")
            fields = upgraded(fields) if version < _FORMAT else fields
            return TypeAdapter(cls).validate_python(fields, extra="forbid")
        except ValidationError as error:
            cause = f"{'.'.join(map(str, error.errors()[0]['loc']))}: {error.errors()[0]['msg']}"
        except ValueError as error:
            cause = str(error)
        except (LookupError, TypeError, AttributeError):
            cause = "a field is missing"
        raise UnanchorError(f"{path}: not a fix ({cause}). `unanchor fix` writes one.")

    def to_json(self) -> str:
        """Masks any API key or password, since fix.json is meant to be committed."""
        texts = {n: keys_masked(getattr(self, n)) for n in ("prompt", "template", "system")}
        return json.dumps({"format": _FORMAT, **asdict(self), **texts}, indent=2)

    def rewrite(self, given: Given) -> Rewritten:
        """Returns what to send, given your own list of messages or a case. Neither is changed."""
        if isinstance(given, Mapping):
            return self._of_case(given)
        if not self._rewrites_messages:
            raise UnanchorError(
                "this fix is a whole template, and rewrites no messages. Pass a case."
            )
        if isinstance(given, str) or not (given and all(map(chats.is_message, given))):
            raise UnanchorError("a fix takes a case, or a list of messages that each have a role.")
        if self.system:
            others = (each for each in given if role_of(each) != "system")
            given = [{"role": "system", "content": _whole(self.system)}, *others]
        if self.reasoning and not self.follow_up and begun_reply(given):
            given = given[:-1]  # it would leave the model no room to reason
        keys = chats.SHOWN if self.finders else chats.SPOKEN  # no instruction ends up in a link
        changed, outcome = self._applied(Template(chats.texts_of(given, keys), VERBATIM))
        return Rewritten(**vars(outcome), messages=chats.with_texts(given, keys, changed.texts()))

    @overload
    def ask(  # type: ignore[overload-overlap]
        self, call: Callable[..., Awaitable[object]], given: Given, *, send_anyway: bool = False
    ) -> Awaitable[FixedReply]: ...
    @overload
    def ask(
        self, call: Callable[..., object], given: Given, *, send_anyway: bool = False
    ) -> FixedReply: ...
    def ask(self, call: Callable[..., object], given: Given, *, send_anyway: bool = False) -> Any:
        """Sends `rewrite(given)` through `call(messages)`, with any second turn and any blend.

        Returns:
            The whole `reply`, its `answer` and what was `missing`; to be awaited if `call` is.

        Raises:
            UnanchorError: Before any call, if a blend cannot be applied, or if a quantity is
                unaccounted for and `send_anyway` is not set.
        """

        def steps() -> Steps:
            rewritten, reply, read, value = yield from self._steps(given, send_anyway)
            if value is not None and read.value is not None:
                reply = with_answer(reply, read.value, value, self.expected)
            return FixedReply(reply, read.label if value is None else value, rewritten.missing)

        return self._drive(call, steps())

    @overload
    def wrap(  # type: ignore[overload-overlap]
        self, call: Callable[..., Awaitable[object]], *, send_anyway: bool = False
    ) -> Callable[..., Awaitable[Estimate]]: ...
    @overload
    def wrap(
        self, call: Callable[..., object], *, send_anyway: bool = False
    ) -> Callable[..., Estimate]: ...
    def wrap(self, call: Callable[..., object], *, send_anyway: bool = False) -> Callable[..., Any]:
        """Turns `call(messages) -> reply` into `estimate(**case) -> answer`, async if it is.

        That raises UnanchorError where `ask` would, and for a reply without an answer.
        """

        def steps(case: Mapping[str, object]) -> Steps:
            rewritten, reply, read, value = yield from self._steps(case, send_anyway)
            for name in rewritten.missing:
                log.warning("%s was not found in this case, and so was not withheld.", name)
            if read.status != "answered":
                raise UnanchorError(f"the reply held no answer ({read.rule}): {str(reply)[:200]!r}")
            return read.label if value is None else value

        return lambda **case: self._drive(call, steps(case))

    def write(self, case: Case, edits: Edits) -> Script:
        """Returns what an audit sends for one of its cases, which is what `rewrite` would."""
        if self._rewrites_messages:
            return self.applied_to(case.edited(edits))[0].script({})
        if any(isinstance(site.holder, int) for site in edits):
            raise UnanchorError(
                "--fix: this fix replaces the whole template, so only columns can be varied. Name "
                "them with --only, or audit the fixed-prompt file."
            )
        return replace(case.edited(edits), template=self._template).script()

    def applied_to(self, case: Case) -> tuple[Template, Outcome]:
        """Returns an audit's case as it is sent, and what became of each number."""
        filled = case.filled()
        if self.system:
            others = (each for each in filled.messages if each.role != "system")
            filled = replace(filled, messages=(Message("system", _whole(self.system)), *others))
        return self._applied(filled)

    def _applied(self, filled: Template) -> tuple[Template, Outcome]:
        filled, outcome = withhold(filled, self.finders, self.decimal, drops_lines=self.drops_lines)
        return instructed(filled, self.instruction, self.follow_up, self.reasoning), outcome

    @property
    def _rewrites_messages(self) -> bool:
        return bool(self.finders or self.instruction or self.follow_up or self.system)

    @cached_property
    def _template(self) -> Template:
        if not (self.template or self.prompt):
            raise UnanchorError("this fix was made from a log. Pass it a list of messages.")
        return chat_template(Document(FILE_NAME, _whole(self.template or self.prompt)))

    def _of_case(self, case: Mapping[str, object]) -> Rewritten:
        template, given = self._template, {column_key(name): v for name, v in case.items()}
        needed = template.slots() if template.syntax is PLAIN else []
        blended = [self.number] if self.number and self.template else []
        for name in (*needed, *blended):
            if given.keys().isdisjoint(map(column_key, (name, first_step(name)))):
                raise UnanchorError(f"the case has no '{name}'. Pass it as a keyword argument.")
        if self.template:  # the number has no slot, but another cell may repeat it
            names = [*(finder.name for finder in self.finders), *blended]
            known = {n: site for n in names if (site := self._as_site(given.get(column_key(n))))}
            for name in set(blended) - known.keys():
                value = given[column_key(name)]
                raise UnanchorError(f"{name} is {value!r}, and a blend needs it as a number.")
            finders = [finder for finder in self.finders if finder.name in known]
            applied, outcome = withhold(template.filled(given), finders, self.decimal, known=known)
            outcome.withheld.update({name: [site.value] for name, site in known.items()})
        else:
            applied, outcome = self._applied(template.filled(given))
        turn = applied.script({})[0]
        messages = chat_messages(turn.messages, "" if turn.reason_first else turn.begun_reply)
        arguments = _arguments(case, applied) if self.function_takes else {}
        return Rewritten(**vars(outcome), messages=messages, case=arguments)

    def _as_site(self, value: object) -> Site | None:
        numeral = cell_numeral(
            cell_text(value), self.decimal if isinstance(value, str) else "point"
        )
        if numeral is None or not math.isfinite(numeral.value):
            return None
        return Site("", replace(numeral, multiple=max(numeral.multiple, self.multiple)), "")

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
        try:
            while not inspect.isawaitable(reply):
                reply = send(steps.send(reply))
        except StopIteration as done:
            return done.value
        return finish(reply)

    def _steps(self, given: Given, send_anyway: bool) -> Steps:
        rewritten = self.rewrite(given)
        for name, values in () if send_anyway else rewritten.unaccounted.items():
            raise UnanchorError(
                f"{name} was not found, but {listing(map(quantity, values))} in its place may be "
                "it, so the model was not called. Word it as the fix's cases did, or pass "
                "send_anyway=True."
            )
        number = self._number_to_blend(rewritten)
        messages, begun = rewritten.messages, begun_reply(rewritten.messages)
        result = yield rewritten.case if self.function_takes else messages
        stated = self.template or self.prompt
        if follow_up := self.follow_up or stated.get("follow_up"):
            asked = [
                Message("assistant", as_reply(result, begun).shown),
                Message("user", _whole(follow_up)),
            ]
            earlier = messages[: -1 if begun else None]
            begun = "" if self.reasoning or stated.get("reasoning") else begun
            result = yield [*earlier, *chat_messages(asked, begun)]
        reply = as_reply(result, begun)
        read = read_answers(reply, self.expected)[0]
        value = read.value
        if value is not None and number is not None:
            value = blend(value, number, self.weight, self.scale)
        return rewritten, reply.text if begun and not reply.tool_calls else result, read, value

    def _number_to_blend(self, outcome: Outcome) -> float | None:
        """Returns None if this fix is no blend, or the request has no such number."""
        name, values = self.number, outcome.withheld.get(self.number, [])
        if len(values) > 1:
            problem = f"it has the values {listing(map(quantity, values))}"
        elif name in outcome.guessed or name in outcome.unaccounted:
            problem = "it is not worded or written as in the fix's cases"
        else:
            return values[0] if values else None
        raise UnanchorError(
            f"{name} cannot be blended in, since {problem}. The model was not called. Give it "
            "once, in the cases' notation."
        )


def prompt_id(cases: Sequence[Case]) -> str:
    """Returns a hash of the template, or of the lines that nearly all logged requests share."""
    shared: object = template_data(cases[0].template)
    if cases[0].template.syntax is VERBATIM:
        texts = (re.sub(r"\d[\d.,]*", "", "\n".join(case.template.texts())) for case in cases)
        lines = Counter(line for text in texts for line in set(text.splitlines()))
        shared = sorted(line for line in lines if lines[line] >= NEARLY_ALWAYS * len(cases))
    return hashlib.sha256(json.dumps(shared, sort_keys=True).encode()).hexdigest()[:16]


def instructed(template: Template, instruction: str, follow_up: str, reasoning: bool) -> Template:
    """Returns the template with the instruction at the end of its last user message."""
    messages = list(template.messages)
    if instruction:
        last = max((n for n, each in enumerate(messages) if each.role == "user"), default=0)
        text = messages[last].content
        added = f"{instruction}\n" if text.endswith("\n") else f"\n{instruction}"
        messages[last] = replace(messages[last], content=text + added)
    reasoning, follow_up = reasoning or template.reasoning, follow_up or template.follow_up
    return replace(template, messages=tuple(messages), reasoning=reasoning, follow_up=follow_up)


def keys_masked(data: Any, name: str = "") -> Any:
    """Returns JSON data with any API key masked. The id of a tool call only looks like one."""
    if isinstance(data, dict):
        return {name: keys_masked(value, name) for name, value in data.items()}
    if isinstance(data, list):
        return list(map(keys_masked, data))
    is_text = isinstance(data, str) and name not in ("id", "tool_call_id")
    return without_keys(data) if is_text else data


def _whole(stored: T) -> T:
    """Returns a prompt from fix.json, unless a key in it was masked."""
    if KEY_MASK in str(stored):
        raise UnanchorError(
            f"the prompt holds what looks like a key or password, which {FILE_NAME} does not keep. "
            "Pass your own messages, use the revised prompt's file, or make the key a slot."
        )
    return stored


def _arguments(case: Mapping[str, object], applied: Template) -> dict[str, object]:
    """Reads a function's arguments back from its "prompt", a message `name = value` for each."""
    parts = (message.content.partition(" = ") for message in applied.messages)
    sent, arguments = {column_key(name): text for name, _, text in parts}, dict(case)
    for name, value in case.items():
        text = sent.get(column_key(name))
        if text == WITHHELD:
            arguments[name] = None
        elif text is not None and text != cell_text(value):
            arguments[name] = text if isinstance(value, str) else json.loads(text)
    return arguments
