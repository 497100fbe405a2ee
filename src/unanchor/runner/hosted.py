"""Works through one hosted model's calls: a first trial alone, then the rest at once."""

import asyncio
import random
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from unanchor.plan.prompts import ModelPlan
from unanchor.providers.faults import Fault
from unanchor.records import Prompt, Reply, Request
from unanchor.runner.budget import Budget
from unanchor.runner.ledger import Ledger
from unanchor.runner.limiter import Limiter
from unanchor.runner.meter import Meter

ATTEMPTS = {"passing": 6, "unreachable": 4, "rate_limit": 12}
FIRST_WAIT = 0.5
LONGEST_WAIT = 30.0
LONGEST_RETRY_AFTER = 600.0
FAILURES_IN_A_ROW = 8  # trials that used up their attempts, after which a model counts as down
_BLAMES_THE_CAP = re.compile(r"completion|max_tokens|output", re.IGNORECASE)


class Callee(Protocol):
    async def prepare(self) -> None: ...
    async def call(self, request: Request) -> Reply: ...


@dataclass
class Provider:
    """What the models behind one address and key have in common."""

    name: str
    key_variable: str
    limiter: Limiter
    lanes: list["Lane"]


class Lane:
    def __init__(
        self,
        plan: ModelPlan,
        callee: Callee,
        provider: Provider,
        ledger: Ledger,
        budget: Budget,
        all_probed: asyncio.Event,
    ) -> None:
        self.probed = asyncio.Event()  # its first call has come back, one way or another
        self.is_free = plan.model.name.endswith(":free")
        self._plan, self._callee, self._provider = plan, callee, provider
        self._ledger, self._budget = ledger, budget
        self._title = plan.model.title
        self._meter = Meter(plan, ledger.store)
        self._has_worked = ledger.missing[plan.key] < ledger.planned[plan.key]
        self._halted = asyncio.Event()
        self._paused_until = 0.0
        self._failures_in_a_row = 0
        self._calls = 0
        self._has_slowed_provider = False  # since its last reply
        self._all_probed = all_probed
        provider.lanes.append(self)
        provider.limiter.join(self._title)

    def halt(self) -> None:
        self._halted.set()

    async def run(self) -> None:
        trials = self._trials()
        await self._callee.prepare()
        for prompt, sample in trials:
            await self._ask(prompt, sample)
            if self._calls or self._halted.is_set():
                break
        self.probed.set()
        await self._all_probed.wait()

        async def work() -> None:
            while not self._halted.is_set() and (trial := next(trials, None)):
                await self._ask(*trial)

        async with asyncio.TaskGroup() as workers:
            for _ in range(min(self._provider.limiter.most, self._ledger.missing[self._plan.key])):
                workers.create_task(work())
        self._provider.limiter.leave(self._title)

    def _trials(self) -> Iterator[tuple[Prompt, int]]:
        """One sample of every arm before the next, with a question's arms in random order."""
        rng = random.Random(self._plan.key)
        questions = list(self._plan.openings.values())
        most = max(samples.stop for q in questions for prompt in q for samples in prompt.samples)
        for sample in range(most):
            for prompts in questions:
                wanted = [prompt for prompt in prompts if prompt.wants(sample)]
                rng.shuffle(wanted)
                yield from ((prompt, sample) for prompt in wanted)

    async def _ask(self, prompt: Prompt, sample: int) -> None:
        if request := self._ledger.request(self._plan, prompt, sample):
            await self._call_with_retries(prompt, sample, request)
        for child in prompt.children:
            if child.wants(sample):
                await self._ask(child, sample)

    async def _call_with_retries(self, prompt: Prompt, sample: int, request: Request) -> None:
        attempt = 0
        while fault := await self._attempt(prompt, sample, request):
            attempt += 1
            if (fault.retry_after or 0) > LONGEST_RETRY_AFTER:
                said = f"{fault}; it asks for a wait of {fault.retry_after:.0f} s"
                if fault.kind != "rate_limit":
                    self._stop(f"is unavailable ({said}). Run the same command later")
                    return
                fault = Fault("quota", said, is_upstreams=fault.is_upstreams)
            if attempt >= ATTEMPTS.get(fault.kind, 1):
                self._give_up(prompt, sample, fault)
                return
            self.probed.set()
            if fault.retry_after and fault.kind == "rate_limit":
                self._paused_until = max(self._paused_until, time.monotonic() + fault.retry_after)
            backoff = min(LONGEST_WAIT, FIRST_WAIT * 2 ** (attempt - 1)) * random.uniform(0.5, 1)
            await self._wait(max(backoff, fault.retry_after or 0))

    async def _attempt(self, prompt: Prompt, sample: int, request: Request) -> Fault | None:
        """Makes one call and saves its reply. Returns None on success, or if the lane halted."""
        while (pause := self._paused_until - time.monotonic()) > 0 and not self._halted.is_set():
            await self._wait(pause)
        limiter = self._provider.limiter
        ticket = await limiter.acquire(self._title)
        try:
            worst_case = self._meter.worst_case(request)
            if self._halted.is_set() or not await self._afford(worst_case):
                return None
            saved = lost = 0.0
            try:
                if not self._halted.is_set():
                    self._calls += 1
                    lost = worst_case
                    reply = self._meter.priced(await self._callee.call(request), request)
                    self._ledger.save(prompt, sample, reply)
                    if reply.cost is not None:
                        saved, lost = reply.cost, 0.0
                    self._has_worked, self._failures_in_a_row = True, 0
                    self._has_slowed_provider = False
                    self.probed.set()
                    limiter.speed_up()
            except Fault as fault:
                lost = self._meter.cost_of_fault(fault, worst_case)
                if fault.kind == "rate_limit":
                    self._slow_down(fault, ticket)
                return fault
            finally:
                self._budget.settle(worst_case, saved=saved, lost=lost)
            return None
        finally:
            limiter.release(self._title)

    def _slow_down(self, fault: Fault, ticket: int) -> None:
        """A model that alone is refused, again and again, must not throttle the others."""
        is_its_own = fault.is_upstreams or self._has_slowed_provider
        if len(self._provider.lanes) == 1 or not is_its_own:
            self._provider.limiter.slow_down(ticket)
            self._has_slowed_provider = True

    async def _afford(self, worst_case: float) -> bool:
        if await self._budget.hold(worst_case):
            return True
        if not self._halted.is_set():
            budget = self._budget
            unsure = f" and up to ${budget.possible:.4f} on lost calls" if budget.possible else ""
            self._stop(
                f"stopped by --max-cost {budget.limit:g}: ${budget.known:.4f} is spent{unsure}, "
                f"and one more call could cost ${worst_case:.4f}. Raise --max-cost, or lower "
                "max_tokens before a first run"
            )
        return False

    def _give_up(self, prompt: Prompt, sample: int, fault: Fault) -> None:
        said, provider = str(fault).rstrip("."), self._provider
        if fault.kind == "quota" and fault.is_upstreams:
            self._stop(f"its upstream's quota is used up ({said}). Run the same command later")
        elif fault.kind == "quota":
            self._ledger.report(
                f"{provider.name}: the credit or quota is used up ({said}). Add credit or wait "
                "for it to reset, then run the same command."
            )
            for lane in provider.lanes:
                if lane.is_free or not self.is_free:  # free models have a quota of their own
                    lane.halt()
        elif fault.kind == "key":
            self._stop(f"access was denied ({said}). Check {provider.key_variable}", is_setup=True)
        elif fault.kind == "name" and not self._has_worked:
            self._stop(f"not found ({said}). Check the model's name and base URL", is_setup=True)
        elif fault.kind == "rejected" and not self._has_worked:
            self._stop(f"its first call failed ({said}). Check its settings", is_setup=True)
        elif fault.kind == "too_long" and not self._has_worked and _BLAMES_THE_CAP.search(said):
            self._stop(f"its context is too small ({said}). Lower max_tokens", is_setup=True)
        else:
            self._ledger.save(prompt, sample, Reply(str(fault), "error", cost=0.0))
            self._failures_in_a_row += fault.kind in ATTEMPTS
            if fault.kind == "unreachable":
                self._stop(f"{said}. Check the address and the network, then run the same command")
            elif self._failures_in_a_row >= FAILURES_IN_A_ROW:
                self._stop(f"seems to be down ({said}). Run the same command later")

    def _stop(self, reason: str, *, is_setup: bool = False) -> None:
        if not self._halted.is_set():
            is_late = self._all_probed.is_set()
            self._ledger.report(f"{self._title}: {reason}.", is_setup=is_setup, is_late=is_late)
            self.halt()

    async def _wait(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._halted.wait(), seconds)
