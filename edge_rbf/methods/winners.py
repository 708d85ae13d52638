"""The winning neuron for each of many rows, quickly: in float32 where that is enough, and column by column."""

from typing import Any

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from edge_rbf.arrays import Floats, Ints
from edge_rbf.compiled import compiled
from edge_rbf.methods.discriminant import Discriminant
from edge_rbf.methods.own_costs import own_costs
from edge_rbf.methods.signed_log import signed_log

_FLOAT32_REACH = 100  # In spreads from the origin. Further out, float32 would blur a neuron.
_CACHED_ROWS = 960  # So many rows go through all of a prediction without leaving the cache.
_Numbers = NDArray[Any]
_signed_log = register_jitable(signed_log)


class Winners:
    """For points that are `(logs - origin) * scale @ matrix`, where a column whose knee is 0 takes no log.

    Costs that differ by a few thousandths may be taken either way.
    """

    def __init__(
        self, discriminant: Discriminant, knees: Floats, origin: Floats, scale: Floats, matrix: Floats
    ) -> None:
        self._inputs, self._own = (knees, origin, scale), discriminant.own
        far = np.abs(discriminant.triangles[1] if self._own else discriminant.white_centres).max()
        kind = np.float32 if far < _FLOAT32_REACH else np.float64
        self._matrix = (matrix if self._own else matrix @ discriminant.matrix).T.astype(kind, order="C")
        self._bias = (discriminant.bias if self._own else discriminant.offset).astype(kind)
        self._triangles = [part.astype(kind) for part in discriminant.triangles]

    def __call__(self, rows: Floats) -> Ints:
        winners = np.empty(len(rows), np.int64)
        for start in range(0, len(rows), _CACHED_ROWS):
            part = rows[start : start + _CACHED_ROWS]
            columns = np.empty(part.shape[::-1], self._matrix.dtype)
            _fill_columns(part, *self._inputs, columns)
            product = self._matrix @ columns
            costs = own_costs(product, *self._triangles) if self._own else product
            winners[start : start + _CACHED_ROWS] = _cheapest(costs, self._bias)[: len(part)]
        return winners


@compiled()
def _fill_columns(rows: Floats, knees: Floats, origin: Floats, scale: Floats, columns: _Numbers) -> None:
    far = np.float64(np.finfo(columns.dtype).max) ** (1 / 3)  # Squares stay finite.
    for i in range(len(columns)):
        knee, zero, factor = knees[i], origin[i], scale[i]
        for p in range(len(rows)):
            value = _signed_log(rows[p, i], knee) if knee else rows[p, i]
            columns[i, p] = max(min((value - zero) * factor, far), -far)


@compiled()
def _cheapest(costs: _Numbers, bias: _Numbers) -> _Numbers:
    winners, least = np.zeros(costs.shape[1], np.int32), costs[0] + bias[0]
    for n in range(1, len(costs)):
        extra = bias[n]
        for p in range(len(least)):
            cost = costs[n, p] + extra
            winners[p] = np.int32(n) if cost < least[p] else winners[p]
            least[p] = min(least[p], cost)
    return winners
