"""Keeps the memory taken by loading close to the size of the weights."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from safetensors import safe_open


@contextmanager
def unmapped_checkpoints() -> Iterator[None]:
    """Have transformers read tensor by tensor, as it does on Windows; it has no option for this.

    A mapped checkpoint stays resident beside the converted weights until the last is loaded.
    """

    def open_unmapped(*arguments: Any, **options: Any) -> Any:
        return safe_open(*arguments, **{**options, "backend": "pread"})

    with patch("transformers.modeling_utils.safe_open", open_unmapped, create=True):
        yield


def release_freed_memory() -> None:
    """glibc keeps what the loader's threads freed, where other threads cannot reuse it."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
