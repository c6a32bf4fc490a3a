"""The C fronts: short transfers against Open MPI's OpenSHMEM, and collectives against the C++ API."""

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


def open_shmem(peers: Peers) -> list[Contender]:
    # Without the threshold, UCX makes a system call for every get, but not for an atomic fetch.
    program = peers.open_shmem("transfers_shmem.cpp")
    set_ups = [
        (program.set_up("oshmem", "--bind-to", "core", UCX_ZCOPY_THRESH="inf"), "g"),
        (program.set_up("oshmem-default", "--bind-to", "core"), "atomic-fetch"),
    ]
    return [dataclasses.replace(shmem, program=[*shmem.program, get]) for shmem, get in set_ups]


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


def run(bench: Bench) -> None:
    compare_transfers(bench)
    compare_collectives(bench)
