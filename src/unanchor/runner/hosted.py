"""Makes one hosted model's or function's calls, and decides what a fault should stop."""

import asyncio
import random
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import count, zip_longest

from unanchor.providers.faults import Fault, FaultKind
from unanchor.providers.hosted import LearnedQuirks
from unanchor.records import Prompt, Reply, Request
from unanchor.runner.budget import Budget, Meter
from unanchor.runner.ledger import Ledger
from unanchor.runner.limiter import LONGEST_RETRY_AFTER, Limiter
from unanchor.runner.plan import ModelPlan, descend

Sampler = Callable[[Request, int], Awaitable[list[Reply]]]  # up to so many replies from one call
Trials = tuple[str, Prompt, list[int]]  # a case, a first turn, and samples that may share a call
FIRST_WAIT, LONGEST_WAIT = 0.5, 30.0
_ATTEMPTS = {"transient": 6, "unreachable": 4, "rate_limit": 12, "token_expired": 2, "cut_off": 6}
_FEW_CASES, _FAILURES_IN_A_ROW = 3, 8
_DENIED = "access was denied ({said}). Check {key_variable}"
_NOT_FOUND = "not found ({said}). Check the model's name and base URL"
# What to say when a fault stops a model. Running again cannot help with the first kinds.
_MISTAKES = {
    **dict.fromkeys(("key", "token_expired", "forbidden"), _DENIED),
    **dict.fromkeys(("name", "no_route"), _NOT_FOUND),
    "server_flag": "its server lacks a flag ({said}). Restart it with that flag",
    "rejected": "its first call failed ({said}). Check its settings",
    "cap_too_large": "its context is too small ({said}). Lower max_tokens",
}
_OUTAGES = {
    "quota": "has used up its quota ({said}). Run the same command later",
    "rate_limit": "is over its rate limit ({said}). Run the same command later",
    "unreachable": "{said}. Check the address and the network, then run the same command",
    **dict.fromkeys(("transient", "cut_off"), "seems to be down ({said}). Run it again later"),
}


@dataclass
class ModelState:
    """What one round of calls to a model leaves to the next."""

    meter: Meter
    quirks: LearnedQuirks = field(default_factory=LearnedQuirks)
    halted: asyncio.Event = field(default_factory=asyncio.Event)
    has_replied: bool = False


@dataclass
class ModelRunner:
    """Works through one round of one model's trials, within the budget and the rate limits."""

    plan: ModelPlan
    sample: Sampler
    trials: Iterator[Trials]
    state: ModelState
    limiter: Limiter
    ledger: Ledger
    budget: Budget
    _failed_cases: list[str] = field(default_factory=list)  # of each failure since the last reply
    _may_share_calls: bool = True

    async def probe(self) -> None:
        """Asks one trial at a time at first, so that a wrong key, name or setting costs little."""
        await self._work(lambda: self.state.has_replied or len(self._failed_cases) >= _FEW_CASES)

    async def finish(self, probing: Awaitable[None]) -> None:
        await probing
        workers = min(self.limiter.account.window.most, self.ledger.missing[self.plan.key])
        async with asyncio.TaskGroup() as group:
            for _ in range(workers):
                group.create_task(self._work(self.ledger.stop.is_set))
        self.limiter.leave()

    async def _work(self, until: Callable[[], bool]) -> None:
        while not (until() or self.state.halted.is_set()) and (trials := next(self.trials, None)):
            case, opening, samples = trials
            if len(samples) > 1 and self._may_share_calls:
                await self._ask_together(opening, samples)
            for sample in samples:
                for prompt in (each for each in descend([opening]) if each.wants(sample)):
                    request = self.ledger.request(self.plan, prompt, sample)
                    if request and (fault := await self._ask(prompt, sample, request)):
                        self._give_up(case, prompt, sample, fault)

    async def _ask_together(self, prompt: Prompt, samples: list[int]) -> None:
        """Asks in one call for the first run of missing samples. The rest are then asked singly."""
        missing = sorted(set(samples) - self.ledger.store.finished_samples(prompt))
        run = [sample for n, sample in enumerate(missing) if sample == missing[0] + n]
        request = self.ledger.request(self.plan, prompt, run[0]) if run[1:] else None
        if request and request.temperature != 0:  # vLLM refuses `n` there
            fault = await self.limiter.in_turn(partial(self._call, prompt, run, request))
            self._may_share_calls &= not (fault and fault.kind == "rejected")

    async def _ask(self, prompt: Prompt, sample: int, request: Request) -> Fault | None:
        """Makes the call with its retries, and returns the fault that outlasted them."""
        for attempt in count(1):
            fault = await self.limiter.in_turn(partial(self._call, prompt, [sample], request))
            if not fault or attempt >= _ATTEMPTS.get(fault.kind, 1) or _asks_too_long_a_wait(fault):
                break
            backoff = min(LONGEST_WAIT, FIRST_WAIT * 2 ** (attempt - 1)) * random.uniform(0.5, 1)
            await self.limiter.sleep(max(backoff, fault.retry_after or 0))
        return fault

    async def _call(self, prompt: Prompt, samples: list[int], request: Request) -> Fault | None:
        """Makes one call if it fits the budget, and saves its replies."""
        meter, request = self.state.meter, self.budget.capped(request, self.plan.model)
        if not await self.budget.hold(worst_case := meter.worst_case(request) * len(samples)):
            if len(samples) == 1:
                self._stop(self.budget.why_stopped(worst_case))
            return None
        saved = lost = 0.0
        try:
            if not self.state.halted.is_set():
                lost = worst_case
                replies = await self.sample(request, len(samples))
                for sample, reply in zip(samples, replies, strict=False):
                    self.ledger.save(prompt, sample, reply)
                    meter.learn(reply, request)
                if all(reply.cost is not None for reply in replies):
                    saved, lost = sum(reply.cost or 0 for reply in replies), 0.0
                self.state.has_replied, self._failed_cases = True, []
        except Fault as fault:
            lost = meter.cost_of_fault(fault, worst_case)
            return fault
        finally:
            self.budget.settle(worst_case, saved=saved, lost=lost)
        return None

    def _give_up(self, case: str, prompt: Prompt, sample: int, fault: Fault) -> None:
        said, account = str(fault).rstrip("."), self.limiter.account
        if _asks_too_long_a_wait(fault):
            said += f"; it asks for a wait of {fault.retry_after:.0f} s"
        if fault.kind == "quota" and not fault.is_models_own:
            self.ledger.report(
                f"{self.plan.model.provider}: the credit or quota is used up ({said}). Add credit "
                "or wait for it to reset, then run the same command."
            )
            for limiter in account.models:
                limiter.halted.set()
        elif _asks_too_long_a_wait(fault) or self._is_models_fault(fault.kind, case):
            advice = (_MISTAKES | _OUTAGES)[fault.kind]
            reason = advice.format(said=said, key_variable=account.key_variable)
            self._stop(reason, is_mistake=fault.kind in _MISTAKES)
        else:
            self.ledger.save(prompt, sample, Reply(str(fault), "error", cost=0.0))

    def _is_models_fault(self, kind: FaultKind, case: str) -> bool:
        """Whether to stop the model. A fault that one conversation can cause must span several."""
        has_worked = self.state.has_replied or self.plan.key in self.ledger.resumed
        if kind in ("key", "token_expired", "server_flag", "quota", "unreachable"):
            return True
        if kind in ("name", "no_route", "cap_too_large"):
            return not has_worked
        if kind == "too_long" or (kind == "rejected" and has_worked):
            return False
        self._failed_cases.append(case)
        is_spread = len(set(self._failed_cases)) >= min(_FEW_CASES, len(self.plan.openings))
        return is_spread and (len(self._failed_cases) >= _FAILURES_IN_A_ROW or not has_worked)

    def _stop(self, reason: str, *, is_mistake: bool = False) -> None:
        if not self.state.halted.is_set():
            self.ledger.report(f"{self.plan.model.title}: {reason}.", is_mistake=is_mistake)
            self.state.halted.set()


def _asks_too_long_a_wait(fault: Fault) -> bool:
    return fault.kind in _ATTEMPTS and (fault.retry_after or 0) > LONGEST_RETRY_AFTER


def interleaved(plan: ModelPlan, open_cases: int = 0, per_call: int = 1) -> Iterator[Trials]:
    """Yields a trial of each open case in turn, all by default. Arms alternate in random order."""
    rng = random.Random(plan.key)

    def trials_of(case: str) -> Iterator[Trials]:
        prompts = plan.openings[case]
        for first in range(0, max(each.stop for p in prompts for each in p.samples), per_call):
            batch = range(first, first + per_call)
            wanted = [(case, p, samples) for p in prompts if (samples := [*filter(p.wants, batch)])]
            yield from rng.sample(wanted, len(wanted))

    cases, size = list(plan.openings), open_cases or len(plan.openings)
    for first in range(0, len(cases), size):
        for turn in zip_longest(*map(trials_of, cases[first : first + size])):
            yield from filter(None, turn)
