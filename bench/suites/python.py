"""The Python package: torch.distributed against gloo, direct calls against C++, and CUDA from Python."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path

from driver import process
from driver.bench import Bench
from driver.contenders import Contender
from driver.figures import Task
from driver.peers import BENCH, Peers
from driver.sizes import KIB, MIB

from suites import cuda

OPERATIONS = [
    *("barrier", "allreduce", "allreduce-async", "reduce", "broadcast", "all-gather", "all-gather-list"),
    *("reduce-scatter", "reduce-scatter-list", "all-to-all", "all-to-all-list", "gather", "scatter", "send"),
]
SIZES = [8, KIB, 16 * KIB, 256 * KIB, 4 * MIB, 64 * MIB]
QUICK_SIZES = [8, 256 * KIB, 4 * MIB]
WAYS_TO_TRAIN = ["ddp", "fsdp2", "dtensor"]
MODEL_SIZES = [512 * KIB, 32 * MIB]
DIRECT_CALLS = {"barrier": [0], "allreduce": [8, KIB], "put": [8, KIB], "get": [8, KIB], "fetch-add": [8]}
TIMEOUT = 120


def _needs_pytorch(run: Callable[[Bench], None]) -> Callable[[Bench], None]:
    def run_if_possible(bench: Bench) -> None:
        try:
            process.run([bench.binary("symra-python"), "-c", "import torch, symra"], TIMEOUT)
        except process.CommandError:
            bench.note("SKIPPED: this build has no Python package, or its Python has no PyTorch")
        else:
            run(bench)

    return run_if_possible


def _program(bench: Bench, name: str, *arguments: str) -> process.Command:
    return [bench.binary("symra-python"), BENCH / "programs" / name, *arguments]


def _contender(bench: Bench, name: str, program: process.Command, binding: str = "auto") -> Contender:
    return Contender(name, [bench.binary("symra"), "run", "--bind", binding], program)


def _gloo(bench: Bench, program: process.Command) -> list[Contender]:
    def gloo(_: Peers) -> list[Contender]:
        """Its threads sometimes do better if they may move between cores."""
        return [_contender(bench, "gloo", program), _contender(bench, "gloo-unbound", program, "none")]

    return bench.peers_from(gloo)


@_needs_pytorch
def run_distributed(bench: Bench) -> None:
    sizes = bench.choices.sizes or (QUICK_SIZES if bench.choices.quick else SIZES)
    contenders = [
        _contender(bench, f"symra-{buffers}", _program(bench, "collectives_torch.py", "symra", buffers))
        for buffers in ("ordinary", "symmetric")
    ]
    contenders += _gloo(bench, _program(bench, "collectives_torch.py", "gloo", "ordinary"))
    for pes in bench.choices.pe_counts or [2]:
        tasks = bench.select(
            Task(operation, size, metric, pes)
            for metric in ("call", "loop")
            for operation in OPERATIONS
            for size in ([0] if operation == "barrier" else sizes)
        )
        bench.compare(contenders, tasks)


@_needs_pytorch
def run_training(bench: Bench) -> None:
    contenders = [
        _contender(bench, "symra", _program(bench, "training_torch.py", "symra")),
        *_gloo(bench, _program(bench, "training_torch.py", "gloo")),
    ]
    for pes in bench.choices.pe_counts or [2]:
        sizes = bench.choices.sizes or MODEL_SIZES
        tasks = bench.select(Task(way, size, "step", pes) for way in WAYS_TO_TRAIN for size in sizes)
        bench.compare(contenders, tasks)


@_needs_pytorch
def run_direct(bench: Bench) -> None:
    contenders = [
        _contender(bench, f"symra-{library}", _program(bench, "calls_python.py", library))
        for library in ("numpy", "torch")
    ]
    tasks = bench.select(Task(name, size) for name, sizes in DIRECT_CALLS.items() for size in sizes)
    bench.compare(contenders, tasks)
    for task in tasks:
        with tempfile.NamedTemporaryFile("r") as results, bench.attempt("symra perf"):
            options = ["--device=cpu", "--calls=256", f"--sizes={task.size or 8}", f"--json={results.name}"]
            bench.symra("symra", "perf", task.operation, *options).launch(task.pes, timeout=TIMEOUT)
            bench.record("symra-c++", task, json.load(results)["results"][0]["median_us"])


@_needs_pytorch
def run_cuda(bench: Bench) -> None:
    def pytorch(_: Peers) -> list[Contender]:
        return [cuda.under_mps(bench, "torch", _program(bench, "allreduce_torch.py"))]

    if not cuda.has_gpu(bench):
        return
    sizes = bench.choices.sizes or (cuda.QUICK_SIZES if bench.choices.quick else cuda.SIZES)
    ours = cuda.under_mps(bench, "symra", _program(bench, "allreduce_python.py"))
    for pes in bench.choices.pe_counts or [2, 4]:
        tasks = bench.select(Task("allreduce", size, mode, pes) for mode in cuda.PERF_MODES for size in sizes)
        by_name = {f"{task.metric}:{task.size}:{256 if task.size <= MIB else 16}": task for task in tasks}
        for contender in [ours, *bench.peers_from(pytorch)] if tasks else ():
            with tempfile.TemporaryDirectory() as folder, bench.attempt(contender.name):
                arguments = [Path(folder) / "store", str(bench.choices.seconds), *by_name]
                for line in contender.launch(pes, *map(str, arguments), timeout=TIMEOUT).splitlines():
                    if line.startswith("figure "):
                        _, name, way, microseconds = line.split()
                        bench.record(f"{contender.name}-{way}", by_name[name], float(microseconds))
