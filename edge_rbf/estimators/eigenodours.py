"""EigenOdours (Leo, Distante, Bernabei and Persaud, 2014), for arrays with more sensors than samples."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg
from sklearn.base import BaseEstimator, ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.svm import LinearSVC

from edge_rbf.arrays import Floats, Ints
from edge_rbf.errors import DataError
from edge_rbf.estimators.inputs import deviations, query_rows, require_number, training_rows
from edge_rbf.estimators.labels import Labels, extend_classes


class EigenOdours(ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Normalize, denoise by PCA, project by LDA, and classify with a Crammer-Singer SVM.

    Every step is linear: the class is the largest of (X - mean_) @ projection_ @ coef_.T + intercept_.

    Parameters
    ----------
    n_components : How many principal axes to keep; the rest are taken as noise. It is held to
        samples - classes, past which the within-class scatter is singular. By default a third of that.
    normalize : Divide each sensor by its standard deviation.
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
        self.coef_, self.intercept_ = self.fit_svm(*self.fit_axes(X, y))
        return self

    def fit_axes(self, X: ArrayLike, y: ArrayLike) -> tuple[Floats, Ints]:
        """The first half of `fit`. Returns each sample's coordinates, and its index into `classes_`."""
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

        self.classes_, self.mean_ = classes, rows.mean(axis=0)
        scale = deviations(rows) if self.normalize else np.ones(rows.shape[1])
        centred = rows - self.mean_
        centred /= scale
        pca = _whitening_axes(centred, self._axes_to_keep(len(rows), len(classes)))
        scores = centred @ pca
        lda, self.separation_ = _discriminant_axes(scores, codes)
        self.n_components_, self._n_features_out = lda.shape
        self.projection_ = pca @ lda / scale[:, None]
        return scores @ lda, codes

    def fit_svm(self, points: Floats, codes: Ints) -> tuple[Floats, Floats]:
        """The second half: the weights and the intercepts for these coordinates."""
        svm = LinearSVC(C=self.C, multi_class="crammer_singer", tol=1e-3, max_iter=100_000, random_state=0)
        svm.fit(points, codes)
        if len(svm.classes_) > 2:
            return svm.coef_, svm.intercept_
        # For two classes, scikit-learn keeps only the difference of the two rows.
        return np.vstack([-svm.coef_, svm.coef_]) / 2, np.hstack([-svm.intercept_, svm.intercept_]) / 2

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

    def _axes_to_keep(self, samples: int, classes: int) -> int:
        # Near the full rank, LDA finds directions that separate the training noise perfectly.
        # With about one sample a class, classes - 1 axes are needed just to keep them apart.
        rank = samples - classes
        if self.n_components is None:
            return max(rank // 3, classes - 1)
        return min(self.n_components, max(rank, classes - 1))


def _whitening_axes(centred: Floats, count: int) -> Floats:
    """[sensor, axis]: up to `count` principal axes, scaled to unit variance, from the smaller Gram matrix."""
    wide = centred.shape[1] > len(centred)
    power, vectors = linalg.eigh(centred @ centred.T if wide else centred.T @ centred, driver="evd")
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
    _, singular, axes = linalg.svd(sums / np.sqrt(counts * len(codes))[:, None], full_matrices=False)
    return axes[: len(counts) - 1].T, singular[: len(counts) - 1] ** 2
