"""Attention over a tree of tokens, as one of transformers' attention implementations."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor
from transformers import AttentionInterface, PreTrainedModel

from unanchor.providers.local.devices import quiet
from unanchor.providers.local.prefix_tree import Blocks

TREE_ATTENTION = "unanchor_tree"
# Attention that takes any of these computes something else than this module does.
_UNSUPPORTED = ("s_aux", "position_bias", "alibi", "indices")


class PassStoppedError(Exception):
    """A stop was asked for between two layers."""


class KeyValuePool:
    """Every layer's keys and values, one slot for each token, on that layer's device."""

    def __init__(self, capacity: int) -> None:
        self.layers: list[tuple[Tensor, Tensor]] = []
        self._capacity = capacity

    def write(self, layer: int, slots: Tensor, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        """Store tensors of [token, head, dimension]; return all the layer's keys and values."""
        if layer == len(self.layers):
            keys, values = (new.new_empty(self._capacity, *new.shape[1:]) for new in (key, value))
            self.layers.append((keys, values))
        keys, values = self.layers[layer]
        return keys.index_copy_(0, slots, key), values.index_copy_(0, slots, value)


@dataclass(slots=True)
class TreePass:
    """Where the tokens of one forward pass are stored, and what each of them sees."""

    pool: KeyValuePool
    slots: Tensor
    blocks: list[Blocks]
    stop: Callable[[], bool]
    layers_done: int = 0
    _prepared: dict[object, tuple[Tensor, list[Blocks]]] = field(default_factory=dict)

    def prepared_for(self, query: Tensor, group: int) -> tuple[Tensor, list[Blocks]]:
        """The slots, and the blocks with additive masks. Layers that are alike share them."""
        kind = (query.device, query.dtype, group)
        if kind not in self._prepared:
            prepared = []
            for blocks in self.blocks:
                tokens, keys, sees = (each.to(query.device) for each in blocks)
                mask = query.new_zeros(sees.shape).masked_fill_(~sees, -torch.inf)
                mask = mask[:, None, :, None].expand(-1, 1, -1, group, -1).flatten(2, 3)
                prepared.append(Blocks(tokens.flatten(), keys.flatten(), mask))
            self._prepared[kind] = self.slots.to(query.device), prepared
        return self._prepared[kind]


def tree_attention(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    tree_pass: TreePass,
    scaling: float | None = None,
    softcap: float | None = None,
    **options: object,
) -> tuple[Tensor, None]:
    if attention_mask is not None or any(options.get(name) is not None for name in _UNSUPPORTED):
        raise NotImplementedError(f"{type(module).__name__} adds its own terms to attention")
    if tree_pass.stop():
        raise PassStoppedError
    query, key, value = (each[0].transpose(0, 1) for each in (query, key, value))
    key_heads, width = key.shape[1:]
    group = query.shape[1] // key_heads
    slots, all_blocks = tree_pass.prepared_for(query, group)
    keys, values = tree_pass.pool.write(tree_pass.layers_done, slots, key, value)
    tree_pass.layers_done += 1

    output = value.new_empty(*query.shape[:2], value.shape[2])
    for tokens, seen, mask in all_blocks:
        # The query heads that share a key head count as further tokens, so keys are not repeated.
        queries = query.index_select(0, tokens).view(len(mask), -1, key_heads, group, width)
        mixed = _attend(
            queries.transpose(1, 2).flatten(2, 3),
            keys.index_select(0, seen).view(len(mask), -1, *keys.shape[1:]).transpose(1, 2),
            values.index_select(0, seen).view(len(mask), -1, *values.shape[1:]).transpose(1, 2),
            mask,
            width**-0.5 if scaling is None else scaling,
            softcap,
        )
        mixed = torch.unflatten(mixed, 2, (-1, group)).transpose(1, 2)
        output.index_copy_(0, tokens, mixed.reshape(-1, *output.shape[1:]))
    return output[None], None


def _attend(
    queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor, scale: float, softcap: float | None
) -> Tensor:
    if softcap is None:
        return torch.nn.functional.scaled_dot_product_attention(
            queries, keys, values, mask, scale=scale
        )
    scores = torch.tanh(queries @ keys.mT * (scale / softcap)) * softcap + mask
    return scores.softmax(dim=3, dtype=torch.float32).to(values.dtype) @ values


def use_attention(network: PreTrainedModel, implementation: str) -> None:
    with quiet():
        network.set_attn_implementation(implementation)


AttentionInterface.register(TREE_ATTENTION, tree_attention)
