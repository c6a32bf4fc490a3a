"""Ends, interruptions and failures of an instance."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import symra

pytestmark = pytest.mark.pes(2)


def code_of(call, text=None):
    with pytest.raises(symra.Error, match=text) as caught:
        call()
    assert pickle.loads(pickle.dumps(caught.value)).code == caught.value.code
    return caught.value.code


def press_ctrl_c_soon():
    """The timer can run only if the wait has released the GIL."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()


@pytest.mark.parametrize("wait", ["barrier", "word", "zeros"])
def test_ctrl_c_ends_a_wait_on_every_pe(instance, wait):
    word = instance.zeros(1, np.int32)
    if instance.pe == 1:
        assert code_of(lambda: instance.wait_until(word, "==", 1), "interrupted") == "aborted"
        return
    waits = {
        "barrier": instance.barrier,
        "word": lambda: instance.wait_until(word, "==", 1),
        "zeros": lambda: instance.zeros(1),
    }
    with pytest.raises(KeyboardInterrupt):
        press_ctrl_c_soon()
        waits[wait]()


@pytest.mark.pes(1)
def test_ctrl_c_ends_start_up():
    with pytest.raises(KeyboardInterrupt):
        press_ctrl_c_soon()
        symra.Instance(job=symra.Job(0, 2, symra.make_unique_id("lo")))


@pytest.mark.pes(1)
def test_a_handler_runs_during_a_wait_and_may_let_it_go_on(instance):
    word = instance.zeros(1, np.int32)
    signal.signal(signal.SIGALRM, lambda *_: instance.signal(word, 3, 0))
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    instance.wait_until(word, "==", 3)
    instance.check()


@pytest.mark.pes(1)
def test_closing_ends_another_threads_wait(instance):
    word = instance.zeros(1, np.int32)
    threading.Timer(0.1, instance.close).start()
    assert code_of(lambda: instance.wait_until(word, "==", 1), "closed") in ("aborted", "ended")


def test_use_after_close(instance):
    array, team = instance.zeros(2), instance.world.split(0)
    instance.barrier()
    instance.close()
    instance.close()
    for call in (
        instance.barrier,
        instance.profiler.start,
        lambda: instance.zeros(1),
        lambda: instance.put(array, array, 0),
        lambda: instance.peer(array, 0),
        lambda: team.allreduce(array),
    ):
        assert code_of(call, "has been closed") == "ended"
    array += 1
    assert array.sum() == 2


def test_pes_that_disagree_are_told(instance):
    assert (
        code_of(lambda: instance.world.allreduce(np.ones(1000 + instance.pe)), "1000.*1001|1001.*1000")
        == "mismatch"
    )


def test_an_all_to_all_with_counts_is_not_taken_for_one_without(instance):
    words = np.ones(2, np.uint64)
    counts = {"receive_counts": [1, 1], "send_counts": [1, 1]} if instance.pe == 0 else {}
    assert (
        code_of(lambda: instance.world.all_to_all(words.copy(), words, **counts), "all_to_all") == "mismatch"
    )


@pytest.mark.pes(3)
def test_the_survivors_of_a_death_go_on(instance):
    instance.barrier()
    if instance.pe == 1:
        time.sleep(0.1)
        os._exit(0)
    assert code_of(instance.barrier, "PE 1") == "peer_lost"
    assert instance.dead_pes() == [1]
    with symra.Instance(members=[2, 0]) as rest:
        total = np.array([instance.pe])
        rest.world.allreduce(total)
        assert (rest.pe, total[0]) == (1 - instance.pe // 2, 2)


def test_a_timeout_names_the_late_pe(instance):
    word = instance.zeros(1, np.int32)
    if instance.pe == 0:
        instance.set_timeout(0.2)
    wait = instance.barrier if instance.pe == 0 else lambda: instance.wait_until(word, "==", 1)
    assert code_of(wait, "PE 1") == "timeout"


def test_an_exception_in_a_with_block_reaches_the_peers(pe):
    expected = symra.Error if pe == 0 else KeyError
    with pytest.raises(expected, match="no such layer"), symra.Instance() as instance:
        if pe == 1:
            raise KeyError("no such layer")
        instance.barrier()


def test_a_forked_child_is_refused_and_does_no_harm(instance):
    array = instance.zeros(4)
    if (child := os.fork()) == 0:
        try:
            code = code_of(instance.barrier, "forked")
            instance.close()
            del array
            os._exit(code != "ended")
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    instance.world.allreduce(array, np.ones(4, np.float32))
    assert (array == 2).all()


@pytest.mark.pes(1)
def test_an_uncaught_exception_reaches_a_peer_that_only_polls(pe):
    program = """
import os, numpy, symra
instance = symra.Instance()
try:
    word = instance.zeros(1, numpy.int32)
    while instance.pe == 0 and not instance.test(word, "==", 1):
        pass
except symra.Error as error:
    os._exit("no such layer" not in str(error))
raise KeyError("no such layer")
"""
    job = {**os.environ, "SYMRA_PE_COUNT": "2", "SYMRA_JOB": symra.make_unique_id("lo")}
    pes = [subprocess.Popen([sys.executable, "-c", program], env={**job, "SYMRA_PE": n}) for n in "01"]
    assert [process.wait(timeout=60) for process in pes] == [0, 1]
