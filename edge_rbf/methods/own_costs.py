"""Costs under each neuron's own covariance. One matrix product takes twice the work, and far more memory."""

import numpy as np

from edge_rbf.arrays import Floats
from edge_rbf.compiled import compiled

_BLOCK = 64  # points at a time, held column by column so that the innermost loops become vector code


@compiled(fastmath={"contract"})
def own_costs(points: Floats, maps: Floats, offsets: Floats, bias: Floats) -> Floats:
    """`|maps[n] @ point + offsets[n]|^2 + bias[n]`. Maps are lower triangular, with rows padded to fours."""
    count, dims = points.shape
    costs = np.empty((count, len(maps)))
    columns, entry, total = np.zeros((maps.shape[2], _BLOCK)), np.empty(_BLOCK), np.empty(_BLOCK)
    for start in range(0, count, _BLOCK):
        size = min(_BLOCK, count - start)
        for p in range(size):
            for i in range(dims):
                columns[i, p] = points[start + p, i]
        for n in range(len(maps)):
            for p in range(size):
                total[p] = bias[n]
            for i in range(dims):
                for p in range(size):
                    entry[p] = offsets[n, i]
                for j in range(0, i + 1, 4):
                    a, b, c, d = maps[n, i, j], maps[n, i, j + 1], maps[n, i, j + 2], maps[n, i, j + 3]
                    w, x, y, z = columns[j], columns[j + 1], columns[j + 2], columns[j + 3]
                    for p in range(size):
                        entry[p] += a * w[p] + b * x[p] + c * y[p] + d * z[p]
                for p in range(size):
                    total[p] += entry[p] * entry[p]
            for p in range(size):
                costs[start + p, n] = total[p]
    return costs
