"""Notices that a run is paying for replies in which no answer can be read."""

from unanchor.answers import suggest_answer
from unanchor.records import Prompt, Reply
from unanchor.runner.plan import Plan
from unanchor.wording import shortened

_MOST_IN_A_ROW = 20
# A few cases may well have no answer, so a streak must span several: more once any was read.
_CASES_AT_FIRST, _CASES_LATER = 3, 10


class UnreadableStreak:
    def __init__(self, plan: Plan) -> None:
        # A local batch finishes in order of length, so its empty and cut-off replies come in runs.
        is_local = any(each.model.is_local for each in plan.models)
        self._is_readable = None if is_local else plan.is_readable
        watched = (cell for cell in plan.cells if plan.is_readable and cell.strategy == "none")
        self._case_of = {cell.prompt: cell.question for cell in watched}
        self._span = min(_CASES_AT_FIRST, len(plan.questions))
        self._cases: list[str] = []
        self._replies: list[str] = []

    def add(self, prompt: Prompt, reply: Reply) -> str | None:
        """The reason to stop, once there is one."""
        if self._is_readable is None or prompt not in self._case_of:
            return None
        if self._is_readable(reply):
            self._cases, self._replies, self._span = [], [], _CASES_LATER
            return None
        self._cases.append(self._case_of[prompt])
        self._replies.append(reply.shown)
        if len(self._cases) < _MOST_IN_A_ROW or len(set(self._cases)) < self._span:
            return None
        return (
            f"Stopped after {len(self._cases)} replies in a row without a readable answer. "
            f"The last: {shortened(' '.join(reply.shown.split()), 200)!r}"
            f"{suggest_answer(self._replies, 'audit')}"
        )
