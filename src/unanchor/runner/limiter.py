"""When a call may start: fewer in flight after a rate limit, shared fairly between models."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from unanchor.providers.faults import Fault

LONGEST_RETRY_AFTER = 600.0


class Limiter:
    """Limits the calls in flight at one provider."""

    def __init__(self, most: int) -> None:
        self.most = most
        self.limit = float(most)
        self._epoch = 0
        self._busy: dict[str, int] = {}  # by model, for those that still have work
        self._waiting: dict[str, deque[asyncio.Future[None]]] = {}

    def join(self, model: str) -> None:
        self._busy[model] = 0

    def leave(self, model: str) -> None:
        del self._busy[model]
        self._admit()

    @asynccontextmanager
    async def slot(self, model: str) -> AsyncIterator[int]:
        """Holds a slot. Gives the epoch for `slow_down`."""
        turn = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(model, deque()).append(turn)
        self._admit()
        await turn
        try:
            yield self._epoch
        finally:
            self._busy[model] -= 1
            self._admit()

    def slow_down(self, epoch: int) -> None:
        # Calls that were already in flight report the same overload, so they do not count again.
        if epoch == self._epoch:
            self._epoch += 1
            self.limit = max(1.0, self.limit / 2)

    def speed_up(self) -> None:
        self.limit = min(self.most, self.limit + max(0.05, 0.5 / self.limit))

    def _admit(self) -> None:
        """No model takes more than its share, so a slow one cannot sit on every slot."""
        slots = int(self.limit)
        while self._waiting and sum(self._busy.values()) < slots:
            model = min(self._waiting, key=self._busy.__getitem__)
            if self._busy[model] >= slots / len(self._busy):
                return
            queue = self._waiting.pop(model)
            turn = queue.popleft()
            if queue:
                self._waiting[model] = queue
            if not turn.cancelled():
                self._busy[model] += 1
                turn.set_result(None)


class Pace:
    """Decides when one model may make its next call."""

    def __init__(self, title: str, shared: Limiter) -> None:
        self.halted = asyncio.Event()
        self._title, self._shared = title, shared
        self._own = Limiter(shared.most)  # for rate limits that are per model
        self._paused_until = 0.0
        self._has_slowed_provider = False  # since its last reply
        shared.join(title)
        self._own.join(title)

    async def in_turn(self, call: Callable[[], Awaitable[Fault | None]]) -> Fault | None:
        """Makes the call once there is room for it, unless the model is halted first."""
        own, shared = self._own, self._shared
        while not self.halted.is_set():
            if (pause := self._paused_until - time.monotonic()) > 0:
                await self.wait(pause)
                continue
            async with own.slot(self._title) as own_epoch, shared.slot(self._title) as epoch:
                if self._paused_until > time.monotonic():  # it began during the wait for a slot
                    continue
                fault = await call()
                if fault and fault.kind == "rate_limit":
                    self._slow_down(fault, own_epoch, epoch)
                return fault
        return None

    async def wait(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.halted.wait(), seconds)

    def speed_up(self) -> None:
        self._has_slowed_provider = False
        self._own.speed_up()
        self._shared.speed_up()

    def _slow_down(self, fault: Fault, own_epoch: int, epoch: int) -> None:
        if fault.retry_after and fault.retry_after <= LONGEST_RETRY_AFTER:
            self._paused_until = max(self._paused_until, time.monotonic() + fault.retry_after)
        self._own.slow_down(own_epoch)
        # A model that alone is refused, again and again, must not throttle the others.
        if not (fault.is_models_own or self._has_slowed_provider):
            self._shared.slow_down(epoch)
            self._has_slowed_provider = True
