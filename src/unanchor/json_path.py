"""Paths into JSON, as users write them: `order.lines[0].price`, `lines[*].amount`, `by_id.*.n`."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

Step = str | int
Steps = tuple[Step, ...]
ANY = "*"  # stands for every key of an object, or every item of a list
_STEP = re.compile(r"\[(\d{1,9})\]|([^.\[\]]+)")


@lru_cache(maxsize=4096)
def parse_path(path: str) -> Steps:
    """Returns the steps. `[0]` is an index, and `[*]` is the same as `.*`."""
    return tuple(int(index) if index else key for index, key in _STEP.findall(path))


def path_text(steps: Iterable[Step]) -> str:
    """Returns the path that `parse_path` reads as these steps."""
    parts = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
    return "".join(parts).removeprefix(".")


def first_step(path: str) -> str:
    """Returns the key that the path starts at: `order` for `order.lines[0]`."""
    return re.split(r"[.\[]", path)[0]


def matches(pattern: Sequence[Step], steps: Sequence[Step]) -> bool:
    """Whether the pattern names just these steps. `lines.0` names `lines[0]` too."""
    return len(pattern) == len(steps) and all(
        wanted in (ANY, step) or str(wanted) == str(step)
        for wanted, step in zip(pattern, steps, strict=True)
    )


def value_at(value: Any, path: str | Sequence[Step], default: Any = None) -> Any:
    """Returns the value at a path without wildcards, or the default if there is none."""
    for step in parse_path(path) if isinstance(path, str) else path:
        if isinstance(value, Mapping) and (key := step if step in value else str(step)) in value:
            value = value[key]
        elif isinstance(value, list | tuple) and str(step).isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return default
    return value


def with_value(value: Any, steps: Sequence[Step], new: Any) -> Any:
    """Returns a copy with `new` at a path that exists. All that is off the path is shared."""
    if not steps:
        return new
    copy: Any = dict(value) if isinstance(value, Mapping) else list(value)
    copy[steps[0]] = with_value(value[steps[0]], steps[1:], new)
    return copy


def leaves(value: Any, steps: Steps = ()) -> Iterator[tuple[Steps, Any]]:
    """Yields each value that is neither an object nor a list, with the steps that lead to it."""
    if isinstance(value, Mapping | list | tuple):
        for step, child in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from leaves(child, (*steps, step))
    else:
        yield steps, value
