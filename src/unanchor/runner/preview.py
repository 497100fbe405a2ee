"""What a command would send and cost, without sending anything."""

from dataclasses import dataclass, field

from unanchor.runner.estimate import Estimate
from unanchor.runner.plan import Plan


@dataclass(frozen=True)
class Preview:
    plan: Plan
    estimates: list[Estimate]  # where it can stop early, the most that it would ask
    provisional: bool = False  # some anchors are stand-ins until calibration has run
    fewest: list[Estimate] = field(default_factory=list)  # if it stops as early as it can
