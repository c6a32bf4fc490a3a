"""The fused operators, with NumPy alone."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import symra

pytestmark = pytest.mark.pes(3)

K, N = 19, 23


def matrices(seed, *shape):
    """Small integers, whose products are exact."""
    return np.random.default_rng(seed).integers(-3, 4, shape).astype(np.float32)


LAYOUTS = {
    "plain": lambda matrix: matrix.copy(),
    "transposed": lambda matrix: matrix.T.copy().T,
    "padded": lambda matrix: np.pad(matrix, [(0, 0), (0, 5)])[:, :-5],
    "strided": lambda matrix: matrix.repeat(2, 1)[:, ::2],
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_operators(instance, layout, dtype):
    def lay_out(matrix):
        return LAYOUTS[layout](matrix.astype(dtype))

    fused, rank = symra.FusedMatmul(instance.world, table=""), instance.pe
    b, bias = matrices(1, 3, K, N), matrices(2, N).astype(dtype)
    for rows, right in [(1, lay_out(b[rank])), (11, lay_out(b[rank])), (11, fused.prepare(lay_out(b[rank])))]:
        a, share = matrices(rows, 3, rows, K), symra.rows_of(rows, rank, 3)
        total = (a @ b).sum(0) + bias

        fused.matmul(output := lay_out(np.zeros((rows, N))), lay_out(a[rank]), right)
        assert_array_equal(output, a[rank] @ b[rank])
        fused.matmul_allreduce(output, lay_out(a[rank]), right, bias)
        assert_array_equal(output, total)
        fused.all_gather_matmul(output, lay_out(a[0, share]), right, bias, gathered := lay_out(a[1]))
        assert_array_equal(output, a[0] @ b[rank] + bias)
        assert_array_equal(gathered, a[0])
        fused.matmul_reduce_scatter(output[share], lay_out(a[rank]), right, bias)
        assert_array_equal(output[share], total[share])


@pytest.mark.pes(2)
def test_bad_arguments_on_one_pe_leave_the_operators_usable(instance):
    fused = symra.FusedMatmul(instance.world, table="")
    a, b, c = matrices(0, 4, K), matrices(1, K, N), matrices(2, 4, N)
    refusals = [
        (TypeError, "not float64", (c.astype(float), a.astype(float), b.astype(float))),
        (TypeError, "float32 and another float16", (c, a, b.astype(np.float16))),
        (TypeError, "weights hold float16", (c, a, fused.prepare(b.astype(np.float16)))),
        (ValueError, "b is 23 x 19, but must be 19 x 19", (c, a, b.T)),
        (ValueError, "output is 3 x 23, but must be 4 x 23", (c[1:], a, b)),
        (ValueError, "2 dimensions, not 1", (c, a[0], b)),
        (ValueError, "bias has 19 elements", (c, a, b, a[0])),
        (ValueError, "read-only", (np.broadcast_to(c, c.shape), a, b)),
    ]
    for kind, text, arguments in refusals if instance.pe == 0 else ():
        with pytest.raises(kind, match=text):
            fused.matmul_allreduce(*arguments)
    fused.matmul_allreduce(c, a, b)
    assert_array_equal(c, 2 * a @ b)
    instance.barrier()
    instance.close()
    with pytest.raises(symra.Error, match="has been closed"):
        fused.matmul_allreduce(c, a, b)
