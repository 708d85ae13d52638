"""The projection of EigenOdours: z-scores, principal axes, then Fisher's discriminant axes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from edge_rbf.arrays import Floats, Ints
from edge_rbf.methods.running_scale import deviations

#: Shrinkage makes a class look tighter than new samples of it will be. They are drawn this many times as wide.
_WIDER, _DRAWS = 3, 300
_PLENTY = 10  # samples a sensor


@dataclass(frozen=True)
class FisherAxes:
    mean: Floats
    #: `[sensor, axis]`. Along each axis the training samples have unit variance.
    projection: Floats
    #: For each axis, the share of that which is between classes, and the variance that shrinkage added.
    separation: Floats
    added: Floats
    components: int

    def for_svm(self, points: Floats, codes: Ints) -> tuple[Floats, Ints, Floats]:
        """Points and classes to fit a margin to, and the factors that have put them in units of a class's spread.

        LDA squeezes each class of a few samples nearly to a point, and the widest margin between points is not the
        best border between classes. So some samples come again, spread by what shrinkage added.
        """
        axes, unit = points.shape[1], np.where(points.std(axis=0) > 0, points.std(axis=0), 1)
        points, factors, added = points / unit, np.ones(axes), self.added[:axes]
        if added.any():
            factors = np.maximum(1 - self.separation[:axes] + added, 0.01) ** -0.5
            factors /= np.median(factors)  # Only their ratios matter, and large ones slow the solver.
            random = np.random.default_rng(0)
            again = np.resize(random.permutation(len(codes)), _DRAWS)
            spread = _WIDER * np.sqrt(added) * random.normal(size=(_DRAWS, axes))
            points = np.vstack([points, points[again] + spread, points[again] - spread])
            codes = np.concatenate([codes, codes[again], codes[again]])
        return points * factors, codes, factors / unit


def eigenodour_axes(
    rows: Floats, codes: Ints, components: int | None = None, normalize: bool = True
) -> FisherAxes:
    """With `components`, the published method. Without, every principal axis is kept and the scatter is shrunk.

    Near the full rank, plain LDA finds directions that separate the training noise perfectly; but dropping the weak
    axes also drops what tells similar odours apart. Shrinkage does neither.
    """
    counts, mean = np.bincount(codes), rows.mean(axis=0)
    members = (codes == np.arange(len(counts))[:, None]) / counts[:, None]
    scale = deviations(rows) if normalize else np.ones(rows.shape[1])
    centred = rows - mean
    if (
        normalize and components is None
    ):  # By the spread within classes, so that a telling sensor weighs more.
        total = np.einsum("ij,ij->j", centred, centred)
        within = np.maximum(total - counts @ (members @ centred) ** 2, 0) / len(rows)
        scale = np.sqrt(within + scale**2 / len(rows))
    centred /= scale
    # With about one sample a class, classes - 1 axes are needed just to keep them apart.
    most = max(len(rows) - len(counts), len(counts) - 1)
    scores, variances, to_sensors = _principal_scores(
        centred, len(rows) if components is None else min(components, most)
    )
    means = members @ scores
    share, usual = _shrinkage(scores - means[codes], rows.shape[1]) if components is None else (0.0, 0.0)

    # Between v = l Within v has the same vectors as Between v = m Total v. Total is diagonal here, so nothing is
    # inverted, and a singular within-class scatter does no harm.
    whitening = ((1 - share) * variances + share * usual) ** -0.5
    weighed = means * np.sqrt(counts / len(rows))[:, None]
    lda = whitening[:, None] * np.linalg.svd(weighed * whitening, full_matrices=False)[2][: len(counts) - 1].T
    lda /= np.sqrt(variances @ lda**2)
    separation = ((weighed @ lda) ** 2).sum(axis=0)
    added = share * np.maximum(usual * (lda**2).sum(axis=0) - (1 - separation), 0)
    return FisherAxes(mean, to_sensors(lda) / scale[:, None], separation, added, len(lda))


def _principal_scores(centred: Floats, count: int) -> tuple[Floats, Floats, Callable[[Floats], Floats]]:
    """`[sample, axis]` on up to `count` principal axes, their variances, and the way back to weights of sensors.

    It takes the smaller Gram matrix. The axes of a wide array are large, so they are never formed.
    """
    wide = centred.shape[1] > len(centred)
    power, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    kept = np.flatnonzero(power > 1e-12 * power[-1])[::-1][:count]
    power, vectors = power[kept], vectors[:, kept]
    variances, sizes = power / len(centred), np.sqrt(power)
    if wide:
        return vectors * sizes, variances, lambda mix: centred.T @ (vectors / sizes @ mix)
    return centred @ vectors, variances, lambda mix: vectors @ mix


def _shrinkage(residuals: Floats, sensors: int) -> tuple[float, float]:
    """Ledoit and Wolf's estimate of how far to shrink the scatter, and the variance to shrink it toward."""
    count, sizes = len(residuals), (residuals**2).sum(axis=1)
    usual, squares = sizes.mean() / sensors, ((residuals.T @ residuals / count) ** 2).sum()
    error, distance = ((sizes**2).mean() - squares) / count, squares - sensors * usual**2
    # Heavy tails inflate that estimate even where samples abound, and none is needed.
    share = np.clip(error / distance, 0, 0.99) if distance > 0 and count < _PLENTY * sensors else 0.0
    return float(share), float(usual)
