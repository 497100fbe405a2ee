"""A model behind an HTTP API: what is learnt of it first, and how a rejected call is adapted."""

import json
from dataclasses import dataclass, field, replace

from unanchor.answers.turns import split_reasoning
from unanchor.providers import adaptations
from unanchor.providers.adaptations import Adaptation
from unanchor.providers.caching import PromptCache
from unanchor.providers.families import family_of
from unanchor.providers.faults import Fault
from unanchor.providers.messages import involves_tools, whole_reply
from unanchor.providers.model import Model
from unanchor.providers.prices import cost_of, price_of, reported_cost, tier_in, usage_in
from unanchor.providers.services import service_of
from unanchor.providers.shaping import Outgoing, Shaper
from unanchor.providers.transport import Response, Transport
from unanchor.providers.wires.base import Json
from unanchor.records import Message, Reply, Request, ToolCall

_STARTED_AFRESH = "started some replies afresh, instead of continuing the begun reply"
# OpenRouter answers 404 when no upstream takes a parameter.
_REJECTIONS = ("rejected", "name", "no_route", "too_long", "cap_too_large")
_CAP_FIELDS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_SMALLEST_CAP, _HEADROOM = 1024, 4
_CATALOGUE_SECONDS = 5
_CATALOGUED = {"temperature", "top_p", "top_k", "stop", "frequency_penalty", "presence_penalty"}
_QUESTION = Message("user", "probe-question")
_TURNS = (Message("system", "probe-system"), _QUESTION, Message("assistant", "probe-begun"))
_CALL = Message("assistant", "", calls=(ToolCall("", "probe", '{"text": "probe-argument"}'),))
_TOOL_TURNS = (_QUESTION, _CALL, Message("tool", "probe-result"))


@dataclass
class LearnedQuirks:
    """What calls have shown of one model so far."""

    adapted: frozenset[Adaptation] = frozenset()
    examinations: set[object] = field(default_factory=set)  # those that it has had
    answered: dict[object, Request] = field(default_factory=dict)  # one request of each shape
    longest_reply: dict[bool, int] = field(default_factory=dict)  # in tokens, by `reason_first`


class HostedModel:
    def __init__(
        self,
        model: Model,
        transport: Transport,
        deadline: float,
        quirks: LearnedQuirks,
        cache: PromptCache,
    ) -> None:
        self._model, self._transport, self._deadline = model, transport, deadline
        self._quirks, self.cache = quirks, cache
        self.samples_per_call = service_of(model).samples_per_call
        self._shaper = Shaper(model, transport.base_url)

    async def sample(self, request: Request, count: int) -> list[Reply]:
        """Returns up to so many replies from one call. Their seeds count up from the request's."""
        for examination in (_examine, _examine_tools) if involves_tools(request) else (_examine,):
            if examination not in self._quirks.examinations:
                found = await examination(self._model, self._transport, self._deadline)
                self._quirks.adapted |= found
                self._quirks.examinations.add(examination)
        return await self._send_adapting(request, count, self._quirks.adapted)

    async def _send_adapting(
        self, request: Request, count: int, adapted: frozenset[Adaptation]
    ) -> list[Reply]:
        outgoing = self._shaper.shape(request, adapted)
        try:
            replies = await self._send(request, count, outgoing, adapted)
        except Fault as fault:
            for remedy in self._remedies(fault, request, outgoing, adapted):
                try:
                    return await self._send_adapting(request, count, adapted | {remedy})
                except Fault as later:
                    if later.kind not in ("name", "no_route"):  # else it led to a missing API
                        raise
            raise
        # A remedy is kept once it has worked, unless it may suit one logged conversation alone.
        self._quirks.adapted |= adapted.difference(adaptations.REWORDINGS if request.logged else ())
        if replies[0].finish != "refusal":
            roles = frozenset((m.role, bool(n)) for n, m in enumerate(request.messages))
            shape = (roles, bool(request.begun_reply), frozenset(outgoing.body))
            self._quirks.answered.setdefault(shape, request)
        return replies

    def _remedies(
        self, fault: Fault, request: Request, outgoing: Outgoing, adapted: frozenset[Adaptation]
    ) -> list[Adaptation]:
        """Returns those that change this request, and none that the model has answered.

        What was accepted once is not what is wrong now, so such a request fails alone.
        """

        def changes(remedy: Adaptation, request: Request, before: frozenset[Adaptation]) -> bool:
            return self._as_sent(request, before) != self._as_sent(request, before | {remedy})

        if fault.kind not in _REJECTIONS:
            return []
        remedies = self._shaper.remedies(outgoing, request, fault)
        if family_of(self._model.served_name).responses_only:
            remedies.insert(0, adaptations.RESPONSES)
        kept, answered = self._quirks.adapted, self._quirks.answered.values()
        return [
            remedy
            for remedy in remedies
            if changes(remedy, request, adapted)
            and not any(changes(remedy, earlier, kept) for earlier in answered)
        ]

    def _as_sent(self, request: Request, adapted: frozenset[Adaptation]) -> tuple[str, Json]:
        outgoing = self._shaper.shape(request, adapted)
        return outgoing.wire.name, self._body(outgoing, adapted)

    def _body(self, outgoing: Outgoing, adapted: frozenset[Adaptation]) -> Json:
        """Adds what changes nothing for the model: marks for its cache, and not to be logged."""
        body = outgoing.body
        if adaptations.NO_CACHE_MARKS not in adapted:
            body = self.cache.marked(outgoing)
        is_stored = service_of(self._model).stores_calls or outgoing.wire.name == "responses"
        if adaptations.NO_STORE in adapted:
            return {name: value for name, value in body.items() if name != "store"}
        if is_stored or body.get("store"):
            return body | {"store": self._model.extra_body.get("store", False)}
        return body

    def _smaller_cap(self, request: Request, body: Json) -> Json:
        """Sizes the default cap by the replies so far, since a rate limit may count all of it."""
        longest = self._quirks.longest_reply.get(request.reason_first)
        is_ours = not (request.max_tokens or request.logged or "thinking" in self._model.extra_body)
        if not (longest and is_ours and service_of(self._model).reserves_cap):
            return {}
        cap = max(_SMALLEST_CAP, _HEADROOM * longest)
        return {name: cap for name in _CAP_FIELDS if body.get(name, 0) > cap}

    async def _send(
        self, request: Request, count: int, outgoing: Outgoing, adapted: frozenset[Adaptation]
    ) -> list[Reply]:
        wire, body = outgoing.wire, self._body(outgoing, adapted)
        async with self.cache.first_use_alone(outgoing):
            cap = self._smaller_cap(request, body)
            body = body | cap | ({"n": count} if count > 1 and wire.name == "chat" else {})
            response = await self._transport.exchange(
                wire.url(self._transport.base_url),
                body,
                self._deadline,
                outgoing.headers,
                key_header="x-goog-api-key" if wire.name == "gemini" else "",
            )
        try:
            replies = [_read(each, outgoing) for each in _choices(response, count)]
        except Fault as fault:
            fault.cost = reported_cost(response.body)
            if fault.kind != "refusal":
                raise
            cost = fault.cost if fault.maybe_billed else 0.0
            refusal = Reply(str(fault), "refusal", cost=cost)
            return [replace(refusal, sent=outgoing.sent, flags=outgoing.flags)]
        replies = [self._priced(reply, body, response.body, len(replies)) for reply in replies]

        is_cut, longest = replies[0].finish == "length", self._quirks.longest_reply
        used = max(cap.values()) if cap and is_cut else replies[0].output_tokens or 0
        longest[request.reason_first] = max(used, longest.get(request.reason_first, 0))
        if cap and is_cut:
            cut_off = Fault("cut_off", "the reply reached its output cap", maybe_billed=True)
            cut_off.cost = replies[0].cost
            raise cut_off
        return replies

    def _priced(self, reply: Reply, sent: Json, body: Json, replies: int) -> Reply:
        """Gives the reply its share of the call's output tokens and cost.

        The cost stays unknown where the counts cannot be true, and the worst case then applies.
        """
        usage, cost = usage_in(body), reported_cost(body)
        was_written = reply.text or reply.reasoning or reply.tool_calls
        if usage is None or (was_written and not usage.output_tokens):
            return replace(reply, cost=cost / replies if cost else None)
        price = price_of(self._model, usage.input_tokens, tier_in(sent, body))
        if cost is None and price:
            cost = cost_of(price, usage)
        return replace(
            reply,
            input_tokens=usage.input_tokens,
            output_tokens=round(usage.output_tokens / replies),
            cost=cost and cost / replies,
        )


def _choices(response: Response, count: int) -> list[Response]:
    """Divides a response to `n` into one for each of its choices."""
    match response.body:
        case {"choices": [_, _, *_] as choices} if count > 1:
            bodies = (response.body | {"choices": [each]} for each in choices[:count])
            return [replace(response, body=body) for body in bodies]
    return [response]


def _read(response: Response, outgoing: Outgoing) -> Reply:
    """Returns the reply that a response holds, or raises its fault."""
    if fault := response.fault():
        raise fault
    if response.headers.get("X-OpenRouter-Cache-Status", "").upper() == "HIT":
        raise Fault("transient", "a cached reply came back; turn off the account's cache")
    if isinstance(response.body, str) and response.body.lstrip().startswith(("data:", "event:")):
        raise Fault("rejected", "the server streams even with stream: false", maybe_billed=True)
    try:
        reply = _reasoning_apart(outgoing.wire.reply(response.body))
    except (LookupError, TypeError, AttributeError):
        raise Fault("transient", "the response held no reply", maybe_billed=True) from None
    if reply.finish == "error":
        raise Fault("transient", "the server broke off its reply", maybe_billed=True)
    if outgoing.is_logged_body and reply.tool_calls:
        reply = replace(reply, output=json.dumps(outgoing.wire.output(response.body)))
    text, flags = reply.text, (*outgoing.flags, *reply.flags)
    if (begun := outgoing.continued) and text and reply.finish != "refusal":
        text = whole_reply(begun, text)
        if not text.lstrip().startswith(begun.lstrip()):
            flags += (_STARTED_AFRESH,)
    return replace(
        reply,
        text=text,
        response_id=str(response.body.get("id") or response.body.get("responseId") or ""),
        served_model=str(response.body.get("model") or response.body.get("modelVersion") or ""),
        sent=outgoing.sent,
        flags=flags,
    )


def _reasoning_apart(reply: Reply) -> Reply:
    """Servers without a reasoning parser leave it in the text, where it would become history."""
    split = split_reasoning(reply.text)
    if split.text == reply.text or (split.ends_in_reasoning and reply.finish != "length"):
        return reply
    reasoning = "\n".join(filter(None, (reply.reasoning, split.reasoning)))
    return replace(reply, text=split.text, reasoning=reasoning)


async def _examine(model: Model, transport: Transport, deadline: float) -> set[Adaptation]:
    """Returns the adaptations for what the service would get wrong without complaint."""
    service, family = service_of(model), family_of(model.served_name)
    found = set()
    is_rejected = family.temperature == "rejected" or (
        family.temperature == "rejected while reasoning" and model.reasoning_effort != "none"
    )
    if family.temperature == "ignored" or (is_rejected and service.drops_parameters):
        found.add(adaptations.ignoring("temperature"))
    if service.drops_parameters:
        found |= {adaptations.ignoring(setting) for setting in await _unlisted(model, transport)}
    if family.signs_tool_calls and model.provider == "gemini":
        found.add(adaptations.SIGNED_CALLS)
    if service.wire == "ollama":  # its templates may drop the system text or close a begun reply
        prompt = await _rendered(model, transport, _TURNS, deadline)
        if not (prompt and prompt.rstrip().endswith("probe-begun")):
            found.add(adaptations.NEW_TURN)
        if prompt and "probe-system" not in prompt:
            found.add(adaptations.SYSTEM_AS_USER)
    return found


async def _examine_tools(model: Model, transport: Transport, deadline: float) -> set[Adaptation]:
    """A number that the chat template drops would seem to steer nothing."""
    if model.provider in ("ollama", "llamacpp", "vllm"):
        prompt = await _rendered(model, transport, _TOOL_TURNS, deadline)
        if prompt and "probe-result" not in prompt:
            return {adaptations.TOOLS_AS_TEXT}
        if prompt and "probe-argument" not in prompt:
            return {adaptations.OWN_TOOLS_AS_TEXT}
    return set()


async def _unlisted(model: Model, transport: Transport) -> set[str]:
    """Returns the settings that none of the model's upstreams takes, by OpenRouter's catalogue."""
    url = f"{transport.base_url}/models/{model.served_name}/endpoints"
    try:
        listing = (await transport.exchange(url, None, _CATALOGUE_SECONDS)).body
        upstreams = [each["supported_parameters"] for each in listing["data"]["endpoints"]]
        return _CATALOGUED.difference(*upstreams) if upstreams else set()
    except (Fault, LookupError, TypeError):
        return set()  # what is known of its family still applies


async def _rendered(
    model: Model, transport: Transport, messages: tuple[Message, ...], deadline: float
) -> str | None:
    """Returns the prompt that the server's chat template makes of these, if it will show it."""

    async def ask(url: str, body: Json) -> object:
        response = await transport.exchange(url, body, deadline)
        if (fault := response.fault()) and fault.kind in ("transient", "rate_limit"):
            raise fault
        return response.body

    probe = Request(messages, temperature=0, seed=0, max_tokens=1)
    outgoing = Shaper(model, transport.base_url).shape(probe, set())
    root = transport.base_url.removesuffix("/v1")
    urls = {"vllm": f"{root}/tokenize", "llamacpp": f"{root}/apply-template"}
    url = urls.get(model.provider) or outgoing.wire.url(transport.base_url)
    shown = await ask(url, outgoing.body | {"_debug_render_only": True})
    match shown:
        case {"tokens": list(tokens)}:
            shown = await ask(f"{root}/detokenize", {"model": model.served_name, "tokens": tokens})
    match shown:
        case {"prompt": str(prompt)} | {"_debug_info": {"rendered_template": str(prompt)}}:
            return prompt
    return None
