"""How a run is carried out. None of this is part of any trial's identity."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

from unanchor.options import CallOptions
from unanchor.providers.function import Function
from unanchor.records import Progress


@dataclass(frozen=True, kw_only=True)
class RunSettings(CallOptions):
    on_progress: Callable[[Progress], None] | None = None  # called a few times a second
    functions: Mapping[str, Function] = field(default_factory=dict)  # by model name
    # What outlasts one round, such as a loaded model, and what releases it after the last.
    kept: dict[str, Any] = field(default_factory=dict)
    resources: ExitStack = field(default_factory=ExitStack)
