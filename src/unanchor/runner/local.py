"""Runs local models one after another, on this machine or on a cluster."""

from collections.abc import Sequence

from unanchor.errors import UnanchorError
from unanchor.providers.local import ModelHolder
from unanchor.runner.backlog import Backlog
from unanchor.runner.cluster import run_on_workers
from unanchor.runner.ledger import Ledger, RunSettings
from unanchor.runner.plan import ModelPlan


def run_local_models(models: Sequence[ModelPlan], ledger: Ledger, settings: RunSettings) -> None:
    run = run_on_workers if settings.ray else _run_here
    for plan in models:
        try:
            if not ledger.stop.is_set():
                run(plan, ledger, settings)
        except UnanchorError as error:
            ledger.report(str(error), is_setup=True)


def _run_here(plan: ModelPlan, ledger: Ledger, settings: RunSettings) -> None:
    if "local model" not in settings.kept:
        settings.kept["local model"] = ModelHolder()
        settings.resources.callback(settings.kept["local model"].release)
    holder: ModelHolder = settings.kept["local model"]
    ledger.progress.loading = plan.model.title
    try:
        model = holder.load(plan.model.served_name, plan.model.device, plan.model.dtype)
    finally:
        ledger.progress.loading = ""
    backlog = Backlog(plan, ledger)
    for step in model.answer(backlog.take, ledger.stop.is_set):
        ledger.progress.tokens += step.tokens
        for call, reply in step.replies:
            backlog.save(call, reply)
