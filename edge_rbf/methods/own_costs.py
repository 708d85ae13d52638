"""Costs under each neuron's own covariance. One matrix product takes twice the work, and far more memory."""

from typing import Any

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from edge_rbf.compiled import compiled

#: Points go this many at a time, held column by column, so that each loop over them becomes vector code.
_BLOCK = 256
_Numbers = NDArray[Any]


@compiled(fastmath={"contract"})
def own_costs(points: _Numbers, maps: _Numbers, offsets: _Numbers) -> _Numbers:
    """`[neuron, point]`: `|maps[n] @ points[:, p] + offsets[n]|^2`.

    Maps are lower triangular, and padded to a multiple of four. The result is padded to a multiple of 32 points,
    since a loop that has no remainder is quicker.
    """
    dims, count = points.shape
    costs = np.zeros((len(maps), (count + 31) & -32), maps.dtype)
    columns, sums = np.zeros(maps.shape[1] * _BLOCK, maps.dtype), np.empty(4 * _BLOCK, maps.dtype)
    for start in range(0, count, _BLOCK):
        size = min((count - start + 31) & -32, _BLOCK)
        for i in range(dims):
            column, given = columns[i * _BLOCK :], points[i, start:]
            for p in range(min(len(given), _BLOCK)):
                column[p] = given[p]
        for n in range(len(maps)):
            total = costs[n, start:]
            for i in range(0, maps.shape[1], 4):
                _add_four_rows(maps, offsets, n, i, columns, sums, total, size)
    return costs


@register_jitable(inline="always")
def _add_four_rows(
    maps: _Numbers,
    offsets: _Numbers,
    n: int,
    i: int,
    columns: _Numbers,
    sums: _Numbers,
    total: _Numbers,
    size: int,
) -> None:
    """Add the squares of rows i to i + 3. A tile of 4 x 4 weights stays in registers while the points pass by."""
    first = offsets[n, i], offsets[n, i + 1], offsets[n, i + 2], offsets[n, i + 3]
    for j in range(0, i + 1, 4):
        a, b = _four(maps, n, i, j), _four(maps, n, i + 1, j)
        c, d = _four(maps, n, i + 2, j), _four(maps, n, i + 3, j)
        part = columns[j * _BLOCK :]
        if j < i:
            for p in range(size):
                x, s = _across(part, p), _across(sums, p) if j else first
                sums[p], sums[_BLOCK + p] = _dot(s[0], a, x), _dot(s[1], b, x)
                sums[2 * _BLOCK + p], sums[3 * _BLOCK + p] = _dot(s[2], c, x), _dot(s[3], d, x)
        else:  # The tile on the diagonal is a triangle, and the last.
            for p in range(size):
                x, s = _across(part, p), _across(sums, p) if j else first
                rows = (
                    s[0] + a[0] * x[0],
                    s[1] + b[0] * x[0] + b[1] * x[1],
                    s[2] + c[0] * x[0] + c[1] * x[1] + c[2] * x[2],
                    _dot(s[3], d, x),
                )
                total[p] = _dot(total[p], rows, rows)


@register_jitable
def _four(maps: _Numbers, n: int, i: int, j: int) -> Any:
    return maps[n, i, j], maps[n, i, j + 1], maps[n, i, j + 2], maps[n, i, j + 3]


@register_jitable
def _across(columns: _Numbers, p: int) -> Any:
    return columns[p], columns[_BLOCK + p], columns[2 * _BLOCK + p], columns[3 * _BLOCK + p]


@register_jitable(fastmath={"contract"})
def _dot(start: Any, a: Any, b: Any) -> Any:
    return start + a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]
