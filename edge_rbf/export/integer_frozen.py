"""The runtime's network.h and ellipsoid.h: the classifiers that only predict, in a board's arithmetic."""

from typing import Any

import numpy as np

from edge_rbf import fixed
from edge_rbf.arrays import Ints
from edge_rbf.export.integer_vebf import FAR, distance, even
from edge_rbf.model.frozen_heads import (
    FINE_BITS,
    GAUSSIAN_BITS,
    POINT_LIFT,
    ZOOM_BITS,
    EllipsoidHead,
    FrozenHead,
    Gaussians,
    NetworkHead,
    in_blocks,
)
from edge_rbf.model.projection import POINT_BITS, POINT_ONE

_Tables = tuple[dict[str, int], dict[str, Any], tuple[str, ...]]


class IntegerNetwork:
    def __init__(self, head: NetworkHead) -> None:
        self.head = head

    def costs(self, points: Ints) -> Ints:
        head = self.head
        sums = [
            (self._inputs(points[part])[:, :, None] * head.weights >> 16).sum(axis=1)
            for part in in_blocks(points, head.weights.size)
        ]
        result: Ints = (np.concatenate(sums) >> head.shift) + head.bias
        return result

    def novelty(self, points: Ints, winners: Ints) -> Ints:
        if not (hidden := self.head.hidden):
            return np.zeros_like(winners)
        parts = in_blocks(points, len(hidden.centres))
        least = np.concatenate([_distances(hidden, points[part]).min(axis=1) for part in parts])
        return np.where(least == FAR, FAR, least >> 2 * ZOOM_BITS)

    def tables(self) -> _Tables:
        head, hidden = self.head, self.head.hidden
        constants = {"gaussians": 0, "output_shift": head.shift}
        arrays: dict[str, Any] = {"weight": head.weights.astype(np.int16), "bias": head.bias.astype(np.int32)}
        if hidden:
            constants |= {"gaussians": len(hidden.centres), "gain": hidden.gain, "reach": _reach(hidden)}
            constants["zoom_bits"], arrays["centre"] = ZOOM_BITS, even(hidden.centres)
        return _tables(head, "network", constants, arrays)

    def _inputs(self, points: Ints) -> Ints:
        if not (hidden := self.head.hidden):
            return points << POINT_LIFT
        distances = _distances(hidden, points)
        return fixed.exp2(GAUSSIAN_BITS * fixed.Q16 - (distances * hidden.gain >> 11)) * (
            distances < _reach(hidden)
        )


class IntegerEllipsoids:
    def __init__(self, head: EllipsoidHead) -> None:
        self.head = head
        self.axes = head.axes.reshape(-1, head.dims, head.dims)

    def costs(self, points: Ints) -> Ints:
        return np.transpose([self._cost(points, neuron) for neuron in range(len(self.axes))])

    def novelty(self, points: Ints, winners: Ints) -> Ints:
        novelty = np.zeros_like(winners)
        for neuron in np.unique(winners):
            novelty[winners == neuron] = self._cost(points[winners == neuron], neuron)
        return novelty

    def tables(self) -> _Tables:
        arrays = {"centre": even(self.head.centres), "axis": even(self.axes)}
        return _tables(self.head, "ellipsoid", {}, arrays | {"shift": self.head.shifts.astype(np.uint8)})

    def _cost(self, points: Ints, neuron: int) -> Ints:
        residuals, shift = (
            fixed.clamp(points - self.head.centres[neuron], POINT_BITS),
            self.head.shifts[neuron],
        )
        sums = (residuals.astype(np.float64) @ self.axes[neuron].T).astype(np.int64)  # exact: below 2^31
        along = fixed.clamp((sums + (1 << shift - 1)) >> shift, POINT_BITS)
        squares = distance(along, np.zeros_like(along[:1]))
        return np.where(squares == FAR, FAR, squares >> 2 * FINE_BITS)


def _distances(hidden: Gaussians, points: Ints) -> Ints:
    """Points on the grid need far fewer bits than a float64 has, so the float distances are exact."""
    return np.minimum(hidden.distances(points / POINT_ONE) * POINT_ONE**2, FAR).astype(np.int64)


def _reach(hidden: Gaussians) -> int:
    """The squared distance from which a Gaussian is 0."""
    return min((GAUSSIAN_BITS << 27) // hidden.gain, FAR)


def _tables(head: FrozenHead, part: str, constants: dict[str, int], arrays: dict[str, Any]) -> _Tables:
    arrays = {f"fixed_{name}": array for name, array in arrays.items()}
    arrays["fixed_label"] = head.unit_labels.astype(np.uint8)
    return constants | {"units": len(head.unit_labels)}, arrays, (part, "frozen", "names")
