"""PyTorch's collectives in terms of Symra's. Each method takes the arguments of the one it is named after."""

import math
from typing import Any

import torch.distributed as dist
from torch import Tensor

from symra._arrays import assign
from symra._errors import ArgumentError
from symra.distributed import sparse
from symra.instance import Instance

# Hashing a ReduceOp is the quickest way to learn its kind.
_REDUCTIONS = {
    hash(dist.ReduceOp(kind)): name
    for kind, name in [
        (dist.ReduceOp.SUM, "sum"),
        (dist.ReduceOp.AVG, "average"),
        (dist.ReduceOp.PRODUCT, "product"),
        (dist.ReduceOp.MIN, "min"),
        (dist.ReduceOp.MAX, "max"),
        (dist.ReduceOp.BAND, "and"),
        (dist.ReduceOp.BOR, "or"),
        (dist.ReduceOp.BXOR, "xor"),
    ]
}


def _reduction(options: Any, input: Tensor) -> tuple[Tensor, str]:
    """The operand and the operation."""
    op = options.reduceOp
    if name := _REDUCTIONS.get(hash(op)):
        return input, name
    _, factor = op.__getstate__()  # PREMUL_SUM
    return input.detach() * factor, "sum"


def only(items: list[Any]) -> Any:
    if len(items) != 1:
        raise ArgumentError(f"a call takes one tensor, or one list of them, per rank, not {len(items)}")
    return items[0]


class Endpoint:
    """A group's instance on one device."""

    def __init__(self, instance: Instance) -> None:
        self.instance = instance
        self.team = instance.world._native
        self._rank = instance.pe
        self._size = instance.pe_count

    def allreduce(self, tensors: list[Tensor], options: Any) -> None:
        tensor = only(tensors)
        operand, op = _reduction(options, tensor)
        if not tensor.is_sparse or tensor.is_cuda:
            self.team.allreduce(tensor, None if operand is tensor else operand, op)
        elif op == "sum" and operand is tensor:
            sparse.sum_in_place(self.instance.world, tensor)
        else:
            raise ArgumentError("all_reduce: the only reduction of sparse tensors is SUM")

    def reduce(self, tensors: list[Tensor], options: Any) -> None:
        tensor = only(tensors)
        operand, op = _reduction(options, tensor)
        self.team.reduce(tensor, None if operand is tensor else operand, options.rootRank, op)

    def broadcast(self, tensors: list[Tensor], options: Any) -> None:
        self.team.broadcast(only(tensors), None, options.rootRank)

    def all_gather_single(self, output: Tensor, input: Tensor, options: Any) -> None:
        self.team.all_gather(output, input, None)

    def reduce_scatter_single(self, output: Tensor, input: Tensor, options: Any) -> None:
        self.team.reduce_scatter(output, *_reduction(options, input))

    def all_to_all_single(
        self, output: Tensor, input: Tensor, output_rows: list[int], input_rows: list[int], options: Any
    ) -> None:
        # Parts that are equal here may be unequal on another rank, which must make the same call.
        self.team.all_to_all(
            output, input, self._counts(output, output_rows), self._counts(input, input_rows)
        )

    def _counts(self, tensor: Tensor, rows: list[int]) -> list[int]:
        shape = tensor.shape
        if not shape or (sum(rows) != shape[0] or min(rows) < 0 if rows else shape[0] % self._size):
            raise ArgumentError(
                f"all_to_all_single: a tensor of shape {tuple(shape)} cannot be split into "
                f"{rows or f'{self._size} equal parts'} along its first dimension"
            )
        row = math.prod(shape[1:])
        return [row * count for count in rows] or [row * shape[0] // self._size] * self._size

    def allreduce_coalesced(self, tensors: list[Tensor], options: Any) -> None:
        for tensor in tensors:
            self.allreduce([tensor], options)

    def all_gather_single_coalesced(self, outputs: list[Tensor], inputs: list[Tensor], options: Any) -> None:
        for output, input in list(zip(outputs, inputs, strict=True)):
            self.all_gather_single(output, input, options)

    def reduce_scatter_single_coalesced(
        self, outputs: list[Tensor], inputs: list[Tensor], options: Any
    ) -> None:
        for output, input in list(zip(outputs, inputs, strict=True)):
            self.reduce_scatter_single(output, input, options)

    def allgather_coalesced(self, outputs: list[list[Tensor]], inputs: list[Tensor], options: Any) -> None:
        for parts, input in list(zip(zip(*outputs, strict=True), inputs, strict=True)):
            self.allgather([list(parts)], [input], options)

    def reduce_scatter(self, outputs: list[Tensor], inputs: list[list[Tensor]], options: Any) -> None:
        output = only(outputs)
        parts = only(inputs)
        if len(parts) != self._size:
            raise ArgumentError(
                f"reduce_scatter: {len(parts)} tensors were given for a group of {self._size}"
            )
        if output.numel() != parts[self._rank].numel():
            raise ArgumentError(
                f"reduce_scatter: the output has {output.numel()} elements, but this rank's input "
                f"has {parts[self._rank].numel()}"
            )
        if any(output.data_ptr() == part.data_ptr() for part in parts[self._rank + 1 :]):
            parts = [part.clone() for part in parts]
        for root, part in enumerate(parts):
            operand, op = _reduction(options, part)
            self.team.reduce(output, operand, root, op)

    def allgather(self, outputs: list[list[Tensor]], inputs: list[Tensor], options: Any) -> None:
        self.team.exchange("all_gather", only(outputs), [only(inputs)] * self._size)

    def alltoall(self, outputs: list[Tensor], inputs: list[Tensor], options: Any) -> None:
        self.team.exchange("all_to_all", outputs, inputs)

    def gather(self, outputs: list[list[Tensor]], inputs: list[Tensor], options: Any) -> None:
        root = options.rootRank
        parts = only(outputs) if self._rank == root else [None] * self._size
        self.team.exchange("gather", parts, self._at(root, only(inputs)))

    def gather_single(self, output: Tensor, input: Tensor, options: Any) -> None:
        if self._rank != options.rootRank:
            return self.gather([], [input], options)
        if output.numel() != input.numel() * self._size:
            raise ArgumentError(
                f"gather_single: the output has {output.numel()} elements, not {self._size} x {input.numel()}"
            )
        packed = output.detach().contiguous()
        self.gather([list(packed.view(self._size, input.numel()))], [input], options)
        return None if output.is_contiguous() else assign(output, packed)

    def scatter(self, outputs: list[Tensor], inputs: list[list[Tensor]], options: Any) -> None:
        root = options.rootRank
        parts = only(inputs) if self._rank == root else [None] * self._size
        self.team.exchange("scatter", self._at(root, only(outputs)), parts)

    def _at(self, root: int, tensor: Tensor) -> list[Tensor | None]:
        if not 0 <= root < self._size:
            raise ArgumentError(f"root {root} is out of range for a group of {self._size}")
        parts: list[Tensor | None] = [None] * self._size
        parts[root] = tensor
        return parts
