"""Symmetric memory for NumPy and PyTorch.

Importing this package also makes "symra" a `torch.distributed` back end. It does not import PyTorch.
"""

from symra import _registration
from symra._errors import ArgumentError, Error
from symra._loading import explained_imports

with explained_imports():
    from symra import _core

from symra.instance import Instance, Job, make_unique_id
from symra.matmul import FusedMatmul, rows_of
from symra.profiler import Profiler, RegionTotal
from symra.team import Team

__all__ = [
    "ArgumentError",
    "Error",
    "FusedMatmul",
    "Instance",
    "Job",
    "Profiler",
    "RegionTotal",
    "Team",
    "make_unique_id",
    "rows_of",
]
__version__ = _core.version()

_registration.register_when_torch_is_imported()
