"""Turns a request into the body that one model's service takes."""

from collections.abc import Set
from dataclasses import dataclass, field

from unanchor.providers import adaptations
from unanchor.providers.adaptations import Adaptation
from unanchor.providers.messages import (
    NO_TOOLS,
    involves_tools,
    system_as_user,
    tools_as_text,
    tools_called,
    uses_tools,
    with_call_ids,
)
from unanchor.providers.model import Model
from unanchor.providers.services import default_cap, reasons, service_of
from unanchor.providers.wires.anthropic import AnthropicWire
from unanchor.providers.wires.base import Json, Wire, merged
from unanchor.providers.wires.chat import ChatWire
from unanchor.providers.wires.ollama import OllamaWire
from unanchor.providers.wires.responses import ResponsesWire
from unanchor.records import Message, Request, Tool

_OTHER_CAP_FIELD = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_TOOL_SETTINGS = ("tool_choice", "parallel_tool_calls")


@dataclass(frozen=True)
class Outgoing:
    wire: Wire
    body: Json
    sent: Json  # the settings in the body, for the record
    continued: str  # the begun reply, if the model goes on from it
    flags: tuple[str, ...]  # how it departs from the request


@dataclass
class _Draft:
    messages: tuple[Message, ...]
    tools: tuple[Tool, ...]
    settings: Json  # in the form of OpenAI's chat completions
    flags: list[str] = field(default_factory=list)


class Shaper:
    def __init__(self, model: Model, base_url: str) -> None:
        self._model = model
        self._service = service = service_of(model)
        self._default_cap = default_cap(model)
        self._is_presumed_to_reason = reasons(model) is None
        # A server standing in for OpenAI may ignore the newer name, and so have no cap at all.
        stands_in = service.base_url not in ("", base_url)
        self._cap_field = "max_tokens" if stands_in else service.cap_field
        self._standing_settings = _standing_settings(model)

    def shape(self, request: Request, adapted: Set[Adaptation]) -> Outgoing:
        wire = self._wire(request, adapted)
        settings: Json = {"model": self._model.served_name, "temperature": request.temperature}
        if self._service.seeded:
            settings["seed"] = request.seed % 2**31
        draft = _Draft(request.messages, request.tools, settings | self._standing_settings)
        for each in adapted:
            if each.omits in draft.settings:
                del draft.settings[each.omits]
                draft.flags.append(each.flag)
        self._set_cap(draft, request, wire, adapted)
        self._fit_tools(draft, adapted)
        has_system = any(message.role == "system" for message in draft.messages)
        if has_system and adaptations.SYSTEM_AS_USER in adapted:
            draft.messages = system_as_user(draft.messages)
            draft.flags.append(adaptations.SYSTEM_AS_USER.flag)
        if wire.name == "chat" and self._service.wire == "ollama":
            draft.flags.append(adaptations.OLLAMA_AS_OPENAI.flag)
            adapted = {*adapted, adaptations.NEW_TURN}
        self._drop_unsendable(draft, wire)
        continues = self._service.continues_reply and adaptations.NEW_TURN not in adapted
        begun = self._begin_reply(draft, request, wire, adapted, continues=continues)

        # Some gateways stream unless they are told not to.
        body = wire.conversation(draft.messages, draft.tools) | {"stream": False}
        body |= (translated := wire.settings(draft.settings))
        sent = _record(translated, draft.tools, begun, wire)
        return Outgoing(wire, body, sent, begun if continues else "", tuple(sorted(draft.flags)))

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
            draft.flags.append("cannot be held to one tool, so it had to call any of them")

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

    def _drop_unsendable(self, draft: _Draft, wire: Wire) -> None:
        for name, value in list(draft.settings.items()):
            if not wire.can_send(name, value):
                del draft.settings[name]
                if name in self._model.extra_body and not _is_default(name, value):
                    draft.flags.append(f"cannot take this {name}, so it was not sent")


def _standing_settings(model: Model) -> Json:
    """Those that every request to this model carries."""
    own = dict(service_of(model).body)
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
    if setting in _TOOL_SETTINGS:
        return value in ("auto", True)
    return not value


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
