"""Where an RBF network's Gaussians go, and how wide they are."""

import numpy as np

from edge_rbf.arrays import Floats
from edge_rbf.errors import DataError

MOST_GRID_AXES = 4
MOST_SPHERED_AXES = 4096


def sphering(rows: Floats) -> Floats:
    """The matrix that gives standardized rows unit covariance, so that distance is Mahalanobis distance."""
    if rows.shape[1] > MOST_SPHERED_AXES:
        raise DataError(
            f"Mahalanobis distance takes {MOST_SPHERED_AXES:,} features at most.", "Project them first."
        )
    _, singular, axes = np.linalg.svd(rows, full_matrices=False)
    spread = singular / np.sqrt(len(rows))
    spread[spread < 1e-6] = 1  # A direction in which the rows do not vary is left at its own scale.
    matrix: Floats = np.eye(rows.shape[1]) + (axes.T * (1 / spread - 1)) @ axes
    return matrix


def grid_centres(rows: Floats, count: int) -> Floats:
    """About `count` points, reaching half a step beyond the data on every side."""
    d = rows.shape[1]
    if d > MOST_GRID_AXES:
        raise DataError(f"A grid suits {MOST_GRID_AXES} features at most, not {d}.", "Use centres='kmeans'.")
    low, high = rows.min(axis=0), rows.max(axis=0)
    m = round(count ** (1 / max(1, int((high > low).sum()))))
    if m == 1:
        return np.atleast_2d((low + high) / 2)
    margin = (high - low) / (m - 1) / 2
    ticks = [np.unique(axis) for axis in np.linspace(low - margin, high + margin, m).T]
    return np.stack(np.meshgrid(*ticks, indexing="ij"), axis=-1).reshape(-1, d)


def spaced_variances(centres: Floats, rows: Floats, scale: float, own: bool) -> Floats:
    """`scale` times the squared distance to the nearest other centre: each centre's own, or their mean."""
    distinct, which = np.unique(centres, axis=0, return_inverse=True)
    if len(distinct) == 1:  # With no neighbour, the spread of the data is the only length to hand.
        return np.full(len(centres), scale * (((rows - distinct) ** 2).sum(axis=1).mean() or 1.0))
    neighbours = np.empty(len(distinct), dtype=np.int64)
    for first in range(0, len(distinct), 256):
        closeness = exponents(distinct[first : first + 256], distinct, np.ones(len(distinct)))
        np.fill_diagonal(closeness[:, first:], -np.inf)
        neighbours[first : first + 256] = closeness.argmax(axis=1)
    variances: Floats = scale * ((distinct - distinct[neighbours]) ** 2).sum(axis=1)[which.ravel()]
    return np.maximum(variances, variances.mean() / 100) if own else np.full(len(centres), variances.mean())


def exponents(rows: Floats, centres: Floats, variances: Floats) -> Floats:
    """[row, centre]: -|x - mu|^2 / (2 v), expanded so that it is one matrix product."""
    left = np.column_stack([rows, np.einsum("ij,ij->i", rows, rows), np.ones(len(rows))])
    right = np.column_stack([-2 * centres, np.ones(len(centres)), np.einsum("ij,ij->i", centres, centres)])
    return left @ (right / (-2 * variances[:, None])).T


def design(
    points: Floats, centres: Floats, variances: Floats, constant: bool, normalize: bool, local_linear: bool
) -> Floats:
    """What the weights multiply: the constant if any, each centre's activation, then any slope terms."""
    first = int(constant)  # A Gaussian of infinite variance is the constant 1.
    matrix = exponents(points, np.vstack([centres[:first], centres]), np.append([np.inf] * first, variances))
    if normalize:  # Far from every centre, the ratios survive where the activations would be 0 / 0.
        matrix -= matrix.max(axis=1, keepdims=True)
    np.exp(matrix, out=matrix)
    if normalize:
        matrix /= matrix.sum(axis=1, keepdims=True)
    if not local_linear:
        return matrix
    slopes = matrix[:, first:, None] * (points[:, None] - centres)
    return np.hstack([matrix, slopes.reshape(len(points), -1)])
