"""The classifiers that only predict on a board, held on its integer grid. Float is derived from that."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edge_rbf.arrays import Floats, Ints
from edge_rbf.limits import MAX_CLASSES, MAX_FROZEN_DIMS, MAX_UNITS, require, require_within
from edge_rbf.model.head import COST_ONE
from edge_rbf.model.labels import is_label
from edge_rbf.model.projection import POINT_ONE

# What a network's weights multiply on a board: Gaussians in Q21, or the point shifted up by 12 bits.
GAUSSIAN_BITS, POINT_LIFT = 21, 12
#: A Gaussian's gain times its variance. On a board it falls by `distance * gain >> 11` octaves, in Q16.
GAIN_VARIANCE = 2**27 / COST_ONE / (2 * math.log(2))
GAIN_RANGE = (3, 2**30)
ZOOM_BITS = 3  # Points are magnified by 2^this, to resolve narrow shapes. Novelty does not show it.
FINE_BITS = 2  # An ellipsoid's residuals keep this many bits more than points have.


def in_blocks(points: Floats | Ints, width: int) -> list[slice]:
    """So that an intermediate of `width` numbers a point stays in the cache. There is always one block."""
    step = max(64, 2**16 // width)
    return [slice(first, first + step) for first in range(0, max(len(points), 1), step)]


@dataclass(frozen=True, eq=False)
class FrozenHead:
    labels: tuple[str, ...]
    unit_labels: Ints

    def __post_init__(self) -> None:
        require(1 <= len(self.labels) <= MAX_CLASSES and all(map(is_label, self.labels)), "list of labels")
        require(1 <= self.unit_labels.size <= MAX_UNITS, "number of neurons")
        require_within(self.unit_labels, 0, len(self.labels) - 1, "list of labels", (self.unit_labels.size,))


@dataclass(frozen=True, eq=False)
class Gaussians:
    """An RBF network's hidden layer. All its Gaussians have one width."""

    centres: Ints
    gain: int

    def __post_init__(self) -> None:
        _require_centres(self.centres)
        require_within(self.gain, *GAIN_RANGE, "width")

    @property
    def variance(self) -> float:
        return GAIN_VARIANCE / self.gain

    def distances(self, points: Floats) -> Floats:
        """`[point, centre]`, squared."""
        centres = self.centres / POINT_ONE
        result: Floats = points @ (-2 * centres.T)
        result += (centres**2).sum(axis=1)
        result += np.einsum("pi,pi->p", points, points)[:, None]
        return np.maximum(result, 0, out=result)


@dataclass(frozen=True, eq=False)
class NetworkHead(FrozenHead):
    """Costs that are linear in a hidden layer of Gaussians (rbf), or in the point itself (svm).

    On a board, `cost = (sum(input * weight >> 16) >> shift) + bias`. A regression model has one unit,
    and its cost is the value.
    """

    hidden: Gaussians | None
    #: `[input, unit]`
    weights: Ints
    shift: int
    bias: Ints

    def __post_init__(self) -> None:
        super().__post_init__()
        inputs = len(self.hidden.centres) if self.hidden else min(len(self.weights), MAX_FROZEN_DIMS)
        require_within(self.weights, -32767, 32767, "table of weights", (inputs, len(self.unit_labels)))
        require_within(self.bias, 1 - 2**30, 2**30 - 1, "table of weights", self.unit_labels.shape)
        require_within(self.shift, 0, 30, "table of weights")

    @classmethod
    def of(
        cls, labels: tuple[str, ...], units: Ints, hidden: Gaussians | None, matrix: Floats, offset: Floats
    ) -> "NetworkHead":
        """The finest one whose costs are `inputs @ matrix + offset`, for activations or for points."""
        exact = matrix * _weight_scale(hidden)
        shift = int(np.clip(np.log2(32767 / max(np.abs(exact).max(), 1e-9)), 0, 30))
        weights, bias = (np.round(part).astype(np.int64) for part in (exact * 2.0**shift, offset * COST_ONE))
        return cls(labels, units, hidden, weights, shift, bias)

    @property
    def dims(self) -> int:
        return self.hidden.centres.shape[1] if self.hidden else len(self.weights)

    @cached_property
    def matrix(self) -> Floats:
        return self.weights / (_weight_scale(self.hidden) * 2.0**self.shift)

    @cached_property
    def offset(self) -> Floats:
        return self.bias.astype(np.float64) / COST_ONE

    def costs(self, points: Floats) -> Floats:
        if not (hidden := self.hidden):
            return points @ self.matrix + self.offset
        parts = [
            np.exp(hidden.distances(points[part]) / (-2 * hidden.variance)) @ self.matrix
            for part in in_blocks(points, len(self.weights))
        ]
        return np.concatenate(parts) + self.offset

    def novelty(self, points: Floats, winners: Ints) -> Floats:
        """The squared distance to the nearest centre. With no centres, nothing is strange."""
        if not (hidden := self.hidden):
            return np.zeros(len(points))
        parts = [hidden.distances(points[part]).min(axis=1) for part in in_blocks(points, len(self.weights))]
        least: Floats = np.concatenate(parts)
        return least / 4.0**ZOOM_BITS


@dataclass(frozen=True, eq=False)
class EllipsoidHead(FrozenHead):
    """The published VEBF's neurons. A cost is psi + 1, scaled: `|axes @ (point - centre) >> shift|^2 / 16`."""

    centres: Ints
    #: `[neuron * axis, dims]`: each axis over its width.
    axes: Ints
    shifts: Ints

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_centres(self.centres)
        require(len(self.centres) == len(self.unit_labels), "number of neurons")
        require_within(self.axes, -32767, 32767, "table of axes", (self.centres.size, self.dims))
        require(np.abs(self.axes).sum(axis=1) < 2**17 - 1, "table of axes")  # so that no sum can overflow
        require_within(self.shifts, 1, 14, "table of axes", self.unit_labels.shape)

    @classmethod
    def of(cls, labels: tuple[str, ...], units: Ints, centres: Floats, axes: Floats) -> "EllipsoidHead":
        """For `axes` `[neuron, axis, dims]`."""
        axes = axes * 2**FINE_BITS
        shifts = np.clip(14 - np.log2(np.linalg.norm(axes, axis=2).max(axis=1)), 1, 14).astype(np.int64)
        whole = np.round(axes * 2.0 ** shifts[:, None, None]).astype(np.int64)
        return cls(labels, units, on_grid(centres), whole.reshape(centres.size, -1), shifts)

    @property
    def dims(self) -> int:
        return int(self.centres.shape[1])

    @cached_property
    def matrix(self) -> Floats:
        """`points @ matrix + offset` is every neuron's scaled residual, side by side."""
        return self.axes.T / 2.0 ** np.repeat(self.shifts + FINE_BITS, self.dims)

    @cached_property
    def offset(self) -> Floats:
        result: Floats = -(self.matrix.T * np.repeat(self.centres / POINT_ONE, self.dims, axis=0)).sum(axis=1)
        return result

    def costs(self, points: Floats) -> Floats:
        residuals = (
            (points[part] @ self.matrix + self.offset).reshape(-1, *self.centres.shape)
            for part in in_blocks(points, self.centres.size)
        )
        return np.concatenate([np.einsum("pni,pni->pn", part, part) for part in residuals])

    def novelty(self, points: Floats, winners: Ints) -> Floats:
        return self.costs(points)[np.arange(len(points)), winners]


def on_grid(points: Floats) -> Ints:
    return np.round(points * POINT_ONE).astype(np.int64)


def _weight_scale(hidden: Gaussians | None) -> float:
    """The integer weight, at a shift of 0, that adds 1 to a cost for an activation or a coordinate of 1."""
    return COST_ONE * 2.0**16 / (2.0**GAUSSIAN_BITS if hidden else POINT_ONE << POINT_LIFT)


def _require_centres(centres: Ints) -> None:
    require(centres.ndim == 2 and len(centres) <= MAX_UNITS, "number of neurons")
    require(1 <= centres.shape[1] <= MAX_FROZEN_DIMS, "projection")
    require_within(centres, -(2**14), 2**14 - 1, "table of centres", centres.shape)
