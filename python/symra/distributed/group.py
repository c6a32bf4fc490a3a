"""The classes that PyTorch calls.

`Backend` is what PyTorch expects, but a call reaches it through C++, the dispatcher and back, which takes
three times as long as all the rest of a short collective. So a group that uses only Symra is a `Group`, whose
methods `torch.distributed` calls directly.
"""

from collections.abc import Callable
from datetime import timedelta
from types import SimpleNamespace
from typing import Any

import torch
import torch.distributed as dist
from torch._C import _distributed_c10d as c10d

from symra._errors import ArgumentError, Error
from symra.distributed.communicator import Communicator
from symra.distributed.endpoint import Endpoint, only
from symra.distributed.untraced import untraced

# Each with its options, and the names that earlier versions of PyTorch call it by.
_COLLECTIVES: list[tuple[Callable[..., None], type, list[str]]] = [
    (Endpoint.allreduce, c10d.AllreduceOptions, []),
    (Endpoint.allreduce_coalesced, c10d.AllreduceCoalescedOptions, []),
    (Endpoint.reduce, c10d.ReduceOptions, []),
    (Endpoint.broadcast, c10d.BroadcastOptions, []),
    (Endpoint.allgather, c10d.AllgatherOptions, []),
    (Endpoint.allgather_coalesced, c10d.AllgatherOptions, []),
    (Endpoint.all_gather_single, c10d.AllgatherOptions, ["_allgather_base"]),
    (Endpoint.all_gather_single_coalesced, c10d.AllgatherOptions, ["allgather_into_tensor_coalesced"]),
    (Endpoint.reduce_scatter, c10d.ReduceScatterOptions, []),
    (Endpoint.reduce_scatter_single, c10d.ReduceScatterOptions, ["_reduce_scatter_base"]),
    (
        Endpoint.reduce_scatter_single_coalesced,
        c10d.ReduceScatterOptions,
        ["reduce_scatter_tensor_coalesced"],
    ),
    (Endpoint.alltoall, c10d.AllToAllOptions, []),
    (Endpoint.all_to_all_single, c10d.AllToAllOptions, ["alltoall_base"]),
    (Endpoint.gather, c10d.GatherOptions, []),
    (Endpoint.gather_single, c10d.GatherOptions, []),
    (Endpoint.scatter, c10d.ScatterOptions, []),
]


def _collective(name: str, options_type: type, operation: Callable[..., None]) -> Callable[..., dist.Work]:
    def method(self: Any, *arguments: Any, **keywords: Any) -> dist.Work:
        if arguments and type(arguments[-1]) is options_type:
            return self.communicator.run(operation, arguments)
        # PyTorch's own overloads fill in the options, and come back here.
        return getattr(super(_Calls, self), name)(*arguments, **keywords)

    return method


class _Calls:
    """What `Backend` and `Group` share. The collectives are added below."""

    communicator: Communicator

    def barrier(self, opts: Any = None, **keywords: Any) -> dist.Work:
        if type(opts) is not c10d.BarrierOptions:
            timeout, opts = keywords.get("timeout", opts), c10d.BarrierOptions()
            opts.timeout = timeout or opts.timeout
        return self.communicator.barrier(opts)

    def monitored_barrier(self, timeout: timedelta | None = None, wait_all_ranks: bool = False) -> None:
        """Every timeout of Symra's names the ranks that have not arrived."""
        self.barrier(timeout=timeout).wait()

    def send(self, tensors: list[torch.Tensor], peer: int, tag: int) -> dist.Work:
        return self.communicator.send(only(tensors), peer, tag)

    def recv(self, tensors: list[torch.Tensor], peer: int, tag: int) -> dist.Work:
        if peer < 0:
            raise ArgumentError(f"recv: rank {peer} is out of range")
        return self.communicator.receive(only(tensors), peer, tag)

    def recv_anysource(self, tensors: list[torch.Tensor], tag: int) -> dist.Work:
        return self.communicator.receive(only(tensors), -1, tag)

    def set_timeout(self, timeout: timedelta) -> None:
        self.communicator.set_timeout(timeout)

    def shutdown(self) -> None:
        self.communicator.shutdown()

    def abort(self) -> None:
        self.communicator.abort()

    def _get_sequence_number_for_group(self) -> int:
        return self.communicator.collectives_made

    def getBackendName(self) -> str:
        return "symra"


for _operation, _options_type, _former_names in _COLLECTIVES:
    for _name in (_operation.__name__, *_former_names):
        setattr(_Calls, _name, _collective(_name, _options_type, _operation))
untraced(_Calls)


class Backend(_Calls, c10d.Backend):
    """Serves a group that has other back ends too, and code that asks a group for its back end."""

    supports_splitting = True

    def __init__(self, communicator: Communicator) -> None:
        super().__init__(communicator.rank, communicator.size)
        self.communicator = communicator

    @property
    def options(self) -> Any:
        return c10d.Backend.Options("symra", self.communicator.timeout)

    def split(self, store: dist.Store, ranks: list[int], options: Any) -> "Backend | None":
        communicator = self.communicator.split(store, ranks, options._timeout)
        return None if communicator is None else Backend(communicator)

    def perform_nocolor_split(self, device: torch.device) -> None:
        """Ranks that a new group leaves out take no part in making it."""


class Group(_Calls, dist.ProcessGroup):
    """A group whose only back end is Symra."""

    def __init__(self, store: dist.Store, communicator: Communicator, backend: Backend | None) -> None:
        try:
            super().__init__(store, communicator.rank, communicator.size)
        except TypeError:  # Older versions of PyTorch give a subclass no store.
            super().__init__(communicator.rank, communicator.size)
        self.communicator = communicator
        self._set_default_backend(self.BackendType.CUSTOM)
        for device in ("cpu", "cuda"):
            self._register_backend(torch.device(device), self.BackendType.CUSTOM, backend)

    def split_group(
        self, ranks: list[int], *, timeout: timedelta, group_name: str, group_desc: str | None, **_: Any
    ) -> "Group | None":
        """PyTorch's own would make a plain group round a `Backend`."""
        store = dist.PrefixStore(f"{group_name}/", self.get_group_store())
        if (communicator := self.communicator.split(store, ranks, timeout)) is None:
            return None
        group = Group(store, communicator, Backend(communicator))
        group._set_group_name(group_name)
        group._set_group_desc(group_desc or f"{self.group_desc}:split")
        return group


class _GroupWithoutBackend(Group):
    """For versions of PyTorch that take no back end written in Python. It keeps what a back end would."""

    def _get_backend(self, device: torch.device) -> object:
        return SimpleNamespace(supports_splitting=False, supports_coalescing=False)

    def setGroupName(self, name: str) -> None:
        self._name = name

    def getGroupName(self) -> str:
        return self._name

    def setGroupDesc(self, description: str) -> None:
        self._description = description

    def getGroupDesc(self) -> str:
        return self._description


def make_group(options: Any, alone: bool) -> Group | Backend:
    """`options` are PyTorch's for a new back end. `alone` says that the group has no other."""
    communicator = Communicator(options.store, options.group_rank, options.group_size, options.timeout)
    try:
        backend = Backend(communicator)
    except TypeError:
        if alone:
            return _GroupWithoutBackend(options.store, communicator, None)
        communicator.shutdown()
        raise Error(
            f"PyTorch {torch.__version__} takes Symra only as a group's sole back end", "unsupported"
        ) from None
    return Group(options.store, communicator, backend) if alone else backend


def communicator_of(group: dist.ProcessGroup | None) -> Communicator:
    group = dist.distributed_c10d._get_default_group() if group is None else group
    if isinstance(group, Group):
        return group.communicator
    for device in getattr(group, "_device_types", ()):
        if isinstance(backend := group._get_backend(device), Backend):
            return backend.communicator
    raise ArgumentError('this rank is not in the group, or its back end is not "symra"')
