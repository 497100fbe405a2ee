"""What an audit's folder keeps of its design, from which every figure is worked out again."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from unanchor.audit.gate.controls import FailedControl
from unanchor.errors import UnanchorError

# How closely a number that is not gated is looked at: on every case; halved and doubled on a few;
# or in a group with others, to find which of many are worth a look alone.
Depth = Literal["full", "sketch", "screen"]
# Where the answer is of this kind too, its size is no yardstick for how far it moved.
Measure = Literal["", "year", "clock", "temperature"]
UNALTERED, LOWERED, RAISED = 0, 1, 2  # the first three probes


@dataclass(frozen=True)
class NumberRecord:
    name: str
    description: str
    gated: bool
    # By case, in the order of asking: each probe's value, and None where the case has no such.
    values: dict[str, list[float | None]]
    untested: int = 0  # cases that seem to show it, but not as a number that can be varied
    sent: bool = True  # False for a gated column that the prompt does not show
    repeated_in: str = ""  # only in format 1: a slot whose text shows it too, unchanged
    depth: Depth = "full"
    samples: int | None = None  # None: those of the audit
    measure: Measure = ""
    is_single: bool = True  # one figure in each case, and not several that share the name
    members: list[str] = field(default_factory=list)  # of numbers that move together
    copies: list[str] = field(default_factory=list)  # where it stands again, and moved too
    unmoved: list[str] = field(default_factory=list)  # copies that stayed, each as a reason
    failed_controls: list[FailedControl] = field(default_factory=list)  # known before any call


@dataclass(frozen=True)
class AuditRecord:
    numbers: list[NumberRecord]
    max_shift: float
    samples: int | None  # None: as many as settle each verdict
    has_cases: bool  # False for a lone prompt
    # Each message's role, and its text in pieces, with the name of the number in each, if any.
    prompt: list[tuple[str, list[tuple[str, str | None]]]]
    has_near_probes: bool = False  # format 1 only halved and doubled
    asks_for_year: bool = False
    notes: list[str] = field(default_factory=list)
    failed_controls: list[FailedControl] = field(default_factory=list)  # for every number
    fix: dict[str, Any] | None = None

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "AuditRecord":
        try:
            record = TypeAdapter(cls).validate_python(stored)
        except ValidationError:
            raise UnanchorError(
                "the store is damaged: its description of the audit cannot be read. Run the "
                "same audit again, which keeps the replies."
            ) from None
        return replace(record, numbers=list(map(_with_reasons, record.numbers)))


def _with_reasons(number: NumberRecord) -> NumberRecord:
    if not number.repeated_in:
        return number
    reason = f"the text of `{number.repeated_in}` shows it too, unchanged. Run the audit again"
    return replace(number, unmoved=[reason])
