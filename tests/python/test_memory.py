"""Symmetric arrays and one-sided calls, with NumPy alone."""

import gc
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import symra

pytestmark = pytest.mark.pes(3)

VIEWS = [
    np.s_[...],
    np.s_[1:3],
    np.s_[:, :, ::2],
    np.s_[::2, 1:4, 2:5],
    np.s_[::-1, :, ::-2],
    np.s_[2, :, 3],
    np.s_[:, 0:0],
    np.s_[1, 2, 3, ...],
]


def neighbours(instance):
    return (instance.pe - 1) % instance.pe_count, (instance.pe + 1) % instance.pe_count


def address_of(array):
    return array.__array_interface__["data"][0]


def test_zeros_has_the_shape_and_type(instance):
    for shape, dtype in [(5, None), ((2, 3), np.int8), ((), "f8"), ((4, 0), bool), ([np.int64(3)], complex)]:
        array = instance.zeros(shape, dtype)
        assert_array_equal(array, np.zeros(shape, dtype or np.float32), strict=True)
        assert array.flags.writeable


def test_put_and_get_follow_any_strides(instance):
    before, after = neighbours(instance)
    block = instance.zeros((4, 5, 6), np.int32)
    for view in VIEWS:

        def values(pe, view=view):
            return (np.arange(120, dtype=np.int32).reshape(block.shape) + 1000 * (pe + 1))[view]

        block[...] = 0
        instance.barrier()
        instance.put(block[view], values(instance.pe), after)
        instance.barrier()
        expected = np.zeros_like(block)
        expected[view] = values(before)
        assert_array_equal(block, expected)

        fetched = np.zeros_like(block)
        instance.get(fetched[view], block[view], after)
        assert_array_equal(fetched[view], values(instance.pe))
        instance.barrier()


@pytest.mark.mapped
def test_a_peer_view_is_that_pes_memory(instance):
    before, after = neighbours(instance)
    block = instance.zeros((4, 6), np.float64)
    instance.peer(block[::-1, 1::2], after)[...] = np.arange(12).reshape(4, 3) + instance.pe
    instance.barrier()
    assert_array_equal(block[::-1, 1::2], np.arange(12).reshape(4, 3) + before)
    assert not block[:, ::2].any()


@pytest.mark.mapped
def test_views_outlive_their_array_and_the_instance(instance):
    _, after = neighbours(instance)
    block = instance.zeros(1 << 20, np.int32)
    block[...] = instance.pe + 1
    view = instance.peer(block, after)[7:]
    del block
    instance.reclaim()
    instance.zeros(1 << 20, np.int32)[...] = -1
    instance.barrier()
    instance.close()
    gc.collect()
    assert (view == after + 1).all()


def test_a_signal_brings_its_data(instance):
    before, after = neighbours(instance)
    inbox, flags = instance.zeros((2, 1000), np.int64), instance.zeros(2, np.uint32)
    for round in range(1, 30):
        part = np.s_[0] if round % 2 else np.s_[:, ::2]
        instance.put_signal(inbox[part], np.full(1000, round + instance.pe), flags[:1], round, after)
        instance.wait_until(flags[:1], "==", round, sender=before)
        assert (inbox[part] == round + before).all()
        instance.signal(flags[1:], 1, before, "add")
        instance.wait_until(flags[1:], ">=", round)


def test_waits_on_several_words(instance):
    flags = instance.zeros(instance.pe_count, np.int32)
    assert not instance.test(flags, "<", 0)
    instance.barrier()
    if instance.pe == 0:
        for pe in range(instance.pe_count):
            instance.signal(flags[2:3], -5, pe)
    assert instance.wait_any(flags, "!=", 0) == 2
    instance.barrier()
    for pe in range(instance.pe_count):
        instance.signal(flags[instance.pe : instance.pe + 1], -1, pe)
    instance.wait_until(flags, "==", -1)
    assert instance.test(flags, "<", 0)


@pytest.mark.parametrize("dtype", [np.int32, np.uint64])
def test_atomics(instance, dtype):
    _, after = neighbours(instance)
    words = instance.zeros(2, dtype)
    tickets = np.array([instance.fetch_add(words[:1], 1, 0) for _ in range(50)])
    everyones = np.empty(150, tickets.dtype)
    instance.world.all_gather(everyones, tickets)
    assert sorted(everyones) == list(range(150))

    word, top = words[1:], int(np.iinfo(dtype).max)
    assert instance.atomic_swap(word, top, after) == 0
    assert instance.compare_swap(word, 1, 2, after) == top
    assert instance.compare_swap(word, top, 0b1100, after) == top
    assert instance.fetch_and(word, 0b0110, after) == 0b1100
    assert instance.fetch_or(word, 0b0101, after) == 0b0100
    assert instance.fetch_xor(word, 0b0011, after) == 0b0101
    assert instance.atomic_load(word, after) == 0b0110
    instance.barrier()


@pytest.mark.pes(1)
def test_bad_one_sided_arguments_change_nothing(instance):
    block, word = instance.zeros(4, np.float32), instance.zeros(1, np.uint32)
    ones, frozen = np.ones(4, np.float32), block.view()
    frozen.flags.writeable = False
    for kind, text, call in [
        (ValueError, "outside the symmetric heap", lambda: instance.put(ones, ones, 0)),
        (ValueError, "outside the symmetric heap", lambda: instance.peer(ones, 0)),
        (ValueError, "PE 1 is out of range", lambda: instance.put(block, ones, 1)),
        (ValueError, "has 3 elements, but must have 4", lambda: instance.put(block, ones[:3], 0)),
        (ValueError, "target is read-only", lambda: instance.put(frozen, ones, 0)),
        (ValueError, "target is read-only", lambda: instance.get(frozen, block, 0)),
        (TypeError, "float32 and another float64", lambda: instance.put(block, np.ones(4), 0)),
        (TypeError, "not list", lambda: instance.put(block, [1, 2, 3, 4], 0)),
        (TypeError, "not NoneType", lambda: instance.get(None, block, 0)),
        (TypeError, "64-bit integer, not float32", lambda: instance.signal(block[:1], 1, 0)),
        (TypeError, "1.5 is no integer", lambda: instance.signal(word, 1.5, 0)),
        (TypeError, "not uint32", lambda: instance.signal(word[0], 1, 0)),
        (ValueError, "-1 does not fit in uint32", lambda: instance.fetch_add(word, -1, 0)),
        (ValueError, "not one of ==", lambda: instance.wait_until(word, "=>", 0)),
        (ValueError, "no array of shape", lambda: instance.zeros((-1, -1))),
        (ValueError, "no array of shape", lambda: instance.zeros((1 << 40, 1 << 40))),
        (TypeError, "holds numbers", lambda: instance.zeros(1, object)),
        (TypeError, "integer", lambda: instance.zeros(1.5)),
    ]:
        with pytest.raises(kind, match=text):
            call()
    assert not block.any() and not word.any()
    instance.put(block, ones, 0)
    instance.quiet()
    assert block.all()


def test_a_heap_call_that_pes_disagree_on_fails_on_all(instance):
    for shape, code in [(100 + (instance.pe == 1), "mismatch"), (1 << 50, "out_of_memory")]:
        with pytest.raises(symra.Error) as caught:
            instance.zeros(shape)
        assert caught.value.code == code
    block = instance.zeros(3)
    instance.world.allreduce(block, np.ones(3, np.float32))
    assert_array_equal(block, [3, 3, 3])


def test_memory_is_reused_only_once_every_pe_has_dropped_it(instance):
    first = instance.zeros(1000)
    first[...] = 7
    address = address_of(first)
    kept = first[10:] if instance.pe == 1 else None
    del first
    second = instance.zeros(1000)
    assert address_of(second) != address
    assert kept is None or (kept == 7).all()

    del kept
    third = instance.zeros(1000)
    assert address_of(third) == address
    assert not third.any()


def test_arrays_are_collected_in_any_order_during_a_collective(instance):
    gc.disable()
    cycles = [[instance.zeros(5000)] for _ in range(4)]
    lowest = min(address_of(cycle[0]) for cycle in cycles)
    for cycle in np.random.default_rng(instance.pe).permutation(4):
        cycles[cycle].append(cycles[cycle])
    flag, total = instance.zeros(1, np.int32), np.ones(100, np.int32)
    del cycles

    def collect():
        gc.collect()
        instance.signal(flag, 1, 1)

    # PE 0's collective cannot end before its other thread has collected.
    collector = threading.Timer(0.05, collect)
    if instance.pe == 0:
        collector.start()
    elif instance.pe == 1:
        instance.wait_until(flag, "==", 1)
    instance.world.allreduce(total)
    assert (total == 3).all()
    gc.collect()
    assert address_of(instance.zeros(5000)) == lowest
