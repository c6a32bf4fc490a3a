"""The package as a new process meets it."""

import subprocess
import sys
from pathlib import Path

import pytest

import symra
from symra._loading import explained_imports

EXAMPLES = Path(__file__).parents[2] / "examples"
SYMRA = [sys.executable, "-m", "symra"]


def run(*command):
    return subprocess.run(command, check=True, timeout=300, stdout=subprocess.PIPE, text=True).stdout


def test_importing_loads_neither_pytorch_nor_a_gemm_library():
    maps = run(sys.executable, "-c", "import symra; symra.Instance(); print(open('/proc/self/maps').read())")
    assert "libsymra" in maps
    assert not any(library in maps for library in ("libtorch", "libdnnl", "libcublas"))


def test_the_command_is_included():
    assert symra.__version__ in run(*SYMRA, "info")
    assert subprocess.run([*SYMRA, "no-such-command"], capture_output=True).returncode == 2


def test_the_numpy_example():
    assert len(run(*SYMRA, "run", "-n", "3", sys.executable, EXAMPLES / "halo.py").splitlines()) == 3


def test_exit_with_a_thread_in_a_wait_is_clean():
    program = """if True:
        import threading, time, symra
        instance = symra.Instance()
        word = instance.zeros(1, "i4")
        def wait():
            try:
                instance.wait_until(word, "==", 1)
            except symra.Error:
                pass
        threading.Thread(target=wait, daemon=True).start()
        time.sleep(0.1)
        print("end")"""
    assert run(sys.executable, "-c", program) == "end\n"


def test_a_missing_library_is_named():
    with pytest.raises(ImportError, match=r"needs the system library libfmt\.so\.9,"), explained_imports():
        raise ImportError("libfmt.so.9: cannot open shared object file: No such file or directory")
