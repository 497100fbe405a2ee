"""Finds out in advance what a model's service would get wrong without complaint."""

from unanchor.providers import adaptations
from unanchor.providers.adaptations import Adaptation
from unanchor.providers.families import family_of
from unanchor.providers.faults import Fault
from unanchor.providers.model import Model
from unanchor.providers.services import service_of
from unanchor.providers.shaping import Shaper
from unanchor.providers.transport import Transport
from unanchor.records import Message, Request, ToolCall

_CATALOGUE_SECONDS = 5
_CATALOGUED = {"temperature", "top_p", "top_k", "stop", "frequency_penalty", "presence_penalty"}
_QUESTION = Message("user", "probe-question")
_TURNS = (Message("system", "probe-system"), _QUESTION, Message("assistant", "probe-begun"))
_CALL = Message("assistant", "", calls=(ToolCall("", "probe", '{"text": "probe-argument"}'),))
_TOOL_TURNS = (_QUESTION, _CALL, Message("tool", "probe-result"))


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
    if (fault := response.fault()) and fault.kind in ("passing", "rate_limit"):
        raise fault
    match response.body:
        case {"prompt": str(prompt)} | {"_debug_info": {"rendered_template": str(prompt)}}:
            return prompt
    return None
