"""How each class's covariance differs from the shared one: regularized discriminant analysis.

A gesture varies from one hold to the next in ways of its own. That takes several holds to see, and a board has no RAM
to learn it in, so `train` measures it once. It is kept relative to the shared covariance, which goes on learning.
"""

import numpy as np

from edge_rbf.arrays import Floats, Ints

#: Two holds show one difference, which the next hold is unlikely to repeat.
FEWEST_HOLDS = 3
_MOST_TRUST = 0.85
_LEAST_VARIANCE = 0.25  # of the shared one


def fit_shapes(residuals: Floats, labels: Ints, holds: Ints) -> Floats:
    """`[class, axis, axis]`: lower triangular, and `shape @ residual` is white under that class's covariance.

    `residuals` are white under the shared covariance, and `holds` count each class's separate stretches.
    """
    own = np.array([_covariance(residuals[labels == label]) for label in range(len(holds))])
    seen = (holds >= FEWEST_HOLDS) & (np.bincount(labels, minlength=len(holds)) > residuals.shape[1])
    trust = _MOST_TRUST * seen * (1 - 1 / np.maximum(holds - 1, 1))
    variances, axes = np.linalg.eigh(np.eye(own.shape[1]) + trust[:, None, None] * (own - own.mean(axis=0)))
    covariances = axes * np.maximum(variances, _LEAST_VARIANCE)[:, None] @ axes.transpose(0, 2, 1)
    return np.tril(np.linalg.inv(np.linalg.cholesky(covariances)))


def _covariance(residuals: Floats) -> Floats:
    return residuals.T @ residuals / max(len(residuals), 1)
