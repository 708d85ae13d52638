"""The projection of EigenOdours: z-scores, principal axes, then Fisher's discriminant axes."""

import numpy as np

from edge_rbf.arrays import Floats, Ints
from edge_rbf.methods.running_scale import deviations


def eigenodour_axes(
    rows: Floats, codes: Ints, components: int | None = None, normalize: bool = True
) -> tuple[Floats, Floats, Floats, int]:
    """The mean, the projection, the separation along each of its axes, and how many principal axes were kept."""
    # Near the full rank, LDA finds directions that separate the training noise perfectly.
    # With about one sample a class, classes - 1 axes are needed just to keep them apart.
    least, rank = int(codes.max()), len(rows) - int(codes.max()) - 1
    count = max(rank // 3, least) if components is None else min(components, max(rank, least))
    mean, scale = rows.mean(axis=0), deviations(rows) if normalize else np.ones(rows.shape[1])
    centred = rows - mean
    centred /= scale
    pca = _whitening_axes(centred, count)
    lda, separation = _discriminant_axes(centred @ pca, codes)
    return mean, pca @ lda / scale[:, None], separation, len(lda)


def _whitening_axes(centred: Floats, count: int) -> Floats:
    """[sensor, axis]: up to `count` principal axes, scaled to unit variance, from the smaller Gram matrix."""
    wide = centred.shape[1] > len(centred)
    power, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    kept = np.flatnonzero(power > 1e-12 * power[-1])[::-1][:count]
    power, vectors = power[kept], vectors[:, kept]
    axes = centred.T @ (vectors / np.sqrt(power)) if wide else vectors
    return np.asarray(axes * np.sqrt(len(centred) / power))


def _discriminant_axes(scores: Floats, codes: Ints) -> tuple[Floats, Floats]:
    """Fisher's axes for whitened scores, and the share of each one's variance that is between classes.

    Between v = l Within v has the same vectors as Between v = m Total v. Total is the identity here, so
    nothing is inverted, and a singular within-class scatter does no harm.
    """
    counts = np.bincount(codes)
    sums = np.zeros((len(counts), scores.shape[1]))
    np.add.at(sums, codes, scores)
    _, singular, axes = np.linalg.svd(sums / np.sqrt(counts * len(codes))[:, None], full_matrices=False)
    return axes[: len(counts) - 1].T, singular[: len(counts) - 1] ** 2
