"""The options of a fix, beyond those of its audit."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from unanchor.audit.options import AuditOptions, PromptLike
from unanchor.errors import UnanchorError
from unanchor.options import option


@dataclass(frozen=True, kw_only=True)
class FixOptions(AuditOptions):
    strategies: Sequence[str] = option(
        (), "Try only this, and report it in full.", "NAME", flag="--strategy"
    )
    candidate: PromptLike | Sequence[PromptLike] = option(
        (), "Your own rewrite of the template, or of a log's system message.", "FILE"
    )
    weight: float | None = option(None, "Blend the number back in at this weight.", "W")
    may_change: Sequence[str] = option((), "A field of the reply that a fix may change.", "PATH")
    only: Sequence[str] = option(
        (), "Check that this number still moves the answer, and no others.", "NAME"
    )
    fix: None = field(default=None, init=False)

    def __post_init__(self) -> None:
        if hasattr(self.candidate, "__fspath__"):
            object.__setattr__(self, "candidate", [self.candidate])
        super().__post_init__()
        if self.weight is not None and not 0 <= self.weight <= 1:
            raise UnanchorError("--weight must be from 0 to 1.")

    @property
    def candidates(self) -> list[PromptLike]:
        """A list of messages is one candidate."""
        given: Any = self.candidate
        return [given] if given and isinstance(given[0], dict) else list(given)
