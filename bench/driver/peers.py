"""Finding or installing the peers, and compiling their side of a benchmark."""

import importlib.util
import shlex
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from driver import process
from driver.contenders import Contender

BENCH = Path(__file__).resolve().parents[1]

# The peers allocate scratch space inside large calls. This spares them a page fault on every page of it.
KEEP_FREED_MEMORY = {"GLIBC_TUNABLES": f"glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold={1 << 32}"}


class MissingPeerError(Exception):
    """A peer is not on this machine."""


def require_module(name: str) -> None:
    if importlib.util.find_spec(name) is None:
        raise MissingPeerError(f"{sys.executable} cannot import {name}")


@dataclass(frozen=True)
class Program:
    """A compiled program and what it takes to start it."""

    launcher: process.Command
    path: Path
    environment: Mapping[str, str]

    def set_up(self, name: str, *options: str, **environment: str) -> Contender:
        return Contender(name, [*self.launcher, *options], [self.path], {**self.environment, **environment})


@dataclass(frozen=True)
class Peers:
    folder: Path
    """Holds one conda-forge prefix per package."""
    output: Path
    libraries: Sequence[str] = ()
    """Linked into the programs besides the peer's own."""

    def install(self, packages: Iterable[str]) -> Iterable[process.CommandError]:
        """Installs what is missing, if micromamba is at hand. Yields the failures."""
        for package in packages:
            prefix = self.folder / package
            if not (prefix / "bin/mpiexec").exists() and shutil.which("micromamba"):
                print(f"installing {package} into {prefix}", flush=True)
                try:
                    process.run(
                        ["micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", package], 600
                    )
                except process.CommandError as error:
                    yield error

    def open_mpi(self, source: str) -> Program:
        return self._open_mpi(source, self._tool("openmpi", "mpicc"), self._tool("openmpi", "mpirun"))

    def open_shmem(self, source: str) -> Program:
        launcher = self._tool("openmpi", "oshrun")
        program = self._open_mpi(source, self._tool("openmpi", "oshcc"), launcher)
        if launcher.is_relative_to(self.folder):
            return program
        # Debian's build does not run with its memory hooks.
        return replace(program, environment={**program.environment, "OMPI_MCA_memory": "^patcher"})

    def mpich(self, source: str) -> Program:
        flags = _wrapper_flags(self._tool("mpich", "mpicc"), "-show")
        path = self._compile("mpich", source, flags)
        return Program([self._tool("mpich", "mpiexec")], path, KEEP_FREED_MEMORY)

    def intel_mpi(self, source: str) -> Program:
        prefix = self.folder / "impi_rt"
        if not (prefix / "bin/mpiexec").exists():
            raise MissingPeerError(f"Intel MPI is not in {prefix}")
        # The package has no headers, but it shares MPICH's binary interface.
        headers = [
            flag for flag in _wrapper_flags(self._tool("mpich", "mpicc"), "-show") if flag.startswith("-I")
        ]
        path = self._compile("impi_rt", source, [*headers, f"-L{prefix}/lib", "-l:libmpi.so.12"])
        environment = {**KEEP_FREED_MEMORY, "I_MPI_ROOT": str(prefix), "I_MPI_FABRICS": "shm"}
        return Program([prefix / "bin/mpiexec"], path, environment)

    def _open_mpi(self, source: str, compiler: Path, launcher: Path) -> Program:
        path = self._compile("openmpi", source, [*_wrapper_flags(compiler, "--showme"), "-DOMPI_SKIP_MPICXX"])
        # Probing libfabric, which one host does not need, would add a second to every launch.
        environment = {**KEEP_FREED_MEMORY, "OMPI_MCA_btl": "^ofi", "OMPI_MCA_mtl": "^ofi"}
        return Program([launcher, "--allow-run-as-root", "--oversubscribe"], path, environment)

    def _tool(self, package: str, name: str) -> Path:
        """From the peer's prefix, or else the system's. Debian adds the package to a name that MPIs share."""
        private = self.folder / package / "bin" / name
        if private.exists():
            return private
        found = shutil.which(f"{name}.{package}") or shutil.which(name)
        is_open_mpi = found is not None and any(
            Path(found).with_name(t).exists() for t in ("ompi_info", "oshmem_info")
        )
        if found and (found.endswith(package) or is_open_mpi == (package == "openmpi")):
            return Path(found)
        raise MissingPeerError(f"{package}'s {name} is neither in {private.parent} nor on PATH")

    def _compile(self, package: str, source: str, flags: list[str]) -> Path:
        """Uses the system's g++, as Symra's side does, and not the compiler that the peer's wrapper names."""
        program = self.output / f"{package}-{Path(source).stem}"
        sources = [BENCH / "programs" / source, *sorted(BENCH.glob("harness/*.cpp"))]
        search_paths = [f"-Wl,-rpath,{flag[2:]}" for flag in flags if flag.startswith("-L")]
        command = [
            "g++",
            f"@{BENCH}/harness/flags.txt",
            f"-I{BENCH}",
            f"-I{BENCH.parent}/cli",
            *map(str, sources),
        ]
        command += [*flags, *self.libraries, *search_paths, "-Wl,--allow-shlib-undefined", "-o", str(program)]

        inputs = [*sources, *BENCH.glob("harness/*"), BENCH.parent / "cli/perf/sampling.hpp"]
        recipe = f"{shlex.join(command)}\n{max(path.stat().st_mtime_ns for path in inputs)}\n"
        stamp = program.with_suffix(".recipe")
        if not (program.exists() and stamp.exists() and stamp.read_text() == recipe):
            self.output.mkdir(parents=True, exist_ok=True)
            process.run(command, 120)
            stamp.write_text(recipe)
        return program


def _wrapper_flags(wrapper: Path, option: str) -> list[str]:
    return shlex.split(process.run([wrapper, option], 20))[1:]
