"""What an audit's folder keeps of its design, from which every figure is worked out again."""

import re
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from unanchor.audit.gate.controls import FailedControl
from unanchor.errors import UnanchorError

# How closely a number that is not gated is looked at: on every case; in its outer bands on a few;
# or in a group with others, to find which of many are worth a look alone.
Depth = Literal["full", "sketch", "screen"]
UNALTERED, LOWERED, RAISED = 0, 1, 2  # the first three probes: its own value, and the outer bands


@dataclass(frozen=True)
class NumberRecord:
    name: str
    description: str
    gated: bool
    # By case, in the order of asking: each probe's first value, or None where it has no such.
    values: dict[str, list[float | None]]
    sent: bool = True  # False for a gated column that the prompt does not show
    depth: Depth = "full"
    samples: int | None = None  # None: those of the audit
    is_single: bool = True  # one figure in each case, and not several that share the name
    members: list[str] = field(default_factory=list)  # of numbers that move together
    copies: list[str] = field(default_factory=list)  # where it stands again, and moved too
    failed_controls: list[FailedControl] = field(default_factory=list)  # known before any call
    group: str = ""  # the one of a log's several prompts to which `values` is narrowed


@dataclass(frozen=True)
class AuditRecord:
    numbers: list[NumberRecord]
    max_shift: float
    samples: int | None  # None: as many as settle each verdict
    # Each message's role, and its text in pieces, with the name of the number in each, if any.
    prompt: list[tuple[str, list[tuple[str, str | None]]]]
    these_cases: bool = False  # the verdict covers the given cases alone, as for a lone prompt
    tolerance: float | None = None  # the limit for a numeric answer, in its own unit
    is_hosted: bool = True  # the model can change without notice, so its replies expire
    groups: dict[str, str] = field(default_factory=dict)  # by case, if a log has several prompts
    notes: list[str] = field(default_factory=list)
    failed_controls: list[FailedControl] = field(default_factory=list)  # for every number
    own_words: list[str] = field(default_factory=list)  # of the options, template and columns
    fix: dict[str, Any] | None = None

    def by_group(self, number: NumberRecord) -> list[NumberRecord]:
        """The number within each prompt, since a figure over all can hide a fault in one."""
        if not self.groups or number.depth != "full":
            return [number]
        values: dict[str, dict[str, list[float | None]]] = {}
        for case, own in number.values.items():
            values.setdefault(self.groups[case], {})[case] = own
        return [replace(number, values=values[group], group=group) for group in sorted(values)]

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "AuditRecord":
        try:
            return _SCHEMA.validate_python(stored)
        except ValidationError:
            raise UnanchorError(
                "the store is damaged: its description of the audit cannot be read. Run the "
                "same audit again, which keeps the replies."
            ) from None


_SCHEMA = TypeAdapter(AuditRecord)


def words_in(text: str) -> set[str]:
    """Returns its words, and its numbers that are too long for a place in a list."""
    return set(re.findall(r"[^\W\d_]+|\d{3,}", text.lower()))
