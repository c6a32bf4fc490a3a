"""Symmetric memory for the groups of the "symra" back end of `torch.distributed`."""

from collections.abc import Sequence

import torch
import torch.distributed as dist

from symra.distributed.group import communicator_of
from symra.instance import Instance

__all__ = ["instance", "zeros"]


def instance(group: dist.ProcessGroup | None = None, device: torch.device | str = "cpu") -> Instance:
    """The instance behind a group, whose PE numbers are the group's ranks.

    The first use of CUDA is collective. Let the group's asynchronous calls finish before making a collective
    call on the instance.
    """
    return communicator_of(group).instance_on(torch.device(device))


def zeros(
    shape: int | Sequence[int],
    dtype: torch.dtype = torch.float32,
    device: torch.device | str = "cpu",
    group: dist.ProcessGroup | None = None,
) -> torch.Tensor:
    """A symmetric tensor, which the group's collectives read and write in place. Collective."""
    return communicator_of(group).zeros(shape, dtype, torch.device(device))
