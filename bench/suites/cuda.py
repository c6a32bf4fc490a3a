"""The f32 allreduce with all PEs on one GPU under MPS, against PyTorch's symmetric memory."""

import json
import os
import sys
import tempfile
from pathlib import Path

from driver import process
from driver.bench import Bench
from driver.contenders import Contender
from driver.figures import Task, group_by
from driver.peers import BENCH, Peers, require_module
from driver.sizes import KIB, MIB

SIZES = [KIB, 4 * KIB, 16 * KIB, 64 * KIB, 256 * KIB, MIB, 4 * MIB, 16 * MIB, 64 * MIB, 256 * MIB]
QUICK_SIZES = [KIB, 256 * KIB, 4 * MIB, 64 * MIB]
PERF_MODES = {"graph": "graph", "eager": "stream"}
TIMEOUT = 60
SHARE_FROM = 16 * MIB


def under_mps(bench: Bench, name: str, program: process.Command) -> Contender:
    """All PEs get the same card, however many the machine has."""
    card = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    return Contender(name, [bench.binary("symra"), "run", "--mps"], program, {"CUDA_VISIBLE_DEVICES": card})


def has_gpu(bench: Bench) -> bool:
    """Notes which card there is, or that there is none."""
    info = json.loads(process.run([bench.binary("symra"), "info", "--json"], TIMEOUT))
    cards = [device["name"] for device in info["devices"] if device["device"] == "cuda"]
    bench.note(
        f"all PEs share one {cards[0]}; nothing crosses NVLink" if cards else "SKIPPED: Symra sees no GPU"
    )
    return bool(cards)


def _time_symra(bench: Bench, tasks: list[Task], folder: Path) -> dict[Task, int]:
    """Returns the calls per round that `symra perf` chose, for PyTorch to use too."""
    perf = under_mps(bench, "symra", [bench.binary("symra"), "perf", "allreduce", "--device", "cuda"])
    calls = {}
    for metric, group in group_by(tasks, lambda task: task.metric).items():
        results = folder / f"{metric}.json"
        options = ["--mode", PERF_MODES[metric], "--sizes", ",".join(str(task.size) for task in group)]
        options += ["--seconds", str(bench.choices.seconds), "--json", str(results)]
        with bench.attempt(perf.name):
            perf.launch(group[0].pes, *options, timeout=TIMEOUT)
            for task, result in zip(group, json.loads(results.read_text())["results"], strict=True):
                bench.record(perf.name, task, result["median_us"])
                calls[task] = result["calls"]
    return calls


def _time_torch(bench: Bench, torch: Contender, calls: dict[Task, int], folder: Path) -> None:
    by_name = {f"{task.metric}:{task.size}:{count}": task for task, count in calls.items()}
    pes = next(iter(calls)).pes
    with bench.attempt(torch.name):
        output = torch.launch(pes, folder / "store", str(bench.choices.seconds), *by_name, timeout=TIMEOUT)
        for line in output.splitlines():
            match line.split():
                case ["figure", name, algorithm, microseconds]:
                    bench.record(f"torch-{algorithm}", by_name[name], float(microseconds))
                case ["copy", bandwidth]:
                    bench.record("torch", Task("copy", 0, "read-plus-written", pes, "GB/s"), float(bandwidth))


def _record_shares(bench: Bench) -> None:
    """An allreduce reads every PE's input and writes every PE's output, all on the one card."""
    copies = [figure.value for figure in (*bench.figures, *bench.saved) if figure.task.operation == "copy"]
    for figure in list(bench.figures) if copies else ():
        task = figure.task
        if figure.library == "symra" and task.metric == "graph" and task.size >= SHARE_FROM:
            bandwidth = 2 * task.pes * task.size / figure.value / 1e3
            share = Task(task.operation, task.size, "share-of-copy", task.pes, "%")
            bench.record("symra", share, 100 * bandwidth / max(copies))


def run(bench: Bench) -> None:
    def pytorch(_: Peers) -> list[Contender]:
        require_module("torch")
        return [under_mps(bench, "torch", [sys.executable, BENCH / "programs/allreduce_torch.py"])]

    if not has_gpu(bench):
        return
    sizes = bench.choices.sizes or (QUICK_SIZES if bench.choices.quick else SIZES)
    for pes in bench.choices.pe_counts or [2, 4]:
        tasks = bench.select(Task("allreduce", size, metric, pes) for metric in PERF_MODES for size in sizes)
        with tempfile.TemporaryDirectory() as folder:
            calls = _time_symra(bench, tasks, Path(folder))
            for torch in bench.peers_from(pytorch) if calls else ():
                _time_torch(bench, torch, calls, Path(folder))
    _record_shares(bench)
