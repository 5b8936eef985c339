"""A pretend accelerator. It keeps CPU numbers, and like a real one refuses mixed devices and a bare `.numpy()`.

torch cannot forget a backend, so `install` belongs in a process of its own.
"""

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

DEVICE = "pretend"
aten = torch.ops.aten
# CUDA takes these across devices too: a copy, and indices that lie on the CPU.
MAY_MIX = (aten.copy_, aten.index, aten.index_put_, aten.index_put, aten._index_put_impl_)


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, numbers):
        shape = {"strides": numbers.stride(), "storage_offset": numbers.storage_offset(), "dtype": numbers.dtype}
        tensor = torch.Tensor._make_wrapper_subclass(cls, numbers.shape, device=f"{DEVICE}:0", **shape)
        tensor.numbers = numbers
        return tensor

    @classmethod
    def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
        return _run(function, args, kwargs or {})

    def tolist(self):
        return self.numbers.tolist()


class Generator(torch.Generator):
    def __new__(cls, device="cpu"):
        generator = super().__new__(cls)
        generator.claimed = torch.device(device)
        return generator

    def __init__(self, device="cpu"):
        super().__init__()

    device = property(lambda self: self.claimed)


def _run(function, args, kwargs):
    tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
    there = any(isinstance(tensor, OnDevice) for tensor in tensors)
    here = any(not isinstance(tensor, OnDevice) and tensor.dim() for tensor in tensors)
    may_mix = function.overloadpacket is aten.copy_ or (
        function.overloadpacket in MAY_MIX and isinstance(args[0], OnDevice)
    )
    if there and here and not may_mix:
        raise RuntimeError(f"{function} got tensors on two devices")
    if kwargs.get("device") is not None:
        there, kwargs = kwargs["device"].type == DEVICE, kwargs | {"device": torch.device("cpu")}
    plain_args, plain_kwargs = tree_map(lambda leaf: getattr(leaf, "numbers", leaf), (args, kwargs))
    result = function(*plain_args, **plain_kwargs)
    if not there:
        return result
    given = {id(getattr(tensor, "numbers", tensor)): tensor for tensor in tensors}
    return tree_map(
        lambda leaf: given.get(id(leaf), OnDevice(leaf)) if isinstance(leaf, torch.Tensor) else leaf, result
    )


class Pretending(TorchDispatchMode):
    """Catches the calls that make a tensor on the device out of nothing, or out of CPU numbers."""

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        return _run(function, args, kwargs or {})


def install():
    """Takes the place that torch keeps for other makers' devices, `privateuseone`."""
    _setup_privateuseone_for_python_backend(DEVICE)
    torch.Generator = Generator
    for name in ("as_tensor", "tensor"):
        setattr(torch, name, _by_way_of_the_cpu(getattr(torch, name)))
    Pretending().__enter__()


def _by_way_of_the_cpu(make):
    """These two fill their tensor below the dispatcher."""

    def made(data, *args, device=None, **options):
        # A mode holds for one thread, and this may be another.
        with Pretending():
            return make(data, *args, **options).to(device)

    return made
