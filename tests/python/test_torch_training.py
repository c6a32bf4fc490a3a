"""PyTorch's own ways of parallel training, each against one process that sees all the data."""

import copy

import pytest
import torch
import torch._dynamo
import torch.distributed as dist
import torch.distributed._functional_collectives as functional
from torch import nn
from torch.distributed import checkpoint
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.pipelining import PipelineStage, Schedule1F1B
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.testing import assert_close

import symra  # noqa: F401

pytestmark = pytest.mark.pes(2)


def train(model, batches):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for batch in batches:
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()
    return [p.full_tensor() if isinstance(p, DTensor) else p for p in model.parameters()]


def check_training(parallelize, share=0, shares=1):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(5, 12), nn.Tanh(), nn.Linear(12, 3))
    batches = torch.randn(3, 8, 5)
    expected = train(copy.deepcopy(model), batches)
    assert_close(train(parallelize(model), batches.chunk(shares, 1)[share]), expected)


@pytest.mark.parametrize("options", [{}, {"find_unused_parameters": True, "gradient_as_bucket_view": True}])
def test_ddp(rank, options):
    def parallelize(model):
        with torch.no_grad():
            model[0].weight += rank  # DDP must bring the ranks to rank 0's.
        return nn.parallel.DistributedDataParallel(model, bucket_cap_mb=1e-4, **options)

    check_training(parallelize, rank, 2)


def test_ddp_with_sparse_gradients(rank):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Embedding(9, 4, sparse=True), nn.Linear(4, 3))
    batches = torch.randint(9, (3, 8))
    expected = train(copy.deepcopy(model), batches)
    assert_close(train(nn.parallel.DistributedDataParallel(model), batches.chunk(2, 1)[rank]), expected)


def test_a_graph_break_leaves_the_back_end_uncompiled(rank):
    def parallelize(model):
        model.register_buffer("broadcast_in_each_forward", torch.ones(1))
        return torch.compile(nn.parallel.DistributedDataParallel(model), backend="eager")

    check_training(parallelize, rank, 2)

    @torch.compile(backend="eager")
    def swap(sent):
        received = torch.empty_like(sent)
        for work in [dist.isend(sent, 1 - rank), dist.irecv(received, 1 - rank)]:
            work.wait()
        dist.all_reduce(sent, async_op=True).wait()
        return 10 * received + sent

    assert swap(torch.tensor([rank + 1])).item() == 23 - 10 * rank


def test_fsdp2(rank):
    def parallelize(model):
        mesh = init_device_mesh("cpu", (2,))
        for module in (model[0], model[2], model):
            fully_shard(module, mesh=mesh)
        return model

    check_training(parallelize, rank, 2)


def test_tensor_parallelism(rank):
    plan = {"0": ColwiseParallel(), "2": RowwiseParallel()}
    check_training(lambda model: parallelize_module(model, init_device_mesh("cpu", (2,)), plan))


@pytest.mark.pes(4)
def test_fsdp2_with_tensor_parallelism(rank):
    mesh = init_device_mesh("cpu", (2, 2), mesh_dim_names=("data", "tensor"))

    def parallelize(model):
        parallelize_module(model, mesh["tensor"], {"0": ColwiseParallel(), "2": RowwiseParallel()})
        return fully_shard(model, mesh=mesh["data"])

    check_training(parallelize, rank // 2, 2)


def test_a_pipeline(rank):
    torch.manual_seed(0)
    model, batch, target = (
        nn.Sequential(nn.Linear(5, 7), nn.Linear(7, 3)),
        torch.randn(8, 5),
        torch.randn(8, 3),
    )
    stage = PipelineStage(copy.deepcopy(model[rank]), rank, 2, torch.device("cpu"))
    schedule = Schedule1F1B(stage, 4, nn.MSELoss())
    schedule.step(batch) if rank == 0 else schedule.step(target=target)
    nn.MSELoss()(model(batch), target).backward()
    assert_close(stage.submod.weight.grad, model[rank].weight.grad)


def test_a_checkpoint_is_saved_and_resharded(rank, tmp_path):
    mesh = init_device_mesh("cpu", (2,))
    whole = torch.arange(35.0).view(5, 7)
    checkpoint.save({"weight": distribute_tensor(whole, mesh, [Shard(0)])}, checkpoint_id=tmp_path / "saved")
    state = {"weight": distribute_tensor(0 * whole, mesh, [Shard(1)])}
    checkpoint.load(state, checkpoint_id=tmp_path / "saved")
    assert_close(state["weight"].full_tensor(), whole)
    with pytest.raises(TypeError, match="to_local"):
        dist.all_reduce(state["weight"])


def test_redistribution(rank):
    mesh = init_device_mesh("cpu", (2,))
    whole = torch.arange(35.0).view(5, 7)
    rows = distribute_tensor(whole + rank, mesh, [Shard(0)])
    for placement in (Shard(1), Replicate()):
        assert_close(rows.redistribute(placements=[placement]).full_tensor(), whole)
    sums = DTensor.from_local(whole, mesh, [Partial()]).redistribute(placements=[Shard(0)])
    assert_close(sums.full_tensor(), 2 * whole)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("compiled", [False, True])
def test_functional_collectives(rank, compiled):
    group = dist.group.WORLD

    def collectives(x):
        in_place = x.clone()
        dist.all_reduce(in_place, group=group)
        return [
            in_place,
            functional.all_reduce(x, "avg", group),
            functional.all_gather_tensor(x, 0, group),
            functional.reduce_scatter_tensor(x, "max", 0, group),
            functional.all_to_all_single(x, None, None, group),
            functional.broadcast(x, 1, group),
        ]

    run = torch.compile(collectives, backend="aot_eager", fullgraph=True) if compiled else collectives
    results = [(result + 0).tolist() for result in run(torch.tensor([1.0, 2.0]) + 2 * rank)]
    assert results == [[4, 6], [2, 3], [1, 2, 3, 4], [3 + rank], [1 + rank, 3 + rank], [3, 4]]


def test_a_functional_result_is_an_ordinary_argument(rank):
    pending = functional.all_reduce(torch.ones(3), "sum", dist.group.WORLD)
    dist.all_reduce(pending)
    assert (pending + 0).tolist() == [4] * 3
