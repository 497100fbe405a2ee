"""Tensors in main memory that claim to be on GPUs, and refuse to mix as those on GPUs would.

It finds a tensor left on the wrong device, and counts reads by the host. It runs no CUDA kernel.
"""

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

CPU = torch.device("cpu")
_HOST_READS = {Tensor.tolist, Tensor.item, Tensor.__bool__, Tensor.__int__, Tensor.nonzero}


def _home(tensor):
    return getattr(tensor.untyped_storage(), "home", CPU)


class PretendGpus(TorchFunctionMode):
    host_reads = 0

    def __torch_function__(self, function, types, arguments=(), options=None):
        options = dict(options or {})
        if function == Tensor.device.__get__:
            return _home(arguments[0])
        if function in (Tensor.to, Tensor.cpu):
            return self._moved(function, *arguments, **options)
        tensors = [each for each in tree_leaves((arguments, options)) if isinstance(each, Tensor)]
        homes = {_home(each) for each in tensors if each.ndim or _home(each) != CPU}
        if function in (Tensor.__getitem__, Tensor.__setitem__) and _home(arguments[0]) != CPU:
            homes.discard(CPU)  # indices may stay in main memory
        if len(homes) > 1:
            raise RuntimeError(f"{function.__name__} was given tensors on {homes}")
        home = homes.pop() if homes else CPU
        self.host_reads += home != CPU and function in _HOST_READS
        if options.get("device") is not None:
            home, options["device"] = torch.device(options["device"]), CPU
        result = function(*arguments, **options)
        for each in result if isinstance(result, tuple | list) else [result]:
            if isinstance(each, Tensor) and home != CPU:
                each.untyped_storage().home = home
        return result

    def _moved(self, function, tensor, *arguments, **options):
        device, dtype = CPU, None
        if function is Tensor.to:
            device, dtype, *_ = torch._C._nn._parse_to(*arguments, **options)
        home = _home(tensor) if device is None else device
        self.host_reads += home == CPU != _home(tensor)
        moved = tensor.to(dtype or tensor.dtype, copy=home != _home(tensor))
        moved.untyped_storage().home = home
        return moved
