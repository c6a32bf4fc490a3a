"""The order and the progress of a group's asynchronous collectives on the CPU."""

import collections
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from symra.distributed.work import Deferred

T = TypeVar("T")
_TICK_SECONDS = 0.002
_IDLE_TICKS = 50


class Backlog:
    """Calls that have been made but not run. They run in order, on whichever thread holds the lock.

    Most callers wait at once, and running the call on their own thread is many times faster than handing it
    to another. So the background thread takes only what it finds left over when it looks in.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._calls: collections.deque[Deferred] = collections.deque()
        self._wake = threading.Event()
        self._thread: threading.Thread | None = None
        self._runner: int | None = None
        self._active = False
        self._parked = True
        self._closed = False

    def add(self, call: Deferred) -> None:
        self._calls.append(call)
        self._active = True
        if self._parked:
            self._wake_background()

    def work_off(self, until: Deferred | None = None) -> None:
        """Runs all the calls, or those up to `until`."""

        def is_enough() -> bool:
            return until is not None and until.is_completed()

        # The holder may go on to later calls, which may need something that this thread has yet to do.
        while not self._lock.acquire(timeout=_TICK_SECONDS):
            if is_enough():
                return
        outer, self._runner = self._runner, threading.get_ident()
        try:
            while self._calls and not is_enough():
                self._calls.popleft().run()
        finally:
            self._runner = outer
            self._lock.release()

    def hurry(self, call: Deferred) -> None:
        """For a call whose future will be waited for, which runs nothing by itself."""
        if self._runner == threading.get_ident():
            self.work_off(call)  # A future's callback has made it, and holds the lock.
        else:
            self._wake_background()

    def run_now(self, call: Callable[..., T], *arguments: Any) -> T:
        """Makes a blocking call, after all earlier ones."""
        with self._lock:
            if self._calls:
                self.work_off()
            return call(*arguments)

    def close(self) -> None:
        self._closed = True
        self._wake.set()

    def _wake_background(self) -> None:
        self._parked = False
        self._wake.set()
        if self._thread is None:
            self._thread = threading.Thread(target=self._look_in, name="symra-backlog", daemon=True)
            self._thread.start()

    def _look_in(self) -> None:
        idle_ticks = 0
        while not self._closed:
            idle_ticks = 0 if self._active else idle_ticks + 1
            self._active = False
            self._parked = idle_ticks > _IDLE_TICKS
            # A call that was added before the line above is seen here, and a later one wakes this thread.
            self._wake.wait(None if self._parked and not self._calls else _TICK_SECONDS)
            self._wake.clear()
            if self._calls:
                self.work_off()
