"""Linear layers through oneDNN, with their weights laid out for it once.

The arithmetic is still float32. torch's default, MKL, lays the weights out again on every call
and is slow on AMD processors.
"""

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from unanchor.providers.local.devices import release_freed_memory


class PackedLinear(nn.Module):
    def __init__(self, linear: nn.Linear, *, is_tied: bool) -> None:
        super().__init__()
        weight = linear.weight.detach()
        # The embedding needs a tied weight as it is, and a second copy would be large.
        self.weight: Tensor = (
            weight if is_tied else torch.ops.mkldnn._reorder_linear_weight(weight, 64)
        )
        self.bias = linear.bias

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = torch.ops.mkldnn._linear_pointwise(
            inputs, self.weight, self.bias, "none", [], ""
        )
        return outputs

    def unpacked(self) -> nn.Linear:
        linear = nn.Linear(self.weight.shape[1], self.weight.shape[0], device="meta")
        linear.weight = nn.Parameter(self.weight.to_dense(), requires_grad=False)
        linear.bias = self.bias
        return linear


def can_pack(network: PreTrainedModel) -> bool:
    return (
        network.device.type == "cpu"
        and network.dtype == torch.float32
        and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
        and hasattr(torch.ops.mkldnn, "_reorder_linear_weight")
    )


def pack_linear_layers(network: PreTrainedModel) -> None:
    embedding = network.get_input_embeddings().weight
    # By name, so that each old weight is freed before the next is packed.
    for name in [name for name, module in network.named_modules() if type(module) is nn.Linear]:
        linear = network.get_submodule(name)
        assert isinstance(linear, nn.Linear)
        network.set_submodule(name, PackedLinear(linear, is_tied=linear.weight is embedding))
        release_freed_memory()


def unpack_linear_layers(network: PreTrainedModel) -> None:
    for name in [name for name, module in network.named_modules() if type(module) is PackedLinear]:
        packed = network.get_submodule(name)
        assert isinstance(packed, PackedLinear)
        network.set_submodule(name, packed.unpacked())
