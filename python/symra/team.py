"""Teams and their collectives."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, TypeAlias

from symra import _core
from symra._arrays import Array

ReduceOp: TypeAlias = Literal["sum", "product", "min", "max", "average", "and", "or", "xor"]


class Team:
    """An ordered set of PEs. Every member makes the same collective calls in the same order.

    Arrays may be anywhere and have any strides; contiguous symmetric ones are fastest. Their elements count
    in row-major order, and only their number has to fit, not the shape. Roots are ranks in the team.
    """

    def __init__(self, native: _core.Team) -> None:
        self._native = native
        self.rank = native.rank()
        """This PE's position in the team."""
        self.pes = tuple(native.pes())
        """The members' numbers in the instance, by rank."""
        self.size = len(self.pes)

    def __repr__(self) -> str:
        return f"<symra.Team: rank {self.rank} of PEs {list(self.pes)}>"

    def split(self, colour: int, key: int = 0) -> Team | None:
        """One team per colour, ordered by key and then by rank. A negative colour joins none. Collective."""
        native = self._native.split(colour, key)
        return None if native is None else Team(native)

    def split_strided(self, start: int, stride: int, size: int) -> Team | None:
        """The team of `size` ranks start, start + stride, ...; None on the others. Collective."""
        native = self._native.split_strided(start, stride, size)
        return None if native is None else Team(native)

    def split_2d(self, row_length: int) -> tuple[Team, Team]:
        """Lays the ranks out in rows, and returns this PE's row and column. Collective."""
        row, column = self._native.split_2d(row_length)
        return Team(row), Team(column)

    def destroy(self) -> None:
        """Ends the team on this PE without waiting for the others."""
        self._native.destroy()

    def barrier(self) -> None:
        """Completes this PE's earlier puts, and returns once every member has done so."""
        self._native.barrier()

    def allreduce(self, output: Array, input: Array | None = None, op: ReduceOp = "sum") -> None:
        """Combines the members' inputs into every output. Without an input it works in place."""
        self._native.allreduce(output, input, op)

    def reduce(self, output: Array, input: Array | None = None, *, root: int, op: ReduceOp = "sum") -> None:
        """As `allreduce`, but only the root's output is written; the others' may have any size."""
        self._native.reduce(output, input, root, op)

    def reduce_scatter(self, output: Array, input: Array, op: ReduceOp = "sum") -> None:
        """The input has one part per member, and rank r gets the members' parts r combined."""
        self._native.reduce_scatter(output, input, op)

    def all_gather(self, output: Array, input: Array, counts: Sequence[int] | None = None) -> None:
        """Fills the output with the members' inputs, in rank order. `counts` gives unequal sizes."""
        self._native.all_gather(output, input, counts)

    def all_to_all(
        self,
        output: Array,
        input: Array | None = None,
        receive_counts: Sequence[int] | None = None,
        send_counts: Sequence[int] | None = None,
    ) -> None:
        """Part r of the input goes to rank r, and part r of the output comes from it.

        Without an input it works in place. For unequal parts every member gives counts, in elements.
        """
        self._native.all_to_all(output, input, receive_counts, send_counts)

    def broadcast(self, output: Array, input: Array | None = None, *, root: int) -> None:
        """Copies the root's input, or else its output, to every member's output."""
        self._native.broadcast(output, input, root)
