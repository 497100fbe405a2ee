"""Where a model runs, and in what precision."""

import ctypes
import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from importlib.util import find_spec
from typing import Any

import torch
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    PreTrainedConfig,
    PreTrainedModel,
)
from transformers.utils.logging import set_tqdm_hook

from unanchor.errors import UnanchorError, suggest

DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}
_WEIGHTS_SHARE = 0.85  # of one GPU: more would leave too little for keys and values


def choose_device(name: str | None) -> torch.device:
    usable = ["cpu"]
    if torch.backends.mps.is_available():
        usable.insert(0, "mps")
    if torch.cuda.is_available():
        usable = ["cuda", *(f"cuda:{n}" for n in range(torch.cuda.device_count())), *usable]
    if name is not None and name not in usable:
        raise UnanchorError(
            f"The device '{name}' is not available. Choose from: {', '.join(usable)}."
        )
    return torch.device(name or usable[0])


def choose_dtype(name: str | None, device: torch.device) -> torch.dtype:
    if name is not None:
        if name not in DTYPES:
            raise UnanchorError(f"Unknown dtype '{name}'. {suggest(name, DTYPES)}")
        return DTYPES[name]
    # Half precision is several times slower on CPUs that lack instructions for it.
    if device.type == "cpu":
        return torch.float32
    # bfloat16 where it is native, since some models overflow float16.
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        native = torch.backends.mps.is_macos_or_newer(14, 0)
    return torch.bfloat16 if native else torch.float16


def skeleton(config: PreTrainedConfig) -> PreTrainedModel:
    """The network without weights. Of a model that also takes images, often the text part alone."""
    auto: Any = AutoModelForCausalLM
    # Mistral Small 3.1 and others are listed only among the models that take images.
    if type(config) not in MODEL_FOR_CAUSAL_LM_MAPPING and hasattr(config, "vision_config"):
        auto = AutoModelForImageTextToText
    with torch.device("meta"):
        network: PreTrainedModel = auto.from_config(deepcopy(config), trust_remote_code=False)
    return network


def weight_placement(
    config: PreTrainedConfig, device: torch.device, dtype: torch.dtype
) -> dict[str, Any]:
    """The arguments with which transformers loads weights straight to where they will run."""
    if device.type == "cpu" or not find_spec("accelerate"):
        return {}
    if device.type == "cuda" and device.index is None and torch.cuda.device_count() > 1:
        needed = skeleton(config).num_parameters() * dtype.itemsize
        if needed > _WEIGHTS_SHARE * torch.cuda.mem_get_info(device)[0]:
            free = {n: torch.cuda.mem_get_info(n)[0] for n in range(torch.cuda.device_count())}
            return {"device_map": "balanced", "max_memory": free}
    return {"device_map": str(device)}


# glibc keeps what one thread freed, where other threads cannot reuse it.
_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def release_freed_memory() -> None:
    torch.cuda.empty_cache()
    if _trim:
        _trim(0)


def first_line(error: BaseException) -> str:
    lines = str(error).strip().splitlines()
    return lines[0].rstrip(".: ") if lines else type(error).__name__


def is_out_of_memory(error: BaseException) -> bool:
    # Only CUDA has an exception of its own for this.
    phrases = ("out of memory", "allocate memory", "not enough memory", "status_alloc_failed")
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(
        phrase in str(error).lower() for phrase in phrases
    )


@contextmanager
def quiet() -> Iterator[None]:
    """Hide the libraries' warnings and weight-loading bars, but not the download's bar."""
    levels = {log: log.level for log in map(logging.getLogger, ("transformers", "huggingface_hub"))}
    hook = set_tqdm_hook(lambda bar, args, options: bar(*args, **{**options, "disable": True}))
    for log in levels:
        log.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        set_tqdm_hook(hook)
        for log, level in levels.items():
            log.setLevel(level)
