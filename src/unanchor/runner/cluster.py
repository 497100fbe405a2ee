"""Runs local models on a Ray cluster. Ray places, queues and retries; replies come back here."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from unanchor.errors import UnanchorError
from unanchor.plan.prompts import ModelPlan
from unanchor.providers.local import LocalModel, load_local_model
from unanchor.records import Prompt, Reply, Request
from unanchor.runner.ledger import Ledger
from unanchor.runner.local import Call, batches, calls_for, next_turns
from unanchor.runner.ray_session import ray_session
from unanchor.study.model import Model

_RETRIES = 5  # of a batch whose worker or node died
_QUEUED_PER_WORKER = 2
_POLL_SECONDS = 0.2


def run_on_cluster(
    models: Sequence[ModelPlan], ledger: Ledger, address: str, cpus: int | None
) -> None:
    with ray_session(address):
        import ray

        for plan in models:
            try:
                _run_model(plan, ledger, cpus)
            except ray.exceptions.RayError as error:
                cause = getattr(error, "cause", None) or error
                said = str(cause).strip().partition("\n")[0].rstrip(".")
                if isinstance(cause, UnanchorError):
                    ledger.report(f"on a worker: {said}.", is_setup=True)
                else:
                    ledger.report(
                        f"{plan.model.title}: the cluster failed ({said}). Check that every node "
                        "has unanchor[local] and enough memory, then run the same command."
                    )


def _run_model(plan: ModelPlan, ledger: Ledger, cpus: int | None) -> None:
    import ray

    needs, workers = _worker_size(plan.model, cpus)
    # max_calls=0 keeps a GPU worker, and so its model, alive between batches.
    task = ray.remote(max_retries=_RETRIES, max_calls=0, **needs)(_complete)
    folder = Path(plan.model.served_name).expanduser()
    name = str(folder.resolve()) if folder.is_dir() else plan.model.served_name
    settings = (name, plan.model.device, plan.model.dtype, needs["num_cpus"], version("unanchor"))
    running: dict[Any, tuple[list[Prompt], list[Call]]] = {}

    def submit(prompts: list[Prompt]) -> None:
        while prompts and not (calls := calls_for(plan, prompts, ledger)):
            prompts = next_turns(prompts)
        if prompts:
            running[task.remote(*settings, [call[2] for call in calls])] = prompts, calls

    waiting = batches(plan)
    while not ledger.stop.is_set():
        while len(running) < _QUEUED_PER_WORKER * workers and (prompts := next(waiting, None)):
            submit(prompts)
        if not running:
            return
        for finished in ray.wait(list(running), timeout=_POLL_SECONDS)[0]:
            prompts, calls = running.pop(finished)
            for n, reply in ray.get(finished):
                served = reply.served_model.replace(name, plan.model.served_name)
                prompt, sample, _ = calls[n]
                ledger.save(prompt, sample, replace(reply, served_model=served))
            submit(next_turns(prompts))


def _worker_size(model: Model, cpus: int | None) -> tuple[dict[str, Any], int]:
    """What one worker asks of Ray, and how many such workers the cluster has room for."""
    import ray

    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
    cores = [int(node["CPU"]) for node in nodes if node.get("CPU", 0) >= 1]
    if cpus and cores and cpus > max(cores):
        raise UnanchorError(f"--ray-cpus {cpus}: the largest node has {max(cores)}. Lower it.")
    gpus = int(sum(node.get("GPU", 0) for node in nodes))
    if gpus and model.device != "cpu":
        return {"num_gpus": 1, "num_cpus": cpus or 1}, gpus
    # Every worker holds its own copy of the model, so a node gets two and not one per core.
    each = cpus or max(1, min(cores, default=1) // 2)
    return {"num_cpus": each}, max(1, sum(count // each for count in cores))


def _complete(
    name: str, device: str, dtype: str, threads: int, wanted_version: str, requests: list[Request]
) -> list[tuple[int, Reply]]:
    if (own := version("unanchor")) != wanted_version:
        raise UnanchorError(f"unanchor is {own}, not {wanted_version}. Install the same version.")
    return list(_held_model(name, device, dtype, threads).complete(requests))


@lru_cache(maxsize=1)
def _held_model(name: str, device: str, dtype: str, threads: int) -> LocalModel:
    _held_model.cache_clear()  # the last model's memory is needed for this one
    model = load_local_model(name, device=device or None, dtype=dtype or None)
    import torch

    torch.set_num_threads(threads)
    return model
