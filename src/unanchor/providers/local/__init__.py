"""Open models run in this process. torch is imported only when a model is loaded."""

import os
from collections.abc import Callable, Iterator, Sequence
from importlib.util import find_spec
from typing import Protocol

from unanchor.errors import UnanchorError
from unanchor.records import Reply, Request

__all__ = ["LocalModel", "load_local_model", "require_local_extra"]


class LocalModel(Protocol):
    def complete(
        self, requests: Sequence[Request], stop: Callable[[], bool] = lambda: False
    ) -> Iterator[tuple[int, Reply]]:
        """Yield (position in `requests`, reply) as each finishes, until `stop()` is true.

        Requests passed together share their common work. Make one call at a time.
        """
        ...


def require_local_extra() -> None:
    if missing := [package for package in ("torch", "transformers") if not find_spec(package)]:
        raise UnanchorError(
            f"Local models need {' and '.join(missing)}. "
            'In your clone of unanchor, run: pip install ".[local]"'
        )


def load_local_model(
    name: str, *, device: str | None = None, dtype: str | None = None
) -> LocalModel:
    """Load a chat model from a folder or by its Hugging Face id, downloading it if need be."""
    require_local_extra()
    if "OMP_WAIT_POLICY" not in os.environ:
        # Read when torch is imported. By default its idle threads spin for so long that it slows
        # several times over as soon as another program wants one of the cores.
        os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    from unanchor.providers.local.loading import load

    return load(name, device, dtype)
