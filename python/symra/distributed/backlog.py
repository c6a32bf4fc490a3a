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

    def __init__(self, abort: Callable[[str], None]) -> None:
        self._abort = abort
        self._failed: Deferred | None = None
        """A call whose error the program has not seen in time."""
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
        if not (self._lock.acquire(blocking=False) or self._wait_for_lock(until)):
            return
        outer, self._runner = self._runner, threading.get_ident()
        try:
            while self._calls and not (until and until.has_run):
                if self._failed:
                    self._abort_after(self._failed)
                self._calls.popleft().run()
        finally:
            self._runner = outer
            self._lock.release()

    def _wait_for_lock(self, until: Deferred | None) -> bool:
        """False if `until` has run first. The holder's later calls may need this thread to do something."""
        try:
            while not self._lock.acquire(timeout=_TICK_SECONDS):
                if until and until.has_run:
                    return False
        except BaseException:
            self._abort("a wait was interrupted by a signal")  # as if this thread had been in the call itself
            raise
        return True

    def hurry(self, call: Deferred) -> None:
        """For a call that is polled, or whose future will be waited for: neither runs it."""
        if self._runner == threading.get_ident():
            self.work_off(call)  # A future's callback has made it, and holds the lock.
        else:
            self._wake_background()

    def run_now(self, call: Callable[..., T], *arguments: Any) -> T:
        """Makes a blocking call, after all earlier ones."""
        if self._calls or self._runner:
            self.work_off()
        with self._lock:
            if self._failed:
                self._abort_after(self._failed)
            return call(*arguments)

    def note_failure(self, call: Deferred) -> None:
        self._failed = call

    def note_report(self, call: Deferred) -> None:
        """The program has learnt of the failure in time to repeat the call, unless it has made later ones."""
        if self._failed is call and not self._calls:
            self._failed = None

    def _abort_after(self, failed: Deferred) -> None:
        """After a call that only this rank has refused, the next would meet the peers' wrong one."""
        self._abort(f"calls were made after an asynchronous one had failed: {failed.exception()!a}")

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
