"""Prediction with VEBF neurons: scatters become whitening maps, and points become costs."""

import numpy as np

from edge_rbf.arrays import Floats, Ints
from edge_rbf.methods.neurons import FEW_SAMPLES, SPHERE_WEIGHT, Neurons, Rule


def covariances(neurons: Neurons, rule: Rule) -> Floats:
    """The shared shape, followed by each neuron's own if the rule has them."""
    shapes = 1 + neurons.used * bool(rule.own_prior)
    scatters = neurons.scatters[:shapes] + np.tril(neurons.scatters[:shapes], -1).transpose(0, 2, 1)
    weights = np.maximum(neurons.weights[:shapes], 1)[:, None, None]
    dims, total = len(rule.ridge), weights[0, 0, 0] + SPHERE_WEIGHT

    shared = scatters[0] / total
    result: Floats = (scatters + rule.own_prior * shared) / (weights + rule.own_prior)
    result[0] = shared
    diagonals = np.einsum("sii->si", result)  # a view
    diagonals += max(neurons.spread, rule.variance_floor) - np.trace(shared) / dims + rule.ridge
    diagonals += diagonals.max(axis=1, keepdims=True) / 256
    # A shape from few samples fits them too well, and would find new ones strange.
    result *= 1 + 2 * dims / total
    return result


class Discriminant:
    """Everything that prediction needs, worked out once for a state of the neurons."""

    def __init__(self, neurons: Neurons, rule: Rule, shapes: Floats | None = None) -> None:
        """`shapes` may give each neuron a fixed one, which acts on residuals that the shared shape has whitened."""
        used = neurons.used
        factors = np.linalg.cholesky(covariances(neurons, rule))
        maps = np.linalg.inv(factors).transpose(0, 2, 1)
        self.labels: Ints = neurons.labels[:used].copy()
        #: `points @ whitening` turns the shared shape into a unit sphere.
        self.whitening: Floats = maps[0]
        self.white_centres: Floats = neurons.centres[:used] @ maps[0]
        counts = neurons.counts[:used]
        self.bias: Floats = -2.0 * rule.priors * np.log(counts)
        #: A centre of n samples is itself off, which adds an nth to the squared distance of its own class.
        self.leniency: Floats = np.where(counts < FEW_SAMPLES, counts / (counts + 1), 1)
        self.own = bool(rule.own_prior) or shapes is not None
        if shapes is not None:
            maps = np.concatenate([maps[:1], maps[0] @ shapes.transpose(0, 2, 1)])
        elif self.own:
            self.bias += 2 * np.log(np.einsum("sii->si", factors[1:])).sum(axis=1)
        #: With own shapes, `points @ matrix + offset` is every neuron's whitened residual, side by side.
        #: Without, it is every neuron's cost, less a term that all of them share.
        self.matrix: Floats
        self.offset: Floats
        #: With own shapes, the maps and offsets as `own_costs` takes them.
        self.triangles: tuple[Floats, ...] = ()
        if self.own:
            self.matrix = np.hstack(list(maps[1:]))
            offsets = -np.einsum("ni,nij->nj", neurons.centres[:used], maps[1:])
            self.offset, dims = offsets.ravel(), len(rule.ridge)
            padded = np.zeros((used, dims + -dims % 4, dims + -dims % 4)), np.zeros((used, dims + -dims % 4))
            padded[0][:, :dims, :dims], padded[1][:, :dims] = maps[1:].transpose(0, 2, 1), offsets
            self.triangles = padded
        else:
            self.matrix = -2 * self.whitening @ self.white_centres.T
            self.offset = self.bias + (self.white_centres**2).sum(axis=1)

    def costs(self, points: Floats) -> Floats:
        """`[point, neuron]`: twice the negative log likelihood, up to a constant for each point."""
        if self.own:
            from edge_rbf.methods.own_costs import own_costs

            result: Floats = own_costs(np.ascontiguousarray(points.T), *self.triangles).T[: len(points)]
            result += self.bias
            return result
        result = points @ self.matrix
        result += self.offset
        return result

    def novelty(self, points: Floats, winners: Ints, effort_offsets: Floats | None = None) -> Floats:
        """The squared distance to the winner under the shared shape, or the least of them if the point
        is also tried with each of `effort_offsets` taken away."""
        residuals = points @ self.whitening - self.white_centres[winners]
        novelty: Floats = np.einsum("pi,pi->p", residuals, residuals)
        if effort_offsets is not None and len(effort_offsets):
            white = effort_offsets @ self.whitening
            novelty += np.minimum(((white**2).sum(axis=1) - 2 * residuals @ white.T).min(axis=1), 0)
        novelty *= self.leniency[winners]
        return np.maximum(novelty, 0)


def class_probabilities(costs: Floats, unit_labels: Ints, classes: int, temperature: float) -> Floats:
    """A softmax over units, summed by class. The best unit has odds of 1, so no point is too far."""
    odds = np.exp(np.maximum((costs.min(axis=1, keepdims=True) - costs) / (2 * temperature), -100))
    by_class: Floats = odds @ np.eye(classes)[unit_labels]
    by_class /= by_class.sum(axis=1, keepdims=True)
    return by_class
