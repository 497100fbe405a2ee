"""Turns a request into the body that one model's service takes.

A logged request goes to its own API as its own body. Any other request is written in the
service's format from its messages, tools and settings.
"""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field

from unanchor.providers import adaptations
from unanchor.providers.adaptations import Adaptation
from unanchor.providers.families import family_of
from unanchor.providers.faults import Fault
from unanchor.providers.messages import (
    NO_TOOLS,
    involves_tools,
    system_as_user,
    system_first,
    tools_as_text,
    tools_called,
    uses_tools,
    with_call_ids,
)
from unanchor.providers.model import Model
from unanchor.providers.replay import logged_body
from unanchor.providers.services import default_cap, reasons, service_of
from unanchor.providers.wires.anthropic import AnthropicWire
from unanchor.providers.wires.base import Json, Wire, merged
from unanchor.providers.wires.chat import ChatWire
from unanchor.providers.wires.gemini import GeminiWire
from unanchor.providers.wires.ollama import OllamaWire
from unanchor.providers.wires.responses import ResponsesWire
from unanchor.records import Api, Logged, Message, Request, Settings, Tool

_OTHER_CAP_FIELD = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_TOOL_SETTINGS = ("tool_choice", "parallel_tool_calls")
_NEAREST_EFFORT = {"none": "low", "minimal": "low", "xhigh": "high", "max": "high"}
# They say how the reply is delivered, or ask for more replies than are read.
_DELIVERY = ("stream_options", "background", "n", "anthropic_version", "anthropic_beta")
_ASKED_APART = ("temperature", "max_tokens")  # a request has fields for these, which outrank them
_SYSTEM_REWORDINGS = {
    adaptations.SYSTEM_AS_USER: system_as_user,
    adaptations.SYSTEM_FIRST: system_first,
}
_DEFAULTS = {"tool_choice": "auto", "parallel_tool_calls": True, "top_p": 1}
_DEFAULTS |= {"reasoning_effort": "none"}


@dataclass(frozen=True)
class Outgoing:
    wire: Wire
    body: Json
    sent: Json  # the settings in the body, for the record
    continued: str  # the begun reply, if the model goes on from it
    flags: tuple[str, ...]  # how it departs from the request
    headers: Mapping[str, str] = field(default_factory=dict)
    is_logged_body: bool = False


@dataclass
class _Draft:
    messages: tuple[Message, ...]
    tools: tuple[Tool, ...]
    settings: Json  # in the form of OpenAI's chat completions
    flags: list[str] = field(default_factory=list)


def wire_for(model: Model, api: Api | None) -> Wire | None:
    """Returns the wire for this API, if the model's service has it."""
    own = service_of(model).wire
    if api == "gemini":
        return GeminiWire(model.served_name) if model.provider == "gemini" else None
    if api == "chat" or (api == "responses" and model.provider != "gemini"):
        return None if own == "messages" else ChatWire() if api == "chat" else ResponsesWire()
    return _usual_wire(model) if api == own else None


def _usual_wire(model: Model) -> Wire:
    wires: dict[str, type[Wire]] = {
        "chat": ChatWire,
        "messages": AnthropicWire,
        "ollama": OllamaWire,
    }
    return wires[service_of(model).wire]()


def unsendable(model: Model, settings: Settings, logged: Logged | None) -> list[str]:
    """Names what of a request is known, before any call, not to reach this model."""
    if model.is_local:
        lost = [name for name in settings if name not in _ASKED_APART]
    elif logged and wire_for(model, logged.api):
        return []
    else:
        wire = _usual_wire(model)
        lost = [name for name, value in settings.items() if not _takes(model, wire, name, value)]
    lost = [name for name in lost if not _is_default(name, settings[name])]
    return [*lost, *(_untranslated(model, logged) if logged else ())]


def _takes(model: Model, wire: Wire, name: str, value: object) -> bool:
    """Whether a setting that a request states can be sent to this model."""
    if name == "reasoning_effort" and wire.name != "messages":
        return family_of(model.served_name).reasons is not False
    return wire.can_send(name, value)


def _untranslated(model: Model, logged: Logged) -> list[str]:
    return [name for name in logged.untranslatable if name not in model.extra_body]


class Shaper:
    def __init__(self, model: Model, base_url: str) -> None:
        self._model = model
        self._service = service = service_of(model)
        self._default_cap = default_cap(model)
        self._is_presumed_to_reason = reasons(model) is None
        # A server standing in for OpenAI may ignore the newer name, and so have no cap at all.
        stands_in = service.base_url not in ("", base_url)
        self._cap_field = "max_tokens" if stands_in else service.cap_field

    def shape(self, request: Request, adapted: Set[Adaptation]) -> Outgoing:
        wire = wire_for(self._model, request.logged.api) if request.logged else None
        if request.logged and wire and not _must_translate(request, request.logged, adapted):
            return self._replayed(request, request.logged, wire, adapted)
        return self._written(request, adapted)

    def remedies(self, outgoing: Outgoing, request: Request, fault: Fault) -> list[Adaptation]:
        """Returns the adaptations that might answer a rejection, the mildest first."""
        usual = adaptations.remedies(fault)
        if not (request.logged and outgoing.is_logged_body):
            return usual
        # A logged conversation is never reworded: one that is rejected fails by itself.
        usual = [each for each in usual if each not in adaptations.REWORDINGS]
        unknown = (
            adaptations.unknown_field(name, is_loss=name not in request.logged.doubtful)
            for name in outgoing.body.keys() - {outgoing.wire.turns, "model", "tools"}
        )
        own = (adaptations.TRANSLATED, *sorted(unknown, key=lambda each: each.omits))
        return usual + [each for each in own if each.answers(fault)]

    def _replayed(
        self, request: Request, logged: Logged, wire: Wire, adapted: Set[Adaptation]
    ) -> Outgoing:
        begun, messages, flags = request.begun_reply, request.messages, []
        if begun:
            messages += (Message("assistant", begun, source=logged.prefill),)
        body = {k: v for k, v in logged_body(logged, messages, wire).items() if k not in _DELIVERY}
        if wire.name == "chat" and body.get("store"):  # OpenAI refuses it once `store` is off
            body.pop("metadata", None)
        if "stream" in body or wire.name == "ollama":
            body["stream"] = False
        stated = {"temperature": request.temperature, "max_tokens": request.max_tokens}
        changed = {k: v for k, v in stated.items() if v not in (None, request.settings.get(k))}
        if wire.name == "messages" and "max_tokens" not in body:
            changed.setdefault("max_tokens", self._default_cap)
        if "max_tokens" in changed and "max_completion_tokens" in body:
            changed["max_completion_tokens"] = changed.pop("max_tokens")
        if begun and not logged.prefill:
            changed |= self._service.continue_fields
        own = _with_own_settings(self._model, {"model": self._model.served_name, **changed})
        body = merged(body, wire.settings(own))
        for each in adapted:
            if each.omits in body and each.complaint:  # one that is ignored is in production too
                del body[each.omits]
                flags.append(each.flag)
        if adaptations.OTHER_CAP_FIELD in adapted:
            body = {_OTHER_CAP_FIELD.get(name, name): value for name, value in body.items()}
        sent = {"api": wire.name} | {name: v for name, v in stated.items() if v is not None}
        continued = begun if self._service.continues_reply or logged.prefill else ""
        flagged = tuple(sorted(filter(None, flags)))
        return Outgoing(wire, body, sent, continued, flagged, logged.headers, is_logged_body=True)

    def _written(self, request: Request, adapted: Set[Adaptation]) -> Outgoing:
        wire = self._wire(request, adapted)
        # A logged turn that held only an image is empty now, which services refuse.
        messages = tuple(m for m in request.messages if m.content or m.calls or not m.source)
        draft = _Draft(messages, request.tools, self._settings(request))
        self._adapt_settings(draft, adapted)
        self._set_cap(draft, request, wire, adapted)
        self._fit_tools(draft, adapted)
        for adaptation, reworded in _SYSTEM_REWORDINGS.items():
            if adaptation in adapted and reworded(draft.messages) != draft.messages:
                draft.messages = reworded(draft.messages)
                draft.flags.append(adaptation.flag)
        if wire.name == "chat" and self._service.wire == "ollama":
            draft.flags.append(adaptations.OLLAMA_AS_OPENAI.flag)
            adapted = {*adapted, adaptations.NEW_TURN}
        self._drop_unsendable(draft, request, wire)
        continues = self._service.continues_reply and adaptations.NEW_TURN not in adapted
        begun = self._begin_reply(draft, request, wire, adapted, continues=continues)

        standing = wire.standing if request.logged else wire.standing | wire.sampler
        translated = merged(standing, wire.settings(draft.settings))
        if adaptations.NO_ADAPTIVE_THINKING in adapted and "thinking" not in draft.settings:
            translated.pop("thinking", None)
        # Some gateways stream unless they are told not to.
        body = wire.conversation(draft.messages, draft.tools) | {"stream": False} | translated
        sent = _record(translated, draft.tools, begun, wire)
        return Outgoing(wire, body, sent, begun if continues else "", tuple(sorted(draft.flags)))

    def _settings(self, request: Request) -> Json:
        settings: Json = {"model": self._model.served_name}
        if request.temperature is not None:
            settings["temperature"] = request.temperature
        if self._service.seeded:
            settings["seed"] = request.seed % 2**31
        if not request.logged:  # where a log sets no sampling, production had the server's own
            settings |= self._service.body
        settings |= {k: v for k, v in request.settings.items() if k not in _ASKED_APART}
        return _with_own_settings(self._model, settings)

    def _adapt_settings(self, draft: _Draft, adapted: Set[Adaptation]) -> None:
        for each in adapted:
            if each.omits in draft.settings:
                del draft.settings[each.omits]
                draft.flags.append(each.flag)
        effort = draft.settings.get("reasoning_effort")
        if adaptations.NEAREST_EFFORT in adapted and effort in _NEAREST_EFFORT:
            draft.settings["reasoning_effort"] = _NEAREST_EFFORT[effort]
            draft.flags.append(adaptations.NEAREST_EFFORT.flag)

    def _wire(self, request: Request, adapted: Set[Adaptation]) -> Wire:
        if self._service.wire == "messages":
            return AnthropicWire()
        if self._service.wire == "ollama":
            return ChatWire() if adaptations.OLLAMA_AS_OPENAI in adapted else OllamaWire()
        is_for_tools = adaptations.RESPONSES_FOR_TOOLS in adapted and involves_tools(request)
        if is_for_tools or adaptations.RESPONSES in adapted:
            return ResponsesWire()
        return ChatWire(signs_calls=adaptations.SIGNED_CALLS in adapted)

    def _set_cap(
        self, draft: _Draft, request: Request, wire: Wire, adapted: Set[Adaptation]
    ) -> None:
        cap = request.max_tokens or self._default_cap
        may_shrink = self._is_presumed_to_reason and not request.max_tokens
        if may_shrink and adaptations.PLAIN_CAP in adapted:
            cap = self._service.plain_cap
            draft.flags.append(adaptations.PLAIN_CAP.flag)
        name = self._cap_field if wire.name == "chat" else "max_tokens"
        if wire.name == "chat" and adaptations.OTHER_CAP_FIELD in adapted:
            name = _OTHER_CAP_FIELD[name]
            draft.flags.append(adaptations.OTHER_CAP_FIELD.flag)
        draft.settings[name] = cap

    def _fit_tools(self, draft: _Draft, adapted: Set[Adaptation]) -> None:
        as_text = adaptations.TOOLS_AS_TEXT in adapted
        if adaptations.OWN_TOOLS_AS_TEXT in adapted:
            as_text |= bool(draft.tools) or any(message.calls for message in draft.messages)
        if as_text and draft.tools:
            draft.tools = ()
            draft.flags.append(NO_TOOLS)
        if as_text and uses_tools(draft.messages):
            draft.messages = tools_as_text(draft.messages)
            draft.flags.append(adaptations.TOOLS_AS_TEXT.flag)
        elif uses_tools(draft.messages):
            if not draft.tools:
                draft.tools = tools_called(draft.messages)
                draft.settings.setdefault("tool_choice", "none")
            draft.messages = with_call_ids(draft.messages)
        if not draft.tools and "tools" not in draft.settings:
            for name in _TOOL_SETTINGS:  # services refuse these where there are no tools
                draft.settings.pop(name, None)
        names_a_tool = isinstance(draft.settings.get("tool_choice"), dict)
        if names_a_tool and self._model.provider == "llamacpp":  # it would take that for "auto"
            draft.settings["tool_choice"] = "required"
            if len(draft.tools) > 1:
                draft.flags.append(adaptations.left_out("the tool that tool_choice names"))

    def _begin_reply(
        self,
        draft: _Draft,
        request: Request,
        wire: Wire,
        adapted: Set[Adaptation],
        *,
        continues: bool,
    ) -> str:
        """Returns the begun reply as it is sent, if it is."""
        if not (begun := request.begun_reply.rstrip()):  # Anthropic refuses trailing white space
            return ""
        has_schema = wire.name != "chat" and "response_format" in draft.settings
        is_stranded = not continues and "{" in begun  # half an object makes no finished turn
        is_refused = adaptations.NO_BEGUN_REPLY in adapted
        if is_refused or request.reason_first or has_schema or is_stranded:
            draft.flags.append(adaptations.NO_BEGUN_REPLY.flag)
            return ""
        draft.messages += (Message("assistant", begun),)
        draft.settings = self._service.continue_fields | draft.settings
        if not continues:
            draft.flags.append(adaptations.NEW_TURN.flag)
        return begun

    def _drop_unsendable(self, draft: _Draft, request: Request, wire: Wire) -> None:
        lost = _untranslated(self._model, request.logged) if request.logged else []
        users = _with_own_settings(self._model, {})
        for name, value in list(draft.settings.items()):
            if name in users:
                is_sent = name == "thinking" or wire.can_send(name, value)
            else:
                is_sent = _takes(self._model, wire, name, value)
            if not is_sent:
                del draft.settings[name]
                if (name in users or name in request.settings) and not _is_default(name, value):
                    lost.append(name)
        if request.logged:  # the audit has already named what was foreseen
            foreseen = unsendable(self._model, request.settings, request.logged)
            lost = [name for name in lost if name not in foreseen]
        draft.flags += map(adaptations.left_out, lost)


def _must_translate(request: Request, logged: Logged, adapted: Set[Adaptation]) -> bool:
    """Whether this model was found not to take the logged body, or to drop a part of it."""
    needs = {adaptations.RESPONSES if logged.api == "chat" else adaptations.TRANSLATED}
    if involves_tools(request) and logged.api == "chat":
        needs.add(adaptations.RESPONSES_FOR_TOOLS)
    if uses_tools(request.messages):
        needs |= {adaptations.TOOLS_AS_TEXT, adaptations.OWN_TOOLS_AS_TEXT}
        if adaptations.SIGNED_CALLS in adapted and "signature" not in str(logged.body).lower():
            return True
    if any(message.role == "system" for message in request.messages):
        needs.add(adaptations.SYSTEM_AS_USER)
    return not needs.isdisjoint(adapted)


def _with_own_settings(model: Model, settings: Json) -> Json:
    """Returns the settings with those that the user gave this model laid over them."""
    own = dict(settings)
    if model.reasoning_effort:
        own.pop("thinking", None)
    if (effort := model.reasoning_effort) and model.provider == "openrouter":
        own["reasoning"] = {"effort": effort}
    elif effort:
        own["reasoning_effort"] = effort
    if model.upstream:
        own["provider"] = {"only": [model.upstream], "allow_fallbacks": False}
    settings = merged(own, model.extra_body)
    if "plugins" in own and isinstance(theirs := model.extra_body.get("plugins"), list):
        named = [plugin.get("id") for plugin in theirs if isinstance(plugin, dict)]
        settings["plugins"] = [p for p in own["plugins"] if p["id"] not in named] + theirs
    return settings


def _is_default(setting: str, value: object) -> bool:
    """Whether leaving this setting out changes nothing."""
    return value == _DEFAULTS[setting] if setting in _DEFAULTS else not value


def _record(settings: Json, tools: tuple[Tool, ...], begun: str, wire: Wire) -> Json:
    sent = dict(settings)
    if wire.name == "ollama":
        sent |= sent.pop("options")
    if "seed" in sent:
        sent["seed"] = "one per sample"
    if tools:
        sent["tools"] = [tool.name for tool in tools]
    if begun:
        sent["begun_reply"] = begun
    if wire.name == "responses":
        sent["api"] = wire.name
    return sent
