"""Carries out a plan, from any thread and inside any event loop."""

import asyncio
import logging
from concurrent.futures import Future, wait
from contextlib import suppress

from unanchor.errors import UnanchorError
from unanchor.providers.access import Environment
from unanchor.providers.local import require_local_extra
from unanchor.runner.budget import Budget, require_prices
from unanchor.runner.ledger import Ledger, count_missing
from unanchor.runner.plan import Plan
from unanchor.runner.ray_session import require_ray_extra
from unanchor.runner.schedule import in_background, schedule
from unanchor.runner.settings import RunSettings
from unanchor.store.replies import ReplyStore

GRACE_SECONDS = 8  # how long Ctrl-C waits for replies that are already paid for
_TICK_SECONDS = 0.1
log = logging.getLogger("unanchor")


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
        abandon: Future[None] = Future()

        async def work() -> None:
            task = asyncio.create_task(schedule(models, access, ledger, budget, settings))
            either = [task, asyncio.wrap_future(abandon)]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if task.done():
                task.result()

        # A thread of its own has an event loop of its own, whatever the caller is running.
        _supervise(in_background(lambda: asyncio.run(work())), abandon, ledger, settings)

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


def _supervise(
    running: Future[None], abandon: Future[None], ledger: Ledger, settings: RunSettings
) -> None:
    try:
        finished = False
        while not finished:
            finished = bool(wait([running], _TICK_SECONDS).done)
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
        if not running.done():
            abandon.set_result(None)
            wait([running], 1)
