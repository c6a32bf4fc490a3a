"""What differs between NumPy and PyTorch. The extension calls these for arrays that it cannot use as is."""

import sys
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from symra._errors import ArgumentError

if TYPE_CHECKING:
    import torch

Array: TypeAlias = "np.ndarray[Any, Any] | torch.Tensor"


def _torch() -> Any:
    """PyTorch, if the program uses it."""
    return sys.modules.get("torch")


def is_tensor_class(kind: type) -> bool:
    return _torch() is not None and issubclass(kind, _torch().Tensor)


def is_torch_dtype(dtype: object) -> bool:
    return _torch() is not None and isinstance(dtype, _torch().dtype)


def hides_memory(kind: Any) -> bool:
    """Whether a class of tensors gives its values only to PyTorch's own operators."""
    return is_tensor_class(kind) and kind.__torch_dispatch__ is not _torch().Tensor.__torch_dispatch__


def _refuse_shared_elements(shape: tuple[int, ...], strides: tuple[int, ...], name: str) -> None:
    if any(extent > 1 and stride == 0 for extent, stride in zip(shape, strides, strict=True)):
        raise ArgumentError(f"{name} is expanded, so its elements share memory")


def _packed_tensor(tensor: Any, reads: bool, writes: bool, name: str) -> Any:
    torch = _torch()
    if tensor.layout != torch.strided or tensor.is_nested or tensor.is_quantized:
        raise TypeError(f"{name} must be a plain dense tensor, not a sparse, nested or quantised one")
    if isinstance(tensor, getattr(sys.modules.get("torch.distributed.tensor"), "DTensor", ())):
        raise TypeError(f"{name} is a DTensor: give its to_local()")
    if tensor.device.type not in ("cpu", "cuda"):
        raise ArgumentError(f"{name} is on the device {tensor.device}, not on the CPU or CUDA")
    if writes:
        _refuse_shared_elements(tensor.shape, tensor.stride(), name)
    packed = torch.empty(tensor.shape, dtype=tensor.dtype, device=tensor.device)
    return packed.copy_(tensor.detach()) if reads else packed


def packed_like(array: Any, reads: bool, writes: bool, name: str) -> Any:
    """A row-major stand-in that has the values if `reads`, and can be assigned back if `writes`."""
    if is_tensor_class(type(array)):
        return _packed_tensor(array, reads, writes, name)
    if isinstance(array, np.ndarray):
        if writes and not array.flags.writeable:
            raise ArgumentError(f"{name} is read-only")
        if writes:
            _refuse_shared_elements(array.shape, array.strides, name)
        dtype = array.dtype.newbyteorder("=")
        return np.array(array, dtype, order="C") if reads else np.empty(array.shape, dtype)
    raise TypeError(
        f"{name} must be a NumPy array, a torch tensor or a contiguous{', writable' * writes} DLPack array, "
        f"not {type(array).__name__}"
    )


def assign(target: Any, values: Any) -> None:
    if is_tensor_class(type(target)):
        # Only this mode may write both to parameters and to tensors that were made in it.
        with _torch().inference_mode():
            target.copy_(values)
    else:
        target[...] = values
