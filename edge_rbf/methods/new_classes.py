"""How strange a sample is to a class that was taught after training. The integer twin is the runtime's new_class.h.

Such a class has no say in the shared covariance, so it carries its own spread: it is taught as two neurons, and
holds the line through them, as an odour does whose concentration varies.

It may also come from a sensor that has drifted. The other classes have then left their neurons, and no longer keep
their samples from it. So its novelty rises steeply beyond a width that is usual for a class, plus a thickness: the
further apart its neurons are, the more it also varies in other ways.
"""

import numpy as np

from edge_rbf.arrays import Flags, Floats, Ints

#: The line goes on beyond a neuron for this many times the way to its partner.
REACH = 2
#: The line's squared thickness is 1/this of the squared distance between the two, up to the second.
SLENDERNESS, THICKEST = 2, 48
#: Novelty grows this many times as fast beyond the width.
STEEPNESS = 128
#: The width is squared: so many times the median of held-out samples, and no less than the second.
_MEDIANS, _LEAST = 3, 24


def fit_width(novelties: Floats) -> float:
    """From held-out samples of the trained classes."""
    return max(_MEDIANS * float(np.median(novelties)) if len(novelties) else 0, _LEAST)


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


def thickness(ways: Floats) -> Floats:
    """Squared. The limit keeps a stray neuron from making its partner accept anything."""
    return np.asarray(np.minimum((ways**2).sum(axis=1) / SLENDERNESS, THICKEST))


def novelty(residuals: Floats, ways: Floats, width: float) -> Floats:
    """From each sample's residual and the way from its neuron to that one's partner. Both are whitened."""
    shares = np.clip((residuals * ways).sum(axis=1) * inverse_squares(ways), -REACH, REACH)
    across = ((residuals - shares[:, None] * ways) ** 2).sum(axis=1)
    return np.asarray(across + STEEPNESS * np.maximum(across - width - thickness(ways), 0))
