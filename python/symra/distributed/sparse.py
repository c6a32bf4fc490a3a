"""The sum of sparse CPU tensors, which DDP asks for when a layer has sparse gradients."""

import numpy as np
import torch
from torch import Tensor

from symra._errors import Error
from symra.team import Team


def _gather_rows(team: Team, rows: Tensor, counts: list[int]) -> Tensor:
    gathered = rows.new_empty(sum(counts), *rows.shape[1:])
    team.all_gather(gathered, rows, [count * rows.shape[1:].numel() for count in counts])
    return gathered


def sum_in_place(team: Team, tensor: Tensor) -> None:
    """Every rank gathers all the entries and adds them up alike, so all get the same bits."""
    with torch.inference_mode(tensor.is_inference()), torch.no_grad():
        own = tensor.coalesce()
        outlines = np.empty((team.size, 2 + own.dim()), np.int64)
        team.all_gather(outlines, np.array([len(own.values()), own.sparse_dim(), *own.shape], np.int64))
        if (outlines[:, 1:] != outlines[0, 1:]).any():
            raise Error(
                f"all_reduce: the sparse tensors differ: their shapes are {outlines[:, 2:].tolist()}, "
                f"with {outlines[:, 1].tolist()} sparse dimensions",
                "mismatch",
            )
        counts = outlines[:, 0].tolist()
        indices = _gather_rows(team, own.indices().T, counts).T
        values = _gather_rows(team, own.values(), counts)
        tensor.copy_(torch.sparse_coo_tensor(indices, values, own.shape, check_invariants=False).coalesce())
