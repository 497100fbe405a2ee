"""One provider's calls in flight: fewer after a rate limit, and shared fairly between models."""

import asyncio
from collections import Counter, deque


class Limiter:
    def __init__(self, most: int) -> None:
        self.most = most
        self.limit = float(most)
        self._epoch = 0
        self._busy = 0
        self._busy_by_model: Counter[str] = Counter()
        self._waiting: dict[str, deque[asyncio.Future[None]]] = {}

    async def acquire(self, model: str) -> int:
        """Takes a slot. Returns a ticket for `slow_down`."""
        if self._waiting or self._busy >= int(self.limit):
            turn = asyncio.get_running_loop().create_future()
            self._waiting.setdefault(model, deque()).append(turn)
            await turn
        else:
            self._take(model)
        return self._epoch

    def release(self, model: str) -> None:
        self._busy -= 1
        self._busy_by_model[model] -= 1
        while self._waiting and self._busy < int(self.limit):
            # The model with the fewest calls in flight goes next, so a slow one cannot hoard.
            chosen = min(self._waiting, key=self._busy_by_model.__getitem__)
            queue = self._waiting.pop(chosen)
            turn = queue.popleft()
            if queue:
                self._waiting[chosen] = queue
            if not turn.cancelled():
                self._take(chosen)
                turn.set_result(None)

    def slow_down(self, ticket: int) -> None:
        # Calls that were already in flight report the same overload, so they do not count again.
        if ticket == self._epoch:
            self._epoch += 1
            self.limit = max(1.0, self.limit / 2)

    def speed_up(self) -> None:
        self.limit = min(self.most, self.limit + max(0.05, 0.5 / self.limit))

    def _take(self, model: str) -> None:
        self._busy += 1
        self._busy_by_model[model] += 1
