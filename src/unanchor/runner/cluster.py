"""Ray actors that each run the local engine, and are given more calls while they work."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

from unanchor.errors import UnanchorError
from unanchor.providers.local import Step, load_local_model
from unanchor.providers.model import Model
from unanchor.records import Request
from unanchor.runner.ledger import Ledger, RunSettings
from unanchor.runner.local import Backlog, PlannedCall
from unanchor.runner.plan import ModelPlan
from unanchor.runner.ray_session import ray_session

# Enough to fill a worker's batch, and so few that none is left with much when the others end.
MOST_CALLS_FOR_A_CPU = 64
MOST_CALLS_FOR_A_GPU = 8192
_DEATHS_PER_WORKER = 5  # in one round
_POLL_SECONDS = 0.2

Call = tuple[PlannedCall, Request]
WorkerReport = tuple[Step[int], bool]  # what it has done, and whether it wants more calls


@dataclass(frozen=True)
class WorkerSetup:
    name: str
    device: str
    dtype: str
    cpus: int
    gpus: int
    version: str


class ModelActor:
    """Runs on a node, and holds one copy of the model."""

    def load(self, setup: WorkerSetup) -> WorkerReport:
        if (own := version("unanchor")) != setup.version:
            raise UnanchorError(f"unanchor is {own}, not {setup.version}. Install the same one.")
        self._model = load_local_model(setup.name, device=setup.device, dtype=setup.dtype)
        import torch

        torch.set_num_threads(setup.cpus)
        self._shares: deque[list[tuple[int, Request]]] = deque()
        self._steps: Iterator[Step[int]] = iter(())
        return Step([], 0), True

    def advance(self, share: list[tuple[int, Request]]) -> WorkerReport:
        """Adds the share to the work under way, and goes on until some replies are finished."""
        if share:
            self._shares.append(share)
        tokens = 0
        for step in self._steps:
            tokens += step.tokens
            if step.replies:
                return Step(step.replies, tokens), not self._shares
        self._steps = self._model.answer(lambda: self._shares.popleft() if self._shares else [])
        return Step([], tokens), not self._shares


class Worker:
    """An actor as this process sees it. It gets calls only once it has loaded the model."""

    def __init__(self, setup: WorkerSetup) -> None:
        import ray

        kind: Any = ray.remote(num_cpus=setup.cpus, num_gpus=setup.gpus)(ModelActor)
        self.setup, self.actor = setup, kind.remote()
        self.job = self.actor.load.remote(setup)  # None while it rests
        self.wants_calls = False
        self.unanswered: dict[int, Call] = {}
        self._request_ids = count()

    def advance(self, share: list[Call]) -> None:
        calls = {next(self._request_ids): call for call in share}
        self.unanswered |= calls
        if self.unanswered:
            self.job = self.actor.advance.remote([(n, asked) for n, (_, asked) in calls.items()])

    def collect(self) -> Step[PlannedCall]:
        import ray

        (replies, tokens), self.wants_calls = ray.get(self.job)
        self.job = None
        return Step([(self.unanswered.pop(number)[0], reply) for number, reply in replies], tokens)


class WorkerPool:
    """Workers that outlast a round."""

    def __init__(self) -> None:
        self.workers: list[Worker] = []

    def fill(self, setup: WorkerSetup, size: int) -> None:
        if any(worker.setup != setup for worker in self.workers):
            self.close()
        self.workers += [Worker(setup) for _ in range(size - len(self.workers))]

    def close(self) -> None:
        import ray

        while self.workers:
            ray.kill(self.workers.pop().actor)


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

    def next_share() -> list[Call]:
        """Takes whole questions, whose trials share most tokens, unless one is very large."""
        while len(ready) < size and (calls := backlog.take()):
            ready.extend(calls)
        return [ready.popleft() for _ in range(len(ready) if len(ready) < 2 * size else size)]

    def set_to_work() -> None:
        for worker in (worker for worker in pool.workers if worker.job is None):
            worker.advance(next_share() if worker.wants_calls else [])

    while not ledger.stop.is_set():
        if not ready:
            ready += backlog.take()
        if not ready and not any(worker.unanswered for worker in pool.workers):
            return
        pool.fill(setup, workers)
        set_to_work()
        busy = {worker.job: worker for worker in pool.workers if worker.job is not None}
        for worker in (busy[job] for job in ray.wait(list(busy), timeout=_POLL_SECONDS)[0]):
            try:
                step = worker.collect()
            except ray.exceptions.RayError as error:
                deaths += 1
                is_death = not isinstance(error, ray.exceptions.RayTaskError)
                if not is_death or deaths > _DEATHS_PER_WORKER * workers:
                    raise
                pool.workers.remove(worker)
                ready += worker.unanswered.values()
                continue
            set_to_work()  # first, so that no device waits for the store
            ledger.progress.tokens += step.tokens
            for call, reply in step.replies:
                served = reply.served_model.replace(setup.name, plan.model.served_name)
                backlog.save(call, replace(reply, served_model=served))
    pool.close()  # its workers are in the middle of this round's calls


def _workers_for(model: Model, cpus: int | None) -> tuple[WorkerSetup, int]:
    """Returns what one worker is, and how many of them the cluster has room for."""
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
