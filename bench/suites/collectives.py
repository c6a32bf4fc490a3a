"""The f32 collectives, on symmetric and on ordinary buffers, against three MPI libraries."""

from driver.bench import Bench
from driver.contenders import Contender
from driver.figures import Task
from driver.peers import Peers
from driver.sizes import KIB, MIB

OPERATIONS = ["barrier", "allreduce", "reduce", "reduce-scatter", "all-gather", "all-to-all", "broadcast"]
SIZES = [8, 64, 256, KIB, 4 * KIB, 16 * KIB, 64 * KIB, 256 * KIB, MIB, 4 * MIB, 16 * MIB, 64 * MIB]
QUICK_SIZES = [8, KIB, 16 * KIB, 256 * KIB, 4 * MIB]
SOURCE = "collectives_mpi.cpp"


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


def run(bench: Bench) -> None:
    sizes = bench.choices.sizes or (QUICK_SIZES if bench.choices.quick else SIZES)
    contenders = [
        bench.symra("bench_collectives", "symmetric", name="symra-symmetric"),
        bench.symra("bench_collectives", "ordinary", name="symra-ordinary"),
        *bench.peers_from(open_mpi, mpich, intel_mpi),
    ]
    for pes in bench.choices.pe_counts or [2]:
        if pes > len(bench.cores):
            bench.note(f"SKIPPED {pes} PEs: they spin, and there are only {len(bench.cores)} cores")
            continue
        for operation in OPERATIONS:
            tasks = bench.select(
                Task(operation, size, metric, pes)
                for size in ([0] if operation == "barrier" else sizes)
                for metric in ("call", "loop")
            )
            bench.compare(contenders, tasks)
