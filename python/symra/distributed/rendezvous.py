"""Makes a group's instances through PyTorch's store."""

from datetime import timedelta
from pathlib import Path
from typing import Literal

import torch.distributed as dist

from symra.instance import Instance, Job, make_unique_id


def _host_identity() -> bytes:
    """Equal for processes that share a loopback interface."""
    boot = Path("/proc/sys/kernel/random/boot_id").read_text()
    return f"{boot} {Path('/proc/self/ns/net').readlink()}".encode()


def join(store: dist.Store, rank: int, size: int, gpu: int | None, timeout: timedelta) -> Instance:
    """Collective. It leaves no key behind, since a later group may get the same store and name."""
    device: Literal["cpu", "cuda"] = "cpu" if gpu is None else "cuda"
    store = dist.PrefixStore(f"symra-{device}", store)
    hosts = [f"host{member}" for member in range(size)]
    store.set(hosts[rank], _host_identity())
    try:
        if rank == 0:
            # A job on one host opens no port that others could reach.
            store.set("id", make_unique_id("lo" if len(set(map(store.get, hosts))) == 1 else ""))
        job = Job(rank, size, store.get("id").decode())
        instance = Instance(job=job, device=device, gpu=gpu, timeout=timeout.total_seconds())
    finally:
        for key in (*hosts, "id") if rank == 0 else ():
            store.delete_key(key)
    instance.barrier()
    instance.synchronize()
    return instance
