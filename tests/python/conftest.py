"""Runs each test that is marked `pes(N)` on N processes.

They are forks of pytest's own, so PyTorch is imported once however many tests there are. pytest's process
itself must therefore start no thread pool and leave CUDA alone.
"""

import contextlib
import ctypes
import gc
import importlib
import multiprocessing
import multiprocessing.connection
import os
import sys
import time
import traceback
import zlib
from datetime import timedelta

import pytest

# Under tests/hosts/with_hosts.sh pytest runs on host0, and the later half of the PEs move to host1.
ON_HOSTS = "IS_AMONG_HOSTS" in os.environ
ON_GPU = os.environ.get("SYMRA_DEVICE") == "cuda"
ON_NETWORK = ON_HOSTS or os.environ.get("SYMRA_LINKS") == "network"
INTERFACE = "eth0" if ON_HOSTS else "lo"
TIMEOUT = 120

os.environ.update(OMP_NUM_THREADS="1", GLOO_SOCKET_IFNAME=INTERFACE, SYMRA_INTERFACE=INTERFACE)

import symra  # noqa: E402


class PerPe:
    """The value of a fixture that each PE makes for itself, with a context manager."""

    def __init__(self, open):
        self.open = open


@pytest.fixture
def pe():
    return PerPe(lambda: contextlib.nullcontext(int(os.environ["SYMRA_PE"])))


@pytest.fixture
def instance():
    return PerPe(lambda: symra.Instance(timeout=TIMEOUT / 2))


@pytest.fixture
def start_group(tmp_path):
    """Calls init_process_group with a store that only this test's PEs know."""

    def start(backend="symra", seconds=TIMEOUT / 2):
        import torch.distributed as dist

        rank, size = int(os.environ["SYMRA_PE"]), int(os.environ["SYMRA_PE_COUNT"])
        store = dist.FileStore(str(tmp_path / "store"), -1)
        dist.init_process_group(
            backend, store=store, rank=rank, world_size=size, timeout=timedelta(seconds=seconds)
        )
        return rank

    return start


@pytest.fixture
def rank(start_group, request):
    """This PE's rank in a default group on Symra. Random numbers differ by rank and by test."""
    import torch

    # Both import much on first use, which the forks then need not.
    torch.testing.assert_close(torch.ones(1), torch.ones(1))
    importlib.import_module("symra.distributed")

    @contextlib.contextmanager
    def in_group():
        rank = start_group()
        torch.default_generator.manual_seed(zlib.crc32(request.node.name.encode()) + rank)
        yield rank
        if torch.distributed.is_initialized():
            torch.distributed.destroy_process_group()

    return PerPe(in_group)


def run_pe(test, arguments, environment, report):
    os.environ.update(environment)
    try:
        if ON_HOSTS and 2 * int(os.environ["SYMRA_PE"]) >= int(os.environ["SYMRA_PE_COUNT"]):
            assert ctypes.CDLL(None).setns(os.open("/run/netns/host1", os.O_RDONLY), 0) == 0
        with contextlib.ExitStack() as stack:
            test(
                **{
                    name: stack.enter_context(value.open()) if isinstance(value, PerPe) else value
                    for name, value in arguments.items()
                }
            )
    except BaseException:
        report.send(traceback.format_exc()[-8000:])
        sys.exit(1)


def run_pes(count, test, arguments):
    """Returns an account of each PE that has failed."""
    gc.freeze()  # A collection in a fork would copy every page.
    fork = multiprocessing.get_context("fork")
    job = {"SYMRA_PE_COUNT": str(count), "SYMRA_JOB": symra.make_unique_id()}
    pipes = [fork.Pipe(duplex=False) for _ in range(count)]
    processes = [
        fork.Process(target=run_pe, args=(test, arguments, {**job, "SYMRA_PE": str(pe)}, pipes[pe][1]))
        for pe in range(count)
    ]
    deadline = time.monotonic() + TIMEOUT
    try:
        for process in processes:
            process.start()
        while (
            running := [p.sentinel for p in processes if p.exitcode is None]
        ) and time.monotonic() < deadline:
            multiprocessing.connection.wait(running, timeout=1)
            if any(process.exitcode for process in processes):
                deadline = min(deadline, time.monotonic() + 3)
    finally:
        gc.unfreeze()
        for process in processes:
            process.kill()
            process.join()
    return [
        f"PE {pe}: {pipes[pe][0].recv() if pipes[pe][0].poll() else f'exit status {process.exitcode}'}"
        for pe, process in enumerate(processes)
        if process.exitcode != 0
    ]


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    marker = pyfuncitem.get_closest_marker("pes")
    if marker is None:
        return None
    arguments = {name: pyfuncitem.funcargs[name] for name in pyfuncitem._fixtureinfo.argnames}
    for count in marker.args:
        if failures := run_pes(count, pyfuncitem.obj, arguments):
            pytest.fail(f"with {count} PEs:\n" + "\n".join(failures), pytrace=False)
    return True


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not ON_GPU:
        pytest.skip("needs a GPU and SYMRA_DEVICE=cuda")
    if item.get_closest_marker("mapped") and ON_NETWORK:
        pytest.skip("needs peers that are mapped")
