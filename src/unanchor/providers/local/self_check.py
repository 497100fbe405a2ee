"""Finds the fast paths that a model can take, by comparing each with a plain forward pass."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.attention import sdpa_kernel
from transformers import PreTrainedModel

from unanchor.providers.local import sizes as architecture
from unanchor.providers.local.batches import PlainBatch, TreeBatch
from unanchor.providers.local.devices import is_out_of_memory
from unanchor.providers.local.linear import can_pack, pack_linear_layers, unpack_linear_layers
from unanchor.providers.local.scheduler import ATTENTION_KERNELS, FastPaths
from unanchor.providers.local.sequence import Branch, ReplyLengths, Script
from unanchor.providers.local.sizes import BatchSizes

_SCRIPT = Script(prompt=(41, 52, 63, 74), answer_cap=4)
_DECOY = Script(prompt=(41, 45, 56, 67, 78, 49), answer_cap=4)  # shares a block with the prompt
_ANSWERS = [(58, 71), (47, 60)]
_SIZES = BatchSizes(pass_tokens=32, cache_tokens=32, fetch_cost=8)
# The error allowed, as a share of the spread of the logits.
_TOLERANCE = {torch.float32: 1e-3, torch.float16: 0.03, torch.bfloat16: 0.15}


@torch.inference_mode()
def find_fast_paths(network: PreTrainedModel) -> FastPaths:
    """Also packs the network's linear layers, where that is possible and correct."""
    stock_attention = str(network.config._attn_implementation)
    rows = torch.tensor([_SCRIPT.prompt + answer for answer in _ANSWERS], device=network.device)
    expected = network(input_ids=rows, use_cache=False).logits[:, -1].float()

    def agrees(compute: Callable[[PreTrainedModel], Tensor]) -> bool:
        try:
            with sdpa_kernel(ATTENTION_KERNELS):
                error = (compute(network).float() - expected).square().mean().sqrt()
        except Exception as failure:
            # An architecture may refuse a path in any way at all.
            if is_out_of_memory(failure):
                raise
            return False
        return bool(error <= _TOLERANCE[network.dtype] * expected.std())

    if can_pack(network) and not agrees(_packed):
        unpack_linear_layers(network)
    can_reorder_cache = agrees(_through_cache)
    reach = architecture.tree_reach(network)
    return FastPaths(
        reach if reach and agrees(_through_tree) else 0, can_reorder_cache, stock_attention
    )


def _through_cache(network: PreTrainedModel) -> Tensor:
    batch = PlainBatch(network, use_cache=True)
    batch.admit(Branch(_SCRIPT, []))
    batch.read(_never)
    batch.go_on_with([Branch(_SCRIPT, [], answer=answer) for answer in reversed(_ANSWERS)])
    batch.read(_never)
    batch.go_on_with(batch.branches[::-1])
    return batch.read(_never)[1]


def _through_tree(network: PreTrainedModel) -> Tensor:
    batch = TreeBatch(network, _SIZES, _SIZES.cache_tokens, ReplyLengths())
    batch.admit(Branch(_DECOY, []))
    batch.admit(Branch(_SCRIPT, []))
    batch.read(_never)
    # Half precision can hide a small error, but not a layer that bypasses the tree.
    if len(batch.pool.layers) < network.config.get_text_config().num_hidden_layers:
        raise NotImplementedError("some layers do not use the attention interface")
    for answer in _ANSWERS:
        batch.admit(Branch(_SCRIPT, [], answer=answer))
    return batch.read(_never)[1][2:]


def _packed(network: PreTrainedModel) -> Tensor:
    pack_linear_layers(network)
    rows = torch.tensor([_SCRIPT.prompt + answer for answer in _ANSWERS])
    logits: Tensor = network(input_ids=rows, use_cache=False).logits[:, -1]
    return logits


def _never() -> bool:
    return False
