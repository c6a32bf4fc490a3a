"""Instances and their symmetric arrays."""

from __future__ import annotations

import atexit
import contextlib
import functools
import math
import operator
import sys
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, Self, SupportsIndex, TypeVar

import numpy as np

from symra import _arrays, _core
from symra._errors import ArgumentError, Error
from symra.one_sided import OneSided
from symra.profiler import Profiler
from symra.team import Team

T = TypeVar("T")


class Job(NamedTuple):
    """A set of processes that can find each other."""

    pe: int
    pe_count: int
    address: str
    """A unique id, or "tcp://host:port" with the host of PE 0."""


def make_unique_id(where: str = "") -> str:
    """A fresh job address, to be made on the host of PE 0 and handed only to the job's own processes.

    `where` is the interface or the address at which other hosts reach this one. "lo" keeps the job here.
    """
    return _core.make_unique_id(where)


def _interruptibly(make: Callable[[], T]) -> T:
    """Start-up cannot be interrupted, so it gets a thread that the caller can leave behind."""
    results: list[T] = []
    errors: list[Exception] = []

    def run() -> None:
        try:
            results.append(make())
        except Exception as error:
            errors.append(error)

    thread = threading.Thread(target=run, name="symra-start", daemon=True)
    thread.start()
    thread.join()
    if errors:
        raise errors.pop()
    return results.pop()


_sessions: weakref.WeakSet[_core.Session] = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    """Python may never destroy them, and the peers would then take this PE for dead."""
    uncaught = None if hasattr(sys, "ps1") else getattr(sys, "last_value", None)
    for session in list(_sessions):
        with contextlib.suppress(Error):  # It has failed, is closed already, or is a parent's.
            if uncaught is None:
                session.synchronize()  # Closing would give queued CUDA work only a second.
            else:
                session.abort(ascii(uncaught))
        session.close()


class Instance(OneSided):
    """One PE's membership of a group of PEs, with its own numbering, heap and teams.

    The constructor returns once every member has called it. By default the members are the whole job that a
    launcher started, or this process alone. Options that are None come from the `SYMRA_*` variables.

    On CUDA, calls are queued on PyTorch's current stream. Those that return a value, or that are given an
    array in host memory, wait for that stream.

    Args:
        job: The job, where no launcher describes it.
        members: The job's PEs that form this instance, in the order of their new numbers.
        name: Tells apart instances that the same members make at once from different threads.
        gpu: The CUDA device. By default the PEs take the GPUs in turn, and each makes its own current.
        timeout: The seconds that one wait may last before the instance fails. 0 means for ever.
        stall_report: The seconds that one wait lasts before a report is logged. 0 means never.
        heap_limit: The bytes of address space for each PE's heap.
    """

    def __init__(
        self,
        *,
        job: Job | None = None,
        members: Sequence[int] = (),
        name: str = "",
        device: Literal["cpu", "cuda"] | None = None,
        gpu: int | None = None,
        algorithm: str | None = None,
        links: str | None = None,
        timeout: float | None = None,
        stall_report: float | None = None,
        heap_limit: int | None = None,
    ) -> None:
        settings = (device, gpu, algorithm, links, timeout, stall_report, heap_limit)
        self._session = _interruptibly(lambda: _core.Session(job, members, name, *settings))
        self.pe, self.pe_count, index = self._session.place()
        self.device = "cpu" if index < 0 else f"cuda:{index}"
        """As PyTorch names it."""
        self.world = Team(self._session.world())
        """All PEs of the instance."""
        self.host_team = Team(self._session.host_team())
        """The PEs on this host."""
        self.profiler = Profiler(self._session)
        _sessions.add(self._session)
        if index >= 0:
            import torch

            if gpu is None:
                torch.cuda.set_device(index)
            torch.cuda.init()
            self._session.follow_streams(functools.partial(torch._C._cuda_getCurrentRawStream, index))

    def __repr__(self) -> str:
        state = ", closed" if self._session.is_closed() else ""
        return f"<symra.Instance: PE {self.pe} of {self.pe_count} on {self.device}{state}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        """Closes the instance. If an exception is passing through, the peers' waits fail at once."""
        if isinstance(error, Exception | KeyboardInterrupt) and not self._session.is_closed():
            self.abort(ascii(error))
        with contextlib.closing(self):
            if error is None and self.device != "cpu" and not self._session.is_closed():
                self.synchronize()

    def zeros(self, shape: SupportsIndex | Sequence[int], dtype: Any = None, *, host: bool = False) -> Any:
        """A symmetric array. Collective, and includes a barrier.

        A torch dtype gives a tensor, and any other a NumPy array. The default is float32, of NumPy on the
        CPU and of PyTorch on CUDA. On CUDA, `host` puts it in pinned memory that every PE's GPU can reach.

        Dropping the array never waits. Its memory is reused once every PE has dropped all its views.
        """
        extents = [operator.index(extent) for extent in np.atleast_1d(np.array(shape, object))]
        on_gpu = self.device != "cpu" and not host
        if dtype is None:
            dtype = sys.modules["torch"].float32 if on_gpu else np.float32
        if not (is_torch := _arrays.is_torch_dtype(dtype)):
            dtype = np.dtype(dtype)
            if on_gpu:
                raise TypeError("zeros: an array on a GPU needs a torch dtype")
            if dtype.kind not in "biufc" or not dtype.isnative:
                raise TypeError(f"zeros: a symmetric array holds numbers in native byte order, not {dtype}")
        size = math.prod(extents) * dtype.itemsize
        if min(extents, default=0) < 0 or size > sys.maxsize:
            raise ArgumentError(f"zeros: there is no array of shape {tuple(extents)}")

        self._finish_work_on_dropped_arrays()
        memory = self._session.allocate(size, host)
        if not is_torch:
            return np.ndarray(extents, dtype, memory)
        torch = sys.modules["torch"]
        storage = torch.from_dlpack(memory).untyped_storage()
        return torch.empty(0, dtype=dtype, device=storage.device).set_(storage, 0, extents)

    def peer(self, array: Any, pe: int) -> Any:
        """`pe`'s copy of a symmetric array or of a view of one, to read and write directly.

        It stays valid whatever that PE does. A PE on another host has no such view.
        """
        if not _arrays.is_tensor_class(type(array)):
            return np.asarray(memoryview(self._session.peer(array, pe)))
        # A tensor of its own keeps the memory even if `array` is pointed elsewhere.
        return sys.modules["torch"].from_dlpack(self._session.peer(array.detach(), pe))

    def reclaim(self) -> None:
        """Frees the arrays that every PE has dropped, as `zeros` also does. Collective."""
        self._finish_work_on_dropped_arrays()
        self._session.reclaim()

    def _finish_work_on_dropped_arrays(self) -> None:
        if self.device != "cpu":
            sys.modules["torch"].cuda.synchronize(self.device)

    def barrier(self) -> None:
        """The world team's barrier."""
        self.world.barrier()

    def synchronize(self) -> None:
        """Waits for the current CUDA stream, if there is one, and raises if the instance has failed."""
        self._session.synchronize()

    def check(self) -> None:
        """Raises if the instance has failed. Call it after waiting for a CUDA stream by other means."""
        self._session.check()

    def set_timeout(self, seconds: float) -> None:
        """Changes how long one wait of this PE may last. 0 means for ever."""
        self._session.set_timeout(seconds)

    def dead_pes(self) -> list[int]:
        """The PEs that have ended without closing the instance. The others can form a new one."""
        return self._session.dead_pes()

    def abort(self, reason: str) -> None:
        """Makes every wait of this instance fail, on every PE. Any thread may call it."""
        self._session.abort(reason)

    def close(self) -> None:
        """Leaves the instance without waiting for any peer. Its arrays and views stay valid."""
        self._session.close()
