"""Stand-ins for a float32 network's layers, which compute the same on a CPU in less time."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import Cache, GradientCheckpointingLayer
from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS

# Named, because a check on a few tokens would miss a layer that clips or scales only at times.
LLAMA_LAYERS = {
    f"{family}DecoderLayer"
    for family in ("Granite", "Llama", "Mistral", "Qwen2", "Qwen3", "SmolLM3")
}
# FBGEMM rereads a panel of weights for every six tokens, so it has to fit the processor's cache.
_WIDEST_PANEL = 8192


class PackedLinear(nn.Module):
    """A float32 linear layer whose weights came from 16 bits, and are stored in 16 bits again.

    FBGEMM widens them as it multiplies, so the arithmetic is still float32. Half as many bytes
    to fetch makes a pass of a few tokens twice as fast.
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weights, bias = torch.split(linear.weight.data, _WIDEST_PANEL), linear.bias
        biases = [None] * len(weights) if bias is None else torch.split(bias, _WIDEST_PANEL)
        self._panels = list(map(torch.ops.quantized.linear_prepack_fp16, weights, biases))
        # Some networks look at a weight's type. One that computes with it fails the check.
        self.weight = torch.tensor(torch.nan).expand_as(linear.weight)
        self.bias = bias

    def forward(self, inputs: Tensor) -> Tensor:
        # Or each call asks the panel for `__torch_function__`, at the cost of a C++ exception.
        with torch._C.DisableTorchFunctionSubclass():
            parts = [torch.ops.quantized.linear_dynamic_fp16(inputs, each) for each in self._panels]
        return torch.cat(parts, dim=-1) if parts[1:] else parts[0]

    def unpacked(self) -> nn.Linear:
        weights = [torch.ops.quantized.linear_unpack_fp16(each)[0] for each in self._panels]
        return _linear(torch.cat(weights), self.bias)


def fits_in_16_bits(weight: Tensor) -> bool:
    """Whether storing it in float16 would change it by less than float32's own precision."""
    lost = torch.stack([torch.dist(rows.half(), rows) for rows in torch.split(weight, 64)]).norm()
    return bool(lost <= torch.finfo(torch.float32).eps * weight.norm())


class FusedLayer(GradientCheckpointingLayer):  # type: ignore[no-untyped-call]
    """One of `LLAMA_LAYERS` without a sliding window, in fewer operations.

    Queries, keys and values come from one matrix product. The two dimensions that rotary
    embedding turns together are made neighbours, so that it is one complex multiplication.
    Queries and keys are reordered alike, which leaves their scores as they were.
    """

    def __init__(self, layer: Any) -> None:
        super().__init__()
        attention = layer.self_attn
        self.config, self.layer_idx = attention.config, attention.layer_idx
        self.num_key_value_groups, self.is_causal = attention.num_key_value_groups, True
        heads, key_heads = self.config.num_attention_heads, self.config.num_key_value_heads
        self._heads, self._width = (heads, key_heads, key_heads), attention.head_dim
        self._scaling, self._rotates = attention.scaling, getattr(attention, "use_rope", True)
        self._residual_scale = getattr(layer, "residual_multiplier", 1)

        def joined(name: str) -> Tensor:
            query, key, value = (getattr(getattr(attention, f"{n}_proj"), name) for n in "qkv")
            return torch.cat([self._paired(query), self._paired(key), value])

        has_bias = attention.q_proj.bias is not None
        self.qkv = _linear(joined("weight"), joined("bias") if has_bias else None)
        self.out, self.mlp = attention.o_proj, layer.mlp
        epsilon = self.config.rms_norm_eps
        self._attention_norm = _RmsNorm(layer.input_layernorm.weight, epsilon)
        self._mlp_norm = _RmsNorm(layer.post_attention_layernorm.weight, epsilon)
        self._head_norm = None
        if hasattr(attention, "q_norm"):
            query, key = (self._paired(n.weight) for n in (attention.q_norm, attention.k_norm))
            self._head_norm = _RmsNorm(torch.stack([query] * heads + [key] * key_heads), epsilon)

    def forward(
        self,
        hidden: Tensor,
        *,
        position_embeddings: tuple[Tensor, Tensor],
        attention_mask: Tensor | None,
        cache: Cache | None,
        **options: object,
    ) -> Tensor:
        heads = self.qkv(self._attention_norm(hidden)).unflatten(2, (-1, self._width))
        scored = heads[:, :, : -self._heads[2]]  # queries and keys
        if self._head_norm:
            scored.copy_(self._head_norm(scored))
        if self._rotates:
            turn = torch.complex(*position_embeddings)[:, :, None, : self._width // 2]
            scored.view(torch.complex64).mul_(turn)
        query, key, value = heads.transpose(1, 2).split_with_sizes(self._heads, dim=1)
        if cache is not None:
            key, value = cache.update(key, value, self.layer_idx)
        attend = ALL_ATTENTION_FUNCTIONS[self.config._attn_implementation]
        mixed, _ = attend(self, query, key, value, attention_mask, scaling=self._scaling, **options)
        hidden = hidden.add(self.out(mixed.flatten(2)), alpha=self._residual_scale)
        mlp, normed = self.mlp, self._mlp_norm(hidden)
        gated = mlp.act_fn(mlp.gate_proj(normed)).mul_(mlp.up_proj(normed))
        return hidden.add_(mlp.down_proj(gated), alpha=self._residual_scale)

    def _paired(self, rows: Tensor) -> Tensor:
        """Interleaves the two halves of each head."""
        return torch.unflatten(rows, 0, (-1, 2, self._width // 2)).transpose(1, 2).flatten(0, 2)


class _RmsNorm:
    """Divides by the root of (mean square + epsilon), written as a length that `hypot` extends."""

    def __init__(self, weight: Tensor, epsilon: float) -> None:
        self._weight = weight * weight.shape[-1] ** 0.5
        self._least = torch.tensor(epsilon * weight.shape[-1]).sqrt()

    def __call__(self, inputs: Tensor) -> Tensor:
        length = torch.linalg.vector_norm(inputs, dim=-1, keepdim=True).hypot_(self._least)
        return inputs.div(length).mul_(self._weight)


def _linear(weight: Tensor, bias: Tensor | None) -> nn.Linear:
    linear = nn.Linear(weight.shape[1], weight.shape[0], bias=False, device="meta")
    linear.weight = nn.Parameter(weight)
    if bias is not None:
        linear.bias = nn.Parameter(bias)
    return linear
