"""Times direct calls from Python as `symra perf --calls` times them from C++.

symra run -n N python calls_python.py numpy|torch UNUSED SECONDS OPERATION:BYTES:METRIC...
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import symra

CALLS = 256


def measure(instance: symra.Instance, dtypes: Any, operation: str, size: int, seconds: float) -> float:
    """Returns microseconds per call."""
    team, pe = instance.world, instance.pe
    after, before = (pe + 1) % team.size, (pe - 1) % team.size
    input, output = (instance.zeros(max(size // 4, 1), dtypes.float32) for _ in range(2))
    word = instance.zeros(1, dtypes.int64)
    # Each with its arguments, and what must hold after round r.
    cases: dict[str, tuple[Callable[..., object], tuple[Any, ...], Callable[[int], Any]]] = {
        "barrier": (team.barrier, (), lambda r: output == 0),
        "allreduce": (team.allreduce, (output, input), lambda r: output == sum(range(r, r + team.size))),
        "put": (instance.put, (output, input, after), lambda r: output == r + before),
        "get": (instance.get, (output, input, after), lambda r: output == r + after),
        "fetch-add": (instance.fetch_add, (word, 1, after), lambda r: word == r * CALLS),
    }
    call, arguments, holds = cases[operation]
    times: list[float] = []
    while sum(times) < seconds:
        input[...] = len(times) + 1 + pe
        team.barrier()
        start = time.perf_counter()
        for _ in range(CALLS):
            call(*arguments)
        slowest = np.array(time.perf_counter() - start)
        team.allreduce(slowest, op="max")
        times.append(float(slowest))
        team.barrier()
        if not holds(len(times)).all():
            sys.exit(f"{operation} gave a wrong result")
    return 1e6 * float(np.median(times)) / CALLS


def main(library: str, _: str, seconds: str, *tasks: str) -> None:
    with symra.Instance(device="cpu") as instance:
        for task in tasks:
            operation, size, metric = task.split(":")
            microseconds = measure(instance, __import__(library), operation, int(size), float(seconds))
            if instance.pe == 0:
                print("figure", operation, size, metric, microseconds, 0, 0, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
