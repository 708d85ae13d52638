"""The classifier that boards run, as a scikit-learn estimator."""

from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_consistent_length, check_random_state

from edge_rbf.arrays import Floats, Ints
from edge_rbf.estimators.classes import Labels, extend_classes
from edge_rbf.estimators.inputs import (
    name_wild_rows,
    query_rows,
    require_choice,
    require_number,
    tamed,
    training_rows,
)
from edge_rbf.methods.cross_validation import blocks, deal, fit_temperature, folds_of, in_chains, near_copies
from edge_rbf.methods.discriminant import Discriminant, class_probabilities
from edge_rbf.methods.lda import ClassScatter, FeatureSet
from edge_rbf.methods.neurons import MIN_RIDGE, Neurons, Rule
from edge_rbf.methods.running_scale import RunningScale
from edge_rbf.methods.signed_log import knees, signed_log, wide_columns
from edge_rbf.methods.vebf_search import OWN_PRIORS, Space, fit_neurons, held_out_costs, projected, search
from edge_rbf.methods.winners import Winners

_MAX_NEURONS = 240  # that `fit` tries, unless told
_FIRST_BATCH = 32
#: Among near copies, folds reward a layout for remembering rows. So each neuron that a class takes must gain this.
_NEURON_PRICE = 0.01
_TEMPERATURE_FOLDS = 2  # enough to fit one number by


class VEBFClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Ellipsoidal neurons that are made, moved and merged in one pass, in bounded memory.

    `fit` takes signed logs of wide columns, projects, and chooses what is not given below by
    cross-validation. `partial_fit` goes on from there, or starts from nothing with as little as one row;
    it accepts labels that it has never seen. A fresh stream keeps its first 32 rows until it has them all,
    so that a wild one among them cannot set the scales. No other sample is kept.

    Parameters
    ----------
    dims : The size of `fit`'s projection.
    shape : "shared" gives all neurons one covariance. With "own", each has its own, shrunk toward that one.
    max_neurons : The most neurons there may be, though every class always has one.
    random_state : Seeds the folds and the order of `fit`'s pass.
    """

    classes_: Labels
    _first_batch: tuple[Floats, Labels] | None
    _ready: tuple[Discriminant, Winners] | None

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
        """Rows that share one of `groups` stay on one side of each fold of the search.

        Without groups, so do stretches of rows that are near copies of their neighbours, as overlapping windows are.
        """
        rows, y = training_rows(self, X, y, reset=True)
        check_consistent_length(rows, groups)
        self._check_settings()
        self.classes_, labels, _ = extend_classes(None, y)
        rows, self._first_batch = tamed(rows, labels), None
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        if groups is None:
            shuffled = np.random.default_rng(seed).permutation(len(rows))
            groups = blocks(labels) if near_copies(rows, labels) else shuffled
        classes, folds = len(self.classes_), folds_of(deal(np.asarray(groups), labels))

        wide = wide_columns(rows)
        self._knees = np.zeros(rows.shape[1])
        self._knees[wide] = knees(rows[:, wide])
        feature_sets = [FeatureSet(self._logged(rows)), FeatureSet(rows)][: 1 + wide.any()]
        dims = [self.dims] if self.dims else [max(24, classes), classes + 1]
        space = Space([min(size, rows.shape[1]) for size in dims])
        space = space.with_layouts(labels, self.shape, self.max_neurons or _MAX_NEURONS)
        if len(space.per_class) > 1:
            axes = ClassScatter(feature_sets[0], labels).axes(space.dims[0], space.shrinkages[1])
            space = replace(space, neuron_price=_NEURON_PRICE * in_chains(axes(feature_sets[0].values)))
        best = search(feature_sets, labels, folds, space)
        if best.feature_set:
            self._knees[:] = 0
        features = feature_sets[best.feature_set]

        held_out = held_out_costs(projected(features, labels, folds[-_TEMPERATURE_FOLDS:], best), [best])
        self._temperature = fit_temperature([costs for _, costs in held_out], classes)
        self._axes = axes = ClassScatter(features, labels).axes(best.dims, best.shrinkage)
        self._neurons, self._rule = fit_neurons(axes(features.values), labels, axes.ridge, best, seed)
        self._start(None, self._neurons.used)
        return self

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        from edge_rbf.methods.learning import learn

        fresh = not self.__sklearn_is_fitted__()
        rows, y = training_rows(self, X, y, reset=fresh)
        known, given = None if fresh else self.classes_, len(rows)
        if fresh:
            self._check_settings()
        self.classes_, labels, moved = extend_classes(known, y, classes)
        if not fresh and self._first_batch is not None:
            rows, y = (np.concatenate(pair) for pair in zip(self._first_batch, (rows, y), strict=True))
            fresh, labels = True, self.classes_.searchsorted(y)
        if fresh:
            self._first_batch = (rows.copy(), y.copy()) if len(rows) < _FIRST_BATCH else None
            first = tamed(rows[:_FIRST_BATCH], labels[:_FIRST_BATCH], None if self._first_batch else "X")
            rows = np.concatenate([first, rows[_FIRST_BATCH:]])
            columns, self._temperature = rows.shape[1], 1.0
            self._knees = np.zeros(columns)
            own = self.shape == "own" or (self.shape == "auto" and columns <= 32)
            self._neurons = Neurons.empty(0, columns, own)
            self._rule = Rule(np.full(columns, MIN_RIDGE), 0.5, own * (10 + 2 * columns), patience=2)
            self._start(RunningScale(first), 0)
        elif self.classes_ is not known:
            self._make_room(moved)
        rows = self._with_first_rows_tamed(rows, labels, _FIRST_BATCH * fresh, len(rows) - given)

        self._ready, earlier = None, len(rows) - given
        if self._scale is None:
            learn(self._neurons, self._rule, self._points(rows), labels, self._misses)
        else:
            for part, points in self._scale.pieces(rows, labels, self._neurons):
                if points is not None:
                    learn(self._neurons, self._rule, points, labels[part], self._misses)
                elif part.start >= earlier:
                    name_wild_rows([part.start - earlier])
        return self

    def predict(self, X: ArrayLike) -> Labels:
        rows, (discriminant, winners) = query_rows(self, X), self._refreshed()
        return self.classes_[discriminant.labels].take(winners(rows))

    def predict_proba(self, X: ArrayLike) -> Floats:
        """As a model's `confidence`. Where a class's many neurons outweigh the nearest, it is held just below."""
        rows, (discriminant, winners) = query_rows(self, X), self._refreshed()
        costs, labels = discriminant.costs(self._points(rows)), discriminant.labels
        chances = class_probabilities(costs, labels, len(self.classes_), self._temperature)
        won = labels[winners(rows), None] == np.arange(len(self.classes_))
        chances = np.where(won, chances, np.minimum(chances, chances[won][:, None] * (1 - 1e-9)))
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))

    def novelty(self, X: ArrayLike) -> Floats:
        """The squared Mahalanobis distance to the winning neuron. Larger is stranger."""
        rows, (discriminant, winners) = query_rows(self, X), self._refreshed()
        return discriminant.novelty(self._points(rows), winners(rows))

    @property
    def n_neurons_(self) -> int:
        return self._neurons.used

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_misses")

    def _with_first_rows_tamed(self, rows: Floats, labels: Ints, start: int, earlier: int) -> Floats:
        """A class with no neuron yet takes any row for its own, so only its other rows can show one to be wild.
        Rows before `start` have been looked at, and the `earlier` ones are from earlier calls."""
        if len(rows) <= 2:
            return rows
        unseen = np.bincount(labels, minlength=len(self.classes_))
        unseen[self._neurons.labels[: self._neurons.used]] = unseen[labels[:start]] = 0
        for label in np.flatnonzero(unseen):
            first = np.flatnonzero(labels == label)[:_FIRST_BATCH]
            sound = tamed(rows[first], name=None)
            if len(wild := first[(sound != rows[first]).any(axis=1)]):
                name_wild_rows((wild - earlier).tolist())
                rows = rows.copy()
                rows[first] = sound
        return rows

    def _check_settings(self) -> None:
        require_choice("shape", self.shape, OWN_PRIORS)
        for name in ("dims", "max_neurons"):
            if getattr(self, name) is not None:
                require_number(name, getattr(self, name), whole=True)

    def _start(self, scale: RunningScale | None, fitted_neurons: int) -> None:
        self._scale, self._fitted_neurons = scale, fitted_neurons
        self._ready = None
        self._make_room(None)
        if fitted_neurons:
            self._refreshed()

    def _make_room(self, moved: Ints | None) -> None:
        """Give the neurons room for every class, and renumber them if a new label sorts earlier."""
        classes, used = len(self.classes_), self._neurons.used
        slots = max(self.max_neurons or self._fitted_neurons + 4 * classes, classes, used)
        self._neurons = self._neurons.select(np.arange(used), slots, bool(self._rule.own_prior))
        if moved is not None:
            self._neurons.labels[:used] = moved[self._neurons.labels[:used]]
            if self._scale:
                self._scale.streaks.clear()
        self._misses = np.zeros(classes, np.int64)

    def _logged(self, rows: Floats) -> Floats:
        if not len(wide := np.flatnonzero(self._knees)):
            return rows
        rows = rows.copy()
        rows[:, wide] = signed_log(rows[:, wide], self._knees[wide])
        return rows

    def _points(self, rows: Floats) -> Floats:
        return self._axes(self._logged(rows)) if self._scale is None else self._scale(rows)

    def _refreshed(self) -> tuple[Discriminant, Winners]:
        if self._ready is None:
            if self._scale:
                origin, scale, matrix = self._scale.origin, self._scale.scale, np.eye(len(self._knees))
            else:  # Columns in any units become alike in size, and so fit a float32.
                origin, scale = self._axes.origin, np.abs(self._axes.matrix).max(axis=1)
                matrix = self._axes.matrix / np.where(scale > 0, scale, 1)[:, None]
            discriminant = Discriminant(self._neurons, self._rule)
            self._ready = discriminant, Winners(discriminant, self._knees, origin, scale, matrix)
        return self._ready
