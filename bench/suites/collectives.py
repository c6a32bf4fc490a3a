"""The collectives, on symmetric and on ordinary buffers, against three MPI libraries."""

import dataclasses
from collections.abc import Sequence

from driver.bench import Bench
from driver.contenders import Contender
from driver.figures import Task
from driver.peers import Peers
from driver.sizes import KIB, MIB

OPERATIONS = ["barrier", "allreduce", "reduce", "reduce-scatter", "all-gather", "all-to-all", "broadcast"]
SIZES = [8, 64, 256, KIB, 4 * KIB, 16 * KIB, 64 * KIB, 256 * KIB, MIB, 4 * MIB, 16 * MIB, 64 * MIB]
QUICK_SIZES = [8, KIB, 16 * KIB, 256 * KIB, 4 * MIB]
AWKWARD_OPERATIONS = [
    *(f"{operation}/skewed" for operation in OPERATIONS[1:]),
    *(f"{operation}/in-place" for operation in OPERATIONS[1:-1]),
    "allreduce/max",
    "allreduce/i64",
    "allreduce/i64/max/in-place/skewed",
]
AWKWARD_SIZES = [56, 1400, 11_000, 93_000, 700_008, 5_300_024, 41_000_008]
SOURCE = "collectives_mpi.cpp"
# Turns are short, so that the libraries meet the machine in the same state.
TASKS_PER_TURN = 32


def open_mpi(peers: Peers, source: str = SOURCE) -> list[Contender]:
    """Neither transport wins at every size."""
    program = peers.open_mpi(source)
    bind = ["--bind-to", "core"]
    return [
        program.set_up(
            "ompi-ucx", *bind, OMPI_MCA_pml="ucx", OMPI_MCA_pml_ucx_tls="any", OMPI_MCA_pml_ucx_devices="any"
        ),
        program.set_up("ompi-ob1", *bind, OMPI_MCA_pml="ob1"),
    ]


def mpich(peers: Peers, source: str = SOURCE) -> list[Contender]:
    return [peers.mpich(source).set_up("mpich", "-bind-to", "core")]


def intel_mpi(peers: Peers, source: str = SOURCE) -> list[Contender]:
    return [peers.intel_mpi(source).set_up("intel", I_MPI_PIN_DOMAIN="core")]


def both_buffers(bench: Bench) -> list[Contender]:
    return [
        bench.symra("bench_collectives", kind, name=f"symra-{kind}") for kind in ("symmetric", "ordinary")
    ]


def _compare(
    bench: Bench, contenders: list[Contender], operations: Sequence[str], sizes: Sequence[int]
) -> None:
    for pes in bench.choices.pe_counts or [2]:
        if pes > len(bench.cores):
            bench.note(f"SKIPPED {pes} PEs: they spin, and there are only {len(bench.cores)} cores")
            continue
        tasks = bench.select(
            Task(operation, size, metric, pes)
            for operation in operations
            for size in ([0] if operation == "barrier" else bench.choices.sizes or sizes)
            for metric in ("call", "loop")
        )
        for first in range(0, len(tasks), TASKS_PER_TURN):
            bench.compare(contenders, tasks[first : first + TASKS_PER_TURN])


def run(bench: Bench) -> None:
    contenders = [*both_buffers(bench), *bench.peers_from(open_mpi, mpich, intel_mpi)]
    _compare(bench, contenders, OPERATIONS, QUICK_SIZES if bench.choices.quick else SIZES)


def run_awkward(bench: Bench) -> None:
    contenders = [*both_buffers(bench), *bench.peers_from(open_mpi, mpich, intel_mpi)]
    _compare(bench, contenders, AWKWARD_OPERATIONS, AWKWARD_SIZES)


def run_interfaces(bench: Bench) -> None:
    ours = [
        bench.symra("bench_collectives", "symmetric", name="symra-host"),
        *(
            bench.symra("bench_interfaces", interface, name=f"symra-{interface}")
            for interface in ("subteam", "stream", "graph", "kernel")
        ),
    ]
    _compare(bench, [*ours, *bench.peers_from(open_mpi, mpich, intel_mpi)], OPERATIONS, AWKWARD_SIZES[:-1])


def run_choice(bench: Bench) -> None:
    """The automatic choice against each algorithm that can be forced."""
    automatic = bench.symra("bench_collectives", "symmetric")
    forced = [
        dataclasses.replace(automatic, name=algorithm, environment={"SYMRA_ALGORITHM": algorithm})
        for algorithm in ("staged", "staged-two-hop", "direct")
    ]
    _compare(bench, [automatic, *forced], OPERATIONS[1:], [1 << shift for shift in range(3, 29)])
