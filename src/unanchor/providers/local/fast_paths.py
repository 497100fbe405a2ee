"""Finds the fast paths that a model can take, by comparing each with a plain forward pass."""

import sys
from array import array
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import PreTrainedModel

from unanchor.providers.local.attention import TREE_ATTENTION
from unanchor.providers.local.batches import CacheUse, LockstepBatch, TreeBatch
from unanchor.providers.local.cpu_layers import (
    LLAMA_LAYERS,
    FusedLayer,
    PackedLinear,
    fits_in_16_bits,
)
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
_LAYER_TOLERANCE = 1e-4  # as a share of the length of each token's output


class FastPaths(NamedTuple):
    """What a model was found to compute correctly."""

    tree_reach: int  # the longest sequence for the tree; 0: none
    cache_use: CacheUse  # in lockstep batches
    stock_attention: str


@torch.inference_mode()
def find_fast_paths(network: PreTrainedModel) -> tuple[FastPaths, BatchSizes]:
    """Returns the paths and their batch sizes, having put faster layers in where it can."""
    stock_attention = str(network.config._attn_implementation)
    rows = torch.tensor([_REQUEST.prompt + answer for answer in _ANSWERS], device=network.device)

    def plain_logits() -> Tensor:
        logits: Tensor = network(input_ids=rows, use_cache=False).logits[:, -1].float()
        return logits

    with _recorded_layers(network) as layer_calls:
        expected = plain_logits()

    def agrees(compute: Callable[..., Tensor], *arguments: object) -> bool:
        with _unless_refused(), sdpa_kernel(ATTENTION_KERNELS):
            error = (compute(*arguments).float() - expected).square().mean().sqrt()
            return bool(error <= _TOLERANCE[network.dtype] * expected.std())
        return False

    if is_float32_on_cpu(network) and least_setting(network, "sliding_window") == sys.maxsize:
        for name, call in layer_calls.items():
            _fuse_layer(network, name, *call)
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


@contextmanager
def _unless_refused() -> Iterator[None]:
    """Ends the block quietly if an architecture refuses a path, which it may do in any way."""
    try:
        yield
    except Exception as failure:
        if is_out_of_memory(failure):
            raise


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


@contextmanager
def _recorded_layers(network: PreTrainedModel) -> Iterator[dict[str, tuple[Any, ...]]]:
    """Yields the arguments, options and output of each layer that might be fused, by its name."""
    calls: dict[str, tuple[Any, ...]] = {}

    def record(name: str, _layer: nn.Module, *call: Any) -> None:
        calls[name] = call

    with ExitStack() as hooks:
        for name, layer in network.named_modules():
            if type(layer).__name__ in LLAMA_LAYERS:
                hook = partial(record, name)
                hooks.enter_context(layer.register_forward_hook(hook, with_kwargs=True))
        yield calls


def _fuse_layer(
    network: PreTrainedModel, name: str, arguments: Any, options: Any, expected: Tensor
) -> None:
    with _unless_refused():
        fused = FusedLayer(network.get_submodule(name))
        error = (fused(*arguments, **options) - expected).norm(dim=-1)
        if (error <= _LAYER_TOLERANCE * expected.norm(dim=-1)).all():
            network.set_submodule(name, fused)


def _pack_linear_layers(network: PreTrainedModel) -> None:
    def pack(name: str) -> None:  # by name, so that each old weight is freed at once
        linear = network.get_submodule(name)
        if type(linear) is nn.Linear and fits_in_16_bits(linear.weight.data):
            network.set_submodule(name, PackedLinear(linear))
            release_freed_memory()

    with ThreadPoolExecutor(torch.get_num_threads()) as threads:
        list(threads.map(pack, [name for name, _ in network.named_modules()]))


def _packed_layers(network: PreTrainedModel) -> dict[str, PackedLinear]:
    return {name: each for name, each in network.named_modules() if type(each) is PackedLinear}
