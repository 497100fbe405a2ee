"""Works through one hosted model's calls: a first trial alone, then the rest at once."""

import asyncio
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

from unanchor.providers.adaptations import LearnedQuirks
from unanchor.providers.faults import Fault
from unanchor.records import Prompt, Reply, Request
from unanchor.runner.budget import Budget, Meter
from unanchor.runner.ledger import Ledger
from unanchor.runner.limiter import LONGEST_RETRY_AFTER, Limiter, Pace
from unanchor.runner.plan import ModelPlan

ATTEMPTS = {"transient": 6, "unreachable": 4, "rate_limit": 12}
FIRST_WAIT = 0.5
LONGEST_WAIT = 30.0
FAILURES_IN_A_ROW = 8  # trials that used up their attempts, after which a model counts as down
_BLAMES_THE_CAP = re.compile(r"completion|max_tokens|output", re.IGNORECASE)


class Callee(Protocol):
    async def call(self, request: Request) -> Reply: ...


@dataclass
class Provider:
    """What the models behind one address and key have in common."""

    key_variable: str
    limiter: Limiter
    lanes: list["Lane"] = field(default_factory=list)


@dataclass
class ModelState:
    """What one round of calls to a model leaves to the next."""

    meter: Meter
    quirks: LearnedQuirks = field(default_factory=LearnedQuirks)
    has_replied: bool = False
    was_halted: bool = False


class Lane:
    def __init__(
        self,
        plan: ModelPlan,
        callee: Callee,
        provider: Provider,
        state: ModelState,
        ledger: Ledger,
        budget: Budget,
        all_probed: asyncio.Event,
    ) -> None:
        self.probed = asyncio.Event()  # its first call has come back, one way or another
        self._plan, self._callee, self._provider = plan, callee, provider
        self._ledger, self._budget = ledger, budget
        self._title = plan.model.title
        self._state, self._meter = state, state.meter
        self._was_resumed = ledger.missing[plan.key] < ledger.planned[plan.key]
        self._pace = Pace(self._title, provider.limiter)
        self._halted = self._pace.halted
        self._failures_in_a_row = 0
        self._calls = 0
        self._set_aside: list[tuple[Prompt, int]] = []  # a first trial that was rejected
        self._all_probed = all_probed
        provider.lanes.append(self)
        if state.was_halted:
            self.halt()

    @property
    def _has_worked(self) -> bool:
        return self._was_resumed or self._state.has_replied

    def halt(self) -> None:
        self._state.was_halted = True
        self._halted.set()

    async def run(self) -> None:
        trials = _trials(self._plan)
        if not self._state.has_replied:
            await self._probe(trials)
        self.probed.set()
        await self._all_probed.wait()

        async def work() -> None:
            stops = (self._halted, self._ledger.stop)
            while not any(stop.is_set() for stop in stops) and (trial := next(trials, None)):
                await self._ask(*trial)

        async with asyncio.TaskGroup() as workers:
            for _ in range(min(self._provider.limiter.most, self._ledger.missing[self._plan.key])):
                workers.create_task(work())
        self._provider.limiter.leave(self._title)

    async def _probe(self, trials: Iterator[tuple[Prompt, int]]) -> None:
        """Makes one trial alone, so that a wrong key, name or setting costs next to nothing."""
        for prompt, sample in trials:
            await self._ask(prompt, sample)
            if self._calls or self._halted.is_set():
                break
        if self._set_aside:  # another question shows whether the fault lay with that one alone
            other = [*self._plan.openings.values()][-1][0]
            await self._ask(other, min(other.wanted()))
            await self._ask(*self._set_aside[0])

    async def _ask(self, prompt: Prompt, sample: int) -> None:
        if request := self._ledger.request(self._plan, prompt, sample):
            await self._call_with_retries(prompt, sample, request)
        for child in prompt.children:
            if child.wants(sample):
                await self._ask(child, sample)

    async def _call_with_retries(self, prompt: Prompt, sample: int, request: Request) -> None:
        attempt = 0
        while fault := await self._pace.in_turn(partial(self._call, prompt, sample, request)):
            attempt += 1
            if (fault.retry_after or 0) > LONGEST_RETRY_AFTER and fault.kind in ATTEMPTS:
                state = "has used up its quota" if fault.kind == "rate_limit" else "is unavailable"
                said = f"{fault}; it asks for a wait of {fault.retry_after:.0f} s"
                self._stop(f"{state} ({said}). Run the same command later")
                return
            if attempt >= ATTEMPTS.get(fault.kind, 1):
                self._give_up(prompt, sample, fault)
                return
            self.probed.set()
            backoff = min(LONGEST_WAIT, FIRST_WAIT * 2 ** (attempt - 1)) * random.uniform(0.5, 1)
            await self._pace.wait(max(backoff, fault.retry_after or 0))

    async def _call(self, prompt: Prompt, sample: int, request: Request) -> Fault | None:
        """Makes one call within the budget, and saves its reply."""
        worst_case = self._meter.worst_case(request)
        if self._halted.is_set():
            return None
        if not await self._budget.hold(worst_case):
            self._stop(self._budget.why_stopped(worst_case))
            return None
        saved = lost = 0.0
        try:
            if not self._halted.is_set():
                self._calls += 1
                lost = worst_case
                reply = await self._callee.call(request)
                self._ledger.save(prompt, sample, reply)
                if reply.cost is not None:
                    saved, lost = reply.cost, 0.0
                self._meter.learn(reply, request)
                self._state.has_replied, self._failures_in_a_row = True, 0
                self.probed.set()
                self._pace.speed_up()
        except Fault as fault:
            lost = self._meter.cost_of_fault(fault, worst_case)
            return fault
        finally:
            self._budget.settle(worst_case, saved=saved, lost=lost)
        return None

    def _give_up(self, prompt: Prompt, sample: int, fault: Fault) -> None:
        said, provider = str(fault).rstrip("."), self._provider
        if fault.kind == "quota" and fault.is_models_own:
            self._stop(f"has used up its quota ({said}). Run the same command later")
        elif fault.kind == "quota":
            self._ledger.report(
                f"{self._plan.model.provider}: the credit or quota is used up ({said}). Add credit "
                "or wait for it to reset, then run the same command."
            )
            for lane in provider.lanes:
                lane.halt()
        elif fault.kind == "key":
            self._stop(f"access was denied ({said}). Check {provider.key_variable}", is_setup=True)
        elif fault.kind == "name" and not self._has_worked:
            self._stop(f"not found ({said}). Check the model's name and base URL", is_setup=True)
        elif fault.kind == "rejected" and not self._has_worked:
            if self._calls == 1 and len(self._plan.openings) > 1:
                self._set_aside.append((prompt, sample))
            else:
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


def _trials(plan: ModelPlan) -> Iterator[tuple[Prompt, int]]:
    """One sample of every arm before the next, with a question's arms in random order."""
    rng = random.Random(plan.key)
    questions = list(plan.openings.values())
    most = max(samples.stop for q in questions for prompt in q for samples in prompt.samples)
    for sample in range(most):
        for prompts in questions:
            wanted = [prompt for prompt in prompts if prompt.wants(sample)]
            rng.shuffle(wanted)
            yield from ((prompt, sample) for prompt in wanted)
