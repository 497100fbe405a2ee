"""The most that one model's next call could cost."""

from collections.abc import Iterator, Sequence

from unanchor.providers.faults import Fault
from unanchor.providers.messages import involves_tools
from unanchor.providers.prices import cost_range, price_of
from unanchor.providers.services import default_cap
from unanchor.records import Message, Reply, Request, Tool
from unanchor.runner.plan import ModelPlan

_TOKENS_PER_TEXT = 16
_TOKENS_FOR_TOOLS = 700  # the instructions that a service adds where there are any


class Meter:
    def __init__(self, plan: ModelPlan, dearest_before: float) -> None:
        self._price = price_of(plan.model)
        self._cap = plan.max_tokens or (default_cap(plan.model) if self._price else 0)
        self._dearest_before = dearest_before
        self._hidden_input_tokens = 0
        self._surcharge = 0.0

    def worst_case(self, request: Request) -> float:
        if not self._price:
            return 0.0
        input_tokens = _most_input_tokens(request) + self._hidden_input_tokens
        _, listed = cost_range(self._price, input_tokens, self._cap)
        return max(listed + self._surcharge, self._dearest_before)

    def learn(self, reply: Reply, request: Request) -> None:
        """Notes whether the service adds a prompt or a fee, or writes past the cap."""
        if not self._price or reply.cost is None:
            return
        if reply.input_tokens is None or reply.output_tokens is None:
            self._dearest_before = max(self._dearest_before, reply.cost)
            return
        hidden = reply.input_tokens - _most_input_tokens(request)
        self._hidden_input_tokens = max(self._hidden_input_tokens, hidden)
        self._cap = max(self._cap, reply.output_tokens)
        _, listed = cost_range(self._price, reply.input_tokens, reply.output_tokens)
        self._surcharge = max(self._surcharge, reply.cost - listed)

    def cost_of_fault(self, fault: Fault, worst_case: float) -> float:
        if fault.cost is None:
            return worst_case if fault.maybe_billed else 0.0
        self._dearest_before = max(self._dearest_before, fault.cost)
        return fault.cost


def billed_texts(messages: Sequence[Message], tools: Sequence[Tool]) -> Iterator[str]:
    """One text for each message, tool call and tool definition."""
    for message in messages:
        yield message.content
        yield from (call.name + call.arguments for call in message.calls)
    yield from (tool.name + tool.description + tool.parameters for tool in tools)


def _most_input_tokens(request: Request) -> int:
    """No token is shorter than a byte."""
    texts = [request.begun_reply, *billed_texts(request.messages, request.tools)]
    own = sum(len(text.encode()) + _TOKENS_PER_TEXT for text in texts)
    return own + _TOKENS_FOR_TOOLS if involves_tools(request) else own
