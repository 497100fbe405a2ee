"""Keeps a folder's spending under --max-cost by holding each call's worst case in advance."""

import asyncio
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from unanchor.errors import UnanchorError
from unanchor.providers.faults import Fault
from unanchor.providers.messages import involves_tools
from unanchor.providers.model import Model, Price
from unanchor.providers.prices import Tier, Usage, cost_of, cost_range, price_of, tier_in
from unanchor.records import Reply, Request, Turn
from unanchor.store.replies import ReplyStore

_TOKENS_PER_TEXT = 16
_TOKENS_FOR_TOOLS = 700  # the instructions that a service adds where there are any
_ATTACHMENT_SIZE = 5000  # an image counts as so many characters, however long its data


class Budget:
    """Counts what a folder is known to have cost, and what it may have cost besides."""

    def __init__(self, limit: float | None, store: ReplyStore, models: Iterable[Model]) -> None:
        self.limit, self._store = limit, store
        self.known, self.possible = store.known_cost(), store.possible_cost()
        listed = {model.name: model for model in models}
        for name, sent, received in store.unpriced_usage() if limit is not None else ():
            remedy = " Or use another --out, since this folder holds replies from it."
            price = require_price(listed.get(name) or Model(name=name), remedy)
            self.known += cost_of(price, Usage(sent, received))
        self._held, self._holds, self._recorded = 0.0, 0, self.possible
        self._released = asyncio.Event()

    async def hold(self, amount: float) -> bool:
        """Waits until the call fits, or returns False if it never will."""
        limit = math.inf if self.limit is None else self.limit
        while self.known + self.possible + self._held + amount > limit:
            if not self._holds:
                return False
            self._released.clear()
            await self._released.wait()
        self._held += amount
        self._holds += 1
        # Without a limit only each new peak is written, which spares a write for every call.
        if self.limit is not None or self.possible + self._held > self._recorded:
            self._record()
        return True

    def settle(self, held: float, *, saved: float = 0, lost: float = 0) -> None:
        """Ends a hold. `saved` is what stored replies cost, and `lost` what else may be billed."""
        self.known += saved
        self.possible += lost
        self._holds -= 1
        self._held = self._held - held if self._holds else 0.0
        self._released.set()
        if self.limit is not None or lost or (held and not self._holds):
            self._record()

    def capped(self, request: Request, model: Model) -> Request:
        """Gives a logged body that has no output cap the usual one, or it has no worst case."""
        is_uncapped = request.logged and request.logged.api and not request.max_tokens
        if self.limit is None or not is_uncapped:
            return request
        return replace(request, max_tokens=model.default_cap)

    def why_stopped(self, worst_case: float) -> str:
        unsure = f" and up to ${self.possible:.4f} on lost calls" if self.possible else ""
        return (
            f"stopped by --max-cost {self.limit:g}: ${self.known:.4f} is spent{unsure}, and one "
            f"more call could cost ${worst_case:.4f}. Raise --max-cost, or lower max_tokens "
            "before a first run"
        )

    def _record(self) -> None:
        # If the process dies now, the calls in flight still count on the next run.
        self._recorded = self.possible + self._held
        self._store.set_possible_cost(self._recorded)


def require_price(model: Model, remedy: str = "") -> Price:
    if (price := price_of(model)) is None:
        raise UnanchorError(
            f"{model.title}: its price is unknown, so --max-cost cannot be kept. State it in the "
            f"model's settings, in dollars per million tokens: {{name: {model.name}, "
            f"price: {{input: 0.15, output: 0.60}}}}.{remedy}"
        )
    return price


class Meter:
    """Knows the most that one model's next call could cost."""

    def __init__(self, model: Model, dearest_before: float) -> None:
        self._model, self._dearest_before = model, dearest_before
        self._surcharge = 0.0  # for a fee, a hidden prompt, or a server that ignores the cap

    def worst_case(self, request: Request) -> float:
        if price_of(self._model) is None:
            return 0.0
        return max(self._most_for(request) + self._surcharge, self._dearest_before)

    def learn(self, reply: Reply, request: Request) -> None:
        if reply.cost and price_of(self._model):
            self._surcharge = max(self._surcharge, reply.cost - self._most_for(request, reply))

    def cost_of_fault(self, fault: Fault, worst_case: float) -> float:
        if fault.cost is None:
            return worst_case if fault.maybe_billed else 0.0
        self._dearest_before = max(self._dearest_before, fault.cost)
        return fault.cost

    def _most_for(self, request: Request, reply: Reply | None = None) -> float:
        """Returns the listed price of all the tokens that it allows, or of those that were used."""
        sent, cap = _most_input_tokens(request), request.max_tokens or self._model.default_cap
        if reply:
            sent, cap = min(sent, reply.input_tokens or 0), min(cap, reply.output_tokens or 0)
        price = price_of(self._model, sent, tier_of(self._model, request))
        return max(cost_range(price, sent, cap)) if price else 0.0


def tier_of(model: Model, asked: Request | Turn) -> Tier:
    return tier_in(asked.logged and asked.logged.body, asked.settings, model.extra_body)


def billed_texts(asked: Request | Turn) -> Iterator[str]:
    """Yields one text for each message, tool call, tool definition, schema and attachment."""
    for message in asked.messages:
        yield message.content
        yield from (call.name + call.arguments for call in message.calls)
    yield from (tool.name + tool.description + tool.parameters for tool in asked.tools)
    if schema := asked.settings.get("response_format"):
        yield str(schema)
    unbroken = asked.logged.unbroken_texts if asked.logged else ()
    yield from (text[:_ATTACHMENT_SIZE] for text in unbroken if len(text) > _ATTACHMENT_SIZE)


def _most_input_tokens(request: Request) -> int:
    """Counts a token for every byte, since none is shorter."""
    texts = [request.begun_reply, *billed_texts(request)]
    own = sum(len(text.encode()) + _TOKENS_PER_TEXT for text in texts)
    return own + _TOKENS_FOR_TOOLS if involves_tools(request) else own
