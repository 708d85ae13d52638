"""Costs under each neuron's own covariance. One matrix product takes twice the work, and far more memory."""

from typing import Any

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from edge_rbf.arrays import Floats, Ints
from edge_rbf.compiled import compiled

#: Points go this many at a time, held column by column, so that each loop over them becomes vector code.
_BLOCK = 256
_FAR = 1e15  # Beyond this, a square might not fit a float32.
_Numbers = NDArray[Any]


@compiled(fastmath={"contract"})
def own_costs(points: Floats, maps: _Numbers, offsets: _Numbers, bias: _Numbers, costs: Floats) -> Ints:
    """Each point's cheapest neuron by `|maps[n] @ point + offsets[n]|^2 + bias[n]`, in the precision of `maps`.

    Maps are lower triangular, and padded to a multiple of four. `costs[neuron, point]` is filled unless it is empty.
    """
    count, dims = points.shape
    winners = np.zeros(count, np.int64)
    columns, entries = np.zeros(maps.shape[1] * _BLOCK, maps.dtype), np.empty(4 * _BLOCK, maps.dtype)
    total, least = np.empty(_BLOCK, maps.dtype), np.empty(_BLOCK, maps.dtype)
    for start in range(0, count, _BLOCK):
        block, best = points[start : start + _BLOCK], winners[start : start + _BLOCK]
        size = min(len(block), _BLOCK)
        for i in range(dims):
            column = columns[i * _BLOCK :]
            for p in range(size):
                column[p] = max(min(block[p, i], _FAR), -_FAR)
        for p in range(size):
            least[p] = np.inf
        for n in range(len(maps)):
            for p in range(size):
                total[p] = bias[n]
            for i in range(0, maps.shape[1], 4):
                _add_four_rows(maps, offsets, n, i, columns, entries, total, size)
            for p in range(size):
                best[p] = n if total[p] < least[p] else best[p]
                least[p] = min(least[p], total[p])
            for p in range(size if costs.size else 0):
                costs[n, start + p] = total[p]
    return winners


@register_jitable(inline="always")
def _add_four_rows(
    maps: _Numbers,
    offsets: _Numbers,
    n: int,
    i: int,
    columns: _Numbers,
    entries: _Numbers,
    total: _Numbers,
    size: int,
) -> None:
    """Add the squares of rows i to i + 3. A tile of 4 x 4 weights stays in registers while the points pass by."""
    first = offsets[n, i], offsets[n, i + 1], offsets[n, i + 2], offsets[n, i + 3]
    for p in range(size):
        entries[p], entries[_BLOCK + p], entries[2 * _BLOCK + p], entries[3 * _BLOCK + p] = first
    for j in range(0, i + 1, 4):
        tile = (
            _four(maps, n, i, j),
            _four(maps, n, i + 1, j),
            _four(maps, n, i + 2, j),
            _four(maps, n, i + 3, j),
        )
        part = columns[j * _BLOCK :]
        for p in range(size):
            values = _across(part, p)
            entries[p] = _dot(entries[p], tile[0], values)
            entries[_BLOCK + p] = _dot(entries[_BLOCK + p], tile[1], values)
            entries[2 * _BLOCK + p] = _dot(entries[2 * _BLOCK + p], tile[2], values)
            entries[3 * _BLOCK + p] = _dot(entries[3 * _BLOCK + p], tile[3], values)
    for p in range(size):
        total[p] = _dot(total[p], _across(entries, p), _across(entries, p))


@register_jitable
def _four(maps: _Numbers, n: int, i: int, j: int) -> Any:
    return maps[n, i, j], maps[n, i, j + 1], maps[n, i, j + 2], maps[n, i, j + 3]


@register_jitable
def _across(columns: _Numbers, p: int) -> Any:
    return columns[p], columns[_BLOCK + p], columns[2 * _BLOCK + p], columns[3 * _BLOCK + p]


@register_jitable(fastmath={"contract"})
def _dot(start: Any, a: Any, b: Any) -> Any:
    return start + a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]
