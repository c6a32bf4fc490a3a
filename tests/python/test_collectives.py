"""Teams and their collectives, with NumPy alone."""

import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

pytestmark = pytest.mark.pes(3)

OPERATIONS = {
    "sum": np.add,
    "product": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}


def inputs_of(team, count, dtype):
    """Every member's, with values so small that all results are exact."""
    values = np.random.default_rng(count).integers(0, 5, (2, team.size, count))
    return (values[0] + 1j * values[1] if np.dtype(dtype).kind == "c" else values[0]).astype(dtype)


def layouts(instance, values):
    """The same values in ordinary, symmetric, strided, misaligned and byte-swapped memory."""
    count, dtype = values.size, values.dtype
    for array in (
        np.empty(count, dtype),
        instance.zeros(count, dtype),
        np.empty(2 * count, dtype)[::-2],
        np.empty(values.nbytes + 1, np.uint8)[1:].view(dtype),
        np.empty(count, dtype.newbyteorder()),
    ):
        array[...] = values
        yield array


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int64", "float16", "float64", "complex64"])
def test_reductions(instance, dtype):
    team = instance.world
    kind = np.dtype(dtype).kind
    for op in list(OPERATIONS)[: {"c": 1, "f": 4}.get(kind)]:
        inputs = inputs_of(team, 3 * 11, dtype)
        expected = OPERATIONS[op].reduce(inputs, dtype=dtype)
        output = np.zeros_like(expected)
        team.allreduce(output, inputs[team.rank], op)
        assert output.tobytes() == expected.tobytes()

        output = inputs[team.rank].copy()
        team.reduce(output, root=1, op=op)
        assert_array_equal(output, expected if team.rank == 1 else inputs[team.rank])

        team.reduce_scatter(output[:11], inputs[team.rank], op)
        assert_array_equal(output[:11], expected.reshape(3, 11)[team.rank])


@pytest.mark.pes(1, 3)
@pytest.mark.parametrize("count", [0, 1, 50_021])
def test_every_layout_gives_the_same(instance, count):
    team = instance.world
    inputs = inputs_of(team, team.size * count, np.float32)
    parts = inputs.reshape(team.size, team.size, count)
    mine = inputs[team.rank]
    for input, output in zip(layouts(instance, mine), reversed(list(layouts(instance, mine))), strict=True):
        team.allreduce(output, input, "average")
        assert_array_equal(output, inputs.sum(0) / np.float32(team.size))
        team.all_to_all(output, input)
        assert_array_equal(output, parts[:, team.rank].ravel())
        team.all_gather(output, input[:count])
        assert_array_equal(output, parts[:, 0].ravel())
        team.broadcast(output, input, root=team.size - 1)
        assert_array_equal(output, inputs[-1])
        team.allreduce(input)
        assert_array_equal(input, inputs.sum(0))


@pytest.mark.parametrize("dtype", ["bool", "int16", "complex128"])
def test_unequal_parts(instance, dtype):
    team = instance.world
    inputs = inputs_of(team, 9, dtype)
    counts = [4, 0, 9]
    output = np.zeros(13, dtype)
    team.all_gather(output, inputs[team.rank, : counts[team.rank]], counts)
    assert_array_equal(output, np.concatenate([inputs[0, :4], inputs[2]]))

    sent = np.array([[1, 0, 8], [3, 3, 3], [0, 7, 2]])
    output = np.zeros(sent[:, team.rank].sum(), dtype)
    team.all_to_all(output, inputs[team.rank], sent[:, team.rank], sent[team.rank])
    parts = [np.split(inputs[rank], sent[rank].cumsum())[team.rank] for rank in range(3)]
    assert_array_equal(output, np.concatenate(parts))


@pytest.mark.pes(2)
def test_parts_that_are_equal_on_only_one_member(instance):
    counts = [[2, 2], [2, 1]][instance.pe]
    array = 10 * instance.pe + np.arange(sum(counts))
    instance.world.all_to_all(array, None, counts, counts)
    assert array.tolist() == [[0, 1, 10, 11], [2, 3, 12]][instance.pe]

    array = 10 * instance.pe + np.arange(3)
    instance.world.all_to_all(array[1:], array[:2], [1, 1], [1, 1])
    assert array[1:].tolist() == [instance.pe, 10 + instance.pe]


def test_arrays_of_other_libraries(instance):
    class Foreign:
        def __init__(self, array):
            self.array = array

        def __dlpack__(self, **options):
            return self.array.__dlpack__(**options)

    output = bytearray(6)
    instance.world.all_gather(output, Foreign(np.full(2, instance.pe, np.uint8)))
    assert output == bytes([0, 0, 1, 1, 2, 2])


@pytest.mark.pes(4)
def test_splits(instance):
    world, pe = instance.world, instance.pe
    row, column = world.split_2d(2)
    reverse = world.split(0 if pe else -1, -pe)
    odd = world.split_strided(1, 2, 2)
    for team, pes in [
        (row, (pe // 2 * 2, pe // 2 * 2 + 1)),
        (column, (pe % 2, pe % 2 + 2)),
        (reverse, (3, 2, 1)),
        (odd, (1, 3)),
    ]:
        assert (team is None) == (pe not in pes)
        if team is not None:
            gathered = np.zeros(team.size, np.int64)
            team.all_gather(gathered, np.int64(pe))
            assert tuple(gathered) == team.pes == pes
            assert team.pes[team.rank] == pe
    row.destroy()
    with pytest.raises(RuntimeError, match="destroyed"):
        row.barrier()


@pytest.mark.pes(2)
def test_bad_arguments_on_one_pe_leave_the_team_usable(instance):
    team = instance.world
    four, five = np.ones(4, np.float32), np.ones(5, np.float32)
    shared = np.lib.stride_tricks.as_strided(five, (4,), (0,))
    refusals = [
        (TypeError, "float32 and another int32", lambda: team.allreduce(four, four.astype(np.int32))),
        (TypeError, "no max of complex64", lambda: team.allreduce(four.view(np.complex64), op="max")),
        (TypeError, "no average of bool", lambda: team.allreduce(four > 0, op="average")),
        (TypeError, "no type of number", lambda: team.broadcast(np.array(["text"]), root=0)),
        (TypeError, "writable DLPack array, not bytes", lambda: team.broadcast(b"text", root=1)),
        (ValueError, "does not apply", lambda: team.allreduce(four, op="xor")),
        (ValueError, "not one of sum", lambda: team.allreduce(four, op="mean")),
        (ValueError, "output is read-only", lambda: team.allreduce(np.broadcast_to(four, (4,)))),
        (ValueError, "share memory", lambda: team.allreduce(shared)),
        (ValueError, "has 5 elements, but must have 4", lambda: team.allreduce(five, four)),
        (ValueError, "has 5 elements, but must have 8", lambda: team.all_gather(five, four)),
        (ValueError, "has 5 elements, but must have 8", lambda: team.reduce_scatter(four, five)),
        (ValueError, "do not divide", lambda: team.all_to_all(five)),
        (ValueError, "must have 3", lambda: team.all_to_all(four, five, [1, 2], [1, 4])),
        (ValueError, "two different lengths", lambda: team.all_to_all(four, five, [2, 2], [1, 4])),
        (ValueError, "3 counts", lambda: team.all_gather(five, four, [4, 1, 0])),
        (ValueError, "more than the output holds", lambda: team.all_gather(five, four, [2**64 - 1, 6])),
        (ValueError, "root 2 is out of range", lambda: team.broadcast(four, root=2)),
        (ValueError, "overlap", lambda: team.allreduce(five[1:], five[:4])),
    ]
    for kind, text, call in refusals if instance.pe == 0 else ():
        with pytest.raises(kind, match=text):
            call()
    team.allreduce(four)
    assert_array_equal(four, [2, 2, 2, 2])


@pytest.mark.pes(2)
def test_profiler(instance, tmp_path):
    profiler = instance.profiler
    profiler.start()
    for _ in range(5):
        instance.world.allreduce(np.ones(8))
    profiler.stop()
    instance.world.allreduce(np.ones(8))
    assert [total.passes for total in profiler.totals() if total.region == "allreduce"] == [5]
    assert "allreduce" in profiler.table() and "allreduce" in profiler.csv()
    profiler.write_trace(tmp_path / "trace.json")
    if instance.pe == 0:
        assert "allreduce" in str(json.loads((tmp_path / "trace.json").read_text()))
    profiler.reset()
    assert profiler.totals() == []
