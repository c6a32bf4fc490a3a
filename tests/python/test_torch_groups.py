"""Groups, asynchronous calls, timeouts, and symmetric tensors."""

import gc
import time
from datetime import timedelta
from pathlib import Path

import pytest
import torch
import torch.distributed as dist
from test_failures import press_ctrl_c_soon
from torch.utils.data import DataLoader

import symra
import symra.distributed

pytestmark = pytest.mark.pes(2)
needs_python_back_ends = pytest.mark.skipif(
    torch.__version__ < "2.16", reason="this PyTorch takes no back end written in Python"
)


def total(value, **call):
    tensor = torch.tensor([float(value)])
    dist.all_reduce(tensor, **call)
    return tensor.item()


@pytest.mark.pes(4)
def test_new_groups(rank):
    for members in ([0, 1, 2], [1, 3], [2]):
        group = dist.new_group(members)
        if rank in members:
            assert dist.get_backend(group) == "symra"
            assert total(rank, group=group) == sum(members)
            dist.broadcast(tensor := torch.tensor([rank]), members[-1], group)
            assert tensor.item() == members[-1]
            dist.destroy_process_group(group)
    pair, _ = dist.new_subgroups(2)
    assert total(rank, group=pair) == (1 if rank < 2 else 5)
    assert total(rank) == 6


@pytest.mark.pes(3)
@pytest.mark.parametrize("backend", ["symra", "cpu:symra,cuda:gloo"])
@needs_python_back_ends
def test_split_group(start_group, backend):
    rank = start_group(backend)
    group = dist.split_group(split_ranks=[[0, 2]], timeout=timedelta(seconds=50))
    if rank == 1:
        assert group == dist.GroupMember.NON_GROUP_MEMBER
    else:
        assert type(group) is type(dist.group.WORLD)
        assert dist.get_process_group_ranks(group) == [0, 2]
        assert total(rank + 1, group=group) == 4
        assert total(rank, group=dist.split_group(group, [[0], [1]])) == rank
    assert total(1) == 3
    dist.destroy_process_group()


def test_a_store_serves_one_group_after_another(start_group):
    def resources():
        gc.collect()
        return len(list(Path("/proc/self/fd").iterdir()))

    counts = []
    for _ in range(4):
        assert total(start_group() + 1) == 3
        group = dist.group.WORLD
        dist.destroy_process_group()
        with pytest.raises(symra.Error, match="has been closed"):
            group.allreduce(torch.ones(1)).wait()
        del group
        counts.append(resources())
    assert counts[1] == counts[-1]


@needs_python_back_ends
def test_beside_another_back_end(start_group):
    rank = start_group("cpu:symra,cuda:gloo")
    assert type(dist.group.WORLD) is dist.ProcessGroup
    assert total(rank + 1) == 3
    tensor = symra.distributed.zeros(2).fill_(rank)
    dist.send(tensor, 0) if rank == 1 else dist.recv(tensor)
    assert tensor.tolist() == [1, 1]
    dist.barrier()
    dist.destroy_process_group()


def test_asynchronous_calls_run_in_order(rank):
    tensors = [torch.full((count,), float(rank)) for count in (1, 100_000, 3)]
    works = [dist.all_reduce(tensor, async_op=True) for tensor in (*tensors, tensors[0])]
    assert works[1].get_future().wait()[0] is tensors[1]
    assert total(1) == 2
    assert all(work.is_completed() for work in works)
    assert [tensor[-1].item() for tensor in tensors] == [2, 1, 1]


def test_asynchronous_calls_need_no_wait_to_advance(rank):
    """The ranks take two groups in opposite orders."""
    other, tensor = dist.new_group(), torch.ones(1)
    for pause in (0, 0.3):  # by then the background thread is asleep
        time.sleep(pause)
        if rank == 0:
            work = dist.all_reduce(tensor, async_op=True)
            assert not work.has_run
            dist.barrier(other)
            dist.barrier(other)
            work.wait()
        else:
            dist.barrier(other)
            dist.all_reduce(tensor)
            dist.barrier(other)
    assert tensor.item() == 4


def test_a_wait_is_not_held_up_by_later_calls(rank):
    first, second = torch.ones(1), torch.ones(1)
    if rank == 0:
        works = [dist.all_reduce(tensor, async_op=True) for tensor in (first, second)]
        works[0].get_future()
        time.sleep(0.05)
        works[0].wait()
        dist.send(first, 1)
        works[1].wait()
    else:
        time.sleep(0.2)
        dist.all_reduce(first)
        dist.recv(second, 0)
        dist.all_reduce(second)
    assert second.item() == 3


def test_a_futures_callback_may_wait_for_another_call(rank):
    def again(future):
        return dist.all_reduce(future.value()[0], async_op=True).get_future().wait()[0]

    time.sleep(0.05 * rank)
    assert dist.all_reduce(torch.ones(1), async_op=True).get_future().then(again).wait().item() == 4


def test_ctrl_c_ends_a_call_that_the_background_thread_runs(rank):
    if rank == 1:
        with pytest.raises(symra.Error, match=r"recv from rank 0.*interrupted"):
            dist.recv(torch.ones(1), 0)
        return
    work = dist.all_reduce(torch.ones(1), async_op=True)
    work.get_future()
    time.sleep(0.05)
    with pytest.raises(KeyboardInterrupt):
        press_ctrl_c_soon()
        work.wait()


def test_ranks_that_disagree_are_told(rank):
    groups = [dist.new_group() for _ in range(3)]
    with pytest.raises(symra.Error, match="disagree"):
        dist.all_reduce(torch.ones(10 + rank), group=groups[0])
    with pytest.raises(RuntimeError, match="disagree"):
        dist.all_reduce(torch.ones(10 + rank), group=groups[1], async_op=True).get_future().wait()
    with pytest.raises(symra.Error, match="disagree"):
        dist.gather(torch.ones(1), dst=1 - rank, group=groups[2])
    assert total(1) == 2


@pytest.mark.parametrize("queued", [False, True])
def test_a_refusal_that_nobody_has_seen_does_not_pair_the_wrong_calls(rank, queued):
    with pytest.raises(symra.Error, match=r"after an asynchronous one had failed.*does not apply"):
        if rank == 0:
            dist.all_reduce(torch.ones(1), dist.ReduceOp.BAND, async_op=True)
            work = dist.all_reduce(torch.ones(1), async_op=queued)
            work.wait()
        else:
            total(1)


@pytest.mark.parametrize("way", ["group", "barrier", "set_timeout", "recv"])
def test_timeouts(rank, way):
    short = timedelta(seconds=3 if way == "group" else 0.2)  # It bounds the group's start too.
    group = dist.new_group(timeout=short if way == "group" else None)
    if way in ("set_timeout", "recv"):
        group.set_timeout(short)
    if rank == 0:
        with pytest.raises(symra.Error, match=r"timed out.*PE 1"):
            if way == "barrier":
                group.monitored_barrier(short)
            elif way == "recv":
                dist.recv(torch.ones(1), 1, group)
            else:
                total(1, group=group)
    assert total(1) == 2


def test_symmetric_tensors(rank):
    instance = symra.distributed.instance()
    for dtype in (torch.bfloat16, torch.bool, torch.complex64):
        tensor = symra.distributed.zeros((2, 3), dtype)
        assert (tensor.shape, tensor.dtype, tensor.any()) == ((2, 3), dtype, False)
        instance.barrier()
        instance.put(tensor[:, rank], torch.ones(2, dtype=dtype), 1 - rank)
        instance.barrier()
        assert (tensor != 0).tolist() == [[rank == 1, rank == 0, False]] * 2
    assert [symra.distributed.zeros(shape).shape for shape in [(0, 2), ()]] == [(0, 2), ()]
    flags = symra.distributed.zeros(2, torch.int64)
    instance.signal(flags[1], 5, 1 - rank)
    instance.wait_until(flags[1], "==", 5)


@pytest.mark.mapped
def test_a_peers_tensor_outlives_the_own(rank):
    instance = symra.distributed.instance()
    tensor = symra.distributed.zeros((1000, 1000)).fill_(rank + 1)
    view = instance.peer(tensor.T[1:], 1 - rank)
    tensor.set_()
    del tensor
    symra.distributed.zeros((1000, 1000)).fill_(-1)
    dist.barrier()
    dist.destroy_process_group()
    assert view.shape == (999, 1000) and (view == 2 - rank).all()


def test_a_tensor_that_one_rank_drops_stays_on_the_other(rank):
    tensor = symra.distributed.zeros(4).fill_(5)
    address = tensor.data_ptr()
    if rank == 0:
        del tensor
    work = dist.all_reduce(other := symra.distributed.zeros(4).fill_(1), async_op=True)
    gc.collect()
    work.wait()
    assert other.tolist() == [2] * 4 and other.data_ptr() != address
    if rank == 1:
        assert tensor.tolist() == [5] * 4
        del tensor
    assert symra.distributed.zeros(4).data_ptr() == address


class Squares(torch.utils.data.Dataset):
    def __init__(self):
        self.values = symra.distributed.zeros(8).copy_(torch.arange(8) ** 2)

    def __len__(self):
        return 8

    def __getitem__(self, index):
        with pytest.raises(symra.Error, match="forked"):
            dist.all_reduce(torch.ones(1))
        gc.collect()
        return self.values[index].clone()


def test_a_data_loader_forks_workers(rank):
    # Both background threads exist when the workers are forked.
    pending = dist.irecv(message := torch.zeros(1), 1 - rank)
    dist.barrier(async_op=True).wait()
    loader = DataLoader(Squares(), batch_size=2, num_workers=2, multiprocessing_context="fork")
    for _ in range(2):
        assert sum(total(batch.sum()) for batch in loader) == 2 * 140
    dist.send(torch.ones(1), 1 - rank)
    assert pending.wait() and message.item() == 1
