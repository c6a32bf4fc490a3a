"""The fused operators as `torch.ops.symra.*`, with autograd.

Each computes `a @ b + bias` on matrices, and takes its group by name. The rows that are shared out must
divide evenly. The gradient of a result that all ranks hold is taken to be the same on all of them.
"""

from typing import Any

import torch
from torch import Tensor
from torch.distributed.distributed_c10d import _resolve_process_group

from symra._errors import ArgumentError
from symra.distributed.group import communicator_of

Gradients = tuple[Tensor | None, Tensor | None, Tensor | None, None]


def output_rows(op: str, rows: int, size: int) -> int:
    if op == "matmul_reduce_scatter":
        if rows % size != 0:
            raise ArgumentError(f"{op}: {rows} rows do not divide among {size} ranks")
        return rows // size
    return rows * size if op == "all_gather_matmul" else rows


def _empty_output(op: str, a: Tensor, b: Tensor, group: str) -> Tensor:
    return a.new_empty(output_rows(op, a.shape[0], _resolve_process_group(group).size()), b.shape[1])


def _multiply(
    op: str, a: Tensor, b: Tensor, bias: Tensor | None, group: str, gathered: Tensor | None
) -> Tensor:
    output = _empty_output(op, a, b, group)
    communicator_of(_resolve_process_group(group)).multiply(op, output, a, b, bias, gathered)
    return output


@torch.library.custom_op("symra::matmul", mutates_args=())
def matmul(a: Tensor, b: Tensor, bias: Tensor | None, group: str) -> Tensor:
    """The local product of an `a` that all ranks hold. Only its gradient needs the others."""
    return torch.mm(a, b) if bias is None else torch.addmm(bias, a, b)


@torch.library.custom_op("symra::matmul_allreduce", mutates_args=())
def matmul_allreduce(a: Tensor, b: Tensor, bias: Tensor | None, group: str) -> Tensor:
    """The sum of all ranks' products."""
    return _multiply("matmul_allreduce", a, b, bias, group, None)


@torch.library.custom_op("symra::matmul_reduce_scatter", mutates_args=())
def matmul_reduce_scatter(a: Tensor, b: Tensor, bias: Tensor | None, group: str) -> Tensor:
    """This rank's rows of the sum of all ranks' products."""
    return _multiply("matmul_reduce_scatter", a, b, bias, group, None)


@torch.library.custom_op("symra::all_gather_matmul", mutates_args=())
def all_gather_matmul(a: Tensor, b: Tensor, bias: Tensor | None, group: str) -> tuple[Tensor, Tensor]:
    """All ranks' rows of `a` times this rank's `b`, and those rows, which have no gradient."""
    gathered = _empty_output("all_gather_matmul", a, a, group)
    return _multiply("all_gather_matmul", a, b, bias, group, gathered), gathered


matmul.register_fake(lambda a, b, bias, group: _empty_output("matmul", a, b, group))
matmul_allreduce.register_fake(lambda a, b, bias, group: _empty_output("matmul", a, b, group))
matmul_reduce_scatter.register_fake(
    lambda a, b, bias, group: _empty_output("matmul_reduce_scatter", a, b, group)
)
all_gather_matmul.register_fake(
    lambda a, b, bias, group: tuple(_empty_output("all_gather_matmul", a, right, group) for right in (b, a))
)


def _save(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
    a, b, _, ctx.group = inputs
    if isinstance(output, tuple):
        a = output[1]
        ctx.mark_non_differentiable(a)
        ctx.set_materialize_grads(False)
    ctx.save_for_backward(a, b)


def _gradients(ctx: Any, of_a: Tensor | None, all_rows: Tensor) -> Gradients:
    """Adds the local gradients, from that of all the rows of the product."""
    a, _ = ctx.saved_tensors
    _, wants_b, wants_bias = ctx.needs_input_grad[:3]
    # Transposing last leaves the gradient of a weight in the weight's own layout.
    return of_a, (all_rows.T @ a).T if wants_b else None, all_rows.sum(0) if wants_bias else None, None


def _matmul_backward(ctx: Any, gradient: Tensor) -> Gradients:
    _, b = ctx.saved_tensors
    of_a = matmul_allreduce(gradient, b.T, None, ctx.group) if ctx.needs_input_grad[0] else None
    return _gradients(ctx, of_a, gradient)


def _allreduce_backward(ctx: Any, gradient: Tensor) -> Gradients:
    _, b = ctx.saved_tensors
    return _gradients(
        ctx, matmul(gradient, b.T, None, ctx.group) if ctx.needs_input_grad[0] else None, gradient
    )


def _reduce_scatter_backward(ctx: Any, gradient: Tensor) -> Gradients:
    _, b = ctx.saved_tensors
    return _gradients(ctx, *all_gather_matmul(gradient, b.T, None, ctx.group))


def _all_gather_backward(ctx: Any, gradient: Tensor, _: Tensor | None) -> Gradients:
    _, b = ctx.saved_tensors
    of_a = matmul_reduce_scatter(gradient, b.T, None, ctx.group) if ctx.needs_input_grad[0] else None
    return _gradients(ctx, of_a, gradient)


matmul.register_autograd(_matmul_backward, setup_context=_save)
matmul_allreduce.register_autograd(_allreduce_backward, setup_context=_save)
matmul_reduce_scatter.register_autograd(_reduce_scatter_backward, setup_context=_save)
all_gather_matmul.register_autograd(_all_gather_backward, setup_context=_save)
