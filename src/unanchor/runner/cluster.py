"""Runs a local model on a Ray cluster. Replies stream back to this process, which saves them."""

import math
from collections import deque
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from unanchor.errors import UnanchorError
from unanchor.providers.model import Model
from unanchor.runner.backlog import Backlog
from unanchor.runner.ledger import Ledger, RunSettings
from unanchor.runner.plan import ModelPlan
from unanchor.runner.ray_session import ray_session
from unanchor.runner.ray_workers import Call, WorkerPool, WorkerSetup

# Enough to fill a worker's batch, and so few that none is left with much when the others end.
MOST_CALLS_FOR_A_CPU = 64
MOST_CALLS_FOR_A_GPU = 8192
_DEATHS_PER_WORKER = 5  # in one round
_POLL_SECONDS = 0.2


def run_on_workers(plan: ModelPlan, ledger: Ledger, settings: RunSettings) -> None:
    assert settings.ray
    if "ray workers" not in settings.kept:
        settings.resources.enter_context(ray_session(settings.ray))
        settings.kept["ray workers"] = WorkerPool()
        settings.resources.callback(settings.kept["ray workers"].close)
    import ray

    pool: WorkerPool = settings.kept["ray workers"]
    try:
        _share_out(plan, ledger, pool, *_workers_for(plan.model, settings.ray_cpus))
    except ray.exceptions.RayError as error:
        pool.close()
        cause = getattr(error, "cause", None) or error
        said = str(cause).strip().partition("\n")[0].rstrip(".")
        if isinstance(cause, UnanchorError):
            raise UnanchorError(f"on a worker: {said}.") from error
        ledger.report(
            f"{plan.model.title}: the cluster failed ({said}). Check that every node "
            "has unanchor[local] and enough memory, then run the same command."
        )


def _share_out(
    plan: ModelPlan, ledger: Ledger, pool: WorkerPool, setup: WorkerSetup, workers: int
) -> None:
    import ray

    most = MOST_CALLS_FOR_A_GPU if setup.gpus else MOST_CALLS_FOR_A_CPU
    size = min(most, math.ceil(ledger.missing[plan.key] / workers))
    backlog = Backlog(plan, ledger)
    ready: deque[Call] = deque()
    deaths = 0

    def set_to_work() -> None:
        for worker in pool.at_rest():
            worker.advance(next_share(ready, backlog, size) if worker.wants_calls else [])

    while not ledger.stop.is_set():
        if not ready:
            ready += backlog.take()
        if not ready and not any(worker.unanswered for worker in pool.workers):
            return
        pool.fill(setup, workers)
        set_to_work()
        for worker in pool.wait(_POLL_SECONDS):
            try:
                answered = worker.collect()
            except ray.exceptions.RayError as error:
                deaths += 1
                is_death = not isinstance(error, ray.exceptions.RayTaskError)
                if not is_death or deaths > _DEATHS_PER_WORKER * workers:
                    raise
                pool.workers.remove(worker)
                ready += worker.unanswered.values()
                continue
            set_to_work()  # first, so that no device waits for the store
            for call, reply in answered:
                served = reply.served_model.replace(setup.name, plan.model.served_name)
                backlog.save(call, replace(reply, served_model=served))
    pool.close()  # its workers are in the middle of this round's calls


def next_share(ready: deque[Call], backlog: Backlog, size: int) -> list[Call]:
    """Whole questions, whose trials share most of their tokens, unless one is very large."""
    while len(ready) < size and (calls := backlog.take()):
        ready += calls
    count = len(ready) if len(ready) < 2 * size else size
    return [ready.popleft() for _ in range(count)]


def _workers_for(model: Model, cpus: int | None) -> tuple[WorkerSetup, int]:
    """What one worker is, and how many such workers the cluster has room for."""
    import ray

    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
    cores = [int(node["CPU"]) for node in nodes if node.get("CPU", 0) >= 1]
    if cpus and cores and cpus > max(cores):
        raise UnanchorError(f"--ray-cpus {cpus}: the largest node has {max(cores)}. Lower it.")
    folder = Path(model.served_name).expanduser()
    name = str(folder.resolve()) if folder.is_dir() else model.served_name
    setup = WorkerSetup(name, model.device, model.dtype, cpus or 1, 1, version("unanchor"))
    gpus = int(sum(node.get("GPU", 0) for node in nodes))
    if gpus and model.device != "cpu":
        return setup, gpus
    # Every worker holds its own copy of the model, so a node gets two and not one per core.
    each = cpus or max(1, min(cores, default=1) // 2)
    return replace(setup, cpus=each, gpus=0), max(1, sum(count // each for count in cores))
