"""What a model's configuration says about its limits."""

import sys

from transformers import PreTrainedModel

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
    config = network.config.get_text_config()
    heads = getattr(config, "num_attention_heads", None) or 1
    key_heads = getattr(config, "num_key_value_heads", None) or heads
    head_width = getattr(config, "head_dim", None) or config.hidden_size // heads
    return int(2 * config.num_hidden_layers * key_heads * head_width * network.dtype.itemsize)


def _least(network: PreTrainedModel, *names: str) -> int:
    config = network.config.get_text_config()
    limits = [getattr(config, name, None) for name in names]
    return min((n for n in limits if isinstance(n, int) and n > 0), default=sys.maxsize)
