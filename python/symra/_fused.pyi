from symra._arrays import Array
from symra._core import Team

class Weights: ...

class Operators:
    def __init__(
        self, team: Team, workspace_bytes: int | None, table: str | None, threads: int, /
    ) -> None: ...
    def prepare(self, b: Array, /) -> Weights: ...
    def multiply(
        self,
        op: str,
        c: Array,
        a: Array,
        b: Array | Weights,
        bias: Array | None,
        gathered: Array | None,
        /,
    ) -> None: ...
