"""Works through one hosted model's calls: a first trial alone, then the rest at once."""

import asyncio
import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby, zip_longest

from unanchor.providers.faults import Fault
from unanchor.providers.function import FunctionModel
from unanchor.providers.hosted import HostedModel, LearnedQuirks
from unanchor.records import Prompt, Reply, Request
from unanchor.runner.budget import Budget, Meter
from unanchor.runner.ledger import Ledger
from unanchor.runner.limiter import LONGEST_RETRY_AFTER, Limiter, Pace
from unanchor.runner.plan import ModelPlan

ATTEMPTS = {"transient": 6, "unreachable": 4, "rate_limit": 12, "token_expired": 2, "cut_off": 6}
FIRST_WAIT = 0.5
LONGEST_WAIT = 30.0
# After so many failed trials in a row, in so many cases, a model counts as down.
FAILURES_IN_A_ROW, _FAILING_CASES = 8, 3
_DENIED = "access was denied ({said}). Check {key_variable}"
_NOT_FOUND = "not found ({said}). Check the model's name and base URL"
# The faults that show a wrong setup, with what to tell the user.
_ALWAYS_SETUP = {
    "key": _DENIED,
    "token_expired": _DENIED,
    "server_flag": "its server lacks a flag ({said}). Restart it with that flag",
}
_SETUP_IF_FIRST = {
    "forbidden": _DENIED,
    "name": _NOT_FOUND,
    "no_route": _NOT_FOUND,
    "rejected": "its first call failed ({said}). Check its settings",
    "cap_too_large": "its context is too small ({said}). Lower max_tokens",
}
Trials = tuple[Prompt, list[int]]  # a first turn, and the samples that one call may ask for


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
        callee: HostedModel | FunctionModel,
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
        self._failed_cases: list[str] = []  # one for each failure since the last reply
        self._calls = 0
        self._samples_per_call = callee.samples_per_call if isinstance(callee, HostedModel) else 1
        self._probed_trial: tuple[Prompt, int] | None = None
        self._is_first_rejected = False
        self._all_probed = all_probed
        provider.lanes.append(self)
        if state.was_halted:
            self.halt()

    @property
    def _has_worked(self) -> bool:
        return self._was_resumed or self._state.has_replied

    @property
    def _may_blame_first_case(self) -> bool:
        return self._calls == 1 and not self._has_worked and len(self._plan.openings) > 1

    def halt(self) -> None:
        self._state.was_halted = True
        self._halted.set()

    async def run(self) -> None:
        if not self._state.has_replied:
            await self._probe()
        self.probed.set()
        await self._all_probed.wait()

        # Few cases are open at once where each has a prefix of its own to keep in a prompt cache.
        workers = self._provider.limiter.most
        is_caching = isinstance(self._callee, HostedModel) and self._callee.cache.is_used
        open_cases = 2 * workers if is_caching else len(self._plan.openings)
        trials = _trials(self._plan, open_cases, self._samples_per_call)

        async def work() -> None:
            stops = (self._halted, self._ledger.stop)
            while not any(stop.is_set() for stop in stops) and (batch := next(trials, None)):
                prompt, samples = batch
                await self._ask_together(prompt, samples)
                for sample in samples:
                    if (prompt, sample) != self._probed_trial:
                        await self._ask(prompt, sample)

        async with asyncio.TaskGroup() as group:
            for _ in range(min(workers, self._ledger.missing[self._plan.key])):
                group.create_task(work())
        self._provider.limiter.leave(self._title)

    async def _probe(self) -> None:
        """Makes one trial alone, so that a wrong key, name or setting costs next to nothing."""
        for prompt, [sample] in _trials(self._plan, len(self._plan.openings), 1):
            await self._ask(prompt, sample)
            if self._calls or self._halted.is_set():
                break
        if self._is_first_rejected:  # another case shows whether the fault lay with that one alone
            prompt = [*self._plan.openings.values()][-1][0]
            await self._ask(prompt, sample := min(prompt.wanted()))
        self._probed_trial = prompt, sample

    async def _ask_together(self, prompt: Prompt, samples: list[int]) -> None:
        """Asks in one call for each run of missing samples. What that leaves is asked singly."""
        if len(samples) == 1 or self._samples_per_call == 1:
            return
        missing = sorted(set(samples) - self._ledger.store.finished_samples(prompt))
        for _, numbered in groupby(enumerate(missing), lambda pair: pair[1] - pair[0]):
            run = [sample for _, sample in numbered]
            request = self._ledger.request(self._plan, prompt, run[0])
            if not (request and run[1:]) or request.temperature == 0:  # vLLM refuses `n` there
                continue
            fault = await self._pace.in_turn(partial(self._call, prompt, run, request))
            if fault and fault.kind in ("rejected", "transient"):
                self._samples_per_call = 1

    async def _ask(self, prompt: Prompt, sample: int) -> None:
        if request := self._ledger.request(self._plan, prompt, sample):
            await self._call_with_retries(prompt, sample, request)
        for child in prompt.children:
            if child.wants(sample):
                await self._ask(child, sample)

    async def _call_with_retries(self, prompt: Prompt, sample: int, request: Request) -> None:
        attempt = 0
        while fault := await self._pace.in_turn(partial(self._call, prompt, [sample], request)):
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

    async def _call(self, prompt: Prompt, samples: list[int], request: Request) -> Fault | None:
        """Makes one call within the budget, and saves its replies."""
        worst_case = self._meter.worst_case(request) * len(samples)
        if self._halted.is_set():
            return None
        if not await self._budget.hold(worst_case):
            if len(samples) == 1:
                self._stop(self._budget.why_stopped(worst_case))
            return None
        saved = lost = 0.0
        try:
            if not self._halted.is_set():
                self._calls += 1
                lost = worst_case
                if isinstance(self._callee, HostedModel):
                    replies = await self._callee.sample(request, len(samples))
                else:
                    replies = [await self._callee.call(request)]
                for sample, reply in zip(samples, replies, strict=False):
                    self._ledger.save(prompt, sample, reply)
                    self._meter.learn(reply, request)
                if all(reply.cost is not None for reply in replies):
                    saved, lost = sum(reply.cost or 0 for reply in replies), 0.0
                self._state.has_replied, self._failed_cases = True, []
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
        elif fault.kind in ("rejected", "forbidden") and self._may_blame_first_case:
            self._is_first_rejected = True
        elif wrong := (_ALWAYS_SETUP | ({} if self._has_worked else _SETUP_IF_FIRST)).get(
            fault.kind
        ):
            self._stop(wrong.format(said=said, key_variable=provider.key_variable), is_setup=True)
        else:
            self._ledger.save(prompt, sample, Reply(str(fault), "error", cost=0.0))
            if fault.kind == "unreachable":
                self._stop(f"{said}. Check the address and the network, then run the same command")
            elif fault.kind in ATTEMPTS and self._keeps_failing(prompt):
                self._stop(f"seems to be down ({said}). Run the same command later")
            elif fault.kind == "forbidden" and self._keeps_failing(prompt):
                self._stop(_DENIED.format(said=said, key_variable=provider.key_variable))

    def _keeps_failing(self, prompt: Prompt) -> bool:
        """Counts a failure. One conversation that always fails does not stop the others."""
        cases, first_turn = self._plan.openings, prompt.first_turn
        self._failed_cases += [case for case, prompts in cases.items() if first_turn in prompts]
        is_spread = len(set(self._failed_cases)) >= min(_FAILING_CASES, len(cases))
        return is_spread and len(self._failed_cases) >= FAILURES_IN_A_ROW

    def _stop(self, reason: str, *, is_setup: bool = False) -> None:
        if not self._halted.is_set():
            is_late = self._all_probed.is_set()
            self._ledger.report(f"{self._title}: {reason}.", is_setup=is_setup, is_late=is_late)
            self.halt()


def _trials(plan: ModelPlan, open_cases: int, samples_per_call: int) -> Iterator[Trials]:
    """Yields a trial of each open case in turn. Within a case, arms alternate in random order."""
    rng = random.Random(plan.key)

    def trials_of(prompts: list[Prompt]) -> Iterator[Trials]:
        most = max(samples.stop for prompt in prompts for samples in prompt.samples)
        for first in range(0, most, samples_per_call):
            batch = range(first, first + samples_per_call)
            wanted = [(p, samples) for p in prompts if (samples := [*filter(p.wants, batch)])]
            rng.shuffle(wanted)
            yield from wanted

    cases = list(plan.openings.values())
    for first in range(0, len(cases), open_cases):
        for turn in zip_longest(*map(trials_of, cases[first : first + open_cases])):
            yield from filter(None, turn)
