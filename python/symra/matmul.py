"""Matrix products fused with a collective."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from symra._arrays import Array
from symra._loading import explained_imports
from symra.team import Team

if TYPE_CHECKING:
    from symra._fused import Weights


def rows_of(rows: int, rank: int, size: int) -> slice:
    """The share of `rows` that `rank` has in a team of `size`."""
    return slice(rank * rows // size, (rank + 1) * rows // size)


class FusedMatmul:
    """The fused operators over one team, and their workspace. The constructor is collective.

    Each member has its own `a` (M x K) and `b` (K x N), of float16, bfloat16 or float32. Sums are made in
    float32 and rounded once. `b` may be a transposed view, on all members alike, or come from `prepare`.
    A `bias` has N elements, and is added to every row of the output once.

    Args:
        workspace_bytes: Per member; 64 MiB by default.
        table: The tuning table of `symra tune`, or "" for none.
        threads: On the CPU; by default this PE's share of the cores.
    """

    def __init__(
        self,
        team: Team,
        *,
        workspace_bytes: int | None = None,
        table: str | os.PathLike[str] | None = None,
        threads: int = 0,
    ) -> None:
        with explained_imports():
            from symra._fused import Operators
        path = None if table is None else os.fspath(table)
        self._native = Operators(team._native, workspace_bytes, path, threads)

    def prepare(self, b: Array) -> Weights:
        """A copy of `b`, laid out as the device multiplies fastest. Not collective."""
        return self._native.prepare(b)

    def matmul(self, output: Array, a: Array, b: Array | Weights, bias: Array | None = None) -> None:
        """This member's product alone. Not collective."""
        self._native.multiply("matmul", output, a, b, bias, None)

    def matmul_allreduce(
        self, output: Array, a: Array, b: Array | Weights, bias: Array | None = None
    ) -> None:
        """The output is the sum of all members' products. All give the same bias, or none does."""
        self._native.multiply("matmul_allreduce", output, a, b, bias, None)

    def matmul_reduce_scatter(
        self, output: Array, a: Array, b: Array | Weights, bias: Array | None = None
    ) -> None:
        """The output is this member's share, by `rows_of`, of the sum of all members' products."""
        self._native.multiply("matmul_reduce_scatter", output, a, b, bias, None)

    def all_gather_matmul(
        self,
        output: Array,
        a: Array,
        b: Array | Weights,
        bias: Array | None = None,
        gathered: Array | None = None,
    ) -> None:
        """`a` is this member's share of the rows, and the output is all rows times this member's `b`.

        If `gathered` is given, it gets all the rows of `a`.
        """
        self._native.multiply("all_gather_matmul", output, a, b, bias, gathered)
