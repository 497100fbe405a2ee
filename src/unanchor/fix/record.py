"""What a fix's folder keeps of the search, beside the record of its audit."""

from dataclasses import dataclass, field

from pydantic import TypeAdapter, ValidationError

from unanchor.audit.record import AuditRecord
from unanchor.errors import UnanchorError

ORIGINAL, BLIND, BLEND = "none", "blind", "blend"


def asked_as(strategy: str) -> str:
    """A blend is worked out from the blind answers, and makes no calls of its own."""
    return BLIND if strategy == BLEND else strategy


@dataclass(frozen=True)
class FixRecord:
    strategies: list[str]  # with the user's candidates
    weight: float | None  # as stated
    named: list[str]  # by the user, and so reported in full
    choosing: list[str]  # cases
    held_out: list[str]
    labels: dict[str, str] = field(default_factory=dict)  # each case's truth, if that is a label
    may_change: list[str] = field(default_factory=list)  # fields of the reply
    gates: dict[str, str] = field(default_factory=dict)  # by strategy: how to run its gate
    skipped: dict[str, str] = field(default_factory=dict)  # strategies that cannot be tried: why
    still_shown: list[str] = field(default_factory=list)  # cases that `blind` leaves the number in

    @classmethod
    def of(cls, audit: AuditRecord) -> "FixRecord":
        try:
            return TypeAdapter(cls).validate_python(audit.fix)
        except ValidationError:
            raise UnanchorError(
                "the store is damaged: its description of the fix cannot be read. Run the same "
                "fix again, which keeps the replies."
            ) from None
