"""Attention over a tree of tokens, as one of transformers' attention implementations.

A token sees its ancestors. Those in the prompts (the trunk) are common to many rows, so all rows
are scored against them together, under a mask. Generated ones (a row's tail) are gathered row by
row, so a wide tree costs each row only its own length.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from transformers import AttentionInterface, PreTrainedModel

from unanchor.providers.local.quiet import quiet

TREE_ATTENTION = "unanchor_tree"
# Attention that takes any of these computes something else than this module does.
_UNSUPPORTED = ("s_aux", "position_bias", "alibi", "indices")


class KeyValuePool:
    """Every layer's keys and values, one slot for each token."""

    def __init__(self, slots: int) -> None:
        self.slots = slots
        self.layers: dict[int, tuple[Tensor, Tensor]] = {}

    def write(self, layer: int, slots: Tensor, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        """Store tensors of [head, token, dimension]; return all the layer's keys and values."""
        if layer not in self.layers:
            self.layers[layer] = (
                key.new_empty(len(key), self.slots, key.shape[2]),
                value.new_empty(len(value), self.slots, value.shape[2]),
            )
        keys, values = self.layers[layer]
        # A value that overflowed would spoil the rows that cannot see it too, as 0 × inf is NaN.
        # Moved into the key, it spoils only those that can.
        keys.index_copy_(1, slots, key + (value * 0).sum(dim=2, keepdim=True))
        values.index_copy_(1, slots, value.nan_to_num())
        return keys, values


@dataclass(slots=True)
class TreePass:
    """Where the tokens of one forward pass are stored, and what each of them sees."""

    pool: KeyValuePool
    slots: Tensor  # [token]
    trunk: Tensor  # [trunk slot]
    tails: Tensor  # [token, tail slot]
    hidden: Tensor  # [token, trunk slot + tail slot]: true for what is not an ancestor
    layers_done: int = 0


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
    keys, values = tree_pass.pool.write(tree_pass.layers_done, tree_pass.slots, key[0], value[0])
    tree_pass.layers_done += 1

    # [key head, token, query head within its group, dimension], so keys are never repeated.
    heads, tokens, width = key.shape[1:]
    queries = query[0].float() * (width**-0.5 if scaling is None else scaling)
    queries = queries.reshape(heads, -1, tokens, width).transpose(1, 2).contiguous()
    trunk, tails = tree_pass.trunk, tree_pass.tails
    head_starts = torch.arange(heads, device=trunk.device)[:, None] * tree_pass.pool.slots
    trunk_rows, tail_rows = head_starts + trunk, head_starts[:, None] + tails

    scores = queries.flatten(1, 2) @ _gather(keys, trunk_rows).mT
    scores = scores.view(heads, tokens, -1, len(trunk))
    if tails.numel():
        scores = torch.cat([scores, queries @ _gather(keys, tail_rows).mT], dim=3)
    if softcap is not None:
        scores = torch.tanh(scores / softcap) * softcap
    weights = scores.masked_fill_(tree_pass.hidden[:, None], -torch.inf).softmax(dim=3)

    mixed = weights[..., : len(trunk)].flatten(1, 2) @ _gather(values, trunk_rows)
    mixed = mixed.view(*queries.shape[:3], -1)
    if tails.numel():
        mixed += _weighted_sum(values, tail_rows[:, :, None], weights[..., len(trunk) :])
    return mixed.transpose(0, 1).flatten(1, 2)[None].to(query.dtype).contiguous(), None


def use_attention(network: PreTrainedModel, implementation: str) -> None:
    if network.config._attn_implementation != implementation:
        with quiet():
            network.set_attn_implementation(implementation)


def _gather(stored: Tensor, rows: Tensor) -> Tensor:
    """`rows` count through every head's slots, which is faster than selecting within heads."""
    return stored.flatten(0, 1).index_select(0, rows.flatten()).view(*rows.shape, -1).float()


def _weighted_sum(stored: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    """Sums over the last dimension of `rows` straight from the pool, without gathering a copy."""
    sums = torch.nn.functional.embedding_bag(
        rows.expand_as(weights).flatten(0, -2),
        stored.flatten(0, 1),
        per_sample_weights=weights.flatten(0, -2).to(stored.dtype).contiguous(),
        mode="sum",
    )
    return sums.view(*weights.shape[:-1], -1)


AttentionInterface.register(TREE_ATTENTION, tree_attention)
