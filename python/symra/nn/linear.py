"""The column- and row-parallel linear layers."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.distributed.distributed_c10d import _resolve_process_group

from symra._errors import ArgumentError
from symra.distributed.communicator import Communicator
from symra.distributed.group import communicator_of
from symra.nn import operators

if TYPE_CHECKING:
    from symra._fused import Weights


class _Prepared(NamedTuple):
    communicator: Communicator
    weights: Weights
    stamp: tuple[int, int]
    source: Tensor
    """Keeps the address in the stamp from being reused."""


def _stamp(weight: Tensor) -> tuple[int, int]:
    return weight.data_ptr(), 0 if weight.is_inference() else weight._version


class _ParallelLinear(nn.Module):
    _SPLIT_AXIS: ClassVar[int]
    """Of the weight, which is `out_features` x `in_features`."""
    _OPERATORS: ClassVar[tuple[str, str]]
    """Without and with sequence parallelism."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        *,
        group: dist.ProcessGroup | None = None,
        sequence_parallel: bool = False,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__()
        communicator = communicator_of(group)
        self.in_features, self.out_features = in_features, out_features
        self.sequence_parallel = sequence_parallel
        self._group: str = (group or dist.group.WORLD).group_name
        self._rank, self._size = communicator.rank, communicator.size
        self._operator = self._OPERATORS[sequence_parallel]
        self._frozen = False
        self._prepared: _Prepared | None = None

        shape = [out_features, in_features]
        if shape[self._SPLIT_AXIS] % self._size != 0:
            raise ArgumentError(f"{shape[self._SPLIT_AXIS]} features do not divide among {self._size} ranks")
        shape[self._SPLIT_AXIS] //= self._size
        self.weight = nn.Parameter(torch.empty(shape, device=device, dtype=dtype))
        self.bias = nn.Parameter(torch.empty(shape[0], device=device, dtype=dtype)) if bias else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draws the weight as `nn.Linear` does, but apart on each rank even if their seeds are equal.

        The bias starts at zero, on which the ranks agree.
        """
        if self.weight.is_meta:
            return
        seeds = torch.randint(1 << 62, (self._size,), device="cpu")
        generator = torch.Generator(self.weight.device).manual_seed(int(seeds[self._rank]))
        bound = 1 / math.sqrt(max(self.in_features, 1))
        nn.init.uniform_(self.weight, -bound, bound, generator)
        if self.bias is not None:
            nn.init.zeros_(self.bias)

    @classmethod
    def from_linear(
        cls, linear: nn.Linear, *, group: dist.ProcessGroup | None = None, sequence_parallel: bool = False
    ) -> Self:
        """This rank's part of a layer that is the same on every rank."""
        shape = (linear.in_features, linear.out_features, linear.bias is not None)
        layer = cls(*shape, group=group, sequence_parallel=sequence_parallel, device="meta")
        for name, whole in linear.named_parameters(recurse=False):
            part = whole.detach()
            if part.dim() > cls._SPLIT_AXIS:
                part = part.chunk(layer._size, cls._SPLIT_AXIS)[layer._rank]
            copy = part.clone(memory_format=torch.contiguous_format)
            setattr(layer, name, nn.Parameter(copy, whole.requires_grad))
        return layer

    def freeze(self) -> Self:
        """For inference: stops training the layer, and keeps a second copy of its weight in a faster layout.

        The copy follows `to`, `load_state_dict` and other changes that autograd can see. After a change
        through `.data` or in inference mode, freeze the layer again.
        """
        self._frozen, self._prepared = True, None
        self.requires_grad_(False)
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_prepared": None}

    def extra_repr(self) -> str:
        return (
            f"in_features={self.in_features}, out_features={self.out_features}, "
            f"bias={self.bias is not None}, rank={self._rank}/{self._size}, "
            f"sequence_parallel={self.sequence_parallel}"
        )

    def forward(self, input: Tensor) -> Tensor:
        weight, bias, shape = self.weight, self.bias, input.shape
        if len(shape) <= self.sequence_parallel or shape[-1] != weight.shape[1]:
            expected = "(sequence, ..., " if self.sequence_parallel else "(..., "
            raise ArgumentError(f"the input has shape {tuple(shape)}, not {expected}{weight.shape[1]})")
        leading = list(shape[:-1])
        if self.sequence_parallel:
            leading[0] = operators.output_rows(self._operator, leading[0], self._size)
        rows = input.reshape(-1, shape[-1])

        device = input.device.type
        if torch.is_autocast_enabled(device):
            dtype = torch.get_autocast_dtype(device)
            rows, weight, bias = rows.to(dtype), weight.to(dtype), None if bias is None else bias.to(dtype)
        elif self._frozen and not torch.compiler.is_compiling() and not _needs_gradient(input, weight, bias):
            return self._multiply_prepared(rows, weight, bias, leading)
        output = getattr(torch.ops.symra, self._operator)(rows, weight.T, bias, self._group)
        if self._operator == "all_gather_matmul":
            output, _ = output
        return output.view(*leading, weight.shape[0])

    def _multiply_prepared(
        self, rows: Tensor, weight: Tensor, bias: Tensor | None, leading: list[int]
    ) -> Tensor:
        prepared = self._prepared
        if prepared is None or prepared.stamp != _stamp(weight):
            communicator = communicator_of(_resolve_process_group(self._group))
            weights = communicator.prepare(weight.T)
            prepared = self._prepared = _Prepared(communicator, weights, _stamp(weight), weight.detach())
        output = rows.new_empty(math.prod(leading), weight.shape[0])
        prepared.communicator.multiply(self._operator, output, rows, prepared.weights, bias, None)
        return output.view(*leading, weight.shape[0])


def _needs_gradient(*tensors: Tensor | None) -> bool:
    return torch.is_grad_enabled() and any(tensor is not None and tensor.requires_grad for tensor in tensors)


class ColumnParallelLinear(_ParallelLinear):
    """A linear layer of which each rank holds, and computes, an equal share of the output features.

    Every rank gives the whole input. With `sequence_parallel`, each gives an equal share of its first
    dimension instead, and the shares are gathered while they are multiplied.
    """

    _SPLIT_AXIS = 0
    _OPERATORS = ("matmul", "all_gather_matmul")


class RowParallelLinear(_ParallelLinear):
    """A linear layer of which each rank holds, and is given, an equal share of the input features.

    Every rank gets the whole output. With `sequence_parallel`, each gets an equal share of its first
    dimension instead. Every rank holds the whole bias, and gets its whole gradient.
    """

    _SPLIT_AXIS = 1
    _OPERATORS = ("matmul_allreduce", "matmul_reduce_scatter")
