"""What is known of one number, once its replies have been measured."""

from dataclasses import dataclass, field

from unanchor.audit.gate.fields import ReplyField
from unanchor.audit.gate.looks import Look
from unanchor.audit.gate.replies import ProbeGrid
from unanchor.audit.gate.shifts import noise
from unanchor.audit.gate.swings import Swing
from unanchor.audit.record import UNALTERED, NumberRecord
from unanchor.stats.decisions import Verdict


@dataclass(frozen=True)
class Measurement:
    """One number against one field of the reply."""

    field: ReplyField
    grid: ProbeGrid
    swing: Swing

    @property
    def noise(self) -> float:
        """How far two identical calls differ: as a share of the answer, or of the decisions."""
        unaltered = self.grid.answers(self.field)[:, UNALTERED]
        return noise(unaltered, is_label=self.field.is_label)


@dataclass(frozen=True)
class Judgement:
    number: NumberRecord
    measurements: list[Measurement]  # one for each answer
    next_look: Look | None = None  # to be asked before the verdict is settled
    moved: list[Measurement] = field(default_factory=list)  # other fields that follow the number
    unclear: list[Measurement] = field(default_factory=list)  # and those that noise may be hiding
    doubts: list[str] = field(default_factory=list)  # each withholds a pass

    def verdict(self, measurement: Measurement) -> Verdict | None:
        if not self.number.gated:
            return None
        is_withheld = measurement.swing.verdict == "pass" and self.doubts
        return "inconclusive" if is_withheld else measurement.swing.verdict
