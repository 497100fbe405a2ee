"""What a fix's folder keeps of the race, beside the record of its audit."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic import TypeAdapter, ValidationError

from unanchor.audit.record import AuditRecord
from unanchor.errors import UnanchorError


@dataclass(frozen=True)
class FixRecord:
    strategies: list[str]  # with the user's candidates
    weight: float | None  # as stated
    named: list[str]  # by the user, and so reported in full
    choosing: list[str]  # cases
    held_out: list[str]
    labels: dict[str, str] = field(default_factory=dict)  # each case's truth, if that is a label
    may_change: list[str] = field(default_factory=list)  # fields of the reply
    slotless: list[str] = field(default_factory=list)  # templates that have no gated slot left
    gates: dict[str, str] = field(default_factory=dict)  # by strategy: how to run its gate
    fits_scale: bool = True

    @classmethod
    def of(cls, audit: AuditRecord, cases: Sequence[str]) -> "FixRecord":
        stored = dict(audit.fix or {})
        if "choosing" not in stored:  # format 1 asked every strategy everything
            rng = random.Random(0)
            usable = [case for case in cases if all(case in n.values for n in audit.numbers)]
            order, half = sorted(usable, key=lambda _: rng.random()), len(usable) // 2
            stored |= {"choosing": order[:half], "held_out": order[half:], "fits_scale": False}
            stored["named"] = stored.get("strategies")
        try:
            return TypeAdapter(cls).validate_python(stored)
        except ValidationError:
            raise UnanchorError(
                "the store is damaged: its description of the fix cannot be read. Run the same "
                "fix again, which keeps the replies."
            ) from None
