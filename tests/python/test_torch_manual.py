"""Runs the Python in the manual."""

import functools
import re
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.distributed as dist

import symra

pytestmark = pytest.mark.pes(2)


def blocks_of(page):
    text = (Path(__file__).parents[2] / "docs" / page).read_text()
    return re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def test_the_python_page(instance):
    program, products = blocks_of("python.md")
    exec(program, names := {})
    assert names["inbox"].tolist() == [1] * 4

    a, b, c, bias = (np.ones(shape, np.float32) for shape in [(2, 3), (3, 4), (2, 4), 4])
    exec(products, {"symra": symra, "instance": instance, "a": a, "b": b, "c": c, "bias": bias})
    assert (c == 2 * 3 + 1).all()


def test_the_pytorch_page(pe, tmp_path):
    store = dist.FileStore(str(tmp_path / "store"), -1)
    dist.init_process_group = functools.partial(dist.init_process_group, store=store, rank=pe, world_size=2)
    names = {"torch": torch, "nn": torch.nn}
    for block in blocks_of("pytorch.md"):
        exec(block, names)
    assert names["instance"].pe == pe
    assert names["block"](torch.ones(3, 1024)).shape == (3, 1024)
    dist.destroy_process_group()
