"""Turns a request into the body that one model's service takes.

A logged request goes to its own API as its own body. Any other request is written in the
service's format from its messages, tools and settings.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from unanchor.providers.adaptations import NEW_TURN, NO_BEGUN_REPLY, Adaptation, Draft, left_out
from unanchor.providers.messages import tools_called, uses_tools, with_call_ids
from unanchor.providers.model import Model
from unanchor.providers.replay import logged_body
from unanchor.providers.wires import PLACEHOLDER_SIGNATURE, WIRES, Json, Wire, merged, without
from unanchor.records import Logged, Message, Request, Settings

# They say how the reply is delivered, or ask for more replies than are read.
_DELIVERY = ("stream_options", "background", "n", "anthropic_version", "anthropic_beta")
_ASKED_APART = ("temperature", "max_tokens")  # a request has fields for these, which outrank them
_DEFAULTS = Json(tool_choice="auto", parallel_tool_calls=True, top_p=1, reasoning_effort="none")


@dataclass(frozen=True)
class Outgoing:
    wire: Wire
    body: Json
    sent: Json  # the settings in the body, for the record
    continued: str  # the prefill, if the model goes on from it
    flags: frozenset[str]  # how it departs from the request
    logged: Logged | None = None  # if this is the body that was logged
    prefixes: tuple[int, ...] = ()  # hashes of the starts of its prompt that a cache is to hold


def shape(
    model: Model, request: Request, adaptations: Sequence[Adaptation] = (), base_url: str = ""
) -> Outgoing:
    if request.logged and (replayed := _replayed(model, request, request.logged, adaptations)):
        return replayed
    return _written(model, request, _draft(model, request, base_url).adapted(adaptations))


def unsendable(model: Model, settings: Settings, logged: Logged | None) -> list[str]:
    """Names what of a request is known, before any call, not to reach this model."""
    if model.is_local:
        return _losses(model, without(dict(settings), *_ASKED_APART), logged)
    if logged and _own_wire(model, logged):
        return []
    return _losses(model, _untaken(model, WIRES[model.service.wire], settings), logged)


def _own_wire(model: Model, logged: Logged) -> Wire | None:
    is_served = logged.api in (model.service.wire, *model.service.other_apis)
    return WIRES[logged.api] if logged.api and is_served else None


def _replayed(
    model: Model, request: Request, logged: Logged, adaptations: Sequence[Adaptation]
) -> Outgoing | None:
    """Returns the logged body, unless the model lacks its API or would drop some of its turns."""
    if not (wire := _own_wire(model, logged)):
        return None
    service, begun = model.service, request.begun_reply
    prefill = [Message("assistant", begun, source=logged.prefill)] if begun else []
    body = without(logged_body(logged, [*request.messages, *prefill], wire), *_DELIVERY)
    if wire.name == "chat" and body.get("store"):  # OpenAI refuses it once `store` is off
        body.pop("metadata", None)
    stated = {name: v for name in _ASKED_APART if (v := getattr(request, name)) is not None}
    changed = {name: value for name, value in stated.items() if value != request.settings.get(name)}
    if wire.name == "messages" and "max_tokens" not in body:
        changed.setdefault("max_tokens", model.default_cap)
    if "max_tokens" in changed and "max_completion_tokens" in body:
        changed["max_completion_tokens"] = changed.pop("max_tokens")
    if "stream" in body or wire.name == "ollama":
        changed["stream"] = False
    if service.stores_calls or body.get("store"):
        changed["store"] = False
    if begun and not logged.prefill:
        changed |= service.continue_fields
    body = merged(body, wire.settings(_with_own_settings(model, changed)))

    draft = Draft(model, wire.name, request.messages, body, is_logged_body=True)
    draft = draft.adapted(adaptations)
    if not (draft.is_logged_body and draft.api == wire.name and draft.messages == request.messages):
        return None
    continued = begun if service.continues_reply or logged.prefill else ""
    sent = {"api": wire.name, **stated}
    return Outgoing(wire, draft.settings, sent, continued, draft.flags, logged)


def _draft(model: Model, request: Request, base_url: str) -> Draft:
    # Where a log sets no sampling, production had the server's own.
    service = model.service
    settings = {} if request.logged else dict(service.body)
    settings |= without(dict(request.settings), *_ASKED_APART)
    if request.temperature is not None:
        settings["temperature"] = request.temperature
    if service.runs_model:
        settings.setdefault("seed", request.seed % 2**31)
    if service.stores_calls:
        settings["store"] = False
    # A server standing in for OpenAI may ignore the newer name, and so have no cap at all.
    cap_field = service.cap_field if service.base_url in ("", base_url) else "max_tokens"
    settings[cap_field] = request.max_tokens or model.default_cap
    # A logged turn that held only an image is empty now, which services refuse.
    messages = tuple(m for m in request.messages if m.content or m.calls or not m.source)
    begun = request.begun_reply.rstrip()  # Anthropic refuses trailing white space
    settings, continues = _with_own_settings(model, settings), service.continues_reply
    return Draft(model, service.wire, messages, settings, request.tools, begun, continues)


def _written(model: Model, request: Request, draft: Draft) -> Outgoing:
    draft, wire = _with_tools_in_order(draft), WIRES[draft.api]
    untaken = _untaken(model, wire, draft.settings)
    settings = without(draft.settings, *untaken)
    stated = {n: v for n, v in untaken.items() if n in request.settings or n in model.extra_body}
    foreseen = unsendable(model, request.settings, request.logged) if request.logged else ()
    lost = (name for name in _losses(model, stated, request.logged) if name not in foreseen)
    draft = draft.flagged(*map(left_out, lost))

    has_schema = wire.name != "chat" and "response_format" in settings
    is_stranded = "{" in draft.begun_reply and not draft.continues_reply  # it is no finished turn
    if request.reason_first or has_schema or is_stranded:
        draft = draft.adapted([NO_BEGUN_REPLY])
    messages, begun, sent = draft.messages, draft.begun_reply, Json()
    if begun:
        messages += (Message("assistant", begun),)
        settings, sent["begun_reply"] = model.service.continue_fields | settings, begun
        draft = draft if draft.continues_reply else draft.flagged(NEW_TURN)

    if wire.name == "ollama":  # or it drops whatever overflows the context, without a word
        settings = {"truncate": False, "shift": False} | settings
    body, settings = wire.conversation(messages, draft.tools), wire.settings(settings)
    for turn in body[wire.turns] if draft.signs_calls else ():
        for call in turn.get("tool_calls", ()):
            call["extra_content"] = {"google": {"thought_signature": PLACEHOLDER_SIGNATURE}}
    body |= {"stream": False} | settings  # some gateways stream unless they are told not to
    sent = _for_the_record(draft, settings) | sent
    return Outgoing(wire, body, sent, begun if draft.continues_reply else "", draft.flags)


def _with_tools_in_order(draft: Draft) -> Draft:
    """Adds the ids and definitions that services insist on, and drops what they would refuse."""
    messages, tools, settings = draft.messages, draft.tools, draft.settings
    if uses_tools(messages):
        if not tools:
            tools, settings = tools_called(messages), {"tool_choice": "none"} | settings
        messages = with_call_ids(messages)
    if not tools and "tools" not in settings:
        settings = without(settings, "tool_choice", "parallel_tool_calls")
    if draft.model.provider == "llamacpp" and isinstance(settings.get("tool_choice"), dict):
        settings = settings | {"tool_choice": "required"}  # it would take a name for "auto"
        draft = draft.flagged(left_out("the tool that tool_choice names")) if tools[1:] else draft
    return replace(draft, messages=messages, tools=tools, settings=settings)


def _with_own_settings(model: Model, settings: Json) -> Json:
    """Lays the settings that the user gave this model over these."""
    own: Json = {"model": model.served_name, **settings}
    if effort := model.reasoning_effort:
        own.pop("thinking", None)
        is_nested = model.provider == "openrouter"
        own |= {"reasoning": {"effort": effort}} if is_nested else {"reasoning_effort": effort}
    if model.upstream:
        own["provider"] = {"only": [model.upstream], "allow_fallbacks": False}
    settings = merged(own, model.extra_body)
    if "plugins" in own and isinstance(theirs := model.extra_body.get("plugins"), list):
        named = [plugin.get("id") for plugin in theirs if isinstance(plugin, dict)]
        settings["plugins"] = [p for p in own["plugins"] if p["id"] not in named] + theirs
    return settings


def _untaken(model: Model, wire: Wire, settings: Settings) -> Json:
    """Returns the settings that this model cannot be sent on this wire."""
    lacking = set(wire.lacks) - ({"thinking"} & model.extra_body.keys())
    if wire.name == "messages" and settings.get("response_format") == {"type": "json_object"}:
        lacking.add("response_format")
    if wire.name != "messages" and not model.reasoning_effort and model.reasons is False:
        lacking.add("reasoning_effort")
    return {name: value for name, value in settings.items() if name in lacking}


def _losses(model: Model, unsent: Json, logged: Logged | None) -> list[str]:
    """Names the unsent settings that differ from their defaults, and what only a log's body has."""
    lost = [n for n, v in unsent.items() if (v != _DEFAULTS[n] if n in _DEFAULTS else v)]
    in_body_alone = logged.untranslatable if logged else ()
    return lost + [name for name in in_body_alone if name not in model.extra_body]


def _for_the_record(draft: Draft, settings: Json) -> Json:
    sent = without(settings, "store")
    if draft.api == "ollama":
        sent |= sent.pop("options")
    if "seed" in sent:
        sent["seed"] = "one per sample"
    if draft.tools:
        sent["tools"] = [tool.name for tool in draft.tools]
    return sent | {"api": draft.api} if draft.api == "responses" else sent
