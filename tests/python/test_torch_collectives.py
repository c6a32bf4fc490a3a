"""Each collective of the back end against gloo's, on random inputs."""

import pytest
import torch
import torch.distributed as dist
from torch.testing import assert_close

import symra.distributed

pytestmark = [pytest.mark.pes(3), pytest.mark.filterwarnings("ignore::FutureWarning")]

# Rows, type and layout. The longest outgrows the staging area.
CASES = [
    (1, torch.float32, "ordinary"),
    (0, torch.float32, "ordinary"),
    (7, torch.bool, "ordinary"),
    (13, torch.int64, "transposed"),
    (129, torch.bfloat16, "symmetric"),
    (50_021, torch.float32, "ordinary"),
    (9001, torch.int32, "symmetric"),
    (9001, torch.float64, "transposed"),
]
COLUMNS = 3


def all_reduce(make, rank, **call):
    tensor = make()
    return tensor, dist.all_reduce(tensor, **call)


def reduce(make, rank, **call):
    tensor = make()
    return tensor if rank == 1 else None, dist.reduce(tensor, 1, **call)


def broadcast(make, rank, **call):
    tensor = make()
    return tensor, dist.broadcast(tensor, 2, **call)


def all_gather(make, rank, **call):
    outputs = [make() for _ in range(3)]
    return outputs, dist.all_gather(outputs, make(), **call)


def all_gather_into_tensor(make, rank, **call):
    output = make(3)
    return output, dist.all_gather_into_tensor(output, make(), **call)


def reduce_scatter(make, rank, **call):
    output = make()
    return output, dist.reduce_scatter(output, [make() for _ in range(3)], **call)


def reduce_scatter_tensor(make, rank, **call):
    output = make()
    return output, dist.reduce_scatter_tensor(output, make(3), **call)


def all_to_all(make, rank, **call):
    outputs = [make() for _ in range(3)]
    return outputs, dist.all_to_all(outputs, [make() for _ in range(3)], **call)


def all_to_all_single(make, rank, **call):
    output = make(3)
    return output, dist.all_to_all_single(output, make(3), **call)


def all_to_all_unequal(make, rank, **call):
    shares = torch.tensor([[1, 0, 2], [1, 1, 1], [0, 2, 1]])
    output, input = make(4), make(3)
    rows = len(input) // 3
    output = output[: rows * int(shares[:, rank].sum())]
    sent = None if rank == 1 else (shares[rank] * rows).tolist()
    return output, dist.all_to_all_single(output, input, (shares[:, rank] * rows).tolist(), sent, **call)


def gather(make, rank, **call):
    outputs = [make() for _ in range(3)]
    return outputs, dist.gather(make(), outputs if rank == 1 else None, 1, **call)


def scatter(make, rank, **call):
    output, inputs = make(), [make() for _ in range(3)]
    return output, dist.scatter(output, inputs if rank == 2 else None, 2, **call)


COLLECTIVES = [
    *(all_reduce, reduce, broadcast, all_gather_into_tensor, reduce_scatter, reduce_scatter_tensor),
    *(all_to_all_single, all_to_all_unequal, all_gather, all_to_all, gather, scatter),
]


def maker(rank, rows, dtype, layout):
    """Makes the same series of tensors each time. Their values are so small that all results are exact."""
    generator = torch.Generator().manual_seed(rows + rank)

    def make(parts=1):
        shape = (parts * rows, COLUMNS)
        values = torch.randint(2 if dtype == torch.bool else 5, shape, generator=generator).to(dtype)
        if layout == "symmetric":
            return symra.distributed.zeros(shape, dtype).copy_(values)
        return values.T.contiguous().T if layout == "transposed" else values

    return make


@pytest.mark.parametrize("collective", COLLECTIVES)
def test_against_gloo(rank, collective):
    gloo = dist.new_group(backend="gloo")
    for rows, dtype, layout in CASES:
        # gloo needs contiguous tensors.
        expected, _ = collective(maker(rank, rows, dtype, "ordinary"), rank, group=gloo)
        for async_op in (False, True):
            result, work = collective(maker(rank, rows, dtype, layout), rank, async_op=async_op)
            assert work.wait() if async_op else work is None
            assert_close(result, expected, rtol=0, atol=0)


def test_every_reduction_against_gloo(rank):
    gloo = dist.new_group(backend="gloo")
    op = dist.ReduceOp
    for dtype, ops in [
        (torch.float64, [op.SUM, op.AVG, op.PRODUCT, op.MIN, op.MAX]),
        (torch.complex64, [op.SUM]),
        (torch.uint8, [op.SUM, op.PRODUCT, op.MIN, op.MAX, op.BAND, op.BOR, op.BXOR]),
        (torch.bool, [op.PRODUCT, op.MIN, op.MAX, op.BAND, op.BOR, op.BXOR]),
    ]:
        for one in ops:
            real = dtype.is_floating_point or dtype.is_complex
            tensor = torch.randn(101, dtype=dtype) if real else torch.randint(0, 4, (101,)).to(dtype)
            expected = tensor.clone()
            dist.all_reduce(tensor, one)
            dist.all_reduce(expected, one, gloo)
            assert_close(tensor, expected)


def test_sparse_sums(rank):
    for sparse_dim in (1, 2):
        dense = torch.randint(5, (7, 4)) * (torch.rand(7, 1) < 0.4 * rank)  # Rank 0 has no entries.
        sparse = dense.to_sparse(sparse_dim)
        dist.all_reduce(dense)
        dist.all_reduce(sparse, async_op=sparse_dim == 2)
        dist.barrier()
        assert torch.equal(sparse.to_dense(), dense)
    with pytest.raises(symra.Error, match=r"shapes are \[\[3\], \[4\], \[5\]\]"):
        dist.all_reduce(torch.ones(3 + rank).to_sparse())


def test_a_premultiplied_sum(rank):
    tensor = torch.full((4,), rank + 1.0)
    dist.all_reduce(tensor, dist._make_nccl_premul_sum(0.5))
    assert tensor.tolist() == [3] * 4


def test_lists_of_unequal_tensors(rank):
    outputs = [torch.empty(2 * peer) for peer in range(3)]
    dist.all_gather(outputs, torch.full((2 * rank,), float(rank)))
    assert [output.tolist() for output in outputs] == [[], [1] * 2, [2] * 4]

    outputs = [torch.empty(rank + 2 * peer) for peer in range(3)]
    dist.all_to_all(outputs, [torch.full((peer + 2 * rank,), 10.0 * rank + peer) for peer in range(3)])
    assert [out.tolist() for out in outputs] == [[10 * peer + rank] * (rank + 2 * peer) for peer in range(3)]

    output = torch.empty(rank)
    dist.reduce_scatter(output, [torch.full((peer,), float(rank + peer)) for peer in range(3)])
    assert output.tolist() == [3 + 3 * rank] * rank


def test_in_place_forms(rank):
    flat = torch.zeros(3, 70_000)
    flat[rank] = rank + 1
    dist.all_gather(list(flat), flat[rank])
    assert (flat == torch.tensor([[1], [2], [3]])).all()
    dist.reduce_scatter_tensor(flat[rank], flat.view(-1))
    assert (flat[rank] == 3 * (rank + 1)).all()

    parts = [torch.full((5,), float(peer)) for peer in range(3)]
    dist.reduce_scatter(parts[-1], parts)
    assert parts[-1].tolist() == [3 * rank] * 5

    parts = [torch.full((70_000,), 10.0 * rank + peer) for peer in range(3)]
    dist.all_to_all(parts, parts)
    assert [part.unique().item() for part in parts] == [10 * peer + rank for peer in range(3)]


def test_tensors_whose_memory_is_not_their_value(rank):
    negated = torch.tensor([1 + 2j]).conj().imag
    assert negated.is_neg()
    output = torch.empty(3)
    dist.all_gather_into_tensor(output, negated)
    assert output.tolist() == [-2] * 3

    conjugates = torch.empty(3, dtype=torch.complex64)
    symra.distributed.instance().world.all_gather(conjugates, torch.tensor([1 + 2j]).conj())
    assert conjugates.tolist() == [1 - 2j] * 3

    dist.all_gather_into_tensor(output := torch.empty(6), torch.tensor([float(rank)]).expand(2))
    assert output.tolist() == [0, 0, 1, 1, 2, 2]

    dist.broadcast(tensor := torch.ones(1).expand(2) if rank == 1 else torch.zeros(2), 1)
    assert tensor.tolist() == [1, 1]


def test_parameters_and_inference_tensors(rank):
    parameter = torch.nn.Parameter(torch.full((2, 3), float(rank)).T)
    dist.broadcast(parameter, 2)
    with torch.inference_mode():
        inferred = torch.ones(2, 3).T
        future = dist.all_reduce(inferred, async_op=True).get_future()
    future.wait()
    assert (parameter == 2).all() and (inferred == 3).all()


def test_objects(rank):
    mine = {"rank": rank, "text": "é" * 1000 * rank}
    everyone = [{"rank": peer, "text": "é" * 1000 * peer} for peer in range(3)]
    dist.all_gather_object(gathered := [None] * 3, mine)
    assert gathered == everyone
    dist.gather_object(mine, gathered := [None] * 3 if rank == 1 else None, dst=1)
    assert rank != 1 or gathered == everyone
    dist.broadcast_object_list(objects := [mine, rank], src=2)
    assert objects == [everyone[2], 2]
    dist.scatter_object_list(objects := [None], everyone if rank == 0 else None, src=0)
    assert objects == [mine]
    if rank == 2:
        dist.send_object_list([mine], dst=0)
    elif rank == 0:
        assert dist.recv_object_list(objects, src=2) == 2
        assert objects == [everyone[2]]


def test_the_groups_own_methods_and_coalescing(rank):
    group, tensor = dist.group.WORLD, torch.ones(2)
    group.allreduce(tensor).wait()
    group.allreduce([tensor], op=dist.ReduceOp.MAX).wait()
    group.barrier().wait()
    other = torch.ones(1, dtype=torch.float32)
    with dist._coalescing_manager():
        dist.all_reduce(tensor)
        dist.all_reduce(other)
    assert (tensor.tolist(), other.tolist()) == ([9, 9], [3])

    outputs = [[torch.empty(2), torch.empty(1)] for _ in range(3)]
    dist.all_gather_coalesced(outputs, [tensor + rank, other + rank])
    assert [torch.cat(parts).tolist() for parts in outputs] == [[9 + r, 9 + r, 3 + r] for r in range(3)]


@pytest.mark.skipif(not hasattr(dist, "gather_single"), reason="this PyTorch has no gather_single")
def test_gather_single(rank):
    output = torch.zeros(2, 3).T
    dist.gather_single(torch.tensor([rank, 10.0]), output if rank == 1 else None, 1)
    assert rank != 1 or output.tolist() == [[0, 10], [1, 10], [2, 10]]


@pytest.mark.pes(2)
def test_bad_arguments_on_one_rank_leave_the_group_usable(rank):
    four, five = torch.ones(4), torch.ones(5)
    refusals = [
        (TypeError, "float32 and another int64", lambda: dist.all_gather_into_tensor(four, torch.arange(2))),
        (TypeError, "sparse", lambda: dist.broadcast(four.to_sparse(), 0)),
        (ValueError, "is SUM", lambda: dist.all_reduce(four.to_sparse(), dist.ReduceOp.MAX)),
        (TypeError, "no sum of float8", lambda: dist.all_reduce(four.to(torch.float8_e5m2))),
        (ValueError, "device meta", lambda: dist.all_reduce(four.to("meta"))),
        (ValueError, "share memory", lambda: dist.all_reduce(four[:1].expand(4))),
        (ValueError, "does not apply", lambda: dist.all_reduce(four, dist.ReduceOp.BAND)),
        (ValueError, "but must have 8", lambda: dist.all_gather_into_tensor(five, four)),
        (ValueError, "but must have 8", lambda: dist.reduce_scatter_tensor(four, five, async_op=True).wait()),
        (ValueError, "3 tensors were given", lambda: dist.all_gather([four] * 3, four)),
        (ValueError, "but must have 4", lambda: dist.all_gather([five, five.clone()], four)),
        (ValueError, "has 4 elements", lambda: dist.reduce_scatter(four, [five, five])),
        (ValueError, "2 equal parts", lambda: dist.all_to_all_single(five, five.clone())),
        (ValueError, r"\[5, -1\]", lambda: dist.all_to_all_single(four, five, [5, -1], [2, 3])),
        (ValueError, "root 2", lambda: dist.group.WORLD.broadcast(four, 2).wait()),
        (ValueError, "rank 2 is out of range", lambda: dist.group.WORLD.send([four], 2, 0)),
    ]
    for kind, text, call in refusals if rank == 0 else ():
        with pytest.raises(kind, match=text):
            call()
    dist.all_reduce(four)
    assert four.tolist() == [2] * 4
