"""What one run has done so far: the link between a plan, the store and every worker."""

import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

from unanchor.answers import suggest_answer
from unanchor.options import CallOptions
from unanchor.providers.function import Function
from unanchor.records import Progress, Prompt, Reply, Request
from unanchor.runner.history import history_of
from unanchor.runner.plan import ModelPlan, Plan
from unanchor.store.replies import ReplyStore
from unanchor.wording import shortened

_MOST_IN_A_ROW = 20
# A few cases may well have no answer, so a streak must span several: more once any was read.
_CASES_AT_FIRST, _CASES_LATER = 3, 10


class Ledger:
    def __init__(self, plan: Plan, store: ReplyStore) -> None:
        self.store, self.stop = store, threading.Event()
        self.problems: dict[str, bool] = {}  # why a model stopped, and whether that is a mistake
        self.errors: list[str] = []  # what ends the whole run
        self.missing = {model.key: sum(model.missing(store).values()) for model in plan.models}
        planned = {model.key: model.count_calls() for model in plan.models}
        self.resumed = {key for key, calls in planned.items() if self.missing[key] < calls}
        total, missing = sum(planned.values()), sum(self.missing.values())
        self.progress = Progress(total, total - missing, spent=store.known_cost())
        self._unreadable = UnreadableStreak(plan)
        self._unpublished: Plan | None = plan
        self._lock = threading.RLock()

    def publish(self) -> None:
        """Makes the plan what the folder reports on. A run that fails at once never does."""
        with self._lock:
            if plan := self._unpublished:
                self.store.publish(plan.about, plan.questions, plan.cells)
                self._unpublished = None

    def request(self, model: ModelPlan, prompt: Prompt, sample: int) -> Request | None:
        """Returns the call to make, or None if it is done or an earlier turn ended the trial."""
        if (saved := self.store.reply(prompt, sample)) and saved.finish != "error":
            return None
        history = history_of(prompt, lambda earlier: self.store.reply(earlier, sample))
        if isinstance(history, Reply):
            self.save(prompt, sample, history)
        return model.request(prompt, sample, history) if isinstance(history, list) else None

    def save(self, prompt: Prompt, sample: int, reply: Reply) -> None:
        self.store.save(prompt, sample, reply)
        with self._lock:
            if reply.finish == "error":
                self.progress.failed += 1
                return
            self.publish()
            self.progress.done += 1
            self.progress.spent += reply.cost or 0
            self.progress.unpriced |= reply.cost is None
            if not self.stop.is_set() and (reason := self._unreadable.add(prompt, reply)):
                self.report(reason)
                self.stop.set()

    def report(self, problem: str, *, is_mistake: bool = False) -> None:
        self.problems[problem] = is_mistake

    def mistakes(self) -> list[str]:
        """Returns the problems with a key, name or setting, which running again would not mend."""
        return [problem for problem, is_mistake in self.problems.items() if is_mistake]


class UnreadableStreak:
    """Notices that a run is paying for replies in which no answer can be read."""

    def __init__(self, plan: Plan) -> None:
        # A local batch finishes in order of length, so its empty and cut-off replies come in runs.
        is_local = any(each.model.is_local for each in plan.models)
        self._is_readable = None if is_local else plan.is_readable
        watched = (cell for cell in plan.cells if self._is_readable and cell.strategy == "none")
        self._case_of = {cell.prompt: cell.question for cell in watched}
        self._span = min(_CASES_AT_FIRST, len(plan.questions))
        self._cases, self._replies = set[str](), list[str]()

    def add(self, prompt: Prompt, reply: Reply) -> str | None:
        """Returns the reason to stop, once there is one."""
        if self._is_readable is None or prompt not in self._case_of:
            return None
        if self._is_readable(reply):
            self._cases, self._replies, self._span = set(), [], _CASES_LATER
            return None
        self._cases.add(self._case_of[prompt])
        self._replies.append(reply.shown)
        if len(self._replies) < _MOST_IN_A_ROW or len(self._cases) < self._span:
            return None
        return (
            f"Stopped after {len(self._replies)} replies in a row without a readable answer. "
            f"The last: {shortened(' '.join(reply.shown.split()), 200)!r}"
            f"{suggest_answer(self._replies, 'audit')}"
        )


@dataclass(frozen=True, kw_only=True)
class RunSettings(CallOptions):
    """How a run is carried out. None of this is part of any trial's identity."""

    on_progress: Callable[[Progress], None] = lambda _: None  # called a few times a second
    functions: Mapping[str, Function] = field(default_factory=dict)  # by model name
    # What outlasts one round, such as a loaded model, and what releases it after the last.
    kept: dict[str, Any] = field(default_factory=dict)
    resources: ExitStack = field(default_factory=ExitStack)
