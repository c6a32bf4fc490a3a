"""Keeps `torch.compile` out of the back end, as it stays out of those that are written in C++."""

import inspect
from typing import TypeVar

from torch._C._dynamo import eval_frame

T = TypeVar("T", bound=type)


def untraced(cls: T) -> T:
    """After a graph break, the methods of `cls` and all that they call run as they are.

    `torch.compiler.disable` would do too, but imports the compiler and adds a wrapper to every call.
    """
    skip = eval_frame._FrameAction.SKIP
    for method in filter(inspect.isfunction, vars(cls).values()):
        eval_frame.set_code_exec_strategy(method.__code__, eval_frame._FrameExecStrategy(skip, skip))
    return cls
