"""Runs local models on this machine, one model and one batch of questions at a time."""

from collections.abc import Iterator, Sequence

from unanchor.plan.prompts import ModelPlan
from unanchor.providers.local import load_local_model
from unanchor.records import Prompt, Request
from unanchor.runner.ledger import Ledger

SMALLEST_BATCH = 48  # trials; questions with fewer are run together
Call = tuple[Prompt, int, Request]


def run_local(plan: ModelPlan, ledger: Ledger) -> None:
    spec = plan.model
    ledger.progress.loading = spec.title
    try:
        model = load_local_model(
            spec.served_name, device=spec.device or None, dtype=spec.dtype or None
        )
    finally:
        ledger.progress.loading = ""
    for prompts in batches(plan):
        while prompts and not ledger.stop.is_set():
            calls = calls_for(plan, prompts, ledger)
            for n, reply in model.complete([call[2] for call in calls], ledger.stop.is_set):
                ledger.save(*calls[n][:2], reply)
            prompts = next_turns(prompts)


def batches(plan: ModelPlan) -> Iterator[list[Prompt]]:
    """First turns, with each question's kept together so that their prefixes are shared."""
    batch: list[Prompt] = []
    for prompts in plan.openings.values():
        batch += prompts
        if sum(len(prompt.wanted()) for prompt in batch) >= SMALLEST_BATCH:
            yield batch
            batch = []
    if batch:
        yield batch


def calls_for(plan: ModelPlan, prompts: Sequence[Prompt], ledger: Ledger) -> list[Call]:
    return [
        (prompt, sample, request)
        for prompt in prompts
        for sample in sorted(prompt.wanted())
        if (request := ledger.request(plan, prompt, sample))
    ]


def next_turns(prompts: Sequence[Prompt]) -> list[Prompt]:
    return [child for prompt in prompts for child in prompt.children]
