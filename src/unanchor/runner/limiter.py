"""When a call may start: fewer in flight after a rate limit, shared fairly between models."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress

from unanchor.providers.faults import Fault

LONGEST_RETRY_AFTER = 600.0


class Window:
    """A limit on the calls in flight, which halves on overload and then climbs back."""

    def __init__(self, most: int) -> None:
        self.most, self.size, self._halved_at = most, float(most), 0.0

    def halve(self, call_started: float) -> None:
        # Calls that were already in flight report the same overload, so they do not count again.
        if call_started >= self._halved_at:
            self.size, self._halved_at = max(1.0, self.size / 2), time.monotonic()

    def widen(self) -> None:
        self.size = min(self.most, self.size + max(0.05, 0.5 / self.size))


class Account:
    """The calls in flight under one address and key, of which no model gets more than its share."""

    def __init__(self, most: int, key_variable: str = "") -> None:
        self.window, self.key_variable = Window(most), key_variable
        self.models: list[Limiter] = []  # those that still have work

    def admit(self) -> None:
        while sum(each.in_flight for each in self.models) < (slots := int(self.window.size)):
            if not (ready := [m for m in self.models if m.can_start(slots / len(self.models))]):
                return
            min(ready, key=lambda each: (each.in_flight, each.last_start)).start_next()


class Limiter:
    """Decides when one model may make its next call."""

    def __init__(self, account: Account, halted: asyncio.Event) -> None:
        self.account, self.halted = account, halted
        self.in_flight, self.last_start = 0, 0.0
        self._window = Window(account.window.most)  # for rate limits that are per model
        self._waiting: deque[asyncio.Event] = deque()
        self._paused_until = 0.0
        self._has_slowed_account = False  # since its last reply
        account.models.append(self)

    def can_start(self, share: float) -> bool:
        return bool(self._waiting) and self.in_flight < min(share, int(self._window.size))

    def start_next(self) -> None:
        self.in_flight, self.last_start = self.in_flight + 1, time.monotonic()
        self._waiting.popleft().set()

    def leave(self) -> None:
        self.account.models.remove(self)
        self.account.admit()

    async def in_turn(self, call: Callable[[], Awaitable[Fault | None]]) -> Fault | None:
        """Makes the call once there is room for it, unless the model is halted first."""
        while not self.halted.is_set():
            self._waiting.append(turn := asyncio.Event())
            self.account.admit()
            await turn.wait()
            try:
                if (started := time.monotonic()) >= self._paused_until:
                    self._adjust(fault := await call(), started)
                    return fault
            finally:
                self.in_flight -= 1
                self.account.admit()
            await self.sleep(self._paused_until - started)
        return None

    async def sleep(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.halted.wait(), seconds)

    def _adjust(self, fault: Fault | None, started: float) -> None:
        if fault is None:
            self._has_slowed_account = False
            self._window.widen()
            self.account.window.widen()
        elif fault.kind == "rate_limit":
            if fault.retry_after and fault.retry_after <= LONGEST_RETRY_AFTER:
                self._paused_until = max(self._paused_until, time.monotonic() + fault.retry_after)
            self._window.halve(started)
            # A model that alone is refused, again and again, must not throttle the others.
            if not (fault.is_models_own or self._has_slowed_account):
                self.account.window.halve(started)
                self._has_slowed_account = True
