"""What a fix's folder keeps of its search, from which every figure is worked out again."""

from dataclasses import dataclass, field

from pydantic import TypeAdapter, ValidationError

from unanchor.audit.record import AuditRecord
from unanchor.errors import UnanchorError

ORIGINAL, BLIND, BLEND = "none", "blind", "blend"


def asked_as(strategy: str) -> str:
    """A blend is worked out from the blind answers, and makes no calls of its own."""
    return BLIND if strategy == BLEND else strategy


@dataclass
class FixRecord:
    strategies: list[str]  # with the user's candidates
    weight: float | None  # as stated
    named: list[str]  # by the user, and so reported in full
    choosing: list[str]  # cases
    held_out: list[str]
    labels: dict[str, str] = field(default_factory=dict)  # each case's truth, if that is a label
    may_change: list[str] = field(default_factory=list)  # fields of the reply
    # By case, where one figure is gated: the lowest and the highest value that a probe can draw.
    reach: dict[str, tuple[float, float]] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)  # strategies that cannot be tried: why
    examined: list[str] = field(default_factory=list)  # for harm, on the whole choosing half
    choice: str | None = None
    gate: str = ""  # the command that runs the gate on the choice
    is_finished: bool = True

    @classmethod
    def of(cls, audit: AuditRecord) -> "FixRecord":
        try:
            return _SCHEMA.validate_python(audit.fix)
        except ValidationError:
            raise UnanchorError(
                "the store is damaged: its description of the fix cannot be read. Run the same "
                "fix again, which keeps the replies."
            ) from None


_SCHEMA = TypeAdapter(FixRecord)
