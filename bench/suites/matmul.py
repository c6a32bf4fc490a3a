"""The fused matmul operators, untuned and on prepared weights, as `symra matmul` times them.

On the CPU, with one thread per PE: against their own GEMM alone and with Symra's collective, oneDNN with each
MPI, and torch.matmul with gloo. On one GPU under MPS: against PyTorch's fused operators.
"""

import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from driver.bench import Bench
from driver.contenders import Contender
from driver.figures import Task
from driver.peers import BENCH, Peers, require_module

from suites import collectives, cuda

ALLREDUCE, GATHER, SCATTER = "matmul-allreduce", "allgather-matmul", "matmul-reduce-scatter"
# M counts all PEs' rows.
CPU_SHAPES = [
    (1, 4096, 4096),
    (4, 7168, 4096),
    (16, 4096, 3072),
    (128, 2048, 4096),
    (502, 2053, 1021),
    (512, 128, 4096),
]
CPU_KINDS = [(ALLREDUCE, "bf16"), (ALLREDUCE, "f16"), (ALLREDUCE, "f32"), (GATHER, "bf16"), (SCATTER, "bf16")]
CUDA_SHAPES = [(64, 4096, 4096), (1024, 2048, 4096), (8192, 2048, 4096), (8192, 7168, 8192)]
CUDA_KINDS = [(SCATTER, "bf16"), (GATHER, "bf16")]
DECODE_ROWS = 16
SOURCE = "matmul_mpi.cpp"
TIMEOUT = 300


def _problems(
    bench: Bench, kinds: Iterable[tuple[str, str]], shapes: Sequence[tuple[int, int, int]], pes: int
) -> list[str]:
    """The peers need equal shares. `--operations` keeps the names that have all the listed parts."""
    names = [
        f"{operator},{dtype},{m},{k},{n}"
        for operator, dtype in kinds
        for m, k, n in (shapes[::3] if bench.choices.quick else shapes)
        if operator == ALLREDUCE or m % pes == 0
    ]
    return [name for name in names if set(bench.choices.operations) <= set(name.split(","))]


def _time_symra(symra: Contender, problem: str, pes: int, *options: str) -> dict[str, float]:
    """Returns the microseconds of "fused", "GEMM alone" and "unfused pair"."""
    operator, dtype, m, k, n = problem.split(",")
    rows = int(m) // pes if operator == GATHER else m
    options += ("--op", operator, "--dtype", dtype, "--shape", f"{rows},{k},{n}", "--table", "none")
    output = symra.launch(pes, "matmul", "--trans-b", *options, timeout=TIMEOUT)
    times = re.findall(r"^(fused|GEMM alone|unfused pair) +([\d.]+)", output, re.MULTILINE)
    return {name: float(microseconds) for name, microseconds in times}


def _time_torch(
    torch: Contender, mode: str, problems: Sequence[str], pes: int
) -> dict[str, tuple[float, float]]:
    with tempfile.TemporaryDirectory() as folder:
        output = torch.launch(
            pes, Path(folder, "store"), *(f"{mode}:{name}" for name in problems), timeout=TIMEOUT
        )
    figures = re.findall(r"^figure \w+:(\S+) (\S+) (\S+)$", output, re.MULTILINE)
    return {name: (float(both), float(gemm)) for name, both, gemm in figures}


def _with_onednn(make: Callable[[Peers, str], list[Contender]]) -> Callable[[Peers], list[Contender]]:
    def onednn_and_mpi(peers: Peers) -> list[Contender]:
        return make(replace(peers, libraries=["-ldnnl"]), SOURCE)

    return onednn_and_mpi


def _torch_peers(bench: Bench, set_up: Callable[[list[str | Path]], Contender]) -> list[Contender]:
    def pytorch(_: Peers) -> list[Contender]:
        require_module("torch")
        return [set_up([sys.executable, BENCH / "programs/matmul_torch.py"])]

    return bench.peers_from(pytorch)


def _wanted(bench: Bench, *metrics: str) -> list[str]:
    return [metric for metric in metrics if metric in (bench.choices.metrics or [metric])]


def _run_on_cpu(bench: Bench, pes: int) -> None:
    problems = _problems(bench, CPU_KINDS, CPU_SHAPES, pes)
    decode = [name for name in problems if int(name.split(",")[2]) <= DECODE_ROWS]
    against = {"gemm": problems, "pair": problems, "mpi": problems, "torch": decode}
    against = {metric: against[metric] for metric in _wanted(bench, *against) if against[metric]}
    symra = bench.symra("symra")
    makers = map(_with_onednn, (collectives.open_mpi, collectives.mpich, collectives.intel_mpi))
    mpis = bench.peers_from(*makers) if "mpi" in against else []
    torches = _torch_peers(bench, lambda program: replace(symra, name="torch-gloo", program=program))
    for _ in range(bench.choices.passes):
        for problem in dict.fromkeys(name for names in against.values() for name in names):
            bench.show_progress(problem)
            # The speed of memory wanders more than that of arithmetic.
            repeats = 25 if problem in decode else 7
            times = _time_symra(symra, problem, pes, "--device=cpu", "--threads=1", f"--repeats={repeats}")
            for metric in (metric for metric, names in against.items() if problem in names):
                bench.record("symra", Task(problem, 0, metric, pes), times["fused"])
            if "gemm" in against:
                bench.record("gemm-alone", Task(problem, 0, "gemm", pes), times["GEMM alone"])
            if "pair" in against:
                bench.record("unfused-pair", Task(problem, 0, "pair", pes), times["unfused pair"])
        if mpis:
            bench.compare(mpis, [Task(problem, 0, "mpi", pes) for problem in problems], passes=1)
        for torch in torches if "torch" in against else ():
            with bench.attempt(torch.name):
                for problem, (both, _gemm) in _time_torch(torch, "gloo", decode, pes).items():
                    bench.record(torch.name, Task(problem, 0, "torch", pes), both)


def _run_on_cuda(bench: Bench, pes: int) -> None:
    def record(library: str, problem: str, mode: str, both: float, gemm: float) -> None:
        bench.record(library, Task(problem, 0, mode, pes), both)
        # Noise can make the difference negative, which has no ratio.
        bench.record(library, Task(problem, 0, f"{mode}-above-gemm", pes), max(both - gemm, 0.1))

    problems = _problems(bench, CUDA_KINDS, CUDA_SHAPES, pes)
    symra = cuda.under_mps(bench, "symra", [bench.binary("symra")])
    for mode in _wanted(bench, *cuda.PERF_MODES) if problems else ():
        for problem in problems:
            with bench.attempt(symra.name):
                options = ("--device", "cuda", "--mode", cuda.PERF_MODES[mode], "--repeats", "15")
                own = _time_symra(symra, problem, pes, *options)
                record(symra.name, problem, mode, own["fused"], own["GEMM alone"])
        for torch in _torch_peers(bench, lambda program: cuda.under_mps(bench, "torch", program)):
            with bench.attempt(torch.name):
                for problem, times in _time_torch(torch, mode, problems, pes).items():
                    record(torch.name, problem, mode, *times)


def run(bench: Bench) -> None:
    has_gpu = cuda.has_gpu(bench)
    for pes in bench.choices.pe_counts or [2]:
        if pes <= len(bench.cores):
            with bench.attempt("symra"):
                _run_on_cpu(bench, pes)
        else:
            bench.note(f"SKIPPED {pes} PEs on the CPU: there are only {len(bench.cores)} cores")
        if has_gpu:
            _run_on_cuda(bench, pes)
