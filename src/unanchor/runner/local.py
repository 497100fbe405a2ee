"""Hands a local model its calls as they become possible, and saves its replies."""

from dataclasses import replace
from typing import NamedTuple

from unanchor.providers.adaptations import left_out
from unanchor.providers.local import ModelHolder
from unanchor.providers.shaping import unsendable
from unanchor.records import Prompt, Reply, Request
from unanchor.runner.ledger import Ledger, RunSettings
from unanchor.runner.plan import ModelPlan


class PlannedCall(NamedTuple):
    prompt: Prompt
    sample: int
    flags: tuple[str, ...] = ()  # for the settings that a local model cannot take


class Backlog:
    """The calls that a local model has yet to make."""

    def __init__(self, plan: ModelPlan, ledger: Ledger) -> None:
        self._plan, self._ledger = plan, ledger
        self._questions = iter(plan.openings.values())
        self._ready: list[tuple[PlannedCall, Request]] = []

    def take(self) -> list[tuple[PlannedCall, Request]]:
        """Returns the later turns that replies have made possible, or else a question's first."""
        while not self._ready and (prompts := next(self._questions, None)):
            for prompt in prompts:
                for sample in sorted(prompt.wanted()):
                    self._queue(PlannedCall(prompt, sample))
        ready, self._ready = self._ready, []
        return ready

    def save(self, call: PlannedCall, reply: Reply) -> None:
        self._ledger.save(call.prompt, call.sample, replace(reply, flags=reply.flags + call.flags))
        self._queue_next_turns(call)

    def _queue(self, call: PlannedCall) -> None:
        if request := self._ledger.request(self._plan, call.prompt, call.sample):
            # Of a request's further settings, a local model takes only its own reasoning effort.
            lost = [] if request.logged else unsendable(self._plan.model, request.settings, None)
            call = call._replace(flags=tuple(map(left_out, lost)))
            effort = {"reasoning_effort": self._plan.model.reasoning_effort}
            self._ready.append((call, replace(request, settings=effort)))
        else:
            self._queue_next_turns(call)

    def _queue_next_turns(self, call: PlannedCall) -> None:
        for child in call.prompt.children:
            if child.wants(call.sample):
                self._queue(PlannedCall(child, call.sample))


def run_here(plan: ModelPlan, ledger: Ledger, settings: RunSettings) -> None:
    if not (holder := settings.kept.get("local model")):
        holder = settings.kept["local model"] = ModelHolder()
        settings.resources.callback(holder.release)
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
