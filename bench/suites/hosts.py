"""Two PEs on each of two network namespaces, and what a PE costs as the number of hosts grows."""

import dataclasses

from driver.bench import Bench
from driver.contenders import Contender
from driver.figures import Task
from driver.peers import BENCH, Peers
from driver.sizes import KIB, MIB

from suites import collectives, launch, network

SIZES = [8, KIB, 16 * KIB, 256 * KIB]
HOST_SCRIPTS = BENCH.parent / "tests/hosts"
ON_HOST = str(HOST_SCRIPTS / "on_host.sh")


def _among_hosts(contender: Contender) -> Contender:
    prefix = [str(HOST_SCRIPTS / "with_hosts.sh"), "2", ON_HOST, "host0"]
    return dataclasses.replace(contender, launcher=[*prefix, *contender.launcher])


def open_mpi(peers: Peers) -> list[Contender]:
    """With `han` it combines inside each host first too."""
    program = peers.open_mpi(collectives.SOURCE)
    options = ["--host", "host0:2,host1:2", "--bind-to", "none", "--mca", "btl_tcp_if_include", "10.7.0.0/24"]
    common = {"PRTE_MCA_plm_ssh_agent": ON_HOST, "OMPI_MCA_pml": "ob1", "OMPI_MCA_mpi_yield_when_idle": "1"}
    return [
        program.set_up("ompi-han", *options, **common, OMPI_MCA_coll_han_priority="100"),
        program.set_up("ompi-tuned", *options, **common, OMPI_MCA_coll="^han"),
    ]


def intel_mpi(peers: Peers) -> list[Contender]:
    options = ["-hosts", "host0,host1", "-ppn", "2", "-launcher", "rsh", "-launcher-exec", ON_HOST]
    on_tcp = {"I_MPI_FABRICS": "shm:ofi", "FI_PROVIDER": "tcp", "FI_TCP_IFACE": "eth0"}
    yielding = {"I_MPI_THREAD_YIELD": "2", "I_MPI_SPIN_COUNT": "1", "I_MPI_PIN": "0"}
    return [peers.intel_mpi(collectives.SOURCE).set_up("intel", *options, **on_tcp, **yielding)]


def _compare_two_by_two(bench: Bench) -> None:
    tasks = bench.select(Task("allreduce", size, "crowded", 4) for size in bench.choices.sizes or SIZES)
    with bench.attempt("the launcher"):
        if not tasks:
            return
        # Symra has no remote launcher, so it borrows Open MPI's.
        own = dataclasses.replace(
            open_mpi(bench.peers)[0], name="symra", program=[bench.binary("bench_collectives"), "ordinary"]
        )
        bench.compare(map(_among_hosts, [own, *bench.peers_from(open_mpi, intel_mpi)]), tasks)


def run(bench: Bench) -> None:
    _compare_two_by_two(bench)
    for pes in bench.choices.pe_counts or [2, 4, 8, 16, 32, 64]:
        for task in bench.select([Task("empty-job", 0, "wall", pes, "ms")]):
            launch.time_launches(bench, network.over_network(bench.symra("bench_empty")), task)
        memory = bench.select([Task("memory", MIB, "per-pe", pes, "MiB")])
        bench.compare([network.over_network(bench.symra("bench_memory"))], memory, passes=1)
