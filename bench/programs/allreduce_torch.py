"""Times PyTorch's symmetric-memory allreduce the way that `symra perf` times Symra's on CUDA.

    symra run --mps -n N python3 allreduce_torch.py STORE_FILE SECONDS graph|eager:BYTES:CALLS...

A round writes new data, aligns the PEs, and times CALLS calls and a synchronisation on the host's clock. The
figure is the median over rounds of the slowest PE's time per call.
"""

import os
import statistics
import sys
import time
from collections.abc import Callable

import torch
import torch.distributed as dist
import torch.distributed._symmetric_memory as symm_mem

PE = int(os.environ["SYMRA_PE"])
PES = int(os.environ["SYMRA_PE_COUNT"])
MIN_ROUNDS = 5


def repeated(call: Callable[[], object], calls: int, mode: str) -> Callable[[], object]:
    def loop() -> None:
        for _ in range(calls):
            call()

    if mode == "eager":
        return loop
    call()  # loads the kernel, which a capture must not do
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    graph.capture_begin()
    loop()
    graph.capture_end()
    return lambda: graph.replay()


def seconds_of(work: Callable[[], object]) -> float:
    stream = torch.cuda.current_stream()
    stream.synchronize()
    start = time.perf_counter()
    work()
    stream.synchronize()
    return time.perf_counter() - start


def largest(values: list[float]) -> list[float]:
    tensor = torch.tensor(values, dtype=torch.float64)
    dist.all_reduce(tensor, dist.ReduceOp.MAX)
    return list(tensor.tolist())


class Allreduce:
    def __init__(self, size: int) -> None:
        self.group = dist.group.WORLD.group_name
        self.input = symm_mem.empty(size // 4, dtype=torch.float32, device="cuda:0")
        self.handle = symm_mem.rendezvous(self.input, self.group)
        self.output = torch.empty_like(self.input)
        self.ramp = (torch.arange(size // 4, device="cuda:0") % 4093).float()
        self.round = 0

    def rewrite(self) -> None:
        self.round += 1
        torch.add(self.ramp, self.round + PE, out=self.input)
        self.handle.barrier()

    def check(self, result: torch.Tensor) -> None:
        if not torch.equal(result, PES * (self.ramp + self.round) + PES * (PES - 1) // 2):
            sys.exit("PyTorch's allreduce gave a wrong result")

    def measure(self, algorithm: str, mode: str, calls: int, seconds: float) -> float:
        """Returns microseconds per call."""
        if algorithm == "one-shot":
            operator, result = torch.ops.symm_mem.one_shot_all_reduce_out.default, self.output
            arguments: tuple[object, ...] = (self.input, "sum", self.group, self.output)
        else:
            operator, result = torch.ops.symm_mem.two_shot_all_reduce_.default, self.input
            arguments = (self.input, "sum", self.group)
        work = repeated(lambda: operator(*arguments), calls, mode)

        def one_round() -> float:
            self.rewrite()
            elapsed = seconds_of(work)
            if result is self.input:  # repeating a call in place has overflowed the sums
                self.rewrite()
                operator(*arguments)
            self.check(result)
            return elapsed

        one_round()
        [per_round] = largest([seconds_of(one_round)])
        rounds = max(MIN_ROUNDS, int(seconds / per_round))
        return 1e6 * statistics.median(largest([one_round() for _ in range(rounds)])) / calls


def copy_bandwidth() -> float:
    """In GB/s, counting the bytes read and the bytes written."""
    size, copies = 1 << 30, 10
    source = torch.randn(size // 4, device="cuda:0")
    target = torch.empty_like(source)
    work = repeated(lambda: target.copy_(source), copies, "eager")
    return 2 * size * copies / statistics.median(seconds_of(work) for _ in range(MIN_ROUNDS)) / 1e9


def use_one_gpu() -> None:
    torch.cuda.set_device(0)
    torch.cuda.set_stream(torch.cuda.Stream())  # the default stream cannot be captured
    # Older versions need this call, and newer ones have dropped it.
    if enable := getattr(symm_mem, "enable_symm_mem_for_group", None):
        enable(dist.group.WORLD.group_name)


def main(store: str, seconds: str, *tasks: str) -> None:
    os.environ["TORCH_SYMM_MEM_ALLOW_OVERLAPPING_DEVICES"] = "1"
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    dist.init_process_group("gloo", init_method=f"file://{store}", rank=PE, world_size=PES)
    use_one_gpu()

    # All buffers live to the end, because freeing one can block behind a peer's spinning kernel.
    buffers: dict[str, Allreduce] = {}
    for task in tasks:
        mode, size, calls = task.split(":")
        if size not in buffers:
            buffers[size] = Allreduce(int(size))
        for algorithm in ("one-shot", "two-shot"):
            microseconds = buffers[size].measure(algorithm, mode, int(calls), float(seconds))
            if PE == 0:
                print("figure", task, algorithm, microseconds, flush=True)
    if PE == 0:
        print("copy", copy_bandwidth(), flush=True)
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    main(*sys.argv[1:])
