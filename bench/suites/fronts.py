"""The C fronts: against Open MPI's OpenSHMEM, and their collectives against the C++ API too."""

import dataclasses

from driver.bench import Bench
from driver.contenders import Contender
from driver.figures import Task
from driver.peers import Peers
from driver.sizes import KIB, MIB

TRANSFERS = {
    "put-value": [8],
    "get-value": [8],
    "put": [8, 64, 512],
    "get": [8, 64, 512],
    "put-strided": [32, 512],
    "get-strided": [32, 512],
}
COLLECTIVES = ["barrier", "allreduce", "all-gather", "all-to-all", "broadcast"]
COLLECTIVE_SIZES = [8, KIB, 64 * KIB, 4 * MIB]
PATTERN_COLLECTIVES = [
    "sum",
    "max-in-place",
    "scan",
    "broadcast",
    "fcollect",
    "collect",
    "alltoall",
    "alltoalls",
]
PATTERNS = {
    "barrier": [0],
    **{name: [8, 1000, 20_008, 1_000_008] for name in PATTERN_COLLECTIVES},
    "put-signal": [8, 1000],
    **{name: [8] for name in ("wait-any", "test-loop", "lock", "contended-lock")},
}


def open_shmem(peers: Peers) -> list[Contender]:
    # Without the threshold, UCX makes a system call for every get, but not for an atomic fetch.
    program = peers.open_shmem("transfers_shmem.cpp")
    set_ups = [
        (program.set_up("oshmem", "--bind-to", "core", UCX_ZCOPY_THRESH="inf"), "g"),
        (program.set_up("oshmem-default", "--bind-to", "core"), "atomic-fetch"),
    ]
    return [dataclasses.replace(shmem, program=[*shmem.program, get]) for shmem, get in set_ups]


def open_shmem_sets(peers: Peers) -> list[Contender]:
    program = peers.open_shmem("patterns_shmem.cpp")
    set_ups = [
        program.set_up("oshmem", "--bind-to", "core", UCX_ZCOPY_THRESH="inf"),
        program.set_up("oshmem-default", "--bind-to", "core"),
    ]
    return [dataclasses.replace(shmem, program=[*shmem.program, "set"]) for shmem in set_ups]


def compare_transfers(bench: Bench) -> None:
    def tasks(place: str) -> list[Task]:
        return bench.select(
            Task(operation, size, place, unit="M/s")
            for operation, sizes in TRANSFERS.items()
            for size in sizes
        )

    atomics = bench.select(Task("fetch-add", 8, place, unit="M/s") for place in ("heap", "global"))
    # ACLSHMEM has no atomics on the host, and no symmetric globals.
    bench.compare([bench.symra("bench_fronts", "aclshmem", name="symra-aclshmem")], tasks("heap"))
    contenders = [bench.symra("bench_transfers", "g", name="symra-openshmem"), *bench.peers_from(open_shmem)]
    bench.compare(contenders, [*tasks("heap"), *tasks("global"), *atomics])


def compare_collectives(bench: Bench) -> None:
    contenders = [
        bench.symra("bench_fronts", "collectives", name="symra-openshmem"),
        bench.symra("bench_collectives", "symmetric", name="c++-api"),
    ]
    tasks = (
        Task(operation, size, "loop")
        for operation in COLLECTIVES
        for size in ([0] if operation == "barrier" else bench.choices.sizes or COLLECTIVE_SIZES)
    )
    bench.compare(contenders, bench.select(tasks))


def compare_patterns(bench: Bench) -> None:
    contenders = [
        bench.symra("bench_patterns", members, name=f"symra-{members}")
        for members in ("team", "set", "threaded-set")
    ]
    tasks = bench.select(
        Task(operation, size, place)
        for place in ("heap", "global")
        for operation, sizes in PATTERNS.items()
        for size in sizes
    )
    peers = bench.peers_from(open_shmem_sets) if tasks else []
    # With its threshold set, Open MPI never sees a global variable change while it polls.
    polls = [
        task for task in tasks if task.metric == "global" and task.operation in ("wait-any", "test-loop")
    ]
    bench.compare([*contenders, *peers], [task for task in tasks if task not in polls])
    bench.compare([*contenders, *(peer for peer in peers if peer.name != "oshmem")], polls)


def run(bench: Bench) -> None:
    compare_transfers(bench)
    compare_collectives(bench)
    compare_patterns(bench)
