"""The linear solvers behind the RBF networks."""

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from edge_rbf.arrays import Floats
from edge_rbf.errors import DataError


class RecursiveLeastSquares:
    """Least squares over rows that come in any number of pieces and are not kept.

    This is the square-root form: it holds R and Q^T Y of the QR factorization of all the rows so far. A row
    costs O(size^2), and unlike the textbook update of an inverse it does not drift from the batch answer.
    The first `free` weights are exempt from the ridge.
    """

    def __init__(self, size: int, outputs: int, free: int) -> None:
        self.factor = np.zeros((size, size), order="F")
        self.targets = np.zeros((size, outputs), order="F")
        self.free = free
        self.ridge = 0.0
        self.count = 0
        self.residual = 0.0

    def add(self, design: Floats, targets: Floats) -> None:
        self.count += len(design)
        self.residual += self._absorb(design, targets)

    def set_ridge(self, ridge: float) -> None:
        """Call once. A ridge is the same as one more row for each weight, asking it to be 0."""
        self.ridge = ridge
        rows = np.sqrt(ridge) * np.eye(len(self.factor))
        rows[: self.free] = 0
        self._absorb(rows, np.zeros_like(self.targets), triangular=len(rows))

    def best_ridge(self) -> float:
        """The ridge with the least generalized cross-validation error. Call it before `set_ridge`."""
        factor, targets = self.factor[self.free :, self.free :], self.targets[self.free :]
        power, axes = linalg.eigh(factor @ factor.T, driver="evd", check_finite=False)
        ridges = max(power[-1], 1.0) * np.logspace(0, -12, 37)
        left_out = ridges[:, None] / (np.maximum(power, 0) + ridges[:, None])
        error = self.residual + left_out**2 @ ((axes.T @ targets) ** 2).sum(axis=1)
        # Charging 1.4 for a degree of freedom curbs this criterion's known urge to interpolate few rows.
        spare = self.count - self.free - 1.4 * (1 - left_out).sum(axis=1)
        usable = spare > 0
        return float(ridges[usable][np.argmin(error[usable] / spare[usable] ** 2)]) if usable.any() else 1.0

    def solve(self) -> Floats:
        if self.ridge > 0:
            weights, singular = lapack.dtrtrs(self.factor, self.targets)
            if not singular:
                return np.asarray(weights)
        return np.asarray(np.linalg.lstsq(self.factor, self.targets, rcond=None)[0], dtype=np.float64)

    def _absorb(self, design: Floats, targets: Floats, triangular: int = 0) -> float:
        """Fold rows into the factorization. Returns the sum of squares that no weights can explain."""
        block = min(len(self.factor), 16)
        self.factor, vectors, t, _ = lapack.dtpqrt(triangular, block, self.factor, design, overwrite_a=True)
        self.targets, rest, _ = lapack.dtpmqrt(triangular, vectors, t, self.targets, targets, trans="T")
        return float((rest**2).sum())


def solve_kernel(kernel: Floats, targets: Floats, ridge: float, constant: bool) -> Floats:
    """Kernel ridge regression, overwriting `kernel`. With `constant`, the first row returned is the bias."""
    kernel.flat[:: len(kernel) + 1] += ridge
    try:
        factor = linalg.cho_factor(kernel.T, lower=True, overwrite_a=True, check_finite=False)
    except linalg.LinAlgError:
        raise DataError(
            f"With ridge={ridge:g}, some rows are too close together for a centre at each.",
            "Raise ridge, or lower the variance.",
        ) from None
    solved = linalg.cho_solve(factor, np.column_stack([np.ones(len(targets)), targets]), check_finite=False)
    of_ones, weights = solved[:, :1], solved[:, 1:]
    if not constant:
        return np.asarray(weights)
    bias = weights.sum(axis=0) / of_ones.sum()  # The bias under which the weights sum to 0.
    return np.vstack([bias, weights - of_ones * bias])
