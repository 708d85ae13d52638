"""The fixed projection in front of a classifier: whitening, the LDA axes, and a few more."""

from dataclasses import dataclass

import numpy as np

from edge_rbf.arrays import Floats, Ints
from edge_rbf.methods.neurons import MIN_RIDGE

#: Where channels are alike, the scatter that they have in common is worth so many overlapping windows.
_ALIKE_WEIGHT = 128


@dataclass(frozen=True, eq=False)
class Axes:
    """A point is `(features - origin) @ matrix`."""

    origin: Floats
    matrix: Floats
    #: How far short of 1 the training samples' own variance falls along each axis.
    ridge: Floats

    def __call__(self, features: Floats) -> Floats:
        return (features - self.origin) @ self.matrix


@dataclass(frozen=True, eq=False)
class FeatureSet:
    #: `[sample, feature]`
    values: Floats
    #: A covariance that the features will show in use but not in training.
    expected: Floats | None = None
    #: What a feature of 1 stands for in the user's own units.
    units: Floats | float = 1
    #: If not 0, the features are `[kind, channel]` for so many channels of one sort.
    alike_channels: int = 0


class ClassScatter:
    """The class means of some rows and the scatter around them, from which any number of projections follow."""

    def __init__(self, given: FeatureSet, labels: Ints, rows: Ints | slice = slice(None)) -> None:
        features, expected, units = given.values[rows], given.expected, given.units
        self.classes, codes = np.unique(labels[rows], return_inverse=True)
        self.origin = features.mean(axis=0)
        centred = features - self.origin
        members = (codes == np.arange(len(self.classes))[:, None]).astype(float)
        means = members @ centred / members.sum(axis=1, keepdims=True)
        self.centres, residuals = means + self.origin, centred - means[codes]
        self.freedom = len(features) - len(self.classes)

        # One imagined residual of a quarter of the whole spread lets one sample a class be enough.
        squares = (
            np.einsum("ij,ij->j", residuals, residuals)
            + _guessed(centred.var(axis=0), units, self.freedom) / 16
        )
        varies = (np.ptp(features, axis=0) > 0) & (squares > 0)
        self.scale = np.where(varies, np.sqrt((self.freedom + 1) / np.where(varies, squares, 1)), 0)
        self.basis = None
        means, residuals = means * self.scale, residuals * self.scale
        if expected is None and features.shape[1] > max(len(features), 256):
            # More columns than rows: work where the rows lie, and never form a columns x columns matrix.
            self.basis = np.linalg.svd(centred * self.scale, full_matrices=False)[2].T
            means, residuals = means @ self.basis, residuals @ self.basis
        self.means = means
        self.within = residuals.T @ residuals / max(self.freedom, 1)
        self.expected = 0 if expected is None else expected * np.outer(self.scale, self.scale)
        self.believed = self.within
        if given.alike_channels:
            share = _ALIKE_WEIGHT / (_ALIKE_WEIGHT + self.freedom)
            self.believed = (1 - share) * self.within + share * _over_turns(
                self.within, self.scale, given.alike_channels
            )

    def axes(self, dims: int, shrinkage: float) -> Axes:
        shrinkage = max(shrinkage, 1 / (self.freedom + 1))
        covariance = (1 - shrinkage) * self.believed + shrinkage * np.eye(len(self.within)) + self.expected
        whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T
        axes = whitening @ np.linalg.svd((self.means - self.means.mean(axis=0)) @ whitening)[2].T

        # After the axes that separate the classes come those along which the features vary most.
        # They are what lets a new class, or a stranger, stand out.
        separating = len(self.means) - 1
        if separating < dims < len(covariance):
            rest = covariance @ axes[:, separating:]
            axes[:, separating:] = axes[:, separating:] @ np.linalg.eigh(rest.T @ rest)[1][:, ::-1]
        axes = axes[:, :dims]

        # Turned like this, all that was added to the scatter lies on the diagonal, where a board can add it.
        shown, turn = np.linalg.eigh(axes.T @ self.within @ axes)
        axes = axes @ turn
        matrix = self.scale[:, None] * (axes if self.basis is None else self.basis @ axes)
        return Axes(self.origin, matrix, np.clip(1 - shown, MIN_RIDGE, 1))

    def nearest_mean(self, features: Floats, dims: int, shrinkage: float) -> Ints:
        """LDA's answers, from at most this many axes."""
        axes = self.axes(max(min(dims, len(self.classes) - 1), 1), shrinkage)
        centres = axes(self.centres)
        costs = (centres**2).sum(axis=1) - 2 * axes(features) @ centres.T
        return np.asarray(self.classes[costs.argmin(axis=1)])


def _over_turns(within: Floats, scale: Floats, channels: int) -> Floats:
    """The mean of a scaled covariance over all turns of the channels, each of which is then a sample of the others."""
    scales = np.outer(scale, scale)
    plain = np.divide(within, scales, out=np.zeros_like(within), where=scales > 0)
    blocks = plain.reshape(-1, channels, len(plain) // channels, channels)
    total = sum(np.roll(blocks, (turn, turn), axis=(1, 3)) for turn in range(channels))
    return np.asarray(np.reshape(total, plain.shape) / channels * scales)


def _guessed(variances: Floats, units: Floats | float, freedom: int) -> Floats:
    """With hardly any samples, a column can vary little by sheer chance, and would then outweigh the rest.
    So it is taken to be like the widest column that may be in the same units: within a hundred times."""
    own = np.maximum(variances * units**2, 1e-300)
    ranked = np.sort(own)
    alike = ranked[np.searchsorted(ranked / 100**2, own, side="right") - 1]
    result: Floats = variances * (alike / own) ** (1 / (1 + freedom))
    return result
