"""The network link on loopback TCP, against MPI, Open MPI's OpenSHMEM and a bare socket."""

import dataclasses
from collections.abc import Callable

from driver.bench import Bench
from driver.contenders import Contender
from driver.figures import Task
from driver.peers import Peers
from driver.sizes import KIB, MIB

from suites import collectives

SIZES = [8, KIB, 16 * KIB, 64 * KIB, 256 * KIB, MIB, 4 * MIB, 16 * MIB]
# UCX's default segments are several times slower.
UCX_ON_TCP = {
    "UCX_TLS": "tcp,self",
    "UCX_NET_DEVICES": "lo",
    "UCX_TCP_TX_SEG_SIZE": "256k",
    "UCX_TCP_RX_SEG_SIZE": "256k",
}


def over_network(contender: Contender) -> Contender:
    return dataclasses.replace(contender, environment={"SYMRA_LINKS": "network"})


def mpis_on_tcp(source: str) -> list[Callable[[Peers], list[Contender]]]:
    def open_mpi(peers: Peers) -> list[Contender]:
        program = peers.open_mpi(source)
        bind = ["--bind-to", "core", "--mca", "coll", "^sm,xhc"]
        any_ucx = {"OMPI_MCA_pml_ucx_tls": "any", "OMPI_MCA_pml_ucx_devices": "any"}
        own_tcp = {"OMPI_MCA_btl": "tcp,self", "OMPI_MCA_btl_tcp_if_include": "lo"}
        return [
            program.set_up("ompi-ucx", *bind, OMPI_MCA_pml="ucx", **any_ucx, **UCX_ON_TCP),
            program.set_up("ompi-ob1", *bind, OMPI_MCA_pml="ob1", **own_tcp),
        ]

    def mpich(peers: Peers) -> list[Contender]:
        on_tcp = {"MPIR_CVAR_NOLOCAL": "1", "FI_PROVIDER": "tcp", **UCX_ON_TCP}
        return [peers.mpich(source).set_up("mpich", "-bind-to", "core", **on_tcp)]

    def intel_mpi(peers: Peers) -> list[Contender]:
        on_tcp = {"I_MPI_FABRICS": "ofi", "FI_PROVIDER": "tcp", "FI_TCP_IFACE": "lo"}
        on_tcp["I_MPI_COLL_INTRANODE"] = "pt2pt"  # or its collectives would still use shared memory
        return [peers.intel_mpi(source).set_up("intel", I_MPI_PIN_DOMAIN="core", **on_tcp)]

    return [open_mpi, mpich, intel_mpi]


def open_shmem(peers: Peers) -> list[Contender]:
    shmem = peers.open_shmem("rma_shmem.cpp").set_up("oshmem", "--bind-to", "core", **UCX_ON_TCP)
    return [dataclasses.replace(shmem, program=[*shmem.program, "g"])]


def run(bench: Bench) -> None:
    messages = over_network(bench.symra("bench_messages"))
    if tasks := bench.select([Task("ping-pong", 8, "with-signal")]):
        bench.compare([messages, *bench.peers_from(*mpis_on_tcp("messages_mpi.cpp"))], tasks)
    streams = bench.select(Task("stream", size, "per-put") for size in (64 * KIB, MIB))
    bench.compare([messages, bench.symra("bench_socket", name="socket")], streams)
    if tasks := bench.select([Task("put-value", 8, "rate", unit="M/s"), Task("ping-pong", 8, "put")]):
        bench.compare([over_network(bench.symra("bench_rma")), *bench.peers_from(open_shmem)], tasks)

    contenders = [
        over_network(bench.symra("bench_collectives", "ordinary")),
        *bench.peers_from(*mpis_on_tcp(collectives.SOURCE)),
    ]
    sizes = bench.choices.sizes or (collectives.QUICK_SIZES if bench.choices.quick else SIZES)
    for operation in collectives.OPERATIONS if bench.choices.operations else ["barrier", "allreduce"]:
        tasks = bench.select(Task(operation, size) for size in ([0] if operation == "barrier" else sizes))
        bench.compare(contenders, tasks)
