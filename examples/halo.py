"""Diffuses heat round a ring, of which each PE holds a stretch. Needs only NumPy.

symra run -n 4 python halo.py
"""

import numpy as np

import symra

CELLS, STEPS = 1000, 50

with symra.Instance() as instance:
    pe, count = instance.pe, instance.pe_count
    left, right = (pe - 1) % count, (pe + 1) % count
    whole = np.random.default_rng(0).random(CELLS * count)

    # Steps alternate between two rows, so a neighbour that is one step ahead overwrites nothing.
    rows = instance.zeros((2, 1 + CELLS + 1), np.float64)
    arrived = instance.zeros(2, np.int64)
    rows[0, 1:-1] = whole[pe * CELLS : (pe + 1) * CELLS]

    for step in range(STEPS):
        old, new = rows[step % 2], rows[1 - step % 2]
        instance.put_signal(old[:1], old[-2:-1], arrived[:1], step + 1, right)
        instance.put_signal(old[-1:], old[1:2], arrived[1:], step + 1, left)
        instance.wait_until(arrived, ">", step)
        new[1:-1] = (old[:-2] + old[1:-1] + old[2:]) / 3
        whole = (np.roll(whole, 1) + whole + np.roll(whole, -1)) / 3

    result = np.empty_like(whole)
    instance.world.all_gather(result, rows[STEPS % 2, 1:-1])
    np.testing.assert_array_equal(result, whole)
    print(f"PE {pe}: the ring holds {result.sum():.3f}, as it does when computed in one piece")
