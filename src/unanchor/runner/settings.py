"""How a run is carried out. None of this is part of any trial's identity."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from unanchor.errors import UnanchorError
from unanchor.providers.function import Function
from unanchor.records import Progress

DEFAULT_TIMEOUT = 300.0
MAX_CONCURRENCY = 4096


@dataclass(frozen=True)
class RunSettings:
    concurrency: int | None = None  # per provider
    timeout: float = DEFAULT_TIMEOUT
    max_cost: float | None = None
    ray: str | None = None
    ray_cpus: int | None = None  # per worker
    on_progress: Callable[[Progress], None] | None = None  # called a few times a second
    functions: Mapping[str, Function] = field(default_factory=dict)  # by model name

    def __post_init__(self) -> None:
        if self.concurrency is not None and not 1 <= self.concurrency <= MAX_CONCURRENCY:
            raise UnanchorError(f"--concurrency must be from 1 to {MAX_CONCURRENCY}.")
        if self.ray_cpus is not None and (self.ray_cpus < 1 or not self.ray):
            raise UnanchorError("--ray-cpus needs --ray, and a number from 1.")
        if not 0 < self.timeout < math.inf:
            raise UnanchorError("--timeout must be a number of seconds above 0.")
        if self.max_cost is not None and not 0 <= self.max_cost < math.inf:
            raise UnanchorError("--max-cost must be an amount in US dollars, such as 5.")
