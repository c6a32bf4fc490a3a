"""What a job costs before it does anything: the time to start and end it, and the memory it holds."""

import time

from driver.bench import Bench
from driver.contenders import Contender
from driver.figures import Task
from driver.peers import Peers
from driver.sizes import MIB


def open_shmem(peers: Peers) -> list[Contender]:
    return [peers.open_shmem("empty_shmem.cpp").set_up("oshrun")]


def time_launches(bench: Bench, contender: Contender, task: Task) -> None:
    with bench.attempt(contender.name):
        contender.launch(task.pes, timeout=30)  # fills the page cache
        for _ in range(bench.choices.passes):
            start = time.perf_counter()
            contender.launch(task.pes, timeout=30)
            bench.record(contender.name, task, 1e3 * (time.perf_counter() - start))


def run(bench: Bench) -> None:
    for task in bench.select(
        Task("empty-job", 0, "wall", pes, "ms") for pes in bench.choices.pe_counts or [2]
    ):
        for contender in [bench.symra("bench_empty"), *bench.peers_from(open_shmem)]:
            time_launches(bench, contender, task)

    for task in bench.select(
        Task("memory", 64 * MIB, "per-pe", pes, "MiB") for pes in bench.choices.pe_counts or [8]
    ):
        bench.compare([bench.symra("bench_memory")], [task], passes=1)
        bench.note(
            "memory is the mean of the whole processes' PSS, C++ runtime included, plus shared pages"
            " committed but untouched, after each collective has run on ordinary buffers, since freed"
        )
