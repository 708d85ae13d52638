"""The projection on a board's integer grid. Float and ONNX are derived from these same numbers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edge_rbf.arrays import Floats, Ints
from edge_rbf.limits import MAX_DIMS, require, require_within
from edge_rbf.methods.lda import Axes

POINT_ONE = 32  # Points are Q5, in units of a class's spread in training.
POINT_BITS = 15
POINT_TOP = 2 ** (POINT_BITS - 1) - 1
POINT_LIMIT = POINT_TOP / POINT_ONE


@dataclass(frozen=True, eq=False)
class Projection:
    """On a board, `point = (weights @ features + bias) >> shift`."""

    weights: Ints
    bias: Ints
    shift: int

    def __post_init__(self) -> None:
        require(self.weights.ndim == 2 and 1 <= len(self.weights) <= MAX_DIMS, "projection")
        require_within(self.weights, -32767, 32767, "projection", self.weights.shape)
        require_within(self.bias, -(2**31), 2**31, "projection", self.weights.shape[:1])
        require(0 <= self.shift <= 30 and _fits(self.weights, self.bias), "projection")

    @classmethod
    def of(cls, matrix: Floats, origin: Floats) -> "Projection":
        """The finest one for `(features - origin) @ matrix` with which no int16 features can overflow.

        Each feature's weights are an int8 times one whole step. The classifier is fitted after this rounding,
        so exporting int8 weights later loses nothing.
        """
        for shift in range(30, -1, -1):
            exact = matrix.T * POINT_ONE * 2.0**shift
            step = np.maximum(np.ceil(np.abs(exact).max(axis=0) / 127), 1)
            weights = np.round(exact / step) * step
            bias = np.round(2.0**shift / 2 - weights @ origin)  # The half makes the shift round.
            if np.abs(weights).max() <= 32767 and _fits(weights, bias):
                break
        return cls(weights.astype(np.int64), bias.astype(np.int64), shift)

    @property
    def dims(self) -> int:
        return len(self.weights)

    @cached_property
    def matrix(self) -> Floats:
        return self.weights.T / (POINT_ONE * 2.0**self.shift)

    @cached_property
    def offset(self) -> Floats:
        return (self.bias / 2.0**self.shift - 0.5) / POINT_ONE

    def __call__(self, features: Floats) -> Floats:
        return features @ self.matrix + self.offset


def room(axes: Axes, features: Floats) -> Floats:
    """How far each axis can be magnified, with fourfold headroom for its points and 16 bits for its weights."""
    reach = np.maximum(np.abs(axes(features)).max(axis=0), 1)
    weights = np.abs(axes.matrix).sum(axis=0) + 1
    return np.asarray(np.minimum(POINT_LIMIT / 4 / reach, 2**15 / POINT_ONE / weights))


def _fits(weights: Floats | Ints, bias: Floats | Ints) -> bool:
    return bool(np.all(np.abs(weights).sum(axis=1) * 2**15 + np.abs(bias) < 2**31))
