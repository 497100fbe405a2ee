"""Keeps a folder's spending under --max-cost by holding each call's worst case in advance."""

import asyncio
from collections.abc import Iterable

from unanchor.errors import UnanchorError
from unanchor.providers.model import Model
from unanchor.providers.prices import cost_of, price_of
from unanchor.providers.usage import Usage
from unanchor.store.replies import ReplyStore


class Budget:
    def __init__(self, limit: float | None, store: ReplyStore, models: Iterable[Model]) -> None:
        self.limit = limit
        self.known = store.known_cost()
        self.possible = store.possible_cost()
        if limit is not None:
            self.known += _price_earlier_replies(store, models)
        self._store = store
        self._held = 0.0
        self._holds = 0
        self._recorded = self.possible
        self._released = asyncio.Event()

    async def hold(self, amount: float) -> bool:
        """Waits until the call fits, or returns False if it never will."""
        while (
            self.limit is not None and self.known + self.possible + self._held + amount > self.limit
        ):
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
        """`saved` is a stored reply's cost, and `lost` what may have been billed besides."""
        self.known += saved
        self.possible += lost
        self._holds -= 1
        self._held = self._held - held if self._holds else 0.0
        self._released.set()
        if self.limit is not None or lost or (held and not self._holds):
            self._record()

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


def require_prices(models: Iterable[Model]) -> None:
    for model in models:
        if price_of(model) is None:
            raise UnanchorError(
                f"{model.title}: its price is unknown, so --max-cost cannot be kept. State it in "
                f"the study, in dollars per million tokens: {{name: {model.name}, "
                "price: {input: 0.15, output: 0.60}}."
            )


def _price_earlier_replies(store: ReplyStore, models: Iterable[Model]) -> float:
    current = {model.name: model for model in models}
    total = 0.0
    for name, input_tokens, output_tokens in store.unpriced_usage():
        if (price := price_of(current.get(name) or Model(name=name))) is None:
            raise UnanchorError(
                f"this folder holds replies from {name}, whose price is unknown, so --max-cost "
                "cannot be kept. List that model with a price, or use another --out."
            )
        total += cost_of(price, Usage(input_tokens, output_tokens))
    return total
