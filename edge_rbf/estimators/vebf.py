"""The classifier that boards run, as a scikit-learn estimator."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_consistent_length, check_random_state

from edge_rbf.arrays import Floats, Ints
from edge_rbf.estimators.inputs import query_rows, require_choice, require_number, training_rows
from edge_rbf.estimators.labels import Labels, extend_classes
from edge_rbf.methods import vebf_search as search
from edge_rbf.methods.discriminant import Discriminant, class_probabilities
from edge_rbf.methods.lda import ClassScatter
from edge_rbf.methods.neurons import MIN_RIDGE, Neurons, Rule
from edge_rbf.methods.running_scale import RunningScale
from edge_rbf.methods.signed_log import knees, signed_log, wide_columns

_SEARCH_ROWS = 20_000


class VEBFClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Ellipsoidal neurons that are made, moved and merged in one pass, in bounded memory.

    `fit` takes signed logs of wide columns, projects, and chooses what is not given below by
    cross-validation. `partial_fit` goes on from there, or starts from nothing with as little as one row;
    it accepts labels that it has never seen. Neither keeps any sample.

    Parameters
    ----------
    dims : The size of `fit`'s projection.
    shape : "shared" gives all neurons one covariance. With "own", each has its own, shrunk toward that one.
    max_neurons : The most neurons there may be, though every class always has one.
    random_state : Seeds the folds and the order of `fit`'s pass.
    """

    classes_: Labels
    _shapes: Discriminant | None

    def __init__(
        self,
        dims: int | None = None,
        shape: Literal["auto", "shared", "own"] = "auto",
        max_neurons: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.dims = dims
        self.shape = shape
        self.max_neurons = max_neurons
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Rows that share one of `groups` stay on one side of each fold of the search."""
        rows, y = training_rows(self, X, y, reset=True)
        check_consistent_length(rows, groups)
        own_priors = self._own_priors()
        self.classes_, labels, _ = extend_classes(None, y)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        folds = _folds(labels, groups, np.random.default_rng(seed))
        classes, columns = len(self.classes_), rows.shape[1]

        self._wide = np.flatnonzero(wide_columns(rows))
        self._knees = knees(rows[:, self._wide])
        views = [self._logged(rows), rows][: 1 + bool(len(self._wide))]
        dims = [
            min(columns, size)
            for size in ([max(24, classes), classes + 1] if self.dims is None else [self.dims])
        ]
        view, shrinkage = search.choose_projection(views, labels, folds, dims[0])
        if view:
            self._wide = self._wide[:0]
        features = views[view]

        layouts = search.candidate_layouts(
            labels, dims, own_priors, (True, False), self.max_neurons or search.MAX_NEURONS
        )
        if folds:
            hits = search.try_layouts(features, labels, folds, shrinkage, layouts)
            layouts = list(hits)[search.simplest_good(list(hits.values()), doubt=0.5, slack=0.004) :]
        self._axes = ClassScatter(features, labels).axes(layouts[0].dims, shrinkage)
        self._neurons, self._rule = search.fit_neurons(
            self._axes(features), labels, self._axes.ridge, layouts[0], seed
        )
        self._start(None, self._neurons.used)
        return self

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        from edge_rbf.methods.learning import learn

        fresh = not self.__sklearn_is_fitted__()
        rows, y = training_rows(self, X, y, reset=fresh)
        known = None if fresh else self.classes_
        if fresh:
            columns = rows.shape[1]
            own = self._own_priors()[0] > 0 or (self.shape == "auto" and columns <= 32)
            self._neurons = Neurons.empty(0, columns, own)
            self._rule = Rule(np.full(columns, MIN_RIDGE), 0.5, own * (10 + 2 * columns), patience=2)
        self.classes_, labels, moved = extend_classes(known, y, classes)
        if fresh:
            self._start(RunningScale(rows[0]), 0)
        if self.classes_ is not known:
            self._make_room(moved)

        self._shapes = None
        if self._scale is None:
            learn(self._neurons, self._rule, self._points(rows), labels, self._misses)
        else:
            for part, points in self._scale.pieces(rows, self._neurons):
                learn(self._neurons, self._rule, points, labels[part], self._misses)
        return self

    def predict(self, X: ArrayLike) -> Labels:
        points, shapes = self._prepare(X)
        winners: Ints = shapes.costs(points).argmin(axis=1)
        return self.classes_[shapes.labels][winners]

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each class's share, going by its best neuron, so that the largest is `predict`'s answer."""
        points, shapes = self._prepare(X)
        costs = shapes.costs(points)
        best = np.full((len(points), len(self.classes_)), np.inf)
        for label in np.unique(shapes.labels):
            best[:, label] = costs[:, shapes.labels == label].min(axis=1)
        return class_probabilities(best, np.arange(best.shape[1]), best.shape[1], temperature=1)

    def novelty(self, X: ArrayLike) -> Floats:
        """The squared Mahalanobis distance to the winning neuron. Larger is stranger."""
        points, shapes = self._prepare(X)
        return shapes.novelty(points, shapes.costs(points).argmin(axis=1))

    @property
    def n_neurons_(self) -> int:
        return self._neurons.used

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_misses")

    def _own_priors(self) -> tuple[int, ...]:
        choices = {"auto": search.OWN_PRIORS, "shared": search.OWN_PRIORS[:1], "own": search.OWN_PRIORS[1:]}
        require_choice("shape", self.shape, choices)
        for name in ("dims", "max_neurons"):
            if getattr(self, name) is not None:
                require_number(name, getattr(self, name), whole=True)
        return choices[self.shape]

    def _start(self, scale: RunningScale | None, fitted_neurons: int) -> None:
        self._scale, self._fitted_neurons = scale, fitted_neurons
        self._shapes = None
        self._make_room(None)
        if fitted_neurons:
            self._shapes = Discriminant(self._neurons, self._rule)

    def _make_room(self, moved: Ints | None) -> None:
        """Give the neurons room for every class, and renumber them if a new label sorts earlier."""
        classes, used = len(self.classes_), self._neurons.used
        slots = max(self.max_neurons or self._fitted_neurons + 4 * classes, classes, used)
        self._neurons = self._neurons.select(np.arange(used), slots, bool(self._rule.own_prior))
        if moved is not None:
            self._neurons.labels[:used] = moved[self._neurons.labels[:used]]
        self._misses = np.zeros(classes, np.int64)

    def _logged(self, rows: Floats) -> Floats:
        if not len(self._wide):
            return rows
        rows = rows.copy()
        rows[:, self._wide] = signed_log(rows[:, self._wide], self._knees)
        return rows

    def _points(self, rows: Floats) -> Floats:
        return self._axes(self._logged(rows)) if self._scale is None else self._scale(rows)

    def _prepare(self, X: ArrayLike) -> tuple[Floats, Discriminant]:
        points = self._points(query_rows(self, X))
        if self._shapes is None:
            self._shapes = Discriminant(self._neurons, self._rule)
        return points, self._shapes


def _folds(labels: Ints, groups: ArrayLike | None, random: np.random.Generator) -> search.Folds:
    """Up to five folds over a bounded number of rows: by group if there are groups, else stratified."""
    rows = random.permutation(len(labels))[:_SEARCH_ROWS]
    count = 5 if len(rows) < 5000 else 3
    if groups is None:
        rows = rows[np.argsort(labels[rows], kind="stable")]
        fold = np.arange(len(rows)) % count
    else:
        fold = np.unique(np.asarray(groups), return_inverse=True)[1][rows] % count
    folds = [(rows[fold != k], rows[fold == k]) for k in range(count)]
    return [(train, test) for train, test in folds if len(train) > 1 and len(test)]
