"""A model behind an HTTP API: what is learnt of it first, and how a rejected call is adapted."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import starmap

from unanchor.answers.turns import split_reasoning
from unanchor.json_path import value_at
from unanchor.providers import adaptations
from unanchor.providers.adaptations import Adaptation
from unanchor.providers.caching import PromptCache
from unanchor.providers.faults import Fault
from unanchor.providers.messages import involves_tools, whole_reply
from unanchor.providers.model import Model
from unanchor.providers.prices import priced, reported_cost
from unanchor.providers.services import family_of
from unanchor.providers.shaping import Outgoing, shape
from unanchor.providers.transport import Response, Transport
from unanchor.providers.wires import Json
from unanchor.records import Message, Reply, Request, ToolCall

Adaptations = tuple[Adaptation, ...]
_STARTED_AFRESH = "started some replies afresh, instead of continuing the begun reply"
# OpenRouter answers 404 when no upstream takes a parameter.
_REJECTIONS = ("rejected", "name", "no_route", "too_long", "cap_too_large")
_CAP_FIELDS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_SMALLEST_CAP, _HEADROOM = 1024, 4
_CACHE_HIT = re.compile(r"(?!.*prompt).*cache(-status)?: .*\bhit\b", re.IGNORECASE)  # a header
_CATALOGUE_SECONDS = 5
_CATALOGUED = {"temperature", "top_p", "top_k", "stop", "frequency_penalty", "presence_penalty"}
_QUESTION = Message("user", "probe-question")
_TURNS = (Message("system", "probe-system"), _QUESTION, Message("assistant", "probe-begun"))
_CALL = Message("assistant", "", calls=(ToolCall("", "probe", '{"text": "probe-argument"}'),))
_TOOL_TURNS = (_QUESTION, _CALL, Message("tool", "probe-result"))


@dataclass
class LearnedQuirks:
    """What calls have shown of one model so far."""

    adaptations: Adaptations = ()
    examined: set[bool] = field(default_factory=set)  # for requests with tools, or without
    answered: dict[object, tuple[Request, Adaptations]] = field(default_factory=dict)  # by shape
    longest_reply: dict[bool, int] = field(default_factory=dict)  # in tokens, by `reason_first`

    def keep(self, found: Iterable[Adaptation]) -> None:
        self.adaptations += tuple(each for each in found if each not in self.adaptations)


@dataclass(frozen=True)
class HostedModel:
    model: Model
    transport: Transport
    cache: PromptCache
    quirks: LearnedQuirks

    async def sample(self, request: Request, count: int) -> list[Reply]:
        """Returns up to so many replies from one call. Their seeds count up from the request's."""
        if (has_tools := involves_tools(request)) not in self.quirks.examined:
            self.quirks.keep(await self._examine())
            self.quirks.keep(await self._examine_tools() if has_tools else ())
            self.quirks.examined.add(has_tools)
        return await self._send_adapting(request, count, self.quirks.adaptations)

    async def _send_adapting(self, request: Request, count: int, tried: Adaptations) -> list[Reply]:
        outgoing = self._shape(request, tried)
        try:
            replies = await self._send(request, count, outgoing)
        except Fault as fault:
            remedies = _remedies(fault, self.model, outgoing) if fault.kind in _REJECTIONS else []
            for remedy in [each for each in remedies if self._may_help(each, request, tried)]:
                try:
                    return await self._send_adapting(request, count, (*tried, remedy))
                except Fault as later:
                    if later.kind not in ("name", "no_route"):  # else it led to a missing API
                        raise
            raise
        # A remedy is kept once it has worked, unless it may suit one logged conversation alone.
        self.quirks.keep(a for a in tried if not (request.logged and a in adaptations.REWORDINGS))
        if replies[0].finish != "refusal":
            roles = frozenset((m.role, bool(n)) for n, m in enumerate(request.messages))
            form = (roles, bool(request.begun_reply), frozenset(outgoing.body))
            self.quirks.answered.setdefault(form, (request, tried))
        return replies

    def _may_help(self, remedy: Adaptation, request: Request, tried: Adaptations) -> bool:
        """Whether it changes this request, and none that the model has answered.

        What was accepted once is not what is wrong now, so such a request fails alone.
        """

        def changes(request: Request, before: Adaptations) -> bool:
            old, new = self._shape(request, before), self._shape(request, (*before, remedy))
            return remedy not in before and (old.wire, old.body) != (new.wire, new.body)

        return changes(request, tried) and not any(starmap(changes, self.quirks.answered.values()))

    def _shape(self, request: Request, tried: Adaptations) -> Outgoing:
        outgoing = shape(self.model, request, tried, self.transport.base_url)
        return outgoing if adaptations.NO_CACHE_MARKS in tried else self.cache.marked(outgoing)

    def _smaller_cap(self, request: Request, outgoing: Outgoing) -> Json:
        """Sizes the default cap by the replies so far, since a rate limit may count all of it."""
        longest, body = self.quirks.longest_reply.get(request.reason_first), outgoing.body
        is_fixed = request.max_tokens or outgoing.logged or value_at(body, "thinking.budget_tokens")
        if is_fixed or not (longest and self.model.service.reserves_cap):
            return {}
        cap = max(_SMALLEST_CAP, _HEADROOM * longest)
        return {name: cap for name in _CAP_FIELDS if body.get(name, 0) > cap}

    async def _send(self, request: Request, count: int, outgoing: Outgoing) -> list[Reply]:
        wire, headers = outgoing.wire, outgoing.logged.headers if outgoing.logged else {}
        url = wire.url(self.transport.base_url, self.model.served_name)
        async with self.cache.first_use_alone(outgoing):
            cap = self._smaller_cap(request, outgoing)
            body = outgoing.body | cap | ({"n": count} if count > 1 and wire.name == "chat" else {})
            response = await self.transport.exchange(url, body, headers, wire.key_header)
        try:
            choices = [_read(each, outgoing) for each in _choices(response, count)]
        except Fault as fault:
            fault.cost = reported_cost(response.body)
            if fault.kind != "refusal":
                raise
            refusal = Reply(str(fault), "refusal", cost=fault.cost if fault.maybe_billed else 0.0)
            return [replace(refusal, sent=outgoing.sent, flags=tuple(sorted(outgoing.flags)))]
        replies = priced(choices, self.model, body, response.body)

        is_cut, longest = cap and replies[0].finish == "length", self.quirks.longest_reply
        used = max(cap.values()) if is_cut else replies[0].output_tokens or 0
        longest[request.reason_first] = max(used, longest.get(request.reason_first, 0))
        if is_cut:
            raise Fault("cut_off", "it reached its cap", maybe_billed=True, cost=replies[0].cost)
        return replies

    async def _examine(self) -> list[Adaptation]:
        """Returns the adaptations for what the service would get wrong without complaint."""
        model, family = self.model, family_of(self.model.served_name)
        ignored = {"temperature"} if family.temperature == "ignored" else set()
        if model.service.drops_parameters:
            ignored |= await self._unlisted_settings()
            is_spared = family.temperature == "rejected if reasoning" and model.reasons is False
            if family.temperature != "honoured" and not is_spared:
                ignored.add("temperature")
        found = list(map(adaptations.ignored, ignored))
        if family.signs_tool_calls and model.provider == "gemini":
            found.append(adaptations.SIGNED_CALLS)
        if model.provider == "ollama":  # a template may drop the system text or close a prefill
            prompt = await self._rendered(_TURNS) or ""
            if not prompt.rstrip().endswith("probe-begun"):
                found.append(adaptations.CLOSED_REPLY)
            if prompt and "probe-system" not in prompt:
                found.append(adaptations.SYSTEM_AS_USER)
        return found

    async def _examine_tools(self) -> list[Adaptation]:
        """Looks for what the chat template drops, since a number there would seem not to steer."""
        prompt = await self._rendered(_TOOL_TURNS) if self.model.service.template_path else None
        if prompt is not None and "probe-result" not in prompt:
            return [adaptations.TOOLS_AS_TEXT]
        return [adaptations.OWN_TOOLS_AS_TEXT] if prompt and "probe-argument" not in prompt else []

    async def _unlisted_settings(self) -> set[str]:
        """Returns the settings that no upstream of the model takes, by OpenRouter's catalogue."""
        url = f"{self.transport.base_url}/models/{self.model.served_name}/endpoints"
        try:
            listing = (await self.transport.exchange(url, None, seconds=_CATALOGUE_SECONDS)).body
            upstreams = [each["supported_parameters"] for each in listing["data"]["endpoints"]]
            return _CATALOGUED.difference(*upstreams) if upstreams else set()
        except (Fault, LookupError, TypeError):
            return set()  # what is known of its family still applies

    async def _rendered(self, messages: tuple[Message, ...]) -> str | None:
        """Returns the prompt that the server's chat template makes of these, if it will show it."""

        async def ask(path: str, body: Json) -> object:
            root = self.transport.base_url.removesuffix("/v1").removesuffix("/api")
            response = await self.transport.exchange(root + path, body)
            if (fault := response.fault()) and fault.kind in ("transient", "rate_limit"):
                raise fault
            return response.body

        body = shape(self.model, Request(messages, temperature=0, seed=0, max_tokens=1)).body
        shown = await ask(self.model.service.template_path, body | {"_debug_render_only": True})
        if tokens := value_at(shown, "tokens"):
            shown = await ask("/detokenize", {"model": self.model.served_name, "tokens": tokens})
        prompt = value_at(shown, "prompt") or value_at(shown, "_debug_info.rendered_template")
        if adaptations.TOOLS_AS_TEXT.answers(str(value_at(shown, "error"))):
            return ""  # Ollama refuses outright what its template has no place for
        return str(prompt) if prompt else None


def _remedies(fault: Fault, model: Model, outgoing: Outgoing) -> list[Adaptation]:
    """Returns the adaptations that might answer a rejection, the mildest first."""
    remedies, said = list(adaptations.REMEDIES), f"{fault.kind}: {fault}"
    if logged := outgoing.logged:  # a logged conversation is never reworded
        remedies = [each for each in remedies if each not in adaptations.REWORDINGS]
        fields = sorted(outgoing.body.keys() - {outgoing.wire.turns, "model", "tools"})
        remedies += [adaptations.unknown_field(f, is_loss=f not in logged.doubtful) for f in fields]
    known = [adaptations.RESPONSES] if family_of(model.served_name).responses_only else []
    return known + [each for each in remedies if each.answers(said)]


def _choices(response: Response, count: int) -> list[Response]:
    """Divides a response to `n` into one for each of its choices."""
    choices = value_at(response.body, "choices")
    if count == 1 or not (choices and isinstance(choices, list)):
        return [response]
    return [replace(response, body=response.body | {"choices": [c]}) for c in choices[:count]]


def _read(response: Response, outgoing: Outgoing) -> Reply:
    """Returns the reply that a response holds, or raises its fault."""
    body = response.body
    if fault := response.fault():
        raise fault
    if any(_CACHE_HIT.match(f"{name}: {value}") for name, value in response.headers.items()):
        raise Fault("transient", "a gateway answered from its cache; turn that cache off")
    if isinstance(body, str) and body.lstrip().startswith(("data:", "event:")):
        raise Fault("rejected", "the server streams even with stream: false", maybe_billed=True)
    try:
        reply = _reasoning_apart(outgoing.wire.reply(body))
    except (LookupError, TypeError, AttributeError):
        raise Fault("transient", "the response held no reply", maybe_billed=True) from None
    if reply.finish == "error":
        raise Fault("transient", "the server broke off its reply", maybe_billed=True)
    text, flags = reply.text, (*sorted(outgoing.flags), *reply.flags)
    if (begun := outgoing.continued) and text and reply.finish != "refusal":
        text = whole_reply(begun, text)
        flags += () if text.lstrip().startswith(begun.lstrip()) else (_STARTED_AFRESH,)
    is_history = outgoing.logged and reply.tool_calls
    return replace(
        reply,
        text=text,
        output=json.dumps(outgoing.wire.output(body)) if is_history else "",
        response_id=str(body.get("id") or body.get("responseId") or ""),
        served_model=str(body.get("model") or body.get("modelVersion") or ""),
        sent=outgoing.sent,
        flags=flags,
    )


def _reasoning_apart(reply: Reply) -> Reply:
    """Takes out the reasoning that a server left in the text, where it would become history."""
    split = split_reasoning(reply.text)
    if split.text == reply.text or (split.ends_in_reasoning and reply.finish != "length"):
        return reply
    reasoning = "\n".join(filter(None, (reply.reasoning, split.reasoning)))
    return replace(reply, text=split.text, reasoning=reasoning)
