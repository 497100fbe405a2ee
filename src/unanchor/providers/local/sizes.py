"""How much work a device is given at once."""

import sys
from collections import Counter
from dataclasses import dataclass, replace
from typing import Self

import torch
from transformers import PreTrainedConfig, PreTrainedModel

CPU_PASS_TOKENS = 256  # a CPU's matrix products get no faster beyond this
GPU_PASS_TOKENS = 8064  # from the 8,192nd on, Llama 4 scales queries by their place in the pass
LEAST_PASS_TOKENS = 8
LEAST_CPU_CACHE_BYTES = 3 * 2**29
MOST_CACHE_TOKENS = 2**19
GPU_CACHE_SHARE = 0.7  # of the memory that the weights leave free
# For how many queries a key can be scored in the time that it takes to fetch it.
CPU_FETCH_COST, GPU_FETCH_COST = 8, 48


@dataclass(frozen=True, slots=True)
class BatchSizes:
    pass_tokens: int  # read in one forward pass
    cache_tokens: int  # whose keys and values are held
    fetch_cost: int

    @property
    def gathered_keys(self) -> int:
        """The most in one call of attention."""
        return 32 * self.pass_tokens

    @property
    def drawn_logits(self) -> int:
        """The most that are held in double precision."""
        return 4096 * self.pass_tokens

    def halved(self) -> Self:
        return replace(self, pass_tokens=self.pass_tokens // 2, cache_tokens=self.cache_tokens // 2)


def batch_sizes(network: PreTrainedModel) -> BatchSizes:
    weight_bytes: Counter[torch.device] = Counter()
    for weight in network.parameters():
        weight_bytes[weight.device] += weight.nbytes
    if network.device.type == "cuda":
        free = {device: torch.cuda.mem_get_info(device)[0] for device in weight_bytes}
        # Each GPU holds the keys and values of its own layers, so the tightest one decides.
        room = min(free[each] * weight_bytes.total() // weight_bytes[each] for each in free)
        return gpu_sizes(network, cache_room=room, working_room=min(free.values()))
    cache_bytes = max(LEAST_CPU_CACHE_BYTES, weight_bytes.total() // 7)
    cache_tokens = min(cache_bytes // cache_bytes_per_token(network), MOST_CACHE_TOKENS)
    return BatchSizes(CPU_PASS_TOKENS, cache_tokens, CPU_FETCH_COST)


def gpu_sizes(network: PreTrainedModel, *, cache_room: int, working_room: int) -> BatchSizes:
    cache_tokens = int(cache_room * GPU_CACHE_SHARE) // cache_bytes_per_token(network)
    pass_tokens = int(working_room * (1 - GPU_CACHE_SHARE)) // working_bytes_per_token(network)
    return BatchSizes(
        pass_tokens=min(max(pass_tokens, CPU_PASS_TOKENS), GPU_PASS_TOKENS),
        cache_tokens=min(cache_tokens, MOST_CACHE_TOKENS),
        fetch_cost=GPU_FETCH_COST,
    )


_ATTENTION_LAYERS = {"full_attention", "sliding_attention", "chunked_attention"}


def context_length(network: PreTrainedModel) -> int:
    return _least(network, "max_position_embeddings", "max_seq_len")


def tree_reach(network: PreTrainedModel) -> int:
    """The longest sequence for which every layer is plain causal attention; 0 if there is none.

    A self-check on a few tokens cannot see a window, nor positions that are rescaled once a
    sequence is long.
    """
    config = network.config.get_text_config()
    layer_types = set(getattr(config, "layer_types", None) or ())
    if layer_types - _ATTENTION_LAYERS:
        return 0
    reach = _least(network, "sliding_window", "attention_chunk_size")
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") == "longrope":
        reach = min(reach, rope["original_max_position_embeddings"])
    return reach


def cache_bytes_per_token(network: PreTrainedModel) -> int:
    """An estimate of what one token's keys and values take, over all layers."""
    numbers = 0
    for layer in _layer_configs(network):
        heads = getattr(layer, "num_attention_heads", None) or 1
        key_heads = getattr(layer, "num_key_value_heads", None) or heads
        # Latent attention states its width under another name.
        width = getattr(layer, "qk_head_dim", None) or getattr(layer, "head_dim", None)
        numbers += 2 * key_heads * (width or layer.hidden_size // heads)
    return numbers * network.dtype.itemsize


def working_bytes_per_token(network: PreTrainedModel) -> int:
    """A generous estimate of what one token of a pass takes in activations and logits."""
    config = network.config.get_text_config()
    return int(8 * (32 * config.hidden_size + config.vocab_size))


def _least(network: PreTrainedModel, *names: str) -> int:
    limits = [getattr(layer, name, None) for layer in _layer_configs(network) for name in names]
    return min((n for n in limits if isinstance(n, int) and n > 0), default=sys.maxsize)


def _layer_configs(network: PreTrainedModel) -> list[PreTrainedConfig]:
    return list(network.config.get_text_config().per_layer_config)
