"""The API, the back end and the modules on a GPU, which all PEs share."""

import copy

import pytest
import torch
import torch.distributed as dist
from test_torch_collectives import COLLECTIVES, maker
from torch import nn
from torch.testing import assert_close

import symra.distributed
from symra.nn import ColumnParallelLinear, RowParallelLinear

pytestmark = [pytest.mark.cuda, pytest.mark.pes(2), pytest.mark.filterwarnings("ignore::FutureWarning")]


def full(count, value, dtype=torch.float32):
    return torch.full((count,), value, dtype=dtype, device="cuda")


def keep_the_stream_busy():
    torch.cuda._sleep(50_000_000)


def test_arrays_and_views(instance):
    other = 1 - instance.pe
    tensor, pinned = instance.zeros((4, 6), torch.bfloat16), instance.zeros(3, "i8", host=True)
    assert str(tensor.device) == instance.device
    instance.peer(tensor[:, ::2], other).fill_(other + 1)
    instance.put(pinned, full(3, other + 1, torch.int64), other)
    instance.barrier()
    instance.synchronize()
    assert tensor[0].tolist() == [instance.pe + 1, 0] * 3
    assert pinned.tolist() == [instance.pe + 1] * 3
    word = instance.zeros(1, torch.int64)
    assert instance.fetch_add(word, 5, other) == 0
    instance.wait_until(word, "==", 5, other)
    assert word.item() == 5


def test_calls_follow_the_current_stream(instance):
    other = 1 - instance.pe
    inbox, flag = instance.zeros(1 << 16), instance.zeros(1, torch.int32)
    for round, stream in enumerate([torch.cuda.default_stream(), torch.cuda.Stream()], 1):
        with torch.cuda.stream(stream):
            keep_the_stream_busy()
            instance.put_signal(inbox, full(1 << 16, round + instance.pe), flag, round, other)
            instance.wait_until(flag, ">=", round, other)
            total = inbox * 2
            instance.world.allreduce(total)
            assert (total == 2 * (2 * round + 1)).all()


def test_a_graph_of_direct_and_distributed_calls(rank):
    instance = symra.distributed.instance(device="cuda")
    input, output, inbox = full(1000, 0), full(1000, 0), instance.zeros(1000)

    def step():
        instance.put(inbox, input, 1 - rank)
        instance.barrier()
        instance.world.allreduce(output, inbox)
        dist.all_reduce(output)
        dist.all_reduce(output, async_op=True).wait()

    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    for round in range(100):
        input.fill_(round + rank)
        graph.replay()
        assert (output == 4 * (2 * round + 1)).all()
    instance.check()


@pytest.mark.pes(3)
@pytest.mark.parametrize("async_op", [False, True])
def test_each_collective_equals_the_cpus(rank, async_op):
    for collective in COLLECTIVES:
        for case in [(1, torch.bool, "ordinary"), (50_021, torch.float32, "transposed")]:
            expected, _ = collective(maker(rank, *case), rank)
            make = maker(rank, *case)
            keep_the_stream_busy()
            result, work = collective(lambda parts=1, make=make: make(parts).cuda(), rank, async_op=async_op)
            assert work.wait() if async_op else work is None
            assert_close(result, expected, rtol=0, atol=0, check_device=False)


def test_send_and_receive(rank):
    tensor = full(100_000, rank + 1.0)
    dist.send(tensor, 1) if rank == 0 else dist.recv(tensor, 0)
    assert (tensor == 1).all()


def test_a_cpu_instance_refuses_a_cuda_tensor(rank):
    with pytest.raises(ValueError, match="is on cuda:0, but the instance is on the CPU"):
        symra.distributed.instance().world.allreduce(full(1, 1))


def test_ddp_and_the_modules(rank):
    torch.manual_seed(0)
    whole = nn.Sequential(nn.Linear(16, 32), nn.Linear(32, 8)).cuda()
    data_parallel = nn.parallel.DistributedDataParallel(copy.deepcopy(whole))
    split = nn.Sequential(ColumnParallelLinear.from_linear(whole[0]), RowParallelLinear.from_linear(whole[1]))
    batch = torch.randn(8, 16, device="cuda")
    for model, input in [(whole, batch), (split, batch), (data_parallel, batch.chunk(2)[rank])]:
        model(input).square().mean().backward()
    assert_close(data_parallel.module[0].weight.grad, whole[0].weight.grad)
    assert_close(split[0].weight.grad, whole[0].weight.grad.chunk(2)[rank])
    with torch.no_grad():
        assert_close(split[1].freeze()(split[0].freeze()(batch)), whole(batch))
