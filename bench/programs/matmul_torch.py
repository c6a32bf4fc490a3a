"""Times PyTorch's matmul and collective the way that `symra matmul` times Symra's.

    symra run -n N python3 matmul_torch.py STORE_FILE gloo|eager|graph:OPERATOR,TYPE,M,K,N...

`gloo` is torch.matmul and a gloo collective on one CPU thread; the others are the fused operators of its
symmetric memory on a GPU. M counts all PEs' rows. Each figure is for the faster layout of the weights.
"""

import os
import statistics
import sys
import time
from collections.abc import Callable

import torch
import torch.distributed as dist
from allreduce_torch import PE, PES, largest, repeated, seconds_of, use_one_gpu

TYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32}
ROUNDS = 7
CUDA_CALLS = 10

Call = Callable[[], torch.Tensor]


def with_gloo(operator: str, a: torch.Tensor, b: torch.Tensor) -> Call:
    gathers = operator == "allgather-matmul"
    all_of_a = a.repeat(PES, 1) if gathers else a
    c = a.new_empty(len(all_of_a), b.shape[1])
    share = c[: len(c) // PES].clone()

    def call() -> torch.Tensor:
        if gathers:
            dist.all_gather_into_tensor(all_of_a, a)
        torch.matmul(all_of_a, b, out=c)
        if operator == "matmul-reduce-scatter":
            dist.reduce_scatter_tensor(share, c)
            return share
        if not gathers:
            dist.all_reduce(c)
        return c

    return call


def fused_on_cuda(operator: str, a: torch.Tensor, b: torch.Tensor) -> Call:
    group = dist.group.WORLD.group_name
    if operator == "allgather-matmul":
        return lambda: torch.ops.symm_mem.fused_all_gather_matmul(a, [b], 0, group, return_A=False)[1][0]
    return lambda: torch.ops.symm_mem.fused_matmul_reduce_scatter(a, b, "sum", 0, group)


def host_seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def microseconds(call: Callable[[], object], mode: str) -> float:
    work = call if mode == "gloo" else repeated(call, CUDA_CALLS, mode)
    times = []
    for _ in range(1 + ROUNDS):
        dist.barrier()
        times.append(host_seconds(work) if mode == "gloo" else seconds_of(work) / CUDA_CALLS)
    return 1e6 * statistics.median(largest(times[1:]))


def measure(mode: str, operator: str, dtype: torch.dtype, m: int, k: int, n: int) -> tuple[float, float]:
    """Returns the microseconds of the operator, and of its GEMM alone."""
    device = "cpu" if mode == "gloo" else "cuda:0"
    torch.manual_seed(0)  # All PEs get the same operands, so each can check its result alone.
    gathers = operator == "allgather-matmul"
    a = torch.rand(m // PES if gathers else m, k, dtype=dtype, device=device) - 0.5
    all_of_a = a.repeat(PES, 1) if gathers else a
    stored = torch.rand(n, k, dtype=dtype, device=device) - 0.5
    layouts = [stored.t(), stored.view(k, n)]
    if mode == "gloo":  # One layout can be hundreds of times slower, so a narrow sample decides.
        samples = [stored[:256].t(), stored[:256].view(k, -1)]
        times = largest([min(host_seconds(lambda: all_of_a @ b) for _ in range(2)) for b in samples])  # noqa: B023
        layouts = [b for b, seconds in zip(layouts, times, strict=True) if seconds <= 3 * min(times)]

    figures = []
    for b in layouts:
        call = (with_gloo if mode == "gloo" else fused_on_cuda)(operator, a, b)
        first_row = PE * (m // PES) if operator == "matmul-reduce-scatter" else 0
        wanted = (1 if gathers else PES) * all_of_a[first_row].float() @ b[:, :256].float()
        torch.testing.assert_close(call()[0, :256].float(), wanted, atol=0.25, rtol=0.05)
        figures.append((microseconds(call, mode), microseconds(lambda: all_of_a @ b, mode)))  # noqa: B023
    return min(figures)


def main(store: str, *tasks: str) -> None:
    os.environ["TORCH_SYMM_MEM_ALLOW_OVERLAPPING_DEVICES"] = "1"
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    dist.init_process_group("gloo", init_method=f"file://{store}", rank=PE, world_size=PES)
    if not tasks[0].startswith("gloo"):
        use_one_gpu()
    for task in tasks:
        mode, problem = task.split(":")
        operator, dtype, *sizes = problem.split(",")
        both, gemm = measure(mode, operator, TYPES[dtype], *map(int, sizes))
        if PE == 0:
            print("figure", task, both, gemm, flush=True)
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    main(*sys.argv[1:])
