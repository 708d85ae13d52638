"""EigenOdours (Leo, Distante, Bernabei and Persaud, 2014), for arrays with more sensors than samples."""

import logging
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.svm import LinearSVC

from edge_rbf.arrays import Floats, Ints
from edge_rbf.errors import DataError
from edge_rbf.estimators.classes import Labels, extend_classes
from edge_rbf.estimators.inputs import query_rows, require_number, tamed, training_rows
from edge_rbf.methods.fisher import FisherAxes, eigenodour_axes

log = logging.getLogger(__name__)


class EigenOdours(ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Normalize, denoise by PCA, project by LDA, and classify with a Crammer-Singer SVM.

    Every step is linear: the class is the largest of (X - mean_) @ projection_ @ coef_.T + intercept_.

    Parameters
    ----------
    n_components : How many principal axes to keep; the rest are taken as noise. It is held to
        samples - classes, past which the within-class scatter is singular. By default all are kept,
        and the scatter is shrunk as far as Ledoit and Wolf's estimate says.
    normalize : Divide each sensor by its standard deviation: by default, that within the classes.
    C : The SVM's penalty on errors.

    Attributes
    ----------
    mean_, projection_ : [sensor] and [sensor, axis]. The axes, classes - 1 at most, have unit variance.
    coef_, intercept_ : [class, axis] and [class], with a row for each class even when there are two.
    n_components_ : how many principal axes were kept.
    separation_ : [axis], the share of its variance that lies between the classes.
    """

    def __init__(self, n_components: int | None = None, *, normalize: bool = True, C: float = 1.0) -> None:
        self.n_components = n_components
        self.normalize = normalize
        self.C = C

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        require_number("C", self.C)
        if self.n_components is not None:
            require_number("n_components", self.n_components, whole=True)
        rows, labels = training_rows(self, X, y, reset=True)
        classes, codes, _ = extend_classes(None, labels)
        if len(classes) < 2:
            raise DataError("EigenOdours tells classes apart, and y has only one class.", "Add another.")
        if (rows == rows[0]).all():
            raise DataError(
                "Every sample is the same, so nothing tells the classes apart.", "Check the sensors."
            )

        self.classes_, rows = classes, tamed(rows, codes)
        axes = eigenodour_axes(rows, codes, self.n_components, self.normalize)
        self.mean_, self.projection_, self.separation_ = axes.mean, axes.projection, axes.separation
        self.n_components_, self._n_features_out = axes.components, len(axes.separation)
        if self.n_components not in (None, axes.components):
            log.warning("These samples allow %d principal axes, not %d.", axes.components, self.n_components)
        self.coef_, self.intercept_ = fit_svm(axes, (rows - axes.mean) @ axes.projection, codes, self.C)
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """Each sample's coordinates on the eigenodours."""
        return self._project(X)

    def decision_function(self, X: ArrayLike) -> Floats:
        """Each class's score; with two classes, the second's less the first's."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> Labels:
        best = self._scores(X).argmax(axis=1)
        labels: Labels = self.classes_[best]
        return labels

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def _project(self, X: ArrayLike) -> Floats:
        """Apart from `transform`, which `set_output` may turn into a data frame."""
        return np.asarray((query_rows(self, X) - self.mean_) @ self.projection_)

    def _scores(self, X: ArrayLike) -> Floats:
        return np.asarray(self._project(X) @ self.coef_.T + self.intercept_)


def fit_svm(axes: FisherAxes, points: Floats, codes: Ints, C: float = 1) -> tuple[Floats, Floats]:
    """The weights and the intercepts, with a row for each class. The points' axes may have any scale."""
    points, codes, factors = axes.for_svm(points, codes)
    svm = LinearSVC(C=C, multi_class="crammer_singer", tol=1e-3, max_iter=100_000, random_state=0)
    weights = svm.fit(points, codes).coef_ * factors
    if len(svm.classes_) > 2:
        return weights, svm.intercept_
    # For two classes, scikit-learn keeps only the difference of the two rows.
    return np.vstack([-weights, weights]) / 2, np.hstack([-svm.intercept_, svm.intercept_]) / 2
