"""The plain records that pass between the layers."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Literal

from unanchor.json_path import leaves

Role = Literal["system", "user", "assistant", "tool"]
Finish = Literal["stop", "length", "refusal", "error"]
Status = Literal["answered", "truncated", "refused", "unparsed", "failed"]
Arm = Literal[
    "control", "low", "high", "anchored", "both", "ladder", "calibration", "probe", "rule"
]
Api = Literal["chat", "responses", "messages", "gemini", "ollama"]
Settings = Mapping[str, Any]  # spelled as in OpenAI's chat API: temperature, response_format, …
# The flag of a reply that ended a logged conversation early, since no logged result answers it.
DIVERGED = "made other tool calls than the log shows, so some conversations ended there"
_ENCODER = json.JSONEncoder(ensure_ascii=False, default=str)


def json_text(value: Any) -> str:
    """Returns text as it is, and anything else as JSON."""
    text = value if isinstance(value, str) else _ENCODER.encode(value)
    # Half of a surrogate pair is valid in JSON, but cannot be sent or stored.
    return text if text.isascii() else text.encode(errors="replace").decode()


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # JSON, as it was written


@dataclass(frozen=True, slots=True)
class Tool:
    """A function that the model may call. It is only ever declared, never run."""

    name: str
    description: str = ""
    parameters: str = "{}"  # a JSON schema, as text
    strict: bool = False


@dataclass(frozen=True, slots=True)
class Source:
    """Where a message stands in the body of a logged request."""

    items: tuple[int, ...] = ()  # in the body's list of turns; none if it has a field of its own
    texts: tuple[tuple[str | int, ...], ...] = ()  # the paths of the parts that its content joins
    arguments: tuple[tuple[str | int, ...], ...] = ()  # the path of each call's arguments


@dataclass(frozen=True)
class Logged:
    """What a log holds of a request, beyond its messages, tools and settings."""

    api: Api | None = None  # the one that takes the body as it is; None if the log has no body
    body: Mapping[str, Any] = field(default_factory=dict, hash=False, repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, hash=False)
    untranslatable: tuple[str, ...] = ()  # what only the body carries, such as "images"
    doubtful: tuple[str, ...] = ()  # fields of the body that may be the log's own
    prefill: Source | None = None  # the closing assistant message, which the model continues
    answerer: tuple[str, str] = ("", "")  # its service, if the log says, and its model

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(ascii((self.api, self.body, self.headers)).encode()).hexdigest()[:32]

    @cached_property
    def unbroken_texts(self) -> list[str]:
        """The body's texts that have no space in them, such as the data of an image."""
        return [v for _, v in leaves(self.body) if isinstance(v, str) and " " not in v]


@dataclass(frozen=True, slots=True)
class Message:
    role: Role
    content: str
    # On an assistant message: the tool that it calls, without arguments.
    # On the tool message that follows: the tool whose result this is.
    tool: str = ""
    calls: tuple[ToolCall, ...] = ()  # on an assistant message: calls with ids and arguments
    call_id: str = ""  # on a tool message: which of those it answers
    source: Source | None = None  # a change to the message is written back there
    output: str = ""  # on a reply that is sent back as history: `Reply.output`
    # On a logged reply: the tools, settings and body with which it can be asked for again.
    asked_with: "Turn | None" = field(default=None, repr=False)
    is_stale: bool = False  # something before it was changed, so it must be asked for again

    def as_json(self) -> dict[str, Any]:
        calls = [asdict(call) for call in self.calls]
        optional = {"tool": self.tool, "calls": calls, "call_id": self.call_id}
        return {"role": self.role, "content": self.content} | {
            name: value for name, value in optional.items() if value
        }


@dataclass(frozen=True, slots=True)
class Turn:
    """One step of a trial: the messages that join the conversation, and how the model replies."""

    messages: tuple[Message, ...]
    begun_reply: str = ""
    reason_first: bool = False
    brief: bool = False
    tools: tuple[Tool, ...] = ()
    settings: Settings = field(default_factory=dict, hash=False)
    logged: Logged | None = None
    # In a logged conversation: the calls that the reply before must make for it to go on.
    follows_calls: tuple[ToolCall, ...] | None = None

    def as_json(self) -> dict[str, Any]:
        """Hashed into each trial's identity, so unset fields are left out and new ones must be."""
        fields = {
            "messages": [message.as_json() for message in self.messages],
            "begun_reply": self.begun_reply,
            "reason_first": self.reason_first,
            "brief": self.brief,
            "tools": [asdict(tool) for tool in self.tools],
            "settings": dict(self.settings),
            "logged": self.logged and self.logged.digest,
            "follows_calls": [asdict(call) for call in self.follows_calls or ()],
        }
        return {name: value for name, value in fields.items() if value}


@dataclass(frozen=True, slots=True)
class Request:
    """One call to a model."""

    messages: tuple[Message, ...]
    temperature: float | None  # None: the provider's default
    seed: int  # differs for every sample of every prompt
    max_tokens: int | None = None  # None: the provider's default
    begun_reply: str = ""  # text that the model continues, such as '{"number": '
    reason_first: bool = False  # the model writes freely before the prefill
    brief: bool = False  # a word or two is wanted, and no answer is read from it
    tools: tuple[Tool, ...] = ()
    settings: Settings = field(default_factory=dict, hash=False)  # the two above outrank these
    logged: Logged | None = None


@dataclass(frozen=True, slots=True)
class Reply:
    """What one call returned."""

    text: str  # includes the prefill; for `finish="error"`, what went wrong
    finish: Finish
    reasoning: str = ""
    input_tokens: int | None = None
    output_tokens: int | None = None  # includes reasoning
    cost: float | None = None  # US dollars
    served_model: str = ""
    upstream: str = ""
    sent: dict[str, Any] = field(default_factory=dict)  # the settings really used, as JSON values
    flags: tuple[str, ...] = ()  # departures from the request, each a phrase for the report
    tool_calls: tuple[ToolCall, ...] = ()
    result: Any = None  # what a function returned, if not text: a number, boolean, list or mapping
    # A reply with tool calls as its API wrote it, in JSON: the next turn needs its signatures.
    output: str = ""
    response_id: str = ""  # a gateway that answers from its cache repeats it

    @property
    def shown(self) -> str:
        """All of it as text, with each tool call as `pay({"amount": 400})`."""
        if self.result is not None:
            return json.dumps(self.result)
        calls = (f"{call.name}({call.arguments})" for call in self.tool_calls)
        return "\n".join(filter(None, [self.text, *calls]))


@dataclass(eq=False, slots=True)
class Prompt:
    """A turn put to one model. Trials that agree up to a turn share its prompt, and its replies."""

    key: str  # a hash of the model, endpoint, settings, and every turn up to this one
    written: Turn | Callable[[], Turn]  # an audit's long prompts are written out only when needed
    parent: "Prompt | None"
    samples: set[range] = field(default_factory=set)
    children: list["Prompt"] = field(default_factory=list)

    @property
    def turn(self) -> Turn:
        return self.written() if callable(self.written) else self.written

    @property
    def first_turn(self) -> "Prompt":
        return self.parent.first_turn if self.parent else self

    def wants(self, sample: int) -> bool:
        return any(sample in samples for samples in self.samples)

    def wanted(self) -> set[int]:
        return set().union(*self.samples)


@dataclass(frozen=True, slots=True)
class Cell:
    """The trials of one arm. A control has no source, since all sources share it."""

    model: str
    question: str
    source: str | None
    strategy: str
    channel: str
    arm: Arm
    anchor: float | None
    rung: float | None  # in the ladder, the anchor as a multiple of the centre
    prompt: Prompt  # the last turn
    samples: range
    pair: tuple[float, float] | None = None  # the low and high anchor of the arm `both`
    wording: int = 1  # which of the source's wordings


@dataclass(frozen=True, slots=True)
class QuestionFacts:
    """What the analysis needs to know of a question."""

    id: str
    text: str = ""
    unit: str = ""
    kind: str = ""
    truth: float | None = None
    evidence: int | None = None
    human_index: float | None = None


@dataclass(frozen=True, slots=True)
class Expected:
    """How to read the answer from a reply. Every part is optional."""

    unit: str = ""  # free text; under a clock unit such as HH:MM, answers are in the smaller unit
    question: str = ""  # searched for "in millions" or "in °F" when there is no unit
    field: str = ""  # a JSON field, dotted path or line label; empty: `number` and its synonyms
    pattern: str = ""  # a regular expression that alone decides where the answer stands
    anchors: tuple[float, ...] = ()  # numbers that the prompt showed, which a reply may quote
    decimal_comma: bool = False  # so that 1.200 in prose is twelve hundred
    labels: tuple[str, ...] = ()  # if given, the default answer is one of these
    paths: tuple[str, ...] = ()  # the answers that the user named, such as `lines[1].amount`

    @property
    def is_named(self) -> bool:
        """Whether the user said where the answer stands, so that it need not be guessed."""
        return bool(self.paths or self.field or self.pattern or self.labels)


@dataclass(frozen=True, slots=True)
class RunMetadata:
    """What a folder holds, and how its replies are to be read."""

    name: str
    kind: Literal["study", "import", "audit"]
    description: str = ""
    expected: Expected = field(default_factory=Expected)
    blends: dict[str, float | None] = field(default_factory=dict)  # None: fit the weight
    blinds: list[str] = field(default_factory=list)  # strategies that withhold the anchor
    audit: dict[str, Any] = field(default_factory=dict)  # an AuditRecord, as JSON
    study_hash: str = ""
    model_sizes: dict[str, float] = field(default_factory=dict)  # in billions of parameters
    notices: list[str] = field(default_factory=list)  # choices made in reading the input


@dataclass(slots=True)
class Progress:
    """Counts of calls, not trials: a trial may take several turns."""

    total: int
    done: int
    failed: int = 0
    spent: float = 0.0  # US dollars, over the folder's whole life
    unpriced: bool = False  # some replies have no known cost
    tokens: int = 0  # that a local model has read or written, which rise while replies are long
    loading: str = ""  # the local model that is being loaded
