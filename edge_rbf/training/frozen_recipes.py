"""How `train` sets up the published methods: each is its estimator, fitted behind the rounded projection."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from edge_rbf.arrays import Floats, Ints
from edge_rbf.errors import DataError
from edge_rbf.limits import MAX_FROZEN_DIMS, MAX_UNITS
from edge_rbf.methods.cross_validation import Folds, simplest_good, thinned
from edge_rbf.methods.fisher import eigenodour_axes
from edge_rbf.methods.lda import Axes
from edge_rbf.methods.rbf_basis import spaced_variances
from edge_rbf.methods.vebf_search import Settings
from edge_rbf.model.frozen_heads import (
    GAIN_RANGE,
    GAIN_VARIANCE,
    ZOOM_BITS,
    EllipsoidHead,
    Gaussians,
    NetworkHead,
    on_grid,
)
from edge_rbf.model.head import COST_ONE
from edge_rbf.model.projection import POINT_ONE, Projection, room
from edge_rbf.training.dataset import Dataset
from edge_rbf.training.options import TrainOptions
from edge_rbf.training.vebf_recipe import VebfRecipe, choose_settings, fit_axes

_SEARCH_FOLDS, _SEARCH_ROWS = 3, 1000  # A search tries each setting on no more than this.
_SCALES = (2, 8, 32)  # Wide Gaussians need large weights, so the narrowest stands unless it is clearly worse.
_MARGIN = 16  # the cost that a lead of 1 in a network's outputs is worth
#: A board's Gaussians are good to 1 part in 20,000, so larger weights, in target ranges, would show its noise.
_MOST_WEIGHT = 30
_THINNEST = 4 / POINT_ONE  # An ellipsoid must be a few steps of the grid wide.

AnyRecipe = TypeVar("AnyRecipe", bound="Recipe")


@dataclass(frozen=True)
class RbfRecipe:
    settings: Settings
    centres: int | None
    scale: float = _SCALES[0]
    #: While settings are being tried, random rows stand in for k-means.
    sketch: bool = False

    @classmethod
    def choose(cls, data: Dataset, folds: Folds, options: TrainOptions) -> "RbfRecipe":
        classed = data.with_classes(folds[0][0] if folds else np.arange(len(data.labels)))
        usual = choose_settings(classed, folds, options)
        # Every axis counts alike in a distance, so those that hold only noise do harm.
        few = usual.dims if options.dims else min(usual.dims, max(len(classed.names), 4))
        recipes = [
            cls(replace(usual, dims=dims, shrinkage=shrinkage), options.neurons, sketch=True)
            for dims in (usual.dims, few)
            for shrinkage in (usual.shrinkage, 0.9)
        ]
        best = _best(recipes, data, folds)
        return replace(_best([replace(best, scale=s) for s in _SCALES], data, folds), sketch=False)

    def fit(self, data: Dataset, rows: Ints) -> tuple[Projection, NetworkHead]:
        projection, points = _zoomed(self.settings, data.with_classes(rows), rows)
        # A stream is classified many times a second, so its centres are dear.
        most = 64 if data.fronts[0].streaming else 255
        hidden = self._place(points, self.centres or min(round(4 * len(rows) ** 0.5), most))
        if data.target:
            wanted = data.target.values[rows, None] * 10.0**data.target.decimals / COST_ONE
        else:
            wanted = -_MARGIN * np.eye(len(data.names))[data.labels[rows]]
        units = np.arange(len(data.names))
        return projection, NetworkHead.of(data.names, units, hidden, *_solve(hidden, points, wanted))

    def _place(self, points: Floats, count: int) -> Gaussians:
        from edge_rbf.estimators.rbf import kmeans_centres

        centres = on_grid(
            np.random.default_rng(0).permutation(points)[:count]
            if self.sketch
            else kmeans_centres(points, count, seed=0)
        )
        # The median, since one centre on a far outlier would widen them all.
        variance = np.median(spaced_variances(centres / POINT_ONE, points, self.scale, own=True))
        return Gaussians(centres, round(np.clip(GAIN_VARIANCE / variance, *GAIN_RANGE)))


@dataclass(frozen=True)
class SvmRecipe:
    settings: Settings

    @classmethod
    def choose(cls, data: Dataset, folds: Folds, options: TrainOptions) -> "SvmRecipe":
        if len(data.names) < 2:
            raise DataError("An SVM tells classes apart, and there is only one.", "Use --classifier vebf.")
        dims = options.dims or MAX_FROZEN_DIMS
        return _best([cls(Settings(index, 0, dims)) for index in data.rivals], data, folds)

    def fit(self, data: Dataset, rows: Ints) -> tuple[Projection, NetworkHead]:
        from edge_rbf.estimators.eigenodours import fit_svm

        features = data.feature_sets[self.settings.feature_set][rows]
        units, codes = np.unique(data.labels[rows], return_inverse=True)
        varies = np.ptp(features, axis=0) > 0
        if len(units) < 2 or not varies.any():  # as in the first of the --forward folds
            nowhere = Projection.of(np.zeros((features.shape[1], 1)), features[0])
            return nowhere, NetworkHead.of(data.names, units[:1], None, np.zeros((1, 1)), np.zeros(1))
        # A board rounds the features. With that noise added, no axis relies on finer differences.
        rounding = np.random.default_rng(0).uniform(-1, 1, features.shape) * varies
        fisher = eigenodour_axes(features + rounding, codes)
        axes = Axes(fisher.mean, fisher.projection[:, : self.settings.dims], np.zeros(0))
        projection = Projection.of(axes.matrix * room(axes, features).min(), axes.origin)
        weights, bias = fit_svm(fisher, projection(features), codes)
        # Only far outliers make the spread so small that the usual margin would not fit the weights' 16 bits.
        margin = _MARGIN / max(1, np.abs(weights).max() / 3)
        return projection, NetworkHead.of(data.names, units, None, -margin * weights.T, -margin * bias)


@dataclass(frozen=True)
class PaperRecipe:
    settings: Settings
    delta: float = 1

    @classmethod
    def choose(cls, data: Dataset, folds: Folds, options: TrainOptions) -> "PaperRecipe":
        usual = choose_settings(data, folds, options)
        few = usual.dims if options.dims else min(usual.dims, max(len(data.names), 4))
        recipes = [
            cls(replace(usual, dims=dims), delta) for delta in (1, 2, 0.5) for dims in (usual.dims, few)
        ]
        return _best(recipes, data, folds)

    def fit(self, data: Dataset, rows: Ints) -> tuple[Projection, EllipsoidHead]:
        from edge_rbf.estimators.paper_vebf import PaperVEBFClassifier
        from edge_rbf.methods.paper_rule import mean_distance

        rows = np.random.default_rng(0).permutation(rows)
        projection, points = _zoomed(self.settings, data, rows)
        width = self.delta * max(mean_distance(points[:_SEARCH_ROWS]), _THINNEST)
        net = PaperVEBFClassifier(first_width=width).fit(points, data.labels[rows])
        if len(net.centres_) > MAX_UNITS:
            raise DataError(
                f"The published VEBF grew {len(net.centres_):,} neurons, and the limit is {MAX_UNITS:,}.",
                "Lower --dims, or use --classifier vebf.",
            )
        # Scaled so that a usual cost is the number of axes, as a squared Mahalanobis distance would be.
        usual = np.median(net.psi(points[:_SEARCH_ROWS]).min(axis=1)) + 1
        scale = min(np.sqrt(projection.dims / max(usual, 1e-12)), 4 * width)
        axes = net.axes_ * scale / np.maximum(net.widths_, max(_THINNEST, scale / 256))[:, :, None]
        return projection, EllipsoidHead.of(data.names, net.classes_[net.neuron_classes_], net.centres_, axes)


#: A classifier with all its settings chosen. `choose` does that by the folds, of which there may be none.
Recipe = VebfRecipe | PaperRecipe | RbfRecipe | SvmRecipe
RECIPES: dict[str, type[Recipe]] = {
    "vebf": VebfRecipe,
    "vebf-paper": PaperRecipe,
    "rbf": RbfRecipe,
    "svm": SvmRecipe,
}


def _zoomed(settings: Settings, data: Dataset, rows: Ints) -> tuple[Projection, Floats]:
    """The usual projection, magnified, and its points. An axis with no room for that is magnified less."""
    features, axes = data.feature_sets[settings.feature_set][rows], fit_axes(data, rows, settings)
    zoom = np.minimum(2**ZOOM_BITS, room(axes, features))
    projection = Projection.of(axes.matrix * zoom, axes.origin)
    return projection, projection(features)


def _solve(hidden: Gaussians, points: Floats, wanted: Floats) -> tuple[Floats, Floats]:
    """The weights and the bias, under the ridge that suits the data, or more if a board needs it."""
    from edge_rbf.estimators.rbf import RBFRegressor

    net = RBFRegressor(centres=hidden.centres / POINT_ONE, variance=hidden.variance, metric="euclidean")
    most = _MOST_WEIGHT * max(np.ptp(wanted), 1 / COST_ONE)
    while (excess := np.linalg.norm(net.fit(points, wanted).weights_, axis=0).max() / most) > 1:
        net.ridge = net.ridge_ * max(4, excess**2)
    return net.weights_, net.bias_


def _best(recipes: Sequence[AnyRecipe], data: Dataset, folds: Folds) -> AnyRecipe:
    recipes = list(dict.fromkeys(recipes))
    if len(recipes) == 1 or not folds:
        return recipes[0]
    few = thinned(folds[-_SEARCH_FOLDS:], _SEARCH_ROWS)
    return recipes[
        simplest_good([np.concatenate([_losses(r, data, *fold) for fold in few]) for r in recipes])
    ]


def _losses(recipe: Recipe, data: Dataset, train: Ints, test: Ints) -> Floats:
    projection, head = recipe.fit(data, train)
    answers = data.answers(head, projection(data.feature_sets[recipe.settings.feature_set][test]))
    losses = np.abs(answers - data.target.values[test]) if data.target else answers != data.labels[test]
    return np.asarray(losses, np.float64)
