"""Programs that are started as users start them."""

import socket
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.mapped
def test_the_language_model_under_torchrun():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    torchrun = [
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    command = [sys.executable, "-m", *torchrun, EXAMPLES / "language_model.py", "--tokens=12", "--passes=1"]
    output = subprocess.run(command, check=True, timeout=800, stdout=subprocess.PIPE, text=True).stdout
    assert output.count("the same tokens as the unsplit model") == 3


def test_symra_may_be_imported_before_pytorch():
    program = """if True:
        import importlib.util, symra
        assert importlib.util.find_spec("torch")
        import torch.distributed as dist
        assert "symra" in dist.Backend.backend_list
        dist.init_process_group("symra", store=dist.HashStore(), rank=0, world_size=1)
        dist.barrier(async_op=True).wait()"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=300)
