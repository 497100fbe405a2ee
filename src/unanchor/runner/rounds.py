"""Runs a design round by round, making each plan's missing calls on all models side by side."""

import asyncio
import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import fields
from functools import partial

from aiohttp import ClientSession

from unanchor.errors import UnanchorError
from unanchor.options import CallOptions
from unanchor.providers.access import Access, Environment
from unanchor.providers.function import Function, call_function
from unanchor.providers.hosted import HostedModel
from unanchor.providers.local import require_local_extra
from unanchor.providers.transport import Transport, on_shared_loop, open_session
from unanchor.runner.budget import Budget, Meter, require_price
from unanchor.runner.cluster import run_on_workers
from unanchor.runner.hosted import ModelRunner, ModelState, Sampler, interleaved
from unanchor.runner.ledger import Ledger, RunSettings
from unanchor.runner.limiter import Account, Limiter
from unanchor.runner.local import run_here
from unanchor.runner.plan import ModelPlan, Plan
from unanchor.runner.progress import progress_bar
from unanchor.runner.ray_session import require_ray_extra
from unanchor.store.replies import ReplyStore

# A design yields a plan, and goes on once that plan has been run: it may then read the store.
# What it plans next must follow from the replies alone, so that a killed run resumes the same way.
Design = Callable[[ReplyStore], Iterator[Plan]]
GRACE_SECONDS = 8  # how long Ctrl-C waits for replies that are already paid for
DEFAULT_CONCURRENCY = 16
PROBE_SECONDS = 5.0  # after which a slow first call no longer holds up the other models
_POLL_SECONDS = 0.1
log = logging.getLogger("unanchor")


def ask_in_rounds(
    design: Design,
    store: ReplyStore,
    environment: Environment,
    options: CallOptions,
    *,
    name: str,
    functions: Mapping[str, Function] = {},
) -> None:
    shared = {each.name: getattr(options, each.name) for each in fields(CallOptions)}
    with progress_bar(name, shown=options.progress) as on_progress:
        settings = RunSettings(**shared, on_progress=on_progress, functions=functions)
        with settings.resources:
            for plan in design(store):
                execute(plan, store, environment, settings)


def execute(plan: Plan, store: ReplyStore, environment: Environment, settings: RunSettings) -> None:
    """Makes the missing calls. Wrong settings raise; other reasons to stop early are logged."""
    ledger = Ledger(plan, store)
    models = [each for each in plan.models if ledger.missing[each.key]]
    hosted = [m for m in models if not m.model.is_local and m.model.name not in settings.functions]
    access = {each.key: environment.access(each.model) for each in hosted}
    has_local = any(each.model.is_local for each in models)
    if has_local and settings.ray:
        require_ray_extra()
    if has_local and settings.ray in (None, "local"):
        require_local_extra()
    for each in models if settings.max_cost is not None else ():
        require_price(each.model)
    for each in plan.models:
        store.register(each.key, each.identity, each.prompts.values())
    if models:
        budget = Budget(settings.max_cost, store, [each.model for each in plan.models])
        _supervise(on_shared_loop(_run(models, access, ledger, budget, settings)), ledger, settings)

    # A mistake that shows only once the other models have set off leaves them their report.
    if ledger.mistakes() and all(each.missing(store) for each in models):
        ledger.errors += ledger.mistakes()
    for problem in ledger.problems:
        if problem not in ledger.errors:
            log.warning("%s", problem)
    if ledger.errors:
        raise UnanchorError("\n".join(dict.fromkeys(ledger.errors)))
    if not plan.is_preliminary:
        ledger.publish()


def _supervise(running: Future[None], ledger: Ledger, settings: RunSettings) -> None:
    """Shows progress until the calls are done, and winds them down on Ctrl-C."""
    try:
        while not wait([running], _POLL_SECONDS).done:
            settings.on_progress(ledger.progress)
        running.result()
    except KeyboardInterrupt:
        ledger.stop.set()
        log.info("Stopping. Waiting for the calls in flight; Ctrl-C again abandons them.")
        with suppress(KeyboardInterrupt):
            wait([running], GRACE_SECONDS)
        raise
    except BaseExceptionGroup as errors:
        while isinstance(first := errors.exceptions[0], BaseExceptionGroup):
            errors = first
        raise first from None
    finally:
        ledger.stop.set()
        if running.cancel():
            wait([running], 1)  # for it to let go of the store


async def _run(
    models: Sequence[ModelPlan],
    access: Mapping[str, Access],
    ledger: Ledger,
    budget: Budget,
    settings: RunSettings,
) -> None:
    # Kept by model key, so that later rounds neither probe nor adapt again.
    states: dict[str, ModelState] = settings.kept.setdefault("states", {})
    accounts = {
        each: Account(settings.concurrency or max(DEFAULT_CONCURRENCY, 2 * n), each.key_variable)
        for each, n in Counter(access.values()).items()
    }

    def runner_for(plan: ModelPlan, session: ClientSession) -> ModelRunner:
        model, meter = plan.model, Meter(plan.model, ledger.store.dearest_call(plan.key))
        state = states.setdefault(plan.key, ModelState(meter))
        sample: Sampler
        if function := settings.functions.get(model.name):
            account = Account(settings.concurrency or 1)  # it may not be safe to run twice at once
            sample = partial(call_function, function, ThreadPoolExecutor(account.window.most))
            trials = interleaved(plan)
        else:
            account = accounts[access[plan.key]]
            cache = plan.prompt_cache(plan.missing(ledger.store))
            transport = Transport(session, model.service, access[plan.key], settings.timeout)
            sample = HostedModel(model, transport, cache, state.quirks).sample
            # Few cases are open at once, so that each one's prefix is still in the prompt cache.
            open_cases = 2 * account.window.most if cache.is_used else 0
            trials = interleaved(plan, open_cases, model.service.samples_per_call)
        limiter = Limiter(account, state.halted)
        return ModelRunner(plan, sample, trials, state, limiter, ledger, budget)

    async def halt_on_stop() -> None:
        while not ledger.stop.is_set():
            await asyncio.sleep(_POLL_SECONDS / 2)
        for state in states.values():
            state.halted.set()

    async with open_session() as session, asyncio.TaskGroup() as group:
        runners = [runner_for(plan, session) for plan in models if not plan.model.is_local]
        watcher = group.create_task(halt_on_stop())
        if probes := [group.create_task(runner.probe()) for runner in runners]:
            await asyncio.wait(probes, timeout=PROBE_SECONDS)
        if ledger.mistakes():
            ledger.errors += ledger.mistakes()
            ledger.stop.set()
        finishing = [group.create_task(r.finish(p)) for r, p in zip(runners, probes, strict=True)]
        await _run_local([plan for plan in models if plan.model.is_local], ledger, settings)
        await asyncio.gather(*finishing)
        watcher.cancel()


def _run_local(
    models: Sequence[ModelPlan], ledger: Ledger, settings: RunSettings
) -> asyncio.Future[None]:
    """Runs them in turn on a daemon thread, so that one stuck loading cannot block an exit."""
    done, run = Future[None](), run_on_workers if settings.ray else run_here
    done.set_running_or_notify_cancel()

    def run_in_turn() -> None:
        try:
            for plan in (each for each in models if not ledger.stop.is_set()):
                try:
                    run(plan, ledger, settings)
                except UnanchorError as error:
                    ledger.errors.append(str(error))
            done.set_result(None)
        except BaseException as error:
            done.set_exception(error)

    threading.Thread(target=run_in_turn, daemon=True).start()
    return asyncio.wrap_future(done)
