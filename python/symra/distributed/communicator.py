"""One group's instances, and how its calls are scheduled on them."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import torch
import torch.distributed as dist

from symra import _core
from symra._arrays import assign
from symra._errors import ArgumentError, Error
from symra.distributed import rendezvous
from symra.distributed.backlog import Backlog
from symra.distributed.endpoint import Endpoint
from symra.distributed.work import Deferred, Finished, Message, Queued
from symra.instance import Instance
from symra.matmul import FusedMatmul

if TYPE_CHECKING:
    from symra._fused import Operators, Weights

Operation = Callable[..., None]
_FINISHED = Finished()


def _tensors_in(argument: Any) -> list[torch.Tensor]:
    if type(argument) is list:
        return [tensor for item in argument for tensor in _tensors_in(item)]
    return [argument] if isinstance(argument, torch.Tensor) else []


def _snapshot(argument: Any) -> Any:
    """The caller may change its lists before an asynchronous call runs."""
    return [_snapshot(item) for item in argument] if type(argument) is list else argument


class Communicator:
    def __init__(self, store: dist.Store, rank: int, size: int, timeout: timedelta) -> None:
        self.rank = rank
        self.size = size
        self.timeout = timeout
        self.collectives_made = 0
        self._store = store
        instance = rendezvous.join(store, rank, size, None, timeout)
        self._backlog = Backlog(instance.abort)
        self._post = _core.Post(instance._session)
        self._cpu = Endpoint(instance)
        # Programs often choose their GPU only after making the group.
        self._cuda: Endpoint | None = None
        self._side_stream: torch.cuda.Stream | None = None
        self._fused: dict[bool, FusedMatmul] = {}

    def split(self, store: dist.Store, ranks: list[int], timeout: timedelta) -> Communicator | None:
        """A communicator of `ranks`, or None if this rank is not among them."""
        if not all(0 <= rank < self.size for rank in ranks):
            raise ArgumentError(f"split_group: the ranks {ranks} are not all in a group of {self.size}")
        return (
            Communicator(store, ranks.index(self.rank), len(ranks), timeout) if self.rank in ranks else None
        )

    def _endpoints(self) -> list[Endpoint]:
        return [self._cpu] if self._cuda is None else [self._cpu, self._cuda]

    def _cuda_endpoint(self, device: torch.device) -> Endpoint:
        """Tensors on a second GPU are refused by the instance."""
        if self._cuda is None:
            self._cpu.instance.check()
            if torch.cuda.is_current_stream_capturing():
                raise Error("a group's first call on CUDA cannot be captured: make one before the capture")
            gpu = torch.cuda.current_device() if device.index is None else device.index
            self._cuda = Endpoint(rendezvous.join(self._store, self.rank, self.size, gpu, self.timeout))
            self._side_stream = torch.cuda.Stream(gpu, priority=-1)
        return self._cuda

    def instance_on(self, device: torch.device) -> Instance:
        if device.type not in ("cpu", "cuda"):
            raise ArgumentError(f"Symra runs on the CPU and on CUDA, not on {device}")
        return (self._cpu if device.type == "cpu" else self._cuda_endpoint(device)).instance

    def zeros(self, shape: int | Sequence[int], dtype: torch.dtype, device: torch.device) -> torch.Tensor:
        return self._backlog.run_now(self.instance_on(device).zeros, shape, dtype)

    def _operators_for(self, tensor: torch.Tensor) -> Operators:
        """The first use of a device is collective."""
        if (fused := self._fused.get(tensor.is_cuda)) is None:
            team = self.instance_on(tensor.device).world
            fused = self._backlog.run_now(lambda: FusedMatmul(team, threads=torch.get_num_threads()))
            self._fused[tensor.is_cuda] = fused
        return fused._native

    def prepare(self, b: torch.Tensor) -> Weights:
        return self._operators_for(b).prepare(b)

    def multiply(self, op: str, output: torch.Tensor, *operands: Any) -> None:
        self._backlog.run_now(self._operators_for(output).multiply, op, output, *operands)

    def run(self, operation: Operation, arguments: Sequence[Any]) -> dist.Work:
        """`arguments` are PyTorch's: the outputs, then any inputs, and last the options."""
        self.collectives_made += 1
        first = arguments[0]
        while type(first) is list:
            first = first[0] if first else next(iter(_tensors_in(arguments[1])), None)
        if getattr(first, "is_cuda", False):
            return self._run_on_cuda(self._cuda_endpoint(first.device), operation, arguments)
        if arguments[-1].asyncOp:
            return self._defer(operation, arguments)
        self._backlog.run_now(operation, self._cpu, *arguments)
        return _FINISHED

    def _defer(self, operation: Operation, arguments: Sequence[Any]) -> dist.Work:
        kept = [_snapshot(argument) for argument in arguments]
        work = Deferred(_tensors_in(kept[0]), lambda: operation(self._cpu, *kept), self._backlog)
        self._backlog.add(work)
        return work

    def _run_on_cuda(self, endpoint: Endpoint, operation: Operation, arguments: Sequence[Any]) -> dist.Work:
        """The library keeps a team's calls in order across streams."""
        if not arguments[-1].asyncOp:
            operation(endpoint, *arguments)
            return _FINISHED
        side = self._side_stream
        assert side is not None
        side.wait_stream(torch.cuda.current_stream(side.device))
        with torch.cuda.stream(side):
            operation(endpoint, *arguments)
        for tensor in _tensors_in(list(arguments)):
            if tensor.is_cuda:
                tensor.record_stream(side)
        return Queued(_tensors_in(arguments[0]), side, endpoint.instance)

    def barrier(self, options: Any) -> dist.Work:
        """On the host, after the work that has been queued on CUDA."""
        if self._cuda is not None:
            torch.cuda.synchronize(self._cuda.instance.device)
            self._cuda.instance.check()
        return self.run(self._meet, [options])

    def _meet(self, endpoint: Endpoint, options: Any) -> None:
        own_timeout = options.timeout.total_seconds()
        if own_timeout <= 0:
            return endpoint.team.barrier()
        endpoint.instance.set_timeout(own_timeout)
        try:
            return endpoint.team.barrier()
        finally:
            endpoint.instance.set_timeout(self.timeout.total_seconds())

    def send(self, tensor: torch.Tensor, peer: int, tag: int) -> dist.Work:
        """CUDA tensors go through host memory, so that two ranks need no others to set anything up."""
        return Message(
            self._post, self._post.send(tensor.cpu() if tensor.is_cuda else tensor, peer, tag), None
        )

    def receive(self, tensor: torch.Tensor, peer: int, tag: int) -> dist.Work:
        if not tensor.is_cuda:
            return Message(self._post, self._post.receive(tensor, peer, tag), None)
        staged = torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu", pin_memory=True)
        return Message(self._post, self._post.receive(staged, peer, tag), lambda: assign(tensor, staged))

    def set_timeout(self, timeout: timedelta) -> None:
        self.timeout = timeout
        for endpoint in self._endpoints():
            endpoint.instance.set_timeout(timeout.total_seconds())

    def shutdown(self) -> None:
        """Finishes the collectives that have been started, as peers may be waiting in them."""
        try:
            self._backlog.work_off()
            if self._cuda is not None:
                torch.cuda.synchronize(self._cuda.instance.device)
        finally:
            self._close()

    def abort(self) -> None:
        for endpoint in self._endpoints():
            with contextlib.suppress(Error):  # closed already
                endpoint.instance.abort("its process group was aborted")
        self.shutdown()

    def _close(self) -> None:
        self._backlog.close()
        self._fused.clear()
        for endpoint in self._endpoints():
            endpoint.instance.close()
