"""Usage: tidy.py [--headers] FILE...

Runs clang-tidy on the files, a target's sources at a time, since most of its work is to parse the headers
that they share. Headers are checked through the sources that include them, and with --headers also alone.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build-lint"
INCLUDE = re.compile(r'^#include "(.+?)"', re.MULTILINE)
MISSING_LIBRARY = re.compile(r"file not found.*\n.*#\s*include (<.+>)")

Command = dict[str, str]  # an entry of a compile database


@dataclass
class Job:
    file: Path
    options: list[str] = field(default_factory=list)
    is_built: bool = True
    origins: list[str] = field(default_factory=list)  # of a batch: "source:line" for each of its lines


def retarget(command: Command, file: Path) -> Command:
    return command | {"file": str(file), "command": command["command"].replace(command["file"], str(file))}


def read_commands() -> dict[Path, Command]:
    """Maps each source to the first command that compiles it, alone or in one of CMake's unity files."""
    commands: dict[Path, Command] = {}
    for command in json.loads((BUILD / "compile_commands.json").read_text()):
        file = Path(command["file"])
        for source in INCLUDE.findall(file.read_text()) if file.parent.name == "Unity" else [file]:
            commands.setdefault(Path(source).resolve(), command)
    return commands


def nearest_configuration(source: Path) -> Path:
    return next(file for folder in source.parents if (file := folder / ".clang-tidy").exists())


def with_full_includes(source: Path) -> str:
    def locate(include: re.Match[str]) -> str:
        header = source.parent / include[1]
        return f'#include "{header}"' if header.exists() else include[0]

    return INCLUDE.sub(locate, source.read_text())


def write_batch(sources: list[Path], folder: Path) -> Job:
    """Pastes the sources together. Including them would hide them from checks that see only the main file."""
    folder.mkdir()
    (folder / ".clang-tidy").symlink_to(nearest_configuration(sources[0]))
    job = Job(folder / f"batch{sources[0].suffix}")
    with job.file.open("w") as batch:
        for source in sources:
            # Any #undef makes readability-duplicate-include forget the includes so far.
            for number, line in enumerate([*with_full_includes(source).split("\n"), "#undef END_OF_FILE"], 1):
                print(line, file=batch)
                job.origins.append(f"{source}:{number}")
    return job


def options_outside_build() -> list[str]:
    """Lets files that this build does not compile find the library's, CUDA's and Open MPI's headers."""
    folders = [subprocess.getoutput("pkg-config --silence-errors --variable=includedir ompi-c")]
    if nvcc := shutil.which("nvcc"):
        folders += [str(Path(nvcc).resolve().parents[1] / name) for name in ("include", "include/cccl")]
    flags = [f"-I{ROOT}/include", f"-I{ROOT}/src", "-DOMPI_SKIP_MPICXX"]
    flags += [f"-idirafter{folder}" for folder in folders if folder]
    return [f"--extra-arg={flag}" for flag in flags]


def plan(files: list[Path], work: Path) -> list[Job]:
    """Returns the jobs, largest first, and writes their compile database into `work`."""
    commands = read_commands()
    # For a file outside the database, clang-tidy borrows the flags of the nearest one inside.
    database = [retarget(command, source) for source, command in commands.items()]
    options = options_outside_build()
    jobs = [Job(file, options, is_built=False) for file in files if file not in commands]

    batches = defaultdict(list)
    for source, command in commands.items():
        if source in files:
            batches[command["file"], nearest_configuration(source)].append(source)
    for sources in batches.values():
        if len(sources) == 1:
            jobs.append(Job(sources[0]))
        else:
            jobs.append(write_batch(sources, work / str(len(jobs))))
            database.append(retarget(commands[sources[0]], jobs[-1].file))

    (work / "compile_commands.json").write_text(json.dumps(database))
    return sorted(jobs, key=lambda job: -job.file.stat().st_size)


def passes(job: Job, work: Path) -> bool:
    command = ["clang-tidy-22", "-p", str(work), "--quiet", *job.options, str(job.file)]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode == 0:
        return True
    if not job.is_built and (missing := MISSING_LIBRARY.search(result.stdout)):
        print(f"clang-tidy skips {os.path.relpath(job.file)}: {missing[1]} is not installed")
        return True
    findings = result.stdout
    if job.origins:
        findings = re.sub(
            rf"{re.escape(str(job.file))}:(\d+)", lambda at: job.origins[int(at[1]) - 1], findings
        )
    print(findings, flush=True)
    return False


def main(arguments: list[str]) -> int:
    suffixes = (".c", ".cpp", ".h", ".hpp") if "--headers" in arguments else (".c", ".cpp")
    files = [Path(name).resolve() for name in arguments if name.endswith(suffixes)]
    workers = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or len(os.sched_getaffinity(0)))
    with TemporaryDirectory(dir=BUILD) as folder, ThreadPoolExecutor(workers) as pool:
        work = Path(folder)
        results = list(pool.map(lambda job: passes(job, work), plan(files, work)))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
