"""Open models run in this process. torch is imported only when a model is loaded."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from unanchor.errors import UnanchorError
from unanchor.records import Reply

if TYPE_CHECKING:
    from unanchor.providers.local.model import LocalModel

RequestId = TypeVar("RequestId")  # whatever the caller knows a request by


class Step(NamedTuple, Generic[RequestId]):
    """What one forward pass has done."""

    replies: list[tuple[RequestId, Reply]]  # those that it finished
    tokens: int  # how many it read


def require_local_extra() -> None:
    if missing := [package for package in ("torch", "transformers") if not find_spec(package)]:
        raise UnanchorError(
            f"Local models need {' and '.join(missing)}. "
            'In your clone of unanchor, run: pip install ".[local]"'
        )


def load_local_model(name: str, *, device: str = "", dtype: str = "") -> "LocalModel":
    """Loads a chat model from a folder or by its Hugging Face id, downloading it if need be."""
    require_local_extra()
    if "OMP_WAIT_POLICY" not in os.environ:
        # Read when torch is imported. By default its idle threads spin for so long that it slows
        # several times over as soon as another program wants one of the cores.
        os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    with gc_paused():
        from unanchor.providers.local.loading import load

    return load(name, device, dtype)


@contextmanager
def gc_paused() -> Iterator[None]:
    """Pauses garbage collection, which would be a third of importing torch, and of a step."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class ModelHolder:
    """Keeps the model that was used last, since there may be no memory for two."""

    def __init__(self) -> None:
        self._held: dict[tuple[str, str, str], LocalModel] = {}

    def load(self, name: str, device: str, dtype: str) -> "LocalModel":
        if (name, device, dtype) not in self._held:
            self.release()
            self._held[name, device, dtype] = load_local_model(name, device=device, dtype=dtype)
        return self._held[name, device, dtype]

    def release(self) -> None:
        if self._held:
            from unanchor.providers.local.devices import release_freed_memory

            self._held.clear()
            gc.collect()
            release_freed_memory()
