"""What one model's calls cost, and the most that the next could."""

from dataclasses import replace

from unanchor.plan.prompts import ModelPlan
from unanchor.providers.faults import Fault
from unanchor.providers.prices import cost_of, price_of
from unanchor.providers.services import default_cap
from unanchor.records import Reply, Request
from unanchor.store.replies import ReplyStore

_TOKENS_PER_MESSAGE = 16
_TOKENS_FOR_TOOLS = 700


class Meter:
    def __init__(self, plan: ModelPlan, store: ReplyStore) -> None:
        self._price = price_of(plan.model)
        self._cap = plan.max_tokens or (default_cap(plan.model) if self._price else 0)
        self._dearest_before = store.dearest_call(plan.key)
        self._hidden_input_tokens = 0
        self._surcharge = 0.0

    def worst_case(self, request: Request) -> float:
        if not self._price:
            return 0.0
        input_tokens = _most_input_tokens(request) + self._hidden_input_tokens
        listed = cost_of(self._price, input_tokens, self._cap)
        return max(listed + self._surcharge, self._dearest_before)

    def priced(self, reply: Reply, request: Request) -> Reply:
        """Also learns whether the service adds a prompt or a fee, or writes past the cap."""
        if not self._price or reply.input_tokens is None or reply.output_tokens is None:
            return reply
        hidden = reply.input_tokens - _most_input_tokens(request)
        self._hidden_input_tokens = max(self._hidden_input_tokens, hidden)
        self._cap = max(self._cap, reply.output_tokens)
        listed = cost_of(self._price, reply.input_tokens, reply.output_tokens)
        if reply.cost is None:
            return replace(reply, cost=listed)
        self._surcharge = max(self._surcharge, reply.cost - listed)
        return reply

    def cost_of_fault(self, fault: Fault, worst_case: float) -> float:
        if fault.cost is None:
            return worst_case * fault.maybe_billed
        self._dearest_before = max(self._dearest_before, fault.cost)
        return fault.cost


def _most_input_tokens(request: Request) -> int:
    """No token is shorter than a byte."""
    texts = [request.begun_reply, *(message.content for message in request.messages)]
    tools = _TOKENS_FOR_TOOLS * any(message.tool for message in request.messages)
    return sum(len(text.encode()) + _TOKENS_PER_MESSAGE for text in texts) + tools
