"""Runs a design round by round, making each plan's missing calls on all models side by side."""

import asyncio
import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AsyncExitStack, suppress
from dataclasses import fields

from unanchor.errors import UnanchorError
from unanchor.options import CallOptions
from unanchor.providers.access import Access, Environment
from unanchor.providers.function import Function, FunctionModel
from unanchor.providers.hosted import HostedModel
from unanchor.providers.local import require_local_extra
from unanchor.providers.services import service_of
from unanchor.providers.transport import Transport, on_shared_loop, open_session
from unanchor.runner.budget import Budget, Meter, require_prices
from unanchor.runner.estimate import missing_calls, prompt_cache
from unanchor.runner.hosted import Lane, ModelState, Provider
from unanchor.runner.ledger import Ledger, RunSettings, count_missing
from unanchor.runner.limiter import Limiter
from unanchor.runner.local import run_local_models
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
_POLL_SECONDS = 0.05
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
    if any(each.model.is_local for each in models):
        if settings.ray:
            require_ray_extra()
        if settings.ray in (None, "local"):
            require_local_extra()
    if settings.max_cost is not None:
        require_prices(each.model for each in models)
    for each in plan.models:
        store.register(each.key, each.identity, each.prompts.values())

    if models:
        budget = Budget(settings.max_cost, store, [each.model for each in plan.models])
        running = on_shared_loop(_schedule(models, access, ledger, budget, settings))
        _supervise(running, ledger, settings)

    mistakes = [problem for problem in ledger.problems if problem.is_setup]
    if mistakes and any(not count_missing(each, store) for each in models):
        mistakes = [problem for problem in mistakes if not problem.is_late]  # the rest get a report
    for problem in ledger.problems:
        if problem not in mistakes:
            log.warning("%s", problem.message)
    if mistakes:
        raise UnanchorError("\n".join(problem.message for problem in mistakes))
    if not plan.is_preliminary:
        ledger.publish()


def _supervise(running: Future[None], ledger: Ledger, settings: RunSettings) -> None:
    """Shows progress until the calls are done, and winds them down on Ctrl-C."""
    try:
        finished = False
        while not finished:
            finished = bool(wait([running], 2 * _POLL_SECONDS).done)
            if settings.on_progress:
                settings.on_progress(ledger.progress)
        running.result()
    except KeyboardInterrupt:
        ledger.stop.set()
        log.info("Stopping. Waiting for the calls in flight; Ctrl-C again abandons them.")
        with suppress(KeyboardInterrupt):
            wait([running], GRACE_SECONDS)
        raise
    finally:
        ledger.stop.set()
        if running.cancel():
            wait([running], 1)  # for it to let go of the store


async def _schedule(
    models: Sequence[ModelPlan],
    access: Mapping[str, Access],
    ledger: Ledger,
    budget: Budget,
    settings: RunSettings,
) -> None:
    local = [plan for plan in models if plan.model.is_local]
    # Kept by model key, so that later rounds neither probe nor adapt again.
    states: dict[str, ModelState] = settings.kept.setdefault("states", {})
    async with AsyncExitStack() as resources:
        session = await resources.enter_async_context(open_session())
        providers = _providers(list(access.values()), settings)
        lanes, all_probed = [], asyncio.Event()
        for plan in (plan for plan in models if not plan.model.is_local):
            if plan.key not in states:
                states[plan.key] = ModelState(Meter(plan, ledger.store.dearest_call(plan.key)))
            model, state = plan.model, states[plan.key]
            callee: HostedModel | FunctionModel
            if function := settings.functions.get(model.name):
                most = settings.concurrency or 1  # it may not be safe to run twice at once
                threads = ThreadPoolExecutor(most)
                resources.callback(threads.shutdown, wait=False)
                callee = FunctionModel(function, threads)
                provider = Provider("", Limiter(most))
            else:
                transport = Transport(session, service_of(model), access[plan.key])
                cache = prompt_cache(plan, missing_calls(plan, ledger.store))
                callee = HostedModel(model, transport, settings.timeout, state.quirks, cache)
                provider = providers[access[plan.key]]
            lanes.append(Lane(plan, callee, provider, state, ledger, budget, all_probed))
        await _run_all(lanes, all_probed, lambda: run_local_models(local, ledger, settings), ledger)


def _providers(accesses: list[Access], settings: RunSettings) -> dict[Access, Provider]:
    return {
        access: Provider(
            access.key_variable,
            Limiter(settings.concurrency or max(DEFAULT_CONCURRENCY, 2 * models)),
        )
        for access, models in Counter(accesses).items()
    }


async def _run_all(
    lanes: list[Lane],
    all_probed: asyncio.Event,
    run_local: Callable[[], None],
    ledger: Ledger,
) -> None:
    async def halt_on_stop() -> None:
        while not ledger.stop.is_set():
            await asyncio.sleep(_POLL_SECONDS)
        for lane in lanes:
            lane.halt()

    watcher = asyncio.create_task(halt_on_stop())
    try:
        async with asyncio.TaskGroup() as group:
            for lane in lanes:
                group.create_task(lane.run())
            with suppress(TimeoutError):
                async with asyncio.timeout(PROBE_SECONDS):
                    for lane in lanes:
                        await lane.probed.wait()
            if any(problem.is_setup for problem in ledger.problems):
                ledger.stop.set()
                await watcher
            all_probed.set()
            await asyncio.wrap_future(_in_background(run_local))
    except BaseExceptionGroup as errors:
        error: BaseException = errors
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        raise error from None
    finally:
        watcher.cancel()


def _in_background(work: Callable[[], None]) -> Future[None]:
    """Runs it on a daemon thread, so that a model stuck loading cannot keep the process alive."""
    future: Future[None] = Future()
    future.set_running_or_notify_cancel()

    def target() -> None:
        try:
            work()
            future.set_result(None)
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=target, daemon=True).start()
    return future
