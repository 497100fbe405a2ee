"""Finds the fast paths that a model can take, by comparing each with a plain forward pass."""

from array import array
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import PreTrainedModel

from unanchor.providers.local.attention import TREE_ATTENTION
from unanchor.providers.local.batches import CacheUse, LockstepBatch, TreeBatch
from unanchor.providers.local.devices import (
    BatchSizes,
    batch_sizes,
    context_length,
    is_float32_on_cpu,
    is_out_of_memory,
    least_setting,
    quiet,
    release_freed_memory,
    rope_rescaled_after,
)
from unanchor.providers.local.sequence import ReplyLengths, Sequence, TokenizedRequest

# cuDNN's is left out: it makes a plan for each new shape, and no two passes have the same.
ATTENTION_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
_ATTENTION_LAYERS = {"full_attention", "sliding_attention", "chunked_attention"}
_REQUEST = TokenizedRequest(prompt=(41, 52, 63, 74), answer_cap=4)
_DECOY = TokenizedRequest(prompt=(41, 45, 56, 67, 78, 49), answer_cap=4)  # shares its block
_ANSWERS = [(58, 71, 44), (47, 60, 55)]
# The error allowed, as a share of the spread of the logits.
_TOLERANCE = {torch.float32: 1e-3, torch.float16: 0.03, torch.bfloat16: 0.15}


class FastPaths(NamedTuple):
    """What a model was found to compute correctly."""

    tree_reach: int  # the longest sequence for the tree; 0: none
    cache_use: CacheUse  # in lockstep batches
    stock_attention: str


@torch.inference_mode()
def find_fast_paths(network: PreTrainedModel) -> tuple[FastPaths, BatchSizes]:
    """Returns the paths and their batch sizes, having packed the linear layers where it can."""
    stock_attention = str(network.config._attn_implementation)
    rows = torch.tensor([_REQUEST.prompt + answer for answer in _ANSWERS], device=network.device)

    def plain_logits() -> Tensor:
        logits: Tensor = network(input_ids=rows, use_cache=False).logits[:, -1].float()
        return logits

    expected = plain_logits()

    def agrees(compute: Callable[..., Tensor], *arguments: object) -> bool:
        try:
            with sdpa_kernel(ATTENTION_KERNELS):
                error = (compute(*arguments).float() - expected).square().mean().sqrt()
        except Exception as failure:
            # An architecture may refuse a path in any way at all.
            if is_out_of_memory(failure):
                raise
            return False
        return bool(error <= _TOLERANCE[network.dtype] * expected.std())

    if is_float32_on_cpu(network) and torch.backends.quantized.engine in ("x86", "fbgemm"):
        _pack_linear_layers(network)
        if not agrees(plain_logits):
            for name, layer in _packed_layers(network).items():
                network.set_submodule(name, layer.unpacked())
    freed_bytes = sum(layer.weight.nbytes // 2 for layer in _packed_layers(network).values())
    sizes = batch_sizes(network, freed_bytes)
    with_sparse = replace(sizes, least_sparse_keys=0) if is_float32_on_cpu(network) else sizes
    tree = TreeBatch(network, with_sparse, 32, ReplyLengths())
    reach = _tree_reach(network, tree.windows) if agrees(_through_tree, network, tree) else 0
    use_attention(network, stock_attention)
    for cache_use in (CacheUse.CHUNKS, CacheUse.STEPS) if reach < context_length(network) else ():
        batch = LockstepBatch(network, sizes, cache_use)
        if agrees(_through_lockstep, batch):
            sizes = replace(sizes, state_tokens=_state_bytes(batch) // sizes.bytes_per_token)
            return FastPaths(reach, cache_use, stock_attention), sizes
    return FastPaths(reach, CacheUse.NONE, stock_attention), sizes


def use_attention(network: PreTrainedModel, implementation: str) -> None:
    with quiet():
        network.set_attn_implementation(implementation)


def _through_tree(network: PreTrainedModel, batch: TreeBatch) -> Tensor:
    use_attention(network, TREE_ATTENTION)
    batch.admit(Sequence(_DECOY, []))
    batch.admit(Sequence(_REQUEST, []))
    batch.forward(32)
    for answer in _ANSWERS:
        batch.admit(Sequence(_REQUEST, [], array("i", answer)))
    return batch.forward(32)[1][2:]


def _through_lockstep(batch: LockstepBatch) -> Tensor:
    """Forks one row into two, swaps them, and goes on by two tokens."""
    for length, answers in ((0, _ANSWERS), (1, _ANSWERS[::-1]), (3, _ANSWERS)):
        batch.update([Sequence(_REQUEST, [], array("i", answer[:length])) for answer in answers])
        ready, logits, _ = batch.forward(32)
    return logits if ready else batch.forward(32)[1]


def _tree_reach(network: PreTrainedModel, windows: list[int | None]) -> int:
    """Returns the longest sequence for the tree, given the window that each layer asked for.

    A check on a few tokens cannot see a window that was left out, nor positions that are
    rescaled once a sequence is long. In half precision it may miss a layer that bypasses the tree.
    """
    config = network.config.get_text_config()
    layers = config.num_hidden_layers
    kinds = getattr(config, "layer_types", None) or ["sliding_attention"] * layers
    if len(windows) < layers or set(kinds) - _ATTENTION_LAYERS:
        return 0
    reach = min(least_setting(network, "attention_chunk_size"), rope_rescaled_after(network))
    window = least_setting(network, "sliding_window")
    if windows != [window if kind == "sliding_attention" else None for kind in kinds]:
        return min(reach, window)
    return reach


def _state_bytes(batch: LockstepBatch) -> int:
    """Returns what each row's recurrent layers hold, however short its text."""
    layers = getattr(batch.cache, "layers", ())
    states = [each for layer in layers for each in getattr(layer, "recurrent_states", {}).values()]
    return sum(state[0].nbytes for state in states if state is not None)


class PackedLinear(nn.Module):
    """A float32 linear layer whose weights came from 16 bits, and are stored in 16 bits again.

    FBGEMM widens them as it multiplies, so the arithmetic is still float32. Half as many bytes
    to fetch makes a pass of a few tokens twice as fast.
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self._packed = torch.ops.quantized.linear_prepack_fp16(linear.weight.data, linear.bias)
        # Some networks look at a weight's type. One that computes with it fails the check.
        self.weight = torch.tensor(torch.nan).expand_as(linear.weight)
        self.bias = linear.bias

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = torch.ops.quantized.linear_dynamic_fp16(inputs, self._packed)
        return outputs

    def unpacked(self) -> nn.Linear:
        weight, _ = torch.ops.quantized.linear_unpack_fp16(self._packed)
        linear = nn.Linear(weight.shape[1], weight.shape[0], device="meta")
        linear.weight, linear.bias = nn.Parameter(weight), self.bias
        return linear


def _pack_linear_layers(network: PreTrainedModel) -> None:
    def pack(name: str) -> None:  # by name, so that each old weight is freed at once
        linear = network.get_submodule(name)
        if type(linear) is nn.Linear and _fits_in_16_bits(linear.weight.data):
            network.set_submodule(name, PackedLinear(linear))
            release_freed_memory()

    with ThreadPoolExecutor(torch.get_num_threads()) as threads:
        list(threads.map(pack, [name for name, _ in network.named_modules()]))


def _fits_in_16_bits(weight: Tensor) -> bool:
    """Whether storing it in float16 would change it by less than float32's own precision."""
    lost = torch.stack([torch.dist(rows.half(), rows) for rows in torch.split(weight, 64)]).norm()
    return bool(lost <= torch.finfo(torch.float32).eps * weight.norm())


def _packed_layers(network: PreTrainedModel) -> dict[str, PackedLinear]:
    return {name: each for name, each in network.named_modules() if type(each) is PackedLinear}
