"""Gaussian radial basis function networks: f_j(x) = exp(-|x - mu_j|^2 / (2 v_j)), and y = W f(x)."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.cluster import KMeans
from sklearn.utils import check_array

from edge_rbf.arrays import Floats
from edge_rbf.errors import DataError, ModelError
from edge_rbf.estimators.classes import Labels, extend_classes
from edge_rbf.estimators.inputs import query_rows, require_choice, require_number, tamed, training_rows
from edge_rbf.methods import rbf_basis
from edge_rbf.methods.least_squares import RecursiveLeastSquares, solve_kernel
from edge_rbf.methods.running_scale import deviations

#: The all-points network solves a rows x rows system: 800 MB at this size.
MOST_POINTS = 10_000
#: Least squares keeps a weights x weights factor, and takes cubic time to choose the ridge.
MOST_WEIGHTS = 4096
#: A fresh `partial_fit` keeps its rows and fits again until it has this many to place the centres by.
FIRST_BATCH = 100
#: Cross-validating the all-points network would cost ten times its fit, so it has a fixed default.
ALL_POINTS_RIDGE = 0.1
MOST_KMEANS_ROWS = 5000


def kmeans_centres(rows: Floats, count: int, seed: int | None) -> Floats:
    """The best of five runs, or the distinct rows themselves if there are no more than `count`."""
    if len(rows) > MOST_KMEANS_ROWS:
        rows = np.random.default_rng(seed).choice(rows, MOST_KMEANS_ROWS, replace=False)
    distinct = np.unique(rows, axis=0)
    if len(distinct) <= count:
        return distinct
    centres: Floats = KMeans(count, n_init=5, random_state=seed).fit(rows).cluster_centers_
    return centres


class RBFNetwork(BaseEstimator):  # type: ignore[misc]
    """What the regressor and the classifier share.

    Parameters
    ----------
    n_centres : How many centres "kmeans" or "grid" places. By default 4 sqrt(rows), and 500 at most.
    centres : "kmeans", "grid" (4 features at most), "all" (10,000 rows at most), or an array of them.
    scale : A variance is this times the squared distance to the nearest other centre.
    variance : "global" (the mean of those), "own", or a number in the units of `metric`.
    metric : "standardized" (each column over its deviation), "mahalanobis" or "euclidean".
    constant : Add a column of ones. The ridge does not shrink its weight.
    normalize : Divide each row of activations by its sum, the constant included.
    local_linear : Give each centre a slope as well: (a_j + b_j . (x - mu_j)) f_j(x).
    ridge : The penalty on squared weights. By default generalized cross-validation chooses it.
    random_state : The seed of k-means.

    Attributes
    ----------
    centres_ : [centre, feature], in the units of X.
    variances_ : [centre], in the units of `whiten`.
    weights_, bias_, slopes_ : [centre, output], [output], and [centre, feature, output] or None.
    mean_, scale_, sphering_ : `whiten(X)` is (X - mean_) / scale_, times sphering_ unless that is None.
    ridge_ : the ridge in use.
    """

    _first_batch: tuple[Floats, Floats] | None
    _solver: RecursiveLeastSquares | None

    def __init__(
        self,
        n_centres: int | None = None,
        *,
        centres: str | ArrayLike = "kmeans",
        scale: float = 5,
        variance: str | float = "global",
        metric: str = "standardized",
        constant: bool = True,
        normalize: bool = False,
        local_linear: bool = False,
        ridge: float | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.n_centres = n_centres
        self.centres = centres
        self.scale = scale
        self.variance = variance
        self.metric = metric
        self.constant = constant
        self.normalize = normalize
        self.local_linear = local_linear
        self.ridge = ridge
        self.random_state = random_state

    def whiten(self, rows: Floats) -> Floats:
        """Rows in the space where distance is Euclidean."""
        scaled: Floats = (rows - self.mean_) / self.scale_
        return scaled if self.sphering_ is None else scaled @ self.sphering_

    def design_matrix(self, X: ArrayLike) -> Floats:
        """What the weights multiply: the constant if any, each centre's activation, then any slope terms."""
        return self._design(self.whiten(query_rows(self, X)))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "weights_")

    def _fit(self, rows: Floats, targets: Floats, streaming: bool) -> None:
        self.__dict__.pop("weights_", None)  # A refused fit must not leave old weights beside new centres.
        self._check_settings()
        gathering = streaming and len(rows) < max(FIRST_BATCH, self.n_centres or 0)
        self._first_batch = (rows.copy(), targets.copy()) if gathering else None
        rows, targets = self._tamed(rows, targets)
        points = self._place(rows)
        if self._is_kernel_machine():
            self._solver = None
            self.ridge_ = ALL_POINTS_RIDGE if self.ridge is None else self.ridge
            kernel = rbf_basis.exponents(points, points, self.variances_)
            self._keep(solve_kernel(np.exp(kernel, out=kernel), targets, self.ridge_, self.constant))
            return
        size = self._design(points[:1]).shape[1]
        solver = self._solver = RecursiveLeastSquares(size, targets.shape[1], free=int(self.constant))
        for part in self._blocks(len(rows), size):
            solver.add(self._design(points[part]), targets[part])
        self.ridge_ = solver.best_ridge() if self.ridge is None else self.ridge
        solver.set_ridge(self.ridge_)
        self._keep(solver.solve())

    def _tamed(self, rows: Floats, targets: Floats) -> tuple[Floats, Floats]:
        x, y = (
            (None, None) if self._first_batch else ("X", "y")
        )  # They are named once, when the batch is whole.
        if isinstance(self, ClassifierMixin):
            return tamed(rows, targets.argmax(axis=1), x), targets
        # No median can stand in for one side of a function, so such a row is left out.
        sound = (tamed(rows, name=x) == rows).all(axis=1) & (tamed(targets, name=y) == targets).all(axis=1)
        return (rows[sound], targets[sound]) if 0.5 < sound.mean() < 1 else (rows, targets)

    def _update(self, rows: Floats, targets: Floats) -> None:
        if self._first_batch is not None:
            old_rows, old_targets = self._first_batch
            self._fit(np.vstack([old_rows, rows]), np.vstack([old_targets, targets]), streaming=True)
        elif self._solver is not None:
            for part in self._blocks(len(rows), len(self._all_weights)):
                self._solver.add(self._design(self.whiten(rows[part])), targets[part])
            self._keep(self._solver.solve())

    def _is_kernel_machine(self) -> bool:
        """Other options make the all-points matrix lopsided, and then it is plain least squares."""
        plain = not (self.normalize or self.local_linear or self.variance == "own")
        return plain and isinstance(self.centres, str) and self.centres == "all"

    def _require_recursion(self) -> None:
        if self._is_kernel_machine() or getattr(self, "_solver", True) is None:
            raise ModelError(
                "A network with centres='all' cannot learn more rows.", "Call fit, or use 'kmeans'."
            )

    def _check_settings(self) -> None:
        require_number("scale", self.scale)
        require_choice("metric", self.metric, ("standardized", "mahalanobis", "euclidean"))
        if self.n_centres is not None:
            require_number("n_centres", self.n_centres, whole=True)
        if self.ridge is not None:
            require_number("ridge", self.ridge, zero=True)
        if isinstance(self.centres, str):
            require_choice("centres", self.centres, ("kmeans", "grid", "all"))
        if isinstance(self.variance, str):
            require_choice("variance", self.variance, ("global", "own"))
        else:
            require_number("variance", self.variance)

    def _place(self, rows: Floats) -> Floats:
        """Fix the metric, the centres and the variances. Returns the whitened rows."""
        self.mean_ = rows.mean(axis=0)
        self.scale_ = np.ones(rows.shape[1]) if self.metric == "euclidean" else deviations(rows)
        self.sphering_: Floats | None = None
        if self.metric == "mahalanobis":
            self.sphering_ = rbf_basis.sphering(self.whiten(rows))
        points = self.whiten(rows)
        self.centres_ = self._choose_centres(rows, points)
        self._check_size(len(self.centres_))
        self._centres = self.whiten(self.centres_)
        if isinstance(self.variance, str):
            own = self.variance == "own"
            self.variances_ = rbf_basis.spaced_variances(self._centres, points, self.scale, own)
        else:
            self.variances_ = np.full(len(self._centres), float(self.variance))
        return points

    def _choose_centres(self, rows: Floats, points: Floats) -> Floats:
        n, d = rows.shape
        if not isinstance(self.centres, str):
            given: Floats = check_array(self.centres, dtype=np.float64, copy=True, input_name="centres")
            if given.shape[1] != d:
                raise DataError(
                    f"centres has {given.shape[1]} columns, but X has {d}.", "Give one row a centre."
                )
            return given
        if self.centres == "all":
            return rows.copy()
        count = self.n_centres or max(1, min(round(4 * n**0.5), 500, 1024 // self._weights_per_centre()))
        self._check_size(count if self.centres == "grid" else min(count, n))
        if self.centres == "grid":
            return rbf_basis.grid_centres(rows, count)
        found = kmeans_centres(points, count, self.random_state)
        if self.sphering_ is not None:
            found = np.asarray(np.linalg.solve(self.sphering_.T, found.T).T, dtype=np.float64)
        return np.asarray(found * self.scale_ + self.mean_)

    def _weights_per_centre(self) -> int:
        return 1 + self.n_features_in_ if self.local_linear else 1

    def _check_size(self, centres: int) -> None:
        weights = centres * self._weights_per_centre()
        limit = MOST_POINTS if self._is_kernel_machine() else MOST_WEIGHTS
        if weights > limit:
            raise DataError(
                f"{centres:,} centres need {weights:,} weights, and the limit for this network is {limit:,}.",
                "Use centres='kmeans' with a smaller n_centres.",
            )

    def _design(self, points: Floats) -> Floats:
        form = self.constant, self.normalize, self.local_linear
        return rbf_basis.design(points, self._centres, self.variances_, *form)

    def _keep(self, weights: Floats) -> None:
        (k, d), first = self.centres_.shape, int(self.constant)
        self._all_weights = weights
        self.bias_ = weights[0] if self.constant else np.zeros(weights.shape[1])
        self.weights_ = weights[first : first + k]
        self.slopes_ = weights[first + k :].reshape(k, d, -1) if self.local_linear else None

    def _outputs(self, X: ArrayLike) -> Floats:
        rows = query_rows(self, X)
        parts = self._blocks(len(rows), len(self._all_weights))
        return np.concatenate([self._design(self.whiten(rows[part])) @ self._all_weights for part in parts])

    @staticmethod
    def _blocks(rows: int, size: int) -> Iterator[slice]:
        """A cache's worth of rows at a time, so that memory does not grow with rows x centres."""
        step = max(256, 2**16 // size)
        return (slice(first, first + step) for first in range(0, rows, step))


class RBFRegressor(MultiOutputMixin, RegressorMixin, RBFNetwork):  # type: ignore[misc]
    """An RBF network for one target or several. `RBFNetwork` lists the options."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self._fit(*self._read(X, y, reset=True), streaming=False)
        return self

    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Update the weights to those of a batch fit on all rows so far. The basis and the ridge stay."""
        self._require_recursion()
        if not self.__sklearn_is_fitted__():
            self._fit(*self._read(X, y, reset=True), streaming=True)
            return self
        rows, targets = self._read(X, y, reset=False)
        if targets.shape[1] != len(self.bias_):
            raise DataError(
                f"y has {targets.shape[1]} columns, but the network has {len(self.bias_)} outputs."
            )
        self._update(rows, targets)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        outputs = self._outputs(X)
        return outputs[:, 0] if self._flat else outputs

    def _read(self, X: ArrayLike, y: Any, reset: bool) -> tuple[Floats, Floats]:
        rows, y = training_rows(self, X, y, reset=reset, multi_output=True, y_numeric=True)
        if y.dtype.kind not in "biuf":
            raise DataError("y must hold numbers.", "For labels, use RBFClassifier.")
        if reset:
            self._flat = y.ndim == 1
        return rows, np.asarray(y, dtype=np.float64).reshape(len(rows), -1)


class RBFClassifier(ClassifierMixin, RBFNetwork):  # type: ignore[misc]
    """An RBF network with an output for each class, fitted to 1 or 0. `RBFNetwork` lists the options."""

    classes_: Labels

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        return self._learn(X, y, None, reset=True, streaming=False)

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """As `RBFRegressor.partial_fit`. A label may be new, but it gets no centres of its own."""
        self._require_recursion()
        return self._learn(X, y, classes, reset=not self.__sklearn_is_fitted__(), streaming=True)

    def decision_function(self, X: ArrayLike) -> Floats:
        """Each class's output; with two classes, the second's less the first's."""
        outputs = self._outputs(X)
        return outputs[:, 1] - outputs[:, 0] if len(self.classes_) == 2 else outputs

    def predict(self, X: ArrayLike) -> Labels:
        best = self._outputs(X).argmax(axis=1)
        labels: Labels = self.classes_[best]
        return labels

    def _learn(
        self, X: ArrayLike, y: ArrayLike, declared: ArrayLike | None, reset: bool, streaming: bool
    ) -> Self:
        rows, labels = training_rows(self, X, y, reset=reset)
        known = None if reset else self.classes_
        self.classes_, codes, _ = extend_classes(known, labels, declared)
        targets = np.equal.outer(codes, np.arange(len(self.classes_))).astype(np.float64)
        if known is None:
            self._fit(rows, targets, streaming)
            return self
        if len(known) < len(self.classes_) and self._solver is not None:
            # Every earlier row had the target 0 for a new class, so its column starts as zeros.
            widen = np.equal.outer(known, self.classes_)
            self._solver.targets = self._solver.targets @ widen
            if self._first_batch is not None:
                self._first_batch = self._first_batch[0], self._first_batch[1] @ widen
        self._update(rows, targets)
        return self
