"""Times one step of training a float32 perceptron with each of PyTorch's own ways to share the work.

    symra run -n N python training_torch.py symra|gloo STORE_FILE SECONDS ddp|fsdp2|dtensor:BYTES:step...

BYTES is about the size of the parameters. The last loss must equal that of one process with all the data.
"""

import copy
import math
import os
import sys
import time

import numpy as np
import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module

import symra

BLOCKS, ROWS_PER_RANK = 4, 8
WARM_UP_STEPS, STEPS = 3, 9


def parallelize(way: str, model: nn.Sequential) -> nn.Module:
    if way == "ddp":
        return nn.parallel.DistributedDataParallel(model)
    mesh = init_device_mesh("cpu", (dist.get_world_size(),))
    for block in model:
        if way == "fsdp2":
            fully_shard(block, mesh=mesh)
        else:
            parallelize_module(block, mesh, {"0": ColwiseParallel(), "2": RowwiseParallel()})
    return fully_shard(model, mesh=mesh) if way == "fsdp2" else model


def train(model: nn.Module, batch: torch.Tensor) -> tuple[list[float], float]:
    """Returns the seconds of each step, and the last loss."""
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    moments = [time.perf_counter()]
    for _ in range(WARM_UP_STEPS + STEPS):
        optimizer.zero_grad()
        loss = model(batch).square().mean()
        loss.backward()
        optimizer.step()
        moments.append(time.perf_counter())
    return list(np.diff(moments)), float(loss.item())


def measure(board: symra.Team, way: str, size: int) -> float:
    """Returns microseconds."""
    torch.manual_seed(0)
    width = max(math.isqrt(size // 4 // (2 * BLOCKS)) // board.size, 1) * board.size
    model = nn.Sequential(
        *(nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Linear(width, width)) for _ in range(BLOCKS))
    )
    batch = torch.randn(board.size * ROWS_PER_RANK, width)
    _, expected = train(copy.deepcopy(model), batch)

    share = batch if way == "dtensor" else batch.chunk(board.size)[board.rank]
    seconds, loss = train(parallelize(way, model), share)
    board.allreduce(mean_loss := np.array(loss), op="average")
    if not math.isclose(mean_loss, expected, rel_tol=1e-4):
        sys.exit(f"{way} reached a loss of {mean_loss}, not {expected}")
    board.allreduce(slowest := np.array(seconds[WARM_UP_STEPS:]), op="max")
    return 1e6 * float(np.median(slowest))


def main(backend: str, store: str, _: str, *tasks: str) -> None:
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    with symra.Instance(device="cpu") as instance:
        board = instance.world
        dist.init_process_group(
            backend, store=dist.FileStore(store, -1), rank=board.rank, world_size=board.size
        )
        for task in tasks:
            way, size, metric = task.split(":")
            microseconds = measure(board, way, int(size))
            if board.rank == 0:
                print("figure", way, size, metric, microseconds, 0, 0, flush=True)
        dist.destroy_process_group()


if __name__ == "__main__":
    main(*sys.argv[1:])
