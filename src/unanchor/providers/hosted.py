"""A model behind an HTTP API."""

import json
from dataclasses import replace

from unanchor.answers.turns import split_reasoning
from unanchor.providers import adaptations
from unanchor.providers.adaptations import Adaptation, LearnedQuirks
from unanchor.providers.families import family_of
from unanchor.providers.faults import Fault
from unanchor.providers.messages import involves_tools, whole_reply
from unanchor.providers.model import Model
from unanchor.providers.prices import cost_of, price_of, reported_cost, usage_in
from unanchor.providers.services import service_of
from unanchor.providers.shaping import Outgoing, Shaper
from unanchor.providers.transport import Response, Transport
from unanchor.providers.wires.base import Wire
from unanchor.records import Message, Reply, Request, ToolCall

_STARTED_AFRESH = "started some replies afresh, instead of continuing the begun reply"
_CATALOGUE_SECONDS = 5
_CATALOGUED = {"temperature", "top_p", "top_k", "stop", "frequency_penalty", "presence_penalty"}
_QUESTION = Message("user", "probe-question")
_TURNS = (Message("system", "probe-system"), _QUESTION, Message("assistant", "probe-begun"))
_CALL = Message("assistant", "", calls=(ToolCall("", "probe", '{"text": "probe-argument"}'),))
_TOOL_TURNS = (_QUESTION, _CALL, Message("tool", "probe-result"))


class HostedModel:
    def __init__(
        self, model: Model, transport: Transport, deadline: float, quirks: LearnedQuirks
    ) -> None:
        self._model, self._transport, self._deadline = model, transport, deadline
        self._quirks = quirks
        self._shaper = Shaper(model, transport.base_url)
        self._price = price_of(model)

    async def call(self, request: Request) -> Reply:
        for examination in (examine, examine_tools) if involves_tools(request) else (examine,):
            if examination not in self._quirks.examinations:
                found = await examination(self._model, self._transport, self._deadline)
                self._quirks.adapted |= found
                self._quirks.examinations |= {examination}
        return await self._call_adapting(request, self._quirks.adapted)

    async def _call_adapting(self, request: Request, adapted: frozenset[Adaptation]) -> Reply:
        outgoing = self._shaper.shape(request, adapted)
        try:
            reply = await self._send(outgoing)
        except Fault as fault:
            for remedy in self._remedies(fault, outgoing, request):
                changed = self._shaper.shape(request, adapted | {remedy})
                if (changed.body, changed.wire.name) != (outgoing.body, outgoing.wire.name):
                    try:
                        return await self._call_adapting(request, adapted | {remedy})
                    except Fault as later:
                        if later.kind != "name":  # else it led to an endpoint that is not there
                            raise
            raise
        self._quirks.adapted |= adapted  # kept for later calls only once it has worked
        self._quirks.has_worked |= reply.finish != "refusal"
        return reply

    def _remedies(self, fault: Fault, outgoing: Outgoing, request: Request) -> list[Adaptation]:
        # OpenRouter answers 404 when no upstream takes a parameter.
        if fault.kind not in ("rejected", "name", "too_long"):
            return []
        remedies = self._shaper.remedies(outgoing, request, str(fault))
        if family_of(self._model.served_name).responses_only:
            remedies.insert(0, adaptations.RESPONSES)
        if not self._quirks.has_worked:
            return remedies
        # A setting that was accepted once is not what is wrong now. But this call may have set off
        # before another found what works.
        return [r for r in remedies if r.concerns_messages or r in self._quirks.adapted]

    async def _send(self, outgoing: Outgoing) -> Reply:
        url = outgoing.wire.url(self._transport.base_url)
        response = await self._transport.exchange(
            url, outgoing.body, self._deadline, outgoing.headers
        )
        try:
            reply = self._priced(_reasoning_apart(_read(response, outgoing.wire)), response)
        except Fault as fault:
            fault.cost = reported_cost(response.body)
            if fault.kind != "refusal":
                raise
            reply = Reply(str(fault), "refusal", cost=fault.cost if fault.maybe_billed else 0.0)
        if outgoing.is_logged_body and reply.tool_calls:
            reply = replace(reply, output=json.dumps(outgoing.wire.output(response.body)))
        text, flags = reply.text, (*outgoing.flags, *reply.flags)
        if (begun := outgoing.continued) and text and reply.finish != "refusal":
            text = whole_reply(begun, text)
            if not text.lstrip().startswith(begun.lstrip()):
                flags += (_STARTED_AFRESH,)
        return replace(reply, text=text, sent=outgoing.sent, flags=flags)

    def _priced(self, reply: Reply, response: Response) -> Reply:
        """Leaves the cost unknown where the counts cannot be true: the worst case then applies."""
        usage, cost = usage_in(response.body), reported_cost(response.body)
        reply = replace(
            reply,
            response_id=str(response.body.get("id") or response.body.get("responseId") or ""),
            served_model=str(response.body.get("model") or response.body.get("modelVersion") or ""),
        )
        was_written = reply.text or reply.reasoning or reply.tool_calls
        if usage is None or (was_written and not usage.output_tokens):
            return replace(reply, cost=cost or None)
        if cost is None and self._price:
            cost = cost_of(self._price, usage)
        return replace(
            reply, input_tokens=usage.input_tokens, output_tokens=usage.output_tokens, cost=cost
        )


def _read(response: Response, wire: Wire) -> Reply:
    if fault := response.fault():
        raise fault
    if response.headers.get("X-OpenRouter-Cache-Status", "").upper() == "HIT":
        raise Fault("transient", "a cached reply came back; turn off the account's cache")
    if isinstance(response.body, str) and response.body.lstrip().startswith(("data:", "event:")):
        raise Fault("rejected", "the server streams even with stream: false", maybe_billed=True)
    try:
        reply = wire.reply(response.body)
    except (LookupError, TypeError, AttributeError):
        raise Fault("transient", "the response held no reply", maybe_billed=True) from None
    if reply.finish == "error":
        raise Fault("transient", "the server broke off its reply", maybe_billed=True)
    return reply


def _reasoning_apart(reply: Reply) -> Reply:
    """Servers without a reasoning parser leave it in the text, where it would become history."""
    split = split_reasoning(reply.text)
    if split.text == reply.text or (split.ends_in_reasoning and reply.finish != "length"):
        return reply
    reasoning = "\n".join(filter(None, (reply.reasoning, split.reasoning)))
    return replace(reply, text=split.text, reasoning=reasoning)


async def examine(model: Model, transport: Transport, deadline: float) -> set[Adaptation]:
    """The adaptations to start from."""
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


async def examine_tools(model: Model, transport: Transport, deadline: float) -> set[Adaptation]:
    """A number that the chat template drops would seem to steer nothing."""
    if model.provider in ("ollama", "llamacpp"):
        prompt = await _rendered(model, transport, _TOOL_TURNS, deadline)
        if prompt and "probe-result" not in prompt:
            return {adaptations.TOOLS_AS_TEXT}
        if prompt and "probe-argument" not in prompt:
            return {adaptations.OWN_TOOLS_AS_TEXT}
    return set()


async def _unlisted(model: Model, transport: Transport) -> set[str]:
    """The settings that none of the model's upstreams takes, by OpenRouter's catalogue."""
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
    """The prompt that the server's chat template makes of these, if the server shows it."""
    probe = Request(messages, temperature=0, seed=0, max_tokens=1)
    outgoing = Shaper(model, transport.base_url).shape(probe, set())
    url = transport.base_url.removesuffix("/v1") + "/apply-template"
    if model.provider == "ollama":
        url = outgoing.wire.url(transport.base_url)
    response = await transport.exchange(url, outgoing.body | {"_debug_render_only": True}, deadline)
    if (fault := response.fault()) and fault.kind in ("transient", "rate_limit"):
        raise fault
    match response.body:
        case {"prompt": str(prompt)} | {"_debug_info": {"rendered_template": str(prompt)}}:
            return prompt
    return None
