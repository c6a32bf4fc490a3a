"""send, recv and their asynchronous forms."""

import random
from datetime import timedelta

import pytest
import torch
import torch.distributed as dist

import symra

pytestmark = pytest.mark.pes(2)

LONG = 600_001  # more than twice a ring


def pattern(count, seed):
    return torch.arange(count, dtype=torch.int32) * 7 + seed


def test_any_length_and_layout_arrives(rank):
    for count in (0, 1, 16383, 16384, 16385, LONG):
        if rank == 0:
            dist.send(pattern(2 * count, 1)[::2], 1)
        else:
            target = torch.zeros(count, 2, dtype=torch.int32)
            assert dist.recv(target[:, 1], 0) == 0
            assert torch.equal(target[:, 1], pattern(2 * count, 1)[::2]) and not target[:, 0].any()


def test_a_message_that_outgrows_the_cache_arrives(rank):
    count = (13 << 18) + 1
    if rank == 0:
        dist.send(pattern(count, 1), 1)
    else:
        target = torch.zeros(count + 2, dtype=torch.int32)
        dist.recv(target[1:-1], 0)
        assert torch.equal(target[1:-1], pattern(count, 1)) and target[0] == target[-1] == 0


@pytest.mark.pes(3)
def test_random_traffic_is_matched_by_tag_and_order(rank):
    plan = random.Random(1)
    messages = [
        (number, *plan.sample(range(3), 2), plan.randrange(3), plan.choice([0, 5, 9000, 150_000]))
        for number in range(90)
    ]
    sends = [
        dist.isend(pattern(count, number), to, tag=tag)
        for number, by, to, tag, count in messages
        if by == rank
    ]
    # Sorting by tag keeps the order within one, and leaves the messages of the others to be held.
    for number, by, to, tag, count in sorted(messages, key=lambda message: message[3]):
        if to == rank:
            dist.recv(target := torch.empty(count, dtype=torch.int32), by, tag=tag)
            assert torch.equal(target, pattern(count, number))
    assert all(send.wait() for send in sends)


@pytest.mark.pes(3)
def test_a_receive_from_anyone_names_the_sender(rank):
    if rank != 1:
        dist.send(pattern(LONG, rank), 1, tag=4)
        return dist.barrier()
    senders = []
    for _ in range(2):
        senders.append(dist.recv(target := torch.empty(LONG, dtype=torch.int32), tag=4))
        assert torch.equal(target, pattern(LONG, senders[-1]))
    assert sorted(senders) == [0, 2]
    return dist.barrier()


@pytest.mark.pes(1, 3)
def test_a_batch_round_a_ring(rank):
    size = dist.get_world_size()
    target = torch.empty(LONG, dtype=torch.int32)
    send = dist.P2POp(dist.isend, pattern(LONG, rank), (rank + 1) % size)
    for work in dist.batch_isend_irecv([send, dist.P2POp(dist.irecv, target, (rank - 1) % size)]):
        work.wait()
    assert torch.equal(target, pattern(LONG, (rank - 1) % size))


def test_messages_move_while_their_ranks_are_elsewhere(rank):
    target = torch.empty(LONG, dtype=torch.int32)
    if rank == 0:
        dist.isend(pattern(LONG, 1), 1)  # Nobody holds the tensor or the handle.
        work = dist.irecv(target, 1)
        dist.barrier()
        work.wait()
    else:
        dist.recv(target, 0)
        dist.send(pattern(LONG, 0), 0)
        dist.barrier()
    assert torch.equal(target, pattern(LONG, rank))


def test_polling_and_a_waits_own_timeout(rank):
    target = torch.zeros(1)
    if rank == 0:
        work = dist.irecv(target, 1)
        assert not work.is_completed()
        with pytest.raises(symra.Error, match="has not finished"):
            work.wait(timedelta(milliseconds=20))
    dist.barrier()
    if rank == 0:
        while not work.is_completed():
            pass
        assert target.item() == 1
    else:
        dist.send(torch.ones(1), 0)


def test_a_receive_of_the_wrong_size_takes_nothing(rank):
    if rank == 0:
        dist.send(torch.ones(5), 1)
        dist.send(torch.full((4,), 2.0), 1)
        return
    target = torch.zeros(4)
    with pytest.raises(symra.Error, match=r"sent 20 bytes, but .* has 16"):
        dist.recv(target, 0)
    assert not target.any()
    dist.recv(target, 0)
    assert target.tolist() == [2] * 4


@pytest.mark.pes(3)
def test_a_receive_from_a_rank_that_has_left_fails(rank):
    if rank == 1:
        return
    with pytest.raises(symra.Error, match="PE 1 closed"):
        dist.recv(torch.zeros(1), 1) if rank == 0 else dist.recv(torch.zeros(1), 0)
