"""Modes of variation: how feature vectors, or whole response curves, differ from their mean."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.utils.validation import check_is_fitted, validate_data

from edge_rbf.arrays import Floats
from edge_rbf.errors import DataError
from edge_rbf.estimators.inputs import require_number
from edge_rbf.methods.curves import common_grid, resample, trapezoid_weights

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class ModesOfVariation(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """PCA of rows or, given `times`, functional PCA of curves.

    Parameters
    ----------
    n_components : How many modes to find. By default, and at most, all that the data has.

    Attributes
    ----------
    mean_, components_ : shaped like one sample, and [mode, ...] of the same. The modes are orthonormal;
        for curves that is under the integral over time, so they do not depend on the sampling.
    explained_variance_, explained_variance_ratio_ : [mode].
    times_ : when `mean_` and the modes are sampled, or None after plain PCA.
    """

    def __init__(self, n_components: int | None = None) -> None:
        self.n_components = n_components

    def fit(self, X: Any, y: object = None, times: Any = None) -> Self:
        """With `times`, X is a sequence of curves, each [time] or [time, channel].

        `times` is one increasing array for them all, or one for each. Curves that differ in sampling are
        interpolated onto an even grid over the span that they all cover.
        """
        if self.n_components is not None:
            require_number("n_components", self.n_components, whole=True)
        if times is None:
            self.times_, self._weights = None, np.ones(1)
            samples = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        else:
            curves, clocks = _read_curves(X, times)
            if len(curves) < 2:
                raise DataError("One curve has no variation.", "Give two or more.")
            self.times_ = common_grid(clocks)
            samples = resample(curves, clocks, self.times_)
            self._weights = trapezoid_weights(self.times_).reshape(-1, *[1] * (samples.ndim - 2))
            self.n_features_in_ = samples[0].size

        # scikit-learn's solver for tall data would lose the variation in a large baseline.
        scaled = samples - samples[0]
        if times is not None:
            scaled *= np.sqrt(self._weights)
        flat = scaled.reshape(len(samples), -1)
        self._n_features_out = min(self.n_components or flat.size, len(flat) - 1, flat.shape[1])
        # All is validated by now. Identical samples have no variance to take shares of.
        with (
            config_context(assume_finite=True, skip_parameter_validation=True),
            np.errstate(invalid="ignore"),
        ):
            pca = PCA(self._n_features_out, copy=False, random_state=0).fit(flat)
        self.mean_ = samples[0] + pca.mean_.reshape(samples.shape[1:]) / np.sqrt(self._weights)
        self.components_ = pca.components_.reshape(-1, *samples.shape[1:]) / np.sqrt(self._weights)
        self.explained_variance_ = pca.explained_variance_
        self.explained_variance_ratio_ = np.nan_to_num(pca.explained_variance_ratio_)
        return self

    def transform(self, X: Any, times: Any = None) -> Floats:
        """[sample, mode]: the scores. Curves with no `times` are taken to be sampled at `times_`."""
        check_is_fitted(self, "components_")
        if self.times_ is None:
            if times is not None:
                raise DataError("These modes were fitted without times.", "Give times to fit as well.")
            samples = validate_data(self, X, dtype=np.float64, reset=False)
        else:
            samples = resample(*_read_curves(X, self.times_ if times is None else times), self.times_)
            if samples.shape[1:] != self.mean_.shape:
                raise DataError("These curves do not have the channels that the modes were fitted to.")
        weighted = (self.components_ * self._weights).reshape(len(self.components_), -1)
        scores: Floats = samples.reshape(len(samples), -1) @ weighted.T
        scores -= weighted @ self.mean_.ravel()
        return scores

    def fit_transform(self, X: Any, y: object = None, times: Any = None) -> Floats:
        return self.fit(X, times=times).transform(X, times=times)

    def inverse_transform(self, X: ArrayLike) -> Floats:
        """The samples that have these scores."""
        check_is_fitted(self, "components_")
        return np.asarray(self.mean_ + np.tensordot(np.asarray(X), self.components_, axes=1))

    def mode(self, k: int, alpha: float) -> Floats:
        """The mean, moved `alpha` standard deviations along mode `k` (from 0)."""
        check_is_fitted(self, "components_")
        return np.asarray(self.mean_ + alpha * np.sqrt(self.explained_variance_[k]) * self.components_[k])

    def plot(self, modes: int = 3, alpha: float = 2, channels: tuple[str, ...] = ()) -> "Figure":
        """The mean ± alpha modes: a column for each mode, and a row for each channel."""
        from matplotlib.figure import Figure

        check_is_fitted(self, "components_")
        require_number("modes", modes, whole=True)
        x = np.arange(len(self.mean_)) if self.times_ is None else self.times_
        shape = self.mean_.size // len(x), min(modes, len(self.components_))
        figure = Figure(figsize=(3.6 * shape[1], 1 + 1.8 * shape[0]), layout="constrained")
        panels = figure.subplots(*shape, sharex=True, sharey="row", squeeze=False)
        lines = [(alpha, "C3--", f"+{alpha:g} SD"), (0, "k-", "mean"), (-alpha, "C0:", f"-{alpha:g} SD")]
        for (channel, k), panel in np.ndenumerate(panels):
            for shift, style, label in lines:
                panel.plot(x, self.mode(k, shift).reshape(len(x), -1)[:, channel], style, label=label)
        for k in range(shape[1]):
            panels[0, k].set_title(f"Mode {k + 1}: {self.explained_variance_ratio_[k]:.1%} of the variance")
            panels[-1, k].set_xlabel("feature" if self.times_ is None else "time")
        for panel, name in zip(panels[:, 0], channels, strict=False):
            panel.set_ylabel(name, parse_math=False)
        panels[0, 0].legend()
        return figure


def _read_curves(X: Any, times: Any) -> tuple[list[Floats], list[Floats]]:
    """The curves, and the times of each."""
    curves = [np.asarray(curve, dtype=np.float64) for curve in getattr(X, "values", X)]
    times = list(getattr(times, "values", times))
    shared = not times or np.ndim(times[0]) == 0
    clocks = [np.asarray(clock, dtype=np.float64) for clock in ([times] if shared else times)]
    clocks *= len(curves) if shared else 1
    if not curves or len(clocks) != len(curves):
        raise DataError(
            f"There are {len(curves)} curves and {len(clocks)} arrays of times.", "Give one for each."
        )
    for i, (curve, clock) in enumerate(zip(curves, clocks, strict=True)):
        if curve.ndim not in (1, 2) or curve.shape[1:] != curves[0].shape[1:]:
            raise DataError(
                f"Curve {i} has shape {curve.shape}.", "Give each as [time] or [time, channel], alike."
            )
        if clock.shape != curve.shape[:1]:
            raise DataError(
                f"Curve {i} has {len(curve)} points and {clock.size} times.", "Give a time for each."
            )
        if not (np.isfinite(curve).all() and np.isfinite(clock).all()):
            raise DataError(f"Curve {i} holds NaN or infinity.", "Drop those points and their times.")
        if len(clock) < 2 or (np.diff(clock) <= 0).any():
            raise DataError(f"The times of curve {i} must increase, and there must be two or more.")
    return curves, clocks
