"""Where a model runs, in what precision, and how much work its device is given at once."""

import ctypes
import logging
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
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
CPU_PASS_TOKENS = 256  # a CPU's matrix products get no faster beyond this
GPU_PASS_TOKENS = 8064  # from the 8,192nd on, Llama 4 scales queries by their place in the pass
LEAST_PASS_TOKENS = 8
_LEAST_CPU_CACHE_BYTES = 3 * 2**29
_MOST_CACHE_TOKENS = 2**19
_GPU_CACHE_SHARE = 0.7  # of the memory that the weights leave free


def choose_device(name: str) -> torch.device:
    usable = ["cpu"]
    if torch.backends.mps.is_available():
        usable.insert(0, "mps")
    if torch.cuda.is_available():
        usable = ["cuda", *(f"cuda:{n}" for n in range(torch.cuda.device_count())), *usable]
    if name and name not in usable:
        raise UnanchorError(f"The device '{name}' is not available. Use {' or '.join(usable)}.")
    return torch.device(name or usable[0])


def choose_dtype(name: str, device: torch.device) -> torch.dtype:
    if name in DTYPES:
        return DTYPES[name]
    if name:
        raise UnanchorError(f"Unknown dtype '{name}'. {suggest(name, DTYPES)}")
    # Half precision is several times slower on CPUs that lack instructions for it.
    if device.type == "cpu":
        return torch.float32
    # bfloat16 where it is native, since some models overflow float16.
    is_native = device.type != "cuda" or torch.cuda.get_device_capability(device) >= (8, 0)
    return torch.bfloat16 if is_native else torch.float16


def skeleton(config: PreTrainedConfig) -> PreTrainedModel:
    """Returns the network without weights: often only the text part, if it takes images too."""
    auto: Any = AutoModelForCausalLM
    # Mistral Small 3.1 and others are listed only among the models that take images.
    if type(config) not in MODEL_FOR_CAUSAL_LM_MAPPING and hasattr(config, "vision_config"):
        auto = AutoModelForImageTextToText
    with torch.device("meta"):
        network: PreTrainedModel = auto.from_config(config, trust_remote_code=False)
    return network


def weight_placement(
    empty: PreTrainedModel, device: torch.device, dtype: torch.dtype
) -> dict[str, Any]:
    """Returns the arguments with which transformers loads weights straight to their device."""
    if device == torch.device("cuda") and torch.cuda.device_count() > 1:
        free = {n: torch.cuda.mem_get_info(n)[0] for n in range(torch.cuda.device_count())}
        if empty.num_parameters() * dtype.itemsize > _WEIGHTS_SHARE * free[0]:
            return {"device_map": "balanced", "max_memory": free}
    return {} if device.type == "cpu" else {"device_map": str(device)}


# glibc keeps what one thread freed, where other threads cannot reuse it.
_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def release_freed_memory() -> None:
    torch.cuda.empty_cache()
    if _trim:
        _trim(0)


def is_out_of_memory(error: BaseException) -> bool:
    # Only CUDA has an exception of its own for this.
    phrases = ("out of memory", "allocate memory", "not enough memory", "status_alloc_failed")
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(
        phrase in str(error).lower() for phrase in phrases
    )


@contextmanager
def quiet() -> Iterator[None]:
    """Hides the libraries' warnings and weight-loading bars, but not the download's bar."""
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


@dataclass(frozen=True, slots=True)
class BatchSizes:
    pass_tokens: int  # read in one forward pass
    cache_tokens: int  # whose keys and values are held
    fetch_cost: int  # for how many queries a key can be scored in the time it takes to fetch it
    least_sparse_keys: int = sys.maxsize  # for which sparse attention is worth its extra calls
    bytes_per_token: int = 1  # of keys and values, over all layers
    state_tokens: int = 0  # the room that a sequence's recurrent state takes, in tokens

    def rows(self, length: int) -> int:
        """Returns how many sequences fit a lockstep batch, where each has its own cache."""
        return max(1, min(self.cache_tokens // (length + self.state_tokens), self.pass_tokens))


def batch_sizes(network: PreTrainedModel, freed_bytes: int) -> BatchSizes:
    """On a CPU, the memory that packing the weights has freed goes to keys and values."""
    weight_bytes: Counter[torch.device] = Counter()
    for weight in network.parameters():
        weight_bytes[weight.device] += weight.nbytes
    if network.device.type == "cuda":
        free = {device: torch.cuda.mem_get_info(device)[0] for device in weight_bytes}
        # Each GPU holds the keys and values of its own layers, so the tightest one decides.
        room = min(free[each] * weight_bytes.total() // weight_bytes[each] for each in free)
        return gpu_sizes(network, cache_room=room, working_room=min(free.values()))
    per_token = _cache_bytes_per_token(network)
    cache_bytes = max(_LEAST_CPU_CACHE_BYTES, weight_bytes.total() // 7, freed_bytes)
    return BatchSizes(
        pass_tokens=CPU_PASS_TOKENS,
        cache_tokens=min(cache_bytes // per_token, _MOST_CACHE_TOKENS),
        fetch_cost=8,
        least_sparse_keys=1400 if is_float32_on_cpu(network) else sys.maxsize,
        bytes_per_token=per_token,
    )


def gpu_sizes(network: PreTrainedModel, *, cache_room: int, working_room: int) -> BatchSizes:
    config, per_token = network.config.get_text_config(), _cache_bytes_per_token(network)
    # A generous estimate of what one token of a pass takes in activations and logits.
    working_bytes = 8 * (32 * config.hidden_size + config.vocab_size)
    pass_tokens = int(working_room * (1 - _GPU_CACHE_SHARE) / working_bytes)
    return BatchSizes(
        pass_tokens=min(max(pass_tokens, CPU_PASS_TOKENS), GPU_PASS_TOKENS),
        cache_tokens=min(int(cache_room * _GPU_CACHE_SHARE / per_token), _MOST_CACHE_TOKENS),
        fetch_cost=48,
        bytes_per_token=per_token,
    )


def is_float32_on_cpu(network: PreTrainedModel) -> bool:
    return network.device.type == "cpu" and network.dtype == torch.float32


def context_length(network: PreTrainedModel) -> int:
    return least_setting(network, "max_position_embeddings", "max_seq_len")


def rope_rescaled_after(network: PreTrainedModel) -> int:
    """Returns the length past which LongRoPE encodes positions anew, and cached keys are wrong."""
    rope = getattr(network.config.get_text_config(), "rope_parameters", None) or {}
    is_long = rope.get("rope_type") == "longrope"
    return int(rope["original_max_position_embeddings"]) if is_long else sys.maxsize


def least_setting(network: PreTrainedModel, *names: str) -> int:
    """Returns the lowest of these limits that any layer's configuration states."""
    layers = network.config.get_text_config().per_layer_config
    limits = [getattr(layer, name, None) for layer in layers for name in names]
    return min((n for n in limits if isinstance(n, int) and n > 0), default=sys.maxsize)


def _cache_bytes_per_token(network: PreTrainedModel) -> int:
    numbers = 0
    for layer in network.config.get_text_config().per_layer_config:
        heads = getattr(layer, "num_attention_heads", None) or 1
        key_heads = getattr(layer, "num_key_value_heads", None) or heads
        # Latent attention states its width under another name.
        width = getattr(layer, "qk_head_dim", None) or getattr(layer, "head_dim", None)
        numbers += 2 * key_heads * (width or layer.hidden_size // heads)
    return numbers * network.dtype.itemsize
