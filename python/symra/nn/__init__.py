"""Linear layers whose weights are split over a `torch.distributed` group of the "symra" back end."""

from symra.nn.linear import ColumnParallelLinear, RowParallelLinear

__all__ = ["ColumnParallelLinear", "RowParallelLinear"]
