"""The handles that asynchronous calls return."""

from __future__ import annotations

import time
from collections.abc import Callable
from datetime import timedelta
from typing import TYPE_CHECKING

import torch
import torch.distributed as dist

from symra import _core
from symra._errors import Error
from symra.distributed.untraced import untraced

if TYPE_CHECKING:
    from symra.distributed.backlog import Backlog
    from symra.instance import Instance


class Finished(dist.Work):
    """A blocking call, on which PyTorch waits all the same."""

    def is_completed(self) -> bool:
        return True

    def wait(self, timeout: timedelta | None = None) -> bool:
        return True

    def get_future(self) -> torch.futures.Future[list[torch.Tensor]]:
        future = torch.futures.Future()
        future.set_result([])
        return future


def _poll(work: dist.Work, timeout: timedelta) -> None:
    """Unlike the group's timeout, a wait's own leaves the call running."""
    deadline = time.monotonic() + timeout.total_seconds()
    while not work.is_completed():
        if time.monotonic() > deadline:
            raise Error(f"the call has not finished within the {timeout} given to wait()", "timeout")
        time.sleep(1e-4)


@untraced
class Deferred(dist.Work):
    """A collective on the CPU, which whoever works off the backlog runs."""

    def __init__(self, outputs: list[torch.Tensor], call: Callable[[], None], backlog: Backlog) -> None:
        super().__init__()
        self.has_run = False
        self._outputs = outputs
        self._call = call
        self._backlog = backlog
        self._error: BaseException | None = None
        self._triggers: list[torch.futures.Future[None]] = []

    def run(self) -> None:
        try:
            self._call()
        except BaseException as error:
            self._error = error
            self._backlog.note_failure(self)
            if not isinstance(error, Exception):
                raise
        finally:
            self.has_run = True
            del self._call  # It holds the inputs.
            self._fire_triggers()

    def _fire_triggers(self) -> None:
        # Popping hands each to exactly one of the threads that may be here.
        while self._triggers:
            try:
                trigger = self._triggers.pop()
            except IndexError:
                return
            trigger.set_result(None)

    def is_completed(self) -> bool:
        if not self.has_run:
            self._backlog.hurry(self)
        return self.has_run

    def is_success(self) -> bool:
        return self._error is None

    def exception(self) -> BaseException | None:
        return self._error

    def wait(self, timeout: timedelta | None = None) -> bool:
        if timeout:
            _poll(self, timeout)
        if not self.has_run:
            self._backlog.work_off(until=self)
        if not self.has_run:
            raise Error("the call was interrupted before it began", "aborted")
        if self._error is not None:
            self._backlog.note_report(self)
            raise self._error
        return True

    def result(self) -> list[torch.Tensor]:
        self.wait()
        return self._outputs

    def _outcome(self, _: object) -> list[torch.Tensor]:
        if self._error is not None:
            raise self._error
        return self._outputs

    def get_future(self) -> torch.futures.Future[list[torch.Tensor]]:
        # Only an exception from a callback is an error that C++ code, such as DDP's, can see.
        trigger = torch.futures.Future()
        future = trigger.then(self._outcome)
        self._triggers.append(trigger)
        if self.has_run:
            self._fire_triggers()
        else:
            self._backlog.hurry(self)
        return future


@untraced
class Queued(dist.Work):
    """A collective on a CUDA stream of the group's own. Waiting makes the current stream wait."""

    def __init__(self, outputs: list[torch.Tensor], stream: torch.cuda.Stream, instance: Instance) -> None:
        super().__init__()
        self._outputs = outputs
        self._device = stream.device
        self._instance = instance
        self._event = stream.record_event()
        with torch.cuda.stream(stream):
            self._future = torch.futures.Future(devices=[stream.device])
            self._future.set_result(outputs)

    def is_completed(self) -> bool:
        done = bool(self._event.query())
        self._instance.check()
        return done

    def wait(self, timeout: timedelta | None = None) -> bool:
        if timeout:
            _poll(self, timeout)
        torch.cuda.current_stream(self._device).wait_event(self._event)
        self._instance.check()
        return True

    def result(self) -> list[torch.Tensor]:
        return self._outputs

    def get_future(self) -> torch.futures.Future[list[torch.Tensor]]:
        return self._future


@untraced
class Message(dist.Work):
    """A send or a receive. `on_arrival` runs once, when it is found to be done."""

    def __init__(
        self, post: _core.Post, parcel: _core.Parcel, on_arrival: Callable[[], object] | None
    ) -> None:
        super().__init__()
        self._post = post
        self._parcel = parcel
        self._on_arrival = on_arrival
        self._peer: int | None = None

    def _finish(self, waits: bool) -> bool:
        if self._peer is None:
            self._peer = self._post.finish(self._parcel, waits)
            if self._peer is not None and self._on_arrival is not None:
                self._on_arrival()
        return self._peer is not None

    def is_completed(self) -> bool:
        return self._finish(waits=False)

    def wait(self, timeout: timedelta | None = None) -> bool:
        if timeout:
            _poll(self, timeout)
        return self._finish(waits=True)

    def source_rank(self) -> int:
        self._finish(waits=True)
        assert self._peer is not None
        return self._peer

    _source_rank = source_rank
