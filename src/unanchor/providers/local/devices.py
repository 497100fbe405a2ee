"""Where a model runs, in what precision, and with how much working memory."""

import torch
from transformers import PreTrainedModel

from unanchor.errors import UnanchorError, suggest

DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}
LEAST_CACHE_BYTES = 512 * 2**20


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


def cache_bytes(network: PreTrainedModel) -> int:
    """How much memory the keys and values of one batch may take."""
    if network.device.type == "cuda":
        free, _ = torch.cuda.mem_get_info(network.device)
        return free // 2
    return max(LEAST_CACHE_BYTES, sum(weight.nbytes for weight in network.parameters()) // 4)
