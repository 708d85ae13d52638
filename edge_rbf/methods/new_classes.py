"""How strange a sample is to a class that was taught after training. The integer twin is the runtime's new_class.h.

Such a class has no say in the shared covariance, so it carries its own spread: it is taught as two neurons, and
holds the line through them, as an odour does whose concentration varies.

It may also come from a sensor that has drifted. The other classes have then left their neurons, and no longer keep
their samples from it. So it has two widths: a sample must be close to the line, or else close to a neuron along each
direction in which two classes differ. A drift hardly changes those directions.
"""

import numpy as np

from edge_rbf.arrays import Flags, Floats, Ints

#: The line goes on beyond a neuron for this many times the way to its partner.
REACH = 2
#: Novelty grows this many times as fast beyond a width.
STEEPNESS = 128
#: Both widths are squared: so many times the median of held-out samples, and no less than the second.
_MEDIANS, _LEAST = (2, 6), (16, 12)


def fit_widths(spreads: Floats) -> Floats:
    """From the `spreads` of held-out samples of the trained classes."""
    return np.asarray(np.maximum(np.median(spreads, axis=0) * _MEDIANS if len(spreads) else 0, _LEAST))


def partners(centres: Ints, labels: Ints, new: Flags) -> Ints:
    """For each neuron that is `new`, the nearest other one of its class. Any other neuron is its own partner."""
    found = np.arange(len(labels))
    for neuron in np.flatnonzero(new).tolist():
        others = np.flatnonzero((labels == labels[neuron]) & (np.arange(len(labels)) != neuron))
        if len(others):
            found[neuron] = others[((centres[others] - centres[neuron]) ** 2).sum(axis=1).argmin()]
    return found


def inverse_squares(ways: Floats) -> Floats:
    """1 over each one's squared length, or 0 if it has none."""
    squares = (ways**2).sum(axis=-1)
    return np.asarray(np.divide(1, squares, out=np.zeros_like(squares), where=squares > 0))


def between_classes(centres: Floats, labels: Ints) -> Floats:
    """`[neuron, neuron]`: 1 over their squared distance, or 0 if they are of one class."""
    return np.asarray(inverse_squares(centres[:, None] - centres) * (labels[:, None] != labels))


def spreads(residuals: Floats, centres: Floats, labels: Ints) -> Floats:
    """`[sample, 2]`: each residual's squared length, and the most of that along the way between two classes."""
    along, furthest = residuals @ centres.T, np.zeros(len(residuals))
    for neuron, scales in enumerate(between_classes(centres, labels)):
        furthest = np.maximum(furthest, ((along - along[:, neuron, None]) ** 2 * scales).max(axis=1))
    return np.column_stack([(residuals**2).sum(axis=1), furthest])


def novelty(residuals: Floats, ways: Floats, centres: Floats, labels: Ints, widths: Floats) -> Floats:
    """From each sample's residual and the way from its neuron to that one's partner. All are whitened."""
    shares = np.clip((residuals * ways).sum(axis=1) * inverse_squares(ways), -REACH, REACH)
    from_line = ((residuals - shares[:, None] * ways) ** 2).sum(axis=1)
    from_neuron, furthest = spreads(residuals, centres, labels).T
    excess = np.maximum(np.column_stack([from_line, furthest]) - widths, 0)
    return np.asarray((np.column_stack([from_line, from_neuron]) + STEEPNESS * excess).min(axis=1))
