"""One module per suite. To add one, write its `run(bench)` and list it here."""

from driver.bench import Suite

from suites import (
    collectives,
    crowded,
    cuda,
    fronts,
    hosts,
    kernels,
    launch,
    matmul,
    network,
    python,
    rma,
    runtime,
)

SUITES = {
    "collectives": Suite(collectives.run, packages=["openmpi", "mpich", "impi_rt"]),
    "awkward": Suite(collectives.run_awkward, packages=["openmpi", "mpich", "impi_rt"]),
    "interfaces": Suite(collectives.run_interfaces, packages=["openmpi", "mpich", "impi_rt"]),
    "choice": Suite(collectives.run_choice),
    "rma": Suite(rma.run, packages=["openmpi"]),
    "fronts": Suite(fronts.run, packages=["openmpi"]),
    "launch": Suite(launch.run, packages=["openmpi"]),
    "crowded": Suite(crowded.run, packages=["openmpi", "mpich", "impi_rt"]),
    "network": Suite(network.run, packages=["openmpi", "mpich", "impi_rt"]),
    "hosts": Suite(hosts.run, packages=["openmpi", "mpich", "impi_rt"]),
    "runtime": Suite(runtime.run),
    "cuda": Suite(cuda.run),
    "kernels": Suite(kernels.run),
    "matmul": Suite(matmul.run, packages=["openmpi", "mpich", "impi_rt"]),
    "distributed": Suite(python.run_distributed),
    "training": Suite(python.run_training),
    "python": Suite(python.run_direct),
    "python-cuda": Suite(python.run_cuda),
}
