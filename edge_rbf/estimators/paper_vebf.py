"""The versatile elliptic basis function network of Jaiyen, Lursinsap and Phimoltares (2010)."""

from collections.abc import Iterator
from numbers import Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin

from edge_rbf.arrays import Floats, Ints
from edge_rbf.errors import DataError
from edge_rbf.estimators.classes import Labels, extend_classes
from edge_rbf.estimators.inputs import query_rows, require_number, tamed, training_rows
from edge_rbf.methods.ellipsoids import Ellipsoids, psi_blocks

#: The mean distance between all pairs takes quadratic time, so a longer batch is sampled.
MOST_PAIRED_ROWS = 20_000
#: One row has no distances. A stream that starts so takes this many rows as its first batch.
FIRST_BATCH = 32
#: Every neuron holds a features x features matrix.
MOST_FEATURES = 1024


class PaperVEBFClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """One pass over the data makes, moves and merges ellipsoids. The input is not scaled.

    Parameters
    ----------
    delta : A new neuron's width, as a multiple of the mean distance between rows of the first batch.
    theta : Two neurons of a class merge when either centre has psi <= theta in the other.
    first_width : A new neuron's width in the units of X, in place of `delta`.

    Attributes
    ----------
    centres_, widths_, variances_ : [neuron, feature], the last two along the axes.
    axes_ : [neuron, axis, feature], unit vectors, largest variance first.
    neuron_classes_, counts_ : each neuron's index into `classes_`, and how many rows it has learned.
    first_width_ : the width that new neurons get.
    """

    classes_: Labels
    _first_batch: tuple[Floats, Labels] | None

    def __init__(self, delta: float = 1, theta: float = 0, first_width: float | None = None) -> None:
        self.delta = delta
        self.theta = theta
        self.first_width = first_width

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        return self._learn(X, y, None, reset=True)

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Learn more rows. A label may be new, and `classes` is never needed."""
        return self._learn(X, y, classes, reset=not self.__sklearn_is_fitted__())

    def psi(self, X: ArrayLike) -> Floats:
        """[row, neuron]: -1 at a neuron's centre, 0 on its surface and positive outside."""
        return np.concatenate(list(self._psi_blocks(X)))

    def predict(self, X: ArrayLike) -> Labels:
        nearest = np.concatenate([psi.argmin(axis=1) for psi in self._psi_blocks(X)])
        labels: Labels = self.classes_[self.neuron_classes_[nearest]]
        return labels

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "centres_")

    def _learn(self, X: ArrayLike, y: ArrayLike, declared: ArrayLike | None, reset: bool) -> Self:
        if reset:
            self._check_settings()
        rows, labels = training_rows(self, X, y, reset=reset)
        self.classes_, codes, moved = extend_classes(None if reset else self.classes_, labels, declared)
        if reset:
            self._start(rows, labels, gathering=len(rows) == 1 and self.first_width is None)
        elif self._first_batch is not None:
            rows = np.concatenate([self._first_batch[0], rows])
            labels = np.concatenate([self._first_batch[1], labels])
            codes = self.classes_.searchsorted(labels)
            self._start(rows, labels, gathering=len(rows) < FIRST_BATCH)
        elif moved is not None:
            self._neurons.owners[:] = moved[self._neurons.owners]
        self._apply_rule(rows, codes)
        return self

    def _check_settings(self) -> None:
        require_number("delta", self.delta)
        if self.first_width is not None:
            require_number("first_width", self.first_width)
        if not isinstance(self.theta, Real) or np.isnan(self.theta):
            raise DataError(f"theta must be a number, not {self.theta!r}.")

    def _start(self, rows: Floats, labels: Labels, gathering: bool) -> None:
        from edge_rbf.methods.paper_rule import mean_distance

        if rows.shape[1] > MOST_FEATURES:
            raise DataError(
                f"X has {rows.shape[1]:,} features, and the paper's network takes {MOST_FEATURES:,} at most.",
                "Select or project them first, or use EigenOdours.",
            )
        self._first_batch = (rows.copy(), labels.copy()) if gathering else None
        self._neurons, self._size = Ellipsoids.empty(4, rows.shape[1]), 0
        if self.first_width is not None:
            self.first_width_ = float(self.first_width)
            return
        # A wild row only gets a neuron to itself, but its distances would widen all the others.
        rows = tamed(rows, self.classes_.searchsorted(labels), None if gathering else "X")
        if len(rows) > MOST_PAIRED_ROWS:
            rows = np.random.default_rng(0).choice(rows, MOST_PAIRED_ROWS, replace=False)
        self.first_width_ = float(self.delta * (mean_distance(np.array(rows, order="C")) or 1.0))

    def _apply_rule(self, rows: Floats, codes: Ints) -> None:
        from edge_rbf.methods.paper_rule import learn

        rows = np.array(rows, order="C")  # Any other layout, or a read-only array, would be compiled anew.
        while True:
            done, self._size = learn(
                rows, codes, self._size, self.first_width_, float(self.theta), *self._neurons
            )
            if done == len(rows):
                break
            rows, codes = rows[done:], codes[done:]
            full, self._neurons = self._neurons, Ellipsoids.empty(2 * self._size, rows.shape[1])
            for old, new in zip(full, self._neurons, strict=True):
                np.copyto(new[: self._size], old)
        used, neurons = slice(self._size), self._neurons
        self.neuron_classes_, self.counts_ = neurons.owners[used], neurons.counts[used]
        self.centres_, self.axes_ = neurons.centres[used], neurons.axes[used]
        self.variances_, self.widths_ = neurons.variances[used], neurons.widths[used]

    def _psi_blocks(self, X: ArrayLike) -> Iterator[Floats]:
        return psi_blocks(query_rows(self, X), self.centres_, self.axes_, self.widths_)
