"""The profiler."""

import os
from typing import NamedTuple

from symra import _core


class RegionTotal(NamedTuple):
    """What one block spent in one region."""

    region: str
    block: int
    passes: int
    nanoseconds: int


class Profiler:
    """Collects the regions that this PE's collectives and kernels pass through. Each PE switches its own."""

    def __init__(self, session: _core.Session) -> None:
        self._session = session

    def start(self) -> None:
        """Takes effect in graphs that were captured earlier, too."""
        self._session.start_profiler()

    def stop(self) -> None:
        """Keeps what has been collected."""
        self._session.stop_profiler()

    def reset(self) -> None:
        """Forgets what has been collected."""
        self._session.reset_profiler()

    def totals(self) -> list[RegionTotal]:
        """Sorted by region, then block."""
        return [RegionTotal(*row) for row in self._session.profile_totals()]

    def table(self) -> str:
        """One line per region, with the mean and the slowest block."""
        return self._session.profile_table()

    def csv(self) -> str:
        """One row per region and block."""
        return self._session.profile_csv()

    def write_trace(self, path: str | os.PathLike[str]) -> None:
        """PE 0 writes every PE's regions to one trace-event file, which Perfetto opens. Collective."""
        self._session.write_trace(os.fsencode(path))
