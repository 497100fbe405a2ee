"""Starts every model of a plan, hosted and local side by side."""

import asyncio
import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AsyncExitStack, suppress

from unanchor.providers.access import Access
from unanchor.providers.function import FunctionModel
from unanchor.providers.hosted import HostedModel
from unanchor.providers.services import service_of
from unanchor.providers.transport import Transport, open_session
from unanchor.runner.budget import Budget
from unanchor.runner.estimate import explain_asking_again
from unanchor.runner.hosted import Callee, Experience, Lane, Provider
from unanchor.runner.ledger import Ledger
from unanchor.runner.limiter import Limiter
from unanchor.runner.local import run_local_models
from unanchor.runner.meter import Meter
from unanchor.runner.plan import ModelPlan
from unanchor.runner.settings import RunSettings

DEFAULT_CONCURRENCY = 16
PROBE_SECONDS = 5.0  # after which a slow first call no longer holds up the other models
_POLL_SECONDS = 0.05


async def schedule(
    models: Sequence[ModelPlan],
    access: Mapping[str, Access],
    ledger: Ledger,
    budget: Budget,
    settings: RunSettings,
) -> None:
    local = [plan for plan in models if plan.model.is_local]
    # Kept by model key, so that later rounds neither probe nor adapt again.
    experiences: dict[str, Experience] = settings.kept.setdefault("experiences", {})
    async with AsyncExitStack() as resources:
        session = await resources.enter_async_context(open_session())
        providers = _providers(list(access.values()), settings)
        lanes, all_probed = [], asyncio.Event()
        for plan in (plan for plan in models if not plan.model.is_local):
            if plan.key not in experiences:
                explain_asking_again(plan, ledger.store)
                experiences[plan.key] = Experience(Meter(plan, ledger.store.dearest_call(plan.key)))
            model, experience = plan.model, experiences[plan.key]
            callee: Callee
            if function := settings.functions.get(model.name):
                most = settings.concurrency or 1  # it may not be safe to run twice at once
                threads = ThreadPoolExecutor(most)
                resources.callback(threads.shutdown, wait=False)
                callee = FunctionModel(function, threads)
                provider = Provider("", Limiter(most))
            else:
                transport = Transport(session, service_of(model), access[plan.key])
                callee = HostedModel(model, transport, settings.timeout, experience.lessons)
                provider = providers[access[plan.key]]
            lanes.append(Lane(plan, callee, provider, experience, ledger, budget, all_probed))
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
            await asyncio.wrap_future(in_background(run_local))
    except BaseExceptionGroup as errors:
        error: BaseException = errors
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        raise error from None
    finally:
        watcher.cancel()


def in_background(work: Callable[[], None]) -> Future[None]:
    """A daemon thread, so that a model stuck loading cannot keep the process alive."""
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
