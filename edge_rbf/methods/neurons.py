"""What a VEBF classifier knows, and the settings of the rule by which it learns.

Everything here is in projected units, in which a class of the training data has a spread of about 1.
"""

from dataclasses import dataclass

import numpy as np

from edge_rbf.arrays import Floats, Ints

MAX_COUNT = 1024  # Past this, a centre follows recent samples.
MAX_WEIGHT = 4096  # And past this, so does a shape.
SPHERE_WEIGHT = 3  # A shape starts as a sphere that is worth this many samples.
FEW_SAMPLES = 16  # Below this, novelty allows for a centre being off.
MIN_RIDGE = 1 / 128
STALE = 255
FAR = 2.0**20  # Squared distances and traces end here on a board.
COVER = 8  # A neuron covers this many typical squared distances,
HEART = 2  # and its everyday samples lie within this many.


@dataclass(frozen=True, eq=False)
class Rule:
    #: Variance along each axis that is expected but that training samples do not show.
    ridge: Floats
    #: The least mean variance within a neuron.
    variance_floor: float
    #: How many samples the shared shape is worth in a neuron's own. With 0 there are no own shapes.
    own_prior: int = 0
    #: Whether neurons that have seen more samples are favoured.
    priors: bool = False
    #: A class of fewer samples than this takes any sample into the neuron that it has.
    young: int = 8
    #: How many uncovered samples in a row it takes to make a new neuron.
    patience: int = 1
    #: How many samples the old shared shape is worth after a recalibration.
    keep: int = 10


@dataclass(eq=False)
class Neurons:
    """Slots for neurons. Those in use come first, and the others are zero."""

    centres: Floats
    counts: Ints
    labels: Ints
    #: Sums of residual products, lower triangle only. Shape 0 is shared, and 1 + n is neuron n's own.
    scatters: Floats
    weights: Ints

    @classmethod
    def empty(cls, slots: int, dims: int, own_covariances: bool) -> "Neurons":
        shapes = 1 + slots * own_covariances
        counts, labels, weights = (np.zeros(size, np.int64) for size in (slots, slots, shapes))
        return cls(np.zeros((slots, dims)), counts, labels, np.zeros((shapes, dims, dims)), weights)

    @property
    def used(self) -> int:
        return int(np.count_nonzero(self.counts))

    @property
    def spread(self) -> float:
        """The mean variance within a neuron."""
        return float(np.trace(self.scatters[0]) / (self.centres.shape[1] * max(self.weights[0], 1)))

    def typical_distance(self, rule: Rule) -> float:
        """The squared distance of a sample from its centre."""
        dims = len(rule.ridge)
        return min(max(self.spread, rule.variance_floor) * dims, FAR / 32) + float(rule.ridge.sum())

    def select(self, chosen: Ints, slots: int, own_covariances: bool) -> "Neurons":
        """A copy that holds only the chosen neurons, in this many slots."""
        copy = Neurons.empty(slots, self.centres.shape[1], own_covariances)
        for name in ("centres", "counts", "labels"):
            getattr(copy, name)[: len(chosen)] = getattr(self, name)[chosen]
        shapes = np.append(0, 1 + chosen) if own_covariances else np.array([0])
        copy.scatters[: len(shapes)], copy.weights[: len(shapes)] = (
            self.scatters[shapes],
            self.weights[shapes],
        )
        return copy

    def share_covariance_of(self, other: "Neurons") -> None:
        self.scatters[0], self.weights[0] = other.scatters[0], other.weights[0]

    def fade(self, weight: int) -> None:
        """Let the shared shape count for no more than this many samples."""
        if self.weights[0] > weight:
            self.scatters[0] *= weight / self.weights[0]
            self.weights[0] = weight
