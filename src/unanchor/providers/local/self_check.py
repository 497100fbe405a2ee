"""Finds the fast paths that a model can take, by comparing each with a plain forward pass."""

from collections.abc import Callable

import torch
from torch import Tensor
from transformers import PreTrainedModel

from unanchor.providers.local import architecture
from unanchor.providers.local.devices import cache_bytes
from unanchor.providers.local.engine import Engine
from unanchor.providers.local.failures import is_out_of_memory
from unanchor.providers.local.packed_linear import (
    can_pack,
    pack_linear_layers,
    unpack_linear_layers,
)
from unanchor.providers.local.plain import PlainBatch
from unanchor.providers.local.tree import TreeBatch

_PROMPT = (41, 52, 63, 74)
_DECOY = (41, 45, 56, 67, 78, 49)  # sorts first, so it comes between the prompt's tokens
_ROWS = [(*_PROMPT, 58, 71), (*_PROMPT, 47, 60)]
# The error allowed, as a share of the spread of the logits.
_TOLERANCE = {torch.float32: 1e-3, torch.float16: 0.03, torch.bfloat16: 0.15}


def fastest_engine(network: PreTrainedModel) -> Engine:
    stock_attention = str(network.config._attn_implementation)
    memory = cache_bytes(network)
    with torch.inference_mode():
        rows = torch.tensor(_ROWS, device=network.device)
        expected = network(input_ids=rows, use_cache=False).logits[:, -1].float()

    def agrees(compute: Callable[[PreTrainedModel], Tensor]) -> bool:
        try:
            error = (compute(network).float() - expected).square().mean().sqrt()
        except Exception as failure:
            # An architecture may refuse a path in any way at all.
            if is_out_of_memory(failure):
                raise
            return False
        return bool(error <= _TOLERANCE[network.dtype] * expected.std())

    can_reorder_cache = agrees(_through_cache)
    reach = architecture.tree_reach(network)
    if reach and not agrees(_through_tree):
        reach = 0
    if reach and can_pack(network) and not agrees(_packed_through_tree):
        unpack_linear_layers(network)
    cache_tokens = memory // architecture.cache_bytes_per_token(network)
    return Engine(network, cache_tokens, reach, stock_attention, can_reorder_cache)


def _through_cache(network: PreTrainedModel) -> Tensor:
    batch = PlainBatch(network, _PROMPT, room=4, use_cache=True)
    list(batch.prefill())
    batch.advance([0, 0], [47, 58])
    return batch.advance([2, 1], [71, 60])


def _through_tree(network: PreTrainedModel) -> Tensor:
    batch = TreeBatch(network, [_DECOY, _PROMPT], room=5)
    list(batch.prefill())
    # Half precision can hide a small error, but not a layer that bypasses the tree.
    if len(batch.pool.layers) < network.config.get_text_config().num_hidden_layers:
        raise NotImplementedError("some layers do not use the attention interface")
    batch.advance([1, 0, 1], [47, 50, 58])
    return batch.advance([4, 2], [71, 60])


def _packed_through_tree(network: PreTrainedModel) -> Tensor:
    pack_linear_layers(network)
    return _through_tree(network)
