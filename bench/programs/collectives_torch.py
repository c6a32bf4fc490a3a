"""Times the f32 collectives of torch.distributed, by the method of harness/collectives.hpp.

    symra run -n N python collectives_torch.py symra|gloo ordinary|symmetric STORE_FILE SECONDS TASK...

A task is OPERATION:BYTES:call|loop. The PEs are aligned, and their times collected, by an instance that
belongs to neither back end.
"""

import os
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import torch
import torch.distributed as dist

import symra
import symra.distributed

MIN_ROUNDS = 5
PERIOD = 4093


@dataclass
class Case:
    call: Callable[[], object]
    input: torch.Tensor
    """Element i is set to i % PERIOD + round + rank."""
    expected: list[tuple[torch.Tensor, int, int, int]] = field(default_factory=list)
    """Each output, its offset in the input, the number of PEs summed, and their ranks' sum."""


def make_case(operation: str, size: int, first: torch.Tensor, second: torch.Tensor) -> Case:
    rank, pes = dist.get_rank(), dist.get_world_size()
    part = max(size // 4 // pes, 1)
    input, output = first[: part * pes], second[: part * pes]
    inputs, outputs = list(input.split(part)), list(output.split(part))
    ranks = sum(range(pes))
    gathered = [(outputs[pe], 0, 1, pe) for pe in range(pes)]
    exchanged = [(outputs[pe], rank * part, 1, pe) for pe in range(pes)]
    own_share = [(outputs[0], rank * part, pes, ranks)]
    is_root = rank == 0

    def pass_on() -> None:
        if rank < 2:
            dist.send(input, 1) if is_root else dist.recv(output, 0)

    return {
        "barrier": Case(dist.barrier, input[:0]),
        "allreduce": Case(lambda: dist.all_reduce(input), input, [(input, 0, pes, ranks)]),
        "allreduce-async": Case(
            lambda: dist.all_reduce(input, async_op=True).wait(), input, [(input, 0, pes, ranks)]
        ),
        "reduce": Case(lambda: dist.reduce(input, 0), input, [(input, 0, pes, ranks)] * is_root),
        "broadcast": Case(
            lambda: dist.broadcast(input, 0), input[: len(input) * is_root], [(input, 0, 1, 0)]
        ),
        "all-gather": Case(lambda: dist.all_gather_into_tensor(output, inputs[0]), inputs[0], gathered),
        "all-gather-list": Case(lambda: dist.all_gather(outputs, inputs[0]), inputs[0], gathered),
        "reduce-scatter": Case(lambda: dist.reduce_scatter_tensor(outputs[0], input), input, own_share),
        "reduce-scatter-list": Case(lambda: dist.reduce_scatter(outputs[0], inputs), input, own_share),
        "all-to-all": Case(lambda: dist.all_to_all_single(output, input), input, exchanged),
        "all-to-all-list": Case(lambda: dist.all_to_all(outputs, inputs), input, exchanged),
        "gather": Case(
            lambda: dist.gather(inputs[0], outputs if is_root else None, 0), inputs[0], gathered * is_root
        ),
        "scatter": Case(
            lambda: dist.scatter(outputs[0], inputs if is_root else None, 0),
            input[: len(input) * is_root],
            [(outputs[0], rank * part, 1, 0)],
        ),
        "send": Case(pass_on, input[: len(input) * is_root], [(output, 0, 1, 0)] * (rank == 1)),
    }[operation]


class Timer:
    def __init__(self, count: int, seconds: float) -> None:
        self.board = symra.Instance(device="cpu")
        self.seconds = seconds
        self.ramp = (np.arange(count + PERIOD) % PERIOD).astype(np.float32)
        self.round = 0

    def largest(self, values: list[float]) -> list[float]:
        array = np.array(values)
        self.board.world.allreduce(array, op="max")
        return list(array)

    def measure(self, case: Case, metric: str) -> float:
        """Returns microseconds. NumPy rewrites and reads, since it adds the least to a short call."""
        input = case.input.numpy()
        ramp = self.ramp[: len(input)]
        checks = [
            (output.numpy(), summed * self.ramp[offset % PERIOD :][: len(output)] + ranks, summed)
            for output, offset, summed, ranks in case.expected
        ]

        def one_round() -> float:
            self.round = self.round % 1000 + 1
            if metric == "loop":
                self.board.barrier()
            start = time.perf_counter()
            np.add(ramp, self.round + self.board.pe, out=input)
            if metric == "call":
                self.board.barrier()
                start = time.perf_counter()
            case.call()
            end = time.perf_counter()
            peaks = [output.max() for output, _, _ in checks]
            if metric == "loop":
                end = time.perf_counter()
            for (output, base, summed), peak in zip(checks, peaks, strict=True):
                np.subtract(output, summed * self.round, out=scratch[: len(output)])
                if not (peak > 0 and np.array_equal(scratch[: len(output)], base)):
                    sys.exit("a collective gave a wrong result")
            return end - start

        scratch = np.empty(max((len(output) for output, _, _ in checks), default=0), np.float32)
        one_round()
        start = time.perf_counter()
        one_round()
        [per_round] = self.largest([time.perf_counter() - start])
        rounds = max(MIN_ROUNDS, int(self.seconds / per_round))
        return 1e6 * float(np.median(self.largest([one_round() for _ in range(rounds)])))


def main(backend: str, buffers: str, store: str, seconds: str, *names: str) -> None:
    warnings.simplefilter("ignore", FutureWarning)
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    tasks = [name.split(":") for name in names]
    count = max(int(size) for _, size, _ in tasks) // 4 + 256
    timer = Timer(count, float(seconds))
    rank, pes = timer.board.pe, timer.board.pe_count
    dist.init_process_group(backend, store=dist.FileStore(store, -1), rank=rank, world_size=pes)
    zeros = symra.distributed.zeros if buffers == "symmetric" else torch.zeros
    first, second = zeros(count), zeros(count)
    for operation, size, metric in tasks:
        microseconds = timer.measure(make_case(operation, int(size), first, second), metric)
        if rank == 0:
            print("figure", operation, size, metric, microseconds, 0, 0, flush=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    main(*sys.argv[1:])
