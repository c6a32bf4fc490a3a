"""Times Symra's CUDA allreduce from Python. Its arguments and method are allreduce_torch.py's."""

import statistics
import sys
from collections.abc import Callable

import torch
import torch.distributed as dist
from allreduce_torch import MIN_ROUNDS, PE, PES, largest, repeated, seconds_of

import symra.distributed


def measure(size: int, way: str, mode: str, calls: int, seconds: float) -> float:
    """Returns microseconds per call."""
    instance = symra.distributed.instance(device="cuda:0")
    input, output = (instance.zeros(size // 4) for _ in range(2))
    ramp = (torch.arange(size // 4, device="cuda:0") % 4093).float()
    ways: dict[str, tuple[Callable[[], object], torch.Tensor]] = {
        "direct": (lambda: instance.world.allreduce(output, input), output),
        "distributed": (lambda: dist.all_reduce(input), input),
    }
    call, result = ways[way]
    work = repeated(call, calls, mode)

    def one_round(number: int) -> float:
        torch.add(ramp, number + PE, out=input)
        instance.barrier()
        elapsed = seconds_of(work)
        if result is input:  # repeating a call in place has overflowed the sums
            torch.add(ramp, number + PE, out=input)
            call()
        if not torch.equal(result, PES * (ramp + number) + sum(range(PES))):
            sys.exit("Symra's allreduce gave a wrong result")
        return elapsed

    one_round(0)
    [per_round] = largest([seconds_of(lambda: one_round(1))])
    rounds = max(MIN_ROUNDS, int(seconds / per_round))
    return 1e6 * statistics.median(largest([one_round(2 + number) for number in range(rounds)])) / calls


def main(store: str, seconds: str, *tasks: str) -> None:
    dist.init_process_group("symra", init_method=f"file://{store}", rank=PE, world_size=PES)
    torch.cuda.set_device(0)
    torch.cuda.set_stream(torch.cuda.Stream())  # the default stream cannot be captured
    for task in tasks:
        mode, size, calls = task.split(":")
        for way in ("direct", "distributed"):
            microseconds = measure(int(size), way, mode, int(calls), float(seconds))
            if PE == 0:
                print("figure", task, way, microseconds, flush=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    main(*sys.argv[1:])
